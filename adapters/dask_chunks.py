"""The ways in which an operand is cut into Dask's chunks."""

from collections.abc import Callable

from indexspec.model.case import Shape

Chunks = tuple[tuple[int, ...], ...]

# Each chunk is a task, and their number multiplies with every axis that is cut.
_CUT_AXES = 3
_MOST_ONES = 24
_MOST_EVEN = 32
_EVEN_PARTS = 4
# The most that a narrow integer holds: a position within such a chunk fits one, and an offset
# past the chunk does not.
_EDGES = (2**7 - 1, 2**8 - 1, 2**15 - 1, 2**16 - 1)


def _longest_first(shape: Shape) -> list[int]:
    return sorted(range(len(shape)), key=lambda axis: -shape[axis])


def uneven(shape: Shape) -> Chunks:
    """The longest axis in three unequal parts and the next longest in two, as far as they allow."""
    cut = list(whole(shape))
    for place, axis in enumerate(_longest_first(shape)[:_CUT_AXES]):
        if (n := shape[axis]) > 1:
            parts = (n - n // 3 - 1, n // 3 + 1) if place else (n // 3, 1, n - n // 3 - 1)
            cut[axis] = tuple(filter(None, parts))
    return tuple(cut)


def whole(shape: Shape) -> Chunks:
    return tuple((n,) for n in shape)


def ones(shape: Shape) -> Chunks:
    """One element each, from the shortest axis on. Past the limit, the last takes the rest."""
    cut, most = list(whole(shape)), _MOST_ONES
    for axis in reversed(_longest_first(shape)):
        if parts := min(shape[axis], most):
            cut[axis] = (*[1] * (parts - 1), shape[axis] - parts + 1)
            most //= parts
    return tuple(cut)


def even(shape: Shape) -> Chunks:
    """What `chunks=size` gives: equal parts, and a shorter one for what is left."""
    cut, most = list(whole(shape)), _MOST_EVEN
    for axis in _longest_first(shape):
        if (n := shape[axis]) > 2:
            fitting = [edge for edge in _EDGES if edge < n <= edge * most]
            size = max(fitting, default=max(2, -(-n // min(_EVEN_PARTS, most))))
            cut[axis] = tuple(min(size, n - start) for start in range(0, n, size))
            most //= len(cut[axis])
    return tuple(cut)


def empty(shape: Shape) -> Chunks:
    """Halves with an empty chunk between them, as a filter leaves, on the two longest axes."""
    cut = list(whole(shape))
    for axis in _longest_first(shape)[:2]:
        if (n := shape[axis]) > 1:
            cut[axis] = (n // 2, 0, n - n // 2)
    return tuple(cut)


Cut = Callable[[Shape], Chunks]

# For each level, how an operand in each role is cut. The first is the default.
LEVELS: dict[str, dict[str, Cut]] = {
    **{
        cut.__name__: {"x": cut, "index": cut, "value": cut}
        for cut in (uneven, whole, ones, even, empty)
    },
    "unlike": {"x": even, "index": whole, "value": uneven},
}
