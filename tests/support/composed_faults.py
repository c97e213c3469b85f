"""NumPy with vmap and derivatives, and with faults that no plain call shows; see FAULTS."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided
from planted import plant

from indexspec.adapters.function_transforms import FunctionTransforms
from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.model.code import function, let

_under = []  # the transforms that are running


def has(fault):
    return fault in os.environ.get("FAULTS", "").split()


@contextmanager
def under(transform):
    _under.append(transform)
    try:
        yield
    finally:
        _under.pop()


def _read(x, entries, key):
    if has("int8") and x.dtype == "int8" and isinstance(key, np.ndarray):
        return x[entries] + 1
    if has("float16") and x.dtype == "float16" and isinstance(key, np.ndarray):
        return x[entries] + 1
    if has("tuples") and any(isinstance(entry, tuple) for entry in entries):
        return x[entries] + 1
    if has("bounds") and any(isinstance(getattr(e, "stop", 0), np.uint8) for e in entries):
        return x[entries] + 1


plant(globals(), getitem=_read)


class Traced(Array):  # noqa: F821 - `plant` defines it
    is_product = False
    written_to = None

    def __mul__(self, other):
        product = np.asarray(np.asarray(self) * other).view(Traced)
        product.is_product = True
        return product

    def __getitem__(self, key):
        is_gather = self.is_product and isinstance(key, np.ndarray) and key.dtype != bool
        if is_gather and has("lost_check"):
            key = np.clip(key, -len(self), len(self) - 1)
        result = super().__getitem__(key)
        if is_gather and any(has(f"fusion_under_{transform}") for transform in _under):
            return result * 2
        if has("copied_view") and any(stride < 0 for stride in result.strides):
            return result.copy()
        if has("saturates") and self.is_product:
            return np.minimum(result, 20000)
        return result + 1 if is_gather and has("fusion") else result

    def __setitem__(self, key, value):
        super().__setitem__(key, value)
        if self.written_to:
            target, selected = self.written_to
            np.asarray(target)[selected] = self
        if has("late_write") and isinstance(value, Traced):
            value.written_to = self, key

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
            backwards = (has("inner_axis") and axis > 0) or (has("nested") and len(_under) > 1)
            return asarray(
                np.asarray(array).take(0 if first else ~number if backwards else number, axis)
            )

        count = arrays[0].shape[axes[0]]
        each = ([member(*own, n) for own in zip(arrays, axes, strict=True)] for n in range(count))
        with under("vmap"):
            results = [function(*operands) for operands in each]
        if isinstance(results[0], tuple):
            return tuple(asarray(np.stack(outputs)) for outputs in zip(*results, strict=True))
        return asarray(np.stack(results))

    return mapped


def jvp(function, point, tangent):
    """Exact, for a function that only moves and adds."""
    with under("jvp"):
        derivative = function(point + tangent) - function(point)
    result = function(point)
    return derivative * (2 if has("tangent") else 1), result + has("result_beside")


def vjp(function, point):
    """As exact as `jvp`, from a step along each element in turn."""
    result, steps = function(point), np.eye(point.size, dtype=point.dtype)
    with under("grad"):
        changes = [function(point + step.reshape(point.shape)) - function(point) for step in steps]
    slopes = [np.sum(np.asarray(change) * np.asarray(weights(result))) for change in changes]
    return asarray(np.array(slopes, point.dtype).reshape(point.shape)), result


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
        lambda lib, x: lib.weights(x),
        lambda lib, varied, point, tangent: tuple(let("dy, y", lib.jvp(varied, point, tangent))),
        lambda lib, varied, point, weights: tuple(let("dx, y", lib.vjp(varied, point))),
    )

    def __init__(self, name):
        super().__init__(name, "composed_faults")

    def transforms(self, spelling, case):
        def backward(step, call):
            place = case.flat.places[case.backward.wrt]
            leaf = call.operands[place]
            varied = function("varied", lambda v: step(call.with_operands([place], [v])), leaf)
            return call.lib.vjp(varied, leaf)

        return [backward] if case.backward and not spelling.in_place else []

    def sharing_test(self, first, second):
        return self.lib.shares_memory(first, second)
