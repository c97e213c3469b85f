"""Known deviations: which cases each covers, and what happens on them instead."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from indexspec.judging import baseline, rules
from indexspec.judging.declarations import Limited, at, locate, package_of, word
from indexspec.model import files
from indexspec.model.case import Case, Record, Tier
from indexspec.model.clauses import clause, judged_on
from indexspec.model.conditions import Test, Wanted, condition, property_name, wanted_words
from indexspec.model.errors import InputError, unknown
from indexspec.model.outcome import Permitted
from indexspec.model.own_dimensions import Dimensions, canonical
from indexspec.model.programs import STEP_JOINT, step_spellings
from indexspec.model.properties import LEVEL_PREFIX
from indexspec.reading import notation
from indexspec.report.schema import DeviationNote, Environment, Status, example_key

SIDE_EFFECTS = judged_on("result", "write", "refused-write", "named")

Aspect = Literal["shape", "dtype", "selected", "unselected"]
Conditions = dict[str, Wanted] | tuple[dict[str, Wanted], ...]


class DeviationRecord(Limited, frozen=True):
    id: str
    clause: str
    summary: str
    behaviour: Literal["refused", "wrong", "accepted", "crash", "timeout", "follows", "skip"]
    when: Conditions = ()
    unless: Conditions = ()
    rule: str | None = None  # for "follows": one of `rules.names`
    # For "wrong" and "follows": all that may, and by default anything.
    differs: tuple[Literal[Aspect, "zeros"], ...] = ()
    error: tuple[str, ...] = ()  # for "refused": the message holds one of these
    intermittent: bool = False
    upstream: str | None = None  # the report, the documentation or the refusal behind `status`
    example: str | None = None  # a small case that shows it, in the notation
    status: Status | None = None
    searched: date | None = None  # when a search of the tracker and documentation found nothing
    seen: tuple[str, ...] = ()  # versions that showed it; unlike `versions`, this limits nothing
    silent: bool | None = None  # by default, as `behaviour` implies
    measured: bool = True  # False: written from the framework's tracker or source, and never run
    cases: str = ""  # a line for each call that fails; see `baseline`
    corpus: str | None = None  # the fingerprint of the corpus that `cases` are from
    tiers: tuple[Tier, ...] = ()  # that `cases` were written from

    @property
    def note(self) -> DeviationNote:
        """What a report keeps of it."""
        answers = self.behaviour in ("wrong", "follows", "accepted")
        silent = answers if self.silent is None else self.silent
        key = None
        with suppress(InputError):  # an example is for people, and need not be in the notation
            key = example_key(notation.parse(self.example or ""))
        told = self.summary, self.upstream, self.status
        return DeviationNote(self.clause, *told, silent, self.measured, key)


class KnownFile(Record, frozen=True):
    format: int = files.FORMAT
    deviation: tuple[DeviationRecord, ...] = ()


@dataclass
class Deviation:
    record: DeviationRecord
    when: list[Test]
    unless: list[Test]
    listed: list[baseline.Line]
    inherited: bool = False  # it is NumPy's, and the backend is another library

    @cached_property
    def _tables(self) -> list[dict[str, list[str]]]:
        when = self.record.when
        tables = [when] if isinstance(when, dict) else when
        return [{property_name(n): wanted_words(w) for n, w in table.items()} for table in tables]

    @cached_property
    def takes_any_values(self) -> bool:
        """Whether, on a valid case, it excuses any values for those that the case selects."""
        entry = self.record
        if entry.behaviour == "follows":
            return rules.is_loose(entry.rule or "")
        of_result = entry.behaviour == "wrong" and entry.clause not in SIDE_EFFECTS
        return of_result and (not entry.differs or "selected" in entry.differs)

    def spellings(self, op: str, applied: Collection[str]) -> list[str | None]:
        """Under which it may cover a call of this kind, with None for any."""
        names: list[str | None] = []
        for table in self._tables:
            if op in table.get("op", [op]) and all(c in applied for c in table.get("clauses", ())):
                names.extend(table.get("spelling", (None,)))
        return list(dict.fromkeys(names))

    def covers(self, case: Case, answer: Permitted) -> bool:
        if not self.may_cover(case.op, case.spelling):
            return False
        plain = _plain_spelling(case)
        for test in self.when:
            if test(case, answer) or (plain and test(plain, answer)):
                return not any(test(case, answer) for test in self.unless)
        return False

    @cached_property
    def may_cover(self) -> Callable[[str, str | None], bool]:
        """Most entries name an operation or a spelling, which rules out most cases at once."""

        @cache
        def may_cover(op: str, spelling: str | None) -> bool:
            name = (spelling or "").lower()
            names = {name, name.partition(" ")[0]}
            return any(
                op in table.get("op", [op]) and not names.isdisjoint(table.get("spelling", names))
                for table in self._tables
            )

        return may_cover

    def meets(self, case: Case, answer: Permitted) -> bool:
        """Whether it covers the case, one of its steps or one of its members."""
        return any(self.covers(*part) for part in [(case, answer), *all_parts(case, answer)])


def parts(case: Case, answer: Permitted) -> list[tuple[Case, Permitted]]:
    """A program's steps or a batch's members, each as a call with its spelling."""
    if case.vmaps:
        return [(_as_member(call, case), result) for call, result in answer.calls]
    return [
        (as_step(call, case, number), result) for number, (call, result) in enumerate(answer.calls)
    ]


def all_parts(case: Case, answer: Permitted) -> Iterator[tuple[Case, Permitted]]:
    """With the parts of each part."""
    for part in parts(case, answer):
        yield part
        if part[1].calls:
            yield from all_parts(*part)


def _as_member(call: Case, batch: Case) -> Case:
    """The call with the batch's spelling, and under a derivative that is taken of the batch."""
    if batch.derivative and not call.derivative:
        call = replace(call, transforms=(*call.transforms, batch.derivative))
    return call.spelled(batch.spelling)


