"""vmap and the derivatives that are functions of functions, around any spelling.

The outcome is a spelling again, so that a compiler or a backward pass can go round it in turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from indexspec.adapters.spelling import Call, Spelling
from indexspec.adapters.transforms import Step, plain
from indexspec.model.batches import batch_axis
from indexspec.model.case import Array, Case
from indexspec.model.code import function, let


@dataclass(frozen=True)
class FunctionTransforms:
    """Each takes the library first. `vmap` is spelled alike in all that have it."""

    # `contents.weights` for an array, made where that is, since this is traced too.
    weights: Callable[[Any, Any], Any]
    jvp: Callable[[Any, Any, Any, Any], Any]  # of a function, at a point, along a tangent
    vjp: Callable[[Any, Any, Any, Any], Any]  # likewise, with the function that gives weights

    def around(self, spelling: Spelling, case: Case, copy: Callable[..., Any]) -> Spelling:
        step = inner = plain(spelling)
        if spelling.in_place:

            def step(call: Call) -> Any:
                return inner(_with(call, [0], [let("y", copy(call.lib, call.x, None))]))

        if case.vmap_outside:
            step = self._derivative(step, case)
        if case.vmap:
            step = _mapped(step, case)
        if case.forward and not case.vmap_outside:
            step = self._derivative(step, case)
        return replace(spelling, call=step, in_place=False)

    def _derivative(self, step: Step, case: Case) -> Step:
        place, forward = 0 if case.grad == "x" else -1, case.forward
        weights, jvp, vjp = self.weights, self.jvp, self.vjp

        def derivative(call: Call) -> Any:
            leaf = _operands(call)[place]
            varied = function("varied", lambda operand: step(_with(call, [place], [operand])), leaf)
            if forward:
                return jvp(call.lib, varied, leaf, let("tangent", weights(call.lib, leaf)))
            return vjp(call.lib, varied, leaf, weights)

        return derivative


def pulled_back(lib: Any, vjp: Any, weights: Callable[[Any, Any], Any]) -> Any:
    """The gradient, from the result and pull-back that torch's or jax's `vjp` returns."""
    result, pull_back = let("y, pull_back", vjp)
    return pull_back(weights(lib, result))[0]


def _mapped(step: Step, case: Case) -> Step:
    stated = enumerate((case.x, *case.key, case.value))
    found = {
        n: batch_axis(operand)
        for n, operand in stated
        if isinstance(operand, Array) and operand.batch is not None
    }
    places, axes = list(found), tuple(found.values())

    def mapped(call: Call) -> Any:
        given = [_operands(call)[place] for place in places]
        member = function("member", lambda *members: step(_with(call, places, members)), *given)
        return call.lib.vmap(member, axes)(*given)

    return mapped


def _operands(call: Call) -> list[Any]:
    return [call.x, *call.entries, call.value]


def _with(call: Call, places: Sequence[int], given: Sequence[Any]) -> Call:
    arguments = _operands(call)
    for number, place in enumerate(places):
        arguments[place] = given[number]
    return Call(call.lib, call.case, arguments[0], tuple(arguments[1:-1]), arguments[-1])
