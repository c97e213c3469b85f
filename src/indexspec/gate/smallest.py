"""A fault that shows on a case of the core is one of the core, wherever it was first seen."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from indexspec.diagnosis import shrunk
from indexspec.judging.known import DeviationRecord
from indexspec.model.case import Case
from indexspec.model.errors import InputError
from indexspec.model.modules import CORE, needed_by
from indexspec.reading import notation
from indexspec.report.schema import Group
from indexspec.report.tally import Tally
from indexspec.session.session import Session


def count_against_modules(
    tally: Tally, session: Session, entries: Sequence[DeviationRecord], seconds: float | None
) -> None:
    """Add the core to each group whose smallest case needs no more, and fails.

    `entries` are the user's own. The example of a written list is its finding's shrunk case.
    """
    examples = {entry.id: entry.example for entry in entries if entry.cases}
    smallest = {key: _smallest(group, examples) for key, group in tally.groups.items()}
    by_condition = {entry.id for entry in entries if not entry.cases}
    excused = {key: group for key, group in tally.groups.items() if group.deviation in by_condition}
    if excused and not any(CORE in group.modules for group in tally.groups.values()):
        smallest |= _shrunk_as_new(excused, session, seconds)

    verdicts: dict[Case, bool] = {}
    for key, group in tally.groups.items():
        if CORE in group.modules or (case := smallest[key]) is None:
            continue
        if case not in verdicts:
            verdicts[case] = _fails_in_core(case, session)
        if verdicts[case]:
            tally.groups[key] = replace(group, modules=(CORE, *group.modules))


def _smallest(group: Group, examples: dict[str, str | None]) -> Case | None:
    if group.diagnosis:
        return group.diagnosis.minimal.case
    with suppress(InputError):  # an example is for people, and need not be in the notation
        return notation.parse(examples.get(group.deviation or "") or "")
    return None


def _shrunk_as_new(
    groups: dict[str, Group], session: Session, seconds: float | None
) -> dict[str, Case]:
    """The case that each would be shrunk to without the user's files."""
    with Session(dataclasses.replace(session.settings, known=())) as without:
        return dict(zip(groups, shrunk(groups.values(), without, seconds), strict=True))


def _fails_in_core(case: Case, session: Session) -> bool:
    with suppress(InputError):
        if needed_by(session.permitted(case).clauses) == {CORE}:
            return any(trial.failed and CORE in trial.modules for trial in session.check(case))
    return False
