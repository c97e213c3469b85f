"""Traits: one level of each dimension that bugs depend on. A builder turns them into a Case."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

import msgspec

from indexspec.model.case import Case, Container, Cotangent, Layout, Place
from indexspec.model.dtypes import DType
from indexspec.model.operations import Combine, Mode, Op

T = TypeVar("T")


class Action(NamedTuple):
    """An operation with its structure.

    For brackets, `key` has a letter for each entry: `i` an integer, `s` a slice, `:` a whole axis,
    `n` a new axis, `e` the ellipsis, `a` an index array, `z` a 0-d one, `b` a 0-d truth value,
    `m`, `M` and `W` masks of rank 1, 2 and 3, and `F` a mask over every axis that is left.
    For a function that takes an axis, "flat" leaves the axis out.
    """

    op: Op
    key: str = ""
    combine: Combine = "replace"


class Traits(msgspec.Struct, frozen=True, gc=False):
    """`levels` explains each level. A trait that the action has no use for is ignored."""

    action: Action = Action("getitem", "a")
    dtype: DType = "float32"
    data: str = "count"
    layout: Layout = "contiguous"
    rank: int = 2
    axis: int = 0  # counted from the end if negative, and wrapped to fit the rank
    geometry: str = "unequal"
    padding: str = "omitted"
    length: int = 0  # if set, `extent` says what is this long
    extent: str = "axis"

    integer: str = "inner"
    start: str = "open"
    stop: str = "open"
    step: int | None = None

    index_dtype: DType = "int64"
    index_layout: Layout = "contiguous"
    index_place: Place = "device"
    index_form: str = "vector"
    entries: str = "scattered"
    pairing: str = "same"
    mask: str = "half"
    stray: str = ""
    mode: str = ""
    repetitions: str = "several"

    value_form: str = "full"
    value_data: str = "count"
    value_dtype: DType | None = None
    value_layout: Layout = "contiguous"
    value_place: Place = "device"

    overlap: str = ""
    flaw: str = ""
    grad: Literal["x", "value"] | None = None
    host_reads: bool = False
    runs: int = 1
    beside_eager: bool = False
    target_place: Place = "device"
    container: Container = "list"
    bound_dtype: DType | None = None
    scalar: DType | Literal["index"] | None = None  # for one argument's integers

    include_self: bool = True
    cotangent: Cotangent = "dense"
    transform: str = ""  # the outermost first, as the property of that name has it
    mapped: str = "x"  # a letter for each role: x, i and v
    batch_axis: int = 0
    members: int = 3

    template: str = ""  # if set, the case is a program around the action
    chain: str = ""  # if set, the case is a program that is drawn forward; see `chains`
    before: str = ""
    after: str = ""

    salt: int = 0  # settles the details of the form that no trait names
    seed: int = 0  # settles the contents

    @property
    def explicit_mode(self) -> Mode | None:
        """The operation's own word for the mode, which is "nearest" or "other"."""
        if not self.mode:
            return None
        nearest = self.mode == "nearest"
        match self.action.op:
            case "getitem":
                return "clamp" if nearest else "fill"
            case "setitem":
                return "clamp" if nearest else "drop"
            case "take" | "put":
                return "clip" if nearest else "wrap"
        return None


class Dice:
    """A linear congruential generator: cheap to start, and the same in every Python."""

    __slots__ = ("_state",)

    def __init__(self, seed: int) -> None:
        self._state = (seed + 1) * (seed + 0x9E3779B97F4A7C15)

    def below(self, limit: int) -> int:
        state = (self._state * 6364136223846793005 + 1442695040888963407) & 0xFFFFFFFFFFFFFFFF
        self._state = state
        return state * limit >> 64

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        order = list(items)
        for last in range(len(order) - 1, 0, -1):
            other = self.below(last + 1)
            order[last], order[other] = order[other], order[last]
        return order


Builder = Callable[[Traits, Dice], Case]
