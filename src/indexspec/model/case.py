"""A Case: a program, the transforms around it and how to run it, as plain data."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from math import prod
from typing import Annotated, Any, Literal, cast, get_args

import msgspec
from msgspec.structs import replace

from indexspec.model.code import as_scalars
from indexspec.model.dtypes import KINDS, NUMPY, DType
from indexspec.model.errors import InputError, unknown
from indexspec.model.operations import OPERATIONS, Combine, Mode, Op, Operation, Settings

Length = Annotated[int, msgspec.Meta(ge=0)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Shape = tuple[Length, ...]

# What JSON cannot hold, or Python's == cannot tell apart, is a string: "nan", "-0.0", "(1+2j)".
Number = bool | int | float | str

Layout = Literal[
    "contiguous",
    "offset",
    "cropped",
    "stepped",
    "stepped-rows",
    "transposed",
    "permuted",
    "tangled",
    "reversed",
    "broadcast",
    "broadcast-last",
]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)

# Where an operand lives: on the backend's device, in the framework's own host array, in a NumPy
# array (a NumPy scalar when 0-d), or in a Python list (a Python scalar when 0-d).
Place = Literal["device", "host", "numpy", "python"]
PLACES: tuple[Place, ...] = get_args(Place)
# What holds a Python operand. A mixed list has NumPy scalars and booleans among its integers. One
# that is as written has integers among its floats.
Container = Literal["list", "tuple", "mixed", "as-written"]
CONTAINERS: tuple[Container, ...] = get_args(Container)
# How the incoming gradient lies in memory. An expanded one is a single number, as from a sum.
Cotangent = Literal["dense", "expanded", "strided"]
COTANGENTS: tuple[Cotangent, ...] = get_args(Cotangent)

Tier = Literal["quick", "standard", "full"]
TIERS: tuple[Tier, ...] = get_args(Tier)

# A dimension of a backend's own, with a level of it; see `model.own_dimensions`.
DIMENSION_NAME = r"[a-z][a-z0-9_]{0,39}"
LEVEL_NAME = r"[a-z0-9][a-z0-9._-]{0,39}"
Level = tuple[
    Annotated[str, msgspec.Meta(pattern=rf"^{DIMENSION_NAME}$")],
    Annotated[str, msgspec.Meta(pattern=rf"^{LEVEL_NAME}$")],
]


# The arguments whose integers are not Python's own: each is a NumPy scalar of a dtype, or an object
# that has only `__index__`. An argument is "key", "axis", "sizes" or the name of a setting.
Scalars = tuple[tuple[str, DType | Literal["index"]], ...]


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Immutable data that serialises, and refuses keys that it does not know."""


class Count(Record, frozen=True, tag_field="kind", tag="count"):
    """start, start + 1, ..., wrapped at a prime that the dtype holds exactly."""

    start: int = 0


class Drawn(Record, frozen=True, tag_field="kind", tag="drawn"):
    """Seeded integers in [low, high), with repeats."""

    low: int
    high: int
    seed: Seed = 0


class Distinct(Record, frozen=True, tag_field="kind", tag="distinct"):
    """Scattered integers in [low, high) that do not repeat until the range is used up."""

    low: int
    high: int
    seed: Seed = 0


class Coins(Record, frozen=True, tag_field="kind", tag="coins"):
    """Seeded truth values, about `percent` in a hundred of them true."""

    percent: int = 50
    seed: Seed = 0


class Spots(Record, frozen=True, tag_field="kind", tag="spots"):
    """One at these flat positions and zero elsewhere."""

    at: tuple[int, ...]


class Nans(Record, frozen=True, tag_field="kind", tag="nans"):
    """Quiet NaNs that differ in their payloads."""

    seed: Seed = 0


Recipe = Count | Drawn | Distinct | Coins | Spots | Nans


class Array(Record, frozen=True, cache_hash=True, tag_field="kind", tag="array"):
    """An operand. Written-out values are in row-major order, and cycle if there are too few.

    Under a broadcast layout the values fill one slab, which the broadcast axis repeats.
    """

    dtype: DType
    shape: Shape
    values: tuple[Number, ...] | Recipe = Count()
    layout: Layout = "contiguous"
    place: Place = "device"
    container: Container = "list"
    # Where each Vmap, innermost first, maps it. `shape` omits those axes, and `values` fill them.
    batch: tuple[Length | None, ...] = ()

    @property
    def size(self) -> int:
        return prod(self.shape)


