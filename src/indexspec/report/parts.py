"""A program taken apart, so that what is known of single calls can be said of its steps."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.model.case import Array, Case, Drawn, Given, Layout, Made, Ref, Slice, Step
from indexspec.model.contents import contents, held, written_out
from indexspec.model.dtypes import Values, kind, same_bits
from indexspec.model.keys import SMALL
from indexspec.model.operations import GETITEM
from indexspec.model.outcome import Permitted
from indexspec.model.programs import call_of, is_indexing, targets
from indexspec.model.properties import STEP_JOINT
from indexspec.model.stored import encode
from indexspec.reference import programs
from indexspec.reference.cases import evaluate
from indexspec.reference.trace import Trace

# Tried in turn, so that a program has a meaning here whichever backend's choices gave it one.
_CHOICES: tuple[dict[str, str], ...] = (
    {},
    {"view.basic": "copy", "bounds.read": "clamp", "bounds.write": "drop"},
)


class Part(NamedTuple):
    """A step with the arrays that it meets. Only an indexing step has a call, spelled as it is."""

    step: Step
    arrays: dict[Ref, Array]
    call: Case | None
    clauses: tuple[str, ...]
    result: Array | None


def parts(case: Case) -> tuple[Part, ...]:
    """The program's steps with their operands, up to the first that is undefined."""
    return _parts(case, encode(case))


@lru_cache(maxsize=512)
def _parts(case: Case, _: bytes) -> tuple[Part, ...]:
    """The bytes tell 1 from 1.0, which a case's hash does not."""
    found: tuple[Part, ...] = ()
    for choices in _CHOICES:
        if len(found) < len(case.program.steps):
            found = max(found, tuple(_defined(case, Trace(choices, lenient=True))), key=len)
    return found


def _defined(case: Case, trace: Trace) -> Iterator[Part]:
    made = programs.run(case, evaluate, trace, answer := Permitted(()))
    known: dict[Ref, Array] = {
        Given(n): a for n, a in enumerate(case.program.inputs) if isinstance(a, Array)
    }
    calls, names = iter(answer.calls), step_spellings(case)
    for number, step in enumerate(case.program.steps):
        met, its_answer = next(calls, (None, None)) if is_indexing(step) else (None, None)
        if not (its_answer and its_answer.results if step.in_place else Made(number) in made):
            return
        arrays, call = {ref: known[ref] for ref in step.refs}, None
        if met:
            for ref, (_, array) in zip(step.refs, met.arrays(), strict=False):
                if ref in targets(case.program) and not same_bits(
                    contents(array), contents(known[ref])
                ):
                    arrays[ref] = _operand(contents(array), known[ref].layout)
            call = call_of(step, [arrays[ref] for ref in step.refs])
            call = replace(call, spelling=names[number], levels=case.levels, runs=case.runs)
        if not step.in_place:
            known[Made(number)] = _operand(made[Made(number)], _layout(step))
        clauses = its_answer.clauses if its_answer else ()
        yield Part(step, arrays, call, clauses, known.get(Made(number)))


def _operand(values: Values, layout: Layout) -> Array:
    """An operand with these values. If they are many, a recipe of the same dtype and shape."""
    layout = layout if values.ndim and not layout.startswith("broadcast") else "contiguous"
    if values.size <= SMALL:
        return written_out(values, layout)
    array = Array(held(values).dtype, values.shape, layout=layout)
    if kind(values.dtype) in "iu" and abs(int(values.min())) + int(values.max()) < 2**62:
        return replace(array, values=Drawn(int(values.min()), int(values.max()) + 1))
    return array


def _layout(step: Step) -> Layout:
    """The one nearest to how the result lies in memory, where it is a view."""
    if step.op == "transpose":
        reverses = list(step.sizes) == sorted(step.sizes, reverse=True)
        return "transposed" if reverses else "permuted"
    if step.op != GETITEM.name or len(list(step.refs)) > 1:
        return "reversed" if step.op == "flip" else "contiguous"
    strides = [entry.step or 1 for entry in step.key if isinstance(entry, Slice)] or [1]
    return "reversed" if min(strides) < 0 else "stepped" if max(strides) > 1 else "offset"


def step_spellings(case: Case) -> list[str | None]:
    """The spelling of each step, or None for one that has none."""
    names = iter(case.spelling.split(STEP_JOINT) if case.spelling else ())
    return [next(names, None) if is_indexing(step) else None for step in case.program.steps]


def spelled(case: Case, names: Sequence[str | None]) -> Case:
    """The program with these spellings. If an indexing step lacks one, the backend picks all."""
    indexing = [
        name or ""
        for step, name in zip(case.program.steps, names, strict=True)
        if is_indexing(step)
    ]
    return replace(case, spelling=STEP_JOINT.join(indexing) if indexing and all(indexing) else None)


def outlines(case: Case, count: int) -> Iterator[Case]:
    """Each choice of so many of its steps. These have properties, and cannot be run."""
    for chosen in combinations(zip(case.program.steps, step_spellings(case), strict=True), count):
        steps, names = zip(*chosen, strict=True)
        yield spelled(replace(case, program=replace(case.program, steps=steps)), names)
