"""Reading what wraps a program's outputs: grad, jvp, vmap, host_reads and beside_eager."""

import ast
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from indexspec.model.batches import mapped_on
from indexspec.model.case import (
    COTANGENTS,
    Array,
    Case,
    Grad,
    Input,
    Jvp,
    Transform,
    Vmap,
    cotangent_of,
)
from indexspec.model.notation.operands import integer, word
from indexspec.model.notation.syntax import Misread, arguments, name_of

WRAPPERS = ("grad", "jvp", "vmap", "host_reads", "beside_eager")


def unwrapped(node: ast.expr) -> tuple[ast.expr, list[ast.Call]]:
    """What lies within the wrappers, and those, with the outermost first."""
    wrappers = []
    while isinstance(node, ast.Call) and node.args and getattr(node.func, "id", "") in WRAPPERS:
        wrappers.append(node)
        node = node.args[0]
    return node, wrappers


def wrapped(case: Case, wrappers: Sequence[ast.Call], names: Mapping[str, object]) -> Case:
    """The case under the wrappers. `names` holds the very objects that are its inputs."""
    inputs, transforms = list(case.program.inputs), list[Transform]()
    numbers = {
        name: number
        for number, given in reversed(list(enumerate(inputs)))
        for name, named in names.items()
        if named is given
    }
    level = sum(name_of(call.func) == "vmap" for call in wrappers)
    for call in wrappers:
        match name_of(call.func):
            case "host_reads":
                arguments(call, ("operation",), 1)
                case = replace(case, host_reads=True)
            case "beside_eager":
                arguments(call, ("operation",), 1)
                case = replace(case, beside_eager=True)
            case "vmap":
                level -= 1
                transforms.insert(0, _vmap(call, level, inputs, numbers, names))
            case _:
                if any(not isinstance(transform, Vmap) for transform in transforms):
                    raise Misread(call, "only first derivatives are specified")
                transforms.insert(0, _derivative(call, case, numbers))
    program = replace(case.program, inputs=tuple(inputs))
    case = replace(case, program=program, transforms=tuple(transforms))
    is_inner = isinstance(case.derivative, Grad) and not case.backward
    if case.vmaps and (case.host_reads or (is_inner and cotangent_of(case) != "dense")):
        raise Misread(wrappers[-1], "vmap takes a plain operation, or a plain grad or jvp of one")
    return case


def _derivative(call: ast.Call, case: Case, numbers: Mapping[str, int]) -> Grad | Jvp:
    forward = name_of(call.func) == "jvp"
    given = arguments(call, ("operation", "operand", *(() if forward else ("cotangent",))), 2)
    name, count = name_of(given["operand"]) or "", len(case.program.inputs)
    wrt = 0 if name == "x" else numbers.get(name, count)
    if name != "x" and not wrt and case.value is case.x:  # one array as the target and the value
        wrt = count - 1
    derivative: Grad | Jvp = Jvp(wrt) if forward else Grad(wrt)
    if "cotangent" in given:
        derivative = Grad(wrt, word(given["cotangent"], "cotangent", COTANGENTS))
    if not replace(case, transforms=(derivative,)).has_subject:
        raise Misread(call, "a gradient is taken for an operand that is a float array with a name")
    if len(case.program.outputs) > 1:
        raise Misread(call, "a derivative is of one output")
    return derivative


def _vmap(
    call: ast.Call,
    level: int,
    inputs: list[Input],
    numbers: Mapping[str, int],
    names: Mapping[str, object],
) -> Vmap:
    """Each mapped input becomes one member of its array."""
    sizes = set()
    if len(call.args) > 1 or not call.keywords:
        raise Misread(call, "vmap takes an operation and the axes to map, as in vmap(x[0], x=1)")
    for keyword in call.keywords:
        name, axis = keyword.arg or "", integer(keyword.value)
        if isinstance(names.get(name), Array) and name not in numbers:
            continue
        array = inputs[numbers[name]] if name in numbers else None
        if not isinstance(array, Array) or array.place != "device":
            raise Misread(keyword, "vmap maps an array on the device that has a name")
        if not -len(array.shape) <= axis < len(array.shape):
            raise Misread(keyword, f"an array of shape {array.shape} has no axis {axis}")
        axis, shape = axis % len(array.shape), list(array.shape)
        sizes.add(shape.pop(axis))
        member = mapped_on(replace(array, shape=tuple(shape)), level, axis)
        for number, given in enumerate(inputs):
            inputs[number] = member if given is array else given
    if not sizes:
        raise Misread(call, "the operation uses none of the mapped arrays")
    if len(sizes) > 1 or not 1 <= min(sizes) <= 1024:
        raise Misread(call, "the mapped axes must have one length, from 1 to 1,024")
    return Vmap(sizes.pop())
