"""One run of a case on an adapter: build the operands, make the call, and look at everything."""

from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters import operands
from indexspec.adapters.inspection import changed, lost_in_transfer, same_numbers
from indexspec.adapters.spelling import Call, Spelling, Unsupported
from indexspec.model.batches import whole
from indexspec.model.case import Case, enlarged
from indexspec.model.dtypes import same_bits
from indexspec.model.keys import operands as by_slot
from indexspec.model.layout import laid_out
from indexspec.model.outcome import Blob, Observed, error_text
from indexspec.model.programs import targets

if TYPE_CHECKING:
    from indexspec.adapters.adapter import Adapter


def observe(adapter: "Adapter", case: Case, spelling: Spelling) -> Observed:
    try:
        if case.beside_eager:
            return _beside_eager(adapter, case, spelling)
        observed = Attempt(adapter, case, spelling).observe()
        if case.host_reads and observed.status == "returned":
            small = Attempt(adapter, case, spelling).host_reads()
            large = Attempt(adapter, enlarged(case), spelling).host_reads()
            return replace(observed, host_reads=(small, large))
    except Unsupported as lack:
        return Observed(spelling.name, "unsupported", message=str(lack))
    return observed


def _beside_eager(adapter: "Adapter", case: Case, spelling: Spelling) -> Observed:
    try:
        call = Attempt(adapter, operands.on_host(case), spelling).call()
        adapter._read(adapter._eagerly(spelling, call))
    except Exception as refusal:
        observed = Attempt(adapter, case, spelling).observe()
        if observed.status == "returned":
            return replace(observed, message=error_text(refusal))
        return replace(observed, result=None) if observed.status == "raised" else observed
    raise Unsupported("comparing a call that eager mode takes too")


