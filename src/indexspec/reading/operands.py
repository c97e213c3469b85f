"""The rows that write an operand down: as its values, or as one of the notation's recipes."""

import warnings
from collections.abc import Callable, Mapping
from math import prod
from typing import Any, get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import CONTAINERS, LAYOUTS, PLACES, Array, Count, Recipe, Shape, Spots
from indexspec.model.contents import as_dtype, contents, to_number, written_out
from indexspec.model.dtypes import KINDS, NUMPY, DType, dtype_name, same_bits
from indexspec.model.errors import InputError, unknown
from indexspec.reading.table import dtype_of, row
from indexspec.reading.values import (
    BadValue,
    Number,
    Tensor,
    Work,
    integer,
    integers,
    require_shape,
    varies,
)

RECIPES: dict[str, Any] = {recipe.__name__.lower(): recipe for recipe in get_args(Recipe)}
# Without a library's prefix, these have the notation's defaults. They take its traits.
MAKERS = frozenset([*"array asarray tensor arange zeros ones full eye".split(), *RECIPES])
TRAITS: dict[str, tuple[str, ...]] = {"layout": LAYOUTS, "place": PLACES, "container": CONTAINERS}
SMALL = 2048


def made(dtype: np.dtype[Any], shape: Shape, values: Recipe | tuple[Any, ...]) -> Tensor:
    """The values are tried here, where an error can point at them."""
    require_shape(shape)
    array = Array(as_dtype(dtype_name(dtype)), shape, values)
    if array.size <= SMALL and values not in (Count(), (0,), (1,)):
        _try_values(array)
    elif array.size > SMALL and isinstance(values, tuple):
        _try_values(replace(array, shape=(len(values),)))
    return Tensor(array, varies=varies(values))


def _try_values(array: Array) -> None:
    try:
        with np.errstate(over="raise", invalid="raise"), warnings.catch_warnings():
            warnings.simplefilter("error", DeprecationWarning)  # how NumPy 1 reports an overflow
            contents(array)
    except (FloatingPointError, DeprecationWarning):
        raise InputError("a value is too large for the dtype") from None


def with_traits(tensor: Tensor, traits: Mapping[str, Any]) -> Tensor:
    words: dict[str, Any] = {"place": "python"} if "container" in traits else {}
    for trait, given in traits.items():
        if (word := str(given).strip().lower()) not in TRAITS[trait]:
            raise BadValue(unknown(trait, word, TRAITS[trait]), given)
        words.setdefault(trait, word)
    return Tensor(replace(tensor.array, **words), tensor.known)


def as_written(nested: Any) -> tuple[Any, ...] | None:
    """The numbers in nested lists, or None if they hold anything else.

    They are kept as they are, since a detour through one NumPy type could round them.
    """
    items = np.asarray(nested, object).reshape(-1).tolist()
    if all(isinstance(item, Number) for item in items):
        return tuple(map(to_number, items))
    return None


def python_list(work: Work, nested: list[Any]) -> Tensor:
    array, numbers = replace(work.tensor(nested).array, place="python"), as_written(nested) or ()
    # To every dtype, an integer from 0 to 127 converts as its float does.
    telling = any(type(number) is int and not 0 <= number < 128 for number in numbers)
    if KINDS[array.dtype] in "fc" and telling:
        array = replace(array, values=numbers, container="as-written")
    return Tensor(array, listed=nested)


def _recipe(name: str) -> Callable[..., Tensor]:
    def make(work: Work, shape: Any, dtype: Any = None, **settings: Any) -> Tensor:
        try:
            recipe = msgspec.convert(settings, RECIPES[name])
        except msgspec.ValidationError as error:
            raise InputError(str(error)) from None
        return made(
            dtype_of(dtype, "bool" if name == "coins" else "int64"), integers(shape), recipe
        )

    return make


for _name in RECIPES:
    row(f"notation:{_name}")(_recipe(_name))


@row("notation:eye")
def _eye(work: Work, n: Any, dtype: Any = None) -> Tensor:
    limits.within("the size of eye", size := integer(n), 2**14)
    require_shape(shape := (size, size))
    return made(dtype_of(dtype, "float32"), shape, Spots(tuple(range(0, prod(shape), size + 1))))


def retyped(array: Array, dtype: DType) -> Array:
    """The operand as if it had been made in `dtype`: one that counts, counts again."""
    if isinstance(array.values, Count) and KINDS[dtype] in "iuf":
        return replace(array, dtype=dtype)
    return converted(array, dtype)


def converted(array: Array, dtype: DType) -> Array:
    if isinstance(array.values, Spots):
        return replace(array, dtype=dtype)
    limits.within("the number of elements to convert", array.size, 2**20)
    if KINDS[array.dtype] == "c" and KINDS[dtype] != "c":
        raise InputError(f"complex values do not fit {dtype}")
    with np.errstate(all="ignore"):
        return written_out(contents(array).astype(NUMPY[dtype]), array.layout, array.place)


def listed_value(array: Array, target: DType) -> Array:
    """A bare list takes the target's dtype where that changes none of its values."""
    if (KINDS[array.dtype] == "c") == (KINDS[target] == "c"):
        fitted = retyped(array, target)
        inexact = KINDS[target] in "fc"
        if inexact or same_bits(contents(retyped(fitted, array.dtype)), contents(array)):
            return fitted
    return array
