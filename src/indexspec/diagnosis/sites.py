"""The calls of a case, each with the way to put another in its place.

So a change that is written for a single call applies to any case.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.diagnosis import geometry, rewriting
from indexspec.diagnosis import operands as op
from indexspec.model.case import Array, Case, Count, Given, ViewOf, one_call
from indexspec.model.dtypes import KINDS
from indexspec.model.errors import InputError
from indexspec.model.operations import GETITEM
from indexspec.report.parts import Part, parts


class CallSite(NamedTuple):
    call: Case
    put: Callable[[Case], Iterable[Case]]
    step: int | None = None  # None for the read that stands for an input

    def cases(self, calls: Iterable[Case]) -> Iterator[Case]:
        """The whole case with each of these calls, where the other steps can follow."""
        for call in calls:
            with suppress(InputError):
                yield from self.put(call)


def call_sites(case: Case) -> list[CallSite]:
    """The first is on x. A source stands as a read of all of it, and a view as that of its key."""
    if case.is_one_call:
        return [CallSite(case, lambda call: [call], 0)]
    found, inputs, sources = [], case.program.inputs, rewriting.sources(case.program)
    for number, given in enumerate(inputs):
        if isinstance(given, Array) and number in sources:
            found.append(CallSite(one_call(GETITEM.name, given), partial(_source, case, number)))
        elif isinstance(given, ViewOf) and isinstance(base := inputs[given.of], Array):
            read = one_call(GETITEM.name, base, given.key)
            found.append(CallSite(read, partial(_view, case, number)))
    steps = [CallSite(p.call, partial(_step, case, p), p.number) for p in parts(case) if p.call]
    return found + steps


def _step(case: Case, part: Part, call: Case) -> Iterator[Case]:
    if part.call and (call.x, call.writes) == (part.call.x, part.call.writes):
        yield rewriting.followed(case, rewriting.with_call(case, part, call), part.number + 1)


def _view(case: Case, number: int, read: Case) -> Iterator[Case]:
    view = case.program.inputs[number]
    if isinstance(view, ViewOf) and read.x == case.program.inputs[view.of]:
        changed = rewriting.with_input(case, number, replace(view, key=read.key))
        yield rewriting.followed(case, changed)


def _source(case: Case, number: int, read: Case) -> Iterator[Case]:
    """Arrays of its dtype change theirs too. Sources of its shape do so at first, and then not."""
    inputs, new, old = case.program.inputs, read.x, case.program.inputs[number]
    assert isinstance(old, Array)
    in_keys = [entry for step in case.program.steps for entry in step.key]
    alone = {n: given for n, given in enumerate(inputs) if isinstance(given, Array)}
    for n, other in alone.items():
        if other.dtype == old.dtype and Given(n) not in in_keys and other.place != "python":
            fits = KINDS[new.dtype] == KINDS[old.dtype] or not isinstance(other.values, tuple)
            alone[n] = replace(other, dtype=new.dtype, values=other.values if fits else Count(50))
    alone[number] = new
    alike = [n for n in rewriting.sources(case.program) if alone[n].shape == old.shape != new.shape]
    if alike:
        yield _with_arrays(case, alone | {n: op.reshaped(alone[n], new.shape) for n in alike})
    yield _with_arrays(case, alone)


def _with_arrays(case: Case, arrays: dict[int, Array]) -> Case:
    """The case with these inputs, which their views and the steps follow."""
    old = case.program.inputs
    inputs = [arrays.get(number, given) for number, given in enumerate(old)]
    for number, view in enumerate(old):
        if isinstance(view, ViewOf) and isinstance(base := old[view.of], Array):
            shape = arrays[view.of].shape
            key = geometry.on_shape(one_call(GETITEM.name, base, view.key), shape).key
            axes = view.axes if len(shape) == len(base.shape) else None
            inputs[number] = replace(view, key=key, axes=axes)
    return rewriting.followed(case, rewriting.with_program(case, inputs=tuple(inputs)))
