"""Walking a line's syntax tree. Only the table's rows ever run, and none of the line's own code."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from indexspec.model.case import Count
from indexspec.model.dtypes import NUMPY
from indexspec.model.errors import InputError, LimitError
from indexspec.model.operations import INDEXERS, OPERATIONS
from indexspec.reading import elementwise, indexing, makers, operands, reducing, shaping, table
from indexspec.reading.dialects import NOTATION_METHODS
from indexspec.reading.source import Unknown, Unread, path, statements
from indexspec.reading.subject import indexing_parts
from indexspec.reading.table import MODULES, module_of
from indexspec.reading.values import BadValue, Tensor, Work, described, integer, integers, varies

_CONSTANTS: dict[str, object] = {
    **dict.fromkeys(["newaxis", "null"]),
    **{"Ellipsis": ..., "true": True, "false": False, "True_": True, "False_": False},
    **{"inf": math.inf, "nan": math.nan, "pi": math.pi},
}
# An attribute of an array, and the row that gives it.
_ATTRIBUTES = {name: name for name in ("shape", "ndim", "T", "mT")}
_ATTRIBUTES |= {"size": "numel", "flat": "flat", "data": "detach"}
_IN_JAX = {"int": "int32", "float": "float32", "complex": "complex64"}
_WORDS = (*operands.TRAITS, "mode", "reduce")
_UPLOADS = ("from_numpy", "device_put", "tensor", "as_tensor", "asarray", "array")
_NODE_COST = 8  # in items, of reading one node again
_FAULTS = (InputError, ValueError, TypeError, IndexError, ArithmeticError)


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
            items = shaping.items(self.work, value)
            if len(items) != len(target.elts):
                raise InputError(f"{len(items)} values do not fit {len(target.elts)} names")
            for element, item in zip(target.elts, items, strict=True):
                self.assign(element, item)
        elif name := path(target):
            self.work.assigned.add(name)
            self.bind(name, self.named(value))
        else:
            raise Unread(target, "this is no name that can be given a value")

    def named(self, value: Any) -> Any:
        """The value as a name holds it: a list of numbers is an array, as in the notation."""
        first = value
        while isinstance(first, list) and first:
            first = first[0]
        is_array = isinstance(value, list) and isinstance(first, list | int | float | complex)
        return self.work.tensor(value) if is_array and not varies(value) else value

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
                return elementwise.bounded(value)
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
                return self._operated(elementwise.unary, sign, self.value(inner))
            case ast.BinOp(left, symbol, right):
                return self._operated(
                    elementwise.operate, symbol, self.value(left), self.value(right)
                )
            case ast.Compare(left, [comparison], [right]):
                return self._operated(
                    elementwise.operate, comparison, self.value(left), self.value(right)
                )
            case ast.Compare():
                raise Unread(node, "comparisons of arrays do not chain", "Write (a < x) & (x < b).")
            case ast.BoolOp(joint, parts):
                for part in parts[:-1]:
                    if elementwise.truth(self.work, outcome := self.value(part)) == isinstance(
                        joint, ast.Or
                    ):
                        return outcome
                return self.value(parts[-1])
            case ast.IfExp(test, first, second):
                return self.value(
                    first if elementwise.truth(self.work, self.value(test)) else second
                )
            case ast.Attribute(base, name):
                return self._attribute(node, base, name)
            case ast.Subscript(base, key):
                return self._subscript(node, base, key)
            case ast.Call():
                return self._call(node)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return self._comprehension(node, item, loop)
        raise Unread(node, "this part is not read", "Put a name here, and give it with --let.")

    def _operated(self, operate: Callable[..., Any], *given: Any, dialect: Any = None) -> Any:
        """In a line of another library, what `np` has made follows NumPy."""
        work, outer = self.work, (self.work.dialect, self.work.is_guess)
        arrays = [each for each in given if isinstance(each, Tensor)]
        if dialect is None and arrays and all(array.is_numpys for array in arrays):
            dialect = "numpy"
        if dialect is not None:
            work.dialect, work.is_guess = dialect, False
        try:
            result = operate(work, *given)
        finally:
            work.dialect, work.is_guess = outer
        if dialect == "numpy" and work.dialect in ("torch", "jax"):
            several = result.values() if isinstance(result, dict) else result
            for each in several if isinstance(result, tuple | dict) else [result]:
                if isinstance(each, Tensor) and each.name is None:
                    each.is_numpys = True
        return result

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
        assigned = set(self.work.assigned)
        for element in each:
            inner.assign(loop.target, element)
            if all(elementwise.truth(self.work, inner.value(test)) for test in loop.ifs):
                values.append(inner.value(item))
        self.work.assigned = assigned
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
        # A short form, such as i8 or half, is as likely a variable that has not been given.
        if module or name in NUMPY or name in ("int", "float", "complex", "long"):
            if not module and name in _IN_JAX and self.work.library == "jax":
                return NUMPY[_IN_JAX[name]]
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
            if (
                fault.node is base
                and path(base)
                and name not in (*_ATTRIBUTES, "dtype", "device", "real", "imag")
            ):
                raise _missing(node) from None
            raise
        match owner, name:
            case Tensor(), _ if name in INDEXERS:
                return indexing.Indexer(owner, name)
            case Tensor(), "dtype":
                return owner.dtype
            case Tensor(), "device":
                return "device"
            case Tensor(), _ if name in _ATTRIBUTES:
                self.work.written, self.work.is_notation = name, name == "T"
                try:
                    return self._operated(table.ROWS[_ATTRIBUTES[name]], owner)
                finally:
                    self.work.written, self.work.is_notation = None, True
            case reducing.Found(), "values" | "indices":
                return owner[0 if name == "values" else 1]
            case dict(), _ if name in owner:
                return owner[name]
            case slice(), "start" | "stop" | "step":
                return getattr(owner, name)
        raise Unknown(node, f"{name!r} of {described(owner)} is not read")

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
            if path(base) not in NUMPY:
                raise _missing(base)
            return operands.made(owner, integers(entries), Count())
        if isinstance(owner, list | tuple | range) and isinstance(entries, slice):
            bounds = entries.start, entries.stop, entries.step
            self.work.spend_items(len(owner))
            self.work.has_rules &= not varies(entries)
            return owner[slice(*(None if bound is None else integer(bound) for bound in bounds))]
        if isinstance(owner, tuple | range) or (type(owner) is list and isinstance(entries, int)):
            self.work.has_rules &= not varies(entries)
            return owner[integer(entries)]
        return self._operated(lambda work, x: indexing.read(work, x, entries), owner)

    def _spanned(self, part: Any) -> Any:
        if not isinstance(part, slice):
            return part
        numbers = part.start or 0, part.stop, part.step or 1
        return self._operated(makers.arange, *map(integer, numbers), dialect="numpy")

    def _call(self, node: ast.Call) -> Any:
        first: list[ast.expr] = []
        dialect: Any = None  # unless the call itself shows one
        match node.func:
            case ast.Name("in_place") if len(node.args) == 1:
                return self.in_place(self.value(node.args[0]))
            case ast.Name(name) if f"python:{name}" in table.ROWS and not _has_axis(node):
                dialect = "python"
            case ast.Name(name):
                if name in operands.MAKERS or name in OPERATIONS:
                    is_printed = name == "tensor" and self.work.dialect == "torch"
                    dialect = "torch" if is_printed else "notation"
            case ast.Attribute(ast.Subscript(ast.Attribute(base, "at"), key), method):
                name, first = f"at.{method}", [base, key]
                dialect = (
                    "jax" if self.work.dialect == "jax" and not self.work.is_guess else "notation"
                )
            case ast.Attribute(ast.Attribute(library, ufunc), "at") if self._module(library):
                name, dialect = f"{ufunc}.at", "numpy"
            case ast.Attribute(base, name) if module := self._module(base):
                if not table.is_in(base, name):
                    raise Unknown(node, f"unknown function {ast.unparse(node.func)!r}")
                dialect = "math" if module == "math" else MODULES[module] or "numpy"
                dialect = "notation" if name in operands.RECIPES else dialect
            case ast.Attribute(base, "get" | "set" as name):
                return self._get_or_set(node, base, name)
            case ast.Attribute(base, name):
                first = [base]
            case _:
                raise Unknown(node, "this call is not read")
        if dialect is None and table.differs(name):
            self.work.rests_on_guess |= self.work.is_guess
        if not table.has(name, dialect or self.work.dialect):
            raise _unknown_function(node, name)
        if name == "at.apply" and node.args:  # which takes a function, known here by its name
            named = getattr(node.args[0], "attr", None) or getattr(node.args[0], "id", "")
            node.args[0] = ast.copy_location(ast.Constant(named), node.args[0])
        moving = name in ("to", "cuda", "device_put")
        given = self._each([*first, *(a for a in node.args if not (moving and _is_device(a)))])
        keywords = {
            keyword.arg or "**": self._option(keyword)
            for keyword in node.keywords
            if keyword.arg not in table.IGNORED
        }
        is_reversed = (
            name in ("compress", "where") if first else path(node.func) == "torch.embedding"
        )
        if is_reversed and given[1:]:  # beside the function that the row is
            given[:2] = given[1], given[0]
        is_notation = dialect == "notation" or name.startswith("at.") or name in NOTATION_METHODS

        def apply(work: Work, *_: Any) -> Any:
            work.written = "" if dialect == "notation" and not first else name
            work.is_notation, work.is_method = is_notation, bool(first)
            work.arguments = (*given, *keywords.values())
            try:
                return self._apply(name, dialect or work.dialect, given, keywords)
            finally:
                work.written, work.is_notation, work.is_method = None, True, False

        result = self._operated(
            apply, *given[: len(first)], dialect=None if dialect in ("python", "math") else dialect
        )
        if name in _UPLOADS and dialect in ("torch", "jax") and isinstance(result, Tensor):
            result.is_numpys = False
        return result

    def _option(self, keyword: ast.keyword) -> Any:
        """One of a closed set of words may be written without its quotes."""
        word = keyword.value.id if isinstance(keyword.value, ast.Name) else None
        if word and keyword.arg in _WORDS and word not in {*self.names, *self.unused_words}:
            return word
        return self.value(keyword.value)

    def _apply(self, name: str, dialect: Any, given: list[Any], keywords: dict[str, Any]) -> Any:
        work = self.work
        function = table.find(name, dialect)
        for keyword in [keyword for keyword in keywords if keyword in table.PASSED_OVER]:
            del keywords[keyword]
            work.work_out()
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
        traits = {word: keywords.pop(word) for word in operands.TRAITS if word in keywords}
        if traits and name not in operands.MAKERS:
            raise InputError(f"{name} takes no keyword argument {next(iter(traits))!r}")
        result = table.apply(name, function, work, given, keywords)
        if name in table.IN_PLACE and not work.tensor(given[0]).is_new:
            return self.changed(given[0], result)
        return operands.with_traits(result, traits) if traits else result

    def changed(self, old: Tensor, new: Tensor) -> Tensor:
        """After an operator or a method in place."""
        result = indexing.in_place(self.work, old, new)
        if not (result.call and result.call.step.in_place):
            if not self.work.in_last_statement:
                raise InputError("no step of a program does this in place yet")
            self.work.work_out()
        return self._renamed(result)  # type: ignore[no-any-return]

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


def _is_open(result: Any) -> bool:
    """Whether the specification leaves a call open, so that only NumPy can say what it gives."""
    told = isinstance(result, Tensor) and result.call and result.call.told
    return bool(told and told.answer.undefined)


def _unknown_function(node: ast.Call, name: str) -> Unread:
    fault: Unread = Unknown(node, f"unknown function {name!r}")
    if close := table.nearest(name):
        fault = Unread(
            node, f"{fault.cause}; did you mean {close[0]!r}?", f"Write {''.join(close)}."
        )
    if parts := [part for part in indexing_parts(node) if part is not node]:
        fault = Unread(node, fault.cause, f"Ask about {ast.unparse(parts[0])[:200]} by itself.")
    if isinstance(called := node.func, ast.Attribute) and called.end_lineno == node.lineno:
        fault.column = (called.end_col_offset or 0) - len(called.attr.encode())
    return fault


def _has_axis(node: ast.Call) -> bool:
    return any(keyword.arg == "axis" for keyword in node.keywords)


def _is_device(node: ast.expr) -> bool:
    return "device" in (path(node) or "").lower()


def _missing(node: ast.expr) -> Unread:
    return Unknown(node, f"unknown name {path(node) or 'NAME'!r}")
