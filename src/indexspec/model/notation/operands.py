"""Reading operands: lists, named arrays and the functions that make arrays."""

import ast
import warnings
from collections.abc import Mapping
from math import prod
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import CONTAINERS, LAYOUTS, PLACES, Array, Count, Shape, Spots
from indexspec.model.contents import contents, python, to_number, written_out
from indexspec.model.dtypes import DTYPES, KINDS, NUMPY, DType
from indexspec.model.errors import InputError, unknown
from indexspec.model.notation.syntax import RECIPES, Misread, arguments, constant, name_of

T = TypeVar("T")
_CHECKED_ELEMENTS = 2048
_TRAITS = ("dtype", "layout", "place")
_CHOICES: dict[str, tuple[Any, ...]] = {
    "dtype": DTYPES,
    "layout": LAYOUTS,
    "place": PLACES,
    "container": CONTAINERS,
}
_MAKERS = ("array", "arange", "zeros", "ones", "full", "eye", "list", *RECIPES)
DTYPE_ALIASES = {
    "int": "int64",
    "long": "int64",
    "half": "float16",
    "float": "float64",
    "double": "float64",
    "bool_": "bool",
}
_TORCH_DTYPES = {"torch.int": "int32", "torch.float": "float32"}


def word(node: ast.expr, what: str, choices: tuple[T, ...]) -> T:
    """One of a closed set of names, quoted or bare."""
    given = (name_of(node) or str(constant(node))).strip().lower()
    given = _TORCH_DTYPES.get(ast.unparse(node)) or DTYPE_ALIASES.get(given, given)
    for choice in choices:
        if choice == given:
            return choice
    raise Misread(node, unknown(what, given, map(str, choices)))


def integer(node: ast.expr) -> int:
    value = constant(node)
    if type(value) is not int:
        raise Misread(node, "expected an integer here")
    return value


def integers(node: ast.expr) -> tuple[int, ...]:
    items = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    return tuple(map(integer, items))


def _shape(node: ast.expr) -> Shape:
    shape = integers(node)
    if any(n < 0 for n in shape):
        raise Misread(node, "a shape has no negative length")
    limits.within("the rank", len(shape), limits.RANK)
    limits.within("the number of elements", prod(n or 1 for n in shape), 2**62)
    return shape


def operand(node: ast.expr, names: Mapping[str, Array]) -> Array:
    """A bare list is an array on the device; a bare number is a Python scalar."""
    try:
        array = _operand(node, names)
        # The values are tried here, where an error can point at them.
        with np.errstate(over="raise", invalid="raise"), warnings.catch_warnings():
            warnings.simplefilter("error", DeprecationWarning)  # how NumPy 1 reports an overflow
            if array.size <= _CHECKED_ELEMENTS:
                contents(array)
            elif isinstance(array.values, tuple):
                contents(Array(array.dtype, (len(array.values),), array.values))
    except (FloatingPointError, DeprecationWarning):
        raise Misread(node, "a value is too large for the dtype") from None
    except (InputError, msgspec.ValidationError, OverflowError, TypeError) as error:
        raise Misread(node, str(error)) from None
    return array


def _operand(node: ast.expr, names: Mapping[str, Array]) -> Array:
    match node:
        case ast.Name(name) if name in names:
            return names[name]
        case ast.Call(ast.Name("float" | "complex")):
            return _python(node)
        case ast.Call(function) if maker := name_of(function):
            return _made(maker, node)
        case ast.Call(ast.Attribute(base, "reshape"), [_, *_] as lengths, []):
            array = operand(base, names)
            shape = _shape(lengths[0] if len(lengths) == 1 else ast.Tuple(lengths))
            if prod(shape) != array.size or array.layout != "contiguous":
                raise Misread(node, f"cannot reshape an array of shape {array.shape} to {shape}")
            return replace(array, shape=shape)
        case ast.Call(ast.Attribute(base, "astype"), [dtype], []):
            return converted(operand(base, names), word(dtype, "dtype", DTYPES))
        case ast.List() | ast.Tuple():
            return replace(_python(node), place="device")
    return _python(node)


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


def _python(node: ast.expr) -> Array:
    try:
        return python(constant(node))
    except InputError:
        raise
    except ValueError:
        raise Misread(node, "the rows of this list differ in length") from None


def _made(maker: str, call: ast.Call) -> Array:
    match maker:
        case "list":
            return _list(arguments(call, ("values",), 1))
        case "array" | "asarray" | "tensor":
            given = arguments(call, ("values", *_TRAITS, "shape", "container"), 1)
            array = _listed(given)
        case "arange":
            given = arguments(call, ("start", "stop", *_TRAITS), 1)
            start = integer(given["start"]) if "stop" in given else 0
            stop = integer(given.get("stop", given["start"]))
            array = Array("int64", (max(stop - start, 0),), Count(start))
        case "zeros" | "ones":
            given = arguments(call, ("shape", *_TRAITS), 1)
            array = Array("float64", _shape(given["shape"]), (int(maker == "ones"),))
        case "full":
            given = arguments(call, ("shape", "value", *_TRAITS), 2)
            array = replace(_python(given["value"]), shape=_shape(given["shape"]), place="device")
        case "eye":
            given = arguments(call, ("n", *_TRAITS), 1)
            n = _shape(ast.Tuple([given["n"]]))[0]
            limits.within("the size of eye", n, 2**14)
            array = Array("float32", (n, n), Spots(tuple(range(0, n * n, n + 1))))
        case _ if maker in RECIPES:
            fields = RECIPES[maker].__struct_fields__
            given = arguments(call, ("shape", *_TRAITS, *fields), 1)
            settings = {field: constant(given[field]) for field in fields if field in given}
            recipe = msgspec.convert(settings, RECIPES[maker])
            array = Array("bool" if maker == "coins" else "int64", _shape(given["shape"]), recipe)
        case _:
            raise Misread(call, unknown("array function", maker, _MAKERS))
    array = replace(array, **{t: word(given[t], t, _CHOICES[t]) for t in _CHOICES if t in given})
    return replace(array, place="python") if "container" in given else array


def _list(given: dict[str, ast.expr]) -> Array:
    plain, written = _python(given["values"]), _listed(given)
    assert isinstance(written.values, tuple)
    # To every dtype, an integer from 0 to 127 converts as its float does.
    telling = any(type(number) is int and not 0 <= number < 128 for number in written.values)
    if KINDS[plain.dtype] in "fc" and telling:
        return replace(written, place="python", container="as-written")
    return plain


def _listed(given: dict[str, ast.expr]) -> Array:
    """Keep each number as written: a detour through one NumPy type could round it."""
    inferred = _python(given["values"])
    numbers = np.asarray(constant(given["values"]), object).reshape(-1)
    shape = _shape(given["shape"]) if "shape" in given else inferred.shape
    if prod(shape) and not numbers.size:
        raise Misread(given["values"], f"no values to fill the shape {shape}")
    return Array(inferred.dtype, shape, tuple(map(to_number, numbers)))
