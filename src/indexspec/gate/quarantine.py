"""Keeps a run short when many cases each cost a process or a time limit.

Crashes are diagnosed as they come. A cause that has been right often enough has the cases that it
predicts set aside, all but a sample, for as long as the sample bears it out.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from indexspec.gate.diagnosis.examiner import Examiner
from indexspec.gate.diagnosis.probes import OutOfTime, Prober, Symptom
from indexspec.gate.session import Session
from indexspec.gate.trial import Trial
from indexspec.gate.worker import Job
from indexspec.model import notation
from indexspec.model.properties import PROPERTIES, Test, Value
from indexspec.report.findings import predicts
from indexspec.report.schema import SET_ASIDE, Example
from indexspec.report.wording import plain

# A run spends so much on the lost workers of one symptom before it looks for their cause, and so
# much on one cause before it sets cases aside. A hang costs more.
_BEFORE_DIAGNOSIS = 12
_BUDGET = 24
_COSTS = {"crash": 1, "timeout": 6}
# A cause must have been right about this many cases for each that did something else.
_ODDS = 9
# The sample has the first case with each value of these.
_SAMPLED = ("op", "combine", "grad", "dtype", "layout", "entry", "index_dtype", "value")


@dataclass
class Suspect:
    """A cause of crashes or hangs, and how its predictions have turned out."""

    name: str
    symptom: Symptom
    covers: Test
    right: int = 0
    wrong: int = 0
    asked: int = 0
    sampled: set[tuple[str, Value]] = field(default_factory=set)

    @property
    def trusted(self) -> bool:
        costly = self.right * _COSTS[self.symptom.verdict] >= _BUDGET
        return costly and self.right >= _ODDS * self.wrong

    def samples(self, job: Job) -> bool:
        """Cases unlike those before, and ever fewer of the rest. Of hangs, one in 8, 64, 512..."""
        self.asked += 1
        if self.symptom.verdict == "timeout":
            return self.asked in (8, 64, 512, 4096, 32768)
        return self.note(job) or self.asked.bit_count() == 1

    def note(self, job: Job) -> bool:
        """Whether the case has a property that no case run so far had."""
        before = len(self.sampled)
        for name in _SAMPLED:
            self.sampled.update((name, v) for v in PROPERTIES[name].values(job.case, job.answer))
        return len(self.sampled) > before


class Quarantine:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._examiner = Examiner(Prober(session))
        self._suspects: dict[str, Suspect] = {}
        self._unexplained: dict[Symptom, list[Example]] = {}
        self._fruitless: Counter[Symptom] = Counter()

    def reason(self, job: Job) -> str | None:
        for suspect in self._suspects.values():
            if not job.sample and suspect.trusted and suspect.covers(job.case, job.answer):
                job.sample = suspect.samples(job)
                if not job.sample:
                    return f"{SET_ASIDE}more cases of {suspect.name}, each of which costs a process"
        return None

    def hear(self, job: Job, trials: Sequence[Trial]) -> None:
        lost = [trial for trial in trials if trial.judgement.verdict in _COSTS]
        for trial in lost:
            if (entry := trial.deviation) and entry.id not in self._suspects:
                (known,) = [d for d in self._session.known if d.entry is entry]
                self._suspects[entry.id] = Suspect(entry.id, _symptom(trial), known.covers)
        explained = set()
        ran = any(trial.judgement.verdict != "unsupported" for trial in trials)
        for suspect in self._suspects.values():
            if ran and suspect.covers(job.case, job.answer):
                suspect.note(job)
                # A case that is lost to another cause counts neither for this one nor against it.
                suspect.right += suspect.symptom in map(_symptom, lost)
                suspect.wrong += not lost
                explained.add(suspect.symptom)
        for trial in lost:
            if not trial.deviation and _symptom(trial) not in explained:
                self._look_into(trial)

    def _look_into(self, trial: Trial) -> None:
        symptom = _symptom(trial)
        waiting = self._unexplained.setdefault(symptom, [])
        waiting.append(Example("", trial.case, "", "", clauses=trial.answer.clauses))
        # Where a diagnosis finds nothing, as on a damaged heap, each is put off twice as long.
        if len(waiting) * _COSTS[symptom.verdict] < _BEFORE_DIAGNOSIS << self._fruitless[symptom]:
            return
        example = min(waiting, key=lambda own: own.order)
        waiting.remove(example)
        # The cases that were on their way to the worker are sent again to the next.
        self._session.worker.close()
        with suppress(OutOfTime), np.errstate(all="ignore"):
            self._examiner.examine(example, symptom, patient=False)
        self._session.worker.close()
        before = len(waiting)
        for name, cause in self._examiner.causes.found.items():
            if name in self._suspects:
                continue
            # A case is set aside under all its spellings, or under none.
            conditions = {n: w for n, w in cause.diagnosis.conditions.items() if n != "spelling"}
            found = replace(cause.diagnosis, conditions=conditions)
            left = [own for own in waiting if not predicts(found, own.case, own.clauses)]
            what = "hang" if symptom.verdict == "timeout" else "crash"
            self._suspects[name] = Suspect(
                f"the {what} on {plain(notation.expression(found.minimal.case), 60)}",
                symptom,
                lambda case, answer, found=found: predicts(found, case, answer.clauses),  # type: ignore[misc]
                right=len(waiting) - len(left),
            )
            waiting[:] = left
        self._fruitless[symptom] += len(waiting) == before


def _symptom(trial: Trial) -> Symptom:
    return Symptom(trial.judgement.verdict, trial.symptom)
