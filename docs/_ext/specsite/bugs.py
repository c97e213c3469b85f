"""Findings as the site shows them: on one backend, and gathered across a framework's backends."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from urllib.parse import urlsplit

from indexspec.model import notation
from indexspec.model.clauses import clause
from indexspec.model.errors import InputError
from indexspec.model.outcome import VERDICTS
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


def by_framework(columns: Iterable[Column]) -> dict[str, list[list[Sighting]]]:
    """Each framework's deviations, with a sighting for each backend and verdict that shows one."""
    found: dict[str, dict[str, list[Sighting]]] = {}
    for column in columns:
        for seen in sightings(column):
            bugs = found.setdefault(seen.report.environment.framework, {})
            bugs.setdefault(seen.cause, []).append(seen)

    def rank(seen: Sighting) -> int:
        return VERDICTS.index(seen.finding.verdict)

    return {
        framework: sorted(
            (sorted(bug, key=rank) for bug in bugs.values()), key=lambda b: rank(b[0])
        )
        for framework, bugs in found.items()
    }
