"""What the parts of a line stand for, and the budget within which they are worked out."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from indexspec.lines.explanation import BUILT, Explanation, explain
from indexspec.model import limits
from indexspec.model.case import Array, Case, Count, Shape
from indexspec.model.contents import as_dtype, contents, held, python, written_out
from indexspec.model.dtypes import NUMPY, Values, dtype_name, kind
from indexspec.model.errors import InputError

Dialect = Literal["numpy", "torch", "jax"]
Number = bool | int | float | complex

CALLS = 32
ITEMS = 2**18  # of Python's own lists and tuples, in the whole line
_ELEMENTS = 2**25  # worked out in the whole line; past it, only shapes are


@dataclass(frozen=True, eq=False)
class Tensor:
    array: Array
    known: bool = True  # False: its shape and dtype are right, and its values only stand in
    call: "Call | None" = None  # the indexing that gave it

    @property
    def shape(self) -> Shape:
        return self.array.shape

    @property
    def ndim(self) -> int:
        return len(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return NUMPY[self.array.dtype]

    @property
    def values(self) -> Values:
        if not self.known or self.array.size > BUILT:
            raise InputError(
                f"this needs the values of an array, which are worked out only up to {BUILT:,} "
                "elements; give smaller shapes"
            )
        return contents(self.array)

    @property
    def outline(self) -> Values:
        """An array of its shape that takes no memory."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)


@dataclass(frozen=True, eq=False)
class Call:
    """One indexing operation of a line."""

    node: ast.expr | ast.stmt
    source: Tensor
    case: Case
    told: Explanation
    known: bool


class Stopped(Exception):
    """The last call has no result for the rest of the line to use."""


@dataclass
class Work:
    choices: Mapping[str, str]
    dialect: Dialect | None = None
    node: ast.expr | ast.stmt = field(default_factory=ast.Pass)  # that is being read
    calls: list[Call] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    elements: int = 0
    items: int = 0

    def note(self, text: str) -> None:
        self.notes[text] = None

    def count_items(self, value: object) -> None:
        pending = [value]
        while pending:
            if isinstance(item := pending.pop(), list | tuple | range):
                self.spend_items(len(item))
                pending += item

    def spend_items(self, count: int) -> None:
        self.items += max(count, 0)
        limits.within("the number of items in the line's lists", self.items, ITEMS)

    def affords(self, *sizes: int) -> bool:
        if max(sizes) > BUILT or self.elements + sum(sizes) > _ELEMENTS:
            return False
        self.elements += sum(sizes)
        return True

    def tensor(self, value: object) -> Tensor:
        """The value as a tensor: a list is an array on the device, a number stays Python's."""
        if isinstance(value, Tensor):
            return value
        if isinstance(value, Number):
            return Tensor(python(value))
        if not isinstance(value, list | tuple | range):
            raise InputError(f"expected an array or a number here, not {described(value)}")
        self.count_items(value)
        try:
            return Tensor(replace(python(self._nested(value)), place="device"))
        except InputError:
            raise
        except ValueError:
            raise InputError("the rows of this list differ in length") from None

    def _nested(self, value: object) -> object:
        if isinstance(value, Tensor):
            self.spend_items(prod(n or 1 for n in value.shape))
            return value.values
        return list(map(self._nested, value)) if isinstance(value, list | tuple) else value

    def computed(self, function: Callable[..., Any], given: Sequence[Any], shape: Shape) -> Tensor:
        """`function` of arrays and numbers, whose result is known to have this shape."""
        require_shape(shape)
        operands = [value if isinstance(value, Number) else self.tensor(value) for value in given]
        arrays = [value for value in operands if isinstance(value, Tensor)]
        sizes = [prod(n or 1 for n in each) for each in (shape, *(a.shape for a in arrays))]
        if all(array.known for array in arrays) and self.affords(*sizes):
            return holding(function(*(a.values if isinstance(a, Tensor) else a for a in operands)))
        samples = (
            np.ones((1,) * a.ndim, a.dtype) if isinstance(a, Tensor) else a for a in operands
        )
        return standing_in(np.asarray(function(*samples)).dtype, shape)

    def viewed(self, function: Callable[[Values], Values], value: object) -> Tensor:
        """The result of a function that copies nothing, and so can be tried at any size."""
        x = self.tensor(value)
        shape = function(x.outline).shape
        require_shape(shape)
        if x.known and self.affords(x.array.size, prod(shape)):
            return holding(function(x.values))
        return standing_in(x.dtype, shape)

    def index(self, source: Tensor, case: Case, *others: object) -> Tensor:
        """Put a call to the reference. `others` are what its other operands were made from."""
        limits.within("the number of indexing operations in a line", len(self.calls) + 1, CALLS)
        limits.within("the number of elements that the line works out", self.elements, _ELEMENTS)
        told = explain(case, self.choices)
        known = all(operand.known for operand in (source, *others) if isinstance(operand, Tensor))
        self.calls.append(call := Call(self.node, source, case, told, known))
        if told.shape is None:
            raise Stopped
        self.elements += min(max(case.elements, prod(told.shape)), BUILT)
        if told.values is None:
            return Tensor(Array(case.x.dtype, told.shape), False, call)
        return Tensor(held(told.values), known, call)


