"""Reported indexing bugs of MLX on its CPU."""

from indexspec.model.batches import batch_axis
from indexspec.model.case import Array, Case, Slice
from indexspec.model.keys import entry_kind
from real_bugs.bug import Release
from real_bugs.recognition import assert_refused, on_axes, slices

MLX = Release("mlx-0.28.0", ("mlx[cpu]==0.28.0", "numpy==2.2.6"))
GITHUB = "https://github.com/ml-explore/mlx"


def _has_arrays(case: Case) -> bool:
    return any(entry_kind(entry) in ("array", "alias") for entry in case.key)


def _last_gathered_axis(case: Case) -> int:
    return max((axis for e, axis in on_axes(case) if not isinstance(e, Slice)), default=-1)


def _overhangs(part: slice, n: int) -> bool:
    low, high = (-n, n) if (part.step or 1) > 0 else (-n - 1, n - 1)
    return any(end is not None and not low <= end <= high for end in (part.start, part.stop))


def _overhanging_slice_beside_array(case: Case) -> bool:
    """A read cuts the slices after its last array or integer in the ordinary way."""
    return _has_arrays(case) and any(
        _overhangs(part, case.x.shape[axis]) and (case.writes or axis < _last_gathered_axis(case))
        for part, axis in slices(case)
    )


@MLX.bug(
    f"{GITHUB}/issues/4399",
    "Beside an index array, a slice's bounds are not clamped to the axis.",
    "mlx-cpu",
    "wrong",
    "refused",
    "crash",
    case="x = count((4, 5), int32); x[0:6, [0, 1]]",
    triggers=_overhanging_slice_beside_array,
    message="too large for array|cannot be broadcast|SIGSEGV|SIGABRT|SIGBUS",
)
def mlx_slice_beside_array_not_clamped() -> None:
    import mlx.core as mx

    assert mx.zeros((4, 5))[0:6, mx.array([0, 1])].shape == (4, 2)


def _too_many_after_ellipsis(case: Case) -> bool:
    if case.op not in ("getitem", "setitem") or case.key.count("...") != 1:
        return False
    after = case.key[case.key.index("...") + 1 :]
    return sum(entry is not None for entry in after) > len(case.x.shape)


@MLX.bug(
    f"{GITHUB}/issues/4398",
    "More entries after an ellipsis than x has axes end the process.",
    "mlx-cpu",
    "crash",
    "timeout",
    case="x = count((3,), int32); x[..., 0, 0]",
    triggers=_too_many_after_ellipsis,
)
def mlx_too_many_after_ellipsis() -> None:
    import mlx.core as mx

    assert_refused(lambda: mx.arange(3)[..., 0, 0], IndexError, ValueError)


def _negative_after_new_axis(case: Case) -> bool:
    if case.op != "setitem" or case.combine == "accumulate" or _has_arrays(case):
        return False
    after = case.key[case.key.index(None) :] if None in case.key else ()
    return any(isinstance(entry, int) and entry < 0 for entry in after)


@MLX.bug(
    f"{GITHUB}/pull/4414",
    "In a write, a negative integer after a new axis counts from the end of the wrong axis.",
    "mlx-cpu",
    "wrong",
    "refused",
    case="x = count((3, 4), int32); x[None, -1] = 99",
    triggers=_negative_after_new_axis,
    message="SmallVector out of range",
)
def mlx_negative_integer_after_new_axis() -> None:
    import mlx.core as mx

    x = mx.zeros((3, 4))
    x[None, -1] = 9
    assert x[2].tolist() == [9, 9, 9, 9]


@MLX.bug(
    f"{GITHUB}/issues/4313",
    "A write refuses a bare ellipsis as its key.",
    "mlx-cpu",
    "refused",
    case="x = count((3,), int32); x[...] = 7",
    triggers=lambda case: case.op == "setitem" and case.key == ("...",) and not case.tupled,
    message="Cannot index mlx array using the given type",
)
def mlx_write_by_bare_ellipsis() -> None:
    import mlx.core as mx

    x = mx.zeros(3)
    x[...] = 7
    assert x.tolist() == [7, 7, 7]


def _gradient_of_one_strided_element(case: Case) -> bool:
    spans = (range(*part.indices(case.x.shape[axis])) for part, axis in slices(case))
    return case.grad is not None and any(len(s) == 1 and s.stop - s.start != 1 for s in spans)


@MLX.bug(
    f"{GITHUB}/issues/4444",
    "When a slice with a step selects one element, its gradient covers the slice's whole span, "
    "or nothing if the step is negative.",
    "mlx-cpu",
    "wrong",
    case="x = count((2,), float32); grad(x[::2], x)",
    triggers=_gradient_of_one_strided_element,
)
def mlx_gradient_of_one_strided_element() -> None:
    import mlx.core as mx

    assert mx.grad(lambda x: x[::2].sum())(mx.zeros(2)).tolist() == [1, 0]


def _slices_reversed_array(case: Case) -> bool:
    """The result must start at another element than x does."""
    if case.op not in ("getitem", "take") or case.x.layout != "reversed":
        return False
    starts = [part.indices(case.x.shape[axis])[0] for part, axis in slices(case)]
    if not _has_arrays(case):
        starts += [entry for entry in case.key if isinstance(entry, int)]
    return any(starts)


