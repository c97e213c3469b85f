"""Looking at a program's jax arrays, and reading its calls.

Parameters have jax's names, since programs pass them by keyword.
"""

import operator
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from indexspec.adapters import Adapter
from indexspec.adapters.jax_arrays import platforms, spellings
from indexspec.adapters.numpy_spellings import UFUNCS
from indexspec.model.case import Array
from indexspec.model.contents import held
from indexspec.model.dtypes import DTYPES, NUMPY, Values
from indexspec.model.notation.syntax import METHODS
from indexspec.model.operations import Combine, Mode, Op
from indexspec.model.outcome import Description
from indexspec.watch import jax_graphs
from indexspec.watch.calls import (
    OTHER_ARGUMENTS,
    TRACED,
    Framework,
    ProgramCall,
    Translate,
    Unchecked,
    reading,
    subscript,
)
from indexspec.watch.capture import require_dtype, require_size

_KINDS = {"cpu": "cpu", "tpu": "tpu", "metal": "metal", "mps": "metal"}
_READ_MODES: dict[Any, Mode | None] = {None: None, "clip": "clamp", "fill": "fill", "drop": "fill"}
_WRITE_MODES: dict[Any, Mode | None] = {**_READ_MODES, "fill": "drop", "drop": "drop"}
_TAKE_MODES: dict[Any, Mode | None] = {None: None, "clip": "clip", "fill": "fill", "wrap": "wrap"}
_NARROWER = {"int64": "int32", "uint64": "uint32"}
_PROMISE = "a promise of sorted or unique indices, which the program may have broken"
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


def _mode(modes: dict[Any, Mode | None], given: Any) -> Mode | None:
    if given not in modes:
        raise Unchecked(OTHER_ARGUMENTS)
    return modes[given]


def _getitem(x: Any, key: Any) -> ProgramCall:
    return subscript("getitem", "[]", x, key)


def _doubt(indices_are_sorted: bool = False, unique_indices: bool = False) -> str:
    return _PROMISE if indices_are_sorted or unique_indices else ""


def _get(at: Any, *, mode: Any = None, **promises: bool) -> ProgramCall:
    chosen = _mode(_READ_MODES, mode)
    spelling = "at.get" if chosen else "[]"
    return subscript("getitem", spelling, at.array, at.index, mode=chosen, doubt=_doubt(**promises))


def _update(
    spelling: str, combine: Combine, at: Any, values: Any, *, mode: Any = None, **promises: bool
) -> ProgramCall:
    request = subscript("setitem", spelling, at.array, at.index, value=values, combine=combine)
    request.mode, request.doubt = _mode(_WRITE_MODES, mode), _doubt(**promises)
    return request


def _arithmetic(*args: Any, **kwargs: Any) -> ProgramCall:
    raise Unchecked("an update that the specification does not cover, such as divide")


def _take(a: Any, indices: Any, axis: Any = None, *, mode: Any = None) -> ProgramCall:
    return ProgramCall("take", "take", a, (indices,), axis=axis, mode=_mode(_TAKE_MODES, mode))


def _take_along_axis(arr: Any, indices: Any, axis: Any = -1, mode: Any = None) -> ProgramCall:
    chosen = _mode(_READ_MODES, mode)
    return ProgramCall(
        "take_along_axis", "take_along_axis", arr, (indices,), axis=axis, mode=chosen
    )


def _put_along_axis(
    arr: Any, indices: Any, values: Any, axis: Any, inplace: bool = True, *, mode: Any = None
) -> ProgramCall:
    chosen = _mode(_WRITE_MODES, mode)
    return ProgramCall(
        "put_along_axis", "put_along_axis", arr, (indices,), values, axis, mode=chosen
    )


def _tile(A: Any, reps: Any) -> ProgramCall:
    return ProgramCall(
        "tile", "tile", A, sizes=tuple(reps if isinstance(reps, tuple | list) else [reps])
    )


def _one_hot(x: Any, num_classes: Any, *, dtype: Any = None) -> ProgramCall:
    return ProgramCall("one_hot", "nn.one_hot", x, sizes=(num_classes,))


def _clamped_slice(start: Any, size: int, length: int) -> slice:
    """The slice, with its start moved until it fits, as a dynamic slice is documented to do."""
    first = operator.index(start)
    if first < 0:
        first += length
    first = max(min(first, length - size), 0)
    return slice(first, first + size)


def _window(operand: Any, starts: Any, sizes: Any, update: Any = None) -> ProgramCall:
    if not len(starts) == len(sizes) == operand.ndim:
        raise Unchecked(OTHER_ARGUMENTS)
    key = tuple(map(_clamped_slice, starts, sizes, operand.shape))
    if update is None:
        return ProgramCall("getitem", "dynamic_slice", operand, key)
    return ProgramCall("setitem", "dynamic_update_slice", operand, key, update)


