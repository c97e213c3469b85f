"""From a bridge's reply to an observation, with the checks that every adapter makes."""

from indexspec.adapters.bridge.protocol import Offer, Reply
from indexspec.adapters.inspection import changed, lost_in_transfer
from indexspec.model.case import Case
from indexspec.model.layout import laid_out
from indexspec.model.outcome import Blob, Observed


def observed(case: Case, offer: Offer, reply: Reply) -> Observed:
    message = reply.message[:600]
    if reply.status in ("unsupported", "transfer"):
        return Observed(
            offer.name,
            reply.status,
            message=message,
            loud=reply.status == "transfer",
            clause=reply.clause,
        )
    in_place = case.writes and not offer.functional and not case.grad
    changes = []
    for (role, array), back, buffer in zip(
        case.arrays(), reply.operands, reply.buffers, strict=True
    ):
        sent, before = laid_out(array)
        if lost := lost_in_transfer(role, array, sent, back.values()):
            return Observed(offer.name, "transfer", message=lost)
        after = buffer.values()
        is_target = in_place and role == "x"
        if (after.dtype, after.shape) != (before.dtype, before.shape):
            changes.append("outside" if is_target else role)
        elif change := changed(role, array, before, after, is_target):
            changes.append(change)
    returned = reply.status == "returned"
    result = reply.result if returned or in_place else None
    return Observed(
        offer.name,
        reply.status,
        () if result is None else (Blob(result.dtype, result.shape, memoryview(result.data)),),
        message,
        reply.error_classes,
        tuple(changes),
        functional=returned and case.writes and offer.functional,
        shares=reply.shares if returned and not (case.writes or case.grad) else None,
        misplaced=reply.misplaced[:200],
        host_reads=(reply.host_reads,) * 2
        if case.host_reads and reply.host_reads is not None
        else None,
    )
