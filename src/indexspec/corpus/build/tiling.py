"""tile, repeat, roll and the one-hot operations."""

from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.corpus.build import data, indices
from indexspec.corpus.build.functions import shape_and_axis
from indexspec.corpus.build.operands import source
from indexspec.corpus.build.shapes import index_shape, source_shape
from indexspec.corpus.build.traits import Builder, Dice, Traits
from indexspec.model.case import Array, Case, Count, Entry, Shape, one_call, with_gradient
from indexspec.model.contents import contents
from indexspec.model.operations import Op

_ONE_SIGN = {
    "negative": "scattered",
    "signed": "drawn",
    "one-negative": "run",
    "ends": "ascending",
    "repeats": "sorted-repeats",
}


def tile(traits: Traits, dice: Dice) -> Case:
    """The action's key says how the repetitions compare with the rank: fewer, same or more."""
    shape, axis, _ = shape_and_axis(traits, dice)
    rank = len(shape)
    count = {"fewer": dice.below(rank) or 1, "more": rank + 1 + dice.below(2)}.get(
        traits.action.key, rank
    )
    small = prod(shape) < 100 and count < 5 and not traits.length
    reps = [1] * count
    if reps and traits.repetitions != "none":
        lead = dice.below(count) if count != rank else axis
        if small and traits.repetitions != "one":
            reps = [dice.pick((1, 2, 2, 3)) for _ in reps]
        elif traits.repetitions != "one" and traits.length < 12_000:
            reps[dice.below(count)] = 2
        reps[lead] = dice.pick((2, 2, 3, 4, 5, 8, 9) if small else (2, 2, 3))
        if small and traits.repetitions == "equal":
            reps = [min(reps[lead], 3)] * count
        if traits.length and traits.extent == "count":
            reps[lead] = traits.length
            shape = _thinned(shape, 200_000 // traits.length, dice)
    if traits.index_form == "empty":
        reps = reps or [1]
        reps[dice.below(len(reps))] = 0
    traits = replace(traits, dtype="float32") if traits.grad and prod(reps) > 36 else traits
    case = one_call("tile", source(traits, shape), sizes=tuple(reps))
    return with_gradient(case, traits.grad and "x")


def _thinned(shape: Shape, most: int, dice: Dice) -> Shape:
    """The shape with axes shortened until it holds at most `most` elements, or two."""
    lengths = list(shape)
    for limit in (2, 1):
        for axis in dice.shuffled(range(len(shape))):
            if prod(lengths) > max(2, most):
                lengths[axis] = min(lengths[axis], limit)
    return tuple(lengths)


def repeat(traits: Traits, dice: Dice) -> Case:
    shape, axis, named = shape_and_axis(traits, dice)
    length = prod(shape) if named is None else shape[axis]
    most = dice.pick((1, 2, 3, 4, 7)) if not traits.length else 2
    if traits.length and traits.extent == "count":
        most = traits.length if traits.length < 400 else -(-traits.length // length)
    counts: Entry = 0 if traits.index_form == "empty" else most
    if traits.index_form not in ("row", "column", "empty"):
        counts_shape = {"zero-d": (), "single": (1,)}.get(traits.index_form, (length,))
        dtype, layout, place = indices.placed(
            traits.index_dtype, traits.index_layout, traits.index_place, counts_shape
        )
        most = min(most, 2 ** data.exact_bits(dtype) - 1)
        contents = Dice(traits.seed + dice.below(4))
        least = 0 if traits.entries in ("drawn", "signed", "ends", "repeats", "negative") else 1
        period = min(prod(counts_shape), 23) or 1
        values = [least + contents.below(most + 1 - least) for _ in range(period)]
        values[0 if layout.startswith("broadcast") else contents.below(len(values))] = most
        if traits.entries == "constant":
            values = [most]
        counts = Array(dtype, counts_shape, tuple(values), layout, place)
    traits = replace(traits, dtype="float32") if traits.grad and most > 36 else traits
    case = one_call("repeat", source(traits, shape), (counts,), axis=named)
    return with_gradient(case, traits.grad and "x")


def roll(traits: Traits, dice: Dice) -> Case:
    shape, axis, named = shape_and_axis(traits, dice)
    length = prod(shape) if named is None else shape[axis]
    inner = 1 + dice.below(max(length - 1, 1))
    distance = dice.pick((1, inner, inner, inner, length - 1, 0, length, 3 * length + inner))
    shift = dice.pick((distance, -distance))
    case = one_call("roll", source(traits, shape), sizes=(shift,), axis=named)
    return with_gradient(case, traits.grad and "x")


def one_hot(traits: Traits, dice: Dice) -> Case:
    op = traits.action.op
    table = tuple(
        source_shape(traits, 1 + traits.rank % 2 if op == "one_hot_select" else 1, 0, dice)
    )
    depth = table[0] or 1
    if traits.extent in ("both", "total"):
        traits = replace(traits, extent="axis")
    # A label is never counted from the end.
    traits = replace(
        traits, entries=_ONE_SIGN.get(traits.entries, traits.entries), index_place="device"
    )
    labels = indices.index_array(traits, index_shape(traits, table[0], dice), depth, dice)
    if op != "one_hot_select":
        return one_call(op, labels, sizes=(depth,))
    # A product keeps only finite values, and loses the sign of zero.
    dtype = "float32" if traits.dtype == "bool" else traits.dtype
    rows = Array(dtype, (depth, *table[1:]), Count(1 + traits.seed), traits.layout)
    return one_call(op, rows, (labels,))


def result_shape(case: Case) -> Shape:
    """The result's shape, for a `repeat` or a `tile` with a number for each axis."""
    if case.op == "tile":
        return tuple(n * times for n, times in zip(case.x.shape, case.sizes, strict=True))
    shape = [case.x.size] if case.axis is None else list(case.x.shape)
    counts = contents(case.key[0]) if isinstance(case.key[0], Array) else case.key[0]
    shape[case.axis or 0] = int(np.broadcast_to(np.array(counts), shape[case.axis or 0]).sum())
    return tuple(shape)


BUILDERS: dict[Op, Builder] = {
    "tile": tile,
    "repeat": repeat,
    "roll": roll,
    "one_hot": one_hot,
    "one_hot_map": one_hot,
    "one_hot_select": one_hot,
}
