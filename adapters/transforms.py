"""Transforms: what wraps a spelling's call, such as a compiler or a gradient.

Like a spelling, a transform also runs on stand-ins, and so prints itself. It names a value with
`let`, defines a function with `function` and enters a context with `within`, of `model.code`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from indexspec.adapters.spelling import Call, Spelling
from indexspec.model.case import Array, Case, Given, Slice, ViewOf
from indexspec.model.code import do
from indexspec.model.operations import OPERATIONS
from indexspec.model.stored import digest, form

# From the operands to the result, which for a write is the target afterwards.
Step: TypeAlias = Callable[[Call], Any]
Transform: TypeAlias = Callable[[Step, Call], Any]


def plain(spelling: Spelling) -> Step:
    operation, in_place = spelling.call, spelling.in_place

    def step(call: Call) -> Any:
        result = operation(call)
        if not in_place:
            return result
        do(result)
        return call.x

    return step


def compiled_as(case: Case, spelling: Spelling) -> tuple[str, str]:
    """A key that is equal for cases that can share a compilation."""
    by_contents = spelling.fit or not case.is_one_call
    return digest(case) if by_contents else form(case), spelling.name


def over_arrays(
    step: Step,
    call: Call,
    case: Any = None,
    integers: bool = False,
    bounds: bool = False,
    source: bool = True,
) -> tuple[Callable[..., Any], list[Any]]:
    """The step as a function of the call's arrays, and those. The rest is what its form fixes.

    The key's `integers` and its slices' `bounds` can be arguments too, if they fit 32 bits. `case`
    takes the place of the call's, for a compiler that cannot look into a Case. Without `source`, x
    is a constant of the function.
    """
    lib, case, stated = call.lib, case or call.case, (call.case.x, *call.case.key, call.case.value)
    # Each operand and entry is a list of parts, of which a slice has three.
    parts = [_parts(operand) for operand in (call.x, *call.entries, call.value)]
    numbers = [bounds if isinstance(operand, Slice) else integers for operand in stated]
    numbers = [n and _may_be_traced(call.case, slot) for slot, n in enumerate(numbers)]
    places = [
        (slot, part)
        for slot in by_first_use(call.case)
        for part, given in enumerate(parts[slot][:2])
        if (_is_array(stated[slot]) and (source or slot)) or (numbers[slot] and _is_small(given))
    ]
    arguments = [parts[slot][part] for slot, part in places]
    for slot, part in places:
        parts[slot][part] = None

    def run(*given: Any) -> Any:
        filled = [list(part) for part in parts]
        for number, (slot, part) in enumerate(places):
            filled[slot][part] = given[number]
        x, *entries, value = [slice(*part) if len(part) == 3 else part[0] for part in filled]
        return step(Call(lib, case, x, tuple(entries), value))

    return run, arguments


def by_first_use(case: Case) -> list[int]:
    """The places of x, each entry and the value, as a tracer meets them in a user's function."""
    refs = [] if case.is_one_call else [ref for step in case.program.steps for ref in step.refs]
    used = [case.flat.places[ref.number] for ref in refs if isinstance(ref, Given)]
    return list(dict.fromkeys([*used, *range(len(case.key) + 2)]))


def _may_be_traced(case: Case, place: int) -> bool:
    """An integer between brackets, or the start of a slice at run time."""
    if place not in case.flat.places:
        return case.operation.brackets
    steps = (step for step in case.program.steps if OPERATIONS[step.op].index == "starts")
    return any(Given(case.flat.places.index(place)) in step.key for step in steps)


def _parts(operand: Any) -> list[Any]:
    return [operand.start, operand.stop, operand.step] if type(operand) is slice else [operand]


def _is_array(stated: object) -> bool:
    return isinstance(stated, ViewOf) or (isinstance(stated, Array) and stated.place != "python")


def _is_small(given: object) -> bool:
    return type(given) is int and abs(given) < 2**31
