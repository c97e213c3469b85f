"""Which known deviation excuses a failure: one of the case itself, of a step, or of a member."""

import dataclasses
from collections.abc import Sequence
from itertools import chain, starmap

import numpy as np
from msgspec.structs import replace

from indexspec.judging import rules
from indexspec.judging.judge import RESULT_CLAUSE, Judgement, faults, side_effect
from indexspec.judging.known import (
    SIDE_EFFECTS,
    Deviation,
    DeviationRecord,
    all_parts,
    as_step,
    parts,
)
from indexspec.judging.matching import applicable, describing, following
from indexspec.judging.named_rules import NAMED
from indexspec.judging.profile import Profile
from indexspec.model.case import Case, Vmap
from indexspec.model.keys import underived
from indexspec.model.outcome import SILENT, Blob, Observed, Permitted
from indexspec.reference.cases import permitted


def excuse(
    case: Case, answer: Permitted, observed: Observed, profile: Profile, known: Sequence[Deviation]
) -> tuple[Judgement, list[DeviationRecord]]:
    """Of a call that failed: the first fault that stands, or the worst and an entry for each."""
    found = faults(case, answer, observed, profile)
    result = None
    if case.derivative and observed.status == "returned":
        result = replace(observed, outputs=observed.outputs[1:])
        observed = replace(observed, outputs=observed.outputs[:1])
    covering = applicable([d for d in known if d.covers(case, answer)], case, observed)
    entries = [d.record for d in covering]
    excusing = []
    for fault in found:
        if result and fault.clause == RESULT_CLAUSE:
            named = [entry for entry in entries if entry.clause == RESULT_CLAUSE]
            entry = describing(named, case, fault, answer, observed)
            entry = entry or _of_the_result(underived(case), result, profile, known)
        else:
            entry = (
                describing(entries, case, fault, answer, observed)
                or following(entries, case, answer, observed, profile, known)
                or _of_a_part(case, fault, answer, observed, profile, known)
            )
        if entry is None:
            return fault, []
        excusing.append(entry)
    return found[0], excusing


def _of_the_result(
    plain: Case, result: Observed, profile: Profile, known: Sequence[Deviation]
) -> DeviationRecord | None:
    """The entry that explains a derivative's result, as that of the case with no derivative."""
    answer = permitted(plain, profile.choices)
    if answer.undefined or not faults(plain, answer, result, profile):
        return None
    return next(iter(excuse(plain, answer, result, profile, known)[1]), None)


def is_blind(case: Case, answer: Permitted, profile: Profile, known: Sequence[Deviation]) -> bool:
    """Whether an entry would excuse any values on this valid case."""
    if any(d.takes_any_values and d.covers(case, answer) for d in known):
        return True
    if not answer.calls:
        return False
    known = _covering_parts(known, case, answer)
    if any(d.takes_any_values or _is_opaque(d.record, case) for d in known):
        return True
    return any(other.undefined for other in _under_step_rules(case, profile, known))


def _covering_parts(known: Sequence[Deviation], case: Case, answer: Permitted) -> list[Deviation]:
    calls = list(all_parts(case, answer))
    kinds = {(call.op, call.spelling) for call, _ in calls}
    likely = [d for d in known if any(starmap(d.may_cover, kinds))]
    return [d for d in likely if any(starmap(d.covers, calls))]


def _of_a_part(
    case: Case,
    fault: Judgement,
    answer: Permitted,
    observed: Observed,
    profile: Profile,
    known: Sequence[Deviation],
) -> DeviationRecord | None:
    """The entry of a step or a member that explains this fault of a program or a batch."""
    known = applicable(_covering_parts(known, case, answer), case, observed)
    # NumPy has been asked about the whole, and cannot be about a part.
    known = [dataclasses.replace(d, inherited=False) for d in known]
    entries = [d.record for d in known]
    is_effect = fault == side_effect(observed)
    of_values = fault.verdict in SILENT and observed.status != "transfer" and not is_effect
    # A choice, or any NaN for another, can be said of the whole as well.
    entry = following(entries, case, answer, observed, profile, known)
    if entry is None and (observed.status != "returned" or is_effect):
        entry = describing(entries, case, fault, answer, observed)
    if entry is None and observed.status in ("returned", "raised") and not is_effect:
        if not case.vmaps:
            entry = _at_steps(case, observed, profile, known)
        elif entries:
            entry = _at_members(case, answer, observed, profile, known)
    if entry is None and fault.clause == "program.sharing":
        entry = next(filter(_is_of_sharing, entries), None)
    if entry is None and of_values:
        opaque = (e for e in entries if _is_opaque(e, case) and _allows(e, answer, observed))
        return next(opaque, None)
    return entry


