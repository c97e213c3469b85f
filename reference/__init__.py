"""The executable reference: the specification in NumPy, one module for each chapter.

Every function returns a new array and leaves its arguments alone. A refusal subclasses `Refusal`
and the exception that NumPy raises there, and names its clause in `.clause`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from indexspec.model.dtypes import Values
from indexspec.model.errors import Refusal
from indexspec.reference import keys, results, selection, tiling, writes
from indexspec.reference.positions import within_limits
from indexspec.reference.trace import Trace

__all__ = ["Refusal", "getitem", "setitem", "take", "take_along_axis", "tile"]


def getitem(x: Any, key: Any, *, float_index: str = "reject") -> Values:
    """`x[key]`, as a 0-d array when it is one element.

    `float_index` is what a float array means: "reject", "mask", "integer" or "flat-take".
    """
    x, trace = np.asarray(x), Trace.choosing({"coerce.float": float_index})
    return results.read(x, keys.locate(x.shape, key, trace), trace)


def setitem(x: Any, key: Any, value: Any, *, float_index: str = "reject") -> Values:
    """What `x` would be after `x[key] = value`. Of writes to one position, the last stays."""
    x, trace = np.asarray(x), Trace.choosing({"coerce.float": float_index})
    within_limits(x.shape, trace.limit)
    selected = keys.locate(x.shape, key, trace, writing=True)
    return writes.store(x, writes.send(value, x.dtype, selected, trace), trace)


def take(x: Any, indices: Any, axis: int | None = None) -> Values:
    """The elements at `indices` along `axis`, or of the flattened array."""
    x, trace = np.asarray(x), Trace()
    return results.read(x, selection.take(x.shape, indices, axis, trace), trace)


def take_along_axis(x: Any, indices: Any, axis: int | None = -1) -> Values:
    """For each lane along `axis`, the elements at that lane's own indices."""
    x, trace = np.asarray(x), Trace()
    return results.read(x, selection.take_along_axis(x.shape, indices, axis, trace), trace)


def tile(x: Any, reps: int | Sequence[int]) -> Values:
    """The whole of `x`, repeated `reps` times along each axis."""
    x, trace = np.asarray(x), Trace()
    return results.read(x, tiling.tile(x.shape, reps, trace), trace)
