"""The fourth set of faults, model-written without sight of the corpus."""

import numpy as np

from detection_faults import wrongs as w
from detection_faults.calls import (
    Fault,
    backward,
    expanded,
    gapped,
    offset,
    storage,
    strided,
    transposed,
)


def _pitched(a):
    return a.ndim == 2 and a.strides[1] == a.itemsize and a.strides[0] > a.shape[1] * a.itemsize


def _slice(c, at):
    """The entry at that place if it is a slice of plain integers, with a step; else `:`."""
    s = c.key[at] if c.pattern[at:][:1] == "s" else slice(None)
    plain = all(part is None or type(part) is int for part in (s.start, s.stop, s.step))
    return slice(s.start, s.stop, s.step or 1) if plain else slice(None, None, 1)


def _axis(c):
    """The axis counted from the front, or -1 if the call has no valid one."""
    return c.axis % c.rank if type(c.axis) is int and -c.rank <= c.axis < c.rank else -1


def _trues(c):
    return np.count_nonzero(c.mask)


def _dense(role):
    return w.changing(role, w.as_dense)


def _as_stored(a):
    return a.ravel("K").reshape(a.shape)


def _entry(at, change):
    def wrong(c):
        key = list(c.key)
        key[at] = change(c, key[at])
        return c.right(key=tuple(key))

    return wrong


def _cell_by_cell(c):
    for source, position in enumerate(c.index):
        c.x[position] = c.value[source % len(c.value)]


def _blended(c):
    c.x[...] = c.x * ~c.mask + c.x.dtype.type(c.value) * c.mask


def _carry_lost(c):
    out, later = c.right(), c.x[64:][c.mask[64:]]
    out[: len(later)] = later
    return out


def _flat_gather(c, dtype):
    rows, columns = (i.astype("int64") % n for i, n in zip(c.key, c.x.shape, strict=True))
    return c.x.take((rows * c.x.shape[1] + columns).astype(dtype).astype("int64"), mode="clip")


def _short_offsets(c):
    starts = (c.index.astype("int64") % len(c.x) * c.x.shape[1]).astype("int16")
    return c.x.take(starts[..., None] + np.arange(c.x.shape[1]), mode="wrap")


def _widened(c):
    """The exact sums, limited to the target's range."""
    sums, limits = c.x.astype("int64"), np.iinfo(c.x.dtype)
    c.right(x=sums)
    c.x[...] = sums.clip(limits.min, limits.max)


def _summed_as(dtype, finish=np.asarray):
    def wrong(c):
        sums = c.x.astype(dtype)
        c.right(x=sums)
        c.x[c.key] = finish(sums[c.key])

    return wrong


def _summed(c):
    c.x[c.key] = 0
    np.add.at(c.x, c.key, c.value)


def _torn(c):
    c.right()
    value = np.broadcast_to(c.value, c.index.shape)
    c.right(x=c.x.imag, key=(np.flip(c.index, c.axis),), value=np.flip(value.imag, c.axis))


def _gaps_zeroed(c):
    c.right()
    flat, start = storage(c.x)
    flat[start + 1 : start + 2 * c.x.shape[-1] - 1 : 2] = 0


def _whole_words(c):
    start, stop, _ = c.key[0].indices(len(c.x))
    c.x[start : stop + max(0, stop - start) * 3 % 4] = c.value


