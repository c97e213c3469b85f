"""Families in which the features meet that the catalogue keeps apart.

A framework that lacks one of them loses many of these cases, which is why the others exist. The
families `even.*` give rare levels as many cases as common ones, so that triples of them occur.
"""

from indexspec.corpus.build import levels
from indexspec.corpus.build.levels import actions, reads, writes
from indexspec.corpus.design.crossing import cross
from indexspec.corpus.design.family import Factors, Family, designed
from indexspec.model.case import LAYOUTS
from indexspec.model.dtypes import PLAIN_DTYPES

_INDEXING: Factors = {
    "index_dtype": (*levels.INDEX_DTYPES * 3, *levels.NARROW_INDEX_DTYPES),
    "rank": (1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8),
    "layout": levels.LAYOUTS,
    "dtype": levels.DTYPES,
    "index_layout": levels.OPERAND_LAYOUTS,
    "index_place": (*["device"] * 13, *levels.ELSEWHERE),
    "index_form": (*levels.INDEX_FORMS, "zero-d", "empty"),
    "step": (*levels.STEPS, *levels.BACKWARD_STEPS),
    "geometry": (*levels.GEOMETRIES * 2, "empty"),
    "stop": (*levels.STOPS, "beyond", "empty"),
    # Past the range of the narrowest indices, at hardly more than the cost of a small case.
    "length": (*[0] * 8, 200, 300),
}
_WRITING: Factors = {
    "value_dtype": (*[None] * 25, *levels.DTYPES),
    "value_place": (*["device"] * 15, *levels.ELSEWHERE),
}
_KEYS = (
    "a a a a aa aa aa aaa aaa sa sa as as asa ia ai isa saa aas ana "
    "z z zi iz zs sz za az zsa m m F M sm ms ma am mi sb ba"
)
_BESIDE_MASKS = (*reads("mz zm Mz ma Ma ima ami mza"), *writes("mz ma ima sm"))
_ADDING = actions("setitem", "a a a aa aa sa as asa ia za ma am m", "accumulate")
# Only keys like these bring a step, a negative index or an addition to a mask or a slice.
_MASK_AND_MORE = "sm ms sma mas msi sM Ms ma am Ma nms mna mia isM"
_JOINED_SLICES = (
    *actions("setitem", "s si is ns ss", "accumulate"),
    *actions("setitem", "s si is ns ss", "augment"),
)
_JOINED_MASKS = (
    *writes(_MASK_AND_MORE),
    *actions("setitem", "sm ms ma sM Ms nm sma", "accumulate"),
    *actions("setitem", "sm ms ma sM Ms nm sma", "augment"),
)
_LONG_READS = (*reads("sma Ms mia isn"), *levels.AXIS_READS * 2)
_ANY_INDEX = ("zero-d", "vector", "matrix", "cube")
# Each level as often as any other, on arrays with enough axes for every layout to differ.
_EVEN: Factors = {
    "layout": LAYOUTS,
    "index_layout": LAYOUTS,
    "value_layout": LAYOUTS,
    "dtype": PLAIN_DTYPES,
    "rank": (1, 2, 2, 3, 3, 4, 5),
    "step": (None, 2, 2, 3, 3, -1, -2),
    "length": (0, 0, 0, 0, 0, 300, 4099),
    "geometry": ("unequal", "roomy", "roomy", "one-anywhere"),
    "index_form": ("vector", "single", "matrix", "cube"),
    "mask": ("half", "half", "dense", "all", "none"),
    "entries": ("scattered", "signed", "repeats", "negative"),
    "integer": ("inner", "negative"),
    "value_form": ("full", "full", "full", "trailing", "some-ones", "scalar", "zero-d"),
}


def families() -> list[Family]:
    writing = (*levels.WRITE_FUNCTIONS, *actions("put_along_axis", "axis"))
    return [
        designed("mingled.read", cross(1200, reads(_KEYS), _INDEXING)),
        designed("mingled.write", cross(1200, writes(_KEYS), _WRITING, _INDEXING)),
        designed("mingled.mask", cross(400, _BESIDE_MASKS, _INDEXING, length=(0, 0, 300, 4099))),
        designed("mingled.take", cross(550, levels.READ_FUNCTIONS[:5], _INDEXING)),
        designed("mingled.put", cross(400, writing, _WRITING, _INDEXING)),
        designed("mingled.accumulate", cross(400, _ADDING, _INDEXING)),
        designed("even.mask-read", cross(1200, reads(_MASK_AND_MORE), _EVEN)),
        designed("even.mask-write", cross(1700, _JOINED_MASKS, _EVEN)),
        designed("even.slice-write", cross(700, _JOINED_SLICES, _EVEN)),
        designed("even.read", cross(700, reads("nsa ias sna nis isn ss"), _EVEN)),
        designed(
            "even.take",
            cross(1150, actions("take", "axis"), _EVEN, index_form=_ANY_INDEX),
            cross(1150, actions("take_along_axis", "axis axis axis flat"), _EVEN),
        ),
        designed(
            "even.long",
            cross(700, _LONG_READS, _EVEN, length=(66_000,), extent=("total",)),
            first_tier="standard",
        ),
    ]
