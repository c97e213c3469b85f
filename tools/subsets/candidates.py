"""What each row of the corpus would cover on a backend, and what it would cost there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.corpus import Family
from indexspec.corpus.build.traits import Traits
from indexspec.corpus.design import coverage
from indexspec.corpus.design.family import built
from indexspec.gate.selection import with_one_spelling
from indexspec.model.case import Array, Case
from indexspec.model.features import needed as needed_features
from indexspec.model.keys import entry_kind, indexed_length, indices, is_mask
from indexspec.model.outcome import Permitted
from indexspec.model.own_dimensions import at_drawn_levels
from indexspec.model.properties import PROPERTIES, STEP_JOINT
from indexspec.model.stored import encode
from indexspec.session.session import Session

Condition = tuple[str, object]

# Nearly every case applies these, or a property already says the same.
_PLAIN = tuple(
    "result. write.untouched write.select write.array-index key.axes key.trailing layout. int. "
    "slice.select slice.defaults slice.step slice.negative-step newaxis. ellipsis. array.select "
    "array.shape array.repeat array.negative select.negative mask.select mask.none coerce.int "
    "write.scalar mixed.adjacent along.take along.put take.axis put.axis tile.whole repeat.each "
    "masked.select masked.fill masked.scatter coords. nonzero.order".split()
)
_REFILLED = ("data", "value data", "entries")
_LONG = (32, 256, 4096, 2**16, 2**20, 2**24)


@dataclass(frozen=True)
class Target:
    backend: str
    budgets: tuple[int, int, int]  # for each tier, in small cases
    elements: int  # so many cost as much as one small case
    refills: int = 0
    compiles: bool = False


class Candidate(NamedTuple):
    row: int
    group: str  # combinations count within it
    conditions: tuple[Condition, ...]
    needed: tuple[Condition, ...]  # clauses and spellings, each of which some case must have
    cost: float
    quick: bool
    follows: bool  # it repeats the shapes of the row before, without which it shows no stale cache


def candidates(family: Family, sessions: dict[str, tuple[Target, Session]]) -> dict[str, list]:
    found: dict[str, list[Candidate]] = {name: [] for name in sessions}
    quick = {encode(case) for case in family.cases("quick")}
    earlier = None
    for row, traits in enumerate(family.source("standard")):
        case, answers, described = built(traits), {}, {}
        follows = isinstance(traits, Traits) and traits.salt == earlier
        earlier = getattr(traits, "salt", None)
        for name, (target, session) in sessions.items():
            backend, choices = session.backend, session.profile.choices
            own = with_one_spelling(case, backend) if backend.batch else case
            spellings = [s for s in backend.spellings(own) if own.spelling in (None, s)]
            if session.lacking(own) or not spellings:
                continue
            answer = next((a for c, a in answers.values() if _alike(a, c, choices)), None)
            answers[name] = choices, (answer := answer or session.permitted(case))
            if session.reason_in_answer(own, answer):
                continue
            if (received := backend.as_received(case)) not in described:
                described[received] = set(_conditions(received, traits))
            conditions = described[received] | {
                (c, 1) for c in answer.clauses if not c.startswith(_PLAIN)
            }
            conditions |= {("follows", 1)} if follows else set()
            conditions |= (
                set() if backend.batch else set(at_drawn_levels(case, session.dimensions).levels)
            )
            spellings = [s for s in spellings if " " not in s or case.steps] or spellings
            parts = [part for own in spellings for part in own.split(STEP_JOINT)]
            conditions |= (
                {("step spelling", part) for part in parts}
                if case.steps
                else {("spelling", " ".join(spellings))}
            )
            kind = case.op if case.steps else f"{case.op} {_kind(case)}"
            needed = [*((c, 1) for c in answer.clauses), *((kind, s) for s in parts)]
            cost = len(spellings) * (1 + answer.elements(case) / target.elements)
            cost *= _to_compile(case) if target.compiles else _to_run(case, backend.costly)
            group = _group(replace(case, spelling=spellings[0]), answer, session)
            cost *= 4 if backend.batch and not (answer.results or case.beside_eager) else 1
            if target.refills:
                conditions = {own for own in conditions if own[0] not in _REFILLED}
            told = tuple(sorted(conditions, key=str)), tuple(needed)
            found[name].append(Candidate(row, group, *told, cost, encode(case) in quick, follows))
    return found


def _to_run(case: Case, costly: bool) -> float:
    derivative = (3 if case.backward else 1.5 if case.grad else 1) if costly else 1
    return (1 + len(case.steps) / 2) * (2 if case.vmap else 1) * derivative


def _to_compile(case: Case) -> float:
    """Beside a read by one index array, as jax takes. A mask also splits inductor's kernels."""
    if case.steps:
        return 0.5 + len(case.steps) / 2
    masked = any(map(is_mask, case.key))
    plain = 1 + 0.5 * case.writes + 0.3 * (len(indices(case)) > 1) + masked
    return plain * (1.3 if case.vmap else 1) * (2 if case.backward else 1.4 if case.grad else 1)


