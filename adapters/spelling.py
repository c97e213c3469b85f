"""A spelling: one way that a framework has to say an operation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

from indexspec.model.case import Array, Case, Shape
from indexspec.model.code import as_scalars
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS
from indexspec.model.errors import InputError
from indexspec.model.keys import indexed_length, is_mask, own_axis
from indexspec.model.layout import view_of
from indexspec.model.operations import INDEXERS, KEYED, Combine, Op
from indexspec.model.programs import STEP_JOINT
from indexspec.model.stored import encode

Domain = Callable[[Case], bool]

_TINY = 6


class Unsupported(Exception):
    """The backend has no way to express the case. The message names what it lacks."""


@dataclass(slots=True)
class Call:
    """A case's operands as the framework's own objects, or as stand-ins that print the call.

    A spelling therefore branches on `case`, never on an operand.
    """

    lib: Any
    case: Case
    x: Any
    entries: tuple[Any, ...]
    value: Any

    @property
    def key(self) -> Any:
        """What goes between the square brackets."""
        return self.entries[0] if len(self.entries) == 1 and not self.case.tupled else self.entries

    @property
    def index(self) -> Any:
        """A function's indices, mask or counts."""
        return self.entries[0]

    @property
    def arrays(self) -> list[Any]:
        """Those that are joined."""
        return [self.x, *self.entries]

    def typed(self, argument: str, integers: Any) -> Any:
        """An argument's integers, of the type that the case gives them."""
        scalars = self.case.scalars
        return as_scalars(integers, scalars.get(argument)) if scalars else integers

    @property
    def operands(self) -> list[Any]:
        return [self.x, *self.entries, self.value]

    def with_operands(self, places: Sequence[int], given: Sequence[Any]) -> "Call":
        operands = self.operands
        for number, place in enumerate(places):
            operands[place] = given[number]
        return Call(self.lib, self.case, operands[0], tuple(operands[1:-1]), operands[-1])

    @property
    def leaf(self) -> Any:
        """The operand that a gradient is taken for."""
        return self.operands[self._leaf_place]

    def varying(self, leaf: Any) -> "Call":
        return self.with_operands([self._leaf_place], [leaf])

    @property
    def _leaf_place(self) -> int:
        assert self.case.derivative is not None
        return self.case.flat.places[self.case.derivative.wrt]


def always(case: Case) -> bool:
    return True


@dataclass(frozen=True)
class Spelling:
    op: Op
    name: str
    call: Callable[[Any], Any]  # of a Call
    # The cases that the framework documents this spelling for. It must not look at expectations.
    domain: Domain = always
    # An in-place write changes `x`, and what it returns is ignored.
    in_place: bool = False
    # One that the specification gains later reaches no spelling that does not list it.
    combines: tuple[Combine, ...] = ("replace", "accumulate", "augment")
    excludes_self: bool = False  # whether it can leave the target's element out of a reduction
    # For a call that needs numbers worked out from the case, which a compiler should not trace.
    fit: Callable[[Case], Callable[[Any], Any]] | None = None
    indirect: bool = False  # it works on another array than x, and so shows nothing of sharing
    variant: bool = False  # another spelling on unusual operands, which programs and vmap leave out
    variant_of: str = ""  # the name of that other one
    needs: tuple[str, ...] = ()  # attributes of the module, such as "add.at"
    takes_scalars: bool = False  # whether it passes integers on through `Call.typed`

    def __post_init__(self) -> None:
        if STEP_JOINT in self.name and self.op != "program":
            raise InputError(f"{self.name!r}: {STEP_JOINT!r} joins the spellings of a program")

    def takes(self, case: Case) -> bool:
        known = case.combine in self.combines and (case.include_self or self.excludes_self)
        if case.flat.scalars and not self.takes_scalars:
            return False
        return known and self.domain(case)

    def fitted(self, case: Case) -> "Spelling":
        return replace(self, call=self.fit(case)) if self.fit else self

    def sampled(self, one_in: int) -> "Spelling":
        """For a variant that would otherwise double the cost. The tiniest cases all get it."""

        def chosen(case: Case) -> bool:
            asked = case.spelling == self.name or case.elements <= _TINY
            return asked or crc32(encode(case)) % one_in == 0

        return replace(self, domain=lambda case: self.takes(case) and chosen(case))

    def varied(self, how: str, **changes: Any) -> "Spelling":
        """This spelling on unusual operands, which `how` describes."""
        name = f"{self.name} {how}"
        return replace(self, name=name, variant=True, variant_of=self.name, **changes)

    def within(self, limit: Domain) -> "Spelling":
        return replace(self, domain=lambda case: limit(case) and self.domain(case))


