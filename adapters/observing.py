"""One run of a case on an adapter: build the operands, make the call, and look at everything."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters import operands
from indexspec.adapters.inspection import changed, lost_in_transfer, same_numbers
from indexspec.adapters.spelling import Call, Spelling, Unsupported
from indexspec.model.batches import innermost_members, whole
from indexspec.model.case import Array, Case, Given, Ref, enlarged
from indexspec.model.contents import written_out
from indexspec.model.dtypes import same_bits
from indexspec.model.keys import underived
from indexspec.model.layout import laid_out
from indexspec.model.outcome import Blob, Observed, error_text
from indexspec.model.programs import finals, judged_refs, targets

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


def eager_cases(case: Case) -> list[Case]:
    """What eager mode is asked: the case with no transform, or each member of its batch."""
    each = innermost_members(underived(case), written_out)
    if case.is_one_call:
        return each
    pairs = zip(each, case.operand_types, strict=True)
    return [replace(member, operand_types=(types,)) for member, types in pairs]


def _eagerly(adapter: "Adapter", case: Case, name: str) -> Observed:
    """Raises what eager mode on the CPU does."""
    members = []
    strides: tuple[tuple[int, ...], ...] = ()
    for member in eager_cases(case):
        spelling = adapter._spelling(member, name)
        attempt = Attempt(adapter, operands.on_host(member), spelling)
        outputs = attempt.outputs(adapter._eagerly(spelling, attempt.call()))
        members.append([adapter._read(output).copy() for output in outputs])
        strides = attempt.strides(outputs)
    batch = [vmap.members for vmap in reversed(case.vmaps)]
    stacks = (
        np.stack(each).reshape((*batch, *each[0].shape)) for each in zip(*members, strict=True)
    )
    return Observed(name, "returned", tuple(map(Blob.of, stacks)), strides=strides)


def _beside_eager(adapter: "Adapter", case: Case, spelling: Spelling) -> Observed:
    try:
        eager = _eagerly(adapter, case, spelling.name)
    except Unsupported:
        raise
    except Exception as refusal:
        observed = Attempt(adapter, case, spelling).observe()
        if observed.status == "returned":
            return replace(observed, message=error_text(refusal))
        return replace(observed, outputs=()) if observed.status == "raised" else observed
    plain = replace(case, beside_eager=False, spelling=spelling.name)
    observed = Attempt(adapter, case, spelling).observe()
    beside = partial(replace, eager=eager, documented=spelling.name in adapter.spellings(plain))
    return beside(observed, call=observed.call and beside(observed.call))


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
        return operands.call(self.adapter, self.case, lambda *_: next(natives).native)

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
            return replace(call, outputs=())
        return call

    def _after_refusal(self, raised: Observed) -> Observed:
        """With what the call left of its operands."""
        if raised.poisoned:
            return raised
        # In a lazy framework the target holds the failed write, and raises when read.
        with suppress(Exception):
            target = (Blob.of(self.adapter._read(self.x)),) if 0 in self._written() else ()
            functional = self.case.writes and not self.spelling.in_place
            return replace(raised, outputs=target, changed=self._changed(), functional=functional)
        # And that error may be raised once more, at the next use of the device.
        return replace(raised, poisoned=self.adapter.poisoned())

    def outputs(self, result: Any) -> Sequence[Any]:
        """As a Python function does, a call gives one output as it is and several in a tuple."""
        several = len(self.case.program.outputs) > 1 or self.case.derivative
        return result if several and type(result) in (tuple, list) else [result]

    def strides(self, outputs: Sequence[Any]) -> tuple[tuple[int, ...], ...]:
        if not self.case.beside_eager or self.case.transforms:
            return ()
        return tuple(tuple(self.adapter.strides(output) or ()) for output in outputs)

    def downloaded(self, result: Any) -> list[Blob]:
        return [Blob.of(self.adapter._read(output)) for output in self.outputs(result)]

    def returned(self, result: Any, blobs: list[Blob]) -> Observed:
        adapter, case, outputs = self.adapter, self.case, self.outputs(result)
        observed = Observed(
            self.spelling.name,
            "returned",
            (*blobs, *self._targets_afterwards()),
            changed=self._changed(),
            functional=not self._is_in_place and any(step.in_place for step in case.program.steps),
            fallback=adapter.fallback(),
            strides=self.strides(outputs),
            misplaced=next(filter(None, [adapter.misplaced(out, self.x) for out in outputs]), ""),
        )
        # Asking what arrays share may change them, so it comes last.
        if case.transforms or case.writes or self.spelling.indirect:
            return observed
        if case.is_one_call:
            return replace(observed, shares=adapter.shares(result, self.x))
        ends = [*outputs, *map(self._input, finals(case.program)[len(outputs) :])]
        pairs = [(a, b) for a, b in combinations(range(len(ends)), 2) if a < len(outputs)]
        sharing = [(a, b, adapter.shares(ends[a], ends[b])) for a, b in pairs]
        return replace(observed, sharing=tuple((a, b, s) for a, b, s in sharing if s is not None))

    def _targets_afterwards(self) -> list[Blob]:
        """Those that are not outputs."""
        if self.case.is_one_call or not self._is_in_place:
            return []
        others = judged_refs(self.case)[len(self.case.program.outputs) :]
        return [Blob.of(self.adapter._read(self._input(ref))) for ref in others]

    def _input(self, ref: Ref) -> Any:
        return self.built[self._place(ref)].native

    def _place(self, ref: Ref) -> int:
        """Among the operands that are built, which leave out the views."""
        assert isinstance(ref, Given)
        return sum(isinstance(given, Array) for given in self.case.program.inputs[: ref.number])

    def _lost_in_transfer(self) -> str:
        for sent in (operand for operand in self.built if operand.uploaded):
            back = self.adapter._read(sent.native)
            if lost := lost_in_transfer(sent.role, sent.array, sent.values, back):
                return lost
        return ""

    @property
    def _is_in_place(self) -> bool:
        """Whether a write changes the very array that it is given."""
        if self.case.transforms:
            return False
        return self.spelling.in_place if self.case.is_one_call else not self.adapter.immutable

    def _written(self) -> list[int]:
        """The places among the operands of those that the call may change."""
        if not self._is_in_place:
            return []
        return [0] if self.case.is_one_call else list(map(self._place, targets(self.case.program)))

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
