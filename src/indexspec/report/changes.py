"""What changed between two reports."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain, product

from indexspec.model.stored import encode
from indexspec.report.findings import explains
from indexspec.report.schema import SET_ASIDE, Finding, Group, Report
from indexspec.report.wording import counted

_NOT_CHECKS = ("unsupported", "advisory")
_LOST = ("crash", "timeout")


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
    pairs = _pairs(old, new)
    before: list[list[int]] = [[] for _ in new.findings]
    after: list[list[int]] = [[] for _ in old.findings]
    for earlier, later in pairs:
        before[later].append(earlier)
        after[earlier].append(later)
    regressions, spread = [], []
    for finding, earlier_ones in zip(new.findings, before, strict=True):
        was = sum(old.findings[earlier].count for earlier in earlier_ones)
        # Several findings now may have been one before, as when they have been made known.
        now = sum(new.findings[n].count for n in {n for e in earlier_ones for n in after[e]})
        if not earlier_ones:
            regressions.append(finding)
        elif _has_spread(finding, now - was, old, new):
            spread.append((finding, was))
    gone = [finding for finding, later in zip(old.findings, after, strict=True) if not later]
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


def _has_spread(finding: Finding, rise: int, old: Report, new: Report) -> bool:
    """Whether more cases fail than the cases that are new to the run can account for."""
    drawn = ((report.selection.shard, report.selection.seed) for report in (old, new))
    if len(set(drawn)) > 1 or finding.shown.before or finding.erratic:
        return False
    if finding.verdict in _LOST and (_set_aside(old) or _set_aside(new)):
        # Its own count is then that of a sample, and what was set aside is not told apart.
        rise = _lost(new) - _lost(old) if rise >= 0 else 0
    added = _calls(new) - _calls(old)
    if not (_set_aside(old) or _set_aside(new)):
        added = min(added, _checks(new, finding.clause) - _checks(old, finding.clause))
    return rise > max(added, 0)


def _set_aside(report: Report) -> int:
    return sum(n for reason, n in report.unchecked.items() if reason.startswith(SET_ASIDE))


def _lost(report: Report) -> int:
    return _set_aside(report) + sum(report.totals.verdicts.get(verdict, 0) for verdict in _LOST)


def _calls(report: Report) -> int:
    verdicts = report.totals.verdicts
    checks = sum(n for verdict, n in verdicts.items() if verdict not in _NOT_CHECKS)
    return _set_aside(report) + checks


def _pairs(old: Report, new: Report) -> set[tuple[int, int]]:
    """The places of findings that are the same. Most are told by a mark, and need no search."""
    by_mark: dict[Hashable, list[int]] = {}
    for place, finding in enumerate(old.findings):
        for mark in _marks(finding, new):
            by_mark.setdefault(mark, []).append(place)
    pairs = {
        (earlier, later)
        for later, finding in enumerate(new.findings)
        for mark in _marks(finding, old)
        for earlier in by_mark.get(mark, ())
        if _same(old.findings[earlier], old, finding, new)
    }
    matched = [{pair[side] for pair in pairs} for side in (0, 1)]
    left_old, left_new = (
        [place for place in range(len(report.findings)) if place not in found]
        for report, found in zip((old, new), matched, strict=True)
    )
    searched = chain(
        product(left_old, range(len(new.findings))), product(sorted(matched[0]), left_new)
    )
    return pairs | {
        (e, n) for e, n in searched if _same(old.findings[e], old, new.findings[n], new)
    }


def _marks(finding: Finding, other: Report) -> set[Hashable]:
    if finding.deviation in other.deviations:
        return {finding.deviation}
    return {mark for g in finding.groups for mark in (g.example.id, encode(g.shown.case))}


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
    one_kind = (first.clause, first.op, first.spelling) == (
        second.clause,
        second.op,
        second.spelling,
    )
    if first.diagnosis and second.diagnosis and first.diagnosis.state == second.diagnosis.state:
        same = first.shown.case == second.shown.case or first.example.id == second.example.id
        return same or explains(first, second) or (one_kind and explains(second, first))
    return one_kind


def _labels(finding: Finding) -> set[tuple[str, str]]:
    labels: set[tuple[str, str]] = set()
    for group in finding.groups:
        clauses = (finding.clause, group.clause, group.diagnosis.clause if group.diagnosis else "")
        labels |= {(group.verdict, name) for name in (*clauses, group.example.id) if name}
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
    if old.totals.blind is not None and (blind := new.totals.blind or 0) > old.totals.blind:
        yield f"blind on {counted(blind, 'case')}, up from {old.totals.blind:,}"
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
    if reworded := [c for c, was in old.checksums.items() if new.checksums.get(c, was) != was]:
        yield f"the specification's text changed between the runs: {', '.join(reworded)}"
