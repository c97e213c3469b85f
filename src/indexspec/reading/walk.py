"""Walking a line's syntax tree. Only the table's rows ever run, and none of the line's own code."""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from indexspec.model.case import Array, Count
from indexspec.model.errors import InputError, LimitError
from indexspec.model.operations import INDEXERS, OPERATIONS
from indexspec.reading import arithmetic, indexing, operands, shaping, table
from indexspec.reading.source import Unread, path, statements
from indexspec.reading.subject import is_brackets
from indexspec.reading.table import MODULES, module_of
from indexspec.reading.values import BadValue, Dialect, Tensor, Work, described, integer, integers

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
    keepdim as_tuple put_ copy_ device unfold narrow""".split()
)
_TELLING = re.compile(rf"\b(?:{'|'.join([*_TORCH_ONLY, *MODULES])})\b")
_WORDS = (*operands.TRAITS, "mode", "reduce")
_NODE_COST = 8  # in items, of reading one node again
_FAULTS = (InputError, ValueError, TypeError, IndexError, ArithmeticError)


def dialect_of(text: str, trees: Sequence[ast.AST]) -> Dialect | None:
    """The library that the text's own names and keywords show."""
    for node in (
        (node for tree in trees for node in ast.walk(tree)) if _TELLING.search(text) else ()
    ):
        match node:
            case ast.Attribute(attr=word) | ast.keyword(arg=word) if word in _TORCH_ONLY:
                return "torch"
            case ast.Attribute(ast.Name(module)) if MODULES.get(module):
                return MODULES[module]
    return None


