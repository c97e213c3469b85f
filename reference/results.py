"""What a read returns, and what it shares with its source."""

import numpy as np

from indexspec.model.case import Shape
from indexspec.model.dtypes import Values, flushed, subnormal
from indexspec.reference import bounds
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Trace


def describe(selection: Selection, trace: Trace) -> None:
    if selection.refusal:
        raise selection.refusal
    trace.apply("result.dtype")
    trace.apply("result.bits")
    if not selection.shape:
        trace.apply("result.zero-d")


def read(x: Values, selection: Selection, trace: Trace) -> Values:
    describe(selection, trace)
    positions = selection.positions
    if selection.others:
        x = np.concatenate([x, *selection.others.values()], axis=None)
    taken = gather(x, positions) if x.size else np.zeros(positions.shape, x.dtype)
    return filled(taken, selection, trace)


def gather(x: Values, positions: Values) -> Values:
    """The one flat gather. A view that is not contiguous may be too large to copy."""
    flat = positions.reshape(-1)
    return np.asarray(x.take(flat) if x.flags.c_contiguous else x.flat[flat]).reshape(
        positions.shape
    )


def filled(taken: Values, selection: Selection, trace: Trace) -> Values:
    if selection.stray is None:
        return taken
    value = 0 if trace.strays_read_zero else bounds.fill_value(taken.dtype)
    return np.where(selection.stray, np.array(value, taken.dtype), taken)


def computed(values: Values, trace: Trace) -> Values:
    """Values on their way through arithmetic or a comparison, where subnormals may be flushed."""
    flushes = np.count_nonzero(subnormal(values)) and trace.choose("result.subnormal") == "flush"
    return flushed(values) if flushes else values


def small_floats(computes: bool, trace: Trace) -> None:
    trace.apply("result.small-floats")
    if computes:
        trace.undefined("result.small-floats")


def shares(selection: Selection, zero_d_arrays: bool, trace: Trace) -> tuple[str, bool] | None:
    """The clause on sharing memory, and whether the result is a view. None: either will do."""
    if 0 in selection.shape or selection.kind == "open":
        return None
    if selection.kind == "view":
        return of_view(selection.shape, trace)
    if selection.kind in ("mask", "arrays", "function"):
        return "view.copy", trace.peek("view.copy") == "view"
    if zero_d_arrays:
        trace.apply("view.zero-d")
        return None
    clause = "view.element" if selection.kind == "element" else "view.basic"
    return clause, trace.peek(clause) == "view"


def of_view(shape: Shape, trace: Trace) -> tuple[str, bool] | None:
    """What `shares` says of a result of the chapter on views."""
    is_view = shape and 0 not in shape and trace.peek("view.basic") == "view"
    return ("view.shared", True) if is_view else None
