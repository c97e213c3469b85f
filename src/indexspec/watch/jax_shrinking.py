"""A jaxpr that jax.jit gets wrong, cut down to the first equation that shows it."""

import ast
import linecache
import re
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from indexspec.model.contents import held
from indexspec.reading.values import Tensor
from indexspec.watch import agreement, replays
from indexspec.watch.agreement import Disagreement, Shrunk
from indexspec.watch.graph_programs import Source
from indexspec.watch.jax_graphs import JaxGraph


def shrunk(
    graph: JaxGraph, inputs: list[Any], found: Disagreement, limit: int, deadline: float
) -> Shrunk:
    jax, closed = graph.jax, graph.closed
    smallest, low, high = closed, 0, len(closed.jaxpr.eqns)
    while low < high and time.monotonic() < deadline:
        middle = (low + high) // 2
        with suppress(Exception):
            part = jax.make_jaxpr(_function(graph, _up_to(closed, middle)))(*inputs)
            smaller = JaxGraph(graph.framework, jax, part, [False] * len(inputs))
            if agreement.compare(
                smaller, inputs, inputs, jax.jit(_function(graph, part))(*inputs), limit
            ):
                smallest, high = part, middle
                continue
        low = middle + 1
    sources = [_source(graph, inputs)] if graph.elements <= replays.ELEMENTS else []
    return Shrunk(str(smallest.jaxpr), "text", "", None, False, list(filter(None, sources)))


def _up_to(closed: Any, last: int) -> Any:
    """The equations that one needs, with its results as the outputs."""
    jaxpr = closed.jaxpr
    outputs = [each for each in jaxpr.eqns[last].outvars if type(each).__name__ != "DropVar"]
    needed, kept = set(map(id, outputs)), list[Any]()
    for equation in reversed(jaxpr.eqns[: last + 1]):
        if not needed.isdisjoint(map(id, equation.outvars)):
            needed.update(map(id, equation.invars))
            kept.insert(0, equation)
    parts = {"constvars": jaxpr.constvars, "invars": jaxpr.invars, "outvars": outputs, "eqns": kept}
    return SimpleNamespace(jaxpr=SimpleNamespace(**parts), consts=closed.consts)


def _function(graph: JaxGraph, closed: Any) -> Any:
    return lambda *given: graph.core.eval_jaxpr(closed.jaxpr, closed.consts, *given)


def _source(graph: JaxGraph, inputs: list[Any]) -> Source | None:
    """That of the function which was traced. A case that is read from it is tried afresh."""
    place = re.fullmatch(r"\S+ at (.*):(\d+)", graph.closed.jaxpr.debug_info.func_src_info)
    if place is None:
        return None
    arguments = [Tensor(held(graph.framework.download(each))) for each in inputs]
    for node in ast.walk(ast.parse("".join(linecache.getlines(place[1])))):
        if isinstance(node, ast.Lambda) and node.lineno == int(place[2]):
            return Source(f"function = {ast.unparse(node)}", "function", arguments)
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            node.decorator_list = []
            if first == int(place[2]):
                return Source(ast.unparse(node), node.name, arguments)
    return None