def _alike(answer: Permitted, under: dict[str, str], choices: dict[str, str]) -> bool:
    return all(under.get(clause) == choices.get(clause) for clause in answer.clauses)


def _group(case: Case, answer: Permitted, session: Session) -> str:
    """A call that is refused shows nothing of how the kernel behind it treats the conditions."""
    lacking = not session.profile.unsupported.isdisjoint(answer.clauses)
    if lacking or session.expects_no_answer(case, answer):
        return "refused"
    if kind := _kind(case):
        return kind
    if not answer.results:
        return "invalid write" if case.writes else "invalid read"
    if case.grad:
        return "gradient"
    return "accumulate" if case.combine == "accumulate" else coverage.operation(case)


def _kind(case: Case) -> str:
    """If it is more than a plain call, or the gradient of one."""
    if case.steps or case.beside_eager:
        return "program" if case.steps else "beside eager"
    if case.vmap or case.forward or case.cotangent != "dense":
        return "transform"
    return "reduction" if "reductions" in needed_features(case) else ""


def _of_program(case: Case, traits: Traits | Case) -> Iterator[Condition]:
    yield from (("dtype", case.x.dtype), ("layout", case.x.layout), ("rank", len(case.x.shape)))
    yield from {("step", (step.op, step.combine, step.in_place)) for step in case.steps}
    yield from (("steps", len(case.steps)), ("outputs", len(case.outputs)))
    yield from [("size >256", 1)] * (case.x.size > 256)
    if isinstance(traits, Traits):
        yield from (
            ("template", traits.template),
            ("main", traits.action),
            ("geometry", traits.geometry),
        )
        yield from (("first step", case.steps[0].op), ("last step", case.steps[-1].op))


def _of_composition(case: Case) -> Iterator[Condition]:
    names = ("transform", "cotangent", "mapped", "batch_axis") if case.transforms else ()
    names += ("combine", "include_self", "nans") if _kind(case) else ()
    for name in (*names, "container", "bound_dtype", "place"):
        values = PROPERTIES[name].values(case, Permitted(()))
        yield from ((name, own) for own in values if own not in ("list", "device", "dense", "true"))


def _conditions(case: Case, traits: Traits | Case) -> Iterator[Condition]:
    if case.steps:
        yield from _of_program(case, traits)
        return
    yield from _of_composition(case)
    yield from (own for own in coverage.conditions(case) if own[0] != "size")
    arrays = indices(case)
    yield "op", case.op
    if case.operation.brackets and len(case.key) < 4:
        yield "key", ",".join(map(entry_kind, case.key))
    if len(arrays) > 1:
        yield "arrays", min(len(arrays), 3)
    if case.mode or case.grad:
        yield "option", case.mode or case.grad
    if case.operation.options[:1] == ("axis",):
        yield "given axis", None if case.axis is None else case.axis < 0
    sizes = {
        "size": case.x.size,
        "index size": max([array.size for array in arrays.values()], default=0),
        "axis length": max([indexed_length(case, n) or 0 for n in range(len(case.key))], default=0),
        "last length": case.x.shape[-1] if len(case.x.shape) > 1 else 0,
    }
    for name, size in sizes.items():
        past = [limit for limit in _LONG if size > limit]
        yield from ((f"{name} >{limit}", 1) for limit in past[-2:])
    if (most := sizes["index size"] or sizes["size"]) >= 64 and not most % 64:
        yield "whole blocks", 1
    if 1 in (array.size for array in arrays.values()):
        yield "one index", 1
    for role, array in case.arrays():
        if role != "x" and array.place != "device" and (array.shape or array.place != "python"):
            yield f"{role} place", array.place
        if role == "index" and array.dtype not in ("bool", "int32", "int64"):
            yield "index_dtype", array.dtype
    if (
        isinstance(case.value, Array)
        and case.value.place != "python"
        and case.value.dtype != case.x.dtype
    ):
        yield "value_dtype", case.value.dtype
    if isinstance(traits, Traits):  # which alone say what kind of contents were asked for
        yield "data", traits.data
        for array in arrays.values():
            yield ("mask", traits.mask) if is_mask(array) else ("entries", traits.entries)
        if case.writes:
            yield from (("value data", traits.value_data), ("value form", traits.value_form))
