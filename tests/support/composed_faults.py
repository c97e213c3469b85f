"""NumPy with vmap and forward mode, and with faults that no plain call shows; see FAULTS."""

import os
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided
from planted import plant

from indexspec.adapters.function_transforms import FunctionTransforms
from indexspec.adapters.numpy_like import ModuleAdapter


def has(fault):
    return fault in os.environ.get("FAULTS", "").split()


def _read(x, entries, key):
    if has("int8") and x.dtype == "int8" and isinstance(key, np.ndarray):
        return x[entries] + 1
    if has("tuples") and any(isinstance(entry, tuple) for entry in entries):
        return x[entries] + 1
    if has("bounds") and any(isinstance(getattr(e, "stop", 0), np.uint8) for e in entries):
        return x[entries] + 1


plant(globals(), getitem=_read)


class Traced(Array):  # noqa: F821 - `plant` defines it
    is_product = False

    def __mul__(self, other):
        product = np.asarray(np.asarray(self) * other).view(Traced)
        product.is_product = True
        return product

    def __getitem__(self, key):
        result = super().__getitem__(key)
        fused = has("fusion") and self.is_product and isinstance(key, np.ndarray)
        if has("saturates") and self.is_product:
            return np.minimum(result, 20000)
        return result + 1 if fused and key.dtype != bool else result

    def copy(self):
        if has("stretched") and 0 in self.strides:
            return as_strided(np.array(self), self.shape, self.strides).view(Traced)
        return self if has("elided_copy") and not self.flags.c_contiguous else super().copy()


def asarray(values):
    return np.asarray(values).view(Traced)


def vmap(function, axes):
    def mapped(*arrays):
        def member(array, axis, number):
            first = has("first_index") and array.dtype == "int64"
            backwards = has("inner_axis") and axis > 0
            return asarray(
                np.asarray(array).take(0 if first else ~number if backwards else number, axis)
            )

        count = arrays[0].shape[axes[0]]
        each = ([member(*own, n) for own in zip(arrays, axes, strict=True)] for n in range(count))
        return asarray(np.stack([function(*own) for own in each]))

    return mapped


def jvp(function, point, tangent):
    """Exact, for a function that only moves and adds."""
    return (function(point + tangent) - function(point)) * (2 if has("tangent") else 1)


def weights(array):
    return asarray(np.resize(np.arange(1, 8), array.shape).astype(array.dtype))


def _maximum_at(*call):
    (np.fmax if has("loses_nan") else np.maximum).at(*call)


maximum = SimpleNamespace(at=_maximum_at)
add, minimum, multiply, reshape, flip, copy = (
    np.add,
    np.minimum,
    np.multiply,
    np.reshape,
    np.flip,
    np.copy,
)
shares_memory = np.shares_memory


class ComposedAdapter(ModuleAdapter):
    features = (*ModuleAdapter.features, "vmap", "forward mode")
    function_transforms = FunctionTransforms(
        lambda lib, x: lib.weights(x), lambda lib, *own: lib.jvp(*own), None
    )

    def __init__(self, name):
        super().__init__(name, "composed_faults")

    def sharing_test(self, first, second):
        return self.lib.shares_memory(first, second)
