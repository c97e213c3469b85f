"""A device's memory, in the worker. The system's figure for the process leaves Metal's out."""

from indexspec.adapters import Backend

# The cache is emptied once it has grown by so much. What emptying cannot free is not asked again.
_CACHE_BYTES = 2**28


class DeviceMemory:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._floor = 0

    def trimmed(self) -> int:
        """The bytes that the framework still holds, between two cases."""
        held = self._backend.device_bytes()
        if held > self._floor + _CACHE_BYTES:
            self._backend.empty_cache()
            held = self._floor = self._backend.device_bytes()
        return held
