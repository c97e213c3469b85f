"""torch in eager mode. Every device runs this same code."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

from indexspec.adapters.adapter import Adapter
from indexspec.adapters.pytorch import devices, host_reads, settings, wider
from indexspec.adapters.pytorch.spellings import TABLE
from indexspec.adapters.spelling import Call, Spelling, Unsupported
from indexspec.model.case import Array, Case
from indexspec.model.contents import contents, weights
from indexspec.model.dtypes import DTYPES, NUMPY, DType, Values
from indexspec.model.errors import Unavailable
from indexspec.model.outcome import Description, Observed

# torch has these dtypes only as "shells", which most of its operations do not take.
_SHELL_DTYPES = ("uint16", "uint32", "uint64")
_FALLBACK = re.compile(r"fall(ing|s)? ?back (to run )?(on|to) (the )?CPU", re.IGNORECASE)
_NO_KERNEL = re.compile(r"'aten::(\w+)[\w.]*' is not currently implemented for the MPS device")


class TorchAdapter(Adapter):
    framework = lib_name = "torch"
    profile = "torch"
    known: Sequence[str] = ("torch",)
    preloaded: Sequence[str] = ("torch",)
    table: Sequence[Spelling] = (*TABLE, *settings.TABLE, *wider.TABLE)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.device_name = name.removeprefix("torch-").removesuffix("-compile")
        kind = self.device_name.partition(":")[0]
        self.on_host = kind == "cpu"
        self.has_views = kind not in ("lazy", "xla")
        self.fragile = kind in ("cuda", "xpu")
        # torch reads these once, when it loads. Threads that spin would take the gate's core.
        self.variables = {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "PASSIVE")}
        if kind == "mps":
            self.variables["PYTORCH_ENABLE_MPS_FALLBACK"] = "0"
        self.preamble = ("import torch",)
        if kind == "lazy":
            self.preamble = ("import torch._lazy.ts_backend", "torch._lazy.ts_backend.init()")
            self.forms = {"quick": 8, "standard": 40, "full": 400}
        self._fallback = ""
        self._listening = False

    def open(self) -> Description:
        try:
            self.lib = import_module("torch")
        except Exception as error:
            raise Unavailable(f"cannot import torch ({error}); run `pip install torch`") from None
        self.device = devices.find(self.lib, self.device_name)
        lacking = (*_SHELL_DTYPES, *devices.lacking_dtypes(self.lib, self.device))
        dtypes = tuple(name for name in DTYPES if name not in lacking and self._holds(name))
        if not dtypes:
            raise Unavailable(
                "torch cannot exchange arrays with this NumPy; before 2.3 it needs numpy<2"
            )
        if not self.on_host:
            # Otherwise torch warns of a fallback only once in a process.
            self.lib.set_warn_always(True)
            self._listening = True
        details = devices.details(self.lib, self.device)
        return Description(str(self.lib.__version__), self.device_name, dtypes, details)

    def _holds(self, dtype: DType) -> bool:
        array = Array(dtype, (2,))
        with suppress(Exception):
            native = self.upload(contents(array).copy(), array)
            self.download(native if self.on_host else native.clone())
            return True
        return False

    def _hear_warnings(self) -> None:
        """Done for each case, since a run in the gate's own process resets the warning filters."""

        def hear(message: Warning | str, *rest: object) -> None:
            if _FALLBACK.search(str(message)):
                self._fallback = str(message)[:300]

        warnings.filterwarnings("always", message=".*CPU")
        warnings.showwarning = hear  # type: ignore[assignment]

    def upload(self, values: Values, array: Array) -> Any:
        if array.dtype == "bfloat16":
            tensor = self.lib.from_numpy(values.view("int16")).view(self.lib.bfloat16)
        else:
            tensor = self.lib.from_numpy(values)
        return tensor if self.on_host or array.place == "host" else tensor.to(self.device_name)

    def to_host(self, native: Any) -> Any:
        return native.detach().cpu()

    def download(self, native: Any) -> Values:
        tensor = native if self.on_host and not native.requires_grad else self.to_host(native)
        bfloat16 = tensor.dtype is self.lib.bfloat16
        values: Values = (tensor.view(self.lib.int16) if bfloat16 else tensor).numpy()
        return values.view(NUMPY["bfloat16"]) if bfloat16 else values

    def permute(self, native: Any, axes: tuple[int, ...]) -> Any:
        return native.permute(axes)

    def flip(self, native: Any, axes: tuple[int, ...]) -> Any:
        """torch has no negative strides, so its reversed array is a copy."""
        return native.flip(axes)

    def observe(self, case: Case, spelling: str) -> Observed:
        if self._listening:
            self._hear_warnings()
        if case.grad:  # a library may have turned gradients off for the whole process
            self.lib.set_grad_enabled(True)
        if spelling not in settings.CONTEXTS:
            return super().observe(case, spelling)
        with settings.CONTEXTS[spelling](self.lib):
            return super().observe(case, spelling)

    def invoke(self, spelling: Spelling, call: Call) -> Any:
        """The operation itself, without the gradient around it."""
        try:
            result = spelling.call(call)
        except NotImplementedError as error:
            # The device lacks this very function. A gap beneath another, such as [], is a refusal.
            missing = _NO_KERNEL.search(str(error))
            if missing and missing[1].rstrip("_") == spelling.name.rstrip("_"):
                raise Unsupported(f"{missing[1]}, which this torch lacks on MPS") from None
            raise
        return call.x if spelling.in_place else result

    def invocation(self, spelling: Spelling, call: Call) -> list[str]:
        """What `invoke` does, as statements."""
        return settings.applied(spelling.name, super().statements(spelling, call))

    def perform(self, spelling: Spelling, call: Call) -> Any:
        if not call.case.grad:
            return self.invoke(spelling, call)
        leaf, call = _differentiable(spelling, call)
        result = self.invoke(spelling, call)
        amounts = weights(tuple(result.shape), call.case.x.dtype)
        cotangent = self.upload(contents(amounts).copy(), amounts)
        return self.lib.autograd.grad(result, leaf, cotangent)[0]

    def statements(self, spelling: Spelling, call: Call) -> list[str]:
        if not call.case.grad:
            return self.invocation(spelling, call)
        name = "x" if call.case.grad == "x" else "v"
        return [
            f"{name} = leaf = {name}.detach().requires_grad_()",
            *(["x = x.clone()"] if spelling.in_place else []),
            *self.invocation(spelling, call),
            "weights = (torch.arange(got.numel()) % 7 + 1).reshape(got.shape).to(got)",
            "got = torch.autograd.grad(got, leaf, weights)[0]",
        ]

    def synchronise(self, result: Any) -> None:
        if not self.on_host:
            devices.synchronise(self.lib, self.device)

    def shares(self, result: Any, x: Any) -> bool | None:
        if not self.has_views:
            return None
        return bool(result.untyped_storage().data_ptr() == x.untyped_storage().data_ptr())

    def misplaced(self, result: Any, x: Any) -> str:
        return "" if result.device == x.device else f"on {result.device}, with x on {x.device}"

    def fallback(self) -> str:
        heard, self._fallback = self._fallback, ""
        return heard

    def poisoned(self) -> bool:
        if self.on_host:
            return False
        try:
            devices.synchronise(self.lib, self.device)
            return bool(self.lib.ones(1).to(self.device).add(1).item() != 2)
        except Exception:
            return True

    def count_host_reads(self, action: Callable[[], object]) -> int:
        return host_reads.count(self.lib, action, dispatched=self.has_views)


def _differentiable(spelling: Spelling, call: Call) -> tuple[Any, Call]:
    """The leaf to differentiate for, and the call on it. A leaf cannot be written in place."""
    if call.case.grad == "x":
        leaf = x = call.x.detach().requires_grad_()
        value = call.value
    else:
        x = call.x
        leaf = value = call.value.detach().requires_grad_()
    return leaf, replace(call, x=x.clone() if spelling.in_place else x, value=value)
