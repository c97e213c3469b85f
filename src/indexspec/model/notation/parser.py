"""Reading a case: assignments that name operands, then one operation on `x`."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_args

from msgspec.structs import replace

from indexspec.model.case import DIMENSION_NAME, LEVEL_NAME, Alias, Array, Case, Entry, Slice
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS, same_bits
from indexspec.model.errors import unknown
from indexspec.model.notation.operands import integer, integers, operand, retyped, word
from indexspec.model.notation.syntax import (
    METHODS,
    Misread,
    NotationError,
    arguments,
    constant,
    name_of,
    statements,
)
from indexspec.model.operations import OPERATIONS, Combine, Mode, Operation
from indexspec.model.own_dimensions import RESERVED

_FUNCTIONS: dict[str, Operation] = {n: own for n, own in OPERATIONS.items() if not own.brackets}


def parse(text: str, operands: Mapping[str, Array] | None = None) -> Case:
    """Read a case. `operands` are arrays that the text may use without defining them."""
    with _pointing(text) as cleaned:
        body = statements(cleaned)
        if not body:
            raise NotationError("expected an operation on x, such as x[0]", text)
        reader = _Reader(dict(operands or {}))
        for statement in body[:-1]:
            reader.define(statement)
        return replace(reader.operation(body[-1]), **reader.settings)


def parse_array(text: str) -> Array:
    """Read one operand, such as `[[1, 2], [3, 4]]` or `eye(5)`."""
    with _pointing(text) as cleaned:
        match statements(cleaned):
            case [ast.Expr(node)]:
                return operand(node, {})
        raise NotationError("expected one array, such as [1, 2] or eye(3)", text)


def parse_key(text: str, *arguments: Entry) -> tuple[Entry, ...]:
    """Read an index string in Python's or DJL's spelling. Each `{}` takes the next argument."""
    with _pointing(f"x[{text}]") as cleaned:
        return _Reader({}).index_string(statements(cleaned), list(arguments))


@contextmanager
def _pointing(text: str) -> Iterator[str]:
    cleaned = "\n".join(line.strip() for line in text.lstrip("\ufeff").strip().splitlines())
    try:
        yield cleaned
    except Misread as fault:
        # Python counts a node's column in bytes.
        before = cleaned.split("\n")[fault.line - 1].encode()[: fault.column]
        column = len(before.decode(errors="ignore"))
        raise NotationError(fault.cause, cleaned, fault.line, column) from None


class _Reader:
    def __init__(self, names: dict[str, Array]) -> None:
        self.names = names
        self.settings: dict[str, Any] = {}
        self.placeholders: list[Entry] = []

    def define(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Name("runs")], node):
                if not 1 <= integer(node) <= 10_000:
                    raise Misread(node, "runs goes from 1 to 10,000")
                self.settings["runs"] = integer(node)
            case ast.Assign([ast.Name("spelling")], ast.Constant(str(spelling))):
                self.settings["spelling"] = spelling
            case ast.Assign([ast.Name(name)], ast.Constant(str(level))) if name not in RESERVED:
                self.level(name.lower(), level.strip().lower(), statement)
            case ast.Assign([ast.Name(name)], node):
                self.names[name] = operand(node, self.names)
            case _:
                raise Misread(statement, "only `name = array` may come before the operation")

    def level(self, name: str, level: str, statement: ast.stmt) -> None:
        if not (re.fullmatch(DIMENSION_NAME, name) and re.fullmatch(LEVEL_NAME, level)):
            raise Misread(statement, 'expected an array, or a level as in chunks = "ones"')
        levels = {**dict(self.settings.get("levels", ())), name: level}
        self.settings["levels"] = tuple(sorted(levels.items()))

    def operation(self, statement: ast.stmt) -> Case:
        match statement:
            case ast.Assign([ast.Subscript(target, key)], value):
                return self.write(self.read(target, key), value, "replace")
            case ast.AugAssign(ast.Subscript(target, key), ast.Add(), value):
                return self.write(self.read(target, key), value, "augment")
            case ast.Expr(node):
                return self.expression(node)
        raise Misread(statement, "expected an operation on x, such as x[0] or x[0] = 1")

    def expression(self, node: ast.expr) -> Case:
        match node:
            case ast.Subscript(target, key):
                return self.read(target, key)
            case ast.Call(ast.Name("grad"), [inner, ast.Name(name)], []):
                return self.gradient(self.expression(inner), name, node)
            case ast.Call(ast.Name("host_reads"), [inner], []):
                return replace(self.expression(inner), host_reads=True)
            case ast.Call(ast.Attribute(ast.Subscript(ast.Attribute(target, "at"), key), method)):
                return self.at(self.read(target, key), method, node)
            case ast.Call(ast.Attribute(target, "get"), [ast.Constant(str()) as key, *rest], []):
                return Case("getitem", self.source(target), self.quoted_key(key, rest))
            case ast.Call(ast.Attribute(target, "get"), [key], []):
                return self.read(target, key)
            case ast.Call(ast.Attribute(target, "set"), [ast.Constant(str()) as key, *rest, v], []):
                read = Case("getitem", self.source(target), self.quoted_key(key, rest))
                return self.write(read, v, "replace")
            case ast.Call(function) if called := name_of(function):
                if called not in _FUNCTIONS:
                    raise Misread(node, unknown("operation", called, _FUNCTIONS))
                return self.function(_FUNCTIONS[called], node)
        raise Misread(node, "expected an operation on x, such as x[0] or take(x, [0])")

    def gradient(self, case: Case, name: str, node: ast.expr) -> Case:
        subject = case.x if name == "x" else case.value
        if (
            not isinstance(subject, Array)
            or KINDS[subject.dtype] != "f"
            or subject.place == "python"
        ):
            raise Misread(
                node, "a gradient is taken for x or the value, which must be a float array"
            )
        return replace(case, grad="x" if name == "x" else "value")

    def source(self, node: ast.expr) -> Array:
        if isinstance(node, ast.Subscript):
            raise Misread(node, "chained indexing is two operations; write one key, as in x[0, 1]")
        if isinstance(node, ast.Name) and node.id not in self.names:
            raise Misread(node, f"{node.id} has no shape; give one, as in x = count((2, 3))")
        array = operand(node, self.names)
        return replace(array, place="device") if array.place == "python" else array

    def read(self, target: ast.expr, key: ast.expr) -> Case:
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            return Case("getitem", self.source(target), self.quoted_key(key, []))
        entries = self.key(key)
        tupled = isinstance(key, ast.Tuple) and len(entries) == 1
        return Case("getitem", self.source(target), entries, tupled=tupled)

    def write(self, read: Case, value: ast.expr, combine: Combine) -> Case:
        return replace(read, op="setitem", value=self.value(value, read.x), combine=combine)

    def at(self, read: Case, method: str, call: ast.Call) -> Case:
        combines = {name: combine for combine, name in METHODS.items()}
        if method != "get" and method not in combines:
            raise Misread(call, unknown("method", method, ("get", *combines)))
        if method == "get":
            given = arguments(call, ("mode",), 0)
        else:
            given = arguments(call, ("value", "mode"), 1)
            read = self.write(read, given["value"], combines[method])
        if "mode" not in given:
            return read
        modes = ("clamp", "fill" if method == "get" else "drop")
        return replace(read, mode=word(given["mode"], "mode", modes))

    def function(self, operation: Operation, call: ast.Call) -> Case:
        names = ("x", *operation.arguments)
        given = arguments(call, names, len(names) - len(operation.options))
        x = self.source(given.pop("x"))
        fields: dict[str, Any] = {}
        for name, node in given.items():
            match name:
                case "indices" | "mask" | "repeats":
                    fields["key"] = (self.entry(node),)
                    if not isinstance(fields["key"][0], int | Array):
                        raise Misread(node, "expected an array or an integer here")
                case "value":
                    fields["value"] = self.value(node, x)
                case "reps":
                    fields["sizes"] = integers(node)
                case "depth":
                    fields["sizes"] = (integer(node),)
                case "axis" if constant(node) is not None:
                    fields["axis"] = integer(node)
                case "mode":
                    fields["mode"] = word(node, "mode", get_args(Mode))
                case "accumulate" if constant(node):
                    fields["combine"] = "accumulate"
        return Case(operation.name, x, **fields)

    def value(self, node: ast.expr, x: Array) -> Array | Alias:
        """A bare list takes the target's dtype where that changes none of its values."""
        if alias := self.alias(node):
            return alias
        array = operand(node, self.names)
        if isinstance(node, ast.List) and (KINDS[array.dtype] == "c") == (KINDS[x.dtype] == "c"):
            converted = retyped(array, x.dtype)
            inexact = KINDS[x.dtype] in "fc"
            if inexact or same_bits(contents(retyped(converted, array.dtype)), contents(array)):
                return converted
        return array

    def alias(self, node: ast.expr) -> Alias | None:
        match node:
            case ast.Name("x"):
                return Alias()
            case ast.Subscript(ast.Name("x"), key):
                entries = self.key(key)
                basic = tuple(e for e in entries if not isinstance(e, Array | Alias))
                if len(basic) < len(entries):
                    raise Misread(key, "a view of x takes only integers, slices, None and ...")
                return Alias(basic)
        return None

    def key(self, node: ast.expr) -> tuple[Entry, ...]:
        return tuple(map(self.entry, node.elts if isinstance(node, ast.Tuple) else [node]))

    def entry(self, node: ast.expr) -> Entry:
        match node:
            case ast.Slice(lower, upper, step):
                return Slice(*(_bound(part) if part else None for part in (lower, upper, step)))
            case ast.Call(ast.Name("slice"), [stop], []):
                return Slice(None, _bound(stop))
            case ast.Call(ast.Name("slice"), [_, _] | [_, _, _] as parts, []):
                return Slice(*map(_bound, parts))
            case ast.Constant(value) if value is Ellipsis:
                return "..."
            case ast.Name("Ellipsis"):
                return "..."
            case ast.Dict([]):
                if not self.placeholders:
                    raise Misread(node, "this {} has no argument")
                return self.placeholders.pop(0)
            case ast.Constant() | ast.UnaryOp() | ast.BinOp() if type(constant(node)) is int:
                return integer(node)
            case ast.Constant(None):
                return None
            case _ if name_of(node) in ("null", "newaxis"):
                return None
        if alias := self.alias(node):
            return alias
        array = operand(node, self.names)
        is_integer = array.place == "python" and not array.shape and KINDS[array.dtype] in "iu"
        return int(contents(array)) if is_integer else array

    def quoted_key(self, node: ast.Constant, rest: list[ast.expr]) -> tuple[Entry, ...]:
        given = [self.entry(argument) for argument in rest]
        with _pointing(f"x[{node.value!s}]") as cleaned:
            return self.index_string(statements(cleaned), given)

    def index_string(self, body: list[ast.stmt], given: list[Entry]) -> tuple[Entry, ...]:
        self.placeholders = given
        match body:
            case [ast.Expr(ast.Subscript(ast.Name("x"), key))]:
                entries = self.key(self.fill_slices(key))
                if self.placeholders:
                    raise Misread(key, "there are more arguments than {}")
                return entries
        raise Misread(body[0], "an index string holds one key")

    def fill_slices(self, key: ast.expr) -> ast.expr:
        """Put integer arguments in place of the `{}` that are slice bounds."""
        kept: list[Entry] = []
        for item in key.elts if isinstance(key, ast.Tuple) else [key]:
            if isinstance(item, ast.Dict):
                kept += self.placeholders[:1]
                del self.placeholders[:1]
            for field in ("lower", "upper", "step") if isinstance(item, ast.Slice) else ():
                if isinstance(getattr(item, field), ast.Dict):
                    bound = self.placeholders.pop(0) if self.placeholders else None
                    if not isinstance(bound, int):
                        raise Misread(item, "a {} in a slice needs an integer argument")
                    setattr(item, field, ast.Constant(bound))
        self.placeholders[:0] = kept
        return key


def _bound(node: ast.expr) -> int | float | None:
    value = constant(node)
    if value is None or (isinstance(value, int | float) and abs(value) < float("inf")):
        return int(value) if isinstance(value, bool) else value
    raise Misread(node, "a slice bound is a finite number or None")
