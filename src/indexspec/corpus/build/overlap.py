"""Writes whose value or index is a view of the target."""

from msgspec.structs import replace

from indexspec.corpus.build import data, indices
from indexspec.corpus.build.operands import source
from indexspec.corpus.build.shapes import source_shape
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import (
    Array,
    BasicEntry,
    Case,
    Count,
    Distinct,
    Entry,
    Slice,
    ViewOf,
    one_call,
)


def write(traits: Traits, dice: Dice) -> Case:
    rank = max(traits.rank, 2 if traits.overlap in ("crossing", "column") else 1)
    axis = traits.axis % rank
    shape = source_shape(replace(traits, extent="axis"), rank, axis, dice)
    length = shape[axis] = max(shape[axis], 3)
    shift = 1 + dice.below(min(length - 2, 3))
    target: tuple[Entry, ...]
    origin: tuple[BasicEntry, ...]
    match traits.overlap:
        case "index":
            return _through_itself(traits, length, dice)
        case "forward":
            target, origin = (Slice(shift),), (Slice(None, -shift),)
        case "backward":
            target, origin = (Slice(None, -shift),), (Slice(shift),)
        case "reverse":
            target, origin = dice.pick(
                (((Slice(),), (Slice(step=-1),)), ((Slice(step=-1),), (Slice(),)))
            )
        case "spread":
            target, origin = (Slice(step=2),), (Slice(None, (length + 1) // 2),)
        case "compact":
            target, origin = (Slice(length // 2),), (Slice(step=2),)
        case "interleave":
            target, origin = (Slice(1, None, 2),), (Slice(None, -1, 2),)
        case "broadcast":
            target, origin = (Slice(),), (Slice(shift, shift + 1),)
        case "crossing":
            axis = min(axis, rank - 2)
            shape[axis] = shape[axis + 1] = length = min(length, 70)
            target, origin = dice.pick((((Slice(), shift), (0,)), ((shift,), (Slice(), 0))))
        case "column":
            axis = rank - 2
            shape = [1] * axis + [min(length, 70)] * 2
            target, origin = (Slice(),), (Slice(), shift)
        case "mask":
            mask = Array("bool", (length,), (False,) * shift + (True,) * min(length - shift, 300))
            count = sum(k % len(mask.values) >= shift for k in range(length))  # type: ignore[arg-type]
            target, origin = (mask,), (Slice(None, count),)
        case _:
            order = replace(traits, entries=dice.pick(("scattered", "negative")))
            order = replace(order, index_layout=dice.pick(("contiguous", "stepped")))
            target = (indices.index_array(order, (length,), length, dice),)
            origin = (dice.pick((Slice(), Slice(), Slice(step=-1))),)
    x, combine = source(traits, tuple(shape)), traits.action.combine
    if combine != "replace" and x.dtype != "bool":
        x = replace(x, values=data.summands(x.dtype, "negative", traits.seed, 1)[0])
    before = (Slice(),) * axis
    return one_call("setitem", x, before + target, ViewOf(before + origin), combine=combine)


def _through_itself(traits: Traits, length: int, dice: Dice) -> Case:
    if dice.below(3) == 0:
        truths = Array("bool", (length,), Count(traits.seed), traits.layout)
        key = dice.pick((ViewOf(), ViewOf((Slice(step=-1),))))
        return one_call("setitem", truths, (key,), Array("bool", (), (False,), place="python"))
    x = Array(traits.index_dtype, (length,), Distinct(0, length, traits.seed), traits.layout)
    count = dice.pick((length, length - 1))
    value = Array(x.dtype, (count,), Distinct(0, length, traits.seed + 1))
    return one_call("setitem", x, (ViewOf((Slice(length - count),)),), value)
