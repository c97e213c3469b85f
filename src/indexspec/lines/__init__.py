"""Lines of NumPy, torch and jax as people write them, lowered to cases of the notation.

A line is parsed and never run. `walk` goes through its tree, and looks each function up in `table`,
whose rows are in `indexing`, `arithmetic` and `shaping`.
"""

from collections.abc import Mapping
from contextlib import suppress

from indexspec.lines import lengths, reading
from indexspec.lines.given import Given
from indexspec.lines.reading import Reading
from indexspec.model import notation
from indexspec.model.case import Case
from indexspec.model.errors import InputError

__all__ = ["Given", "Reading", "case_of", "read", "runnable"]


def read(
    text: str, given: Given | None = None, choices: Mapping[str, str] | None = None
) -> Reading:
    given = given or Given()
    return reading.read(text, given, choices or {}, lengths.standing_in(text, given))


def case_of(text: str) -> Case:
    """The case of a text that gives its own operands, read as the notation where it can be."""
    with suppress(notation.NotationError):
        return notation.parse(text)
    return runnable(read(text))


def runnable(read: Reading) -> Case:
    if not read.known:
        raise InputError(
            "an operand is computed from arrays too large to work out here; give smaller shapes"
        )
    return read.case
