"""The one judge: a verdict from what was permitted and what was observed."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from indexspec.judging.blame import blame, rarest, refusal_clause
from indexspec.judging.profile import Profile
from indexspec.model.case import Case
from indexspec.model.clauses import judged_on
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values, differing, kind, same_bits
from indexspec.model.outcome import FAILURES, SILENT, Observed, Output, Permitted, Verdict
from indexspec.model.programs import finals
from indexspec.reading.notation import described, output_name, ref_name
from indexspec.reference import sums

# Broken by a wrong result beside a derivative.
RESULT_CLAUSE = "grad.result"
_CLASSES = {"IndexError", "ValueError", "TypeError", "OverflowError"}


class Judgement(msgspec.Struct, frozen=True, gc=False):
    verdict: Verdict
    clause: str = ""
    # For a failure other than the result's: what was expected and what happened.
    expected: str = ""
    got: str = ""
    checked: frozenset[str] = frozenset()  # for a pass: clauses that the gate itself applied
    advisory: str = ""  # for a pass: a SHOULD that was not met


def judge(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> Judgement:
    if observed.eager and observed.status in ("returned", "raised"):
        return side_effect(observed) or _beside_eager(case, answer, observed, profile)
    match observed.status:
        case "returned":
            return _returned(case, answer, observed, profile)
        case "raised":
            return _raised(case, answer, observed, profile)
        case "unsupported":
            lack = Judgement("unsupported", observed.clause or rarest(answer), got=observed.message)
            return _damage(case, answer, observed, profile) or lack
        case "transfer":
            expected = "operands survive upload and download"
            verdict: Verdict = "refused" if observed.loud else "wrong"
            return Judgement(verdict, "transfer.round-trip", expected, observed.message)
    return Judgement(observed.status, blame(answer))


def faults(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> list[Judgement]:
    """All that is wrong with one call, the worst first. A known deviation excuses only its own."""
    found = [judge(case, answer, observed, profile)]
    if found[0].verdict not in SILENT or observed.eager:
        return [judgement for judgement in found if judgement.verdict in FAILURES]
    if observed.status == "returned":
        found += [f for f in _wrong_outputs(case, answer, observed) if f.clause == RESULT_CLAUSE]
    if effect := side_effect(observed):
        found.append(effect)
    if observed.status == "raised":
        found.append(_refusal(answer, observed, profile))
    return [judgement for judgement in dict.fromkeys(found) if judgement.verdict in FAILURES]


def _beside_eager(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> Judgement:
    """Eager mode on the CPU has returned. What other clauses settle is left to them."""
    plain, eager = answer.plain, observed.eager
    assert plain is not None
    assert eager is not None
    unasked = Judgement("unsupported", "mode.result", got="comparing what other clauses settle")
    is_ruled: object = observed.documented and plain.results and not plain.refusal
    may_vary = plain.first.ambiguous or (case.writes and not plain.results)
    if plain.undefined or may_vary or profile.lack(plain.clauses):
        return unasked
    if observed.status == "raised":
        expected = f"as in eager mode: {described(eager.outputs[0].values())}"
        # A batch lies otherwise in memory than its members do.
        is_ruled = is_ruled or (case.vmaps and refusal_clause(plain).startswith("shape."))
        return unasked if is_ruled else Judgement("refused", "mode.result", expected)
    results = observed.outputs[1:] if case.derivative else observed.outputs
    for got, wanted in zip(results, eager.outputs, strict=False):
        output = Output((wanted.values(),), any_nan=True)
        if not _permitted_otherwise(got.values(), output):
            told = f"as in eager mode: {described(wanted.values())}", described(got.values())
            return unasked if is_ruled else Judgement("wrong", "mode.result", *told)
    checked = frozenset() if is_ruled else frozenset({"mode.result"})
    is_documented = (plain.shares and plain.shares[1]) or "move.copy" in plain.clauses
    if is_documented and case.is_one_call and any(eager.strides) and any(observed.strides):
        found, right = (_telling_strides(each) for each in (observed, eager))
        if found != right:
            return Judgement(
                "wrong", "mode.strides", f"the strides {right}", f"the strides {found}"
            )
        checked |= {"mode.strides"}
    return Judgement("pass", checked=checked) if checked else unasked


def _telling_strides(observed: Observed) -> tuple[int | None, ...]:
    """An axis of length 1 has no use for its stride, nor has an empty array for any."""
    shape = observed.outputs[0].shape
    pairs = zip(shape, *observed.strides[:1], strict=False)
    return tuple(stride if length > 1 and 0 not in shape else None for length, stride in pairs)


def _raised(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> Judgement:
    if fault := _damage(case, answer, observed, profile):
        return fault
    checked = judged_on("refused-write") if _shows_target(observed, profile) else frozenset()
    return _refusal(answer, observed, profile, checked)


def _damage(
    case: Case, answer: Permitted, observed: Observed, profile: Profile
) -> Judgement | None:
    """Whatever the reason for a refusal, and whether or not it is right, the operands are kept."""
    target = observed.result if _shows_target(observed, profile) else None
    if target and not _is_kept(target.values(), case, answer):
        return Judgement(
            "wrong", "bounds.refused-write", "a refusal that leaves the target as it was"
        )
    return side_effect(observed)


def _shows_target(observed: Observed, profile: Profile) -> bool:
    return observed.result is not None and "bounds.refused-write" not in profile.out_of_scope


def _is_kept(target: Values, case: Case, answer: Permitted) -> bool:
    """A program may have finished some of its writes before it was refused."""
    touched = answer.touched if answer.refusal else None
    states = contents(case.x), *answer.states
    return any(_same_outside(target, state, touched) for state in states)


def _refusal(
    answer: Permitted, observed: Observed, profile: Profile, checked: frozenset[str] = frozenset()
) -> Judgement:
    if answer.refusal is None:
        if lack := profile.lack(answer.clauses):
            return Judgement("unsupported", lack[0], got=lack[1])
        return Judgement("refused", blame(answer))
    wanted = _CLASSES.intersection(base.__name__ for base in type(answer.refusal).__mro__)
    if not (observed.error_classes and wanted):
        return Judgement("pass", checked=checked)
    if not wanted.isdisjoint(observed.error_classes):
        return Judgement("pass", checked=checked | judged_on("refusal"))
    return Judgement("pass", checked=checked, advisory="error.class")


def _returned(case: Case, answer: Permitted, observed: Observed, profile: Profile) -> Judgement:
    if not answer.results:
        return Judgement("accepted", refusal_clause(answer))
    assert observed.outputs
    for wrong in _wrong_outputs(case, answer, observed):
        return wrong
    for a, b, shares in observed.sharing:
        if (a, b, not shares) in answer.sharing:
            first, second = (ref_name(case, finals(case.program)[end]) for end in (a, b))
            told = [f"{first} and {second} {how} memory" for how in ("do not share", "share")]
            return Judgement("wrong", "program.sharing", told[not shares], told[shares])
    if fault := side_effect(observed):
        return fault

    checked = judged_on("result", "write" if observed.functional else "result")
    if len(observed.outputs) > 1 and case.derivative:
        checked |= {RESULT_CLAUSE}
    if answer.shares and observed.shares is not None:
        clause, is_view = answer.shares
        if clause not in profile.out_of_scope:
            if observed.shares != is_view:
                kinds = ("a copy", "a view that shares memory with x")
                return Judgement("wrong", clause, kinds[is_view], kinds[observed.shares])
            checked |= {clause}
    return Judgement("pass", checked=checked)


def _wrong_outputs(case: Case, answer: Permitted, observed: Observed) -> Iterator[Judgement]:
    for place, (blob, output) in enumerate(zip(observed.outputs, answer.outputs, strict=False)):
        got = blob.values()
        if same_bits(got, output.results[0]) or _permitted_otherwise(got, output):
            continue
        if output.clause:
            name = output_name(case, place)
            wanted, found = (f"{name}: {described(values)}" for values in (output.results[0], got))
            yield Judgement("wrong", output.clause, wanted, found)
        else:
            yield Judgement("wrong", _wrong_clause(case, answer, got))


def side_effect(observed: Observed) -> Judgement | None:
    """What is wrong with a call whatever it gives."""
    if observed.changed:
        return _changed(observed)
    if observed.misplaced:
        return Judgement("wrong", "device.result", "on the source's device", observed.misplaced)
    if observed.fallback:
        return Judgement("wrong", "device.fallback", "runs on the device", observed.fallback)
    if observed.host_reads and observed.host_reads[1] > observed.host_reads[0]:
        counts = "{} host reads, and {} with axes four times as long".format(*observed.host_reads)
        return Judgement("wrong", "device.bulk", "host reads do not grow with size", counts)
    return None


def _changed(observed: Observed) -> Judgement:
    if "outside" in observed.changed:
        expected = "memory around the target view is untouched"
        return Judgement("wrong", "write.untouched", expected, "cells outside the view changed")
    role = observed.changed[0]
    clause = "write.functional" if role == "x" and observed.functional else "result.operands"
    return Judgement("wrong", clause, "operands are left unchanged", f"the {role} operand changed")


def _permitted_otherwise(got: Values, output: Output) -> bool:
    """Whether a result that is not the reference's, bit for bit, is permitted all the same."""
    for expected in output.results:
        if got.shape != expected.shape:
            continue
        if output.any_dtype:
            return got.dtype != object and bool((got == expected).all())
        if got.dtype != expected.dtype:
            continue
        if not wrong_cells(got, expected, output).any():
            return True
    return False


