"""What the specification permits, what a backend did, and the verdicts that compare them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np

from indexspec.model.case import Array, Case, Record, Shape
from indexspec.model.copying import row_major
from indexspec.model.dtypes import NUMPY, Values, differing, dtype_name
from indexspec.model.errors import Refusal

# Silent failures first: this order ranks findings everywhere.
Verdict = Literal["wrong", "accepted", "crash", "timeout", "refused", "unsupported", "pass"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
FAILURES = VERDICTS[:5]
SILENT = VERDICTS[:2]


class Summed(NamedTuple):
    """The terms of a float accumulation, or of a derivative."""

    x: Values
    positions: Values
    addends: Values


@dataclass(slots=True)
class Output:
    """What one output may be. For a write it is the target afterwards."""

    results: tuple[Values, ...] = ()  # any one is right
    # Flat positions of a write with the value sent to each, where a position may keep any of its.
    candidates: tuple[Values, Values] | None = None
    any_dtype: bool = False  # compare by value: the framework picks the dtype
    # Flat positions whose elements are converted, added or filled in. A NaN there is any NaN.
    made: Values | None = None
    any_nan: bool = False  # any NaN will do for another, even where one is only moved
    any_zero: bool = False  # a zero that is made, or else any zero, may have either sign
    summed: tuple[Summed, ...] = ()  # of the call, or of each member of a batch
    clause: str = ""  # that a wrong one breaks, where that is not the rarest that the case applies

    @property
    def ambiguous(self) -> bool:
        """Whether different values go to one position."""
        if self.candidates is None:
            return False
        return bool(differing(self.results[0].take(self.candidates[0]), self.candidates[1]).any())


@dataclass(slots=True)
class Permitted:
    """The reference's answer. With no `outputs` and no `refusal`, the outcome is undefined."""

    clauses: tuple[str, ...]  # in the order applied
    # One for each of `programs.judged_refs`, after the derivative if the case takes one.
    outputs: tuple[Output, ...] = ()
    refusal: Refusal | None = None  # required when there are no outputs
    # Flat positions that a write selects; after a refusal, those that it may have changed.
    touched: Values | None = None
    origins: tuple[str, ...] = ()  # where each axis of a selection came from
    # The clause, and whether the first output is a view of x.
    shares: tuple[str, bool] | None = None
    sharing: tuple[tuple[int, int, bool], ...] = ()  # likewise for pairs of `programs.finals`
    states: tuple[Values, ...] = ()  # x after each write in place
    calls: tuple[tuple[Case, "Permitted"], ...] = ()  # that a program or a batch is made of
    operands: tuple[tuple[tuple[Array, ...], ...], ...] = ()  # see `Case.operand_types`
    as_numpy: Values | None = None  # if it is undefined: what the reference went on to give
    plain: "Permitted | None" = None  # for a case beside eager mode: that of the case by itself

    @property
    def first(self) -> Output:
        return self.outputs[0] if self.outputs else Output()

    @property
    def results(self) -> tuple[Values, ...]:
        """What the first output may be."""
        return self.outputs[0].results if self.outputs else ()

    @property
    def expected(self) -> list[Values]:
        """One right value of each output."""
        return [output.results[0] for output in self.outputs]

    @property
    def undefined(self) -> bool:
        return not self.outputs and self.refusal is None

    def elements(self, case: Case) -> int:
        """The size of the operands or of the result, whichever is larger."""
        return max(case.elements, self.results[0].size if self.outputs else 0)


class Blob(msgspec.Struct, frozen=True, array_like=True):
    """An array as exact bytes, row-major and in native order."""

    dtype: str
    shape: Shape
    data: memoryview

    @classmethod
    def of(cls, values: Values) -> "Blob":
        name = dtype_name(values.dtype)
        if name not in NUMPY:
            return cls(name, values.shape, memoryview(b""))
        if values.size <= 2048:
            return cls(name, values.shape, memoryview(values.tobytes()))
        return cls(name, values.shape, row_major(values).reshape(-1).view("u1").data)

    def values(self) -> Values:
        """A dtype outside the specification has no values to compare, and reads as None."""
        if self.dtype not in NUMPY:
            return np.full(self.shape, None)
        return np.ndarray(self.shape, NUMPY[self.dtype], self.data)


class Observed(Record, frozen=True):
    """What happened under one spelling. These are facts; only the gate judges them."""

    spelling: str
    # "transfer": an operand did not survive upload and download.
    status: Literal["returned", "raised", "crash", "timeout", "unsupported", "transfer"]
    # As in `Permitted`, as far as the backend gives them. After an error: x, if it is a target.
    outputs: tuple[Blob, ...] = ()
    # The error, the worker's last output, what is unsupported, or eager mode's error beside this.
    message: str = ""
    error_classes: tuple[str, ...] = ()  # the exception's class and its bases
    changed: tuple[str, ...] = ()  # of "x", "index", "value" and "outside" (the written view)
    functional: bool = False  # a write that returns a new array
    shares: bool | None = None  # whether the result shares memory with x; None: cannot tell
    misplaced: str = ""  # where the result lives, if not on the source's device
    fallback: str = ""  # the framework's own word that it ran on the host instead
    host_reads: tuple[int, int] | None = None  # on the case and on its enlargement
    poisoned: bool = False  # the process cannot be trusted after this
    sharing: tuple[tuple[int, int, bool], ...] = ()
    loud: bool = False  # the transfer raised an error
    clause: str = ""  # that asks for what is unsupported
    # After a transfer that lost only NaNs' payloads or zeros' signs, the call is made all the same.
    call: "Observed | None" = None
    # For a case beside eager mode: what that returned, and whether the call is a documented one.
    eager: "Observed | None" = None
    documented: bool = False
    strides: tuple[tuple[int, ...], ...] = ()  # of each output, beside eager mode

    @property
    def result(self) -> Blob | None:
        return self.outputs[0] if self.outputs else None


def error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:600]


def encodable(text: str) -> str:
    """A framework's text can hold a lone surrogate, as from a file name, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


class Description(Record, frozen=True):
    """A backend's account of itself, after it has probed its device."""

    version: str
    device: str
    dtypes: tuple[str, ...]
    # Other packages' versions, plugins, "virtual" and the like.
    details: dict[str, str] = msgspec.field(default_factory=dict)
    # Beside the profile's, each a spelling, a clause, its choice and the source for it.
    choices: tuple[tuple[str, str, str, str], ...] = ()
