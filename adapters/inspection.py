"""Comparing operands as read back with what was sent. This needs no expected answer."""

from collections.abc import Callable

import numpy as np

from indexspec.model.case import Array
from indexspec.model.copying import assign
from indexspec.model.dtypes import Values, same_bits
from indexspec.model.layout import view_of


def lost_in_transfer(role: str, array: Array, sent: Values, back: Values) -> str:
    """What went wrong with an operand that was uploaded and read straight back, if anything."""
    if same_bits(back, sent):
        return ""
    alike = (back.dtype, back.shape) == (sent.dtype, sent.shape)
    how = "with other values" if alike else f"as {back.dtype} {back.shape}"
    return f"the {role} operand, {array.layout} {sent.dtype} {sent.shape}, came back {how}"


def same_numbers(sent: Values, back: Values) -> bool:
    """Whether they are equal but for the payloads of NaNs and the signs of zeros."""
    if (back.dtype, back.shape) != (sent.dtype, sent.shape):
        return False
    with np.errstate(invalid="ignore"):
        return bool(((sent == back) | ((sent != sent) & (back != back))).all())


def changed(role: str, array: Array, before: Values, after: Values, is_target: bool) -> str:
    """For an operand's buffer: its role if it changed, or "outside" if around a written view."""
    if is_target and after.shape == before.shape:
        view, after = view_of(array.shape, array.layout), after.copy()
        assign(view.own(after), view.own(before))
    if same_bits(after, before):
        return ""
    return "outside" if is_target else role


def device_fault(doubled: Callable[[list[float]], object]) -> str:
    """Why a device cannot allocate, compute and be read back, if it cannot."""
    try:
        computed = doubled([1.0, 2.0])
    except Exception as error:
        return str(error).strip().partition("\n")[0][:200] or type(error).__name__
    return "" if computed == [2.0, 4.0] else f"it computes [1, 2] * 2 as {computed}"
