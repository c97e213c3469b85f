"""Families on both sides of the sizes at which kernels, index types and algorithms change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from indexspec.corpus.build import levels
from indexspec.corpus.build.levels import actions, both, reads, writes
from indexspec.corpus.build.traits import Action
from indexspec.corpus.design.crossing import DENSE, PLAIN, SOURCE, cross
from indexspec.corpus.design.family import Design, Factors, Family, designed


def _around(*powers: int) -> tuple[int, ...]:
    return tuple(2**power + offset for power in powers for offset in (-1, 0, 1))


# A fault that starts at a threshold stays past it, so more lengths lie above each than below.
BLOCKS = (*_around(6, 7, 8), 16, 32, 33, 48, 100, 200, 300, 384)
PAGES = (*_around(10, 11, 12), 512, 513, 1000, 3000, 4500, 5003, 8192, 8193, 10007)
SHORTS = (*_around(15, 16), 16411, 40009, *(65541, 66000, 66563, 67001) * 3, 70001, 131075)
MILLIONS = (*_around(20), 2**18 + 77, *[2**20 + 4099] * 5)

_ACCUMULATES = (*actions("setitem", "aa a a", "accumulate"), *actions("setitem", "a", "augment"))
_SETS = writes("i s s si a a a a aa sa")
_GROUPS: dict[str, Sequence[Action]] = {
    "read": reads("i s s si a a a a aa sa asa"),
    "write": (*_SETS, *_ACCUMULATES),
    "mask": (
        *reads("F F F m"),
        *writes("F F F F m"),
        *actions("nonzero", "- -"),
        *actions("masked_select"),
        *levels.MASKED_WRITES,
    ),
    "take": (*levels.READ_FUNCTIONS, *actions("take", "axis"), *actions("take_along_axis", "axis")),
    "put": (*levels.WRITE_FUNCTIONS, *levels.ACCUMULATING_FUNCTIONS[::2]),
    "tile": (*levels.TILINGS, *actions("repeat", "axis")),
}
_LONG: Factors = {
    "rank": (1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5),
    "geometry": (*["unequal"] * 5, "one-anywhere", "roomy"),
    "extent": levels.EXTENTS,
    "step": (*levels.STEPS, None, None, -1, -1, -2, -3, 17, 33_001),
    "index_dtype": (*levels.INDEX_DTYPES * 9, *levels.NARROW_INDEX_DTYPES),
    "mask": (*levels.MASKS, "half", "half", "dense", "dense", "all"),
    "layout": (*levels.LAYOUTS, "contiguous", "contiguous", "transposed"),
    "index_form": (*levels.INDEX_FORMS, "vector", "vector", "single"),
    "value_form": (*levels.VALUE_FORMS, "scalar", "trailing"),
    "value_dtype": (*[None] * 90, *levels.DTYPES),
    "repetitions": levels.REPETITIONS,
}


def _without(unwanted: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    return tuple(level for level in given if level not in unwanted)


# The sparsest layout, and at a million elements the widest dtypes, would cost as much as the rest.
_LEAN: Factors = {
    "layout": _without(["tangled"], _LONG["layout"]),
    "index_layout": _without(["tangled"], levels.OPERAND_LAYOUTS),
    "value_layout": _without(["tangled"], levels.OPERAND_LAYOUTS),
}
_LEANEST: Factors = {
    **_LEAN,
    "dtype": _without(["complex128", "complex64", "float64", "uint64"], levels.DTYPES),
    "rank": (1, 1, 2, 2, 2, 3),
    "value_dtype": (None,),
}
_ONE_OF_EACH = (33, 65, 129, 300, 1025, 4099)
_PLAIN_READS = (*reads("s s ss i a a sa aa F m"), *levels.READ_FUNCTIONS[1:4], *levels.TILINGS[::3])
_PLAIN_WRITES = (
    *writes("s s s e ss i a a aa sa F m"),
    *_ACCUMULATES[2:],
    *levels.WRITE_FUNCTIONS[:3],
)
_DENSE: Factors = {
    "value_form": ("scalar", "scalar", "full", "full", "zero-d", "trailing"),
    "step": (None, None, None, 1, 2),
    **DENSE,
    "layout": ("contiguous", "contiguous", "offset"),
}
_NARROW: Factors = {
    **_LEAN,
    "index_dtype": ("int8", "int8", "uint8", "uint8", "int16", "uint16"),
    "extent": ("axis",),
}
_ALONG_LANES = (*levels.AXIS_READS[1:], *levels.AXIS_WRITES[2:])
_EXPANDED: Factors = {
    "index_layout": ("broadcast-last", "broadcast-last", "broadcast"),
    "layout": ("contiguous", "contiguous", "contiguous", "offset", "transposed"),
    "value_layout": ("contiguous", "contiguous", "contiguous", "transposed"),
    "dtype": (*levels.FLOATS, *levels.COMMON_DTYPES[:3], "bool"),
    "value_dtype": (None,),
    "rank": (2, 2, 3),
    "axis": (0, 0, 1),
    "extent": ("last", "last", "plane", "both"),
}
# A key of one entry on a vector or a matrix, with either axis or the index long.
_ONE_ENTRY = (reads("i i s a a m"), (*writes("i i s a a m"), _ACCUMULATES[1]))
_SIMPLE: Factors = {
    "rank": (1, 2, 2),
    "axis": (0,),
    "padding": ("omitted",),
    "extent": ("axis", "last", "last", "count", "both"),
    "layout": ("contiguous", "contiguous", "contiguous", "offset", "cropped", "transposed"),
    "value_form": ("scalar", "scalar", "full", "full", "trailing", "zero-d"),
    "value_dtype": (None,),
    "index_dtype": levels.INDEX_DTYPES,
}
_SIDES = (17, 33, 48, 65, 70, 70)
_PLANE: Factors = {
    "value_layout": (*levels.OPERAND_LAYOUTS, "transposed", "transposed"),
    "layout": (*levels.LAYOUTS, "transposed", "transposed"),
    "pairing": (*levels.PAIRINGS, "mesh", "mesh"),
    "value_form": (*levels.VALUE_FORMS, *["full"] * 4),
    "rank": (2, 2, 2, 3),
    "extent": ("plane",),
}


def sized(
    size: int, action: Sequence[Action], lengths: Sequence[int], **traits: Sequence[Any]
) -> Design:
    return cross(size, action, SOURCE, _LONG, length=lengths, **traits)


def medium() -> list[Family]:
    """Up to about ten thousand elements, which cost little more than a small case."""
    counted = (*levels.INDEXED, *actions("one_hot"), *actions("repeat", "axis"))
    overlapping = (*writes("s s s"), *actions("setitem", "s", "augment"))
    listed = (*reads("a aa sa F"), *writes("a F"), *actions("take", "axis"))
    sizes = {name: 300 if name in ("put", "tile") else 450 for name in _GROUPS}
    return [
        *(
            designed(f"size.{name}", *(sized(sizes[name], group, n) for n in (BLOCKS, PAGES)))
            for name, group in _GROUPS.items()
        ),
        # Vectorised fills and copies need dense operands, and tiled ones two long axes.
        designed(
            "size.dense",
            *(
                sized(200, group, (*BLOCKS, 1000, 1025, 4099), **_DENSE)
                for group in (_PLAIN_WRITES, _PLAIN_READS)
            ),
        ),
        designed(
            "size.simple",
            *(sized(200, keys, (300, 1025, 4099, 4099, 9001), **_SIMPLE) for keys in _ONE_ENTRY),
            *(sized(30, keys, (66000,), **_SIMPLE) for keys in _ONE_ENTRY),
            first_tier="standard",
        ),
        designed(
            "size.plane",
            sized(400, _PLAIN_WRITES, _SIDES, **_PLANE),
            sized(400, _PLAIN_READS, _SIDES, **_PLANE),
        ),
        designed(
            "size.plain",
            sized(400, (*levels.AXIS_READS, *levels.AXIS_WRITES), (*_ONE_OF_EACH, 9001), **PLAIN),
        ),
        # One index for a whole row, as graph and attention code has it, gets kernels of its own.
        designed(
            "size.expanded",
            sized(400, _ALONG_LANES, (16, 17, 33, 70, 130), **PLAIN, **_EXPANDED),
        ),
        designed(
            "size.index-dtype",
            sized(550, counted, (*_around(7, 8), 100, 200, 300), index_dtype=("int8", "uint8")),
        ),
        # These stand apart so that a backend that runs few forms of each family still meets them.
        designed(
            "size.narrow-scalar",
            sized(150, both("z z zi iz zz zs"), (200, 300, 300, 40009, 70001), **_NARROW),
            first_tier="standard",
        ),
        designed(
            "size.narrow-labels",
            sized(27, actions("one_hot"), (200, 300, 600), index_dtype=("int8", "uint8")),
        ),
        designed(
            "size.feature",
            *[sized(150, overlapping, (*_ONE_OF_EACH, 4099, 9001), overlap=levels.OVERLAPS)] * 2,
            sized(150, _SETS, _ONE_OF_EACH, value_dtype=levels.DTYPES),
            sized(150, listed, (17, *_ONE_OF_EACH[:-1]), index_place=levels.ELSEWHERE),
            sized(75, actions("one_hot"), BLOCKS + PAGES, extent=("axis", "count")),
            sized(
                75,
                (*levels.INDEXED_READS, *reads("s F")),
                _ONE_OF_EACH,
                dtype=levels.FLOATS,
                data=("count",),
                grad=("x",),
            ),
        ),
    ]


def large() -> list[Family]:
    """Around 2^16 and 2^20. Each case is costly, so these families are short."""
    sizes = {"read": 160, "write": 220, "mask": 160, "take": 100, "put": 60, "tile": 40}
    crossed = [
        designed(
            f"large.{name}",
            sized(sizes[name], group, SHORTS, **_LEAN),
            sized(max(1, sizes[name] // 60), group, MILLIONS, **_LEANEST),
        )
        for name, group in _GROUPS.items()
    ]
    functions = (*levels.AXIS_READS, *levels.AXIS_WRITES)
    # Those few rows rarely select a million elements, each with a value of its own.
    whole: Factors = {
        **_LEANEST,
        "value_form": ("full",),
        "index_form": ("vector",),
        "entries": ("scattered", "signed"),
        "mask": ("all-but-one",),
        "axis": (0,),
        "extent": ("both",),
    }
    each = (*both("a aa s si F m"), *_ACCUMULATES[2:], *functions, *actions("put", "flat"))
    filled = {**whole, "value_form": ("scalar",), "start": ("open",), "stop": ("open",)}
    fills = [
        replace(sized(1, (), MILLIONS[-1:], **{**filled, **steps}), each=writes(keys))
        for keys, steps in (("s s s s", {"step": (2,)}), ("s a F m", {"step": (None,)}))
    ]
    narrow = sized(
        70,
        levels.INDEXED,
        (20011, 32768, 32771, 40009, 65536, 65539),
        index_dtype=("int16", "uint16"),
        extent=("axis", "axis", "total"),
    )
    families = [
        *crossed,
        designed("large.index-dtype", narrow),
        designed("large.fill", *fills),
        designed("large.plain", sized(50, functions, SHORTS, **_LEAN, **PLAIN)),
        designed("large.index", replace(sized(2, (), MILLIONS[-1:], **whole), each=each)),
    ]
    return [replace(family, first_tier="standard") for family in families]
