"""The clause index, read from the specification's own text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from types import MappingProxyType
from typing import Literal, TypeVar, get_args

from indexspec.model.errors import InputError, unknown
from indexspec.model.standard import SECTIONS

Level = Literal["MUST", "SHOULD", "MAY"]
Relation = Literal["same", "stricter", "silent", "contrary"]
# On every case with such an outcome, or else where the reference names the clause.
Occasion = Literal["result", "write", "refusal", "refused-write", "named"]

SPEC = Path(__file__).parent.parent / "spec"
CHAPTERS = (
    "terms",
    "levels",
    "basic",
    "arrays",
    "masks",
    "mixed",
    "indexers",
    "coercion",
    "bounds",
    "writes",
    "reductions",
    "results",
    "selection",
    "tiling",
    "one_hot",
    "views",
    "joins",
    "dynamic",
    "devices",
    "gradients",
    "batches",
    "programs",
    "supporting",
    "definition",
    "notation",
    "array_api",
)
ID = r"[a-z][a-z0-9-]*\.[a-z][a-z0-9-]*"

_OPTIONS = {"title", "level", "array-api", "optional", "choices", "judged"}
_DIRECTIVE = re.compile(r"^:::\{clause\} *(.*?)\n(.*?)^:::$", re.MULTILINE | re.DOTALL)
_OPTION = re.compile(r"^:([a-z-]+): *(.*)$", re.MULTILINE)
_BODY = re.compile(
    r"(?P<options>(?::[^\n]*\n)+)\n(?P<text>.+?)\n\n\*\*Reason\.\*\* (?P<reason>.+?)\n"
    r"(?:\n```python\n(?P<listing>.*?)\n```\n)?",
    re.DOTALL,
)

T = TypeVar("T")


@dataclass(frozen=True)
class Clause:
    id: str
    chapter: str
    title: str
    level: Level
    optional: bool  # a feature that a profile may declare unsupported
    choices: tuple[str, ...]  # the first is the default
    array_api: Relation
    judged: Occasion | None  # for a rule on more than the values, which the judge itself checks
    text: str
    reason: str
    listing: str  # the examples as they are printed
    array_api_section: str | None = None  # the heading under which the standard says so
    context: str = ""  # the glossary, and the openings of its chapter and its section

    @property
    def array_api_url(self) -> str | None:
        return SECTIONS.get(self.array_api_section or "")

    @cached_property
    def checksum(self) -> str:
        """Changes with what is required, and not with line breaks, the reason or the examples."""
        required = [self.level, str(self.optional), *self.choices, self.text, self.context]
        return sha256(" ".join(" ".join(required).split()).encode()).hexdigest()[:16]


@cache
def clauses() -> Mapping[str, Clause]:
    """Every clause by its id, in the order of the text."""
    return MappingProxyType(read_spec(SPEC))


def clause(id: str) -> Clause:
    if id not in clauses():
        raise InputError(unknown("clause", id, clauses()))
    return clauses()[id]


@cache
def judged_on(*occasions: Occasion) -> frozenset[str]:
    return frozenset(clause.id for clause in clauses().values() if clause.judged in occasions)


def read_spec(folder: Path) -> dict[str, Clause]:
    index: dict[str, Clause] = {}
    texts = {chapter: (folder / f"{chapter}.md").read_text("utf-8") for chapter in CHAPTERS}
    glossary = texts["terms"].partition("## Glossary")[2].partition("\n## ")[0]
    for chapter, text in texts.items():
        for found in read_chapter(text, chapter, glossary):
            if index.setdefault(found.id, found) is not found:
                raise InputError(f"{chapter}.md defines {found.id} a second time")
    return index


def read_chapter(markdown: str, chapter: str, glossary: str = "") -> Iterator[Clause]:
    sections = markdown.split("\n## ")
    openings = [section.partition(":::{clause}")[0].partition("\n")[2] for section in sections]
    directives = [
        (id, body, "\n".join(dict.fromkeys([glossary, openings[0], opening])))
        for section, opening in zip(sections, openings, strict=True)
        for id, body in _DIRECTIVE.findall(section)
    ]
    if len(directives) != markdown.count(":::{clause}"):
        raise InputError(f"{chapter}.md has a clause that does not end with a line of `:::`")
    for id, body, context in directives:
        where = f"{chapter}.md, clause {id}"
        parts = _BODY.fullmatch(body)
        if not parts or not re.fullmatch(ID, id):
            raise InputError(f"{where}: expected an id, options, text, **Reason.** and examples")
        options = dict(_OPTION.findall(parts["options"]))
        if "title" not in options or options.keys() - _OPTIONS:
            raise InputError(f"{where}: expected a title, and only {', '.join(sorted(_OPTIONS))}")
        relation, _, section = options.get("array-api", "").partition(", ")
        yield Clause(
            id,
            chapter,
            options["title"],
            _one_of(get_args(Level), options.get("level"), f"{where}: level"),
            "optional" in options,
            tuple(options.get("choices", "").replace(",", " ").split()),
            _one_of(get_args(Relation), relation, f"{where}: array-api"),
            _one_of((*get_args(Occasion), None), options.get("judged"), f"{where}: judged"),
            parts["text"],
            parts["reason"],
            parts["listing"] or "",
            _one_of((*SECTIONS, None), section or None, f"{where}: the section of the standard"),
            context,
        )


def _one_of(names: tuple[T, ...], given: str | None, what: str) -> T:
    for name in names:
        if name == given:
            return name
    raise InputError(f"{what} must be one of {', '.join(map(str, names))}")


# The first choice of each clause is NumPy's, and the default.
CHOICES = {clause.id: clause.choices for clause in clauses().values() if clause.choices}
