"""What one report says of one clause, and of one chapter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from indexspec.model.clauses import Clause
from indexspec.model.modules import module_of
from indexspec.model.outcome import FAILURES
from indexspec.reading.examples import examples_of
from indexspec.report.evidence import gap
from indexspec.report.schema import Report, example_key
from specsite.bugs import Sighting, sightings
from specsite.columns import Column


class Status(Enum):
    """The worst first. Each has its own sign and word, so that none depends on colour."""

    DEVIATES = "✗", "deviates", "A case broke the clause: silently, by a crash, or by a refusal."
    NOT_RUN = "○", "not run", "The run judged no case of it, or not the one that would tell."
    UNSUPPORTED = "\N{EN DASH}", "unsupported", "The backend lacks it, for reads, writes or both."
    CHOICE = "◆", "choice", "Every case conforms, under a choice other than the default."
    PASS = "✓", "pass", "Every case that ran conforms."
    UNMEASURED = "?", "not measured", "No run of this backend has been recorded."

    def __init__(self, sign: str, word: str, meaning: str) -> None:
        self.sign, self.word, self.meaning = sign, word, meaning

    @property
    def style(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def conforms(self) -> bool:
        return self in (Status.PASS, Status.CHOICE)


# How a verdict deviates: the word, which is also its style.
MANNERS = {
    "wrong": "silently",
    "accepted": "silently",
    "crash": "crashes",
    "timeout": "crashes",
    "refused": "refuses",
}


@dataclass(frozen=True)
class Cell:
    column: Column
    clause: Clause
    status: Status
    note: str = ""  # a word or two under the status
    why: str = ""  # a sentence, where the status does not say it all
    counts: Mapping[str, int] = field(default_factory=dict)
    choice: str | None = None
    stale: bool = False
    sightings: Sequence[Sighting] = ()

    @property
    def style(self) -> str:
        own = [self.status.style, self.note * (self.status is Status.DEVIATES)]
        in_part = self.status.conforms and self.column.is_partial
        return " ".join(filter(None, [*own, "stale" * self.stale, "sampled" * in_part]))

    @property
    def notable(self) -> bool:
        """Whether there is more to say than the cell's sign and word."""
        plain = self.status in (Status.PASS, Status.UNMEASURED)
        return bool(self.stale or self.note or not plain)

    @property
    def tally(self) -> str:
        """Of calls: a case is one call under each of its spellings."""
        failed = sum(self.counts.get(verdict, 0) for verdict in FAILURES)
        if self.status is Status.DEVIATES:
            return f"{failed:,} failing call{'s' * (failed != 1)} filed here" if failed else ""
        passed = self.counts.get("pass", 0)
        return f"{passed:,} call{'s' * (passed != 1)} passed" if self.status.conforms else ""


def _breaks(seen: Sighting, clause: Clause) -> bool:
    """A failure is filed under one clause, but no other may pass while it prints the same case."""
    printed = (example_key(own.case) for own in examples_of(clause) if not own.choices)
    broken = {seen.finding.clause, *(id for group in seen.finding.groups for id in group.breaks)}
    return clause.id in broken or example_key(seen.example.case) in printed


def _untold(report: Report, clause: Clause) -> str:
    """A known deviation of the clause that the run neither saw nor put its example to the test."""
    for name in report.unseen_deviations:
        note = report.deviations[name]
        answer = report.answers.get(note.example or "")
        tried = answer is not None and answer.verdict != "unsupported"
        if note.clause == clause.id and note.measured and not tried:
            return note.summary
    return ""


def _status(report: Report, clause: Clause) -> tuple[Status, str, str]:
    """Of a clause that no finding breaks, with its note and its reason."""
    counts, choice = report.clauses.get(clause.id, {}), report.choices.get(clause.id)
    missing, module = gap(report, clause.id), module_of(clause.id)
    if module not in report.modules:
        return Status.UNSUPPORTED, "unclaimed", f"Its profile does not claim the module {module}."
    if choice == "undefined":  # which leaves no case to count
        return Status.CHOICE, choice, ""
    if missing and missing.side:
        return Status.UNSUPPORTED, f"for {missing.side}", ""
    # A declared lack still passes on some cases, such as those that have to be refused.
    lacks = f"unsupported: {clause.id}, an optional feature" in report.unchecked
    if missing or lacks or not counts.get("pass"):
        unsupported = missing.unsupported if missing else bool(counts.get("unsupported"))
        return Status.UNSUPPORTED if unsupported or lacks else Status.NOT_RUN, "", ""
    if untold := _untold(report, clause):
        return Status.NOT_RUN, "", f"The run did not meet the case of a known deviation: {untold}"
    if counts.get("advisory"):
        return Status.PASS, "advisory", "It conforms, and departs from what the clause recommends."
    own = {
        s: table[clause.id] for s, table in report.spelling_choices.items() if clause.id in table
    }
    if others := {spelling: name for spelling, name in own.items() if name != choice}:
        told = "; ".join(f"{spelling}: {name}" for spelling, name in others.items())
        return Status.CHOICE, "by spelling", f"These spellings choose otherwise. {told}."
    return (
        (Status.CHOICE, choice, "")
        if choice and choice != clause.choices[0]
        else (Status.PASS, "", "")
    )


def cell(column: Column, clause: Clause) -> Cell:
    report = column.report
    if report is None:
        return Cell(column, clause, Status.UNMEASURED)
    seen = [sighting for sighting in sightings(column) if _breaks(sighting, clause)]
    said = (
        (Status.DEVIATES, MANNERS[seen[0].finding.verdict], "") if seen else _status(report, clause)
    )
    stale = report.checksums.get(clause.id, clause.checksum) != clause.checksum
    counts, choice = report.clauses.get(clause.id, {}), report.choices.get(clause.id)
    return Cell(column, clause, *said, counts, choice, stale, seen)


@dataclass(frozen=True)
class Row:
    clause: Clause
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Summary:
    """A chapter's cell: how many of its clauses conform, and the worst of the rest."""

    worst: Cell
    conforming: int
    alike: int  # clauses with the worst status
    total: int


def summary(cells: Sequence[Cell]) -> Summary:
    order, manners = list(Status), ["silently", "crashes", "refuses"]

    def rank(own: Cell) -> tuple[int, int]:
        return order.index(own.status), manners.index(own.note) if own.note in manners else 0

    worst = min(cells, key=rank)
    alike = sum(own.status is worst.status for own in cells)
    return Summary(worst, sum(own.status.conforms for own in cells), alike, len(cells))
