"""The part that every Python framework shares: build the operands, call, and look at everything."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from indexspec.adapters import operands
from indexspec.adapters.backend import Backend
from indexspec.adapters.calculus import Calculus
from indexspec.adapters.inspection import changed, lost_in_transfer, same_numbers
from indexspec.adapters.listing import Listing
from indexspec.adapters.operands import Built
from indexspec.adapters.programs import Language, Moves, described
from indexspec.adapters.spelling import Call, Spelling, Unsupported, shared_target
from indexspec.adapters.transforms import Transform, plain
from indexspec.model.batches import members, whole
from indexspec.model.case import Array, Case, enlarged
from indexspec.model.code import Code, let, named, source
from indexspec.model.contents import (
    EXPANDED_WEIGHT,
    numpy_dtype,
    weights,
)
from indexspec.model.dtypes import DTYPES, NUMPY, DType, Values, same_bits
from indexspec.model.features import Feature
from indexspec.model.keys import operands as by_slot
from indexspec.model.layout import View, laid_out
from indexspec.model.outcome import Blob, Observed, error_text
from indexspec.model.programs import targets

Own = TypeVar("Own", bound="Adapter")


class Adapter(Backend):
    """A subclass sets `lib` in `open`, lists its spellings in `table`, and moves arrays.

    `upload`, `view`, `transforms` and `to_host` also run on stand-ins, to print reproducers.
    """

    lib: Any
    table: Sequence[Spelling] = ()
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
    calculus: Calculus | None = None  # for vmap and forward mode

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
        lines.append(f"got = {source(self._transformed(spelling, call))}")
        written: list[str] = lines[before:]
        del lines[before:]
        return written

    def _transformed(self, spelling: Spelling, call: Call) -> Any:
        step = plain(spelling)
        for transform in self.transforms(spelling, call.case):
            step = partial(transform, step)
        return step(call)

    def _weights(self, result: Any, call: Call, name: str = "weights") -> Any:
        """What a gradient's result is multiplied by."""
        numpy, dtype = named("np", np, result), call.case.x.dtype
        values, array = weights(result.shape, dtype, numpy), Array(dtype, ())
        match call.case.cotangent:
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
        return by_op

    def spellings(self, case: Case) -> list[str]:
        if case.op == "program":
            return self._language.names(case)
        return [spelling.name for spelling in self._taking(case)]

    def _taking(self, case: Case) -> list[Spelling]:
        # Nor can one array take a write from each member of a batch.
        shared = shared_target(case) or (case.vmap and case.x.batch is None)
        found = [
            spelling
            for spelling in self._by_op.get(case.op, {}).values()
            if not (shared and spelling.in_place) and spelling.takes(case)
        ]
        for member in members(case, described) if case.vmap and found else ():
            found = [s for s in found if not s.variant and s.takes(member)]
        return found

    @property
    def _language(self) -> Language:
        return Language(self._taking, self.moves, self.immutable, self._visible)

    def _visible(self, case: Case) -> Any:
        """What a spelling is given as its case."""
        return case

    def _spelling(self, case: Case, name: str | None = None) -> Spelling:
        """With all that is particular to the case, but for `transforms`."""
        name = name or case.spelling or "[]"
        if case.op == "program":
            return self._language.spelling(case, name)
        spelling = self._by_op[case.op][name].fitted(case)
        if self.calculus and (case.vmap or case.forward):
            return self.calculus.around(spelling, case, self.moves["copy"])
        return spelling

    def observe(self, case: Case, spelling: str) -> Observed:
        chosen = self._spelling(case, spelling)
        try:
            if case.beside_eager:
                return self._beside_eager(case, chosen)
            observed = self._observe(case, chosen)
            if case.host_reads and observed.status == "returned":
                counts = self._host_reads(case, chosen), self._host_reads(enlarged(case), chosen)
                return replace(observed, host_reads=counts)
        except Unsupported as lack:
            return Observed(spelling, "unsupported", message=str(lack))
        return observed

    def _beside_eager(self, case: Case, spelling: Spelling) -> Observed:
        hosted = _hosted(case)
        try:
            self._read(self._eagerly(spelling, self._call_on(hosted, self._operands(hosted)[0])))
        except Exception as refusal:
            observed = self._observe(case, spelling)
            if observed.status == "returned":
                return replace(observed, message=error_text(refusal))
            return replace(observed, result=None) if observed.status == "raised" else observed
        raise Unsupported("comparing a call that eager mode takes too")

    def _eagerly(self, spelling: Spelling, call: Call) -> Any:
        """The call with no transform, on operands that are on the host."""
        return plain(spelling)(call)

    def _observe(self, case: Case, spelling: Spelling) -> Observed:
        built, lost = self._operands(case)
        if not lost:
            return self._called(case, spelling, built)
        call = None
        sent = [operand for operand in built if operand.uploaded]
        if sent and all(same_numbers(one.values, self._read(one.native)) for one in sent):
            # What the transfer lost is not the call's doing.
            before = self._read(built[0].native).copy()
            call = replace(self._called(case, spelling, built), changed=())
            if (
                call.status != "returned"
                and call.result
                and same_bits(call.result.values(), before)
            ):
                call = replace(call, result=None)
        failed = Observed(spelling.name, "transfer", message=lost, loud=not built, call=call)
        return replace(failed, poisoned=self.poisoned())

    def _called(self, case: Case, spelling: Spelling, built: list[Built]) -> Observed:
        self.fallback()
        try:
            # A view of x in the key or the value is part of the expression, and can be refused.
            result = self.perform(spelling, self._call_on(case, built))
            self.synchronise(result)
            blobs = self._blobs(case, result)
        except Unsupported as lack:
            if lack.__context__ is None:
                raise
            # It stands for the framework's own error, before which operands may have changed.
            refusal = Observed(spelling.name, "unsupported", message=str(lack))
            return self._after_refusal(case, spelling, built, refusal)
        except Exception as error:
            return self._after_refusal(case, spelling, built, self._raised(spelling, error))
        return self._returned(case, spelling, built, result, blobs)

    def _after_refusal(
        self, case: Case, spelling: Spelling, built: list[Built], raised: Observed
    ) -> Observed:
        """With what the call left of its operands."""
        if raised.poisoned:
            return raised
        written = self._written(case, spelling)
        # In a lazy framework the target holds the failed write, and raises when read.
        with suppress(Exception):
            target = Blob.of(self._read(built[0].native)) if written else None
            functional = case.writes and not spelling.in_place
            changed = self._changed(built, written)
            return replace(raised, result=target, changed=changed, functional=functional)
        # And that error may be raised once more, at the next use of the device.
        return replace(raised, poisoned=self.poisoned())

    def _written(self, case: Case, spelling: Spelling) -> list[int]:
        """The places among the operands of those that the call may change."""
        if case.op != "program":
            return [0] if spelling.in_place and not case.grad else []
        slots = [] if self.immutable else [ref.slot for ref in targets(case)]
        return [place for place, slot in enumerate(by_slot(case)) if slot in slots]

    def _operands(self, case: Case) -> tuple[list[Built], str]:
        """The operands, and what went wrong with them, if anything."""
        arrays = [(role, whole(array, case)) for role, array in case.arrays()]
        laid = [(role, array, *laid_out(array)) for role, array in arrays]
        try:
            built = [operands.build(self, case, *operand) for operand in laid]
            return built, self._lost_in_transfer(built)
        except Unsupported:
            raise
        except Exception as error:
            return [], f"building an operand raised {error_text(error)}"

    def _raised(self, spelling: Spelling, error: Exception) -> Observed:
        classes = tuple([base.__name__ for base in type(error).__mro__[:-3]])
        return Observed(
            spelling.name, "raised", None, error_text(error), classes, poisoned=self.poisoned()
        )

    def _blobs(self, case: Case, result: Any) -> list[Blob]:
        return [Blob.of(self._read(output)) for output in (result if case.steps else [result])]

    def _returned(
        self, case: Case, spelling: Spelling, built: list[Built], result: Any, blobs: list[Blob]
    ) -> Observed:
        if case.op == "program":
            return self._program_returned(case, spelling, built, result, blobs)
        x, is_read = built[0].native, not (case.writes or case.transformed or spelling.indirect)
        return Observed(
            spelling.name,
            "returned",
            blobs[0],
            changed=self._changed(built, self._written(case, spelling)),
            functional=case.writes and not spelling.in_place,
            fallback=self.fallback(),
            misplaced=self.misplaced(result, x),
            shares=self.shares(result, x) if is_read else None,
        )

    def _program_returned(
        self, case: Case, spelling: Spelling, built: list[Built], outputs: Any, blobs: list[Blob]
    ) -> Observed:
        x = built[0].native
        after = [] if self.immutable else [Blob.of(self._read(x))]
        changed = self._changed(built, self._written(case, spelling))
        on_device = [operand.native for operand in built[1:] if operand.array.place == "device"]
        finals = [*outputs, x, *on_device]
        pairs = [(a, b) for a, b in combinations(range(len(finals)), 2) if a < len(outputs)]
        sharing = [(a, b, self.shares(finals[a], finals[b])) for a, b in pairs]
        return Observed(
            spelling.name,
            "returned",
            blobs[0],
            changed=changed,
            functional=self.immutable,
            fallback=self.fallback(),
            misplaced=next(filter(None, [self.misplaced(output, x) for output in outputs]), ""),
            more=(*blobs[1:], *after),
            sharing=tuple((a, b, shared) for a, b, shared in sharing if shared is not None),
        )

    def _call_on(self, case: Case, built: list[Built]) -> Call:
        natives = iter(built)
        return operands.call(self.lib, case, lambda *_: next(natives).native)

    def _host_reads(self, case: Case, spelling: Spelling) -> int:
        call = self._call_on(case, self._operands(case)[0])
        return self.count_host_reads(lambda: self.perform(spelling, call))

    def _lost_in_transfer(self, built: list[Built]) -> str:
        for sent in (operand for operand in built if operand.uploaded):
            back = self._read(sent.native)
            if lost := lost_in_transfer(sent.role, sent.array, sent.values, back):
                return lost
        return ""

    def _changed(self, built: list[Built], written: Collection[int]) -> tuple[str, ...]:
        """Of the operands at the `written` places, only what lies around them counts."""
        changes = []
        for place, sent in enumerate(built):
            role, array, before, buffer = sent.role, sent.array, sent.before, sent.buffer
            is_target = place in written
            if buffer is None or (is_target and before.size == array.size):
                continue
            as_sent = type(buffer) is np.ndarray and buffer.dtype.isnative
            after = buffer if as_sent else self._read(buffer)
            if change := changed(role, array, before, after, is_target):
                changes.append(change)
        return tuple(changes)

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
        """What a case beside eager mode tries first."""
        printer = self._printer()
        call, arrays = operands.written(printer, hosted := _hosted(case))
        lines = printer.lib._lines
        before = list(lines)
        last = f"got = {source(printer._eagerly(self._spelling(case), call))}"
        return Listing(printer, hosted, before, [*lines[len(before) :], last], arrays)

    def _printer(self: Own) -> Own:
        printer = copy.copy(self)
        printer.lib = Code(self.lib_name)
        return printer


def _hosted(case: Case) -> Case:
    return case.map_arrays(lambda a: replace(a, place="host") if a.place == "device" else a)
