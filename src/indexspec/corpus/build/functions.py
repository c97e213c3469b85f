"""The selection functions, each beside its writing counterpart."""

from math import prod

from msgspec.structs import replace

from indexspec.corpus.build import data, indices, masks
from indexspec.corpus.build.operands import Plan, source
from indexspec.corpus.build.shapes import index_shape, source_shape
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Array, Case, Entry, Shape, one_call
from indexspec.model.contents import contents, slab_shape, to_number
from indexspec.model.dtypes import KINDS

_CYCLE = 211


def shape_and_axis(traits: Traits, dice: Dice) -> tuple[Shape, int, int | None]:
    """The source's shape, the axis addressed, and that axis as the call names it."""
    axis = traits.axis % max(1, traits.rank)
    shape = tuple(source_shape(traits, traits.rank, axis, dice))
    if traits.action.key == "flat" or not shape:
        return shape, 0, None
    return shape, axis, axis - len(shape) if traits.axis < 0 else axis


def take(traits: Traits, dice: Dice) -> Plan:
    shape, axis, named = shape_and_axis(traits, dice)
    seen = (prod(shape),) if named is None else shape
    positions_shape = index_shape(traits, seen[axis], dice)
    index = indices.index_array(traits, positions_shape, seen[axis], dice)
    entry: Entry = index if positions_shape or dice.below(2) else int(contents(index))
    selected = (*seen[:axis], *positions_shape, *seen[axis + 1 :])
    return Plan(shape, (entry,), selected, named, repeating=(index, seen[axis], index.size))


def along(traits: Traits, dice: Dice) -> Plan:
    shape, axis, named = shape_and_axis(traits, dice)
    seen = (prod(shape),) if named is None else shape
    count = prod(index_shape(traits, seen[axis], dice))
    selected = [*seen[:axis], count, *seen[axis + 1 :]]
    lanes_shape = list(selected)
    other = dice.below(len(seen))
    if other != axis and traits.pairing == "one":
        lanes_shape[other] = 1
    elif other != axis and traits.pairing == "outer" and traits.action.op == "take_along_axis":
        shape = (*shape[:other], 1, *shape[other + 1 :])
    elif traits.pairing == "mesh" and len(seen) > 2 and traits.action.op == "take_along_axis":
        in_source, in_index = dice.shuffled([a for a in range(len(seen)) if a != axis])[:2]
        shape, lanes_shape[in_index] = (*shape[:in_source], 1, *shape[in_source + 1 :]), 1
    elif traits.pairing == "lower":
        lanes_shape = [n if place == axis else 1 for place, n in enumerate(lanes_shape)]
    index = indices.index_array(traits, tuple(lanes_shape), seen[axis], dice)
    if 1 < index.size <= indices.WRITTEN_OUT and traits.entries != "drawn" and not traits.stray:
        index = _by_lane(traits, index, axis, seen[axis])
    # Lanes never meet, so a position recurs at most once for each entry of its own lane.
    lane = Array("int64", (count,), (0,)), 1, count
    if count > 8 and len(seen) == 1:
        lane = index, seen[axis], count
    return Plan(shape, (index,), tuple(selected), named, repeating=lane)


def _by_lane(traits: Traits, index: Array, axis: int, length: int) -> Array:
    """Give each lane the pattern of entries, in place of the array as a whole."""
    slab = slab_shape(index.shape, index.layout)
    count, inner = slab[axis], prod(slab[axis + 1 :])
    lanes = []
    for variant in range(5):
        values = indices.positions(
            traits.entries, count, length, index.dtype, traits.seed + variant
        )
        if not isinstance(values, tuple):
            return index
        lanes.append(values)
    made = [
        lanes[(outer * (inner + 1) + lane) % 5][k]
        for outer in range(prod(slab[:axis]))
        for k in range(count)
        for lane in range(inner)
    ]
    return replace(index, values=tuple(made))


