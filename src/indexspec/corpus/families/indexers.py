"""Keys given to `oindex` and `vindex`."""

from indexspec.corpus.build import levels
from indexspec.corpus.design.crossing import BASIC, INDEX, MASK, SOURCE, VALUE, cross
from indexspec.corpus.design.family import Factors, Family, designed
from indexspec.model.operations import KEYED

_KEYS = {
    "oindex": "a aa aa aaa as sa ia ai i:a asa a:a m mm am ma ms im mim M Ma na aea s is",
    "vindex": "a aa aa aaa ia ai aia F F m am sa as saa aas asa i:a sm na ea s",
}
# Chunked stores take only a vector for each axis, so most rows have those.
_VECTORS: Factors = {"index_form": ("vector", "vector", "vector", "single", "as-long", "longer")}
_WHOLE_KEYS: Factors = {"rank": (0,), "padding": ("none",)}


def families() -> list[Family]:
    made = []
    for indexer, keys in _KEYS.items():
        read, write = (levels.actions(op, keys) for op in KEYED[indexer])
        for name, actions, value in (("read", read, {}), ("write", write, VALUE)):
            family = designed(
                f"{indexer}.{name}",
                cross(200, actions, SOURCE, INDEX, value, MASK, BASIC),
                cross(200, actions, INDEX, value, _VECTORS, _WHOLE_KEYS),
                cross(75, actions, _VECTORS, _WHOLE_KEYS, index_dtype=levels.NARROW_INDEX_DTYPES),
            )
            made.append(family)
        strays = (
            cross(75, actions, _VECTORS, _WHOLE_KEYS, stray=levels.STRAYS)
            for actions in (read, write)
        )
        made.append(designed(f"bounds.{indexer}", *strays))
    return made
