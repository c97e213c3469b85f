"""PyData/Sparse, in each of its formats. Indices and values are NumPy's."""

from collections.abc import Sequence
from typing import Any

from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.numpy_spellings import BY_NAME
from indexspec.adapters.spelling import BRACKETS, Spelling, index_of, no_mode
from indexspec.model.case import Array, Case
from indexspec.model.dtypes import Values
from indexspec.model.features import Feature
from indexspec.model.keys import entry_kind, indices, is_number

# It keeps the coordinates of each element, and DOK a dictionary of them.
_MOST_ELEMENTS = 5_000
# Numba takes many seconds over GCXS's code for each dtype.
_GCXS_DTYPES = ("float32", "int64", "bool")


def _vectors(case: Case) -> bool:
    """Its manual shows one index array or mask in a key, and of one axis only."""
    return all(len(index.shape) == 1 for index in indices(case).values())


def _assignable(case: Case) -> bool:
    """DOK takes integers and slices, or an integer vector for each axis, and a dense value."""
    kinds = list(map(entry_kind, case.key))
    points = kinds == ["array"] * len(case.x.shape) and _vectors(case)
    plain = case.combine == "replace" and isinstance(case.value, Array)
    return plain and (points or {*kinds} <= {"int", "slice"})


class SparseAdapter(ModuleAdapter):
    module = lib_name = framework = profile = "sparse"
    known = ("sparse",)
    preamble = ("import sparse",)
    remedy = "run `pip install sparse`"
    table: Sequence[Spelling] = (
        BRACKETS[0].within(lambda case: _vectors(case) and len(indices(case)) < 2),
        BRACKETS[1].within(_assignable),
        BY_NAME["take", "take"].within(
            lambda case: no_mode(case) and len(index_of(case).shape) == 1
        ),
        BY_NAME["nonzero", "argwhere"],
        BY_NAME["tile", "tile"],
        BY_NAME["roll", "roll"],
        BY_NAME["repeat", "repeat"].within(lambda case: is_number(index_of(case))),
    )
    features: tuple[Feature, ...] = ("tuples, mixed lists and NumPy bounds",)
    strided = False
    timeout = 120.0  # Numba compiles at the first use of each dtype
    own_dimensions = {"format": ("coo", "gcxs")}  # noqa: RUF012

    def spellings(self, case: Case) -> list[str]:
        large = case.elements > _MOST_ELEMENTS
        if self.own_level(case, "format") == "gcxs" and not case.writes:
            large = large or any(array.dtype not in _GCXS_DTYPES for _, array in case.arrays())
        return [] if large or case.x.place != "device" else super().spellings(case)

    def upload(self, values: Values, array: Array) -> Any:
        return self.lib.COO.from_numpy(values)

    def upload_operand(self, values: Values, array: Array, role: str, case: Case) -> Any:
        """Of the formats, only DOK can be written to."""
        if role != "x":
            return values
        stored = self.upload(values, array)
        storage = "dok" if case.writes else self.own_level(case, "format")
        return stored if storage == "coo" else stored.asformat(storage)

    def to_host(self, native: Any) -> Any:
        return self.lib.asnumpy(native)

    def shares(self, result: Any, x: Any) -> None:
        """What is read from cannot be written to."""
