"""The builder: a Case is a pure function of its Traits."""

from collections.abc import Callable
from math import prod

from msgspec.structs import replace

from indexspec.corpus.build import brackets, flaws, functions, overlap, tiling
from indexspec.corpus.build.operands import Plan, completed
from indexspec.corpus.build.traits import Action, Dice, Traits
from indexspec.model.case import Case
from indexspec.model.operations import OPERATIONS, Index

_PLANNERS: dict[Index | None, Callable[[Traits, Dice], Plan]] = {
    "key": brackets.plan,
    "positions": functions.take,
    "lanes": functions.along,
    "coordinates": functions.coordinates,
    "mask": functions.masked,
}
_BUILDERS = {
    "nonzero": functions.nonzero,
    "tile": tiling.tile,
    "repeat": tiling.repeat,
    "one_hot": tiling.one_hot,
    "one_hot_map": tiling.one_hot,
    "one_hot_select": tiling.one_hot,
}
# Only a functional write can take a broadcast target, so one family asks for it by name.
_UNSHARED = {"broadcast": "transposed", "broadcast-last": "stepped"}


def build(traits: Traits) -> Case:
    dice, op = Dice(traits.salt), traits.action.op
    if OPERATIONS[op].read and traits.layout in _UNSHARED and traits.flaw != "shared-target":
        traits = replace(traits, layout=_UNSHARED[traits.layout])
    if traits.length and traits.extent == "count" and not _counts(traits.action):
        traits = replace(traits, extent="axis")
    if traits.overlap:
        case = overlap.write(traits, dice)
    elif OPERATIONS[op].index in _PLANNERS:
        case = completed(traits, _affordable_plan(traits, dice), dice)
    else:
        case = _BUILDERS[op](traits, dice)
    if traits.flaw:
        case = flaws.flawed(case, traits.flaw, dice)
    if traits.host_reads or traits.runs > 1:
        case = replace(case, host_reads=traits.host_reads, runs=traits.runs)
    return case


def _affordable_plan(traits: Traits, dice: Dice) -> Plan:
    """What multiplies a long axis gives way, or a few cases would take a third of a run."""
    planner = _PLANNERS[OPERATIONS[traits.action.op].index]
    plan = planner(traits, dice)
    if not traits.length:
        return plan
    allowance = max(40_000, traits.length * (9 if traits.length < 200_000 else 5))
    form = traits.index_form if traits.extent in ("count", "both") else "two"
    for concession in ({"pairing": "same"}, {"index_form": form}, {"geometry": "one-anywhere"}):
        if prod(plan.shape) + prod(plan.selected) > allowance:
            traits = replace(traits, **concession)
            plan = planner(traits, dice)
    return plan


def _counts(action: Action) -> bool:
    """Whether the index can be long while the source is short."""
    if action.op in ("getitem", "setitem"):
        return "a" in action.key
    return not action.op.startswith(("masked", "nonzero"))
