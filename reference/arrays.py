"""Integer arrays as indices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indexspec.model.dtypes import Values
from indexspec.reference import bounds
from indexspec.reference.positions import (
    Axes,
    Selection,
    broadcast_shape,
    spread,
    within_limits,
)
from indexspec.reference.trace import IndexRefusal, Trace


@dataclass(slots=True)
class Index:
    """An index array with the axis that it addresses."""

    values: Values
    axis: int
    length: int
    stride: int
    in_range: bool = False  # made by the reference, and so needing no check


def describe(given: Sequence[Values], paired: bool, trace: Trace) -> None:
    """Name the rules that the integer arrays of a key call on."""
    for values in given:
        trace.apply("array.select")
        if values.ndim > 1:
            trace.apply("array.shape")
        # Only for attribution. A long index nearly always has one, so that would explain nothing.
        if 1 < values.size <= 64 and len(set(values.ravel().tolist())) < values.size:
            trace.apply("array.repeat")
    if len(given) > 1 and paired:
        _describe_pairing(given, trace)


def zero_d(index: int, trace: Trace) -> None:
    if index < 0 and trace.peek("array.negative") == "reject":
        raise IndexRefusal("array.negative", f"index {index} is negative")


def _describe_pairing(given: Sequence[Values], trace: Trace) -> None:
    trace.apply("array.zip")
    if len({values.shape for values in given}) > 1:
        trace.apply("array.broadcast")


def zipped(
    indices: Sequence[Index], policy: bounds.Policy, trace: Trace, mismatch: str = "array.mismatch"
) -> Axes:
    """Broadcast the arrays together; at each position they give one coordinate each."""
    shapes = [index.values.shape for index in indices]
    shape = broadcast_shape(shapes)
    if shape is None:
        listed = ", ".join(map(str, shapes))
        raise IndexRefusal(mismatch, f"index arrays of shapes {listed} do not broadcast")
    within_limits(shape, trace.limit)

    terms: list[Values] = []
    stray: Values | None = None
    for index in indices:
        if 0 in shape and index.values.ndim:
            if not index.in_range:
                bounds.unused(index.values, index.length, policy, trace)
            continue
        positions = index.values
        if not index.in_range:
            positions, strayed = bounds.entries(positions, index.axis, index.length, policy, trace)
            if strayed is not None:
                stray = strayed if stray is None else stray | strayed
        terms.append(positions if index.stride == 1 else positions * index.stride)
    offsets = np.asarray(sum(terms[1:], terms[0])) if terms else np.array(0, np.int64)
    stray = None if stray is None else spread(np.asarray(stray), shape)
    return Axes(spread(offsets, shape), "index arrays", stray)


def select(parts: Sequence[Axes], policy: bounds.Policy, trace: Trace) -> Selection:
    selection = Selection(parts, trace.limit, refusal=policy.refusal)
    if policy.refusal and 0 in selection.shape:
        selection.refusal = bounds.empty_result(policy.refusal, trace)
    return selection
