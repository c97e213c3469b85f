"""Integers, slices and index arrays."""

from functools import lru_cache
from math import prod

import numpy as np

from indexspec.corpus.build.data import Contents
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Array, Count, Distinct, Drawn, Layout, Place, Shape, Slice
from indexspec.model.contents import contents, slab_shape
from indexspec.model.dtypes import DTYPES, KINDS, DType

WRITTEN_OUT = 320
# Patterns that no recipe makes are written out up to this length, and repeat beyond it.
LONGEST_PATTERN = 2591
_RANGES = {d: (int(np.iinfo(d).min), int(np.iinfo(d).max)) for d in DTYPES if KINDS[d] in "iu"}


def integer(level: str, length: int, dice: Dice) -> int:
    inner = _inner(length, dice)
    match level:
        case "first":
            return 0
        case "last":
            return length - 1
        case "minus-one":
            return -1
        case "minus-length":
            return -length
        case "negative":
            return -1 - inner if length > 1 else -1
    return inner


def _inner(length: int, dice: Dice) -> int:
    """A position past the first. On a long axis it is near the end, beyond the most thresholds."""
    return max(0, length - 1 - dice.below(min(max(length - 1, 1), 12)))


def stray(level: str, length: int, dice: Dice) -> int:
    match level:
        case "end":
            return length
        case "past":
            return length + 1 + dice.below(length + 1)
        case "before":
            return -length - 1
        case "well-before":
            return -length - 2 - dice.below(length + 1)
        case "far":
            return dice.pick((3, -3, 50, -50)) * (length + 1)
    # These land in range when cut down to a narrower type.
    wraps = [n for n in (2**8, 2**16, 2**32, -(2**32), 2**63 - 2**32) if abs(n) > 2 * length]
    return dice.pick(wraps) + dice.below(length)


