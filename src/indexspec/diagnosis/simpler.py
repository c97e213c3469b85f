"""The ways to make any case simpler, and the measure that says whether one did.

Simple means ordinary rather than small: an axis of length 2 is simpler than an empty one. What is
still odd about a minimal case is then something that the failure needs.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from indexspec.diagnosis import geometry, settings, simpler_calls
from indexspec.diagnosis import operands as op
from indexspec.diagnosis.rewriting import (
    followed,
    pruned,
    substituted,
    with_input,
    with_program,
    with_step,
)
from indexspec.diagnosis.sites import call_sites
from indexspec.model.batches import mapped_on
from indexspec.model.case import Array, Case, Given, Grad, Jvp, Made, ViewOf, cotangent_of
from indexspec.model.errors import InputError
from indexspec.model.keys import operands, underived, with_operand
from indexspec.model.programs import call_of, is_indexing
from indexspec.report.parts import parts

Pass = Callable[[Case], Iterator[Case]]


def complexity(case: Case) -> tuple[object, ...]:
    """A change to one call can do anything to the later ones, so the earlier count for more."""
    program, derivative = case.program, case.derivative
    views = [given for given in program.inputs if isinstance(given, ViewOf)]
    mapped = [axis for _, array in case.arrays() for axis in array.batch if axis is not None]
    options = [case.host_reads, case.beside_eager, *case.levels, *case.transforms]
    options += [isinstance(derivative, Jvp), cotangent_of(case) != "dense"]
    options += [derivative is not None and derivative != case.transforms[-1]]
    return (
        len(program.steps),
        not case.is_one_call,
        len(program.outputs),
        sum(1 if view.axes is None else 2 for view in views),
        sum(len(step.refs) for step in program.steps if not is_indexing(step)),
        sum(map(bool, options)),
        len(mapped) + sum(map(bool, mapped)) + sum(abs(vmap.members - 2) for vmap in case.vmaps),
        [simpler_calls.complexity(site.call) for site in call_sites(case)],
        [settings.weight(step.settings) for step in program.steps if not is_indexing(step)],
    )


def made(cases: Iterator[Case]) -> Iterator[Case]:
    """The cases, up to the first that cannot be built, such as one with 300 in an int8."""
    with suppress(InputError):
        yield from cases


def simpler_cases(case: Case, change: Pass) -> Iterator[Case]:
    """What the pass makes of the case that is simpler."""
    current = complexity(case)
    for candidate in made(change(case)):
        with suppress(InputError):
            is_new = candidate != case and candidate.has_subject and parts(candidate)
            if is_new and complexity(candidate) < current:
                yield candidate


def _each_call_alone(case: Case) -> Iterator[Case]:
    """On contiguous copies of what earlier steps made, and then on views like those."""
    calls = [part.call for part in parts(case) if part.call]

    def plain(array: Array) -> Array:
        return array if array in case.program.inputs else replace(array, layout="contiguous")

    yield from (call.map_arrays(plain) for call in calls)
    yield from calls


def _fewer_steps(case: Case) -> Iterator[Case]:
    """Fewer outputs, a step skipped, the last steps cut off, and then a result as an input."""
    steps, outputs = case.program.steps, case.program.outputs
    for output in outputs if len(outputs) > 1 else ():
        with suppress(InputError):
            yield pruned(with_program(case, outputs=tuple(o for o in outputs if o != output)))
    for number, step in reversed(list(enumerate(steps))):
        with suppress(InputError):
            if step.in_place:
                yield pruned(case, [number])
                continue
            yield substituted(case, Made(number), step.x)
            if isinstance(step.value, Made):
                yield substituted(case, Made(number), step.value)
    for number, step in enumerate(steps[:-1]):
        last = step.x if step.in_place else Made(number)
        yield pruned(with_program(case, outputs=(last,)), range(number + 1, len(steps)))
    for ref, array in (operand for part in parts(case) for operand in part.arrays.items()):
        if isinstance(ref, Made) or isinstance(case.program.inputs[ref.number], ViewOf):
            yield substituted(case, ref, replace(array, layout="contiguous"))
            yield substituted(case, ref, array)


def _fewer_operands(case: Case) -> Iterator[Case]:
    """A number for an array in arithmetic, and a view with its axes in their own order."""
    for number, step in enumerate(case.program.steps):
        if not is_indexing(step) and isinstance(step.value, Given | Made):
            yield pruned(with_step(case, number, replace(step, value=1)))
    for number, given in enumerate(case.program.inputs):
        if isinstance(given, ViewOf) and given.axes is not None:
            yield followed(case, with_input(case, number, replace(given, axes=None)))


def _supporting_settings(case: Case) -> Iterator[Case]:
    for part in (part for part in parts(case) if part.step.settings and not part.call):
        call = call_of(part.step, [part.arrays[ref] for ref in part.step.refs])
        for simpler in settings.simpler(call):
            step = replace(part.step, settings=simpler.flat.settings)
            with suppress(InputError):
                yield followed(case, with_step(case, part.number, step), part.number + 1)


def _options(case: Case) -> Iterator[Case]:
    for level in case.levels:
        yield replace(case, levels=tuple(other for other in case.levels if other != level))
    yield replace(case, host_reads=False)
    yield replace(case, beside_eager=False)
    yield underived(case)
    yield from _batches(case)
    if derivative := case.derivative:
        yield geometry.with_derivative(case, Grad(derivative.wrt))
        yield replace(case, transforms=(*case.vmaps, derivative))


def _batches(case: Case) -> Iterator[Case]:
    """One member alone, fewer members, and then fewer operands mapped, each on its first axis."""
    for level, vmap in enumerate(case.vmaps):
        last, half = vmap.members - 1, vmap.members // 2
        for number in dict.fromkeys([0, last]):
            yield geometry.with_members(case, level, [number])
        for numbers in ([0, last], range(half), range(half, vmap.members), range(last)):
            if len(numbers) > 1:
                yield geometry.with_members(case, level, numbers)
    for slot, array in operands(case).items():
        for level in range(len(array.batch)):
            yield with_operand(case, slot, mapped_on(array, level, None))
        if array.batch:
            yield with_operand(case, slot, op.mapped_first(array))


def _in_each_call(change: Pass, case: Case) -> Iterator[Case]:
    for site in call_sites(case):
        yield from site.cases(call for call in made(change(site.call)) if call != site.call)


# In the order tried. Small cases are cheap to run, so what makes a case small comes early.
PASSES: tuple[Pass, ...] = (
    _each_call_alone,
    _options,
    _fewer_steps,
    _fewer_operands,
    _supporting_settings,
    *(partial(_in_each_call, change) for change in simpler_calls.PASSES),
)
