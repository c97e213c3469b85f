"""Each way that DJL says an operation, and the cases for which its Javadoc gives it a meaning."""

from dataclasses import dataclass
from typing import Any

from indexspec.adapters.djl import keys
from indexspec.adapters.djl.script import Constant, Expression, Lambda, Name, data_type, numbers
from indexspec.adapters.spelling import Spelling, index_of, same_lanes
from indexspec.model.case import Array, Case
from indexspec.model.contents import contents
from indexspec.model.keys import WHOLE, own_axis


@dataclass(frozen=True, slots=True)
class Call:
    """`arrays` are those of the key, in order. `value` is a Constant when it is a Java Number."""

    case: Case
    x: Expression
    arrays: tuple[Expression, ...]
    value: Expression


def _int(number: object) -> Constant:
    return Constant("int", str(number))


def _one_array(case: Case) -> bool:
    return len(case.key) == 1 and isinstance(case.key[0], Array)


def _integers(case: Case) -> bool:
    return bool(case.key) and all(isinstance(entry, int) for entry in case.key)


def _longs(call: Call) -> Constant:
    positions: Any = call.case.key
    return numbers("long...", positions)


def _number(case: Case) -> bool:
    value = case.value
    literal = isinstance(value, Array) and value.place == "python" and value.dtype != "bool"
    return literal and case.combine == "replace"


def _set(call: Call, index: Expression) -> Expression:
    kind = "Number" if isinstance(call.value, Constant) else "NDArray"
    if call.case.combine == "augment":
        add = Lambda("part", Name("part").call(f"addi({kind})", call.value))
        return call.x.call("set(NDIndex, Function)", index, add)
    return call.x.call(f"set(NDIndex, {kind})", index, call.value)


def _trailing_mask(case: Case) -> bool:
    """x[:, :, mask], where the mask covers every axis that is left."""
    *before, mask = case.key or (None,)
    return (
        isinstance(mask, Array)
        and mask.dtype == "bool"
        and bool(mask.shape)
        and mask.shape == case.x.shape[len(before) :]
        and all(entry == WHOLE for entry in before)
    )


def _flat(case: Case) -> bool:
    return case.axis is None and _one_array(case)


def _value_fits(case: Case) -> bool:
    value = case.value
    return (
        isinstance(value, Array)
        and value.place == "device"
        and (value.shape, value.dtype) == (index_of(case).shape, case.x.dtype)
    )


def _along(case: Case) -> bool:
    """gather and scatter neither broadcast their index nor count from the end."""
    if case.axis is None or not _one_array(case):
        return False
    shape, index_shape = case.x.shape, index_of(case).shape
    if len(index_shape) != len(shape) or (axis := own_axis(case)) is None:
        return bool(shape and index_shape)
    from_end = -shape[axis] <= float(contents(index_of(case)).real.min(initial=0)) < 0
    return not from_end and same_lanes(case)


def _pickable(case: Case) -> bool:
    rank = len(case.x.shape)
    return _along(case) and len(index_of(case).shape) == rank and 0 <= (case.axis or 0) < rank


def _pick(call: Call) -> Expression:
    index = keys.built((WHOLE,) * (call.case.axis or 0), ())
    return call.x.call("get(NDIndex)", index.call("addPickDim(NDArray)", call.arrays[0]))


def count(case: Case) -> int | None:
    """The one number of times that `repeat` is to repeat, if it is a plain integer."""
    entry = case.key[0]
    if isinstance(entry, Array) and (entry.place, entry.shape) == ("python", ()):
        return int(contents(entry)) if entry.dtype == "int64" else None
    return entry if isinstance(entry, int) else None


def _one_hot(call: Call) -> Expression:
    return call.x.call("oneHot(int)", _int(call.case.sizes[0]))


def _one_hot_select(call: Call) -> Expression:
    depth, dtype = _int(call.case.x.shape[0]), data_type(call.case.x.dtype)
    return (
        call.arrays[0].call("oneHot(int, DataType)", depth, dtype).call("matMul(NDArray)", call.x)
    )


