"""Looking at a user's arrays. torch's and jax's are read as `watch` reads them."""

import sys
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from indexspec.adapters import Adapter
from indexspec.adapters.mlx_arrays import MlxAdapter
from indexspec.model import strides
from indexspec.model.case import Array, Layout, ViewOf
from indexspec.model.contents import held
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.operations import REDUCTIONS
from indexspec.model.outcome import Description
from indexspec.watch import jax_arrays, torch_arrays
from indexspec.watch.calls import Framework, ProgramCall, Unchecked
from indexspec.watch.capture import require_dtype, require_size


class Live(Framework):
    name: str  # of its profile

    def scratch_copy(self, x: Any) -> Any:
        """An array like x, down to its strides, that can be written without changing x."""
        return x

    def laid_out(self, x: Any) -> str:
        """Its strides, in words."""
        return ""


class _Torch(torch_arrays.Arrays, Live):
    name = "torch"

    def alias(self, array: Any, request: ProgramCall) -> ViewOf | None:
        """An operand that no key describes stays as it is, and so apart from the copy of x."""
        found = None if request.combine in REDUCTIONS else super().alias(array, request)
        request.doubt = ""
        return found

    def scratch_copy(self, x: Any) -> Any:
        if x.device.type in ("lazy", "xla") or not x.numel():  # which have no strides to keep
            return x.detach().clone()
        offset = x.storage_offset()
        span = offset + 1 + sum((n - 1) * step for n, step in zip(x.shape, x.stride(), strict=True))
        memory = x.detach().as_strided((span,), (1,), 0).clone()
        return memory.as_strided(x.shape, x.stride(), offset)

    def laid_out(self, x: Any) -> str:
        return f"strides {tuple(x.stride())} and offset {x.storage_offset()}"


class _Jax(jax_arrays.Arrays, Live):
    name = "jax"


class _Unwatched(Live):
    def doors(self) -> Iterator[Any]:
        return iter(())

    def graphs_hooked(self) -> AbstractContextManager[None]:
        return nullcontext()

    def quietly(self) -> AbstractContextManager[object]:
        return nullcontext()

    def size(self, array: Any) -> int:
        return int(array.size)

    def describe(self, adapter: Adapter) -> Description:
        """Opening these sets nothing that is not so already."""
        return adapter.open()


class _Numpy(_Unwatched):
    name, array_type = "numpy", np.ndarray

    def trait(self, array: Any) -> Hashable:
        if type(array) not in (np.ndarray, np.memmap):
            raise Unchecked(f"an array subclass, {type(array).__name__}, with rules of its own")
        require_dtype(dtype_name(array.dtype))
        return None

    def backend(self, x: Any) -> str:
        return "numpy"

    def operand(self, array: Any, request: ProgramCall, limit: int) -> Array:
        require_size(array.size, limit)
        if array is request.x and request.in_place and strides.overlaps_itself(_view(array)):
            raise Unchecked("a write to an array whose elements share memory")
        return held(self.download(array), _layout(array))

    def alias(self, array: Any, request: ProgramCall) -> ViewOf | None:
        x = request.x
        forwards = min((*x.strides, *array.strides), default=0) >= 0 and array.dtype == x.dtype
        if not (request.in_place and forwards and np.may_share_memory(array, x)):
            return None
        key = strides._key_between(_view(x), _view(array))
        return None if key is None else ViewOf(key)

    def download(self, array: Any) -> Values:
        return np.array(array, order="C")

    def shares(self, result: Any, x: Any) -> bool | None:
        return bool(np.may_share_memory(result, x)) if result.size else None

    def scratch_copy(self, x: Any) -> Any:
        reach = [(n - 1) * step for n, step in zip(x.shape, x.strides, strict=True) if x.size]
        before, after = -sum(r for r in reach if r < 0), sum(r for r in reach if r > 0)
        memory = np.zeros(before + after + x.itemsize, "uint8")
        copy: Values = np.ndarray(x.shape, x.dtype, memory, before, x.strides)
        copy[...] = x
        return copy

    def laid_out(self, x: Any) -> str:
        return f"strides {x.strides}, in bytes"


class _Mlx(_Unwatched):
    name = "mlx"

    def __init__(self, mx: Any) -> None:
        self.mx, self.array_type = mx, mx.array
        self._adapter = MlxAdapter("mlx-cpu")
        self._adapter.lib = mx

    def trait(self, array: Any) -> Hashable:
        return None

    def backend(self, x: Any) -> str:
        """An MLX array has no device: an operation runs on the default one."""
        return "mlx-gpu" if self.mx.default_device().type == self.mx.gpu else "mlx-cpu"

    def operand(self, array: Any, request: ProgramCall, limit: int) -> Array:
        require_size(array.size, limit)
        values = self.download(array)
        memory = memoryview(array)
        outline = strides.Strided(values.shape, _steps(memory.strides, memory.itemsize), 0)
        return held(values, _named(outline, memory.strides))

    def download(self, array: Any) -> Values:
        return np.ascontiguousarray(self._adapter.download(array)).reshape(array.shape)

    def scratch_copy(self, x: Any) -> Any:
        return self.mx.array(x)


def _steps(in_bytes: tuple[int, ...] | None, itemsize: int) -> tuple[int, ...]:
    return tuple(abs(step) // itemsize for step in in_bytes or ())


def _view(array: Values) -> strides.Strided:
    address = array.__array_interface__["data"][0] // array.itemsize
    return strides.Strided(array.shape, _steps(array.strides, array.itemsize), address)


def _layout(array: Values) -> Layout:
    return _named(_view(array)._replace(offset=0), array.strides)


def _named(view: strides.Strided, signed: tuple[int, ...] | None) -> Layout:
    return "reversed" if min(signed or (0,)) < 0 else strides.layout(view)


_FRAMEWORKS: dict[str, Any] = {"torch": _Torch, "jax": _Jax, "mlx.core": _Mlx}
_TYPES = {"torch": "Tensor", "jax": "Array", "mlx.core": "array"}


def framework_of(x: object) -> Live | None:
    """The framework whose array x is, or None. It imports none: x's own is loaded already."""
    for name, make in _FRAMEWORKS.items():
        if name in sys.modules and isinstance(x, getattr(sys.modules[name], _TYPES[name])):
            return make(sys.modules[name])  # type: ignore[no-any-return]
    return _Numpy() if isinstance(x, np.ndarray) else None