class Slice(Record, frozen=True, tag_field="kind", tag="slice"):
    start: int | float | None = None
    stop: int | float | None = None
    step: int | float | None = None
    dtype: DType | None = None  # if its numbers are NumPy scalars

    def python(self) -> slice:
        if self.dtype is None:
            return slice(self.start, self.stop, self.step)
        parts, kind = (self.start, self.stop, self.step), NUMPY[self.dtype].type
        with suppress(OverflowError):
            scalars = [part if part is None else kind(part) for part in parts]
            if tuple(scalars) == parts:
                return slice(*scalars)
        raise InputError(f"{self.dtype} cannot hold the numbers of this slice")


BasicEntry = int | Slice | Literal["..."] | None


class ViewOf(Record, frozen=True, tag_field="kind", tag="alias"):
    """An input that shares memory with an earlier one: `inputs[of][key].transpose(axes)`."""

    key: tuple[BasicEntry, ...] = ()
    axes: tuple[Length, ...] | None = None
    of: Length = 0


Input = Array | ViewOf
Entry = BasicEntry | Input


class Given(Record, frozen=True, tag_field="kind", tag="given"):
    """One of a program's inputs."""

    number: int = msgspec.field(name="slot")


class Made(Record, frozen=True, tag_field="kind", tag="made"):
    """The result of an earlier step."""

    step: Length


Ref = Given | Made
SOURCE = Given(0)


class Step(Record, frozen=True):
    """One call of a program. A function's index, mask or counts are the single entry of `key`."""

    op: Op
    x: Ref
    key: tuple[BasicEntry | Ref, ...] = ()
    value: Ref | bool | int | float | None = None
    axis: int | None = None
    sizes: tuple[int, ...] = ()  # such as repetitions, a depth, a new shape or an order of axes
    combine: Combine = "replace"
    tupled: bool = False  # x[i,] rather than x[i]
    in_place: bool = False  # it changes x, or the shape of x, and so has no result
    mode: Mode | None = None
    include_self: bool = True  # whether a reduction joins the target's own element too
    settings: Settings = ()  # for each of its operation's parameters
    scalars: Scalars = ()

    def __post_init__(self) -> None:
        if self.op not in OPERATIONS:
            raise ValueError(unknown("operation", self.op, OPERATIONS))

    @property
    def refs(self) -> list[Ref]:
        return [part for part in (self.x, *self.key, self.value) if isinstance(part, Given | Made)]

    def map_refs(self, change: Callable[[Ref], Ref]) -> "Step":
        def changed(part: Any) -> Any:
            return change(part) if isinstance(part, Given | Made) else part

        x, key = change(self.x), tuple(map(changed, self.key))
        return replace(self, x=x, key=key, value=changed(self.value))


class Program(Record, frozen=True):
    """Steps in order. The first input is an Array, and is called x."""

    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Ref, ...]


class Grad(Record, frozen=True, tag_field="kind", tag="grad"):
    """Gives the gradient of sum(output * weights), and then the output; see `contents.weights`."""

    wrt: Length = 0  # the number of the input that it is taken for
    cotangent: Cotangent = "dense"


class Jvp(Record, frozen=True, tag_field="kind", tag="jvp"):
    """Gives the derivative along weights on an input, and then the output."""

    wrt: Length = 0


class Vmap(Record, frozen=True, tag_field="kind", tag="vmap"):
    """Stacks each output over the members of a batch; see `Array.batch`."""

    members: Annotated[int, msgspec.Meta(ge=1, le=1024)]


Transform = Grad | Jvp | Vmap


class FlatView(Record, frozen=True):
    """A single call with its operands in place, as spellings and `when` tables see it.

    Any other program has the op "program", and shows only its inputs: after x they are the entries
    of `key`, but for a last one that is no index, which is the `value`.
    """

    op: Op
    x: Array
    key: tuple[Entry, ...] = ()
    value: Input | None = None
    axis: int | None = None
    sizes: tuple[int, ...] = ()
    mode: Mode | None = None
    combine: Combine = "replace"
    tupled: bool = False
    include_self: bool = True
    settings: Settings = ()
    scalars: Scalars = ()

    @property
    def inputs(self) -> tuple[Input, ...]:
        parts = (self.x, *self.key, self.value)
        return tuple([part for part in parts if type(part) is Array or type(part) is ViewOf])

    @property
    def places(self) -> list[int]:
        """Where each input stands among x, the entries of the key and the value."""
        parts = enumerate((self.x, *self.key, self.value))
        return [place for place, part in parts if isinstance(part, Array | ViewOf)]

    def step(self, refs: Iterator[Ref], in_place: bool) -> Step:
        """The call as a step, with the next of `refs` for each of its inputs."""
        x = next(refs)
        key = tuple([next(refs) if isinstance(e, (Array, ViewOf)) else e for e in self.key])
        value = None if self.value is None else next(refs)
        options = self.combine, self.tupled, in_place, self.mode, self.include_self
        numbers = self.settings, self.scalars
        return Step(self.op, x, key, value, self.axis, self.sizes, *options, *numbers)

    def program(self) -> Program:
        writes = OPERATIONS[self.op].read is not None
        step = self.step(map(Given, count()), in_place=writes)
        return Program(self.inputs, (step,), (SOURCE if writes else Made(0),))


