"""The keys that people write most, which every backend runs in every tier."""

from collections.abc import Iterator

from indexspec.corpus.design.family import Family
from indexspec.model.case import Case
from indexspec.model.dtypes import DTYPES
from indexspec.reading.notation import parse

# Each selects other elements than any slip of one position or one sign would, on any axis here.
_ENTRIES = ("0", "1", "-1", "1:", ":-1", "::2", "[-1, 1]", "array([2, 0], place=python)")
_PLACES = ("{}", ":, {}", "..., {}")
_OTHER_KEYS = ("1, -1", "-1, 1, -2", "None", ":, None", "..., None", "::-1", "[0, 2], [-1, 1]")
_MASK = "[True, False, True]"
# Frameworks have more spellings of these than of any key, and a short run could miss some.
_FUNCTIONS = (
    "take(x, [1, 0])",
    "put(x, [1, 0], v, axis=0)",
    "put_along_axis(x, [1, 1], v, axis=0, accumulate=True)",
)


def keys() -> Family:
    return Family("common", _cases)


def _cases() -> Iterator[Case]:
    placed = [place.format(entry) for entry in _ENTRIES for place in _PLACES]
    for key in (*placed, *_OTHER_KEYS, _MASK):
        yield parse(f"x = count((3, 4, 5), float32); x[{key}]")
        yield parse(f"x = count((3, 4, 5), float32); x[{key}] = -1.0")
    for dtype in DTYPES:
        yield parse(f"x = count((2, 3), {dtype}); x[-1]")
    for call in _FUNCTIONS:
        yield parse(f"x = count((2,), float32); v = ones((2,), float32); {call}")
