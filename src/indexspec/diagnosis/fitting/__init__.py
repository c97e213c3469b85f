"""Known deviations that fit a run's failures, and little else."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import Any, cast, get_args

from indexspec.diagnosis.fitting.covering import Coverer, joined, table
from indexspec.diagnosis.fitting.evidence import Behaviour, Evidence, Failure, whole_words
from indexspec.judging.excuses import SIDE_EFFECTS
from indexspec.judging.known import Aspect, DeviationRecord
from indexspec.model import notation
from indexspec.model.conditions import Wanted, condition
from indexspec.model.outcome import Permitted
from indexspec.report.findings import predicts
from indexspec.report.schema import Diagnosis, Finding
from indexspec.report.wording import MEANINGS, diagnosis_rows, operation, plain

_ERROR_TEXTS = 6
_EXAMPLE_LENGTH = 300
_SUMMARY_LENGTH = 240


def entries(
    evidence: Evidence, findings: Sequence[Finding], taken: set[str]
) -> Iterator[DeviationRecord]:
    diagnoses = [g.diagnosis for finding in findings for g in finding.groups if g.diagnosis]
    coverer = Coverer(evidence, diagnoses)
    owners: dict[str, list[tuple[Finding, Diagnosis | None]]] = {}
    for finding in findings:
        for group in finding.groups:
            owners.setdefault(group.key, []).append((finding, group.diagnosis))
    erratic = [finding for finding in findings if finding.erratic]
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
        if owner and owner.erratic:
            # Which cases fail differs from run to run, so those that passed say nothing.
            tables = _unfitted(owner, failures)
        else:
            tables = [table(atoms) for atoms, _ in coverer.cover(failures)]
        yield _entry(behaviour, owner, failures, joined(tables), taken)


def _unfitted(finding: Finding, failures: Sequence[Failure]) -> list[dict[str, Wanted]]:
    """What all the failures of each operation have in common, of what a diagnosis can name."""
    needed = finding.diagnosis.conditions if finding.diagnosis else {}
    tables: list[dict[str, Wanted]] = [needed] if needed else []
    tests = [condition(own) for own in tables]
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
) -> DeviationRecord:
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
    call = plain(operation(shown.case))
    summary = f"{call if len(call) <= 80 else shown.case.op}: {MEANINGS[shown.verdict]}"
    for need in map(plain, needs):
        summary += f"; needs {need}" * (len(summary) + len(need) < _SUMMARY_LENGTH)
    example = notation.text(shown.case)
    stem = f"{clause}-{shown.verdict}"
    name = next(n for n in (stem if k == 1 else f"{stem}-{k}" for k in count(1)) if n not in taken)
    taken.add(name)
    return DeviationRecord(
        id=name,
        clause=clause,
        summary=f"{summary}.",
        behaviour=cast(Any, behaviour.name),
        when=tables[0] if len(tables) == 1 else tuple(tables),
        rule=behaviour.detail if behaviour.name == "follows" else None,
        differs=_differs(behaviour, failures),
        error=_errors({failure.error for failure in failures}),
        intermittent=bool(owner and owner.erratic),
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
        cut = {whole_words(text, length) for text in texts}
        least = sorted(t for t in cut if not any(other != t and other in t for other in cut))
        if len(least) <= _ERROR_TEXTS:
            break
    return tuple(filter(None, least))
