"""What one process has seen. It is kept on disk, so that it outlasts a crash."""

import os
from pathlib import Path

import msgspec

from indexspec.model.case import Record
from indexspec.report.schema import Report
from indexspec.report.tally import Tally

# How the reason starts, for a call that watching itself failed on.
OWN_FAULT = "a fault in indexspec, not in the program"
# How the note on a known deviation starts.
KNOWN = "A known deviation of"
DISAGREES = "compiled code differs from eager mode"
SAMPLED_OUT = "left out by sampling; --all checks every call"


class WrongLine(msgspec.Struct):
    """The first wrong call of a kind at one place, with the program's own values."""

    backend: str
    group: str  # its key in the backend's tally; for compiled code, the clause
    place: str
    source: str
    operands: str
    expected: str
    got: str
    count: int = 1


class Note(Record, frozen=True, order=True):
    place: str
    clause: str
    text: str


class Ledger(msgspec.Struct):
    # By backend: a report that has counted nothing, and the counts to fill it with.
    blanks: dict[str, Report] = msgspec.field(default_factory=dict)
    tallies: dict[str, Tally] = msgspec.field(default_factory=dict)
    unchecked: dict[str, int] = msgspec.field(default_factory=dict)
    wrong: dict[str, WrongLine] = msgspec.field(default_factory=dict)
    known: dict[str, WrongLine] = msgspec.field(default_factory=dict)  # by known deviations
    compared: int = 0  # calls of compiled code, with eager mode
    disagreements: dict[str, WrongLine] = msgspec.field(default_factory=dict)
    derivatives: int = 0  # checked calls that a gradient or a tangent may go through
    notes: dict[str, Note] = msgspec.field(default_factory=dict)
    frameworks: set[str] = msgspec.field(default_factory=set)
    # Processes that were still running, or had been killed, since they last wrote their counts.
    unfinished: int = 0

    def leave_unchecked(self, reason: str, calls: int = 1) -> None:
        self.unchecked[reason] = self.unchecked.get(reason, 0) + calls

    def add_wrong(self, line: WrongLine, known: bool = False) -> bool:
        """Whether it is the first of its kind."""
        return _add_line(self.known if known else self.wrong, line)

    def add_disagreement(self, line: WrongLine) -> bool:
        return _add_line(self.disagreements, line)

    def add_note(self, note: Note) -> bool:
        return self.notes.setdefault(f"{note.place} {note.clause}", note) is note

    def add(self, other: "Ledger") -> None:
        self.blanks.update(other.blanks)
        for backend, tally in other.tallies.items():
            self.tallies.setdefault(backend, Tally()).add(tally)
        for reason, calls in other.unchecked.items():
            self.leave_unchecked(reason, calls)
        for line in other.wrong.values():
            self.add_wrong(line)
        for line in other.known.values():
            self.add_wrong(line, known=True)
        for line in other.disagreements.values():
            self.add_disagreement(line)
        self.compared += other.compared
        self.derivatives += other.derivatives
        self.notes.update(other.notes)
        self.frameworks |= other.frameworks
        self.unfinished += other.unfinished

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".part")
        draft.write_bytes(msgspec.json.encode(self))
        os.replace(draft, path)


def _add_line(lines: dict[str, WrongLine], line: WrongLine) -> bool:
    first = lines.setdefault(f"{line.backend} {line.group} {line.place}", line)
    if first is not line:
        first.count += line.count
    return first is line


def collect(folder: Path) -> Ledger:
    total = Ledger()
    for path in sorted(folder.glob("*.json")):
        total.add(msgspec.json.decode(path.read_bytes(), type=Ledger))
    return total
