"""How much memory this process may use, and how many cores."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_bytes() -> int:
    """The machine's memory, or less under a `ulimit` or in a container."""
    return min([int(psutil.virtual_memory().total), *_ulimits(), *_group_limits()])


def free_bytes() -> int:
    """What a worker can count on. Of a limit, it and the gate may well have taken half."""
    return min(int(psutil.virtual_memory().available), usable_bytes() // 2)


def usable_cores() -> int:
    """The machine's, or fewer under `taskset` or in a container."""
    process = psutil.Process()
    cores = (
        len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    )
    with suppress(OSError, ValueError):  # no such file, or "max"
        quota, period = map(int, (_GROUPS / "cpu.max").read_text().split())
        return min(cores, max(quota // period, 1))
    return cores


def _ulimits() -> Iterator[int]:
    if sys.platform != "win32":
        import resource

        limits = (
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        )
        yield from (limit for limit in limits if limit != resource.RLIM_INFINITY)


def _group_limits() -> Iterator[int]:
    """Of this process's control group and those above it, in either version's layout."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        file, group = "memory.limit_in_bytes" if controller else "memory.max", Path(name[1:])
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((_GROUPS / controller / folder / file).read_text())
