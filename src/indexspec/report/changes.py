"""What changed between two reports."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from indexspec.report.findings import explains
from indexspec.report.schema import Finding, Group, Report
from indexspec.report.wording import counted

_NOT_CHECKS = ("unsupported", "advisory")


@dataclass(frozen=True)
class Changes:
    regressions: list[Finding]
    spread: list[tuple[Finding, int]]  # with the number of cases that failed before
    fixes: list[Finding]
    unverified: list[Finding]  # gone, but the new run did not check their clauses
    choices: dict[str, tuple[str, str]]
    coverage: list[str]
    caveats: list[str]

    @property
    def regressed(self) -> bool:
        return bool(self.regressions or self.spread)


def compare(old: Report, new: Report) -> Changes:
    same_cases = _same_cases(old, new)
    regressions, spread = [], []
    for finding in new.findings:
        earlier = [other for other in old.findings if _same(other, old, finding, new)]
        before = sum(other.count for other in earlier)
        # Several findings now may have been one before, as when they have been made known.
        now = sum(f.count for f in new.findings if any(_same(e, old, f, new) for e in earlier))
        if not earlier:
            regressions.append(finding)
        elif same_cases and now > before and not _erratic(finding):
            spread.append((finding, before))
    gone = [f for f in old.findings if not any(_same(f, old, g, new) for g in new.findings)]
    choices = {
        clause: (choice, new.choices[clause])
        for clause, choice in old.choices.items()
        if new.choices.get(clause, choice) != choice
    }
    return Changes(
        regressions,
        spread,
        [finding for finding in gone if _rechecked(finding, old, new)],
        [finding for finding in gone if not _rechecked(finding, old, new)],
        choices,
        list(_lost_coverage(old, new)),
        list(_caveats(old, new)),
    )


def _same_cases(old: Report, new: Report) -> bool:
    """Whether a larger count can only mean that more of the same cases fail."""
    alike = (old.selection, old.environment.indexspec) == (new.selection, new.environment.indexspec)
    return alike and old.complete and new.totals.cases <= old.totals.cases


def _erratic(finding: Finding) -> bool:
    """Its count is no measure: it varies by chance, or the run set its like aside."""
    varies = finding.diagnosis and finding.diagnosis.erratic
    return bool(varies or finding.shown.before or finding.verdict in ("crash", "timeout"))


def _same(first: Finding, old: Report, second: Finding, new: Report) -> bool:
    if first.deviation and first.deviation in new.deviations:
        return (first.deviation, first.verdict) == (second.deviation, second.verdict)
    if second.deviation and second.deviation in old.deviations:
        return False
    if first.deviation or second.deviation:  # an entry was added or removed between the runs
        return not _labels(first).isdisjoint(_labels(second))
    return any(_alike(a, b) for a in first.groups for b in second.groups)


def _alike(first: Group, second: Group) -> bool:
    # A report from before symptoms were recorded has none.
    if first.verdict != second.verdict or len({first.symptom, second.symptom} - {""}) > 1:
        return False
    one_kind = replace(first, symptom=second.symptom).key == second.key
    if first.diagnosis and second.diagnosis and first.diagnosis.state == second.diagnosis.state:
        same = first.shown.case == second.shown.case or first.example.id == second.example.id
        return same or explains(first, second) or (one_kind and explains(second, first))
    return one_kind


def _labels(finding: Finding) -> set[tuple[str, str]]:
    labels: set[tuple[str, str]] = set()
    for group in finding.groups:
        own = (finding.clause, group.clause, group.diagnosis.clause if group.diagnosis else "")
        labels |= {(group.verdict, name) for name in (*own, group.example.id) if name}
    return labels


def _checks(report: Report, clause: str) -> int:
    counts = report.clauses.get(clause, {})
    return sum(count for verdict, count in counts.items() if verdict not in _NOT_CHECKS)


def _rechecked(finding: Finding, old: Report, new: Report) -> bool:
    """Whether the new run can have tried the case that failed."""
    same_scope = new.selection == old.selection or (new.selection.whole and not _lower(old, new))
    lacking = set(old.environment.dtypes) - set(new.environment.dtypes)
    runnable = all(array.dtype not in lacking for _, array in finding.shown.case.arrays())
    return new.complete and same_scope and runnable and _checks(new, finding.clause) > 0


def _lower(old: Report, new: Report) -> bool:
    order = (None, "quick", "standard", "full")
    subset = new.selection.subset not in (None, old.selection.subset)
    return subset or order.index(new.selection.tier) < order.index(old.selection.tier)


def _lost_coverage(old: Report, new: Report) -> Iterator[str]:
    if new.totals.cases < old.totals.cases:
        yield f"{counted(new.totals.cases, 'case')} ran, down from {old.totals.cases:,}"
    if lost := [dtype for dtype in old.environment.dtypes if dtype not in new.environment.dtypes]:
        yield f"dtypes no longer available: {', '.join(lost)}"
    if lost := [c for c in old.clauses if _checks(old, c) and not _checks(new, c)]:
        yield f"{counted(len(lost), 'clause')} no longer checked: {', '.join(lost)}"
    for reason, count in new.unchecked.items():
        before = old.unchecked.get(reason, 0)
        if count > before and (not before or old.selection == new.selection):
            yield f"{counted(count, 'case')} not checked, up from {before:,}: {reason}"


def _caveats(old: Report, new: Report) -> Iterator[str]:
    for name, report in (("old", old), ("new", new)):
        if not report.complete:
            yield f"the {name} run is incomplete"
    if old.selection != new.selection:
        yield "the two runs selected different cases"
    if reworded := [c for c, own in old.checksums.items() if new.checksums.get(c, own) != own]:
        yield f"the specification's text changed between the runs: {', '.join(reworded)}"
