"""MLX, on its CPU or its GPU."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import msgspec
import numpy as np

from indexspec.adapters import numpy_moves, shapes
from indexspec.adapters.function_transforms import FunctionTransforms, pushed_forward
from indexspec.adapters.inspection import device_fault
from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.numpy_spellings import (
    BY_NAME,
    KEYS,
    UFUNCS,
)
from indexspec.adapters.programs import IN_PLACE_OPERATORS, NUMPY_MOVES
from indexspec.adapters.spelling import Call, Spelling, Unsupported, index_of, no_lists
from indexspec.adapters.transforms import Step, Transform
from indexspec.model.case import Array, Case
from indexspec.model.code import function, let, within
from indexspec.model.contents import WEIGHT_PERIOD
from indexspec.model.dtypes import NUMPY, Values
from indexspec.model.errors import Unavailable
from indexspec.model.features import SCALARS
from indexspec.model.keys import is_number
from indexspec.model.operations import Combine, Op
from indexspec.model.outcome import Description, Observed


def _reduction(op: Op, combine: Combine) -> Spelling:
    key, method = KEYS[op][0], UFUNCS[combine]
    return replace(
        BY_NAME[op, f"{method}.at"],
        name=f"at.{method}",
        call=lambda c: getattr(c.x.at[key(c, c.lib)], method)(c.value),
        in_place=False,
        needs=(),
    )


def _weights(mx: Any, like: Any) -> Any:
    return (mx.arange(like.size) % WEIGHT_PERIOD + 1).reshape(like.shape).astype(like.dtype)


def _jvp(mx: Any, varied: Any, leaf: Any, tangent: Any) -> tuple[Any, Any]:
    derivatives, results = pushed_forward(mx.jvp(varied, [leaf], [tangent]))
    return derivatives[0], results[0]


def _vjp(mx: Any, varied: Any, leaf: Any, weights: Any) -> tuple[Any, Any]:
    """The weighted gradient, by `grad`: `vjp` wants weights before the result's shape is known."""

    def loss(point: Any) -> Any:
        result = let("y", varied(point))
        return (result * weights(mx, result)).sum(), result

    derived = mx.value_and_grad(function("loss", loss, leaf))
    values, gradient = let("values, gradient", derived(leaf))
    return gradient, values[1]


def _has_arrays(case: Case) -> bool:
    """MLX's functions take no modes and no lists."""
    return case.mode is None and no_lists(case)


def _puts_array(case: Case) -> bool:
    plain = case.combine == "replace" and case.mode is None
    return plain and all(array.place in ("device", "host") for _, array in case.arrays())


_NO_TRANSFORM = (
    "[DynamicSlice::vmap] vmap over start indices not yet supported.",
    "[DynamicSliceUpdate::vmap] vmap over start indices not yet supported.",
    "[scatter] JVP not yet implemented",
    "[scatter] VJP not implemented for scatter_prod",
)


def _starts(call: Call) -> tuple[Any, list[int]]:
    """The starts as one vector, and the axes that they are on."""
    starts = call.lib.stack([call.lib.array(start) for start in call.entries])
    return starts, list(range(len(call.entries)))


def _has_starts(case: Case) -> bool:
    """MLX does not say what a negative start means."""
    dtypes = {getattr(start, "dtype", None) for start in case.key}
    fills = not case.writes or shapes.fills_selection(case, shapes.window_shape(case))
    return min(shapes.start_values(case) or [-1]) >= 0 and len(dtypes) == 1 and fills


def _as_strided(call: Call) -> Any:
    shape, strides, offset = call.case.settings.values()
    return call.lib.as_strided(call.x, shape, strides, offset or 0)


def _is_shared(spelling: Spelling) -> bool:
    return not spelling.in_place and spelling.op not in ("windows", "as_strided", "pad")


_PAD = next(spelling for spelling in numpy_moves.TABLE if spelling.op == "pad")
_TABLE = (
    *filter(_is_shared, numpy_moves.TABLE),
    *IN_PLACE_OPERATORS,
    _PAD.within(lambda case: case.settings["border"] != "wrap"),
    Spelling("as_strided", "as_strided", _as_strided, needs=("as_strided",)),
    Spelling(
        "bitcast",
        "view",
        lambda c: c.x.view(getattr(c.lib, c.case.settings["dtype"])),
        needs=("view",),
    ),
    Spelling(
        "dynamic_slice",
        "slice",
        lambda c: c.lib.slice(c.x, *_starts(c), c.case.settings["lengths"]),
        _has_starts,
        needs=("slice",),
    ),
    Spelling(
        "dynamic_update_slice",
        "slice_update",
        lambda c: c.lib.slice_update(c.x, c.value, *_starts(c)),
        _has_starts,
        needs=("slice_update",),
    ),
    *(spelling for spelling in BY_NAME.values() if spelling.name in ("[]", "tile", "roll")),
    *(_reduction(op, combine) for op in KEYS for combine in UFUNCS),
    replace(BY_NAME["take", "take"], domain=_has_arrays),
    BY_NAME["take_along_axis", "take_along_axis"],
    replace(BY_NAME["put_along_axis", "put_along_axis"], domain=_puts_array, in_place=False),
    replace(BY_NAME["repeat", "repeat"], domain=lambda case: is_number(index_of(case))),
)


