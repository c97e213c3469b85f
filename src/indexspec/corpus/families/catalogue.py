"""The families that covering arrays make: which traits each one crosses."""

from itertools import product

from indexspec.corpus.build import levels
from indexspec.corpus.build.levels import actions, both, reads, writes
from indexspec.corpus.build.traits import Action
from indexspec.corpus.design.crossing import (
    BASIC,
    DENSE,
    INDEX,
    MASK,
    PLAIN,
    REST,
    SOURCE,
    VALUE,
    area,
    cross,
)
from indexspec.corpus.design.family import Design, Factors, Family, designed
from indexspec.model.operations import Op


def _structures(op: Op, letters: str, lengths: range) -> list[Action]:
    keys = ("".join(key) for length in lengths for key in product(letters, repeat=length))
    return [Action(op, key) for key in keys if key.count("e") < 2]


def structures(name: str, op: Op) -> Family:
    """Every key of up to four entries, and every one of five without a mask or new axis."""
    every = [
        *_structures(op, "isneamM", range(1, 5)),
        *_structures(op, "isea", range(5, 6)),
        *(a for a in _structures(op, "isneamzb", range(1, 4)) if set(a.key) & set("zb")),
    ]
    factors = {
        **REST,
        "dtype": levels.COMMON_DTYPES,
        "geometry": ("unequal", "unequal", "unequal", "equal"),
        "rank": (0, 0, 3, 4, 5),
        "padding": ("none",),
        "index_form": ("vector", "vector", "matrix", "single"),
    }
    return designed(name, Design(1000, factors, each=every))


_FORMS_OR_INTEGER = (*levels.INDEX_FORMS, "zero-d")
_MOSTLY_ONE_VALUE = (*levels.VALUE_FORMS, *["scalar"] * 5)
_MIXED_ADDITIONS = (
    *actions("setitem", "na an nsa ea ae ai ia as isa aas sm ms im nm ma", "accumulate"),
    *actions("setitem", "na ae ai sm ns ss", "augment"),
)
_EVERYTHING = (*levels.READS, *levels.WRITES)
_DIFFERENTIABLE_READS = tuple(a for a in levels.READS if a.op != "nonzero")
_SETS = (*writes(levels.COMMON_KEYS + " i s ii"), *levels.WRITE_FUNCTIONS, *levels.MASKED_WRITES)
# Cases that stay valid when `enlarged` stretches every axis.
_BULK = (
    *reads("s a aa F m"),
    *writes("s a F"),
    *levels.READ_FUNCTIONS[:4],
    *actions("masked_select"),
    *actions("masked_fill"),
    *actions("nonzero"),
    *actions("tile", "same"),
    *actions("one_hot"),
    *actions("one_hot_map"),
)
# The commonest calls get kernels of their own, yet are rare where every trait varies.
_SIMPLE: Factors = {
    **DENSE,
    "rank": (1, 1, 2),
    "layout": ("contiguous", "contiguous", "offset"),
    "step": (None, None, None, 2),
    "geometry": ("unequal", "roomy", "roomy", "equal"),
    "index_form": ("vector", "vector", "single", "as-long"),
    "pairing": ("same",),
    "padding": ("omitted",),
}
_SIMPLE_VALUES: Factors = {"value_form": ("scalar", "scalar", "full"), "value_data": levels.DATA}
_SIMPLE_READS = (*reads("i s a a aa F F m"), *levels.AXIS_READS)
_SIMPLE_WRITES = (
    *writes("i s a a aa F F m"),
    *actions("setitem", "a aa", "accumulate"),
    *levels.AXIS_WRITES[::2],
    *actions("masked_fill"),
)


