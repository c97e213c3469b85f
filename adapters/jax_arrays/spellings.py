"""How jax spells each operation. `call.lib` is `jax`, and every write returns a new array."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from indexspec.adapters import numpy_moves
from indexspec.adapters import numpy_spellings as numpys
from indexspec.adapters.jax_arrays import lax
from indexspec.adapters.numpy_spellings import BY_NAME, KEYS, UFUNCS
from indexspec.adapters.rows import Parameter, Row, option, tables
from indexspec.adapters.spelling import (
    Call,
    Domain,
    Spelling,
    always,
    attribute,
    index_of,
    no_lists,
    same_dtype,
)
from indexspec.model.case import Array, Case
from indexspec.model.code import Code
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS
from indexspec.model.operations import METHODS, Combine, Mode, Op

# The specification's modes as `.at[]` names them: it counts from the end before it clips.
_AT_MODES = {None: None, "clamp": "clip", "fill": "fill", "drop": "drop"}


def _as_numpy(op: Op, name: str) -> Spelling:
    """A read that `jax.numpy` spells as NumPy does."""
    theirs = BY_NAME[op, name]
    return replace(
        theirs, call=lambda call: theirs.call(replace(call, lib=call.lib.numpy)), needs=()
    ).within(no_lists)


def _mode(case: Case) -> dict[str, str | None]:
    return {"mode": _AT_MODES[case.mode]} if case.mode else {}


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


def _function(theirs: Row, *parameters: Parameter, domain: Domain = always) -> Row:
    """NumPy's function in `jax.numpy`, which takes arrays and scalars, and no lists."""
    return replace(
        theirs,
        parameters=parameters or theirs.parameters,
        domain=lambda case: no_lists(case) and domain(case),
        module="numpy",
        in_place=False,
    )


def _shared(theirs: Row | Spelling) -> Row | Spelling:
    """What `jax.numpy` spells as NumPy does."""
    if isinstance(theirs, Row):
        theirs = replace(theirs, watched=False)
        if theirs.written is None:
            return _function(theirs, domain=theirs.domain or always)
        return replace(theirs, module="numpy", written=cast(Spelling, _shared(theirs.written)))
    return replace(
        theirs,
        call=lambda call: theirs.call(replace(call, lib=call.lib.numpy)),
        needs=tuple(f"numpy.{name}" for name in theirs.needs),
    ).within(no_lists)


def _apply(call: Call) -> Any:
    return call.x.at[call.key].apply(getattr(call.lib.numpy, call.case.settings["function"]))


def _modes(**words: Mode) -> Parameter:
    return replace(numpys.MODE, words={None: None, PROMISED: None, **words})


def _at_update(combine: Combine) -> Row:
    parameters = (*_AT, numpys.VALUES, replace(_WRITE_MODE, passed="only by keyword"), *PROMISES)
    written = _update("setitem", combine)
    return Row("setitem", METHODS[combine], parameters, module=AT, combine=combine, written=written)


# Stands for `x.at[key]` as a row's module. The parameters of its methods start with x and the key.
AT = "at"
PROMISED = "promise_in_bounds"
_AT = (Parameter("x", "x"), Parameter("key", "key"))
_READ_MODE = _modes(clip="clamp", fill="fill", drop="fill")
_WRITE_MODE = _modes(clip="clamp", drop="drop", fill="drop")
PROMISES = lax.PROMISES
_FILL_VALUE = option("fill_value", "other")
_INPLACE = Parameter("inplace", "in_place", True, "by keyword")
_TAKE_MODE = _modes(clip="clip", wrap="wrap", fill="fill")
_REDUCTIONS = {combine: _at_update(combine) for combine in UFUNCS}

