"""From the steps that were recorded to a Program: which are kept, and the order of the inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import Case, Given, Input, Made, Program, Ref, ViewOf
from indexspec.model.operations import GETITEM, OPERATIONS
from indexspec.model.programs import call_of, is_indexing
from indexspec.reading.values import Call, Tensor


@dataclass(frozen=True)
class Lowered:
    """A case, and what in the text each of its parts is."""

    case: Case
    inputs: Sequence[Tensor]
    steps: Sequence[Call]

    def tensor(self, ref: Ref) -> Tensor:
        return self.inputs[ref.number] if isinstance(ref, Given) else self.steps[ref.step].result


def needed(calls: Sequence[Call], results: Sequence[Tensor]) -> list[Call]:
    """The calls that these results and the writes in place depend on."""
    wanted, kept = set(results), []
    for call in reversed(calls):
        if call.result in wanted or call.step.in_place:
            wanted.update(call.operands)
            kept.append(call)
    return kept[::-1]


def sources(tensor: Tensor) -> list[Call]:
    """The call that made it, the one that made that call's source, and so on."""
    calls = []
    while tensor.call:
        calls.append(tensor.call)
        tensor = tensor.call.source
    return calls


def root(tensor: Tensor, steps: Sequence[Call]) -> Tensor:
    """The input that it is derived from through each step's source."""
    while tensor.call in steps or tensor.view:
        tensor = tensor.view[0] if tensor.view else tensor.call.source  # type: ignore[union-attr]
    return tensor


def basic_key(call: Call | None) -> tuple[Any, ...] | None:
    """The key of a plain read by integers, slices, None and `...`; None for any other call."""
    if call and call.step.op == GETITEM.name and len(call.operands) == 1 and not call.step.mode:
        return call.step.key if call.is_notation and not call.step.scalars else None
    return None


def _views_of_source(call: Call) -> dict[int, ViewOf]:
    """The operands that one call can hold as views of its x, as in x[1:] = x[:-1], by position."""
    views = {}
    is_keyed, is_write = OPERATIONS[call.step.op].brackets, OPERATIONS[call.step.op].read
    for position, operand in list(enumerate(call.operands))[1:]:
        if not (is_keyed or (is_write and Given(position) == call.step.value)):
            continue
        if operand is call.source:
            views[position] = ViewOf()
            continue
        key = basic_key(operand.call) if operand.name is None else None
        if key is not None and operand.call and operand.call.source is call.source:
            views[position] = ViewOf(key)
    return views


def is_one_call(steps: Sequence[Call]) -> bool:
    """Whether the last is an indexing call on arrays, and the others only views of its x."""
    if not steps or not is_indexing((last := steps[-1]).step):
        return False
    if last.step.in_place and not OPERATIONS[last.step.op].read:
        return False
    views = _views_of_source(last)
    apart = [operand for position, operand in enumerate(last.operands) if position not in views]
    is_join = OPERATIONS[last.step.op].role != "indexes"
    if any(operand.view for operand in last.operands) or (is_join and len({*apart}) < len(apart)):
        return False
    if last.step.in_place and last.source in apart[1:]:
        return False
    return {last.operands[position].call for position in views} >= {*steps[:-1]}


def one_call(call: Call) -> Lowered:
    """The call by itself. An operand that an earlier step gave becomes an input."""
    views = _views_of_source(call)
    operands: list[Any] = [views.get(n) or each.array for n, each in enumerate(call.operands)]
    return Lowered(call_of(call.step, operands), call.operands, [call])


def program(
    steps: Sequence[Call], outputs: Sequence[Tensor], first: Tensor, named: Mapping[str, Tensor]
) -> Lowered:
    """The steps as a program. Whatever else they use becomes an input, after `first`."""
    steps = [*_ranges(steps, first), *steps]
    limits.within("the number of steps", len(steps), limits.STEPS)
    inputs = _inputs(steps, outputs, first, named)
    refs: dict[Tensor, Ref] = {tensor: Given(number) for number, tensor in enumerate(inputs)}
    lowered = []
    for number, call in enumerate(steps):
        operands: dict[Ref, Ref] = {Given(n): refs[each] for n, each in enumerate(call.operands)}
        lowered.append(call.step.map_refs(operands.__getitem__))
        refs[call.result] = refs[call.source] if call.step.in_place else Made(number)

    def given(tensor: Tensor) -> Input:
        if tensor.view is None:
            return tensor.array
        return replace(tensor.view[1], of=inputs.index(tensor.view[0]))

    ends = tuple(refs[output] for output in outputs)
    return Lowered(Case(Program(tuple(map(given, inputs)), tuple(lowered), ends)), inputs, steps)


def _ranges(steps: Sequence[Call], first: Tensor) -> Iterator[Call]:
    """A step for each of a framework's ranges, which a compiler sees into as it does no input."""
    written = {root(call.source, steps) for call in steps if call.step.in_place}
    for tensor in dict.fromkeys(operand for call in steps for operand in call.operands):
        if tensor.made_by and tensor.node and tensor not in (first, *written):
            call = Call(tensor.node, tensor.made_by, (first,), "arange", True)
            call.result = tensor
            yield call


def _inputs(
    steps: Sequence[Call], outputs: Sequence[Tensor], first: Tensor, named: Mapping[str, Tensor]
) -> list[Tensor]:
    """Those with names in the order given, and then the others. As in one call, a value is last."""
    used = [*(operand for call in steps for operand in call.operands), *outputs]
    made = {call.result for call in steps}
    used = [tensor for tensor in used if tensor not in made]
    bases = {base for tensor in used for base in _bases(tensor)}
    in_order = [tensor for tensor in named.values() if tensor in used or tensor in bases]
    ordered = (each for tensor in (first, *in_order, *used) for each in (*_bases(tensor), tensor))
    inputs = list(dict.fromkeys(ordered))
    values = [call.operands[-1] for call in steps if isinstance(call.step.value, Given)]
    for value in (named.get("v"), *(value for value in values if value.name is None)):
        if value in inputs[1:] and value not in bases:
            return [*(tensor for tensor in inputs if tensor is not value), value]
    return inputs


def _bases(tensor: Tensor) -> list[Tensor]:
    """What an input is a view of, after what that is a view of."""
    bases: list[Tensor] = []
    while tensor.view:
        tensor = tensor.view[0]
        bases.insert(0, tensor)
    return bases


def as_view(tensor: Tensor) -> Tensor | None:
    """The result as an input that is a view of one with a name, if keys and transposes made it."""
    if tensor.call is None:
        return tensor if tensor.name else None
    if (base := as_view(tensor.call.source)) is None:
        return None
    step, how = tensor.call.step, ViewOf()
    if (key := basic_key(tensor.call)) is not None:
        how = ViewOf(key)
    elif step.op in ("transpose", "swapaxes"):
        if base.view and base.name is None and base.view[1].axes is None:
            base, how = base.view
        order = list(step.sizes or reversed(range(tensor.ndim)))
        if step.settings:
            order, swapped = list(range(tensor.ndim)), [*dict(step.settings).values()]
            order[swapped[0]], order[swapped[1]] = order[swapped[1]], order[swapped[0]]  # type: ignore[index]
        how = replace(how, axes=tuple(axis % tensor.ndim for axis in order))
    else:
        return None
    return view_input(tensor, base, how)


def view_input(like: Tensor, base: Tensor, how: ViewOf) -> Tensor:
    view = Tensor(like.content, like.known, view=(base, how))
    view.share(base)
    return view
