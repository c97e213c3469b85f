"""The causes found so far, and which cases each of them accounts for."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from indexspec.diagnosis.probes import Probe, Symptom
from indexspec.judging.known import SIDE_EFFECTS
from indexspec.model.keys import calls_in
from indexspec.report.findings import predicts
from indexspec.report.parts import parts
from indexspec.report.schema import Diagnosis


@dataclass(frozen=True)
class Cause:
    symptom: Symptom
    diagnosis: Diagnosis

    @property
    def name(self) -> str:
        return self.diagnosis.minimal.id


@dataclass
class Causes:
    found: dict[str, Cause] = field(default_factory=dict)

    def add(self, symptom: Symptom, diagnosis: Diagnosis) -> bool:
        """Whether it is new. The conditions of an unfinished diagnosis are too wide to go by."""
        cause = Cause(symptom, diagnosis)
        return diagnosis.state == "complete" and self.found.setdefault(cause.name, cause) is cause

    def explaining(self, probe: Probe) -> set[str]:
        """The causes that have the probe's symptom, and whose conditions it meets."""
        return {cause.name for cause in self._met(probe) if cause.symptom == probe.symptom}

    def breaking(self, probe: Probe) -> set[str]:
        """Every cause and known deviation for which the probe's reproducer could fail."""
        return {*probe.known} | {
            cause.name
            for cause in self._met(probe)
            if cause.symptom == probe.symptom or cause.symptom.detail not in SIDE_EFFECTS
        }

    def _met(self, probe: Probe) -> Iterator[Cause]:
        steps = [part.call for part in parts(probe.case) if part.call]
        ops = [call.op for case in (probe.case, *steps) for call in calls_in(case)]
        near = (cause for cause in self.found.values() if cause.diagnosis.minimal.case.op in ops)
        return (c for c in near if predicts(c.diagnosis, probe.case, probe.clauses))
