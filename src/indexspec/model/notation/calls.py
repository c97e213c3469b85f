"""Reading one call: assignments that name operands, then an operation on `x`."""

import ast
import re
from collections.abc import Mapping
from typing import Any, get_args

from msgspec.structs import replace

from indexspec.model.case import (
    DIMENSION_NAME,
    LEVEL_NAME,
    Array,
    Case,
    Entry,
    Slice,
    ViewOf,
    one_call,
)
from indexspec.model.contents import contents
from indexspec.model.dtypes import DTYPES, KINDS, same_bits
from indexspec.model.errors import InputError, unknown
from indexspec.model.notation.operands import integer, integers, operand, retyped, word
from indexspec.model.notation.syntax import (
    METHODS,
    Misread,
    arguments,
    constant,
    name_of,
    pointing,
    statements,
)
from indexspec.model.operations import (
    INDEXERS,
    KEYED,
    OPERATIONS,
    REDUCTIONS,
    Combine,
    Mode,
    Operation,
)
from indexspec.model.own_dimensions import RESERVED

_FUNCTIONS: dict[str, Operation] = {
    name: operation
    for name, operation in OPERATIONS.items()
    if not operation.brackets and name != "program"
}


class Reader:
    def __init__(self, names: dict[str, Array]) -> None:
        self.names = names
        self.settings: dict[str, Any] = {}
        self.placeholders: list[Entry] = []

    def case(self, body: list[ast.stmt]) -> Case:
        for statement in body[:-1]:
            self.define(statement)
        return self.operation(body[-1])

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
            case ast.Call(ast.Attribute(ast.Subscript(ast.Attribute(target, "at"), key), method)):
                return self.at(self.read(target, key), method, node)
            case ast.Call(ast.Attribute(target, "get"), [ast.Constant(str()) as key, *rest], []):
                return one_call("getitem", self.source(target), self.quoted_key(key, rest))
            case ast.Call(ast.Attribute(target, "get"), [key], []):
                return self.read(target, key)
            case ast.Call(ast.Attribute(target, "set"), [ast.Constant(str()) as key, *rest, v], []):
                read = one_call("getitem", self.source(target), self.quoted_key(key, rest))
                return self.write(read, v, "replace")
            case ast.Call(function) if called := name_of(function):
                if called not in _FUNCTIONS:
                    raise Misread(node, unknown("operation", called, _FUNCTIONS))
                return self.function(_FUNCTIONS[called], node)
        raise Misread(node, "expected an operation on x, such as x[0] or take(x, [0])")

    def source(self, node: ast.expr) -> Array:
        if isinstance(node, ast.Subscript):
            raise Misread(node, "chained keys are two steps, and a transform takes only one")
        if isinstance(node, ast.Name) and node.id not in self.names:
            raise Misread(node, f"{node.id} has no shape; give one, as in x = count((2, 3))")
        array = operand(node, self.names)
        return replace(array, place="device") if array.place == "python" else array

    def read(self, target: ast.expr, key: ast.expr) -> Case:
        if isinstance(target, ast.Attribute) and target.attr in INDEXERS:
            if (plain := self.read(target.value, key)).operation.indexer:
                raise Misread(target, "an array has one indexer at a time")
            return plain.changed(op=KEYED[target.attr][0])
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            return one_call("getitem", self.source(target), self.quoted_key(key, []))
        entries = self.key(key)
        # A tuple by itself would be a key of several entries.
        nested = isinstance(key, ast.Tuple) or getattr(entries[0], "container", "") == "tuple"
        tupled = nested and len(entries) == 1
        return one_call("getitem", self.source(target), entries, tupled=tupled)

    def write(self, read: Case, value: ast.expr, combine: Combine) -> Case:
        op = KEYED[read.operation.indexer][1]
        return read.changed(op=op, value=self.value(value, read.x), combine=combine)

    def at(self, read: Case, method: str, call: ast.Call) -> Case:
        combines = {name: combine for combine, name in METHODS.items()}
        if method != "get" and method not in combines:
            raise Misread(call, unknown("method", method, ("get", *combines)))
        if method == "get":
            given = arguments(call, ("mode",), 0)
        else:
            given = arguments(call, ("value", "mode", "include_self"), 1)
            read = _including(self.write(read, given["value"], combines[method]), given)
        if "mode" not in given:
            return read
        modes = ("clamp", "fill" if method == "get" else "drop")
        return read.changed(mode=word(given["mode"], "mode", modes))

    def function(self, operation: Operation, call: ast.Call) -> Case:
        names = ("x", *operation.arguments)
        reducing = ("reduce", "include_self") if "accumulate" in names else ()
        given = arguments(call, (*names, *reducing), len(names) - len(operation.options))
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
                case "reduce":
                    named = {METHODS[combine]: combine for combine in REDUCTIONS}
                    fields["combine"] = named[word(node, "reduction", tuple(named))]
        return _including(one_call(operation.name, x, **fields), given)

    def value(self, node: ast.expr, x: Array) -> Array | ViewOf:
        if alias := self.alias(node):
            return alias
        array = operand(node, self.names)
        return listed_value(array, x) if isinstance(node, ast.List) else array

    def alias(self, node: ast.expr) -> ViewOf | None:
        match node:
            case ast.Name("x"):
                return ViewOf()
            case ast.Subscript(ast.Name("x"), key):
                entries = self.key(key)
                basic = tuple(e for e in entries if not isinstance(e, Array | ViewOf))
                if len(basic) < len(entries):
                    raise Misread(key, "a view of x takes only integers, slices, None and ...")
                return ViewOf(basic)
        return None

    def key(self, node: ast.expr) -> tuple[Entry, ...]:
        return tuple(map(self.entry, node.elts if isinstance(node, ast.Tuple) else [node]))

    def entry(self, node: ast.expr) -> Entry:
        match node:
            case ast.Slice(lower, upper, step):
                return _slice(node, lower, upper, step)
            case ast.Call(ast.Name("slice"), [stop], []):
                return _slice(node, None, stop)
            case ast.Call(ast.Name("slice"), [_, _] | [_, _, _] as parts, []):
                return _slice(node, *parts)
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
        with pointing(f"x[{node.value!s}]") as cleaned:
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


