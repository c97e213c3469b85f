"""Running the case of `indexspec check` on one backend."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from indexspec.diagnosis import diagnose
from indexspec.judging.trial import Trial
from indexspec.model.case import Array, Case, Given, ViewOf
from indexspec.model.clauses import CHOICES
from indexspec.model.errors import Unavailable
from indexspec.model.own_dimensions import Dimensions, at_every_level, level_of
from indexspec.model.stored import case_id
from indexspec.report.schema import Report, Selection
from indexspec.report.tally import Tally
from indexspec.session.session import Session, Settings


@dataclass
class Outcome:
    """What one backend did."""

    name: str
    version: str | None = None
    trials: list[Trial] = field(default_factory=list)  # the worst first
    choices: dict[str, str] = field(default_factory=dict)  # declared, and unlike the default
    reason: str | None = None  # why nothing was checked
    available: bool = True
    report: Report | None = None
    as_list: "Outcome | None" = None  # with Python lists for the indices that were written as lists
    dimensions: Dimensions = field(default_factory=dict)  # the backend's own

    @property
    def verdict(self) -> str:
        if not self.available:
            return "unavailable"
        return self.trials[0].judgement.verdict if self.trials else "unsupported"

    def levels(self, trial: Trial) -> dict[str, str]:
        return {name: level_of(trial.case, name, self.dimensions) for name in self.dimensions}


def run_on_backend(case: Case, settings: Settings, filing: bool) -> Outcome:
    """With `filing`, a failure is also diagnosed, and the outcome holds its report."""
    try:
        session = Session(settings)
    except Unavailable as error:
        return Outcome(settings.backend, reason=str(error), available=False)
    with session:
        outcome = _checked(case, session)
        if (with_lists := _with_lists(case)) != case:
            outcome.as_list = _checked(with_lists, session)
        trials = outcome.trials
        if outcome.as_list and outcome.verdict == "pass":
            trials = outcome.as_list.trials
        if filing and any(trial.failed for trial in trials):
            outcome.report = _diagnosed(trials, session)
        return outcome


def _with_lists(case: Case) -> Case:
    """The notation takes a bare list for an array, but whoever typed it may have meant a list."""

    steps, inputs = case.program.steps, list(case.program.inputs)
    others = {*case.program.outputs, *(ref for step in steps for ref in (step.x, step.value))}
    for ref in {ref for step in steps for ref in step.key if isinstance(ref, Given)} - others:
        match inputs[ref.number]:
            case Array("int64" | "bool", shape, tuple(), "contiguous", "device") as index if shape:
                inputs[ref.number] = replace(index, place="python")
    if case.vmaps or any(isinstance(given, ViewOf) and given.of for given in inputs):
        return case
    return replace(case, program=replace(case.program, inputs=tuple(inputs)))


def _checked(case: Case, session: Session) -> Outcome:
    answer = session.permitted(case)
    applicable = replace(case, levels=tuple(p for p in case.levels if p[0] in session.dimensions))
    cases = at_every_level([applicable, *session.comparisons(applicable)], session.dimensions)
    trials = sorted(
        (trial for each in cases for trial in session.check(each)),
        key=lambda trial: trial.severity,
    )
    # The comparison with eager mode asks less than the case does, so its pass adds nothing.
    trials = [t for t in trials if t.failed or t.case.beside_eager == case.beside_eager]
    if any(t.failed and t.case.beside_eager and t.observed.status == "raised" for t in trials):
        # A refusal that the case itself permits is at fault there.
        trials = [t for t in trials if t.failed or t.observed.status != "raised"]
    ran = [trial for trial in trials if trial.judgement.verdict != "unsupported"]
    outcome = Outcome(session.settings.backend, session.description.version, ran)
    outcome.dimensions = session.dimensions
    for spelling, spelled_answer in [
        (None, answer),
        *((t.observed.spelling, t.answer) for t in ran),
    ]:
        declared = session.profile.of(spelling).choices
        unusual = [
            c for c in spelled_answer.clauses if c in declared and declared[c] != CHOICES[c][0]
        ]
        outcome.choices |= {c: declared[c] for c in unusual}
    if not ran:
        lack = trials[0].judgement.got if trials else f"it has no way to say this {case.op}"
        outcome.reason = session.reason_not_to_run(case, answer) or f"unsupported: {lack}"
    return outcome


def _diagnosed(trials: list[Trial], session: Session) -> Report:
    tally = Tally(cases=1)
    for trial in (trial for trial in trials if trial.failed):
        example = trial.example(case_id("given", replace(trial.case, levels=())))
        tally.add_group(trial.group(example))
        if not trial.deviation:  # at another level it may have another cause
            kept = tally.failures.setdefault(trial.group_key, [])
            kept.append(replace(example, clauses=trial.answer.clauses))
    diagnose(tally, session, None, {})
    return replace(tally.fill(session.blank_report(Selection(None)), 0), complete=True)
