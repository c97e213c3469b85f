"""Families beyond the plain call: programs, reductions, transforms and other modes."""

from dataclasses import replace

from indexspec.corpus.build import levels
from indexspec.corpus.build.drawing import DRAWERS
from indexspec.corpus.build.levels import actions, both, reads, writes
from indexspec.corpus.build.traits import Action
from indexspec.corpus.design.crossing import INDEX, PLAIN, SOURCE, VALUE, cross
from indexspec.corpus.design.family import Factors, Family, designed
from indexspec.corpus.families.sizes import sized
from indexspec.model.operations import OPERATIONS, REDUCTIONS, Combine

MODES = "modes"

# A program is about its steps, so each operand is of a kind that every framework takes.
_PROGRAM: Factors = {
    "before": levels.BEFORE,
    "after": levels.AFTER,
    "dtype": (*("float32",) * 5, "int64", "int64", "int32", "float64", "float16", "bfloat16"),
    "layout": (*("contiguous",) * 7, "transposed", "offset", "stepped", "cropped"),
    "rank": (1, 1, 2, 2, 2, 3, 3),
    "geometry": ("unequal", "unequal", "equal", "roomy", "roomy", "one-anywhere"),
    "index_dtype": ("int64", "int64", "int64", "int32"),
    "index_layout": ("contiguous", "contiguous", "contiguous", "stepped"),
    "index_form": ("vector", "vector", "vector", "single", "as-long", "matrix"),
    "entries": ("scattered", "scattered", "drawn", "descending", "run", "signed"),
    "pairing": ("same", "same", "same", "outer"),
    "mask": ("half", "half", "dense", "alternate", "first"),
    "value_form": ("full", "full", "full", "scalar", "zero-d"),
    "value_layout": ("contiguous", "contiguous", "contiguous", "transposed"),
    "step": (None, None, None, 2),
    "stop": ("open", "open", "inner", "negative"),
    "data": ("count",),
    "value_data": ("count",),
}
_OTHER_DTYPES: Factors = {"dtype": ("bool", "uint8", "int8", "int16", "complex64", "complex128")}
_STEP_READS = (
    *reads("s i a a aa sa F"),
    *levels.AXIS_READS,
    *actions("tile", "same"),
    *actions("repeat", "axis flat"),
    *actions("masked_select"),
)
_STEP_WRITES = (
    *writes("s s i a a aa F"),
    *actions("setitem", "a", "accumulate"),
    *actions("setitem", "a s", "augment"),
    *levels.AXIS_WRITES,
    *levels.MASKED_WRITES,
    Action("put_along_axis", "axis", "max"),
)
_INDEXED_STEPS = (
    *both("a aa aa F"),
    *actions("setitem", "aa", "accumulate"),
    *levels.AXIS_READS,
    *levels.AXIS_WRITES[:3],
    *actions("masked_fill"),
)
_SHIFTS = ("forward", "backward", "spread", "compact", "interleave", "crossing", "column")


def programs() -> list[Family]:
    long_templates = ("fused", "kept", "own-value", "rewritten", "view-written", "computed-index")
    families = [
        designed(
            "program.read",
            cross(750, _STEP_READS, _PROGRAM, template=levels.READ_TEMPLATES),
            cross(75, _STEP_READS, _PROGRAM, _OTHER_DTYPES, template=levels.READ_TEMPLATES),
        ),
        designed(
            "program.write",
            cross(1400, _STEP_WRITES, _PROGRAM, template=levels.WRITE_TEMPLATES),
            cross(150, _STEP_WRITES[:7], _PROGRAM, _OTHER_DTYPES, template=levels.WRITE_TEMPLATES),
            cross(150, writes("s"), _PROGRAM, overlap=_SHIFTS, template=("shifted",)),
        ),
        designed(
            "program.index", cross(750, _INDEXED_STEPS, _PROGRAM, template=levels.INDEX_TEMPLATES)
        ),
        designed(
            "program.broadcast",
            cross(
                150,
                (*_STEP_WRITES, *_STEP_READS[2:]),
                _PROGRAM,
                template=("fused",),
                before=("broadcast", "scale broadcast", "scale broadcast", "gather broadcast", ""),
                after=("", "", "", "scale", "broadcast", "reshape", "gather"),
            ),
        ),
        designed(
            "program.inputs",
            cross(
                150,
                (*writes("s s s ss e i a F"), *levels.AXIS_WRITES),
                _PROGRAM,
                template=("value-written",),
                value_form=("full",),
                start=("open", "edge", "edge", "inner"),
                stop=("open", "open", "open", "inner"),
                after=("", "", "", "scale", "flip", "slice"),
            ),
        ),
        # Where a step takes long enough for the next to overtake it, or runs on several threads.
        designed(
            "program.long",
            cross(
                50,
                (*writes("s a F"), *levels.AXIS_WRITES[1::2]),
                _PROGRAM,
                template=long_templates,
                length=(300, 4099, 70_000),
                extent=("total", "both", "axis"),
                dtype=("float32", "int64"),
            ),
        ),
    ]
    # Most costly backends are compilers, which go wrong where they join steps.
    return [replace(family, subset_weight=4) for family in families]


