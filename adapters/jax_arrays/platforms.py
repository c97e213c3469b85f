"""Finding a jax device and proving that it works."""

import os
from importlib import metadata
from typing import Any

from indexspec.adapters.inspection import device_fault
from indexspec.model.dtypes import NUMPY
from indexspec.model.errors import Unavailable

# Each plugin for Apple's GPUs, with the name of the platform that it registers.
_METAL_PLUGINS = {"jax-metal": "METAL", "jax-mps": "mps", "metaljax": "metal"}
_REMEDIES = {
    "cpu": "reinstall jax and jaxlib",
    "cuda": 'check `nvidia-smi` and run `pip install "jax[cuda12]"`',
    "rocm": "install jax's ROCm plugin",
    "tpu": 'run `pip install "jax[tpu]"`',
    "metal": f"it needs a Mac and one of the plugins {', '.join(_METAL_PLUGINS)}; "
    "the first needs Python 3.13 or older, which `make gate BACKEND=jax-metal` sets up",
}


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _metal_plugin() -> str:
    """The installed one. Among several, the user's JAX_PLATFORMS decides."""
    installed = [plugin for plugin in _METAL_PLUGINS if _version(plugin)]
    asked = os.environ.get("JAX_PLATFORMS", "").split(",")
    preferred = [plugin for plugin in installed if _METAL_PLUGINS[plugin] in asked]
    return [*preferred, *installed, "jax-metal"][0]


def platform_of(kind: str) -> str:
    """jax's own name for the kind of device in a backend's name."""
    return _METAL_PLUGINS[_metal_plugin()] if kind == "metal" else kind


def find(jax: Any, kind: str, platform: str) -> Any:
    """The device, once it has computed and been read back. The CPU never stands in for it."""

    def doubled(numbers: list[float]) -> object:
        device = jax.devices(platform)[0]
        total = jax.device_put(jax.numpy.asarray(numbers, "float32"), device) * 2
        if (device.platform == "cpu") != (kind == "cpu") or total.devices() != {device}:
            raise Unavailable(f"it computes on {total.devices()}")
        return total.tolist()

    if fault := device_fault(doubled):
        raise Unavailable(f"jax has no working {kind} device ({fault}); {_REMEDIES[kind]}")
    return jax.devices(platform)[0]


def narrowed_dtypes(jax: Any) -> list[str]:
    return [name for name, dtype in NUMPY.items() if jax.dtypes.canonicalize_dtype(dtype) != dtype]


def details(jax: Any, kind: str, device: Any) -> dict[str, str]:
    found = {"jaxlib": str(_version("jaxlib")), "x64": str(jax.config.jax_enable_x64).lower()}
    if kind != "cpu":
        found["gpu"] = str(device.device_kind)
    if kind == "cuda":
        found["gpus"] = str(jax.local_device_count(kind))
    if kind == "metal":
        found["plugin"] = f"{_metal_plugin()} {_version(_metal_plugin())}"
    return found
