"""What each kind of object means as an index."""

import operator
from collections.abc import Mapping
from types import EllipsisType
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from indexspec.model.dtypes import Values, kind
from indexspec.model.errors import Refusal
from indexspec.reference.trace import IndexRefusal, Trace, TypeRefusal, ValueRefusal

# An array here is a mask (bool) or positions (any integer dtype).
Coerced: TypeAlias = int | slice | EllipsisType | Values | None


def is_mask(entry: Coerced) -> TypeGuard[Values]:
    return isinstance(entry, np.ndarray) and entry.dtype.kind == "b"


def axes_consumed(entry: Coerced) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if is_mask(entry) else 1


def entry(given: Any, trace: Trace) -> Coerced:
    if given is None or given is Ellipsis or type(given) in (int, slice):
        return given  # type: ignore[no-any-return]
    if isinstance(given, bool | np.bool_):
        trace.apply("coerce.bool")
        return np.asarray(given)
    if not isinstance(given, np.ndarray):
        if _is_foreign_array(given):
            return entry(np.asarray(given), trace)
        return _not_an_array(given, trace, IndexRefusal)
    match kind(given.dtype):
        case "b":
            if not given.ndim:
                trace.apply("coerce.zero-d-bool")
            return given
        case "u" if _is_byte_mask(given, trace):
            return entry(np.asarray(given != 0), trace)
        case "f":
            return _floats(given, trace, IndexRefusal, in_key=True)
    return _integers(given, trace, IndexRefusal)


def positions(given: Any, trace: Trace, refusal: type[Refusal]) -> Values:
    """The index of a selection function, which is never a mask."""
    if isinstance(given, bool | np.bool_) or _is_foreign_array(given):
        given = np.asarray(given)
    elif not isinstance(given, np.ndarray):
        given = given if type(given) is int else _not_an_array(given, trace, refusal)
        if isinstance(given, int):
            return np.array(min(max(given, -(2**63)), 2**63 - 1), np.int64)
    match kind(given.dtype):
        case "b":
            if refusal is not TypeRefusal or trace.choose("coerce.take-bool") == "reject":
                raise refusal("coerce.take-bool", "booleans are not positions")
            return np.asarray(given, np.int64)
        case "f":
            return _floats(given, trace, refusal, in_key=False)
    return _integers(given, trace, refusal)


def _is_foreign_array(given: Any) -> bool:
    return hasattr(given, "__array__") and not isinstance(given, np.ndarray | np.generic)


def _not_an_array(given: Any, trace: Trace, refusal: type[Refusal]) -> int | Values:
    if hasattr(given, "__index__"):
        trace.apply("coerce.index-protocol")
        return operator.index(given)
    return _listed(given, trace, refusal)


def _integers(given: Values, trace: Trace, refusal: type[Refusal]) -> Values:
    if given.dtype.kind not in "iu":
        raise _other(f"an array of {given.dtype}", refusal)
    if not given.ndim:
        trace.apply("coerce.zero-d")
    if given.dtype.kind == "i" and given.itemsize == 4:
        trace.apply("coerce.int32")
    elif given.dtype.kind == "u" or given.itemsize < 4:
        trace.apply("coerce.int-dtype")
    return given


def _is_byte_mask(given: Values, trace: Trace) -> bool:
    return given.itemsize == 1 and trace.choose("coerce.uint8") == "mask"


def _floats(given: Values, trace: Trace, refusal: type[Refusal], in_key: bool) -> Values:
    meaning = trace.choose("coerce.float")
    if meaning == "mask" and in_key:
        return np.asarray(given != 0)
    if meaning not in ("integer", "flat-take"):
        raise refusal("coerce.float", f"an array of {given.dtype} is not an index")
    wide = given.astype(np.float64)
    if not np.isfinite(wide).all():
        raise refusal("coerce.float", "a NaN or an infinity is not a position")
    # No float is the greatest int64, so that end cannot be clipped to.
    above = wide >= 2.0**63
    return np.where(above, 2**63 - 1, np.where(above, 0, wide).clip(-(2.0**63)).astype(np.int64))


def is_flat_take(key: tuple[Any, ...], trace: Trace) -> bool:
    """Whether the key is a float array that indexes the flattened source."""
    if trace.choices.get("coerce.float") != "flat-take":
        return False
    arrays = [item for item in key if isinstance(item, np.ndarray) or _is_foreign_array(item)]
    floats = [kind(np.asarray(array).dtype) == "f" for array in arrays]
    if any(floats) and len(key) > 1:
        raise IndexRefusal("coerce.float", "a flat take has no other entry beside it")
    return any(floats)


def _refuse_python_floats(array: Values, refusal: type[Refusal]) -> None:
    if kind(array.dtype) == "f":
        raise refusal("coerce.python-float", "a float, alone or in a list, is not an index")


def _listed(given: Any, trace: Trace, refusal: type[Refusal]) -> Values:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueRefusal("coerce.list", "the rows of an index list differ in length") from None
    if array.ndim:
        trace.apply("coerce.list")
    if not array.size:
        trace.apply("coerce.empty-list")
        return np.zeros(array.shape, np.int64)
    _refuse_python_floats(array, refusal)
    if kind(array.dtype) not in "biu":
        raise _other(f"this {type(given).__name__}", refusal)
    return array


def _other(what: str, refusal: type[Refusal]) -> Refusal:
    return refusal("coerce.other", f"{what} is not an index")


def slice_bound(given: Any, trace: Trace) -> int | None:
    if given is None or type(given) is int:
        return given
    trace.apply("coerce.slice-bound")
    try:
        return operator.index(given)
    except TypeError:
        raise TypeRefusal("coerce.slice-bound", "a slice takes only integers and None") from None


def arguments(scalars: Mapping[str, str], trace: Trace) -> None:
    """Integers of other types than Python's, by the argument that they stand in."""
    for argument, scalar in scalars.items():
        if argument == "key":
            trace.apply("coerce.index-protocol")
        elif scalar == "index":
            trace.may_refuse(TypeRefusal("coerce.argument", "an argument has only __index__"))
        else:
            trace.apply("coerce.argument")
