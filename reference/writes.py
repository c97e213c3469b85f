"""Writes: which value reaches which position, and what stays there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any, TypeAlias

import numpy as np

from indexspec.model.case import Shape
from indexspec.model.dtypes import Values, kind
from indexspec.model.operations import REDUCTIONS, Combine
from indexspec.reference import casting, reductions, results
from indexspec.reference.positions import Selection, broadcast_shape, repeats, spread, within_limits
from indexspec.reference.trace import ElementRefusal, Trace, TypeRefusal, ValueRefusal

# Gives a value the shape of the selection.
Arrange: TypeAlias = Callable[[Values, Selection, Trace], Values]


@dataclass(slots=True)
class Sent:
    positions: Values  # flat, in the selection's order, without those that were dropped
    values: Values  # for each; once stored, what it may hold if it is `ambiguous`
    combine: Combine
    ambiguous: bool  # whether a position may keep another of its values than the last


def send(
    value: Any,
    dtype: np.dtype[Any],
    selection: Selection,
    trace: Trace,
    combine: Combine = "replace",
    arrange: Arrange | None = None,
) -> Sent:
    trace.apply("write.select")
    if selection.kind == "arrays" and selection.may_repeat:
        trace.apply("write.array-index")
    _combination(dtype, selection, value, combine, trace)
    converted = casting.converted(value, dtype, selection, trace)
    within_limits(selection.shape, trace.limit)
    arranged = (arrange or broadcast)(converted, selection, trace)
    if selection.refusal:
        raise selection.refusal
    positions, values = kept(selection.positions, selection), kept(arranged, selection)
    if not positions.size:
        trace.apply("write.empty")
    ambiguous = combine not in REDUCTIONS and selection.may_repeat and repeats(positions)
    if ambiguous:
        trace.apply("write.duplicates")
        if values.size <= 64 and _agree(positions, values):
            trace.apply("write.equal")
    trace.apply("write.untouched")
    return Sent(positions, values, combine, ambiguous)


def _agree(positions: Values, values: Values) -> bool:
    """Whether each position is sent only one value, however often. It serves only to cite."""
    places = positions.tolist()
    return len(set(zip(places, values.tolist(), strict=True))) == len(set(places))


def kept(values: Values, selection: Selection) -> Values:
    """Flatten one value for each selected position, leaving out the dropped ones."""
    flat = values.reshape(-1)
    return flat if selection.stray is None else flat.compress(~selection.stray.reshape(-1))


def added_unconverted(
    value: Any, sent: Sent, selection: Selection, x: Values, trace: Trace, read: Values | None
) -> tuple[Values, Values] | None:
    """For `+=` of a value of another dtype to floats: the target afterwards, and the sums."""
    if sent.combine != "augment" or kind(x.dtype) not in "fc" or not trace.defined:
        return None
    given = np.asarray(value)
    plain = not (hasattr(value, "dtype") or given.ndim)
    if plain or given.dtype == x.dtype or given.dtype.kind == "O":
        return None
    # The pairs that NumPy cannot promote, such as bfloat16 and float16, meet in float32.
    dtypes = [np.dtype("f4") if d.kind == "V" else d for d in (x.dtype, given.dtype)]
    values = kept(broadcast(given.astype(np.result_type(*dtypes)), selection, trace), selection)
    wide = replace(sent, values=values)
    return store(x, wide, trace, read=read), wide.values


def store(
    x: Values, sent: Sent, trace: Trace, include_self: bool = True, read: Values | None = None
) -> Values:
    """`read` is what `+=` adds to, if that is not what the positions hold."""
    target = np.array(x, order="C")
    flat, positions = target.reshape(-1), sent.positions
    if sent.combine != "replace":
        flat[positions] = results.computed(flat.take(positions), trace)
        sent.values = results.computed(sent.values, trace)
    with np.errstate(all="ignore"):
        match sent.combine:
            case "replace":
                flat[positions] = sent.values
                return target
            case "augment":
                sums = (flat.take(positions) if read is None else read) + sent.values
                sent.values = flat[positions] = sums.astype(flat.dtype, copy=False)
                return target
            case "accumulate" | "multiply" | "min" | "max" | "mean":
                reductions.reduce(flat, positions, sent.values, sent.combine, include_self, trace)
                return target


def broadcast(value: Values, selection: Selection, trace: Trace) -> Values:
    shape = selection.shape
    if value.shape != shape and (exact := _exact(value, shape, trace)) is not None:
        return exact
    if selection.kind == "element" and value.ndim:
        trace.may_accept(ElementRefusal("write.element", "one element takes a 0-d value"))
    if selection.kind == "mask" and value.ndim > 1:
        trace.may_accept(
            TypeRefusal("write.mask-value", "a full mask takes a value of rank 0 or 1")
        )
    extra = value.ndim - len(shape)
    if extra > 0 and value.shape[:extra] == (1,) * extra:
        trace.apply("write.leading-ones")
        value = value.reshape(value.shape[extra:])
    if value.shape != shape:
        if broadcast_shape([value.shape, shape]) != shape:
            reason = f"a value of shape {value.shape} does not broadcast to {shape}"
            raise ValueRefusal("write.mismatch", reason)
        if value.ndim:
            trace.apply("write.broadcast")
    return spread(value, shape)


def exactly(value: Values, selection: Selection, trace: Trace) -> Values:
    """For a write whose value is 0-d or has the shape of its selection."""
    if value.ndim and value.shape != selection.shape:
        trace.undefined("write.mismatch")
    return broadcast(value, selection, trace)


def _exact(value: Values, shape: Shape, trace: Trace) -> Values | None:
    if trace.peek("write.broadcast") != "exact":
        return None
    unlike = ValueRefusal("write.broadcast", f"a value of shape {value.shape} is not {shape}")
    if value.size != prod(shape):
        raise unlike
    trace.may_refuse(unlike)
    return value.reshape(shape)


def _combination(
    dtype: np.dtype[Any], selection: Selection, value: Any, combine: Combine, trace: Trace
) -> None:
    """These are specified for values of the target's kind and at most the selection's rank."""
    if combine == "replace":
        return
    additions = {"accumulate": "write.accumulate", "augment": "write.augmented"}
    clause = additions.get(combine) or reductions.CLAUSES[combine]
    trace.apply(clause)
    addend = np.asarray(value)
    higher = casting.KIND_ORDER[kind(addend.dtype)] > casting.KIND_ORDER[kind(dtype)]
    other_sign = hasattr(value, "dtype") and addend.dtype.kind + dtype.kind in ("iu", "ui")
    if higher or other_sign or addend.ndim > len(selection.shape):
        trace.undefined(clause)


def overlap(role: str, trace: Trace) -> None:
    """A value or index that shares the target's memory is read in full before any write."""
    trace.apply("write.overlap" if role == "value" else "write.index-overlap")
