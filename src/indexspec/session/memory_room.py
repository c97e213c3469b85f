"""How far a worker may grow for one case, before it has run away and would take the machine."""

_ROOM_BYTES = 2 * 2**30
_ROOM_PER_ELEMENT = 256
# Filling that room takes seconds. A library that has been lost with so much of it filled gets from
# then on twice what it has ever needed for an answer, and a little more.
_GREEDY_BYTES = 2**29
_LEAST_BYTES = 2**25


class MemoryRoom:
    def __init__(self) -> None:
        self._needed = 0
        self._greedy = False

    def room(self, elements: int) -> int:
        fixed = min(_ROOM_BYTES, _LEAST_BYTES + 2 * self._needed) if self._greedy else _ROOM_BYTES
        return fixed + _ROOM_PER_ELEMENT * elements

    def record(self, elements: int, grown: int, answered: bool) -> None:
        beyond = grown - _ROOM_PER_ELEMENT * elements
        if answered:
            self._needed = max(self._needed, beyond)
        else:
            self._greedy |= beyond > _GREEDY_BYTES
