"""How NumPy, and modules like it, spell each operation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from indexspec.adapters.spelling import (
    BRACKETS,
    Call,
    Spelling,
    fitting,
    has_axis,
    index_of,
    same_dtype,
    same_lanes,
    taken_shape,
    value_shape,
)
from indexspec.model.case import Array, Case
from indexspec.model.code import do, let
from indexspec.model.contents import contents
from indexspec.model.keys import is_mask
from indexspec.model.operations import Combine, Op


def _take(call: Call) -> Any:
    mode = {"mode": call.case.mode} if call.case.mode else {}
    return call.lib.take(call.x, call.index, axis=call.case.axis, **mode)


def _put(call: Call) -> Any:
    mode = {"mode": call.case.mode} if call.case.mode else {}
    return call.lib.put(call.x, call.index, call.value, **mode)


def along_key(call: Call) -> tuple[Any, ...]:
    """The key that puts a function's index on its axis."""
    return (slice(None),) * ((call.case.axis or 0) % len(call.case.x.shape)) + (call.index,)


def _assign_along(call: Call) -> None:
    call.x[along_key(call)] = call.value


def coordinates_key(call: Call) -> tuple[Any, ...]:
    return tuple(call.index[row, ...] for row in range(index_of(call.case).shape[0]))


def _assign_coordinates(call: Call) -> None:
    call.x[coordinates_key(call)] = call.value


def _one_hot(call: Call, labels: Any, depth: int, dtype: str = "int64") -> Any:
    return call.lib.take(call.lib.eye(depth, dtype=dtype), labels, axis=0)


def _replaces(case: Case) -> bool:
    return case.combine == "replace" and case.mode is None


def _plain_positions(case: Case) -> bool:
    """Between square brackets other dtypes mean something else than they do to a function."""
    return index_of(case).dtype.startswith(("int", "uint"))


def _along_axis(case: Case) -> bool:
    return has_axis(case) and _plain_positions(case)


def _has_coordinates(case: Case) -> bool:
    index = index_of(case)
    return _plain_positions(case) and index.place != "python" and index.shape[:1] > (0,)


def _flat_put(case: Case) -> bool:
    """`put` cycles its values instead of broadcasting them, which agrees only in these shapes."""
    same = value_shape(case) in ((), index_of(case).shape)
    return case.axis is None and case.combine == "replace" and case.mode in _MODES and same


def _array_index(case: Case) -> bool:
    return index_of(case).place != "python" and case.mode is None


def _fitting_mask(case: Case) -> bool:
    return index_of(case).dtype == "bool" and index_of(case).shape == case.x.shape


def _valid_labels(labels: Array, depth: int) -> bool:
    """NumPy has no one-hot function, and its idiom says nothing of labels out of range."""
    values = contents(labels)
    return not values.size or 0 <= int(values.min()) <= int(values.max()) < depth


_MODES = (None, "wrap", "clip")
_Row = tuple[Op, str, Callable[[Call], Any], Callable[[Case], bool]]

# A spelling's name lists, with "+", the module attributes that it needs.
_READS: tuple[_Row, ...] = (
    ("take", "take", _take, lambda case: case.mode in _MODES),
    (
        "take_along_axis",
        "take_along_axis",
        lambda c: c.lib.take_along_axis(c.x, c.index, axis=c.case.axis),
        _array_index,
    ),
    ("gather_nd", "[]", lambda c: c.x[coordinates_key(c)], _has_coordinates),
    ("nonzero", "argwhere", lambda c: c.lib.argwhere(c.x), lambda case: True),
    (
        "nonzero",
        "nonzero+stack",
        lambda c: c.lib.stack(c.lib.nonzero(c.x), axis=-1),
        lambda case: bool(case.x.shape),
    ),
    ("masked_select", "extract", lambda c: c.lib.extract(c.index, c.x), _fitting_mask),
    ("tile", "tile", lambda c: c.lib.tile(c.x, c.case.sizes), lambda case: True),
    ("repeat", "repeat", lambda c: c.lib.repeat(c.x, c.index, axis=c.case.axis), lambda case: True),
    (
        "one_hot",
        "eye+take",
        lambda c: _one_hot(c, c.x, c.case.sizes[0]),
        lambda case: case.sizes[0] <= 512 and _valid_labels(case.x, case.sizes[0]),
    ),
    (
        "one_hot_select",
        "eye+take+matmul",
        lambda c: c.lib.matmul(_one_hot(c, c.index, c.case.x.shape[0], c.case.x.dtype), c.x),
        lambda case: case.x.shape[0] <= 512 and _valid_labels(index_of(case), case.x.shape[0]),
    ),
)
_WRITES: tuple[_Row, ...] = (
    ("put", "put", _put, _flat_put),
    ("put", "[]", _assign_along, lambda case: _replaces(case) and _along_axis(case)),
    (
        "put_along_axis",
        "put_along_axis",
        lambda c: c.lib.put_along_axis(c.x, c.index, c.value, axis=c.case.axis),
        lambda case: _replaces(case) and _array_index(case),
    ),
    (
        "scatter_nd",
        "[]",
        _assign_coordinates,
        lambda case: _replaces(case) and _has_coordinates(case),
    ),
    (
        "masked_fill",
        "copyto",
        lambda c: c.lib.copyto(c.x, c.value, casting="unsafe", where=c.index),
        lambda case: index_of(case).dtype == "bool" and same_dtype(case),
    ),
    (
        "masked_scatter",
        "place",
        lambda c: c.lib.place(c.x, c.index, c.value),
        lambda case: _fitting_mask(case) and same_dtype(case) and _enough_values(case),
    ),
)


