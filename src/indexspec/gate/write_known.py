"""Writing a run's new failures as known deviations.

A report keeps one example of each kind of failure. To cover all of them, and little else, the
selection is run once more and the entries are fitted to every trial.
"""

from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

from indexspec.corpus import fuzz
from indexspec.diagnosis import fitting
from indexspec.diagnosis.fitting import writing
from indexspec.diagnosis.fitting.drafting import Draft
from indexspec.diagnosis.fitting.evidence import Behaviour, Evidence, Failure
from indexspec.gate import selection
from indexspec.gate.runner import Runner
from indexspec.judging import known
from indexspec.judging.excuses import SIDE_EFFECTS
from indexspec.judging.known import Aspect, DeviationRecord
from indexspec.judging.trial import Trial
from indexspec.model import files
from indexspec.model.case import Case
from indexspec.model.own_dimensions import at_drawn_levels
from indexspec.report.schema import Report
from indexspec.report.tally import Tally
from indexspec.report.wording import counted
from indexspec.session.session import Session

# Once crashes are known, the cases that were set aside for their sake run, and may fail too.
_ROUNDS = 3


def write_known(report: Report, session: Session, path: Path) -> str:
    """Add to the file, draft a profile beside it, and return lines that say so."""
    earlier = writing.existing_entries(path)
    in_force = list(session.known)
    taken = {entry.id.strip().lower() for entry in earlier} | {d.record.id for d in in_force}
    entries: list[DeviationRecord] = []
    draft, failing = Draft(session.profile), list[Case]()
    try:
        if earlier:
            session.known += known.load(
                [path], session.backend.name, session.environment, session.dimensions
            )
        for first in [True, *[False] * (_ROUNDS - 1)] if report.new_findings else ():
            evidence, of_tier = _gather(report, session, draft if first else None)
            failing += of_tier
            found = list(fitting.entries(evidence, report.new_findings, taken))
            entries += found
            session.known += map(known.compiled, found)
            if not any(entry.behaviour in ("crash", "timeout") for entry in found):
                break
        entries = _occurring(entries, failing, session) if report.selection.whole else entries
    finally:
        session.known[:] = in_force
    if entries or not path.exists():
        writing.append(path, entries)
    kept = f", beside the {len(earlier):,} that it held" if earlier else ""
    wrote = counted(len(entries), "new known deviation")
    said = f"Wrote {wrote} to {path.name}{kept}; give it to later runs with --spec-known"
    whole = report.selection.whole and report.new_findings
    if text := whole and draft.text(session.description.dtypes):
        names = (f"{path.stem}.profile{f'-{n}' * (n > 1)}.toml" for n in count(1))
        free = next(own for own in map(path.with_name, names) if not own.exists())
        files.write(free, text)
        said += f"\nDrafted a profile in {free.name}, which may explain many of them; read it first"
    return said


def _occurring(
    entries: list[DeviationRecord], failing: list[Case], session: Session
) -> list[DeviationRecord]:
    """Without those that no case of the tier is put down to, which --spec-strict-known refuses."""
    credited: set[str] = set()

    def credit(trial: Trial) -> None:
        credited.update([trial.deviation.id] if trial.deviation else [])

    if entries:
        Runner(session, on_trial=credit).run("", dict.fromkeys(failing), Tally())
    return [entry for entry in entries if entry.id in credited or entry.intermittent]


def _erratic_differences(case: Case, symptom: str) -> set[Aspect]:
    """What a failure that is not seen again may differ in, by its group's symptom."""
    if symptom == "result.dtype":
        return {"dtype"}
    values: set[Aspect] = {"selected", "unselected"} if case.writes else {"selected"}
    return values if symptom == "values" else values | {"shape"}


def _selected(report: Report, session: Session) -> Iterator[Iterable[Case]]:
    wanted = report.selection
    if wanted.seed is not None:
        searched = report.totals.cases + sum(report.unchecked.values())
        drawn = islice(fuzz.cases(wanted.seed), 2 * searched)
        yield (at_drawn_levels(case, session.dimensions) for case in drawn)
        return
    for part in selection.parts(wanted, session.backend):
        if not wanted.families or part.name in wanted.families:
            yield part.cases()


def _gather(report: Report, session: Session, draft: Draft | None) -> tuple[Evidence, list[Case]]:
    """With the selection's own cases that failed. Only the first round has a draft."""
    groups = [group for finding in report.new_findings for group in finding.groups]
    rules = dict.fromkeys(g.diagnosis.rule for g in groups if g.diagnosis and g.diagnosis.rule)
    evidence = Evidence(list(rules), session.profile)

    def record(trial: Trial) -> None:
        evidence.record(trial)
        if draft:
            draft.record(trial)

    runner = Runner(session, selection.matching_clauses(report.selection.clauses), record)
    session.worker.close()
    for cases in _selected(report, session):
        runner.run("", cases, Tally())
    of_tier = [failure.case for failure in evidence.failures]
    # The minimal cases too: the rerun commands and `example`s name them.
    steady = [f for f in report.new_findings if not f.erratic]
    runner.run("", [finding.shown.case for finding in steady], Tally())
    for finding in [f for f in report.new_findings if f.erratic and draft]:
        for group in finding.groups:
            case, effect = group.example.case, group.clause if group.clause in SIDE_EFFECTS else ""
            answer = session.permitted(case)
            behaviour = Behaviour(group.verdict, effect)
            if not any(d.covers(case, answer) and d.record.intermittent for d in session.known):
                told = group.clause, group.verdict, behaviour, group.example.got, group.key
                differs = _erratic_differences(case, group.symptom)
                evidence.add(Failure(case, answer.clauses, *told, differs), answer)
    return evidence, of_tier
