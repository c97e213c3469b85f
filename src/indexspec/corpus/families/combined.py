"""Families in which the features meet that the catalogue keeps apart.

A framework that lacks one of them loses many of these cases, which is why the others exist.
"""

from indexspec.corpus.build import levels
from indexspec.corpus.build.levels import actions, reads, writes
from indexspec.corpus.design.crossing import cross
from indexspec.corpus.design.family import Factors, Family, designed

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


def families() -> list[Family]:
    writing = (*levels.WRITE_FUNCTIONS, *actions("put_along_axis", "axis"))
    return [
        designed("mingled.read", cross(17, reads(_KEYS), _INDEXING)),
        designed("mingled.write", cross(17, writes(_KEYS), _WRITING, _INDEXING)),
        designed("mingled.mask", cross(11, _BESIDE_MASKS, _INDEXING, length=(0, 0, 300, 4099))),
        designed("mingled.take", cross(13, levels.READ_FUNCTIONS[:5], _INDEXING)),
        designed("mingled.put", cross(11, writing, _WRITING, _INDEXING)),
        designed("mingled.accumulate", cross(11, _ADDING, _INDEXING)),
    ]
