"""TensorFlow in eager mode, on the CPU, without its opt-in NumPy behaviour."""

from collections.abc import Sequence
from typing import Any

from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.spelling import (
    BRACKETS,
    Call,
    Spelling,
    has_axis,
    index_of,
    no_mode,
    same_dtype,
    same_lanes,
    value_shape,
)
from indexspec.model.case import Array, Case, ViewOf
from indexspec.model.code import do, let
from indexspec.model.dtypes import Values
from indexspec.model.keys import indices, is_mask, own_axis
from indexspec.model.operations import Combine

_SCATTERS: dict[Combine, str] = {
    "replace": "update",
    "accumulate": "add",
    "min": "min",
    "max": "max",
}


def _sliceable(case: Case) -> bool:
    """Brackets take 0-d integers, and one mask by itself."""
    alone = len(case.key) == 1 and not case.tupled
    arrays = all(not index.shape or (alone and is_mask(index)) for index in indices(case).values())
    return arrays and not any(isinstance(entry, ViewOf) for entry in case.key)


def _assign(call: Call) -> Any:
    variable = let("variable", call.lib.Variable(call.x))
    do(variable[call.key].assign(call.value))
    return variable


def _assignable(case: Case) -> bool:
    return no_mode(case) and _sliceable(case) and not any(map(is_mask, case.key))


def _coordinates(call: Call) -> Any:
    """The index with its coordinates on the last axis, where TensorFlow has them."""
    rank = len(index_of(call.case).shape)
    return call.lib.transpose(call.index, (*range(1, rank), 0))


def _has_coordinates(case: Case) -> bool:
    return index_of(case).shape[:1] > (0,)


def _fills(case: Case) -> bool:
    """A scatter takes a batch of coordinates, and a value of the selection's whole shape."""
    shape = index_of(case).shape
    whole = len(shape) > 1 and value_shape(case) == (*shape[1:], *case.x.shape[shape[0] :])
    return whole and _has_coordinates(case) and same_dtype(case)


def _scatter(combine: Combine, ending: str) -> Spelling:
    name = f"tensor_scatter_nd_{ending}"
    return Spelling(
        "scatter_nd",
        name,
        lambda c: getattr(c.lib, name)(c.x, _coordinates(c), c.value),
        _fills,
        combines=(combine,),
    )


def _last_lanes(case: Case) -> bool:
    return no_mode(case) and same_lanes(case) and own_axis(case) == len(case.x.shape) - 1


_TABLE = (
    BRACKETS[0].within(_sliceable),
    Spelling("setitem", "assign", _assign, _assignable, combines=("replace",)),
    Spelling(
        "take",
        "gather",
        lambda c: c.lib.gather(c.x, c.index, axis=c.case.axis),
        lambda case: no_mode(case) and case.axis is not None,
    ),
    Spelling(
        "take_along_axis",
        "gather with batch_dims",
        lambda c: c.lib.gather(c.x, c.index, batch_dims=len(c.case.x.shape) - 1),
        lambda case: has_axis(case) and _last_lanes(case),
    ),
    Spelling(
        "gather_nd", "gather_nd", lambda c: c.lib.gather_nd(c.x, _coordinates(c)), _has_coordinates
    ),
    *map(_scatter, _SCATTERS, _SCATTERS.values()),
    Spelling("nonzero", "where", lambda c: c.lib.where(c.x)),
    Spelling(
        "masked_select",
        "boolean_mask",
        lambda c: c.lib.boolean_mask(c.x, c.index),
        lambda case: index_of(case).shape == case.x.shape != (),
    ),
    Spelling(
        "tile",
        "tile",
        lambda c: c.lib.tile(c.x, c.case.sizes),
        lambda case: len(case.sizes) == len(case.x.shape) > 0,
    ),
    Spelling("repeat", "repeat", lambda c: c.lib.repeat(c.x, c.index, axis=c.case.axis)),
    Spelling(
        "roll",
        "roll",
        lambda c: c.lib.roll(c.x, c.case.sizes[0], c.case.axis),
        lambda case: case.axis is not None,
    ),
    Spelling("one_hot", "one_hot", lambda c: c.lib.one_hot(c.x, c.case.sizes[0])),
)


class TensorFlowAdapter(ModuleAdapter):
    module = framework = profile = "tensorflow"
    known = ("tensorflow",)
    lib_name = "tf"
    remedy = "run `pip install tensorflow`"
    variables = {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": "-1"}  # noqa: RUF012
    table: Sequence[Spelling] = _TABLE
    features = ("reductions", "tuples, mixed lists and NumPy bounds")
    strided = False

    def upload(self, values: Values, array: Array) -> Any:
        return self.lib.constant(values)

    def to_host(self, native: Any) -> Any:
        return native.numpy()

    def shares(self, result: Any, x: Any) -> None:
        """A tensor is immutable, so no program can tell."""
