"""Running cases through a session and counting what happens."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from indexspec.gate.blame import rarest, refusal_clause
from indexspec.gate.quarantine import Quarantine
from indexspec.gate.session import Session
from indexspec.gate.trial import Trial
from indexspec.gate.worker import Job
from indexspec.model.case import Array, Case, case_id
from indexspec.model.outcome import Permitted
from indexspec.report.schema import SET_ASIDE
from indexspec.report.tally import Tally

_HISTORY = 64
# Of one group in one family, so many new failures are kept for the diagnosis to sort by cause.
_KEPT_FAILURES = 256
# How many processes a family may spend on one kind of invalid case; see `_hazard`.
_FRAGILE_PROCESSES = 2


class Runner:
    def __init__(
        self,
        session: Session,
        clauses: frozenset[str] | None = None,
        hear: Callable[[Trial], None] | None = None,
    ) -> None:
        self._hear = hear
        self.session = session
        self._clauses = clauses
        self._quarantine = Quarantine(session)
        self._ruined: Counter[tuple[str, str, bool]] = Counter()
        self._recent: deque[Case] = deque(maxlen=_HISTORY)
        # For each group's example, the cases that ran just before it; see `Example.before`.
        self.history: dict[str, list[Case]] = {}

    def run(self, family: str, cases: Iterable[Case], tally: Tally) -> None:
        """Add to `tally` as it goes, so that an interrupted run keeps what it saw."""
        passes: Counter[tuple[tuple[str, ...], tuple[str, ...]]] = Counter()
        self._ruined.clear()
        jobs = self._jobs(cases, tally)
        try:
            for job in self.session.worker.run(jobs, lambda job: self._admit(job, tally)):
                trials = [self.session.conduct(job.case, job.answer, runs) for runs in job.seen]
                self._count(family, job, trials, tally, passes)
                self._recent.append(job.case)
                self._quarantine.hear(job, trials)
                if self.session.backend.fragile and job.answer.refusal is not None:
                    self._ruined[_hazard(job)] += sum(runs[-1].poisoned for runs in job.seen)
        finally:
            off_host = self.session.description.device != "cpu"
            for (applied, checked), count in passes.items():
                on_device = off_host and "result.operands" in checked
                devices = ("device.result", "device.fallback") if on_device else ()
                for clause in {*applied, *checked, *devices}:
                    tally.count(clause, "pass", count)

    def _jobs(self, cases: Iterable[Case], tally: Tally) -> Iterator[Job]:
        for case in cases:
            lacking = self.session.lacking_dtype(case)
            if lacking and self._clauses is None:
                tally.leave_unchecked(lacking)
                continue
            answer = self.session.permitted(case)
            if self._clauses is not None and self._clauses.isdisjoint(_relevant(case, answer)):
                continue
            reason = lacking or self.session.reason_in_answer(case, answer)
            job = Job(case, answer)
            if reason:
                tally.leave_unchecked(reason)
            elif self._admit(job, tally):
                yield job

    def _admit(self, job: Job, tally: Tally) -> bool:
        reason = self._quarantine.reason(job)
        if self._ruined and self._ruined[_hazard(job)] >= _FRAGILE_PROCESSES:
            reason = f"{SET_ASIDE}each stray index costs this device a process"
        if reason:
            tally.leave_unchecked(reason)
        return reason is None

    def _count(
        self,
        family: str,
        job: Job,
        trials: list[Trial],
        tally: Tally,
        passes: Counter[tuple[tuple[str, ...], tuple[str, ...]]],
    ) -> None:
        ran = False
        for trial in trials:
            if self._hear:
                self._hear(trial)
            judgement = trial.judgement
            tally.count_verdict(judgement.verdict)
            if judgement.verdict == "unsupported":
                continue
            ran = True
            if judgement.verdict == "pass":
                passes[trial.upheld, judgement.checked] += 1
                if judgement.advisory:
                    tally.count(judgement.advisory, "advisory")
            else:
                self._fail(case_id(family, replace(job.case, levels=())), trial, tally)
        if ran:
            tally.cases += 1
        elif trials:
            tally.count(trials[0].judgement.clause, "unsupported")
            tally.leave_unchecked(f"unsupported: {trials[0].judgement.got}")
        else:
            tally.count(rarest(job.answer), "unsupported")
            tally.leave_unchecked(f"unsupported: {_unspelled(job.case)}")

    def _fail(self, name: str, trial: Trial, tally: Tally) -> None:
        key = trial.group_key
        earlier = tally.groups.get(key)
        own = (trial.case.elements, len(trial.case.key), name), trial.observed.spelling
        smallest = not earlier or own < (earlier.example.order, earlier.spelling)
        kept = not trial.deviation and len(tally.failures.get(key, ())) < _KEPT_FAILURES
        # Describing a failure costs more than running it, so the rest get no words.
        if not (smallest or kept):
            tally.count_again(key)
            return
        example = trial.example(name)
        if not trial.deviation:
            example = replace(example, clauses=trial.answer.clauses)
            tally.failures.setdefault(key, []).append(example)
            if smallest:
                self.history.pop(earlier.example.id if earlier else "", None)
                self.history[name] = list(self._recent)
        tally.add_group(trial.group(example))


def _hazard(job: Job) -> tuple[str, str, bool]:
    """Invalid cases that are alike in these are checked in one place: the host, or a kernel."""
    has_array = any(isinstance(entry, Array) for entry in job.case.key)
    return refusal_clause(job.answer), job.case.op, has_array


def _unspelled(case: Case) -> str:
    if case.spelling is not None:
        return f"{case.op} spelled {case.spelling}"
    if case.mode:
        return f"{case.op} with a mode"
    return f"{case.op} with operands that the framework has no call for"


def _relevant(case: Case, answer: Permitted) -> list[str]:
    """The clauses that a case bears on: those the reference applied, and those the gate will."""
    if not answer.results:
        return [refusal_clause(answer), "error.class", *(["bounds.refused-write"] * case.writes)]
    everywhere = ["transfer.round-trip", "result.operands", "device.result", "device.fallback"]
    sharing = [answer.shares[0]] if answer.shares else []
    return [*answer.clauses, *everywhere, *sharing, *(["write.functional"] * case.writes)]
