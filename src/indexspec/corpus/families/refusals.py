"""Cases to refuse, or to treat as the backend's profile says."""

from indexspec.corpus.build import levels
from indexspec.corpus.build.levels import actions, both, reads, writes
from indexspec.corpus.design.crossing import SOURCE, VALUE, cross
from indexspec.corpus.design.family import Factors, Family, designed
from indexspec.corpus.families.sizes import sized

_STRAYS: Factors = {
    "stray": levels.STRAYS,
    "index_dtype": (*levels.INDEX_DTYPES * 4, *levels.NARROW_INDEX_DTYPES),
}
_MODES: Factors = {"mode": ("nearest", "other"), "stray": (*levels.STRAYS[:-1], "well-before", "")}
_ONE_POSITION: Factors = {
    "index_form": ("zero-d", "zero-d", "single"),
    "entries": ("negative", "drawn"),
    "stray": ("", "", "end", "well-before"),
}
# A kernel that checks its indices by blocks can miss a later block, or the last partial one.
_LONG_INDEX: Factors = {"extent": ("count", "both", "both", "axis")}
_LENGTHS = (33, 70, 130, 300, 300, 1100, 1100, 4099)

_MODED_KEYS = (*both("a aa sa i"), *actions("setitem", "a", "accumulate"))
_MODED_FUNCTIONS = (*actions("take", "axis axis axis flat"), *actions("put", "flat"))
_ALONGS = (*actions("take_along_axis", "axis"), *actions("put_along_axis", "axis"))
_TAKES = (*actions("take", "axis"), *actions("put", "axis"), *_ALONGS)
_MASKEDS = (*actions("masked_select"), *levels.MASKED_WRITES)
_MISSHAPEN = ("longer", "shorter", "one-long", "swapped", "flattened", "deeper")


def _out_of_range() -> list[Family]:
    forms = (*levels.INDEX_FORMS, "zero-d")
    return [
        designed(
            "bounds.read",
            cross(550, (*levels.INDEXED_READS, *reads("aa i ii si")), _STRAYS, SOURCE),
        ),
        designed(
            "bounds.write",
            cross(550, (*levels.INDEXED_WRITES, *writes("aa i ii si")), _STRAYS, SOURCE, VALUE),
        ),
        designed(
            "bounds.mode",
            cross(550, _MODED_FUNCTIONS, _STRAYS, _MODES, SOURCE, index_form=forms),
            cross(75, _MODED_FUNCTIONS, _MODES, _ONE_POSITION),
            cross(150, _MODED_KEYS, _STRAYS, _MODES, SOURCE),
            sized(150, _MODED_FUNCTIONS, _LENGTHS, **_MODES, **_LONG_INDEX),
        ),
        designed(
            "bounds.long",
            sized(
                400,
                (*both("a a a aa sa"), *levels.READ_FUNCTIONS, *levels.WRITE_FUNCTIONS),
                _LENGTHS,
                **_STRAYS,
                **_LONG_INDEX,
            ),
        ),
        designed(
            "bounds.empty",
            cross(75, levels.INDEXED, _STRAYS, geometry=("empty",)),
            cross(27, _MODED_FUNCTIONS, _STRAYS, _MODES, geometry=("empty",)),
            cross(27, both("im mi is si"), stray=levels.STRAYS, mask=("none",), stop=("empty",)),
        ),
    ]


def _invalid() -> list[Family]:
    unfit = {"flaw": ("value",), "value_form": ("full", "full", "trailing")}
    return [
        designed(
            "invalid.key",
            cross(75, both(levels.COMMON_KEYS), flaw=("too-many", "too-many", "two-ellipses")),
            cross(27, both("s si sa"), flaw=("zero-step", "float-bound")),
            cross(150, both("F F m M sm sM aa asa ma"), flaw=_MISSHAPEN),
            sized(75, both("F m sm aa"), _LENGTHS, flaw=_MISSHAPEN),
        ),
        designed(
            "invalid.index-type",
            cross(
                75,
                (*both("a sa aa"), *_TAKES),
                flaw=("float32", "float32", "float64", "float16", "complex64", "python-float"),
            ),
            cross(27, _TAKES, flaw=("bool",)),
            cross(27, _MASKEDS, flaw=("uint8", "int64", "float32")),
        ),
        designed(
            "invalid.value",
            cross(400, levels.WRITES, unfit, mask=(*levels.MASKS, "none", "none", "all")),
            sized(75, writes("s a aa F F m"), _LENGTHS, **unfit),
        ),
        designed(
            "invalid.function",
            cross(27, (*_TAKES, *actions("repeat", "axis")), flaw=("axis",)),
            cross(
                150, (*_ALONGS, *_ALONGS, *_MASKEDS, *actions("repeat", "axis")), flaw=_MISSHAPEN
            ),
            cross(27, levels.TILINGS, flaw=("negative",), geometry=("unequal", "unequal", "empty")),
        ),
    ]


def families() -> list[Family]:
    return [*_out_of_range(), *_invalid()]
