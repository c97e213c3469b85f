"""Dask arrays, with each operand cut into chunks."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from indexspec.adapters import dask_chunks
from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.numpy_spellings import BY_NAME
from indexspec.adapters.spelling import BRACKETS, Spelling, index_of
from indexspec.model.case import Array, Case
from indexspec.model.dtypes import Values
from indexspec.model.keys import is_number
from indexspec.model.layout import STRIDED, view_of, without_layouts

# `tile` makes tasks for each copy, so that thousands of copies take minutes.
_TILES = 512


def _takes(case: Case) -> bool:
    """Dask's `take` has no flat form and no modes."""
    return case.axis is not None and case.mode is None


def _repeats(case: Case) -> bool:
    """Its `repeat` takes one Python integer, and has no flat form either."""
    return (case.axis is not None or len(case.x.shape) == 1) and is_number(index_of(case))


_TABLE = (
    *BRACKETS,
    replace(BY_NAME["take", "take"], domain=_takes),
    replace(BY_NAME["repeat", "repeat"], domain=_repeats),
    BY_NAME["roll", "roll"],
    BY_NAME["nonzero", "argwhere"],
    BY_NAME["masked_select", "extract"],
    replace(BY_NAME["tile", "tile"], domain=lambda case: prod(case.sizes) <= _TILES),
)


class DaskAdapter(ModuleAdapter):
    framework = profile = "dask"
    known = ("dask",)
    preloaded = ("dask.array",)
    lib_name = "da"
    table: Sequence[Spelling] = _TABLE
    remedy = 'run `pip install "dask[array]"`'
    # Building and scheduling a graph costs milliseconds, for every operand that is read back.
    forms = {"quick": 7, "standard": 270, "full": 1500}  # noqa: RUF012
    timeout = 60.0
    own_dimensions = {"chunks": tuple(dask_chunks.LEVELS)}  # noqa: RUF012

    def __init__(self, name: str) -> None:
        super().__init__(name, "dask.array")
        self.preamble = ("import dask.array as da",)

    def _has(self, path: str) -> bool:
        """Its `reshape` only merges and splits axes, which is no matter of indexing."""
        return path == "copy" or (path != "reshape" and super()._has(path))

    def device_name(self) -> str:
        return "cpu"

    def as_received(self, case: Case) -> Case:
        """A view of a Dask array is a graph, and has no strides."""
        return without_layouts(case, STRIDED)

    def upload(self, values: Values, array: Array) -> Any:
        return self._chunked(values, array, dask_chunks.uneven)

    def upload_operand(self, values: Values, array: Array, role: str, case: Case) -> Any:
        cuts = dask_chunks.LEVELS[self.own_level(case, "chunks")]
        return self._chunked(values, array, cuts[role])

    def _chunked(self, values: Values, array: Array, cut: dask_chunks.Cut) -> Any:
        if array.place == "host":
            return values
        return self.lib.from_array(values, chunks=cut(view_of(array.shape, array.layout).buffer))

    def to_host(self, native: Any) -> Any:
        return native.compute(scheduler="synchronous") if hasattr(native, "compute") else native

    def shares(self, result: Any, x: Any) -> bool | None:
        """A write gives an array a new graph, so it reaches no object but that one."""
        return result is x
