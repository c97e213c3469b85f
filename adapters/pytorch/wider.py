"""gather and scatter on a source that is wider than the index, where torch has other kernels.

Both are documented to leave alone the lanes that the index does not reach, so the case's own
source with further lanes beside it must give the same answer.
"""

from dataclasses import replace
from typing import Any

from indexspec.adapters.pytorch import spellings
from indexspec.adapters.spelling import Call, Spelling
from indexspec.model.case import Case


def _other_axis(case: Case) -> int:
    last = len(case.x.shape) - 1
    return last - 1 if case.axis in (last, -1) else last


def _widened(plain: Spelling) -> Spelling:
    def call(given: Call) -> Any:
        x, axis = given.x, _other_axis(given.case)
        result = plain.call(replace(given, x=given.lib.cat([x, given.lib.zeros_like(x)], axis)))
        return result.narrow(axis, 0, given.case.x.shape[axis]) if given.case.writes else result

    def domain(case: Case) -> bool:
        # Under a gradient, or on a 16-bit NaN, a fault of `cat` could not be told from one here.
        simple = len(case.x.shape) > 1 and not case.grad and "float16" not in case.x.dtype
        return simple and plain.domain(case)

    return replace(plain, name=f"{plain.name} on a wider source", call=call, domain=domain)


TABLE = tuple(
    _widened(spelling)
    for spelling in spellings.TABLE
    if spelling.name in ("gather", "scatter", "scatter_add")
)
