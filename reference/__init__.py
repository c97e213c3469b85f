"""The executable reference: the specification in NumPy, one module for each chapter.

Every function returns a new array and leaves its arguments alone. A refusal subclasses `Refusal`
and the exception that NumPy raises there, and names its clause in `.clause`. `choices` maps a
clause's id to one of its choices, as in `{"bounds.read": "clamp"}`.
"""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast, get_args

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import FlatView, case_of
from indexspec.model.clauses import CHOICES as _OFFERED
from indexspec.model.contents import held
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError, Refusal, unknown
from indexspec.model.operations import OPERATIONS, BoundsMode, Combine, PlainOp
from indexspec.model.stored import require_settings
from indexspec.reference import keys, results, selection, tiling, writes
from indexspec.reference.cases import evaluate
from indexspec.reference.one_hot import encode, mapped, select
from indexspec.reference.positions import Selection, within_limits
from indexspec.reference.trace import Trace

__all__ = [
    "CHOICES",
    "Refusal",
    "Undefined",
    "apply",
    "gather_nd",
    "getitem",
    "masked_fill",
    "masked_scatter",
    "masked_select",
    "nonzero",
    "oindex",
    "oindex_set",
    "one_hot",
    "one_hot_map",
    "one_hot_select",
    "put",
    "put_along_axis",
    "repeat",
    "roll",
    "scatter_nd",
    "setitem",
    "take",
    "take_along_axis",
    "tile",
    "vindex",
    "vindex_set",
]

# Each clause that offers choices, with its default first.
CHOICES: Mapping[str, tuple[str, ...]] = dict(_OFFERED)
Choices = Mapping[str, str] | None

_COMBINES: dict[str | None, Combine] = {
    None: "replace",
    "add": "accumulate",
    "multiply": "multiply",
    "min": "min",
    "max": "max",
    "mean": "mean",
}


class Undefined(ValueError):
    """The specification requires nothing of this call, so there is no answer to expect."""


def getitem(
    x: Any,
    key: Any,
    *,
    float_index: str = "reject",
    mode: str | None = None,
    choices: Choices = None,
) -> Values:
    """`x[key]`, as a 0-d array when it is one element.

    `float_index` is what a float array means: "reject", "mask", "integer" or "flat-take".
    """
    x, mode = np.asarray(x), _mode(mode, "fill")
    with _tracing(choices, float_index) as trace:
        return results.read(x, keys.locate(x.shape, key, trace, False, mode), trace)


def setitem(
    x: Any,
    key: Any,
    value: Any,
    *,
    float_index: str = "reject",
    reduce: str | None = None,
    include_self: bool = True,
    mode: str | None = None,
    choices: Choices = None,
) -> Values:
    """What `x` would be after `x[key] = value`. Of writes to one position, the last stays.

    With `reduce`, they are all joined instead: by "add", "multiply", "min", "max" or "mean".
    """
    x, mode = _target(x), _mode(mode, "drop")
    with _tracing(choices, float_index) as trace:
        selected = keys.locate(x.shape, key, trace, True, mode)
        return _written(x, selected, value, trace, reduce, include_self)


def oindex(x: Any, key: Any, *, choices: Choices = None) -> Values:
    """`x.oindex[key]`, where each index array acts on its own axis."""
    x = np.asarray(x)
    with _tracing(choices) as trace:
        return results.read(x, keys.locate(x.shape, key, trace, indexer="oindex"), trace)


def oindex_set(x: Any, key: Any, value: Any, *, choices: Choices = None) -> Values:
    """What `x` would be after `x.oindex[key] = value`."""
    x = _target(x)
    with _tracing(choices) as trace:
        selected = keys.locate(x.shape, key, trace, True, indexer="oindex")
        return _written(x, selected, value, trace, None, True)


def vindex(x: Any, key: Any, *, choices: Choices = None) -> Values:
    """`x.vindex[key]`, where the index arrays are paired and their axes come first."""
    x = np.asarray(x)
    with _tracing(choices) as trace:
        return results.read(x, keys.locate(x.shape, key, trace, indexer="vindex"), trace)


def vindex_set(x: Any, key: Any, value: Any, *, choices: Choices = None) -> Values:
    """What `x` would be after `x.vindex[key] = value`."""
    x = _target(x)
    with _tracing(choices) as trace:
        selected = keys.locate(x.shape, key, trace, True, indexer="vindex")
        return _written(x, selected, value, trace, None, True)


