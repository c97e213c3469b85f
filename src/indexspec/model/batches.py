"""A case under `vmap`: its operands with their batch axes, and the case for each member."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import Array, Case
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values


def batch_axis(array: Array) -> int | None:
    return None if array.batch is None else min(array.batch, len(array.shape))


def whole(array: Array, case: Case) -> Array:
    """The operand as the framework gets it."""
    if array.batch is None or (axis := batch_axis(array)) is None:
        return array
    return replace(array, shape=(*array.shape[:axis], case.vmap, *array.shape[axis:]), batch=None)


def members(case: Case, operand: Callable[[Values], Array]) -> list[Case]:
    """The case for each member of the batch. `operand` makes an operand of a member's values."""

    def member(number: int) -> Case:
        def part_of(array: Array) -> Array:
            if (axis := batch_axis(array)) is None:
                return array
            return operand(np.asarray(contents(whole(array, case)).take(number, axis)))

        return replace(case.map_arrays(part_of), vmap=0, vmap_outside=False)

    return list(map(member, range(case.vmap)))


def unmapped(case: Case) -> Case:
    plain = case.map_arrays(lambda array: replace(array, batch=None))
    return replace(plain, vmap=0, vmap_outside=False)
