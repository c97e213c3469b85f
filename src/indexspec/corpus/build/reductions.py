"""Targets and values for a reduction, such that every order of joining gives one result."""

from math import lcm

from indexspec.corpus.build import data
from indexspec.corpus.build.data import Contents
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Drawn, Number
from indexspec.model.dtypes import KINDS, DType


def operands(traits: Traits, terms: int, seed: int) -> tuple[Contents, Contents]:
    """The contents of x and of the value, of which at most `terms` meet at a position."""
    dtype, level, combine = traits.dtype, traits.data, traits.action.combine
    if level == "ties" and dtype != "bool" and combine in ("min", "max"):
        return Drawn(0, 3, seed), Drawn(0, 3, seed + 1)
    wraps = KINDS[dtype] in "iub" and combine != "mean"
    if combine in ("min", "max") or wraps:
        level = {"ties": "count", "overflow": "wide"}.get(level, level)
        if level in ("count", "negative"):  # which would leave every winner on one side
            low = -50 if level == "negative" and KINDS[dtype] != "u" else 0
            return (
                (data.held(dtype, "count", seed), data.held(dtype, "count", seed + 3))
                if dtype == "bool"
                else (Drawn(low, 100, seed), Drawn(low, 100, seed + 1))
            )
        level = "edges" if level == "nans" else level
        return data.held(dtype, level, seed), data.held(dtype, level, seed + 1)
    if combine == "accumulate":
        return data.summands(dtype, level, seed, 1 << (terms - 1).bit_length())
    pool = _factors(dtype, terms) if combine == "multiply" else _multiples(dtype, terms)
    if KINDS[dtype] == "u" or level == "count":
        pool = [abs(number) for number in pool]
    extras: list[Number] = [0] if level in ("ties", "edges") else []
    if KINDS[dtype] == "f" and level in ("nans", "edges"):
        extras += ["nan"] if level == "nans" else ["inf", "-inf"]
    dice = Dice(seed)
    target, values = ([dice.pick(pool) for _ in range(count)] for count in (13, 11))
    return tuple(dice.shuffled([*target, *extras])), tuple(dice.shuffled([*values, *extras]))


def _factors(dtype: DType, terms: int) -> list[int]:
    # Some bits are left for the weights of a derivative.
    most = int(2 ** ((data.exact_bits(dtype) - 3) / (terms + 1)))
    return [n for n in (1, -1, 2, -2, 3, 5, -7) if abs(n) <= max(most, 1)]


def _multiples(dtype: DType, terms: int) -> list[int]:
    """Multiples of each count that a mean may divide by, so that a mean of floats is whole."""
    room = (2 ** data.exact_bits(dtype) - 1) // (terms + 1)
    unit = lcm(*range(1, min(terms, 20) + 2)) if KINDS[dtype] == "f" else 1
    return [unit * n for n in (1, -2, 3, 4, -5, 7, 10) if abs(unit * n) <= room] or [1]
