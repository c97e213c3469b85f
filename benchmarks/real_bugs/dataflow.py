"""What `triggers` ask of a program: which step feeds which, and how each is spelled."""

from collections.abc import Iterator, Mapping

from indexspec.model.case import Case, Given, Made, Ref, Step
from indexspec.model.operations import OPERATIONS
from indexspec.model.outcome import Permitted
from indexspec.model.programs import STEP_JOINT, is_indexing
from indexspec.reference.cases import permitted


def numbered(case: Case) -> Iterator[tuple[Made, Step]]:
    return ((Made(number), step) for number, step in enumerate(case.program.steps))


def maker(case: Case, ref: object) -> Step | None:
    """The step whose result this is, unless it is an operand or a number."""
    return case.program.steps[ref.step] if isinstance(ref, Made) else None


def spellings(case: Case) -> dict[Made, str]:
    """Of each indexing step."""
    indexing = [made for made, step in numbered(case) if is_indexing(step)]
    return dict(zip(indexing, (case.spelling or "").split(STEP_JOINT), strict=False))


def calls(case: Case, choices: Mapping[str, str]) -> dict[Made, tuple[Case, Permitted]]:
    """Each indexing step as a single call, with the reference's answer."""
    indexing = [made for made, step in numbered(case) if is_indexing(step)]
    return dict(zip(indexing, permitted(case, choices).calls, strict=False))


def writes(step: Step) -> bool:
    return is_indexing(step) and OPERATIONS[step.op].read is not None


def has_arrays(step: Step) -> bool:
    return any(isinstance(entry, Given | Made) for entry in step.key)


def is_view(step: Step) -> bool:
    return step.op in ("reshape", "transpose") or (step.op == "getitem" and not has_arrays(step))


def base(case: Case, ref: Ref) -> Ref:
    """The array that this one is a view of, or itself."""
    step = maker(case, ref)
    return base(case, step.x) if step and is_view(step) else ref


def lineage(case: Case, ref: object) -> set[Ref]:
    """This array and all that it is computed from."""
    if not isinstance(ref, Given | Made):
        return set()
    step = maker(case, ref)
    return {ref}.union(*(lineage(case, own) for own in (step.refs if step else ())))


def overwrites(case: Case, target: Ref) -> Iterator[tuple[Made, Step]]:
    """The writes in place to this array, or to a view of it."""
    return ((m, s) for m, s in numbered(case) if s.in_place and base(case, s.x) == target)