def _enough_values(case: Case) -> bool:
    """`place` cycles values that are too few."""
    needed = int(np.count_nonzero(contents(index_of(case))))
    return isinstance(case.value, Array) and case.value.size >= needed


def lanes_key(call: Call, lib: Any) -> tuple[Any, ...]:
    """The key that gives each lane its own positions."""
    shape, axis = call.case.x.shape, (call.case.axis or 0) % len(call.case.x.shape)
    return tuple(
        call.index
        if other == axis
        else lib.arange(n).reshape((n,) + (1,) * (len(shape) - other - 1))
        for other, n in enumerate(shape)
    )


# For each write that a key can say: that key, from the call and NumPy's like, and for which cases.
KEYS: dict[Op, tuple[Callable[[Call, Any], Any], Callable[[Case], bool]]] = {
    "setitem": (lambda call, _: call.key, lambda case: True),
    "put": (lambda call, _: along_key(call), _along_axis),
    "put_along_axis": (lanes_key, lambda case: _along_axis(case) and same_lanes(case)),
    "scatter_nd": (lambda call, _: coordinates_key(call), _has_coordinates),
}
UFUNCS: dict[Combine, str] = {
    "accumulate": "add",
    "multiply": "multiply",
    "min": "minimum",
    "max": "maximum",
}


def _at(op: Op, combine: Combine) -> Spelling:
    (key, domain), ufunc = KEYS[op], UFUNCS[combine]
    return Spelling(
        op,
        f"{ufunc}.at",
        lambda c: getattr(c.lib, ufunc).at(c.x, key(c, c.lib), c.value),
        lambda case: case.mode is None and domain(case),
        in_place=True,
        combines=(combine,),
    )


def _take_into(case: Case) -> Callable[[Call], Any]:
    options = {"axis": case.axis, **({"mode": case.mode} if case.mode else {})}

    def take(call: Call) -> Any:
        out = let("out", call.lib.zeros((*taken_shape(case), 2), call.x.dtype)[..., 1])
        do(call.lib.take(call.x, call.index, out=out, **options))
        return out

    return take


def _has_shape(case: Case) -> bool:
    return case.mode in _MODES and (has_axis(case) or case.axis is None) and not case.transforms


def _vectors(case: Case) -> bool:
    """`ix_` takes a vector for each of the first axes, and holds no mask to its axis's length."""
    lengths = zip(case.key, case.x.shape, strict=False)
    fits = all(not is_mask(entry) or getattr(entry, "shape", ()) == (n,) for entry, n in lengths)
    vectors = [isinstance(entry, Array) and len(entry.shape) == 1 for entry in case.key]
    return fits and bool(vectors) and all(vectors) and case.mode is None


def _assign_mesh(call: Call) -> None:
    call.x[call.lib.ix_(*call.entries)] = call.value


TABLE = (
    *BRACKETS,
    Spelling("oindex", "ix_", lambda c: c.x[c.lib.ix_(*c.entries)], _vectors),
    Spelling("oindex_set", "ix_", _assign_mesh, _vectors, in_place=True, combines=("replace",)),
    *(Spelling(*row) for row in _READS),
    *(Spelling(*row, in_place=True) for row in _WRITES),
    *(_at(op, combine) for op in KEYS for combine in UFUNCS),
)
# Few modules that are like NumPy have `out`.
NUMPY_ONLY = (
    fitting("take", "take into a strided out", _take_into, _has_shape).as_variant().sampled(4),
)
BY_NAME = {(spelling.op, spelling.name): spelling for spelling in TABLE}