def fitting(
    op: Op, name: str, fit: Callable[[Case], Callable[[Any], Any]], domain: Domain
) -> Spelling:
    return Spelling(op, name, lambda call: fit(call.case)(call), domain, fit=fit)


def attribute(owner: Any, path: str) -> Any:
    """What a dotted path leads to, or None. The empty one leads to `owner`."""
    for name in filter(None, path.split(".")):
        owner = getattr(owner, name, None)
    return owner


def index_of(case: Case) -> Array:
    """A function's index as an operand; a plain integer is a Python scalar."""
    index = case.key[0]
    if isinstance(index, Array):
        return index
    return Array("int64", (), (index if isinstance(index, int) else 0,), place="python")


def has_axis(case: Case) -> bool:
    return own_axis(case) is not None


def value_shape(case: Case) -> Shape | None:
    return case.value.shape if isinstance(case.value, Array) else None


def shared_target(case: Case) -> bool:
    """Elements of a broadcast array share memory, so a write in place to one means nothing."""
    return case.writes and view_of(case.x.shape, case.x.layout).broadcast is not None


def same_dtype(case: Case) -> bool:
    return isinstance(case.value, Array) and case.value.dtype == case.x.dtype


def no_lists(case: Case) -> bool:
    return not any(array.place == "python" and array.shape for _, array in case.arrays())


def same_lanes(case: Case) -> bool:
    """Whether the index has the shape of x, but for the axis."""
    index, shape, axis = index_of(case).shape, case.x.shape, own_axis(case)
    if axis is None or len(index) != len(shape):
        return False
    return index[:axis] + index[axis + 1 :] == shape[:axis] + shape[axis + 1 :]


def in_range(case: Case) -> bool:
    """Whether every integer and index array holds positions that its axis has."""
    for slot, entry in enumerate(case.key):
        if isinstance(entry, int):
            low = high = entry
        elif isinstance(entry, Array) and entry.size and not is_mask(entry):
            if KINDS[entry.dtype] not in "iu":
                return False
            low, high = int(contents(entry).min()), int(contents(entry).max())
        else:
            continue
        length = indexed_length(case, slot) or 0
        if not -length <= low <= high < length:
            return False
    return True


def taken_shape(case: Case) -> Shape:
    """Of the result of `take`, on an axis that x has or on none."""
    shape, axis = case.x.shape, own_axis(case)
    taken = index_of(case).shape
    return taken if axis is None else (*shape[:axis], *taken, *shape[axis + 1 :])


def read(call: Call) -> Any:
    return call.x[call.key]


def assign(call: Call) -> None:
    if call.case.combine == "augment":
        call.x[call.key] += call.value
    else:
        call.x[call.key] = call.value


def no_mode(case: Case) -> bool:
    return case.mode is None


BRACKETS = (
    Spelling("getitem", "[]", read, no_mode, takes_scalars=True),
    Spelling(
        "setitem",
        "[]",
        assign,
        no_mode,
        in_place=True,
        combines=("replace", "augment"),
        takes_scalars=True,
    ),
)


def _through(indexer: str, brackets: Spelling, op: Op) -> Spelling:
    def call(given: Call) -> Any:
        return brackets.call(replace(given, x=getattr(given.x, indexer)))

    return replace(brackets, op=op, name=indexer, call=call)


OINDEX, VINDEX = (
    tuple(_through(name, *pair) for pair in zip(BRACKETS, KEYED[name], strict=True))
    for name in INDEXERS
)
