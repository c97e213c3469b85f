"""Walking a line's syntax tree. Only the table's rows ever run, and none of the line's own code."""

import ast
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from indexspec.lines import arithmetic, indexing, shaping, table
from indexspec.lines.table import MODULES
from indexspec.lines.values import Dialect, Tensor, Work, described, integer, integers
from indexspec.model.case import Count
from indexspec.model.errors import InputError, LimitError
from indexspec.model.notation.operands import operand
from indexspec.model.notation.syntax import RECIPES, Misread
from indexspec.model.operations import INDEXERS

_CONSTANTS: dict[str, object] = {
    **dict.fromkeys(["newaxis", "null"]),
    **{"Ellipsis": ..., "true": True, "false": False},
    **{"inf": math.inf, "nan": math.nan, "pi": math.pi},
}
# An attribute of an array, and the row that gives it.
_ATTRIBUTES = {
    **{name: name for name in ("shape", "ndim", "real", "imag")},
    **{"T": "t", "size": "numel", "flat": "ravel", "data": "detach", "values": "detach"},
}
_TORCH_ONLY = frozenset(
    """unsqueeze expand expand_as permute contiguous clone detach cpu cuda long numel to view_as
    gather scatter scatter_ masked_fill masked_fill_ index_select repeat_interleave topk dim
    keepdim as_tuple put_ copy_ device""".split()
)
_PATH_LENGTH = 200
_NODE_COST = 8  # in items, of reading one node again


class Unread(Misread):
    """With advice, which is shown below the caret."""

    def __init__(self, node: ast.AST, cause: str, advice: str = "") -> None:
        super().__init__(node, cause)
        self.node, self.advice = node, advice


