"""Looking at a user's arrays. torch's and jax's are read as `watch` reads them."""

import inspect
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from indexspec.adapters import Adapter, numpy_moves, numpy_spellings
from indexspec.adapters.jax_arrays import spellings as jax_spellings
from indexspec.adapters.mlx_arrays import MlxAdapter
from indexspec.adapters.pytorch import moves as torch_moves
from indexspec.adapters.pytorch import spellings as torch_spellings
from indexspec.adapters.rows import Row
from indexspec.model import strides
from indexspec.model.case import Array, Layout, ViewOf
from indexspec.model.contents import held
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.operations import REDUCTIONS
from indexspec.model.outcome import Description
from indexspec.watch import jax_arrays, torch_arrays
from indexspec.watch.calls import Framework, ProgramCall, Unchecked
from indexspec.watch.capture import require_dtype, require_size
from indexspec.watch.torch_graphs import copies


class Live(Framework):
    name: str  # of its profile

    rows: Sequence[Row] = ()

    def scratch_copies(self, arrays: Sequence[Any]) -> list[Any]:
        """Arrays that can be written in the place of these, with their strides and overlaps."""
        return list(arrays)

    def forget(self, function: Any) -> None:
        """Have a compiled function compiled again, when it is next called."""

    def laid_out(self, x: Any) -> str:
        """Its strides, in words."""
        return ""


class _Torch(torch_arrays.Arrays, Live):
    name = "torch"
    rows = (*torch_spellings.ROWS, *torch_moves.ROWS)

    def alias(self, array: Any, request: ProgramCall) -> ViewOf | None:
        """A reduction's call is documented for a tensor, which a view in a case is not."""
        found = super().alias(array, request)
        return None if request.combine in REDUCTIONS else found

    def scratch_copies(self, arrays: Sequence[Any]) -> list[Any]:
        made = list(arrays)
        for device in {array.device for array in arrays}:
            places = [number for number, array in enumerate(arrays) if array.device == device]
            there = [arrays[number].detach() for number in places]
            # These have no strides to keep, or values that their memory alone does not give.
            is_plain = device.type not in ("lazy", "xla") and not any(
                a.is_conj() or a.is_neg() for a in there
            )
            new = copies(self.torch, there, device) if is_plain else [a.clone() for a in there]
            for number, array in zip(places, new, strict=True):
                made[number] = array
        return made

    def forget(self, function: Any) -> None:
        inner = getattr(getattr(function, "_orig_mod", None), "forward", function)
        if code := getattr(inspect.unwrap(inner), "__code__", None):
            self.torch._C._dynamo.eval_frame.reset_code(code)

    def laid_out(self, x: Any) -> str:
        return f"strides {tuple(x.stride())} and offset {x.storage_offset()}"


class _Jax(jax_arrays.Arrays, Live):
    name = "jax"
    rows = tuple(row for row in jax_spellings.ROWS if row.module != jax_spellings.AT)

    def forget(self, function: Any) -> None:
        if hasattr(function, "clear_cache"):
            function.clear_cache()


class _Unwatched(Live):
    rows = (*numpy_spellings.ROWS, *numpy_moves.ROWS)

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
        if not (request.in_place and np.may_share_memory(array, x)):
            return None
        forwards = min((*x.strides, *array.strides), default=0) >= 0 and array.dtype == x.dtype
        view = strides.view_between(_view(x), _view(array)) if forwards else None
        if view and request.spelling == "[]":
            return view
        request.note_overlap(array)
        return None

    def download(self, array: Any) -> Values:
        return np.array(array, order="C")

    def shares(self, result: Any, x: Any) -> bool | None:
        return bool(np.may_share_memory(result, x)) if result.size else None

    def scratch_copies(self, arrays: Sequence[Any]) -> list[Any]:
        x = arrays[0]
        shared = [array for array in arrays if array is x or np.may_share_memory(array, x)]
        ends = [end for array in shared for end in _byte_range(array)]
        memory = np.zeros(max(ends) - min(ends) + x.itemsize, "uint8")

        def copied(array: Any) -> Any:
            offset = array.__array_interface__["data"][0] - min(ends)
            copy: Values = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
            copy[...] = array
            return copy

        return [copied(a) if any(a is each for each in shared) else a for a in arrays]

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

    def scratch_copies(self, arrays: Sequence[Any]) -> list[Any]:
        return [self.mx.array(arrays[0]), *arrays[1:]]


def _byte_range(array: Values) -> tuple[int, int]:
    start = array.__array_interface__["data"][0]
    reach = [
        (n - 1) * step for n, step in zip(array.shape, array.strides, strict=True) if array.size
    ]
    return start + sum(min(r, 0) for r in reach), start + sum(
        max(r, 0) for r in reach
    ) + array.itemsize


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
