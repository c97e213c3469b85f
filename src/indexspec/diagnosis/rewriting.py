"""Changing a program's steps and inputs, with the later steps and the spelling following.

As in `geometry`, the outcome need not be valid. Each function may raise `InputError`.
"""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from indexspec.diagnosis import geometry
from indexspec.diagnosis import operands as op
from indexspec.model.case import (
    SOURCE,
    Array,
    Case,
    Given,
    Input,
    Made,
    Program,
    Ref,
    Shape,
    Step,
    ViewOf,
)
from indexspec.model.errors import InputError
from indexspec.model.programs import (
    call_of,
    is_indexing,
    needed_refs,
    step_spellings,
    written_number,
)
from indexspec.reference.cases import permitted
from indexspec.report.parts import Part, parts, spelled


def with_program(case: Case, **fields: object) -> Case:
    return replace(case, program=replace(case.program, **fields))


def with_input(case: Case, number: int, given: Input) -> Case:
    """A number past the last adds an input."""
    inputs = case.program.inputs
    return with_program(case, inputs=(*inputs[:number], given, *inputs[number + 1 :]))


def with_step(case: Case, number: int, step: Step) -> Case:
    steps = case.program.steps
    return with_program(case, steps=(*steps[:number], step, *steps[number + 1 :]))


def substituted(case: Case, old: Ref, new: Ref | Array) -> Case:
    """The case with `new` wherever it used `old`. An array becomes an input."""
    if isinstance(new, Array):
        number = len(case.program.inputs)
        return substituted(with_input(case, number, new), old, Given(number))
    steps = tuple(
        step.map_refs(lambda ref: new if ref == old else ref) for step in case.program.steps
    )
    outputs = tuple(new if ref == old else ref for ref in case.program.outputs)
    return pruned(with_program(case, steps=steps, outputs=outputs))


def pruned(case: Case, dropped: Collection[int] = ()) -> Case:
    """The case without these steps, and without the steps and inputs that are of no use."""
    program, names = case.program, step_spellings(case)
    left = [None if n in dropped else step for n, step in enumerate(program.steps)]
    needed = needed_refs(left, program.outputs)
    kept = [n for n, step in enumerate(left) if step and Made(n) in needed]
    if not kept:
        raise InputError("no step is left")
    steps = [program.steps[n] for n in kept]
    numbers = {old: new for new, old in enumerate(_used_inputs(program, steps))}
    renamed: dict[Ref, Ref] = {Given(old): Given(new) for old, new in numbers.items()}
    renamed |= {Made(old): Made(new) for new, old in enumerate(kept)}
    inputs = [program.inputs[old] for old in numbers]
    case = with_program(
        case,
        inputs=tuple(replace(i, of=numbers[i.of]) if isinstance(i, ViewOf) else i for i in inputs),
        steps=tuple(step.map_refs(renamed.__getitem__) for step in steps),
        outputs=tuple(dict.fromkeys(renamed[ref] for ref in program.outputs)),
    )
    if derivative := case.derivative:
        # Where its subject is gone, the newest input stands for what was made of that.
        wrt = numbers.get(derivative.wrt, numbers[max(numbers)])
        case = geometry.with_derivative(case, replace(derivative, wrt=wrt))
    return spelled(case, [names[n] for n in kept])


def _used_inputs(program: Program, steps: list[Step]) -> list[int]:
    """In the order of a call: x, the others as they are first used, and then the first value.

    If no step acts on x any more, the first array that one does act on takes its place.
    """
    refs = [*(ref for step in steps for ref in step.refs), *program.outputs]
    used, bases = [ref.number for ref in refs if isinstance(ref, Given)], set[int]()
    for number, given in reversed(list(enumerate(program.inputs))):
        if isinstance(given, ViewOf) and number in (*used, *bases):
            bases.add(given.of)
    kept_x = [0] if any(step.x == SOURCE for step in steps) else []
    x, *others = dict.fromkeys([*kept_x, *sorted(bases), *used])
    values = [step.value.number for step in steps if isinstance(step.value, Given)]
    last = next((number for number in values if number != x and number not in bases), None)
    return [x, *sorted(others, key=lambda number: number == last)]


