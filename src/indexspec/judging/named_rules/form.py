"""The form of a named rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from indexspec.model.case import Case
from indexspec.model.dtypes import Values
from indexspec.model.outcome import Permitted

Evaluate: TypeAlias = Callable[[Case], Iterator[Permitted]]


@dataclass(frozen=True)
class Rule:
    words: str  # to follow "same as"
    # From the case, the backend's result, and what gives the answers without this rule.
    answers: Callable[[Case, Values | None, Evaluate], Iterator[Permitted]]
    loose: bool = False  # it leaves open which value goes where
    needs_result: bool = False  # it has no answers without the backend's result
    batched: bool = False  # it takes a whole batch, and not only one member
    of_programs: bool = False  # it takes a whole program, in the place of a call


def as_if(words: str, others: Callable[[Case], Iterator[Case]], batched: bool = False) -> Rule:
    """The rule that treats a case as one of these others."""

    def answers(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
        for other in others(case):
            for answer in evaluate(other):
                answer.shares = answer.shares if other.op == case.op else None
                like_x = other.grad == "x" if other.backward else other.writes
                if like_x and not case.vmaps:  # which the other case may hold in another shape
                    answer.first.results = tuple(r.reshape(case.x.shape) for r in answer.results)
                yield answer

    return Rule(words, answers, batched=batched)
