"""Changing a program's x or one of its steps, with the later steps and the spelling following.

As in `geometry`, the outcome need not be valid.
"""

from collections.abc import Mapping, Sequence
from math import prod

from msgspec.structs import replace

from indexspec.diagnosis import geometry
from indexspec.diagnosis import operands as op
from indexspec.model.case import SOURCE, Array, Case, Given, Made, Ref, Shape, Step
from indexspec.model.errors import InputError
from indexspec.model.keys import indices
from indexspec.model.programs import Builder, rebuilt, surviving
from indexspec.report.parts import Part, parts, spelled, step_spellings


def pruned(
    case: Case, changes: Mapping[int, Ref | Array | None], outputs: Sequence[Ref] | None = None
) -> Case:
    """The program with these steps' results replaced, and without the steps left unused."""
    steps = [changes.get(number, step) for number, step in enumerate(case.program.steps)]
    outputs = outputs or case.program.outputs
    names = step_spellings(case)
    return spelled(rebuilt(case, steps, outputs), [names[n] for n in surviving(steps, outputs)])


def rewritten(case: Case, x: Array, calls: Mapping[int, Case] = {}) -> Case | None:
    """The program on this x, with these calls as steps. None if a later step cannot follow."""
    builder, names, old = Builder(x), step_spellings(case), parts(case)
    given: dict[Ref, Array] = {SOURCE: x}

    def carried(ref: Ref, array: Array, is_value: bool = False) -> Ref:
        return (
            ref if isinstance(ref, Made) else builder.given(given.setdefault(ref, array), is_value)
        )

    try:
        for number, part in enumerate(old):
            step, before = part.step, part.arrays[part.step.x].shape
            after = _shape(step.x, builder, given, before)
            if number in calls:
                call, names[number] = calls[number], calls[number].spelling
                kept = _kept(part, call)
            elif part.call:
                call = _followed(part.call, after)
                kept = _lined_up(part, call)
            else:
                value = step.value
                if isinstance(value, Given | Made):
                    operand = part.arrays[value]
                    if operand.shape == before != after:
                        operand = op.reshaped(operand, after)
                    value = carried(value, operand, True)
                source = carried(step.x, part.arrays[step.x], True)
                builder.add(replace(_moved(step, before, after), x=source, value=value))
                continue
            found = {id(array): carried(ref, array, array is call.value) for array, ref in kept}
            builder.call(call, step.in_place, lambda array, found=found: found.get(id(array)))  # type: ignore[misc]
        outputs = [
            carried(ref, case.x) if ref in given or isinstance(ref, Made) else SOURCE
            for ref in case.program.outputs
        ]
        whole = replace(builder.case(*outputs), levels=case.levels, runs=case.runs)
        return pruned(spelled(whole, names), {}) if len(old) == len(case.program.steps) else None
    except InputError:
        return None


def _shape(ref: Ref, builder: Builder, given: Mapping[Ref, Array], before: Shape) -> Shape:
    if isinstance(ref, Given):
        return given[ref].shape if ref in given else before
    so_far = parts(builder.case(SOURCE))
    if len(so_far) <= ref.step or (result := so_far[ref.step].result) is None:
        raise InputError("an earlier step is undefined")
    return result.shape


def _kept(part: Part, call: Case) -> list[tuple[Array, Ref]]:
    """The call's unchanged operands with their references. A changed one becomes a new input."""
    same = [(array, ref) for ref, array in part.arrays.items()]
    return [
        (call.x, part.step.x),
        *((a, r) for a, r in same if any(a is b for _, b in call.arrays())),
    ]


def _lined_up(part: Part, call: Case) -> list[tuple[Array, Ref]]:
    step, now = part.step, list(indices(call).values())
    before = [entry for entry in step.key if isinstance(entry, Given | Made)]
    pairs = [(call.x, step.x), *(zip(now, before, strict=True) if len(now) == len(before) else ())]
    if isinstance(call.value, Array) and step.value in list(step.refs):
        pairs.append((call.value, list(step.refs)[-1]))
    return pairs


def _lost_axis(before: Shape, after: Shape) -> int:
    for axis in reversed(range(len(before))):
        if before[:axis] + before[axis + 1 :] == after:
            return axis
    raise InputError("the shape has changed in more than one way")


def _followed(call: Case, shape: Shape) -> Case:
    """The like of a call, on an x of this shape."""
    if len(shape) != len(call.x.shape):
        return next(geometry.without_axis(call, _lost_axis(call.x.shape, shape)))
    for axis, length in enumerate(shape):
        if length != call.x.shape[axis]:
            *_, call = geometry.with_length(call, geometry.along(call, axis), length)
    return call


def _moved(step: Step, before: Shape, after: Shape) -> Step:
    if step.op == "reshape" and prod(before) != prod(after) and step.sizes != (-1,):
        # The earliest lengths that still divide the size stay.
        sizes: list[int] = []
        for size in step.sizes[:-1]:
            fits = (n for n in (size, 2) if n > 0 and prod(after) % (prod(sizes) * n) == 0)
            sizes.append(next(fits, 1))
        return replace(step, sizes=(*sizes, prod(after) // prod(sizes)))
    if step.op == "broadcast_to":
        # An axis that was stretched stays so, and the others follow the array.
        new, old = step.sizes[: len(step.sizes) - len(before)], step.sizes[-len(before) :]
        gone = [_lost_axis(before, after)] if len(before) != len(after) else []
        pairs = (pair for n, pair in enumerate(zip(before, old, strict=False)) if n not in gone)
        followed = (n if was == to else to for n, (was, to) in zip(after, pairs, strict=True))
        return replace(step, sizes=(*new, *followed))
    if len(before) == len(after) or step.op not in ("transpose", "flip"):
        return step
    lost, rank = _lost_axis(before, after), len(before)
    if step.axis is not None:
        axis = step.axis % rank
        return replace(step, axis=axis if axis < lost else max(axis - 1, 0))
    axes = [axis % rank for axis in step.sizes]
    return replace(step, sizes=tuple(a - 1 if a > lost else a for a in axes if a != lost))
