"""From a Case and a spelling to the Script of DJL calls."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from indexspec.adapters.djl import keys
from indexspec.adapters.djl.script import (
    MANAGER,
    Binding,
    Constant,
    Expression,
    Name,
    Script,
    Statement,
    data_type,
    float_text,
    numbers,
)
from indexspec.adapters.djl.spellings import Call
from indexspec.adapters.spelling import Spelling
from indexspec.model.case import Array, Case, ViewOf
from indexspec.model.contents import WEIGHT_PERIOD, contents
from indexspec.model.layout import view_of

X, V, GOT = Name("x"), Name("v"), Name("got")
ONE = Constant("int", "1")


def script(case: Case, spelling: Spelling) -> Script:
    indices = _index_names()
    operands = [
        _binding(next(indices) if role == "index" else role[0], array)
        for role, array in case.arrays()
    ]
    given = (binding.name for binding in operands[1:])
    copied = bool(case.grad) and spelling.in_place
    # Autograd refuses a write in place to a leaf, and duplicate() would leave the graph.
    x = Name("y") if copied else X
    arrays = [
        _part(x, entry) if isinstance(entry, ViewOf) else next(given)
        for entry in case.key
        if isinstance(entry, Array | ViewOf)
    ]
    call = spelling.call(Call(case, x, tuple(arrays), _value(case, x)))
    statements = [Statement(X.call("mul(Number)", ONE), "y")] if copied else []
    result = x if spelling.in_place else Name("y") if case.grad else GOT
    statements.append(Statement(call, None if spelling.in_place else result.name))
    if case.grad:
        statements, result = _differentiated(case, statements, result), GOT
    return Script(tuple(operands), tuple(statements), result.name, result == X)


def _index_names() -> Iterator[str]:
    yield from "ijk"
    yield from (f"i{number}" for number in count(4))


def _binding(name: str, array: Array) -> Binding:
    view = view_of(array.shape, array.layout)
    buffer = Name(f"{name}Buffer")
    made: Expression = buffer
    if view.key is not None:
        made = keys.read(made, view.key)
    if view.axes is not None:
        made = made.call("transpose(int...)", numbers("int...", view.axes))
    if view.broadcast is not None:
        made = made.call("broadcast(Shape)", numbers("Shape", view.broadcast))
    return Binding(name, None) if made is buffer else Binding(buffer.name, Statement(made, name))


def _part(x: Name, alias: ViewOf) -> Expression:
    return keys.read(x, alias.key) if alias.key else x


def _value(case: Case, x: Name) -> Expression:
    if isinstance(case.value, ViewOf):
        return _part(x, case.value)
    if case.value is None or case.value.place != "python":
        return V
    return _number(contents(case.value).item(), case.x.dtype)


def _number(number: bool | int | float, target: str) -> Expression:
    """The literal that a Java programmer would write: of the target's own type, if that fits."""
    if isinstance(number, bool):
        return MANAGER.call("create(boolean)", Constant("boolean", str(number).lower()))
    if isinstance(number, float):
        with np.errstate(over="ignore"):
            exact = number != number or float(np.float32(number)) == number
        return Constant("float" if target == "float32" and exact else "double", float_text(number))
    if target == "int8" and -(2**7) <= number < 2**7:
        return Constant("byte", str(number))
    narrow = target != "int64" and -(2**31) <= number < 2**31
    return Constant("int" if narrow else "long", str(number))


def _differentiated(case: Case, forward: list[Statement], y: Name) -> list[Statement]:
    subject, collector = X if case.grad == "x" else V, Name("collector")
    # The same as `contents.weights`, for a result whose shape only DJL may say.
    weights = (
        MANAGER.call("arange(float)", y.call("size()"))
        .call("mod(Number)", Constant("int", str(WEIGHT_PERIOD)))
        .call("add(Number)", ONE)
        .call("toType(DataType, boolean)", data_type(case.x.dtype), Constant("boolean", "false"))
        .call("reshape(Shape)", y.call("getShape()"))
    )
    loss = y.call("mul(NDArray)", Name("weights")).call("sum()")
    start = MANAGER.call("getEngine()").call("newGradientCollector()")
    return [
        Statement(subject.call("setRequiresGradient(boolean)", Constant("boolean", "true"))),
        Statement(start, collector.name, "GradientCollector"),
        *forward,
        Statement(weights, "weights"),
        Statement(collector.call("backward(NDArray)", loss)),
        Statement(collector.call("close()")),
        Statement(subject.call("getGradient()"), GOT.name),
    ]
