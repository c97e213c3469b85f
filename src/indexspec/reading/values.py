"""What the parts of a line stand for, the steps that made them, and the budget for their values."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import Array, Case, Count, Shape, Slice, Step, ViewOf
from indexspec.model.contents import as_dtype, contents, held, python, written_out
from indexspec.model.dtypes import NUMPY, Values, dtype_name, kind
from indexspec.model.errors import InputError, LimitError
from indexspec.model.operations import OPERATIONS, OPERATORS
from indexspec.reading.explanation import BUILT, Explanation
from indexspec.reading.formulas import Length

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
    listed: list[Any] | None = None  # the Python list that it was written as
    is_numpys: bool = False  # made by a function of `np`, whatever the rest of the line is in
    varies: bool = False  # whether its values depend on what the names in a shape stand for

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
    def is_fresh(self) -> bool:
        """Whether it is the array of no name, nor a view of one."""
        return self.name is None and (self.call is None or self.call.source.is_fresh)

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
                "elements, and not after a write to it, under vmap, or where rounding or a tie "
                "decides them"
            )

    def with_shape(self, shape: Shape) -> "Tensor":
        """For an array that has just been made: its shape, with formulas or rearranged."""
        self.content = replace(self.array, shape=shape)
        return self

    def share(self, base: "Tensor") -> None:
        self.memory, self.writes_seen = base.memory, base.memory.writes


@dataclass(eq=False)
class Call:
    """One step of a line. In `step`, Given(n) stands for `operands[n]`."""

    node: ast.AST
    step: Step
    operands: tuple[Tensor, ...]
    written: str  # the name of its function or its operator; empty for one of the notation's
    is_notation: bool  # whether a backend that lacks that name may use another
    result: Tensor = field(init=False)
    # For an indexing step that the reference has answered: the step alone, and that answer.
    case: Case | None = None
    told: Explanation | None = None
    moves: Callable[[Values], Values] | None = None  # for a step that NumPy has made instead

    @property
    def source(self) -> Tensor:
        return self.operands[0]


@dataclass
class Work:
    choices: Mapping[str, str]
    dialect: Dialect | None = None  # of the call that is being read, or else of the line
    evaluates: bool = True  # False: a step is recorded, and its result is not found
    node: ast.AST = field(default_factory=ast.Pass)  # that is being read
    written: str | None = None  # the function that is being called, as in `Call`
    is_notation: bool = True
    is_method: bool = False
    arguments: Sequence[Any] = ()
    in_last_statement: bool = True
    is_defining: bool = False  # whether what is being read is how an operand is written down
    is_guess: bool = False  # whether nothing says that the line is in this dialect
    rests_on_guess: bool = False
    has_rules: bool = True  # False: the line takes a turn by a length that has a name
    has_derivative: bool = False
    compiled: list[Call] | None = None  # the steps that the line itself gives to a compiler
    # What a framework is known to make of a call, in the place of the specified answer.
    departs: Callable[[Call], Explanation | None] = lambda call: None
    assigned: set[str] = field(default_factory=set)  # the names that the line itself gives
    is_wrapped: bool = False  # whether the line is under vmap, or beside eager mode
    undocumented: str = ""  # the spelling of a call on operands that its function only tolerates
    calls: list[Call] = field(default_factory=list)
    worked_out: list[ast.AST] = field(default_factory=list)  # the parts that no step says
    notes: dict[str, None] = field(default_factory=dict)
    array_names_read: int = 0
    elements: int = 0
    items: int = 0

    @property
    def library(self) -> Dialect:
        """The dialect, for a row in which libraries differ."""
        self.rests_on_guess |= self.is_guess
        return "numpy" if self.dialect in (None, "notation") else self.dialect

    @property
    def follows_numpy(self) -> bool:
        return self.library == "numpy"

    def note(self, text: str) -> None:
        self.notes[text] = None

    def work_out(self) -> None:
        self.worked_out.append(self.node)

    def step(
        self, step: Step, operands: Sequence[Tensor], evaluate: Callable[[Call], Tensor]
    ) -> Tensor:
        """Record a step. A lack of its result is an error only once something needs it."""
        symbol = "[]" if OPERATIONS[step.op].brackets else step.op.replace("invert", "~")
        written = symbol if self.written is None else self.written
        call = Call(self.node, step, tuple(operands), written, self.is_notation)
        before = len(self.worked_out)
        if not self.evaluates:
            call.result = Tensor(LacksValues("the notation takes no shape or value from a step"))
        else:
            try:
                made = evaluate(call)
                call.result = Tensor(made.array, made.known)
                call.result.varies = varies([*operands, step.key, step.value])
            except (LacksValues, LimitError, Stopped) as lack:
                call.result = Tensor(lack)
        del self.worked_out[before:]
        self.calls.append(call)
        call.result.call, call.result.node, call.result.work = call, self.node, self
        return call.result

    def write_in_place(self, call: Call) -> Tensor:
        """Make a write change its target, whose values and its views' are then no longer known."""
        memory = call.source.memory
        if memory.has_untraced_view and not (self.in_last_statement and call.source.name):
            raise InputError("this array has a view that no step of a program can make yet")
        memory.writes += 1
        if not call.step.in_place and call.written in OPERATORS:
            call.written += "="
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
            return Tensor(python(value), varies=varies(value))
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
        listed = value if isinstance(value, list) else None
        return Tensor(
            array, worked_out=len(self.worked_out) > before, listed=listed, varies=varies(value)
        )

    def uploaded(self, x: Tensor) -> Tensor:
        """An operand that has been written down in several calls."""
        if x.call is None or x.call.moves or not x.known:
            return self.viewed(None, x)
        chain = [x.call]
        while chain[-1].source.call:
            chain.append(chain[-1].source.call)
        if any(call.moves or (call.told and call.told.selection) for call in chain):
            return self.viewed(None, x)
        self.calls[:] = [call for call in self.calls if call not in chain]
        return Tensor(x.array)

    def unruled(self, values: object) -> Tensor:
        """The result of the call that is being read, whose shape has no formula."""
        result = holding(values)
        result.varies = varies(self.arguments)
        return result.with_shape(tuple(map(Length, result.shape))) if result.varies else result

    def _nested(self, value: object) -> object:
        if isinstance(value, Tensor):
            self.spend_items(prod(n or 1 for n in value.shape))
            return value.values
        return list(map(self._nested, value)) if isinstance(value, list | tuple) else value

    def computed(
        self,
        function: Callable[..., Any],
        given: Sequence[Any],
        shape: Shape,
        is_exact: Callable[..., Any] = lambda *values: True,
    ) -> Tensor:
        """`function` of arrays and numbers, whose result is known to have this shape."""
        self.work_out()
        require_shape(shape)
        operands = [value if isinstance(value, Number) else self.tensor(value) for value in given]
        arrays = [value for value in operands if isinstance(value, Tensor)]
        sizes = [prod(n or 1 for n in each) for each in (shape, *(a.shape for a in arrays))]
        if all(array.has_values for array in arrays) and self.affords(*sizes):
            values = [a.values if isinstance(a, Tensor) else a for a in operands]
            result = holding(function(*values)).with_shape(shape)
            result.known = bool(is_exact(*values))
        else:
            samples = (
                np.ones((1,) * a.ndim, a.dtype) if isinstance(a, Tensor) else a for a in operands
            )
            result = standing_in(np.asarray(function(*samples)).dtype, shape)
        result.varies = varies(operands)
        return result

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
        result.varies = varies(x)
        if function and result.varies:
            result.with_shape(tuple(map(Length, result.shape)))
        result.share(x)
        result.memory.has_untraced_view |= not x.is_new
        return result


