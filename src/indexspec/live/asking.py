"""The square brackets through which a question is put."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from indexspec.model.operations import Combine

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    key: Any
    value: Any = None
    combine: Combine | None = None  # None: a read
    # For a function of x, in the place of the rest: its name and its other arguments.
    function: str = ""
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)


class Asking(Generic[T]):
    __iter__ = None  # or Python would iterate by asking for [0], [1], ... without end

    def __init__(self, answer: Callable[[Question], T]) -> None:
        self._answer = answer
        self.at = _At(answer)

    def __getitem__(self, key: Any) -> T:
        return self._answer(Question(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        """An assignment has no value, so its answer is printed."""
        print(self.at[key].set(value))

    def __getattr__(self, name: str) -> Callable[..., T]:
        if name.startswith("_"):  # as a notebook or a debugger looks for
            raise AttributeError(name)
        return lambda *args, **kwargs: self._answer(Question((), None, None, name, args, kwargs))

    def __repr__(self) -> str:
        return "<indexspec: follow this with [key], .at[key].set(value) or a call such as .take(i)>"


class _At(Generic[T]):
    __iter__ = None

    def __init__(self, answer: Callable[[Question], T]) -> None:
        self._answer = answer

    def __getitem__(self, key: Any) -> "_Keyed[T]":
        return _Keyed(self._answer, key)


class _Keyed(Generic[T]):
    def __init__(self, answer: Callable[[Question], T], key: Any) -> None:
        self._answer, self._key = answer, key

    def get(self) -> T:
        return self._answer(Question(self._key))

    def set(self, value: Any) -> T:
        """`x[key] = value`"""
        return self._answer(Question(self._key, value, "replace"))

    def augment(self, value: Any) -> T:
        """`x[key] += value`, which adds once to a position that is repeated."""
        return self._answer(Question(self._key, value, "augment"))

    def add(self, value: Any) -> T:
        """Adds for each time that a position occurs."""
        return self._answer(Question(self._key, value, "accumulate"))

    def multiply(self, value: Any) -> T:
        return self._answer(Question(self._key, value, "multiply"))

    def min(self, value: Any) -> T:
        return self._answer(Question(self._key, value, "min"))

    def max(self, value: Any) -> T:
        return self._answer(Question(self._key, value, "max"))

    def __repr__(self) -> str:
        return "<indexspec: follow this with .get(), .set(value) or .add(value)>"
