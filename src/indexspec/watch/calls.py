"""A program's call in the specification's terms, and what a watched framework must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

from indexspec.adapters import Adapter
from indexspec.model.case import Array, ViewOf
from indexspec.model.dtypes import Values
from indexspec.model.operations import OPERATIONS, Combine, Mode, Op
from indexspec.model.outcome import Description

TRACED = "traced or compiled, so that there are no values to look at"
OTHER_ARGUMENTS = "an argument that the specification does not cover"
RAISED = "raised an error, which the program saw for itself"


class Unchecked(Exception):
    """A call gets no verdict. The message is the reason that it is counted under."""


@dataclass(slots=True)
class ProgramCall:
    """The fields of a Case, with the program's own objects as operands."""

    op: Op
    spelling: str
    x: Any
    key: tuple[Any, ...] = ()
    value: Any = None
    axis: Any = None
    sizes: tuple[Any, ...] = ()
    mode: Mode | None = None
    combine: Combine = "replace"
    tupled: bool = False
    in_place: bool = False
    include_self: bool = True
    out: Any = None  # the array that is to take the result
    # Gives the result afterwards, where that is neither returned nor x.
    result: Callable[[], Any] | None = None
    # Why a failure of this call would prove nothing, if there is such a reason.
    doubt: str = ""


# Takes the arguments of the framework's function. None: this use of it is not indexing.
Translate: TypeAlias = Callable[..., ProgramCall | None]


def subscript(op: Op, spelling: str, x: Any, key: Any, **rest: Any) -> ProgramCall:
    if isinstance(key, tuple):
        return ProgramCall(op, spelling, x, tuple(key), tupled=len(key) == 1, **rest)
    return ProgramCall(op, spelling, x, (key,), **rest)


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
    def doors(self) -> Iterator[tuple[type | ModuleType, dict[str, Translate]]]:
        """Each class and module through which indexing calls come, with its names for them."""

    @abstractmethod
    def graphs_hooked(self) -> AbstractContextManager[None]:
        """Sends each call of compiled code that indexes to `interception.compiled_call`."""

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

    def has_derivative(self, array: Any) -> bool:
        """Whether a gradient or a tangent may go through the array."""
        return False

    def stamp(self, array: Any) -> object:
        """Something that differs afterwards if a write may have come between."""
        return None

    def exposed(self, array: Any) -> bool:
        """Whether another thread or process could write to the array."""
        return False

    @abstractmethod
    def describe(self, adapter: Adapter) -> Description:
        """Make the adapter usable here. Its own `open` would reconfigure the program."""


def reading(op: Op, spelling: str = "", /, **fields: str) -> Translate:
    """A function that is one operation. Its parameters come in order, each with what it gives.

    That is "x", "index", "value", "axis", "accumulate", or nothing that matters.
    """

    def translate(*args: Any, **kwargs: Any) -> ProgramCall:
        if len(args) > len(fields) or not kwargs.keys() <= fields.keys():
            raise Unchecked(OTHER_ARGUMENTS)
        bound = {**dict(zip(fields, args, strict=False)), **kwargs}
        given = {fields[name]: argument for name, argument in bound.items()}
        key = (given.get("index"),) if OPERATIONS[op].index else ()
        call = ProgramCall(op, spelling, given.get("x"), key, given.get("value"), given.get("axis"))
        call.combine = "accumulate" if given.get("accumulate") else "replace"
        return call

    return translate
