"""From a backend's name to its object. Nothing here imports a framework."""

import re
import sys
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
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
    "tensorflow",
    "tinygrad",
    "sparse",
    "zarr",
    "djl",
    "julia",
)

# Each class takes the whole name.
_PATTERNS = {
    r"numpy": "numpy_like:NumpyAdapter",
    r"module:.+": "numpy_like:ModuleAdapter",
    r"array-api-strict": "strict:StrictAdapter",
    r"torch-[a-z_][a-z_0-9]*(:\d+)?-compile(:.*)?": "pytorch.compiled:CompiledTorchAdapter",
    r"torch-[a-z_][a-z_0-9]*(:\d+)?": "pytorch.eager:TorchAdapter",
    r"jax-(cpu|cuda|metal|tpu|rocm)(-jit)?": "jax_arrays.adapter:JaxAdapter",
    r"mlx-(cpu|gpu)": "mlx_arrays:MlxAdapter",
    r"cupy": "cupy_arrays:CupyAdapter",
    r"dask": "dask_arrays:DaskAdapter",
    r"djl(-(cpu|gpu|mps))?": "djl.backend:DjlBackend",
    r"tensorflow": "tensorflow_arrays:TensorFlowAdapter",
    r"tinygrad": "tinygrad_arrays:TinygradAdapter",
    r"sparse": "sparse_arrays:SparseAdapter",
    r"zarr": "zarr_arrays:ZarrAdapter",
    r"julia(:.+)?": "julia.backend:JuliaBackend",
    r"bridge:.+": "bridge.backend:BridgeBackend",
}
_COMPILER = re.compile(r"(?is)(torch-[\w:]+?-compile):(.*)")
# The user's own code that they have named in this process, each under its name without a folder.
_vouched: dict[str, str] = {}


def names() -> list[str]:
    return [*NAMES, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - set(NAMES))]


def resolve(given: str) -> Backend:
    prefix, colon, rest = given.strip().partition(":")
    free_form = prefix.lower() in ("module", "bridge", "adapter", "julia")
    name = prefix.lower() + colon + (rest.strip() if free_form else rest.lower())
    if name.startswith("adapter:"):
        return _adapter(name)
    if compiler := compiler_of(given):
        name = f"{without_compiler(given).lower()}:{compiler}".removesuffix(":inductor")
        _vouched[name] = name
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


class NotVouchedFor(InputError):
    pass


def recorded(name: str) -> Backend:
    """The backend that a report names. A report may be a stranger's, so it imports no module."""
    if not (name.strip().lower().startswith("adapter:") or ":" in compiler_of(name)):
        return resolve(name)
    if given := _vouched.get(without_folder(name)):
        return resolve(given)
    where = ", with the path of that file" if ".py:" in name else ""
    raise NotVouchedFor(
        f"code that a report names is not loaded; to allow it, add --backend={name[:200]}{where}"
    )


def compiler_of(name: str) -> str:
    """NAME or MODULE:CALLABLE, if this is torch.compile with a compiler other than its own."""
    found = _COMPILER.fullmatch(name.strip())
    return found[2].strip() if found else ""


def without_compiler(name: str) -> str:
    found = _COMPILER.fullmatch(name.strip())
    return found[1] if found else name


def without_folder(name: str) -> str:
    """An adapter's name as it is on any machine. Other names are left as they are."""
    return re.sub(r"(?s)\Aadapter:.*[/\\]", "adapter:", name)


def _adapter(name: str) -> Backend:
    module, _, attribute = (part.strip() for part in name.partition(":")[2].rpartition(":"))
    folder = Path.cwd()
    if module.lower().endswith(".py"):
        if not (file := Path(module).expanduser()).is_file():
            raise InputError(f"there is no file {module}")
        folder, module = file.resolve().parent, file.stem
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise InputError("write adapter:MODULE:CLASS, as in adapter:my_adapter:MyAdapter")
    sys.path += {str(folder)} - set(sys.path)
    backend = _load(EntryPoint(name, f"{module}:{attribute}", ENTRY_POINT_GROUP))
    _vouched[without_folder(name)] = name
    return backend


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
