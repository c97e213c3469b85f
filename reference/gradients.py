"""Gradients of sum(result * weights), which follow from the Selection alone."""

from math import prod

import numpy as np

from indexspec.model.case import Array
from indexspec.model.contents import weights
from indexspec.model.dtypes import NUMPY, Values
from indexspec.reference import writes
from indexspec.reference.positions import Selection, repeats
from indexspec.reference.trace import Trace


def _summed(subject: Array, positions: Values, amounts: Values) -> Values:
    sums = np.bincount(positions, amounts.astype(np.float64), prod(subject.shape))
    return sums.astype(NUMPY[subject.dtype]).reshape(subject.shape)


def of_read(x: Array, selection: Selection, trace: Trace) -> Values:
    trace.apply("grad.read")
    positions = writes.kept(selection.positions, selection)
    if repeats(positions):
        trace.apply("grad.repeated")
    amounts = weights(selection.shape, x.dtype)
    return _summed(x, positions, writes.kept(amounts, selection))


def of_target(x: Array, sent: writes.Sent, trace: Trace) -> Values:
    gradient: Values = weights(x.shape, x.dtype)
    if sent.combine == "replace":
        trace.apply("grad.target")
        gradient.put(sent.positions, 0)
    else:
        trace.apply("grad.accumulate")
        if sent.ambiguous:
            trace.undefined("grad.accumulate")
    return gradient


def of_value(
    x: Array,
    value: Array,
    selection: Selection,
    sent: writes.Sent,
    arrange: writes.Arrange,
    trace: Trace,
) -> Values:
    trace.apply("grad.value")
    if sent.ambiguous:
        trace.undefined("grad.value")
    sources = arrange(np.arange(value.size).reshape(value.shape), selection, trace)
    amounts = weights(x.shape, x.dtype).take(sent.positions)
    return _summed(value, writes.kept(sources, selection), amounts)
