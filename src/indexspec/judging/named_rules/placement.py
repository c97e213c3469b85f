"""Rules that put the axes of the index arrays elsewhere in a selection."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from indexspec.judging.named_rules.form import Evaluate, Rule, as_if
from indexspec.model.case import Array, Case, Entry, Slice, ViewOf, basic_key
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import KINDS, Values
from indexspec.model.keys import as_read, indexed_length, is_mask, spans, underived
from indexspec.model.outcome import Permitted


def _position(entry: Entry) -> int | None:
    if isinstance(entry, Array) and not entry.shape and KINDS[entry.dtype] in "iu":
        return int(contents(entry))
    return entry if isinstance(entry, int) else None


def _integers_first(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    """An integer outside the arrays is a slice of one position, whose axis is then dropped."""
    arrays = [n for n, e in enumerate(case.key) if isinstance(e, Array) and (e.shape or is_mask(e))]
    key, dropped = list(case.key), []
    for slot, at in enumerate(
        map(_position, case.key) if arrays and case.operation.brackets else ()
    ):
        length = indexed_length(case, slot) or 0
        if at is not None and -length <= at < length and not arrays[0] < slot < arrays[-1]:
            key[slot] = Slice(at % length, at % length + 1)
            dropped.append(f"axis {spans(case)[slot].start}")
    if not dropped:
        return
    other = case.changed(key=tuple(key))
    origins = next(evaluate(underived(as_read(other)))).origins
    ones = tuple(n - len(origins) for n, origin in enumerate(origins) if origin in dropped)
    if case.value is not None:
        other = other.changed(value=_with_ones(case, ones))
    for answer in evaluate(other):
        if case.grad == "value" and isinstance(case.value, Array):
            answer.first.results = tuple(r.reshape(case.value.shape) for r in answer.results)
        elif not (case.writes or case.grad):
            answer.first.results = tuple(r.squeeze(ones) for r in answer.results)
        answer.origins = tuple(origin for origin in answer.origins if origin not in dropped)
        yield answer


def _with_ones(case: Case, axes: tuple[int, ...]) -> Array:
    """The value with length 1 on each of these axes, counted from the end, that it reaches."""
    value: Any = case.value
    if isinstance(value, ViewOf):
        key: Any = basic_key(value.key)
        value = held(np.asarray(contents(case.x)[key]))
    values = contents(value)
    for axis in reversed(axes):
        values = np.expand_dims(values, axis) if values.ndim >= -axis else values
    return held(values, value.layout, value.place)


def _without_empty_ellipsis(case: Case) -> Iterator[Case]:
    if case.key.count("...") == 1 and not spans(case)[case.key.index("...")]:
        yield case.changed(key=tuple(entry for entry in case.key if entry != "..."))


RULES = {
    "integers-first": Rule(
        "the rule that integers apply before the index arrays, and play no part in placement",
        _integers_first,
    ),
    "empty-ellipsis-joins": as_if(
        "the rule that an ellipsis that stands for no axis does not separate index arrays",
        _without_empty_ellipsis,
        batched=True,
    ),
}
