"""The answers under the rules that a known deviation can follow."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from indexspec.adapters.rules import NAMED, placement
from indexspec.adapters.rules.form import Evaluate, Rule
from indexspec.model.case import Case
from indexspec.model.clauses import CHOICES
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError
from indexspec.model.outcome import Permitted
from indexspec.reference.cases import permitted

# The right result, but that a NaN's sign and payload may change.
ANY_NAN = "any-nan"
ANY_ZERO = "any-zero"  # likewise for the sign of a zero


def names() -> list[str]:
    choices = [f"{clause}={choice}" for clause, offered in CHOICES.items() for choice in offered]
    return list(dict.fromkeys([*placement.RULES, ANY_NAN, ANY_ZERO, *choices, *NAMED]))


def is_loose(name: str) -> bool:
    """Whether it leaves open which value goes where."""
    return name.endswith("=undefined") or (name in NAMED and NAMED[name].loose)


def is_general(name: str) -> bool:
    """Whether it is another way to define indexing, rather than a slip."""
    return name in placement.RULES or name not in NAMED


def answers(
    rules: Sequence[str], case: Case, got: Values | None, choices: Mapping[str, str]
) -> Iterator[Permitted]:
    """What may happen under all of the rules. `got` picks among answers too many to list."""
    chosen = {**choices, **dict(rule.split("=") for rule in rules if "=" in rule)}

    def by_reference(case: Case) -> Iterator[Permitted]:
        answer = permitted(case, chosen)
        answer.any_nan = ANY_NAN in rules
        if ANY_ZERO in rules:
            answer.any_zero, answer.any_nan = True, answer.any_nan or answer.made is not None
            answer.made = None
        yield answer

    evaluate: Evaluate = by_reference
    one_call = not (case.steps or case.vmap)  # which is all that a named rule can rewrite
    for rule in (NAMED[name] for name in rules if name in NAMED and one_call):
        evaluate = partial(_with_and_without, rule, got, evaluate)
    return evaluate(case)


def _with_and_without(
    rule: Rule, got: Values | None, evaluate: Evaluate, case: Case
) -> Iterator[Permitted]:
    with suppress(InputError):  # the rule may lead to a case that cannot be made
        yield from (a for a in rule.answers(case, got, evaluate) if a.results or a.refusal)
    yield from evaluate(case)
