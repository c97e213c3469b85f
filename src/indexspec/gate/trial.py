"""A Trial: one case under one spelling, judged, and checked against the known deviations."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from indexspec.gate import symptoms
from indexspec.gate.blame import refusal_clause
from indexspec.gate.environment import scrub
from indexspec.gate.judge import Judgement, judge
from indexspec.gate.known import ANY_NAN, Deviation, Entry
from indexspec.gate.profile import Profile
from indexspec.model.case import Case
from indexspec.model.contents import to_python
from indexspec.model.dtypes import Values, differing
from indexspec.model.errors import InputError
from indexspec.model.notation import show
from indexspec.model.outcome import FAILURES, Observed, Permitted, Verdict
from indexspec.reference.cases import permitted
from indexspec.reference.trace import DEPARTURES
from indexspec.report.schema import Example, Group, group_key

SIDE_EFFECTS = frozenset(
    "result.operands result.dtype write.functional bounds.refused-write view.basic view.element "
    "view.copy transfer.round-trip device.result device.fallback device.bulk".split()
)
_OUT_OF_RANGE = ("bounds.integer", "bounds.read", "bounds.write", "bounds.take")


@dataclass
class Trial:
    case: Case  # a failing one has its spelling set
    answer: Permitted
    observed: Observed
    judgement: Judgement
    deviation: Entry | None = None

    @property
    def failed(self) -> bool:
        return self.judgement.verdict in FAILURES

    @property
    def clause(self) -> str:
        return self.deviation.clause if self.deviation else self.judgement.clause

    @property
    def upheld(self) -> tuple[str, ...]:
        """What a pass bears out. A refusal shows nothing about the clauses that came before it."""
        refused = self.observed.status == "raised"
        return (refusal_clause(self.answer),) if refused else self.answer.clauses

    @cached_property
    def symptom(self) -> str:
        """What sets a new failure apart from others with its verdict."""
        clause, observed = self.judgement.clause, self.observed
        match None if self.deviation else self.judgement.verdict:
            case "wrong" if self.judgement.expected or clause == "result.dtype":
                return clause
            case "wrong" if "mixed.separated" in self.answer.clauses and (
                rule := followed(self, list(DEPARTURES), Profile())
            ):
                return rule  # which gives a wrong shape or wrong values, as the lengths fall
            case "wrong":
                shaped = observed.result and observed.result.shape == self.answer.results[0].shape
                return "values" if shaped else "shape"
            case "accepted":
                return "bounds" if clause in _OUT_OF_RANGE else clause
            case "refused":
                return symptoms.of_refusal(scrub(observed.message))
            case "crash":
                return symptoms.of_crash(scrub(observed.message))
        return ""

    @property
    def group_key(self) -> str:
        deviation = self.deviation.id if self.deviation else None
        return group_key(*self._likeness, deviation, self.symptom)

    def group(self, example: Example) -> Group:
        """This failure as a group of one."""
        deviation = self.deviation.id if self.deviation else None
        return Group(*self._likeness, 1, example, deviation, symptom=self.symptom)

    @property
    def _likeness(self) -> tuple[Verdict, str, str, str]:
        return self.judgement.verdict, self.clause, self.case.op, self.observed.spelling

    def example(self, case_id: str) -> Example:
        return Example(case_id, self.case, self.expected(), scrub(self.got()))

    def expected(self) -> str:
        if self.judgement.expected:
            return self.judgement.expected
        if not self.answer.results:
            return f"a refusal: {getattr(self.answer.refusal, 'reason', '')}"
        note = ", or any other value written to a repeated position" if self.answer.contest else ""
        return _array_text(self.answer.results[0]) + note

    def got(self) -> str:
        observed = self.observed
        if self.judgement.got:
            return self.judgement.got
        if observed.result is None or (observed.status == "raised" and not self.judgement.expected):
            return observed.message
        got = observed.result.values()
        if observed.status == "raised":
            return f"{_array_text(got)} after {observed.message}"
        if got.dtype == object:
            return f"an object of type {observed.result.dtype}, shape {got.shape}"
        return _array_text(got) + "".join(_difference(got, r) for r in self.answer.results[:1])


def _array_text(values: Values) -> str:
    return f"{values.dtype} {values.shape} {show(values)}"


def _difference(got: Values, expected: Values) -> str:
    """Point into arrays that are too large to compare by eye, or that differ only in NaN bits."""
    if got.shape != expected.shape or got.dtype != expected.dtype:
        return ""
    wrong = differing(got, expected)
    if not wrong.any() or (got.size <= 12 and show(got) != show(expected)):
        return ""
    first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    own, right = (np.asarray(values[first]) for values in (got, expected))
    shown = [str(to_python(own)), str(to_python(right))]
    if shown[0] == shown[1]:
        shown = [f"bytes {value.tobytes().hex()}" for value in (own, right)]
    return f"; {np.count_nonzero(wrong):,} differ, first at {first}: {shown[0]} for {shown[1]}"


def conduct(
    case: Case, answer: Permitted, observed: Observed, profile: Profile, known: Sequence[Deviation]
) -> Trial:
    trial = Trial(case, answer, observed, judge(case, answer, observed, profile))
    if trial.failed:
        trial.case = replace(case, spelling=observed.spelling)
        trial.deviation = _known_deviation(trial, profile, known)
    return trial


def followed(trial: Trial, rules: Sequence[str], profile: Profile) -> str | None:
    """The rule that gives what the backend did; the first of them, if it takes them all."""
    entries = [
        Entry(id="", clause="", summary="", behaviour="follows", when=(), rule=rule)
        for rule in rules
    ]
    everywhere = [Deviation(entry, [lambda case, answer: True], []) for entry in entries]
    with suppress(InputError):
        entry = _known_deviation(trial, profile, everywhere)
        return entry.rule if entry else None
    return None


def _known_deviation(trial: Trial, profile: Profile, known: Sequence[Deviation]) -> Entry | None:
    """An entry explains a failure only if the backend did just what the entry says."""
    covering = [d.entry for d in known if d.covers(trial.case, trial.answer)]
    for entry in covering:
        if _describes(entry, trial.judgement, trial.observed):
            return entry
    following = [entry for entry in covering if entry.behaviour == "follows"]
    attempts = [[entry] for entry in following] + ([following] if len(following) > 1 else [])
    for entries in attempts:
        rules = [entry.rule or "" for entry in entries]
        choices = dict(rule.split("=") for rule in rules if "=" in rule)
        answer = permitted(trial.case, {**profile.choices, **choices}, rules)
        answer.any_nan = ANY_NAN in rules
        if not answer.results and answer.refusal is None:
            return entries[0]
        judgement = judge(trial.case, answer, trial.observed, profile)
        if judgement.verdict not in FAILURES:
            return entries[0]
        # Under the other rule the case may run into a second deviation.
        for deviation in known:
            if _describes(deviation.entry, judgement, trial.observed) and deviation.covers(
                trial.case, answer
            ):
                return entries[0]
    return None


def _describes(entry: Entry, judgement: Judgement, observed: Observed) -> bool:
    if entry.behaviour != judgement.verdict:
        return False
    # A wrong result and each side effect are different behaviours: none excuses another.
    side_effect = judgement.expected or entry.clause in SIDE_EFFECTS
    if side_effect and judgement.verdict == "wrong" and judgement.clause != entry.clause:
        return False
    return not entry.error or any(text in observed.message for text in entry.error)
