"""Recognising a wrong answer as just what some other rule gives."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

from indexspec.judging import matching, rules
from indexspec.judging.named_rules import NAMED
from indexspec.judging.profile import Profile
from indexspec.judging.trial import Trial
from indexspec.model.errors import InputError

_CHOICES = {
    "wrap": "wrapping around",
    "partial": "keeping a part of a refused write",
    "clamp": "clamping the index into range",
    "drop": "dropping what is out of range",
    "fill": "filling in what is out of range",
    "zero": "reading zero for what is out of range",
    "outer": "outer indexing, where each index array acts on its own axis",
    "mask": "reading the index as a mask",
    "integer": "reading the index as integers",
    "flat-take": "taking from the flattened array",
}
_LENIENCIES = {
    rules.ANY_NAN: "the rule that a NaN may turn into any other NaN",
    rules.ANY_ZERO: "the rule that a zero may change its sign",
}


def follows(trial: Trial, rule: str, profile: Profile) -> bool:
    """Whether a known deviation that follows this rule would explain the trial."""
    case = trial.case
    # A named rule is one for a single call, where a choice is the reference's own to apply.
    is_plain = case.is_one_call and case.transforms in ((), (case.backward,))
    if case.beside_eager or (rule in NAMED and not is_plain):
        return False
    # Any refusal is what some choice would give, so only that of its own clause counts.
    clause, chosen, _ = rule.partition("=")
    if chosen and trial.judgement.verdict == "refused" and clause != trial.judgement.clause:
        return False
    with suppress(InputError):
        return matching.follows([rule], case, trial.observed, profile)
    return False


def recognise(trials: Sequence[Trial], profile: Profile) -> tuple[str | None, str | None]:
    """The rule's description and its name. On a tiny case much coincides, so most must agree."""

    def mostly(rule: str) -> bool:
        votes = (follows(trial, rule, profile) for trial in trials)
        return next(votes) and 1 + sum(votes) >= 0.8 * len(trials)

    first = trials[0]
    result = first.observed.result
    if result is not None and not prod(result.shape) and not first.answer.results:
        return None, None  # every lenient rule agrees on an empty result
    # Many rules agree on a refusal too.
    of_result = first.observed.status == "returned" and not first.judgement.expected
    for rule in rules.names():
        if not rules.is_loose(rule) and (of_result or rules.is_general(rule)) and mostly(rule):
            return _words(rule), rule
    return None, None


def _words(rule: str) -> str:
    if rule in NAMED:
        return NAMED[rule].words
    clause, _, choice = rule.partition("=")
    if not choice:
        return _LENIENCIES[rule]
    offer = f"the choice {choice!r} of {clause}, which the profile does not declare"
    return f"{_CHOICES[choice]} ({offer})" if choice in _CHOICES else offer
