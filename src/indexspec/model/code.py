"""Stand-ins that write down the Python applied to them.

Code that builds an operand or calls a framework runs unchanged on these, and so prints itself.
That is why a reproducer cannot drift from what the gate ran.
"""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from indexspec.model.operations import OPERATORS


class Code:
    """An expression. Assignments to its items are appended to `lines`."""

    __slots__ = ("_compound", "_lines", "_text")
    __array_ufunc__ = None

    def __init__(self, text: str, lines: list[str] | None = None, compound: bool = False) -> None:
        self._text = text
        self._lines = [] if lines is None else lines
        self._compound = compound

    def __str__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> Code:
        if name.startswith("__"):
            raise AttributeError(name)
        return Code(f"{_operand(self)}.{name}", self._lines)

    def __call__(self, *args: object, **keywords: object) -> Code:
        parts = [*map(source, args), *(f"{k}={source(v)}" for k, v in keywords.items())]
        return Code(f"{_operand(self)}({', '.join(parts)})", self._lines)

    def __getitem__(self, key: object) -> Code:
        return Code(f"{_operand(self)}[{subscript(key)}]", self._lines)

    def __setitem__(self, key: object, value: object) -> None:
        if isinstance(value, _Augmented):
            self._lines.append(f"{self[key]} += {value}")
        else:
            self._lines.append(f"{self[key]} = {source(value)}")

    def __iadd__(self, other: object) -> Code:
        return _Augmented(source(other))

    def __invert__(self) -> Code:
        return Code(f"~{_operand(self)}", self._lines, compound=True)

    def __iter__(self) -> Any:
        raise TypeError(f"cannot iterate over the expression {self}")

    def __bool__(self) -> bool:
        raise TypeError(f"cannot branch on the expression {self}; branch on the case")


class _Augmented(Code):
    """The right-hand side of a pending `+=`."""


def _binary(symbol: str) -> Callable[[Code, object], Code]:
    def apply(left: Code, right: object) -> Code:
        return Code(f"{_operand(left)} {symbol} {_operand(right)}", left._lines, compound=True)

    return apply


for _symbol, _operator in OPERATORS.items():
    setattr(Code, f"__{_operator.__name__.rstrip('_')}__", _binary(_symbol))


def augmented(symbol: str, target: Any, value: Any) -> Any:
    """`target += value`, or the like with another operator."""
    if not isinstance(target, Code):
        return _IN_PLACE[symbol](target, value)
    target._lines.append(f"{target} {symbol}= {source(value)}")
    return None


_IN_PLACE: dict[str, Any] = {
    symbol: getattr(operator, f"i{function.__name__.rstrip('_')}", None)
    for symbol, function in OPERATORS.items()
}


class IndexObject:
    """An integer only by `__index__`."""

    def __init__(self, number: int) -> None:
        self._number = number

    def __index__(self) -> int:
        return self._number


def as_scalars(given: Any, scalar: str | None) -> Any:
    """The argument, with its integers as NumPy scalars of this dtype, or as `IndexObject`s."""
    if scalar is None:
        return given
    if isinstance(given, slice):
        return slice(*as_scalars((given.start, given.stop, given.step), scalar))
    if isinstance(given, tuple):
        return tuple(as_scalars(item, scalar) for item in given)
    if type(given) is not int:
        return given
    return IndexObject(given) if scalar == "index" else np.dtype(scalar).type(given)


def _operand(value: object) -> str:
    return f"({value})" if isinstance(value, Code) and value._compound else source(value)


def source(value: object) -> str:
    """Python source for a value. Strings are quoted, so no text can become code."""
    match value:
        case Code():
            return str(value)
        case tuple():
            return f"({', '.join(map(source, value))}{',' if len(value) == 1 else ''})"
        case list():
            return f"[{', '.join(map(source, value))}]"
        case slice():
            return f"slice({source(value.start)}, {source(value.stop)}, {source(value.step)})"
        case np.integer():
            return f"np.{value.dtype}({int(value)})"
        case IndexObject():
            return f'type("Index", (), {{"__index__": lambda _: {operator.index(value)}}})()'
        case float() if not math.isfinite(value):
            sign = "-" if math.copysign(1, value) < 0 else ""
            return f'float("{sign}{abs(value)}")'
        case complex():
            if all(part and math.isfinite(part) for part in (value.real, value.imag)):
                return repr(value)
            return f"complex({source(value.real)}, {source(value.imag)})"
        case str():
            return json.dumps(value) if value.isascii() else repr(value)
        case None | bool() | int() | float():
            return repr(value)
        case _ if value is Ellipsis:
            return "..."
    raise TypeError(f"no source for {type(value).__name__}")


def subscript(key: object) -> str:
    """A key as it is written between square brackets."""
    if isinstance(key, slice):
        parts = [key.start, key.stop] + ([] if key.step is None else [key.step])
        return ":".join("" if part is None else source(part) for part in parts)
    if isinstance(key, tuple) and key:
        entries = (source(entry) if isinstance(entry, tuple) else subscript(entry) for entry in key)
        return ", ".join(entries) + ("," if len(key) == 1 else "")
    return source(key)


def let(name: str, value: Any) -> Any:
    """The value. A stand-in is assigned to `name`, or to several with commas between them."""
    if not isinstance(value, Code) or str(value) == name:
        return value
    value._lines.append(f"{name} = {value}")
    named = [Code(part, value._lines) for part in name.split(", ")]
    return named if len(named) > 1 else named[0]


def do(value: Any) -> None:
    """For a stand-in, write the statement."""
    if isinstance(value, Code):
        value._lines.append(str(value))


def named(name: str, value: Any, beside: object) -> Any:
    """The value, or beside a stand-in one of this name."""
    return Code(name, beside._lines) if isinstance(beside, Code) else value


def within(context: Any) -> Any:
    """The context manager. For a stand-in, one that writes the `with` statement."""
    return _block(f"with {context}:", context._lines) if isinstance(context, Code) else context


def function(name: str, body: Callable[..., Any], *arguments: Any, beside: Any = None) -> Any:
    """`body`, to be called on the arguments. For stand-ins, or beside one, it is written down."""
    first = arguments[0] if beside is None else beside
    if not isinstance(first, Code):
        return body
    texts, lines = list(map(source, arguments)), first._lines
    names = [t if t.isidentifier() and t not in texts[:n] else f"a{n}" for n, t in enumerate(texts)]
    with _block(f"def {name}({', '.join(names)}):", lines):
        lines.append(f"return {source(body(*(Code(parameter, lines) for parameter in names)))}")
    return Code(name, lines)


@contextmanager
def _block(header: str, lines: list[str]) -> Iterator[None]:
    start = len(lines)
    yield
    lines[start:] = [header, *(f"    {line}" for line in lines[start:])]


def index_name(dtype: str, taken: Collection[str]) -> str:
    letters = "m" if dtype == "bool" else "ijk"
    numbered = (f"{letters[0]}{n}" for n in range(2, len(taken) + 3))
    return next(name for name in (*letters, *numbered) if name not in taken)


def result_name(number: int) -> str:
    return "yzwu"[number] if number < 4 else f"y{number + 1}"
