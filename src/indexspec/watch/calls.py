"""A program's call in the specification's terms, and what a watched framework must provide."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, TypeAlias

from indexspec.adapters import Adapter
from indexspec.adapters.rows import Bound, Row, entries_of, lanes_mode
from indexspec.adapters.spelling import attribute
from indexspec.model.case import Array, ViewOf
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError
from indexspec.model.operations import Op
from indexspec.model.outcome import Description
from indexspec.watch.transforms import Wrap

TRACED = "traced or compiled, so that there are no values to look at"
OTHER_ARGUMENTS = "an argument that the specification does not cover"
_OVERLAP = "a write whose index overlaps its target in a way that no key describes"
RAISED = "raised an error, which the program saw for itself"


class Unchecked(Exception):
    """A call gets no verdict. The message is the reason that it is counted under."""


class InGraph(Unchecked):
    """A compiler is tracing the call. It is checked, or counted, with its graph."""


@dataclass
class ProgramCall(Bound):
    """A call on the program's own objects, with what it takes to find and trust its result."""

    out: Any = None  # the array that is to take the result
    # Gives the result afterwards, where that is neither returned nor x.
    result: Callable[[], Any] | None = None
    # Why a failure of this call would prove nothing, if there is such a reason.
    doubt: str = ""
    overlaps: bool = False  # whether its value shares memory with x, in a way that no key describes
    variant: str = ""  # the words that its spelling gains, if that has a variant on such operands

    def note_overlap(self, operand: Any) -> None:
        """A value is to be read first, however it overlaps."""
        if operand is self.value:
            self.overlaps = True
        else:
            self.doubt = _OVERLAP


# Takes the arguments of the framework's function. None: this use of it is not indexing.
Translate: TypeAlias = Callable[..., ProgramCall | None]
# A class or module through which indexing calls come, with its names for them.
Door: TypeAlias = tuple[type | ModuleType, dict[str, Translate]]


def subscript(op: Op, spelling: str, x: Any, key: Any, **rest: Any) -> ProgramCall:
    entries, tupled = entries_of(key)
    return ProgramCall(op, spelling, x, entries, tupled=tupled, **rest)


def row_doors(
    rows: Iterable[Row],
    translate: Translate,
    library: ModuleType,
    array_type: type,
    brackets: dict[str, Translate],
) -> Iterator[Door]:
    """For each row that the gate runs, its function and its method. `translate` takes it first."""
    methods, modules = dict(brackets), dict[str, dict[str, Translate]]()
    for row in rows:
        if row.spelling and row.watched:
            modules.setdefault(row.module, {})[row.name] = partial(translate, row)
            if row.takes_x_first:
                methods[row.name] = partial(translate, row)
    yield array_type, methods
    for path, functions in modules.items():
        yield attribute(library, path), functions


def bound_call(
    row: Row, args: Sequence[Any], kwargs: Mapping[str, Any], understood: Collection[str]
) -> ProgramCall | None:
    """Of the arguments that ask for more than the operation, only those `understood` may come."""
    try:
        bound = row.bind(args, kwargs, _integers)
    except InputError:
        raise Unchecked(OTHER_ARGUMENTS) from None
    if bound and any(name not in understood for name in bound.others):
        raise Unchecked(OTHER_ARGUMENTS)
    return ProgramCall(**vars(bound)) if bound else None


def on_lanes(call: ProgramCall) -> ProgramCall:
    if call.leniency == "first lanes":
        x, index, value = (tuple(getattr(a, "shape", ())) for a in (call.x, *call.key, call.value))
        call.mode = lanes_mode(x, index, value, call.axis)
    return call


def _integers(given: Any) -> tuple[int, ...]:
    several = isinstance(given, tuple | list) or getattr(given, "ndim", 0) == 1
    return tuple(map(operator.index, given if several else [given]))


class Framework(ABC):
    """Looks at one framework's arrays without changing anything about them."""

    array_type: type
    # Whether hooks may listen on the array type's metaclass, which no other library shares.
    own_metaclass = False

    @staticmethod
    def compiling() -> bool:
        """Whether a compiler is reading this very code, rather than Python running it."""
        return False

    @staticmethod
    def swap_compiler(compiler: object) -> object:
        """Set what compiles each function as Python enters it, and return what did before."""
        return None

    @abstractmethod
    def doors(self) -> Iterator[Door]: ...

    @abstractmethod
    def graphs_hooked(self) -> AbstractContextManager[None]:
        """Sends each call of compiled code to `interception.compiled_call`."""

    def introduce(self, stand_in: Any) -> None:  # noqa: B027
        """Tell the framework's compilers of an object that stands for one of its functions."""

    @abstractmethod
    def quietly(self) -> AbstractContextManager[object]:
        """Keeps the program's own hooks and guards from seeing what is done inside."""

    def require_eager(self) -> None:  # noqa: B027
        """Raise `Unchecked` if this thread is tracing, whatever the operands."""

    def parts(self, argument: Any) -> tuple[Any, ...] | None:
        """The operands inside one of the framework's own objects, such as `x.at[key]`."""
        return None

    @abstractmethod
    def trait(self, array: Any) -> Hashable:
        """The array's part in a call's signature, or `Unchecked` if it cannot be read."""

    @abstractmethod
    def size(self, array: Any) -> int: ...

    @abstractmethod
    def backend(self, x: Any) -> str:
        """The gate's name for where `x` lives."""

    @abstractmethod
    def operand(self, array: Any, request: ProgramCall, limit: int) -> Array:
        """A held operand with the array's present values."""

    def alias(self, array: Any, request: ProgramCall) -> ViewOf | None:
        """The operand as a view of the target, if the write may change it."""
        return None

    @abstractmethod
    def download(self, array: Any) -> Values: ...

    def shares(self, result: Any, x: Any) -> bool | None:
        return None

    def is_view(self, array: Any) -> bool:
        return False

    def unwrapped(self, array: Any) -> tuple[Any, list[Wrap]]:
        """The array that has the values, and the transforms of it, the innermost first."""
        return array, []

    def stamp(self, array: Any) -> object:
        """Something that differs afterwards if a write may have come between."""
        return None

    def exposed(self, array: Any) -> bool:
        """Whether another thread or process could write to the array."""
        return False

    @abstractmethod
    def describe(self, adapter: Adapter) -> Description:
        """Make the adapter usable here. Its own `open` would reconfigure the program."""
