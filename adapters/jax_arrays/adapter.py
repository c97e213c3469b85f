"""The jax adapter. Every platform runs this same code."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import msgspec
import numpy as np

from indexspec.adapters.adapter import Adapter
from indexspec.adapters.jax_arrays import host_reads, platforms, spellings
from indexspec.adapters.spelling import Call, Spelling
from indexspec.model.case import Alias, Array, Case, Tier, form
from indexspec.model.code import Code, source
from indexspec.model.contents import contents, weights
from indexspec.model.dtypes import DTYPES, NUMPY, Values
from indexspec.model.errors import Unavailable
from indexspec.model.layout import View
from indexspec.model.outcome import Description, Observed

_FALSE = ("0", "f", "false", "n", "no", "off")


class JaxAdapter(Adapter):
    framework = lib_name = "jax"
    profile = "jax"
    known = ("jax",)
    preloaded = ("jax",)
    table: Sequence[Spelling] = spellings.TABLE
    # Eager jax compiles too: each primitive, for each shape, and it keeps what it compiled.
    forms: Mapping[Tier, int] = {"quick": 4, "standard": 24, "full": 200}
    recycle_cases = 300
    recycle_bytes = 2 * 2**30
    timeout = 60.0

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.jit = name.endswith("-jit")
        if self.jit:  # one program for a case, and not one for each of its primitives
            self.forms = {"quick": 8, "standard": 60, "full": 500}
        self.kind = name.split("-")[1]
        self.platform = platforms.platform_of(self.kind)
        # Left to itself jax probes every platform, and settles for the CPU.
        self._platforms = "cpu" if self.kind == "cpu" else f"{self.platform},cpu"
        has_float64 = self.kind not in ("metal", "tpu")
        self._x64 = os.environ.get("JAX_ENABLE_X64", str(has_float64)).lower() not in _FALSE
        self.variables = {"JAX_PLATFORMS": self._platforms, "JAX_ENABLE_X64": str(int(self._x64))}
        if self.kind in ("cuda", "rocm"):  # or the first worker takes most of the GPU's memory
            self.variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        if self.platform == "METAL":  # jax-metal asks for this with a jaxlib newer than its own
            self.variables["ENABLE_PJRT_COMPATIBILITY"] = "1"
        self.preamble = (
            "import jax",
            f'jax.config.update("jax_platforms", "{self._platforms}")',
            f'jax.config.update("jax_enable_x64", {self._x64})',
        )
        self._compiled: dict[tuple[str, str], Callable[..., Any]] = {}

    def open(self) -> Description:
        try:
            self.lib = import_module("jax")
        except Exception as error:
            raise Unavailable(f"cannot import jax ({error}); run `pip install jax`") from None
        # The variables come too late for a process that had already imported jax.
        self.lib.config.update("jax_platforms", self._platforms)
        self.lib.config.update("jax_enable_x64", self._x64)
        device = platforms.find(self.lib, self.kind, self.platform)
        self.table = spellings.table(self.lib)
        dtypes = tuple(name for name in DTYPES if self._holds(name))
        details = platforms.details(self.lib, self.kind, device)
        return Description(str(self.lib.__version__), self.kind, dtypes, details)

    def _holds(self, dtype: str) -> bool:
        """Without x64, jax narrows the 64-bit dtypes by design, and so lacks them."""
        with suppress(Exception):
            native = self.upload(np.zeros(2, NUMPY[dtype]), Array("bool", (2,)))
            computed = native if self.kind == "cpu" else self.lib.numpy.stack([native, native])
            return bool(self.download(computed).dtype == NUMPY[dtype])
        return False

    def upload(self, values: Values, array: Array) -> Any:
        if self.kind == "cpu":
            return self.lib.device_put(values)
        platform = "cpu" if array.place == "host" else self.platform
        return self.lib.device_put(values, self.lib.devices(platform)[0])

    def to_host(self, native: Any) -> Any:
        return native

    def view(self, buffer: Any, view: View) -> Any:
        """`_dense` has left no layout but the broadcast ones."""
        if view.broadcast is None:
            return buffer
        return self.lib.numpy.broadcast_to(buffer, view.broadcast)

    def observe(self, case: Case, spelling: str) -> Observed:
        return super().observe(case.map_arrays(_dense), spelling)

    def translate(self, case: Case) -> list[str]:
        return super().translate(case.map_arrays(_dense))

    def perform(self, spelling: Spelling, call: Call) -> Any:
        if not self.jit:
            return self._evaluate(spelling, call)
        key = form(call.case), spelling.name
        if key not in self._compiled:
            # What stays of this call is what its form fixes: `jit` traces all the rest.
            self._compiled[key] = self.lib.jit(
                lambda *arrays: self._evaluate(spelling, _with_traced(call, arrays))
            )
        return self._compiled[key](*_traced(call))

    def _evaluate(self, spelling: Spelling, call: Call) -> Any:
        if not (leaf := call.case.grad):
            return spelling.call(call)
        result, pull_back = self.lib.vjp(
            lambda varied: spelling.call(replace(call, **{leaf: varied})), getattr(call, leaf)
        )
        amounts = weights(result.shape, call.case.x.dtype)
        return pull_back(self.upload(contents(amounts), amounts))[0]

    def statements(self, spelling: Spelling, call: Call) -> list[str]:
        arguments = [source(array) for array in _traced(call)]
        names = [
            text if text.isidentifier() and text not in arguments[:place] else f"view{place}"
            for place, text in enumerate(arguments)
        ]
        if self.jit:
            call = _with_traced(call, [Code(name) for name in names])
        steps, result = [], source(spelling.call(call))
        if call.case.grad:
            leaf = getattr(call, call.case.grad)
            steps = [
                f"y, pull_back = jax.vjp(lambda {leaf}: {result}, {leaf})",
                "weights = (np.arange(y.size) % 7 + 1).reshape(y.shape).astype(y.dtype)",
            ]
            result = "pull_back(jax.numpy.asarray(weights))[0]"
        if not self.jit:
            return [*steps, f"got = {result}"]
        return [
            f"def run({', '.join(names)}):",
            *(f"    {line}" for line in (*steps, f"return {result}")),
            f"got = jax.jit(run)({', '.join(arguments)})",
        ]

    def synchronise(self, result: Any) -> None:
        self.lib.block_until_ready(result)

    def misplaced(self, result: Any, x: Any) -> str:
        if not isinstance(x, self.lib.Array):
            return ""
        if not isinstance(result, self.lib.Array):
            return f"a {type(result).__name__} on the host"
        if result.devices() == x.devices():
            return ""
        return f"on {result.devices()}, with x on {x.devices()}"

    def count_host_reads(self, action: Callable[[], object]) -> int:
        return host_reads.count(type(self.lib.device_put(0)), action)


def _dense(array: Array) -> Array:
    """jax has no views: making one would compile a program only to copy the same values."""
    if array.place == "numpy" or array.layout.startswith("broadcast"):
        return array
    return msgspec.structs.replace(array, layout="contiguous")


def _is_traced(case: Case) -> list[bool]:
    """For x, each entry and the value: arrays are `jit`'s arguments, and the rest is constant."""
    return [
        isinstance(operand, Alias) or (isinstance(operand, Array) and operand.place != "python")
        for operand in (case.x, *case.key, case.value)
    ]


def _traced(call: Call) -> list[Any]:
    operands = call.x, *call.entries, call.value
    return [own for own, traced in zip(operands, _is_traced(call.case), strict=True) if traced]


def _with_traced(call: Call, arrays: Sequence[Any]) -> Call:
    others, operands = iter(arrays), (call.x, *call.entries, call.value)
    x, *entries, value = [
        next(others) if traced else own
        for own, traced in zip(operands, _is_traced(call.case), strict=True)
    ]
    return replace(call, x=x, entries=tuple(entries), value=value)
