"""CuPy, on the current CUDA device."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import msgspec

from indexspec.adapters.inspection import device_fault
from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.numpy_spellings import TABLE
from indexspec.adapters.spelling import Spelling
from indexspec.model.case import Case
from indexspec.model.errors import Unavailable
from indexspec.model.keys import is_number
from indexspec.model.outcome import Description

# The dtypes that CUDA can add atomically. `add.at` says that it takes no others.
_ADDED = ("int32", "int64", "uint32", "uint64", "float16", "float32", "float64")


def _on_device(case: Case) -> bool:
    """Whether each operand is a CuPy array or a Python scalar, as CuPy's functions require."""
    return all(array.place == "device" or is_number(array) for _, array in case.arrays())


# What CuPy documents of a NumPy spelling, where that is less than NumPy does.
_LIMITS: dict[str, Callable[[Case], bool]] = {
    "take": lambda case: case.mode is None,
    "add.at": lambda case: case.x.dtype in _ADDED,
    "minimum.at": lambda case: case.x.dtype in _ADDED and case.x.dtype != "float16",
    "maximum.at": lambda case: case.x.dtype in _ADDED and case.x.dtype != "float16",
    "multiply.at": lambda case: False,
    "take_along_axis": _on_device,
    "put_along_axis": _on_device,
    "copyto": _on_device,
    "repeat": _on_device,
    "eye+take": _on_device,
    "eye+take+matmul": _on_device,
}


class CupyAdapter(ModuleAdapter):
    framework = profile = "cupy"
    known = ("cupy",)
    lib_name = "cp"
    table: Sequence[Spelling] = [
        s.within(_LIMITS[s.name]) if s.name in _LIMITS else s for s in TABLE
    ]
    remedy = "on a machine with an NVIDIA GPU, run `pip install 'cupy-cuda12x[ctk]'`"
    fragile = True
    # The first use of a kernel compiles it, for each dtype and rank.
    timeout = 60.0

    def __init__(self, name: str) -> None:
        super().__init__(name, "cupy")
        self.preamble = ("import cupy as cp",)

    def open(self) -> Description:
        with suppress(ImportError):  # which the base class reports, with the remedy
            self.lib = import_module(self.module)
            if fault := self._fault():
                raise Unavailable(f"CuPy has no working GPU ({fault}); check `nvidia-smi`")
        description = super().open()
        runtime = self.lib.cuda.runtime
        details = {
            **description.details,
            "gpu": runtime.getDeviceProperties(runtime.getDevice())["name"].decode(),
            "cuda": str(runtime.runtimeGetVersion()),
            "gpus": str(runtime.getDeviceCount()),
        }
        return msgspec.structs.replace(description, details=details)

    def _fault(self) -> str:
        return device_fault(lambda numbers: (self.lib.asarray(numbers) * 2).tolist())

    def device_name(self) -> str:
        return "cuda"

    def to_host(self, native: Any) -> Any:
        return self.lib.asnumpy(native)

    def synchronise(self, result: Any) -> None:
        self.lib.cuda.runtime.deviceSynchronize()

    def poisoned(self) -> bool:
        return bool(self._fault())

    def shares(self, result: Any, x: Any) -> bool | None:
        if isinstance(result, self.lib.ndarray) and isinstance(x, self.lib.ndarray):
            return bool(self.lib.may_share_memory(result, x))
        return None

    def misplaced(self, result: Any, x: Any) -> str:
        if not isinstance(x, self.lib.ndarray):
            return ""
        if not isinstance(result, self.lib.ndarray):
            return f"a {type(result).__name__} on the host"
        return "" if result.device == x.device else f"on {result.device}, with x on {x.device}"
