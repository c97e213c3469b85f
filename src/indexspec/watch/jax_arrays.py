"""Looking at a program's jax arrays."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

import numpy as np

from indexspec.adapters import Adapter
from indexspec.adapters.jax_arrays import platforms, spellings
from indexspec.model.case import Array
from indexspec.model.contents import held
from indexspec.model.dtypes import DTYPES, NUMPY, Values
from indexspec.model.outcome import Description
from indexspec.watch import jax_calls, jax_graphs
from indexspec.watch.calls import TRACED, Door, Framework, ProgramCall, Unchecked
from indexspec.watch.capture import require_dtype, require_size
from indexspec.watch.transforms import Wrap

_KINDS = {"cpu": "cpu", "tpu": "tpu", "metal": "metal", "mps": "metal"}
_NARROWER = {"int64": "int32", "uint64": "uint32"}
_NARROWED = "an operand that needs 64 bits, which jax narrows unless x64 is on"


def _needs_64_bits(operand: Any) -> bool:
    if type(operand) is int:
        return not -(2**31) <= operand < 2**32
    if not isinstance(operand, np.ndarray | np.generic) or operand.dtype.name not in _NARROWER:
        return False
    return bool(np.any(operand.astype(_NARROWER[operand.dtype.name]) != operand))


def _rounded(value: Any, target: Any) -> bool:
    """Whether a float64 changes on its way to the target. A float target would round it anyway."""
    if not isinstance(value, float | np.ndarray) or target.dtype.kind not in "biu":
        return False
    given = np.asarray(value)
    with np.errstate(all="ignore"):
        return given.dtype == "float64" and bool(np.any(given.astype("float32") != given))


def _level(trace: Any) -> int:
    """Older releases number their traces, and newer ones chain them."""
    if hasattr(trace, "level"):
        return int(trace.level)
    return 1 + _level(trace.parent_trace) if hasattr(trace, "parent_trace") else 0


class Arrays(Framework):
    def __init__(self, jax: Any) -> None:
        self.jax = jax
        self.array_type = jax.Array
        # Found by name: making an array would start jax's backends before the program sets them.
        self._concrete = import_module("jax._src.array").ArrayImpl
        self._at = import_module("jax._src.numpy.array_methods")._IndexUpdateRef

    def doors(self) -> Iterator[Door]:
        return jax_calls.doors(self.jax, self._concrete, self._at)

    def graphs_hooked(self) -> AbstractContextManager[None]:
        return jax_graphs.graphs_hooked(self, self.jax)

    def quietly(self) -> AbstractContextManager[object]:
        return self.jax.transfer_guard("allow")  # type: ignore[no-any-return]

    def parts(self, argument: Any) -> tuple[Any, ...] | None:
        if type(argument) is list and argument and isinstance(argument[0], self.jax.core.Tracer):
            raise Unchecked(TRACED)
        return (argument.array, argument.index) if type(argument) is self._at else None

    def unwrapped(self, array: Any) -> tuple[Any, list[Wrap]]:
        wraps = []
        while isinstance(array, self.jax.core.Tracer):
            kind, level = type(array).__name__, _level(array._trace)
            if kind == "BatchTracer":
                if type(axis := array.batch_dim) is int:
                    wraps.append(Wrap(level, "vmap", axis, array.val.shape[axis]))
                array = array.val
            elif kind in ("JVPTracer", "LinearizeTracer"):
                # A gradient's tangents have no values: they are traced, to be transposed.
                tangent = type(array.tangent).__name__
                if tangent != "Zero":
                    wraps.append(Wrap(level, "grad" if "Jaxpr" in tangent else "jvp"))
                array = array.primal
            else:
                raise Unchecked(TRACED)
        return array, wraps

    def trait(self, array: Any) -> Hashable:
        if isinstance(array, self.jax.core.Tracer):
            raise Unchecked(TRACED)
        if not isinstance(array, self._concrete) or array.dtype not in NUMPY.values():
            require_dtype(str(array.dtype))
        if array.is_deleted() or not array.is_fully_addressable:
            raise Unchecked("an array that is deleted, or lies partly on other hosts")
        return array.dtype, array.ndim, array.size.bit_length() // 4

    def size(self, array: Any) -> int:
        return int(array.size)

    def backend(self, x: Any) -> str:
        device = next(iter(x.devices()))
        gpu = "rocm" if "rocm" in str(device).lower() else "cuda"
        return f"jax-{_KINDS.get(device.platform.lower(), gpu)}"

    def operand(self, array: Any, request: ProgramCall, limit: int) -> Array:
        require_size(array.size, limit)
        if not self.jax.config.jax_enable_x64 and (
            any(map(_needs_64_bits, (*request.key, request.value)))
            or _rounded(request.value, request.x)
        ):
            request.doubt = _NARROWED
        return held(self.download(array))

    def download(self, array: Any) -> Values:
        """A copy, since an array that lends its memory cannot be donated."""
        return np.array(array, order="C")

    def describe(self, adapter: Adapter) -> Description:
        jax, kind = self.jax, adapter.name.removeprefix("jax-")
        adapter.lib, adapter.table = jax, spellings.table(jax)
        device = jax.devices(platforms.platform_of(kind))[0]
        dtypes = tuple(d for d in DTYPES if d not in platforms.narrowed_dtypes(jax))
        return Description(jax.__version__, kind, dtypes, platforms.details(jax, kind, device))
