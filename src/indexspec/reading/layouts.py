"""How the arrays of a line lie in memory, where its steps have made views."""

from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.model import strides
from indexspec.model.case import Array, Case, Given, Layout, ViewOf, basic_key
from indexspec.model.dtypes import Values
from indexspec.model.layout import view_of
from indexspec.model.operations import OPERATIONS
from indexspec.reading import program
from indexspec.reading.values import Call, Tensor

_FOLLOWED = 2**20  # elements


def layout_of(tensor: Tensor) -> Layout | None:
    """The named layout that is most like it, or None if it is too large to follow."""
    if not (tensor.view or _is_view(tensor)):
        return tensor.array.layout
    if (cells := _cells(tensor)) is None:
        return None
    view = strides.of_cells(cells)
    return strides.layout(view) if view else "contiguous"


def as_met(call: Call, with_lists: bool = False) -> Case:
    """The call by itself, on operands that lie in memory as its own do."""
    alone = program.one_call(call).case
    inputs = list(alone.program.inputs)
    for number, (given, operand) in enumerate(zip(inputs, call.operands, strict=False)):
        if isinstance(given, Array):
            inputs[number] = given = replace(given, layout=layout_of(operand) or "contiguous")
            if with_lists and is_list_in_key(call, number):
                inputs[number] = replace(given, place="python")
            elif number and call.step.in_place and operand.memory is call.source.memory:
                inputs[number] = _view_of_source(operand, call.source) or given
    return replace(alone, program=replace(alone.program, inputs=tuple(inputs)))


def is_list_in_key(call: Call, number: int) -> bool:
    """Whether the operand stands between the brackets as a Python list."""
    operand = call.operands[number]
    is_written = operand.listed is not None and operand.name is None
    return is_written and call.written == "[]" and Given(number) in call.step.key


def _view_of_source(operand: Tensor, source: Tensor) -> ViewOf | None:
    whole, part = (
        None if (c := _cells(t)) is None else strides.of_cells(c) for t in (source, operand)
    )
    if not (whole and part) or min((*whole.strides, *part.strides), default=0) < 0:
        return None
    view = strides.view_between(whole, part)
    return view if view and not view.axes else None


def _is_view(tensor: Tensor) -> bool:
    if (call := tensor.call) is None or tensor.memory is not call.source.memory:
        return False
    if call.step.in_place and OPERATIONS[call.step.op].role != "views":
        return True
    shares = call.told and call.told.selection and call.told.answer.shares
    return bool(call.moves or (shares and shares[1]))


def _cells(tensor: Tensor) -> Values | None:
    """Where each element lies in its buffer."""
    if tensor.array.size > _FOLLOWED:
        return None
    if tensor.view:
        base, how = tensor.view
        if (cells := _cells(base)) is None:
            return None
        viewed = np.asarray(cells[basic_key(how.key)])  # type: ignore[index]
        return viewed.transpose(how.axes) if how.axes else viewed
    if not (tensor.call and _is_view(tensor)):
        view = view_of(tensor.shape, tensor.array.layout)
        offsets = view.own(np.arange(prod(view.buffer)).reshape(view.buffer))
        return np.broadcast_to(offsets, tensor.shape)
    call = tensor.call
    if (cells := _cells(call.source)) is None or call.moves:
        return None if cells is None or not call.moves else call.moves(cells)
    if OPERATIONS[call.step.op].read or not (call.told and call.told.selection):
        return cells
    return np.asarray(cells.take(call.told.selection.positions))
