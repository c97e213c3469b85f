"""Where the reference, or the gate's judge, applies each clause."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from indexspec.model.clauses import clauses
from specsite.site import ROOT

# The judge applies the clauses about side effects, which no result can show.
_JUDGE = ROOT / "src" / "indexspec" / "judging" / "judge.py"
_APPLYING = ("apply", "choose", "undefined", "Refusal")


@dataclass(frozen=True)
class Place:
    file: Path
    function: str
    line: int
    applies: bool  # rather than merely names the clause

    @property
    def page(self) -> str:
        return page(self.file)


def files() -> list[Path]:
    return [*sorted((ROOT / "reference").glob("[!_]*.py")), _JUDGE]


def page(file: Path) -> str:
    return f"code/{file.parent.name}/{file.stem}"


def _mentions(file: Path) -> Iterator[tuple[str, Place]]:
    for top in ast.parse(file.read_text("utf-8")).body:
        function = top.name if isinstance(top, ast.FunctionDef | ast.ClassDef) else ""
        applied = {
            inner
            for node in ast.walk(top)
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_APPLYING)
            for argument in node.args[:1]
            for inner in ast.walk(argument)
        }
        for node in ast.walk(top):
            match node:
                case ast.Constant(str(id)) if id in clauses():
                    yield id, Place(file, function, node.lineno, node in applied)


@cache
def places() -> Mapping[str, Sequence[Place]]:
    """By clause id, the most telling place first."""
    found: dict[str, list[Place]] = {}
    for file in files():
        for id, place in _mentions(file) if file.stem != "definition" else ():
            found.setdefault(id, []).append(place)
    for id, listed in found.items():
        chapter = clauses()[id].chapter
        listed.sort(key=lambda p: (not p.applies, p.file.stem != chapter, not p.function, p.line))
    return found
