"""vmap: the plain operation on each member of a batch, with the results stacked."""

from collections.abc import Callable
from math import prod

import numpy as np

from indexspec.model import limits
from indexspec.model.batches import batch_axis, members, whole
from indexspec.model.case import Alias, Array, Case
from indexspec.model.contents import held
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError
from indexspec.model.keys import indices, is_mask
from indexspec.model.outcome import Permitted
from indexspec.reference import gradients
from indexspec.reference.trace import Trace

Evaluate = Callable[[Case, Trace], Permitted]


def mapped(case: Case, evaluate: Evaluate, trace: Trace, answer: Permitted) -> None:
    if all(array.batch is None for _, array in case.arrays()):
        raise InputError("vmap has no operand to map")
    limits.within("the batch's elements", case.elements * case.vmap, limits.PROGRAM_ELEMENTS)
    traces = [Trace(trace.choices, trace.lenient, trace.limit) for _ in range(case.vmap)]
    cases = members(case, held)
    answers = list(map(evaluate, cases, traces))
    answer.calls = tuple(zip(cases, answers, strict=True))
    for member in answers:
        trace.clauses.update(dict.fromkeys(member.clauses))
    trace.apply("vmap.members")
    if case.grad:
        trace.apply("vmap.derivative")
    if _shape_depends_on_member(case) or any(member.undefined for member in answers):
        trace.undefined("vmap.members")
        return
    for member in answers:
        if member.refusal and not member.results:
            raise member.refusal
        trace.optional_refusal = trace.optional_refusal or member.refusal
    if case.grad and not case.vmap_outside:
        _derive(case, [member.jacobian for member in traces], trace, answer)
    else:
        _stack(answers, answer)
    answer.any_zero, answer.any_dtype = answers[0].any_zero, answers[0].any_dtype


def _shape_depends_on_member(case: Case) -> bool:
    if any(isinstance(entry, Alias) for entry in (*case.key, case.value)):
        return True
    counted = case.op == "repeat"
    selects = case.op != "masked_fill"
    return case.op == "nonzero" or any(
        entry.batch is not None and (counted or (selects and is_mask(entry)))
        for entry in indices(case).values()
    )


def _stack(answers: list[Permitted], answer: Permitted) -> None:
    answer.results = (np.stack([member.results[0] for member in answers]),)
    size = answers[0].results[0].size

    def joined(each: list[Values | None]) -> Values | None:
        shifted = [part + number * size for number, part in enumerate(each) if part is not None]
        return np.concatenate(shifted) if shifted else None

    answer.made = joined([member.made for member in answers])
    answer.touched = joined([member.touched for member in answers])
    answer.summed = tuple(each for member in answers for each in member.summed)
    contests = [member.candidates for member in answers]
    if (positions := joined([pair and pair[0] for pair in contests])) is not None:
        answer.candidates = positions, np.concatenate([pair[1] for pair in contests if pair])


def _derive(
    case: Case, each: list[gradients.Jacobian | None], trace: Trace, answer: Permitted
) -> None:
    """Of the whole batch. An operand that is not mapped is the same one in every member."""
    subject = case.x if case.grad == "x" else case.value
    assert isinstance(subject, Array)
    batch, axis = whole(subject, case), batch_axis(subject)
    places = np.arange(batch.size).reshape(batch.shape)
    results, sources, factors = [], [], []
    for number, jacobian in enumerate(each):
        assert jacobian is not None
        results.append(jacobian.results + number * prod(jacobian.shape))
        sources.append(
            (places if axis is None else places.take(number, axis)).take(jacobian.sources)
        )
        factors.append(np.broadcast_to(jacobian.factors, jacobian.results.shape))
        shape = (case.vmap, *jacobian.shape)
    parts = np.concatenate(results), np.concatenate(sources), np.concatenate(factors)
    gradients.derive(case, batch, gradients.Jacobian(*parts, shape), trace, answer)
