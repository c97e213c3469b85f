"""A cache for inductor in which no damaged file is ever used.

Inductor loads whatever it finds under a kernel's name, even what a killed compiler left half
written. So each process takes a folder of its own inside the user's cache, notes a checksum of
each finished file there, and starts by removing those that do not match.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path


class KernelCache:
    def __init__(self, root: Path) -> None:
        """Takes the first folder under `root` that no other process holds."""
        filelock = import_module("filelock")  # which torch requires
        root.mkdir(parents=True, exist_ok=True)
        for number in count():
            self._lock = filelock.FileLock(root / f"{number}.lock")
            with suppress(filelock.Timeout):
                self._lock.acquire(timeout=0)
                break
        self.folder = root / str(number)
        self._checksums = root / f"{number}.checksums"
        self._sound: set[str] = set()
        self._remove_damaged()

    def record(self) -> None:
        """Call this only when nothing is being compiled."""
        new = set(self._files()) - self._sound
        with self._checksums.open("ab") as checksums:
            checksums.writelines(map(self._line, new))
        self._sound |= new

    def _remove_damaged(self) -> None:
        self._checksums.touch()
        recorded = set(self._checksums.read_bytes().splitlines(keepends=True))
        for file in self._files():
            if self._line(file) in recorded:
                self._sound.add(file)
            else:
                Path(file).unlink(missing_ok=True)

    def _files(self) -> Iterator[str]:
        for folder, _, names in os.walk(self.folder):
            yield from (os.path.join(folder, name) for name in names)

    def _line(self, file: str) -> bytes:
        try:
            checksum = zlib.crc32(Path(file).read_bytes())
        except FileNotFoundError:  # a temporary one
            return b""
        return b"%08x %s\n" % (checksum, os.fsencode(os.path.relpath(file, self.folder)))


@cache
def in_use() -> KernelCache:
    """This process's cache. The first call points inductor at it."""
    users = import_module("torch._inductor.codecache").cache_dir()
    kernels = KernelCache(Path(users, "indexspec"))
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(kernels.folder)
    return kernels
