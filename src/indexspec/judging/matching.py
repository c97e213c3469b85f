"""Whether what a call did is what a known deviation says that it does."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import get_args

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.numpy_like import NumpyAdapter
from indexspec.judging import rules
from indexspec.judging.judge import Judgement, faults, judge, wrong_cells
from indexspec.judging.known import SIDE_EFFECTS, Aspect, Deviation, DeviationRecord
from indexspec.judging.profile import Profile
from indexspec.model.case import Case
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values, differing, same_bits
from indexspec.model.outcome import FAILURES, Blob, Observed, Output, Permitted
from indexspec.reference.cases import typed

# Faults besides a single call's result of which `differs` can speak.
_OF_VALUES = ("bounds.refused-write", "program.order", "mode.result")


def applicable(covering: Sequence[Deviation], case: Case, observed: Observed) -> list[Deviation]:
    """An entry of NumPy's holds for another library only where that does just as NumPy does."""
    if any(d.inherited for d in covering) and not _as_numpy_does(case, observed, covering):
        return [d for d in covering if not d.inherited]
    return list(covering)


def follows(names: Sequence[str], case: Case, observed: Observed, profile: Profile) -> bool:
    return any(found.verdict not in FAILURES for found, _ in _under(names, case, observed, profile))


def differences(case: Case, answer: Permitted, observed: Observed) -> set[Aspect]:
    """How a result differs from the right one, or the target of a refusal from what it was."""
    if observed.status != "returned" and observed.result is not None:
        return _changes(observed.result.values(), contents(case.x), answer)
    found: set[Aspect] = set()
    if observed.eager:
        answer = Permitted((), tuple(Output((blob.values(),)) for blob in observed.eager.outputs))
    for got, output in zip(observed.outputs, answer.outputs, strict=False):
        found |= _output_differences(got.values(), output, case, answer)
    return found


def _output_differences(got: Values, output: Output, case: Case, answer: Permitted) -> set[Aspect]:
    expected = output.results[0]
    found: set[Aspect] = (
        {"dtype"} if got.dtype != expected.dtype and not output.any_dtype else set()
    )
    if got.dtype == object:
        return set(get_args(Aspect))
    with np.errstate(all="ignore"):
        got = (got if expected.dtype.kind == "c" else got.real).astype(expected.dtype)
    if got.shape != expected.shape:
        return found | {"shape", "selected"} if _invented(got, case, answer) else found | {"shape"}
    selected = slice(None) if answer.touched is None else answer.touched
    return found | _places(wrong_cells(got, expected, output), selected)


def _changes(target: Values, before: Values, answer: Permitted) -> set[Aspect]:
    if (target.shape, target.dtype) != (before.shape, before.dtype):
        return set(get_args(Aspect))
    selected = slice(0) if answer.touched is None else answer.touched
    return _places(differing(target, before).reshape(-1), selected)


def _places(wrong: Values, selected: Values | slice) -> set[Aspect]:
    found: set[Aspect] = {"selected"} if wrong[selected].any() else set()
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
            [values.astype(got.dtype).ravel() for values in (*operands, *answer.results)]
        )
        return bool((~np.isin(got, sources) & (got == got)).any())


def describing(
    entries: Sequence[DeviationRecord],
    case: Case,
    judgement: Judgement,
    answer: Permitted,
    observed: Observed,
) -> DeviationRecord | None:
    """The first entry that names this fault as its behaviour."""
    for entry in entries:
        if entry.behaviour != judgement.verdict:
            continue
        # A wrong result and each side effect are different behaviours: none excuses another.
        is_effect = judgement.expected or entry.clause in SIDE_EFFECTS
        if is_effect and entry.behaviour == "wrong" and judgement.clause != entry.clause:
            continue
        if entry.differs and judgement.expected and judgement.clause not in _OF_VALUES:
            continue
        if entry.error and not any(text in observed.message for text in entry.error):
            continue
        if _within(entry, case, answer, observed):
            return entry
    return None


def _within(entry: DeviationRecord, case: Case, answer: Permitted, observed: Observed) -> bool:
    if "zeros" in entry.differs:
        mended = map(_without_zeros, observed.outputs, answer.outputs)
        observed = replace(observed, outputs=tuple(mended))
    return not entry.differs or differences(case, answer, observed) <= set(entry.differs)


def _without_zeros(blob: Blob, output: Output) -> Blob:
    """With the right element in the place of each zero."""
    got, expected = blob.values(), output.results[0]
    is_alike = (got.shape, got.dtype) == (expected.shape, expected.dtype)
    return Blob.of(np.where(got == 0, expected, got)) if is_alike else blob


def following(
    entries: Sequence[DeviationRecord],
    case: Case,
    answer: Permitted,
    observed: Observed,
    profile: Profile,
    known: Sequence[Deviation],
) -> DeviationRecord | None:
    """An entry whose rule gives what was observed, alone or together with the others."""
    ruled = [e for e in entries if e.behaviour == "follows" and _within(e, case, answer, observed)]
    for some in [*([entry] for entry in ruled), *([ruled] if len(ruled) > 1 else [])]:
        for judgement, other in _under([e.rule or "" for e in some], case, observed, profile):
            if judgement.verdict not in FAILURES:
                return some[0]
            # Under the other rule the case may run into a second deviation.
            second = [d.record for d in known if not d.inherited and d.covers(case, other)]
            worst, *rest = faults(case, other, observed, profile.of(observed.spelling))
            if describing(second, case, worst, other, observed) and all(
                describing([*entries, *second], case, fault, other, observed) for fault in rest
            ):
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
    if any(d.inherited and d.takes_any_values and not d.record.rule for d in covering):
        return True
    if any(d.inherited and d.record.behaviour in ("crash", "timeout") for d in covering):
        return observed.status in ("crash", "timeout")  # as NumPy would, in this very process
    case = typed(case)
    spellings = _numpy().spellings(case)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for spelling in [case.spelling] if case.spelling in spellings else spellings:
            seen = _numpy().observe(replace(case, host_reads=False), spelling)
            if seen.status == observed.status and _same_result(seen, observed):
                return True
    return False


def _same_result(first: Observed, second: Observed) -> bool:
    if first.result is None or second.result is None:
        return first.status != "returned"
    return same_bits(first.result.values(), second.result.values())
