"""A program's calls of torch, bound by the rows of its adapter."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from indexspec.adapters.pytorch import moves, spellings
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
    on_lanes,
    row_doors,
    subscript,
)

ROWS = (*spellings.ROWS, *(row for row in moves.ROWS if OPERATIONS[row.op].read))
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
    return on_lanes(call)
