"""Spaces small enough to list: every slice, mask, short index and edge scalar."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from math import prod

from indexspec.corpus.build import data
from indexspec.corpus.build.traits import Dice
from indexspec.corpus.design.family import Family, contents_seed
from indexspec.model.case import Array, Case, Count, Entry, Shape, Slice, Tier, one_call
from indexspec.model.contents import python
from indexspec.model.dtypes import DTYPES, KINDS, DType

_QUICK_SHARE = 28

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
    for length in range(7) if deeper else (0, 1, 3):
        bounds = (None, *range(-length - 2, length + 2))
        for start, stop, step in product(bounds, bounds, (None, 2, 3, -1, -2)):
            count = len(range(length)[start:stop:step])
            yield (length,), (Slice(start, stop, step),), (count,)


def _masks(deeper: bool) -> Iterator[Keyed]:
    shapes = [(1,), (2,), (3,), (5,), (2, 2), (2, 3), (3, 2), (2, 2, 2)]
    for shape in shapes + [(3, 3), (2, 5), (2, 3, 2)] * deeper:
        for truths in product((False, True), repeat=prod(shape)):
            yield shape, (Array("bool", shape, truths),), (sum(truths),)


def _indices(deeper: bool) -> Iterator[Keyed]:
    for count in range(1, 4 + deeper):
        for entries in product(range(-3, 3), repeat=count):
            yield (3,), (Array("int64", (count,), entries),), (count,)
    for position in product(range(-3, 3), range(-4, 4)):
        yield (2, 3), position, ()


def _keyed(name: str, space: Callable[[bool], Iterator[Keyed]]) -> Family:
    seed = contents_seed(name)

    def source(tier: Tier) -> Iterator[Case]:
        listed = Dice(seed).shuffled(list(space(tier == "full")))
        for shape, key, selected in listed[:: _QUICK_SHARE if tier == "quick" else 1]:
            dtype = _COMMON[(sum(shape) + sum(selected)) % len(_COMMON)]
            x = Array(dtype, shape, Count(seed))
            yield one_call("getitem", x, key)
            yield one_call("setitem", x, key, Array(dtype, selected, Count(-50)))

    return Family(name, source)


def _scalar_writes(tier: Tier) -> Iterator[Case]:
    return islice(_every_scalar_write(), 0, None, _QUICK_SHARE + 1 if tier == "quick" else 1)


def _every_scalar_write() -> Iterator[Case]:
    """Each edge of Python's numbers, and of the dtype itself, through each kind of write."""
    mask = Array("bool", (2, 3), (False, True, True, False, True, False))
    keys: list[tuple[Entry, ...]] = [(1, 2), (Slice(), 1), (Array("int64", (1,), (1,)),), (mask,)]
    for dtype in DTYPES:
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
        _keyed("every.mask", _masks),
        _keyed("every.index", _indices),
        _keyed("every.slice", _slices),
        Family("cast.scalar", _scalar_writes),
    ]