def coordinates(traits: Traits, dice: Dice) -> Plan:
    rank = max(1, traits.rank)
    count = 1 + traits.axis % rank
    shape = tuple(source_shape(traits, rank, dice.below(count), dice))
    each = index_shape(traits, max(shape[:count]) if min(shape[:count]) else 0, dice)
    coordinates_shape = (count, *each)
    too_many = prod(coordinates_shape) > 4 * indices.WRITTEN_OUT
    if too_many or traits.index_layout.startswith("broadcast"):
        length = min(shape[:count])
        index = indices.index_array(traits, coordinates_shape, length, dice)
        first = Array("int64", each, (0,))
        repeating = (index, length, index.size) if count == 1 else (first, 1, first.size)
        return Plan(shape, (index,), each + shape[count:], repeating=repeating)
    dtype, layout, place = indices.placed(
        traits.index_dtype, traits.index_layout, traits.index_place, coordinates_shape
    )
    plain = replace(traits, index_dtype=dtype, index_layout="contiguous", index_place="device")
    valid, lead = replace(plain, stray=""), dice.below(count)
    rows = [
        indices.index_array(plain if axis == lead else valid, each, shape[axis], dice, axis)
        for axis in range(count)
    ]
    values = tuple([n for row in rows for n in contents(row).reshape(-1).tolist()])
    index = Array(dtype, coordinates_shape, values, layout, place)
    return Plan(shape, (index,), each + shape[count:], repeating=(rows[0], shape[0], rows[0].size))


def masked(traits: Traits, dice: Dice) -> Plan:
    shape, _, _ = shape_and_axis(traits, dice)
    mask_shape = common = shape
    match traits.pairing:
        case "lower" if shape:
            mask_shape = shape[1 + dice.below(len(shape)) :] if dice.below(4) else shape[-1:]
        case "one" | "inner":
            mask_shape = tuple([dice.pick((n, 1)) for n in shape])
        case "outer" if traits.action.op == "masked_select" and not traits.length:
            mask_shape = common = dice.pick((shape, (2, *shape)))
            shape = tuple([dice.pick((n, n, 1)) for n in shape])
    mask = masks.mask_array(traits, mask_shape, dice)
    count = masks.true_count(mask) * (prod(common) // mask.size) if mask.size else 0
    return Plan(shape, (mask,), (count,))


def nonzero(traits: Traits, dice: Dice) -> Case:
    shape, _, _ = shape_and_axis(traits, dice)
    slab = slab_shape(shape, traits.layout)
    values = masks.truths(traits.mask, prod(slab), slab[-1] if slab else 1, traits.seed)
    if traits.dtype != "bool" and (traits.data != "count" or prod(slab) <= _CYCLE):
        cycle = min(prod(slab), _CYCLE)
        values = masks.truths(traits.mask, cycle, slab[-1] if slab else 1, traits.seed)
        values = _zero_where_false(traits, contents(Array("bool", (cycle,), values)).tolist())
    return one_call("nonzero", replace(source(traits, shape), values=values))


def _zero_where_false(traits: Traits, truth: list[bool]) -> data.Contents:
    dtype, seed = traits.dtype, traits.seed
    pool: list[complex] = [1 + (seed + k) % 100 for k in range(7)]
    if traits.data in ("edges", "nans"):
        pool = [n for n in data.edges(dtype) if n != 0]
    elif traits.data == "wide":
        # What a cast to a narrower type, or a look at the real part, would take for zero.
        bits = data.exact_bits(dtype)
        pool = [2 ** (bits - 1), 2 ** (bits // 2 + 1)] if KINDS[dtype] in "iu" else [0.5, 2.0**-14]
        pool += [2j] if KINDS[dtype] == "c" else [1e-60] if dtype == "float64" else []
    elif traits.data == "negative" and KINDS[dtype] != "u":
        pool = [-n for n in pool]
    zeros = (0, "-0.0") if KINDS[dtype] in "fc" and traits.data != "count" else (0, 0)
    made = [
        to_number(pool[(k + seed) % len(pool)]) if true else zeros[k % 2]
        for k, true in enumerate(truth)
    ]
    return tuple(made) if any(truth) else masks.truths("none", 1, 1, seed)
