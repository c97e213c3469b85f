"""Indices outside their axis."""

from dataclasses import dataclass

import numpy as np

from indexspec.model.dtypes import Values, kind
from indexspec.model.errors import Refusal
from indexspec.reference.trace import HugeIndexRefusal, IndexRefusal, Trace


def integer(index: int, axis: int, length: int, mode: str | None, trace: Trace) -> Values:
    """An integer out of range is refused, or becomes a 0-d index array."""
    if mode is None and trace.choose("bounds.integer") == "raise":
        raise _stray("bounds.integer", index, axis, length)
    if not -(2**63) <= index < 2**63:
        trace.may_refuse(_stray("bounds.integer", index, axis, length))
    return np.array(min(max(index, -(2**63)), 2**63 - 1), np.int64)


READ, WRITE, TAKE = "bounds.read", "bounds.write", "bounds.take"


@dataclass(slots=True)
class Policy:
    """What one operation does with a stray index: its clause's choice, or a mode asked for."""

    clause: str
    mode: str | None = None
    negative: str = "array.negative"
    refusal: Refusal | None = None

    def choose(self, trace: Trace) -> str:
        if self.mode is None:
            return trace.choose(self.clause)
        trace.apply({"wrap": "take.wrap", "clip": "take.clip"}.get(self.mode, "bounds.mode"))
        return self.mode


def entries(
    index: Values, axis: int, length: int, policy: Policy, trace: Trace
) -> tuple[Values, Values | None]:
    """Positions in [0, length) for a non-empty index array, and where it strayed."""
    low, high = int(index.min()), int(index.max())
    if high >= 2**63:
        trace.apply("bounds.unsigned")
        index = np.minimum(index, np.uint64(2**63 - 1))
    given = positions = index.astype(np.int64, copy=False)
    if low < 0 and policy.mode != "clip":
        if trace.choose(policy.negative) == "reject" and policy.mode is None:
            negative = IndexRefusal(policy.negative, f"index {low} is negative")
            policy.refusal = policy.refusal or negative
        positions = np.asarray(given + (given < 0) * np.int64(length))
    if (0 if policy.mode == "clip" else -length) <= low and high < length:
        return positions, None

    choice = policy.choose(trace)
    trace.strays_read_zero = choice == "zero"
    refusal = _stray(policy.clause, high if high >= length else low, axis, length)
    if choice == "undefined":
        trace.undefined(policy.clause)
    elif choice == "raise":
        policy.refusal = policy.refusal or refusal
    elif not length:
        nothing = IndexRefusal("bounds.empty-axis", f"axis {axis} has no element to select")
        if choice in ("fill", "zero", "drop"):
            trace.may_refuse(nothing)
        else:
            policy.refusal = policy.refusal or nothing
    elif choice == "wrap":
        if not -(2**63) < low <= high < 2**63 - 1:
            trace.undefined("take.wrap")
        return np.asarray(given % length), None
    elif choice in ("clamp", "clip"):
        return np.asarray(positions.clip(0, length - 1)), None
    stray = np.asarray((positions < 0) | (positions >= length))
    return np.where(stray, 0, positions), stray


def fill_value(dtype: np.dtype[np.generic]) -> object:
    match kind(dtype):
        case "b":
            return True
        case "i":
            return np.iinfo(dtype.str).min
        case "u":
            return np.iinfo(dtype.str).max
    return np.nan


def empty_result(refusal: Refusal, trace: Trace) -> Refusal | None:
    """What is left of a refusal where no element would have been read or written."""
    if refusal.clause == "bounds.empty-axis":
        trace.may_refuse(refusal)
        return None
    return type(refusal)("bounds.empty-result", refusal.reason)


def unused(index: Values, length: int, policy: Policy, trace: Trace) -> None:
    """Indices that broadcast to no position at all are not checked."""
    lowest = 0 if trace.peek(policy.negative) == "reject" else -length
    if index.size and (int(index.min()) < lowest or int(index.max()) >= length):
        trace.may_refuse(IndexRefusal("bounds.unused", "an unused index is outside its axis"))


def slice_bound(bound: int, length: int, step: int, trace: Trace, is_stop: bool) -> int:
    backward_stop = is_stop and step < 0
    lowest, highest = (-length - 1, max(0, length - 1)) if backward_stop else (-length, length)
    if not lowest <= bound <= highest:
        trace.apply("slice.clamp")
    if bound < 0:
        bound += length
    return min(max(bound, 0), length) if step > 0 else min(max(bound, -1), length - 1)


def limited_slice(asked: range, axis: int, length: int, trace: Trace) -> None:
    if trace.peek("slice.clamp") == "reject":
        refusal = IndexRefusal("slice.clamp", f"a slice passes axis {axis}, of length {length}")
        if asked and not (0 <= asked[0] < length and 0 <= asked[-1] < length):
            raise refusal
        trace.may_refuse(refusal)


def refused_write(trace: Trace) -> bool:
    """Whether a write refused for a stray index may already have changed its other positions."""
    return trace.choose("bounds.refused-write") == "partial"


def _stray(clause: str, index: int, axis: int, length: int) -> Refusal:
    where = f"outside axis {axis}, of length {length}"
    if -(2**63) < index < 2**63 - 1:
        return IndexRefusal(clause, f"index {index} is {where}")
    return HugeIndexRefusal(clause, f"an index of 64 bits or more is {where}")
