"""The messages of the bridge protocol. Their docstrings become the JSON Schema's descriptions."""

import re
from math import prod
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from indexspec.model.clauses import clauses
from indexspec.model.dtypes import NUMPY, PlainDType, Values, dtype_name
from indexspec.model.operations import BoundsMode, PlainCombine, PlainOp

VERSION = 1
LINE_BYTES = 128 * 2**20
# A reply carries each operand twice and the result, all a third longer for base64.
OPERAND_BYTES = 30 * 2**20

Shape = Annotated[tuple[Annotated[int, msgspec.Meta(ge=0)], ...], msgspec.Meta(max_length=32)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
Feature = Literal[
    "views",
    "reversed-views",
    "aliases",
    "scalars",
    "lists",
    "modes",
    "accumulate",
    "augment",
    "gradients",
    "host-reads",
]


class Malformed(Exception):
    """A line that the protocol does not allow."""


class Sent(msgspec.Struct, frozen=True):
    """From the gate. Every field is always present, and a bridge ignores those it does not know."""


class Received(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """From a bridge, in which an unknown field is far more likely a misspelling than news."""


class Tensor(Received, frozen=True):
    """An array: little-endian elements in row-major order, in base64. A bool is one byte."""

    dtype: PlainDType
    shape: Shape
    data: bytes

    def __post_init__(self) -> None:
        needed = prod(self.shape) * NUMPY[self.dtype].itemsize
        if len(self.data) != needed:
            raise ValueError(f"{len(self.data)} bytes do not fill {self.dtype} {self.shape}")
        if not needed and prod(filter(None, self.shape)) >= 2**58:
            raise ValueError(f"no array has the shape {self.shape}")

    @classmethod
    def of(cls, values: Values) -> "Tensor":
        dtype: Any = dtype_name(values.dtype)
        return cls(dtype, values.shape, values.tobytes())

    def values(self) -> Values:
        return np.ndarray(self.shape, NUMPY[self.dtype], self.data)


class Integer(Sent, frozen=True, tag_field="kind", tag="integer"):
    """One position, counted from 0, or from the end if negative. It fits in 64 signed bits."""

    value: int


class Range(Sent, frozen=True, tag_field="kind", tag="slice"):
    """start:stop:step, with null for a part that is left out."""

    start: int | None
    stop: int | None
    step: int | None


class Rest(Sent, frozen=True, tag_field="kind", tag="ellipsis"):
    """As many whole axes as the other entries leave."""


class NewAxis(Sent, frozen=True, tag_field="kind", tag="new-axis"):
    """A new axis of length 1."""


BasicEntry = Integer | Range | Rest | NewAxis


class Use(Sent, frozen=True, tag_field="kind", tag="operand"):
    """The operand at this position of `operands`."""

    position: int


class Part(Sent, frozen=True, tag_field="kind", tag="alias"):
    """x[key], sharing memory with x."""

    key: tuple[BasicEntry, ...]


class Index(Sent, frozen=True, tag_field="kind", tag="index"):
    """A view step: array[key]."""

    key: tuple[BasicEntry, ...]


class Permute(Sent, frozen=True, tag_field="kind", tag="permute"):
    """A view step: axis n of the view is axis axes[n] of the array."""

    axes: tuple[int, ...]


class Flip(Sent, frozen=True, tag_field="kind", tag="flip"):
    """A view step: these axes run backwards."""

    axes: tuple[int, ...]


class Broadcast(Sent, frozen=True, tag_field="kind", tag="broadcast"):
    """A view step: axes of length 1 repeat, to give this shape."""

    shape: Shape


Step = Index | Permute | Flip | Broadcast


class Operand(Sent, frozen=True):
    """A contiguous buffer, and the steps that make the operand from it without copying.

    A literal is passed as the language's own number or nested list, not as a framework array.
    """

    buffer: Tensor
    view: tuple[Step, ...]
    literal: bool


class Operation(Sent, frozen=True):
    """What to do. x is operands[0]; a function's indices, mask or counts are key[0]."""

    op: PlainOp
    operands: tuple[Operand, ...]
    key: tuple[BasicEntry | Use | Part, ...]
    value: Use | Part | None
    axis: int | None
    sizes: tuple[int, ...]
    mode: BoundsMode | None
    combine: PlainCombine
    grad: Literal["x", "value"] | None


class Greeting(Sent, frozen=True, tag_field="type", tag="hello"):
    """The gate's first line."""

    protocol: int
    line_bytes: int


class Request(Sent, frozen=True, tag_field="type", tag="run"):
    """One case under one spelling. `extension` is null unless a backend has its own bridge."""

    seq: int
    spelling: str
    case: Operation
    extension: Any
    count_host_reads: bool = False


class Chosen(Received, frozen=True):
    """A clause's choice, with the framework's documentation, test or error that bears it out."""

    clause: Name
    choice: Name
    source: str


class Offer(Received, frozen=True):
    """One way that the framework says an operation. A functional write returns a new array."""

    op: PlainOp
    name: Name
    functional: bool = False
    choices: tuple[Chosen, ...] = ()


class Hello(Received, frozen=True):
    """The bridge's first line, written once it has probed its device."""

    protocol: int
    framework: Name
    version: Name
    device: Name
    dtypes: tuple[PlainDType, ...]
    spellings: tuple[Offer, ...]
    features: tuple[Feature, ...] = ()
    profile: str | None = None
    known: str | None = None
    details: dict[str, str] = msgspec.field(default_factory=dict)
    axis_order: Literal["row-major", "column-major"] = "row-major"
    index_base: Literal[0, 1] = 0
    operand_bytes: Annotated[int, msgspec.Meta(ge=1, le=OPERAND_BYTES)] | None = None


class Reply(Received, frozen=True):
    """What happened. `operands` are read before the call and `buffers` after it."""

    seq: int
    status: Literal["returned", "raised", "unsupported", "transfer"]
    result: Tensor | None = None
    message: str = ""
    operands: tuple[Tensor, ...] = ()
    buffers: tuple[Tensor, ...] = ()
    error_classes: tuple[str, ...] = ()
    shares: bool | None = None
    misplaced: str = ""
    host_reads: Annotated[int, msgspec.Meta(ge=0)] | None = None
    clause: str = ""


class _Versioned(msgspec.Struct):
    protocol: int


_Message = TypeVar("_Message")
_REPLIES = msgspec.json.Decoder(Reply)


_LONE_SURROGATE = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def _decoded(decoder: "msgspec.json.Decoder[_Message]", line: bytes) -> _Message:
    try:
        return decoder.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        # Java, JavaScript and Python all write a lone surrogate as JSON's grammar allows.
        if (mended := _LONE_SURROGATE.sub(lambda m: m[1] or rb"\ufffd", line)) != line:
            return _decoded(decoder, mended)
        raise Malformed(f"a malformed line ({str(error)[:200]}): {line[:120]!r}") from None


def read_hello(line: bytes) -> Hello:
    spoken = _decoded(msgspec.json.Decoder(_Versioned), line).protocol
    if spoken != VERSION:
        raise Malformed(f"a handshake for protocol {spoken}, where this gate speaks {VERSION}")
    hello = _decoded(msgspec.json.Decoder(Hello), line)
    if len({(offer.op, offer.name) for offer in hello.spellings}) < len(hello.spellings):
        raise Malformed("a handshake that lists one spelling twice")
    chosen: dict[str, set[tuple[str, str]]] = {}
    for offer in hello.spellings:
        choices = {(each.clause, each.choice) for each in offer.choices}
        if chosen.setdefault(offer.name.lower(), choices) != choices:
            raise Malformed(
                f"a handshake in which spellings named {offer.name!r} differ in choices"
            )
    return hello


def read_reply(line: bytes, request: Request) -> Reply:
    reply = _decoded(_REPLIES, line)
    if reply.seq != request.seq:
        raise Malformed(f"an out-of-order line (seq {reply.seq}, where {request.seq} was due)")
    if reply.status == "returned" and reply.result is None:
        raise Malformed('a malformed line (status "returned" with no result)')
    count = len(request.case.operands)
    ran = reply.status in ("returned", "raised")
    if ran and not len(reply.operands) == len(reply.buffers) == count:
        raise Malformed(f"a malformed line (`operands` and `buffers` must each hold {count})")
    if request.count_host_reads and reply.status == "returned" and reply.host_reads is None:
        raise Malformed("a malformed line (no `host_reads`, though they were asked for)")
    if reply.clause and reply.clause not in clauses():
        raise Malformed(f"a malformed line (no clause is called {reply.clause[:80]!r})")
    return reply


def schema() -> dict[str, Any]:
    """The contents of protocol.schema.json."""
    messages, definitions = msgspec.json.schema_components([Greeting, Hello, Request, Reply])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"One line of the indexspec bridge protocol, version {VERSION}",
        "anyOf": list(messages),
        "$defs": definitions,
    }
