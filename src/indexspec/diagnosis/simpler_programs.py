"""The ways to make a program simpler: fewer steps first, and then plainer ones."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from indexspec.diagnosis import operands as op
from indexspec.diagnosis import simpler, simpler_values
from indexspec.diagnosis.rewriting import pruned, rewritten
from indexspec.model.case import SOURCE, Array, Case, Count, Given, Made, one_call
from indexspec.model.errors import InputError
from indexspec.model.keys import operands, with_operand
from indexspec.model.operations import GETITEM
from indexspec.model.programs import is_indexing
from indexspec.report.parts import parts

# A step's simpler calls are many, and most would leave the next step without a meaning.
_TRIES = 4


def complexity(case: Case) -> tuple[float, ...]:
    """Any single call is simpler than any program."""
    if case.is_one_call:
        return 0, *simpler.complexity(case), simpler_values.weight(case)
    if not any(SOURCE in step.refs for step in case.program.steps):
        raise InputError("no step uses x")
    calls = [one_call(GETITEM.name, case.x), *(part.call for part in parts(case) if part.call)]
    undefined = len(case.program.steps) - len(parts(case))
    arrays = sum(
        isinstance(s.value, Given | Made) for s in case.program.steps if not is_indexing(s)
    )
    sums = map(sum, zip(*map(simpler.complexity, calls), strict=True))
    return (
        len(case.program.steps),
        undefined,
        len(case.program.outputs),
        arrays,
        *sums,
        simpler_values.weight(case),
    )


def _one_call(case: Case) -> Iterator[Case]:
    """Each indexing step alone: on contiguous copies of its operands, then on views like them."""
    calls = [part.call for part in parts(case) if part.call]
    given = list(operands(case).values())

    def plain(array: Array) -> Array:
        return array if array in given else replace(array, layout="contiguous")

    yield from (call.map_arrays(plain) for call in calls)
    yield from calls


def _fewer_steps(case: Case) -> Iterator[Case]:
    for output in case.program.outputs:
        if len(case.program.outputs) > 1:
            yield pruned(case, {}, [other for other in case.program.outputs if other != output])
    yield from (fewer for fewer in _without_a_step(case) if fewer.program.steps)


def _without_a_step(case: Case) -> Iterator[Case]:
    for number, step in reversed(list(enumerate(case.program.steps))):
        yield pruned(case, {number: None if step.in_place else step.x})
        if not step.in_place and isinstance(step.value, Made):
            yield pruned(case, {number: step.value})
    for number, part in enumerate(parts(case)):
        later = dict.fromkeys(range(number + 1, len(case.program.steps)))
        yield pruned(case, later, [part.step.x if part.result is None else Made(number)])
        if part.result is None:
            continue
        for array in dict.fromkeys([replace(part.result, layout="contiguous"), part.result]):
            given = pruned(case, {number: array})
            # Only x can be written, so a result that is all that is left of x takes its place.
            if any(SOURCE in step.refs for step in given.program.steps):
                yield given
            else:
                yield pruned(case.changed(x=array), {number: SOURCE})


def _smaller_x(case: Case) -> Iterator[Case]:
    x = case.x
    smaller = [op.without_axis(x, axis) for axis in range(len(x.shape)) if len(x.shape) > 1]
    lengths = [[] if n == 2 else list(simpler.shorter(n)) for n in x.shape]
    for turn in range(max(map(len, lengths), default=0)):
        smaller += [
            op.resized(x, a, tried[turn]) for a, tried in enumerate(lengths) if tried[turn:]
        ]
    yield from filter(None, (rewritten(case, array) for array in smaller))


def _traits(case: Case) -> Iterator[Case]:
    for level in case.levels:
        yield replace(case, levels=tuple(other for other in case.levels if other != level))
    yield case.map_arrays(op.ordinary)
    for slot, array in operands(case).items():
        yield with_operand(case, slot, op.ordinary(array))
        yield with_operand(case, slot, replace(array, layout="contiguous"))
    yield case.changed(x=replace(case.x, values=Count()))
    for dtype in simpler.PLAIN_DTYPES:
        yield from op.retyped(case, dtype)
    for number, step in enumerate(case.program.steps):
        if not is_indexing(step) and isinstance(step.value, Given | Made):
            steps = (
                *case.program.steps[:number],
                replace(step, value=1),
                *case.program.steps[number + 1 :],
            )
            yield pruned(replace(case, program=replace(case.program, steps=steps)), {})


def _plainer_steps(case: Case) -> Iterator[Case]:
    for change in simpler.PASSES:
        for number, part in enumerate(parts(case)):
            if (call := part.call) is None:
                continue
            calls = simpler.lower(call, change, simpler.complexity)
            alike = (c for c in calls if c.x == call.x and c.writes == call.writes)
            programs = (rewritten(case, case.x, {number: plainer}) for plainer in alike)
            tried = zip(filter(None, programs), range(_TRIES), strict=False)
            yield from (program for program, _ in tried)


PASSES: tuple[Callable[[Case], Iterator[Case]], ...] = (
    _one_call,
    _fewer_steps,
    _smaller_x,
    _traits,
    _plainer_steps,
)
