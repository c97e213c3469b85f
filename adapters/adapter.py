"""What a Python framework supplies: how to move its arrays, and how to make and print its calls."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from indexspec.adapters import observing, operands
from indexspec.adapters.backend import Backend
from indexspec.adapters.function_transforms import FunctionTransforms
from indexspec.adapters.listing import Listing
from indexspec.adapters.programs import Language, Moves, basic_spellings
from indexspec.adapters.spelling import Call, Spelling, Unsupported, shared_target
from indexspec.adapters.transforms import Transform, plain
from indexspec.model.batches import innermost_members, mapping_levels
from indexspec.model.case import Array, Case, cotangent_of
from indexspec.model.code import Code, let, named, source
from indexspec.model.contents import (
    EXPANDED_WEIGHT,
    numpy_dtype,
    weights,
    written_out,
)
from indexspec.model.dtypes import DTYPES, NUMPY, DType, Values
from indexspec.model.features import Feature
from indexspec.model.layout import View
from indexspec.model.outcome import Observed, error_text

Own = TypeVar("Own", bound="Adapter")


class Adapter(Backend):
    """A subclass sets `lib` in `open`, lists its spellings in `table`, and moves arrays.

    `upload`, `view`, `transforms` and `to_host` also run on stand-ins, to print reproducers.
    """

    lib: Any
    table: Sequence[Spelling] = ()
    namesakes: Sequence[Spelling] = ()  # which run only where a case asks for them
    # What a reproducer calls `lib`, and the lines that it needs first.
    lib_name = "xp"
    preamble: Sequence[str] = ()
    features: Collection[Feature] = (
        "reductions",
        "host targets",
        "tuples, mixed lists and NumPy bounds",
        "indexers",
    )
    # What programs need beside the table, and whether a write can only make a new array.
    moves: Moves = {}  # noqa: RUF012
    immutable = False
    # Whether its arrays can be views. If not, it is handed each operand as NumPy's view.
    strided = True
    function_transforms: FunctionTransforms | None = None  # for vmap and forward mode

    @abstractmethod
    def upload(self, values: Values, array: Array) -> Any:
        """The framework's array for `values`, a contiguous NumPy array that it may keep."""

    def upload_operand(self, values: Values, array: Array, role: str, case: Case) -> Any:
        """Override this where an upload depends on `own_level`, or on "x", "index" or "value"."""
        return self.upload(values, array)

    @abstractmethod
    def to_host(self, native: Any) -> Any:
        """The whole of an array as something that `np.asarray` takes. Never index it."""

    def view(self, buffer: Any, view: View) -> Any:
        """Apply a layout's steps on the device, with the framework's own operations."""
        if view.key is not None:
            buffer = buffer[view.key]
        if view.axes is not None:
            buffer = self.permute(buffer, view.axes)
        if view.flip is not None:
            buffer = self.flip(buffer, view.flip)
        return buffer if view.broadcast is None else self.lib.broadcast_to(buffer, view.broadcast)

    def permute(self, native: Any, axes: tuple[int, ...]) -> Any:
        return self.lib.transpose(native, axes)

    def flip(self, native: Any, axes: tuple[int, ...]) -> Any:
        return native[(slice(None, None, -1),) * len(axes)]

    def download(self, native: Any) -> Values:
        return np.asarray(self.to_host(native))

    def _read(self, native: Any) -> Values:
        """The specification is about values, and leaves the order of their bytes to the library."""
        values = self.download(native)
        return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder())

    def transforms(self, spelling: Spelling, case: Case) -> Sequence[Transform]:
        """What wraps the call, innermost first."""
        return ()

    def perform(self, spelling: Spelling, call: Call) -> Any:
        """Make the call."""
        if call.case.backward and not self.transforms(spelling, call.case):
            raise Unsupported("gradients")
        return self._transformed(spelling, call)

    def statements(self, spelling: Spelling, call: Call) -> list[str]:
        """What `perform` does, for a call of stand-ins. The result is left in `got`."""
        lines = call.x._lines
        before = len(lines)
        names = "got, result" if self.gives_result(call.case) else "got"
        lines.append(f"{names} = {source(self._transformed(spelling, call))}")
        written: list[str] = lines[before:]
        del lines[before:]
        return written

    def gives_result(self, case: Case) -> bool:
        """Whether the case takes a derivative, and `perform` gives the result after it."""
        return bool(case.derivative and self.function_transforms)

    def _transformed(self, spelling: Spelling, call: Call) -> Any:
        step = plain(spelling)
        for transform in self.transforms(spelling, call.case):
            step = partial(transform, step)
        return step(call)

    def _weights(self, result: Any, call: Call, name: str = "weights") -> Any:
        """What a gradient's result is multiplied by."""
        numpy, dtype = named("np", np, result), _result_dtype(call.case)
        values, array = weights(result.shape, dtype, numpy), Array(dtype, ())
        match cotangent_of(call.case):
            case "expanded":
                one = self.upload(numpy.full((), EXPANDED_WEIGHT, numpy_dtype(dtype, numpy)), array)
                return let(name, self.view(one, View((), broadcast=result.shape)))
            case "strided":
                pairs = self.upload(numpy.stack([numpy.zeros_like(values), values], -1), array)
                return let(name, pairs[..., 1])
        return let(name, self.upload(values, array))

    def _held_dtypes(
        self, compute: Callable[[Any], Any], lacking: Sequence[str] = ()
    ) -> tuple[DType, ...]:
        """Those that an array keeps when it is uploaded, put through `compute` and read back."""

        def holds(dtype: DType) -> bool:
            with suppress(Exception):
                native = self.upload(np.zeros(2, NUMPY[dtype]), Array(dtype, (2,)))
                return bool(self._read(compute(native)).dtype == NUMPY[dtype])
            return False

        return tuple(dtype for dtype in DTYPES if dtype not in lacking and holds(dtype))

    def synchronise(self, result: Any) -> None:
        """Wait for the device, so that an error belongs to the case that caused it."""

    def shares(self, result: Any, x: Any) -> bool | None:
        """Whether a write through `result` would reach `x`; None if that cannot be told.

        It is asked last, and may change both.
        """
        return None

    def sharing_test(self, first: Any, second: Any) -> Any:
        """For stand-ins, an expression that says what `shares` does, if there is one."""

    def strides(self, result: Any) -> Any:
        """In elements, if the framework documents those of its views."""

    def misplaced(self, result: Any, x: Any) -> str:
        """Where the result lives, if that is not where `x` does."""
        return ""

    def fallback(self) -> str:
        """The framework's word, since the last call, that it ran on the host instead."""
        return ""

    def poisoned(self) -> bool:
        """Whether the error just raised has ruined the device for this process."""
        return False

    def count_host_reads(self, action: Callable[[], object]) -> int:
        """How often `action` brings data from the device to the host."""
        raise Unsupported("counting host reads")

    @cached_property
    def _by_op(self) -> dict[str, dict[str, Spelling]]:
        by_op: dict[str, dict[str, Spelling]] = {}
        for spelling in self.table:
            by_op.setdefault(spelling.op, {})[spelling.name] = spelling
        for spelling in basic_spellings(self.moves) if "programs" in self.features else ():
            if all(other.in_place for other in by_op.setdefault(spelling.op, {}).values()):
                by_op[spelling.op][spelling.name] = spelling
        return by_op

    def spellings_of(self, op: str) -> Collection[Spelling]:
        return self._by_op.get(op, {}).values()

    def spellings(self, case: Case) -> list[str]:
        if not case.is_one_call:
            return self._language.names(case)
        found = [s for s in self._taking(case) if case.writes or not s.in_place]
        if case.vmaps and found:
            # One array cannot take a write from each member of a batch.
            [[target, *others]] = mapping_levels(case)
            is_shared = not all(levels <= target for levels in others)
            found = [s for s in found if not (s.variant or (is_shared and s.in_place))]
            for member in innermost_members(case, written_out):
                found = [spelling for spelling in found if spelling.takes(member)]
        return list(dict.fromkeys(spelling.name for spelling in found))

    def _taking(self, call: Case) -> list[Spelling]:
        shared = shared_target(call)
        asked = self._namesakes.get((call.op, call.spelling), ())
        return [
            spelling
            for spelling in (*self.spellings_of(call.op), *asked)
            if not (shared and spelling.in_place) and spelling.takes(call)
        ]

    def named(self, op: str, name: str) -> list[Spelling]:
        """The spellings of the operation that have this name, for whatever operands."""
        found = self._namesakes.get((op, name), [])
        listed = self._by_op.get(op, {}).get(name)
        return [*found, listed] if listed else [*found]

    @cached_property
    def _namesakes(self) -> dict[tuple[str, str | None], list[Spelling]]:
        return {(spelling.op, spelling.name): [spelling] for spelling in self.namesakes}

    def step_spellings(self, case: Case, number: int, asked: str | None = None) -> list[str]:
        """Those of one step of a case whose operands are typed."""
        if case.is_one_call:
            return self.spellings(case.spelled(asked))
        return list(self._language.options(case, number, asked))

    @property
    def _language(self) -> Language:
        return Language(self._taking, self.moves, self.immutable, self._visible)

    def _visible(self, case: Case) -> Any:
        """What a spelling is given as its case."""
        return case

    def _spelling(self, case: Case, name: str | None = None) -> Spelling:
        """With all that is particular to the case, but for `transforms`."""
        name = name or case.spelling or "[]"
        if case.is_one_call:
            if not (named := self.named(case.op, name)):
                raise KeyError(name)
            spelling = next((s for s in named[:-1] if s.takes(case)), named[-1]).fitted(case)
        else:
            spelling = self._language.spelling(case, name)
        if self.function_transforms and case.transforms:
            return self.function_transforms.around(spelling, case, self.moves["copy"])
        return spelling

    def observe(self, case: Case, spelling: str) -> Observed:
        return observing.observe(self, case, self._spelling(case, spelling))

    def _eagerly(self, spelling: Spelling, call: Call) -> Any:
        """The call with no transform, on operands that are on the host."""
        return plain(spelling)(call)

    def _raised(self, spelling: Spelling, error: Exception) -> Observed:
        classes = tuple([base.__name__ for base in type(error).__mro__[:-3]])
        return Observed(
            spelling.name, "raised", (), error_text(error), classes, poisoned=self.poisoned()
        )

    def translate(self, case: Case) -> list[str]:
        listing = self.listing(case)
        return [*self.preamble, *listing.operands, *listing.statements]

    def listing(self, case: Case) -> Listing:
        printer = self._printer()
        call, arrays = operands.written(printer, case)
        return Listing(
            printer,
            case,
            printer.lib._lines,
            printer.statements(self._spelling(case), call),
            arrays,
        )

    def eager_listing(self, case: Case) -> Listing:
        """What a case beside eager mode tries first, for one of `observing.eager_cases`."""
        printer = self._printer()
        call, arrays = operands.written(printer, hosted := operands.on_host(case))
        lines = printer.lib._lines
        before = list(lines)
        last = f"got = {source(printer._eagerly(self._spelling(case), call))}"
        return Listing(printer, hosted, before, [*lines[len(before) :], last], arrays)

    def _printer(self: Own) -> Own:
        printer = copy.copy(self)
        printer.lib = Code(self.lib_name)
        return printer


def _result_dtype(case: Case) -> DType:
    """Of what a gradient is taken of. Only a single write may convert the gradient's subject."""
    subject = case.x if case.writes else case.subject
    assert subject is not None
    return subject.dtype
