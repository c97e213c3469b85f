"""The steps of a program that are not under test. Each is defined only where it is exact."""

import numpy as np

from indexspec.model.dtypes import NUMPY, Values, kind, subnormal
from indexspec.model.errors import InputError
from indexspec.model.operations import COMPARISONS, LOGIC, OPERATORS
from indexspec.reference import gradients, reductions
from indexspec.reference.meanings import Call, Meanings
from indexspec.reference.positions import Axes, Selection, broadcast_shape, within_limits


def _is_exact(numbers: Values, dtype: np.dtype[np.generic], signed: bool = True) -> bool:
    """Whether every framework and every order of evaluation must agree on these numbers."""
    if kind(dtype) not in "iuf" or not (abs(numbers) <= reductions.whole_numbers(dtype) / 2).all():
        return False
    if (numbers % (0.5 if kind(dtype) == "f" else 1)).any():
        return False
    unsigned = kind(dtype) == "u" or not signed
    return not (np.signbit(numbers) & (unsigned | (numbers == 0))).any()


def _require(call: Call, clause: str, holds: object) -> None:
    call.trace.apply(clause)
    if not holds:
        call.trace.undefined(clause)


def _wide(values: Values) -> Values:
    return np.asarray(values.real if values.dtype.kind == "c" else values, np.float64)


def _pair(call: Call) -> tuple[Values, Values]:
    other = np.asarray(call.value)
    if (shape := broadcast_shape([call.shape, other.shape])) is None:
        raise InputError(f"arrays of shapes {call.shape} and {other.shape} do not broadcast")
    within_limits(shape, call.trace.limit)
    return np.broadcast_to(call.x, shape), np.broadcast_to(other, shape)


def _is_alike(call: Call) -> bool:
    """Whether the other operand leaves the dtype of x as it is."""
    if hasattr(call.value, "dtype"):
        return bool(call.value.dtype == NUMPY[call.case.x.dtype])
    return type(call.value) is int or (call.kind, type(call.value)) == ("f", float)


def arithmetic(call: Call) -> Values:
    symbol, dtype = call.case.op, NUMPY[call.case.x.dtype]
    with np.errstate(all="ignore"):
        a, b = map(_wide, _pair(call))
        result = np.asarray(OPERATORS[symbol](a, b))
        is_exact = _is_exact(np.stack([a, b, result]), dtype, signed=symbol not in ("%", "//"))
        _require(call, "support.arithmetic", is_exact and _is_alike(call))
        if call.trace.wrt is not None and symbol in ("+", "-", "*"):
            shape = np.shape(call.value) if call.trace.wrt else call.shape
            sources = np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), a.shape)
            factors: list[Values | float] = [b, a] if symbol == "*" else [1, float(f"{symbol}1")]
            call.trace.jacobian = gradients.of_gather(sources, factors[call.trace.wrt])
        return result.astype(dtype)


def comparison(call: Call) -> Values:
    compare, (a, b), dtype = OPERATORS[call.case.op], _pair(call), NUMPY[call.case.x.dtype]
    with np.errstate(all="ignore"):
        if call.kind != "f" and b.dtype.kind in "biu":
            is_settled = (b.astype(dtype) == b).all()
        else:
            narrow = dtype if call.kind == "f" else NUMPY["float32"]
            rounded = a.astype(narrow), b.astype(narrow)
            a, b = _wide(a), _wide(b)
            is_odd = any((side != side).any() or subnormal(side).any() for side in rounded)
            is_settled = not is_odd and (compare(*map(_wide, rounded)) == compare(a, b)).all()
        is_alike = _is_alike(call) or not hasattr(call.value, "dtype")
        _require(call, "support.arithmetic", call.kind != "c" and is_alike and is_settled)
        return np.asarray(compare(a, b))


def logic(call: Call) -> Values:
    a, b = (call.x, call.x) if call.value is None else _pair(call)
    _require(call, "support.logic", a.dtype.kind == b.dtype.kind == "b")
    return np.asarray(a == 0 if call.value is None else OPERATORS[call.case.op](a != 0, b != 0))


def matmul(call: Call) -> Values:
    a, b, dtype = _wide(call.x), _wide(np.asarray(call.value)), NUMPY[call.case.x.dtype]
    if not (a.ndim in (1, 2) and b.ndim in (1, 2) and a.shape[-1] == b.shape[0]):
        call.trace.undefined("support.product")
        raise InputError(f"arrays of shapes {a.shape} and {b.shape} are not matrices that multiply")
    within_limits((*a.shape, *b.shape[1:]), call.trace.limit)
    with np.errstate(all="ignore"):
        # Some devices multiply with as few bits as bfloat16 has.
        factors = np.append(a, b)
        is_small = _is_exact(factors, NUMPY["bfloat16"], signed=False) and not (factors % 1).any()
        _require(call, "support.product", is_small and _is_exact(a @ b, dtype) and _is_alike(call))
        return np.asarray(a @ b).astype(dtype)


