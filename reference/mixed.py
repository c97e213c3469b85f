"""Keys that mix index arrays with other entries: where the arrays' axes go."""

from collections.abc import Sequence

import numpy as np

from indexspec.reference.coercion import Coerced, is_mask
from indexspec.reference.trace import Trace


def placement(entries: Sequence[Coerced], spare: int, trace: Trace) -> int:
    """How many result axes come before those of the index arrays."""
    if len(entries) == 1:
        return 0
    if any(map(is_mask, entries)):
        trace.apply("mixed.mask")
    places = [place for place, e in enumerate(entries) if isinstance(e, int | np.ndarray)]
    if len(places) == len(entries):
        return 0
    if any(map(_is_integer, entries)):
        trace.apply("mixed.integer")
    between = [e for e in entries[places[0] : places[-1]] if not isinstance(e, int | np.ndarray)]
    if not between:
        trace.apply("mixed.adjacent")
        return sum([spare if entry is Ellipsis else 1 for entry in entries[: places[0]]])
    trace.apply("mixed.separated")
    if not spare and all(entry is Ellipsis for entry in between):
        trace.apply("mixed.empty-ellipsis")
    elif all(entry is None for entry in between):
        trace.apply("mixed.newaxis")
    return 0


def _is_integer(entry: Coerced) -> bool:
    if isinstance(entry, np.ndarray):
        return not entry.ndim and not is_mask(entry)
    return isinstance(entry, int)
