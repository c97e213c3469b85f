"""The shape of the source."""

from functools import lru_cache
from math import prod

from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Shape

_LENGTHS = {
    1: (2, 3, 4, 5, 6, 7, 8, 9, 10, 12),
    2: (2, 3, 4, 5, 6, 7, 8),
    3: (2, 3, 4, 5, 6),
    4: (2, 3, 4, 5),
    5: (2, 2, 3, 3, 4),
}
_HIGH_RANK = (2, 2, 2, 2, 2, 2, 3, 3)
_ROOMY = (8, 9, 11, 12, 13, 16, 17, 20, 24, 32, 33)


def source_shape(traits: Traits, rank: int, axis: int, dice: Dice) -> list[int]:
    """The shape of x, for an operation that addresses `axis`."""
    if not rank:
        return []
    if traits.length:
        return _long(traits, rank, axis, dice)
    shape = list(_unequal(rank, dice.below(120)))
    match traits.geometry:
        case "equal":
            shape = [shape[0] if rank < 4 else 2 if rank > 5 else min(shape[0], 3)] * rank
        case "pair":
            shape[(axis + 1 + dice.below(max(1, rank - 1))) % rank] = shape[axis]
        case "one-first":
            shape[0] = 1
        case "one-last":
            shape[-1] = 1
        case "one-anywhere":
            shape[dice.below(rank)] = 1
        case "ones":
            kept = dice.pick((axis, axis, dice.below(rank), -1))
            shape = [n if place == kept else 1 for place, n in enumerate(shape)]
        case "roomy":
            shape = [min(n, 3 if rank < 5 else 2) for n in shape] if rank > 2 else shape
            shape[dice.pick((axis, -1, dice.below(rank)))] = dice.pick(_ROOMY)
        case "empty":
            shape[dice.below(rank)] = 0
    return shape


@lru_cache(maxsize=1024)
def _unequal(rank: int, choice: int) -> Shape:
    return tuple(Dice(choice).shuffled(_LENGTHS.get(rank, _HIGH_RANK))[:rank])


def _long(traits: Traits, rank: int, axis: int, dice: Dice) -> list[int]:
    length = traits.length
    if traits.extent in ("total", "source"):
        return _balanced(length, rank, dice)
    if traits.extent == "plane":
        shape = [2] * rank
        shape[axis - 1] = length + dice.pick((0, 1, 3, 16))
        shape[axis] = length
        return shape
    shape = list(_unequal(max(rank, 4), dice.below(120))[:rank])
    long = {"first": 0, "last": rank - 1}.get(traits.extent, axis)
    # The other axes multiply the cost, so they give way as the long one grows.
    room = 24 if length < 400 else 8 if length < 12_000 else 4 if length < 100_000 else 2
    others = dice.shuffled([place for place in range(rank) if place != long])
    for limit in (3, 2, 1):
        for place in others:
            if prod(shape) > room * shape[long]:
                shape[place] = min(shape[place], limit)
    if others and traits.geometry == "one-anywhere":
        shape[others[0]] = 1
    elif others and traits.geometry == "roomy" and length < 5000:
        shape = [min(n, 2) for n in shape]
        shape[others[0]] = dice.pick(_ROOMY)
    if traits.extent != "count":
        shape[long] = length
    elif dice.below(2):
        shape[long] = dice.pick(_ROOMY)
    return shape


def _balanced(size: int, rank: int, dice: Dice) -> list[int]:
    """Axes of like length that hold `size` elements: exactly, if that is a power of two."""
    if size & (size - 1):
        side = max(2, round(size ** (1 / rank)))
        shape = [max(2, side - dice.below(3)) for _ in range(rank - 1)]
    else:
        shape = [2 ** max(1, (size.bit_length() - 1) // rank)] * (rank - 1)
    return dice.shuffled([*shape, -(-size // prod(shape))])


def index_shape(traits: Traits, length: int, dice: Dice) -> Shape:
    """The shape of an index array for an axis of this length."""
    form = traits.index_form
    if form == "empty" or not length:
        return dice.pick(((0,), (0,), (0, 2), (2, 0)))
    if form == "two":
        return (2,)
    if traits.length and traits.extent in ("count", "both", "total", "plane"):
        count = length if traits.extent == "total" else traits.length
        match form:
            case "matrix" | "cube" if traits.extent != "total":
                return dice.pick(((-(-count // 2), 2), (3, -(-count // 3))))
            case "column":
                return (count, 1)
            case "single" if traits.extent == "total" and length < traits.length:
                return (1,)
        return (count,)
    few = 2 + dice.below(4) + (3 if traits.length else 0)
    match form:
        case "zero-d":
            return ()
        case "single":
            return dice.pick(((1,), (1,), (1, 1)))
        case "as-long" if length < 400:
            return (length,)
        case "longer" if length < 400:
            return (length + 1 + dice.below(9),)
        case "matrix":
            return dice.pick(((2, 3), (3, 2), (2, 2), (3, 3), (2, 4), (4, 3)))
        case "column":
            return (few, 1)
        case "row":
            return (1, few)
        case "cube":
            return dice.pick(((2, 3, 2), (2, 1, 3), (3, 2, 2), (2, 2, 2), (2, 1, 2, 2)))
    return (few,)
