"""Rules that do their arithmetic on positions in too few bits."""

from collections.abc import Iterator
from contextlib import suppress
from math import prod

import numpy as np

from indexspec.judging.named_rules.form import Evaluate, Rule, as_if
from indexspec.judging.named_rules.keys import renumbering
from indexspec.model.case import Array, Case, Shape, one_call
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import KINDS, Values
from indexspec.model.keys import indexed_length
from indexspec.model.outcome import Permitted


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _cut_position(index: int, length: int) -> int:
    """It is too late by then to count from the end, so a negative position is out of range."""
    position = _signed(index + length * (index < 0), 32)
    return position if position >= 0 else -length - 1


def _cut(case: Case) -> Iterator[Case]:
    """Before a negative index is counted from the end, or after."""
    yield from renumbering(lambda index, _: _signed(index, 32))(case)
    yield from renumbering(_cut_position)(case)


def _integers(case: Case) -> Values | None:
    """A function's index or counts, in their own dtype."""
    index = case.key[0] if len(case.key) == 1 else None
    return contents(index) if isinstance(index, Array) and KINDS[index.dtype] in "iu" else None


def _narrow_length(case: Case) -> Iterator[Case]:
    index = _integers(case)
    covered = case.op in ("take", "put", "getitem")
    if index is None or not covered or not (length := indexed_length(case, 0)):
        return
    narrow, last = np.array([length, length - 1]).astype(index.dtype)
    if case.mode == "clip":
        index = np.minimum(np.maximum(index, 0), last)
    elif case.mode == "wrap":
        index = index % (narrow or 1)
    if case.writes and case.x.shape and case.x.size:
        moved = _unravelled(np.asarray(index), case.x.shape)
    else:
        moved = np.asarray(np.where(index < 0, index + narrow, index)).astype("int64")
    yield case.changed(key=(held(np.where(moved < 0, length, moved)),))


def _unravelled(index: Values, shape: Shape) -> Values:
    """Flat positions, by way of coordinates. What is left over puts each at its axis's end."""
    left, coordinates = index.astype("int64"), list[Values]()
    by_zero = min(np.iinfo(index.dtype).max, 2**62)
    for length in np.array(shape[::-1]).astype(index.dtype).tolist():
        left, coordinate = divmod(left, length) if length else (left * 0 + by_zero, left * 0)
        coordinates.insert(0, coordinate)
    ends = (np.array(shape) - 1).astype(index.dtype).tolist()
    placed = [np.where(left > 0, end, at) for end, at in zip(ends, coordinates, strict=True)]
    return np.asarray(np.ravel_multi_index(placed, shape, mode="clip"))


def _flat_coordinates(case: Case) -> Iterator[Case]:
    """A negative coordinate is not counted from the end first."""
    index, shape = _integers(case), case.x.shape
    if case.op == "gather_nd" and index is not None and index.ndim and len(index) <= len(shape):
        covered = shape[: len(index)]
        strides = [prod(covered[axis + 1 :]) for axis in range(len(covered))]
        flat = np.tensordot(np.array(strides, "int64"), index.astype("int64"), 1).astype(
            index.dtype
        )
        rows = contents(case.x).reshape(prod(covered), *shape[len(index) :])
        yield case.changed(x=held(rows), key=(held(flat.astype("int64")[None]),))


def _narrow_offsets(case: Case) -> Iterator[Case]:
    """Of a read by integer arrays alone."""
    arrays = [contents(e) for e in case.key if isinstance(e, Array) and KINDS[e.dtype] in "iu"]
    count, shape = len(case.key), case.x.shape
    if case.op == "getitem" and 1 < len(arrays) == count <= len(shape):
        offsets = (
            (index.astype("int64") * prod(shape[axis + 1 : count]))
            .astype(index.dtype)
            .astype("int64")
            for axis, index in enumerate(arrays)
        )
        rows = contents(case.x).reshape(prod(shape[:count]), *shape[count:])
        with suppress(ValueError):  # the arrays do not broadcast
            yield case.changed(x=held(rows), key=(held(np.asarray(sum(offsets))),))


def _narrow_classes(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    """Class c is marked wherever the class that its number wraps round to is."""
    if case.op not in ("one_hot", "one_hot_map") or KINDS[case.x.dtype] not in "iu":
        return
    labels = contents(case.x)
    marked = labels[..., None] == np.arange(case.sizes[0]).astype(labels.dtype)
    for answer in evaluate(case):
        if answer.results and answer.results[0].shape == marked.shape:
            answer.first.results = (marked if case.op == "one_hot" else marked * 2 + 1,)
            yield answer


def _narrow_sums(case: Case) -> Iterator[Case]:
    """Each element's run starts at the sum of the counts before it."""
    counts = _integers(case)
    if case.op != "repeat" or counts is None or counts.ndim > 1 or not case.x.size:
        return
    length = case.x.size if case.axis is None else case.x.shape[case.axis % len(case.x.shape)]
    if counts.size in (1, length) and counts.min() >= 0:
        counts = np.broadcast_to(counts, length)
        total = int(counts.sum(dtype="int64"))
        starts = (np.cumsum(counts, dtype=counts.dtype) - counts).astype("int64")
        starts += total * (starts < 0)
        begun = np.bincount(starts[(starts >= 0) & (starts < total)], minlength=total)
        yield one_call("take", case.x, (held(np.cumsum(begun) - 1),), axis=case.axis)


RULES = {
    "index-cut-to-32-bits": as_if("cutting each index to 32 bits", _cut),
    "unsigned-as-signed": as_if(
        "reading an unsigned index as a signed one", renumbering(lambda n, _: _signed(n, 64))
    ),
    "length-in-index-dtype": as_if(
        "holding the axis's length in the index's dtype", _narrow_length
    ),
    "flat-coordinates": as_if(
        "adding coordinates up as they are, in the index's dtype", _flat_coordinates
    ),
    "offsets-in-index-dtype": as_if(
        "multiplying each index by its stride in the index's dtype", _narrow_offsets
    ),
    "classes-in-label-dtype": Rule("counting the classes in the labels' dtype", _narrow_classes),
    "sums-in-count-dtype": as_if("adding up the counts in their own dtype", _narrow_sums),
}
