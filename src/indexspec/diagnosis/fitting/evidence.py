"""Every trial of a run, indexed by its properties, to measure what a condition would cover."""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from indexspec.diagnosis.rules import follows
from indexspec.judging.excuses import differences
from indexspec.judging.known import Aspect
from indexspec.judging.profile import Profile
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.conditions import Wanted, accepting
from indexspec.model.dtypes import Values
from indexspec.model.outcome import Permitted, Verdict
from indexspec.model.own_dimensions import DEFAULT
from indexspec.model.properties import LEVEL_PREFIX, Value, traits
from indexspec.report.environment import scrub


class Behaviour(NamedTuple):
    """What one entry can describe."""

    name: str  # a verdict, or "follows"
    detail: str = ""  # the rule that is followed, or the clause of a side effect


@dataclass
class Failure:
    case: Case
    clauses: tuple[str, ...]
    clause: str
    verdict: Verdict
    behaviour: Behaviour
    error: str
    key: str  # of its group
    differs: Collection[Aspect]
    number: int = 0  # its place among all trials


class Evidence:
    def __init__(self, rules: Collection[str], profile: Profile) -> None:
        self.failures: list[Failure] = []
        self._rules, self._profile = rules, profile
        self._passed: list[bool] = []
        self._valid: list[bool] = []
        self._having: dict[str, dict[Value, array[int]]] = defaultdict(
            lambda: defaultdict(partial(array, "I"))
        )

    def record(self, trial: Trial) -> None:
        judgement = trial.judgement
        case = replace(trial.case, spelling=trial.observed.spelling)
        if judgement.verdict == "pass":
            self._index(case, trial.answer, passed=True)
        elif trial.failed and trial.deviation is None:
            side_effect = judgement.verdict == "wrong" and (
                judgement.expected or judgement.clause == "result.dtype"
            )
            behaviour = Behaviour(judgement.verdict, judgement.clause if side_effect else "")
            if rule := next((r for r in self._rules if follows(trial, r, self._profile)), None):
                behaviour = Behaviour("follows", rule)
            told = judgement.clause, judgement.verdict, behaviour, trial.observed.message
            differs = differences(case, trial.answer, trial.observed)
            self.add(
                Failure(case, trial.answer.clauses, *told, trial.group_key, differs), trial.answer
            )

    def add(self, failure: Failure, answer: Permitted) -> None:
        failure.number = self._index(failure.case, answer, passed=False)
        failure.error = _steady_part(failure.error) if failure.behaviour.name == "refused" else ""
        self.failures.append(failure)

    def _index(self, case: Case, answer: Permitted, passed: bool) -> int:
        number = len(self._passed)
        self._passed.append(passed)
        self._valid.append(bool(answer.results))
        for name, value in traits(case, answer):
            self._having[name][value].append(number)
        return number

    def passed(self, like: Failure) -> Values:
        """The passes whose turning into such a failure an entry could hide."""
        passed = np.array(self._passed, bool)
        if like.verdict in ("crash", "timeout"):
            return passed
        return np.asarray(passed & (np.array(self._valid, bool) == self._valid[like.number]))

    def these(self, failures: Collection[Failure]) -> Values:
        chosen = np.zeros(len(self._passed), bool)
        chosen[[failure.number for failure in failures]] = True
        return chosen

    def having(self, name: str, wanted: Wanted) -> Values:
        """The trials with one of the wanted values."""
        chosen, accepts = np.zeros(len(self._passed), bool), accepting(name, wanted)
        index = self._having["any_clause" if name == "clauses" else name]
        # No case spells out the default level, so those at another are taken away instead.
        default = name.startswith(LEVEL_PREFIX) and accepts(DEFAULT)
        chosen[:] = default
        for value, numbers in index.items():
            if accepts(value) != default:
                chosen[np.frombuffer(numbers, np.uint32)] = not default
        return chosen


def _steady_part(message: str) -> str:
    """The longest run of an error's words that has no number, path or quoted name in it."""
    first = message.partition("\n")[0]
    runs = re.split(r"\S*[\d/\\]\S*|'[^']*'|[^ -~]", first)
    words = whole_words(max((run.strip(" ,.([") for run in runs), key=len), 80)
    return words if scrub(words) == words else ""


def whole_words(text: str, most: int) -> str:
    """Its start, to the end of a word. The first word is kept however long it is."""
    cut = text[: most + 1].rpartition(" ")[0] or text.partition(" ")[0]
    return text if len(text) <= most else cut.rstrip()