def flat_step(step: Step, operands: Iterator[Any]) -> FlatView:
    """The step with the next of `operands` in the place of each reference."""
    x = next(operands)
    key = tuple([next(operands) if isinstance(e, (Given, Made)) else e for e in step.key])
    value = next(operands, None)
    options = step.mode, step.combine, step.tupled, step.include_self, step.settings, step.scalars
    return FlatView(step.op, x, key, value, step.axis, step.sizes, *options)


def _flat_view(program: Program) -> FlatView:
    inputs, steps = program.inputs, program.steps
    if len(steps) == 1 and len(steps[0].refs) == len(inputs):
        call = flat_step(steps[0], iter(inputs))
        is_plain = all(type(given) is Array or given == ViewOf(given.key) for given in inputs)  # type: ignore[union-attr]
        if is_plain and call.program() == program:
            return call
    x, *others = inputs
    value = others.pop() if others and Given(len(others)) in _data(program) else None
    return FlatView("program", cast(Array, x), tuple(others), value)


def _data(program: Program) -> set[object]:
    """What gives its elements to an output or a write, and is not only a source of positions."""
    data: set[object] = set(program.outputs)
    for number, step in reversed(list(enumerate(program.steps))):
        if step.in_place or Made(number) in data:
            data |= {step.x, step.value}
    return data


