"""Transforms: what wraps a spelling's call, such as a compiler or a gradient.

Like a spelling, a transform also runs on stand-ins, and so prints itself. It names a value with
`let`, defines a function with `function` and enters a context with `within`, of `model.code`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from indexspec.adapters.spelling import Call, Spelling
from indexspec.model.case import Alias, Array
from indexspec.model.code import Code

# From the operands to the result, which for a write is the target afterwards.
Step: TypeAlias = Callable[[Call], Any]
Transform: TypeAlias = Callable[[Step, Call], Any]


def plain(spelling: Spelling) -> Step:
    operation, in_place = spelling.call, spelling.in_place

    def step(call: Call) -> Any:
        result = operation(call)
        if in_place and isinstance(result, Code):
            result._lines.append(str(result))
        return call.x if in_place else result

    return step


def over_arrays(step: Step, call: Call, case: Any = None) -> tuple[Callable[..., Any], list[Any]]:
    """The step as a function of the call's arrays, and those. The rest is what its form fixes.

    `case` takes the place of the call's, for a compiler that cannot look into a Case.
    """
    operands, lib, case = [call.x, *call.entries, call.value], call.lib, case or call.case
    slots = [
        slot
        for slot, own in enumerate((call.case.x, *call.case.key, call.case.value))
        if isinstance(own, Alias) or (isinstance(own, Array) and own.place != "python")
    ]
    constants = [None if slot in slots else own for slot, own in enumerate(operands)]

    def run(*arrays: Any) -> Any:
        given = list(constants)
        for number, slot in enumerate(slots):
            given[slot] = arrays[number]
        return step(Call(lib, case, given[0], tuple(given[1:-1]), given[-1]))

    return run, [operands[slot] for slot in slots]
