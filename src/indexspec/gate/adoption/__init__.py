"""Writing a run's new failures as known deviations.

A report keeps one example of each kind of failure. To cover all of them, and little else, the
selection is run once more and the entries are fitted to every trial.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any, cast, get_args

from indexspec.corpus import fuzz
from indexspec.gate import known, selection
from indexspec.gate.adoption import writing
from indexspec.gate.adoption.covering import Coverer, joined, table
from indexspec.gate.adoption.evidence import Behaviour, Evidence, Failure
from indexspec.gate.excuses import SIDE_EFFECTS
from indexspec.gate.known import Aspect, Entry
from indexspec.gate.runner import Runner
from indexspec.gate.session import Session
from indexspec.model import notation
from indexspec.model.case import Case
from indexspec.model.clauses import clauses
from indexspec.model.outcome import Permitted
from indexspec.model.own_dimensions import at_drawn_levels
from indexspec.model.properties import Wanted, condition
from indexspec.report.findings import predicts
from indexspec.report.schema import Diagnosis, Finding, Report
from indexspec.report.tally import Tally
from indexspec.report.wording import MEANINGS, counted, diagnosis_rows, operation, plain

# Once crashes are known, the cases that were set aside for their sake run, and may fail too.
_ROUNDS = 3
_ERROR_TEXTS = 6
_EXAMPLE_LENGTH = 300


def write_known(report: Report, session: Session, path: Path) -> str:
    """Add to the file, and return a line that says what it holds."""
    earlier = writing.existing_entries(path)
    in_force = list(session.known)
    taken = {entry.id.strip().lower() for entry in earlier} | {d.entry.id for d in in_force}
    entries: list[Entry] = []
    try:
        if earlier:
            session.known += known.load(
                [path], session.backend.name, session.environment, session.dimensions
            )
        for first in [True, *[False] * (_ROUNDS - 1)] if report.new_findings else ():
            evidence = _gather(report, session, with_erratic=first)
            found = list(_entries(evidence, report.new_findings, taken))
            entries += found
            session.known += map(known.compile_entry, found)
            if not any(entry.behaviour in ("crash", "timeout") for entry in found):
                break
    finally:
        session.known[:] = in_force
    if entries or not path.exists():
        writing.append(path, entries)
    kept = f", beside the {len(earlier):,} that it held" if earlier else ""
    wrote = counted(len(entries), "new known deviation")
    return f"Wrote {wrote} to {path.name}{kept}; give it to later runs with --spec-known"


def _erratic(finding: Finding) -> bool:
    return finding.diagnosis is not None and finding.diagnosis.erratic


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
    forms = session.backend.forms.get(wanted.tier) if wanted.tier else None
    for part in selection.parts(wanted, forms, None, session.dimensions):
        if not wanted.families or part.name in wanted.families:
            yield part.cases()


def _gather(report: Report, session: Session, with_erratic: bool) -> Evidence:
    groups = [group for finding in report.new_findings for group in finding.groups]
    rules = dict.fromkeys(g.diagnosis.rule for g in groups if g.diagnosis and g.diagnosis.rule)
    evidence = Evidence(list(rules), session.profile)
    runner = Runner(session, selection.matching_clauses(report.selection.clauses), evidence.hear)
    session.worker.close()
    for cases in _selected(report, session):
        runner.run("", cases, Tally())
    # The minimal cases too: the rerun commands and `example`s name them.
    steady = [f for f in report.new_findings if not _erratic(f)]
    runner.run("", [finding.shown.case for finding in steady], Tally())
    for finding in filter(_erratic, report.new_findings if with_erratic else ()):
        for group in finding.groups:
            case, effect = group.example.case, group.clause if group.clause in SIDE_EFFECTS else ""
            answer = session.permitted(case)
            behaviour = Behaviour(group.verdict, effect)
            if not any(d.covers(case, answer) and d.entry.intermittent for d in session.known):
                evidence.add(
                    case,
                    answer,
                    group.clause,
                    group.verdict,
                    behaviour,
                    group.example.got,
                    group.key,
                    _erratic_differences(case, group.symptom),
                )
    return evidence


def _entries(evidence: Evidence, findings: Sequence[Finding], taken: set[str]) -> Iterator[Entry]:
    diagnoses = [g.diagnosis for finding in findings for g in finding.groups if g.diagnosis]
    coverer = Coverer(evidence, diagnoses)
    owners: dict[str, list[tuple[Finding, Diagnosis | None]]] = {}
    for finding in findings:
        for group in finding.groups:
            owners.setdefault(group.key, []).append((finding, group.diagnosis))
    erratic = list(filter(_erratic, findings))
    alike: dict[tuple[str, Behaviour], tuple[Finding | None, list[Failure]]] = {}
    for failure in evidence.failures:
        case, sharing = failure.case, owners.get(failure.key, [])
        fitting = [f for f, found in sharing if found and predicts(found, case, failure.clauses)]
        told = [finding for finding in findings if finding.shown.case == case]
        owner = next(iter([*told, *fitting, *(finding for finding, _ in sharing)]), None)
        # What did not fail in the first run is most likely the work of an intermittent fault.
        owner = owner or next((f for f in erratic if f.verdict == failure.verdict), None)
        alike.setdefault((owner.name if owner else "", failure.behaviour), (owner, []))[1].append(
            failure
        )
    for (_, behaviour), (owner, failures) in sorted(alike.items(), key=lambda item: item[0]):
        if owner and _erratic(owner):
            # Which cases fail differs from run to run, so those that passed say nothing.
            tables = _unfitted(owner, failures)
        else:
            tables = [table(atoms) for atoms, _ in coverer.cover(failures)]
        yield _entry(behaviour, owner, failures, joined(tables), taken)


def _unfitted(finding: Finding, failures: Sequence[Failure]) -> list[dict[str, Wanted]]:
    """What all the failures of each operation have in common, of what a diagnosis can name."""
    needed = finding.diagnosis.conditions if finding.diagnosis else {}
    tables: list[dict[str, Wanted]] = [needed] if needed else []
    tests = [condition(own, clauses()) for own in tables]
    left = [f for f in failures if not any(t(f.case, Permitted(f.clauses)) for t in tests)]
    for op in dict.fromkeys(failure.case.op for failure in left):
        own = [failure for failure in left if failure.case.op == op]
        common = tuple(c for c in own[0].clauses if all(c in f.clauses for f in own))
        tables.append({"op": op, **({"clauses": common} if common else {})})
    return tables


def _entry(
    behaviour: Behaviour,
    owner: Finding | None,
    failures: Sequence[Failure],
    tables: list[dict[str, Wanted]],
    taken: set[str],
) -> Entry:
    smallest = min(failures, key=lambda failure: (failure.case.elements, len(failure.case.key)))
    told = next((f for f in failures if owner and f.case == owner.shown.case), None)
    shown = told or smallest
    clause = owner.clause if owner and owner.verdict == shown.verdict else shown.clause
    if behaviour.name == "wrong" and (behaviour.detail or clause in SIDE_EFFECTS):
        clause = behaviour.detail or (
            shown.clause if shown.clause not in SIDE_EFFECTS else shown.clauses[0]
        )
    needs = (
        [text for label, text in diagnosis_rows(owner) if label == "needs"]
        if owner and told
        else []
    )
    summary = f"{plain(operation(shown.case), 80)}: {MEANINGS[shown.verdict]}"
    example = notation.text(shown.case)
    stem = f"{clause}-{shown.verdict}"
    name = next(n for n in (stem if k == 1 else f"{stem}-{k}" for k in count(1)) if n not in taken)
    taken.add(name)
    return Entry(
        id=name,
        clause=clause,
        summary=plain("; needs ".join([summary, *needs]), 240) + ".",
        behaviour=cast(Any, behaviour.name),
        when=tables[0] if len(tables) == 1 else tuple(tables),
        rule=behaviour.detail if behaviour.name == "follows" else None,
        differs=_differs(behaviour, failures),
        error=_errors({failure.error for failure in failures}),
        intermittent=bool(owner and _erratic(owner)),
        example=example if len(example) <= _EXAMPLE_LENGTH else None,
    )


def _differs(behaviour: Behaviour, failures: Sequence[Failure]) -> tuple[Aspect, ...]:
    """All that differed in any of the results."""
    if behaviour.name != "wrong" or behaviour.detail not in ("", "result.dtype"):
        return ()
    return tuple(a for a in get_args(Aspect) if any(a in failure.differs for failure in failures))


def _errors(texts: Collection[str]) -> tuple[str, ...]:
    """The fewest texts of which each message holds one."""
    for length in (80, 40, 20, 10):
        cut = {text[:length] for text in texts}
        least = sorted(t for t in cut if not any(other != t and other in t for other in cut))
        if len(least) <= _ERROR_TEXTS:
            break
    return tuple(filter(None, least))
