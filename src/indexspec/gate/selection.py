"""From the user's options to the cases that a run is asked for."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from indexspec import corpus
from indexspec.corpus import fuzz
from indexspec.model import files, notation
from indexspec.model.case import TIERS, Case, Record, Tier, case_id, digest, form
from indexspec.model.clauses import clauses
from indexspec.model.errors import InputError, unknown
from indexspec.model.own_dimensions import Dimensions, at_drawn_levels, at_every_level
from indexspec.report.schema import Selection
from indexspec.report.wording import counted


class CaseFile(Record, frozen=True):
    format: int
    cases: tuple[Case, ...]


@dataclass(frozen=True)
class Selected:
    """One pytest item."""

    name: str
    cases: Callable[[], Iterable[Case]]


def matching_clauses(globs: Sequence[str]) -> frozenset[str] | None:
    """`mask` stands for `mask.*`. A glob that matches nothing is an error."""
    found: set[str] = set()
    for glob in globs:
        wanted = glob.strip().lower()
        own = [c for c in clauses() if fnmatchcase(c, wanted) or c.startswith(f"{wanted}.")]
        if not own:
            raise InputError(unknown("clause", glob, clauses()))
        found.update(own)
    return frozenset(found) if globs else None


def parts(
    selection: Selection,
    forms: int | None,
    fuzz_seconds: float | None,
    dimensions: Dimensions,
) -> list[Selected]:
    if fuzz_seconds is not None:
        assert selection.seed is not None
        return [Selected("fuzz", partial(_searched, selection.seed, fuzz_seconds, dimensions))]
    if selection.tier is None:
        return _given(selection.cases, dimensions)
    return [
        Selected(family.name, partial(_crossed, family, selection, forms, dimensions))
        for family in corpus.all_families()
    ]


def subset(tier: Tier | None, forms: int | None) -> str | None:
    """In words, the part of a tier that a backend with `forms` runs."""
    if not forms:
        return None
    if tier == "quick":
        return f"{counted(forms, 'form')} of each family"
    return f"every example, and {counted(forms, 'form')} of each other family"


def _crossed(
    family: corpus.Family,
    selection: Selection,
    forms: int | None,
    dimensions: Dimensions,
) -> Iterable[Case]:
    """Levels come after the subset and the shard, so that they change neither."""
    cases = _of_family(family, selection, forms)
    if not dimensions:
        return cases
    if family.whole:
        return at_every_level(list(cases), dimensions)
    return (at_drawn_levels(case, dimensions) for case in cases)


def _of_family(family: corpus.Family, selection: Selection, forms: int | None) -> Iterable[Case]:
    assert selection.tier is not None
    cases: Iterable[Case] = family.cases(selection.tier)
    shard = selection.shard
    if forms is not None and not (family.whole or (family.exemplary and selection.tier != "quick")):
        formed = [(form(case), case) for case in cases]
        chosen = set(heapq.nsmallest(forms, {own for own, _ in formed}))
        cases = [case for own, case in formed if own in chosen]
    if shard is None:
        return cases
    # One form goes to one shard, where its cases share a compilation or a stale cache.
    return (case for case in cases if int(form(case), 16) % shard[1] == shard[0] - 1)


def _searched(seed: int, seconds: float, dimensions: Dimensions) -> Iterator[Case]:
    deadline = time.monotonic() + seconds
    seen: set[str] = set()
    for case in fuzz.cases(seed):
        if (own := digest(case)) not in seen:
            seen.add(own)
            yield at_drawn_levels(case, dimensions)
        if time.monotonic() > deadline:
            return


def _given(given: Sequence[str], dimensions: Dimensions) -> list[Selected]:
    """Cases run in the order given, so that one can depend on those before it."""
    found = [pair for text in given for pair in _resolve(text.strip())]
    families = {family for family, _ in found}
    cases = list(at_every_level([case for _, case in found], dimensions))
    return [Selected(families.pop() if len(families) == 1 else "given", lambda: cases)]


def names_a_file(given: str) -> bool:
    return given.strip().lower().endswith(".json")


def _resolve(text: str) -> list[tuple[str, Case]]:
    """An id or a glob over ids, a file of cases, or a case in the notation."""
    if names_a_file(text):
        stored = files.load(Path(text), CaseFile, "json")
        # Reading each back from its notation checks that it has the operands that its op needs.
        return [("given", notation.parse(_as_text(text, case))) for case in stored.cases]
    if "=" in text or "(" in text or "[" in text:
        return [("given", notation.parse(text))]
    families = {family.name: family for family in corpus.all_families()}
    prefix, slash, _ = text.lower().partition("/")
    wanted = text.lower() if slash else f"founding/{text.lower()}"
    if slash and prefix not in families:
        raise InputError(unknown("family of cases", prefix, families))
    family = families[wanted.partition("/")[0]]
    names: list[str] = []
    for tier in TIERS:
        found = []
        for case in family.cases(tier):
            name = case_id(family.name, case)
            names += [name] * (len(names) < 5000)
            if fnmatchcase(name, wanted):
                found.append((family.name, case))
        if found:
            return found
    raise InputError(unknown("case", text, names))


def _as_text(path: str, case: Case) -> str:
    try:
        return notation.text(case)
    except IndexError:
        raise InputError(f"{path}: a {case.op} case lacks its index or its sizes") from None
