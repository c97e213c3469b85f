"""What one report says of one clause, and of one chapter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from msgspec.structs import replace

from indexspec.model.clauses import Clause
from indexspec.report.evidence import Gap, gap
from specsite.bugs import Sighting, sightings
from specsite.columns import Column


class Status(Enum):
    """The worst first. Each has its own sign and word, so that none depends on colour."""

    WRONG = "✗", "wrong", "Silently wrong: a wrong result, or an invalid case accepted."
    CRASHES = "↯", "crashes", "Ends the process, or hangs."
    REFUSES = "⊘", "refuses", "Raises an error on a valid case."
    PARTIAL = "◐", "in part", "Reads conform and writes are unsupported, or the reverse."
    CHOICE = "◆", "choice", "Conforms under a declared choice other than the default."
    ADVISORY = "△", "advisory", "Conforms, and departs from a SHOULD."
    PASS = "✓", "pass", "Every case that ran conforms."
    UNSUPPORTED = "\N{EN DASH}", "unsupported", "The backend lacks this function or feature."
    UNMEASURED = "?", "not measured", "No recorded run has a verdict on it."

    def __init__(self, sign: str, word: str, meaning: str) -> None:
        self.sign, self.word, self.meaning = sign, word, meaning

    @property
    def style(self) -> str:
        return self.name.lower()

    @property
    def fails(self) -> bool:
        return self in OF_FAILURE.values()


OF_FAILURE = {
    "wrong": Status.WRONG,
    "accepted": Status.WRONG,
    "crash": Status.CRASHES,
    "timeout": Status.CRASHES,
    "refused": Status.REFUSES,
}


@dataclass(frozen=True)
class Cell:
    column: Column
    clause: Clause
    status: Status
    counts: Mapping[str, int] = field(default_factory=dict)
    choice: str | None = None
    stale: bool = False
    sightings: Sequence[Sighting] = ()
    gap: Gap | None = None

    @property
    def word(self) -> str:
        if self.status is Status.PARTIAL and self.gap:
            return "writes only" if self.gap.side == "reads" else "reads only"
        named = self.status in (Status.PASS, Status.CHOICE)
        return self.choice if named and self.choice else self.status.word

    @property
    def notable(self) -> bool:
        """Whether there is more to say than the cell's sign and word."""
        return self.stale or self.status not in (Status.PASS, Status.UNMEASURED)


def _breaks(seen: Sighting, clause: Clause) -> bool:
    """A failure is filed under one clause, but no other may pass while it prints the same case."""
    case = replace(seen.example.case, spelling=None, name=None)
    printed = (example.case for example in clause.examples if not example.choices)
    broken = {seen.finding.clause, *(id for group in seen.finding.groups for id in group.breaks)}
    return clause.id in broken or case in printed


def cell(column: Column, clause: Clause) -> Cell:
    report = column.report
    if report is None:
        return Cell(column, clause, Status.UNMEASURED)
    counts = report.clauses.get(clause.id, {})
    choice = report.choices.get(clause.id)
    # A declared lack still passes on some cases, such as those that have to be refused.
    lacks = f"unsupported: {clause.id}, an optional feature" in report.unchecked
    seen = [sighting for sighting in sightings(column) if _breaks(sighting, clause)]
    missing = gap(report, clause.id)
    if seen:
        status = OF_FAILURE[seen[0].finding.verdict]
    elif choice == "undefined":
        status = Status.CHOICE  # which leaves no case to count
    elif missing and missing.side:
        status = Status.PARTIAL
    elif missing:
        status = Status.UNSUPPORTED if missing.unsupported else Status.UNMEASURED
    elif counts.get("advisory"):
        status = Status.ADVISORY
    elif counts.get("pass") and not lacks:
        status = Status.CHOICE if choice and choice != clause.choices[0] else Status.PASS
    elif counts.get("unsupported"):
        status = Status.UNSUPPORTED
    else:
        status = Status.UNMEASURED
    stale = report.checksums.get(clause.id, clause.checksum) != clause.checksum
    return Cell(column, clause, status, counts, choice, stale, seen, missing)


@dataclass(frozen=True)
class Row:
    clause: Clause
    cells: Sequence[Cell]

    @property
    def differs(self) -> bool:
        """Whether the backends that were measured on the clause disagree, or any fails it."""
        measured = [c for c in self.cells if c.status is not Status.UNMEASURED]
        kinds = {(c.status, c.word) for c in measured}
        return len(kinds) > 1 or any(c.status.fails for c in measured)


@dataclass(frozen=True)
class Summary:
    """A chapter's cell: its worst status, and how many clauses have that status."""

    status: Status
    count: int
    total: int
    stale: bool


def summary(cells: Sequence[Cell]) -> Summary:
    statuses = [c.status for c in cells]
    worst = min(statuses, key=list(Status).index)
    return Summary(worst, statuses.count(worst), len(cells), any(c.stale for c in cells))
