"""Cases as the Python that a person would type. Text is parsed, never evaluated."""

from indexspec.model.notation.parser import parse, parse_array
from indexspec.model.notation.printer import (
    described,
    expression,
    key_text,
    output_name,
    ref_name,
    show,
    text,
)
from indexspec.model.notation.syntax import NotationError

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
    "text",
]
