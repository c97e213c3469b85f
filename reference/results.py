"""What a read returns, and what it shares with its source."""

import numpy as np

from indexspec.model.copying import row_major
from indexspec.model.dtypes import Values, kind, subnormal
from indexspec.reference import bounds
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Trace


def gather(x: Values, positions: Values) -> Values:
    """The one flat gather. It copies a source that is not contiguous only if that is cheap."""
    flat = positions.reshape(-1)
    cheap = x.flags.c_contiguous or x.size <= 4 * flat.size
    taken = row_major(x).reshape(-1).take(flat) if cheap else x.flat[flat]
    return np.asarray(taken).reshape(positions.shape)


def read(x: Values, selection: Selection, trace: Trace) -> Values:
    if selection.refusal:
        raise selection.refusal
    trace.apply("result.dtype")
    trace.apply("result.bits")
    if not selection.positions.ndim:
        trace.apply("result.zero-d")
    if selection.stray is None:
        return gather(x, selection.positions)
    fill = np.full(selection.positions.shape, bounds.fill_value(x.dtype), x.dtype)
    return np.where(selection.stray, fill, gather(x, selection.positions)) if x.size else fill


def shares(selection: Selection, zero_d_arrays: bool, trace: Trace) -> tuple[str, bool] | None:
    """The clause on sharing memory, and whether the result is a view. None: either will do."""
    if not selection.positions.size:
        return None
    if selection.kind in ("mask", "arrays", "function"):
        return "view.copy", False
    if zero_d_arrays:
        trace.apply("view.zero-d")
        return None
    clause = "view.element" if selection.kind == "element" else "view.basic"
    return clause, trace.peek(clause) == "view"


def computed(values: Values, trace: Trace) -> Values:
    """Values on their way through arithmetic or a comparison, where subnormals may be flushed."""
    if values.dtype.kind == "c":
        out = np.empty_like(values)
        out.real, out.imag = computed(values.real, trace), computed(values.imag, trace)
        return out
    if kind(values.dtype) != "f":
        return values
    tiny = subnormal(values)
    if not np.count_nonzero(tiny) or trace.choose("result.subnormal") == "keep":
        return values
    return np.where(tiny, np.copysign(np.zeros_like(values), values), values)