FAULTS = (
    # View layouts of the source, index, mask and value.
    Fault("row-pitch-lost", "get", lambda c: c.pattern == "a" and _pitched(c.x), _dense("x")),
    Fault(
        "reversed-index-read-forwards",
        "get",
        lambda c: c.pattern == "sa" and backward(c.index),
        w.changing("index", w.forwards),
    ),
    Fault(
        "lookup-index-in-memory-order",
        "get",
        lambda c: c.pattern == "a" and c.rank > 1 and transposed(c.index),
        w.changing("index", _as_stored),
    ),
    Fault(
        "slice-start-ignores-stride",
        "get",
        lambda c: (
            c.pattern == "s" and c.rank == 1 and gapped(c.x) and (_slice(c, 0).start or 0) > 1
        ),
        _entry(0, lambda c, s: slice(s.start // 2, s.stop, s.step)),
    ),
    Fault("zero-stride-lost", "get", lambda c: c.pattern == "aa" and expanded(c.x), _dense("x")),
    Fault(
        "scalar-index-offset-lost",
        "get",
        lambda c: "s" in c.pattern and c.index.ndim == 0 and offset(c.index),
        w.changing("index", w.without_offset),
    ),
    Fault(
        "cast-value-in-memory-order",
        "set",
        lambda c: "s" in c.pattern and transposed(c.given) and c.given.dtype != c.x.dtype,
        w.changing("value", _as_stored),
    ),
    Fault(
        "scatter-mirrored",
        "set",
        lambda c: c.pattern == "a" and backward(c.x) and c.given.size > 1,
        w.changing("x", w.forwards),
    ),
    Fault(
        "broadcast-value-read-dense",
        "set",
        lambda c: c.pattern == "m" and expanded(c.given),
        _dense("value"),
    ),
    Fault(
        "permuted-scatter-lost",
        "set",
        lambda c: "aa" in c.pattern and c.rank > 2 and strided(c.x) and strided(c.x.T),
        w.into_a_copy,
    ),
    Fault(
        "value-offset-lost",
        "set",
        lambda c: c.pattern == "a" and c.rank > 1 and offset(c.given),
        w.changing("value", w.without_offset),
    ),
    Fault(
        "scatter-rereads-target",
        "set",
        lambda c: (
            c.pattern == "a"
            and c.index.ndim == 1
            and c.given.ndim == c.rank
            and np.may_share_memory(c.x, c.given)
        ),
        _cell_by_cell,
    ),
    Fault(
        "wrapped-take-in-memory-order",
        "take",
        lambda c: c.axis is None and c.mode == "wrap" and transposed(c.x),
        w.changing("x", _as_stored),
    ),
    Fault("flat-put-lost", "put", lambda c: c.scalar and _pitched(c.x), w.into_a_copy),
    Fault(
        "shared-lanes-read-dense",
        "take_along_axis",
        lambda c: expanded(c.index) and 0 <= _axis(c) < c.rank - 1,
        _dense("index"),
    ),
    Fault(
        "lane-value-step-lost",
        "put_along_axis",
        lambda c: c.rank > 1 and gapped(c.given),
        _dense("value"),
    ),
    Fault(
        "tile-unreversed",
        "tile",
        lambda c: backward(c.x) and len(c.key) > c.rank,
        w.changing("x", w.forwards),
    ),
    Fault("counts-step-lost", "repeat", lambda c: c.rank > 1 and gapped(c.index), _dense("index")),
    # Masks.
    Fault(
        "inner-mask-in-memory-order",
        "get",
        lambda c: c.pattern in ("sm", "em") and transposed(c.mask),
        w.changing("mask", _as_stored),
    ),
    Fault(
        "all-true-rows-aliased",
        "get",
        lambda c: c.pattern == "m" and 0 < c.mask.ndim < c.rank and c.mask.all(),
        lambda c: c.x.reshape(c.right().shape),
    ),
    Fault(
        "masks-crossed",
        "get",
        lambda c: c.pattern == "mm" and c.rank == 2 and _trues(c) > 1,
        lambda c: c.x[np.ix_(*c.key)],
    ),
    Fault(
        "mask-unravelled-by-wrong-lengths",
        "get",
        lambda c: c.pattern == "m" and c.mask.ndim == 3 and c.mask.shape[1] != c.mask.shape[2],
        lambda c: c.x.swapaxes(1, 2)[c.mask.reshape(c.mask.swapaxes(1, 2).shape)],
    ),
    Fault(
        "single-hit-squeezed",
        "get",
        lambda c: c.pattern == "m" and 1 < c.mask.ndim < c.rank and _trues(c) == 1,
        w.result(lambda out: out[0]),
    ),
    Fault(
        "empty-block-drops-carry",
        "get",
        lambda c: (
            c.pattern == "m" and c.mask.ndim == 1 and c.mask.size > 64 and not c.mask[32:64].any()
        ),
        _carry_lost,
    ),
    Fault(
        "row-value-spread-over-hits",
        "set",
        lambda c: c.pattern == "m" and c.mask.ndim < c.rank == 2 and c.given.shape == (_trues(c),),
        w.changing("value", lambda value: value[:, None]),
    ),
    Fault(
        "trailing-mask-leads",
        "set",
        lambda c: (
            c.pattern == "em" and c.scalar and c.rank > c.mask.ndim > 0 and len(set(c.x.shape)) == 1
        ),
        lambda c: c.right(key=(c.mask,)),
    ),
    Fault(
        "fill-by-blending",
        "set",
        lambda c: (
            c.pattern == "m"
            and c.scalar
            and c.mask.shape == c.x.shape
            and c.x.dtype.kind == "f"
            and np.isinf(c.x).any()
        ),
        _blended,
    ),
    Fault(
        "select-mask-step-lost", "extract", lambda c: c.rank > 1 and gapped(c.mask), _dense("mask")
    ),
    Fault(
        "first-batch-mask-reused",
        "copyto",
        lambda c: (
            c.rank > 2 and c.mask.ndim == c.rank and (expanded(c.mask) or c.mask.shape != c.x.shape)
        ),
        w.changing("mask", w.first_repeated),
    ),
    Fault(
        "place-acts-as-where",
        "place",
        lambda c: c.given.shape == c.x.shape and 0 < _trues(c) < c.x.size,
        lambda c: np.copyto(c.x, c.value, "unsafe", c.mask),
    ),
    Fault(
        "coordinates-in-memory-order",
        "argwhere",
        lambda c: c.rank > 2 and transposed(c.x),
        lambda c: np.argwhere(c.x.T)[:, ::-1],
    ),
    # Size thresholds.
    Fault(
        "wide-row-tail-lost",
        "get",
        lambda c: c.pattern == "a" and c.rank == 2 and c.x.shape[1] > 256 and c.x.shape[1] % 4,
        w.result(lambda out: np.apply_along_axis(w.tail_lost(4), -1, out)),
    ),
    Fault(
        "grid-rows-capped",
        "get",
        lambda c: c.pattern == "a" and c.rank > 1 and c.index.size > 65535,
        lambda c: w.only_first(65535 * c.x[0].size)(c.right()),
    ),
    Fault(
        "offsets-through-float32",
        "get",
        lambda c: c.pattern == "aa" and c.rank == 2 and c.x.size > 2**24,
        lambda c: _flat_gather(c, "float32"),
    ),
    Fault(
        "high-rank-strides-lost",
        "get",
        lambda c: c.rank > 5 and c.arrays and strided(c.x),
        _dense("x"),
    ),
    Fault(
        "stepped-fill-cut-short",
        "set",
        lambda c: c.pattern == "s" and c.scalar and c.x.size > 2**20 and _slice(c, 0).step > 1,
        lambda c: c.x[c.key].flat.__setitem__(slice(2**19), c.value),
    ),
    Fault(
        "scan-in-16-bits",
        "set",
        lambda c: c.pattern == "m" and c.given.ndim == 1 and c.given.size > 2**16,
        w.changing("value", lambda value: np.resize(value[: 2**16], value.shape)),
    ),
    Fault(
        "index-in-data-dtype",
        "take",
        lambda c: c.dtype == "float16" and 2048 < c.x.size < 65504 and c.arrays,
        w.changing("index", w.through("float16")),
    ),
    Fault(
        "lane-id-wraps",
        "take_along_axis",
        lambda c: c.rank == 2 and _axis(c) == 1 and len(c.x) > 1024,
        w.changing("x", lambda x: x[np.arange(len(x)) % 1024]),
    ),
    Fault(
        "positions-in-16-bits",
        "argwhere",
        lambda c: c.rank == 2 and c.x.size > 2**16,
        lambda c: np.stack(np.divmod(np.flatnonzero(c.x) % 2**16, c.x.shape[1]), 1),
    ),
    Fault(
        "counts-in-8-bits",
        "repeat",
        lambda c: c.index.size > 1 and c.index.max() > 255,
        w.changing("index", w.through("uint8")),
    ),
    Fault(
        "last-copy-short",
        "tile",
        lambda c: c.x.size > 1024 and c.x.size % 256 and set(c.pattern) == {"i"} and max(c.key) > 1,
        w.result(w.tail_lost(256)),
    ),
    # Negative indices, bounds, steps and axes.
    Fault(
        "backward-start-clamped-to-length",
        "get",
        lambda c: c.rank > 0 and _slice(c, 0).step < -1 and (_slice(c, 0).start or 0) >= len(c.x),
        _entry(0, lambda c, s: slice(len(c.x) + s.step, s.stop, s.step)),
    ),
    Fault(
        "backward-stop-clamped-to-zero",
        "get",
        lambda c: (
            len(c.key) == c.rank > 1
            and _slice(c, -1).step < 0
            and (_slice(c, -1).stop or 0) < -c.x.shape[-1]
        ),
        _entry(-1, lambda c, s: slice(s.start, 0, s.step)),
    ),
    Fault(
        "column-wrapped-by-row-count",
        "get",
        lambda c: c.pattern == "aa" and c.negative and c.rank > 1 and c.x.shape[0] < c.x.shape[1],
        _entry(1, lambda c, i: np.where(i < 0, i.astype("int64") + len(c.x), i)),
    ),
    Fault(
        "backward-write-ascends",
        "set",
        lambda c: c.rank > 1 and _slice(c, -1).step < -1 and c.given.size > 1,
        w.changing("value", lambda value: value[..., ::-1]),
    ),
    Fault(
        "integer-wrapped-by-first-length",
        "set",
        lambda c: c.pattern == "ei" and c.key[1] < 0 and c.rank > 2,
        _entry(1, lambda c, i: i + len(c.x)),
    ),
    Fault(
        "wrapped-by-index-length",
        "take_along_axis",
        lambda c: c.rank > 1 and c.negative and c.index.shape != c.x.shape,
        _entry(0, lambda c, i: np.where(i < 0, i.astype("int64") + i.shape[c.axis], i)),
    ),
    Fault(
        "clip-counts-from-end",
        "take",
        lambda c: c.mode == "clip" and _axis(c) > 0 and c.negative,
        _entry(0, lambda c, i: np.where(i < 0, i.astype("int64") + c.length, i)),
    ),
    Fault(
        "negative-axis-off-by-one",
        "repeat",
        lambda c: c.rank > 2 and _axis(c) >= 0 and c.axis < -1,
        lambda c: c.right(axis=c.axis + 1),
    ),
    # Mixed keys.
    Fault(
        "integer-applied-first",
        "get",
        lambda c: c.pattern in ("iea", "ism", "iem") and c.rank > 2,
        lambda c: c.x[c.key[0]][c.key[1:]],
    ),
    Fault(
        "new-axis-does-not-separate",
        "get",
        lambda c: c.pattern.startswith(("sana", "sina", "sani")),
        lambda c: c.right(key=(*c.key[:2], c.key[3], None, *c.key[4:])),
    ),
    Fault(
        "step-lost-beside-arrays",
        "get",
        lambda c: len(c.arrays) > 1 and _slice(c, -1).step > 1,
        lambda c: c.right(key=(*c.key[:-1], slice(c.key[-1].start, None)))[
            ..., : c.right().shape[-1]
        ],
    ),
    Fault(
        "ellipsis-miscounts-mask",
        "get",
        lambda c: "e" in c.pattern and "i" in c.pattern and c.mask.ndim > 1,
        w.raising,
    ),
    Fault(
        "separated-value-transposed",
        "set",
        lambda c: c.pattern == "isa" and c.rank == 3 and c.given.ndim == 2,
        w.changing("value", lambda value: value.T.reshape(value.shape)),
    ),
    Fault(
        "slice-start-lost-after-mask",
        "set",
        lambda c: c.pattern == "ms" and (_slice(c, 1).start or 0) > 0 and _slice(c, 1).step == 1,
        _entry(1, lambda c, s: slice(c.x[c.key].shape[1])),
    ),
    Fault(
        "column-list-sorted",
        "set",
        lambda c: c.pattern in ("sl", "el") and c.given.size > 1,
        w.entries(list, sorted),
    ),
    # 0-d, length-1 and empty operands.
    Fault(
        "one-entry-taken-as-integer",
        "get",
        lambda c: c.pattern in ("ia", "ai") and c.index.shape == (1,),
        w.changing("index", lambda index: index.reshape(())),
    ),
    Fault(
        "empty-index-flattened",
        "get",
        lambda c: c.rank > 1 and c.index.ndim > 1 and c.index.size == 0,
        w.changing("index", np.ravel),
    ),
    Fault(
        "false-scalar-mask-selects",
        "get",
        lambda c: len(c.key) > 1 and "m" in c.pattern and c.mask.ndim == 0 and not c.mask,
        w.changing("mask", np.ones_like),
    ),
    Fault(
        "backward-zero-start-defaulted",
        "get",
        lambda c: len(c.key) > 1 and _slice(c, -1).start == 0 and _slice(c, -1).step < 0,
        _entry(-1, lambda c, s: slice(None, s.stop, s.step)),
    ),
    Fault(
        "column-value-taken-as-row",
        "set",
        lambda c: c.pattern == "a" and c.rank == 2 and c.given.shape == (c.x.shape[1], 1),
        w.changing("value", np.ravel),
    ),
    Fault(
        "cast-scalar-offset-lost",
        "set",
        lambda c: c.given.ndim == 0 and offset(c.given) and c.given.dtype != c.x.dtype,
        w.changing("value", w.without_offset),
    ),
    Fault(
        "empty-scatter-writes-once",
        "set",
        lambda c: c.pattern in ("sa", "ea") and c.index.size == 0 and c.scalar,
        _entry(1, lambda c, i: 0),
    ),
    Fault(
        "scalar-index-keeps-axis",
        "take",
        lambda c: c.arrays and c.index.ndim == 0 and _axis(c) > 0,
        w.changing("index", np.atleast_1d),
    ),
    Fault(
        "single-lane-not-broadcast",
        "take_along_axis",
        lambda c: _axis(c) > 0 and len(c.x) == 1 and c.index.shape[:1] > (1,),
        w.changing("index", lambda index: index[:1]),
    ),
    Fault(
        "leading-zero-taken-as-one",
        "tile",
        lambda c: len(c.key) > c.rank > 0 and c.pattern[0] == "i" and c.key[0] == 0,
        _entry(0, lambda c, count: 1),
    ),
    Fault(
        "zero-last-count-keeps-slot",
        "repeat",
        lambda c: c.index.ndim == 1 and c.index.size > 2 and c.index[-1] == 0 and c.index.any(),
        _entry(0, lambda c, counts: np.append(counts[:-1].astype("int64"), 1)),
    ),
    Fault(
        "empty-input-loses-columns",
        "argwhere",
        lambda c: c.rank > 1 and c.x.size == 0,
        w.changing("x", np.ravel),
    ),
    Fault(
        "lone-cell-ignores-mask",
        "copyto",
        lambda c: c.x.size == 1 and c.pattern == "m" and not c.mask.any(),
        w.changing("mask", np.ones_like),
    ),
    # Indices out of range.
    Fault(
        "column-overrun-unchecked",
        "get",
        lambda c: c.pattern == "aa" and c.rank == 2 and (c.key[1] >= c.x.shape[1]).any(),
        lambda c: c.x.take(c.key[0].astype("int64") * c.x.shape[1] + c.key[1].astype("int64")),
    ),
    Fault(
        "one-past-view-unchecked",
        "set",
        lambda c: (
            c.pattern == "a" and strided(c.x) and c.index.size > 0 and c.index.max() == c.length
        ),
        _entry(0, lambda c, i: np.minimum(i, c.length - 1)),
    ),
    Fault(
        "second-wrap-unchecked",
        "take",
        lambda c: c.mode == "raise" and _axis(c) > 0 and c.negative and c.index.min() < -c.length,
        _entry(0, lambda c, i: np.where(i < 0, i.astype("int64") + c.length, i)),
    ),
    Fault(
        "later-lanes-unchecked",
        "put_along_axis",
        lambda c: (
            _axis(c) > 0
            and c.index.ndim == c.rank
            and (c.index[1:] >= c.length).any()
            and (c.index[0] < c.length).all()
        ),
        w.wrapping,
    ),
    Fault(
        "high-bits-unchecked",
        "put",
        lambda c: c.mode == "raise" and c.index.dtype == "int64" and (c.index >= 2**32).any(),
        w.changing("index", w.through("int32")),
    ),
    # State left by an earlier call.
    Fault(
        "stale-hit-count",
        "get",
        lambda c: (
            c.pattern == "m" and c.mask.ndim > 1 and c.earlier and 0 < _trues(c.earlier) < _trues(c)
        ),
        lambda c: c.right()[: _trues(c.earlier)],
    ),
    Fault(
        "stale-integer-beside-array",
        "get",
        lambda c: c.pattern in ("ia", "ai") and c.earlier,
        lambda c: c.right(
            key=tuple(
                new if new is c.index else old
                for new, old in zip(c.key, c.earlier.key, strict=True)
            )
        ),
    ),
    Fault(
        "stale-fill-constant",
        "set",
        lambda c: (
            c.pattern == "m"
            and c.scalar
            and c.earlier
            and c.earlier.scalar
            and c.earlier.dtype == c.dtype
        ),
        lambda c: c.right(value=c.earlier.value),
    ),
    Fault(
        "stale-axis",
        "take_along_axis",
        lambda c: c.earlier and 0 <= _axis(c.earlier) != _axis(c),
        lambda c: c.right(axis=c.earlier.axis),
    ),
    Fault(
        "stale-run-offsets",
        "repeat",
        lambda c: c.index.size > 1 and c.earlier and c.earlier.index.sum() == c.index.sum(),
        w.stale_key,
    ),
    # Accumulation and repeated positions.
    Fault("pairs-race", "add.at", lambda c: c.pattern == "aa" and c.rank > 2, w.overwriting),
    Fault(
        "negative-twin-races",
        "add.at",
        lambda c: c.pattern == "a" and c.negative and not c.repeats,
        w.overwriting,
    ),
    Fault(
        "strided-columns-race",
        "add.at",
        lambda c: c.pattern == "sa" and strided(c.x) and c.repeats,
        w.overwriting,
    ),
    Fault(
        "sums-saturate",
        "add.at",
        lambda c: c.dtype in ("int8", "uint8", "int16") and c.repeats,
        _widened,
    ),
    Fault(
        "row-sums-in-float32",
        "add.at",
        lambda c: c.dtype == "float64" and c.rank > 1 and c.repeats,
        _summed_as("float32"),
    ),
    Fault(
        "boolean-sums-toggle",
        "add.at",
        lambda c: c.dtype == "bool" and c.repeats,
        _summed_as("int64", lambda sums: sums % 2),
    ),
    Fault(
        "later-warps-dropped",
        "add.at",
        lambda c: (
            c.pattern == "a" and c.scalar and c.index.size > 32 and c.index.min() == c.index.max()
        ),
        w.changing("index", lambda index: index.ravel()[:32]),
    ),
    Fault(
        "repeated-rows-summed",
        "set",
        lambda c: (
            c.pattern == "a"
            and c.given.ndim > 1
            and c.given.dtype == c.x.dtype
            and c.x.dtype.kind == "f"
            and c.repeats
        ),
        _summed,
    ),
    # Index dtypes.
    Fault(
        "row-offset-in-int16",
        "get",
        lambda c: (
            c.pattern == "a" and c.index.dtype == "int16" and c.rank == 2 and c.x.size > 2**15
        ),
        _short_offsets,
    ),
    Fault(
        "narrowed-to-first-dtype",
        "get",
        lambda c: c.pattern == "aa" and c.key[0].itemsize < c.key[1].itemsize,
        _entry(1, lambda c, i: i.astype(c.index.dtype)),
    ),
    Fault(
        "unsigned-read-as-signed",
        "set",
        lambda c: c.index.dtype == "uint8" and c.rank > 1 and (c.index > 127).any(),
        w.changing("index", lambda index: index.astype("int8")),
    ),
    Fault(
        "length-added-in-int8",
        "put",
        lambda c: c.index.dtype == "int8" and c.negative and c.x.size > 127,
        _entry(0, lambda c, i: np.where(i < 0, (i + np.int64(c.x.size)).astype("int8"), i)),
    ),
    # Data dtypes.
    Fault(
        "scalar-through-double",
        "set",
        lambda c: (
            c.arrays
            and c.dtype in ("int64", "uint64")
            and type(c.value) is int
            and abs(c.value) > 2**53
        ),
        w.changing("value", w.through("float64")),
    ),
    Fault(
        "columns-by-product",
        "get",
        lambda c: c.pattern in ("sa", "ea") and c.dtype in ("float16", "float32"),
        w.result(w.unsigned_zero),
    ),
    Fault(
        "complex-halves-torn",
        "put_along_axis",
        lambda c: c.x.dtype.kind == "c" and c.given.size > 1 and c.repeats,
        _torn,
    ),
    Fault(
        "imaginary-cells-missed",
        "argwhere",
        lambda c: c.dtype == "complex64" and c.rank > 1,
        w.changing("x", w.real_part),
    ),
    # Writes outside the target.
    Fault(
        "byte-fill-in-whole-words",
        "set",
        lambda c: c.pattern == "s" and c.scalar and c.x.strides == (1,) and _slice(c, 0).step == 1,
        _whole_words,
    ),
    Fault(
        "fill-zeroes-gaps",
        "copyto",
        lambda c: c.rank == 1 and gapped(c.x) and _trues(c) > 0,
        _gaps_zeroed,
    ),
    Fault(
        "index-resolved-in-place",
        "take",
        lambda c: c.negative and c.index.dtype == "int32" and c.mode == "raise",
        w.normalising_in_place,
    ),
    Fault(
        "last-hit-spills",
        "place",
        lambda c: offset(c.x) and c.mask.size > 1 and c.mask.flat[-1],
        w.spilling,
    ),
)
