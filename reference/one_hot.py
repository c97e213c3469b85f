"""One-hot encoding, and what selecting by it and mapping over it mean."""

from typing import Any

import numpy as np

from indexspec.model.dtypes import Values
from indexspec.reference import results, selection
from indexspec.reference.meanings import Meanings
from indexspec.reference.positions import within_limits
from indexspec.reference.trace import IndexRefusal, Trace, TypeRefusal, ValueRefusal


def encode(labels: Values, depth: int, trace: Trace) -> Values:
    trace.apply("one-hot.encode")
    if labels.dtype.kind not in "iu":
        trace.undefined("one-hot.encode")
        raise TypeRefusal("one-hot.encode", "labels are integers")
    if depth < 1:
        trace.undefined("one-hot.encode")
        raise ValueRefusal("one-hot.encode", "the depth is at least 1")
    within_limits((*labels.shape, depth), trace.limit)
    if labels.size and (int(labels.min()) < 0 or int(labels.max()) >= depth):
        match trace.choose("one-hot.range"):
            case "raise":
                raise IndexRefusal("one-hot.range", f"a label is outside [0, {depth})")
            case "undefined":
                trace.undefined("one-hot.range")
    classes = np.arange(depth) if labels.size else np.broadcast_to(0, depth)
    return np.asarray(np.equal.outer(labels.astype(np.int64), classes), np.int64)


def select(x: Values, labels: Any, trace: Trace) -> Values:
    """one_hot(labels, len(x)) @ x, which a product can promise only for finite values."""
    trace.apply("one-hot.select")
    labels = np.asarray(labels)
    if x.ndim not in (1, 2) or not np.isfinite(x).all():
        trace.undefined("one-hot.select")
    rows = selection.take(x.shape, labels, 0, Trace({"bounds.take": "fill"}, lenient=True))
    inside = encode(labels, (x.shape or (1,))[0], trace).any(axis=-1)
    taken = results.read(x, rows, trace)
    inside = inside.reshape(labels.shape + (1,) * (x.ndim - 1))
    return np.where(inside, taken, np.zeros((), x.dtype))


def mapped(labels: Values, depth: int, trace: Trace) -> Values:
    """The function that cases map is v -> 2 * v + 1, which moves both 0 and 1."""
    trace.apply("one-hot.map")
    return np.asarray(2 * encode(labels, depth, trace) + 1)


MEANINGS: Meanings = {
    "one_hot": lambda c: encode(c.x, c.case.sizes[0], c.trace),
    "one_hot_select": lambda c: select(c.x, c.key[0], c.trace),
    "one_hot_map": lambda c: mapped(c.x, c.case.sizes[0], c.trace),
}
