"""Spaces small enough to list: every slice, mask, short index and edge scalar."""

from collections.abc import Callable, Iterator
from itertools import product
from math import prod

from indexspec.corpus.build import data
from indexspec.corpus.build.traits import Dice
from indexspec.corpus.design.family import Family, contents_seed
from indexspec.model.case import Array, Case, Count, Entry, Shape, Slice, one_call
from indexspec.model.contents import python
from indexspec.model.dtypes import KINDS, PLAIN_DTYPES, DType

# A source's shape, a key, and the shape of what it selects.
Keyed = tuple[Shape, tuple[Entry, ...], Shape]

_COMMON: tuple[DType, ...] = ("float32", "int32", "int64")
_SCALARS = (
    *(True, False, 0, 1, -1, 2, 127, 128, -128, -129, 255, 256, 2049, 2**15, 2**16 + 1),
    *(2**24 + 1, 2**31 - 1, 2**31, -(2**31) - 1, 2**32 + 1, 2**53 + 1, 2**63 - 1, -(2**63)),
    *(0.0, -0.0, 0.1, 0.5, 2.5, -2.75, 99.99, 65504.0, 1e-7, 1e-40, 5e-324, 1e30, 1e300),
    *(float("inf"), float("-inf"), float("nan"), 1 + 2**-40, 2j, 1.5 - 0.1j),
)


def _slices(deeper: bool) -> Iterator[Keyed]:
    for length in (2, 4, 5, 6) if deeper else (0, 1, 3):
        bounds = (None, *range(-length - 2, length + 2))
        for start, stop, step in product(bounds, bounds, (None, 2, 3, -1, -2)):
            count = len(range(length)[start:stop:step])
            yield (length,), (Slice(start, stop, step),), (count,)


def _masks(deeper: bool) -> Iterator[Keyed]:
    shapes = [(1,), (2,), (3,), (5,), (2, 2), (2, 3), (3, 2), (2, 2, 2)]
    for shape in [(3, 3), (2, 5), (2, 3, 2)] if deeper else shapes:
        for truths in product((False, True), repeat=prod(shape)):
            yield shape, (Array("bool", shape, truths),), (sum(truths),)


def _indices(deeper: bool) -> Iterator[Keyed]:
    for count in (4,) if deeper else (1, 2, 3):
        for entries in product(range(-3, 3), repeat=count):
            yield (3,), (Array("int64", (count,), entries),), (count,)
    if not deeper:
        for position in product(range(-3, 3), range(-4, 4)):
            yield (2, 3), position, ()


def _keyed(name: str, size: int, space: Callable[[bool], Iterator[Keyed]]) -> Family:
    seed = contents_seed(name)

    def listed() -> Iterator[Keyed]:
        for deeper in (False, True):
            yield from Dice(seed).shuffled(list(space(deeper)))

    def rows() -> Iterator[Case]:
        for shape, key, selected in listed():
            dtype = _COMMON[(sum(shape) + sum(selected)) % len(_COMMON)]
            x = Array(dtype, shape, Count(seed))
            yield one_call("getitem", x, key)
            yield one_call("setitem", x, key, Array(dtype, selected, Count(-50)))

    return Family(name, rows, size)


def _scalar_writes() -> list[Case]:
    return Dice(0).shuffled(list(_every_scalar_write()))


def _every_scalar_write() -> Iterator[Case]:
    """Each edge of Python's numbers, and of the dtype itself, through each kind of write."""
    mask = Array("bool", (2, 3), (False, True, True, False, True, False))
    keys: list[tuple[Entry, ...]] = [(1, 2), (Slice(), 1), (Array("int64", (1,), (1,)),), (mask,)]
    for dtype in PLAIN_DTYPES:
        x = Array(dtype, (2, 3), Count(7))
        for number in (*_SCALARS, *(() if KINDS[dtype] == "b" else data.edges(dtype))):
            value = _scalar(number)
            yield from (one_call("setitem", x, key, value) for key in keys)
            yield one_call("masked_fill", x, (mask,), value)


def _scalar(number: complex) -> Array:
    if isinstance(number, int) and number >= 2**63:
        return Array("uint64", (), (number,), place="python")
    return python(number)


def families() -> list[Family]:
    return [
        _keyed("every.mask", 400, _masks),
        _keyed("every.index", 120, _indices),
        _keyed("every.slice", 600, _slices),
        Family("cast.scalar", _scalar_writes, 600),
    ]
