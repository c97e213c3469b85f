"""Running the case of `indexspec check` on one backend."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from indexspec.diagnosis import diagnose
from indexspec.judging.trial import Trial
from indexspec.model.case import Array, Case, Given
from indexspec.model.clauses import CHOICES
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.outcome import SILENT, Observed
from indexspec.model.own_dimensions import Dimensions, at_every_level, level_of
from indexspec.model.stored import case_id
from indexspec.reading import as_written, layouts, lines
from indexspec.reading.lines import Reading
from indexspec.reading.values import stored
from indexspec.reference.cases import typed
from indexspec.report.schema import Report, Selection
from indexspec.report.tally import Tally
from indexspec.session.session import Session, Settings
from indexspec.session.worker import Job

_COMPILING = re.compile(r"-(compile|jit)(:|$)")


@dataclass
class Outcome:
    """What one backend did."""

    name: str
    read: Reading
    version: str | None = None
    trials: list[Trial] = field(default_factory=list)  # the worst first
    choices: dict[str, str] = field(default_factory=dict)  # declared, and unlike the default
    reason: str | None = None  # why nothing was checked
    unrun: str | None = None  # the line, with a caret under the part that this backend cannot run
    seen: list[Observed] = field(default_factory=list)  # whether or not that could be judged
    available: bool = True
    report: Report | None = None
    as_list: "Outcome | None" = None  # with Python lists for the indices that were written as lists
    dimensions: Dimensions = field(default_factory=dict)  # the backend's own

    @property
    def verdict(self) -> str:
        if not self.available:
            return "unavailable"
        return self.trials[0].judgement.verdict if self.trials else "unsupported"

    @property
    def failures(self) -> list[Trial]:
        """A list stands for an array where a library takes none, so its refusal does not count."""
        listed = self.as_list.trials if self.as_list else []
        silent = [trial for trial in listed if trial.judgement.verdict in SILENT]
        return [trial for trial in self.trials if trial.failed] or silent

    def levels(self, trial: Trial) -> dict[str, str]:
        return {name: level_of(trial.case, name, self.dimensions) for name in self.dimensions}


def run_on_backend(
    read: Reading, reread: Callable[[Mapping[str, str]], Reading], settings: Settings, filing: bool
) -> Outcome:
    """`reread` takes the backend's choices. With `filing`, a failure is also diagnosed."""
    try:
        session = Session(settings)
    except Unavailable as error:
        return Outcome(settings.backend, read, reason=str(error), available=False)
    with session:
        read = reread(session.profile.choices)
        outcome = _as_written(read, lines.runnable(read), session)
        if (with_lists := _with_lists(read)) != read.case:
            outcome.as_list = _as_written(read, with_lists, session)
        for trial in (trial for trial in outcome.failures if not trial.deviation):
            _match_by_steps(trial, read, session)
        if filing and outcome.failures:
            outcome.report = _diagnosed(outcome.failures, session)
        return outcome


def _with_lists(read: Reading) -> Case:
    """The notation takes a list between brackets for an array, where Python passes the list."""
    case, inputs = read.case, list(read.case.program.inputs)
    for call, step in zip(read.lowered.steps, case.program.steps, strict=True):
        for number, ref in enumerate(step.refs[: len(call.operands)]):
            if isinstance(ref, Given) and layouts.is_list_in_key(call, number):
                given = inputs[ref.number]
                assert isinstance(given, Array)
                inputs[ref.number] = replace(given, place="python")
    if case.spelling:
        return case
    return replace(case, program=replace(case.program, inputs=tuple(inputs)))


