"""The record of one evaluation: the choices in force, the clauses applied, and refusals."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from indexspec.model.clauses import CHOICES
from indexspec.model.errors import InputError, Refusal, unknown
from indexspec.model.layout import Packing

if TYPE_CHECKING:
    from indexspec.reference.gradients import Jacobian
    from indexspec.reference.positions import Selection


# For integers whose dtype the framework picks: whether that is sure to be signed.
Loose = Literal["", "signed", "any"]


class IndexRefusal(Refusal, IndexError):
    pass


class ValueRefusal(Refusal, ValueError):
    pass


class TypeRefusal(Refusal, TypeError):
    pass


class OverflowRefusal(Refusal, OverflowError):
    pass


class AxisRefusal(Refusal, np.exceptions.AxisError):
    pass


class HugeIndexRefusal(IndexRefusal, OverflowError):
    """NumPy raises one class or the other, by the size of the integer and the function."""


class ElementRefusal(ValueRefusal, TypeError):
    """NumPy raises one class or the other, by the dtype of the target."""


@dataclass(slots=True)
class Trace:
    choices: Mapping[str, str] = field(default_factory=dict)
    lenient: bool = False  # go on wherever an implementation may, to find that result too
    limit: int | None = None  # on the elements of any array made, if below the stated limits
    clauses: dict[str, None] = field(default_factory=dict)
    optional_refusal: Refusal | None = None
    defined: bool = True
    strays_read_zero: bool = False
    selection: "Selection | None" = None  # once every rule has applied, and only values remain
    functional: bool = False  # under a transform, the program writes to copies of its inputs
    wrt: int | None = None  # the input that a derivative is being taken for
    jacobian: "Jacobian | None" = None  # of the output, for that input
    packing: Packing | None = None  # of x, where its layout does not say
    loose: Loose = ""  # of the result

    @classmethod
    def choosing(cls, choices: Mapping[str, str]) -> "Trace":
        for clause, choice in choices.items():
            if choice not in CHOICES[clause]:
                raise InputError(unknown(f"choice for {clause}", str(choice), CHOICES[clause]))
        return cls(choices)

    def inner(self, wrt: int | None = None) -> "Trace":
        """A fresh one under the same rules, for a member of a batch."""
        return Trace(self.choices, self.lenient, self.limit, functional=True, wrt=wrt, packing="")

    def apply(self, clause: str) -> None:
        self.clauses[clause] = None

    def choose(self, clause: str) -> str:
        self.apply(clause)
        return self.peek(clause)

    def peek(self, clause: str) -> str:
        """The choice of a clause that the gate applies, and only if the backend lets it."""
        return self.choices.get(clause) or CHOICES[clause][0]

    def may_refuse(self, refusal: Refusal) -> None:
        """NumPy goes on here; an implementation may refuse instead."""
        self.apply(refusal.clause)
        self.optional_refusal = refusal

    def may_accept(self, refusal: Refusal) -> None:
        """NumPy refuses here; an implementation may go on instead."""
        if not self.lenient:
            raise refusal
        self.may_refuse(refusal)

    def undefined(self, clause: str) -> None:
        """Nothing is required of an implementation. The reference goes on as NumPy does."""
        self.apply(clause)
        self.defined = False
