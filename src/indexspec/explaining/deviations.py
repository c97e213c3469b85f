"""Where a framework is known to depart from the specification on a case, without running it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.explaining.account import calls_beside
from indexspec.judging import known, profile
from indexspec.judging.declarations import shipped, word
from indexspec.model import files
from indexspec.model.case import Case
from indexspec.model.clauses import clause
from indexspec.model.outcome import Description, Permitted
from indexspec.reading import notation
from indexspec.reading.explanation import BUILT
from indexspec.reading.lines import Reading
from indexspec.reading.values import stored
from indexspec.report import environment

_NEWEST = "9999"
# Conditions on these can be tested on a case that is too large to build.
_OF_ANY_SIZE = frozenset({"clauses", "op", "spelling", "dtype", "rank", "combine", "mode"})


@dataclass(frozen=True)
class Departure:
    clause: str
    summary: str
    limits: str = ""  # the backends, versions and spellings that it is confined to
    upstream: str | None = None
    status: str | None = None


def newest_profile(name: str) -> profile.Profile:
    here = environment.describe(registry.resolve("numpy"), Description(_NEWEST, "cpu", ()))
    return profile.load(name, f"{name}-cpu", here)


def departures(name: str, read: Reading) -> list[Departure]:
    """Of the framework with this profile, on any device and in any version."""
    case, answer = read.held_case, read.told.answer
    steps = [(case, answer)] if case.is_one_call else answer.calls
    calls = [*calls_beside(read), *steps]
    calls = [(step.map_arrays(stored), step_answer) for step, step_answer in calls]
    lacking = newest_profile(name).unsupported
    found = [
        Departure(clause_id, f"It does not support this: {clause(clause_id).title.lower()}.")
        for clause_id in dict.fromkeys(c for _, step_answer in calls for c in step_answer.clauses)
        if clause_id in lacking
    ]
    for stem, path in sorted(shipped("known").items()):
        if stem == word(name) or stem.startswith(f"{word(name)}-"):
            found += _covering(path, calls)
    return found


def _covering(path: Path, calls: list[tuple[Case, Permitted]]) -> Iterator[Departure]:
    for entry in files.load(path, known.KnownFile, "toml").deviation:
        deviation = known.compiled(entry)
        tables = [*_tables(entry.when), *_tables(entry.unless)]
        any_size = all(table.keys() <= _OF_ANY_SIZE for table in tables)
        spellings = [
            spelling
            for case, answer in calls
            for spelling in deviation.spellings(case.op, answer.clauses)
            if (any_size or _is_built(case, answer)) and _bears_on(entry, spelling, case, answer)
            if deviation.covers(replace(case, spelling=spelling), answer)
        ]
        if spellings:
            plain = None in spellings or "[]" in spellings
            limits = [
                "compiled" if path.stem.endswith("-compile") else "",
                ", ".join([*entry.backends, *entry.os, *entry.chip]),
                entry.versions and f"versions {entry.versions}",
                "" if plain else f"spelled {', '.join(dict.fromkeys(map(str, spellings)))}",
            ]
            scope = "; ".join(filter(None, limits))
            yield Departure(entry.clause, entry.summary, scope, entry.upstream, entry.status)


def _bears_on(
    entry: known.DeviationRecord, spelling: str | None, case: Case, answer: Permitted
) -> bool:
    """An entry may leave it to its error's text, or to its spelling, to tell its cases."""
    if (
        spelling not in (None, "[]")
        and entry.example
        and notation.parse(entry.example).op != case.op
    ):
        return False
    return not entry.error or entry.clause in answer.clauses


def _tables(conditions: known.Conditions) -> tuple[Mapping[str, object], ...]:
    return (conditions,) if isinstance(conditions, dict) else conditions


def _is_built(case: Case, answer: Permitted) -> bool:
    return case.elements <= BUILT and bool(answer.results or answer.refusal)
