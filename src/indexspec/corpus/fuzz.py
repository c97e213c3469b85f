"""Seeded random cases beyond the corpus, from the same builder."""

from collections.abc import Iterator

from indexspec.corpus import all_families
from indexspec.corpus.build import build, levels
from indexspec.corpus.build.drawing import DRAWERS
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Case

_LONGEST = 150_000
# Levels that the corpus keeps to families of their own. Here they meet everything else.
_RARE = {
    "step": levels.BACKWARD_STEPS,
    "index_dtype": levels.NARROW_INDEX_DTYPES,
    "index_place": ("python", "numpy", "host"),
    "value_place": ("python", "numpy", "host"),
    "value_dtype": levels.DTYPES,
    "rank": (5, 6, 7, 8),
}


def cases(seed: int) -> Iterator[Case]:
    """An endless stream that depends on `seed` alone."""
    dice = Dice(seed)
    designs = [design for family in all_families() for design in family.designs]
    # A design is drawn about as often as it has rows, so costly ones stay rare.
    urn = [design for design in designs for _ in range(-(-design.size // 25))]
    while True:
        design = dice.pick(urn)
        factors = {**design.factors, "action": design.each or design.factors["action"]}
        chosen = {trait: dice.pick(options) for trait, options in factors.items()}
        if length := min(chosen.get("length", 0), _LONGEST):
            chosen["length"] = length // 2 + dice.below(length)
        elif chosen["action"].op not in DRAWERS and not chosen.keys() & {
            "grad",
            "overlap",
            "host_reads",
            "template",
            "transform",
        }:
            chosen |= {t: dice.pick(options) for t, options in _RARE.items() if not dice.below(10)}
        yield build(Traits(**chosen, salt=dice.below(2**48), seed=dice.below(2**20)))
