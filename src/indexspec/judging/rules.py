"""The answers under the rules that a known deviation can follow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from indexspec.judging.named_rules import NAMED, placement
from indexspec.judging.named_rules.form import Evaluate, Rule
from indexspec.model.case import Case
from indexspec.model.clauses import CHOICES
from indexspec.model.dtypes import Values, same_bits
from indexspec.model.errors import InputError, Refusal
from indexspec.model.outcome import Permitted
from indexspec.reference import programs
from indexspec.reference.cases import evaluate, permitted
from indexspec.reference.trace import Trace

# The right result, but that a NaN's sign and payload may change.
ANY_NAN = "any-nan"
ANY_ZERO = "any-zero"  # likewise for the sign of a zero
# So many ways for a program's steps to follow their rules are tried.
_PROGRAM_ANSWERS = 64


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
        for output in answer.outputs:
            output.any_nan = ANY_NAN in rules
            if ANY_ZERO in rules:
                output.any_zero, output.any_nan = True, output.any_nan or output.made is not None
                output.made = None
        yield answer

    under_rules: Evaluate = by_reference
    for rule in (NAMED[name] for name in rules if name in NAMED):
        if case.is_one_call != rule.of_programs and (rule.batched or not case.vmaps):
            under_rules = partial(_with_and_without, rule, got, under_rules)
    return under_rules(case)


def _with_and_without(
    rule: Rule, got: Values | None, without: Evaluate, case: Case
) -> Iterator[Permitted]:
    with suppress(InputError):  # the rule may lead to a case that cannot be made
        yield from (a for a in rule.answers(case, got, without) if a.results or a.refusal)
    yield from without(case)


def program_answers(
    case: Case, rules_at: Callable[[Case, Permitted, int], list[str]], choices: Mapping[str, str]
) -> Iterator[Permitted]:
    """What a program gives where steps follow other rules.

    `rules_at` names those of a call, from its right answer and its step's number.
    """
    pending: list[tuple[int, ...]] = [()]
    for _ in range(_PROGRAM_ANSWERS):
        if pending:
            yield _program_answer(case, rules_at, choices, pending)


def _program_answer(
    case: Case,
    rules_at: Callable[[Case, Permitted, int], list[str]],
    choices: Mapping[str, str],
    pending: list[tuple[int, ...]],
) -> Permitted:
    """Run with the next of `pending`, which picks an answer for each step, and add the others."""
    planned, picked = pending.pop(), list[int]()

    def at_step(call: Case, trace: Trace) -> Permitted:
        right = evaluate(call, trace)
        names = rules_at(call, right, len(picked))
        others = answers(names, call, None, choices) if names else ()
        options = [right, *(other for other in others if not _is_same(other, right))]
        if len(picked) < len(planned):
            picked.append(planned[len(picked)])
        else:
            pending.extend((*picked, number) for number in range(1, len(options)))
            picked.append(0)
        if picked[-1]:
            trace.selection = None  # the positions of the right answer
        return options[picked[-1]]

    trace, answer = Trace(choices, lenient=True), Permitted(())
    try:
        programs.run(case, evaluate, trace, answer, at_step)
    except Refusal as refusal:
        answer.refusal = refusal
    except InputError:  # a step's other shape may not fit the next step
        pass
    answer.clauses = tuple(trace.clauses)
    return answer


def _is_same(first: Permitted, second: Permitted) -> bool:
    if first.shares != second.shares or len(first.results) != len(second.results):
        return False
    return first.undefined == second.undefined and all(
        map(same_bits, first.results, second.results)
    )
