"""The form of an operation's meaning. Each chapter's module lists its own, by their names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from indexspec.model import limits
from indexspec.model.case import Case, Shape
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS, Values
from indexspec.model.layout import Packing, packing_of
from indexspec.model.operations import Op
from indexspec.reference.positions import Axes, Selection, whole
from indexspec.reference.trace import Trace


@dataclass(slots=True)
class Call:
    case: Case
    key: tuple[Any, ...]  # the objects that the case's entries stand for
    trace: Trace
    value: Any = None  # likewise, unless it is a write's

    @property
    def shape(self) -> Shape:
        return self.case.x.shape

    @property
    def size(self) -> int:
        return self.case.x.size

    @property
    def kind(self) -> str:
        return KINDS[self.case.x.dtype]

    @property
    def x(self) -> Values:
        return source(self.case, self.trace)

    @property
    def axes(self) -> list[Axes]:
        """Each axis of x, whole."""
        return whole(self.shape, range(len(self.shape)))

    @property
    def packing(self) -> Packing:
        return packing_of(self.case.x) if self.trace.packing is None else self.trace.packing


# Each takes a Call and its settings. It gives what the operation selects, or else its result, if
# that is not elements moved from its operands.
Meanings = Mapping[Op, Callable[..., Selection | Values]]


def source(case: Case, trace: Trace) -> Values:
    limits.within("x's number of elements", case.x.size, trace.limit or limits.OPERAND_ELEMENTS)
    return contents(case.x)