class MlxAdapter(ModuleAdapter):
    framework = profile = "mlx"
    known = ("mlx",)
    lib_name = "mx"
    constructor = "array"  # older releases have no asarray
    table: Sequence[Spelling] = _TABLE
    features = (*ModuleAdapter.features, "vmap", "forward mode", "cotangent layouts", SCALARS)
    moves = {  # noqa: RUF012
        **NUMPY_MOVES,
        "flip": lambda mx, x, axis: (
            x[(slice(None),) * axis + (slice(None, None, -1),)]
            if axis >= 0
            else x[(..., slice(None, None, -1)) + (slice(None),) * (-1 - axis)]
        ),
        "copy": lambda mx, x, _: mx.array(x),
    }
    function_transforms = FunctionTransforms(_weights, _jvp, _vjp)
    remedy = 'run `pip install mlx` on a Mac, or `pip install "mlx[cpu]"` on Linux'

    def __init__(self, name: str) -> None:
        super().__init__(name, "mlx.core")
        self.kind = name.removeprefix("mlx-")
        if self.kind == "cpu":
            self.preloaded = ("mlx.core",)
        else:
            self.features = (*self.features, "comparison with eager mode")
        self.preamble = ("import mlx.core as mx", f"mx.set_default_device(mx.{self.kind})")

    def perform(self, spelling: Spelling, call: Call) -> Any:
        try:
            return super().perform(spelling, call)
        except (RuntimeError, ValueError) as error:
            if str(error) in _NO_TRANSFORM:
                raise Unsupported(f"a transform that MLX lacks: {error}") from None
            raise

    def open(self) -> Description:
        with suppress(ImportError):  # which the base class reports, with the remedy
            self._select_device(import_module(self.module))
        description = super().open()
        details = dict(description.details)
        if self.kind == "gpu":
            ask = getattr(self.lib, "device_info", None) or self.lib.metal.device_info
            details["gpu"] = str(ask().get("device_name", "unnamed"))
        return msgspec.structs.replace(description, version=self.lib.__version__, details=details)

    def _select_device(self, mx: Any) -> None:
        def doubled(numbers: list[float]) -> object:
            mx.set_default_device(getattr(mx, self.kind))
            return (mx.array(numbers) * 2).tolist()

        if fault := device_fault(doubled):
            remedy = "it needs Apple silicon, or the CUDA build of MLX"
            raise Unavailable(f"MLX has no working {self.kind} ({fault}); {remedy}")

    def device_name(self) -> str:
        return self.kind

    def _has(self, path: str) -> bool:
        return path in self.moves or super()._has(path)

    def _probe(self, native: Any) -> Any:
        """The GPU holds float64 but refuses to compute with it."""
        return self.lib.stack([native, native])

    def upload(self, values: Values, array: Array) -> Any:
        """Memory is unified, so the host's arrays are the device's."""
        if array.dtype == "bfloat16":
            return self.lib.array(values.view("uint16")).view(self.lib.bfloat16)
        # Unless it is told the dtype, MLX narrows float64.
        return self.lib.array(values, getattr(self.lib, array.dtype.replace("bool", "bool_")))

    def to_host(self, native: Any) -> Any:
        return native

    def download(self, native: Any) -> Values:
        # An error that arose while NumPy was reading the buffer would end the process.
        self.lib.eval(native)
        if native.dtype == self.lib.bfloat16:
            return self.download(native.view(self.lib.uint16)).view(NUMPY["bfloat16"])
        return np.array(native)

    def observe(self, case: Case, spelling: str) -> Observed:
        observed = super().observe(case, spelling)
        # An error on MLX's own thread can leave the next evaluation waiting for ever.
        in_kernel = observed.status == "raised" and "::eval_" in observed.message
        return msgspec.structs.replace(observed, poisoned=True) if in_kernel else observed

    def device_bytes(self) -> int:
        if self.kind == "cpu":
            return 0
        return int(self.lib.get_active_memory() + self.lib.get_cache_memory())

    def empty_cache(self) -> None:
        self.lib.clear_cache()

    def _eagerly(self, spelling: Spelling, call: Call) -> Any:
        with within(self.lib.stream(self.lib.cpu)):
            return let("y", super()._eagerly(spelling, call))

    def transforms(self, spelling: Spelling, case: Case) -> Sequence[Transform]:
        return [self._gradient] if case.backward else []

    def _gradient(self, step: Step, call: Call) -> Any:
        def on_copy(point: Any) -> Any:
            varied = call.varying(point)
            return step(replace(varied, x=let("y", self.lib.array(varied.x))))

        return _vjp(self.lib, on_copy, call.leaf, lambda _, result: self._weights(result, call))
