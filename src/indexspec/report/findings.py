"""From groups of failures to findings. The result depends on the groups alone, not their order."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from indexspec.model.case import Case
from indexspec.model.conditions import Test, Wanted, condition
from indexspec.model.errors import InputError
from indexspec.model.keys import calls_in
from indexspec.model.outcome import VERDICTS, Permitted
from indexspec.report.parts import calls_with_clauses, outlines
from indexspec.report.schema import Diagnosis, Finding, Group

_STATES = ("complete", "unfinished", "unreproduced")
_READABLE_ELEMENTS = 24


@lru_cache(maxsize=1024)
def _test(conditions: tuple[tuple[str, Wanted], ...]) -> Test:
    try:
        return condition(dict(conditions))
    except InputError:  # written by a version with other properties
        return lambda case, answer: False


def predicts(diagnosis: Diagnosis, case: Case, applied: tuple[str, ...]) -> bool:
    """Whether a case that applies these clauses has all that the diagnosis found to be needed.

    A program has it if one of its calls does, or some of its steps do.
    """
    conditions = tuple(diagnosis.conditions.items())
    test = _test(conditions)
    if "steps" in diagnosis.conditions:
        count = len(diagnosis.minimal.case.program.steps)
        pieces = [(outline, applied) for outline in outlines(case, count)]
    else:
        pieces = calls_with_clauses(case, applied)
    met = (test(call, Permitted(clauses)) for piece, clauses in pieces for call in calls_in(piece))
    return bool(conditions) and any(met)


def explains(cause: Group, other: Group) -> bool:
    return bool(
        cause.diagnosis and predicts(cause.diagnosis, other.shown.case, other.shown.clauses)
    )


def _clause(group: Group) -> str:
    return group.diagnosis.clause if group.diagnosis else group.clause


def _within(wide: Diagnosis, narrow: Diagnosis) -> bool:
    """Whether `narrow` goes away without each factor of `wide`, and is otherwise like it."""
    factors, other = wide.factors, narrow.factors
    if not factors or not factors.keys() <= other.keys():
        return False
    if any(values and set(values).isdisjoint(other[name]) for name, values in factors.items()):
        return False
    same_factors = factors.keys() == other.keys()
    same_call = not set(wide.calls).isdisjoint(narrow.calls)
    if same_factors and same_call:
        return True
    # These only let the fault show, or say how its call was written.
    free = {"value", "rank"} if same_factors else {"value"}
    if same_call and wide.minimal.case.op != narrow.minimal.case.op:
        free |= {"op", "clauses"}
    conditions = {name: wanted for name, wanted in wide.conditions.items() if name not in free}
    loosened = replace(wide, conditions=conditions)
    return not conditions or predicts(loosened, narrow.minimal.case, narrow.minimal.clauses)


def _one_cause(leader: Group, group: Group) -> bool:
    """The same symptom, and each goes away without the same things. When unsure, they are two."""
    if leader.deviation or group.deviation:
        return leader.key == group.key
    if (leader.verdict, leader.symptom) != (group.verdict, group.symptom):
        return False
    first, second = leader.diagnosis, group.diagnosis
    if not first or not second:
        return first is second and (leader.clause, leader.op) == (group.clause, group.op)
    if first.minimal.case == second.minimal.case or not (first.standalone or second.standalone):
        return True
    if not first.state == second.state == "complete":
        return False
    if _within(first, second) or _within(second, first):
        return True
    if set(first.needs) != set(second.needs):
        return False
    shrink_alike = (first.root or first.minimal.id) == (second.root or second.minimal.id)
    return shrink_alike or explains(leader, group) or explains(group, leader)


def _precedence(group: Group) -> tuple[object, ...]:
    """A sort key that puts the best understood group first: silent, short, broad, then small."""
    diagnosis = group.diagnosis
    state = _STATES.index(diagnosis.state) if diagnosis else len(_STATES)
    shown = group.shown
    applied = diagnosis.conditions.get("clauses", ()) if diagnosis else ()
    needs = (len(diagnosis.needs), len(str(applied).split())) if diagnosis else (0, 0)
    function = diagnosis is not None and not shown.case.operation.brackets
    large = shown.case.elements > _READABLE_ELEMENTS
    return state, VERDICTS.index(group.verdict), large, function, needs, shown.order, group.key


def consolidate(groups: Iterable[Group]) -> tuple[Finding, ...]:
    """The groups as findings with unique names: new ones first, and among them silent ones."""
    causes: list[list[Group]] = []
    for group in sorted(groups, key=_precedence):
        for alike in causes:
            if any(_one_cause(member, group) for member in _distinct(alike)):
                alike.append(group)
                break
        else:
            causes.append([group])
    names: Counter[str] = Counter()
    findings = []
    for alike in causes:
        leader = alike[0]
        name = f"{leader.deviation or _clause(leader)}-{leader.verdict}"
        names[name] += 1
        findings.append(
            Finding(
                name=name if names[name] == 1 else f"{name}-{names[name]}",
                clause=_clause(leader),
                verdict=leader.verdict,
                known=leader.deviation is not None,
                count=sum(group.count for group in alike),
                example=leader.example,
                groups=tuple(alike),
                deviation=leader.deviation,
                diagnosis=leader.diagnosis,
            )
        )
    return tuple(sorted(findings, key=lambda f: (f.known, VERDICTS.index(f.verdict), f.name)))


def _distinct(alike: list[Group]) -> Iterable[Group]:
    """The leader, and one group for each other diagnosis."""
    return [alike[0], *{g.shown.id: g for g in alike[1:] if g.diagnosis}.values()]