def module_of(node: ast.expr) -> str | None:
    """The library that a dotted name such as `torch.nn.functional` starts with."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) and node.id in MODULES else None


def dialect_of(tree: ast.AST) -> Dialect | None:
    found: list[Dialect | None] = []
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=word) | ast.keyword(arg=word) if word in _TORCH_ONLY:
                found.append("torch")
            case ast.Attribute(ast.Name(module)):
                found.append(MODULES.get(module))
    return next(filter(None, found), None)


def path(node: ast.AST) -> str | None:
    """The text by which `--let` can give this part a value."""
    if isinstance(node, ast.Name):
        return node.id
    if not isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        return None
    width = (node.end_col_offset or 0) - node.col_offset
    is_short = node.lineno == node.end_lineno and 0 < width < _PATH_LENGTH
    return ast.unparse(node) if is_short else None


class Walk:
    def __init__(self, work: Work, names: Mapping[str, Any]) -> None:
        self.work, self.names = work, dict(names)
        self.used: dict[str, Any] = {}

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[Work]:
        """What goes wrong within is this node's fault."""
        self.work.node = node
        try:
            yield self.work
        except LimitError:
            raise
        except (InputError, ValueError, TypeError, IndexError, ArithmeticError) as error:
            raise Unread(node, str(error)[:300]) from None

    def statement(self, node: ast.stmt) -> Any:
        """What a statement gives: its value, or after a write the array that was written."""
        match node:
            case ast.Assign([ast.Subscript(target, key), *_], value) if is_brackets(
                node.targets[0]
            ):
                given = self.value(target), self.value(key), self.value(value)
                with self.at(node) as work:
                    return indexing.write(work, *given)
            case ast.AugAssign(ast.Subscript(target, key), symbol, value) if is_brackets(
                node.target
            ):
                x, entries, other = self.value(target), self.value(key), self.value(value)
                with self.at(node) as work:
                    return indexing.augment(work, x, entries, symbol, other)
            case ast.AugAssign(target, symbol, value):
                return self.value(ast.copy_location(ast.BinOp(target, symbol, value), target))
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                result = self.value(value)
                with self.at(node):
                    self.assign(target, result)
                return result
            case (
                ast.Expr(value)
                | ast.Return(ast.expr() as value)
                | ast.Assert(value)
                | ast.If(value, [ast.Pass()], [])
                | ast.While(value, [ast.Pass()], [])
                | ast.For(_, value, [ast.Pass()], [])
            ):
                return self.value(value)
        raise Unread(node, "expected an expression or an assignment, such as y = x[0] or x[0] = 1")

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            if isinstance(value, tuple | list) and len(value) == len(target.elts):
                for element, item in zip(target.elts, value, strict=True):
                    self.assign(element, item)
            if any(map(is_brackets, target.elts)):
                raise InputError("one write is read at a time, as in x[0] = 1")
        elif name := path(target):
            self.names[name] = self.named(value)

    def named(self, value: Any) -> Any:
        """The value as a name holds it: a list of numbers is an array, as in the notation."""
        first = value
        while isinstance(first, list) and first:
            first = first[0]
        is_array = isinstance(value, list) and isinstance(first, list | int | float | complex)
        return self.work.tensor(value) if is_array else value

    def value(self, node: ast.expr) -> Any:
        if (name := path(node)) in self.names:
            self.used.setdefault(name, self.names[name])
            return self.names[name]
        with self.at(node):
            return self._value(node)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value) if not isinstance(value, bytes):
                return arithmetic.bounded(value)
            case ast.Name(name):
                return self._constant(node, name, None)
            case ast.Tuple(items):
                return tuple(self._each(items))
            case ast.List(items):
                return self._each(items)
            case ast.Slice(lower, upper, step):
                return slice(*(bound and self.value(bound) for bound in (lower, upper, step)))
            case ast.UnaryOp(sign, inner):
                return arithmetic.unary(self.work, sign, self.value(inner))
            case ast.BinOp(left, symbol, right):
                return arithmetic.binary(self.work, symbol, self.value(left), self.value(right))
            case ast.Compare(left, [comparison], [right]):
                return arithmetic.binary(self.work, comparison, self.value(left), self.value(right))
            case ast.Compare():
                raise Unread(node, "comparisons of arrays do not chain", "Write (a < x) & (x < b).")
            case ast.BoolOp(joint, parts):
                for part in parts[:-1]:
                    if arithmetic.truth(outcome := self.value(part)) == isinstance(joint, ast.Or):
                        return outcome
                return self.value(parts[-1])
            case ast.IfExp(test, first, second):
                return self.value(first if arithmetic.truth(self.value(test)) else second)
            case ast.Attribute(base, name):
                return self._attribute(node, base, name)
            case ast.Subscript(base, key):
                return self._subscript(node, base, key)
            case ast.Call():
                return self._call(node)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return self._comprehension(node, item, loop)
        raise Unread(node, "this part is not read", "Put a name here, and give it with --let.")

    def _comprehension(self, node: ast.expr, item: ast.expr, loop: ast.comprehension) -> list[Any]:
        each = shaping.items(self.work, self.value(loop.iter))
        self.work.spend_items(len(each) * _NODE_COST * sum(1 for _ in ast.walk(node)))
        inner, values = Walk(self.work, self.names), []
        for element in each:
            inner.assign(loop.target, element)
            if all(arithmetic.truth(inner.value(test)) for test in loop.ifs):
                values.append(inner.value(item))
        local = {path(part) for part in ast.walk(loop.target)}
        self.used |= {name: value for name, value in inner.used.items() if name not in local}
        return values

    def _each(self, nodes: list[ast.expr]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += shaping.items(self.work, self.value(node.value))
            else:
                values.append(self.value(node))
        return values

    def _module(self, node: ast.expr) -> str | None:
        module = module_of(node)
        return None if module in self.names else module

    def _constant(self, node: ast.expr, name: str, module: str | None) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        # A short form such as i8 is as likely a variable that has not been given.
        if len(name) > 3 or module or name == "int":
            dtype = table.dtype_named(name, MODULES.get(module or ""))
            if dtype is not None:
                return dtype
        raise _missing(node)

    def _attribute(self, node: ast.expr, base: ast.expr, name: str) -> Any:
        if module := self._module(base):
            return self._constant(node, name, module)
        try:
            owner = self.value(base)
        except Unread as fault:
            if fault.node is base and path(base) and name not in (*_ATTRIBUTES, "dtype", "mT"):
                raise _missing(node) from None
            raise
        match owner, name:
            case Tensor(), _ if name in INDEXERS:
                return indexing.Indexer(owner, name)
            case Tensor(), "dtype":
                return owner.dtype
            case Tensor(), "device":
                return "device"
            case Tensor(), "mT":
                return table.ROWS["swapaxes"](self.work, owner, -1, -2)
            case Tensor(), _ if name in _ATTRIBUTES:
                return table.ROWS[_ATTRIBUTES[name]](self.work, owner)
            case arithmetic.Found(), "values" | "indices":
                return owner[0 if name == "values" else 1]
            case dict(), _ if name in owner:
                return owner[name]
            case slice(), "start" | "stop" | "step":
                return getattr(owner, name)
        raise Unread(node, f"{name!r} of {described(owner)} is not read", _giving(node))

    def _subscript(self, node: ast.expr, base: ast.expr, key: ast.expr) -> Any:
        match base:
            case ast.Attribute(module, "s_" | "index_exp") if self._module(module):
                return self.value(key)
            case ast.Attribute(module, "r_" | "c_" as joint) if self._module(module):
                parts = self._each(key.elts if isinstance(key, ast.Tuple) else [key])
                join = shaping.hstack if joint == "r_" else shaping.column_stack
                return join(self.work, list(map(self._spanned, parts)))
            case ast.Attribute(_, "at") if path(base) not in self.names:
                raise Unread(node, "`.at[...]` needs a method", "Write x.at[i].get() or .set(v).")
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            raise _missing(node)
        owner, entries = self.value(base), self.value(key)
        if isinstance(owner, np.dtype):  # as jax prints an array's type
            return shaping.made(owner, integers(entries), Count())
        if isinstance(owner, list | tuple | range) and isinstance(entries, slice):
            bounds = entries.start, entries.stop, entries.step
            self.work.spend_items(len(owner))
            return owner[slice(*(None if bound is None else integer(bound) for bound in bounds))]
        if isinstance(owner, tuple | range) or (type(owner) is list and type(entries) is int):
            return owner[integer(entries)]
        self.work.node = node
        return indexing.read(self.work, owner, entries)

    def _spanned(self, part: Any) -> Any:
        if not isinstance(part, slice):
            return part
        return table.ROWS["arange"](self.work, part.start or 0, part.stop, part.step or 1)

    def _call(self, node: ast.Call) -> Any:
        first: list[ast.expr] = []
        dialect: Any = self.work.dialect
        match node.func:
            case ast.Name(name) if name in RECIPES or _has_traits(node):
                return Tensor(operand(self._with_lengths(node), {}))
            case ast.Name(name):
                dialect = "python" if f"python:{name}" in table.ROWS else dialect
            case ast.Attribute(ast.Subscript(ast.Attribute(base, "at"), key), method):
                name, first = f"at.{method}", [base, key]
            case ast.Attribute(ast.Attribute(library, ufunc), "at") if self._module(library):
                name = f"{ufunc}.at"
            case ast.Attribute(base, name) if module := self._module(base):
                dialect = "math" if module == "math" else MODULES[module] or "numpy"
            case ast.Attribute(base, name):
                first = [base]
            case _:
                raise Unread(node, "this call is not read", _giving(node))
        if not table.has(name, dialect):
            close = table.nearest(name)
            advice = f"Did you mean {close}?" if close else _giving(node)
            fault = Unread(node, f"unknown function {name!r}", advice)
            if isinstance(called := node.func, ast.Attribute) and called.end_lineno == node.lineno:
                fault.column = (called.end_col_offset or 0) - len(called.attr.encode())
            raise fault
        moving = name in ("to", "cuda")
        given = self._each([*first, *(a for a in node.args if not (moving and _is_device(a)))])
        keywords = {
            keyword.arg or "**": self.value(keyword.value)
            for keyword in node.keywords
            if keyword.arg not in table.IGNORED
        }
        if first:
            dialect = self._method_dialect(name, given, keywords)
        outer, self.work.node = self.work.dialect, node
        self.work.dialect = dialect if dialect in MODULES.values() else outer
        try:
            if declared := table.framework_functions().get(name):
                return indexing.call(self.work, declared.bind(dialect, given, keywords))
            function = table.find(name, dialect)
            assert function is not None
            return table.apply(name, function, self.work, given, keywords)
        finally:
            self.work.dialect = outer

    def _method_dialect(self, name: str, given: list[Any], keywords: dict[str, Any]) -> Any:
        """The framework whose method is meant. Where they differ, its arguments may tell."""
        x, *rest = given
        rank, dialect = x.ndim if isinstance(x, Tensor) else 0, self.work.dialect
        match name:
            case "size":
                return "torch"
            case "copy":
                return "numpy"
            case "transpose" if len(rest) != 2 or rank != 2:
                return "torch" if len(rest) == 2 else "numpy"
            case "transpose" if dialect is None:
                return "torch"  # NumPy's transpose(0, 1) does nothing, so no one writes it
            case "repeat" if keywords or len(rest) > 2:
                return "numpy" if keywords else "torch"
            case "repeat" if dialect is None:
                tiles = len(rest) == 2 or isinstance(next(iter(rest), None), tuple)
                whose, other = ("torch", "numpy") if tiles else ("numpy", "torch")
                self.work.note(f"repeat is read as {whose}'s; --profile {other} reads {other}'s.")
                return whose
        return dialect

    def _with_lengths(self, node: ast.Call) -> ast.Call:
        """A call of one of the notation's recipes, with the names in its shape evaluated."""
        if not (node.args and isinstance(node.func, ast.Name) and node.func.id in RECIPES):
            return node
        lengths = integers(self.value(node.args[0]))
        shape = ast.Tuple([ast.Constant(n) for n in lengths])
        return ast.copy_location(ast.Call(node.func, [shape, *node.args[1:]], node.keywords), node)


def is_brackets(node: ast.AST) -> bool:
    """Whether it may index an array: `x.shape[0]`, `batch["ids"]` and `np.s_[1:]` do not."""
    match node:
        case ast.Subscript(_, ast.Constant(str())):
            return False
        case ast.Subscript(ast.Attribute(_, "at" | "shape" | "s_" | "r_" | "c_" | "index_exp")):
            return False
        case ast.Subscript(ast.Call(ast.Attribute(_, "size"))):
            return False
    return isinstance(node, ast.Subscript)


def _has_traits(call: ast.Call) -> bool:
    traits = {keyword.arg for keyword in call.keywords}
    is_array = isinstance(call.func, ast.Name) and call.func.id == "array"
    return bool(traits & {"layout", "place", "container"}) or (is_array and "shape" in traits)


def _is_device(node: ast.expr) -> bool:
    return "device" in (path(node) or "").lower()


def _giving(node: ast.expr) -> str:
    name = path(node)
    return f"Give its result, as in --let {_quoted(f'{name}=float32[2, 3]')}." if name else ""


def _missing(node: ast.expr) -> Unread:
    name = path(node) or "NAME"
    examples = (_quoted(f"{name}={value}") for value in ("2", "[0, 2]", "float32[2, 3]"))
    advice = "Give it a value: --let {}, --let {} or --let {}.".format(*examples)
    return Unread(node, f"unknown name {name!r}", advice)


def _quoted(word: str) -> str:
    plain = word.replace("=", "").replace(".", "").replace("_", "").isalnum()
    return word if plain else "'" + word.replace("'", '"') + "'"