def operations() -> list[Family]:
    """Each operation, with only the levels that every framework takes."""
    return [
        area(
            "mask.write", 700, writes(levels.MASK_KEYS), MASK, VALUE, value_form=_MOSTLY_ONE_VALUE
        ),
        area("mask.read", 700, reads(levels.MASK_KEYS), MASK),
        area("basic.write", 900, writes(levels.BASIC_KEYS), BASIC, VALUE),
        area("array.write", 700, writes(levels.ARRAY_KEYS), INDEX, VALUE),
        area("array.read", 700, reads(levels.ARRAY_KEYS), INDEX),
        area("basic.read", 900, reads(levels.BASIC_KEYS), BASIC),
        area("mixed.read", 900, reads(levels.MIXED_KEYS), INDEX, BASIC),
        area("mixed.write", 800, writes(levels.MIXED_KEYS), VALUE, INDEX, BASIC),
        area("mixed.mask-read", 900, reads(levels.MIXED_MASK_KEYS), MASK, BASIC),
        area("mixed.mask-write", 900, writes(levels.MIXED_MASK_KEYS), MASK, VALUE, BASIC),
        area(
            "take", 600, actions("take", "axis axis axis flat"), INDEX, index_form=_FORMS_OR_INTEGER
        ),
        area("along.take", 600, actions("take_along_axis", "axis " * 11 + "flat"), INDEX),
        area("along.put", 400, actions("put_along_axis", "axis " * 11 + "flat"), INDEX, VALUE),
        area(
            "put", 400, actions("put", "axis axis flat"), INDEX, VALUE, index_form=_FORMS_OR_INTEGER
        ),
        area(
            "accumulate.key",
            550,
            actions("setitem", "a a a a aa aa sa asa ia F m s", "accumulate"),
            INDEX,
            VALUE,
        ),
        designed(
            "accumulate.mixed",
            cross(400, _MIXED_ADDITIONS, SOURCE, VALUE, INDEX, value_form=_MOSTLY_ONE_VALUE),
        ),
        # Where lengths coincide, a value fits more than one axis and only the rule says which.
        designed(
            "value.ambiguous",
            cross(
                400,
                writes("m m m M sm ms a aa sa as asa ss mm"),
                value_form=("trailing", "trailing", "row", "column", "some-ones", "full", "scalar"),
                geometry=("equal", "equal", "pair", "unequal"),
                rank=(2, 2, 3, 3, 4),
                mask=("half", "dense", "all", "all-but-one", "alternate"),
                index_form=("as-long", "as-long", "vector", "matrix"),
            ),
        ),
        area("accumulate.function", 400, levels.ACCUMULATING_FUNCTIONS, INDEX, VALUE),
        area("augment", 550, actions("setitem", levels.COMMON_KEYS, "augment"), INDEX, VALUE),
        area(
            "masked.fill",
            400,
            actions("masked_fill"),
            MASK,
            VALUE,
            pairing=levels.PAIRINGS,
            value_form=("scalar", "zero-d"),
        ),
        area("masked.select", 400, actions("masked_select"), MASK, pairing=levels.PAIRINGS),
        area(
            "masked.scatter", 400, actions("masked_scatter"), MASK, VALUE, pairing=levels.PAIRINGS
        ),
        area(
            "nonzero",
            400,
            actions("nonzero"),
            mask=levels.MASKS,
            dtype=(*levels.DTYPES, *["bool"] * 5),
        ),
        designed(
            "function.plain",
            cross(400, levels.AXIS_READS, SOURCE, INDEX, PLAIN),
            cross(550, levels.AXIS_WRITES, SOURCE, INDEX, VALUE, PLAIN),
        ),
        area("tile", 350, actions("tile", "same same fewer more"), repetitions=levels.REPETITIONS),
        area(
            "repeat",
            550,
            actions("repeat", "axis axis axis flat"),
            INDEX,
            index_form=("vector", "vector", "vector", "row", "row", "single", "zero-d"),
        ),
        area("coords.gather", 400, actions("gather_nd"), INDEX, index_form=_FORMS_OR_INTEGER),
        area(
            "coords.scatter", 400, actions("scatter_nd"), INDEX, VALUE, index_form=_FORMS_OR_INTEGER
        ),
        designed(
            "one-hot",
            cross(150, levels.ONE_HOTS, INDEX, index_form=_FORMS_OR_INTEGER),
            cross(75, levels.ONE_HOTS, stray=levels.STRAYS),
        ),
        designed(
            "simple.write",
            cross(300, _SIMPLE_WRITES, dtype=levels.DTYPES, **_SIMPLE, **_SIMPLE_VALUES),
            cross(100, writes("s s s ss is si"), dtype=levels.DTYPES, **_SIMPLE, **_SIMPLE_VALUES),
        ),
        designed("simple.read", cross(200, _SIMPLE_READS, dtype=levels.DTYPES, **_SIMPLE)),
        structures("structure.read", "getitem"),
        structures("structure.write", "setitem"),
    ]


