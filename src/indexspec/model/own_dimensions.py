"""Dimensions that one backend alone has, such as Dask's chunks, and a case's levels of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from keyword import iskeyword

from msgspec.structs import replace

from indexspec.model.case import DIMENSION_NAME, LEVEL_NAME, Case
from indexspec.model.errors import InputError, unknown
from indexspec.model.stored import digest

# Each dimension's levels, the default first.
Dimensions = Mapping[str, Sequence[str]]

# Stands for the first level, where the backend that names it is not at hand.
DEFAULT = "default"
# The notation gives these names another meaning.
RESERVED = ("x", "runs", "spelling")


def check_declared(dimensions: Dimensions) -> None:
    for name, levels in dimensions.items():
        if not re.fullmatch(DIMENSION_NAME, name) or name in RESERVED or iskeyword(name):
            raise InputError(
                f"own_dimensions: {name!r} must be a lower-case identifier other than "
                + ", ".join(RESERVED)
            )
        if isinstance(levels, str) or not levels or len(set(levels)) < len(levels):
            raise InputError(f"own_dimensions: {name} needs a list of distinct levels")
        for level in levels:
            if not (isinstance(level, str) and re.fullmatch(LEVEL_NAME, level)):
                raise InputError(
                    f"own_dimensions: the level {level!r} of {name} must be a string of "
                    "lower-case letters, digits, '.', '_' and '-'"
                )
        if DEFAULT in levels[1:]:
            raise InputError(f"own_dimensions: only the first level of {name} may be {DEFAULT!r}")


def canonical(name: str, level: str, dimensions: Dimensions) -> str:
    """The level, or `DEFAULT` if it is the first. One that the backend lacks is an error."""
    if not dimensions:
        raise InputError(f"unknown dimension {name[:100]!r}; this backend has none of its own")
    if name not in dimensions:
        raise InputError(unknown("dimension", name, dimensions))
    if level != DEFAULT and level not in dimensions[name]:
        raise InputError(unknown(f"level of {name}", level, dimensions[name]))
    return DEFAULT if level == dimensions[name][0] else level


def at_levels(case: Case, chosen: Mapping[str, str], dimensions: Dimensions) -> Case:
    """The case as it runs and is stored: its own levels and then these, less the defaults."""
    wanted = sorted({**dict(case.levels), **chosen}.items())
    kept = tuple(pair for pair in wanted if canonical(*pair, dimensions) != DEFAULT)
    return case if kept == case.levels else replace(case, levels=kept)


def at_drawn_levels(case: Case, dimensions: Dimensions) -> Case:
    """The case at one level of each dimension, drawn by its digest and so alike everywhere."""
    number, chosen = int(digest(case), 16), {}
    for name, levels in dimensions.items():
        number, place = divmod(number, len(levels))
        chosen[name] = levels[place]
    return at_levels(case, chosen, dimensions)


def at_every_level(cases: Sequence[Case], dimensions: Dimensions) -> Iterator[Case]:
    """Each case at every level of the dimensions that it leaves open.

    The first round has all the cases in order, so that one can depend on those before it.
    """
    for levels in product(*dimensions.values()):
        chosen = dict(zip(dimensions, levels, strict=True))
        for case in cases:
            named = dict(case.levels)
            if all(chosen[name] == dimensions[name][0] for name in named.keys() & chosen):
                yield at_levels(case, {**chosen, **named}, dimensions)


def level_of(case: Case, name: str, dimensions: Dimensions) -> str:
    level = dict(case.levels).get(name, DEFAULT)
    return dimensions[name][0] if level == DEFAULT else level