def _reducing(*combines: Combine) -> list[Action]:
    kinds = (*levels.AXIS_WRITES[::2] * 2, *writes("a"))
    return [action._replace(combine=combine) for combine in combines for action in kinds]


_REDUCED: Factors = {
    "include_self": (True, True, False),
    "data": ("count", "negative", "ties", "ties", "nans", "edges", "overflow"),
    "dtype": tuple(dtype for dtype in levels.DTYPES if not dtype.startswith("complex")),
    "entries": ("drawn", "drawn", "sorted-repeats", "constant", "scattered"),
}


def reductions() -> list[Family]:
    others = (*writes("aa sa asa ia F m s"), *levels.WRITE_FUNCTIONS[1::3])
    keyed = [action._replace(combine=c) for c in REDUCTIONS[1:4] for action in others]
    return [
        designed(
            "reduce.function",
            cross(900, _reducing(*REDUCTIONS), _REDUCED, SOURCE, PLAIN, VALUE, **_REDUCED),
        ),
        designed(
            "reduce.key",
            cross(
                400,
                keyed,
                _REDUCED,
                SOURCE,
                INDEX,
                VALUE,
                include_self=(True,),
                dtype=_REDUCED["dtype"],
            ),
        ),
        designed(
            "reduce.long",
            sized(
                75,
                _reducing("min", "max", "multiply", "mean"),
                (70, 300, 4099, 70_000),
                **{**PLAIN, **_REDUCED, "dtype": ("int32", "int64", "float32", "uint8")},
            ),
            first_tier="standard",
        ),
    ]


DERIVED: Factors = {
    "dtype": ("float32", "float32", "float32", "float64", "float16"),
    "data": ("count",),
    "value_data": ("count",),
}
_UNAMBIGUOUS: Factors = {
    "entries": ("scattered", "scattered", "signed", "descending"),
    "index_form": ("single", "as-long", "as-long"),
    "index_layout": levels.TARGET_LAYOUTS,
}
BATCHED: Factors = {
    "mapped": levels.MAPPED,
    "batch_axis": levels.BATCH_AXES,
    "members": (3, 3, 2, 2, 1, 4),
    "rank": (1, 1, 2, 2, 3, 3, 4),
}
_MAPPABLE_READS = (
    *reads("i s z z a a aa sa asa ia za F m"),
    *levels.READ_FUNCTIONS,
    *levels.TILINGS[2:],
)
_MAPPABLE_WRITES = (
    *writes("i s z a a aa sa asa F"),
    *actions("setitem", "a aa", "accumulate"),
    *actions("setitem", "a", "augment"),
    *levels.AXIS_WRITES,
    *levels.MASKED_WRITES,
    *levels.WRITE_FUNCTIONS[1::3],
)
DERIVATIVES = ("grad", "jvp", "jvp", "grad-vmap", "grad-vmap", "vmap-grad", "jvp-vmap", "vmap-jvp")


