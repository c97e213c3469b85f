"""Global settings under which torch picks other kernels. Each is a further spelling of `[]`."""

from functools import partial
from typing import Any

from indexspec.adapters.spelling import BRACKETS, Call, Spelling
from indexspec.adapters.transforms import Step, Transform
from indexspec.model.code import Code, do, let, within

_ONE_CASE_IN = 8


def _in_inference_mode(step: Step, call: Call) -> Any:
    with within(call.lib.inference_mode()):
        return let("y", step(call))


def _deterministic(step: Step, call: Call) -> Any:
    """The public switch also imports the compiler, which takes seconds and changes nothing here."""
    if isinstance(torch := call.lib, Code):
        do(torch.use_deterministic_algorithms(True))
        return step(call)
    before = torch.are_deterministic_algorithms_enabled()
    torch._C._set_deterministic_algorithms(True)
    try:
        return step(call)
    finally:
        torch._C._set_deterministic_algorithms(before)


def _sampled(plain: Spelling, how: str, transform: Transform) -> Spelling:
    within = plain.within(lambda case: not (case.transforms or case.beside_eager))
    return within.varied(how, call=partial(transform, plain.call)).sampled(_ONE_CASE_IN)


TABLE = (
    _sampled(BRACKETS[0], "in inference mode", _in_inference_mode),
    _sampled(BRACKETS[1], "with deterministic algorithms", _deterministic),
)
INFERENCE = TABLE[0].name
