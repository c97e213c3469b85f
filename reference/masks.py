"""Boolean arrays as indices."""

from indexspec.model.case import Shape
from indexspec.model.dtypes import Values
from indexspec.reference.arrays import Index
from indexspec.reference.positions import true_positions
from indexspec.reference.trace import IndexRefusal, Trace


def check(mask: Values, axis: int, shape: Shape, trace: Trace) -> None:
    covered = shape[axis : axis + mask.ndim]
    if mask.shape == covered:
        return
    reason = f"a mask of shape {mask.shape} covers axes of lengths {covered}"
    if any(
        mask_length not in (0, length)
        for mask_length, length in zip(mask.shape, covered, strict=True)
    ):
        raise IndexRefusal("mask.shape", reason)
    trace.apply("mask.empty-axis")


def index(mask: Values, axis: int, strides: tuple[int, ...], trace: Trace) -> Index:
    """The covered axes, read as one in row-major order, at the mask's true positions."""
    true = true_positions(mask, trace)
    if not mask.ndim:
        return Index(true, axis, 1, 0, in_range=True)
    trace.apply("mask.select")
    if mask.ndim > 1:
        trace.apply("mask.order")
    if mask.ndim < len(strides):
        trace.apply("mask.partial")
    if not true.size:
        trace.apply("mask.none")
    return Index(true, axis, mask.size, strides[axis + mask.ndim - 1], in_range=True)
