"""A program's calls of jax, bound by the rows of its adapter."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

from indexspec.adapters.jax_arrays.spellings import AT, PROMISED, PROMISES, ROWS
from indexspec.adapters.rows import Row
from indexspec.model.operations import GETITEM, SETITEM, Op
from indexspec.watch.calls import (
    TRACED,
    Door,
    ProgramCall,
    Translate,
    Unchecked,
    bound_call,
    row_doors,
    subscript,
)

_PROMISES = {parameter.name for parameter in PROMISES}
_PROMISE = "a promise about the indices, which the program may have broken"


def doors(jax: Any, concrete: type, at: type) -> Iterator[Door]:
    """`concrete` is the class of arrays that have values, and `at` that of `x.at[key]`."""
    brackets: dict[str, Translate] = {"__getitem__": partial(subscript, GETITEM.name, "[]")}
    functions = [row for row in ROWS if row.module != AT]
    yield from row_doors(functions, _translate, jax, concrete, brackets)
    yield jax.core.Tracer, brackets
    uncovered = dict.fromkeys(("subtract", "divide", "power", "apply"), _uncovered)
    yield at, uncovered | {row.name: partial(_through_at, row) for row in ROWS if row.module == AT}
    if hasattr(jax, "new_ref"):
        reads, writes = partial(_through_ref, GETITEM.name), partial(_through_ref, SETITEM.name)
        yield jax.Ref, {"__getitem__": reads, "__setitem__": writes}


def _translate(row: Row, /, *args: Any, **kwargs: Any) -> ProgramCall | None:
    call = bound_call(row, args, kwargs, understood=(*_PROMISES, "dtype"))
    if call and (_PROMISES & call.others.keys() or call.arguments.get("mode") == PROMISED):
        call.doubt = _PROMISE
    return call


def _through_at(row: Row, at: Any, /, *args: Any, **kwargs: Any) -> ProgramCall | None:
    return _translate(row, at.array, at.index, *args, **kwargs)


def _uncovered(*args: Any, **kwargs: Any) -> ProgramCall:
    raise Unchecked("an update that the specification does not cover, such as divide")


def _through_ref(op: Op, ref: Any, key: Any, value: Any = None) -> ProgramCall:
    """Under a trace, even a read of the whole Ref would become part of the program."""
    if not import_module("jax._src.core").trace_state_clean():
        raise Unchecked(TRACED)
    after = None if value is None else lambda: ref[...]
    return subscript(op, "ref", ref[...], key, value=value, result=after)