TABLE = (
    Spelling(
        "getitem",
        "get(String)",
        lambda c: keys.read(c.x, c.case.key, *c.arrays),
        lambda case: bool(case.key),
    ),
    Spelling(
        "getitem",
        "get(builders)",
        lambda c: c.x.call("get(NDIndex)", keys.built(c.case.key, c.arrays)),
        lambda case: keys.buildable(case.key),
    ),
    Spelling("getitem", "get(NDArray)", lambda c: c.x.call("get(NDArray)", *c.arrays), _one_array),
    Spelling("getitem", "get(long...)", lambda c: c.x.call("get(long...)", _longs(c)), _integers),
    Spelling(
        "getitem",
        "get(NDManager, long...)",
        lambda c: c.x.call("get(NDManager, long...)", Name("manager"), _longs(c)),
        _integers,
    ),
    Spelling(
        "getitem",
        "booleanMask",
        lambda c: c.x.call("booleanMask(NDArray, int)", c.arrays[0], _int(len(c.case.key) - 1)),
        _trailing_mask,
    ),
    Spelling(
        "setitem",
        "set(String)",
        lambda c: _set(c, keys.from_string(c.case.key, c.arrays)),
        lambda case: bool(case.key),
        in_place=True,
    ),
    Spelling(
        "setitem",
        "set(builders)",
        lambda c: _set(c, keys.built(c.case.key, c.arrays)),
        lambda case: keys.buildable(case.key),
        in_place=True,
    ),
    Spelling(
        "setitem",
        "set(NDArray, Number)",
        lambda c: c.x.call("set(NDArray, Number)", *c.arrays, c.value),
        lambda case: _one_array(case) and _number(case),
        in_place=True,
    ),
    Spelling(
        "setitem",
        "setScalar",
        lambda c: c.x.call("setScalar(NDIndex, Number)", keys.built(c.case.key, ()), c.value),
        lambda case: _integers(case) and len(case.key) == len(case.x.shape) and _number(case),
        in_place=True,
    ),
    Spelling("take", "take", lambda c: c.x.call("take(NDArray)", *c.arrays), _flat),
    Spelling(
        "put",
        "put",
        lambda c: c.x.call("put(NDArray, NDArray)", *c.arrays, c.value),
        lambda case: _flat(case) and _value_fits(case),
    ),
    Spelling(
        "take_along_axis",
        "gather",
        lambda c: c.x.call("gather(NDArray, int)", *c.arrays, _int(c.case.axis)),
        _along,
    ),
    Spelling("take_along_axis", "addPickDim", _pick, _pickable),
    Spelling(
        "put_along_axis",
        "scatter",
        lambda c: c.x.call("scatter(NDArray, NDArray, int)", *c.arrays, c.value, _int(c.case.axis)),
        lambda case: _along(case) and _value_fits(case),
    ),
    Spelling(
        "gather_nd", "gatherNd", lambda c: c.x.call("gatherNd(NDArray)", *c.arrays), _one_array
    ),
    Spelling("nonzero", "nonzero", lambda c: c.x.call("nonzero()")),
    Spelling(
        "masked_select",
        "booleanMask",
        lambda c: c.x.call("booleanMask(NDArray)", *c.arrays),
        lambda case: _one_array(case) and index_of(case).shape == case.x.shape,
    ),
    Spelling(
        "tile",
        "tile(long[])",
        lambda c: c.x.call("tile(long[])", numbers("long[]", c.case.sizes)),
        lambda case: len(case.sizes) >= len(case.x.shape),
    ),
    Spelling(
        "tile",
        "tile(long)",
        lambda c: c.x.call("tile(long)", keys.long(c.case.sizes[0])),
        lambda case: len(set(case.sizes)) == 1 and len(case.sizes) == max(len(case.x.shape), 1),
    ),
    Spelling(
        "repeat",
        "repeat(int, long)",
        lambda c: c.x.call("repeat(int, long)", _int(c.case.axis), keys.long(count(c.case))),
        lambda case: case.axis is not None and count(case) is not None,
    ),
    Spelling(
        "repeat",
        "repeat(long)",
        lambda c: c.x.call("repeat(long)", keys.long(count(c.case))),
        lambda case: len(case.x.shape) == 1 and case.axis in (None, 0) and count(case) is not None,
    ),
    Spelling("one_hot", "oneHot", _one_hot),
    Spelling(
        "one_hot_map",
        "oneHot.mul.add",
        lambda c: _one_hot(c).call("mul(Number)", _int(2)).call("add(Number)", _int(1)),
    ),
    Spelling(
        "one_hot_select",
        "oneHot.matMul",
        _one_hot_select,
        lambda case: _one_array(case) and bool(case.x.shape) and case.x.dtype != "bool",
    ),
)

BY_OP = {op: {s.name: s for s in TABLE if s.op == op} for op in {s.op for s in TABLE}}


def sayable(case: Case) -> bool:
    """What rules out every spelling: Java has no list or bool as an index, and DJL has no modes."""
    if case.mode or case.combine not in ("replace", "augment"):
        return False
    if case.combine == "augment" and case.op != "setitem":
        return False
    if case.op in ("one_hot", "one_hot_map") and abs(case.sizes[0]) >= 2**31:
        return False
    literals = [(role, array) for role, array in case.arrays() if array.place == "python"]
    return abs(case.axis or 0) < 2**31 and all(
        case.op == "repeat" if role == "index" else role == "value" and _java_has(array)
        for role, array in literals
    )


def _java_has(value: Array) -> bool:
    return not value.shape and value.dtype in ("bool", "int64", "float64")