def sources(program: Program) -> list[int]:
    """The arrays among the inputs that are more than an index or the value of a write."""
    used = {SOURCE, *program.outputs}
    used.update(Given(view.of) for view in program.inputs if isinstance(view, ViewOf))
    used.update(*([step.x] if is_indexing(step) else step.refs for step in program.steps))
    arrays = [n for n, given in enumerate(program.inputs) if isinstance(given, Array)]
    return [number for number in arrays if Given(number) in used]


def with_call(case: Case, part: Part, call: Case) -> Case:
    """The case with this call as the part's step. Sources, views and results stay as they are."""
    inputs, step = list(case.program.inputs), part.step
    views = [number for number, given in enumerate(inputs) if isinstance(given, ViewOf)]
    fixed = [*sources(case.program), *views]

    def ref_to(array: Input, old: object) -> Ref:
        if not isinstance(old, Given | Made):
            inputs.append(array)
            return Given(len(inputs) - 1)
        if isinstance(old, Given) and old.number not in fixed:
            inputs[old.number] = array
        return old

    before: list[Ref | None] = [entry for entry in step.key if isinstance(entry, Given | Made)]
    after = [entry for entry in call.key if isinstance(entry, Array)]
    if len(before) != len(after):
        unchanged = {array: ref for ref, array in part.arrays.items()}
        before = [unchanged.get(array) for array in after]
    refs, number = [step.x, *map(ref_to, after, before)], written_number(call.value)
    if call.value is not None and number is None:
        refs.append(ref_to(call.value, step.value))
    new = replace(call.flat, value=None).step(iter(refs), step.in_place)
    new = replace(new, value=refs[-1] if len(refs) > len(new.refs) else number)
    names = step_spellings(case)
    names[part.number] = call.spelling
    return spelled(with_step(with_program(case, inputs=tuple(inputs)), part.number, new), names)


def followed(old: Case, new: Case, start: int = 0) -> Case:
    """`new`, where each step from `start` on is fitted to the shape that its x now has."""
    for part in parts(old)[start:]:
        before, after = part.arrays[part.step.x].shape, _shape_of_x(new, part.number)
        if before == after:
            continue
        if part.call:
            new = with_call(new, part, geometry.on_shape(part.call, after))
        elif not isinstance(value := part.step.value, Given):
            new = with_step(new, part.number, _fitting(part.step, before, after))
        elif isinstance(other := new.program.inputs[value.number], Array) and other.shape == before:
            new = with_input(new, value.number, op.reshaped(other, after))
    return pruned(new)


def _shape_of_x(case: Case, number: int) -> Shape:
    """The step itself may not fit its x yet, so a copy stands in for it."""
    inputs, steps = case.program.inputs, case.program.steps
    so_far = Program(inputs, (*steps[:number], Step("copy", steps[number].x)), (Made(number),))
    if Case(so_far).is_one_call:
        return case.x.shape
    for member in permitted(Case(so_far)).operands:
        return member[number][0].shape
    raise InputError("an earlier step has no result")


def _fitting(step: Step, before: Shape, after: Shape) -> Step:
    """The like of a supporting step, on an x of another shape. The reference says what fits."""
    kept = geometry.kept_axes(before, after)
    if step.axis is not None:
        axis = step.axis % max(len(before), 1)
        step = replace(step, axis=kept.index(axis) if axis in kept else 0)
    if not step.sizes:
        return step
    for sizes in _like_sizes(step.sizes, before, dict(zip(kept, after, strict=True))):
        fitted = replace(step, sizes=sizes)
        if permitted(call_of(fitted, [Array("bool", after, (False,))])).results:
            return fitted
    raise InputError("a step cannot follow its x")


def _like_sizes(sizes: Shape, before: Shape, kept: dict[int, int]) -> Iterator[Shape]:
    """Read as a shape to stretch to, as an order of axes, and as any shape of the same size."""
    if (new := len(sizes) - len(before)) >= 0:
        old = sizes[new:]
        yield *sizes[:new], *(n if before[a] == old[a] else old[a] for a, n in kept.items())
    if new == 0:
        yield tuple(list(kept).index(a % len(before)) for a in sizes if a % len(before) in kept)
    yield from (sizes, (*sizes[:-1], -1), (2, -1), (-1,))
