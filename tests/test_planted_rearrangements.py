"""Each view, move, join and slice has faults that a backend's default run must catch.

A fault is a real framework that misreads some calls. The misread call is run, and its outcome is
judged as that of the call that was asked for.
"""

from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from indexspec.gate import selection
from indexspec.model.case import Array
from indexspec.model.contents import contents, written_out
from indexspec.model.errors import InputError
from indexspec.model.layout import laid_out
from indexspec.model.operations import OPERATIONS, PlainOp
from indexspec.report.schema import Selection
from indexspec.session.session import Session, Settings


def setting(name, change):
    return lambda case: case.with_settings(**{name: change(case.settings[name], case)})


def exchanged(first, second):
    return lambda c: c.with_settings(**{first: c.settings[second], second: c.settings[first]})


def unsigned_axis(case):
    return case.changed(axis=abs(case.axis or 0)) if case.axis else case


def in_memory_order(array):
    """As a kernel reads it that ignores strides and offsets."""
    if array.size > 500 or array.batch or array.place != "device":
        return array
    return written_out(np.resize(laid_out(array).buffer, array.shape))


def dense_x(case):
    return case.changed(x=in_memory_order(case.x))


def dense_others(case):
    key = tuple(in_memory_order(e) if isinstance(e, Array) else e for e in case.key)
    return case.changed(key=key, value=case.value and in_memory_order(case.value))


def through_float32(case):
    if case.x.dtype != "int64" or case.x.size > 500 or case.x.batch:
        return case
    with np.errstate(all="ignore"):
        return case.changed(x=written_out(contents(case.x).astype("float32").astype("int64")))


def indices(change):
    def misread(case):
        if any(index.batch or index.size > 500 for index in case.key):
            return case
        return case.changed(key=tuple(written_out(change(contents(i))) for i in case.key))

    return misread


def as_signed(start):
    return start.astype(start.dtype.name.removeprefix("u"))


def wide_only(case):
    return case.changed(key=tuple(a for a in case.key if a.shape[case.axis or 0 :][:1] != (1,)))


FAULTS = {
    "select": [setting("index", lambda n, _: max(n, 0)), unsigned_axis],
    "narrow": [setting("start", lambda n, _: max(n, 0)), dense_x],
    "split": [setting("lengths", lambda lengths, _: tuple(sorted(lengths))), unsigned_axis],
    "unbind": [setting("part", lambda n, _: min(n, 2)), dense_x],
    "transpose": [lambda c: c.changed(sizes=tuple(np.argsort(c.sizes).tolist())), dense_x],
    "swapaxes": [setting("axis2", lambda n, _: abs(n)), dense_x],
    "moveaxis": [exchanged("source", "destination"), setting("source", lambda n, _: abs(n))],
    "squeeze": [lambda c: c.changed(axis=None), dense_x],
    "expand_dims": [lambda c: c.changed(axis=c.axis - 1) if c.axis < 0 else c, dense_x],
    "reshape": [dense_x, through_float32],
    "reshape_view": [lambda c: c.changed(sizes=c.sizes[::-1]), dense_x],
    "broadcast_to": [dense_x, through_float32],
    "bitcast": [setting("dtype", lambda name, _: name.replace("uint", "int")), dense_x],
    "diagonal": [exchanged("axis1", "axis2"), setting("offset", lambda n, _: abs(n))],
    "diagonal_scatter": [setting("offset", lambda n, _: -n), dense_others],
    "windows": [setting("step", lambda n, c: min(n, c.settings["size"] or 1)), dense_x],
    "as_strided": [setting("offset", lambda n, _: None), dense_x],
    "as_strided_scatter": [setting("strides", lambda s, _: tuple(sorted(s))), dense_others],
    "copy": [dense_x, through_float32],
    "flip": [unsigned_axis, dense_x],
    "flip_axes": [setting("axes", lambda axes, _: axes[:2]), through_float32],
    "roll_axes": [setting("shifts", lambda shifts, _: shifts[::-1]), dense_x],
    "concatenate": [dense_others, wide_only, lambda c: c.changed(key=c.key[:8])],
    "stack": [dense_others, lambda c: c.changed(key=c.key[::-1])],
    "pad": [
        exchanged("before", "after"),
        setting("border", lambda word, _: word.replace("wrap", "edge")),
        setting("fill", lambda n, _: min(n, 1)),
    ],
    "where": [dense_others, through_float32],
    "choose": [lambda c: c.changed(mode=c.mode and "clip"), dense_others],
    "compress": [unsigned_axis, dense_others],
    "delete": [lambda c: c if isinstance(c.key[0], int) else indices(abs)(c), dense_x],
    "tril": [setting("k", lambda k, _: max(k, 0)), dense_x],
    "triu": [setting("k", lambda k, _: min(k, 1)), through_float32],
    "dynamic_slice": [indices(lambda start: start.clip(0, None)), indices(as_signed)],
    "dynamic_update_slice": [indices(lambda start: start.clip(0, None)), dense_others],
    "gather_windows": [
        setting("start_axes", lambda axes, _: tuple(sorted(axes))),
        lambda c: c.changed(mode=c.mode and "clamp"),
    ],
    "scatter_windows": [
        lambda c: c.changed(mode=c.mode and "clamp"),
        lambda c: c.changed(combine="replace", spelling="scatter"),
    ],
    "nonzero_sized": [setting("fill", lambda n, _: 0), dense_x],
    "apply_at": [setting("function", lambda word, _: "negative"), dense_x],
}
NOT_IN_TORCH = {
    **dict.fromkeys(("choose", "compress", "delete", "apply_at"), "numpy"),
    **dict.fromkeys(("dynamic_slice", "gather_windows", "scatter_windows"), "jax-cpu"),
}


@pytest.fixture(scope="module")
def opened():
    sessions = []

    @cache
    def default_run(backend):
        sessions.append(session := Session(Settings(backend)))
        parts = selection.parts(Selection("standard"), session.backend)
        names = {"examples.views", "examples.joins", "examples.dynamic"}
        names |= {op.replace("_", "-") for op in FAULTS}
        return session, [case for part in parts if part.name in names for case in part.cases()]

    yield default_run
    for session in sessions:
        session.close()


def is_caught(session, case, fault):
    try:
        misread = fault(case)
    except InputError:
        return False
    answer = session.permitted(case)
    if misread == case or session.reason_not_to_run(case, answer):
        return False
    if any(trial.failed for trial in session.check(case)):
        return False
    outcomes = [trial.observed for trial in session.check(replace(misread, name=None))]
    trials = [session.judged(case, answer, [observed]) for observed in outcomes]
    return any(trial.failed and not trial.deviation for trial in trials)


def test_each_operation_has_faults():
    others = {*PlainOp.__args__, "program"}
    assert set(FAULTS) == {op for op, o in OPERATIONS.items() if o.role != "supports"} - others


@pytest.mark.parametrize(
    ("op", "number"), [(op, n) for op in FAULTS for n in range(len(FAULTS[op]))]
)
def test_the_default_run_catches_a_fault(opened, op, number):
    session, cases = opened(NOT_IN_TORCH.get(op, "torch-cpu"))
    assert any(is_caught(session, case, FAULTS[op][number]) for case in cases if case.op == op)
