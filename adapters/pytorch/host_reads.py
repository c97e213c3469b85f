"""Counting how often torch brings data to the host.

Some reads are seen twice. That does no harm, since only growth with size is judged.
"""

from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Any

# What Python code calls. On the CPU some of these reach no dispatcher.
_READS = {"item", "tolist", "numpy", "cpu", "__array__", "__dlpack__"}
_READS |= {"__bool__", "__int__", "__index__", "__float__"}


def count(torch: Any, action: Callable[[], object], dispatched: bool) -> int:
    """The number of reads from the device to the host that `action` makes.

    `dispatched` also sees reads inside torch's own kernels; tracing devices cannot bear it.
    """
    reads = 0

    def on_function(_: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        nonlocal reads
        if getattr(func, "__name__", "") in _READS:
            reads += 1
        return func(*args, **(kwargs or {}))

    def on_dispatch(_: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        nonlocal reads
        result = func(*args, **(kwargs or {}))
        from_device = any(isinstance(a, torch.Tensor) and not a.is_cpu for a in args)
        copied = from_device and isinstance(result, torch.Tensor) and result.is_cpu
        if copied or func is torch.ops.aten._local_scalar_dense.default:
            reads += 1
        return result

    function_mode = torch.overrides.TorchFunctionMode
    dispatch_mode = import_module("torch.utils._python_dispatch").TorchDispatchMode
    functions = type("Reads", (function_mode,), {"__torch_function__": on_function})
    # Guarding the mode against the compiler would import the compiler, which takes seconds.
    unguarded = {"_should_skip_dynamo": classmethod(lambda _: False)}
    dispatches = type("Reads", (dispatch_mode,), {"__torch_dispatch__": on_dispatch, **unguarded})
    with functions(), dispatches() if dispatched else nullcontext():
        action()
    return reads