def take(
    x: Any,
    indices: Any,
    axis: int | None = None,
    *,
    mode: str | None = None,
    choices: Choices = None,
) -> Values:
    """The elements at `indices` along `axis`, or of the flattened array."""
    x, mode = np.asarray(x), _mode(mode, "fill", "wrap", "clip")
    with _tracing(choices) as trace:
        return results.read(x, selection.take(x.shape, indices, axis, trace, False, mode), trace)


def put(
    x: Any,
    indices: Any,
    value: Any,
    axis: int | None = None,
    *,
    reduce: str | None = None,
    include_self: bool = True,
    mode: str | None = None,
    choices: Choices = None,
) -> Values:
    """`x` with `value` written where `take` reads."""
    x, mode = _target(x), _mode(mode, "drop", "wrap", "clip")
    with _tracing(choices) as trace:
        selected = selection.take(x.shape, indices, axis, trace, True, mode)
        return _written(x, selected, value, trace, reduce, include_self)


def take_along_axis(
    x: Any, indices: Any, axis: int | None = -1, *, mode: str | None = None, choices: Choices = None
) -> Values:
    """For each lane along `axis`, the elements at that lane's own indices."""
    x, mode = np.asarray(x), _mode(mode, "fill", "wrap", "clip")
    with _tracing(choices) as trace:
        selected = selection.take_along_axis(x.shape, indices, axis, trace, False, mode)
        return results.read(x, selected, trace)


def put_along_axis(
    x: Any,
    indices: Any,
    value: Any,
    axis: int | None = -1,
    *,
    reduce: str | None = None,
    include_self: bool = True,
    mode: str | None = None,
    choices: Choices = None,
) -> Values:
    """`x` with `value` written where `take_along_axis` reads."""
    x, mode = _target(x), _mode(mode, "drop", "wrap", "clip")
    with _tracing(choices) as trace:
        selected = selection.take_along_axis(x.shape, indices, axis, trace, True, mode)
        return _written(x, selected, value, trace, reduce, include_self)


def gather_nd(x: Any, indices: Any, *, choices: Choices = None) -> Values:
    """`x[tuple(indices)]`: the first axis of `indices` runs over the first axes of `x`."""
    x = np.asarray(x)
    with _tracing(choices) as trace:
        return results.read(x, selection.gather_nd(x.shape, indices, trace, False), trace)


def scatter_nd(
    x: Any,
    indices: Any,
    value: Any,
    *,
    reduce: str | None = None,
    include_self: bool = True,
    choices: Choices = None,
) -> Values:
    """`x` with `value` written where `gather_nd` reads."""
    x = _target(x)
    with _tracing(choices) as trace:
        selected = selection.gather_nd(x.shape, indices, trace, True)
        return _written(x, selected, value, trace, reduce, include_self)


def nonzero(x: Any, *, choices: Choices = None) -> Values:
    """The coordinates of each element that is not zero, one to a row."""
    with _tracing(choices) as trace:
        return selection.nonzero(np.asarray(x), trace)


def masked_select(x: Any, mask: Any, *, choices: Choices = None) -> Values:
    """The elements under a mask that broadcasts against `x`, as a vector."""
    x = np.asarray(x)
    with _tracing(choices) as trace:
        selected = selection.masked(x.shape, mask, selection.MASKED_SELECT, trace)
        return results.read(x, selected, trace)


def masked_fill(x: Any, mask: Any, value: Any, *, choices: Choices = None) -> Values:
    """`x` with one value under a mask that broadcasts to it."""
    x = _target(x)
    with _tracing(choices) as trace:
        selected = selection.masked(x.shape, mask, selection.MASKED_FILL, trace)
        return _written(x, selected, value, trace, arrange=selection.one_value)


def masked_scatter(x: Any, mask: Any, value: Any, *, choices: Choices = None) -> Values:
    """`x` with the elements of `value`, in order, under a mask that broadcasts to it."""
    x = _target(x)
    with _tracing(choices) as trace:
        selected = selection.masked(x.shape, mask, selection.MASKED_SCATTER, trace)
        return _written(x, selected, value, trace, arrange=selection.in_order)


def tile(x: Any, reps: int | Sequence[int], *, choices: Choices = None) -> Values:
    """The whole of `x`, repeated `reps` times along each axis."""
    x = np.asarray(x)
    with _tracing(choices) as trace:
        return results.read(x, tiling.tile(x.shape, reps, trace), trace)


def repeat(x: Any, repeats: Any, axis: int | None = None, *, choices: Choices = None) -> Values:
    """Each position along `axis`, or each element, repeated in its place."""
    x = np.asarray(x)
    with _tracing(choices) as trace:
        return results.read(x, tiling.repeat(x.shape, repeats, axis, trace), trace)