def transforms() -> list[Family]:
    # A dense cotangent on the plain call is what the families of gradients have.
    derived: Factors = {
        "transform": DERIVATIVES,
        "cotangent": ("expanded", "expanded", "strided"),
        **BATCHED,
        **DERIVED,
    }
    joins = (Action("setitem", "a", combine) for combine in ("accumulate", "max"))
    moded = (*both("a z aa"), *joins, *actions("take", "axis"))
    strays: Factors = {"mode": ("nearest", "other"), "stray": ("end", "past", "before")}
    mapped: Factors = {"transform": ("vmap",), **BATCHED}
    joined: Factors = {
        "grad": ("x", "value"),
        "include_self": (True, True, False),
        "data": ("count", "negative", "ties"),
        "entries": ("drawn", "scattered", "sorted-repeats"),
        "dtype": ("float32", "float32", "float64"),
    }
    return [
        designed("vmap.read", cross(550, _MAPPABLE_READS, mapped, mapped=("x", "i", "xi"))),
        designed(
            "vmap.write",
            cross(550, _MAPPABLE_WRITES, mapped, VALUE),
            cross(150, levels.AXIS_WRITES, mapped, PLAIN),
            cross(150, _reducing(*REDUCTIONS), mapped, PLAIN, _REDUCED),
        ),
        designed("derivative.read", cross(550, _MAPPABLE_READS, derived, grad=("x",))),
        designed(
            "derivative.write",
            cross(550, _MAPPABLE_WRITES, derived, _UNAMBIGUOUS, grad=("x", "value")),
            cross(150, levels.AXIS_WRITES, derived, PLAIN, _UNAMBIGUOUS, grad=("x", "value")),
        ),
        designed(
            "derivative.reduce",
            cross(
                550,
                _reducing(*REDUCTIONS),
                derived,
                PLAIN,
                joined,
                transform=("grad", *DERIVATIVES),
            ),
        ),
        designed(
            "transform.mode",
            cross(150, moded, derived, strays, _UNAMBIGUOUS, grad=("x", "x", "value")),
            cross(75, moded, mapped, strays),
        ),
    ]


def operands() -> list[Family]:
    functions = (*levels.AXIS_READS, *levels.AXIS_WRITES)
    drawn = [Action(op) for op in DRAWERS]
    viewing = [
        *(a for a in drawn if OPERATIONS[a.op].role == "views"),
        *reads("s is"),
        Action("copy"),
    ]
    beside: Factors = {"beside_eager": (True,), "rank": (1, 2), "geometry": ("unequal",), **PLAIN}
    return [
        designed(
            "coerce.container",
            cross(
                150,
                (*both("a a aa sa ia F"), *levels.AXIS_READS[:1]),
                container=("tuple", "mixed"),
                index_place=("python",),
                value_place=("device", "python"),
                index_layout=("contiguous",),
                entries=(*levels.ENTRIES[:6], "ascending"),
            ),
        ),
        designed(
            "coerce.bound",
            cross(
                150,
                both("s s ss is sa"),
                bound_dtype=("int64", "int32", "int8", "uint8", "uint64", "int16"),
                step=(None, 2, -1, 3, None),
                length=(0, 0, 120, 250, 300),
            ),
        ),
        designed(
            "place.target",
            cross(
                150,
                writes("i s s si a aa F"),
                target_place=("host",),
                index_place=("host",),
                value_form=("full", "full", "zero-d", "trailing"),
            ),
        ),
        # Valid calls, of the kinds that a framework's eager mode is likely to refuse.
        designed(
            MODES,
            cross(27, functions, beside, entries=("negative", "signed", "one-negative")),
            cross(27, (*functions, *both("a")), beside, index_dtype=("int32", "int16", "uint8")),
            cross(
                27, (*levels.AXIS_WRITES, *writes("a F")), beside, value_dtype=("int32", "float64")
            ),
            cross(27, levels.AXIS_WRITES, beside, value_form=("single", "column", "leading-ones")),
            cross(27, functions, beside, index_form=("matrix", "zero-d", "column")),
        ),
        # Calls of which the specification allows more than one outcome, or only eager mode knows.
        designed(
            f"{MODES}.result",
            cross(40, drawn, beside, rank=(0,)),
            cross(40, drawn, beside, stray=("end",), geometry=("unequal", "empty")),
            cross(80, viewing, beside, rank=(2, 3), dtype=levels.COMMON_DTYPES),
            cross(20, (*functions, *both("a")), beside, index_form=("empty",), flaw=("float32",)),
            cross(
                60,
                functions,
                beside,
                transform=("vmap",),
                mapped=("i", "x", "xi"),
                index_form=("zero-d", "zero-d", "matrix"),
            ),
        ),
    ]
