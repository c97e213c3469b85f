"""Shapes with names in them, such as B,T,C: the rule for each step's shape in those names."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from math import prod
from typing import Any

from msgspec.structs import replace

from indexspec.model.case import Given, Shape, Slice
from indexspec.model.contents import contents
from indexspec.model.operations import FIRST_LANES, GETITEM, OPERATIONS
from indexspec.reading.formulas import Length, greatest, is_at_least, least, text
from indexspec.reading.values import Call, Tensor, varies

_KEEPING = frozenset("copy flip flip_axes roll roll_axes tril triu apply_at".split())
# Each axis of their results is one of x's, whole, or else is new.
_REORDERING = frozenset("select unbind transpose swapaxes moveaxis squeeze expand_dims".split())


def of_result(call: Call, shape: Shape) -> Shape:
    """The shape that the step has given, with each length's formula where a rule has one."""
    if not varies([*call.operands, call.step.key, call.step.sizes, call.step.settings]):
        return shape
    ruled = tuple(_by_rule(call, shape))
    return ruled if ruled == shape else unknown(shape)


def selection(call: Call, shape: Shape) -> Shape:
    """Of what the step reads or writes."""
    if (op := OPERATIONS[call.step.op].read) is None:
        return call.result.shape
    operands = call.operands[:-1] if isinstance(call.step.value, Given) else call.operands
    reading = Call(call.node, replace(call.step, op=op, value=None), operands, "", True)
    reading.told = call.told
    return of_result(reading, tuple(map(int, shape)))


def unknown(shape: Shape) -> Shape:
    return tuple(map(Length, shape))


def broadcast(*shapes: Sequence[int]) -> Shape:
    """Of shapes that are known to broadcast."""

    def longest(lengths: Sequence[int]) -> int:
        long = [n for n in lengths if text(n) != "1"] or [1]
        fitting = [n for n in long if n != 1] or long
        return min(fitting, key=lambda n: (text(n) == "?", not isinstance(n, Length)))

    return tuple(map(longest, zip_longest(*map(reversed, shapes), fillvalue=1)))[::-1]


def _by_rule(call: Call, shape: Shape) -> Sequence[int]:
    step, x = call.step, call.source.shape
    settings: dict[str, Any] = dict(step.settings)
    others = [operand.shape for operand in call.operands[1:]]
    axis = (step.axis or 0) % max(len(shape if step.op == "stack" else x), 1)

    def on_axis(*lengths: int) -> Shape:
        return (*x[:axis], *lengths, *x[axis + 1 :])

    match step.op:
        case op if op in _KEEPING or OPERATIONS[op].read:
            return x
        case "transpose":
            return [x[each] for each in step.sizes or reversed(range(len(x)))]
        case op if op in _REORDERING:
            found = (re.fullmatch(r"axis (\d+)", origin) for origin in _origins(call))
            return [x[int(origin[1])] if origin else 1 for origin in found]
        case GETITEM.name:
            return list(_selected(call))
        case "reshape" | "reshape_view":
            rest = prod(n for n in step.sizes if n != -1) or 1
            return [prod(x) // rest if n == -1 else n for n in step.sizes]
        case "broadcast_to":
            return step.sizes
        case "take":
            index = others[0] if others else ()
            return index if step.axis is None else on_axis(*index)
        case "take_along_axis" if step.mode == FIRST_LANES or step.axis is None:
            return others[0]
        case "take_along_axis":
            return broadcast(on_axis(1), others[0])
        case "where":
            return broadcast(x, *others)
        case "narrow":
            return on_axis(settings["length"])
        case "dynamic_slice":
            return tuple(settings["lengths"])
        case "split" if len(settings["lengths"]) > 1:
            return on_axis(Length(shape[axis]))
        case "tile":
            pairs = zip_longest(x[::-1], step.sizes[::-1], fillvalue=1)
            return [length * times for length, times in pairs][::-1]
        case "repeat" if isinstance(count := step.key[0], int):
            return (prod(x) * count,) if step.axis is None else on_axis(x[axis] * count)
        case "repeat" | "compress" | "delete" if step.axis is not None:
            return on_axis(Length(shape[axis]))
        case "concatenate" if step.axis is not None:
            return on_axis(sum(each[axis] for each in (x, *others)))
        case "stack":
            return (*x[:axis], len(call.operands), *x[axis:])
        case "pad":
            return [sum(n) for n in zip(x, settings["before"], settings["after"], strict=True)]
        case "one_hot":
            return (*x, *step.sizes)
        case "nonzero":
            return Length(shape[0]), len(x)
    return ()


def _origins(call: Call) -> tuple[str, ...]:
    return call.told.selection.origins if call.told and call.told.selection else ()


def _selected(call: Call) -> Iterator[int]:
    x = call.source.shape
    key = [call.operands[e.number] if isinstance(e, Given) else e for e in call.step.key]
    axis, sliced, blocks = 0, list(x), list[Shape]()
    for entry in key:
        if isinstance(entry, Slice):
            sliced[axis] = _sliced(x[axis], entry)
        elif isinstance(entry, Tensor):
            blocks.append((_count(entry),) if entry.dtype == bool else entry.shape)
        axis += len(x) - sum(map(_axes_taken, key)) if entry == "..." else _axes_taken(entry)
    block = iter(broadcast(*blocks))
    for origin in _origins(call):
        if found := re.fullmatch(r"axis (\d+)", origin):
            yield sliced[int(found[1])]
        else:
            yield 1 if origin == "new axis" else next(block, -1)


def _axes_taken(entry: object) -> int:
    if isinstance(entry, Tensor) and entry.dtype == bool:
        return entry.ndim
    return 0 if entry is None or entry == "..." else 1


def _count(mask: Tensor) -> int:
    count = int(contents(mask.array).sum())
    return Length(count) if varies(mask) else count


def _sliced(length: int, entry: Any) -> int:
    start, stop, step = entry.start, entry.stop, entry.step or 1
    count = len(range(length)[entry.python()])
    if not varies([length, entry]):
        return count
    if start is None and stop is None and is_at_least(-step, 1):
        return (length - step - 1) // -step
    bounds = [bound for bound in (start, stop) if bound is not None]
    if not is_at_least(step, 1) or not all(is_at_least(b, 0) or is_at_least(-b, 1) for b in bounds):
        return Length(count)
    if stop is None and start is not None and start < 0:
        span = least(length, -start)
    else:
        first = 0 if start is None else start if start >= 0 else greatest(length + start, 0)
        last = length if stop is None else least(length, stop) if stop >= 0 else length + stop
        span = greatest(last - first, 0)
    return (span + step - 1) // step
