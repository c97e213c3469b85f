"""The cases that each of the bridge's spellings is documented for."""

from collections.abc import Callable
from math import prod
from zlib import crc32

from indexspec.adapters.spelling import has_axis, index_of, same_lanes
from indexspec.model.case import Case
from indexspec.model.dtypes import KINDS
from indexspec.model.keys import entry_kind, indexed_length, indices, is_mask
from indexspec.model.stored import encode

# Every call is interpreted, so a second spelling gets only some of the larger cases.
_TINY = 6


def _sampled(case: Case, name: str, one_in: int) -> bool:
    return case.spelling == name or case.elements <= _TINY or crc32(encode(case)) % one_in == 0


def _one_element(case: Case) -> bool:
    """Whether the key is integers alone, which give `.=` no array on its left."""
    numbers = [entry_kind(entry) == "int" for entry in case.key if entry != "..."]
    return all(numbers) and (len(numbers) >= len(case.x.shape) or "..." not in case.key)


def _paired(case: Case) -> bool:
    """Several positions that stand side by side, of which one at least is an array."""
    kinds = list(map(entry_kind, case.key))
    places = [n for n, kind in enumerate(kinds) if kind in ("int", "array")]
    arrays = indices(case).values()
    whole = all(KINDS[array.dtype] in "iu" for array in arrays) and any(
        array.shape for array in arrays
    )
    # Paired with an empty array, a single position would never reach Julia's check.
    is_single = "int" in kinds or not all(array.shape for array in arrays)
    if is_single and not all(array.size for array in arrays):
        return False
    return whole and "alias" not in kinds and places[-1] - places[0] + 1 == len(places) > 1


def _positions(case: Case) -> bool:
    index = index_of(case)
    return KINDS[index.dtype] in "iu" and (bool(index.shape) or not case.writes)


def work(case: Case) -> int:
    """About how many elements the call goes through, its result's among them."""
    selected = case.x.size if case.op == "roll" else case.x.size * prod(case.sizes)
    if case.op == "repeat":
        selected *= abs(case.key[0]) if isinstance(case.key[0], int) else 1
    for slot, index in indices(case).items():
        if case.operation.index != "lanes" and (length := indexed_length(case, slot)):
            selected = selected * index.size // length
    return case.elements + selected


DOMAINS: dict[str, Callable[[Case], bool]] = {
    "view": lambda case: _sampled(case, "view", 6),
    "setindex!": lambda case: (
        case.combine == "replace" and (_one_element(case) or _sampled(case, "setindex!", 5))
    ),
    ".=": lambda case: not _one_element(case),
    "CartesianIndex": lambda case: (
        _paired(case) if case.operation.brackets else same_lanes(case) and _positions(case)
    ),
    "logical": lambda case: is_mask(case.key[0]) and index_of(case).shape == case.x.shape,
    "linear": lambda case: case.axis is None and _positions(case),
    "selectdim": lambda case: has_axis(case) and _positions(case),
    "circshift": has_axis,
    "repeat": lambda case: (
        len(case.sizes) >= len(case.x.shape) > 0
        if case.op == "tile"
        else has_axis(case) and isinstance(case.key[0], int)
    ),
}