def varies(value: object) -> bool:
    """Whether it depends on what the names in a shape stand for."""
    match value:
        case list() | tuple():
            return any(map(varies, value))
        case Tensor(content=Array(shape=shape)):
            return value.varies or Length in map(type, shape)
        case slice() | Slice():
            return varies((value.start, value.stop, value.step))
    return isinstance(value, Length)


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
        found = (element.astype("float32") if element.dtype.kind == "V" else element).item()
        if varies(value) and value.work and type(found) is not int:
            value.work.has_rules = False
        return Length(found) if varies(value) and type(found) is int else found
    if not isinstance(value, Number):
        raise InputError(f"expected one number here, not {described(value)}")
    return value


def integer(value: object) -> int:
    if isinstance(value, Tensor) and scalar_type(value):
        return int(contents(value.array))
    if not isinstance(found := number(value), int):
        raise InputError(f"expected an integer here, not {found}")
    return found if isinstance(found, Length) else int(found)


def lengths_in(given: tuple[Any, ...], shape: Any) -> Shape:
    """Those that are given by position, or else by keyword."""
    if given and shape is not None:
        raise InputError("the shape or the axes are given twice")
    return integers(*given) if shape is None else integers(shape)


def integers(*given: object) -> tuple[int, ...]:
    """Lengths or axes, one to an argument or all in the first."""
    match given:
        case [Tensor(shape=[count]) as vector]:
            limits.within("the number of lengths or axes", count, limits.RANK)
            numbers = map(integer, vector.values.tolist())
            return tuple(map(Length, numbers) if varies(vector) else numbers)
        case [list() | tuple() | range() as items]:
            limits.within("the number of lengths or axes", len(items), limits.RANK)
            return tuple(map(integer, items))
    return tuple(map(integer, given))


def axis_of(x: Tensor, axis: object) -> int:
    if not -x.ndim <= (position := integer(axis)) < x.ndim:
        raise InputError(f"an array of shape {x.shape} has no axis {position}")
    return position % x.ndim