def astype(call: Call, dtype: str) -> Values:
    values, kinds = _wide(call.x), (NUMPY[call.case.x.dtype], NUMPY[dtype])
    with np.errstate(all="ignore"):
        _require(call, "support.cast", all(d.kind == "b" or _is_exact(values, d) for d in kinds))
        if call.trace.wrt is not None and kinds[0] == kinds[1]:
            call.trace.jacobian = gradients.of_gather(np.arange(call.size).reshape(call.shape))
        return values.astype(NUMPY[dtype])


def zeros_like(call: Call) -> Values:
    call.trace.apply("support.make")
    within_limits(call.shape, call.trace.limit)
    return np.zeros(call.shape, NUMPY[call.case.x.dtype])


def iota(call: Call, start: int, stop: int, step: int, dtype: str | None) -> Values:
    if not step or max(abs(start), abs(stop), abs(step)) >= 2**31:
        raise InputError("a range has numbers of 32 bits, and a step that is not 0")
    within_limits((len(range(start, stop, step)),), call.trace.limit)
    values, resolved = np.arange(start, stop, step), NUMPY[dtype or "int64"]
    ends = np.array([start, stop, step], np.float64)
    _require(call, "support.make", values.size and _is_exact(ends, resolved))
    call.trace.loose = "" if dtype else "signed"
    return values.astype(resolved)


def _lanes(call: Call) -> tuple[Values, int]:
    """The positions of x with the axis last, or all in one lane, and which axis that was."""
    within_limits(call.shape, call.trace.limit)
    positions, axis, rank = np.arange(call.size), call.case.axis, len(call.shape)
    if axis is None:
        return positions, 0
    if not -rank <= axis < rank:
        raise InputError(f"an array of shape {call.shape} has no axis {axis}")
    return np.moveaxis(positions.reshape(call.shape), axis, -1), axis % rank


def add_up(call: Call) -> Values:
    (lanes, axis), dtype = _lanes(call), NUMPY[call.case.x.dtype]
    values, is_running = _wide(call.x).take(lanes), call.case.op == "cumsum"
    if call.kind != "f" and dtype != np.int64:
        call.trace.loose = "any" if call.kind == "u" else "signed"
        dtype = NUMPY["int32"] if call.kind == "b" else dtype
    with np.errstate(all="ignore"):
        is_exact = _is_exact(values, dtype) and _is_exact(abs(values).sum(-1), dtype)
        _require(call, "support.sum", is_exact and not (is_running and call.case.axis is None))
        result = np.moveaxis(values.cumsum(-1), -1, axis) if is_running else values.sum(-1)
    if call.trace.wrt is not None and not is_running:
        results = np.arange(result.size).repeat(lanes.shape[-1])
        call.trace.jacobian = gradients.Jacobian(results, lanes.reshape(-1), 1.0, result.shape)
    with np.errstate(all="ignore"):
        return np.asarray(result).astype(np.int64 if call.trace.loose else dtype)


def order(call: Call, k: int | None = None) -> Selection | Values:
    """For the greatest, a sort and the k greatest: the elements, or their positions on the axis."""
    (lanes, axis), op = _lanes(call), call.case.op
    is_one, gives_positions = op.endswith("max"), op.startswith("arg")
    count = 1 if is_one else lanes.shape[-1] if k is None else k
    if not 0 <= count <= lanes.shape[-1]:
        raise InputError(f"an array of shape {call.shape} has no {count} elements on that axis")
    x = call.x
    values = (x if call.kind in "iu" else _wide(x)).take(lanes)
    ranks = np.argsort(values, axis=-1, kind="stable")
    ranks = ranks if op.endswith("sort") else ranks[..., ::-1]
    nearest = np.take_along_axis(values, ranks[..., : count + 1], -1)
    has_ties = (nearest[..., 1:] == nearest[..., :-1]).any()
    is_plain = call.kind in "iuf" and (is_one or call.case.axis is not None)
    is_odd = (values != values) | (np.signbit(values) & (values == 0))
    is_settled = not (has_ties and (gives_positions or call.trace.wrt is not None))
    _require(
        call, "support.order", is_plain and is_settled and not (is_odd | subnormal(x).any()).any()
    )
    found = ranks[..., :count]
    if not gives_positions:
        found = np.take_along_axis(lanes, found, -1)
    found = found[..., 0] if is_one else np.moveaxis(found, -1, axis)
    if gives_positions:
        call.trace.loose = "any"
        return found.astype(np.int64)
    return Selection([Axes(found, "x, in order")], call.trace.limit)


MEANINGS: Meanings = {
    **dict.fromkeys(OPERATORS, arithmetic),
    **dict.fromkeys(COMPARISONS, comparison),
    **dict.fromkeys((*LOGIC, "invert"), logic),
    "@": matmul,
    "astype": astype,
    "zeros_like": zeros_like,
    "iota": iota,
    **dict.fromkeys(("sum", "cumsum"), add_up),
    **dict.fromkeys(("amax", "argmax", "sort", "argsort", "topk", "argtopk"), order),
}
