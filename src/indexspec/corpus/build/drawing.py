"""A single call of any operation that has a drawer."""

from msgspec.structs import replace

from indexspec.corpus.build import dynamic, rearranging
from indexspec.corpus.build.operands import source
from indexspec.corpus.build.rearranging import Drawing
from indexspec.corpus.build.shapes import source_shape
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Array, Case, Grad, with_gradient

DRAWERS = rearranging.DRAWERS | dynamic.DRAWERS
OF_MATRICES = ("diagonal", "diagonal_scatter", "tril", "triu")


def drawn_source(traits: Traits, dice: Dice) -> tuple[Array, int]:
    """An x that suits the action, and the axis to act on."""
    op, rank = traits.action.op, traits.rank
    rank = 2 if rank == 1 and op in OF_MATRICES else rank
    axis = traits.axis % max(rank, 1)
    shape = source_shape(traits, rank, axis, dice)
    if op in ("squeeze", "broadcast_to") and shape and dice.below(4):
        shape.insert(dice.below(rank + 1), 1)
    if op.startswith("as_strided") and traits.layout != "offset":
        traits = replace(traits, layout="contiguous")
    return source(traits, tuple(shape)), axis


def call(traits: Traits, dice: Dice) -> Case:
    op = traits.action.op
    case = DRAWERS[op](Drawing(op, *drawn_source(traits, dice), traits, dice))
    if traits.grad != "value":
        return with_gradient(case, traits.grad)
    if case.operation.index == "arrays" and case.key:
        return replace(case, transforms=(Grad(len(case.key)),))
    is_array = isinstance(case.value, Array) and case.value.place == "device"
    return with_gradient(case, "value" if is_array else "x")
