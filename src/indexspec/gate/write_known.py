"""A run's new failures as known deviations: an entry for each finding, which lists its calls."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import msgspec
from msgspec.structs import replace

from indexspec import corpus
from indexspec.gate import known_file, selection
from indexspec.gate.drafting import Draft
from indexspec.gate.listed import line_of
from indexspec.gate.runner import Runner
from indexspec.judging import baseline, known
from indexspec.judging.baseline import ANY_CALL, SET_ASIDE, Key, Line
from indexspec.judging.known import DeviationRecord
from indexspec.judging.trial import Trial
from indexspec.model import files
from indexspec.model.case import Case
from indexspec.model.conditions import Wanted
from indexspec.reading import notation
from indexspec.report.findings import predicts
from indexspec.report.schema import Finding, Group, Report
from indexspec.report.tally import Tally
from indexspec.report.wording import MEANINGS, counted, diagnosis_rows, operation, plain
from indexspec.session.session import Session
from indexspec.session.worker import Job

_EXAMPLE_LENGTH = 300
_SUMMARY_LENGTH = 240
_CALL_LENGTH = 80
_LOST = ("crash", "timeout")


class Failure(msgspec.Struct):
    line: Line
    case: Case
    clauses: tuple[str, ...]
    group: str = ""  # its key; a case that was set aside has none


class Recording(msgspec.Struct):
    """What the file needs to know of a run."""

    failures: list[Failure] = msgspec.field(default_factory=list)
    ran: set[Key] = msgspec.field(default_factory=set)  # of the lines that the file had

    def add(self, other: "Recording") -> None:
        self.failures += other.failures
        self.ran |= other.ran


class Recorder:
    def __init__(self, session: Session, path: Path, recording: Recording) -> None:
        self._session, self._recording = session, recording
        where = session.backend.name, session.environment, session.dimensions
        earlier = known.load([path], *where) if path.exists() else []
        self.entries = [deviation.record for deviation in earlier]
        self.conditional = [deviation for deviation in earlier if deviation.when]
        self._listed = {line.key for deviation in earlier for line in deviation.listed}

    def ran(self, name: str, trial: Trial) -> None:
        self._note(name, baseline.call_of(trial.case, trial.observed.spelling))
        if not trial.failed or trial.deviation:
            return
        entries = [*self._session.known, *self.conditional]
        if not (self.conditional and self._session.is_excused(trial, entries)):
            failure = Failure(line_of(name, trial), trial.case, trial.answer.clauses)
            self._recording.failures.append(replace(failure, group=trial.group_key))

    def set_aside(self, name: str, job: Job) -> None:
        self._note(name, ANY_CALL)
        ends = (d for d in self._session.known if d.record.behaviour in _LOST)
        if not any(d.meets(job.case, job.answer) for d in ends):
            line = Line(name, ANY_CALL, SET_ASIDE)
            self._recording.failures.append(Failure(line, job.case, job.answer.clauses))

    def _note(self, name: str, call: str) -> None:
        self._recording.ran |= {
            baseline.key(name, call),
            baseline.key(name, ANY_CALL),
        } & self._listed


def write_known(
    report: Report, session: Session, path: Path, recording: Recording
) -> Iterator[str]:
    """Bring the file up to date, and draft a profile beside it. Yields lines that say so."""
    conditional = Recorder(session, path, recording).conditional
    failures: dict[str, list[Failure]] = {finding.name: [] for finding in report.new_findings}
    by_group: dict[str, list[tuple[Finding, Group]]] = {}
    for finding in report.new_findings:
        for group in finding.groups:
            by_group.setdefault(group.key, []).append((finding, group))
    lost = [pair for pairs in by_group.values() for pair in pairs if pair[1].verdict in _LOST]
    for failure in recording.failures:
        if groups := by_group.get(failure.group, lost):
            failures[_owner(failure, groups).name].append(failure)

    entries = []
    for finding in report.new_findings:
        case = finding.example.case
        if any(failure.group for failure in failures[finding.name]):
            entries.append(_entry(finding, failures[finding.name], session))
        elif not any(d.meets(case, session.permitted(case)) for d in conditional):
            entries.append(_entry(finding, [], session))  # no call fails alone
    if tier := report.selection.tier:
        entries = [replace(e, corpus=corpus.fingerprint(), tiers=(tier,)) for e in entries]

    added, removed = known_file.update(path, entries, recording.ran, report, session)
    told = f"Wrote {counted(added, 'new known deviation')} to {path.name}"
    yield f"{told}; give it to later runs with --spec-known"
    if removed:
        yield f"Removed the entries of which no case fails any more: {', '.join(removed)}"
    if report.selection.whole and entries:
        yield from _draft_profile(report, session, path)


def _owner(failure: Failure, groups: Sequence[tuple[Finding, Group]]) -> Finding:
    """A diagnosis can split a group among findings."""

    def fit(group: Group) -> tuple[bool, bool, int]:
        is_example = group.example.id == failure.line.id
        found = group.diagnosis
        return (
            is_example,
            bool(found and predicts(found, failure.case, failure.clauses)),
            group.count,
        )

    return groups[0][0] if len(groups) == 1 else max(groups, key=lambda pair: fit(pair[1]))[0]


def _entry(finding: Finding, failures: list[Failure], session: Session) -> DeviationRecord:
    lines = [failure.line for failure in failures]
    again = list(_run_again(failures, session))
    if any(later and later.detail != first.detail for first, later in again):
        # As when a call reads stray memory. The next run may find other values on any of them.
        lines = [line._replace(detail="") for line in lines]
    comes_and_goes = any(not later or later.verdict != first.verdict for first, later in again)
    intermittent = comes_and_goes or finding.erratic or not failures
    example = notation.text(finding.shown.case)
    return DeviationRecord(
        id=finding.name,
        # A condition excuses only the kind of fault that the judge names.
        clause=finding.groups[0].clause if intermittent else finding.clause,
        summary=_summary(finding),
        behaviour=finding.verdict,  # type: ignore[arg-type]
        when=_conditions(finding, failures, session) if intermittent else (),
        intermittent=intermittent,
        example=example if len(example) <= _EXAMPLE_LENGTH else None,
        cases="\n".join(map(str, lines)),
    )


def _run_again(failures: Sequence[Failure], session: Session) -> Iterator[tuple[Line, Line | None]]:
    """Each failure beside what its call does in a new process, after other calls than before."""
    session.worker.close()
    # A crash has been tried alone already, and a hang takes too long.
    answered = [f for f in reversed(failures) if f.line.verdict not in (*_LOST, SET_ASIDE)]
    jobs = (Job(failure.case, session.permitted(failure.case)) for failure in answered)
    for job, failure in zip(session.worker.run(jobs), answered, strict=True):
        for runs in job.seen:
            trial = session.judged(job.case, job.answer, runs)
            yield failure.line, line_of(failure.line.id, trial) if trial.failed else None
    session.worker.close()


def _conditions(
    finding: Finding, failures: Sequence[Failure], session: Session
) -> tuple[dict[str, Wanted], ...]:
    """For a fault that strikes other cases in each run: what its failures have in common."""
    found = finding.diagnosis
    examples = [group.example.case for group in finding.groups]
    seen = [(case, session.permitted(case).clauses) for case in examples]
    seen += [(failure.case, failure.clauses) for failure in failures if failure.group]
    tables = [found.conditions] if found and found.conditions else []
    by_op: dict[str, list[tuple[str, ...]]] = {}
    for case, clauses in seen:
        if not (found and predicts(found, case, clauses)):
            by_op.setdefault(case.op, []).append(clauses)
    for op, applied in by_op.items():
        common = tuple(c for c in applied[0] if all(c in clauses for clauses in applied))
        tables.append({"op": op, "clauses": common} if common else {"op": op})
    return tuple(tables)


def _summary(finding: Finding) -> str:
    case = finding.shown.case
    call = plain(operation(case))
    summary = f"{call if len(call) <= _CALL_LENGTH else case.op}: {MEANINGS[finding.verdict]}"
    for label, text in diagnosis_rows(finding):
        if label == "needs" and len(summary) + len(text) < _SUMMARY_LENGTH:
            summary += f"; needs {plain(text)}"
    return f"{summary}."


def _draft_profile(report: Report, session: Session, path: Path) -> Iterator[str]:
    """It takes the calls that passed too, so the tier is run once more."""
    draft = Draft(session.profile)
    runner = Runner(session, on_trial=draft.record)
    for part in selection.parts(report.selection, session.backend):
        runner.run(part.name, part.cases(), Tally())
    if text := draft.text(session.description.dtypes):
        numbers = ("" if number == 1 else f"-{number}" for number in count(1))
        paths = (path.with_name(f"{path.stem}.profile{number}.toml") for number in numbers)
        # An earlier draft that differs may have been edited.
        free = next(p for p in paths if not p.exists() or files.read_text(p) == text)
        files.write(free, text)
        yield f"Drafted a profile in {free.name}, which may explain many of them; read it first"
