"""From the user's options to the cases that a run is asked for."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from zlib import crc32

from msgspec.structs import replace

from indexspec import corpus
from indexspec.adapters import Backend
from indexspec.corpus import fuzz
from indexspec.corpus.families.named import DEVIATIONS, reported
from indexspec.judging.declarations import at
from indexspec.model import files
from indexspec.model.case import TIERS, Case, Record, Tier
from indexspec.model.clauses import clauses
from indexspec.model.errors import InputError, unknown
from indexspec.model.own_dimensions import Dimensions, at_drawn_levels, at_every_level, at_levels
from indexspec.model.stored import StoredCase, case_id, digest, form, restored
from indexspec.reading import lines, notation
from indexspec.reading.dialects import dialect_for
from indexspec.reading.given import Given
from indexspec.reference.cases import typed
from indexspec.report.schema import Selection
from indexspec.report.wording import counted

# A clause filter passes few of a search's cases, so their levels turn more slowly than in a family.
_FUZZ_RUN = 8
# A family that runs whole is taken to have so many cases, in telling the time that remains.
_EXAMPLES_COST = 20
# The nearest to a misspelled id is sought among so many.
_SUGGESTIONS = 5000


class CaseFile(Record, frozen=True):
    format: int
    cases: tuple[StoredCase, ...]


@dataclass(frozen=True)
class Selected:
    """One pytest item."""

    name: str
    cases: Callable[[], Iterable[Case]]
    cost: float = 1.0  # roughly, beside the others
    giant: bool = False  # it may take most of the memory


def matching_clauses(globs: Sequence[str]) -> frozenset[str] | None:
    """`mask` stands for `mask.*`. A glob that matches nothing is an error."""
    found: set[str] = set()
    for glob in globs:
        wanted = glob.strip().lower()
        matched = [c for c in clauses() if fnmatchcase(c, wanted) or c.startswith(f"{wanted}.")]
        if not matched:
            raise InputError(unknown("clause", glob, clauses()))
        found.update(matched)
    return frozenset(found) if globs else None


def parts(
    selection: Selection, backend: Backend, fuzz_seconds: float | None = None
) -> list[Selected]:
    if fuzz_seconds is not None:
        assert selection.seed is not None
        return [Selected("fuzz", partial(_searched, selection.seed, fuzz_seconds, backend))]
    if selection.tier is None:
        return _given(selection.cases, backend)
    forms = backend.forms.get(selection.tier)
    return [
        Selected(
            family.name,
            partial(_of_family, family, selection.tier, selection.shard, backend),
            family.length(selection.tier, forms) or _EXAMPLES_COST,
            bool(selection.tier == "full" and family.giant),
        )
        for family in corpus.all_families()
    ]


def with_subset(selection: Selection, backend: Backend) -> Selection:
    """With the part of the tier that a costly backend runs."""
    forms = backend.forms.get(selection.tier) if selection.tier else None
    if forms is None:
        return selection
    words = f"every example, and about {counted(forms, 'form')} of each other family"
    return replace(selection, subset=words)


def _of_family(
    family: corpus.Family, tier: Tier, shard: tuple[int, int] | None, backend: Backend
) -> Iterable[Case]:
    cases: Iterable[Case] = family.cases(tier, backend.forms.get(tier), backend.refills)
    if family.name == DEVIATIONS:  # an example keeps the levels that this backend has
        cases = [_at_own_levels(case, backend.own_dimensions) for case in cases]
    # Levels change no shard. One form goes to one, where its cases share a compilation or a cache.
    numbered: Iterable[tuple[int, Case]] = enumerate(cases)
    if shard:
        numbered = ((n, c) for n, c in numbered if int(form(c), 16) % shard[1] == shard[0] - 1)
    dimensions = backend.own_dimensions
    if family.name == "founding":
        return at_every_level([case for _, case in numbered], dimensions)
    if backend.batch:
        if family.size is None:
            return (case for _, case in numbered)
        return (_in_batch(case, family.name, place, backend) for place, case in numbered)
    drawn = partial(at_drawn_levels, dimensions=dimensions)
    return (drawn(case) if dimensions and not case.levels else case for _, case in numbered)


def _at_own_levels(case: Case, dimensions: Dimensions) -> Case:
    levels = {name: level for name, level in reported()[case] if level in dimensions.get(name, ())}
    return at_levels(case, levels, dimensions)


def _in_batch(case: Case, family: str, place: int, backend: Backend) -> Case:
    turn = crc32(family.encode()) + place // backend.batch
    levels = backend.batch_levels[turn % len(backend.batch_levels)]
    return at_levels(with_one_spelling(case, backend), levels, backend.own_dimensions)


def _searched(seed: int, seconds: float, backend: Backend) -> Iterator[Case]:
    deadline = time.monotonic() + seconds
    seen: set[str] = set()
    for case in fuzz.cases(seed):
        if (fingerprint := digest(case)) not in seen:
            seen.add(fingerprint)
            if backend.batch:
                yield _in_batch(case, "fuzz", len(seen) // _FUZZ_RUN, backend)
            else:
                yield at_drawn_levels(case, backend.own_dimensions)
        if time.monotonic() > deadline:
            return


def _given(given: Sequence[str], backend: Backend) -> list[Selected]:
    """Cases run in the order given, so that one can depend on those before it."""
    found = [pair for text in given for pair in _resolve(text.strip(), backend)]
    families = {family for family, _ in found}
    cases = list(at_every_level([case for _, case in found], backend.own_dimensions))
    return [Selected(families.pop() if len(families) == 1 else "given", lambda: cases)]


def names_a_file(given: str) -> bool:
    return given.strip().lower().endswith(".json")


def _resolve(text: str, backend: Backend) -> list[tuple[str, Case]]:
    """An id or a glob over ids, a file of cases, or a case in the notation."""
    if names_a_file(text):
        stored = files.load(Path(text), CaseFile, "json")
        return [("given", _checked(text, n, case)) for n, case in enumerate(stored.cases)]
    if "=" in text or "(" in text or "[" in text:
        return [
            (
                "given",
                lines.runnable(lines.read(text, Given(dialect=dialect_for(backend.name)))),
            )
        ]
    families = {family.name: family for family in corpus.all_families()}
    prefix, slash, _ = text.lower().partition("/")
    wanted = text.lower() if slash else f"founding/{text.lower()}"
    if slash and prefix not in families:
        raise InputError(unknown("family of cases", prefix, families))
    family = families[wanted.partition("/")[0]]
    names: list[str] = []
    for tier in TIERS:
        found = []
        for case in family.cases(tier, refills=backend.refills):
            name = case_id(family.name, case)
            if len(names) < _SUGGESTIONS:
                names.append(name)
            if fnmatchcase(name, wanted):
                found.append((family.name, case))
        if found:
            return found
    raise InputError(unknown("case", text, names))


def _checked(path: str, number: int, record: StoredCase) -> Case:
    """A case makes sense if its notation reads back as all of it."""
    with at(Path(path), f"cases[{number}]"):
        case = restored(record)
        read = notation.parse(notation.text(case))
        for field in ("transforms", "mode", "combine", "include_self"):
            if getattr(read, field) != getattr(case, field):
                raise InputError(f"`{field}` does not go with this {case.op} case")
    return read


def with_one_spelling(case: Case, backend: Backend) -> Case:
    """Where each costs a compilation, another case shows more than another spelling would."""
    names = () if case.beside_eager else backend.spellings(typed(case))
    return replace(case, spelling=names[int(digest(case), 16) % len(names)]) if names else case
