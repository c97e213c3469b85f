"""A family for each operation that `levels` lists in no group, and programs of those operations."""

from dataclasses import replace

from indexspec.corpus.build import chains, levels
from indexspec.corpus.build.drawing import DRAWERS
from indexspec.corpus.build.traits import Action
from indexspec.corpus.design.crossing import DENSE, SOURCE, cross
from indexspec.corpus.design.family import Factors, Family, designed
from indexspec.corpus.families.composed import BATCHED, DERIVATIVES, DERIVED
from indexspec.corpus.families.sizes import BLOCKS, PAGES, sized
from indexspec.model.dtypes import SMALL_FLOATS
from indexspec.model.operations import OPERATIONS, REDUCTIONS, Op

_DRAWN = tuple(map(Action, DRAWERS))
# One that moves elements has a kernel of its own, with more to go wrong than a view has.
_ROWS = {"views": 60, "rearranges": 120, "indexes": 120}
_ANY_INDEX: Factors = {"index_dtype": (*levels.INDEX_DTYPES * 3, *levels.NARROW_INDEX_DTYPES)}
_CHAINED: Factors = {
    "dtype": ("float32", "float32", "float32", "int64", "int32", "float64"),
    "layout": (*("contiguous",) * 6, "offset", "transposed", "stepped"),
    "rank": (1, 2, 2, 2, 3),
    "geometry": ("unequal", "unequal", "equal", "roomy", "one-anywhere"),
    "data": ("count",),
    "index_layout": ("contiguous",),
    "value_layout": ("contiguous", "contiguous", "transposed"),
}


def families() -> list[Family]:
    return [_roll(), *map(_family, DRAWERS), *_programs(), *_operands()]


def _roll() -> Family:
    action = levels.actions("roll", "axis axis axis flat")
    return designed(
        "roll",
        cross(250, action, SOURCE),
        cross(50, action, SOURCE, DENSE),
        cross(25, action, geometry=("empty",)),
        cross(25, action, rank=(0, 5, 6, 8)),
        sized(75, action, (*BLOCKS, *PAGES)),
        cross(25, action, BATCHED, transform=("vmap",), mapped=("x",)),
        cross(50, action, BATCHED, DERIVED, transform=("grad", *DERIVATIVES), grad=("x",)),
    )


def _family(op: Op) -> Family:
    """On every kind of x, small and long, in and out of range, and under each transform."""
    operation, action = OPERATIONS[op], [Action(op)]
    if "accumulate" in operation.options:
        action += [Action(op, combine=combine) for combine in ("replace", *REDUCTIONS[:4])]
    rows, index = (
        _ROWS[operation.role],
        _ANY_INDEX if operation.index in ("starts", "vectors") else {},
    )
    designs = [
        cross(rows, action, SOURCE, index),
        cross(rows // (2 if index else 6), action, SOURCE, index, stray=("end", "past")),
        cross(8, action, geometry=("empty",)),
        cross(6, action, rank=(0, 0, 6)),
        sized(rows // 10, action, (*BLOCKS, *PAGES[:1])),
    ]
    derivatives: tuple[str, ...] = ("grad", "jvp")
    if not op.startswith("as_strided"):  # which is undefined under vmap
        mapped = ("x", "xi", "xv", "i", "v")
        designs.append(cross(rows // 6, action, BATCHED, transform=("vmap",), mapped=mapped))
        derivatives = ("grad", *DERIVATIVES)
    if operation.moves:
        derived: Factors = {"transform": derivatives, "grad": ("x", "x", "value")}
        designs.append(cross(rows // 4, action, BATCHED, DERIVED, derived))
    return designed(op.replace("_", "-"), *designs)


def _programs() -> list[Family]:
    views, moves = list(map(Action, chains.VIEWS)), list(map(Action, chains.MOVES))
    transformed: Factors = {"transform": ("grad", "grad", "vmap"), "dtype": ("float32",)}
    found = [
        designed(
            "program.view",
            cross(700, views, _CHAINED, chain="vw vw vvw svw mvw vb vbs vsb vws vwb vm".split()),
            cross(
                150,
                list(map(Action, chains.IN_PLACE)),
                _CHAINED,
                chain="r rw sr vrw rs vbr".split(),
            ),
            cross(50, views, _CHAINED, chain=("v", "vm", "sv"), stray=("end",)),
            cross(100, views, _CHAINED, transformed, chain=("svw", "vs", "vm", "svb")),
        ),
        designed(
            "program.move",
            cross(600, moves, _CHAINED, chain="sm ms mm vm mv mw mx smw sms mmm".split()),
            cross(150, moves, _CHAINED, chain=("mm", "sm", "ms"), stray=("end",)),
            cross(75, moves, _CHAINED, transformed, chain=("sm", "ms", "mm")),
        ),
        designed(
            "program.computed",
            cross(250, views, _CHAINED, chain="i j j is si sj vi vj ij".split()),
            cross(50, views, _CHAINED, transformed, chain=("i", "sj", "is")),
        ),
    ]
    # Most costly backends are compilers, which go wrong where they join steps.
    return [replace(family, subset_weight=4) for family in found]


def _operands() -> list[Family]:
    moving = (
        *levels.READS,
        *levels.WRITE_FUNCTIONS,
        *levels.writes("i s a F"),
        *levels.MASKED_WRITES,
    )
    numbered = (*_DRAWN, *levels.TILINGS, *levels.AXIS_READS, Action("roll", "axis"))
    scalars = ("index", "int64", "int32", "uint64", "uint8", "int8")
    return [
        designed(
            "small-floats",
            cross(
                300,
                [action for action in (*moving, *_DRAWN) if OPERATIONS[action.op].moves],
                dtype=SMALL_FLOATS,
                data=("count", "edges"),
                value_data=("edges",),
                value_form=("full", "full", "zero-d"),
            ),
        ),
        designed(
            "coerce.argument",
            cross(250, numbered, scalar=scalars, rank=(1, 2, 3)),
            cross(50, levels.both("i s is ia"), scalar=("index",)),
        ),
    ]
