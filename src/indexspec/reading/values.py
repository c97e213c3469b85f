"""What the parts of a line stand for, the steps that made them, and the budget for their values."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import Array, Case, Count, Shape, Step, ViewOf
from indexspec.model.contents import as_dtype, contents, held, python, written_out
from indexspec.model.dtypes import NUMPY, Values, dtype_name, kind
from indexspec.model.errors import InputError, LimitError
from indexspec.reading.explanation import BUILT, Explanation

Dialect = Literal["notation", "numpy", "torch", "jax"]
Number = bool | int | float | complex

ITEMS = 2**18  # of Python's own lists and tuples, in the whole line
ELEMENTS = 2**25  # worked out in the whole line; past it, only shapes are


class LacksValues(InputError):
    """The values that this needs have not been worked out."""


class OnlyIndex(int):
    """The notation's `index(2)`: an object that is an integer only by `__index__`."""


class BadValue(InputError):
    """The fault lies where this list or string was written."""

    def __init__(self, cause: str, value: object) -> None:
        super().__init__(cause)
        self.value = value


class Stopped(Exception):
    """The specification gives a call no result for the rest of the line to use."""

    def __init__(self, call: "Call") -> None:
        self.call = call


@dataclass
class Memory:
    """What the arrays that may be views of each other have in common."""

    writes: int = 0
    has_untraced_view: bool = False  # one that no step makes, so that a program would lose it


