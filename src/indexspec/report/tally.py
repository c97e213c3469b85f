"""The counts of a run. Tallies add up, so shards give the report that a serial run would."""

from collections import Counter
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from indexspec.model.clauses import clauses
from indexspec.model.outcome import FAILURES
from indexspec.report import claim
from indexspec.report.findings import consolidate
from indexspec.report.schema import (
    PARTIAL,
    SET_ASIDE,
    Answer,
    Evidence,
    Example,
    Fate,
    Group,
    Report,
    Side,
    Totals,
)

# A run is partial if it set aside this share of the cases that the backend could take.
_MUCH = 0.05


class Tally(msgspec.Struct):
    cases: int = 0
    blind: int = 0
    verdicts: dict[str, int] = msgspec.field(default_factory=dict)
    # By clause id, without the failures: a diagnosis may yet file those under another clause.
    clauses: dict[str, dict[str, int]] = msgspec.field(default_factory=dict)
    evidence: Evidence = msgspec.field(default_factory=dict)
    unchecked: dict[str, int] = msgspec.field(default_factory=dict)
    answers: dict[str, Answer] = msgspec.field(default_factory=dict)
    not_run: dict[str, int] = msgspec.field(default_factory=dict)
    unsupported_in_core: int = 0
    mended: dict[str, int] = msgspec.field(default_factory=dict)
    also_seen: set[str] = msgspec.field(default_factory=set)
    groups: dict[str, Group] = msgspec.field(default_factory=dict)
    # By group, new failures for the diagnosis to sort by cause. A report does not hold them.
    failures: dict[str, list[Example]] = msgspec.field(default_factory=dict)

    @classmethod
    def of(cls, report: Report) -> "Tally":
        totals = report.totals
        tally = cls(totals.cases, totals.blind or 0, dict(totals.verdicts))
        tally.unchecked.update(report.unchecked)
        tally.answers.update(report.answers)
        tally.not_run.update(report.not_run)
        tally.unsupported_in_core = report.unsupported_in_core
        tally.mended.update(report.mended)
        tally.also_seen.update(report.also_seen)
        tally._add_evidence(report.evidence or {})
        for clause, counts in report.clauses.items():
            tally.clauses[clause] = {v: n for v, n in counts.items() if v not in FAILURES}
        for finding in report.findings:
            for group in finding.groups:
                tally.add_group(group)
        return tally

    def count(self, clause: str, verdict: str, amount: int = 1) -> None:
        counts = self.clauses.setdefault(clause, {})
        counts[verdict] = counts.get(verdict, 0) + amount

    def count_evidence(self, clause: str, side: Side, fate: Fate, amount: int) -> None:
        counts = self.evidence.setdefault(clause, {}).setdefault(side, {})
        counts[fate] = counts.get(fate, 0) + amount

    def _add_evidence(self, evidence: Evidence) -> None:
        for clause, sides in evidence.items():
            for side, counts in sides.items():
                for fate, amount in counts.items():
                    self.count_evidence(clause, side, fate, amount)

    def count_verdict(self, verdict: str) -> None:
        self.verdicts[verdict] = self.verdicts.get(verdict, 0) + 1

    def leave_unchecked(self, reason: str) -> None:
        self.unchecked[reason] = self.unchecked.get(reason, 0) + 1

    def leave_unjudged(self, modules: Iterable[str]) -> None:
        """A case that could have counted against these did not run."""
        for module in modules:
            self.not_run[module] = self.not_run.get(module, 0) + 1

    def add_group(self, group: Group) -> None:
        key = f"{group.key} {group.diagnosis.minimal.id}" if group.diagnosis else group.key
        if earlier := self.groups.get(key):
            smaller = min(earlier, group, key=lambda g: (g.example.order, g.spelling))
            breaks = tuple(sorted({*earlier.breaks, *group.breaks}))
            modules = tuple(sorted({*earlier.modules, *group.modules}))
            count = earlier.count + group.count
            group = replace(smaller, count=count, breaks=breaks, modules=modules)
        self.groups[key] = group

    def add_answer(self, key: str, answer: Answer) -> None:
        self.answers[key] = min(self.answers.get(key, answer), answer, key=lambda a: a.order)

    def count_again(self, key: str) -> None:
        """One more failure in a group, which keeps its example."""
        self.groups[key] = replace(self.groups[key], count=self.groups[key].count + 1)

    def add(self, other: "Tally") -> None:
        self.cases += other.cases
        self.blind += other.blind
        self._add_evidence(other.evidence)
        self.verdicts = dict(Counter(self.verdicts) + Counter(other.verdicts))
        self.unchecked = dict(Counter(self.unchecked) + Counter(other.unchecked))
        self.not_run = dict(Counter(self.not_run) + Counter(other.not_run))
        self.unsupported_in_core += other.unsupported_in_core
        self.mended = dict(Counter(self.mended) + Counter(other.mended))
        self.also_seen |= other.also_seen
        for clause, counts in other.clauses.items():
            for verdict, amount in counts.items():
                self.count(clause, verdict, amount)
        for group in other.groups.values():
            self.add_group(group)
        for key, answer in other.answers.items():
            self.add_answer(key, answer)
        for key, examples in other.failures.items():
            self.failures.setdefault(key, []).extend(examples)

    def fill(self, report: Report, seconds: float) -> Report:
        """`report` with its counts and findings taken from this tally."""
        findings = consolidate(self.groups.values())
        total = Tally(clauses={clause: dict(counts) for clause, counts in self.clauses.items()})
        for finding in findings:
            for group in finding.groups:
                filed = finding.clause if group.verdict == finding.verdict else group.clause
                total.count(filed, group.verdict, group.count)
        counted = {c: dict(sorted(n.items())) for c, n in sorted(total.clauses.items()) if n}
        verdicts = dict(sorted(self.verdicts.items()))
        set_aside = sum(n for reason, n in self.unchecked.items() if reason.startswith(SET_ASIDE))
        notes = [note for note in report.notes if not note.startswith(PARTIAL)]
        if set_aside > _MUCH * (selected := self.cases + set_aside):
            share = f"{set_aside:,} of {selected:,} cases ({set_aside / selected:.0%})"
            notes.insert(0, f"{PARTIAL}{share} were set aside, and have no verdict")
        blind = None if report.totals.blind is None else self.blind
        evidence = msgspec.to_builtins(self.evidence, order="sorted")
        filled = replace(
            report,
            notes=tuple(notes),
            totals=Totals(self.cases, round(seconds, 2), verdicts, set_aside, blind),
            evidence=None if report.evidence is None else evidence,
            clauses=counted,
            checksums={c: report.checksums.get(c) or clauses()[c].checksum for c in counted},
            findings=findings,
            answers=dict(sorted(self.answers.items())),
            unchecked=dict(sorted(self.unchecked.items())),
            not_run=dict(sorted(self.not_run.items())),
            unsupported_in_core=self.unsupported_in_core,
            mended=dict(sorted(self.mended.items())),
            also_seen=tuple(sorted(self.also_seen - {finding.deviation for finding in findings})),
        )
        return replace(filled, claim=claim.line(filled) if filled.evidence else "")
