"""Wrong computations of the kinds that real kernels have had."""

import numpy as np

from detection_faults.calls import storage


def changing(role, change):
    """The right operation on a misread operand: "x", "index", "mask" or "value"."""

    def wrong(call):
        if role in ("x", "value"):
            return call.right(**{role: change(getattr(call, role))})
        old = getattr(call, role)
        return call.right(key=tuple(change(e) if e is old else e for e in call.key))

    return wrong


def result(change):
    return lambda call: change(np.array(call.right()))


def entries(kind, change):
    return lambda call: call.right(
        key=tuple(change(entry) if type(entry) is kind else entry for entry in call.key)
    )


def as_dense(array):
    """Strides ignored: consecutive cells of the buffer."""
    flat, start = storage(array)
    if start + array.size > flat.size:
        return np.resize(flat, array.shape)
    return flat[start : start + array.size].reshape(array.shape)


def without_offset(array):
    return storage(array)[0][: array.size].reshape(array.shape)


def forwards(array):
    """The array with the sign of each stride lost."""
    return array[(..., *(slice(None, None, -1 if step < 0 else 1) for step in array.strides))]


def through(dtype):
    def change(array):
        array = np.asarray(array)
        with np.errstate(all="ignore"):
            return array.astype(dtype).astype(array.dtype)

    return change


def real_part(array):
    return np.asarray(array).real.astype(np.asarray(array).dtype)


def flushed(array):
    return np.where(abs(array) < np.finfo(array.dtype).tiny, array * 0, array)


def unsigned_zero(array):
    return np.where(np.asarray(array) == 0, np.zeros_like(array), array)


def tail_lost(block):
    """The last partial block is never processed."""

    def change(array):
        array = np.array(array, order="C")
        array.reshape(-1)[array.size // block * block :] = 0
        return array

    return change


def last_lost(array):
    array = np.array(array, order="C")
    array.reshape(-1)[-1:] = 0
    return array


def only_first(count):
    def change(array):
        array = np.array(array, order="C")
        array.reshape(-1)[count:] = 0
        return array

    return change


def first_repeated(array):
    return np.broadcast_to(array[:1], array.shape)


def sorted_flat(array):
    return np.sort(array, axis=None).reshape(array.shape)


def clamped(index):
    return np.maximum(index, 0)


def into_a_copy(call):
    call.right(x=call.x.copy())


def overwriting(call):
    """Accumulation without atomics: one of the additions to a position survives."""
    call.x[call.key] += call.value


def in_memory_order(call):
    return call.x.T[call.mask.T]


def stale_key(call):
    return call.right(key=call.earlier.key)


def stale_source(call):
    return call.right(x=call.earlier.x)


def spilling(call):
    """The write also lands on the buffer's cell after the view's last."""
    call.right()
    flat, start = storage(call.x)
    last = sum(max(0, (n - 1) * s) for n, s in zip(call.x.shape, call.x.strides, strict=True))
    flat[start + last // call.x.itemsize + 1 :][:1] = 0


def normalising_in_place(call):
    answer = call.right()
    if call.index.flags.writeable:
        call.index[call.index < 0] += call.length
    return answer


def wrapping(call):
    return changing("index", lambda index: index.astype("int64") % max(1, call.length))(call)


def element_by_element(call):
    """A copy loop that does not look for overlap."""
    target = call.x[call.key]
    value = np.broadcast_to(call.value, target.shape)
    for position in np.ndindex(target.shape):
        target[position] = value[position]


def arrays_first(call):
    """The index arrays' axes go to the front even when the arrays are adjacent."""
    return np.moveaxis(call.right(), call.addressed, 0)


def raising(call):
    raise RuntimeError("internal assertion failed")
