"""What one process has seen. It is kept on disk, so that it outlasts a crash."""

import os
from pathlib import Path

import msgspec

from indexspec.model.case import Record
from indexspec.report.schema import Report, WriteUp
from indexspec.report.tally import Tally

# How the reason starts, for a call that watching itself failed on.
OWN_FAULT = "a fault in indexspec, not in the program"
DISAGREES = "compiled code differs from eager mode"
SAMPLED_OUT = "left out by sampling; --all checks every call"
_PLACES = 1000  # that are kept for one reason, since a program may generate code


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
    # For compiled code: the first backend that shows it, and then a case's group or a write-up.
    stage: str = ""
    case_group: str = ""
    write_up: WriteUp | None = None


class Note(Record, frozen=True, order=True):
    place: str
    clause: str
    text: str
    source: str = ""
    shown: str = ""  # with the program's values
    differs: bool = False  # on the backend of --against


class Ledger(msgspec.Struct):
    # By backend: a report that has counted nothing, and the counts to fill it with.
    blanks: dict[str, Report] = msgspec.field(default_factory=dict)
    tallies: dict[str, Tally] = msgspec.field(default_factory=dict)
    # By reason and place, the number of calls.
    unchecked: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    wrong: dict[str, WrongLine] = msgspec.field(default_factory=dict)
    compared: int = 0  # calls of compiled code, with eager mode
    disagreements: dict[str, WrongLine] = msgspec.field(default_factory=dict)
    replayed: int = 0  # calls made again on the backend of --against
    notes: dict[str, Note] = msgspec.field(default_factory=dict)
    frameworks: set[str] = msgspec.field(default_factory=set)
    # Processes that were still running, or had been killed, since they last wrote their counts.
    unfinished: int = 0

    @property
    def unchecked_calls(self) -> dict[str, int]:
        return {reason: sum(places.values()) for reason, places in self.unchecked.items()}

    @property
    def wrong_places(self) -> list[str]:
        lines = (*self.disagreements.values(), *self.wrong.values())
        return list(dict.fromkeys(line.place for line in lines))

    def leave_unchecked(self, reason: str, place: str, calls: int = 1) -> None:
        places = self.unchecked.setdefault(reason, {})
        place = place if place in places or len(places) < _PLACES else ""
        places[place] = places.get(place, 0) + calls

    def add_wrong(self, line: WrongLine) -> bool:
        """Whether it is the first of its kind."""
        return _add_line(self.wrong, line)

    def add_disagreement(self, line: WrongLine) -> bool:
        return _add_line(self.disagreements, line)

    def add_note(self, note: Note) -> bool:
        return self.notes.setdefault(f"{note.place} {note.clause} {note.differs}", note) is note

    def add(self, other: "Ledger") -> None:
        self.blanks.update(other.blanks)
        for backend, tally in other.tallies.items():
            self.tallies.setdefault(backend, Tally()).add(tally)
        for reason, places in other.unchecked.items():
            for place, calls in places.items():
                self.leave_unchecked(reason, place, calls)
        for line in other.wrong.values():
            self.add_wrong(line)
        for line in other.disagreements.values():
            self.add_disagreement(line)
        self.compared += other.compared
        self.replayed += other.replayed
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
