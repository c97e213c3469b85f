"""Findings as the site shows them: on one backend, and gathered across a framework's backends."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from urllib.parse import urlsplit

from indexspec.judging.declarations import shipped
from indexspec.judging.known import DeviationRecord, KnownFile
from indexspec.model import files
from indexspec.model.clauses import clause
from indexspec.model.errors import InputError
from indexspec.model.outcome import SILENT, VERDICTS
from indexspec.reading import notation
from indexspec.report.reproducer import Script, script
from indexspec.report.schema import DeviationNote, Example, Finding, Report
from indexspec.report.terminal import rerun_command
from indexspec.report.wording import MEANINGS, diagnosis_rows, operand_texts
from specsite.columns import Column, slug

# Writing a script runs the reference, and the build should not need gigabytes.
_SCRIPTED_ELEMENTS = 2**26


def web_address(text: str | None) -> str | None:
    """The text, if it is an http(s) address. Nothing else from a report may become a link."""
    if not text or not text.isprintable() or " " in text:
        return None
    try:
        parts = urlsplit(text)
    except ValueError:
        return None
    return text if parts.scheme in ("http", "https") and parts.hostname else None


@dataclass(frozen=True)
class Sighting:
    column: Column
    report: Report
    finding: Finding

    @property
    def anchor(self) -> str:
        return slug(self.finding.name)

    @property
    def cause(self) -> str:
        """The same on two backends that share it. A new finding's name alone is too common."""
        return self.finding.deviation or f"{self.finding.name} {self.case}"

    @property
    def example(self) -> Example:
        return self.finding.shown

    @property
    def case(self) -> str:
        case = self.example.case
        return "; ".join([*operand_texts(case), self.operation])

    @property
    def operation(self) -> str:
        return notation.expression(self.example.case)

    @property
    def spelling(self) -> str | None:
        """The framework's name for the operation, where that is not evident."""
        case = self.example.case
        return None if case.spelling in ("[]", case.op) else case.spelling

    @property
    def summary(self) -> str:
        if self.finding.deviation:
            return self.report.deviations[self.finding.deviation].summary
        meaning = MEANINGS[self.finding.verdict].capitalize()
        return f"{meaning}, against the rule “{clause(self.finding.clause).title}”."

    @property
    def note(self) -> DeviationNote | None:
        return self.report.deviations.get(self.finding.deviation or "")

    @property
    def upstream(self) -> str | None:
        return self.note.upstream if self.note else None

    @property
    def is_bug(self) -> bool:
        """A new finding is none until it has been read against the framework's documentation."""
        return self.note is not None and self.note.is_bug

    @property
    def standing(self) -> str:
        return (self.note and self.note.standing) or "not yet read against its documentation"

    @property
    def diagnosis(self) -> list[tuple[str, str]]:
        return list(diagnosis_rows(self.finding)) if self.finding.diagnosis else []

    @property
    def rerun(self) -> str:
        return rerun_command(self.report, self.finding)

    @cached_property
    def script(self) -> Script | None:
        """None also for a spelling that the adapter has since dropped: the rerun command stays."""
        if self.example.case.elements > _SCRIPTED_ELEMENTS:
            return None
        try:
            return script(self.report, self.finding)
        except InputError:
            return None


@cache
def sightings(column: Column) -> Sequence[Sighting]:
    """The silent ones first."""
    if column.report is None:
        return ()
    findings = sorted(column.report.findings, key=lambda f: (VERDICTS.index(f.verdict), f.name))
    return [Sighting(column, column.report, finding) for finding in findings]


@dataclass(frozen=True)
class Entry:
    """One deviation of a framework: a shipped one, or a finding that is new."""

    framework: str
    anchor: str
    sightings: Sequence[Sighting]  # the silent ones first; none, if no recorded run shows it
    record: DeviationRecord | None = None

    @property
    def note(self) -> DeviationNote | None:
        if self.sightings:
            return self.sightings[0].note
        return self.record.note if self.record else None

    @property
    def silent(self) -> bool:
        return self.note.silent if self.note else self.sightings[0].finding.verdict in SILENT

    @property
    def status(self) -> str:
        return (self.note and self.note.status) or "unread"

    @property
    def is_bug(self) -> bool:
        return self.note is not None and self.note.is_bug

    @property
    def versions(self) -> list[str]:
        recorded = (seen.report.environment.version for seen in self.sightings)
        return list(dict.fromkeys([*(self.record.seen if self.record else ()), *recorded]))


@cache
def shipped_records() -> dict[str, tuple[DeviationRecord, ...]]:
    """By framework."""
    found: dict[str, tuple[DeviationRecord, ...]] = {}
    for stem, path in sorted(shipped("known").items()):
        framework = stem.removesuffix("-compile")
        found[framework] = found.get(framework, ()) + files.load(path, KnownFile, "toml").deviation
    return found


def by_framework(columns: Iterable[Column]) -> dict[str, list[Entry]]:
    """Every deviation of each framework that has a recorded run: bugs first, then silent ones."""
    found: dict[str, dict[str, list[Sighting]]] = {}
    for column in columns:
        if column.report:
            causes = found.setdefault(column.report.environment.framework, {})
            for seen in sightings(column):
                causes.setdefault(seen.cause, []).append(seen)

    def entries(framework: str, causes: dict[str, list[Sighting]]) -> Iterator[Entry]:
        records = {record.id: record for record in shipped_records().get(framework, ())}
        for cause in dict.fromkeys([*causes, *records]):
            seen = sorted(causes.get(cause, ()), key=lambda s: VERDICTS.index(s.finding.verdict))
            name = (
                f"{seen[0].column.slug}-{seen[0].anchor}" if seen else slug(f"{framework} {cause}")
            )
            yield Entry(framework, name, seen, records.get(cause))

    return {
        framework: own
        for framework, causes in found.items()
        if (own := sorted(entries(framework, causes), key=lambda e: (not e.is_bug, not e.silent)))
    }
