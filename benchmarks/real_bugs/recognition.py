"""How a bug is recognised: what `triggers` ask of a case, and reproducers of a framework."""

from collections.abc import Callable, Iterator

import numpy as np

from indexspec.model.case import Array, Case, Entry, Shape, Slice
from indexspec.model.keys import underived
from indexspec.model.layout import view_of
from indexspec.reference.cases import permitted


def on_axes(case: Case) -> Iterator[tuple[Entry, int]]:
    """Each entry of a key, or `take`'s index, with the first axis of x that it indexes."""
    rank = len(case.x.shape)
    if case.op == "take" and case.axis is not None and -rank <= case.axis < rank:
        yield case.key[0], case.axis % rank
    if case.op not in ("getitem", "setitem"):
        return
    widths = [
        len(e.shape) if isinstance(e, Array) and e.dtype == "bool" else int(e not in (None, "..."))
        for e in case.key
    ]
    axis = 0
    for entry, width in zip(case.key, widths, strict=True):
        if width and 0 <= axis < rank:
            yield entry, axis
        axis += rank - sum(widths) if entry == "..." else width


def slices(case: Case) -> Iterator[tuple[slice, int]]:
    """Each well-formed slice of a key, with its axis."""
    for entry, axis in on_axes(case):
        if isinstance(entry, Slice) and entry.step != 0:
            parts = (entry.start, entry.stop, entry.step)
            if not any(isinstance(part, float) for part in parts):
                yield entry.python(), axis


def torch_strides(array: Array) -> Shape:
    """In elements. torch has no negative strides, so a reversed array is contiguous."""
    view = view_of(array.shape, array.layout)
    own = view.own(np.empty(view.buffer, np.int8))
    steps = zip(own.strides, own.shape, array.shape, strict=True)
    return tuple(abs(step) if stored == length else 0 for step, stored, length in steps)


def falls_under(case: Case, clause: str) -> bool:
    return clause in permitted(case, {}).clauses


def strays(case: Case) -> bool:
    """Whether an integer, or an entry of an index array, is out of range."""
    plain = underived(case).changed(mode=None, beside_eager=False)
    return refused_under(plain, "bounds.integer", "bounds.read", "bounds.write", "bounds.take")


def refused_under(case: Case, *clauses: str) -> bool:
    """Whether the reference refuses the case under one of these clauses."""
    return getattr(permitted(case, {}).refusal, "clause", None) in clauses


def assert_refused(action: Callable[[], object], *errors: type[Exception]) -> None:
    """The action must raise one of these errors, or by default any that refuses an input."""
    refusals = errors or (IndexError, RuntimeError, TypeError, ValueError)
    try:
        result = action()
    except refusals as error:
        # A compiler that fails has not refused the input.
        if type(error).__name__ in ("BackendCompilerFailed", "InductorError"):
            raise
        return
    raise AssertionError(f"accepted, and gave {result}")
