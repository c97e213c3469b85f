"""vmap and the derivatives that are functions of functions, around any spelling.

The outcome is a spelling again, so that a compiler or a backward pass can go round it in turn.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from indexspec.adapters.spelling import Call, Spelling
from indexspec.adapters.transforms import Step, plain
from indexspec.model.batches import batch_axis
from indexspec.model.case import Array, Case, Grad, Jvp, Vmap
from indexspec.model.code import function, let


@dataclass(frozen=True)
class FunctionTransforms:
    """Each takes the library first. `vmap` is spelled alike in all that have it."""

    # `contents.weights` for an array, made where that is, since this is traced too.
    weights: Callable[[Any, Any], Any]
    # These give the derivative and the result of a function, at a point.
    jvp: Callable[[Any, Any, Any, Any], tuple[Any, Any]]  # along a tangent
    vjp: Callable[[Any, Any, Any, Any], tuple[Any, Any]]  # with the function that gives weights

    def around(self, spelling: Spelling, case: Case, copy: Callable[..., Any]) -> Spelling:
        """A last backward pass is left to the adapter, which may run it outside a compiler."""
        transforms = case.transforms[:-1] if case.backward else case.transforms
        if not transforms:
            return spelling
        step = inner = plain(spelling)
        if spelling.in_place:

            def step(call: Call) -> Any:
                return inner(call.with_operands([0], [let("y", copy(call.lib, call.x, None))]))

        level = 0
        for transform in transforms:
            if isinstance(transform, Vmap):
                step, level = _mapped(step, case, level), level + 1
            else:
                step = self._derivative(step, case, transform)
        return replace(spelling, call=step, in_place=False)

    def _derivative(self, step: Step, case: Case, derivative: Grad | Jvp) -> Step:
        place, forward = case.flat.places[derivative.wrt], isinstance(derivative, Jvp)
        weights, jvp, vjp = self.weights, self.jvp, self.vjp

        def derived(call: Call) -> Any:
            leaf = call.operands[place]
            varied = function("varied", lambda v: step(call.with_operands([place], [v])), leaf)
            if forward:
                return jvp(call.lib, varied, leaf, let("tangent", weights(call.lib, leaf)))
            return vjp(call.lib, varied, leaf, weights)

        return derived


def pushed_forward(jvp: Any) -> tuple[Any, Any]:
    """The derivative and the result, from what a framework's `jvp` returns."""
    result, derivative = let("y, dy", jvp)
    return derivative, result


def pulled_back(lib: Any, vjp: Any, weights: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """The gradient and the result, from what torch's or jax's `vjp` returns."""
    result, pull_back = let("y, pull_back", vjp)
    return pull_back(weights(lib, result))[0], result


def _mapped(step: Step, case: Case, level: int) -> Step:
    found = {
        place: axis
        for place, given in zip(case.flat.places, case.program.inputs, strict=True)
        if isinstance(given, Array) and (axis := batch_axis(given, level)) is not None
    }
    places, axes = list(found), tuple(found.values())

    def mapped(call: Call) -> Any:
        given = [call.operands[place] for place in places]
        member = function("member", lambda *each: step(call.with_operands(places, each)), *given)
        return call.lib.vmap(member, axes)(*given)

    return mapped
