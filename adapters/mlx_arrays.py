"""MLX, on its CPU or its GPU."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import msgspec
import numpy as np

from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.numpy_spellings import TABLE, along_key, coordinates_key
from indexspec.adapters.spelling import Call, Spelling, index_of
from indexspec.model.case import Array, Case, Op
from indexspec.model.code import source
from indexspec.model.contents import contents, weights
from indexspec.model.dtypes import NUMPY, Values
from indexspec.model.errors import Unavailable
from indexspec.model.outcome import Description, Observed

_NUMPY = {(spelling.op, spelling.name): spelling for spelling in TABLE}


def _accumulation(op: Op, key: Callable[[Call], Any]) -> Spelling:
    return Spelling(
        op, "at.add", lambda c: c.x.at[key(c)].add(c.value), _NUMPY[op, "add.at"].domain
    )


def _has_arrays(case: Case) -> bool:
    """MLX's functions take no modes and no lists."""
    return case.mode is None and not any(a.place == "python" and a.shape for _, a in case.arrays())


def _puts_array(case: Case) -> bool:
    plain = case.combine == "replace" and case.mode is None
    return plain and all(array.place in ("device", "host") for _, array in case.arrays())


def _one_count(case: Case) -> bool:
    return index_of(case).place == "python" and not index_of(case).shape


_TABLE = (
    *(spelling for spelling in TABLE if spelling.name in ("[]", "tile")),
    _accumulation("setitem", lambda call: call.key),
    _accumulation("put", along_key),
    _accumulation("scatter_nd", coordinates_key),
    replace(_NUMPY["take", "take"], domain=_has_arrays),
    _NUMPY["take_along_axis", "take_along_axis"],
    replace(_NUMPY["put_along_axis", "put_along_axis"], domain=_puts_array, in_place=False),
    replace(_NUMPY["repeat", "repeat"], domain=_one_count),
)


class MlxAdapter(ModuleAdapter):
    framework = profile = "mlx"
    known = ("mlx",)
    lib_name = "mx"
    constructor = "array"  # older releases have no asarray
    table: Sequence[Spelling] = _TABLE
    remedy = 'run `pip install mlx` on a Mac, or `pip install "mlx[cpu]"` on Linux'

    def __init__(self, name: str) -> None:
        super().__init__(name, "mlx.core")
        self.kind = name.removeprefix("mlx-")
        if self.kind == "cpu":  # where each evaluation waits for a thread of MLX's own
            self.forms = {"standard": 500}
            self.preloaded = ("mlx.core",)
        self.preamble = ("import mlx.core as mx", f"mx.set_default_device(mx.{self.kind})")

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
        try:
            mx.set_default_device(getattr(mx, self.kind))
            computed = (mx.array([1.0, 2.0]) * 2).tolist()
        except Exception as error:
            cause = str(error).strip().partition("\n")[0][:200]
            remedy = "it needs Apple silicon, or the CUDA build of MLX"
            raise Unavailable(f"MLX has no working {self.kind} ({cause}); {remedy}") from None
        if computed != [2.0, 4.0]:
            raise Unavailable(f"MLX's {self.kind} computes [1, 2] * 2 as {computed}")

    def device_name(self) -> str:
        return self.kind

    def _has(self, spelling: str) -> bool:
        return spelling == "at.add" or super()._has(spelling)

    def _takes(self, dtype: str) -> bool:
        """The GPU holds float64 but refuses to compute with it."""
        with suppress(Exception):
            native = self.upload(np.zeros(2, NUMPY[dtype]), Array(dtype, (2,)))  # type: ignore[arg-type]
            self.download(self.lib.stack([native, native]))
            return True
        return False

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

    def perform(self, spelling: Spelling, call: Call) -> Any:
        if not (leaf := call.case.grad):
            return super().perform(spelling, call)

        def loss(varied: Any) -> Any:
            own = replace(call, **{leaf: varied})
            own.x = self.lib.array(own.x)
            result = spelling.call(own)
            result = own.x if spelling.in_place else result
            amounts = weights(result.shape, call.case.x.dtype)
            return (result * self.upload(contents(amounts), amounts)).sum()

        return self.lib.grad(loss)(getattr(call, leaf))

    def statements(self, spelling: Spelling, call: Call) -> list[str]:
        if not call.case.grad:
            return super().statements(spelling, call)
        leaf, lines = source(getattr(call, call.case.grad)), call.x._lines
        start = len(lines)
        last = super().statements(spelling, call)
        # A write in place has appended itself to the lines, and belongs inside the function.
        body, lines[start:] = ["x = mx.array(x)", *lines[start:], *last], []
        body += [
            "weights = (mx.arange(got.size) % 7 + 1).reshape(got.shape).astype(got.dtype)",
            "return (got * weights).sum()",
        ]
        return [
            f"def loss({leaf}{'' if leaf == 'x' else ', x=x'}):",
            *(f"    {line}" for line in body),
            f"got = mx.grad(loss)({leaf})",
        ]
