"""Finding a torch device, waiting for it, and proving that it works."""

import platform
from functools import cache
from importlib import import_module
from typing import Any

from indexspec.adapters.inspection import device_fault
from indexspec.model.dtypes import SMALL_FLOATS
from indexspec.model.errors import Unavailable, unknown

_DEVICE_TYPES = ("cpu", "cuda", "mps", "lazy", "xpu", "xla", "hpu", "mtia")
# Metal recommends two thirds of an 8 GB machine, and torch allows 1.7 times that, which swaps.
# Under half of it a case that is too large fails to allocate instead, and counts as unsupported.
_MPS_MEMORY_FRACTION = 0.5
MPS_RECYCLE_BYTES = 2 * 2**30


def find(torch: Any, name: str) -> Any:
    """The device, once it has allocated, computed and been read back. There is no stand-in."""
    kind = name.partition(":")[0]
    try:
        device = torch.device(name)
    except RuntimeError:
        others = [f"torch-{other}" for other in _DEVICE_TYPES]
        raise Unavailable(unknown("backend", f"torch-{name}", others)) from None
    if kind == "mps":
        _require_mps(torch)
        torch.mps.set_per_process_memory_fraction(_MPS_MEMORY_FRACTION)
    elif kind == "cuda" and not torch.cuda.is_available():
        cause = "torch finds no CUDA device" if torch.version.cuda else "torch has no CUDA support"
        raise Unavailable(f"{cause}; check `nvidia-smi` and install a CUDA build of torch")
    elif kind == "lazy":
        _start_lazy()
    if cause := fault(torch, device):
        raise Unavailable(f"the {name} device fails a first computation: {cause}")
    return device


def fault(torch: Any, device: Any) -> str:
    def doubled(numbers: list[float]) -> object:
        probe = torch.tensor(numbers).to(device)
        computed = (probe + probe).cpu().tolist()
        synchronise(torch, device)
        return computed if probe.device.type == device.type else f"{computed} on {probe.device}"

    return device_fault(doubled)


def is_ruined(torch: Any, device: Any) -> bool:
    """Whether the device fails twice: one failure may be an earlier error that arrives late."""
    return bool(fault(torch, device) and fault(torch, device))


@cache
def _start_lazy() -> None:
    import_module("torch._lazy.ts_backend").init()


def _require_mps(torch: Any) -> None:
    if torch.backends.mps.is_available():
        return
    if platform.system() != "Darwin":
        raise Unavailable("there is no MPS device here: torch-mps needs a Mac; try torch-cpu")
    if not torch.backends.mps.is_built():
        raise Unavailable("no MPS device: this torch was built without it; install an arm64 wheel")
    raise Unavailable("no MPS device: this torch needs a newer macOS, or a GPU that has Metal")


def lacking_dtypes(torch: Any, device: Any) -> tuple[str, ...]:
    """Dtypes that the device cannot compute with, though a tensor of one may be moved to it.

    They are not found by trying: in some releases such a computation ends the process.
    """
    if device.type != "mps":
        return tuple(SMALL_FLOATS) if device.type == "lazy" else ()
    # A torch too old to have this query has neither bfloat16 nor kernels for complex64.
    on_macos = getattr(torch.backends.mps, "is_macos_or_newer", None)
    recent = on_macos is not None and on_macos(14, 0)
    return ("complex128", *SMALL_FLOATS, *(() if recent else ("complex64", "bfloat16")))


def synchronise(torch: Any, device: Any) -> None:
    if device.type == "mps":
        torch.mps.synchronize()
    elif wait := getattr(getattr(torch, device.type, None), "synchronize", None):
        wait(device)


def details(torch: Any, device: Any) -> dict[str, str]:
    if device.type == "cuda":
        return {
            "gpu": torch.cuda.get_device_name(device),
            "cuda": str(torch.version.cuda),
            "gpus": str(torch.cuda.device_count()),
        }
    if device.type == "mps" and hasattr(torch.backends.mps, "get_name"):
        return {"gpu": torch.backends.mps.get_name()}
    return {}