def features() -> list[Family]:
    """Levels that some framework lacks, or that leave little selected, across the operations."""
    backward = {"step": levels.BACKWARD_STEPS}
    narrow = {"index_dtype": levels.NARROW_INDEX_DTYPES}
    counted = (*levels.INDEXED_READS, *actions("repeat", "axis"), *actions("one_hot"))
    return [
        designed(
            "slice.backward-read", cross(400, reads(levels.SLICE_KEYS), SOURCE, BASIC, backward)
        ),
        designed(
            "slice.backward-write",
            cross(400, writes(levels.SLICE_KEYS), SOURCE, BASIC, VALUE, backward),
        ),
        designed(
            "slice.far",
            cross(
                150,
                (*reads("s si sa"), *writes("s si")),
                start=("far", "open", "inner"),
                stop=("far", "far", "open"),
                step=(None, 2, -1, 2**31, 2**32 + 1, 2**63 - 1, 100, -100),
            ),
        ),
        designed(
            "slice.nothing",
            cross(
                400,
                both("s si is ss sa ns"),
                start=("open", "open", "edge", "inner", "negative", "late"),
                step=(None, 1, 2, 3, -1, -2),
                value_form=("scalar", "scalar", "zero-d", "full", "single"),
                stop=("empty",),
            ),
        ),
        designed(
            "slice.any",
            cross(
                400,
                both("s si is ss sa as sm ns"),
                start=("any",),
                step=(None, 1, 2, 3, -1, -1, -1, -2, -3),
            ),
        ),
        designed("index-dtype.read", cross(400, counted, SOURCE, INDEX, narrow)),
        designed(
            "index-dtype.write", cross(400, levels.INDEXED_WRITES, SOURCE, INDEX, VALUE, narrow)
        ),
        designed("cast.array", cross(400, _SETS, SOURCE, VALUE, value_dtype=levels.DTYPES)),
        designed(
            "place.index",
            cross(
                400,
                (
                    *levels.INDEXED_READS,
                    *reads("F m sm"),
                    *writes("a aa sa F m z"),
                    *levels.WRITE_FUNCTIONS[1:3],
                    *actions("repeat", "axis"),
                ),
                index_place=levels.ELSEWHERE,
            ),
        ),
        designed(
            "place.list",
            cross(
                400,
                both("a a a aa sa asa ia F sm"),
                index_place=("python",),
                index_layout=("contiguous",),
            ),
        ),
        designed("place.value", cross(400, _SETS, SOURCE, VALUE, value_place=levels.ELSEWHERE)),
        designed(
            "overlap",
            cross(
                400,
                (*writes("s s s"), *actions("setitem", "s", "augment")),
                overlap=levels.OVERLAPS,
            ),
        ),
        designed(
            "rank.high",
            cross(
                550,
                (*_EVERYTHING, *both("aaaa sisis a:a:a W")),
                rank=(5, 6, 7, 8),
            ),
        ),
        designed(
            "rank.zero",
            cross(
                150,
                (
                    *reads("- e n ne b nn"),
                    *writes("- e n b"),
                    *actions("take", "flat"),
                    *actions("put", "flat"),
                    *actions("masked_select"),
                    *levels.MASKED_WRITES,
                    *actions("nonzero"),
                    *levels.TILINGS[2:],
                ),
                rank=(0,),
                padding=("none",),
            ),
        ),
        designed(
            "zero-d.index",
            cross(
                400,
                (*reads("z z zz zs sz za zi b bs"), *writes("z z zz zs sz za b")),
                SOURCE,
                integer=levels.INTEGERS,
            ),
        ),
        designed(
            "empty",
            cross(400, _EVERYTHING, geometry=("empty",)),
            cross(
                150,
                (*levels.INDEXED, *levels.TILINGS * 2),
                index_form=("empty",),
            ),
            cross(
                150,
                both(levels.SLICE_KEYS),
                stop=("empty",),
                step=(*levels.STEPS, -1, -2),
            ),
        ),
        designed(
            "broadcast-target",
            cross(
                75, levels.WRITES, layout=("broadcast", "broadcast-last"), flaw=("shared-target",)
            ),
        ),
        designed(
            "grad.read",
            cross(400, _DIFFERENTIABLE_READS, dtype=levels.FLOATS, grad=("x",), data=("count",)),
        ),
        designed(
            "grad.write",
            cross(
                150,
                levels.WRITES,
                dtype=levels.FLOATS,
                grad=("x",),
                data=("count",),
                value_data=("count",),
            ),
            cross(
                150,
                levels.WRITES,
                dtype=levels.FLOATS,
                grad=("value",),
                data=("count",),
                value_data=("count",),
                entries=("scattered", "negative", "signed", "descending"),
                index_form=("vector", "single", "as-long"),
                index_layout=levels.TARGET_LAYOUTS,
            ),
        ),
        designed(
            "host-reads",
            cross(
                75,
                _BULK,
                DENSE,
                host_reads=(True,),
                rank=(1, 2, 3),
                geometry=("unequal",),
                data=("count",),
                entries=("scattered", "drawn"),
                value_form=("scalar", "zero-d"),
            ),
        ),
        designed("repeatable", cross(75, _EVERYTHING, runs=(3,))),
    ]
