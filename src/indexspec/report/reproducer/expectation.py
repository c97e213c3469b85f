"""The lines that compare `got`, a NumPy array, with what the specification permits."""

import base64
import hashlib
import warnings
import zlib
from textwrap import indent

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.numpy_like import NumpyAdapter
from indexspec.model.case import Case
from indexspec.model.code import Code, source
from indexspec.model.contents import contents, numpy_dtype, to_python, written_out
from indexspec.model.dtypes import BITS, Values, dtype_name, kind, same_bits
from indexspec.model.outcome import Permitted
from indexspec.reference.cases import typed

_WRITTEN_OUT = 64
_PACKED_BYTES = 40_000
_NUMPY = Code("np")


class Unscriptable(Exception):
    """No short program can check this."""


def literal(values: Values) -> str:
    """Source for exactly these bits."""
    dtype = numpy_dtype(dtype_name(values.dtype), _NUMPY)
    if not values.size:
        return str(_NUMPY.zeros(values.shape, dtype))
    if values.size > _WRITTEN_OUT:
        packed = base64.b64encode(zlib.compress(values.tobytes())).decode()
        if len(packed) > _PACKED_BYTES:
            raise Unscriptable
        raw = Code("zlib").decompress(Code("base64").b64decode(packed))
        return str(_NUMPY.frombuffer(raw, dtype).reshape(values.shape))
    with np.errstate(invalid="ignore"):
        if same_bits(contents(written_out(values)), values):
            return str(_NUMPY.array(to_python(values), dtype))
    unsigned = f"uint{min(values.itemsize, 8) * 8}"
    bits = np.ascontiguousarray(values).reshape(-1).view(unsigned).tolist()
    return str(_NUMPY.array(bits, unsigned).view(dtype).reshape(values.shape))


def comparison(case: Case, answer: Permitted) -> list[str]:
    expected = answer.results[0]
    dtype = source(numpy_dtype(dtype_name(expected.dtype), _NUMPY))
    outline = (
        f"assert got.shape == {expected.shape} and got.dtype == {dtype}, (got.shape, got.dtype)"
    )
    if answer.first.candidates and answer.first.ambiguous:
        return [outline, *_any_written_value(expected, *answer.first.candidates)]
    if any(not same_bits(other, expected) for other in answer.results):
        options = ", ".join(map(literal, answer.results))
        return [outline, f"assert any(got.tobytes() == e.tobytes() for e in [{options}]), got"]
    if expected.size <= _WRITTEN_OUT:
        lines = [f"expected = {literal(expected)}"]
    elif not (lines := _by_numpy(case, expected)):
        if answer.first.any_dtype:
            outline = f"assert got.shape == {expected.shape}; got = got.astype({dtype})"
        digest = hashlib.sha256(expected.tobytes()).hexdigest()[:16]
        check = f'hashlib.sha256(got.tobytes()).hexdigest().startswith("{digest}")'
        return [outline, f'assert {check}, "the values are not those of the specification"']
    if answer.first.any_dtype:
        return [
            *lines,
            "np.testing.assert_array_equal(got.astype(float), expected.astype(float), strict=True)",
        ]
    bits = (
        'assert got.tobytes() == expected.tobytes(), f"{got} and {expected} differ in their bits"'
    )
    if dtype_name(expected.dtype) in BITS:  # NumPy's own comparison does not know its NaNs
        equal = "np.testing.assert_array_equal(got.astype(float), expected.astype(float))"
        return [*lines, outline, equal if answer.first.any_zero else bits]
    lines.append("np.testing.assert_array_equal(got, expected, strict=True)")
    if answer.first.made is not None and _moves_nans_beside(answer.first.made, expected):
        made = literal(np.unique(answer.first.made))
        apart = f"got, expected = np.delete(got, {made}), np.delete(expected, {made})"
        return [*lines, f"{apart}  # a NaN there is any NaN", bits]
    return [*lines, bits] if _needs_bits(case, expected, answer) else lines


def same(got: str, expected: Values) -> list[str]:
    """For one of a program's several arrays, each of which has one right value, bit for bit."""
    with np.errstate(invalid="ignore"):
        parts = _parts(expected.astype("float32") if expected.dtype.kind == "V" else expected)
        if any((np.isnan(part) | (np.signbit(part) & (part == 0))).any() for part in parts):
            return [f"assert {got}.tobytes() == {literal(expected)}.tobytes(), {got}"]
    return [f"np.testing.assert_array_equal({got}, {literal(expected)}, strict=True)"]


def _moves_nans_beside(made: Values, expected: Values) -> bool:
    with np.errstate(invalid="ignore"):
        return kind(expected.dtype) in "fc" and bool(np.isnan(np.delete(expected, made)).any())


def _needs_bits(case: Case, expected: Values, answer: Permitted) -> bool:
    """Whether equality could miss a fault: it overlooks the sign of zero, and which NaN."""
    if kind(expected.dtype) not in "fc" or answer.first.any_zero:
        return False
    with np.errstate(invalid="ignore"):
        if np.isnan(expected).any():
            return answer.first.made is None
        parts = [p for _, a in case.arrays() if a.size <= 2**20 for p in _parts(contents(a))]
        return any((np.signbit(part) & (part == 0)).any() for part in [*parts, *_parts(expected)])


def _parts(values: Values) -> list[Values]:
    return [values.real, values.imag] if values.dtype.kind in "fc" else []


def _any_written_value(expected: Values, positions: Values, values: Values) -> list[str]:
    if expected.size + positions.size <= _WRITTEN_OUT and not np.isnan(values.astype("D")).any():
        allowed = [[number] for number in to_python(expected.reshape(-1))]
        for position, number in zip(positions.tolist(), to_python(values), strict=True):
            if number not in allowed[position]:
                allowed[position].append(number)
        return [
            f"allowed = {source(allowed)}  # a repeated position may keep any one of its values",
            "assert all(one in some for one, some in zip(got.ravel().tolist(), allowed)), got",
        ]
    return [
        f"got, expected = got.ravel(), {literal(expected.reshape(-1))}",
        f"positions, values = {literal(positions)}, {literal(values)}",
        "right = (got == expected) | ((got != got) & (expected != expected))",
        "right[positions[(got[positions] == values) | (values != values)]] = True",
        'assert right.all(), "a position holds none of the values that were sent to it"',
    ]


def _by_numpy(case: Case, expected: Values) -> list[str]:
    """NumPy's own call, for a result too large to write out, if it gives the specified one."""
    numpy = NumpyAdapter("numpy")
    numpy.open()
    plain = typed(replace(case, runs=1, host_reads=False, spelling=None))
    for spelling in () if case.transforms else numpy.spellings(plain):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            observed = numpy.observe(plain, spelling)
        result = observed.result if observed.status == "returned" else None
        if result is not None and same_bits(result.values(), expected):
            listing = numpy.listing(replace(plain, spelling=spelling))
            *steps, last = [*listing.operands, *listing.statements]
            body = [*steps, f"return {last.removeprefix('got = ')}"]
            return [
                "def with_numpy():",
                *(indent(s, "    ") for s in body),
                "expected = with_numpy()",
            ]
    return []
