"""The examples of a clause: operations, each with its outcome written in a comment."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from msgspec.structs import replace

from indexspec.model.case import Case, Shape
from indexspec.model.clauses import Clause, clauses
from indexspec.model.errors import InputError
from indexspec.model.stored import encode
from indexspec.reading.notation import parse

_UNDER = re.compile(r"under ([a-z0-9=., -]+): ")
_REFUSED = re.compile(r"refused \((\w+)\)(?: by (\S+))?")


@dataclass(frozen=True)
class Expected:
    """An outcome as the text gives it. What the text leaves out is None."""

    results: tuple[str, ...] = ()  # arrays in the notation; any one is right
    shape: Shape | None = None
    dtype: str | None = None
    view: bool | None = None
    error: str | None = None  # the class of a refusal
    refused_by: str | None = None
    undefined: bool = False

    @property
    def rejects(self) -> bool:
        """Whether a refusal is the only permitted outcome."""
        return self.error is not None and not self.results and self.shape is None


@dataclass(frozen=True)
class Example:
    setup: tuple[str, ...]  # the lines above it that name operands
    operation: str
    outcome: str  # as written, without the choices
    choices: Mapping[str, str]
    expected: Expected

    @cached_property
    def case(self) -> Case:
        return parse("\n".join([*self.setup, self.operation]))


@cache
def examples_of(clause: Clause) -> tuple[Example, ...]:
    return tuple(_read(clause.listing, clause.id))


def printing(case: Case) -> tuple[str, ...]:
    """The clauses that print the case as an example, under no particular choice."""
    return _printed().get(encode(replace(case, spelling=None, name=None, levels=())), ())


@cache
def _printed() -> dict[bytes, tuple[str, ...]]:
    found: dict[bytes, tuple[str, ...]] = {}
    for clause in clauses().values():
        plain = (example for example in examples_of(clause) if not example.choices)
        for text in {encode(example.case) for example in plain}:
            found[text] = (*found.get(text, ()), clause.id)
    return found


def _read(listing: str, clause: str) -> Iterator[Example]:
    """A line with a comment is an example, and a line that is only a comment continues it."""
    setup: tuple[str, ...] = ()
    for line in re.sub(r"\n *#", " ", listing).splitlines():
        code, marked, comment = line.partition("#")
        if not marked:
            setup += (code,) if code else ()
            continue
        outcome, choices = " ".join(comment.replace("#", " ").split()), {}
        if under := _UNDER.match(outcome):
            outcome = outcome[under.end() :]
            for setting in under[1].split(", "):
                owner, _, choice = setting.rpartition("=")
                choices[owner or clause] = choice
        yield Example(setup, code.strip(), outcome, choices, _expected(outcome, clause))


def _expected(outcome: str, clause: str) -> Expected:
    results: list[str] = []
    shape = dtype = view = error = refused_by = None
    for part in re.split(r"; | or ", outcome):
        if refused := _REFUSED.fullmatch(part):
            error, refused_by = refused[1], refused[2] or clause
        elif re.fullmatch(r"shape \([\d, ]*\)", part):
            shape = tuple(map(int, re.findall(r"\d+", part)))
        elif part.startswith("dtype "):
            dtype = part.removeprefix("dtype ")
        elif part in ("view", "copy"):
            view = part == "view"
        elif re.match(r"[\[(\d-]|True|False|nan|inf|array", part):
            results.append(part)
        elif outcome != "undefined":
            raise InputError(f"{clause}: cannot read {part!r} as an example's outcome")
    return Expected(tuple(results), shape, dtype, view, error, refused_by, outcome == "undefined")