def listed_value(array: Array, x: Array) -> Array:
    """A bare list takes the target's dtype where that changes none of its values."""
    if (KINDS[array.dtype] == "c") == (KINDS[x.dtype] == "c"):
        converted = retyped(array, x.dtype)
        inexact = KINDS[x.dtype] in "fc"
        if inexact or same_bits(contents(retyped(converted, array.dtype)), contents(array)):
            return converted
    return array


def _including(case: Case, given: Mapping[str, ast.expr]) -> Case:
    if "include_self" not in given or constant(given["include_self"]):
        return case
    if case.combine not in REDUCTIONS:
        raise Misread(given["include_self"], "only a reduction can leave out the target's element")
    return case.changed(include_self=False)


def _slice(node: ast.expr, *parts: ast.expr | None) -> Slice:
    """If one of its numbers is a NumPy scalar, as in np.int8(2), all are."""
    numbers, dtype = [], None
    for part in parts:
        if isinstance(part, ast.Call) and len(part.args) == 1 and name_of(part.func) in DTYPES:
            dtype = word(part.func, "integer dtype", tuple(d for d in DTYPES if KINDS[d] in "iu"))
            part = ast.Constant(integer(part.args[0]))
        numbers.append(_bound(part) if part else None)
    entry = replace(Slice(*numbers), dtype=dtype if any(n is not None for n in numbers) else None)  # type: ignore[arg-type]
    try:
        entry.python()
    except InputError as error:
        raise Misread(node, str(error)) from None
    return entry


def _bound(node: ast.expr) -> int | float | None:
    value = constant(node)
    if value is None or (isinstance(value, int | float) and abs(value) < float("inf")):
        return int(value) if isinstance(value, bool) else value
    raise Misread(node, "a slice bound is a finite number or None")
