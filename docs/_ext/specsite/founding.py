"""The corpus cases that come from one founding report, with what the reference says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from indexspec.corpus.families.named import founding
from indexspec.model import notation
from indexspec.model.case import case_id
from indexspec.model.errors import InputError
from indexspec.reference.cases import permitted


@dataclass(frozen=True)
class FoundingCase:
    id: str
    code: str
    outcome: str
    clauses: Sequence[str]


def founding_cases(report: str) -> Iterator[FoundingCase]:
    family = founding()
    cases = [case for case in family.cases("quick") if (case.name or "").startswith(report)]
    if not cases:
        raise InputError(f"the corpus has no case from {report}")
    for case in cases:
        answer = permitted(case)
        outcome = notation.show(answer.results[0]) if answer.results else "refused"
        yield FoundingCase(case_id(family.name, case), notation.text(case), outcome, answer.clauses)