def as_step(call: Case, program: Case, number: int) -> Case:
    """The call with the levels and spelling that it has as that step of the program."""
    return replace(call, levels=program.levels, spelling=step_spellings(program)[number])


def _plain_spelling(case: Case) -> Case | None:
    """A spelling that adds words to another's name is that same call on other operands."""
    if not case.spelling or STEP_JOINT in case.spelling or " " not in case.spelling:
        return None
    return case.spelled(case.spelling.partition(" ")[0])


def compiled(entry: DeviationRecord, dimensions: Dimensions | None = None) -> Deviation:
    rule = entry.rule and "".join(word(entry.rule).split())
    entry = replace(entry, id=word(entry.id), clause=clause(word(entry.clause)).id, rule=rule)
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,79}", entry.id):
        raise InputError("an id holds only letters, digits, '.', '_' and '-'")
    if not entry.summary.strip():
        raise InputError("summary must say what happens, or why the cases are skipped")
    if (entry.behaviour == "follows") != (rule is not None):
        raise InputError('a rule goes with behaviour = "follows", and each needs the other')
    if rule is not None and rule not in rules.names():
        raise InputError(unknown("rule", rule, rules.names()))
    if entry.differs and entry.behaviour not in ("wrong", "follows"):
        raise InputError('differs goes only with behaviour = "wrong" or "follows"')
    if entry.error and entry.behaviour != "refused":
        raise InputError('an error goes only with behaviour = "refused"')
    if entry.status not in (None, "unreported") and not (entry.upstream or "").strip():
        raise InputError(f'status = "{entry.status}" needs an upstream link that bears it out')
    listed = baseline.parse(entry.cases)
    if not (entry.when or listed):
        raise InputError("`when` is empty; say which cases the deviation covers")
    when = _tests(entry.when, dimensions) if entry.when else []
    return Deviation(entry, when, _tests(entry.unless, dimensions), listed)


def _tests(conditions: Conditions, dimensions: Dimensions | None) -> list[Test]:
    tables = [conditions] if isinstance(conditions, dict) else conditions
    if not all(tables):
        raise InputError("an empty condition would cover every case")
    return [condition(t if dimensions is None else _with_own_levels(t, dimensions)) for t in tables]


def _with_own_levels(table: dict[str, Wanted], dimensions: Dimensions) -> dict[str, Wanted]:
    """Check the levels that are named, and call the first of a dimension what cases call it."""
    checked = dict(table)
    for given, wanted in table.items():
        if (name := property_name(given)).startswith(LEVEL_PREFIX):
            name = name.removeprefix(LEVEL_PREFIX)
            checked[given] = tuple(canonical(name, w, dimensions) for w in wanted_words(wanted))
    return checked


def load(
    given: Iterable[str | Path],
    backend: str,
    environment: Environment,
    dimensions: Dimensions | None = None,
) -> list[Deviation]:
    """The entries that hold here. Those that do not are checked for mistakes all the same."""
    deviations: list[Deviation] = []
    taken: dict[str, Deviation] = {}
    for path in dict.fromkeys(locate(name, "known").resolve() for name in given):
        package = package_of(path)
        for number, entry in enumerate(files.load(path, KnownFile, "toml").deviation):
            with at(path, f"deviation[{number}] ({entry.id[:80]!r})"):
                holds = entry.holds(backend, environment, package)
                deviation = compiled(entry, dimensions if holds else None)
                if not holds:
                    continue
                deviation.inherited = package == "numpy" and backend != "numpy"
                first = taken.setdefault(deviation.record.id, deviation)
                # Shards that each write a file of their own give their lists the same ids.
                if first is not deviation and not (first.listed and deviation.listed):
                    raise InputError("another deviation in force has this id")
                deviations.append(deviation)
    return deviations
