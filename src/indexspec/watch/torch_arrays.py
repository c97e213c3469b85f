"""Looking at a program's tensors."""

import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from types import CodeType
from typing import Any

import numpy as np

from indexspec.adapters import Adapter
from indexspec.adapters.pytorch import devices
from indexspec.adapters.pytorch.eager import as_numpy
from indexspec.model import strides
from indexspec.model.case import Array, Place, ViewOf
from indexspec.model.contents import held
from indexspec.model.dtypes import DTYPES, Values
from indexspec.model.operations import OPERATIONS
from indexspec.model.outcome import Description
from indexspec.watch import torch_calls, torch_graphs
from indexspec.watch.calls import TRACED, Door, Framework, InGraph, ProgramCall, Unchecked
from indexspec.watch.capture import require_dtype, require_size
from indexspec.watch.interception import Watched
from indexspec.watch.transforms import NESTED, Wrap

# A source of a read that is larger than this, and on the host, is looked at where it lies.
_COPIED = 2**16
_OUT = "an out= that shares memory with an operand, or has another dtype"


class Arrays(Framework):
    own_metaclass = True

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.array_type = torch.Tensor
        self._plain = (torch.Tensor, torch.nn.Parameter)
        self._dtypes = {getattr(torch, name): name for name in DTYPES if hasattr(torch, name)}
        compiling = getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None)
        self.compiling = compiling or torch._utils.is_compiling  # type: ignore[method-assign]
        self._hide_from_dynamo(Watched.__call__.__code__)

    def _hide_from_dynamo(self, code: CodeType) -> None:
        """After a graph break dynamo compiles each function that is called, and would do ours."""
        with suppress(AttributeError):
            frames = self.torch._C._dynamo.eval_frame
            if hasattr(frames, "set_code_exec_strategy"):
                skip = frames._FrameAction.SKIP
                frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, skip))
            else:  # older releases skip only the function itself, and not what it calls
                frames.skip_code(code)
                self.swap_compiler = frames.set_eval_frame  # type: ignore[method-assign]

    def doors(self) -> Iterator[Door]:
        return torch_calls.doors(self.torch)

    def graphs_hooked(self) -> AbstractContextManager[None]:
        return torch_graphs.graphs_hooked(self, self.torch)

    def introduce(self, stand_in: Any) -> None:
        """TorchScript knows its operators by `id`, so the stand-in is kept alive too."""
        if isinstance(stand_in.__wrapped__, type(len)):
            builtins = import_module("torch.jit._builtins")
            if operator := builtins._find_builtin(stand_in.__wrapped__):
                builtins._register_builtin(stand_in, operator)
                _SCRIPTABLE.append(stand_in)

    @contextmanager
    def quietly(self) -> Iterator[None]:
        # Before 2.1 this guard is no context manager, and holds for as long as it lives.
        guard = self.torch._C._DisableFuncTorch()
        try:
            with (
                self.torch._C.DisableTorchFunction(),
                guard if hasattr(guard, "__enter__") else nullcontext(),
            ):
                yield
        finally:
            del guard

    def require_eager(self) -> None:
        core = self.torch._C
        if core._get_tracing_state():
            raise Unchecked(TRACED)
        context = getattr(sys.modules.get("torch._guards"), "CompileContext", None)
        if context and context.try_get():
            raise InGraph
        if core._len_torch_dispatch_stack():
            raise Unchecked("under a dispatch mode, as while torch.compile or torch.export traces")

    def parts(self, argument: Any) -> None:
        if hasattr(type(argument), "__torch_function__"):  # a proxy of torch.fx, for one
            raise Unchecked(TRACED)

    def trait(self, array: Any) -> Hashable:
        if type(array) not in self._plain:
            raise Unchecked(f"a tensor subclass, {type(array).__name__}, with rules of its own")
        if array.layout is not self.torch.strided or array.is_nested:
            raise Unchecked("a sparse or nested tensor")
        if array.is_meta:
            raise Unchecked("a meta tensor, which has no values")
        if array.dtype not in self._dtypes:
            require_dtype(str(array.dtype))
        if array.is_cuda and self.torch.cuda.is_current_stream_capturing():
            raise Unchecked(TRACED)
        scale = array.numel().bit_length() // 4
        return array.dtype, array.ndim, array.device, scale, array.is_contiguous()

    def size(self, array: Any) -> int:
        return int(array.numel())

    def backend(self, x: Any) -> str:
        return f"torch-{x.device}" if x.device.index else f"torch-{x.device.type}"

    def operand(self, array: Any, request: ProgramCall, limit: int) -> Array:
        x = request.x
        place: Place = "device" if array.device == x.device else "host"
        if place == "host" and not array.is_cpu:
            raise Unchecked("operands on different devices")
        out = request.out
        if out is not None and (self.shares(out, array) or out.dtype is not x.dtype):
            request.doubt = _OUT
        if array.is_conj() or array.is_neg():
            request.variant = "on lazy views"
        view = _view(array)
        if array is x and request.in_place and strides.overlaps_itself(view):
            raise Unchecked("a write to a tensor whose elements share memory")
        if array is x and self._can_lend(x, request):
            values = self._as_numpy(array.detach(), np.from_dlpack)
        else:
            require_size(array.numel(), limit)
            values = self.download(array)
        return held(values, strides.layout(view), place)

    def _can_lend(self, x: Any, request: ProgramCall) -> bool:
        """Whether x need not be copied: it is large, only read, and the cost goes by result."""
        operation = OPERATIONS[request.op]
        selects = not operation.read and operation.index in ("key", "positions", "lanes")
        plain = x.is_cpu and x.dtype is not self.torch.bool and not (x.is_conj() or x.is_neg())
        return selects and plain and x.numel() > _COPIED

    def alias(self, array: Any, request: ProgramCall) -> ViewOf | None:
        x = request.x
        if not (request.in_place and array.numel() and x.numel() and self.shares(array, x)):
            return None
        view = strides.view_between(_view(x), _view(array)) if array.dtype is x.dtype else None
        plain = (array.is_conj(), array.is_neg()) == (x.is_conj(), x.is_neg())
        if view and plain and request.spelling == "[]":
            return view
        request.note_overlap(array)
        return None

    def download(self, array: Any) -> Values:
        """Always a copy: a tensor that NumPy has seen can never be resized."""
        torch = self.torch
        copy = array.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        values = self._as_numpy(copy.resolve_conj().resolve_neg(), torch.Tensor.numpy)
        # Uninitialised memory holds true values other than 1, which a copy need not keep.
        return np.asarray(values.view("uint8") != 0) if values.dtype == bool else values

    def _as_numpy(self, tensor: Any, convert: Any) -> Values:
        return as_numpy(self.torch, tensor, convert)

    def shares(self, result: Any, x: Any) -> bool | None:
        if x.device.type in ("lazy", "xla") or result.device != x.device:
            return None
        return bool(result.untyped_storage().data_ptr() == x.untyped_storage().data_ptr())

    def is_view(self, array: Any) -> bool:
        return array._base is not None

    def unwrapped(self, array: Any) -> tuple[Any, list[Wrap]]:
        functorch, wraps = self.torch._C._functorch, list[Wrap]()
        while functorch.is_functorch_wrapped_tensor(array):
            level, inner = functorch.maybe_get_level(array), functorch.get_unwrapped(array)
            if functorch.is_batchedtensor(array):
                axis = functorch.maybe_get_bdim(array)
                wraps.append(Wrap(level, "vmap", axis, inner.shape[axis]))
            elif not functorch.is_gradtrackingtensor(array):
                raise Unchecked(NESTED)
            elif level > 0:  # or else its transform has ended
                wraps += self._derivative(array, level)
            array = inner
        return array, wraps + self._derivative(array, 0)

    def _derivative(self, array: Any, level: int) -> list[Wrap]:
        forward = self.torch.autograd.forward_ad
        if array.requires_grad and self.torch.is_grad_enabled():
            return [Wrap(level, "grad")]
        if forward._current_level < 0:
            return []
        if level:  # its tangent cannot be seen from outside its transform
            return [Wrap(level, "jvp")] if level in self._forward_levels() else []
        return [] if forward.unpack_dual(array).tangent is None else [Wrap(0, "jvp")]

    def _forward_levels(self) -> set[int]:
        functorch = self.torch._C._functorch
        stack = functorch.get_interpreter_stack() or ()
        return {each.level() for each in stack if each.key() == functorch.TransformType.Jvp}

    def stamp(self, array: Any) -> object:
        """The version misses other processes, and a write that is still under way.

        Comparing values makes up for that, except for a large tensor, of which there is no copy.
        """
        if array.is_cpu and (array.is_shared() or array.numel() > _COPIED):
            return object()  # which equals no other stamp
        return None if array.is_inference() else array._version

    def exposed(self, array: Any) -> bool:
        return threading.active_count() > 1 or bool(array.is_cpu and array.is_shared())

    def describe(self, adapter: Adapter) -> Description:
        name = adapter.name.removeprefix("torch-")
        device = self.torch.device(name)
        vars(adapter).update(lib=self.torch, device=device)
        lacking = ("float64", "complex128") if device.type == "mps" else ()
        dtypes = tuple(dtype for dtype in self._dtypes.values() if dtype not in lacking)
        details = devices.details(self.torch, device)
        return Description(str(self.torch.__version__), name, dtypes, details)


_SCRIPTABLE: list[Watched] = []


def _view(tensor: Any) -> strides.Strided:
    return strides.Strided(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())
