"""Telling a machine that lacks memory from a library that asks for far too much."""

import re

OUT_OF_MEMORY = "a case this large: out of memory"
# What is taken to be free where it cannot be seen: on a device, or behind a bridge.
ASSUMED_FREE_BYTES = 2**30
# The most that a sound library needs for each element of a case, with all of its temporaries.
_BYTES_AN_ELEMENT = 256

_FAILED_ALLOCATION = re.compile(
    r"MemoryError|(?i:out of memory)|can't allocate memory|Invalid buffer size|std::bad_alloc"
)
_REQUEST = re.compile(
    r"(?:allocate|allocating|buffer size:) (\d+(?:\.\d*)?(?:e\+?\d+)?) ?(?:bytes|([KMGTPE]?)i?B)"
)


def may_not_fit(elements: int, free_bytes: int) -> bool:
    """Whether a sound library could run out of memory on a case of this size."""
    return elements * _BYTES_AN_ELEMENT > free_bytes


def is_sound_request(message: str, elements: int) -> bool:
    """Whether an error is a failed allocation, of no more than the case could need."""
    if not _FAILED_ALLOCATION.search(message):
        return False
    request = _REQUEST.search(message)
    if request is None:
        return True
    asked = float(request[1]) * 1024 ** " KMGTPE".index(request[2] or " ")
    return bool(asked <= elements * _BYTES_AN_ELEMENT)
