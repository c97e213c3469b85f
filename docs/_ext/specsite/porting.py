"""What changes when code moves from one backend to another, from their two reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from indexspec.model.clauses import Clause
from indexspec.model.outcome import SILENT
from specsite.bugs import Sighting
from specsite.cells import Cell, Status
from specsite.columns import Column
from specsite.site import Site

_REFUSING = ("raise", "reject")
_NO_VERDICT = (Status.UNMEASURED, Status.UNSUPPORTED)


@dataclass(frozen=True)
class Contrast:
    """One of a clause's examples, with its outcome under each of two choices."""

    code: str
    before: str
    after: str


@dataclass(frozen=True)
class ChoiceChange:
    clause: Clause
    before: str
    after: str

    @property
    def contrast(self) -> Contrast | None:
        outcomes: dict[str, dict[str, str]] = {}
        for example in self.clause.examples:
            if example.choices.keys() <= {self.clause.id}:
                named = {line.partition("=")[0]: line for line in example.setup}
                code = "; ".join([*named.values(), example.operation])
                choice = example.choices.get(self.clause.id, self.clause.choices[0])
                outcomes.setdefault(code, {})[choice] = example.outcome
        for code, under in outcomes.items():
            if self.before in under and under.get(self.after) not in (None, under[self.before]):
                return Contrast(code, under[self.before], under[self.after])
        return None


@dataclass(frozen=True)
class Move:
    source: Column
    target: Column
    choices: Sequence[ChoiceChange]  # the target gives another result, and no error
    gained: Sequence[Sighting]  # silent deviations that the target alone has
    lost: Sequence[Sighting]  # wrong results of the source, which code may have come to rely on
    loud: Sequence[Cell]  # the target's cells that raise or crash where the source's do not

    @property
    def silent(self) -> int:
        return len(self.choices) + len(self.gained) + len(self.lost)


def move(site: Site, source: Column, target: Column) -> Move:
    choices: list[ChoiceChange] = []
    gained: list[Sighting] = []
    lost: list[Sighting] = []
    loud: list[Cell] = []
    for old, new in zip(site.cells(source), site.cells(target), strict=True):
        gained += _only(new, old, SILENT)
        if old.status in _NO_VERDICT or new.status is Status.UNMEASURED:
            continue
        if new.status is Status.UNSUPPORTED or (
            new.status is Status.PARTIAL and new.gap != old.gap
        ):
            loud.append(new)
            continue
        lost += _only(old, new, ["wrong"])
        chooses_otherwise = old.choice != new.choice
        if old.choice and new.choice and chooses_otherwise and new.choice not in _REFUSING:
            choices.append(ChoiceChange(new.clause, old.choice, new.choice))
        fails_loudly = any(_only(new, old, ["refused", "crash", "timeout"]))
        if fails_loudly or (chooses_otherwise and new.choice in _REFUSING):
            loud.append(new)
    return Move(source, target, choices, gained, lost, loud)


def _only(here: Cell, there: Cell, verdicts: Sequence[str]) -> Iterator[Sighting]:
    """A bug that both backends have cancels out."""
    shared = {(seen.cause, seen.finding.verdict) for seen in there.sightings}
    for seen in here.sightings:
        own = seen.finding.clause == here.clause.id and seen.finding.verdict in verdicts
        if own and (seen.cause, seen.finding.verdict) not in shared:
            yield seen
