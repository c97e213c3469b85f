"""A Case: one operation with its operands, as plain data."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import blake2b
from math import prod
from typing import Annotated, Literal, get_args

import msgspec
from msgspec.structs import replace

from indexspec.model.dtypes import KINDS, NUMPY, DType
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS, Combine, Elementwise, Mode, Move, Op, Operation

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
    # Under `Case.vmap` the operand has a further axis here, which `shape` omits and `values` fill.
    batch: Length | None = None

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


class Alias(Record, frozen=True, tag_field="kind", tag="alias"):
    """`x[key]` for a basic key: an operand that shares memory with the target."""

    key: tuple[BasicEntry, ...] = ()


Entry = int | Slice | Literal["..."] | Array | Alias | None


class Given(Record, frozen=True, tag_field="kind", tag="given"):
    """In a program, one of the case's operands; see `keys.Slot`."""

    slot: int


class Made(Record, frozen=True, tag_field="kind", tag="made"):
    """In a program, the result of an earlier step."""

    step: Length


Ref = Given | Made


class Step(Record, frozen=True):
    """One call of a program. Its fields mean what a Case's do."""

    op: Op | Elementwise | Move
    x: Ref
    key: tuple[BasicEntry | Ref, ...] = ()
    value: Ref | bool | int | float | None = None
    axis: int | None = None
    sizes: tuple[int, ...] = ()  # also a new shape, or an order of axes
    combine: Combine = "replace"
    tupled: bool = False
    in_place: bool = False  # a write that changes its target, and so has no result


class Case(Record, frozen=True):
    """One operation. A function's index, mask or counts are the single entry of `key`."""

    op: Op
    x: Array
    key: tuple[Entry, ...] = ()
    value: Array | Alias | None = None
    axis: int | None = None
    sizes: tuple[int, ...] = ()  # tile's repetitions, or a one-hot's depth
    mode: Mode | None = None
    combine: Combine = "replace"
    tupled: bool = False  # x[i,] rather than x[i]
    # The result is then the gradient of sum(result * weights): see `contents.weights`.
    grad: Literal["x", "value"] | None = None
    host_reads: bool = False  # count host reads, here and on `enlarged(case)`
    runs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    spelling: str | None = None  # only this one of the backend's spellings
    name: str | None = None  # stands in for the derived part of the id
    levels: tuple[Level, ...] = ()  # sorted; a dimension that is absent is at its default
    include_self: bool = True  # whether a reduction joins the target's own element too
    forward: bool = False  # the result is the derivative along weights on the operand of `grad`
    cotangent: Cotangent = "dense"
    vmap: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 0  # members of a batch; see `Array.batch`
    vmap_outside: bool = False  # the derivative is taken for each member, and not of the batch
    beside_eager: bool = False  # asks only that it be refused if eager mode on the CPU refuses it
    steps: tuple[Step, ...] = ()  # of a program, whose other operands are in `key` and `value`
    outputs: tuple[Ref, ...] = ()

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.op]

    @property
    def writes(self) -> bool:
        return OPERATIONS[self.op].read is not None

    @property
    def transformed(self) -> bool:
        """Whether the result is other than the plain operation's, so that x stays as it is."""
        return bool(self.grad or self.vmap)

    @property
    def backward(self) -> bool:
        """Whether the last thing to happen is a backward pass."""
        return bool(self.grad and not (self.forward or self.vmap_outside))

    @property
    def has_subject(self) -> bool:
        """Whether its derivative, if it asks for one, is taken for an array of floats."""
        if not self.grad:
            return True
        array = self.x if self.grad == "x" else self.value
        return isinstance(array, Array) and KINDS[array.dtype] == "f" and array.place != "python"

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """Each operand with its role: "x", "index" or "value"."""
        yield "x", self.x
        for entry in self.key:
            if isinstance(entry, Array):
                yield "index", entry
        if isinstance(self.value, Array):
            yield "value", self.value

    def map_arrays(self, change: Callable[[Array], Array]) -> "Case":
        key = tuple(change(entry) if isinstance(entry, Array) else entry for entry in self.key)
        value = change(self.value) if isinstance(self.value, Array) else self.value
        return replace(self, x=change(self.x), key=key, value=value)

    @property
    def elements(self) -> int:
        return sum([prod(a.shape) for a in (self.x, *self.key, self.value) if type(a) is Array])


encode = msgspec.json.Encoder().encode


def digest(case: Case) -> str:
    """A fingerprint of the whole case, the same on every machine."""
    return blake2b(encode(case), digest_size=5).hexdigest()


def form(case: Case) -> str:
    """A fingerprint of what a compiler sees: everything but the contents of the arrays."""
    return digest(case.map_arrays(lambda a: a if a.place == "python" else replace(a, values=())))


def case_id(family: str, case: Case) -> str:
    """The id depends on the case alone, so adding cases never renames others."""
    if case.name:
        return f"{family}/{case.name}"
    shape = "x".join(map(str, case.x.shape)) or "0d"
    return f"{family}/{case.op}-{case.x.dtype}-{shape}-{digest(case)}"


def enlarged(case: Case) -> Case:
    """The same operation with every axis longer than 1 four times as long."""
    return case.map_arrays(
        lambda a: replace(a, shape=tuple(n * 4 if n > 1 else n for n in a.shape))
    )


def basic_entry(entry: BasicEntry) -> object:
    """The object that Python passes to `__getitem__`."""
    return entry.python() if isinstance(entry, Slice) else ... if entry == "..." else entry


def basic_key(key: tuple[BasicEntry, ...]) -> tuple[object, ...]:
    return tuple(map(basic_entry, key))
