"""From text to a syntax tree within the limits, and the errors that point into the text."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from indexspec.model import limits
from indexspec.model.case import Coins, Count, Distinct, Drawn, Nans, Recipe, Spots
from indexspec.model.errors import InputError
from indexspec.model.operations import Combine

# The methods of `x.at[key]` that write.
METHODS: dict[Combine, str] = {combine: combine for combine in get_args(Combine)}
METHODS |= {"replace": "set", "accumulate": "add"}
RECIPES: dict[str, type[Recipe]] = {
    recipe.__name__.lower(): recipe for recipe in (Count, Drawn, Distinct, Coins, Spots, Nans)
}

# Strings are matched too, so that a star inside one is left alone.
_WHOLE_AXIS = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?<=[\[,])\s*\*(?=\s*[,\]])"""
)
_CONSTANTS = {"true": True, "false": False, "null": None, "newaxis": None}
_FLOATS = {"nan": float("nan"), "inf": float("inf")}


class NotationError(InputError):
    """The message shows the line with a caret under the cause."""

    def __init__(self, cause: str, text: str, line: int = 1, column: int = 0) -> None:
        lines = text.splitlines() or [""]
        shown = "".join(c if c.isprintable() else " " for c in lines[min(line, len(lines)) - 1])
        start = max(0, column - 60)
        super().__init__(f"{cause}\n  {shown[start : start + 100]}\n  {' ' * (column - start)}^")
        self._given = cause, text, line, column

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given


class Misread(Exception):
    """A fault at one node. The parser's entry points turn it into a NotationError."""

    def __init__(self, node: ast.AST, cause: str) -> None:
        self.line: int = getattr(node, "lineno", 1)
        self.column: int = getattr(node, "col_offset", 0)
        self.cause = cause


def statements(text: str) -> list[ast.stmt]:
    limits.within("the expression's length", len(text), limits.EXPRESSION_LENGTH)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(_WHOLE_AXIS.sub(lambda m: m["string"] or m[0][:-1] + ":", text))
    except SyntaxError as error:
        column = max((error.offset or 1) - 1, 0)
        raise NotationError(error.msg, text, error.lineno or 1, column) from None
    except (RecursionError, MemoryError):
        raise NotationError("the expression is nested too deeply", text) from None
    except ValueError as error:
        raise NotationError(str(error), text) from None
    level: list[ast.AST] = [tree]
    for _ in range(limits.EXPRESSION_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise NotationError(f"nested deeper than the limit of {limits.EXPRESSION_DEPTH}", text)
    return tree.body


def name_of(node: ast.expr) -> str | None:
    """A plain name, with or without a library's prefix."""
    match node:
        case ast.Name(name) | ast.Attribute(
            ast.Name("np" | "numpy" | "torch" | "jnp" | "xp"), name
        ):
            return name
    return None


def constant(node: ast.expr) -> Any:
    """A number, string, None, or a list or tuple of them."""
    match node:
        case ast.Constant(value) if not isinstance(value, bytes) and value is not Ellipsis:
            return _bounded(node, value)
        case ast.List(items):
            return [constant(item) for item in items]
        case ast.Tuple(items):
            return tuple(constant(item) for item in items)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -_number(operand) if isinstance(sign, ast.USub) else _number(operand)
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Pow() as operator, right):
            return _bounded(node, _arithmetic(node, _number(left), operator, _number(right)))
        case ast.Call(ast.Name("float"), [ast.Constant("nan" | "-nan" | "inf" | "-inf" as word)]):
            return float(word)
        case ast.Call(ast.Name("complex"), [real, imaginary]):
            parts = _number(real), _number(imaginary)
            if not any(isinstance(part, complex) for part in parts):
                return complex(*parts)
    known: dict[str, object] = {**_CONSTANTS, **_FLOATS}
    if (name := name_of(node)) in known:
        return known[name]
    raise Misread(node, f"unknown name {name!r}" if name else "expected a number or a list here")


def _number(node: ast.expr) -> Any:
    value = constant(node)
    if not isinstance(value, int | float | complex):
        raise Misread(node, "expected a number here")
    return value


def _arithmetic(node: ast.expr, left: Any, operator: ast.operator, right: Any) -> Any:
    match operator:
        case ast.Add():
            return left + right
        case ast.Sub():
            return left - right
        case ast.Mult():
            return left * right
    if not (isinstance(left, int) and isinstance(right, int) and 0 <= right <= 256):
        raise Misread(node, "a power takes integers, with an exponent from 0 to 256")
    return left**right


def _bounded(node: ast.expr, value: object) -> object:
    if isinstance(value, int) and value.bit_length() > 257:
        raise Misread(node, "this integer is past the limit of 2**256")
    return value


def arguments(call: ast.Call, names: tuple[str, ...], required: int) -> dict[str, ast.expr]:
    """Bind a call's arguments to `names`, of which the first `required` must be given."""
    if len(call.args) > len(names):
        raise Misread(call.args[len(names)], f"too many arguments; it takes {', '.join(names)}")
    bound = dict(zip(names, call.args, strict=False))
    for keyword in call.keywords:
        name = "axis" if keyword.arg == "dim" else keyword.arg
        if name is None or name not in names or name in bound:
            raise Misread(keyword, f"unexpected argument {name!r}; it takes {', '.join(names)}")
        bound[name] = keyword.value
    for name in names[:required]:
        if name not in bound:
            raise Misread(call, f"the argument {name!r} is missing")
    return bound


@contextmanager
def pointing(text: str) -> Iterator[str]:
    cleaned = "\n".join(line.strip() for line in text.lstrip("\ufeff").strip().splitlines())
    try:
        yield cleaned
    except Misread as fault:
        # Python counts a node's column in bytes.
        before = cleaned.split("\n")[fault.line - 1].encode()[: fault.column]
        column = len(before.decode(errors="ignore"))
        raise NotationError(fault.cause, cleaned, fault.line, column) from None
