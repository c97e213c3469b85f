import ml_dtypes
import numpy as np
import pytest

from indexspec.model.case import LAYOUTS, Array, Coins, Count, Distinct, Drawn, Nans
from indexspec.model.code import Code
from indexspec.model.contents import contents, slab
from indexspec.model.copying import assign, row_major
from indexspec.model.dtypes import NUMPY, same_bits, subnormal
from indexspec.model.errors import InputError
from indexspec.model.layout import GUARD, laid_out, view_of


@pytest.mark.parametrize("size", [1, 7, 130, 512, 513, 40_000, 600_000])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("int8", Count(100)),
        ("int8", Count(-20)),
        ("uint8", Count(-20)),
        ("bool", Count(5)),
        ("complex64", Count(3)),
        ("float32", Count(16_760_000)),
        ("float16", Count(-100)),
        ("uint16", Count(-129)),
        ("int64", Count(2**19 - 512)),
        ("bool", Coins(30, 4)),
        ("float16", Nans(3)),
        ("float32", ("-0.0", 1.5, "nan")),
        ("int32", Drawn(-5, 90, 2)),
        ("int64", Distinct(-9, 100, 2)),
    ],
)
def test_a_reproducer_makes_the_values_that_the_gate_used(dtype, values, size):
    array = Array(dtype, (size,), values)
    printed = eval(str(slab(array, Code("np"))), {"np": np})  # noqa: S307 - our own source
    assert printed.tobytes() == contents(array).tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(2, 3), (900, 2, 3), (3, 900, 2), (7, 7, 7, 7)])
def test_a_buffer_holds_the_values_in_its_view_and_guards_around_it(shape, layout):
    values, buffer = laid_out(Array("int32", shape, Count(200), layout))
    own = view_of(shape, layout).own(buffer)
    assert np.array_equal(np.broadcast_to(own, shape), values)
    assert np.count_nonzero(buffer == GUARD) == buffer.size - own.size


def test_copying_by_lanes_is_plain_assignment():
    source = np.arange(6000).reshape(2, 3, 1000).transpose(2, 0, 1)
    target = np.zeros((1000, 2, 5), "int64")
    assign(target[..., 1:4], source)
    assert np.array_equal(target[..., 1:4], source)
    assert not target[..., ::4].any()
    assert row_major(source).flags.c_contiguous
    assert np.array_equal(row_major(source), source)


@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("dtype", ["float16", "float64", "complex128"])
def test_one_changed_bit_in_a_large_view_is_seen(dtype, place):
    first = np.zeros((2, 3001), dtype).T
    second = first.copy()
    assert same_bits(first, second)
    second[place, place] = complex(0.0, -0.0) if dtype == "complex128" else -0.0
    assert not same_bits(first, second)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_subnormals_lie_between_zero_and_the_least_normal(dtype):
    info = ml_dtypes.finfo(NUMPY[dtype])
    least, normal = float(info.smallest_subnormal), float(info.tiny)
    values = np.array([least, least - normal, 0.0, -0.0, normal, np.inf, np.nan], NUMPY[dtype])
    assert subnormal(values).tolist() == [True, True, False, False, False, False, False]
    assert subnormal(values[:1].reshape(()))


def test_either_part_of_a_complex_number_can_be_subnormal():
    assert subnormal(np.array([1 + 5e-324j, 5e-324, 1j])).tolist() == [True, True, False]
    assert not subnormal(np.array([0, 1])).any()


@pytest.mark.parametrize(("dtype", "number"), [("uint8", -1), ("int8", 128), ("int32", 2**32 + 1)])
def test_an_integer_that_its_dtype_cannot_hold_is_refused_and_not_wrapped(dtype, number):
    with pytest.raises(InputError, match=f"{number} out of bounds for {dtype}"):
        contents(Array(dtype, (2,), (0, number)))
