"""Sorting a run's failures by cause.

The smallest failure that no cause explains is diagnosed, and its conditions claim the others that
have its symptom, until none is left. Conditions can be too wide, so a sample of what each cause
has claimed is then diagnosed as well.
"""

import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from indexspec.diagnosis.examiner import Examiner
from indexspec.diagnosis.probes import OutOfTime, Symptom
from indexspec.model.case import Case
from indexspec.model.outcome import VERDICTS
from indexspec.report.findings import predicts
from indexspec.report.schema import Diagnosis, Example, Group
from indexspec.report.wording import counted
from indexspec.supervisor import PROGRESS_PREFIX

# After so many failures of one symptom, the other symptoms have their turn.
_TURN = 24
# For each symptom: failures that do not recur at once and are tried for long, and replayed.
_PATIENT = 3
_SAMPLED = 8
_SAMPLED_IF_COSTLY = 2
_SAMPLED_ELEMENTS = 2**16
_LEAST_SAMPLING_SECONDS = 15.0
_PROGRESS_SECONDS = 60.0


class DiagnosisWarning(UserWarning):
    pass


@dataclass(eq=False)
class Failure:
    key: str  # of its group, in the tally
    group: Group
    example: Example
    diagnosis: Diagnosis | None = None
    examined: bool = False  # its diagnosis is its own, and not a claim

    @property
    def symptom(self) -> Symptom:
        return Symptom(self.group.verdict, self.group.symptom)


