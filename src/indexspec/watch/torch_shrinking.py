"""A graph that torch.compile gets wrong, cut down node by node and written as a script."""

import ast
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from indexspec.model import strides
from indexspec.model.contents import held
from indexspec.reading import program
from indexspec.reading.values import Tensor
from indexspec.watch import agreement, replays
from indexspec.watch.agreement import Disagreement, Shrunk
from indexspec.watch.graph_programs import Source
from indexspec.watch.torch_graphs import TorchGraph, copies, storage_of, warnings_ignored

# Each of these does a part of what the next does, and is quicker.
_STAGES = ("eager", "aot_eager")
_PERIOD = 17
_WRITTEN_OUT = 4096
_SCRIPT = """\
import math, operator
from math import inf, nan
import torch
from torch import device
torch._dynamo.config.capture_dynamic_output_shape_ops = True
torch._dynamo.config.capture_scalar_outputs = True

{function}

def inputs():
{inputs}

compiled = torch.compile(function, backend={backend!r}, dynamic=False)
"""
_REFUSAL = """\
try:
    function(*inputs())
except Exception as error:
    print("eager mode refuses it:", error)
try:
    got = compiled(*inputs())
except Exception as error:
    print("refused, as it should be:", error)
else:
    raise AssertionError(f"this should be refused, but gave {got!r}")
"""
_COMPARISON = """\
def run(call):
    given = inputs()
    return [each for each in (*call(*given), *given) if isinstance(each, torch.Tensor)]

got, expected = run(compiled), run(function)
torch.testing.assert_close(got, expected, equal_nan=True)
"""
_SHARING = """
def sharing(tensors):
    places = [each.untyped_storage().data_ptr() for each in tensors]
    return [places.index(place) for place in places]

assert sharing(got) == sharing(expected), "they share memory otherwise"
"""


@dataclass(frozen=True)
class _Attempt:
    graph: TorchGraph
    inputs: list[Any]  # on the CPU
    backend: Any

    def disagreement(self, limit: int) -> Disagreement | None:
        graph, torch = self.graph, self.graph.torch
        given = copies(torch, self.inputs, graph.device)
        captures = {"capture_dynamic_output_shape_ops": True, "capture_scalar_outputs": True}
        with suppress(Exception), torch._dynamo.config.patch(**captures), torch.no_grad():
            # A module of its own has code of its own, for which nothing has been compiled.
            module = torch.fx.GraphModule({}, graph.copied())
            outputs = torch.compile(module, backend=self.backend, dynamic=False)(*given)
            return agreement.compare(graph, self.inputs, given, outputs, limit, may_race=False)
        return None


