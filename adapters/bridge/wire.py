"""From a Case to the self-contained form that another language reads."""

from functools import lru_cache
from math import prod
from typing import Any, cast

from indexspec.adapters.bridge import protocol
from indexspec.adapters.spelling import Unsupported
from indexspec.model.case import Array, Case, Entry, Layout, Shape, Slice, ViewOf
from indexspec.model.dtypes import NUMPY
from indexspec.model.features import needed
from indexspec.model.layout import laid_out, view_of
from indexspec.model.operations import BoundsMode, PlainCombine, PlainOp

_CACHED_ELEMENTS = 2048


def operation(case: Case) -> protocol.Operation:
    """The case in the protocol's terms. Raises Unsupported if only Python can express it."""
    if case.host_reads:
        raise Unsupported("counting host reads")
    if later := [feature for feature in needed(case) if feature != "indexers"]:
        raise Unsupported(later[0])
    arrays = [array for _, array in case.arrays()]
    if any(array.place in ("host", "numpy") for array in arrays):
        raise Unsupported("operands on the host")
    positions = iter(range(1, len(arrays)))

    def entry(given: Entry) -> Any:
        if isinstance(given, Array):
            return protocol.Use(next(positions))
        if isinstance(given, ViewOf):
            return protocol.Part(tuple(map(_basic, given.key)))
        return _basic(given)

    return protocol.Operation(
        cast("PlainOp", case.op),
        tuple([_cached(a) if a.size <= _CACHED_ELEMENTS else _operand(a) for a in arrays]),
        tuple([entry(given) for given in case.key]),
        None if case.value is None else entry(case.value),
        None if case.axis is None else _int64(case.axis),
        tuple(map(_int64, case.sizes)),
        cast(BoundsMode | None, case.mode),
        cast("PlainCombine", case.combine),
        case.grad,
    )


def size(case: Case) -> int:
    """The bytes of the operands, each counted as its buffer or its view, whichever is larger."""
    return sum(
        [
            max(array.size, prod(view_of(array.shape, array.layout).buffer))
            * NUMPY[array.dtype].itemsize
            for _, array in case.arrays()
        ]
    )


def features(sent: protocol.Operation) -> set[protocol.Feature]:
    """What a bridge must have offered to be sent this."""
    needed: set[protocol.Feature] = set()
    for operand in sent.operands:
        if operand.literal:
            needed.add("lists" if operand.buffer.shape else "scalars")
        for step in operand.view:
            needed.add("reversed-views" if isinstance(step, protocol.Flip) else "views")
    if any(isinstance(entry, protocol.Part) for entry in (*sent.key, sent.value)):
        needed.add("aliases")
    if sent.mode:
        needed.add("modes")
    if sent.combine != "replace":
        needed.add(sent.combine)
    if sent.grad:
        needed.add("gradients")
    return needed


def _operand(array: Array) -> protocol.Operand:
    literal = array.place == "python"
    if literal and array.layout != "contiguous":
        raise Unsupported("a list with a layout")
    buffer = protocol.Tensor.of(laid_out(array).buffer)
    return protocol.Operand(buffer, _steps(array.shape, array.layout), literal)


_cached = lru_cache(maxsize=4096)(_operand)


def _steps(shape: Shape, layout: Layout) -> tuple[protocol.Step, ...]:
    view = view_of(shape, layout)
    steps: list[protocol.Step] = []
    if view.key is not None:
        steps.append(protocol.Index(tuple(map(_basic, view.key))))
    if view.axes is not None:
        steps.append(protocol.Permute(view.axes))
    if view.flip is not None:
        steps.append(protocol.Flip(view.flip))
    if view.broadcast is not None:
        steps.append(protocol.Broadcast(view.broadcast))
    return tuple(steps)


def _basic(entry: object) -> protocol.BasicEntry:
    if entry is None:
        return protocol.NewAxis()
    if isinstance(entry, Slice | slice):
        parts = (entry.start, entry.stop, entry.step)
        return protocol.Range(*[None if part is None else _int64(part) for part in parts])
    return protocol.Rest() if entry in ("...", ...) else protocol.Integer(_int64(entry))


def _int64(number: object) -> int:
    if not isinstance(number, int) or not -(2**63) <= number < 2**63:
        raise Unsupported("a position or bound that is not a 64-bit integer")
    return number
