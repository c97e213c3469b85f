"""Recognising a wrong answer as just what some other rule gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.gate import known
from indexspec.gate.diagnosis import operands as op
from indexspec.gate.diagnosis.geometry import BRACKETS, indexed_length, is_mask, spans
from indexspec.gate.judge import judge
from indexspec.gate.profile import Profile
from indexspec.gate.trial import Trial, followed
from indexspec.model.case import Array, Case
from indexspec.model.contents import contents, written_out
from indexspec.model.errors import InputError
from indexspec.model.layout import laid_out
from indexspec.reference.cases import permitted
from indexspec.reference.trace import DEPARTURES

_NAN_RULE = "a NaN may turn into any other NaN"
_CHOICES = {
    "wrap": "wrapping around",
    "partial": "keeping a part of a refused write",
    "clamp": "clamping the index into range",
    "drop": "dropping what is out of range",
    "fill": "filling in what is out of range",
    "mask": "reading the index as a mask",
    "integer": "reading the index as integers",
    "flat-take": "taking from the flattened array",
}


def _dropped(case: Case) -> Iterator[Case]:
    if case.writes and not case.grad:
        yield Case("getitem", case.x, ("...",))


def _outer(case: Case) -> Iterator[Case]:
    arrays = {s: a for s, a in op.indices(case).items() if a.shape and not is_mask(a)}
    if case.op in BRACKETS and len(arrays) > 1:
        after = sum(len(array.shape) for array in arrays.values())
        for slot, array in arrays.items():
            after -= len(array.shape)
            case = op.with_operand(case, slot, op.reshaped(array, array.shape + (1,) * after))
        yield case


def _column_major(case: Case) -> Iterator[Case]:
    for slot, mask in op.indices(case).items():
        if is_mask(mask) and len(mask.shape) > 1 and (case.op in BRACKETS or len(case.key) == 1):
            columns = map(written_out, np.nonzero(contents(mask).T)[::-1])
            key = (*case.key[:slot], *columns, *case.key[slot + 1 :])
            yield replace(case, op="setitem" if case.writes else "getitem", key=key)
    if case.op in ("take", "repeat", "take_along_axis") and case.axis is None:
        yield replace(case, x=written_out(contents(case.x).T))


def _strides_ignored(case: Case) -> Iterator[Case]:
    for slot, array in op.operands(case).items():
        if array.layout != "contiguous" and laid_out(array).buffer.size >= array.size:
            stored = laid_out(array).buffer.reshape(-1)[: array.size].reshape(array.shape)
            yield op.with_operand(case, slot, written_out(stored))


def _renumbering(change: Callable[[int, int], int]) -> Callable[[Case], Iterator[Case]]:
    def cases(case: Case) -> Iterator[Case]:
        key = list(case.key)
        for slot, entry in enumerate(key):
            if length := indexed_length(case, slot):
                if isinstance(entry, Array):
                    entry = replace(entry, dtype="int64") if "int" in entry.dtype else entry
                    key[slot] = op.renumbered(entry, lambda n, size=length: change(n, size))  # type: ignore[misc]
                elif isinstance(entry, int):
                    key[slot] = change(entry, length)
        yield replace(case, key=tuple(key))

    return cases


def _mask_as_integers(case: Case) -> Iterator[Case]:
    for slot, mask in op.indices(case).items():
        if is_mask(mask) and case.op in BRACKETS and spans(case)[slot]:
            yield op.with_operand(case, slot, written_out(contents(mask).astype("int64")))


def _not_accumulated(case: Case) -> Iterator[Case]:
    if case.combine == "accumulate":
        yield replace(case, combine="augment")


def _accumulated(case: Case) -> Iterator[Case]:
    if case.writes and case.combine != "accumulate":
        yield replace(case, combine="accumulate")


def _overwritten(case: Case) -> Iterator[Case]:
    yield replace(case, combine="replace")


def _tile_as_repeat(case: Case) -> Iterator[Case]:
    if case.op == "tile" and len(case.sizes) == len(case.x.shape) and min((0, *case.sizes)) == 0:
        values = contents(case.x)
        for axis, count in enumerate(case.sizes):
            values = values.repeat(count, axis)
        yield Case("getitem", written_out(values), ("...",))


# Each gives cases whose right answer is what the rule would give for this one.
_LOOKALIKES: dict[str, Callable[[Case], Iterator[Case]]] = {
    "dropping the write": _dropped,
    "outer indexing, where each index array acts on its own axis": _outer,
    "column-major order": _column_major,
    "reading an operand's memory as if it were contiguous": _strides_ignored,
    "clamping each index into range, negative ones to 0": _renumbering(
        lambda n, length: min(max(n, 0), length - 1)
    ),
    "wrapping each index around its axis": _renumbering(lambda n, length: n % length),
    "cutting each index to 32 bits": _renumbering(lambda n, _: (n + 2**31) % 2**32 - 2**31),
    "reading the mask as the integers 0 and 1": _mask_as_integers,
    "adding only once at a repeated position": _not_accumulated,
    "adding at each occurrence of a position": _accumulated,
    "overwriting instead of adding": _overwritten,
    "repeating each element instead of the whole": _tile_as_repeat,
}


def follows(trial: Trial, rule: str, profile: Profile) -> bool:
    """Whether a known deviation that follows this rule would explain the trial."""
    return followed(trial, [rule], profile) is not None


def _looks_like(trial: Trial, others: Callable[[Case], Iterator[Case]], profile: Profile) -> bool:
    with suppress(InputError):
        for other in others(trial.case):
            answer = permitted(other, profile.choices)
            answer.shares, answer.clauses = None, ("result.bits",)  # NaNs too must be exact
            if answer.results and judge(other, answer, trial.observed, profile).verdict == "pass":
                return True
    return False


def recognise(trials: Sequence[Trial], profile: Profile) -> tuple[str | None, str | None]:
    """The rule's description and its name. On a tiny case much coincides, so most must agree."""

    def mostly(agrees: Callable[..., bool], rule: object) -> bool:
        votes = (agrees(trial, rule, profile) for trial in trials)
        return next(votes) and 1 + sum(votes) >= 0.8 * len(trials)

    result = trials[0].observed.result
    if result is not None and not prod(result.shape) and not trials[0].answer.results:
        return None, None  # every lenient rule agrees on an empty result
    for rule in known.rules():
        if not rule.endswith("=undefined") and mostly(follows, rule):
            clause, _, choice = rule.partition("=")
            if not choice:
                return f"the rule that {DEPARTURES.get(rule, _NAN_RULE)}", rule
            offer = f"the choice {choice!r} of {clause}, which the profile does not declare"
            return (f"{_CHOICES[choice]} ({offer})" if choice in _CHOICES else offer), rule
    if trials[0].observed.status == "returned" and not trials[0].judgement.expected:
        for words, others in _LOOKALIKES.items():
            if mostly(_looks_like, others):
                return words, None
    return None, None
