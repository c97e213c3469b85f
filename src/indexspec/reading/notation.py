"""Cases as the Python that a person would type."""

import ast
from collections.abc import Mapping

from indexspec.model.case import Array, Case
from indexspec.reading.dialects import dialect_of
from indexspec.reading.printer import (
    described,
    expression,
    key_text,
    output_name,
    ref_name,
    show,
    step_text,
    text,
)
from indexspec.reading.scripts import body_of
from indexspec.reading.source import NotationError, Unread, pointing, statements
from indexspec.reading.statements import Script
from indexspec.reading.values import Tensor, Work, stored
from indexspec.reading.walk import Walk

__all__ = [
    "NotationError",
    "described",
    "expression",
    "key_text",
    "output_name",
    "parse",
    "parse_array",
    "ref_name",
    "show",
    "step_text",
    "text",
]


def parse(text: str, operands: Mapping[str, Array] | None = None) -> Case:
    """The steps as they are written. `operands` are arrays that the text need not define."""
    with pointing(text) as cleaned:
        body = body_of(cleaned)
        work = Work({}, dialect_of(body), evaluates=False)
        script = Script(body, {name: Tensor(a) for name, a in (operands or {}).items()}, work)
        if not script.outputs:
            raise Unread(script.last, "no step of a program gives this")
        lowered = script.lowered(script.outputs)
        for tensor in (tensor for tensor in lowered.inputs if not (tensor.known or tensor.view)):
            raise Unread(tensor.node or script.last, "the values of this are not worked out")
        return lowered.case.map_arrays(stored)


def parse_array(text: str) -> Array:
    """Read one operand, such as `[[1, 2], [3, 4]]` or `eye(5)`."""
    with pointing(text) as cleaned:
        match statements(cleaned):
            case [ast.Expr(node)]:
                walk = Walk(Work({}, evaluates=False), {})
                with walk.at(node) as work:
                    return stored(work.tensor(walk.value(node)).array)
        raise NotationError("expected one array, such as [1, 2] or eye(3)", text)
