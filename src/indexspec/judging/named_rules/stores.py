"""Rules that store something else than a write should."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.judging.named_rules.form import Evaluate, Rule, as_if
from indexspec.model.batches import whole
from indexspec.model.case import Array, Case, Made, ViewOf, one_call
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import NUMPY, Values, differing, flushed, kind
from indexspec.model.operations import Combine
from indexspec.model.outcome import Permitted


def _dropped(case: Case) -> Iterator[Case]:
    if case.writes and not case.grad:
        yield one_call("getitem", case.x, ("...",))


def _combining(words: str, combine: Combine, *instead_of: Combine) -> Rule:
    def cases(case: Case) -> Iterator[Case]:
        if case.writes and case.combine in instead_of:
            yield case.changed(combine=combine)

    return as_if(words, cases)


def _is_target(got: Values | None, case: Case) -> bool:
    """Whether a result is like x after a write."""
    alike = got is not None and (got.shape, got.dtype) == (case.x.shape, NUMPY[case.x.dtype])
    return alike and case.writes and not case.grad


def _overwritten_value(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    """Each position is sent what its source held before the write, or holds after it."""
    if got is None or not (_is_target(got, case) and isinstance(case.value, ViewOf)):
        return
    numbered = held(np.arange(case.x.size).reshape(case.x.shape))
    moves = next(evaluate(case.changed(x=numbered, combine="replace")))
    if moves.touched is None or not moves.results:
        return
    targets, sources = moves.first.candidates or (
        moves.touched,
        moves.results[0].reshape(-1)[moves.touched],
    )
    old, new = contents(case.x).reshape(-1), got.reshape(-1)
    for answer in (answer for answer in evaluate(case) if answer.results):
        right = answer.results[0].reshape(-1).copy()
        late = new[sources] if case.combine == "replace" else old[targets] + new[sources]
        passed_on = ~differing(new[targets], late) & differing(new, right)[targets]
        # Values that are only passed round in a circle came from nowhere.
        origin = np.arange(new.size)
        origin[targets[passed_on]] = sources[passed_on]
        for _ in range(new.size.bit_length()):
            origin = origin[origin]
        sound = ~differing(new, right)
        if answer.first.candidates:
            sound[
                answer.first.candidates[0][
                    ~differing(new[answer.first.candidates[0]], answer.first.candidates[1])
                ]
            ] = True
            origin[sound] = np.flatnonzero(sound)
        answer.first.results = (np.where(sound[origin], new, right).reshape(got.shape),)
        yield answer


def _partly_written(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    if got is not None and _is_target(got, case):
        for answer in (answer for answer in evaluate(case) if answer.results):
            answer.first.results = (
                np.where(differing(got, contents(case.x)), answer.results[0], got),
            )
            yield answer


def _old_or_written(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    if got is None or not _is_target(got, case):
        return
    old = contents(case.x)
    given = contents(case.value) if isinstance(case.value, Array) else old
    sent = np.unique((given if old.dtype.kind == "c" else given.real).astype(old.dtype))
    as_sent = case.combine == "replace" or old.dtype == bool
    fine = np.isin(got if as_sent else got - old, sent) | ~differing(got, old)
    fine |= (got != got) & (sent != sent).any()
    for answer in evaluate(case):
        if answer.results:
            right = answer.results[0]
            sums = np.isin(got, right.reshape(-1)[answer.touched]) & (case.combine != "replace")
            answer.first.results = (np.where(fine | sums, got, right),)
        else:
            answer.touched = np.flatnonzero(fine)
        yield answer


def _common(target: np.dtype[Any], value: np.dtype[Any]) -> np.dtype[Any]:
    """Unlike in NumPy, a float of any width prevails over an integer."""
    if kind(target) in "biu" and kind(value) in "fc":
        return value
    if kind(value) in "biu" and kind(target) in "fc":
        return target
    single = [NUMPY["float32"] if d == NUMPY["bfloat16"] else d for d in (target, value)]
    return target if target == value else np.promote_types(*single)


def _saturated(values: Values, dtype: np.dtype[Any]) -> Values:
    values = values if dtype.kind == "c" else values.real
    if kind(dtype) not in "iu" or kind(values.dtype) != "f":
        return values.astype(dtype)
    limits, wide = np.iinfo(dtype), np.nan_to_num(values.astype("float64"))
    inside = np.where((wide > limits.min) & (wide < limits.max), wide, 0).astype(dtype)
    low, high = (np.array(limit, dtype) for limit in (limits.min, limits.max))
    return np.where(wide >= limits.max, high, np.where(wide <= limits.min, low, inside))


def _promoted_target(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    if not (case.writes and isinstance(case.value, Array)) or case.grad:
        return
    old, value = contents(case.x), contents(case.value)
    common = _common(old.dtype, value.dtype)
    # A conversion may flush subnormal numbers, on the way there or on the way back.
    conversions: list[Callable[[Values], Values]] = [np.asarray, flushed]
    for there, back in product(conversions, repeat=2):
        before, sent = (held(there(side).astype(common)) for side in (old, value))
        for answer in evaluate(case.changed(x=before, value=sent)):
            answer.first.results = tuple(back(_saturated(r, old.dtype)) for r in answer.results)
            if answer.first.candidates:
                positions, values = answer.first.candidates
                answer.first.candidates = positions, back(_saturated(values, old.dtype))
            answer.first.any_nan = True
            yield answer


def _added_as_floats(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    if case.combine == "replace" or case.grad or not isinstance(case.value, Array):
        return
    old, value = contents(case.x), contents(case.value)
    if old.dtype.kind in "iu" and value.dtype.kind in "iu":
        floats = case.changed(x=held(old.astype(float)), value=held(value.astype(float)))
        for answer in (answer for answer in evaluate(floats) if answer.results):
            added = old.copy().reshape(-1)
            added[answer.touched] = answer.results[0].reshape(-1)[answer.touched]
            answer.first.results, answer.first.candidates = (added.reshape(old.shape),), None
            yield answer


def _single_scalar(case: Case) -> Iterator[Case]:
    value = case.value
    if isinstance(value, Array) and value.place == "python" and value.dtype == "float64":
        yield case.changed(value=held(contents(value).astype("float32")))


def _negated_value(case: Case) -> Iterator[Case]:
    if isinstance(case.value, Array) and kind(NUMPY[case.value.dtype]) == "f":
        yield case.changed(value=held(np.asarray(-contents(case.value))))


def _cut_value(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    """The selection's lengths are applied to the value's first axes, and not to its last."""
    operation = case.operation
    if not (operation.brackets and operation.read and isinstance(case.value, Array)) or case.grad:
        return
    read = one_call(operation.read, case.x, case.key)
    for selection in (r for answer in evaluate(read) for r in answer.results[:1]):
        if len(case.value.shape) > selection.ndim > 0:
            cut = contents(case.value)[tuple(map(slice, selection.shape))]
            yield from evaluate(case.changed(value=held(cut)))


def _target_ties(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    """One more tie leaves a value from half to all of its gradient, if the target holds it too."""
    if not (case.grad == "value" and isinstance(case.value, Array)) or got is None:
        return
    may_tie = np.isin(contents(whole(case.value, case)), contents(whole(case.x, case)))
    for answer in evaluate(case):
        for right in answer.results[:1]:
            if right.shape == got.shape == may_tie.shape and right.dtype == got.dtype:
                lessened = may_tie & (right / 2 <= got) & (got < right)
                answer.first.results = (np.where(lessened, got, right),)
                yield answer


def _zero_derivative(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    for answer in evaluate(case) if case.grad else ():
        if answer.results:
            answer.first.results, answer.first.any_zero = (np.zeros_like(answer.results[0]),), True
            yield answer


def _kept_where_written(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    if not (case.writes and case.backward and case.grad == "x") or case.vmaps:
        return
    unwritten = replace(one_call("getitem", case.x, ("...",)), transforms=case.transforms)
    for answer, plain in zip(evaluate(case), evaluate(unwritten), strict=False):
        if answer.results and plain.results:
            answer.first.results = (np.asarray(plain.results[0] - answer.results[0]),)
            yield answer


def _sum_accumulated(case: Case, got: Values | None, evaluate: Evaluate) -> Iterator[Permitted]:
    steps = list(case.program.steps)
    for number, write in enumerate(steps):
        if write.op != "setitem" or not isinstance(write.value, Made):
            continue
        total = steps[write.value.step]
        if total.op != "+" or not isinstance(total.x, Made):
            continue
        read = steps[total.x.step]
        if (read.op, read.x, read.key) == ("getitem", write.x, write.key):
            steps[number] = replace(write, value=total.value, combine="accumulate")
    yield from evaluate(replace(case, program=replace(case.program, steps=tuple(steps))))


RULES = {
    "write-dropped": as_if("dropping the write", _dropped),
    "added-once": _combining("adding only once at a repeated position", "augment", "accumulate"),
    "added-each-time": _combining(
        "adding at each occurrence of a position", "accumulate", "replace", "augment"
    ),
    "sum-accumulated": Rule(
        "turning x[i] = x[i] + v into an addition at each occurrence",
        _sum_accumulated,
        of_programs=True,
    ),
    "not-added": _combining("overwriting instead of adding", "replace", "accumulate", "augment"),
    "overwritten-value": Rule(
        "reading the value while it is overwritten", _overwritten_value, needs_result=True
    ),
    "promoted-target": Rule("converting the target to a common dtype and back", _promoted_target),
    "added-in-float64": Rule("adding integers as float64", _added_as_floats),
    "scalar-in-float32": as_if("rounding a Python float to float32", _single_scalar),
    "value-negated": as_if("writing the value with the other sign", _negated_value),
    "value-cut": Rule("cutting a value with surplus axes along its first ones", _cut_value),
    "target-ties": Rule(
        "sharing a gradient with a target that is left out",
        _target_ties,
        needs_result=True,
        batched=True,
    ),
    "zero-derivative": Rule("giving zeros as the derivative", _zero_derivative, batched=True),
    "gradient-where-written": Rule(
        "keeping the target's gradient where it is overwritten", _kept_where_written
    ),
    "partly-written": Rule(
        "leaving some selected positions unwritten", _partly_written, needs_result=True
    ),
    "old-or-written": Rule(
        "writing the values to other positions", _old_or_written, loose=True, needs_result=True
    ),
}
