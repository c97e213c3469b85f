"""From a Plan, which says what is selected, to a Case with its source and value."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

from msgspec.structs import replace

from indexspec.corpus.build import data, reductions
from indexspec.corpus.build.data import Contents
from indexspec.corpus.build.indices import most_repeats
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import (
    Array,
    Case,
    Coins,
    Count,
    Entry,
    Shape,
    Spots,
    one_call,
    with_gradient,
)
from indexspec.model.contents import contents, written_out
from indexspec.model.dtypes import KINDS
from indexspec.model.operations import OPERATIONS, REDUCTIONS

_PYTHON_TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64", "c": "complex128"}
_HEAVIEST_WEIGHT = 7


@dataclass(slots=True)
class Plan:
    shape: Shape
    key: tuple[Entry, ...]
    selected: Shape
    axis: int | None = None
    tupled: bool = False
    # An index array that may name a position twice, its axis's length, and its broadcast size.
    repeating: tuple[Array, int, int] | None = None

    def repeats(self) -> int:
        return most_repeats(*self.repeating) if self.repeating else 1


def source(traits: Traits, shape: Shape) -> Array:
    # A small source shows only the first few of its values, so their order varies.
    values = data.held(traits.dtype, traits.data, traits.seed + traits.salt % 3)
    return Array(traits.dtype, shape, values, traits.layout)


def completed(traits: Traits, plan: Plan, dice: Dice) -> Case:
    op, _, combine = traits.action
    if traits.grad:
        traits = _differentiable(traits, plan)
    x, value = source(traits, plan.shape), None
    if OPERATIONS[op].read:
        x, value = _written(traits, plan, x, dice)
    case = one_call(
        op,
        x,
        plan.key,
        value,
        axis=plan.axis,
        mode=traits.explicit_mode,
        combine=combine,
        tupled=plan.tupled,
        include_self=traits.include_self or combine not in REDUCTIONS,
    )
    return with_gradient(case, traits.grad)


def _differentiable(traits: Traits, plan: Plan) -> Traits:
    terms = prod(plan.selected) if traits.grad == "value" else plan.repeats()
    terms *= traits.members if "vmap" in traits.transform else 1
    exact = terms * _HEAVIEST_WEIGHT <= 2 ** data.exact_bits(traits.dtype)
    form = traits.value_form
    return replace(
        traits,
        dtype=traits.dtype if exact else "float32",
        grad=traits.grad if OPERATIONS[traits.action.op].read else "x",
        value_form="zero-d" if traits.grad == "value" and form == "scalar" else form,
    )


def _written(traits: Traits, plan: Plan, x: Array, dice: Dice) -> tuple[Array, Array]:
    shape = _value_shape(traits, plan, dice)
    dtype, layout = traits.dtype, traits.value_layout
    place = "python" if traits.value_form == "scalar" and not shape else traits.value_place
    seed = traits.seed + 3 + dice.below(4)
    values: Contents
    plain_sum = traits.include_self and traits.data != "overflow"
    if traits.action.combine in REDUCTIONS[1 if plain_sum else 0 :]:
        before, values = reductions.operands(traits, plan.repeats(), seed)
        x = replace(x, values=before)
    elif traits.action.combine != "replace":
        terms = plan.repeats() if traits.action.combine == "accumulate" else 1
        before, values = data.summands(dtype, traits.data, seed, 1 << (terms - 1).bit_length())
        if dtype == "bool":
            before = Coins(20, traits.seed)
        elif 2 * terms >= 2 ** data.exact_bits(dtype):
            # Even ones would sum past the exact range, so most of the addends are zero.
            shape, layout, place, size = plan.selected, "contiguous", "device", prod(plan.selected)
            values = Spots(tuple(range(size - 1, -1, -(size // 50 + 1))))
        x = replace(x, values=before)
    elif traits.value_dtype not in (None, dtype):
        dtype = traits.value_dtype or dtype
        values = data.convertible(dtype, x.dtype, traits.value_data, seed)
    elif dtype == "bool" and (prod(shape) < 3 or dice.below(4) == 0):
        # Half of all random truth values would replace their like, and show nothing.
        truth = bool(seed % 3)
        against = 0 if prod(plan.selected) < 6 else dice.pick((0, 25))
        x = replace(x, values=Coins(against if truth else 100 - against, traits.seed))
        values = (truth,)
    else:
        level = "negative" if traits.value_data == "count" else traits.value_data
        level = "count" if level == traits.data == "negative" else level
        values = data.held(dtype, level, seed + 40 if level == "nans" else seed)
    if isinstance(values, tuple) and prod(shape) == 1:
        values = (dice.pick(values),)

    if place == "python" and prod(shape) <= 600 and 0 not in shape:
        return x, _python(Array(dtype, shape, values), as_integers=seed % 3 == 0)
    if place == "python" or (place == "numpy" and dtype == "bfloat16"):
        place = "device"
    return x, Array(dtype, shape, values, layout, place)


@lru_cache(maxsize=2048)
def _python(array: Array, as_integers: bool) -> Array:
    """The same numbers as Python's own. People write `x[m] = 0` whatever the dtype of x."""
    values, python_type = contents(array), _PYTHON_TYPES[KINDS[array.dtype]]
    if array.dtype == "uint64" and int(values.max()) >= 2**63:
        python_type = "uint64"
    elif as_integers and python_type == "float64":
        whole = isinstance(array.values, Count) or array.values == (0,)
        python_type = "int64" if whole else python_type
    return written_out(values.astype(python_type), place="python")


def _value_shape(traits: Traits, plan: Plan, dice: Dice) -> Shape:
    form, selected, rank = traits.value_form, plan.selected, len(plan.selected)
    if traits.action.op == "masked_scatter":
        if form in ("some-ones", "leading-ones"):
            return plan.shape
        needed = selected[0] + (0 if form in ("full", "scalar") else dice.below(4))
        return (2, -(-needed // 2)) if form in ("row", "column", "trailing") else (needed,)
    if form in ("scalar", "zero-d") or not rank or traits.action.op == "masked_fill":
        return ()
    match form:
        case "single":
            return (1,) * (1 + dice.below(rank))
        case "trailing":
            return selected[1 + dice.below(rank - 1) :] if rank > 1 else selected
        case "row":
            return (1, *selected[1:])
        case "column":
            return (*selected[:-1], 1)
        case "some-ones":
            return tuple([dice.pick((n, 1)) for n in selected])
        case "leading-ones" if traits.action.combine == "replace":
            return (1,) * (1 + dice.below(2)) + dice.pick((selected, (*selected[:-1], 1)))
    return selected
