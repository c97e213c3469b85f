"""zarr arrays in memory, with their three indexers. Indices and values are NumPy's."""

from collections.abc import Sequence
from typing import Any

from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.spelling import BRACKETS, OINDEX, VINDEX, Spelling
from indexspec.model.case import Array, Case, Shape, ViewOf
from indexspec.model.dtypes import Values
from indexspec.model.keys import entry_kind, indices, is_mask

_MOST_CHUNKS = 12


def _chunks(shape: Shape, level: str) -> Shape:
    """Each chunk is a task, so only so many are made. Most sizes leave a remainder."""
    chunks, most = [max(n, 1) for n in shape], _MOST_CHUNKS
    for axis in sorted(range(len(shape)), key=lambda axis: -shape[axis]):
        parts = max(1, min({"whole": 1, "small": 4}.get(level, 2), most, shape[axis]))
        chunks[axis], most = -(-chunks[axis] // parts), most // parts
    return tuple(n + 2 for n in chunks) if level == "larger" else tuple(chunks)


def _orthogonal(case: Case) -> bool:
    """Each entry is an integer, a slice, or a vector of integers or booleans."""
    return all(len(index.shape) == 1 for index in indices(case).values())


def _pointwise(case: Case) -> bool:
    """One mask of the array's rank, or an integer or an index array for each axis."""
    if len(case.key) == 1 and isinstance(mask := case.key[0], Array) and is_mask(mask):
        return len(mask.shape) == len(case.x.shape)
    kinds = set(map(entry_kind, case.key))
    return len(case.key) == len(case.x.shape) and "array" in kinds and kinds <= {"int", "array"}


def _bracketed(case: Case) -> bool:
    """Brackets pass a key on to `vindex`, or to `oindex` if it has no more than one array."""
    return _pointwise(case) or (_orthogonal(case) and len(indices(case)) < 2)


class ZarrAdapter(ModuleAdapter):
    module = lib_name = framework = profile = "zarr"
    known = ("zarr",)
    preamble = ("import zarr",)
    remedy = "run `pip install zarr`"
    table: Sequence[Spelling] = (
        *(spelling.within(_bracketed) for spelling in BRACKETS),
        *(spelling.within(_orthogonal) for spelling in OINDEX),
        *(spelling.within(_pointwise) for spelling in VINDEX),
    )
    features = ("tuples, mixed lists and NumPy bounds", "indexers")
    strided = False
    own_dimensions = {  # noqa: RUF012
        "chunks": ("halves", "whole", "small", "larger"),
        "shards": ("none", "pairs"),
    }

    def spellings(self, case: Case) -> list[str]:
        """A part of x that is read first is NumPy's array, and shares nothing."""
        aliased = any(isinstance(entry, ViewOf) for entry in case.key)
        return [] if aliased or case.x.place != "device" else super().spellings(case)

    def upload(self, values: Values, array: Array) -> Any:
        return self._stored(values, array.shape, "whole", "none")

    def upload_operand(self, values: Values, array: Array, role: str, case: Case) -> Any:
        levels = (self.own_level(case, name) for name in self.own_dimensions)
        return self._stored(values, array.shape, *levels) if role == "x" else values

    def _stored(self, values: Values, shape: Shape, *levels: str) -> Any:
        chunks = _chunks(shape, levels[0])
        shards = {"shards": tuple(2 * n for n in chunks)} if levels[1] == "pairs" and shape else {}
        return self.lib.create_array(None, data=values, chunks=chunks, compressors=None, **shards)

    def shares(self, result: Any, x: Any) -> None:
        """Every result is NumPy's array, so the question does not arise."""
