"""A function's call as the key that means the same, so that one fault has one minimal case."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from indexspec.gate.variants.geometry import WHOLE, own_axis
from indexspec.gate.variants.operands import SMALL, reshaped
from indexspec.model.case import Array, Case, Entry
from indexspec.model.contents import contents, written_out


def in_brackets(case: Case) -> Iterator[Case]:
    index, axis, x = case.key[0] if case.key else None, own_axis(case), case.x
    key: tuple[Entry, ...]
    if case.axis is None and case.op in ("take", "put", "take_along_axis", "put_along_axis"):
        x, axis = reshaped(x, (x.size,)), 0
    match case.op, index:
        case "take" | "put", _ if axis is not None:
            key = (*[WHOLE] * axis, index)
        case "take_along_axis" | "put_along_axis", Array() if axis is not None:
            lanes = np.ix_(*(np.arange(min(n, SMALL)) for n in x.shape))
            key = tuple(index if a == axis else written_out(lane) for a, lane in enumerate(lanes))
        case "gather_nd" | "scatter_nd", Array(shape=(_, *_)) as rows if rows.size <= SMALL:
            key = tuple(written_out(np.asarray(row)) for row in contents(rows))
        case "masked_select" | "masked_fill" | "masked_scatter", Array(shape=x.shape):
            key = (index,)
        case _:
            return
    operation = "setitem" if case.writes else "getitem"
    mode = case.mode if case.mode in ("clamp", "fill", "drop") else None
    yield replace(case, op=operation, x=x, key=key, axis=None, mode=mode, spelling=None)
