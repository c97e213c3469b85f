"""Publicly reported indexing bugs that reproduce on a CPU, by pinned release."""

from collections.abc import Iterable

from real_bugs import dask_bugs, jax_bugs, mlx_bugs, numpy_bugs, torch_bugs, torch_compile_bugs
from real_bugs.bug import Release


def _merged(releases: Iterable[Release]) -> tuple[Release, ...]:
    """Releases of one name share an environment, so they must have the same pins."""
    by_name: dict[str, Release] = {}
    # Two modules may also list the very same object, whose bugs must count once.
    for release in {id(release): release for release in releases}.values():
        merged = by_name.setdefault(release.name, Release(release.name, release.packages))
        if set(merged.packages) != set(release.packages):
            raise ValueError(f"{release.name} pins both {merged.packages} and {release.packages}")
        merged.bugs += release.bugs
    return tuple(by_name.values())


RELEASES = _merged(
    release
    for module in (mlx_bugs, dask_bugs, numpy_bugs, jax_bugs, torch_bugs, torch_compile_bugs)
    for release in module.RELEASES
)
