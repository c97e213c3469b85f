"""Reported indexing bugs of Dask arrays."""

from collections.abc import Iterator
from math import prod

import numpy as np

from indexspec.model.case import Array, Case
from indexspec.model.contents import contents
from indexspec.model.keys import entry_kind
from real_bugs.bug import Release
from real_bugs.recognition import assert_refused, on_axes, slices

OLDER = Release("dask-2024.12.1", ("dask[array]==2024.12.1", "numpy==2.2.6"))
NEWER = Release("dask-2025.5.0", ("dask[array]==2025.5.0", "numpy==2.2.6"))
ISSUES = "https://github.com/dask/dask/issues"


def _eager_vectors(case: Case) -> Iterator[tuple[np.ndarray, int]]:
    """The positions that each list or NumPy vector of a read selects, and its axis's length."""
    for entry, axis in on_axes(case) if not case.writes else ():
        if isinstance(entry, Array) and entry.place != "device" and len(entry.shape) == 1:
            values = contents(entry)
            yield np.flatnonzero(values) if entry.dtype == "bool" else values, case.x.shape[axis]


def _lone_dask_key(case: Case) -> Array | None:
    """The key of a write, if it is one Dask array outside a tuple."""
    if case.op != "setitem" or case.tupled or len(case.key) != 1:
        return None
    return key if isinstance(key := case.key[0], Array) and key.place == "device" else None


def _outgrows_a_byte(case: Case) -> bool:
    """A chunk of the result is up to a quarter longer than the mean chunk of x."""
    return any(at.size > 256 and n * 1.25 > 256 for at, n in _eager_vectors(case))


@OLDER.bug(
    f"{ISSUES}/11614",
    "Positions overflow a byte, so a list or NumPy index reads in the wrong order. It needs "
    "chunks of 206 to 255 elements, and a last chunk of the result that has more than 256.",
    "dask",
    "wrong",
    case='x = count((496,), int64); x[count((300,), int64, place="numpy")]',
    triggers=_outgrows_a_byte,
)
def dask_positions_overflow_a_byte() -> None:
    import dask.array as da

    x = da.arange(496, chunks=248)
    assert x[np.arange(300)].compute().tolist() == list(range(300))


def _writes_by_dask_integers(case: Case) -> bool:
    key = _lone_dask_key(case)
    return key is not None and "int" in key.dtype and len(key.shape) <= 1


@OLDER.bug(
    f"{ISSUES}/5198",
    "A write takes a Dask array of integers for a mask.",
    "dask",
    "wrong",
    "refused",
    case="x = count((3,), int64); x[[0, 1, 2]] = 9",
    triggers=_writes_by_dask_integers,
    message="Boolean index assignment in Dask|boolean index array should have 1 dimension",
)
def dask_integers_taken_for_a_mask() -> None:
    import dask.array as da

    x = da.zeros(3)
    x[da.arange(3)] = 9
    assert x.compute().tolist() == [9, 9, 9]


def _differs_from_where(case: Case) -> bool:
    mask, value = _lone_dask_key(case), case.value
    if mask is None or mask.dtype != "bool" or not isinstance(value, Array):
        return False
    if mask.shape == case.x.shape:
        return value.dtype != case.x.dtype or bool(value.shape)
    ends = zip(reversed(mask.shape), reversed(case.x.shape), strict=False)
    return len(mask.shape) > len(case.x.shape) or any(n == 1 != m for m, n in ends)


@OLDER.bug(
    f"{ISSUES}/11724",
    "A write under a Dask mask is a bare `where`: it changes the target's dtype or shape, and "
    "accepts a value of the target's shape.",
    "dask",
    "wrong",
    "accepted",
    case="x = count((2,), float32); x[[True, False]] = array(7, float64)",
    triggers=_differs_from_where,
)
def dask_mask_write_changes_dtype() -> None:
    import dask.array as da

    x = da.zeros(2, dtype="float32")
    x[da.asarray([True, False])] = da.asarray(np.float64(7))
    assert x.compute().dtype == "float32"


def _vector_beside_new_axis(case: Case) -> bool:
    return None in case.key and any(at.size for at, _ in _eager_vectors(case))


@OLDER.bug(
    f"{ISSUES}/11694",
    "A read fails when a list or a NumPy vector stands beside a new axis.",
    "dask",
    "refused",
    case="x = count((3,), int64); x[list([True, True, False]), None]",
    triggers=_vector_beside_new_axis,
    message="'ViewOf' object is not subscriptable",
)
def dask_list_beside_new_axis() -> None:
    import dask.array as da

    assert da.arange(3)[[True, True, False], None].compute().tolist() == [[0], [1]]


# A program that writes to a 0-d array is undefined.
@OLDER.bug(
    f"{ISSUES}/11722",
    "An element that was read with an integer cannot be written to.",
    "dask",
    "refused",
    message="does not support item assignment",
)
def dask_write_to_a_read_element() -> None:
    import dask.array as da

    element = da.zeros(2)[0]
    element[()] = 7
    assert element.compute() == 7


def _starts_before_the_axis(case: Case) -> bool:
    return any(
        (part.step or 1) < 0 and part.start is not None and part.start < -case.x.shape[axis] < 0
        for part, axis in slices(case)
    )


@NEWER.bug(
    f"{ISSUES}/10555",
    "A backward slice that starts before the axis selects from its end instead of nothing.",
    "dask",
    "wrong",
    case="x = count((3,), int64); x[-9::-1]",
    triggers=_starts_before_the_axis,
)
def dask_backward_slice_before_the_axis() -> None:
    import dask.array as da

    assert da.arange(3)[-9::-1].compute().tolist() == []


