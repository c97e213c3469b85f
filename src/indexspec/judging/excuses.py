"""Whether a known deviation excuses a failure. It does only if the backend did what it says."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import get_args

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.numpy_like import NumpyAdapter
from indexspec.judging import rules
from indexspec.judging.judge import Judgement, judge, side_effect, wrong_cells
from indexspec.judging.known import Aspect, Deviation, DeviationRecord
from indexspec.judging.profile import Profile
from indexspec.model.case import Case
from indexspec.model.clauses import judged_on
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values, same_bits
from indexspec.model.outcome import FAILURES, SILENT, Observed, Permitted

SIDE_EFFECTS = judged_on("result", "write", "refused-write", "named")


def excuse(
    case: Case,
    answer: Permitted,
    observed: Observed,
    judgement: Judgement,
    profile: Profile,
    known: Sequence[Deviation],
) -> tuple[Judgement, DeviationRecord | None]:
    """The failure that stands, with its entry. An excused result can leave a side effect."""
    covering = [d for d in known if d.covers(case, answer)]
    if any(d.inherited for d in covering) and not _as_numpy_does(case, observed, covering):
        covering = [d for d in covering if not d.inherited]
    entries = [d.record for d in covering]
    entry = _describing(entries, case, judgement, answer, observed)
    if entry is None:
        return judgement, _following(entries, case, answer, observed, profile, known)
    effect = side_effect(observed) if judgement.verdict in SILENT else None
    if effect and not _describing(entries, case, effect, answer, observed):
        return effect, None
    return judgement, entry


def follows(names: Sequence[str], case: Case, observed: Observed, profile: Profile) -> bool:
    return any(own.verdict not in FAILURES for own, _ in _under(names, case, observed, profile))


def is_wholesale(entry: DeviationRecord) -> bool:
    """Whether, on a valid case, it takes any values for those that the case selects."""
    if entry.behaviour == "follows":
        return rules.is_loose(entry.rule or "")
    of_result = entry.behaviour == "wrong" and entry.clause not in SIDE_EFFECTS
    return of_result and (not entry.differs or "selected" in entry.differs)


def differences(case: Case, answer: Permitted, observed: Observed) -> set[Aspect]:
    """How a result differs from the right one."""
    if not answer.results or observed.result is None or observed.status != "returned":
        return set()
    got, expected = observed.result.values(), answer.results[0]
    found: set[Aspect] = (
        {"dtype"} if got.dtype != expected.dtype and not answer.any_dtype else set()
    )
    if got.dtype == object:
        return set(get_args(Aspect))
    with np.errstate(all="ignore"):
        got = (got if expected.dtype.kind == "c" else got.real).astype(expected.dtype)
    if got.shape != expected.shape:
        return found | {"shape", "selected"} if _invented(got, case, answer) else found | {"shape"}
    wrong = wrong_cells(got, expected, answer)
    selected = slice(None) if answer.touched is None else answer.touched
    if wrong[selected].any():
        found.add("selected")
    wrong[selected] = False
    return found | {"unselected"} if wrong.any() else found


def _invented(got: Values, case: Case, answer: Permitted) -> bool:
    """Whether an operation that only moves elements gave one that it had nowhere to take from."""
    if case.grad or not case.operation.moves:
        return False
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        operands = [contents(array) for role, array in case.arrays() if role != "index"]
        sources = np.concatenate(
            [own.astype(got.dtype).ravel() for own in (*operands, *answer.results)]
        )
        return bool((~np.isin(got, sources) & (got == got)).any())


def _describing(
    entries: Sequence[DeviationRecord],
    case: Case,
    judgement: Judgement,
    answer: Permitted,
    observed: Observed,
) -> DeviationRecord | None:
    for entry in entries:
        # Stored files call an operand that could not be built "wrong".
        if entry.behaviour not in (judgement.verdict, "wrong" * observed.loud):
            continue
        # A wrong result and each side effect are different behaviours: none excuses another.
        is_effect = judgement.expected or entry.clause in SIDE_EFFECTS
        if is_effect and entry.behaviour == "wrong" and judgement.clause != entry.clause:
            continue
        if entry.differs and judgement.expected:
            continue
        if entry.error and not any(text in observed.message for text in entry.error):
            continue
        if _within(entry, case, answer, observed):
            return entry
    return None


def _within(entry: DeviationRecord, case: Case, answer: Permitted, observed: Observed) -> bool:
    return not entry.differs or differences(case, answer, observed) <= set(entry.differs)


def _following(
    entries: Sequence[DeviationRecord],
    case: Case,
    answer: Permitted,
    observed: Observed,
    profile: Profile,
    known: Sequence[Deviation],
) -> DeviationRecord | None:
    """Each rule alone, and then all together."""
    following = [
        e for e in entries if e.behaviour == "follows" and _within(e, case, answer, observed)
    ]
    for some in [[entry] for entry in following] + [following] * (len(following) > 1):
        for judgement, other in _under([e.rule or "" for e in some], case, observed, profile):
            if judgement.verdict not in FAILURES:
                return some[0]
            # Under the other rule the case may run into a second deviation.
            second = [d for d in known if not d.inherited and d.covers(case, other)]
            if _describing([d.record for d in second], case, judgement, other, observed):
                effect = side_effect(observed)
                if not effect or _describing(entries, case, effect, answer, observed):
                    return some[0]
    return None


def _under(
    names: Sequence[str], case: Case, observed: Observed, profile: Profile
) -> Iterator[tuple[Judgement, Permitted]]:
    got = observed.result.values() if observed.result else None
    profile = profile.of(observed.spelling)
    with np.errstate(all="ignore"):
        answers = list(rules.answers(names, case, got, profile.choices))
    for answer in answers:
        defined = answer.results or answer.refusal is not None
        yield judge(case, answer, observed, profile) if defined else Judgement("pass"), answer


@cache
def _numpy() -> NumpyAdapter:
    adapter = NumpyAdapter("numpy")
    adapter.open()
    return adapter


def _as_numpy_does(case: Case, observed: Observed, covering: Sequence[Deviation]) -> bool:
    """Where an entry of NumPy's takes any values, NumPy reads stray memory, and cannot be asked."""
    if any(d.inherited and is_wholesale(d.record) and not d.record.rule for d in covering):
        return True
    spellings = _numpy().spellings(case)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for spelling in [case.spelling] if case.spelling in spellings else spellings:
            own = _numpy().observe(replace(case, host_reads=False), spelling)
            if own.status == observed.status and _same_result(own, observed):
                return True
    return False


def _same_result(first: Observed, second: Observed) -> bool:
    if first.result is None or second.result is None:
        return first.status != "returned"
    return same_bits(first.result.values(), second.result.values())
