"""Boolean arrays that select."""

from functools import lru_cache
from math import prod

import numpy as np

from indexspec.corpus.build.data import Contents
from indexspec.corpus.build.indices import LONGEST_PATTERN, placed
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Array, Coins, Shape, Spots
from indexspec.model.contents import contents, slab_shape

_PERCENT = {"half": 50, "sparse": 10, "dense": 90}


def mask_array(traits: Traits, shape: Shape, dice: Dice) -> Array:
    dtype, layout, place = placed("bool", traits.index_layout, traits.index_place, shape)
    if dtype != "bool":
        place = "device"
    slab = slab_shape(shape, layout)
    values = truths(traits.mask, prod(slab), slab[-1] if slab else 1, traits.seed + dice.below(4))
    return Array("bool", shape, values, layout, place)


def mask_with(traits: Traits, shape: Shape, count: int, dice: Dice) -> Array:
    """A mask with exactly `count` true elements, to go beside another."""
    size = prod(shape)
    layout = "contiguous" if traits.index_layout.startswith("broadcast") else traits.index_layout
    first = (traits.seed + dice.below(size)) % max(1, size)
    gap = 1 + dice.below(max(1, size // max(1, count)))
    spots = sorted((first + k * gap) % size for k in range(count))
    return Array("bool", shape, Spots(tuple(spots)), layout)


def true_count(mask: Array) -> int:
    return int(np.count_nonzero(contents(mask)))


@lru_cache(maxsize=8192)
def truths(pattern: str, size: int, row: int, seed: int) -> Contents:
    """A mask's values in this pattern. Some are true unless the pattern is "none"."""
    dice = Dice(seed * 1009 + size)
    match pattern:
        case _ if pattern == "none" or not size:
            return Coins(0, seed)
        case _ if pattern == "all" or size == 1:
            return Coins(100, seed)
        case "first":
            return Spots((0,))
        case "last":
            return Spots((size - 1,))
        case "few":
            spots = {dice.below(size) for _ in range(1 + dice.below(3))}
            ends = {dice.below(2), size - 2, size - 1} if size > 48 else set()
            return Spots(tuple(sorted(spots | ends)))
        case "alternate":
            return dice.pick(((True, False), (False, True)))
        case "half" | "sparse" | "dense" if size > 48:
            return Coins(_PERCENT[pattern], seed)
    if size > LONGEST_PATTERN:
        size, row = LONGEST_PATTERN, 1100
    cut = dice.below(size - 1)
    match pattern:
        case "prefix":
            made = [True] * (cut + 1) + [False] * (size - cut - 1)
        case "suffix":
            made = [False] * (cut + 1) + [True] * (size - cut - 1)
        case "all-but-one":
            made = [True] * size
            made[dice.pick((0, -1, cut))] = False
        case "rows":
            first = cut // row % 2 == 0
            made = (([first] * row + [not first] * row) * (size // row // 2 + 1))[:size]
        case _:
            made = [dice.below(100) < _PERCENT[pattern] for _ in range(size)]
            made[dice.below(size)] = True
    return tuple(made)