TABLE, ROWS = tables(
    BY_NAME["getitem", "[]"],
    Row(
        "getitem",
        "get",
        (*_AT, replace(_READ_MODE, passed="only by keyword"), _FILL_VALUE, *PROMISES),
        module=AT,
        written=Spelling(
            "getitem",
            "at.get",
            lambda c: c.x.at[c.key].get(**_mode(c.case)),
            lambda case: case.mode in ("clamp", "fill"),
        ),
        adjust=lambda bound, _: bound if bound.mode else replace(bound, spelling="[]"),
    ),
    BY_NAME["gather_nd", "[]"],
    _at_update("replace"),
    *(_update(op, "replace") for op in KEYS if op not in ("setitem", "put_along_axis")),
    *_REDUCTIONS.values(),
    replace(_REDUCTIONS["multiply"], name="mul"),
    *(_update(op, combine) for op in KEYS if op != "setitem" for combine in UFUNCS),
    *lax.CALLS,
    _function(numpys.TAKE, *numpys.TAKE.parameters[:-1], _TAKE_MODE, _FILL_VALUE, *PROMISES),
    _function(numpys.TAKE_ALONG_AXIS, *numpys.TAKE_ALONG_AXIS.parameters, _READ_MODE),
    _function(
        numpys.PUT,
        *numpys.PUT.parameters[:-1],
        replace(_INPLACE, passed="only by keyword"),
        _modes(clip="clip", wrap="wrap"),
        domain=_puts,
    ),
    _function(numpys.PUT_ALONG_AXIS, *numpys.PUT_ALONG_AXIS.parameters, _INPLACE, _WRITE_MODE),
    _function(numpys.ARGWHERE),
    replace(numpys.NONZERO, module="numpy", written=_as_numpy("nonzero", "nonzero+stack")),
    _as_numpy("masked_select", "extract"),
    Spelling(
        "masked_select",
        "compress",
        lambda c: c.lib.numpy.compress(c.index, c.x),
        lambda case: len(case.x.shape) == 1 and BY_NAME["masked_select", "extract"].domain(case),
    ).within(no_lists),
    Spelling(
        "masked_fill", "where", lambda c: c.lib.numpy.where(c.index, c.value, c.x), _fills
    ).within(no_lists),
    Spelling(
        "masked_scatter",
        "place",
        lambda c: c.lib.numpy.place(c.x, c.index, c.value, inplace=False),
        BY_NAME["masked_scatter", "place"].domain,
    ).within(no_lists),
    _function(numpys.TILE),
    _function(numpys.REPEAT),
    _function(numpys.ROLL),
    Row(
        "one_hot",
        "one_hot",
        (Parameter("x", "x"), Parameter("num_classes", "size"), option("dtype", "other")),
        module="nn",
        written=Spelling("one_hot", "nn.one_hot", lambda c: c.lib.nn.one_hot(c.x, c.case.sizes[0])),
    ),
    *map(_shared, (*numpy_moves.SHARED, *numpy_moves.OPERATOR_SPELLINGS)),
    _function(
        replace(numpy_moves.FILL_DIAGONAL, watched=False),
        *numpy_moves.FILL_DIAGONAL.parameters,
        replace(_INPLACE, passed="only by keyword"),
        domain=numpy_moves.FILL_DIAGONAL.domain or always,
    ),
    Spelling("bitcast", "view", lambda c: c.x.view(c.case.settings["dtype"])),
    Spelling("apply_at", "at.apply", _apply),
    Spelling(
        "nonzero_sized",
        "argwhere",
        lambda c: c.lib.numpy.argwhere(
            c.x, size=c.case.settings["size"], fill_value=c.case.settings["fill"]
        ),
    ),
    Spelling("one_hot_select", "nn.one_hot+matmul", _one_hot_select),
    Spelling("one_hot_map", "nn.one_hot+vmap", _one_hot_map),
)


def table(jax: Any) -> list[Spelling]:
    """The spellings that this release has."""
    return [
        spelling
        for spelling in TABLE
        if all(attribute(jax, path) is not None for path in spelling.needs)
    ]
