"""Running single cases for a diagnosis: remembered, and never past the deadline."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.outcome import Verdict
from indexspec.model.stored import case_id, encode, stored
from indexspec.report.schema import Example
from indexspec.session.process import HarnessError
from indexspec.session.session import Session

_KEPT_ELEMENTS = 2**12
# One finding gets the time of so many small cases, within these bounds.
_FINDING_CASES = 800
_FINDING_SECONDS = (30.0, 300.0)
# While a hang is being shrunk, this much silence counts as one.
_HANG_SECONDS = 1.0
_HANG_SECONDS_COMPILING = 4.0
# A small case that takes so many times longer than the first so many did is of no use to another
# finding, and is not waited for.
_SLOWEST = 200
_TIMED_CASES = 100


class OutOfTime(Exception):
    pass


class Symptom(NamedTuple):
    """What must stay the same while a case shrinks, or it has slipped into another failure."""

    verdict: Verdict
    detail: str = ""

    @property
    def costly(self) -> bool:
        return self.verdict in ("crash", "timeout")


def symptom_of(trial: Trial) -> Symptom | None:
    """None for a pass, and for a failure that a known deviation explains."""
    if not trial.failed or trial.deviation:
        return None
    return Symptom(trial.judgement.verdict, trial.symptom)


@dataclass(frozen=True, slots=True)
class Probe:
    """A trial, without its arrays if they are large."""

    case: Case
    passed: bool
    symptom: Symptom | None
    clause: str
    clauses: tuple[str, ...]
    evidence: Trial | Example | None
    # The known deviations that cover a failure: it might go on failing once its own bug is fixed.
    known: frozenset[str]

    @classmethod
    def of(cls, trial: Trial, session: Session) -> "Probe":
        case, symptom = replace(trial.case, spelling=trial.observed.spelling), symptom_of(trial)
        evidence: Trial | Example | None = trial if symptom else None
        if symptom and trial.answer.elements(case) > _KEPT_ELEMENTS:
            evidence = trial.example("")
        passed = trial.judgement.verdict == "pass" and not trial.refuses_the_feature(
            session.profile
        )
        # Where eager mode takes the call, there is nothing to disagree with.
        passed |= trial.observed.status == "unsupported" and "eager mode" in trial.observed.message
        known = frozenset(
            d.record.id for d in session.known if symptom and d.meets(case, trial.answer)
        )
        return cls(case, passed, symptom, trial.clause, trial.answer.clauses, evidence, known)

    def example(self) -> Example:
        assert self.evidence is not None
        told = self.evidence.example("") if isinstance(self.evidence, Trial) else self.evidence
        name = case_id("shrunk", self.case)
        return replace(told, id=name, stored_case=stored(self.case), clauses=self.clauses)


class Prober:
    def __init__(self, session: Session, deadline: float = math.inf) -> None:
        self.session = session
        self.deadline = deadline  # of the whole diagnosis
        self._began = time.monotonic()
        self._small_cases, self._small_seconds = 0, 0.0
        self.hunting_hang = False
        self._seen: dict[bytes, list[Probe]] = {}
        self._restart_seconds = 0.0
        self._lost = False

    def begin(self, verdict: Verdict) -> None:
        """Start on the budget of another finding."""
        self._began, self.hunting_hang = time.monotonic(), verdict == "timeout"

    @property
    def budget(self) -> float:
        least, most = _FINDING_SECONDS
        wanted = _FINDING_CASES * self._small_seconds / max(self._small_cases, 1)
        return min(max(wanted, least), most)

    def run(self, case: Case) -> list[Probe]:
        """One probe for each spelling; none if the case cannot be made or cannot run here."""
        key = encode(case)
        if key not in self._seen:
            started, restarted = time.monotonic(), self._lost
            self._seen[key] = self.run_again(case)
            for probe in self._seen[key]:
                self._seen.setdefault(encode(probe.case), [probe])
            ordinary = not (restarted or self._lost) and case.elements <= _KEPT_ELEMENTS
            if self._seen[key] and ordinary:
                self._small_cases += 1
                self._small_seconds += time.monotonic() - started
        return self._seen[key]

    def run_again(self, case: Case) -> list[Probe]:
        if self._lost:
            self._restart()
        with self._time_limit(case) as cut_short:
            try:
                trials = self.session.check(case)
            except (InputError, Unavailable, HarnessError):
                # A derived case may be one that no adapter was written for. It is no evidence.
                return []
        if cut_short and any(trial.judgement.verdict == "timeout" for trial in trials):
            self._lost = True
            raise OutOfTime
        self._lost = any(trial.observed.poisoned for trial in trials)
        return [Probe.of(trial, self.session) for trial in trials]

    def failing(self, cases: Iterable[Case], symptom: Symptom) -> Iterator[Probe]:
        return (probe for case in cases for probe in self.run(case) if probe.symptom == symptom)

    def afresh(self, case: Case, before: Sequence[Case] = ()) -> list[Probe]:
        """Run the case in a new process, after only these others."""
        self._restart()
        for earlier in before:
            self.run_again(earlier)
        return self.run_again(case)

    def _restart(self) -> None:
        """Nothing can cut a start short, so none is begun that would end past the deadline."""
        self._seconds_left(after_restarts=1)
        started = time.monotonic()
        self.session.worker.start()
        self._restart_seconds, self._lost = time.monotonic() - started, False

    def _seconds_left(self, after_restarts: int) -> float:
        deadline = min(self.deadline, self._began + self.budget)
        left = deadline - time.monotonic() - after_restarts * self._restart_seconds
        if left <= 0:
            raise OutOfTime
        return left

    @contextmanager
    def _time_limit(self, case: Case) -> Iterator[bool]:
        """Yields whether the deadline, rather than a hang, is what would end the case."""
        worker = self.session.worker
        usual = wanted = worker.timeout
        if self.hunting_hang:
            compiles = self.session.backend.costly
            wanted = min(usual, _HANG_SECONDS_COMPILING if compiles else _HANG_SECONDS)
        elif self._small_cases >= _TIMED_CASES and case.elements <= _KEPT_ELEMENTS:
            typical = self._small_seconds / self._small_cases
            wanted = min(usual, max(_HANG_SECONDS, _SLOWEST * typical * case.runs))
        # The worker stretches its limit for a large case, and grants it to each spelling.
        spellings = 1 if case.spelling else 2
        stretch = (1 + case.elements * case.runs / 2**24) * spellings
        worker.timeout = min(wanted, self._seconds_left(spellings - 1) / stretch)
        try:
            yield worker.timeout < wanted
        finally:
            worker.timeout = usual