@dataclass(eq=False)
class Tensor:
    content: Array | Exception  # as it was made, or why that is not known
    known: bool = True  # False: its shape and dtype are right, and its values only stand in
    call: "Call | None" = None  # the step that gave it
    view: "tuple[Tensor, ViewOf] | None" = None  # for an input that is a view: of what, and how
    name: str | None = None  # the first that it was given
    worked_out: bool = False  # from other arrays, by no step
    node: ast.AST | None = None  # where it last stood in the text
    work: "Work | None" = None
    memory: Memory = field(default_factory=Memory)
    writes_seen: int = 0
    made_by: Step | None = None  # for a range: the step that a program can make it by

    @property
    def array(self) -> Array:
        if isinstance(self.content, Exception):
            raise self.content
        return self.content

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
    def is_new(self) -> bool:
        """Whether nothing else can refer to it: it has no name, and is no step's result."""
        return self.name is None and self.call is None

    @property
    def has_values(self) -> bool:
        """Whether `array` holds what it has now, in every member of a batch."""
        return not self.array.batch and self.known and self.writes_seen == self.memory.writes

    @property
    def values(self) -> Values:
        """For a use that no step says, which is therefore recorded."""
        self.require_values()
        if self.work and self.node:
            self.work.worked_out.append(self.node)
        return contents(self.array)

    @property
    def outline(self) -> Values:
        """An array of its shape that takes no memory."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def require_values(self) -> None:
        if not self.has_values or self.array.size > BUILT:
            raise LacksValues(
                f"this needs the values of an array, which are worked out only up to {BUILT:,} "
                "elements, and not after a write to it or under vmap"
            )

    def share(self, base: "Tensor") -> None:
        self.memory, self.writes_seen = base.memory, base.memory.writes


@dataclass(eq=False)
class Call:
    """One step of a line. In `step`, Given(n) stands for `operands[n]`."""

    node: ast.AST
    step: Step
    operands: tuple[Tensor, ...]
    result: Tensor = field(init=False)
    # For an indexing step that the reference has answered: the step alone, and that answer.
    case: Case | None = None
    told: Explanation | None = None

    @property
    def source(self) -> Tensor:
        return self.operands[0]


@dataclass
class Work:
    choices: Mapping[str, str]
    dialect: Dialect | None = None
    evaluates: bool = True  # False: a step is recorded, and its result is not found
    node: ast.AST = field(default_factory=ast.Pass)  # that is being read
    in_last_statement: bool = True
    is_wrapped: bool = False  # whether the line is under vmap, or beside eager mode
    undocumented: str = ""  # the spelling of a call on operands that its function only tolerates
    calls: list[Call] = field(default_factory=list)
    worked_out: list[ast.AST] = field(default_factory=list)  # the parts that no step says
    notes: dict[str, None] = field(default_factory=dict)
    array_names_read: int = 0
    elements: int = 0
    items: int = 0

    def note(self, text: str) -> None:
        self.notes[text] = None

    def work_out(self) -> None:
        self.worked_out.append(self.node)

    def step(
        self, step: Step, operands: Sequence[Tensor], evaluate: Callable[[Call], Tensor]
    ) -> Tensor:
        """Record a step. A lack of its result is an error only once something needs it."""
        call, before = Call(self.node, step, tuple(operands)), len(self.worked_out)
        if not self.evaluates:
            call.result = Tensor(LacksValues("the notation takes no shape or value from a step"))
        else:
            try:
                made = evaluate(call)
                call.result = Tensor(made.array, made.known)
            except (LacksValues, LimitError, Stopped) as lack:
                call.result = Tensor(lack)
        del self.worked_out[before:]
        self.calls.append(call)
        call.result.call, call.result.node, call.result.work = call, self.node, self
        return call.result

    def write_in_place(self, call: Call) -> Tensor:
        """Make a write change its target, whose values and its views' are then no longer known."""
        memory = call.source.memory
        if memory.has_untraced_view and not self.in_last_statement:
            raise InputError("this array has a view that no step of a program can make yet")
        memory.writes += 1
        call.step = replace(call.step, in_place=True)
        call.result.share(call.source)
        return call.result

    def supported(
        self, step: Step, operands: Sequence[Tensor], compute: Callable[[], Tensor]
    ) -> Tensor:
        """A supporting step. Its values are NumPy's, even where the specification has none."""
        if all(operand.is_new and not operand.made_by for operand in operands):
            return compute()
        return self.step(step, operands, lambda _: compute())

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
        if max(sizes) > BUILT or self.elements + sum(sizes) > ELEMENTS:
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
        before = len(self.worked_out)
        try:
            array = replace(python(self._nested(value)), place="device")
        except InputError:
            raise
        except ValueError:
            raise BadValue("the rows of this list differ in length", value) from None
        return Tensor(array, worked_out=len(self.worked_out) > before)

    def _nested(self, value: object) -> object:
        if isinstance(value, Tensor):
            self.spend_items(prod(n or 1 for n in value.shape))
            return value.values
        return list(map(self._nested, value)) if isinstance(value, list | tuple) else value

    def computed(self, function: Callable[..., Any], given: Sequence[Any], shape: Shape) -> Tensor:
        """`function` of arrays and numbers, whose result is known to have this shape."""
        self.work_out()
        require_shape(shape)
        operands = [value if isinstance(value, Number) else self.tensor(value) for value in given]
        arrays = [value for value in operands if isinstance(value, Tensor)]
        sizes = [prod(n or 1 for n in each) for each in (shape, *(a.shape for a in arrays))]
        if all(array.has_values for array in arrays) and self.affords(*sizes):
            return holding(function(*(a.values if isinstance(a, Tensor) else a for a in operands)))
        samples = (
            np.ones((1,) * a.ndim, a.dtype) if isinstance(a, Tensor) else a for a in operands
        )
        return standing_in(np.asarray(function(*samples)).dtype, shape)

    def rearranged(self, function: Callable[[Values], Values], x: Tensor) -> Tensor:
        """The result of a function that copies nothing, and so can be tried at any size."""
        shape = function(x.outline).shape
        require_shape(shape)
        if x.has_values and self.affords(x.array.size, prod(shape)):
            return holding(function(x.values))
        return standing_in(x.dtype, shape)

    def viewed(self, function: Callable[[Values], Values] | None, value: object) -> Tensor:
        """A view that no step makes. With no function, it is all of the array as that is."""
        x = self.tensor(value)
        if function is None and x.is_new:
            return x
        self.work_out()
        result = self.rearranged(function, x) if function else Tensor(x.array, x.has_values)
        result.share(x)
        result.memory.has_untraced_view |= not x.is_new
        return result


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


def scalar_type(given: object) -> Any:
    """What the integers in an argument are, as in `Scalars`, or None if they are Python's own."""
    if isinstance(given, slice):
        given = given.start, given.stop, given.step
    if isinstance(given, list | tuple):
        return next(filter(None, map(scalar_type, given)), None)
    match getattr(given, "content", None):
        case Array(dtype, (), place="numpy") if kind(NUMPY[dtype]) in "iu":
            return dtype
    return "index" if isinstance(given, OnlyIndex) else None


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
    if isinstance(value, Tensor) and scalar_type(value):
        return int(contents(value.array))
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