@warnings_ignored()
def shrunk(
    graph: TorchGraph, inputs: list[Any], found: Disagreement, limit: int, deadline: float
) -> Shrunk:
    whole = attempt = _Attempt(graph, inputs, graph.compiler)
    # A stray index can harm a device, or end the process in a generated kernel.
    is_stray = found.clause == "mode.agreement"

    def shown_by(other: _Attempt) -> Disagreement | None:
        is_safe = not is_stray or (other.backend in _STAGES and graph.device.type == "cpu")
        again = other.disagreement(limit) if is_safe and time.monotonic() < deadline else None
        return again if again and again.clause == found.clause else None

    first = next((name for name in _STAGES if shown_by(replace(attempt, backend=name))), None)
    attempt = replace(attempt, backend=first or graph.compiler)
    size = max(len(_calls(attempt)) // 2, 1)
    while size and time.monotonic() < deadline:
        smaller = (other for other in _without_chunks(attempt, size) if shown_by(other))
        attempt, size = (other, size) if (other := next(smaller, None)) else (attempt, size // 2)
    neutral = replace(attempt, inputs=_neutral(attempt))
    shown = shown_by(neutral)
    is_own = not shown and _elements(attempt) <= _WRITTEN_OUT
    script = _script(attempt, first or graph.compiler_name, found, is_own)
    sources = [_source(each) for each in (attempt, whole) if _elements(each) <= replays.ELEMENTS]
    stage = first or graph.compiler_name
    return Shrunk(script, "python", stage, shown, is_own, list(filter(None, sources)))


def _calls(attempt: _Attempt) -> list[Any]:
    return [node for node in attempt.graph.module.graph.nodes if node.op.startswith("call_")]


def _elements(attempt: _Attempt) -> int:
    return sum(len(flat) for flat in _storages(attempt).values())


def _storages(attempt: _Attempt) -> dict[int, Any]:
    """The whole of each, as a vector."""
    tensors = (each for each in attempt.inputs if isinstance(each, attempt.graph.torch.Tensor))
    return {storage_of(each): each.new_empty(0).set_(each.untyped_storage()) for each in tensors}


def _without_chunks(attempt: _Attempt, size: int) -> Iterator[_Attempt]:
    """From the end. What a dropped node gave becomes an input, and what it took an output."""
    calls, torch = _calls(attempt), attempt.graph.torch
    values: dict[Any, Any] = {}
    with suppress(Exception):  # eager mode may refuse a node
        for node, value in attempt.graph.stepped(attempt.inputs):
            values[node] = value.clone() if isinstance(value, torch.Tensor) else value
    for stop in range(len(calls), 0, -size) if len(calls) > size else ():
        with suppress(KeyError):
            yield _without(attempt, {*calls[max(stop - size, 0) : stop]}, values)


def _without(attempt: _Attempt, dropped: set[Any], values: dict[Any, Any]) -> _Attempt:
    old, torch = attempt.graph.module.graph, attempt.graph.torch
    kept = [node for node in _calls(attempt) if node not in dropped]
    used = {operand for node in kept for operand in node.all_input_nodes}
    given = dict(zip((n for n in old.nodes if n.op == "placeholder"), attempt.inputs, strict=True))
    inputs = {
        n: given[n] if n in given else values[n] for n in old.nodes if n in used and n not in kept
    }
    if not all(isinstance(value, torch.Tensor | int | float) for value in inputs.values()):
        raise KeyError("an input is a tensor or a number")
    new = torch.fx.Graph()
    nodes = {node: new.placeholder(node.name) for node in inputs}
    for node in kept:
        nodes[node] = new.node_copy(node, nodes.__getitem__)
    ends = (
        n
        for n in kept
        if any(user.op == "output" for user in n.users) or (n.users and n not in used)
    )
    new.output(
        tuple(
            nodes[node]
            for node in ends
            if isinstance(values.get(node, torch.ones(1)), torch.Tensor)
        )
    )
    return replace(attempt, graph=attempt.graph.like(new), inputs=list(inputs.values()))


def _period(flat: Any) -> int:
    """Of the numbers that stand in for these, so that positions stay in range."""
    if flat.is_floating_point() or flat.is_complex() or not len(flat):
        return _PERIOD
    return max(int(flat.max()) + 1, 1)


def _neutral(attempt: _Attempt) -> list[Any]:
    torch = attempt.graph.torch
    made = replace(attempt, inputs=copies(torch, attempt.inputs, "cpu"))
    for flat in _storages(made).values():
        flat.copy_(torch.arange(len(flat)) % _period(flat))
    return made.inputs


def _function(attempt: _Attempt) -> ast.FunctionDef:
    """The graph's own code, without what frees each value."""
    function = next(
        n for n in ast.parse(attempt.graph.module.code).body if isinstance(n, ast.FunctionDef)
    )
    function.name, function.args.args = "function", function.args.args[1:]
    for parameter in function.args.args:
        parameter.annotation = None
    function.body = [node for node in function.body if not ast.unparse(node).endswith(" = None")]
    return function


def _script(attempt: _Attempt, backend: str, found: Disagreement, with_own_values: bool) -> str:
    lines, device = [], f"device={str(attempt.graph.device)!r}"
    names = {storage: f"memory{number}" for number, storage in enumerate(_storages(attempt))}
    for storage, flat in _storages(attempt).items():
        values = f"(torch.arange({len(flat)}, {device}) % {_period(flat)}).to({flat.dtype})"
        if with_own_values:
            values = f"torch.tensor({flat.tolist()}, dtype={flat.dtype}, {device})"
        lines.append(f"{names[storage]} = {values}")

    def view(given: Any) -> str:
        if not isinstance(given, attempt.graph.torch.Tensor):
            return repr(given)
        memory = names[storage_of(given)]
        if given.dtype != _storages(attempt)[storage_of(given)].dtype:
            memory += f".view({given.dtype})"
        return f"{memory}.as_strided{(tuple(given.shape), given.stride(), given.storage_offset())}"

    lines += ["return [", *(f"    {view(given)}," for given in attempt.inputs), "]"]
    inputs = "\n".join(f"    {line}" for line in lines)
    head = _SCRIPT.format(function=ast.unparse(_function(attempt)), inputs=inputs, backend=backend)
    if found.clause == "mode.agreement":
        return f"{head}\n{_REFUSAL}"
    return f"{head}\n{_COMPARISON}{_SHARING if found.clause == 'program.sharing' else ''}"


def _source(attempt: _Attempt) -> Source | None:
    """None if inputs share memory in a way that no key describes."""
    arguments: list[Any] = list(attempt.inputs)
    tensors = [(n, t) for n, t in enumerate(arguments) if isinstance(t, attempt.graph.torch.Tensor)]
    bases: dict[int, tuple[Tensor, strides.Strided]] = {}
    for number, tensor in sorted(tensors, key=lambda pair: -pair[1].numel()):
        view = strides.Strided(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())
        array = Tensor(held(attempt.graph.framework.download(tensor), strides.layout(view)))
        base, whole = bases.setdefault(storage_of(tensor), (array, view))
        if base is not array and (how := strides.view_between(whole, view)) is None:
            return None
        arguments[number] = (
            array if base is array or not how else program.view_input(array, base, how)
        )
    return Source(ast.unparse(_function(attempt)), "function", arguments)
