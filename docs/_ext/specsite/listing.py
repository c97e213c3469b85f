"""A clause's examples as lines to lay out: code on the left and the outcome beside it."""

from collections.abc import Iterator
from dataclasses import dataclass

from indexspec.model.clauses import Clause
from indexspec.reading.examples import examples_of

_LONG_OUTCOME = 48


@dataclass(frozen=True)
class Line:
    code: str
    outcome: str = ""  # none on a line that names an operand
    under: str = ""
    refused: bool = False


def lines(clause: Clause) -> Iterator[Line]:
    shown = 0
    for example in examples_of(clause):
        yield from map(Line, example.setup[shown:])
        shown = len(example.setup)
        under = ", ".join(
            choice if owner == clause.id else f"{owner}={choice}"
            for owner, choice in example.choices.items()
        )
        outcome = example.outcome
        if len(outcome) > _LONG_OUTCOME and outcome.startswith("[[") and " or " not in outcome:
            between = "]], [[" if outcome.startswith("[[[") else "], ["
            outcome = outcome.replace(between, between.replace(" ", "\n "))
        yield Line(example.operation, outcome, under, example.expected.rejects)
