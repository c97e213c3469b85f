"""The builder: a Case is a pure function of its Traits."""

from collections.abc import Callable
from math import prod

from msgspec.structs import replace

from indexspec.corpus.build import (
    brackets,
    chains,
    drawing,
    flaws,
    forms,
    functions,
    overlap,
    templates,
    tiling,
    transforms,
)
from indexspec.corpus.build.operands import Plan, completed
from indexspec.corpus.build.traits import Action, Builder, Dice, Traits
from indexspec.model.case import Case, Shape
from indexspec.model.operations import OPERATIONS, Index, Op

_PLANNERS: dict[Index | None, Callable[[Traits, Dice], Plan]] = {
    "key": brackets.plan,
    "positions": functions.take,
    "lanes": functions.along,
    "coordinates": functions.coordinates,
    "mask": functions.masked,
}
BUILDERS: dict[Op, Builder] = {"nonzero": functions.nonzero, **tiling.BUILDERS}
# Only a functional write can take a broadcast target, so one family asks for it by name.
_UNSHARED = {"broadcast": "transposed", "broadcast-last": "stepped"}


def build(traits: Traits) -> Case:
    if traits.chain:
        return chains.program(traits)
    return templates.program(traits, _call) if traits.template else _call(traits)[0]


def _call(traits: Traits) -> tuple[Case, Shape]:
    """The single call with these traits, and the shape that it selects if a program needs that."""
    dice, op = Dice(traits.salt), traits.action.op
    written = OPERATIONS[op].read or traits.template not in ("", "fused")
    if written and traits.layout in _UNSHARED and traits.flaw != "shared-target":
        traits = replace(traits, layout=_UNSHARED[traits.layout])
    if traits.length and traits.extent == "count" and not _counts(traits.action):
        traits = replace(traits, extent="axis")
    if traits.action.combine == "mean" and traits.dtype == "bool":
        traits = replace(traits, dtype="int32")
    selected: Shape = ()
    if traits.overlap:
        case = overlap.write(traits, dice)
    elif op in drawing.DRAWERS:
        case = drawing.call(traits, dice)
    elif OPERATIONS[op].index in _PLANNERS:
        plan = _affordable_plan(traits, dice)
        case, selected = completed(traits, plan, dice), plan.selected
    else:
        case = BUILDERS[op](traits, dice)
        selected = tiling.result_shape(case) if traits.template else ()
    if traits.flaw:
        case = flaws.flawed(case, traits.flaw, dice)
    if traits.host_reads or traits.runs > 1:
        case = replace(case, host_reads=traits.host_reads, runs=traits.runs)
    if traits.transform:
        case = transforms.transformed(case, traits)
    if traits.bound_dtype or traits.container != "list" or traits.target_place != "device":
        case = forms.reformed(case, traits)
    if traits.scalar:
        case = forms.with_scalars(case, traits.scalar, dice)
    return replace(case, beside_eager=True) if traits.beside_eager else case, selected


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
