"""The jax adapter. Every platform runs this same code."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from indexspec.adapters import namesakes
from indexspec.adapters.adapter import Adapter
from indexspec.adapters.function_transforms import FunctionTransforms, pulled_back, pushed_forward
from indexspec.adapters.jax_arrays import host_reads, platforms, spellings
from indexspec.adapters.listing import Listing
from indexspec.adapters.programs import NUMPY_MOVES
from indexspec.adapters.spelling import Call, Spelling
from indexspec.adapters.transforms import Step, Transform, compiled_as, over_arrays
from indexspec.model.case import Array, Case
from indexspec.model.code import Code, function, let
from indexspec.model.contents import WEIGHT_PERIOD
from indexspec.model.dtypes import Values
from indexspec.model.errors import Unavailable
from indexspec.model.features import SCALARS
from indexspec.model.layout import STRIDED, View, without_layouts
from indexspec.model.outcome import Description, Observed

_FALSE = ("0", "f", "false", "n", "no", "off")


def _weights(jax: Any, like: Any) -> Any:
    counted = jax.numpy.arange(like.size) % WEIGHT_PERIOD + 1
    return counted.reshape(like.shape).astype(like.dtype)


class JaxAdapter(Adapter):
    framework = lib_name = "jax"
    profile = "jax"
    known = ("jax",)
    preloaded = ("jax",)
    table: Sequence[Spelling] = spellings.TABLE
    features = (*Adapter.features, "programs", "vmap", "forward mode", "cotangent layouts", SCALARS)
    namesakes = namesakes.of_numpy("numpy.")
    immutable = True
    moves = {  # noqa: RUF012
        "reshape": lambda _, x, shape: x.reshape(shape),
        "transpose": lambda _, x, axes: x.transpose(axes),
        "flip": lambda jax, x, axis: jax.numpy.flip(x, axis),
        "broadcast_to": lambda jax, x, shape: jax.numpy.broadcast_to(x, shape),
        "copy": NUMPY_MOVES["copy"],
    }
    function_transforms = FunctionTransforms(
        _weights,
        lambda jax, f, at, along: pushed_forward(jax.jvp(f, (at,), (along,))),
        lambda jax, f, at, weights: pulled_back(jax, jax.vjp(f, at), weights),
    )
    # Eager jax compiles too: each primitive, for each shape, and it keeps what it compiled.
    recycle_bytes = 2 * 2**30
    timeout = 60.0

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.jit = name.endswith("-jit")
        self.forms = {"quick": 1, "standard": 13, "full": 150}
        self.refills = 5
        if self.jit:
            self.forms = {"quick": 2, "standard": 33, "full": 250}
            self.refills = 3
            self.own_dimensions = {
                "integers": ("constant", "traced"),
                "source": ("traced", "constant"),
            }
        self.kind = name.split("-")[1]
        if name != "jax-cpu":
            self.features = (*self.features, "comparison with eager mode")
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
        # Without x64, jax narrows the 64-bit dtypes by design, and so lacks them.
        dtypes = self._held_dtypes(
            lambda array: array if self.kind == "cpu" else self.lib.numpy.stack([array, array]),
            platforms.narrowed_dtypes(self.lib),
        )
        details = platforms.details(self.lib, self.kind, device)
        return Description(str(self.lib.__version__), self.kind, dtypes, details)

    def upload(self, values: Values, array: Array) -> Any:
        if self.kind == "cpu":
            return self.lib.device_put(values)
        platform = "cpu" if array.place == "host" else self.platform
        return self.lib.device_put(values, self.lib.devices(platform)[0])

    def to_host(self, native: Any) -> Any:
        return native

    def view(self, buffer: Any, view: View) -> Any:
        """`as_received` has left no layout but the broadcast ones."""
        if view.broadcast is None:
            return buffer
        return self.lib.numpy.broadcast_to(buffer, view.broadcast)

    def as_received(self, case: Case) -> Case:
        """jax has no views: making one would compile a program only to copy the same values."""
        return without_layouts(case, STRIDED)

    def observe(self, case: Case, spelling: str) -> Observed:
        return super().observe(self.as_received(case), spelling)

    def listing(self, case: Case) -> Listing:
        return super().listing(self.as_received(case))

    def transforms(self, spelling: Spelling, case: Case) -> Sequence[Transform]:
        transforms: list[Transform] = []
        if case.backward:
            transforms.append(self._gradient)
        if self.jit:
            transforms.append(partial(self._jit, spelling))
        return transforms

    def _gradient(self, step: Step, call: Call) -> Any:
        forward = function("forward", lambda varied: step(call.varying(varied)), call.leaf)
        result, pull_back = let("y, pull_back", self.lib.vjp(forward, call.leaf))
        return pull_back(self._weights(result, call))[0], result

    def _jit(self, spelling: Spelling, step: Step, call: Call) -> Any:
        traced = self.own_level(call.case, "integers") == "traced"
        closed = self.own_level(call.case, "source") == "constant"
        run, arrays = over_arrays(step, call, integers=traced, source=not closed)
        jitted = self.lib.jit(function("run", run, *arrays, beside=call.x))
        if not (closed or isinstance(jitted, Code)):
            jitted = self._compiled.setdefault(compiled_as(call.case, spelling), jitted)
        return jitted(*arrays)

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
