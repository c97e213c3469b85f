"""The spellings with which a backend makes the very calls that a line has."""

from itertools import cycle, islice

from msgspec.structs import replace

from indexspec.adapters import Adapter, Backend
from indexspec.model.case import Case
from indexspec.model.programs import STEP_JOINT, is_indexing
from indexspec.reading.values import Call

_VARIANTS = 3
# Where arrays cannot change, this is what an assignment to brackets stands for.
_FUNCTIONAL_WRITE = "at.set"


class NotAsWritten(Exception):
    def __init__(self, call: Call, is_undocumented: bool) -> None:
        self.call = call
        self.is_undocumented = is_undocumented  # it has the function, but for other operands


def spelled(case: Case, calls: list[Call], backend: Backend) -> list[Case]:
    """The case under each spelling to run. A program's operands must be typed."""
    if case.spelling is not None:
        return [case]
    if not isinstance(backend, Adapter):
        return [case if calls[0].is_notation else case.spelled(calls[0].written)]
    each = [_of_step(case, number, call, backend) for number, call in enumerate(calls)]
    if case.is_one_call:
        return [
            case.spelled(each[0][0]) if calls[0].written in each[0] or len(each[0]) == 1 else case
        ]
    count = min(max(map(len, each)), _VARIANTS)
    turns = zip(*(islice(cycle(names), count) for names in each), strict=True)
    return [replace(case, spelling=STEP_JOINT.join(names)) for names in turns]


def _of_step(case: Case, number: int, call: Call, adapter: Adapter) -> list[str]:
    options = adapter.step_spellings(case, number, call.written or None)
    if call.written in options:
        return [call.written]
    if call.written == "[]" and _FUNCTIONAL_WRITE in options:
        return [_FUNCTIONAL_WRITE]
    if call.is_notation and options:
        return options if is_indexing(call.step) else options[:1]
    raise NotAsWritten(
        call, not call.is_notation and bool(adapter.named(call.step.op, call.written))
    )
