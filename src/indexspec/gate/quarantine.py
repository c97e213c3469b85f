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

from indexspec.diagnosis.examiner import Examiner
from indexspec.diagnosis.probes import OutOfTime, Prober, Symptom
from indexspec.judging.trial import Trial
from indexspec.model.conditions import Test
from indexspec.model.properties import PROPERTIES, Value, level_traits
from indexspec.model.stored import stored
from indexspec.reading import notation
from indexspec.report.findings import predicts
from indexspec.report.schema import SET_ASIDE, Example
from indexspec.report.wording import plain
from indexspec.session.session import Session
from indexspec.session.worker import Job

# A run spends so much on the lost workers of one symptom before it looks for their cause, and so
# much on one cause before it sets cases aside. A hang costs more.
_BEFORE_DIAGNOSIS = 12
_BUDGET = 24
_COSTS = {"crash": 1, "timeout": 6}
# Where a restart takes seconds, a cause gets so many workers in all before its sample thins out.
_SLOW_BUDGET = 40
# A cause must have been right about this many cases for each that did something else.
_ODDS = 9
# A case runs while it has a value of one of these that no lost case had.
_SAMPLED = ("op", "combine", "grad", "dtype", "layout", "entry", "index_dtype", "value")
# A known cause leaves the run green, so whatever else its cases do has to be found in the sample.
_SAMPLED_IF_KNOWN = tuple(name for name in PROPERTIES if name not in ("spelling", "key"))


@dataclass
class Suspect:
    """A cause of crashes or hangs, and how its predictions have turned out."""

    name: str
    symptom: Symptom
    covers: Test
    right: int = 0
    wrong: int = 0
    asked: int = 0
    workers: int = 0  # one for each spelling of each case that it was right about
    properties: Sequence[str] = _SAMPLED
    lost: set[tuple[str, Value]] = field(default_factory=set)  # the traits of the cases lost to it

    @property
    def trusted(self) -> bool:
        costly = self.right * _cost(self.symptom) >= _BUDGET
        return costly and self.right >= _ODDS * self.wrong

    def sets_aside(self, job: Job, thrifty: bool) -> bool:
        """Past its budget, a cause need not be trusted to set aside cases that are invalid."""
        spent = thrifty and self.workers >= _SLOW_BUDGET
        heeded = self.trusted or (spent and job.answer.refusal is not None)
        if job.sample or not (heeded and self.covers(job.case, job.answer)):
            return False
        return not self._wants(job, costly=spent or self.symptom.verdict == "timeout")

    def _wants(self, job: Job, costly: bool) -> bool:
        """Cases unlike those lost, and ever fewer of the rest. If costly, one in 8, 64, 512..."""
        if not (costly or self.traits(job) <= self.lost):
            return True
        self.asked += 1
        job.sample = (
            self.asked in (8, 64, 512, 4096, 32768) if costly else self.asked.bit_count() == 1
        )
        return job.sample

    def traits(self, job: Job) -> set[tuple[str, Value]]:
        """A number counts by its order of magnitude."""
        found = set[tuple[str, Value]](level_traits(job.case))
        for name in self.properties:
            for value in PROPERTIES[name].values(job.case, job.answer):
                found.add((name, value if isinstance(value, str) else _magnitude(value)))
        return found


def _magnitude(number: int) -> int:
    size = abs(number) if abs(number) < 8 else 8 + abs(number).bit_length() // 2
    return size if number >= 0 else -size


class Quarantine:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._examiner = Examiner(Prober(session))
        self._suspects: dict[str, Suspect] = {}
        self._unexplained: dict[Symptom, list[Example]] = {}
        self._fruitless: Counter[Symptom] = Counter()

    def reason(self, job: Job) -> str | None:
        for suspect in self._suspects.values():
            if suspect.sets_aside(job, self._session.restarts_slowly):
                return f"{SET_ASIDE}more cases of {suspect.name}, each of which costs a process"
        return None

    def expects(self, job: Job, trial: Trial) -> bool:
        """Whether a diagnosed cause predicts that the worker is lost in this way."""
        return trial.judgement.verdict in _COSTS and any(
            suspect.symptom == _symptom(trial) and suspect.covers(job.case, job.answer)
            for suspect in self._suspects.values()
        )

    def record(self, job: Job, trials: Sequence[Trial]) -> None:
        lost = [trial for trial in trials if self._loses_worker(trial)]
        for trial in lost:
            if (entry := trial.deviation) and entry.id not in self._suspects:
                (known,) = [d for d in self._session.known if d.record is entry]
                covers = _if_valid(known.meets) if entry.behaviour == "refused" else known.meets
                self._suspects[entry.id] = Suspect(
                    entry.id, _symptom(trial), covers, properties=_SAMPLED_IF_KNOWN
                )
        explained = set()
        ran = any(trial.judgement.verdict != "unsupported" for trial in trials)
        for suspect in self._suspects.values():
            if ran and suspect.covers(job.case, job.answer):
                suspect.lost |= suspect.traits(job) if lost else set()
                # A case that is lost to another cause counts neither for this one nor against it.
                suspect.right += suspect.symptom in map(_symptom, lost)
                suspect.wrong += not lost
                suspect.workers += [*map(_symptom, lost)].count(suspect.symptom)
                explained.add(suspect.symptom)
        for trial in lost:
            if not trial.deviation and _symptom(trial) not in explained:
                self._look_into(trial)

    def _loses_worker(self, trial: Trial) -> bool:
        """A refusal can ruin the process too, as one from inside a kernel of MLX does."""
        verdict = trial.judgement.verdict
        ruins = verdict == "refused" and trial.observed.poisoned
        return verdict in _COSTS or (ruins and self._session.restarts_slowly)

    def _look_into(self, trial: Trial) -> None:
        symptom = _symptom(trial)
        waiting = self._unexplained.setdefault(symptom, [])
        waiting.append(Example("", stored(trial.case), "", "", clauses=trial.answer.clauses))
        # Where a diagnosis finds nothing, as on a damaged heap, each is put off twice as long.
        if len(waiting) * _cost(symptom) < _BEFORE_DIAGNOSIS << self._fruitless[symptom]:
            return
        example = min(waiting, key=lambda example: example.order)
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
            left = [e for e in waiting if not predicts(found, e.case, e.clauses)]
            what = {"timeout": "hang", "refused": "refusal"}.get(symptom.verdict, "crash")
            self._suspects[name] = Suspect(
                f"the {what} on {plain(notation.expression(found.minimal.case), 60)}",
                symptom,
                lambda case, answer, found=found: predicts(found, case, answer.clauses),  # type: ignore[misc]
                right=len(waiting) - len(left),
                workers=len(waiting) - len(left),
            )
            waiting[:] = left
        self._fruitless[symptom] += len(waiting) == before


def _cost(symptom: Symptom) -> int:
    return _COSTS.get(symptom.verdict, 1)


def _if_valid(covers: Test) -> Test:
    return lambda case, answer: answer.refusal is None and covers(case, answer)


def _symptom(trial: Trial) -> Symptom:
    return Symptom(trial.judgement.verdict, trial.symptom)
