"""A Trial: one case under one spelling, judged, and checked against the known deviations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten

import numpy as np

from indexspec.judging import excuses, matching, symptoms
from indexspec.judging.blame import refusing_clauses
from indexspec.judging.judge import RESULT_CLAUSE, Judgement, faults, judge
from indexspec.judging.known import Deviation, DeviationRecord
from indexspec.judging.named_rules import placement
from indexspec.judging.profile import Profile
from indexspec.judging.rules import ANY_NAN, ANY_ZERO
from indexspec.model.case import Case
from indexspec.model.contents import to_python
from indexspec.model.dtypes import Values, differing
from indexspec.model.modules import at_fault
from indexspec.model.outcome import FAILURES, VERDICTS, Observed, Permitted, Verdict
from indexspec.model.stored import stored
from indexspec.reading.notation import described, show
from indexspec.report.environment import scrub
from indexspec.report.schema import Answer, Example, Group, group_key
from indexspec.report.wording import plain

_OUT_OF_RANGE = ("bounds.integer", "bounds.read", "bounds.write", "bounds.take")


@dataclass
class Trial:
    case: Case  # a failing one has its spelling set
    answer: Permitted
    observed: Observed
    judgement: Judgement
    deviation: DeviationRecord | None = None
    # All that is wrong with it, whatever is excused. Empty where the judgement says it all.
    faults: tuple[Judgement, ...] = ()
    lesser: tuple[DeviationRecord, ...] = ()  # the entries that excuse all but the worst

    @property
    def failed(self) -> bool:
        return self.judgement.verdict in FAILURES

    @property
    def clause(self) -> str:
        return self.deviation.clause if self.deviation else self.judgement.clause

    @property
    def upheld(self) -> tuple[str, ...]:
        """What a pass bears out."""
        if self.observed.eager:
            return ()
        refused = self.observed.status == "raised"
        return refusing_clauses(self.answer) if refused else self.answer.clauses

    def refuses_the_feature(self, profile: Profile) -> bool:
        """Refusing an invalid case shows nothing if the valid ones like it are refused too."""
        if self.observed.status != "raised":
            return False
        profile = profile.of(self.observed.spelling)
        lacking = not profile.unsupported.isdisjoint(self.answer.clauses)
        # One text may both say what is lacking and be the refusal that a choice demands.
        chosen = profile.choices.get(self.upheld[0]) == "reject"
        said = self.observed.message.startswith(tuple(profile.refusals))
        return lacking or (said and not chosen)

    @property
    def severity(self) -> tuple[bool, int]:
        """The least is the worst: a new failure, and among those a silent one."""
        return not self.failed or bool(self.deviation), VERDICTS.index(self.judgement.verdict)

    @cached_property
    def symptom(self) -> str:
        """What sets a new failure apart from others with its verdict."""
        clause, observed = self.judgement.clause, self.observed
        match None if self.deviation else self.judgement.verdict:
            # So that it can shrink to one call, with no derivative.
            case "wrong" if clause in ("program.order", RESULT_CLAUSE):
                return self._values_or_shape
            case "wrong" if self.judgement.expected or clause == "result.dtype":
                return clause
            case "wrong" if "mixed.separated" in self.answer.clauses and (
                rule := _placement(self.case, observed)
            ):
                return rule  # which gives a wrong shape or wrong values, as the lengths fall
            case "wrong":
                return self._values_or_shape
            case "accepted" if self.case.beside_eager:  # each check that is lost is a bug
                return symptoms.of_refusal(scrub(observed.message))
            case "accepted":
                return "bounds" if clause in _OUT_OF_RANGE else clause
            case "refused":
                return symptoms.of_refusal(scrub(observed.message))
            case "crash":
                return symptoms.of_crash(scrub(observed.message))
        return ""

    @property
    def _values_or_shape(self) -> str:
        pairs = zip(self.observed.outputs, self.answer.expected, strict=False)
        same_shapes = all(blob.shape == right.shape for blob, right in pairs)
        return "values" if same_shapes else "shape"

    @property
    def group_key(self) -> str:
        deviation = self.deviation.id if self.deviation else None
        return group_key(*self._likeness, deviation, self.symptom)

    def group(self, example: Example) -> Group:
        """This failure as a group of one."""
        deviation = self.deviation.id if self.deviation else None
        return Group(*self._likeness, 1, example, deviation, None, self.symptom, (), self.modules)

    @property
    def broken(self) -> set[str]:
        """The clauses that the judge names for this failure. No known deviation changes them."""
        return {fault.clause for fault in self.faults or [self.judgement]}

    @property
    def modules(self) -> tuple[str, ...]:
        """Those that this failure counts against."""
        return tuple(sorted({at_fault(clause, self.answer.clauses) for clause in self.broken}))

    @property
    def _likeness(self) -> tuple[Verdict, str, str, str]:
        return self.judgement.verdict, self.clause, self.case.op, self.observed.spelling

    def example(self, case_id: str) -> Example:
        return Example(case_id, stored(self.case), self.expected(), scrub(self.got()))

    def as_answer(self) -> Answer:
        observed, failed = self.observed, self.failed
        raised = observed.status != "returned"
        got = self.got() if failed else observed.message
        if not (raised or (failed and self.judgement.got)) and observed.result:
            got = described(observed.result.values())
            if self.answer.shares and observed.shares is not None:
                got += ", a view of x" if observed.shares else ", a copy"
        return Answer(
            self.judgement.verdict,
            raised,
            shorten(plain(scrub(got)), 140, placeholder=" ..."),
            observed.spelling,
            self.clause,
            self.deviation.id if self.deviation else None,
        )

    def expected(self) -> str:
        if self.judgement.expected:
            return self.judgement.expected
        if not self.answer.results:
            return f"a refusal: {self.answer.refusal and self.answer.refusal.reason}"
        note = (
            ", or any other value written to a repeated position"
            if self.answer.first.candidates
            else ""
        )
        return described(self.answer.results[0]) + note

    def got(self) -> str:
        observed = self.observed
        if self.judgement.got:
            return self.judgement.got
        if observed.result is None or (observed.status == "raised" and not self.judgement.expected):
            return observed.message
        got = observed.result.values()
        if observed.status != "returned":
            return f"{described(got)} after {observed.message}"
        if got.dtype == object:
            return f"an object of type {observed.result.dtype}, shape {got.shape}"
        return described(got) + "".join(difference(got, r) for r in self.answer.results[:1])


def _placement(case: Case, observed: Observed) -> str | None:
    """The rule of placement that gives what the backend did; the first, if it takes them all."""
    tried = [*([name] for name in placement.RULES), list(placement.RULES)]
    fitting = (names for names in tried if matching.follows(names, case, observed, Profile()))
    return next((names[0] for names in fitting), None)


def difference(got: Values, expected: Values) -> str:
    """Point into arrays that are too large to compare by eye, or that differ only in NaN bits."""
    if got.shape != expected.shape or got.dtype != expected.dtype:
        return ""
    wrong = differing(got, expected)
    if not wrong.any() or (got.size <= 12 and show(got) != show(expected)):
        return ""
    first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    found, right = (np.asarray(values[first]) for values in (got, expected))
    shown = [str(to_python(found)), str(to_python(right))]
    if shown[0] == shown[1]:
        shown = [f"bytes {value.tobytes().hex()}" for value in (found, right)]
    return f"; {np.count_nonzero(wrong):,} differ, first at {first}: {shown[0]} for {shown[1]}"


def judged(
    case: Case, answer: Permitted, observed: Observed, profile: Profile, known: Sequence[Deviation]
) -> Trial:
    profile = profile.of(observed.spelling)
    trial = Trial(case, answer, observed, judge(case, answer, observed, profile))
    if not trial.failed:
        return trial
    trial.case = case.spelled(observed.spelling)
    trial.faults = tuple(faults(case, answer, observed, profile))
    trial.judgement, entries = excuses.excuse(trial.case, answer, observed, profile, known)
    if entries:
        trial.deviation, trial.lesser = entries[0], tuple(entries[1:])
    # An excused transfer does not excuse the call after it.
    if observed.call and not matching.follows([ANY_NAN, ANY_ZERO], case, observed.call, profile):
        after = judged(case, answer, observed.call, profile, known)
        after.faults = trial.faults = (*trial.faults, *after.faults)
        if trial.deviation and not after.deviation:
            return after
    return trial
