"""Sizes past 2^24, where float32 stops counting, and past 2^31 and 2^32 in the full tier.

Dtypes are narrow and most selections are small, so that a case costs little more than its source.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle

from indexspec.corpus.build import levels
from indexspec.corpus.design.crossing import DENSE, cross
from indexspec.corpus.design.family import Family, designed
from indexspec.model.case import Array, Case, Coins, Count, Distinct, Slice, Spots, Tier, one_call
from indexspec.model.dtypes import DType
from indexspec.model.memory import usable_bytes

# The gate and its worker each hold the source, the result and copies to compare them with.
_BYTES_AN_ELEMENT = 10
_GIANTS = (31, 32)
_ROW = 4099


def _sparse_reads(power: int, dtypes: tuple[DType, ...]) -> Iterator[Case]:
    edge, dtype = 2**power, cycle(dtypes)
    length, rows = edge + _ROW, edge // _ROW + 3
    far = (edge + 1, 3, length - 2, edge - 1, edge + 3)

    def x(*shape: int) -> Array:
        return Array(next(dtype), shape, Count(power))

    yield one_call("getitem", x(length), (Array("int64", (5,), far),))
    yield one_call("getitem", x(length), (Array("int32", (3,), (-2, -_ROW + 1, -4)),))
    yield one_call("getitem", x(length), (Slice(edge - 5, None, 3),))
    yield one_call("getitem", x(length), (edge + 1,))
    yield one_call("getitem", x(rows, _ROW), (Array("int32", (2,), (rows - 1, 1)),))
    yield one_call("getitem", x(_ROW, rows), (Slice(), -2))
    yield one_call("getitem", x(rows, _ROW), (Array("int64", (2,), (rows - 1, rows - 2)),) * 2)
    yield one_call("take", x(length), (Array("int64", (5,), far),), axis=0)
    yield one_call("take", x(rows, _ROW), (Array("int64", (5,), far),))
    yield one_call("take_along_axis", x(length), (Array("int64", (5,), far),), axis=0)
    yield one_call(
        "take_along_axis", x(rows, _ROW), (Array("int64", (rows, 1), Distinct(0, _ROW)),), axis=1
    )
    yield one_call("gather_nd", x(rows, _ROW), (Array("int64", (2, 2), (rows - 1, 5, 7, 8)),))


def _sparse_writes(power: int, dtypes: tuple[DType, ...]) -> Iterator[Case]:
    edge, dtype = 2**power, cycle(dtypes)
    length, rows = edge + _ROW, edge // _ROW + 3
    far = Array("int64", (4,), (edge + 1, 3, length - 2, edge + 3))

    def operands(shape: tuple[int, ...], *selected: int) -> tuple[Array, Array]:
        kind = next(dtype)
        return Array(kind, shape, (0, 0, 1, 0, 0) if kind == "bool" else (5, 6, 7, 8, 9)), Array(
            kind, selected, (1,) if kind == "bool" else (1, 2, 3)
        )

    for key, shape, selected in (
        ((far,), (length,), (4,)),
        ((Slice(edge - 5, None, 3),), (length,), ()),
        ((edge + 3,), (length,), ()),
        ((Slice(), -2), (rows, _ROW), (rows,)),
        ((Array("int32", (2,), (-1, 1)),), (rows, _ROW), (_ROW,)),
    ):
        x, value = operands(shape, *selected)
        yield one_call("setitem", x, key, value)
    x, value = operands((length,), 4)
    yield one_call("setitem", x, (far,), value, combine="accumulate")
    x, value = operands((length,), 4)
    yield one_call("put", x, (far,), value)
    x, value = operands((length,), 4)
    yield one_call("put_along_axis", x, (far,), value, axis=0)


def _sparse_masks(power: int, dtypes: tuple[DType, ...]) -> Iterator[Case]:
    edge, dtype = 2**power, cycle(dtypes)
    spots = Spots((5, edge - 1, edge + 1, edge + 3, edge + 1001))
    for shape in (edge + _ROW,), (edge // _ROW + 3, _ROW):
        mask = Array("bool", shape, spots)
        yield one_call("nonzero", mask)
        yield one_call("getitem", Array(next(dtype), shape, Count(power)), (mask,))
        x = Array(next(dtype), shape, Count(power))
        yield one_call(
            "setitem", x, (mask,), Array(x.dtype, (5,) if len(shape) == 1 else (), Count(-9))
        )
    x = Array(dtypes[0], (edge + _ROW,), Count(power))
    mask = Array("bool", x.shape, spots)
    yield one_call("masked_select", x, (mask,))
    yield one_call("masked_fill", x, (mask,), Array(x.dtype, (), Count(-9)))


def _dense() -> Iterator[Case]:
    """More than 2^24 elements are selected."""
    length = 2**24 + _ROW
    x = Array("int8", (length + 2**19,), Count(1))
    yield one_call("getitem", x, (Array("bool", x.shape, Coins(99)),))
    yield one_call(
        "getitem", Array("uint8", (251,)), (Array("int32", (length,), tuple(range(250, 0, -7))),)
    )
    yield one_call("setitem", x, (Slice(1),), Array("int8", (), (-7,)))
    yield one_call("tile", Array("uint8", (_ROW,), Count(1)), sizes=(_ROW,))
    yield one_call("setitem", x, (Array("bool", x.shape, Coins(99)),), Array("int8", (), (-7,)))
    yield one_call("repeat", Array("uint8", (_ROW,), Count(1)), (_ROW,), axis=0)
    yield one_call("getitem", Array("int8", (_ROW, _ROW), Count(1), "transposed"), (Slice(1),))


def _crossed() -> Family:
    """Each way to select a little, from a vector and from a matrix."""
    few = (
        *levels.reads("a a aa aa sa ia s si"),
        *levels.READ_FUNCTIONS[1:5] * 2,
        *levels.writes("a aa sa s"),
        *levels.actions("setitem", "a aa", "accumulate"),
        *levels.WRITE_FUNCTIONS[1:4],
    )
    designs = [
        cross(
            1,
            (),
            DENSE,
            dtype=("int8", "uint8"),
            rank=(rank,),
            axis=(0, 0, -1),
            length=(2**24 + 2**20 + 1,),
            extent=("source",),
            start=("late", "tail"),
            index_form=("vector",),
            entries=("scattered", "signed"),
            pairing=("same",),
            data=("count",),
        )
        for rank in (1, 2)
    ]
    return designed("huge.crossed", *(replace(d, each=few) for d in designs), first_tier="standard")


def _fits(power: int) -> bool:
    return usable_bytes() >= _BYTES_AN_ELEMENT << power


def _family(
    name: str, size: int, made: Callable[[int, tuple[DType, ...]], Iterator[Case]]
) -> Family:
    def rows() -> Iterator[Case]:
        yield from made(24, ("int8", "float32", "uint8", "float16", "int8", "uint8", "int32"))
        for dtype in ("bool", "float32", "int64", "bfloat16"):
            yield from made(24, (dtype,))
        for power in filter(_fits, _GIANTS):
            yield from made(power, ("int8", "uint8"))

    def omissions(tier: Tier) -> list[str]:
        return [
            f"{name} past 2^{power} elements, which needs "
            f"{_BYTES_AN_ELEMENT * 2 ** (power - 30)} GiB of memory"
            for power in _GIANTS
            if tier == "full" and not _fits(power)
        ]

    return Family(name, rows, size, "standard", omissions=omissions, giant=True)


def families() -> list[Family]:
    return [
        _family("huge.read", 3, _sparse_reads),
        _family("huge.write", 2, _sparse_writes),
        _family("huge.mask", 2, _sparse_masks),
        _crossed(),
        Family("huge.dense", _dense, 1, "full"),
    ]