def sliced(start: str, stop: str, step: int | None, length: int, dice: Dice) -> Slice:
    """A slice that selects something, unless `stop` is "empty" or `start` is "any"."""
    if start == "any":
        bounds = (None, *range(-length - 3, length + 3))
        return Slice(dice.pick(bounds), dice.pick(bounds), step)
    stride = abs(step or 1)
    slack = max(0, length - 1 - stride)
    skipped = min(slack, 1 + dice.below(3)) if start in ("inner", "negative") else 0
    if start in ("late", "tail"):
        skipped = max(0, length - 1 - dice.below(4) - (stride if stride < length // 2 else 0))
    elif start == "middle":
        skipped = length // 2
    dropped = (
        min(max(0, slack - skipped), 1 + dice.below(3)) if stop in ("inner", "negative") else 0
    )
    first, end = skipped, length - dropped
    if stop == "single":
        end = first + 1
    elif stop == "middle":
        end = first + (length - first + 1) // 2
    elif stop == "empty":
        end = max(0, first - dice.below(2))
    backward = step is not None and step < 0
    if backward:
        first, end = length - 1 - first, length - 1 - end
    beyond = length + 1 + dice.below(3)
    far = dice.pick((2**31 - 1, 2**31, 2**32 + 1, 2**63 - 1)) if "far" in (start, stop) else 0

    def bound(level: str, position: int, outward: int) -> int | None:
        if level == "open":
            return None
        if level in ("beyond", "far"):
            return outward * (beyond if level == "beyond" else far)
        if position < 0 or (level in ("negative", "tail") and position < length):
            return position - length
        return position

    ahead = -1 if backward else 1
    return Slice(bound(start, first, -ahead), bound(stop, end, ahead), step)


def index_array(
    traits: Traits, shape: Shape, length: int, dice: Dice, ordinal: int = 0, lead: bool = True
) -> Array:
    """Positions along an axis. Arrays beside the `lead` one of a key share only some traits."""
    dtype, layout, place = traits.index_dtype, traits.index_layout, traits.index_place
    entries = traits.entries
    if not lead:
        dtype = dice.pick((dtype, dtype, "int64", "int32"))
        layout = dice.pick((layout, "contiguous", "contiguous", "stepped"))
        place = dice.pick((place, "device"))
        entries = dice.pick((entries, entries, "scattered", "drawn"))
    dtype, layout, place = placed(dtype, layout, place, shape)
    count = prod(slab_shape(shape, layout))
    values = positions(entries, count, length, dtype, traits.seed + 7 * ordinal + dice.below(4))
    if traits.stray and lead and count:
        outside = stray(traits.stray, length, dice)
        # NumPy wraps by repeated subtraction, which takes for ever from the top of a wide type.
        outside = abs(outside) if traits.mode and KINDS[dtype] == "u" else outside
        values = _with_stray(values, count, dtype, outside, dice)
    return Array(dtype, shape, values, layout, place)


def placed(dtype: DType, layout: Layout, place: Place, shape: Shape) -> tuple[DType, Layout, Place]:
    """The dtype, layout and place that are possible: a list has no layout and no narrow dtype."""
    if place != "python":
        return dtype, layout, place
    if not shape or prod(shape) > 5000 or (0 in shape and len(shape) > 1):
        return dtype, layout, "device"
    return "bool" if dtype == "bool" and 0 not in shape else "int64", "contiguous", place


def holds(dtype: DType, position: int) -> bool:
    return _RANGES[dtype][0] <= position <= _RANGES[dtype][1]


def _with_stray(values: Contents, count: int, dtype: DType, outside: int, dice: Dice) -> Contents:
    low, high = _RANGES[dtype]
    if outside < 0 and not low:
        outside = high + 1 + max(outside, -99)
    listed = contents(Array(dtype, (min(count, 5000),), values)).tolist()
    for _ in range(dice.pick((1, 1, 1, 2))):
        listed[dice.pick((0, -1, dice.below(len(listed))))] = min(max(outside, low), high)
    return tuple(listed)


def positions(entries: str, count: int, length: int, dtype: DType, seed: int) -> Contents:
    if not count or not length:
        return (0,)
    low, high = _RANGES[dtype]
    return _positions(entries, count, min(length, high + 1), low < 0, seed)


@lru_cache(maxsize=16384)
def _positions(entries: str, count: int, span: int, signed: bool, seed: int) -> Contents:
    shift = span if signed else 0
    if entries == "progression":
        return _progression(min(count, LONGEST_PATTERN), span, seed)
    if entries in ("nearly-run", "sorted-repeats") and 48 < count <= LONGEST_PATTERN:
        return _nearly_consecutive(count, span, seed, in_order=entries == "sorted-repeats")
    if count > (48 if entries in ("scattered", "drawn", "negative", "signed") else WRITTEN_OUT):
        match entries:
            case "scattered" | "descending":
                return Distinct(0, span, seed)
            case "drawn":
                return Drawn(0, span, seed)
            case "negative":
                return Distinct(-shift, span - shift, seed)
            case "signed":
                return Drawn(-shift, span, seed)
            case "run" | "ascending" if count <= span:
                return Count(span - count)
        count = 61

    dice = Dice(seed * 1009 + count * 31 + span)
    spread = _spread(count, span, dice)
    match entries:
        case "drawn":
            made = [dice.pick(spread) if dice.below(2) else dice.below(span) for _ in spread]
        case "negative":
            made = [p - shift for p in spread]
        case "signed":
            made = [p - shift * ((k + seed) % 2) for k, p in enumerate(spread)]
        case "one-negative":
            made = spread
            made[dice.pick((0, -1, count // 2))] = -1 if signed else span - 1
        case "ascending" | "descending":
            made = sorted(spread, reverse=entries == "descending")
        case "nearly-run" if count > 2:
            return _nearly_consecutive(count, span, seed, in_order=count == 3 or seed % 2 == 0)
        case "run":
            first = dice.below(max(1, span - count + 1))
            made = [(first + k) % span for k in range(count)]
        case "sorted-repeats":
            made = sorted(spread[k // 2] for k in range(count))
        case "repeats":
            made = [*spread[:-1], spread[0] - shift * dice.below(2)]
        case "constant":
            made = [dice.pick((spread[0], 0, span - 1))] * count
        case "ends":
            ends = dice.shuffled((0, span - 1, -shift, span - 1 - shift))
            made = [ends[k % 4] for k in range(count)]
        case _:
            made = spread
    return tuple(made)


def _progression(count: int, span: int, seed: int) -> Contents:
    """What a front end may turn into a slice: equal steps, up to the last position or down to 0."""
    step = max(1, min(2 + seed // 2 % 2, (span - 1) // max(1, count - 1)))
    falling = [k * step % span for k in reversed(range(count))]
    return tuple(falling if seed % 2 else [span - 1 - position for position in falling])


def _nearly_consecutive(count: int, span: int, seed: int, in_order: bool) -> Contents:
    """A run by its two ends, but with a position repeated or two exchanged in between."""
    first = max(0, span - count - seed % 3)
    made = [first + k * min(span, count) // count for k in range(count)]
    if in_order:
        made[count // 2] = made[count // 2 - 1]
    else:
        made[1], made[-2] = made[-2], made[1]
    return tuple(made)


def _spread(count: int, span: int, dice: Dice) -> list[int]:
    """Positions that repeat only once the span is used up, with the likeliest to overflow."""
    if span <= max(24, 2 * count):
        order = dice.shuffled(range(span))
        return [order[k % span] for k in range(count)]
    power = 1 << (span - 1).bit_length() - 1
    chosen = dict.fromkeys([span - 1, dice.below(2), power, span - 2, power - 1][:count])
    while len(chosen) < count:
        chosen[dice.below(span)] = None
    return dice.shuffled(list(chosen))


def most_repeats(index: Array, length: int, selected: int) -> int:
    """At most how often one position recurs once `index` is broadcast to `selected` entries."""
    if selected <= 8 or not length:
        return max(1, selected)
    values = contents(index).astype(np.int64).reshape(-1)
    strays = (values < -length) | (values >= length)
    commonest = np.unique(values % length, return_counts=True)[1].max() + strays.sum()
    return int(commonest) * (selected // index.size)
