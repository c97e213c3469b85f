"""Kinds of case that a backend gets only if it says that it takes them; see `Backend.features`.

One that does not know of a kind would take such a case for a plainer one, and be judged wrong.
"""

from typing import Literal

from indexspec.model.case import Array, Case, Jvp, Slice, cotangent_of
from indexspec.model.operations import FIRST_LANES

Feature = Literal[
    "programs",
    "reductions",
    "vmap",
    "forward mode",
    "cotangent layouts",
    "comparison with eager mode",
    "host targets",
    "tuples, mixed lists and NumPy bounds",
    "indexers",
    "NumPy scalars and `__index__` as arguments",
    "an index that covers only the first lanes",
]
LANES: Feature = "an index that covers only the first lanes"
SCALARS: Feature = "NumPy scalars and `__index__` as arguments"


def needed(case: Case) -> list[Feature]:
    forms = False
    for operand in (*case.key, case.value):
        if type(operand) is Array:
            forms = forms or operand.container != "list"
        elif type(operand) is Slice:
            forms = forms or operand.dtype is not None
    reduces = case.combine not in ("replace", "accumulate", "augment") or not case.include_self
    used: dict[Feature, object] = {
        "programs": not case.is_one_call,
        "reductions": reduces,
        "vmap": case.vmaps,
        "forward mode": isinstance(case.derivative, Jvp),
        "cotangent layouts": cotangent_of(case) != "dense",
        "comparison with eager mode": case.beside_eager and not case.transforms,
        "host targets": case.x.place == "host" and case.writes,
        "tuples, mixed lists and NumPy bounds": forms,
        "indexers": case.operation.indexer,
        SCALARS: any(s.scalars for s in case.program.steps),
        LANES: any(s.mode == FIRST_LANES for s in case.program.steps),
    }
    return [feature for feature, is_used in used.items() if is_used]
