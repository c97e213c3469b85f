"""Running cases through a session and counting what happens."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

from msgspec.structs import replace

from indexspec.corpus.families.named import EXAMPLES
from indexspec.gate.batches import Batches
from indexspec.gate.clause_counts import ClauseCounts
from indexspec.gate.crashes import Crashes
from indexspec.gate.listed import Listed
from indexspec.gate.quarantine import Quarantine
from indexspec.judging.blame import blame, borne_on, rarest, refusal_clause
from indexspec.judging.judge import Judgement
from indexspec.judging.known import DeviationRecord
from indexspec.judging.memory import OUT_OF_MEMORY
from indexspec.judging.trial import Trial
from indexspec.model.case import Array, Case
from indexspec.model.errors import LacksMemory, LimitError
from indexspec.model.modules import CORE, MODULES, at_fault, needed_by
from indexspec.model.outcome import Observed
from indexspec.model.stored import case_id
from indexspec.reading.examples import printing
from indexspec.report.schema import SET_ASIDE, SKIPPED, example_key
from indexspec.report.tally import Tally
from indexspec.session.session import Session
from indexspec.session.worker import Job

_HISTORY = 64
# Of one group in one family, so many new failures are kept for the diagnosis to sort by cause.
_KEPT_FAILURES = 256
# How many processes a family may spend on one kind of invalid case; see `_hazard`.
_FRAGILE_PROCESSES = 2
# A larger case of a dtype that the device lacks is not worth working out just for its clauses.
_SMALL_ELEMENTS = 64


class Recorder(Protocol):
    """Hears of each case by its id."""

    entries: list[DeviationRecord]  # whose lists it writes afresh, so that they excuse nothing

    def ran(self, name: str, trial: Trial) -> None: ...

    def set_aside(self, name: str, job: Job) -> None: ...


class Runner:
    def __init__(
        self,
        session: Session,
        clauses: frozenset[str] | None = None,
        on_trial: Callable[[Trial], None] | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self._recorder = recorder
        rewritten = recorder.entries if recorder else ()
        self._listed = Listed([d for d in session.known if d.record not in rewritten], session)
        self._family = ""
        self._unseen = {d.record.id: d for d in session.known if d.when}
        self._on_trial = on_trial
        self.session = session
        self._clauses = clauses
        self._quarantine = Quarantine(session)
        self.crashes = Crashes(session)
        # What the gate adds to a case of the corpus, which its id leaves out.
        self._added: dict[str, Any] = {
            "levels": (),
            **({"spelling": None} if session.backend.batch else {}),
        }
        self._batches = Batches(session)
        self._clause_counts = ClauseCounts(session)
        self._ruined: Counter[tuple[str, str, bool]] = Counter()
        self._recent: deque[Case] = deque(maxlen=_HISTORY)
        # For each group's example, the cases that ran just before it; see `Example.before`.
        self.history: dict[str, list[Case]] = {}

    def run(self, family: str, cases: Iterable[Case], tally: Tally) -> None:
        """Add to `tally` as it goes, so that an interrupted run keeps what it saw."""
        self._ruined.clear()
        self._family = family
        jobs = self._jobs(cases, tally)
        try:
            source = self._batches if self.session.backend.batch else self.session.worker
            for job in source.run(jobs, lambda job: self._admit(job, tally)):
                trials = [self._trial(job, runs) for runs in job.seen]
                self._count(job, trials, tally)
                self._recent.append(job.case)
                self._quarantine.record(job, [t for t in trials if not self._is_listed(job, t)])
                if self.session.backend.fragile and job.answer.refusal is not None:
                    self._ruined[_hazard(job)] += sum(runs[-1].poisoned for runs in job.seen)
            self._count_others(tally)
        finally:
            self._clause_counts.hand_over(tally)

    def finish(self, tally: Tally) -> None:
        """Let the worker end, which may be when the damage that a case did comes to light."""
        self.session.worker.finish()
        self._count_others(tally)

    def _trial(self, job: Job, runs: list[Observed]) -> Trial:
        if self.session.worker.idle_deaths:
            self.crashes.explain_idle_deaths()
        try:
            trial = self.session.judged(job.case, job.answer, runs)
        except MemoryError:
            lack = Judgement("unsupported", rarest(job.answer), got=OUT_OF_MEMORY)
            return Trial(job.case, job.answer, runs[0], lack)
        expected = self._quarantine.expects(job, trial) or self._is_listed(job, trial)
        trial = self.crashes.confirmed(job, trial, expected)
        return self._listed.applied(self._name(job.case), trial) if self._listed else trial

    def _is_listed(self, job: Job, trial: Trial) -> bool:
        may_be = self._listed and trial.failed
        return bool(may_be and self._listed.excusing(self._name(job.case), trial))

    def _name(self, case: Case) -> str:
        return case_id(self._family, replace(case, **self._added))

    def _count_others(self, tally: Tally) -> None:
        """Failures that no case has on its own."""
        self.crashes.explain_idle_deaths()
        for found in (self.crashes.deaths, self._batches.found):
            while found:
                trial, group = found.pop(0)
                if self._on_trial:
                    self._on_trial(trial)
                tally.count_verdict(group.verdict)
                tally.add_group(group)

    def _jobs(self, cases: Iterable[Case], tally: Tally) -> Iterator[Job]:
        comparisons: list[Case] = []
        family = self._family
        for drawn in chain(cases, comparisons):
            case = drawn if family == "given" else self._narrowed(drawn)
            lacking = self.session.lacking(case)
            if lacking and self._clauses is None and case.elements > _SMALL_ELEMENTS:
                tally.leave_unchecked(lacking)
                continue
            try:
                answer = self.session.permitted(case)
            except LacksMemory:
                tally.leave_unchecked(f"unsupported: {OUT_OF_MEMORY}")
                tally.leave_unjudged(MODULES)
                continue
            except LimitError:
                if family == "given":
                    raise
                tally.leave_unchecked("too large a result under the profile's choices")
                continue
            if (answer.results and answer.refusal) or family == "given":
                comparisons += self.session.comparisons(case)
            if self._clauses is not None and self._clauses.isdisjoint(borne_on(case, answer)):
                continue
            reason = lacking or self.session.reason_in_answer(case, answer)
            job = Job(case, answer)
            if reason:
                tally.leave_unchecked(reason)
                self._clause_counts.left_out(job, "unsupported" if lacking else "not_run")
                if reason.startswith(SKIPPED):
                    tally.leave_unjudged(needed_by(job.answer.clauses))
            elif self._admit(job, tally):
                yield job

    def _narrowed(self, case: Case) -> Case:
        """A 32-bit twin goes by the id of its case, which is how a rerun finds it."""
        if (twin := self.session.narrowed(case)) is None:
            return case
        return replace(twin, name=self._name(case).removeprefix(f"{self._family}/"))

    def _admit(self, job: Job, tally: Tally) -> bool:
        reason = self._quarantine.reason(job)
        if reason and self._recorder:
            self._recorder.set_aside(self._name(job.case), job)
        if self._listed and (entry := self._listed.setting_aside(self._name(job.case))):
            reason = f"{SET_ASIDE}more cases of {entry.id}, each of which costs a process"
        if self._ruined and self._ruined[_hazard(job)] >= _FRAGILE_PROCESSES:
            reason = f"{SET_ASIDE}each index out of range costs this device a process"
        if reason:
            tally.leave_unchecked(reason)
            self._clause_counts.left_out(job, "not_run")
            tally.leave_unjudged([at_fault(blame(job.answer), job.answer.clauses)])
        return reason is None

    def _count(self, job: Job, trials: list[Trial], tally: Tally) -> None:
        ran = blind = False
        name = self._name(job.case) if self._listed or self._recorder else ""
        for trial in trials:
            if self._on_trial:
                self._on_trial(trial)
            if self._recorder:
                self._recorder.ran(name, trial)
            if self._listed:
                self._listed.count(name, trial, tally)
                blind = blind or self._listed.is_blind(name, trial)
            judgement = trial.judgement
            tally.count_verdict(judgement.verdict)
            self._clause_counts.record(trial)
            if self._family.startswith(EXAMPLES) and trial.observed.status != "unsupported":
                tally.add_answer(example_key(job.case), trial.as_answer())
            if judgement.verdict == "unsupported":
                continue
            ran, blind = True, blind or self.session.is_blind(trial)
            if judgement.advisory:
                tally.count(judgement.advisory, "advisory")
            if trial.failed:
                self._fail(job.case, trial, tally)
            if trial.deviation:
                self._credit_others(trial, tally)
        tally.blind += blind
        if ran:
            tally.cases += 1
        else:
            self._count_unsupported(job, trials, tally)

    def _count_unsupported(self, job: Job, trials: list[Trial], tally: Tally) -> None:
        if trials:
            tally.count(trials[0].judgement.clause, "unsupported")
            tally.leave_unchecked(f"unsupported: {trials[0].judgement.got}")
        else:
            tally.count(rarest(job.answer), "unsupported")
            self._clause_counts.left_out(job, "unsupported")
            tally.leave_unchecked(f"unsupported: {_unspelled(job.case)}")
        clauses = job.answer.clauses
        if trials and trials[0].judgement.got == OUT_OF_MEMORY:
            tally.leave_unjudged(needed_by(clauses))
        elif needed_by(clauses) == {CORE}:
            optional = job.case.mode or self.session.profile.lack(clauses)
            tally.unsupported_in_core += not optional

    def _credit_others(self, trial: Trial, tally: Tally) -> None:
        """An entry is still needed if it explains a failure, though an earlier one does too."""
        assert trial.deviation is not None
        self._unseen.pop(trial.deviation.id, None)
        tally.also_seen.update(entry.id for entry in trial.lesser)
        for name, other in list(self._unseen.items()):
            if other.covers(trial.case, trial.answer) and self.session.is_excused(trial, [other]):
                tally.also_seen.add(name)
                del self._unseen[name]

    def _fail(self, case: Case, trial: Trial, tally: Tally) -> None:
        name, key = self._name(case), trial.group_key
        breaks = printing(case) if self._family.startswith(EXAMPLES) else ()
        earlier = tally.groups.get(key)
        order = (trial.case.elements, len(trial.case.key), name), trial.observed.spelling
        smallest = not earlier or order < (earlier.example.order, earlier.spelling)
        kept = not trial.deviation and len(tally.failures.get(key, ())) < _KEPT_FAILURES
        # Describing a failure costs more than running it, so the rest get no words.
        wider = earlier and not set(trial.modules) <= set(earlier.modules)
        if not (smallest or kept or breaks or wider):
            tally.count_again(key)
            return
        example = trial.example(name)
        if not trial.deviation:
            example = replace(example, clauses=trial.answer.clauses)
            tally.failures.setdefault(key, []).append(example)
            if smallest:
                self.history.pop(earlier.example.id if earlier else "", None)
                self.history[name] = list(self._recent)
        tally.add_group(replace(trial.group(example), breaks=breaks))


def _hazard(job: Job) -> tuple[str, str, bool]:
    """Invalid cases that are alike in these are checked in one place: the host, or a kernel."""
    has_array = any(isinstance(entry, Array) for entry in job.case.key)
    return refusal_clause(job.answer), job.case.op, has_array


def _unspelled(case: Case) -> str:
    if case.spelling is not None:
        return f"{case.op} spelled {case.spelling}"
    if case.mode:
        return f"{case.op} with a mode"
    if not case.is_one_call:
        return "the backend has no function for a step of the program"
    return f"the backend has no {case.op} for these operands"