class Case(Record, frozen=True, dict=True):
    program: Program
    transforms: tuple[Transform, ...] = ()  # innermost first, with at most one derivative
    host_reads: bool = False  # count host reads, here and on `enlarged(case)`
    beside_eager: bool = False  # asks only that it be refused if eager mode on the CPU refuses it
    runs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    spelling: str | None = None  # only this one of the backend's spellings
    name: str | None = None  # stands in for the derived part of the id
    levels: tuple[Level, ...] = ()  # sorted; a dimension that is absent is at its default
    # For each member of a batch and each step, the operands that it meets. A backend needs them to
    # spell a program; see `reference.cases.typed`.
    operand_types: tuple[tuple[tuple[Array, ...], ...], ...] = ()

    @cached_property
    def flat(self) -> FlatView:
        return _flat_view(self.program)

    @property
    def op(self) -> Op:
        return self.flat.op

    @property
    def x(self) -> Array:
        return self.flat.x

    @property
    def key(self) -> tuple[Entry, ...]:
        return self.flat.key

    @property
    def value(self) -> Input | None:
        return self.flat.value

    @property
    def axis(self) -> int | None:
        return self.flat.axis

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.flat.sizes

    @property
    def mode(self) -> Mode | None:
        return self.flat.mode

    @property
    def combine(self) -> Combine:
        return self.flat.combine

    @property
    def tupled(self) -> bool:
        return self.flat.tupled

    @property
    def include_self(self) -> bool:
        return self.flat.include_self

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.flat.settings)

    @property
    def scalars(self) -> dict[str, str]:
        return dict(self.flat.scalars)

    @property
    def is_one_call(self) -> bool:
        """Whether the flat view says all of the program, so that it can take the direct path."""
        return self.flat.op != "program"

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.flat.op]

    @property
    def writes(self) -> bool:
        return OPERATIONS[self.flat.op].read is not None

    @property
    def derivative(self) -> Grad | Jvp | None:
        for transform in self.transforms:
            if not isinstance(transform, Vmap):
                return transform
        return None

    @property
    def vmaps(self) -> list[Vmap]:
        return [transform for transform in self.transforms if isinstance(transform, Vmap)]

    @property
    def backward(self) -> Grad | None:
        """The gradient, if the last thing to happen is a backward pass."""
        last = self.transforms[-1] if self.transforms else None
        return last if isinstance(last, Grad) else None

    @property
    def grad(self) -> Literal["x", "value"] | None:
        """The role of the operand that a derivative is taken for."""
        if (derivative := self.derivative) is None:
            return None
        return "value" if derivative.wrt else "x"

    @property
    def subject(self) -> Array | None:
        """The array of floats that a derivative is taken for."""
        if (derivative := self.derivative) is not None:
            match self.program.inputs[derivative.wrt :]:
                case (Array() as array, *_) if KINDS[array.dtype] == "f":
                    return array if array.place != "python" else None
        return None

    @property
    def has_subject(self) -> bool:
        """Whether its derivative, if it asks for one, has a subject."""
        return self.derivative is None or self.subject is not None

    @property
    def elements(self) -> int:
        return sum([prod(given.shape) for given in self.program.inputs if type(given) is Array])

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """Each input that is no view of another, with its role: "x", "index" or "value"."""
        flat = self.flat
        yield "x", flat.x
        for entry in flat.key:
            if isinstance(entry, Array):
                yield "index", entry
        if isinstance(flat.value, Array):
            yield "value", flat.value

    def map_arrays(self, change: Callable[[Array], Array]) -> "Case":
        inputs = [change(given) if type(given) is Array else given for given in self.program.inputs]
        return replace(self, program=replace(self.program, inputs=tuple(inputs)))

    def changed(self, **fields: Any) -> "Case":
        """The case with other values for fields of its own or of its flat view."""
        of_view = {name: fields.pop(name) for name in list(fields) if name in _FLAT_FIELDS}
        flat = replace(self.flat, **of_view)
        program = flat.program() if self.is_one_call else replace(self.program, inputs=flat.inputs)
        case = replace(self, program=program, **fields)
        if case.grad == "value" and self.is_one_call and flat.value is not None:
            case = replace(case, transforms=_for_value(case.transforms, flat))
        return case._viewed_as(flat)

    def with_settings(self, **given: Any) -> "Case":
        return self.changed(settings=self.operation.settings(**{**self.settings, **given}))

    def spelled(self, spelling: str | None) -> "Case":
        return replace(self, spelling=spelling)._viewed_as(self.flat)

    def _viewed_as(self, flat: FlatView) -> "Case":
        """Saves working out the flat view again."""
        self.__dict__["flat"] = flat
        return self


_FLAT_FIELDS = frozenset(FlatView.__struct_fields__)


def _for_value(transforms: tuple[Transform, ...], call: FlatView) -> tuple[Transform, ...]:
    """The value's number among the inputs depends on how many the key holds."""
    wrt = len(replace(call, value=None).inputs)
    return tuple(t if isinstance(t, Vmap) else replace(t, wrt=wrt) for t in transforms)


def one_call(
    op: Op, x: Array, key: tuple[Entry, ...] = (), value: Input | None = None, **fields: Any
) -> Case:
    """The program of one step. `fields` are as for `Case.changed`."""
    of_view = {name: fields.pop(name) for name in list(fields) if name in _FLAT_FIELDS}
    return case_of(FlatView(op, x, key, value, **of_view), **fields)


def case_of(call: FlatView, **fields: Any) -> Case:
    return Case(call.program(), **fields)._viewed_as(call)


def with_gradient(case: Case, role: Literal["x", "value"] | None) -> Case:
    """A single call under a gradient for x or for its value."""
    if role is None:
        return case
    wrt = 0 if role == "x" else len(replace(case.flat, value=None).inputs)
    return replace(case, transforms=(*case.transforms, Grad(wrt)))


def cotangent_of(case: Case) -> Cotangent:
    return case.derivative.cotangent if isinstance(case.derivative, Grad) else "dense"


def enlarged(case: Case) -> Case:
    """The same operation with every axis longer than 1 four times as long."""
    return case.map_arrays(
        lambda a: replace(a, shape=tuple(n * 4 if n > 1 else n for n in a.shape))
    )


def basic_entry(entry: BasicEntry, scalar: str | None = None) -> object:
    """The object that Python passes to `__getitem__`. `scalar` is as in `Scalars`."""
    if scalar:
        return as_scalars(basic_entry(entry), scalar)
    return entry.python() if isinstance(entry, Slice) else ... if entry == "..." else entry


def basic_key(key: tuple[BasicEntry, ...]) -> tuple[object, ...]:
    return tuple(map(basic_entry, key))
