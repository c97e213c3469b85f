"""The levels of each trait. A level that is listed twice is drawn twice as often."""

from indexspec.corpus.build.traits import Action
from indexspec.model.case import LAYOUTS as EVERY_LAYOUT
from indexspec.model.operations import Combine, Op

# Where a covering array has too few symbols for every dtype, the first ones share with the last.
DTYPES = (
    *("uint16", "uint32", "int16", "float64", "complex64", "int8", "uint8", "bfloat16"),
    *("float16", "int32", "bool", "int64", "float32", "uint64", "complex128", "float32", "int64"),
)
# A family with one case for each structure cannot spare any to a dtype that some backend lacks.
COMMON_DTYPES = ("float32", "int32", "int64", "float16", "int8", "uint8", "int16")
FLOATS = ("float32", "float64", "float16", "bfloat16")
# Counting values name their origin; the others change on any trip through another type.
DATA = ("count", "count", "negative", "wide", "wide", "edges", "edges", "nans")
VALUE_DATA = (*DATA, "count", "zeros")

LAYOUTS = (*EVERY_LAYOUT, *["contiguous"] * 4, "transposed", "offset")
TARGET_LAYOUTS = tuple(layout for layout in LAYOUTS if not layout.startswith("broadcast"))
OPERAND_LAYOUTS = (*EVERY_LAYOUT, *["contiguous"] * 5, "transposed")
RANKS = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6)
AXES = (0, 0, 1, 2, 3, -1, -1, -2)
GEOMETRIES = (
    *("unequal", "unequal", "unequal", "unequal", "unequal", "equal", "equal", "pair"),
    *("one-first", "one-last", "one-anywhere", "ones", "roomy", "roomy"),
)
# How a key passes over the axes that it does not address.
PADDINGS = ("omitted", "omitted", "colons", "ellipsis")

INTEGERS = ("inner", "inner", "first", "last", "minus-one", "negative", "minus-length")
# "edge" spells out the default; "late" is near the end, and "tail" the same counted from the end.
_BOUNDS = ("open", "open", "edge", "inner", "inner", "middle", "negative", "beyond")
STARTS = (*_BOUNDS, "open", "late", "tail")
STOPS = (*_BOUNDS, "open", "open", "negative", "single")
STEPS = (None, None, None, None, 1, 2, 2, 2, 3, 3, 4, 5, 7, 8)
BACKWARD_STEPS = (-1, -1, -1, -2, -2, -3, -4, -5)

# Every framework takes these two, so the main families keep to them.
INDEX_DTYPES = ("int64", "int32")
NARROW_INDEX_DTYPES = ("int8", "uint8", "int16", "uint16", "uint32", "uint64")
ELSEWHERE = ("python", "python", "numpy", "numpy", "host")
INDEX_FORMS = (
    *("vector", "vector", "vector", "single", "as-long", "longer"),
    *("matrix", "matrix", "column", "row", "cube"),
)
ENTRIES = (
    *("scattered", "scattered", "drawn", "negative", "signed", "signed", "one-negative", "ends"),
    *("ascending", "descending", "run", "nearly-run", "sorted-repeats", "repeats", "constant"),
    *("progression", "drawn"),
)
FORWARD_ENTRIES = tuple(
    entries
    for entries in ENTRIES
    if entries not in ("negative", "signed", "one-negative", "ends", "repeats")
)
# How an index array's shape relates to those of the arrays, or the source, beside it.
PAIRINGS = ("same", "same", "same", "same", "outer", "inner", "one", "lower", "mesh")
MASKS = (
    *("half", "half", "half", "sparse", "dense", "all", "none", "first", "last", "few"),
    *("all-but-one", "alternate", "prefix", "suffix", "rows"),
)
STRAYS = ("end", "end", "past", "before", "before", "well-before", "far", "wraps")

VALUE_FORMS = (
    *("full", "full", "full", "full", "scalar", "scalar", "zero-d", "single", "trailing"),
    *("row", "column", "some-ones", "leading-ones"),
)
OVERLAPS = (
    *("forward", "backward", "reverse", "spread", "compact", "interleave"),
    *("broadcast", "crossing", "column", "mask", "array", "array", "index"),
)
# Which of tile's repetitions are more than one.
REPETITIONS = ("several", "several", "several", "one", "one", "equal", "none")

