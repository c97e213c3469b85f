"""The corpus cases that come from one founding report, with what the reference says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from indexspec.corpus.families.named import founding
from indexspec.model.clauses import CHOICES
from indexspec.model.errors import InputError
from indexspec.model.outcome import Permitted
from indexspec.model.stored import case_id
from indexspec.reading import notation
from indexspec.reference.cases import permitted


@dataclass(frozen=True)
class FoundingCase:
    id: str
    code: str
    outcome: str
    clauses: Sequence[str]
    otherwise: Sequence[tuple[str, str, str]]  # a clause, another choice, and the outcome under it


def _outcome(answer: Permitted) -> str:
    if not answer.results:
        return "refused"
    result = answer.results[0]
    return notation.show(result) if result.size <= 25 else f"a result of shape {result.shape}"


def founding_cases(report: str) -> Iterator[FoundingCase]:
    family = founding()
    cases = [case for case in family.cases("quick") if (case.name or "").startswith(report)]
    if not cases:
        raise InputError(f"the corpus has no case from {report}")
    for case in cases:
        answer = permitted(case)
        refusing = [answer.refusal.clause] if answer.refusal else []
        otherwise = [
            (id, choice, _outcome(permitted(case, {id: choice})))
            for id in refusing
            for choice in CHOICES.get(id, ())[1:]
        ]
        name, text = case_id(family.name, case), notation.text(case)
        yield FoundingCase(name, text, _outcome(answer), answer.clauses, otherwise)
