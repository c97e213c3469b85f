"""A device that answers to "mps" and computes on the CPU. It tests the harness, and nothing else.

It behaves as MPS in torch 2.16 is documented or reported to, on an M2 with macOS 15:

- It has no float64, and refuses some reductions of int64.
- It is asynchronous: an index out of range raises only when the host next waits.
- `index_fill`, `index_copy` and `index_reduce` take such an index, and damage their operands.
- It has an 8 GB machine's memory, caches its buffers, and never frees its compiled graphs.
- A read under a mask of several axes gets its first element wrong, as in pytorch#125100.

Every tensor is on the device unless it is marked as the host's, so that those which autograd and
`torch.func` make are there too.
"""

import os
import re
from functools import cache
from pathlib import Path

import torch
from torch.overrides import TorchFunctionMode

NAME = "Stand-in, not a real device"
MPS = torch.device("mps", 0)
_WORKING_SET = 8 * 2**30 * 2 // 3
_GRAPH_BYTES = 2**12
_CACHED_FROM = 2**20
_UNCHECKED = {"index_fill", "index_copy", "index_reduce"}
_LATE = {"__getitem__", "__setitem__", "index_put", "index_add", "index_select", "embedding"}
_LATE |= {"gather", "scatter", "scatter_add", "scatter_reduce"}
_WAITING = {"item", "tolist", "__bool__", "__int__", "__index__", "__float__"}
_STRAY = re.compile(r"index.* out of (bounds|range)")
_ATTRIBUTES = {"device": MPS, "is_cpu": False, "is_mps": True}


def _log(event):
    with Path(os.environ["STAND_IN_LOG"]).open("a") as log:
        log.write(event + "\n")


class Memory:
    def __init__(self):
        self.limit = int(1.7 * _WORKING_SET)
        self.graphs = self.buffers = 0

    def held(self):
        return self.graphs + self.buffers

    def take(self, size):
        self.graphs += _GRAPH_BYTES
        if size < _CACHED_FROM:
            return
        if self.held() + size > self.limit:
            _log("out of memory")
            raise RuntimeError(f"MPS backend out of memory (MPS allocated: {self.held()} bytes)")
        self.buffers += size

    def empty_cache(self):
        _log("emptied")
        self.buffers = 0

    def set_fraction(self, fraction):
        self.limit = int(fraction * _WORKING_SET)


def _tensors(things):
    for thing in things:
        if isinstance(thing, torch.Tensor):
            yield thing
        elif isinstance(thing, tuple | list):
            yield from _tensors(thing)


def _is_hosts(tensor):
    return "on_host" in tensor.__dict__


def _hosted(result, operands=()):
    for tensor in _tensors([result]):
        if not any(tensor is own for own in operands):
            tensor.on_host = True
    return result


def _is_mps(place):
    return isinstance(place, str | torch.device) and str(place).startswith("mps")


class Device(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.memory = Memory()
        self.error = None

    def wait(self, *_):
        error, self.error = self.error, None
        if error:
            raise RuntimeError(error)

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "__get__":
            attribute = getattr(func.__self__, "__name__", "")
            if attribute in _ATTRIBUTES and not _is_hosts(args[0]):
                return _ATTRIBUTES[attribute]
            return _hosted(func(*args), args) if _is_hosts(args[0]) else func(*args)
        if name == "cpu" or (name == "to" and isinstance(args[1], str | torch.device)):
            return self._moved(args[0], name == "to" and _is_mps(args[1]), kwargs)
        if _is_mps(kwargs.get("device")):
            return func(*args, **{**kwargs, "device": "cpu"})
        operands = list(_tensors(args))
        # A method's result is where its tensor is.
        deciding = operands[:1] if getattr(torch.Tensor, name, None) is func else operands
        if all(map(_is_hosts, deciding)):
            return _hosted(func(*args, **kwargs), operands)
        return self._computed(name, func, args, kwargs, operands)

    def _moved(self, tensor, to_device, options):
        if to_device != _is_hosts(tensor):
            if not options.get("copy"):
                return tensor
            return tensor.clone() if to_device else _hosted(tensor.clone())
        if not to_device:
            if not options.get("non_blocking"):
                self.wait()
            return _hosted(tensor.clone())
        if tensor.dtype is torch.float64:
            raise TypeError(
                "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support "
                "float64. Please use float32 instead."
            )
        self.memory.take(tensor.nbytes)
        return tensor.clone()

    def _computed(self, name, func, args, kwargs, operands):
        if name == "numpy":
            raise TypeError("can't convert mps:0 device type tensor to numpy.")
        if refusal := _refused_reduction(name, args):
            raise RuntimeError(refusal)
        if name in _WAITING:
            self.wait()
        try:
            result = func(*args, **kwargs)
        except (IndexError, RuntimeError) as error:
            function = name if name.startswith("__") else name.removesuffix("_")
            in_kernel = len(operands) > 1 and _STRAY.search(str(error))
            if in_kernel and function in _UNCHECKED:
                _damage(operands)
            elif in_kernel and function in _LATE:
                self.error = self.error or str(error)
            else:
                raise
            return args[0].clone() if function == name else args[0]
        if name in ("__getitem__", "masked_select"):
            return _with_the_planted_fault(result, *args[:2])
        return result


def _refused_reduction(name, args):
    """What MPS says of a reduction that it has no 64-bit atomic operation for."""
    if not name.startswith(("index_reduce", "scatter_reduce")) or args[0].dtype != torch.int64:
        return None
    target, _, index, _, reduction = args
    if name.startswith("index_reduce"):
        return "index_reduce for MPS does not support torch.long dtype"
    if not index.numel():
        return None
    if reduction == "prod":
        kernel = "dense" if target.is_contiguous() else "strided"
        return f"Failed to create function state object for: scatter_prod_{kernel}_long_long"
    if reduction in ("amin", "amax") and name == "scatter_reduce_" and not target.is_contiguous():
        return "scatter_reduce(amin/amax) on int64 currently requires contiguous self"
    return None


def _damage(operands):
    """The worst that a write out of range can do: it lands in every buffer of the call."""
    if torch._C._are_functorch_transforms_active():
        return
    for operand in operands:
        if not _is_hosts(operand):
            torch.empty(0, dtype=torch.uint8).set_(operand.untyped_storage())[:1] ^= 1


def _with_the_planted_fault(picked, x, key):
    is_mask = isinstance(key, torch.Tensor) and key.dtype == torch.bool and not _is_hosts(key)
    plain = not torch._C._are_functorch_transforms_active()
    if is_mask and plain and key.ndim >= 2 and key.shape == x.shape and picked.numel():
        picked.data[0] = x.detach().reshape(-1)[-1]
    return picked


def install():
    device, from_numpy = Device(), torch.from_numpy

    def is_available():
        _log(f"opened in {os.getpid()}")
        return True

    torch.from_numpy = lambda values: _hosted(from_numpy(values))
    # Cached as torch's own are, since dynamo unwraps them when `torch.func` imports it.
    torch.backends.mps.is_available = cache(is_available)
    torch.backends.mps.is_macos_or_newer = cache(lambda *_: True)
    torch.backends.mps.get_name = cache(lambda: NAME)
    torch.mps.synchronize = torch.accelerator.synchronize = device.wait
    torch.mps.driver_allocated_memory = device.memory.held
    torch.mps.empty_cache = device.memory.empty_cache
    torch.mps.set_per_process_memory_fraction = device.memory.set_fraction
    device.__enter__()
