"""Show what an expression gives, where each axis comes from, and the clauses that say so."""

import argparse
import json
from collections.abc import Iterator, Mapping

from indexspec.adapters import registry
from indexspec.cli import expression, shared_options
from indexspec.cli.explanation import Explanation, explain
from indexspec.judging import profile
from indexspec.model import notation
from indexspec.model.case import Case
from indexspec.model.clauses import CHOICES, clause
from indexspec.model.contents import contents
from indexspec.model.outcome import Description
from indexspec.report import environment
from indexspec.report.wording import operand_texts, plain

_ORIGINS = {"new axis": "a new axis", "index arrays": "the index arrays", "mask": "the mask"}
_NEWEST = "9999"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    expression.add_arguments(parser)
    parser.add_argument(
        "--float-index", choices=CHOICES["coerce.float"], help="what a float index array means"
    )
    shared_options.add_choice(parser)
    parser.add_argument("--profile", metavar="NAME", help="take a profile's choices, such as jax's")


def run(arguments: argparse.Namespace) -> int:
    case, choices = expression.read_case(arguments), _choices(arguments)
    told = explain(case, choices)
    if arguments.json:
        print(json.dumps(_as_json(case, told, choices)))
    else:
        print("\n".join(_lines(case, told, choices)))
    return 0


def _choices(arguments: argparse.Namespace) -> dict[str, str]:
    choices: dict[str, str] = {}
    if arguments.profile is not None:
        here = environment.describe(registry.resolve("numpy"), Description(_NEWEST, "cpu", ()))
        choices.update(profile.load(arguments.profile, f"{arguments.profile}-cpu", here).choices)
    choices.update(shared_options.read_choices(arguments.choice))
    if arguments.float_index:
        choices["coerce.float"] = arguments.float_index
    return choices


def _taken(told: Explanation, choices: Mapping[str, str]) -> dict[str, str]:
    return {c: choices.get(c, CHOICES[c][0]) for c in told.answer.clauses if c in CHOICES}


def _axes(told: Explanation) -> list[tuple[int, str]]:
    selected = told.selection
    return list(zip(selected.shape, selected.origins, strict=True)) if selected else []


def _as_json(case: Case, told: Explanation, choices: Mapping[str, str]) -> dict[str, object]:
    result = expression.array_json(told.values)
    if told.values is None and told.shape is not None:
        result.update(shape=list(told.shape), dtype=case.x.dtype)
    return {
        "case": notation.text(case),
        **expression.outcome_json(told.answer.refusal, told.shape is not None),
        **result,
        "axes": [{"length": length, "origin": origin} for length, origin in _axes(told)],
        "clauses": list(told.answer.clauses),
        "choices": _taken(told, choices),
    }


def _lines(case: Case, told: Explanation, choices: Mapping[str, str]) -> Iterator[str]:
    yield plain(notation.expression(case))
    yield f"  where    {plain('; '.join(operand_texts(case)))}"
    if case.x.dtype == "bool" and case.x.size <= 200:
        yield f"  x        {notation.show(contents(case.x), 200)}"
    yield from (f"  {label:<8} {text}" for label, text in _outcome(case, told))
    if _axes(told):
        yield f"\nAxes of the {'selection' if case.writes else 'result'}:"
        for axis, (length, origin) in enumerate(_axes(told)):
            named = f"{origin} of x" if origin.startswith("axis") else _ORIGINS.get(origin, origin)
            yield f"  {axis}: length {length:,}, from {named}"
    yield "\nClauses, in the order applied:"
    taken = _taken(told, choices)
    for clause_id in told.answer.clauses:
        yield f"  {clause_id:<22} {clause(clause_id).title}"
        if choice := taken.get(clause_id):
            others = ", ".join(name for name in CHOICES[clause_id] if name != choice)
            yield f"  {'':<22} choice: {choice} (--choice {clause_id}=NAME takes {others})"


def _outcome(case: Case, told: Explanation) -> Iterator[tuple[str, str]]:
    reason = expression.refusal_text(told.answer)
    if told.shape is None:
        undefined = "undefined: the specification requires nothing here"
        yield ("refused", reason) if told.answer.refusal else ("result", undefined)
        return
    if case.writes and told.selection is not None:
        yield "writes", f"a selection of shape {told.selection.shape}"
    yield "shape", str(told.shape)
    yield "dtype", case.x.dtype if told.values is None else str(told.values.dtype)
    shown = (
        "not worked out at this size" if told.values is None else notation.show(told.values, 200)
    )
    yield "x after" if case.writes and not case.grad else "values", shown
    if told.answer.candidates:
        yield "or", "a position that is written twice may keep any one of its values"
    if told.answer.shares:
        clause_id, is_view = told.answer.shares
        yield "memory", f"{'a view of x' if is_view else 'a copy'} ({clause_id})"
    if told.answer.refusal:
        yield "or", f"it may be refused: {reason}"
