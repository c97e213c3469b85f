"""From text to a case or an operand."""

import ast
from collections.abc import Mapping

from msgspec.structs import replace

from indexspec.model.case import Array, Case
from indexspec.model.notation.calls import Reader
from indexspec.model.notation.operands import operand
from indexspec.model.notation.steps import StepReader
from indexspec.model.notation.syntax import Misread, NotationError, pointing, statements
from indexspec.model.notation.transforms import unwrapped, wrapped


def parse(text: str, operands: Mapping[str, Array] | None = None) -> Case:
    """Read a case. `operands` are arrays that the text may use without defining them."""
    with pointing(text) as cleaned:
        body = statements(cleaned)
        if not body:
            raise NotationError("expected an operation on x, such as x[0]", text)
        wrappers: list[ast.Call] = []
        if isinstance(last := body[-1], ast.Expr):
            last.value, wrappers = unwrapped(last.value)
        reader: Reader = Reader(dict(operands or {}))
        try:
            case = reader.case(body)
        except Misread as fault:
            reader = steps = StepReader(dict(operands or {}))
            try:
                case = steps.case(body)
            except Misread as other:
                raise (other if steps.begun else fault) from None
        return replace(wrapped(case, wrappers, reader.names), **reader.settings)


def parse_array(text: str) -> Array:
    """Read one operand, such as `[[1, 2], [3, 4]]` or `eye(5)`."""
    with pointing(text) as cleaned:
        match statements(cleaned):
            case [ast.Expr(node)]:
                return operand(node, {})
        raise NotationError("expected one array, such as [1, 2] or eye(3)", text)
