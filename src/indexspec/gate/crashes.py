"""Whose fault a lost worker is.

The case that was running may only have met the damage that an earlier one did, and a worker that
is killed from outside is nobody's fault. So a crash is tried again, alone in a new process.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.diagnosis.replay import fewer
from indexspec.judging.judge import Judgement
from indexspec.judging.memory import OUT_OF_MEMORY
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.outcome import Observed
from indexspec.model.stored import case_id, stored
from indexspec.report.schema import Diagnosis, Group
from indexspec.session.process import HarnessError
from indexspec.session.session import Session
from indexspec.session.worker import Job

# As the system ends a process that is short of memory, and a person one that is in the way.
_FROM_OUTSIDE = re.compile(r"the (worker|bridge) died of SIG(KILL|TERM|HUP)\b")
_SUSPECTS = 512
_SUSPECTS_COMPILING = 64
_SUSPECT_ELEMENTS = 2**20
# A run looks for the cause of so many deaths, and then only counts them.
_SEARCHES = 6
_TRIED_ALONE = 16
_REPEATS = 50
_INNOCENT = "This case is not the cause: alone, in a new process, it does not crash."
_DELAYED = "The call itself returns. The process dies later, as it does of damaged memory."


class Found(NamedTuple):
    """A failure that the case at hand does not cause alone."""

    trial: Trial
    group: Group


class Crashes:
    def __init__(self, session: Session) -> None:
        self._session = session
        most = _SUSPECTS_COMPILING if session.backend.costly else _SUSPECTS
        # Each case that the present worker has answered, with its spelling.
        self._answered: deque[tuple[Case, str]] = deque(maxlen=most)
        self._latest: Case | None = None  # of any size, for a death that has no suspect
        self._searches = 0
        self.deaths: list[Found] = []
        self.killings = 0

    def confirmed(self, job: Job, trial: Trial, expected: bool) -> Trial:
        """The trial that stands. A crash that was `expected`, by its diagnosed cause, just does."""
        self._latest = trial.case
        if trial.judgement.verdict == "crash" and not (expected or trial.deviation):
            trial = self._tried_alone(job, trial)
        elif job.elements <= _SUSPECT_ELEMENTS and not trial.observed.poisoned:
            self._answered.append((job.case, trial.observed.spelling))
        if trial.observed.poisoned or trial.judgement.verdict == "crash":
            self._answered.clear()
        return trial

    def explain_idle_deaths(self) -> None:
        """Of workers that died between two cases or after the last, or were found damaged."""
        deaths, self._session.worker.idle_deaths = self._session.worker.idle_deaths, []
        for message, victim in deaths:
            self._session.worker.close()
            self._look_into(message, victim)

    def _tried_alone(self, job: Job, trial: Trial) -> Trial:
        worker = self._session.worker
        worker.close()  # the cases that were on their way to it are sent again to the next
        again = next(iter(self._session.check(trial.case)), trial)
        worker.close()
        if again.judgement.verdict != "crash":
            self._look_into(trial.observed.message, trial.case)
        elif _FROM_OUTSIDE.match(again.observed.message) and self._session.may_not_fit(
            job.elements
        ):
            again.judgement = Judgement("unsupported", trial.clause, got=OUT_OF_MEMORY)
        return again

    def _look_into(self, message: str, victim: Case | None) -> None:
        suspects = [replace(case, spelling=spelling) for case, spelling in self._answered]
        self._answered.clear()
        if _FROM_OUTSIDE.match(message):
            self.killings += 1
        elif last := victim or (suspects.pop() if suspects else None):
            self._searches += 1
            self.deaths.append(self._death(message, suspects, last))
            self._session.worker.close()
        elif self._latest:
            self.deaths.append(self._filed(message, self._latest, None))

    def _death(self, message: str, suspects: Sequence[Case], last: Case) -> Found:
        if self._searches > _SEARCHES or not self._dies([*suspects, last]):
            return self._filed(message, last, None)
        shorter = fewer(suspects, last, lambda part: self._dies([*part, last]))
        before = [suspects, *(part for _, part in shorter)][-1]
        for suspect in [last, *before[:_TRIED_ALONE]]:
            for case in (suspect, replace(suspect, runs=max(suspect.runs, _REPEATS))):
                if self._dies([case]):
                    return self._filed(message, case, ())
        return self._filed(message, last, tuple(before) or None)

    def _dies(self, cases: Sequence[Case]) -> bool:
        worker = self._session.worker
        worker.close()
        jobs = worker.run(Job(case, self._session.permitted(case)) for case in cases)
        try:
            crashed = [runs[-1].status == "crash" for job in jobs for runs in job.seen]
        except HarnessError:  # in a new worker's first call, which no rerun would call a crash
            return False
        worker.finish()
        idle, worker.idle_deaths = worker.idle_deaths, []
        return any(crashed) or bool(idle)

    def _filed(self, message: str, case: Case, before: tuple[Case, ...] | None) -> Found:
        """`before` is all that the crash needs beside the case; None if that is not known."""
        answer = self._session.permitted(case)
        crash = Observed(case.spelling or "[]", "crash", message=message)
        trial = self._session.judged(case, answer, [crash])
        guilty = before == ()
        if not guilty:
            trial.judgement, trial.faults = Judgement("crash", "result.repeatable"), ()
        example = replace(
            trial.example(case_id("crashed", case)),
            stored_before=tuple(map(stored, before or ())),
            clauses=answer.clauses,
            remarks=(_DELAYED if guilty else _INNOCENT,),
        )
        found = Diagnosis(example, trial.clause, "unreproduced" if before is None else "complete")
        diagnosis = None if trial.deviation else found
        return Found(trial, replace(trial.group(example), diagnosis=diagnosis))