def roll(x: Any, shift: int, axis: int | None = None, *, choices: Choices = None) -> Values:
    """Each position along `axis`, or each element, moved `shift` places on and round the end."""
    x = np.asarray(x)
    with _tracing(choices) as trace:
        return results.read(x, tiling.roll(x.shape, shift, axis, trace), trace)


def one_hot(labels: Any, depth: int, *, choices: Choices = None) -> Values:
    """A last axis of length `depth`, with a one at each label."""
    with _tracing(choices) as trace:
        return encode(np.asarray(labels), depth, trace)


def one_hot_select(x: Any, labels: Any, *, choices: Choices = None) -> Values:
    """The rows of `x` that a product with the labels' one-hot encoding picks."""
    with _tracing(choices) as trace:
        return select(np.asarray(x), labels, trace)


def one_hot_map(labels: Any, depth: int, *, choices: Choices = None) -> Values:
    """`one_hot`, taken one slice at a time and stacked."""
    with _tracing(choices) as trace:
        return mapped(np.asarray(labels), depth, trace)


def apply(
    op: str,
    *arrays: Any,
    axis: int | None = None,
    sizes: Sequence[int] = (),
    mode: BoundsMode | None = None,
    reduce: str | None = None,
    choices: Choices = None,
    **settings: Any,
) -> Values:
    """A view, move, join, slice or supporting step by its name, as a new array.

    The arrays are x, then any indices, starts or arrays to join, and then any value. `sizes` is a
    new shape or an order of axes. The settings go by their names in the specification.
    """
    if op not in OPERATIONS or op in get_args(PlainOp) or op == "program":
        raise InputError(
            unknown("operation", op, OPERATIONS.keys() - {*get_args(PlainOp), "program"})
        )
    operation, operands = OPERATIONS[op], [held(np.asarray(array)) for array in arrays]
    least = 1 + (operation.index not in (None, "starts", "arrays")) + operation.has_value
    if len(arrays) < least or (arrays[least:] and operation.index in (None, "mask", "rows")):
        raise InputError(f"{op} takes {least} arrays, not {len(arrays)}")
    for name in settings.keys() - (names := [parameter.name for parameter in operation.parameters]):
        raise InputError(unknown(f"setting of {op}", name, names))
    if reduce not in _COMBINES:
        raise InputError(unknown("reduction", str(reduce), filter(None, _COMBINES)))
    value = operands.pop() if operation.has_value else None
    plain = {name: _plain(setting) for name, setting in settings.items()}
    options = _plain(sizes), mode, _COMBINES[reduce]
    call = FlatView(op, operands[0], tuple(operands[1:]), value, axis, *options)
    require_settings(call := replace(call, settings=operation.settings(**plain)))
    with _tracing(choices) as trace:
        answer = evaluate(case_of(call), trace)
    if answer.undefined:
        raise Undefined(f"the specification requires nothing of this {op}")
    if not answer.results:
        raise cast(Refusal, answer.refusal)
    return np.require(answer.results[0], requirements="W")


def _plain(setting: Any) -> Any:
    """With NumPy's integers as Python's, and a sequence as a tuple."""
    if isinstance(setting, str | None):
        return setting
    return tuple(map(operator.index, setting)) if np.iterable(setting) else operator.index(setting)


@contextmanager
def _tracing(choices: Choices, float_index: str = "reject") -> Iterator[Trace]:
    """Where the text leaves a call open and no choice says so, NumPy's answer is given."""
    chosen = {"coerce.float": float_index, **(choices or {})}
    for clause in chosen.keys() - CHOICES.keys():
        raise InputError(unknown("clause with choices", str(clause), CHOICES))
    yield (trace := Trace.choosing(chosen))
    if not trace.defined and (left := [c for c in trace.clauses if chosen.get(c) == "undefined"]):
        raise Undefined(f"under these choices, {left[0]} requires nothing here")


def _mode(mode: str | None, *others: str) -> str | None:
    if mode is not None and mode not in ("clamp", *others):
        raise InputError(unknown("mode", str(mode), ("clamp", *others)))
    return mode


def _target(x: Any) -> Values:
    target = np.asarray(x)
    within_limits(target.shape, None)
    return target


def _written(
    x: Values,
    selected: Selection,
    value: Any,
    trace: Trace,
    reduce: str | None = None,
    include_self: bool = True,
    arrange: writes.Arrange | None = None,
) -> Values:
    if reduce not in _COMBINES:
        raise InputError(unknown("reduction", str(reduce), filter(None, _COMBINES)))
    sent = writes.send(value, x.dtype, selected, trace, _COMBINES[reduce], arrange)
    return writes.store(x, sent, trace, include_self or reduce is None)