class Attempt:
    """Fresh operands for one call. `lost` says what went wrong with them, if anything."""

    def __init__(self, adapter: "Adapter", case: Case, spelling: Spelling) -> None:
        self.adapter, self.case, self.spelling = adapter, case, spelling
        arrays = [(role, whole(array, case)) for role, array in case.arrays()]
        laid = [(role, array, *laid_out(array)) for role, array in arrays]
        try:
            self.built = [operands.build(adapter, case, *operand) for operand in laid]
            self.lost = self._lost_in_transfer()
        except Unsupported:
            raise
        except Exception as error:
            self.built = []
            self.lost = f"building an operand raised {error_text(error)}"

    @property
    def x(self) -> Any:
        return self.built[0].native

    def call(self) -> Call:
        natives = iter(self.built)
        return operands.call(self.adapter.lib, self.case, lambda *_: next(natives).native)

    def observe(self) -> Observed:
        if not self.lost:
            return self._called()
        failed = Observed(
            self.spelling.name,
            "transfer",
            message=self.lost,
            loud=not self.built,
            call=self._called_after_loss(),
        )
        return replace(failed, poisoned=self.adapter.poisoned())

    def host_reads(self) -> int:
        call = self.call()
        return self.adapter.count_host_reads(lambda: self.adapter.perform(self.spelling, call))

    def _called(self) -> Observed:
        adapter, name = self.adapter, self.spelling.name
        adapter.fallback()
        try:
            # A view of x in the key or the value is part of the expression, and can be refused.
            result = adapter.perform(self.spelling, self.call())
            adapter.synchronise(result)
            blobs = self.downloaded(result)
        except Unsupported as lack:
            if lack.__context__ is None:
                raise
            # It stands for the framework's own error, before which operands may have changed.
            return self._after_refusal(Observed(name, "unsupported", message=str(lack)))
        except Exception as error:
            return self._after_refusal(adapter._raised(self.spelling, error))
        return self.returned(result, blobs)

    def _called_after_loss(self) -> Observed | None:
        """The call is still made if the operands lost only bits that leave their numbers equal."""
        read = self.adapter._read
        sent = [operand for operand in self.built if operand.uploaded]
        if not (sent and all(same_numbers(one.values, read(one.native)) for one in sent)):
            return None
        # What the transfer lost is not the call's doing.
        before = read(self.x).copy()
        call = replace(self._called(), changed=())
        if call.status != "returned" and call.result and same_bits(call.result.values(), before):
            return replace(call, result=None)
        return call

    def _after_refusal(self, raised: Observed) -> Observed:
        """With what the call left of its operands."""
        if raised.poisoned:
            return raised
        # In a lazy framework the target holds the failed write, and raises when read.
        with suppress(Exception):
            target = Blob.of(self.adapter._read(self.x)) if self._written() else None
            functional = self.case.writes and not self.spelling.in_place
            return replace(raised, result=target, changed=self._changed(), functional=functional)
        # And that error may be raised once more, at the next use of the device.
        return replace(raised, poisoned=self.adapter.poisoned())

    def downloaded(self, result: Any) -> list[Blob]:
        outputs = result if self.case.steps else [result]
        return [Blob.of(self.adapter._read(output)) for output in outputs]

    def returned(self, result: Any, blobs: list[Blob]) -> Observed:
        adapter, case, spelling = self.adapter, self.case, self.spelling
        if case.op == "program":
            return self._program_returned(result, blobs)
        is_read = not (case.writes or case.transformed or spelling.indirect)
        return Observed(
            spelling.name,
            "returned",
            blobs[0],
            changed=self._changed(),
            functional=case.writes and not spelling.in_place,
            fallback=adapter.fallback(),
            misplaced=adapter.misplaced(result, self.x),
            shares=adapter.shares(result, self.x) if is_read else None,
        )

    def _program_returned(self, outputs: Any, blobs: list[Blob]) -> Observed:
        adapter, x = self.adapter, self.x
        after = [] if adapter.immutable else [Blob.of(adapter._read(x))]
        changes = self._changed()
        on_device = [sent.native for sent in self.built[1:] if sent.array.place == "device"]
        finals = [*outputs, x, *on_device]
        pairs = [(a, b) for a, b in combinations(range(len(finals)), 2) if a < len(outputs)]
        sharing = [(a, b, adapter.shares(finals[a], finals[b])) for a, b in pairs]
        return Observed(
            self.spelling.name,
            "returned",
            blobs[0],
            changed=changes,
            functional=adapter.immutable,
            fallback=adapter.fallback(),
            misplaced=next(filter(None, [adapter.misplaced(output, x) for output in outputs]), ""),
            more=(*blobs[1:], *after),
            sharing=tuple((a, b, shared) for a, b, shared in sharing if shared is not None),
        )

    def _lost_in_transfer(self) -> str:
        for sent in (operand for operand in self.built if operand.uploaded):
            back = self.adapter._read(sent.native)
            if lost := lost_in_transfer(sent.role, sent.array, sent.values, back):
                return lost
        return ""

    def _written(self) -> list[int]:
        """The places among the operands of those that the call may change."""
        if self.case.op != "program":
            return [0] if self.spelling.in_place and not self.case.grad else []
        slots = [] if self.adapter.immutable else [ref.slot for ref in targets(self.case)]
        return [place for place, slot in enumerate(by_slot(self.case)) if slot in slots]

    def _changed(self) -> tuple[str, ...]:
        """Of an operand that may be written, only what lies around it counts."""
        changes, written = [], self._written()
        for place, sent in enumerate(self.built):
            role, array, before, buffer = sent.role, sent.array, sent.before, sent.buffer
            is_target = place in written
            if buffer is None or (is_target and before.size == array.size):
                continue
            as_sent = type(buffer) is np.ndarray and buffer.dtype.isnative
            after = buffer if as_sent else self.adapter._read(buffer)
            if change := changed(role, array, before, after, is_target):
                changes.append(change)
        return tuple(changes)
