"""NumPy with the planted faults that the variable INDEXSPEC_FAULT names, between commas.

PYTHONPATH=benchmarks INDEXSPEC_FAULT=NAME indexspec run --backend=module:detection_faults
"""

import os
import signal
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from detection_faults import first, fourth, second, third, young
from detection_faults.calls import Call, Kernel

SETS = {
    "first": first.FAULTS,
    "second": second.FAULTS,
    "third": third.FAULTS,
    "fourth": fourth.FAULTS,
}
FAULTS = {fault.name: fault for faults in SETS.values() for fault in faults}

# Before a fault's name, this makes it crash where it would have gone wrong.
CRASHING = "crashing-"


def _named(name):
    if name.startswith(CRASHING):
        return replace(_named(name.removeprefix(CRASHING)), wrong=young.dying(signal.SIGSEGV))
    return FAULTS.get(name) or {fault.name: fault for fault in young.FAULTS}[name]


kernel = Kernel([_named(name) for name in os.environ.get("INDEXSPEC_FAULT", "").split(",") if name])


def _plain(operand):
    if isinstance(operand, tuple):
        return tuple(map(_plain, operand))
    return operand.view(np.ndarray) if isinstance(operand, Tensor) else operand


def _run(op, x, key=(), value=None, axis=None, mode="raise"):
    key = _plain(key if isinstance(key, tuple) else (key,))
    result = kernel.run(Call(op, np.asarray(x), key, _plain(value), axis, mode))
    return result.view(Tensor) if isinstance(result, np.ndarray) else result


class Tensor(np.ndarray):
    def __getitem__(self, key):
        return _run("get", self, key)

    def __setitem__(self, key, value):
        _run("set", self, key, value)


def asarray(values):
    return np.asarray(values).view(Tensor)


def take(x, indices, axis=None, mode="raise"):
    return _run("take", x, (indices,), axis=axis, mode=mode)


def put(x, indices, values, mode="raise"):
    _run("put", x, (indices,), values, mode=mode)


def take_along_axis(x, indices, axis):
    return _run("take_along_axis", x, indices, axis=axis)


def put_along_axis(x, indices, values, axis):
    _run("put_along_axis", x, indices, values, axis)


def tile(x, reps):
    return _run("tile", x, tuple(reps))


def repeat(x, repeats, axis=None):
    return _run("repeat", x, repeats, axis=axis)


def argwhere(x):
    return _run("argwhere", x)


def extract(condition, x):
    return _run("extract", x, condition)


def copyto(x, value, casting, where):
    _run("copyto", x, where, value)


def place(x, mask, values):
    _run("place", x, mask, values)


def broadcast_to(x, shape):
    return np.broadcast_to(x, shape, subok=True)


add = SimpleNamespace(at=lambda x, key, value: _run("add.at", x, key, value))
transpose = np.transpose
__version__ = np.__version__