def require_shape(shape: Shape) -> None:
    if any(n < 0 for n in shape):
        raise InputError("a shape has no negative length")
    limits.within("the rank", len(shape), limits.RANK)
    limits.within("the number of elements", prod(n or 1 for n in shape), 2**58)


def holding(values: object) -> Tensor:
    return Tensor(held(np.asarray(values)))


def standing_in(dtype: np.dtype[Any], shape: Shape) -> Tensor:
    """A placeholder for unknown values. It holds zeros, which are in range as indices."""
    require_shape(shape)
    return Tensor(Array(as_dtype(dtype_name(dtype)), shape, (0,)), known=False)


def stored(array: Array) -> Array:
    """The operand with any held values in the shortest form that can be printed and sent."""
    if not isinstance(values := array.values, np.ndarray):
        return array
    flat = contents(array).reshape(-1)
    if flat.size > 12 and kind(values.dtype) in "iuf" and abs(first := float(flat[0])) < 2**31:
        counting = replace(array, values=Count(int(first)))
        if contents(counting).tobytes() == flat.tobytes():
            return counting
    if flat.size > 12 and flat[:1].tobytes() * flat.size == flat.tobytes():
        return replace(array, values=written_out(flat[:1]).values)
    return written_out(values, array.layout, array.place)


def described(value: object) -> str:
    if isinstance(value, Tensor):
        return f"an array of shape {value.shape}"
    return "None" if value is None else f"a {type(value).__name__}"


def number(value: object) -> Any:
    if isinstance(value, Tensor) and value.array.size == 1:
        element = value.values.reshape(())
        return (element.astype("float32") if element.dtype.kind == "V" else element).item()
    if not isinstance(value, Number):
        raise InputError(f"expected one number here, not {described(value)}")
    return value


def integer(value: object) -> int:
    if not isinstance(found := number(value), int):
        raise InputError(f"expected an integer here, not {found}")
    return int(found)


def integers(*given: object) -> tuple[int, ...]:
    """Lengths or axes, one to an argument or all in the first."""
    match given:
        case [Tensor(shape=[count]) as vector]:
            limits.within("the number of lengths or axes", count, limits.RANK)
            return tuple(map(integer, vector.values.tolist()))
        case [list() | tuple() | range() as items]:
            limits.within("the number of lengths or axes", len(items), limits.RANK)
            return tuple(map(integer, items))
    return tuple(map(integer, given))


def axis_of(x: Tensor, axis: object) -> int:
    if not -x.ndim <= (position := integer(axis)) < x.ndim:
        raise InputError(f"an array of shape {x.shape} has no axis {position}")
    return position % x.ndim
