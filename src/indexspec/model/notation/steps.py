"""Reading a program. Each indexing step is read as a single call, on stand-ins for results."""

import ast
from functools import cached_property
from typing import cast

from indexspec.model.case import SOURCE, Array, Case, Entry, Given, Ref, Step, ViewOf
from indexspec.model.notation.calls import Reader
from indexspec.model.notation.operands import integer, integers, operand
from indexspec.model.notation.syntax import Misread, arguments, constant, name_of
from indexspec.model.operations import MOVES, Elementwise, Move
from indexspec.model.programs import Builder

_SYMBOLS: dict[type, Elementwise] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Mod: "%",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.Eq: "==",
}
_MIRRORED: dict[Elementwise, Elementwise] = {"+": "+", "*": "*", "<": ">", ">": "<", "==": "=="}


class StepReader(Reader):
    def __init__(self, names: dict[str, Array]) -> None:
        super().__init__(names)
        self._results: list[tuple[Array, Ref]] = []

    @property
    def begun(self) -> bool:
        return bool(self._results)

    @cached_property
    def _builder(self) -> Builder:
        return Builder(super().source(ast.Name("x")))

    def case(self, body: list[ast.stmt]) -> Case:
        for statement in body[:-1]:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Call(ast.Name("view"), [node])):
                    self.names[name] = self._stand_in(self._builder.given(self._view(node)))
                case ast.Assign([ast.Name(name)], node) if self._is_computed(node):
                    self.names[name] = self._result(node)
                case ast.Assign([ast.Name("x")]) if self.begun:
                    raise Misread(statement, "x is defined once, before the first step")
                case ast.Assign([ast.Name()]):
                    self.define(statement)
                case _:
                    self._write(statement)
        outputs: list[Ref] = [SOURCE]
        match body[-1]:
            case ast.Expr(ast.Tuple([_, *_] as nodes)):
                outputs = [self._ref(self.source(node)) for node in nodes]
            case ast.Expr(node) | ast.Assign([ast.Name()], node):
                outputs = [self._ref(self.source(node))]
            case statement:
                self._write(statement)
        if not self.begun:
            raise Misread(body[-1], "expected an operation on x")
        return self._builder.case(*outputs)

    def _view(self, node: ast.expr) -> ViewOf:
        axes, key = None, cast(tuple[Entry, ...], ())
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "transpose":
            axes = tuple(n for argument in node.args for n in integers(argument))
            node = cast(ast.Attribute, node.func).value
        if isinstance(node, ast.Subscript):
            key, node = self.key(node.slice), node.value
        basic = tuple(entry for entry in key if not isinstance(entry, Array | ViewOf))
        if name_of(node) not in self.names or len(basic) < len(key):
            raise Misread(node, "a view is of an operand, by integers, slices, None and ...")
        base = self._ref(self.source(node))
        if not isinstance(base, Given):
            raise Misread(node, "a view is of an operand, and not of a result")
        return ViewOf(basic, axes, base.number)

    def _write(self, statement: ast.stmt) -> None:
        if not (call := self.operation(statement)).writes:
            raise Misread(statement, "the result of this step is lost; name it, as in y = x[0]")
        self._call(call, statement, in_place=True)

    def _is_computed(self, node: ast.expr) -> bool:
        inner = (
            child for child in ast.walk(node) if isinstance(child, ast.Name) and child is not node
        )
        return not isinstance(node, ast.Slice) and any(child.id in self.names for child in inner)

    def _known(self, array: Array | ViewOf) -> Ref | None:
        """A result, or the operand v, which keeps that name whatever it is first used as."""
        if array is self.names.get("v") and not any(result is array for result, _ in self._results):
            return self._builder.given(array, is_value=True)
        return next((ref for result, ref in self._results if result is array), None)

    def _ref(self, array: Array) -> Ref:
        return self._known(array) or self._builder.given(
            array, array.dtype not in ("int64", "bool")
        )

    def _stand_in(self, ref: Ref) -> Array:
        """A bare list that is written to it takes the dtype of x."""
        self._results.append((array := Array(self._builder.x.dtype, (1,)), ref))
        return array

    def _call(self, call: Case, node: ast.AST, in_place: bool = False) -> Array:
        return self._stand_in(self._builder.call(call, in_place, self._known))

    def _result(self, node: ast.expr) -> Array:
        self._builder  # noqa: B018 - x is what it was before the first step
        match node:
            case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]):
                step = self._elementwise(node, left, _SYMBOLS.get(type(symbol)), right)
            case ast.Attribute(base, "T"):
                step = Step("transpose", self._ref(self.source(base)))
            case ast.Call(function, [base, *rest], keywords) if name_of(function) in MOVES:
                step = self._move(name_of(function), base, ast.Call(function, rest, keywords))
            case ast.Call(ast.Attribute(base, method)) if method in MOVES:
                step = self._move(method, base, node)
            case _:
                return self._call(self.expression(node), node)
        return self._stand_in(self._builder.add(step))

    def _elementwise(
        self, node: ast.expr, left: ast.expr, symbol: Elementwise | None, right: ast.expr
    ) -> Step:
        def is_array(side: ast.expr) -> bool:
            return self._is_computed(side) or name_of(side) in self.names

        if symbol and not is_array(left):
            left, symbol, right = right, _MIRRORED.get(symbol), left
        if symbol is None:
            raise Misread(node, f"a step takes an array, then one of {' '.join(_SYMBOLS.values())}")
        x = self._ref(self.source(left))
        if is_array(right):
            return Step(symbol, x, value=self._ref(self.source(right)))
        if not isinstance(number := constant(right), int | float) or not abs(number) < 2**63:
            raise Misread(right, "expected an array's name or a finite real number here")
        return Step(symbol, x, value=number)

    def _move(self, name: str | None, base: ast.expr, call: ast.Call) -> Step:
        move: Move = next(known for known in MOVES if known == name)
        x = self._ref(self.source(base))
        if move == "flip":
            return Step(move, x, axis=integer(arguments(call, ("axis",), 1)["axis"]))
        if call.keywords or (move == "copy" and call.args):
            raise Misread(call, f"{move} takes no such argument")
        return Step(move, x, sizes=tuple(n for node in call.args for n in integers(node)))

    def source(self, node: ast.expr) -> Array:
        return self._result(node) if self._is_computed(node) else super().source(node)

    def entry(self, node: ast.expr) -> Entry:
        return self._result(node) if self._is_computed(node) else super().entry(node)

    def value(self, node: ast.expr, x: Array) -> Array | ViewOf:
        if self._is_computed(node):
            return self._result(node)
        return operand(node, self.names) if isinstance(node, ast.Name) else super().value(node, x)

    def alias(self, node: ast.expr) -> None:
        """Here a view of x is a step like any other."""
