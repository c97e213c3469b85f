"""Reducing new failures to their causes, and splitting a tally's groups by them."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from indexspec.diagnosis.causes import Causes
from indexspec.diagnosis.examiner import Examiner
from indexspec.diagnosis.probes import OutOfTime, Prober
from indexspec.diagnosis.shrinking import shrink
from indexspec.diagnosis.sieve import DiagnosisWarning, Failure, Sieve
from indexspec.model.case import Case
from indexspec.reading.examples import printing
from indexspec.report.schema import Example, Group
from indexspec.report.tally import Tally
from indexspec.session.session import Session

__all__ = ["DiagnosisWarning", "diagnose", "shrunk"]

# Each finding has a budget of its own; this only ends a run that has no end of findings.
_MOST_SECONDS = 1800.0
_CLASSIFIED_ELEMENTS = 2**20


def diagnose(
    tally: Tally, session: Session, seconds: float | None, history: Mapping[str, Sequence[Case]]
) -> None:
    """Give the tally's new groups their `diagnosis`. `seconds` limits the whole; 0 means none."""
    if seconds == 0:
        return
    by_group: dict[str, list[Failure]] = {}
    for key, group in tally.groups.items():
        if not (group.deviation or group.diagnosis):
            others = [e for e in tally.failures.pop(key, ()) if e.case != group.example.case]
            examples = [_classified(group.example, session), *others]
            by_group[key] = [Failure(key, group, example) for example in examples]
    prober = Prober(session, time.monotonic() + (seconds or _MOST_SECONDS))
    try:
        Sieve([f for failures in by_group.values() for f in failures], Examiner(prober)).run(
            history
        )
    finally:
        for key, failures in by_group.items():
            _split(tally, key, failures)


def shrunk(groups: Iterable[Group], session: Session, seconds: float | None) -> Iterator[Case]:
    """For each group, the simplest case found in time that fails as its example does."""
    prober = Prober(session, time.monotonic() + (_MOST_SECONDS if seconds is None else seconds))
    for group in groups:
        prober.begin(group.verdict)
        smallest = replace(group.example.case, name=None)
        with suppress(OutOfTime):
            if start := next((probe for probe in prober.run(smallest) if probe.symptom), None):
                for simpler in shrink(start, prober, Causes()):
                    smallest = simpler.case
        yield smallest


def _classified(example: Example, session: Session) -> Example:
    """With its clauses, an example that is never reached can still be claimed by its cause."""
    if example.clauses or example.case.elements > _CLASSIFIED_ELEMENTS:
        return example
    return replace(example, clauses=session.permitted(example.case).clauses)


def _split(tally: Tally, key: str, failures: list[Failure]) -> None:
    """One group for each diagnosis. The part that holds the group's example keeps its key."""
    group = tally.groups[key]
    parts: dict[str, list[Failure]] = {}
    for failure in failures:
        found = failure.diagnosis
        name = (
            "" if not found else found.state if found.state == "unreproduced" else found.minimal.id
        )
        parts.setdefault(name, []).append(failure)
    # Those that were counted but not kept are most likely of the commonest cause.
    commonest = max(parts.values(), key=len)
    for name, part in parts.items():
        first = min(part, key=lambda failure: failure.example.order)
        count = len(part) + (group.count - len(failures) if part is commonest else 0)
        split = replace(group, count=count, example=first.example, diagnosis=first.diagnosis)
        if group.breaks:
            printed = {clause for failure in part for clause in printing(failure.example.case)}
            split = replace(split, breaks=tuple(sorted(printed)))
        tally.groups[key if part[0] is failures[0] else f"{key} {name}"] = split
