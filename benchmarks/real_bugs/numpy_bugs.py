"""Reported indexing bugs of NumPy."""

from indexspec.model.case import Array, Case, ViewOf
from indexspec.model.keys import entry_kind
from real_bugs.bug import Release

NUMPY = Release("numpy-2.0.0", ("numpy==2.0.0",))
GITHUB = "https://github.com/numpy/numpy"
UNSAFE_CAST = r"from dtype\('uint64'\) to dtype\('int64'\) according to the rule 'safe'"


def _value_overlaps(case: Case) -> bool:
    """These writes can all be spelled with index arrays between square brackets."""
    brackets = case.op in ("setitem", "put", "scatter_nd") and case.combine == "replace"
    kinds = {entry_kind(entry) for entry in case.key}
    # The fix leaves out a key that is one mask of the target's shape.
    shapes = [entry.shape for entry in case.key if isinstance(entry, Array)]
    lone_mask = kinds == {"mask"} and shapes == [case.x.shape]
    advanced = bool(kinds & {"array", "mask"}) and "alias" not in kinds and not lone_mask
    return brackets and advanced and isinstance(case.value, ViewOf)


@NUMPY.bug(
    f"{GITHUB}/issues/26542",
    "A write by index arrays reads a value that overlaps the target while it overwrites it.",
    "numpy",
    "wrong",
    case="x = count((3,), int64); x[[2, 1, 0]] = x",
    triggers=_value_overlaps,
)
def numpy_value_overlaps_target() -> None:
    import numpy as np

    x = np.arange(3)
    x[np.array([2, 1, 0])] = x
    assert x.tolist() == [2, 1, 0]


def _index_overlaps(case: Case) -> bool:
    aliased = any(isinstance(entry, ViewOf) for entry in case.key)
    return (
        case.op == "setitem" and case.combine != "accumulate" and aliased and "int" in case.x.dtype
    )


@NUMPY.bug(
    f"{GITHUB}/issues/26844",
    "A write reads an index that overlaps the target after it has overwritten it.",
    "numpy",
    "wrong",
    "crash",
    case="x = array([1, 0, 5], int64); x[x[:2]] = 2",
    triggers=_index_overlaps,
)
def numpy_index_overlaps_target() -> None:
    import numpy as np

    x = np.array([1, 0, 5])
    x[x[:2]] = 2
    assert x.tolist() == [2, 2, 5]


def _adds_python_integer_to_unsigned(case: Case) -> bool:
    value = case.value
    scalar = isinstance(value, Array) and value.place == "python" and not value.shape
    integer = isinstance(value, Array) and "int" in value.dtype
    return case.combine == "accumulate" and case.x.dtype.startswith("uint") and scalar and integer


@NUMPY.bug(
    f"{GITHUB}/issues/32076",
    "`add.at` takes a Python integer for an int64, so it adds to uint64 by way of float64, and "
    "wraps a negative one into an unsigned target.",
    "numpy",
    "wrong",
    "accepted",
    case="x = array([2**63], uint64); x.at[[0]].add(1)",
    triggers=_adds_python_integer_to_unsigned,
)
def numpy_add_at_rounds_uint64() -> None:
    import numpy as np

    x = np.array([2**63], "uint64")
    np.add.at(x, np.array([0]), 1)
    assert x.tolist() == [2**63 + 1]


def _has_uint64_index(case: Case) -> bool:
    return any(role == "index" and array.dtype == "uint64" for role, array in case.arrays())


@NUMPY.bug(
    f"{GITHUB}/issues/14023",
    "`take` refuses indices of dtype uint64.",
    "numpy",
    "refused",
    case="x = count((3,), int64); take(x, array([1], uint64))",
    triggers=lambda case: case.op == "take" and _has_uint64_index(case),
    message=UNSAFE_CAST,
)
def numpy_take_refuses_uint64() -> None:
    import numpy as np

    assert np.take(np.arange(3), np.array([1], "uint64")).tolist() == [1]


@NUMPY.bug(
    f"{GITHUB}/pull/32666",
    "`put` refuses indices of dtype uint64.",
    "numpy",
    "refused",
    case="x = count((3,), int64); put(x, array([1], uint64), 7)",
    triggers=lambda case: case.op == "put" and _has_uint64_index(case),
    message=UNSAFE_CAST,
)
def numpy_put_refuses_uint64() -> None:
    import numpy as np

    x = np.arange(3)
    np.put(x, np.array([1], "uint64"), 7)
    assert x.tolist() == [0, 7, 2]


@NUMPY.bug(
    f"{GITHUB}/commit/85071d9d1b611047d21fba55d31be6b05ba6960e",
    "A write by an index array loses variable-width strings of 16 bytes or more.",
    "numpy",
    "wrong",
)
def numpy_write_of_long_strings() -> None:
    import numpy as np

    x = np.array(["p" * 20, "q" * 20], "T")
    x[[0, 1]] = np.array(["r" * 20, "s" * 20], "T")
    assert x.tolist() == ["r" * 20, "s" * 20]


@NUMPY.bug(
    f"{GITHUB}/pull/27773",
    "`repeat` corrupts variable-width strings.",
    "numpy",
    "wrong",
    "crash",
)
def numpy_repeat_of_strings() -> None:
    import numpy as np

    words = ["p", "q" * 20, "r" * 300]
    assert np.array(words, "T").repeat(2).tolist() == [word for word in words for _ in range(2)]


@NUMPY.bug(
    f"{GITHUB}/pull/31975",
    "A write by an index array does not raise the error of an object that cannot be cast, if it "
    "lies past the first buffer of the value.",
    "numpy",
    "accepted",
)
def numpy_late_cast_error_is_lost() -> None:
    import numpy as np

    value = np.ones(10_000, object)
    value[-1] = None
    try:
        np.zeros(10_000, "int64")[np.arange(10_000)] = value
    except TypeError:
        return
    raise AssertionError("None was written to an array of integers")


@NUMPY.bug(
    f"{GITHUB}/commit/cee5f8657c08b4520bbd686e9dc80035c3e7491a",
    "A mask selects a read-only copy from a read-only array of a subclass.",
    "numpy",
    "wrong",
)
def numpy_mask_copy_is_read_only() -> None:
    import numpy as np

    class Subclass(np.ndarray):
        pass

    x = np.arange(2).view(Subclass)
    x.flags.writeable = False
    assert x[np.array([True, False])].flags.writeable


RELEASES = (NUMPY,)