def _at_steps(
    case: Case, observed: Observed, profile: Profile, known: Sequence[Deviation]
) -> DeviationRecord | None:
    for other in _under_step_rules(case, profile, known):
        if other.undefined or not faults(case, other, observed, profile):
            return next(d.record for d in known if d.record.rule)
    return None


def _under_step_rules(case: Case, profile: Profile, known: Sequence[Deviation]) -> list[Permitted]:
    """What a program may give if each step follows the rules of the entries that cover it."""

    def rules_at(call: Case, answer: Permitted, number: int) -> list[str]:
        step = as_step(call, case, number)
        return [d.record.rule for d in known if d.record.rule and d.covers(step, answer)]

    if case.transforms or not any(d.record.rule for d in known):
        return []
    with np.errstate(all="ignore"):
        return list(rules.program_answers(case, rules_at, profile.of(case.spelling).choices))


def _at_members(
    case: Case, answer: Permitted, observed: Observed, profile: Profile, known: Sequence[Deviation]
) -> DeviationRecord | None:
    """One member can explain a refusal. Of a result, each share must pass or be excused."""
    members = case.vmaps[-1].members
    shares = [Observed(observed.spelling, "raised", message=observed.message)] * members
    if observed.status == "returned":
        stacks = [blob.values() for blob in observed.outputs]
        fits = all(got.shape[:1] == (members,) and got.dtype != object for got in stacks)
        if not (fits and _is_stacked(case)):
            return None
        each = (tuple(Blob.of(got[number, ...]) for got in stacks) for number in range(members))
        shares = [Observed(observed.spelling, "returned", blobs) for blobs in each]
    found = [
        excuse(call, right, share, profile, known)[1]
        for (call, right), share in zip(parts(case, answer), shares, strict=True)
        if faults(call, right, share, profile)
    ]
    explained = observed.status == "raised" or all(found)
    return next(chain(*found), None) if explained else None


def _is_stacked(case: Case) -> bool:
    """Whether a batch's result is those of its members, one after another."""
    return bool(case.transforms) and isinstance(case.transforms[-1], Vmap)


def _is_opaque(entry: DeviationRecord, case: Case) -> bool:
    """Whether there is no telling what the whole gives once this entry holds for a part."""
    if entry.rule in NAMED and NAMED[entry.rule].batched and case.is_one_call:
        return False
    if entry.rule in NAMED:  # a step's own result is not seen
        return not _is_stacked(case) if case.transforms else NAMED[entry.rule].needs_result
    if _is_of_sharing(entry):  # only a write can make that change a value
        return any(step.in_place for step in case.program.steps)
    of_result = entry.clause == "result.dtype" or entry.clause not in SIDE_EFFECTS
    return entry.behaviour in SILENT and of_result and not _is_stacked(case)


def _is_of_sharing(entry: DeviationRecord) -> bool:
    return entry.behaviour == "wrong" and entry.clause.startswith("view.")


def _allows(entry: DeviationRecord, answer: Permitted, observed: Observed) -> bool:
    """An opaque entry takes any values, but another shape or dtype only if it says so."""
    if not answer.results:
        return entry.behaviour != "wrong"
    if entry.behaviour == "accepted":
        return False
    free = entry.differs or (("shape", "dtype") if entry.behaviour == "wrong" else ())
    for got, right in zip(observed.outputs, answer.expected, strict=False):
        if got.shape != right.shape and "shape" not in free:
            return False
        if got.values().dtype != right.dtype and "dtype" not in free:
            return False
    return True