def wrong_cells(got: Values, expected: Values, output: Output) -> Values:
    """A flat mask, for one of the output's results and an array of its shape and dtype."""
    got, expected = got.reshape(-1), expected.reshape(-1)
    lenient = _differing_but_for_nans if kind(got.dtype) in "fc" else differing
    wrong = (lenient if output.any_nan else differing)(got, expected)
    if output.made is not None:
        wrong[output.made] = lenient(got[output.made], expected[output.made])
    if output.any_zero:
        made = slice(None) if output.made is None else output.made
        wrong[made] &= got[made] != expected[made]
    if output.summed and wrong.any():
        wrong &= ~sums.within(output, got)
    if output.candidates is not None:
        positions, values = output.candidates
        differ = lenient if output.any_nan or output.made is not None else differing
        wrong[positions[~differ(got[positions], values)]] = False
    return wrong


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
        if got.dtype != expected.dtype and not answer.first.any_dtype:
            return "result.dtype"
        overlapping = "write.overlap" in answer.clauses  # may put one NaN in another's place
        if not overlapping and _permitted_otherwise(got, replace(answer.first, any_nan=True)):
            return "result.bits"
        if answer.touched is not None and not case.transforms:
            selected = got.reshape(-1)[answer.touched], expected.reshape(-1)[answer.touched]
            if same_bits(*selected) and not any(c.startswith("bounds.") for c in answer.clauses):
                return "write.untouched"
    return blame(answer)
