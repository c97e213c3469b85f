"""The form of an operation's meaning. Each chapter's module lists its own, by their names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from indexspec.model import limits
from indexspec.model.case import Case, Shape
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values
from indexspec.model.operations import Op
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Trace


@dataclass(slots=True)
class Call:
    case: Case
    key: tuple[Any, ...]  # the objects that the case's entries stand for
    trace: Trace

    @property
    def shape(self) -> Shape:
        return self.case.x.shape

    @property
    def x(self) -> Values:
        return source(self.case, self.trace)


# Each gives what the operation selects, or else its result, if that is not elements moved from x.
Meanings = Mapping[Op, Callable[[Call], Selection | Values]]


def source(case: Case, trace: Trace) -> Values:
    limits.within("x's number of elements", case.x.size, trace.limit or limits.OPERAND_ELEMENTS)
    return contents(case.x)
