"""A case under `vmap`: its operands with their batch axes, and the case for each member."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import Array, Case, Given, Made, Ref, ViewOf, Vmap
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values


def batch_axis(array: Array, level: int) -> int | None:
    """The axis that one vmap maps, counting the vmaps from the innermost."""
    if level >= len(array.batch) or (axis := array.batch[level]) is None:
        return None
    inner_axes = sum(inner is not None for inner in array.batch[:level])
    return min(axis, len(array.shape) + inner_axes)


def mapped_on(array: Array, level: int, axis: int | None) -> Array:
    """The operand with this as the axis that one vmap maps. Its values stay as they are."""
    batch = [*array.batch, *[None] * (level + 1 - len(array.batch))]
    batch[level] = axis
    while batch and batch[-1] is None:
        batch.pop()
    return replace(array, batch=tuple(batch))


def whole(array: Array, case: Case) -> Array:
    """The operand as the framework gets it."""
    if not array.batch:
        return array
    shape = list(array.shape)
    for level, vmap in enumerate(case.vmaps):
        if (axis := batch_axis(array, level)) is not None:
            shape.insert(axis, vmap.members)
    return replace(array, shape=tuple(shape), batch=())


def members(case: Case, operand: Callable[[Values], Array]) -> list[Case]:
    """The case for each member of the outermost batch, with the transforms within that.

    `operand` makes an operand of a member's values.
    """
    level = len(case.vmaps) - 1
    depth = max(n for n, transform in enumerate(case.transforms) if isinstance(transform, Vmap))

    def member(number: int) -> Case:
        def part_of(array: Array) -> Array:
            if (axis := batch_axis(array, level)) is None:
                return array
            part = operand(np.asarray(contents(whole(array, case)).take(number, axis)))
            return mapped_on(replace(part, shape=array.shape, batch=array.batch), level, None)

        return replace(case.map_arrays(part_of), transforms=case.transforms[:depth])

    return list(map(member, range(case.vmaps[level].members)))


def innermost_members(case: Case, operand: Callable[[Values], Array]) -> list[Case]:
    """The members of all of its batches, or the case itself if it has none."""
    if not case.vmaps:
        return [case]
    return [
        inner for outer in members(case, operand) for inner in innermost_members(outer, operand)
    ]


def unmapped(case: Case) -> Case:
    plain = case.map_arrays(lambda array: replace(array, batch=()))
    return replace(plain, transforms=tuple(t for t in case.transforms if not isinstance(t, Vmap)))


def mapping_levels(case: Case) -> list[list[set[int]]]:
    """For each operand of each step, the vmaps along whose batches it can vary."""
    levels: dict[Ref, set[int]] = {}
    for number, given in enumerate(case.program.inputs):
        batch = () if isinstance(given, ViewOf) else given.batch
        levels[Given(number)] = {level for level, axis in enumerate(batch) if axis is not None}
    found = []
    for number, step in enumerate(case.program.steps):
        found.append([levels.get(ref, set()) for ref in step.refs])
        levels[step.x if step.in_place else Made(number)] = set().union(*found[-1])
    return found
