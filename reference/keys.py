"""A whole key, from coercion to a Selection: the order in which the chapters apply."""

from math import prod
from typing import Any

import numpy as np

from indexspec.model.case import Shape
from indexspec.model.operations import KEYED
from indexspec.reference import arrays, basic, bounds, coercion, indexers, masks, mixed
from indexspec.reference.coercion import Coerced
from indexspec.reference.meanings import Call, Meanings
from indexspec.reference.positions import Axes, Kind, Selection, strides_of, whole
from indexspec.reference.trace import Trace


def locate(
    shape: Shape,
    key: Any,
    trace: Trace,
    writing: bool = False,
    mode: str | None = None,
    indexer: str = "",
) -> Selection:
    key = basic.entries_of(key, trace)
    if coercion.is_flat_take(key, trace):
        shape = (prod(shape),)
    entries = [coercion.entry(given, trace) for given in key]
    shape, spare = basic.addressed(entries, shape, trace)
    strides = strides_of(shape)
    policy = bounds.Policy(bounds.WRITE if writing else bounds.READ, mode)

    axes = [0]
    for entry in entries:
        if coercion.is_mask(entry):
            masks.check(entry, axes[-1], shape, trace)
        axes.append(axes[-1] + (spare if entry is Ellipsis else coercion.axes_consumed(entry)))

    integers: list[Axes] = []
    placed: list[Axes | arrays.Index] = []
    for entry, axis in zip(entries, axes, strict=False):
        if entry is None:
            placed.append(basic.new_axis(trace))
        elif entry is Ellipsis:
            placed += whole(shape, range(axis, axis + spare))
        elif isinstance(entry, slice):
            placed.append(basic.sliced(entry, axis, shape[axis], strides[axis], trace))
        elif coercion.is_mask(entry):
            placed.append(masks.index(entry, axis, strides, trace))
        elif isinstance(entry, np.ndarray) and entry.ndim:
            placed.append(arrays.Index(entry, axis, shape[axis], strides[axis]))
        elif -shape[axis] <= int(entry) < shape[axis]:
            if isinstance(entry, np.ndarray):
                arrays.zero_d(int(entry), trace)
            integers.append(basic.integer(int(entry), shape[axis], strides[axis], trace))
        else:
            stray = bounds.integer(int(entry), axis, shape[axis], mode, trace)
            placed.append(arrays.Index(stray, axis, shape[axis], strides[axis]))
    if axes[-1] < len(shape):
        placed += whole(shape, range(axes[-1], len(shape)))

    indices = [part for part in placed if isinstance(part, arrays.Index)]
    parts = [part for part in placed if isinstance(part, Axes)]
    given = [index.values for index in indices if index.values.ndim and not index.in_range]
    advanced = any(index.values.ndim for index in indices)
    meaning = indexers.in_force(indexer, advanced, len(indices) + len(integers), trace)
    arrays.describe(given, meaning != "oindex", trace)
    if meaning == "oindex":
        parts = indexers.outer(placed, indexer, policy, trace)
    else:
        if meaning:
            indexers.vectorised(len(parts) if advanced else 0, indexer, trace)
        place = mixed.placement(entries, spare, trace) if advanced and not meaning else 0
        if indices:
            parts.insert(place, arrays.zipped(indices, policy, trace))
    selection = arrays.select([*integers, *parts], policy, trace)
    selection.kind = _kind(entries, shape, advanced, selection)
    selection.may_repeat = bool(given)
    return selection


def _kind(entries: list[Coerced], shape: Shape, advanced: bool, selection: Selection) -> Kind:
    if advanced:
        sole = entries[0]
        full_mask = len(entries) == 1 and coercion.is_mask(sole) and sole.shape == shape
        return "mask" if full_mask else "arrays"
    if not selection.shape and not any(entry is Ellipsis for entry in entries):
        return "element"
    return "basic"


def _by_key(call: Call) -> Selection:
    case = call.case
    key = call.key[0] if len(call.key) == 1 and not case.tupled else call.key
    return locate(call.shape, key, call.trace, case.writes, case.mode, case.operation.indexer)


MEANINGS: Meanings = {op: _by_key for pair in KEYED.values() for op in pair}
