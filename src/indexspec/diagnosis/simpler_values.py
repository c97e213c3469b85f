"""Replacing an operand's numbers by counting values, except those that the failure needs."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.diagnosis.operands import plain_contents
from indexspec.model.case import Array, Case, Count, Number
from indexspec.model.contents import contents, written_out
from indexspec.model.keys import SMALL, VALUE, Slot, X, operands, with_operand


class _Listed(NamedTuple):
    """An operand whose numbers are written out, beside the plain ones for the same positions."""

    slot: Slot
    array: Array
    recipe: Count | tuple[int, ...]
    numbers: tuple[Number, ...]
    plain: tuple[Number, ...]

    @property
    def unusual(self) -> list[int]:
        return [n for n, number in enumerate(self.numbers) if number != self.plain[n]]


def _listed(case: Case) -> Iterator[_Listed]:
    data = (VALUE,) if case.operation.labels else (X, VALUE)
    for slot, array in operands(case).items():
        numbers = array.values
        # Indices, scalars and booleans have plain forms of their own.
        if slot not in data or not array.shape or array.dtype == "bool":
            continue
        if isinstance(numbers, tuple) and 0 < len(numbers) <= SMALL:
            recipe = Count() if slot == X else plain_contents(case)
            plain = written_out(contents(Array(array.dtype, (len(numbers),), recipe))).values
            assert isinstance(plain, tuple)
            yield _Listed(slot, array, recipe, numbers, plain)


def weight(case: Case) -> int:
    """Less when fewer numbers are unusual, and when those come earlier."""
    return sum(1 + position for listed in _listed(case) for position in listed.unusual)


def plainer_numbers(case: Case) -> Iterator[Case]:
    """The case with all of an operand's unusual numbers made plain, then half, down to one."""
    for listed in _listed(case):
        slot, array, recipe, numbers, plain = listed
        if not (unusual := listed.unusual):
            continue
        yield with_operand(case, slot, replace(array, values=recipe))
        for part in _parts(unusual):
            values = tuple(plain[n] if n in part else number for n, number in enumerate(numbers))
            yield with_operand(case, slot, replace(array, values=values))
        if len(unusual) == 1:
            # At the front it survives when the axes are shortened.
            yield with_operand(case, slot, replace(array, values=(numbers[unusual[0]], *plain[1:])))


def _parts(positions: list[int]) -> Iterator[set[int]]:
    """The halves, then the quarters, and so on down to each position alone."""
    size = len(positions)
    while True:
        size = (size + 1) // 2
        for start in range(0, len(positions), size):
            yield set(positions[start : start + size])
        if size == 1:
            return
