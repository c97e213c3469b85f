"""Reading statements: those that name operands and settings, the steps, and the last one."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import DIMENSION_NAME, LEVEL_NAME, Array, Case, ViewOf
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS
from indexspec.model.own_dimensions import RESERVED
from indexspec.reading import elementwise, indexing, layouts, program
from indexspec.reading.program import Lowered
from indexspec.reading.source import Unread, path
from indexspec.reading.subject import indexed_names, is_brackets
from indexspec.reading.transforms import Wrappers
from indexspec.reading.values import Call, Stopped, Tensor, Work
from indexspec.reading.walk import Walk

_COMPILERS = ("torch.compile", "jax.jit")
_DEEPEST = 4  # calls of the line's own functions


@dataclass(frozen=True)
class Function:
    """One that the line defines. A call of it is read as its statements."""

    node: ast.FunctionDef | ast.Lambda
    is_compiled: bool = False


class Script(Walk):
    """Statements that have been read. `results` is what the last gives, if it was reached."""

    def __init__(self, body: list[ast.stmt], names: Mapping[str, Any], work: Work) -> None:
        super().__init__(work, {})
        self.last = body[-1]
        self.wrappers = Wrappers(self.last, self.value)
        work.is_wrapped, work.has_derivative = self.wrappers.compares, self.wrappers.derives
        self._depth, self._has_inlined = 0, False
        self.inputs: dict[str, Tensor] = {}  # that have names, in the order given
        self.results: Sequence[Any] = ()
        self.body = body
        self.stopped: Call | None = None
        self._setting_nodes: dict[str, ast.stmt] = {}
        for name, value in names.items():
            self.bind(name, value)
        try:
            work.in_last_statement = False
            for statement in body[:-1]:
                self._earlier(statement)
            work.in_last_statement = True
            result = self._statement(self.last)
            self.results = result if isinstance(result, tuple | list) else [result]
            if result is None or result == ():  # of a function that only writes
                self.results = [call.result for call in work.calls if call.step.in_place][-1:]
        except Stopped as stop:
            self.stopped = stop.call
            work.worked_out.append(self.last)
        if not (work.calls or any(output.view for output in self.outputs)):
            raise Unread(self.last, "this line indexes no array", "Try one such as y = x[0, 1:].")

    def bind(self, name: str, value: Any) -> None:
        super().bind(name, value)
        if isinstance(value, Tensor) and value.call is None:
            self.inputs.pop(name, None)
            self.inputs[name] = value
            self.wrappers.map(name, value)

    def _earlier(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(value)) if name == "runs" or (
                isinstance(value, str)
            ):
                self.unused_words[name], self._setting_nodes[name] = value, node
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("view"), [viewed], [])):
                self.bind(name, self._view(viewed))
            case ast.Assign([target], value) if not is_brackets(target):
                with self.at(node):
                    self.assign(target, self._defined(path(target), value))
            case ast.AugAssign(target) if not is_brackets(target):
                self.assign(target, self._statement(node))
            case ast.FunctionDef(name, decorator_list=decorators):
                if any(not ast.unparse(each).startswith(_COMPILERS) for each in decorators):
                    raise Unread(decorators[0], "this decorator is not read")
                self.bind(name, Function(node, bool(decorators)))
            case ast.Expr(ast.Constant(str())):
                pass
            case ast.Expr(value):
                self._write(node, self.value(value))
            case _:
                self._statement(node)

    def _defined(self, name: str | None, node: ast.expr) -> Any:
        """What mentions no other array is how an operand is written down, and has no steps.

        A view with other strides keeps them, and so does an index made from a framework's range.
        """
        work = self.work
        names_read, calls, parts = work.array_names_read, len(work.calls), len(work.worked_out)
        work.is_defining = True
        value = self.value(node)
        work.is_defining = False
        if work.array_names_read > names_read or not isinstance(value, Tensor):
            return value
        is_range = program.root(value, work.calls).made_by
        if is_range and name not in ("x", *indexed_names(self.body, ())[1]):
            return value
        if (len(work.calls), len(work.worked_out)) == (calls, parts):
            return value
        if work.evaluates and layouts.layout_of(value) != "contiguous":
            return value
        operand = Tensor(value.array, value.known, is_numpys=value.is_numpys, varies=value.varies)
        del work.calls[calls:], work.worked_out[parts:]
        return operand

    def assign(self, target: ast.expr, value: Any) -> None:
        if not (isinstance(target, ast.Subscript) and is_brackets(target)):
            return super().assign(target, value)
        x, key = self.value(target.value), self.value(target.slice)
        self._written = indexing.write(self.work, x, key, value)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Lambda():
                return Function(node)
            case ast.Call(compiler, [compiled]) if path(compiler) in _COMPILERS:
                others = {keyword.arg for keyword in node.keywords} - {"fullgraph", "dynamic"}
                if others or not isinstance(function := self.value(compiled), Function):
                    raise Unread(node, "this is read with a function of the line, and no options")
                return Function(function.node, is_compiled=True)
            case ast.Call(ast.Lambda() | ast.Call() as callee):
                return self._inlined(node, self.value(callee))
            case ast.Call(ast.Name(name)) if isinstance(self.names.get(name), Function):
                return self._inlined(node, self.names[name])
        return super()._value(node)

    def _inlined(self, node: ast.Call, function: object) -> Any:
        if not isinstance(function, Function):
            raise Unread(node, "this call is not read")
        work, defined = self.work, function.node
        limits.within("the depth of calls", self._depth + 1, _DEEPEST)
        work.spend_items(8 * sum(1 for _ in ast.walk(defined)))
        given, parameters = self._each(node.args), [each.arg for each in defined.args.args]
        if node.keywords or len(given) != len(parameters):
            raise InputError(f"give each of its arguments by position: {', '.join(parameters)}")
        if function.is_compiled:
            given = list(map(self._compilers_input, given))
            work.worked_out += [call.node for call in work.calls]
        self._has_inlined = True
        outer = self.names, work.in_last_statement
        self.names = {**self.names, **dict(zip(parameters, given, strict=True))}
        work.in_last_statement, self._depth = False, self._depth + 1
        try:
            return self._returned(defined.body)
        finally:
            (self.names, work.in_last_statement), self._depth = outer, self._depth - 1
            if function.is_compiled:
                work.compiled = list(work.calls)

    def _compilers_input(self, given: Any) -> Any:
        """A view that was made outside a compiled function is one of its inputs."""
        if not (isinstance(given, Tensor) and given.call and (view := program.as_view(given))):
            return given
        made = program.sources(given)
        self.work.calls[:] = [call for call in self.work.calls if call not in made]
        view.name = given.name
        return view

    def _returned(self, body: ast.expr | list[ast.stmt]) -> Any:
        if isinstance(body, ast.expr):
            return self.value(body)
        for statement in body:
            if isinstance(statement, ast.Return):
                return statement.value and self.value(statement.value)
            self._earlier(statement)
        return None

    def _view(self, node: ast.expr) -> Tensor:
        work = self.work
        calls, evaluates, work.evaluates = len(work.calls), work.evaluates, True
        with self.at(node), suppress(Stopped):
            viewed = work.tensor(self.value(node))
            view = program.as_view(viewed)
            if view is viewed:
                view = program.view_input(viewed, viewed, ViewOf())
            if view is not None:
                del work.calls[calls:]
                work.evaluates = evaluates
                return view
        raise Unread(node, "a view is of an operand, by integers, slices, None and ...")

    def _write(self, node: ast.Expr, result: Any) -> None:
        """In the notation, a write that stands as a statement changes its target."""
        call = result.call if isinstance(result, Tensor) else None
        if call and call.step.in_place:
            return
        match node.value:
            case ast.Call(ast.Name() | ast.Attribute(ast.Subscript(ast.Attribute(_, "at")))):
                is_notation = True
            case other:
                is_notation = getattr(getattr(other, "func", None), "attr", "") == "set"
        operation = OPERATIONS.get(call.step.op) if call else None
        if not (call and is_notation and operation and operation.read):
            raise Unread(node, "this is no write that a program can make; name it, as in y = x[0]")
        with self.at(node):
            self.work.write_in_place(call)

    def _statement(self, node: ast.stmt) -> Any:
        """What a statement gives: its value, or after a write the array that was written."""
        match node:
            case ast.AugAssign(ast.Subscript(base, key) as target, symbol, value) if is_brackets(
                target
            ):
                x, entries, other = self.value(base), self.value(key), self.value(value)
                with self.at(node) as work:
                    return indexing.augment(work, x, entries, symbol, other)
            case ast.AugAssign(target, symbol, value):
                with self.at(node) as work:
                    old = self.value(target)
                    new = elementwise.operate(work, symbol, old, self.value(value))
                    is_array = isinstance(old, Tensor) and isinstance(new, Tensor)
                    is_mutable = is_array and (work.dialect != "jax" or work.is_guess)
                    return self.changed(old, new) if is_mutable else new
            case ast.Assign(targets, value):
                result = self._written = self.value(value)
                with self.at(node):
                    for each in targets:
                        self.assign(each, result)
                return self._written
            case ast.AnnAssign(target, _, ast.expr() as value):
                return self._statement(ast.copy_location(ast.Assign([target], value), node))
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

    @property
    def writes_early(self) -> bool:
        """Whether a statement before the last writes in place."""
        writes = [call.node for call in self.work.calls if call.step.in_place]
        return bool(writes) and not {*ast.walk(self.last)}.issuperset(writes)

    @property
    def writes_twice(self) -> bool:
        writes = [call for call in self.work.calls if call.step.in_place]
        return sum(OPERATIONS[call.step.op].read is not None for call in writes) > 1

    @property
    def outputs(self) -> Sequence[Tensor]:
        """The results, if steps give them all. Otherwise nothing."""
        if not all(isinstance(each, Tensor) and not each.is_new for each in self.results):
            return ()
        is_made = any(each.call or each.view for each in self.results)
        return self.results if is_made or self.writes_early or not self.work.worked_out else ()

    @property
    def is_program(self) -> bool:
        """Whether it is written as one, so that its steps stand even if they are undefined."""
        return (
            self._ends_in_names
            or bool(self.wrappers.calls)
            or self.writes_early
            or self.writes_twice
        )

    @property
    def _ends_in_names(self) -> bool:
        match self.last:
            case ast.Expr(ast.Name()):
                return bool(self.outputs)
            case ast.Expr(ast.Tuple(items)):
                return bool(self.outputs) and all(isinstance(item, ast.Name) for item in items)
        return False

    def lowered(self, outputs: Sequence[Tensor], calls: Sequence[Call] | None = None) -> Lowered:
        """The case that gives these outputs, by the steps among `calls`, or by any."""
        kept = list(outputs)
        if calls is None and not self.work.worked_out:
            kept += [call.result for call in self.work.calls if call.result.name]
        steps = program.needed(self.work.calls if calls is None else calls, kept)
        last_target = [call.source for call in steps[-1:] if call.step.in_place]
        if self._has_inlined and last_target == list(outputs) and program.is_one_call(steps):
            outputs = [steps[-1].result]  # a function that gives back what it has written to
        is_last = bool(steps) and [steps[-1].result] == list(outputs)
        if is_last and not self._ends_in_names and program.is_one_call(steps):
            return self.finished(program.one_call(steps[-1]))
        first = program.root(outputs[0], steps)
        if (x := self.inputs.get("x")) and self.is_program and not x.view:
            is_used = any(x in call.operands for call in steps)
            first = x if is_used or not self.work.worked_out else first
        if is_last and isinstance(steps[-1].node, ast.stmt):
            outputs = [first]
        return self.finished(program.program(steps, outputs, first, self.inputs))

    def finished(self, lowered: Lowered) -> Lowered:
        """The same under its transforms, and with its settings."""
        case = self.wrappers.wrap(self._hosted(lowered), lowered.inputs, self.inputs)
        if self.work.undocumented and case.is_one_call:
            case = replace(case, beside_eager=True, spelling=self.work.undocumented)
        elif self.work.undocumented:
            raise Unread(self.last, "a 0-d index in the place of a vector is read only by itself")
        if self.unused_words:
            case = replace(case, **self._settings())
        return Lowered(case, lowered.inputs, lowered.steps)

    def _hosted(self, lowered: Lowered) -> Case:
        """Beside a framework's array, one that `np` has made stays NumPy's."""
        case, inputs = lowered.case, list(lowered.case.program.inputs)
        sources = {call.source for call in lowered.steps}
        for number, (tensor, given) in enumerate(zip(lowered.inputs, inputs, strict=False)):
            if not tensor.is_numpys or lowered.inputs[0].is_numpys or not isinstance(given, Array):
                continue
            if tensor in sources:
                self.work.worked_out += [c.node for c in lowered.steps if c.source is tensor]
            else:
                inputs[number] = replace(given, place="numpy")
                case = replace(case, program=replace(case.program, inputs=tuple(inputs)))
        return case

    def _settings(self) -> dict[str, Any]:
        settings, levels = {}, {}
        for name, value in self.unused_words.items():
            node = self._setting_nodes[name]
            if name == "runs" and not (type(value) is int and 1 <= value <= 10_000):
                raise Unread(node, "runs goes from 1 to 10,000")
            if name in ("runs", "spelling"):
                settings[name] = value
                continue
            dimension, level = name.lower(), value.strip().lower()
            is_level = re.fullmatch(DIMENSION_NAME, dimension) and re.fullmatch(LEVEL_NAME, level)
            if dimension in RESERVED or not is_level:
                raise Unread(node, 'expected an array, or a level as in chunks = "ones"')
            levels[dimension] = level
        return {**settings, "levels": tuple(sorted(levels.items()))}
