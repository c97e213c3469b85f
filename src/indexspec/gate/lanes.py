"""How many processes a run is spread over, each with a worker, unless the user says with -n."""

import os

import psutil
import pytest

from indexspec.gate.options import Options
from indexspec.model.memory import usable_bytes, usable_cores
from indexspec.session.session import Session

# A lane is a gate and its worker, on the largest cases of the standard tier.
_LANE_BYTES = 3 * 2**30
_MOST_LANES = 16
_VISIBLE = "CUDA_VISIBLE_DEVICES"


def spread(config: pytest.Config, session: Session, options: Options) -> list[dict[str, str]]:
    """Have xdist make the lanes. Returns the variables that give each a GPU, if there are such."""
    if not _is_free_to_spread(config, session, options):
        return []
    gpus = _gpus(session)
    memory = min(usable_bytes(), psutil.virtual_memory().available) // _LANE_BYTES
    on_host = session.description.device in ("cpu", "lazy")
    count = min(_free_cores() if on_host else len(gpus), memory, _MOST_LANES)
    if count < 2:
        return []
    config.option.tx = ["popen"] * count
    config.option.dist = "loadgroup" if options.selection.tier == "full" else "worksteal"
    return [{_VISIBLE: gpu} for gpu in gpus]


def _is_free_to_spread(config: pytest.Config, session: Session, options: Options) -> bool:
    given, tier = config.option, options.selection.tier
    if not config.pluginmanager.hasplugin("xdist") or given.numprocesses is not None or given.tx:
        return False
    if options.settings.in_process or given.usepdb or given.collectonly:
        return False
    # Which failure is the first would depend on timing.
    if given.maxfail:
        return False
    # Another's bridge may hold something that there is only one of.
    if session.backend.name.startswith("bridge:"):
        return False
    return tier is not None and (tier != "quick" or session.backend.costly)


def _free_cores() -> int:
    busy = psutil.cpu_percent(0.1) / 100 * (psutil.cpu_count() or 1)
    return min(usable_cores(), round((psutil.cpu_count() or 1) - busy))


def _gpus(session: Session) -> list[str]:
    """Those that the backend can use, as CUDA names them. One that names its device has that."""
    count = 0 if ":" in session.backend.name else int(session.description.details.get("gpus", 0))
    visible = os.environ.get(_VISIBLE)
    return (
        [gpu.strip() for gpu in visible.split(",")][:count]
        if visible
        else [*map(str, range(count))]
    )
