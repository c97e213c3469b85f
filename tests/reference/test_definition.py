"""The reference against the scalar definition."""

import ast
import inspect
from itertools import product
from math import prod

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from indexspec import reference
from indexspec.reference import definition
from indexspec.reference.definition import Definition, Integers, Mask, Refused, positions

LENGTHS = {"min_dims": 0, "max_dims": 4, "min_side": 0, "max_side": 3}


def plain(entry):
    if not isinstance(entry, np.ndarray):
        return entry
    if entry.dtype != bool and not entry.ndim:  # coerce.zero-d
        return int(entry)
    at = {position: entry.item(position) for position in positions(entry.shape)}
    return (Mask if entry.dtype == bool else Integers)(entry.shape, at)


def agree(shape, key):
    """Whether the key is valid, having checked that both say the same of it."""
    x = np.arange(prod(shape)).reshape(shape)
    try:
        defined = Definition(shape, tuple(map(plain, key)))
    except Refused:
        defined = None
    try:
        read = reference.getitem(x, key)
    except reference.Refusal:
        assert defined is None, (shape, key)
        return False
    assert defined is not None, (shape, key)
    assert read.shape == defined.shape, (shape, key)
    value, written = -1 - np.arange(read.size).reshape(read.shape), x.copy()
    for position in positions(defined.shape):
        assert read[position] == x[defined.source(position)], (shape, key, position)
        written[defined.source(position)] = value[position]
    assert np.array_equal(reference.setitem(x, key, value), written), (shape, key)
    return True


@st.composite
def shapes_and_keys(draw):
    shape = draw(hnp.array_shapes(**LENGTHS))
    bound, key, axis = st.none() | st.integers(-5, 5), [], 0
    for _ in range(draw(st.integers(0, len(shape) + 1))):
        length = shape[axis] if axis < len(shape) else 1
        index = st.integers(-length, max(length - 1, 0)) | st.sampled_from([0, 0, 0, length])
        entry = draw(
            st.one_of(
                index,
                st.builds(slice, bound, bound, st.none() | st.integers(-3, 3)),
                st.sampled_from([None, ...]),
                hnp.arrays(int, st.sampled_from([(), (1,), (2,), (0,), (3, 1)]), elements=index),
                hnp.arrays(bool, shape[axis : axis + draw(st.integers(0, 2))]),
            )
        )
        key.append(entry)
        is_mask = getattr(entry, "dtype", None) == np.dtype(bool)
        axis += entry.ndim if is_mask else entry is not None and entry is not ...
    return shape, tuple(key)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(shapes_and_keys())
def test_drawn_keys(drawn):
    agree(*drawn)


def test_every_order_of_four_entries():
    entries = (-1, None, ..., slice(None, None, -1), np.array([1, -2]), np.array([True, True]))
    valid = [agree((2, 2, 3, 2), key) for key in product(entries, repeat=4)]
    assert 500 < sum(valid) < len(valid)


def test_it_uses_nothing_but_python():
    nodes = ast.walk(ast.parse(inspect.getsource(definition)))
    imported = {n.module for n in nodes if isinstance(n, ast.ImportFrom | ast.Import)}
    assert imported == {"dataclasses", "itertools", "types"}
