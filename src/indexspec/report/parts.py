"""A case taken apart, so that what is known of single calls can be said of any of its steps."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from indexspec.model.batches import mapping_levels
from indexspec.model.case import (
    Array,
    Case,
    Drawn,
    Given,
    Layout,
    Ref,
    Slice,
    Step,
    Transform,
    Vmap,
)
from indexspec.model.contents import contents, held, written_out
from indexspec.model.dtypes import Values, kind, same_bits
from indexspec.model.errors import InputError
from indexspec.model.keys import SMALL, underived
from indexspec.model.operations import GETITEM
from indexspec.model.programs import (
    STEP_JOINT,
    call_of,
    is_indexing,
    needed_refs,
    step_spellings,
    targets,
)
from indexspec.model.stored import encode
from indexspec.reference.cases import permitted


class Part(NamedTuple):
    """A step with the arrays that it meets. An indexing step also has its call, as a case."""

    number: int
    step: Step
    arrays: dict[Ref, Array]
    call: Case | None


def parts(case: Case) -> tuple[Part, ...]:
    """One for each step, or none if the steps do not fit together."""
    if case.is_one_call:
        return (Part(0, case.program.steps[0], {}, case),)
    return _parts(case, encode(case))


@lru_cache(maxsize=512)
def _parts(case: Case, _: bytes) -> tuple[Part, ...]:
    """The bytes tell 1 from 1.0, which a case's hash does not."""
    try:
        members = permitted(underived(case)).operands
    except InputError:
        return ()
    found, names, levels = [], step_spellings(case), mapping_levels(case)
    for number, step in enumerate(case.program.steps if members else ()):
        arrays = {
            ref: _met(case, ref, [member[number][n] for member in members], levels[number][n])
            for n, ref in enumerate(step.refs)
        }
        call = _alone(case, step, arrays, names[number]) if is_indexing(step) else None
        found.append(Part(number, step, arrays, call))
    return tuple(found)


def _met(case: Case, ref: Ref, each: list[Array], levels: set[int]) -> Array:
    """One operand from that of each member. It is mapped by the vmaps at these levels."""
    program = case.program
    origin = program.inputs[ref.number] if isinstance(ref, Given) else program.steps[ref.step]
    if isinstance(origin, Array):
        if ref not in targets(program) or same_bits(contents(origin), contents(each[0])):
            return origin
        layout = origin.layout
    else:
        layout = _layout(
            origin if isinstance(origin, Step) else Step(GETITEM.name, ref, origin.key)
        )
    shape, counts = each[0].shape, [vmap.members for vmap in reversed(case.vmaps)]
    values = np.stack([np.resize(contents(member), shape) for member in each])
    chosen = [slice(None) if n in levels else 0 for n in reversed(range(len(counts)))]
    array = _operand(values.reshape((*counts, *shape))[(*chosen, ...)], layout)
    batch = tuple(0 if n in levels else None for n in range(max(levels, default=-1) + 1))
    return replace(array, shape=shape, batch=batch)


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
    if step.op != GETITEM.name or len(step.refs) > 1:
        return "reversed" if step.op == "flip" else "contiguous"
    strides = [entry.step or 1 for entry in step.key if isinstance(entry, Slice)] or [1]
    return "reversed" if min(strides) < 0 else "stepped" if max(strides) > 1 else "offset"


def _alone(case: Case, step: Step, arrays: dict[Ref, Array], spelling: str | None) -> Case:
    """The step's call, under those of the transforms that reach its operands."""
    is_mapped = any(array.batch for array in arrays.values())
    transforms: list[Transform] = []
    for transform in case.transforms:
        if isinstance(transform, Vmap):
            transforms += [transform] if is_mapped else []
            continue
        reads = [None if earlier.in_place else earlier for earlier in case.program.steps]
        varied = [
            replace(transform, wrt=n)
            for n, ref in enumerate(step.refs)
            if ref not in step.key and Given(transform.wrt) in needed_refs(reads, [ref])
        ]
        transforms += varied[:1]
    call = call_of(step, [arrays[ref] for ref in step.refs])
    options = {"levels": case.levels, "runs": case.runs, "beside_eager": case.beside_eager}
    return replace(call, transforms=tuple(transforms), spelling=spelling, **options)


def calls_with_clauses(case: Case, applied: tuple[str, ...]) -> list[tuple[Case, tuple[str, ...]]]:
    """Each call of a case that applies these clauses, with those that the call applies."""
    calls = [part.call for part in parts(case) if part.call]
    return [(call, applied if call is case else _clauses(call, encode(call))) for call in calls]


@lru_cache(maxsize=2048)
def _clauses(call: Case, _: bytes) -> tuple[str, ...]:
    try:
        return permitted(call).clauses
    except InputError:
        return ()


def spelled(case: Case, names: Sequence[str | None]) -> Case:
    """The case with these spellings. If an indexing step lacks one, the backend picks all."""
    if all(names):
        return replace(case, spelling=STEP_JOINT.join(filter(None, names)))
    pairs = zip(case.program.steps, names, strict=True)
    indexing = [name or "" for step, name in pairs if is_indexing(step)]
    return replace(case, spelling=STEP_JOINT.join(indexing) if indexing and all(indexing) else None)


def outlines(case: Case, count: int) -> Iterator[Case]:
    """Each choice of so many of its steps. These have properties, and cannot be run.

    A minimal case calls its source x, so each choice also comes with its own source as x.
    """
    program = case.program
    for chosen in combinations(zip(program.steps, step_spellings(case), strict=True), count):
        steps, names = zip(*chosen, strict=True)
        source = steps[0].x
        while not isinstance(source, Given):
            source = program.steps[source.step].x
        for x in dict.fromkeys([program.inputs[0], program.inputs[source.number]]):
            if isinstance(x, Array):
                outline = replace(program, inputs=(x, *program.inputs[1:]), steps=steps)
                yield spelled(replace(case, program=outline), names)
