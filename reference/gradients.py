"""Derivatives. An operation gives its Jacobian, and each mode follows it in its own direction."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from indexspec.model import limits
from indexspec.model.case import Array, Case, Grad, Jvp, Shape
from indexspec.model.contents import EXPANDED_WEIGHT, weights
from indexspec.model.dtypes import NUMPY, Values
from indexspec.model.outcome import Output, Summed
from indexspec.reference import reductions, writes
from indexspec.reference.positions import Selection, repeats
from indexspec.reference.trace import Trace


class Jacobian(NamedTuple):
    """The result at `results[n]` changes `factors[n]` times as fast as that at `sources[n]`."""

    results: Values
    sources: Values
    factors: Values | float
    shape: Shape  # of the result

    @property
    def each_factor(self) -> Values:
        return np.broadcast_to(self.factors, self.results.shape)


def of_gather(positions: Values, factors: Values | float = 1.0) -> Jacobian:
    """Of the array whose elements come from these flat positions."""
    each = np.broadcast_to(factors, positions.shape).reshape(-1)
    return Jacobian(np.arange(positions.size), positions.reshape(-1), each, positions.shape)


def chained(outer: Jacobian, inner: Jacobian) -> Jacobian:
    """The chain rule, with a term for each path from a source to a result."""
    order = np.argsort(inner.results, kind="stable")
    starts = np.searchsorted(inner.results[order], outer.sources, "left")
    counts = np.searchsorted(inner.results[order], outer.sources, "right") - starts
    limits.within("the terms of a derivative", int(counts.sum()), limits.PROGRAM_ELEMENTS)
    of_outer = np.repeat(np.arange(counts.size), counts)
    ranks = np.arange(of_outer.size) - (np.cumsum(counts) - counts)[of_outer]
    of_inner = order[starts[of_outer] + ranks]
    factors = outer.each_factor[of_outer] * inner.each_factor[of_inner]
    return Jacobian(outer.results[of_outer], inner.sources[of_inner], factors, outer.shape)


def added(terms: Sequence[Jacobian], shape: Shape) -> Jacobian:
    results = np.concatenate([term.results for term in terms])
    sources = np.concatenate([term.sources for term in terms])
    return Jacobian(results, sources, np.concatenate([term.each_factor for term in terms]), shape)


def of_read(selection: Selection, size: int, trace: Trace) -> Jacobian:
    """`size` is that of x."""
    trace.apply("grad.read")
    positions = writes.kept(selection.positions, selection)
    results = writes.kept(np.arange(prod(selection.shape)), selection)
    if selection.others:
        sizes = {0: size} | {number: other.size for number, other in selection.others.items()}
        first = sum(list(sizes.values())[: list(sizes).index(trace.wrt or 0)])
        within = (first <= positions) & (positions < first + sizes[trace.wrt or 0])
        positions, results = positions[within] - first, results[within]
    if repeats(positions):
        trace.apply("grad.repeated")
    return Jacobian(results, positions, 1.0, selection.shape)


def of_target(case: Case, x: Values, sent: writes.Sent, trace: Trace) -> Jacobian:
    factors = np.ones(x.size)
    if sent.combine == "replace":
        trace.apply("grad.target")
        factors[sent.positions] = 0
    elif _adds(case):
        trace.apply("grad.accumulate")
        if sent.ambiguous:
            trace.undefined("grad.accumulate")
    else:
        factors[sent.positions] = _of_reduction(case, x, sent, trace)[0]
    return Jacobian(np.arange(x.size), np.arange(x.size), factors, x.shape)


def of_value(case: Case, x: Values, sources: Values, sent: writes.Sent, trace: Trace) -> Jacobian:
    trace.apply("grad.value")
    if sent.ambiguous:
        trace.undefined("grad.value")
    linear = sent.combine == "replace" or _adds(case)
    factors = 1.0 if linear else _of_reduction(case, x, sent, trace)[1]
    return Jacobian(sent.positions, sources, factors, x.shape)


def _adds(case: Case) -> bool:
    return case.combine in ("accumulate", "augment") and case.include_self


def _of_reduction(case: Case, x: Values, sent: writes.Sent, trace: Trace) -> tuple[Values, Values]:
    """For each value that is sent: the slope of the target's element there, and its own."""
    trace.apply("grad.reduce")
    chosen, groups = np.unique(sent.positions, return_inverse=True)
    initial = x.reshape(-1)[chosen] if case.include_self else chosen[:0]
    values = np.append(initial.astype(np.float64), sent.values.astype(np.float64))
    every = np.append(np.arange(initial.size), groups)

    def total(amounts: Values) -> Values:
        return np.bincount(every, amounts)[every]

    def joined(join: np.ufunc, start: float, amounts: Values) -> Values:
        join.at(result := np.full(chosen.size, start), every, amounts)
        return result[every]

    match case.combine:
        case "multiply":
            zeros, nonzero = total(values == 0) - (values == 0), np.where(values == 0, 1, values)
            slopes = np.where(zeros, 0, joined(np.multiply, 1.0, nonzero) / nonzero)
        case "min" | "max":
            signed = values if case.combine == "max" else -values
            wins = signed == joined(np.maximum, -np.inf, signed)
            slopes = wins / np.maximum(total(wins), 1)
            if (np.log2(np.bincount(groups)) % 1).any():  # a share may be added up in such parts
                trace.undefined("grad.reduce")
        case "mean":
            slopes = 1 / total(np.ones(values.size))
        case "replace" | "accumulate" | "augment":
            slopes = np.ones(values.size)
    if not np.isfinite(values).all() or (slopes * 64 % 1).any():
        trace.undefined("grad.reduce")
    return slopes[groups] if case.include_self else np.zeros(groups.size), slopes[initial.size :]


def derive(derivative: Grad | Jvp, subject: Array, jacobian: Jacobian, trace: Trace) -> Output:
    """`subject` is the operand that the derivative is taken for."""
    if isinstance(derivative, Jvp):
        trace.apply("grad.forward")
        given, found, shape = jacobian.sources, jacobian.results, jacobian.shape
        seed = weights(subject.shape, "float64")
    else:
        given, found, shape = jacobian.results, jacobian.sources, subject.shape
        seed = weights(jacobian.shape, "float64")
        if derivative.cotangent != "dense":
            trace.apply("grad.cotangent")
        if derivative.cotangent == "expanded":
            seed = np.full_like(seed, EXPANDED_WEIGHT)
    amounts = seed.take(given) * jacobian.factors
    exact = [clause for clause in ("grad.reduce", "grad.program") if clause in trace.clauses]
    if exact and not _sums_exactly(found, amounts, subject):
        trace.undefined(exact[0])
    sums = np.bincount(found, amounts, prod(shape)).astype(NUMPY[subject.dtype])
    return Output((sums.reshape(shape),), summed=(Summed(np.zeros_like(sums), found, amounts),))


def _sums_exactly(found: Values, amounts: Values, subject: Array) -> bool:
    unit = next((2.0**-n for n in range(7) if not (amounts * 2**n % 1).any()), 0)
    most = np.bincount(found, np.abs(amounts)).max(initial=0)
    return bool(most <= unit * reductions.whole_numbers(NUMPY[subject.dtype]))
