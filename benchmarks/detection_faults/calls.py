"""One indexing call: the facts that a trigger reads, and NumPy's right answer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from warnings import catch_warnings, simplefilter

import numpy as np

_CACHED_SIGNATURES = 8
_RIGHT = {
    "get": lambda c: c.x[c.key],
    "set": lambda c: c.x.__setitem__(c.key, c.value),
    "add.at": lambda c: np.add.at(c.x, c.key, c.value),
    "take": lambda c: np.take(c.x, c.key[0], c.axis, mode=c.mode),
    "put": lambda c: np.put(c.x, c.key[0], c.value, c.mode),
    "take_along_axis": lambda c: np.take_along_axis(c.x, c.key[0], c.axis),
    "put_along_axis": lambda c: np.put_along_axis(c.x, c.key[0], c.value, c.axis),
    "tile": lambda c: np.tile(c.x, c.key),
    "repeat": lambda c: np.repeat(c.x, c.key[0], c.axis),
    "argwhere": lambda c: np.argwhere(c.x),
    "extract": lambda c: np.extract(c.key[0], c.x),
    "copyto": lambda c: np.copyto(c.x, c.value, "unsafe", c.key[0]),
    "place": lambda c: np.place(c.x, c.key[0], c.value),
}
_NO_ARRAY = np.zeros((), "U1")


@dataclass
class Call:
    op: str
    x: np.ndarray
    key: tuple = ()
    value: Any = None
    axis: int | None = None
    mode: str = "raise"
    earlier: "Call | None" = None  # the last recent call with the same shapes

    def right(self, **changes):
        """What NumPy does with this call, or with a changed copy of it."""
        return _RIGHT[self.op](replace(self, **changes) if changes else self)

    @cached_property
    def pattern(self):
        """A letter for each entry: integer, slice, new axis, ellipsis, array, mask or list."""
        return "".join(map(_letter, self.key))

    @cached_property
    def arrays(self):
        return [entry for entry in self.key if _letter(entry) == "a"]

    @cached_property
    def index(self):
        """The first integer array. Without one, a stand-in that meets no condition."""
        return self.arrays[0] if self.arrays else _NO_ARRAY

    @cached_property
    def mask(self):
        return self.key[self.pattern.index("m")] if "m" in self.pattern else _NO_ARRAY

    @cached_property
    def given(self):
        """The value, if it is an array."""
        return self.value if isinstance(self.value, np.ndarray) else _NO_ARRAY

    @cached_property
    def steps(self):
        return [entry.step or 1 for entry in self.key if isinstance(entry, slice)]

    @cached_property
    def dtype(self):
        return self.x.dtype.name

    @property
    def rank(self):
        return self.x.ndim

    @property
    def scalar(self):
        return isinstance(self.value, int | float | complex)

    @cached_property
    def negative(self):
        return any((array < 0).any() for array in self.arrays)

    @cached_property
    def repeats(self):
        return len(self.arrays) == 1 and np.unique(self.index).size < self.index.size

    @cached_property
    def addressed(self):
        """The axis of a function, or the first one that a key indexes with an array or integer."""
        if self.op not in ("get", "set", "add.at"):
            return (self.axis or 0) % max(1, self.rank)
        widths = [
            entry.ndim if letter == "m" else letter not in "ne"
            for entry, letter in zip(self.key, self.pattern, strict=True)
        ]
        axis = 0
        for letter, width in zip(self.pattern, widths, strict=True):
            if letter in "iaml":
                return axis
            axis += self.rank - sum(widths) if letter == "e" else width
        return 0

    @property
    def length(self):
        """The length of the addressed axis."""
        if self.op in ("take", "put", "repeat") and self.axis is None:
            return self.x.size
        return self.x.shape[self.addressed] if self.addressed < self.rank else 0

    @property
    def signature(self):
        shapes = (getattr(entry, "shape", None) for entry in self.key)
        return self.op, self.x.shape, self.pattern, *shapes


def _letter(entry):
    if isinstance(entry, np.ndarray):
        return "m" if entry.dtype == bool else "a" if entry.dtype.kind in "iu" else "?"
    if isinstance(entry, slice | list):
        return "s" if isinstance(entry, slice) else "l"
    return "n" if entry is None else "e" if entry is ... else "i" if type(entry) is int else "?"


@dataclass(frozen=True)
class Fault:
    name: str
    op: str
    trigger: Callable[[Call], Any]
    wrong: Callable[[Call], Any]

    def fires(self, call):
        try:
            return call.op == self.op and bool(self.trigger(call))
        except Exception:  # a trigger may not make sense of an invalid call
            return False


class Kernel:
    """Runs calls, wrongly where a planted fault fires. Of several, the first prevails."""

    def __init__(self, planted=()):
        self.planted = planted
        self.recent = {}
        self.listener = None

    def run(self, call):
        if call.x.size < 4096:
            call.earlier = self.recent.pop(call.signature, None)
            self.recent[call.signature] = replace(call, earlier=None)
            if len(self.recent) > _CACHED_SIGNATURES:
                del self.recent[next(iter(self.recent))]
        if self.listener:
            self.listener(call)
        for fault in self.planted:
            if fault.fires(call) and _is_valid(call, fault):
                # A slip in the planted computation must not count as a catch; `raising` is apart.
                with suppress(IndexError, ValueError, TypeError, OverflowError), catch_warnings():
                    simplefilter("ignore")
                    return fault.wrong(call)
        return call.right()


def _is_valid(call, fault):
    """A wrong computation must show as a wrong result, not by taking what NumPy refuses."""
    if fault.name.endswith("unchecked"):
        return True
    try:
        call.right(x=call.x.copy())
    except Exception:
        return False
    return True


def strided(array):
    return not array.flags.c_contiguous


def transposed(array):
    return array.ndim > 1 and array.flags.f_contiguous and not array.flags.c_contiguous


def backward(array):
    return any(step < 0 and n > 1 for step, n in zip(array.strides, array.shape, strict=True))


def expanded(array):
    return any(step == 0 and n > 1 for step, n in zip(array.strides, array.shape, strict=True))


def gapped(array):
    return array.ndim > 0 and array.shape[-1] > 1 and array.strides[-1] == 2 * array.itemsize


def storage(array):
    """The whole buffer behind a view, and the view's offset in it."""
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    owner = np.asarray(owner)
    return owner.ravel("K"), (array.ctypes.data - owner.ctypes.data) // array.itemsize


def offset(array):
    return array.flags.c_contiguous and storage(array)[1] > 0