class Walk:
    def __init__(self, work: Work, names: Mapping[str, Any]) -> None:
        self.work, self.names = work, dict(names)
        self.used: dict[str, Any] = {}
        # What was assigned to names that nothing has read. In the end, those are settings.
        self.unused_words: dict[str, Any] = {}
        self._has_paths = not all(map(str.isidentifier, names))
        self._places: dict[int, tuple[object, ast.expr]] = {}  # of lists and strings, by their ids
        self._arguments: list[Any] = []  # for the {} of an index string

    @contextmanager
    def at(self, node: ast.AST) -> Iterator[Work]:
        """What goes wrong within is this node's fault."""
        outer, self.work.node = self.work.node, node
        try:
            yield self.work
        except _FAULTS as error:
            raise self._located(error, node) from None
        finally:
            self.work.node = outer

    def _located(self, error: Exception, node: ast.AST) -> Exception:
        if isinstance(error, LimitError):
            return error
        if isinstance(error, BadValue) and id(error.value) in self._places:
            node = self._places[id(error.value)][1]
        for keyword in node.keywords if isinstance(node, ast.Call) else ():
            if f"keyword argument {keyword.arg!r}" in str(error):
                return Unread(keyword, str(error)[:300])
        return Unread(node, str(error)[:300])

    def bind(self, name: str, value: Any) -> None:
        self.names[name] = value
        self._has_paths |= not name.isidentifier()
        if isinstance(value, Tensor) and value.name is None:
            value.name = name

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            if isinstance(value, tuple | list) and len(value) == len(target.elts):
                for element, item in zip(target.elts, value, strict=True):
                    self.assign(element, item)
            if any(map(is_brackets, target.elts)):
                raise InputError("one write is read at a time, as in x[0] = 1")
        elif name := path(target):
            self.bind(name, self.named(value))

    def named(self, value: Any) -> Any:
        """The value as a name holds it: a list of numbers is an array, as in the notation."""
        first = value
        while isinstance(first, list) and first:
            first = first[0]
        is_array = isinstance(value, list) and isinstance(first, list | int | float | complex)
        return self.work.tensor(value) if is_array else value

    def value(self, node: ast.expr) -> Any:
        work = self.work
        name = path(node) if self._has_paths or type(node) is ast.Name else None
        if name is not None and name in self.names:
            result = self.names[name]
            self.used.setdefault(name, result)
            work.array_names_read += isinstance(result, Tensor)
        else:
            # This is `at`, without the time that a context manager takes for each node.
            outer, work.node, parts = work.node, node, len(work.worked_out)
            try:
                result = self._value(node)
            except _FAULTS as error:
                raise self._located(error, node) from None
            finally:
                work.node = outer
            if isinstance(result, Tensor) and result.is_new and len(work.worked_out) > parts:
                result.worked_out = True
        if isinstance(result, Tensor):
            result.node, result.work = node, work
        elif isinstance(result, list | str):
            self._places[id(result)] = result, node
        return result

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value) if not isinstance(value, bytes):
                return arithmetic.bounded(value)
            case ast.Name(name) if name in self.unused_words:
                self.bind(name, self.unused_words.pop(name))
                return self.value(node)
            case ast.Name(name):
                return self._constant(node, name, None)
            case ast.Tuple(items):
                return tuple(self._each(items))
            case ast.List(items):
                return self._each(items)
            case ast.Slice(lower, upper, step):
                return slice(*(bound and self._bound(bound) for bound in (lower, upper, step)))
            case ast.Dict([]):
                if not self._arguments:
                    raise Unread(node, "this {} has no argument")
                return self._arguments.pop(0)
            case ast.UnaryOp(sign, inner):
                return arithmetic.unary(self.work, sign, self.value(inner))
            case ast.BinOp(left, symbol, right):
                return arithmetic.operate(self.work, symbol, self.value(left), self.value(right))
            case ast.Compare(left, [comparison], [right]):
                return arithmetic.operate(
                    self.work, comparison, self.value(left), self.value(right)
                )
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

    def _bound(self, node: ast.expr) -> Any:
        if isinstance(bound := self.value(node), float):
            with self.at(node):
                indexing.bound_of(bound)
        return bound

    def _index_string(self, text: str, arguments: list[Any]) -> Any:
        """A key as DJL takes it, in which each {} stands for the next argument."""
        self._arguments = arguments
        match statements(f"x[{text}]"):
            case [ast.Expr(ast.Subscript(ast.Name("x"), key))]:
                try:
                    entries = self.value(key)
                except Unread as fault:
                    raise BadValue(fault.cause, text) from None
                if arguments:
                    raise InputError("there are more arguments than {}")
                return entries
        raise InputError("an index string holds one key")

    def _get_or_set(self, node: ast.Call, base: ast.expr, method: str) -> Tensor:
        x, given = self.value(base), self._each(node.args)
        value = given.pop() if method == "set" and given else None
        match given:
            case [str(text), *arguments] if not node.keywords:
                key = self._index_string(text, arguments)
            case [key] if not node.keywords:
                pass
            case _:
                raise InputError(f"{method} takes an index string and its arguments")
        if method == "get":
            return indexing.read(self.work, x, key)
        return indexing.write(self.work, x, key, value, in_place=False)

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
                return table.ROWS["torch:transpose"](self.work, owner, -1, -2)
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
            if not isinstance(self.names.get(path(base) or ""), Tensor):
                raise _missing(node)
            return indexing.read(self.work, self.value(base), self._index_string(key.value, []))
        owner, entries = self.value(base), self.value(key)
        if isinstance(owner, np.dtype):  # as jax prints an array's type
            return operands.made(owner, integers(entries), Count())
        if isinstance(owner, list | tuple | range) and isinstance(entries, slice):
            bounds = entries.start, entries.stop, entries.step
            self.work.spend_items(len(owner))
            return owner[slice(*(None if bound is None else integer(bound) for bound in bounds))]
        if isinstance(owner, tuple | range) or (type(owner) is list and type(entries) is int):
            return owner[integer(entries)]
        return indexing.read(self.work, owner, entries)

    def _spanned(self, part: Any) -> Any:
        if not isinstance(part, slice):
            return part
        return table.ROWS["arange"](self.work, part.start or 0, part.stop, part.step or 1)

    def _call(self, node: ast.Call) -> Any:
        first: list[ast.expr] = []
        dialect: Any = self.work.dialect
        match node.func:
            case ast.Name("in_place") if len(node.args) == 1:
                return self.in_place(self.value(node.args[0]))
            case ast.Name(name) if f"python:{name}" in table.ROWS and not _has_axis(node):
                dialect = "python"
            case ast.Name(name):
                if name in operands.MAKERS or name in OPERATIONS:
                    dialect = "notation"
            case ast.Attribute(ast.Subscript(ast.Attribute(base, "at"), key), method):
                name, first = f"at.{method}", [base, key]
            case ast.Attribute(ast.Attribute(library, ufunc), "at") if self._module(library):
                name = f"{ufunc}.at"
            case ast.Attribute(base, name) if module := self._module(base):
                dialect = "math" if module == "math" else MODULES[module] or "numpy"
                dialect = "notation" if name in operands.RECIPES else dialect
            case ast.Attribute(base, "get" | "set" as name):
                return self._get_or_set(node, base, name)
            case ast.Attribute(base, name):
                first = [base]
            case _:
                raise Unread(node, "this call is not read", _giving(node))
        if not table.has(name, dialect):
            raise _unknown_function(node, name)
        if name == "at.apply" and node.args:  # which takes a function, known here by its name
            named = getattr(node.args[0], "attr", None) or getattr(node.args[0], "id", "")
            node.args[0] = ast.copy_location(ast.Constant(named), node.args[0])
        moving = name in ("to", "cuda")
        given = self._each([*first, *(a for a in node.args if not (moving and _is_device(a)))])
        keywords = {
            keyword.arg or "**": self._option(keyword)
            for keyword in node.keywords
            if keyword.arg not in table.IGNORED
        }
        if first:
            dialect = self._method_dialect(name, given, keywords)
            if name in ("compress", "where") and given[1:]:  # whose functions take the mask first
                given[:2] = given[1], given[0]
        outer = self.work.dialect
        self.work.dialect = outer if dialect in ("python", "math") else dialect
        try:
            return self._apply(name, dialect, given, keywords)
        finally:
            self.work.dialect = outer

    def _option(self, keyword: ast.keyword) -> Any:
        """One of a closed set of words may be written without its quotes."""
        word = keyword.value.id if isinstance(keyword.value, ast.Name) else None
        if word and keyword.arg in _WORDS and word not in {*self.names, *self.unused_words}:
            return word
        return self.value(keyword.value)

    def _apply(self, name: str, dialect: Any, given: list[Any], keywords: dict[str, Any]) -> Any:
        work = self.work
        function = table.find(name, dialect)
        if name not in operands.MAKERS and (declared := table.declared(name, dialect)):
            try:
                bound = declared.bind(dialect, given, keywords)
            except InputError:
                # A use that is more than the operation is worked out, if the reader can.
                if function is None:
                    raise
            else:
                result = indexing.call(work, bound)
                if not (function and _is_open(result)):
                    return self._renamed(result)
                work.calls.remove(result.call)
        assert function is not None
        # The row gives a new array, where torch's method changes the one that it has.
        if name.endswith("_") and given and isinstance(given[0], Tensor) and not given[0].is_new:
            result = table.apply(name, function, work, given, keywords)
            if name in table.ROWS or not (result.call and result.call.source is given[0]):
                if name not in table.ROWS and not work.in_last_statement:
                    raise InputError("no step of a program does this in place yet")
                work.work_out()
                return result
            return self.in_place(result)
        traits = {word: keywords.pop(word) for word in operands.TRAITS if word in keywords}
        if traits and name not in operands.MAKERS:
            raise InputError(f"{name} takes no keyword argument {next(iter(traits))!r}")
        result = table.apply(name, function, work, given, keywords)
        return operands.with_traits(result, traits) if traits else result

    def in_place(self, result: Any) -> Tensor:
        """Make the step that gave the result change its x."""
        if not (isinstance(result, Tensor) and result.call):
            raise InputError("no step of a program does this in place yet")
        return self._renamed(self.work.write_in_place(result.call))  # type: ignore[no-any-return]

    def _renamed(self, result: Any) -> Any:
        """After a step in place that is no write, the names of its x stand for what it gave."""
        call = result.call if isinstance(result, Tensor) else None
        if call and call.step.in_place and not OPERATIONS[call.step.op].read:
            self.names |= {name: result for name, old in self.names.items() if old is call.source}
        return result

    def _method_dialect(self, name: str, given: list[Any], keywords: dict[str, Any]) -> Any:
        """The framework whose method is meant. Where they differ, its arguments may tell."""
        x, *rest = given
        dialect = self.work.dialect
        rank = len(x.content.shape) if isinstance(getattr(x, "content", None), Array) else 2
        match name:
            case "size":
                return "torch"
            case "copy":
                return "numpy"
            case "split":
                return dialect or "torch"
            case "transpose" if len(rest) != 2 or rank != 2:
                return "torch" if len(rest) == 2 else "numpy"
            case _ if name.startswith("at."):
                return dialect or "notation"
            case "transpose" if rest == [1, 0]:
                return "numpy"  # to which it means the same, and which needs no rank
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


def _is_open(result: Any) -> bool:
    """Whether the specification leaves a call open, so that only NumPy can say what it gives."""
    told = isinstance(result, Tensor) and result.call and result.call.told
    return bool(told and told.answer.undefined)


def _unknown_function(node: ast.Call, name: str) -> Unread:
    fault = Unread(node, f"unknown function {name!r}", _giving(node))
    if close := table.nearest(name):
        fault.cause += f"; did you mean {close[0]!r}?"
        fault.advice = f"Write {''.join(close)}."
    if isinstance(called := node.func, ast.Attribute) and called.end_lineno == node.lineno:
        fault.column = (called.end_col_offset or 0) - len(called.attr.encode())
    return fault


def _has_axis(node: ast.Call) -> bool:
    return any(keyword.arg == "axis" for keyword in node.keywords)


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