def _selects_a_whole_axis(case: Case) -> bool:
    return any(
        0 < n == at.size and np.array_equal(at % np.int64(n), np.arange(n))
        for at, n in _eager_vectors(case)
    )


def _integer_apart_from_array(case: Case) -> bool:
    arrays = [n for n, e in enumerate(case.key) if isinstance(e, Array) and e.shape]
    if case.op != "getitem" or len(arrays) != 1 or _selects_a_whole_axis(case):
        return False
    advanced = [n for n, e in enumerate(case.key) if entry_kind(e) in ("int", "array", "mask")]
    apart = advanced[-1] - advanced[0] >= len(advanced)
    # The array's axis belongs first, so some other axis of the result must come before it.
    return apart and any(n not in advanced for n in range(arrays[0]))


@NEWER.bug(
    f"{ISSUES}/7313",
    "When a slice parts an integer from an index array, the array's axis does not come first.",
    "dask",
    "wrong",
    case="x = count((2, 3, 4), int64); x[0, :, [0, 1]]",
    triggers=_integer_apart_from_array,
)
def dask_integer_apart_from_array() -> None:
    import dask.array as da

    assert da.ones((2, 3, 4))[0, :, [0, 1]].compute().shape == (2, 3)


@NEWER.bug(
    f"{ISSUES}/11959",
    "A list or NumPy vector that selects a whole axis in order makes a read return x itself, "
    "whatever else the key holds.",
    "dask",
    "wrong",
    case="x = count((3, 2), int64); x[1, list([0, 1])]",
    triggers=_selects_a_whole_axis,
)
def dask_whole_axis_list_drops_the_key() -> None:
    import dask.array as da

    x = da.from_array(np.arange(6).reshape(3, 2))
    assert x[1, [0, 1]].compute().tolist() == [2, 3]


def _reads_stray_dask_index(case: Case) -> bool:
    for entry, axis in on_axes(case) if not case.writes else ():
        if isinstance(entry, Array) and entry.place == "device" and "int" in entry.dtype:
            n = case.x.shape[axis]
            inside = {-n <= at < n for at in contents(entry).ravel().tolist()}
            if inside == {True, False}:
                return True
    return False


@NEWER.bug(
    f"{ISSUES}/8229",
    "An entry of a Dask index array that is out of range reads another element. It needs an "
    "entry in range in the same chunk of the index.",
    "dask",
    "accepted",
    case="x = count((4,), int64); x[[0, 1, 2, 11]]",
    triggers=_reads_stray_dask_index,
)
def dask_stray_index_is_read() -> None:
    import dask.array as da

    index = da.from_array(np.array([0, 1, 2, 11]), chunks=(1, 1, 2))
    assert_refused(lambda: da.arange(4)[index].compute(), IndexError)


def _writes_empty_value(case: Case) -> bool:
    shape = case.value.shape if isinstance(case.value, Array) else ()
    return case.op == "setitem" and prod(shape) == 0 and max(shape) > 1


@NEWER.bug(
    f"{ISSUES}/11800",
    "A write that selects nothing refuses an empty value that has an axis longer than 1.",
    "dask",
    "refused",
    case="x = count((1, 2), int64); x[1:1] = zeros((0, 2), int64)",
    triggers=_writes_empty_value,
    message="shape mismatch: value array of shape",
)
def dask_empty_value_refused() -> None:
    import dask.array as da

    x = da.zeros((1, 2))
    x[1:1] = da.ones((0, 2))
    assert x.compute().tolist() == [[0, 0]]


@NEWER.bug(
    f"{ISSUES}/11993",
    "A list or NumPy vector beside a new axis fails when it is computed. It needs a chunk of the "
    "result that draws on two chunks of x.",
    "dask",
    "refused",
    case="x = count((6,), int64); x[None, list([0, 5])]",
    triggers=_vector_beside_new_axis,
    message=r"concatenate_arrays\(\) missing 1 required positional argument",
)
def dask_new_axis_across_chunks() -> None:
    import dask.array as da

    assert da.arange(6, chunks=((2, 1, 3),))[None, [0, 5]].compute().tolist() == [[0, 5]]


def _reads_by_0d_numpy(case: Case) -> bool:
    """With the place "numpy" it would be a NumPy scalar, which Dask takes."""
    return not case.writes and any(
        isinstance(e, Array) and e.place == "host" and not e.shape and "int" in e.dtype
        for e, _ in on_axes(case)
    )


@NEWER.bug(
    f"{ISSUES}/3406",
    "A read fails an assertion when its index is a 0-d NumPy array.",
    "dask",
    "refused",
    case='x = count((2,), int64); x[array(1, int64, place="host")]',
    triggers=_reads_by_0d_numpy,
    message="AssertionError|^$",
)
def dask_0d_numpy_index() -> None:
    import dask.array as da

    assert da.arange(2)[np.array(1)].compute() == 1


@NEWER.bug(
    "https://github.com/dask/dask/pull/11998",
    "`take` allocates a position for every element of the axis, so it fails on an axis that is "
    "larger than memory.",
    "dask",
    "refused",
    message="Unable to allocate",
)
def dask_take_allocates_the_axis() -> None:
    import dask.array as da

    # More than any address space holds, so that the allocation fails at once.
    x = da.zeros(10**17, chunks=10**16)
    assert da.take(x, np.arange(3)).shape == (3,)


RELEASES = (OLDER, NEWER)
