"""How jax spells each operation. `call.lib` is `jax`, and every write returns a new array."""

from dataclasses import replace
from typing import Any

import numpy as np

from indexspec.adapters.jax_arrays import lax
from indexspec.adapters.numpy_spellings import BY_NAME, KEYS, UFUNCS
from indexspec.adapters.spelling import Call, Spelling, index_of, no_lists, same_dtype
from indexspec.model.case import Array, Case
from indexspec.model.code import Code
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS
from indexspec.model.notation.syntax import METHODS
from indexspec.model.operations import Combine, Op

# The specification's modes as `.at[]` names them: it counts from the end before it clips.
_AT_MODES = {None: None, "clamp": "clip", "fill": "fill", "drop": "drop"}


def _as_numpy(op: Op, name: str) -> Spelling:
    """A read that `jax.numpy` spells as NumPy does."""
    theirs = BY_NAME[op, name]
    return replace(theirs, call=lambda call: theirs.call(replace(call, lib=call.lib.numpy)))


def _mode(case: Case) -> dict[str, str | None]:
    return {"mode": _AT_MODES.get(case.mode, case.mode)} if case.mode else {}


def _update(op: Op, combine: Combine) -> Spelling:
    (key, domain), method = KEYS[op], METHODS[combine]

    def takes(case: Case) -> bool:
        # A product's derivative is documented for unique indices alone.
        derivable = not (case.grad and combine == "multiply")
        return case.mode in _AT_MODES and derivable and domain(case)

    return Spelling(
        op,
        f"at.{method}",
        lambda c: getattr(c.x.at[key(c, c.lib.numpy)], method)(c.value, **_mode(c.case)),
        takes,
        combines=(combine,),
    )


def _puts(case: Case) -> bool:
    """Unlike `.at[]`, `put` is documented to clip a stray index when it is given no mode."""
    index, size = contents(index_of(case)), case.x.size
    integers = KINDS[index_of(case).dtype] in "iu" and index.size
    strays = integers and not -size <= int(index.min()) <= int(index.max()) < size
    return BY_NAME["put", "put"].domain(case) and not (strays and case.mode is None)


def _fills(case: Case) -> bool:
    """`where` promotes dtypes and broadcasts every way, which a write does not."""
    mask, value = index_of(case), case.value
    if mask.dtype != "bool" or not isinstance(value, Array):
        return False
    try:
        fits = np.broadcast_shapes(mask.shape, case.x.shape) == case.x.shape
    except ValueError:
        fits = True
    if value.place == "python":
        return fits and KINDS[value.dtype] == KINDS[case.x.dtype].replace("u", "i")
    return fits and same_dtype(case)


def _one_hot_select(call: Call) -> Any:
    rows = call.lib.nn.one_hot(call.index, call.case.x.shape[0], dtype=call.x.dtype)
    # The default precision on a GPU rounds the factors.
    return call.lib.numpy.matmul(rows, call.x, precision="highest")


def _one_hot_map(call: Call) -> Any:
    rows = call.lib.nn.one_hot(call.x, call.case.sizes[0])
    function = Code("lambda v: 2 * v + 1") if isinstance(rows, Code) else lambda v: 2 * v + 1
    return call.lib.vmap(function)(rows.ravel()).reshape(rows.shape)


_FUNCTIONS = (
    replace(_as_numpy("take", "take"), domain=lambda case: case.mode not in ("clamp", "drop")),
    Spelling(
        "take_along_axis",
        "take_along_axis",
        lambda c: c.lib.numpy.take_along_axis(c.x, c.index, axis=c.case.axis, **_mode(c.case)),
        lambda case: case.mode in _AT_MODES,
    ),
    Spelling(
        "put",
        "put",
        lambda c: c.lib.numpy.put(c.x, c.index, c.value, inplace=False, **_mode(c.case)),
        _puts,
    ),
    Spelling(
        "put_along_axis",
        "put_along_axis",
        lambda c: c.lib.numpy.put_along_axis(
            c.x, c.index, c.value, axis=c.case.axis, inplace=False, **_mode(c.case)
        ),
        lambda case: case.combine == "replace" and case.mode in _AT_MODES,
    ),
    _as_numpy("nonzero", "argwhere"),
    _as_numpy("nonzero", "nonzero+stack"),
    _as_numpy("masked_select", "extract"),
    Spelling(
        "masked_select",
        "compress",
        lambda c: c.lib.numpy.compress(c.index, c.x),
        lambda case: len(case.x.shape) == 1 and BY_NAME["masked_select", "extract"].domain(case),
    ),
    Spelling("masked_fill", "where", lambda c: c.lib.numpy.where(c.index, c.value, c.x), _fills),
    Spelling(
        "masked_scatter",
        "place",
        lambda c: c.lib.numpy.place(c.x, c.index, c.value, inplace=False),
        BY_NAME["masked_scatter", "place"].domain,
    ),
    _as_numpy("tile", "tile"),
    _as_numpy("repeat", "repeat"),
)


def table(jax: Any) -> list[Spelling]:
    """The spellings that this release has."""
    has = {"put_along_axis": hasattr(jax.numpy, "put_along_axis"), "ref": hasattr(jax, "new_ref")}
    return [spelling for spelling in TABLE if has.get(spelling.name, True)]


TABLE = (
    BY_NAME["getitem", "[]"],
    Spelling(
        "getitem",
        "at.get",
        lambda c: c.x.at[c.key].get(**_mode(c.case)),
        lambda case: case.mode in ("clamp", "fill"),
    ),
    BY_NAME["gather_nd", "[]"],
    *(_update(op, "replace") for op in KEYS if op != "put_along_axis"),
    *(_update(op, combine) for op in KEYS for combine in UFUNCS),
    *lax.TABLE,
    # jax.numpy's functions take arrays and scalars, and no lists.
    *(spelling.within(no_lists) for spelling in _FUNCTIONS),
    Spelling("one_hot", "nn.one_hot", lambda c: c.lib.nn.one_hot(c.x, c.case.sizes[0])),
    Spelling("one_hot_select", "nn.one_hot+matmul", _one_hot_select),
    Spelling("one_hot_map", "nn.one_hot+vmap", _one_hot_map),
)