class Sieve:
    def __init__(self, failures: Sequence[Failure], examiner: Examiner) -> None:
        self._examiner = examiner
        self._applied: set[str] = set()
        self._confirmed: set[str] = set()
        self._progress = time.monotonic()
        # Silent failures first, and last those whose every probe costs a process.
        self._by_symptom: dict[Symptom, list[Failure]] = {}
        for failure in sorted(failures, key=_order):
            self._by_symptom.setdefault(failure.symptom, []).append(failure)

    def run(self, history: Mapping[str, Sequence[Case]]) -> None:
        started = time.monotonic()
        for failure in self._unexplained():
            self._examine(failure, patient=False)
        for failures in self._by_symptom.values():
            for failure in self._erratic(failures):
                self._examine(failure, patient=True)
        self._confirm()
        end = time.monotonic() + max(_LEAST_SAMPLING_SECONDS, (time.monotonic() - started) / 3)
        for failure in self._samples():
            if time.monotonic() < end:
                self._examine(failure, patient=False)
        self._confirm()
        for failures in self._by_symptom.values():
            with suppress(OutOfTime):
                self._replay(failures, history)

    @property
    def _in_time(self) -> bool:
        return time.monotonic() < self._examiner.prober.deadline

    def _unexplained(self) -> Iterator[Failure]:
        waiting = [iter(failures) for failures in self._by_symptom.values()]
        while waiting:
            failures, turn = waiting.pop(0), 0
            for failure in (f for f in failures if not f.diagnosis and self._in_time):
                yield failure
                if (turn := turn + 1) == _TURN:
                    waiting.append(failures)
                    break

    def _erratic(self, failures: list[Failure]) -> Iterator[Failure]:
        """The failures that did not recur, lazily: one's diagnosis may claim the rest."""
        tries = 0
        for failure in failures:
            if _unreproduced(failure) and tries < _PATIENT and self._in_time:
                tries += 1
                yield failure

    def _samples(self) -> Iterator[Failure]:
        """Diagnosed failures, from each cause in turn and from each of its groups in turn."""
        taken: Counter[object] = Counter()
        claimed = [
            failure
            for failures in self._by_symptom.values()
            for failure in failures
            if not failure.examined and failure.example.case.elements <= _SAMPLED_ELEMENTS
        ]

        def place(key: object) -> int:
            taken[key] += 1
            return taken[key]

        claimed.sort(key=lambda failure: crc32(failure.example.id.encode()))
        claimed.sort(key=lambda failure: place((failure.key, id(failure.diagnosis))))
        turns = {failure: place(id(failure.diagnosis)) for failure in claimed if failure.diagnosis}
        most = {False: _SAMPLED, True: _SAMPLED_IF_COSTLY}
        chosen = [f for f, turn in turns.items() if turn <= most[f.symptom.costly]]
        for failure in sorted(chosen, key=lambda f: (turns[f], *_order(f))):
            if failure.diagnosis and failure.diagnosis.state == "complete" and self._in_time:
                yield failure

    def _examine(self, failure: Failure, patient: bool) -> None:
        """The failure stands without its diagnosis, so a fault here must not cost the verdict."""
        self._show_progress()
        try:
            with np.errstate(all="ignore"):
                found = self._examiner.examine(failure.example, failure.symptom, patient)
        except OutOfTime:
            return
        except Exception:
            told = f"indexspec could not diagnose {failure.example.id}:\n{traceback.format_exc()}"
            warnings.warn(told, DiagnosisWarning, stacklevel=1)
            return
        if found and (found.state == "complete" or not failure.diagnosis or patient):
            failure.diagnosis, failure.examined = found, True
        elif not failure.diagnosis:
            failure.diagnosis = _lost(failure)
        if found and found.state == "unfinished":
            # It has no conditions to go by, and its like would each run out of time in their turn.
            for other in self._by_symptom[failure.symptom]:
                if other.key == failure.key and not other.diagnosis:
                    other.diagnosis = found
        self._claim()

    def _claim(self) -> None:
        """A failure that meets the conditions of two causes goes to the one that has more."""
        for name, cause in self._examiner.causes.found.items():
            if name in self._applied:
                continue
            self._applied.add(name)
            for failure in self._by_symptom[cause.symptom]:
                case, held = failure.example.case, failure.diagnosis
                if failure.examined or (_unreproduced(failure) and not cause.diagnosis.rate):
                    continue
                settled = held is not None and held.state == "complete"
                if settled and held and len(held.needs) >= len(cause.diagnosis.needs):
                    continue
                if predicts(cause.diagnosis, case, failure.example.clauses):
                    failure.diagnosis = cause.diagnosis

    def _confirm(self) -> None:
        """A case shrunk in a used process may owe its failure to the probes before it."""
        for symptom, failures in self._by_symptom.items():
            if symptom.verdict == "timeout":  # each one ended its process
                continue
            told = {f.diagnosis.minimal.id: f.diagnosis for f in failures if f.diagnosis}
            for name, diagnosis in told.items():
                if name in self._confirmed or not diagnosis.standalone:
                    continue
                with suppress(OutOfTime):
                    if self._examiner.confirms(diagnosis.minimal.case, symptom):
                        self._confirmed.add(name)
                        continue
                    self._examiner.causes.found.pop(name, None)
                    for failure in failures:
                        if failure.diagnosis and failure.diagnosis.minimal.id == name:
                            failure.diagnosis = _lost(failure)

    def _replay(self, failures: list[Failure], history: Mapping[str, Sequence[Case]]) -> None:
        """Each try costs several processes, and one success is enough to show the fault."""
        lost = [f for f in failures if _unreproduced(f) and f.example.id in history]
        for failure in lost[:_PATIENT]:
            example = failure.example
            for diagnosis in self._examiner.replay(example, failure.symptom, history[example.id]):
                failure.diagnosis = diagnosis
            if not _unreproduced(failure):
                return

    def _show_progress(self) -> None:
        if time.monotonic() > self._progress + _PROGRESS_SECONDS:
            self._progress = time.monotonic()
            left = sum(not f.diagnosis for failures in self._by_symptom.values() for f in failures)
            doing = f"{counted(left, 'failure')} unexplained" if left else "checking the findings"
            print(f"\n{PROGRESS_PREFIX}still diagnosing: {doing}", end="", file=sys.stderr)
            sys.stderr.flush()


def _order(failure: Failure) -> tuple[object, ...]:
    """The cause of a plain call can claim programs and batches, which cost more to shrink."""
    symptom, case = failure.symptom, failure.example.case
    size = len(case.program.steps), len(case.vmaps)
    kind = symptom.costly, VERDICTS.index(symptom.verdict), *size
    return *kind, failure.example.order, failure.key


def _lost(failure: Failure) -> Diagnosis:
    return Diagnosis(failure.example, failure.group.clause, "unreproduced")


def _unreproduced(failure: Failure) -> bool:
    return failure.diagnosis is not None and failure.diagnosis.state == "unreproduced"
