"""The third set of faults, model-written without sight of the corpus.

The groups are sized roughly by how often their triggers appear in public bug reports.
"""

import numpy as np

from detection_faults import wrongs as w
from detection_faults.calls import (
    Fault,
    backward,
    expanded,
    offset,
    storage,
    strided,
    transposed,
)
from detection_faults.wrongs import changing, entries, result


def _padded(array):
    """Dense rows with a gap between them, as a slice of columns has."""
    return (
        array.ndim == 2
        and min(array.shape) > 1
        and array.strides[1] == array.itemsize
        and array.strides[0] > array.shape[1] * array.itemsize
    )


def _rotated(array):
    """Dense, but in neither C nor Fortran order, as a channels-last image is."""
    by_stride = array.transpose(np.argsort(array.strides)[::-1])
    return strided(array) and not transposed(array) and not strided(by_stride)


def _slices(call):
    return [entry for entry in call.key if isinstance(entry, slice)]


def _longest_run(index):
    """How often the commonest position occurs."""
    return np.unique(index, return_counts=True)[1].max(initial=0)


def _has_a_blank_block(mask):
    blocks = mask.ravel()[: mask.size // 256 * 256].reshape(-1, 256)
    return not blocks.any(axis=1).all()


def _last_array(change):
    return lambda c: c.right(key=tuple(change(e) if e is c.arrays[-1] else e for e in c.key))


def _from_word_boundary(array):
    flat, start = storage(array)
    start -= start % (4 // array.itemsize)
    return flat[start : start + array.size].reshape(array.shape)


def _scatter_without_a_copy(call):
    value = np.broadcast_to(call.value, call.x[call.key].shape)
    for source, position in enumerate(call.index):
        call.x[position] = value[source]


def _mask_in_memory_order(call):
    columns, rows = np.nonzero(call.mask.T)
    return call.x[call.key[0], rows, columns]


def _copied_in_memory_order(call):
    call.x.T[...] = call.value.reshape(call.x.T.shape)


def _carry_lost(call):
    """A block's output position comes from the block before, and a blank block passes on 0."""
    answer = np.zeros_like(call.right())
    cells, mask = call.x.reshape(-1, *answer.shape[1:]), call.mask.ravel()
    position = 0
    for start in range(0, mask.size, 256):
        chosen = cells[start : start + 256][mask[start : start + 256]]
        answer[position : position + len(chosen)] = chosen
        position = position + len(chosen) if len(chosen) else 0
    return answer


def _filled_by_arithmetic(call):
    call.x[...] = call.x * ~call.mask + call.value * call.mask


def _keeping(where):
    """A write that skips the given part of its target."""

    def wrong(call):
        before = call.x[where].copy()
        call.right()
        call.x[where] = before

    return wrong


def _columns_lost(start):
    def change(array):
        array[..., start(array.shape[-1]) :] = 0
        return array

    return change


def _chunks_overwrite(call):
    """Each chunk of 4096 adds to the original values, so a later chunk undoes an earlier one."""
    before = call.x.copy()
    value = np.broadcast_to(call.value, call.x[call.key].shape)
    for start in range(0, call.index.size, 4096):
        index, partial = call.index[start : start + 4096], before.copy()
        np.add.at(partial, index, value[start : start + 4096])
        call.x[index] = partial[index]


def _unravelled_in_float32(call):
    flat = np.flatnonzero(call.x).astype("float32").astype("int64")
    return np.stack(np.unravel_index(np.minimum(flat, call.x.size - 1), call.x.shape), axis=1)


def _wrapped_by_first_axis(call):
    return _last_array(lambda i: np.where(i < 0, i.astype("int64") + len(call.x), i))(call)


def _from_other_end(entry, length):
    """`x[a:b:-k]` taken as `x[b + 1 : a + 1 : k][::-1]`."""
    start, stop, step = entry.indices(length)
    cells = range(stop + 1, start + 1, -step)
    return slice(cells[-1], stop if stop >= 0 else None, step) if cells else entry


def _integers_first(call):
    """Integers applied as basic indices, so that they no longer split the arrays."""
    basic = tuple(entry if type(entry) is int else slice(None) for entry in call.key)
    return call.x[basic][tuple(entry for entry in call.key if type(entry) is not int)]


def _value_laid_out_in_place(call):
    """The value is read as if split arrays left their axis where the first of them stood."""
    shape = call.x[call.key].shape
    value = np.broadcast_to(call.value, shape).reshape(shape[1], shape[0], *shape[2:])
    call.right(value=value.swapaxes(0, 1))


def _without(letter):
    return lambda c: c.right(
        key=tuple(e for e, kind in zip(c.key, c.pattern, strict=True) if kind != letter)
    )


def _flat_bounds_only(call):
    rows, columns = (array.astype("int64") for array in call.arrays)
    return call.x.ravel()[rows * call.x.shape[1] + columns]


def _previous_count(call):
    answer = call.right()
    count = np.count_nonzero(call.earlier.mask)
    return np.resize(answer, (count, *answer.shape[1:]))


def _last_duplicate_pair_wins(call):
    """Repeats are merged only where they are neighbours, as if the pairs had been sorted."""
    before, previous = call.x.copy(), None
    rows, columns = (array.ravel() for array in np.broadcast_arrays(*call.arrays))
    value = np.broadcast_to(call.value, call.x[call.key].shape)
    value = value.reshape(rows.size, *call.x.shape[2:])
    for cell, amount in zip(zip(rows, columns, strict=True), value, strict=True):
        call.x[cell] = (call.x if cell == previous else before)[cell] + amount
        previous = cell


def _spellings_kept_apart(call):
    """Repeats are merged before negative indices wrap, so `-1` and `n - 1` race."""
    before = call.x.copy()
    value = np.broadcast_to(call.value, call.x[call.key].shape)
    for chosen in (call.index < 0, call.index >= 0):
        partial = before.copy()
        np.add.at(partial, call.index[chosen], value[chosen])
        call.x[call.index[chosen]] = partial[call.index[chosen]]


def _carrying_into_neighbour(call):
    """Bytes are added by a 32-bit atomic on the word that holds them."""
    sums = call.x.view("uint8").astype("int64")
    np.add.at(sums, call.key, np.asarray(call.value).astype("uint8"))
    for byte in range(3):
        higher = sums[byte + 1 :: 4]
        higher += sums[byte::4][: higher.size] >> 8
    call.x[...] = sums.astype(call.x.dtype)


def _offsets_in_index_dtype(call):
    width = call.x.shape[1]
    starts = (call.index.astype("int64") % len(call.x) * width).astype(call.index.dtype)
    return call.x.ravel()[starts.astype("int64")[..., None] + np.arange(width)]


def _filling_whole_words(call):
    call.right()
    flat, start = storage(call.x[call.key])
    end = start + call.x[call.key].size
    flat[end : end + -end % (4 // call.x.itemsize)] = call.value


def _rows_written_to_the_pitch(call):
    call.right()
    flat, start = storage(call.x)
    pitch = call.x.strides[0] // call.x.itemsize
    for row in call.index.astype("int64").ravel() % len(call.x):
        flat[start + row * pitch :][call.x.shape[1] : pitch] = call.value


# fmt: off
_LAYOUTS = [
    Fault("vectorised-row-gather-ignores-pitch", "get",
          lambda c: c.pattern in ("a", "as") and _padded(c.x)
          and c.x.shape[1] * c.x.itemsize % 16 == 0,
          changing("x", w.as_dense)),
    Fault("channels-last-taken-for-contiguous", "take",
          lambda c: c.rank == 4 and c.axis is not None and _rotated(c.x),
          changing("x", w.as_dense)),
    Fault("flipped-value-scattered-unflipped", "set",
          lambda c: len(c.arrays) == 1 and c.given.ndim > 1 and backward(c.given),
          changing("value", w.forwards)),
    Fault("broadcast-index-along-inner-axis-read-densely", "take_along_axis",
          lambda c: expanded(c.index) and c.rank > 2 and c.addressed < c.rank - 1,
          changing("index", w.as_dense)),
    Fault("put-along-last-axis-loses-value-offset", "put_along_axis",
          lambda c: offset(c.given) and c.rank > 1 and c.addressed == c.rank - 1,
          changing("value", w.without_offset)),
    Fault("second-index-borrows-strides-of-first", "get",
          lambda c: len(c.arrays) == 2 and c.index.shape == c.arrays[1].shape
          and not strided(c.index) and strided(c.arrays[1]),
          _last_array(w.as_dense)),
    Fault("wrapped-put-counts-in-column-order", "put",
          lambda c: transposed(c.x) and c.mode == "wrap",
          lambda c: c.right(x=c.x.T)),
    Fault("narrow-source-offset-rounded-to-a-word", "get",
          lambda c: c.arrays and c.x.itemsize < 4 and offset(c.x)
          and storage(c.x)[1] * c.x.itemsize % 4,
          changing("x", _from_word_boundary)),
    Fault("repeat-counts-read-without-their-stride", "repeat",
          lambda c: strided(c.index) and c.rank > 1 and c.axis is not None,
          changing("index", w.as_dense)),
    Fault("rank-raising-tile-forgets-a-flip", "tile",
          lambda c: backward(c.x) and len(c.key) > c.rank,
          changing("x", w.forwards)),
    Fault("scatter-reads-the-rows-it-has-written", "set",
          lambda c: c.pattern == "a" and c.index.ndim == 1 and np.may_share_memory(c.x, c.given),
          _scatter_without_a_copy),
]

_MASKS = [
    Fault("trailing-mask-scanned-by-columns", "get",
          lambda c: c.pattern in ("sm", "em") and c.mask.ndim == 2 and transposed(c.mask),
          _mask_in_memory_order),
    Fault("row-value-taken-as-one-per-true-cell", "set",
          lambda c: c.pattern == "m" and c.mask.ndim == c.rank - 1
          and c.given.shape == (np.count_nonzero(c.mask),) == c.x.shape[-1:],
          changing("value", lambda value: value[:, None])),
    Fault("all-true-mask-becomes-a-raw-copy", "set",
          lambda c: c.pattern == "m" and transposed(c.x) and c.given.shape == (c.x.size,)
          and c.mask.all(),
          _copied_in_memory_order),
    Fault("scan-carry-lost-at-a-blank-block", "get",
          lambda c: c.pattern == "m" and c.mask.size > 1024 and _has_a_blank_block(c.mask),
          _carry_lost),
    Fault("paired-masks-fill-their-outer-product", "set",
          lambda c: c.pattern == "mm" and c.scalar and c.key[0].ndim == c.key[1].ndim == 1,
          lambda c: c.right(key=np.ix_(*c.key))),
    Fault("column-condition-cycled-instead-of-broadcast", "copyto",
          lambda c: c.mask.ndim > 1 and c.mask.shape[-1] == 1 and c.given.ndim > 0,
          lambda c: c.right(key=(np.resize(c.mask, c.x.shape),))),
    Fault("short-place-values-cycle-by-position", "place",
          lambda c: c.rank > 1 and c.mask.ndim > 0 and 1 < c.given.size < np.count_nonzero(c.mask),
          lambda c: np.putmask(c.x, c.mask, c.value)),
    Fault("mask-beside-integer-loses-its-offset", "set",
          lambda c: "i" in c.pattern and c.scalar and offset(c.mask),
          changing("mask", w.without_offset)),
]

_SIZES = [
    Fault("half-width-rows-lose-their-last-block", "take",
          lambda c: c.rank > 1 and c.axis == 0 and c.x.itemsize == 2 and c.x.shape[-1] > 256,
          result(_columns_lost(lambda width: width // 256 * 256))),
    Fault("one-threadgroup-for-each-gathered-row", "take_along_axis",
          lambda c: c.index.ndim > 1 and c.addressed == c.rank - 1 and c.index.shape[-1] > 1024,
          result(_columns_lost(lambda width: 1024))),
    Fault("tiled-transposing-copy-skips-ragged-edge", "set",
          lambda c: set(c.pattern) <= set("se") and c.given.shape == c.x.shape and c.rank == 2
          and transposed(c.given) and min(c.x.shape) > 32,
          lambda c: _keeping(np.s_[:, c.x.shape[1] // 32 * 32 :])(c)),
    Fault("row-sums-restart-with-each-chunk", "add.at",
          lambda c: c.pattern == "a" and c.index.ndim == 1 and c.index.size > 2**12 and c.rank > 1,
          _chunks_overwrite),
    Fault("batch-rows-past-the-grid-limit-unwritten", "set",
          lambda c: c.pattern in ("sa", "si") and c.rank > 1 and len(c.x) >= 2**16,
          _keeping(np.s_[2**16 - 1 :])),
    Fault("split-scatter-rereads-the-first-values", "set",
          lambda c: c.pattern == "a" and c.index.size > 2**20 and c.given.shape == c.index.shape,
          changing("value", lambda value: np.resize(value.ravel()[: 2**20], value.shape))),
    Fault("coordinates-unravelled-in-float32", "argwhere",
          lambda c: c.x.size > 2**24 and c.rank > 1,
          _unravelled_in_float32),
]

_NEGATIVES = [
    Fault("later-index-wraps-by-the-first-axis", "set",
          lambda c: c.pattern == "aa" and c.rank > 1 and c.x.shape[0] < c.x.shape[1]
          and (c.arrays[1] < 0).any(),
          _wrapped_by_first_axis),
    Fault("backward-stride-anchored-at-the-stop", "get",
          lambda c: c.pattern in ("as", "is") and c.rank > 1 and c.steps[0] < -1
          and c.key[1].stop is not None,
          lambda c: c.x[c.key[0], _from_other_end(c.key[1], c.x.shape[1])]),
    Fault("start-before-the-axis-wraps-twice", "set",
          lambda c: c.pattern == "ss" and c.rank > 1 and c.scalar
          and (c.key[1].start or 0) < -c.x.shape[1] < 0,
          lambda c: c.right(
              key=(c.key[0], slice(c.key[1].start % c.x.shape[1], c.key[1].stop, c.key[1].step)))),
    Fault("negative-axis-scatter-clamps-negative-entries", "put_along_axis",
          lambda c: (c.axis or 0) < -1 and c.negative,
          changing("index", w.clamped)),
]

_MIXED_KEYS = [
    Fault("integer-does-not-split-from-the-array", "get",
          lambda c: c.pattern.startswith("isa") and set(c.pattern) == set("isa")
          and c.index.ndim > 1,
          _integers_first),
    Fault("split-arrays-read-the-value-unmoved", "set",
          lambda c: c.pattern.startswith("sasa") and c.index.ndim == 1 and c.given.ndim > 1,
          _value_laid_out_in_place),
    Fault("zero-width-ellipsis-joins-the-arrays", "get",
          lambda c: c.pattern == "saea" and c.rank == 3,
          _without("e")),
    Fault("new-axis-shifts-the-accumulated-axis", "add.at",
          lambda c: c.pattern.startswith("na") and c.rank > 1 and c.scalar,
          lambda c: c.right(key=(slice(None), *c.key[1:]))),
]

_DEGENERATE = [
    Fault("zero-dimensional-index-view-writes-elsewhere", "set",
          lambda c: c.arrays and c.index.ndim == 0 and offset(c.index) and c.addressed > 0,
          changing("index", w.without_offset)),
    Fault("cast-of-a-scalar-view-drops-its-offset", "set",
          lambda c: "m" in c.pattern and c.given.ndim == 0 and offset(c.given)
          and c.given.dtype != c.x.dtype,
          changing("value", w.without_offset)),
    Fault("one-entry-index-squeezed-beside-a-step", "get",
          lambda c: len(c.arrays) == 1 and c.index.shape == (1,) and any(s != 1 for s in c.steps),
          changing("index", lambda index: int(index[0]))),
    Fault("unit-batch-of-source-not-broadcast", "take_along_axis",
          lambda c: c.rank > 1 and c.index.ndim == c.rank and c.addressed > 0
          and len(c.x) == 1 < len(c.index),
          lambda c: c.right(key=(c.index[:1],))),
    Fault("empty-index-matrix-comes-back-flat", "take",
          lambda c: c.index.size == 0 and c.index.ndim > 1 and c.addressed > 0,
          changing("index", np.ravel)),
    Fault("zero-stop-with-a-step-fills-to-the-end", "set",
          lambda c: c.scalar and "i" in c.pattern
          and any(s.stop == 0 and (s.step or 1) > 1 for s in _slices(c)),
          entries(slice, lambda s: slice(s.start, s.stop or None, s.step))),
    Fault("leading-zero-count-still-yields-a-copy", "repeat",
          lambda c: c.index.ndim == 1 and c.index.size > 1 and c.index[0] == 0 and c.addressed > 0,
          lambda c: np.where(
              np.indices(c.right().shape)[c.addressed] == 0, c.x.take([0], c.axis), c.right())),
]

_OUT_OF_RANGE = [
    Fault("column-overrun-inside-the-matrix-unchecked", "get",
          lambda c: c.pattern == "aa" and c.rank == 2 and (c.arrays[1] >= c.x.shape[1]).any(),
          _flat_bounds_only),
    Fault("scatter-below-minus-length-of-a-view-unchecked", "put_along_axis",
          lambda c: c.negative and (c.index < -c.length).any() and offset(c.x),
          w.wrapping),
    Fault("clip-on-inner-axis-bounded-by-the-first", "take",
          lambda c: c.mode == "clip" and c.arrays and c.addressed > 0
          and (c.index >= c.length).any() and len(c.x) < c.length,
          lambda c: c.right(key=(np.where(c.index >= c.length, len(c.x) - 1, c.index),))),
]

_STATEFUL = [
    Fault("true-count-cached-by-mask-shape", "get",
          lambda c: c.earlier and c.pattern == "m" and c.mask.ndim > 1
          and np.count_nonzero(c.earlier.mask) > np.count_nonzero(c.mask) > 0,
          _previous_count),
    Fault("fill-value-baked-into-a-cached-kernel", "set",
          lambda c: c.earlier and c.arrays and c.scalar and c.earlier.scalar
          and c.earlier.dtype == c.dtype,
          lambda c: c.right(value=c.earlier.value)),
    Fault("reused-plan-assumes-a-dense-source", "take_along_axis",
          lambda c: c.earlier and c.earlier.dtype == c.dtype and strided(c.x)
          and not strided(c.earlier.x),
          changing("x", w.as_dense)),
]

_ACCUMULATION = [
    Fault("only-neighbouring-pairs-are-summed", "add.at",
          lambda c: c.pattern == "aa" and c.x.dtype.kind == "f" and c.given.ndim > 0,
          _last_duplicate_pair_wins),
    Fault("both-spellings-of-a-row-race", "add.at",
          lambda c: c.pattern == "a" and c.negative and c.rank > 1,
          _spellings_kept_apart),
    Fault("byte-atomics-carry-into-the-next-cell", "add.at",
          lambda c: c.dtype in ("int8", "uint8") and c.rank == 1 and c.repeats,
          _carrying_into_neighbour),
    Fault("run-longer-than-a-warp-is-not-atomic", "add.at",
          lambda c: c.repeats and c.x.itemsize == 8 and _longest_run(c.index) > 32,
          w.overwriting),
    Fault("broadcast-index-assumed-free-of-repeats", "add.at",
          lambda c: expanded(c.index) and c.addressed > 0,
          w.overwriting),
]

_DTYPES = [
    Fault("row-offset-multiplied-in-16-bits", "get",
          lambda c: c.pattern == "a" and c.index.itemsize == 2 and c.rank == 2
          and c.x.size > np.iinfo(c.index.dtype).max,
          _offsets_in_index_dtype),
    Fault("unsigned-first-index-saturates-a-later-one", "get",
          lambda c: len(c.arrays) > 1 and c.index.dtype.kind == "u" and (c.arrays[-1] < 0).any(),
          _last_array(w.clamped)),
    Fault("high-uint8-positions-scattered-as-signed", "put_along_axis",
          lambda c: c.index.dtype == "uint8" and c.rank > 1 and (c.index > 127).any(),
          changing("index", lambda index: index.view("int8"))),
    Fault("masked-fill-by-arithmetic-keeps-non-finite", "set",
          lambda c: c.pattern == "m" and c.mask.shape == c.x.shape and c.scalar
          and c.x.dtype.kind == "f" and not np.isfinite(c.x).all(),
          _filled_by_arithmetic),
    Fault("wide-scalar-put-as-a-double", "put",
          lambda c: c.dtype in ("int64", "uint64") and type(c.value) is int
          and abs(c.value) > 2**53,
          changing("value", lambda value: int(float(value)))),
    Fault("imaginary-cells-of-a-matrix-count-as-zero", "argwhere",
          lambda c: c.x.dtype.kind == "c" and c.rank > 1 and (c.x.imag[c.x.real == 0] != 0).any(),
          changing("x", w.real_part)),
]

_OUTSIDE_THE_TARGET = [
    Fault("narrow-fill-rounded-up-to-a-word", "set",
          lambda c: c.pattern == "s" and c.steps == [1] and c.scalar and c.x.itemsize < 4
          and c.rank > 0 and not strided(c.x) and c.x[c.key].size >= 16,
          _filling_whole_words),
    Fault("row-fill-runs-on-into-the-padding", "set",
          lambda c: c.pattern == "a" and c.scalar and _padded(c.x),
          _rows_written_to_the_pitch),
]
# fmt: on

FAULTS = [
    *_LAYOUTS,
    *_MASKS,
    *_SIZES,
    *_NEGATIVES,
    *_MIXED_KEYS,
    *_DEGENERATE,
    *_OUT_OF_RANGE,
    *_STATEFUL,
    *_ACCUMULATION,
    *_DTYPES,
    *_OUTSIDE_THE_TARGET,
]
