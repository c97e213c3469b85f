"""From a backend's name to its object. Nothing here imports a framework."""

import re
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import cast

from indexspec.adapters.backend import Backend
from indexspec.model.errors import InputError, Unavailable, unknown
from indexspec.model.outcome import error_text

ENTRY_POINT_GROUP = "indexspec.backends"

NAMES = (
    "numpy",
    "array-api-strict",
    "torch-cpu",
    "torch-cuda",
    "torch-mps",
    "torch-lazy",
    "torch-cpu-compile",
    "torch-cuda-compile",
    "torch-mps-compile",
    "jax-cpu",
    "jax-cuda",
    "jax-metal",
    "jax-cpu-jit",
    "jax-cuda-jit",
    "jax-metal-jit",
    "mlx-cpu",
    "mlx-gpu",
    "cupy",
    "dask",
    "djl",
)

# Each class takes the whole name.
_PATTERNS = {
    r"numpy": "numpy_like:NumpyAdapter",
    r"module:.+": "numpy_like:ModuleAdapter",
    r"array-api-strict": "strict:StrictAdapter",
    r"torch-[a-z_][a-z_0-9]*(:\d+)?-compile": "pytorch.compiled:CompiledTorchAdapter",
    r"torch-[a-z_][a-z_0-9]*(:\d+)?": "pytorch.eager:TorchAdapter",
    r"jax-(cpu|cuda|metal|tpu|rocm)(-jit)?": "jax_arrays.adapter:JaxAdapter",
    r"mlx-(cpu|gpu)": "mlx_arrays:MlxAdapter",
    r"cupy": "cupy_arrays:CupyAdapter",
    r"dask": "dask_arrays:DaskAdapter",
    r"djl(-(cpu|gpu|mps))?": "djl.backend:DjlBackend",
    r"bridge:.+": "bridge.backend:BridgeBackend",
}


def names() -> list[str]:
    return [*NAMES, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - set(NAMES))]


def resolve(given: str) -> Backend:
    prefix, colon, rest = given.strip().partition(":")
    free_form = prefix.lower() in ("module", "bridge")
    name = prefix.lower() + colon + (rest.strip() if free_form else rest.lower())
    # Another package may claim a name that only a pattern would match, such as torch-mydevice.
    if name not in NAMES and not free_form:
        for entry in entry_points(group=ENTRY_POINT_GROUP):
            if entry.name.lower() == name:
                return _load(entry)
    for pattern, target in _PATTERNS.items():
        if re.fullmatch(pattern, name, re.DOTALL):
            module, _, attribute = target.partition(":")
            return cast(Backend, getattr(import_module(f"{__package__}.{module}"), attribute)(name))
    if free_form:
        raise InputError(f"{prefix}: needs something after the colon, as in module:cupy")
    raise InputError(unknown("backend", given, names()))


def _load(entry: EntryPoint) -> Backend:
    try:
        backend = entry.load()(entry.name)
    except (InputError, Unavailable):
        raise
    except Exception as error:
        cause = error_text(error)
        raise Unavailable(f"cannot load {entry.name} from {entry.value} ({cause})") from None
    if not isinstance(backend, Backend):
        raise Unavailable(f"{entry.value}, the entry point of {entry.name}, makes no Backend")
    return backend