def _dynamic_slice(operand: Any, start_indices: Any, slice_sizes: Any) -> ProgramCall:
    return _window(operand, start_indices, slice_sizes)


def _dynamic_update_slice(operand: Any, update: Any, start_indices: Any) -> ProgramCall:
    return _window(operand, start_indices, update.shape, update)


def _replaced_at(items: Any, axis: int, replacement: Any) -> list[Any]:
    if not -len(items) <= axis < len(items):
        raise Unchecked(OTHER_ARGUMENTS)
    return [replacement if place == axis % len(items) else item for place, item in enumerate(items)]


def _slice_in_dim(operand: Any, start_index: Any, slice_size: Any, axis: Any = 0) -> ProgramCall:
    starts = _replaced_at([0] * operand.ndim, axis, start_index)
    return _window(operand, starts, _replaced_at(operand.shape, axis, slice_size))


def _update_in_dim(operand: Any, update: Any, start_index: Any, axis: Any) -> ProgramCall:
    return _window(
        operand, _replaced_at([0] * operand.ndim, axis, start_index), update.shape, update
    )


def _index_in_dim(operand: Any, index: Any, axis: Any = 0, keepdims: bool = True) -> ProgramCall:
    call = _slice_in_dim(operand, index, 1, axis)
    call.key = call.key if keepdims else tuple(_replaced_at(call.key, axis, call.key[axis].start))
    return call


_LAX: dict[str, Translate] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "dynamic_slice_in_dim": _slice_in_dim,
    "dynamic_update_slice_in_dim": _update_in_dim,
    "dynamic_index_in_dim": _index_in_dim,
}
_METHODS: dict[str, Translate] = {
    "take": _take,
    "repeat": reading("repeat", "repeat", a="x", repeats="index", axis="axis"),
    "nonzero": reading("nonzero", "nonzero+stack", a="x"),
}
_FUNCTIONS: dict[str, Translate] = {
    **_METHODS,
    "take_along_axis": _take_along_axis,
    "put_along_axis": _put_along_axis,
    "argwhere": reading("nonzero", "argwhere", a="x"),
    "tile": _tile,
}
_UPDATES: dict[str, Translate] = {
    "get": _get,
    **{
        METHODS[combine]: partial(_update, f"at.{METHODS[combine]}", combine)
        for combine in ("replace", *UFUNCS)
    },
    "mul": partial(_update, "at.multiply", "multiply"),
    **dict.fromkeys("subtract divide power apply".split(), _arithmetic),
}


class Arrays(Framework):
    def __init__(self, jax: Any) -> None:
        self.jax = jax
        self.array_type = jax.Array
        # Found by name: making an array would start jax's backends before the program sets them.
        self._concrete = import_module("jax._src.array").ArrayImpl
        self._at = import_module("jax._src.numpy.array_methods")._IndexUpdateRef

    def doors(self) -> Iterator[tuple[type | ModuleType, dict[str, Translate]]]:
        yield self._concrete, {**_METHODS, "__getitem__": _getitem}
        yield self.jax.core.Tracer, {"__getitem__": _getitem}
        yield self._at, _UPDATES
        yield self.jax.numpy, _FUNCTIONS
        yield self.jax.nn, {"one_hot": _one_hot}
        yield self.jax.lax, _LAX
        if hasattr(self.jax, "new_ref"):
            reads, writes = (partial(self._through_ref, op) for op in ("getitem", "setitem"))
            yield self.jax.Ref, {"__getitem__": reads, "__setitem__": writes}

    def _through_ref(self, op: Op, ref: Any, key: Any, value: Any = None) -> ProgramCall:
        """Under a trace, even a read of the whole Ref would become part of the program."""
        if not import_module("jax._src.core").trace_state_clean():
            raise Unchecked(TRACED)
        after = None if value is None else lambda: ref[...]
        return subscript(op, "ref", ref[...], key, value=value, result=after)

    def graphs_hooked(self) -> AbstractContextManager[None]:
        return jax_graphs.graphs_hooked(self, self.jax)

    def quietly(self) -> AbstractContextManager[object]:
        return self.jax.transfer_guard("allow")  # type: ignore[no-any-return]

    def parts(self, argument: Any) -> tuple[Any, ...] | None:
        if type(argument) is list and argument and isinstance(argument[0], self.jax.core.Tracer):
            raise Unchecked(TRACED)
        return (argument.array, argument.index) if type(argument) is self._at else None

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