def _as_written(read: Reading, case: Case, session: Session) -> Outcome:
    name, backend = session.settings.backend, session.backend
    outcome = Outcome(name, read, session.description.version, dimensions=session.dimensions)
    case = replace(case, levels=tuple(p for p in case.levels if p[0] in session.dimensions))
    answer, calls = session.permitted(case), list(read.lowered.steps)
    if read.script.work.compiled is not None and not _COMPILING.search(name):
        outcome.reason = "the line compiles its function, and this backend is an eager one"
    elif reason := session.reason_not_to_run(case, answer):
        outcome.reason = reason
    else:
        try:
            _run(outcome, as_written.spelled(typed(case, answer), calls, backend), session)
        except as_written.NotAsWritten as lack:
            what = lack.call.written or lack.call.step.op
            outcome.reason = f"unsupported: it has no `{what}` for this"
            if lack.is_undocumented:
                outcome.reason = f"its manual does not give `{what}` for such operands"
                _run_undocumented(outcome, case, session)
            if not outcome.trials:
                outcome.unrun = str(
                    read.pointed(lack.call.node, f"{name} is not checked on this part")
                )
    return outcome


def _run_undocumented(outcome: Outcome, case: Case, session: Session) -> None:
    """Beside eager mode any operands are tried. The specified result is right all the same."""
    beside = replace(case, beside_eager=True)
    answer, plain = session.permitted(beside), session.permitted(case)
    with suppress(as_written.NotAsWritten):
        calls = list(outcome.read.lowered.steps)
        first = as_written.spelled(typed(beside, answer), calls, session.backend)[0]
        (job,) = session.worker.run([Job(first, answer)])
        for runs in job.seen:
            outcome.seen += runs
            trial = session.judged(first, answer, runs)
            alone = session.judged(case, plain, [replace(run, eager=None) for run in runs])
            if trial.failed or (alone.judgement.verdict == "pass" and alone.answer.results):
                outcome.trials.append(trial if trial.failed else alone)


def _match_by_steps(trial: Trial, read: Reading, session: Session) -> None:
    """A known deviation may need strides or an overlap, which a step of a case does not show."""
    for call in read.calls if not trial.case.is_one_call else ():
        with suppress(InputError):
            alone = layouts.as_met(call).map_arrays(stored).spelled(call.written or None)
            answer = session.permitted(alone)
            if call.told and any(known.covers(alone, answer) for known in session.known):
                alike = (
                    t for t in session.check(alone) if t.deviation and t.judgement.verdict in SILENT
                )
                trial.deviation = next((t.deviation for t in alike), trial.deviation)


def _run(outcome: Outcome, spelled: list[Case], session: Session) -> None:
    case = spelled[0]
    cases = [each for one in spelled for each in (one, *session.comparisons(one))]
    trials = sorted(
        (
            trial
            for each in at_every_level(cases, session.dimensions)
            for trial in session.check(each)
        ),
        key=lambda trial: trial.severity,
    )
    # The comparison with eager mode asks less than the case does, so its pass adds nothing.
    trials = [t for t in trials if t.failed or t.case.beside_eager == case.beside_eager]
    if any(t.failed and t.case.beside_eager and t.observed.status == "raised" for t in trials):
        # A refusal that the case itself permits is at fault there.
        trials = [t for t in trials if t.failed or t.observed.status != "raised"]
    outcome.seen = [trial.observed for trial in trials]
    outcome.trials = [trial for trial in trials if trial.judgement.verdict != "unsupported"]
    answers = [(trial.observed.spelling, trial.answer) for trial in outcome.trials]
    for spelling, answer in [(None, session.permitted(case)), *answers]:
        declared = session.profile.of(spelling).choices
        unusual = [c for c in answer.clauses if c in declared and declared[c] != CHOICES[c][0]]
        outcome.choices |= {c: declared[c] for c in unusual}
    if not outcome.trials:
        lack = trials[0].judgement.got if trials else f"it has no way to say this {case.op}"
        outcome.reason = f"unsupported: {lack}"


def _diagnosed(trials: list[Trial], session: Session) -> Report:
    tally = Tally(cases=1)
    for trial in trials:
        example = trial.example(case_id("given", replace(trial.case, levels=())))
        tally.add_group(trial.group(example))
        if not trial.deviation:  # at another level it may have another cause
            kept = tally.failures.setdefault(trial.group_key, [])
            kept.append(replace(example, clauses=trial.answer.clauses))
    diagnose(tally, session, None, {})
    return replace(tally.fill(session.blank_report(Selection(None)), 0), complete=True)
