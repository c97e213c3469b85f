"""module:assorted_faults: NumPy with the faults that the variable FAULTS lists just now."""

import itertools
import os

import numpy as np
from planted import plant

HOSTILE = "no ``` way\n```\n# heading <script>alert(1)</script> @someone \x1b[2J \"'; import os"
_calls = itertools.count(1)
_seen = set()


def arrays(entries):
    return [e for e in entries if isinstance(e, np.ndarray) and e.dtype.kind == "i" and e.ndim]


def outer(x, entries, key):
    if len(entries) == len(arrays(entries)) == 2 and all(e.ndim == 1 for e in entries):
        return x[np.ix_(*entries)]


def column_major(x, entries, key):
    if len(entries) == 1 and np.ndim(entries[0]) > 1 and entries[0].dtype == "bool":
        return x.T[entries[0].T] if entries[0].shape == x.shape else None


def clamps(x, entries, key):
    if len(entries) == len(arrays(entries)) == 1 and x.ndim and len(x):
        return x[entries[0].clip(-len(x), len(x) - 1)]


def long_index(x, entries, key):
    if any(index.size >= 300 for index in arrays(entries)):
        return np.roll(x[entries], 1)


def strides_ignored(x, entries, key):
    if arrays(entries) and x.ndim > 1 and x.flags.f_contiguous and not x.flags.c_contiguous:
        return x.T.reshape(x.shape)[entries]


def on_dtype(dtype):
    return lambda x, entries, key: x[entries] + 1 if x.dtype == dtype and arrays(entries) else None


def flaky(x, entries, key):
    if arrays(entries) and next(_calls) % 5 == 0:
        return x[entries] + 1


def stale(x, entries, key):
    """A read of int16 spoils every later read of float32."""
    _seen.add(x.dtype.name)
    if x.dtype == "float32" and "int16" in _seen:
        return x[entries] + 1


def changes_index(x, entries, key):
    for index in arrays(entries[:1]):
        result = x[entries]
        index[index < 0] += len(x)
        return result


def copies_slices(x, entries, key):
    if any(isinstance(e, slice) and e.step == 2 for e in entries):
        return x[entries].copy()


def hostile(x, entries, key):
    if any(entry is None for entry in entries):
        raise ValueError(HOSTILE)


def other_refusal(x, entries, key):
    if any(entry is None for entry in entries):
        raise ValueError("out of new axes")


def loses_sign_of_zero(x, entries, key):
    return x[entries] + 0.0 if x.dtype.kind == "f" and arrays(entries) else None


def writes_positive_zero(x, entries, value):
    if x.dtype.kind == "f" and np.ndim(value):
        x[entries] = np.asarray(value) + 0.0
        return True


def halves_doubles(x, entries, value):
    if x.dtype == "float32" and np.ndim(value) and np.asarray(value).dtype == "float64":
        x[entries] = np.asarray(value) / 2
        return True


def sums_duplicates(x, entries, value):
    if len(entries) == len(arrays(entries)) == 1:
        x[entries] = 0
        np.add.at(x, entries, np.asarray(value).astype(x.dtype))
        return True


def partial_write(x, entries, value):
    if len(entries) == len(arrays(entries)) == 1 and entries[0].ndim == 1 and not np.ndim(value):
        for position in entries[0]:
            x[position] = value


def overruns(x, entries, value):
    buffer = x
    while buffer.base is not None:
        buffer = buffer.base
    if buffer.size > x.size:
        np.asarray(buffer).flat[0] = 0


def chosen(*hooks):
    named = {hook.__name__: hook for hook in hooks}
    if outer in hooks:
        named.update(int8=on_dtype("int8"), float64=on_dtype("float64"))

    def first_answer(*call):
        planted = [named[name] for name in os.environ.get("FAULTS", "").split() if name in named]
        return next((a for hook in planted if (a := hook(*call)) is not None), None)

    return first_answer


plant(
    globals(),
    getitem=chosen(
        outer,
        column_major,
        clamps,
        long_index,
        strides_ignored,
        flaky,
        stale,
        changes_index,
        copies_slices,
        hostile,
        other_refusal,
        loses_sign_of_zero,
    ),
    setitem=chosen(sums_duplicates, partial_write, overruns, writes_positive_zero, halves_doubles),
)
