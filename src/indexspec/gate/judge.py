"""The one judge: a verdict from what was permitted and what was observed."""

import re
from dataclasses import replace

import msgspec
import numpy as np

from indexspec.gate.blame import blame, rarest, refusal_clause
from indexspec.gate.profile import Profile
from indexspec.model.case import Case
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values, differing, kind, same_bits
from indexspec.model.outcome import Observed, Permitted, Verdict

# A NaN that these make is any NaN. One that is only moved keeps its bits.
MAKE_NANS = frozenset(
    "write.scalar write.list write.cast write.accumulate write.augmented "
    "bounds.mode bounds.read bounds.take".split()
)
_CLASSES = {"IndexError", "ValueError", "TypeError", "OverflowError"}
_OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|can't allocate memory|Invalid buffer size")
_LARGE = 2**26


class Judgement(msgspec.Struct, frozen=True, gc=False):
    verdict: Verdict
    clause: str = ""
    # For a failure other than the result's: what was expected and what happened.
    expected: str = ""
    got: str = ""
    checked: tuple[str, ...] = ()  # for a pass: clauses that the gate itself applied
    advisory: str = ""  # for a pass: a SHOULD that was not met


def judge(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> Judgement:
    stopped = observed.status in ("raised", "transfer")
    if stopped and case.elements > _LARGE and _OUT_OF_MEMORY.search(observed.message):
        return Judgement("unsupported", rarest(answer), got="a case this large: out of memory")
    match observed.status:
        case "returned":
            return _returned(case, answer, observed, profile)
        case "raised":
            return _raised(case, answer, observed, profile)
        case "unsupported":
            return Judgement("unsupported", rarest(answer), got=observed.message)
        case "transfer":
            expected = "operands survive upload and download"
            return Judgement("wrong", "transfer.round-trip", expected, observed.message)
    return Judgement(observed.status, blame(answer))


def _raised(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> Judgement:
    if answer.refusal is None:
        for clause in answer.clauses:
            if clause in profile.unsupported:
                return Judgement("unsupported", clause, got=f"{clause}, an optional feature")
        return Judgement("refused", blame(answer))

    checked: tuple[str, ...] = ()
    if observed.result is not None and "bounds.refused-write" not in profile.out_of_scope:
        if not _same_outside(observed.result.values(), contents(case.x), answer.touched):
            expected = "a refusal that leaves the target as it was"
            return Judgement("wrong", "bounds.refused-write", expected)
        checked = ("bounds.refused-write",)
    if fault := _side_effects(observed):
        return fault
    wanted = _CLASSES.intersection(base.__name__ for base in type(answer.refusal).__mro__)
    if not observed.error_classes:
        return Judgement("pass", checked=checked)
    if not wanted.isdisjoint(observed.error_classes):
        return Judgement("pass", checked=(*checked, "error.class"))
    return Judgement("pass", checked=checked, advisory="error.class")


def _returned(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> Judgement:
    if not answer.results:
        return Judgement("accepted", refusal_clause(answer))
    assert observed.result is not None
    got = observed.result.values()
    if not (same_bits(got, answer.results[0]) or _permitted_otherwise(got, answer)):
        return Judgement("wrong", _wrong_clause(case, answer, got))
    if fault := _side_effects(observed):
        return fault
    if observed.misplaced:
        return Judgement("wrong", "device.result", "on the source's device", observed.misplaced)
    if observed.fallback:
        return Judgement("wrong", "device.fallback", "runs on the device", observed.fallback)
    if observed.host_reads and observed.host_reads[1] > observed.host_reads[0]:
        counts = "{} host reads, and {} with axes four times as long".format(*observed.host_reads)
        return Judgement("wrong", "device.bulk", "host reads do not grow with size", counts)

    checked: tuple[str, ...] = ("transfer.round-trip", "result.operands")
    if observed.functional:
        checked += ("write.functional",)
    if answer.shares and observed.shares is not None:
        clause, is_view = answer.shares
        if clause not in profile.out_of_scope:
            if observed.shares != is_view:
                kinds = ("a copy", "a view that shares memory with x")
                return Judgement("wrong", clause, kinds[is_view], kinds[observed.shares])
            checked += (clause,)
    return Judgement("pass", checked=checked)


def _side_effects(observed: Observed) -> Judgement | None:
    if not observed.changed:
        return None
    if "outside" in observed.changed:
        expected = "memory around the target view is untouched"
        return Judgement("wrong", "write.untouched", expected, "cells outside the view changed")
    role = observed.changed[0]
    clause = "write.functional" if role == "x" and observed.functional else "result.operands"
    return Judgement("wrong", clause, "operands are left unchanged", f"the {role} operand changed")


def _permitted_otherwise(got: Values, answer: Permitted) -> bool:
    """Whether a result that is not the reference's, bit for bit, is permitted all the same."""
    for expected in answer.results:
        if got.shape != expected.shape:
            continue
        if answer.any_dtype:
            return got.dtype != object and bool((got == expected).all())
        if got.dtype != expected.dtype:
            continue
        any_nan = answer.any_nan or not MAKE_NANS.isdisjoint(answer.clauses)
        differ = _differing_but_for_nans if any_nan and kind(got.dtype) in "fc" else differing
        wrong = differ(got, expected).reshape(-1)
        if answer.contest is not None:
            positions, values = answer.contest
            wrong[positions[~differ(got.reshape(-1)[positions], values)]] = False
        if not wrong.any():
            return True
    return False


def _differing_but_for_nans(got: Values, expected: Values) -> Values:
    if got.dtype.kind == "c":
        real = _differing_but_for_nans(got.real, expected.real)
        return np.asarray(real | _differing_but_for_nans(got.imag, expected.imag))
    with np.errstate(invalid="ignore"):
        return np.asarray(differing(got, expected) & ~(np.isnan(got) & np.isnan(expected)))


def _same_outside(got: Values, expected: Values, positions: Values | None) -> bool:
    if got.shape != expected.shape or got.dtype != expected.dtype:
        return False
    wrong = differing(got, expected).reshape(-1)
    if positions is not None:
        wrong[positions] = False
    return not wrong.any()


def _wrong_clause(case: Case, answer: Permitted, got: Values) -> str:
    expected = answer.results[0]
    if got.shape == expected.shape:
        if got.dtype != expected.dtype and not answer.any_dtype:
            return "result.dtype"
        overlapping = "write.overlap" in answer.clauses  # may put one NaN in another's place
        if not overlapping and _permitted_otherwise(got, replace(answer, any_nan=True)):
            return "result.bits"
        if answer.touched is not None and not case.grad:
            selected = got.reshape(-1)[answer.touched], expected.reshape(-1)[answer.touched]
            if same_bits(*selected) and not any(c.startswith("bounds.") for c in answer.clauses):
                return "write.untouched"
    return blame(answer)
