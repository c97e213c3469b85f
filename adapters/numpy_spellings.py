"""How NumPy, and modules like it, spell each operation."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from indexspec.adapters.rows import Parameter, Row, tables
from indexspec.adapters.spelling import (
    BRACKETS,
    Call,
    Domain,
    Spelling,
    always,
    has_axis,
    index_of,
    no_mode,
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
    return case.axis is None and value_shape(case) in ((), index_of(case).shape)


def _array_index(case: Case) -> bool:
    return index_of(case).place != "python"


def _fitting_mask(case: Case) -> bool:
    return index_of(case).dtype == "bool" and index_of(case).shape == case.x.shape


def _valid_labels(labels: Array, depth: int) -> bool:
    """NumPy has no one-hot function, and its idiom says nothing of labels out of range."""
    values = contents(labels)
    return not values.size or 0 <= int(values.min()) <= int(values.max()) < depth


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
KEYS: dict[Op, tuple[Callable[[Call, Any], Any], Domain]] = {
    "setitem": (lambda call, _: call.key, always),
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
        needs=(f"{ufunc}.at", "arange") if key is lanes_key else (f"{ufunc}.at",),
    )


def _take_into(case: Case) -> Callable[[Call], Any]:
    options = {"axis": case.axis, **({"mode": case.mode} if case.mode else {})}

    def take(call: Call) -> Any:
        out = let("out", call.lib.zeros((*taken_shape(case), 2), call.x.dtype)[..., 1])
        do(call.lib.take(call.x, call.index, out=out, **options))
        return out

    return take


def _has_shape(case: Case) -> bool:
    return (
        case.mode in MODE.words.values()
        and (has_axis(case) or case.axis is None)
        and not case.transforms
    )


def _vectors(case: Case) -> bool:
    """`ix_` takes a vector for each of the first axes, and holds no mask to its axis's length."""
    lengths = zip(case.key, case.x.shape, strict=False)
    fits = all(not is_mask(entry) or getattr(entry, "shape", ()) == (n,) for entry, n in lengths)
    vectors = [isinstance(entry, Array) and len(entry.shape) == 1 for entry in case.key]
    return fits and bool(vectors) and all(vectors) and case.mode is None


def _assign_mesh(call: Call) -> None:
    call.x[call.lib.ix_(*call.entries)] = call.value


def _read(op: Op, name: str, call: Callable[[Call], Any], domain: Domain, *needs: str) -> Spelling:
    return Spelling(op, name, call, domain, needs=needs)


def _write(op: Op, name: str, call: Callable[[Call], Any], domain: Domain, *needs: str) -> Spelling:
    return Spelling(op, name, call, domain, in_place=True, combines=("replace",), needs=needs)


def _ufunc_at(combine: Combine) -> Row:
    parameters = (A, Parameter("indices", "key"), Parameter("b", "value"))
    name = f"{UFUNCS[combine]}.at"
    return Row("setitem", name, parameters, always, in_place=True, combine=combine)


A, ARR = Parameter("a", "x"), Parameter("arr", "x")
INDICES, VALUES = Parameter("indices", "index"), Parameter("values", "value")
AXIS = Parameter("axis", "axis", None, "by keyword")
_MODES = {None: None, "raise": None, "wrap": "wrap", "clip": "clip"}
MODE = Parameter("mode", "mode", None, "by keyword", omit_default=True, words=_MODES)

TAKE = Row("take", "take", (A, INDICES, AXIS, Parameter("out", "other", None), MODE), always)
TAKE_ALONG_AXIS = Row(
    "take_along_axis", "take_along_axis", (ARR, INDICES, replace(AXIS, default=-1)), _array_index
)
_IND = Parameter("ind", "index", alias="indices")
_CYCLED = Parameter("v", "value", alias="values", leniency="cycled")
PUT = Row("put", "put", (A, _IND, _CYCLED, MODE), _flat_put, in_place=True)
PUT_ALONG_AXIS = Row(
    "put_along_axis",
    "put_along_axis",
    (ARR, INDICES, VALUES, Parameter("axis", "axis", passed="by keyword")),
    _array_index,
    in_place=True,
)
ARGWHERE = Row("nonzero", "argwhere", (A,), always)
NONZERO = Row(
    "nonzero",
    "nonzero",
    (A,),
    written=_read(
        "nonzero",
        "nonzero+stack",
        lambda c: c.lib.stack(c.lib.nonzero(c.x), axis=-1),
        lambda case: bool(case.x.shape),
        "nonzero",
        "stack",
    ),
)
TILE = Row("tile", "tile", (Parameter("A", "x"), Parameter("reps", "sizes")), always)
REPEAT = Row("repeat", "repeat", (A, Parameter("repeats", "index"), AXIS), always)
ROLL = Row("roll", "roll", (A, Parameter("shift", "size"), replace(AXIS, role="axes")), always)

TABLE, ROWS = tables(
    *BRACKETS,
    _read("oindex", "ix_", lambda c: c.x[c.lib.ix_(*c.entries)], _vectors, "ix_"),
    _write("oindex_set", "ix_", _assign_mesh, _vectors, "ix_"),
    TAKE,
    TAKE_ALONG_AXIS,
    _read("gather_nd", "[]", lambda c: c.x[coordinates_key(c)], _has_coordinates),
    ARGWHERE,
    NONZERO,
    _read(
        "masked_select", "extract", lambda c: c.lib.extract(c.index, c.x), _fitting_mask, "extract"
    ),
    TILE,
    REPEAT,
    ROLL,
    _read(
        "one_hot",
        "eye+take",
        lambda c: _one_hot(c, c.x, c.case.sizes[0]),
        lambda case: case.sizes[0] <= 512 and _valid_labels(case.x, case.sizes[0]),
        "eye",
        "take",
    ),
    _read(
        "one_hot_select",
        "eye+take+matmul",
        lambda c: c.lib.matmul(_one_hot(c, c.index, c.case.x.shape[0], c.case.x.dtype), c.x),
        lambda case: case.x.shape[0] <= 512 and _valid_labels(index_of(case), case.x.shape[0]),
        "eye",
        "take",
        "matmul",
    ),
    PUT,
    _write("put", "[]", _assign_along, lambda case: no_mode(case) and _along_axis(case)),
    PUT_ALONG_AXIS,
    _write("scatter_nd", "[]", _assign_coordinates, _has_coordinates),
    _write(
        "masked_fill",
        "copyto",
        lambda c: c.lib.copyto(c.x, c.value, casting="unsafe", where=c.index),
        lambda case: index_of(case).dtype == "bool" and same_dtype(case),
        "copyto",
    ),
    _write(
        "masked_scatter",
        "place",
        lambda c: c.lib.place(c.x, c.index, c.value),
        lambda case: _fitting_mask(case) and same_dtype(case) and _enough_values(case),
        "place",
    ),
    *map(_ufunc_at, UFUNCS),
    *(_at(op, combine) for op in KEYS if op != "setitem" for combine in UFUNCS),
)
BY_NAME = {(spelling.op, spelling.name): spelling for spelling in TABLE}
# Few modules that are like NumPy have `out`.
NUMPY_ONLY = (
    BY_NAME["take", "take"]
    .varied("into a strided out", fit=_take_into, domain=_has_shape)
    .sampled(4),
)