# What is long: the addressed axis, the index, both, the first or last axis, or the whole source
# and the selection. Some families also have "source", the whole source under a short index, and
# "plane", the addressed axis and the one before it.
EXTENTS = ("axis", "count", "both", "both", "first", "last", "total", "total")


def actions(op: Op, keys: str = "", combine: Combine = "replace") -> tuple[Action, ...]:
    """An action for each key, where `keys` is separated by spaces and `-` is the empty key."""
    return tuple(Action(op, key.strip("-"), combine) for key in (keys or "-").split())


def reads(keys: str) -> tuple[Action, ...]:
    return actions("getitem", keys)


def writes(keys: str) -> tuple[Action, ...]:
    return actions("setitem", keys)


def both(keys: str) -> tuple[Action, ...]:
    return (*reads(keys), *writes(keys))


BASIC_KEYS = "i s s ii is si ss sss iii ns sn in nis i:s s:i ies sei"
SLICE_KEYS = "s s s ss is si sss ns ses sa as asa sm"
ARRAY_KEYS = "a a a a aa aa aaa"
MASK_KEYS = "F F F m m M M W"
MIXED_KEYS = "sa as ia ai a:a asa isa asi i:a saa aas aea ana na an iai sasa aia sas za aei"
MIXED_MASK_KEYS = "sm ms im mi ma am mm Mi iM sM Ms m:a msi ism nm mn eM Ma mem"
COMMON_KEYS = "i s si a a aa sa asa ia F m"

READ_FUNCTIONS = (
    *actions("take", "axis axis flat"),
    *actions("take_along_axis", "axis axis"),
    *actions("gather_nd"),
)
WRITE_FUNCTIONS = (
    *actions("put", "axis flat"),
    *actions("put_along_axis", "axis axis"),
    *actions("scatter_nd"),
)
ACCUMULATING_FUNCTIONS = tuple(a._replace(combine="accumulate") for a in WRITE_FUNCTIONS)
AXIS_READS = (*actions("take", "axis"), *actions("take_along_axis", "axis"))
AXIS_WRITES = tuple(
    Action(op, "axis", combine)
    for op in ("put", "put_along_axis")
    for combine in ("replace", "accumulate")
)
MASKED_WRITES = (*actions("masked_fill"), *actions("masked_scatter"))
ONE_HOTS = (*actions("one_hot", "- -"), *actions("one_hot_select"), *actions("one_hot_map"))
TILINGS = (*actions("tile", "same fewer more"), *actions("repeat", "axis flat"))

INDEXED_READS = (*reads("a a aa sa asa ia z"), *READ_FUNCTIONS)
INDEXED_WRITES = (
    *writes("a a aa sa asa z"),
    *actions("setitem", "a aa", "accumulate"),
    *actions("setitem", "a", "augment"),
    *WRITE_FUNCTIONS,
    *ACCUMULATING_FUNCTIONS[1:3],
)
INDEXED = (*INDEXED_READS, *INDEXED_WRITES)
READS = (
    *reads(COMMON_KEYS),
    *READ_FUNCTIONS,
    *actions("masked_select"),
    *actions("nonzero"),
    *TILINGS,
)
WRITES = (
    *writes(COMMON_KEYS),
    *actions("setitem", "a aa", "accumulate"),
    *actions("setitem", "a s F", "augment"),
    *WRITE_FUNCTIONS,
    *ACCUMULATING_FUNCTIONS[::2],
    *MASKED_WRITES,
)

# What a program does with its main call; see `templates`.
READ_TEMPLATES = ("fused", "fused", "fused", "kept", "written-result", "called-twice")
WRITE_TEMPLATES = (
    *("fused", "view-written", "base-written", "kept", "copied-back", "own-value"),
    *("own-value", "rewritten", "value-kept", "written-result", "view-written", "rewritten"),
)
INDEX_TEMPLATES = ("computed-index", "computed-index", "own-index", "index-twice")
# The steps that lead to the array that is indexed, and the one that follows the call.
BEFORE = (
    *("", "scale", "reshape", "transpose", "flip", "slice", "row", "gather", "newaxis", "copy"),
    *("scale reshape", "scale transpose", "transpose reshape"),
)
AFTER = (
    "",
    "",
    "scale",
    "reshape",
    "transpose",
    "flip",
    "slice",
    "row",
    "gather",
    "newaxis",
    "sum",
)
MAPPED = ("x", "i", "v", "xi", "xv", "iv", "xiv")
BATCH_AXES = (0, 0, 1, 1, 2, 8)
