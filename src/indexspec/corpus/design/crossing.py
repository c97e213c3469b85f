"""Groups of traits, and the designs that cross them."""

from collections.abc import Sequence
from typing import Any

from indexspec.corpus.build import levels
from indexspec.corpus.build.traits import Action
from indexspec.corpus.design.family import Design, Factors, Family, designed

SOURCE: Factors = {
    "dtype": levels.DTYPES,
    "layout": levels.LAYOUTS,
    "rank": levels.RANKS,
    "axis": levels.AXES,
    "geometry": levels.GEOMETRIES,
}
BASIC: Factors = {
    "step": levels.STEPS,
    "start": levels.STARTS,
    "stop": levels.STOPS,
    "integer": levels.INTEGERS,
}
INDEX: Factors = {
    "index_layout": levels.OPERAND_LAYOUTS,
    "entries": levels.ENTRIES,
    "index_form": levels.INDEX_FORMS,
    "index_dtype": levels.INDEX_DTYPES,
    "pairing": levels.PAIRINGS,
}
MASK: Factors = {"mask": levels.MASKS, "index_layout": levels.OPERAND_LAYOUTS}
VALUE: Factors = {
    "layout": levels.TARGET_LAYOUTS,
    "value_form": levels.VALUE_FORMS,
    "value_layout": levels.OPERAND_LAYOUTS,
    "value_data": levels.VALUE_DATA,
}
# A design puts first the traits that it is about. Every other trait still varies behind them.
REST: Factors = {
    **SOURCE,
    "data": levels.DATA,
    **INDEX,
    **MASK,
    **BASIC,
    **{trait: VALUE[trait] for trait in ("value_form", "value_layout", "value_data")},
    "padding": levels.PADDINGS,
}
# Some frameworks document their functions for no other operands than these.
PLAIN: Factors = {
    "index_dtype": ("int64",),
    "index_form": ("vector", "vector", "vector", "single", "as-long", "longer"),
    "entries": levels.FORWARD_ENTRIES,
    "pairing": ("same",),
    "value_form": ("full", "full", "full", "scalar"),
}
# Fast paths are taken when every operand is dense, which crossed layouts would make rare.
DENSE: Factors = dict.fromkeys(("layout", "index_layout", "value_layout"), ("contiguous",))


def cross(size: int, action: Sequence[Action], *groups: Factors, **traits: Sequence[Any]) -> Design:
    factors: dict[str, Sequence[Any]] = {"action": action, **traits}
    for group in groups:
        factors |= group
    factors |= traits
    return Design(size, factors | {t: v for t, v in REST.items() if t not in factors})


def area(
    name: str, size: int, action: Sequence[Action], *groups: Factors, **traits: Sequence[Any]
) -> Family:
    """One operation crossed with everything, and then again on dense operands alone."""
    dense = cross(75, action, SOURCE, *groups, DENSE, **traits)
    return designed(name, cross(size, action, SOURCE, *groups, **traits), dense)
