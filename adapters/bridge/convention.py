"""Requests in the terms of a language that is column-major or counts from 1, and replies back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.bridge import protocol
from indexspec.adapters.bridge.protocol import Operand, Operation, Reply, Tensor
from indexspec.adapters.spelling import Unsupported
from indexspec.model.dtypes import KINDS
from indexspec.model.operations import OPERATIONS

_TOO_LARGE = "a position that its type cannot hold when counted from 1"


@dataclass(frozen=True)
class Convention:
    """Only names change: no element moves, and what is out of range stays out of range."""

    column_major: bool = False
    base: int = 0

    def outward(self, sent: Operation) -> Operation:
        if self == Convention():
            return sent
        positions = self._holding_positions(sent)
        counts = OPERATIONS[sent.op].index == "counts"
        aliased = any(isinstance(entry, protocol.Part) for entry in sent.key)
        if self.base and aliased and KINDS[sent.operands[0].buffer.dtype] != "b":
            raise Unsupported("a part of x as positions, which would count from 0")
        operands = [
            self._operand(operand, n in positions) for n, operand in enumerate(sent.operands)
        ]
        return replace(
            sent,
            operands=tuple(operands),
            key=sent.key if counts else self._key(sent.key),
            value=sent.value and self._entry(sent.value),
            axis=None if sent.axis is None else self._axis(sent.axis, _rank(sent.operands[0])),
            sizes=self._ordered(sent.sizes),
        )

    def inward(self, reply: Reply, sent: Operation) -> Reply:
        if self == Convention():
            return reply
        positions = self._holding_positions(sent)

        def back(tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return tuple([self._tensor(t, -(n in positions)) for n, t in enumerate(tensors)])

        result = reply.result and self._tensor(reply.result, -(sent.op == "nonzero"))
        return replace(
            reply, result=result, operands=back(reply.operands), buffers=back(reply.buffers)
        )

    def tensor(self, tensor: Tensor, holds_positions: bool) -> Tensor:
        return self._tensor(tensor, int(holds_positions))

    def _holding_positions(self, sent: Operation) -> set[int]:
        operation = OPERATIONS[sent.op]
        if operation.labels or operation.index in ("counts", "mask"):
            return {0} if operation.labels else set()
        return {entry.position for entry in sent.key if isinstance(entry, protocol.Use)}

    def _ordered(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        return items[::-1] if self.column_major else items

    def _position(self, number: int) -> int:
        if number + self.base >= 2**63:
            raise Unsupported(_TOO_LARGE)
        return number + self.base if number >= 0 else number

    def _axis(self, axis: int, rank: int) -> int:
        """The axis as the bridge counts it. One that the array lacks is one past the last."""
        if not -rank <= axis < rank:
            return rank + self.base
        return (rank - 1 - axis % rank if self.column_major else axis % rank) + self.base

    def _tensor(self, tensor: Tensor, direction: int) -> Tensor:
        data = tensor.data
        if direction and self.base and data and KINDS[tensor.dtype] in "iu":
            values = tensor.values()
            if direction > 0 and values.max() == np.iinfo(values.dtype).max:
                raise Unsupported(_TOO_LARGE)
            step = (values >= 0).astype(values.dtype)
            data = (values + step if direction > 0 else values - step).tobytes()
        return Tensor(tensor.dtype, self._ordered(tensor.shape), data)

    def _key(self, key: tuple[Any, ...]) -> tuple[Any, ...]:
        return self._ordered(tuple(map(self._entry, key)))

    def _entry(self, entry: Any) -> Any:
        match entry:
            case protocol.Integer(value):
                return protocol.Integer(self._position(value))
            case protocol.Range(start, stop, step):
                bounds = (
                    None if bound is None else self._position(bound) for bound in (start, stop)
                )
                return protocol.Range(next(bounds), next(bounds), step)
            case protocol.Part(key):
                return protocol.Part(self._key(key or (protocol.Rest(),)))
        return entry

    def _operand(self, operand: Operand, holds_positions: bool) -> Operand:
        rank, steps = _rank(operand), list[protocol.Step]()
        for step in operand.view:
            match step:
                case protocol.Index(key):
                    steps.append(protocol.Index(self._key(key)))
                case protocol.Permute(axes) | protocol.Flip(axes):
                    converted = self._ordered(tuple(self._axis(axis, rank) for axis in axes))
                    steps.append(replace(step, axes=converted))
                case protocol.Broadcast(shape):
                    steps.append(protocol.Broadcast(self._ordered(shape)))
        return Operand(self.tensor(operand.buffer, holds_positions), tuple(steps), operand.literal)


def _rank(operand: Operand) -> int:
    keys = (entry for step in operand.view for entry in getattr(step, "key", ()))
    return len(operand.buffer.shape) - sum(isinstance(entry, protocol.Integer) for entry in keys)
