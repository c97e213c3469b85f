"""What a run shows of each clause, and the mandatory clauses of which it shows nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from indexspec.model.clauses import clauses
from indexspec.model.modules import module_of
from indexspec.report.schema import SIDES, Fate, Report, Side

_UNJUDGED: tuple[Fate, ...] = ("unsupported", "not_run")


class Gap(NamedTuple):
    clause: str
    unsupported: bool  # the backend said so of most of its cases; otherwise none ran
    side: Side | None = None  # set if the other side was judged


def gap(report: Report, clause: str) -> Gap | None:
    """None too if the report is from before evidence was recorded."""
    if report.evidence is None:
        return None
    sides = report.evidence.get(clause, {})
    judged = [side for side, counts in sides.items() if counts.get("judged")]
    lacked = [side for side in SIDES if sides.get(side, {}).get("unsupported")]
    if judged:
        return next((Gap(clause, True, side) for side in lacked if side not in judged), None)
    lacks, left_out = (sum(side.get(fate, 0) for side in sides.values()) for fate in _UNJUDGED)
    return Gap(clause, lacks > left_out)


def mandatory_gaps(report: Report) -> Iterator[Gap]:
    """Only a run of a whole tier sets out to judge them all."""
    for clause in clauses().values() if report.selection.whole and report.complete else ():
        found = gap(report, clause.id) if clause.level == "MUST" else None
        # A backend may lack an optional feature, but not only half of it unnoticed.
        needed = {module_of(clause.id)}
        if found and found.side == "writes":
            needed.add("writes")
        if found and (found.side or not clause.optional) and needed <= {*report.modules}:
            yield found
