"""tinygrad, on its CPU device."""

from collections.abc import Sequence
from dataclasses import replace as dataclass_replace
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace

from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.spelling import (
    BRACKETS,
    Spelling,
    index_of,
    no_lists,
    no_mode,
    same_dtype,
    same_lanes,
    value_shape,
)
from indexspec.model.case import Array, Case
from indexspec.model.dtypes import Values
from indexspec.model.features import Feature
from indexspec.model.layout import view_of
from indexspec.model.outcome import Description

# An index array is compared with every position of its axis, so the work is their product.
_MOST_ELEMENTS = 2_000


def _lanes(case: Case) -> bool:
    return no_mode(case) and no_lists(case) and same_lanes(case)


def _scatters(case: Case) -> bool:
    return _lanes(case) and same_dtype(case) and value_shape(case) == index_of(case).shape


def _whole_mask(case: Case) -> bool:
    return no_lists(case) and index_of(case).shape == case.x.shape


_TABLE = (
    *BRACKETS,
    Spelling("take_along_axis", "gather", lambda c: c.x.gather(c.case.axis, c.index), _lanes),
    Spelling(
        "put_along_axis",
        "scatter",
        lambda c: c.x.scatter(c.case.axis, c.index, c.value),
        _scatters,
        combines=("replace",),
    ),
    Spelling("nonzero", "nonzero", lambda c: c.x.nonzero()),
    Spelling("masked_select", "masked_select", lambda c: c.x.masked_select(c.index), _whole_mask),
    Spelling(
        "masked_fill",
        "masked_fill",
        lambda c: c.x.masked_fill(c.index, c.value),
        lambda case: _whole_mask(case) and same_dtype(case),
    ),
    Spelling(
        "tile",
        "repeat",
        lambda c: c.x.repeat(c.case.sizes),
        lambda case: len(case.sizes) >= len(case.x.shape) and bool(case.sizes),
    ),
    Spelling(
        "repeat",
        "repeat_interleave",
        lambda c: c.x.repeat_interleave(c.index, c.case.axis),
        lambda case: isinstance(case.key[0], int),
    ),
    Spelling("roll", "roll", lambda c: c.x.roll(c.case.sizes[0], c.case.axis)),
    Spelling("one_hot", "one_hot", lambda c: c.x.one_hot(c.case.sizes[0])),
)


class TinygradAdapter(ModuleAdapter):
    module = lib_name = framework = profile = "tinygrad"
    known = ("tinygrad",)
    preamble = ("import tinygrad",)
    remedy = "run `pip install tinygrad`, and install clang"
    table: Sequence[Spelling] = _TABLE
    features: tuple[Feature, ...] = ("tuples, mixed lists and NumPy bounds",)
    forms = {"quick": 2, "standard": 12, "full": 400}  # noqa: RUF012
    timeout = 60.0

    def open(self) -> Description:
        return replace(super().open(), version=version("tinygrad"))

    def spellings(self, case: Case) -> list[str]:
        return [] if case.elements > _MOST_ELEMENTS else super().spellings(case)

    def _probe(self, native: Any) -> Any:
        return native.flip(0)

    def upload(self, values: Values, array: Array) -> Any:
        if view_of(array.shape, array.layout).buffer:
            return self.lib.Tensor(values, device="CPU").realize()
        # An array of no axes would become a constant in the graph, and not memory on the device.
        return self.lib.Tensor(values.reshape(1), device="CPU").realize().reshape(())

    def to_host(self, native: Any) -> Any:
        return native.numpy()

    def view(self, buffer: Any, view: Any) -> Any:
        viewed = super().view(buffer, dataclass_replace(view, broadcast=None))
        return viewed if view.broadcast is None else viewed.expand(view.broadcast)

    def permute(self, native: Any, axes: tuple[int, ...]) -> Any:
        return native.permute(axes)

    def shares(self, result: Any, x: Any) -> None:
        """A result is a lazy graph, and its manual does not say what that shares."""
