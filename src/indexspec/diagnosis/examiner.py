"""The diagnosis of one failure: reproduce it, shrink it, and vary what is left."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from indexspec.diagnosis import phrases, replay
from indexspec.diagnosis.causes import Causes
from indexspec.diagnosis.factors import calls
from indexspec.diagnosis.probes import OutOfTime, Probe, Prober, Symptom
from indexspec.diagnosis.rules import recognise
from indexspec.diagnosis.shrinking import shrink
from indexspec.diagnosis.study import Study
from indexspec.diagnosis.variation import vary
from indexspec.judging.blame import needed
from indexspec.judging.trial import Trial
from indexspec.model.case import Case, Slice
from indexspec.model.stored import case_id
from indexspec.report.findings import predicts
from indexspec.report.schema import Diagnosis, Example

# Nearly every case applies these, or applies them by an accident of how it is written.
_INCIDENTAL = frozenset(
    "result.dtype result.bits result.repeatable write.untouched write.select write.scalar "
    "slice.defaults key.axes key.trailing layout.independent program.order program.sharing "
    "grad.result".split()
)
_SLIPS = 3
_ALSO_KNOWN = "The case may still fail after a fix, since known deviations cover it too: {}."

Rate = tuple[int, int] | None


class Examiner:
    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self.causes = Causes()

    def examine(self, example: Example, symptom: Symptom, patient: bool) -> Diagnosis | None:
        """The diagnosis, or None if it does not fail again. `patient` tries many times."""
        self.prober.begin(symptom.verdict)
        case = replace(example.case, name=None)
        start, failures, attempts = replay.measure(case, symptom, self.prober, patient)
        if start is None:
            return None
        rate = (failures, attempts) if failures < attempts else None
        runs = replay.runs_to_be_sure(failures, attempts)
        start = dataclasses.replace(start, case=replace(start.case, runs=runs))
        # A minimal case that needs what the example lacks may have slipped into another bug. That
        # is among the causes by then, so the next try goes round it.
        for _ in range(_SLIPS):
            diagnosis = self._shrunk(start, rate)
            if not self.causes.add(symptom, diagnosis):
                break
            if predicts(diagnosis, start.case, start.clauses):
                break
            self.prober.begin(symptom.verdict)
        return diagnosis

    def _shrunk(self, best: Probe, rate: Rate) -> Diagnosis:
        try:
            for best in shrink(best, self.prober, self.causes):  # noqa: B020, B007 - outlasts OutOfTime
                pass
        except OutOfTime:
            return Diagnosis(best.example(), best.clause, "unfinished", rate=rate)
        earlier = self.causes.found.get(case_id("shrunk", best.case))
        return earlier.diagnosis if earlier else self._study(best, rate)

    def _study(self, minimal: Probe, rate: Rate) -> Diagnosis:
        study, complete, root = Study(minimal, self.prober, self.causes), True, minimal
        assert minimal.symptom is not None
        try:
            vary(study)
            *_, root = minimal, *shrink(minimal, self.prober, Causes())
            if rate:
                _, failures, attempts = replay.measure(minimal.case, minimal.symptom, self.prober)
                rate = (failures, attempts) if 0 < failures < attempts else rate
        except OutOfTime:
            complete = False
        clause, conditions = minimal.clause, dict(study.conditions)
        if clause == needed(minimal.clauses) and minimal.symptom.verdict != "accepted":
            clause = needed(study.clauses or minimal.clauses, conditions)
        keys = [step.key for step in minimal.case.program.steps]
        sliced = any(isinstance(e, Slice) and e != Slice() for key in keys for e in key)
        incidental = _INCIDENTAL if sliced else _INCIDENTAL | {"slice.select"}
        if not minimal.case.tupled:  # a view of x has a key of its own
            incidental |= {"key.tuple"}
        if applied := tuple(c for c in study.clauses if c not in incidental):
            conditions["clauses"] = applied
        resembles = rule = None
        if isinstance(minimal.evidence, Trial) and not minimal.symptom.costly:
            trials = [p.evidence for p in study.failing if isinstance(p.evidence, Trial)]
            resembles, rule = recognise([minimal.evidence, *trials], self.prober.session.profile)
        remarks = (_ALSO_KNOWN.format(", ".join(sorted(minimal.known))),) if minimal.known else ()
        return Diagnosis(
            replace(minimal.example(), remarks=remarks),
            clause,
            "complete" if complete else "unfinished",
            phrases.without_echoes(study.needs),
            tuple(filter(None, study.passes)),
            {"op": minimal.case.op, **conditions},
            resembles,
            rule,
            rate,
            study.factors.telling,
            tuple(dict.fromkeys(calls(minimal.case) + calls(root.case))),
            case_id("shrunk", root.case) if root.case != minimal.case else None,
        )

    def confirms(self, case: Case, symptom: Symptom) -> bool:
        """Whether a minimal case fails as the first thing that a process does."""
        self.prober.begin(symptom.verdict)
        return replay.failure(self.prober.afresh(case), symptom) is not None

    def replay(
        self, example: Example, symptom: Symptom, history: Sequence[Case]
    ) -> Iterator[Diagnosis]:
        """Ever better diagnoses of a failure that did not stand on its own."""
        case, prober = replace(example.case, name=None), self.prober
        prober.begin(symptom.verdict)
        if probe := replay.failure(prober.afresh(case), symptom):
            yield Diagnosis(probe.example(), probe.clause, "unfinished")
            return
        after = replay.fewer(
            history, case, lambda earlier: replay.failure(prober.afresh(case, earlier), symptom)
        )
        for probe, before in after:
            yield Diagnosis(probe.example().after(before), "result.repeatable")
