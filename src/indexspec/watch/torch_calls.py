"""A program's calls of torch, bound by the rows of its adapter."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from indexspec.adapters.pytorch.spellings import ROWS
from indexspec.adapters.pytorch.variants import TRACEABLE
from indexspec.adapters.rows import Row
from indexspec.model.operations import GETITEM, OPERATIONS, SETITEM
from indexspec.watch.calls import (
    OTHER_ARGUMENTS,
    Door,
    ProgramCall,
    Translate,
    Unchecked,
    bound_call,
    row_doors,
    subscript,
)

_VARIANTS = {spelling.name for spelling in TRACEABLE}


def doors(torch: Any) -> Iterator[Door]:
    brackets: dict[str, Translate] = {
        "__getitem__": partial(subscript, GETITEM.name, "[]"),
        "__setitem__": _assignment,
    }
    return row_doors(ROWS, _translate, torch, torch.Tensor, brackets)


def _assignment(x: Any, key: Any, value: Any) -> ProgramCall:
    return subscript(SETITEM.name, "[]", x, key, value=value, in_place=True)


def _translate(row: Row, /, *args: Any, out: Any = None, **kwargs: Any) -> ProgramCall | None:
    call = bound_call(row, args, kwargs, understood=("as_tuple", "output_size"))
    if call is None:
        return None
    if call.leniency == "first lanes":
        (index,) = call.key
        if OPERATIONS[call.op].read:
            call.value = _lanes(call.value, index)
        else:
            call.x = _lanes(call.x, index, call.axis)
    if call.leniency == "inferred depth" and call.sizes == (-1,) and call.x.numel():
        call.sizes = (int(call.x.max()) + 1,)
    if "as_tuple" in call.others and not call.x.ndim:
        raise Unchecked(OTHER_ARGUMENTS)
    if "output_size" in call.others:
        call.spelling += " with output_size"
    if out is not None and OPERATIONS[call.op].moves:
        call.out = out
        if f"{call.spelling} with out" in _VARIANTS:
            call.spelling += " with out"
    return call


def _lanes(array: Any, index: Any, dim: int | None = None) -> Any:
    """The part of a longer operand that the index covers."""
    if getattr(array, "ndim", None) != index.ndim:
        return array
    for axis, length in enumerate(index.shape):
        if length < array.shape[axis] and dim not in (axis, axis - index.ndim):
            array = array.detach().narrow(axis, 0, length)
    return array
