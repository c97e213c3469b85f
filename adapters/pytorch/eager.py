"""torch in eager mode. Every device runs this same code."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from indexspec.adapters import namesakes
from indexspec.adapters.adapter import Adapter
from indexspec.adapters.function_transforms import FunctionTransforms, pulled_back, pushed_forward
from indexspec.adapters.listing import Listing
from indexspec.adapters.pytorch import devices, host_reads, settings, variants
from indexspec.adapters.pytorch.moves import TABLE as MOVES
from indexspec.adapters.pytorch.spellings import TABLE
from indexspec.adapters.spelling import Call, Spelling, Unsupported, attribute
from indexspec.adapters.transforms import Step, Transform
from indexspec.model.case import Array, Case, Jvp
from indexspec.model.code import let
from indexspec.model.contents import WEIGHT_PERIOD
from indexspec.model.dtypes import BITS, NUMPY, SMALL_FLOATS, Values
from indexspec.model.errors import Unavailable
from indexspec.model.features import LANES, SCALARS
from indexspec.model.layout import without_layouts
from indexspec.model.outcome import Description, Observed
from indexspec.model.programs import STEP_JOINT

# torch has these dtypes only as "shells", which most of its operations do not take.
_SHELL_DTYPES = ("uint16", "uint32", "uint64")
_BY_STRIDES = ("reshape_view", "bitcast")  # which eager mode refuses for some strides of x
_OF_TORCH_FUNC = ("vmap", "forward mode")
_FALLBACK = re.compile(r"fall(ing|s)? ?back (to run )?(on|to) (the )?CPU", re.IGNORECASE)
_NO_KERNEL = re.compile(r"'aten::(\w+)[\w.]*' is not currently implemented for the MPS device")


def _weights(torch: Any, like: Any) -> Any:
    counted = torch.arange(like.numel(), device=like.device) % WEIGHT_PERIOD + 1
    return counted.reshape(like.shape).to(like.dtype)


def as_numpy(torch: Any, tensor: Any, convert: Callable[[Any], Values]) -> Values:
    """`convert` takes a tensor whose dtype NumPy has."""
    if (name := str(tensor.dtype).removeprefix("torch.")) not in BITS:
        return convert(tensor)
    return convert(tensor.view(getattr(torch, BITS[name]))).view(NUMPY[name])


class TorchAdapter(Adapter):
    framework = lib_name = "torch"
    profile = "torch"
    known: Sequence[str] = ("torch",)
    preloaded: Sequence[str] = ("torch",)
    table: Sequence[Spelling] = (*TABLE, *MOVES, *settings.TABLE, *variants.EAGER)
    features = (*Adapter.features, "programs", "vmap", "forward mode", "cotangent layouts", LANES)
    namesakes = namesakes.TORCH
    moves = {  # noqa: RUF012
        "transpose": lambda _, x, axes: x.permute(axes),
        "copy": lambda torch, x, _: x.clone(),
    }
    function_transforms = FunctionTransforms(
        _weights,
        lambda torch, f, at, along: pushed_forward(torch.func.jvp(f, (at,), (along,))),
        lambda torch, f, at, weights: pulled_back(torch, torch.func.vjp(f, at), weights),
    )

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.device_name = name.removeprefix("torch-").partition("-compile")[0]
        kind = self.device_name.partition(":")[0]
        self.on_host = kind == "cpu"
        if name != "torch-cpu":
            self.features = (*self.features, "comparison with eager mode")
        if not self.batch:  # a compiler would trace the making of such an argument
            self.features = (*self.features, SCALARS)
        self.has_views = kind not in ("lazy", "xla")
        if not self.has_views:  # there torch.func ends the process, even on a sine
            self.features = tuple(name for name in self.features if name not in _OF_TORCH_FUNC)
        if kind in ("cuda", "mps", "xpu") and not self.batch:
            self.table = (*self.table, *variants.ACCELERATED)
        self.fragile = kind in ("cuda", "xpu")
        # torch reads these once, when it loads. Threads that spin would take the gate's core.
        self.variables = {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "PASSIVE")}
        if kind == "mps":
            self.variables["PYTORCH_ENABLE_MPS_FALLBACK"] = "0"
            self.recycle_bytes = devices.MPS_RECYCLE_BYTES
        self.preamble = ("import torch",)
        if kind == "lazy":
            self.preamble = ("import torch._lazy.ts_backend", "torch._lazy.ts_backend.init()")
            self.forms = {"quick": 5, "standard": 48, "full": 350}
        self._fallback = ""
        self._listening = False

    def open(self) -> Description:
        try:
            self.lib = import_module("torch")
        except Exception as error:
            raise Unavailable(f"cannot import torch ({error}); run `pip install torch`") from None
        self.device = devices.find(self.lib, self.device_name)
        lacking = (*_SHELL_DTYPES, *devices.lacking_dtypes(self.lib, self.device))
        dtypes = self._held_dtypes(lambda x: x if self.on_host else x.clone(), lacking)
        if not dtypes:
            raise Unavailable(
                "torch cannot exchange arrays with this NumPy; before 2.3 it needs numpy<2"
            )
        if not self.on_host:
            # Otherwise torch warns of a fallback only once in a process.
            self.lib.set_warn_always(True)
            self._listening = True
        if not hasattr(self.lib, "accelerator"):
            self.table = [row for row in self.table if row not in variants.ACCELERATED]
        self.table = [s for s in self.table if all(attribute(self.lib, path) for path in s.needs)]
        details = devices.details(self.lib, self.device)
        return Description(str(self.lib.__version__), self.device_name, dtypes, details)

    def _catch_fallbacks(self) -> None:
        """Done for each case, since a run in the gate's own process resets the warning filters."""

        def record(message: Warning | str, *rest: object) -> None:
            if _FALLBACK.search(str(message)):
                self._fallback = str(message)[:300]

        warnings.filterwarnings("always", message=".*CPU")
        warnings.showwarning = record  # type: ignore[assignment]

    def upload(self, values: Values, array: Array) -> Any:
        if array.dtype in BITS:
            bits = self.lib.from_numpy(values.view(BITS[array.dtype]))
            tensor = bits.view(getattr(self.lib, array.dtype))
        else:
            tensor = self.lib.from_numpy(values)
        return tensor if self.on_host or array.place == "host" else tensor.to(self.device_name)

    def to_host(self, native: Any) -> Any:
        return native.detach().cpu()

    def download(self, native: Any) -> Values:
        tensor = native if self.on_host and not native.requires_grad else self.to_host(native)
        if tensor.is_conj() or tensor.is_neg():
            tensor = tensor.resolve_conj().resolve_neg()
        return as_numpy(self.lib, tensor, self.lib.Tensor.numpy)

    def strides(self, result: Any) -> Any:
        return result.stride() if self.has_views else None

    def permute(self, native: Any, axes: tuple[int, ...]) -> Any:
        return native.permute(axes)

    def flip(self, native: Any, axes: tuple[int, ...]) -> Any:
        """torch has no negative strides, so its reversed array is a copy."""
        return native.flip(axes)

    def spellings(self, case: Case) -> list[str]:
        is_moot = case.beside_eager and not self.has_views
        if is_moot and any(step.op in _BY_STRIDES for step in case.program.steps):
            return []
        # Whatever the function, torch gives no tangent to a tensor that overlaps itself.
        subject = case.subject if isinstance(case.derivative, Jvp) else None
        overlaps = subject and subject.layout.startswith("broadcast")
        return [] if overlaps else super().spellings(case)

    def as_received(self, case: Case) -> Case:
        return without_layouts(case, ("reversed",))

    def observe(self, case: Case, spelling: str) -> Observed:
        if self._listening:
            self._catch_fallbacks()
        if case.grad:  # a library may have turned gradients off for the whole process
            self.lib.set_grad_enabled(True)
        # A tensor that was made outside inference mode is of another kind.
        with self.lib.inference_mode() if spelling == settings.INFERENCE else nullcontext():
            return super().observe(self._uploadable(case), spelling)

    def listing(self, case: Case) -> Listing:
        return super().listing(self._uploadable(case))

    def _uploadable(self, case: Case) -> Case:
        """A reversed operand is made by `flip`, which the 8-bit floats lack."""
        has_small = any(array.dtype in SMALL_FLOATS for _, array in case.arrays())
        return self.as_received(case) if has_small else case

    def perform(self, spelling: Spelling, call: Call) -> Any:
        try:
            return super().perform(spelling, call)
        except NotImplementedError as error:
            # The device lacks this very function. A gap beneath another, such as [], is a refusal.
            missing = _NO_KERNEL.search(str(error))
            steps = (spelling.variant_of or spelling.name).split(STEP_JOINT)
            named = [step.rstrip("_") for step in steps]
            if missing and missing[1].rstrip("_") in named:
                raise Unsupported(f"{missing[1]}, which this torch lacks on MPS") from None
            raise

    def transforms(self, spelling: Spelling, case: Case) -> Sequence[Transform]:
        return [partial(self._gradient, spelling.in_place)] if case.backward else []

    def _gradient(self, in_place: bool, step: Step, call: Call) -> Any:
        leaf, call = differentiable(call, in_place)
        result = let("y", step(call))
        gradient = self.lib.autograd.grad(result, leaf, self._weights(result, call))[0]
        return (gradient, result) if self.gives_result(call.case) else gradient

    def synchronise(self, result: Any) -> None:
        if not self.on_host:
            devices.synchronise(self.lib, self.device)

    def shares(self, result: Any, x: Any) -> bool | None:
        if not self.has_views:
            return None
        return bool(self.sharing_test(result, x))

    def sharing_test(self, first: Any, second: Any) -> Any:
        return first.untyped_storage().data_ptr() == second.untyped_storage().data_ptr()

    def misplaced(self, result: Any, x: Any) -> str:
        return "" if result.device == x.device else f"on {result.device}, with x on {x.device}"

    def fallback(self) -> str:
        heard, self._fallback = self._fallback, ""
        return heard

    def poisoned(self) -> bool:
        return not self.on_host and devices.is_ruined(self.lib, self.device)

    def device_bytes(self) -> int:
        return int(self.lib.mps.driver_allocated_memory()) if self.device.type == "mps" else 0

    def empty_cache(self) -> None:
        self.lib.mps.empty_cache()

    def count_host_reads(self, action: Callable[[], object]) -> int:
        return host_reads.count(self.lib, action, dispatched=self.has_views)


def differentiable(call: Call, in_place: bool, suffix: str = "") -> tuple[Any, Call]:
    """The leaf to differentiate for, and the call on it. A leaf cannot be written in place."""
    call = call.varying(leaf := let(f"leaf{suffix}", call.leaf.detach().requires_grad_()))
    return leaf, replace(call, x=let(f"y{suffix}", call.x.clone())) if in_place else call
