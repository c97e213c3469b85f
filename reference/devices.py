"""Where an operand lives, and how it is laid out, never change what an operation means."""

from indexspec.model.case import Case
from indexspec.model.errors import Refusal
from indexspec.model.outcome import Permitted
from indexspec.reference.trace import Trace


def describe(case: Case, trace: Trace) -> None:
    for role, array in case.arrays():
        if array.layout != "contiguous":
            trace.apply("layout.independent")
        if array.place in ("host", "numpy"):
            trace.apply("device.host-index" if role == "index" else "device.host-value")
    if case.host_reads:
        trace.apply("device.bulk")
    if case.runs > 1:
        trace.apply("result.repeatable")


def beside_eager(answer: Permitted) -> Permitted:
    """The answer if eager mode on the CPU refuses the case. If not, its result is the answer."""
    refusal = Refusal("mode.agreement", "eager mode on the CPU refuses it")
    clauses = (*answer.clauses, refusal.clause)
    return Permitted(clauses, refusal=refusal, operands=answer.operands, plain=answer)