@MLX.bug(
    f"{GITHUB}/pull/2758",
    "A slice of an array with negative strides starts at the wrong place in memory.",
    "mlx-cpu",
    "wrong",
    case='x = count((4, 3), int32, layout="reversed"); x[1:, 1:]',
    triggers=_slices_reversed_array,
)
def mlx_slice_of_reversed_array() -> None:
    import mlx.core as mx

    x = mx.arange(12).reshape(4, 3)[::-1, ::-1]
    assert x[1:, 1:].tolist() == [[7, 6], [4, 3], [1, 0]]


def _gathers_column_major_blocks(case: Case) -> bool:
    """Each gathered block has two long axes, and lies in one piece in column-major order."""
    long = [axis for axis, n in enumerate(case.x.shape) if n > 1]
    if case.op == "take" and _has_arrays(case):
        gathered = {axis for _, axis in on_axes(case)}
    elif case.op == "getitem":
        gathered = set(range(_last_gathered_axis(case) + 1))
    elif case.op == "gather_nd" and isinstance(index := case.key[0], Array) and index.shape:
        gathered = set(range(index.shape[0]))
    else:
        return False
    permuted_alike = case.x.layout == "permuted" and len(long) == 2 and long[0] == 0
    kept = [axis for axis in long if axis not in gathered]
    in_one_piece = len(kept) > 1 and kept == long[: len(kept)]
    return (case.x.layout == "transposed" or permuted_alike) and bool(gathered) and in_one_piece


@MLX.bug(
    f"{GITHUB}/pull/3647",
    "A gather from a column-major array transposes each block that it copies.",
    "mlx-cpu",
    "wrong",
    case='x = count((2, 3, 4), int32, layout="transposed"); take(x, [1], axis=2)',
    triggers=_gathers_column_major_blocks,
)
def mlx_gather_from_column_major() -> None:
    import mlx.core as mx

    x = mx.arange(24).reshape(4, 3, 2).T
    assert mx.take(x, mx.array([1]), axis=2).flatten().tolist() == [6, 8, 10, 7, 9, 11]


def _repeats_an_axis_no_times(case: Case) -> bool:
    along_axis = case.op == "repeat" and case.axis is not None
    return along_axis and len(case.x.shape) > 1 and case.key == (0,)


@MLX.bug(
    f"{GITHUB}/pull/3698",
    "`repeat` with a count of 0 loses the other axes.",
    "mlx-cpu",
    "wrong",
    case="x = count((2, 3), int32); repeat(x, 0, axis=0)",
    triggers=_repeats_an_axis_no_times,
)
def mlx_repeat_zero_loses_axes() -> None:
    import mlx.core as mx

    assert mx.repeat(mx.zeros((2, 3)), 0, axis=0).shape == (0, 3)


def _takes_beside_empty_axis(case: Case) -> bool:
    """A key of one integer or array is a `take` too, and `+=` begins with that read."""
    reads = not case.writes or case.combine == "augment"
    if not reads or case.x.size or len(case.key) != 1 or case.tupled:
        return False
    return any(case.x.shape[axis] and not isinstance(e, Slice) for e, axis in on_axes(case))


@MLX.bug(
    f"{GITHUB}/pull/3046",
    "`take` refuses an array with no elements, although the axis that it indexes is not empty.",
    "mlx-cpu",
    "refused",
    case="x = zeros((4, 0), float32); take(x, [1, 2], axis=0)",
    triggers=_takes_beside_empty_axis,
    message="non-empty take from an array with zero elements",
)
def mlx_take_beside_empty_axis() -> None:
    import mlx.core as mx

    assert mx.take(mx.zeros((4, 0)), mx.array([1, 2]), axis=0).shape == (2, 0)


@MLX.bug(
    f"{GITHUB}/issues/2503",
    "`x.at.add(v)`, with no key, ends the process.",
    "mlx-cpu",
    "crash",
    message="SIGSEGV",
)
def mlx_at_without_a_key() -> None:
    import mlx.core as mx

    assert_refused(lambda: mx.arange(3).at.add(1), ValueError)


def _scatters_mapped_on_late_axis(case: Case) -> bool:
    """The gradient of a gather is a scatter too."""
    scatters = (case.writes or case.grad is not None) and _has_arrays(case)
    return scatters and bool(case.vmaps) and (batch_axis(case.x, 0) or 0) >= 2


@MLX.bug(
    f"{GITHUB}/issues/4321",
    "A scatter that is mapped over axis 2 or a later one writes to the wrong places.",
    "mlx-cpu",
    "wrong",
    case="x = zeros((3, 3, 4), int32); vmap(x.at[[1]].add(array([1, 2, 3], int32)), x=2)",
    triggers=_scatters_mapped_on_late_axis,
)
def mlx_vmap_of_scatter() -> None:
    import mlx.core as mx

    def add_to_row(x: mx.array) -> mx.array:
        return x.at[mx.array([1])].add(mx.array([1, 2, 3]))

    # A spare row keeps the misplaced updates inside the buffer.
    got = mx.vmap(add_to_row, in_axes=2, out_axes=0)(mx.zeros((3, 3, 4), mx.int32))
    assert got.tolist() == [[[0, 0, 0], [1, 2, 3], [0, 0, 0]]] * 4


RELEASES = (MLX,)
