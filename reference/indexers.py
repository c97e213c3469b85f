"""Outer and vectorised indexing, by an indexer or as the choice for plain brackets."""

from collections.abc import Sequence

import numpy as np

from indexspec.reference import arrays, bounds
from indexspec.reference.arrays import Index
from indexspec.reference.positions import Axes, within_limits
from indexspec.reference.trace import Trace

_CHOSEN = {"zip": "", "outer": "oindex", "zip-first": "vindex"}


def in_force(indexer: str, has_arrays: bool, selecting: int, trace: Trace) -> str:
    """The indexer whose meaning the key has. None, for NumPy's brackets.

    `selecting` counts its arrays and integers. With only one, outer indexing is NumPy's.
    """
    if not indexer and has_arrays and (indexer := _CHOSEN[trace.peek("array.zip")]):
        if indexer == "vindex" or selecting > 1:
            trace.apply("array.zip")
    elif indexer == "oindex":
        trace.apply("oindex.select")
    return indexer


def outer(
    placed: Sequence[Axes | Index], indexer: str, policy: bounds.Policy, trace: Trace
) -> list[Axes]:
    """Each array gives its own axes, where it stands."""
    indices = [part for part in placed if isinstance(part, Index)]
    if indexer and any(index.in_range for index in indices):
        trace.apply("oindex.mask")
    empty = any(not index.values.size for index in indices)

    def alone(index: Index) -> Axes:
        if not (empty and index.values.ndim):
            offsets = arrays.zipped([index], policy, trace)
            return Axes(offsets.offsets, f"index array on axis {index.axis}", offsets.stray)
        if not index.in_range:
            bounds.unused(index.values, index.length, policy, trace)
        within_limits(index.values.shape, trace.limit)
        return Axes(np.zeros(index.values.shape, np.int64), f"index array on axis {index.axis}")

    return [alone(part) if isinstance(part, Index) else part for part in placed]


def vectorised(others: int, indexer: str, trace: Trace) -> None:
    """`others` is the number of the result's axes that are not the arrays'."""
    if indexer:
        trace.apply("vindex.select")
        if others:
            trace.apply("vindex.first")
