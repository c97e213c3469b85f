"""A family for each operation that has a builder, and that `levels` lists in no group."""

from indexspec.corpus.build import BUILDERS, levels
from indexspec.corpus.design.crossing import DENSE, SOURCE, cross
from indexspec.corpus.design.family import Family, designed
from indexspec.corpus.families.composed import BATCHED, DERIVATIVES, DERIVED
from indexspec.corpus.families.sizes import BLOCKS, PAGES, sized
from indexspec.model.operations import Op


def families() -> list[Family]:
    grouped = {action.op for action in (*levels.READS, *levels.ONE_HOTS)}
    return [_family(op) for op in BUILDERS if op not in grouped]


def _family(op: Op) -> Family:
    """On every kind of x, small and long, and under each transform."""
    action = levels.actions(op, "axis axis axis flat")
    return designed(
        op,
        cross(250, action, SOURCE),
        cross(50, action, SOURCE, DENSE),
        cross(25, action, geometry=("empty",)),
        cross(25, action, rank=(0, 5, 6, 8)),
        sized(75, action, (*BLOCKS, *PAGES)),
        cross(25, action, BATCHED, transform=("vmap",), mapped=("x",)),
        cross(50, action, BATCHED, DERIVED, transform=("grad", *DERIVATIVES), grad=("x",)),
    )
