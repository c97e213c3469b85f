"""What wraps a program's outputs: grad, jvp, vmap, host_reads and beside_eager."""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from indexspec.model.batches import mapped_on
from indexspec.model.case import COTANGENTS, Case, Grad, Jvp, Transform, Vmap, cotangent_of
from indexspec.model.dtypes import KINDS
from indexspec.model.errors import unknown
from indexspec.reading.source import Unread, path
from indexspec.reading.values import LacksValues, Tensor, stored

_WRAPPERS = ("grad", "jvp", "vmap", "host_reads", "beside_eager")
_MAPPERS = ("vmap", "torch.vmap", "torch.func.vmap", "jax.vmap")


def _name(node: ast.expr) -> str:
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) and node.args else ""


def _as_notation(node: ast.expr) -> ast.expr:
    """A framework's `vmap(f, axes)(a, b)` is `vmap(f(a, b), a=0, b=1)`."""
    match node:
        case ast.Call(ast.Call(mapper, [function, *rest], options), given, []) if (
            path(mapper) in _MAPPERS
        ):
            stated = [*rest, *(o.value for o in options if o.arg in ("in_dims", "in_axes"))]
            axes = stated[0] if stated else ast.Constant(0)
            each = axes.elts if isinstance(axes, ast.Tuple | ast.List) else [axes] * len(given)
            if len(stated) > 1 or len(stated) < len(rest + options) or len(each) != len(given):
                raise Unread(node, "this is read with an axis for each argument, and no options")
            mapped = [
                ast.keyword(path(argument), axis)
                for argument, axis in zip(given, each, strict=True)
                if ast.unparse(axis) != "None"
            ]
            new = ast.Call(ast.Name("vmap"), [ast.Call(function, given, [])], mapped)
            return ast.fix_missing_locations(ast.copy_location(new, node))
    return node


class Wrappers:
    def __init__(self, last: ast.stmt, value: Callable[[ast.expr], Any]) -> None:
        """Takes them off the last statement. `value` reads their options."""
        self.calls: list[ast.Call] = []  # the outermost first
        while isinstance(last, ast.Expr | ast.Assign):
            last.value = _as_notation(last.value)
            if _name(last.value) not in _WRAPPERS:
                break
            assert isinstance(last.value, ast.Call)
            self.calls.append(last.value)
            last.value = last.value.args[0]
        self._value = value
        self._vmaps = [call for call in self.calls if _name(call) == "vmap"]
        self._lengths: dict[ast.keyword, tuple[Tensor, int]] = {}

    @property
    def compares(self) -> bool:
        """Whether there is a mode to set beside eager mode's single calls."""
        return any(_name(call) in ("vmap", "beside_eager") for call in self.calls)

    @property
    def derives(self) -> bool:
        return any(_name(call) in ("grad", "jvp") for call in self.calls)

    def map(self, name: str, tensor: Tensor) -> None:
        """Make an input one member of each batch that maps it, as the steps will see it."""
        if any(tensor is mapped for mapped, _ in self._lengths.values()):
            return
        if self._vmaps and tensor.view:
            tensor.content = LacksValues("a view has no shape or values of its own under vmap")
        for level, call in zip(reversed(range(len(self._vmaps))), self._vmaps, strict=True):
            for keyword in (keyword for keyword in call.keywords if keyword.arg == name):
                if tensor.view or tensor.array.place != "device":
                    raise Unread(keyword, "vmap maps an array on the device that is no view")
                axis, shape = self._value(keyword.value), list(tensor.shape)
                if type(axis) is not int or not -len(shape) <= axis < len(shape):
                    raise Unread(keyword, f"an array of shape {tensor.shape} has no such axis")
                axis %= len(shape)
                self._lengths[keyword] = tensor, shape.pop(axis)
                member = replace(stored(tensor.array), shape=tuple(shape))
                tensor.content = mapped_on(member, level, axis)

    def wrap(self, case: Case, inputs: Sequence[Tensor], named: Mapping[str, Tensor]) -> Case:
        """`inputs` are what the case's own were made from, and `named` is every named input."""
        for call in reversed(self.calls):
            transform: Transform
            match _name(call):
                case "host_reads" | "beside_eager" as option:
                    if call.args[1:] or call.keywords:
                        raise Unread(call, f"{option} takes only an operation")
                    case = replace(case, **{option: True})
                    continue
                case "vmap":
                    transform = self._vmap(call, inputs)
                case _:
                    transform = self._derivative(call, case, inputs, named)
            case = replace(case, transforms=(*case.transforms, transform))
        is_inner = isinstance(case.derivative, Grad) and not case.backward
        if case.vmaps and (case.host_reads or (is_inner and cotangent_of(case) != "dense")):
            raise Unread(
                self.calls[-1], "vmap takes a plain operation, or a plain grad or jvp of one"
            )
        return case

    def _vmap(self, call: ast.Call, inputs: Sequence[Tensor]) -> Vmap:
        if call.args[1:] or not call.keywords:
            raise Unread(call, "vmap takes an operation and the axes to map, as in vmap(x[0], x=1)")
        for tensor in (tensor for tensor in inputs if not (tensor.known or tensor.view)):
            raise Unread(tensor.node or call, "no step of a program does this for each member yet")
        for keyword in (keyword for keyword in call.keywords if keyword not in self._lengths):
            raise Unread(keyword, "vmap maps an array on the device that has a name")
        mapped = (self._lengths[keyword] for keyword in call.keywords)
        lengths = {length for tensor, length in mapped if tensor in inputs}
        if not lengths:
            raise Unread(call, "the operation uses none of the mapped arrays")
        if len(lengths) > 1 or not 1 <= min(lengths) <= 1024:
            raise Unread(call, "the mapped axes must have one length, from 1 to 1,024")
        return Vmap(lengths.pop())

    def _derivative(
        self, call: ast.Call, case: Case, inputs: Sequence[Tensor], named: Mapping[str, Tensor]
    ) -> Grad | Jvp:
        names = ("operand",) if _name(call) == "jvp" else ("operand", "cotangent")
        given = dict(zip(names, call.args[1:], strict=False))
        given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        count = len(call.args) - 1 + len(call.keywords)
        if "operand" not in given or given.keys() - names or count > len(given):
            raise Unread(call, f"{_name(call)} takes an operation, then {' and '.join(names)}")
        if case.derivative:
            raise Unread(call, "only first derivatives are specified")
        if len(case.program.outputs) > 1:
            raise Unread(call, "a derivative is of one output")
        subject = named.get(path(given["operand"]) or "")
        for tensor in inputs:
            if tensor.worked_out and tensor is not subject and KINDS[tensor.array.dtype] in "fc":
                raise Unread(
                    tensor.node or call, "no step of a program gives this a derivative yet"
                )
        wrt = inputs.index(subject) if subject in inputs else len(inputs)
        cotangent = self._value(given["cotangent"]) if "cotangent" in given else "dense"
        if cotangent not in COTANGENTS:
            raise Unread(given["cotangent"], unknown("cotangent", str(cotangent), COTANGENTS))
        derivative: Grad | Jvp = Jvp(wrt) if _name(call) == "jvp" else Grad(wrt, cotangent)
        if not replace(case, transforms=(derivative,)).has_subject:
            raise Unread(
                call, "a gradient is taken for an operand that is a float array with a name"
            )
        return derivative
