"""`bridge:COMMAND`: any program that speaks the bridge protocol."""

import os
import shlex
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from indexspec.adapters.backend import Backend
from indexspec.adapters.bridge import protocol, wire
from indexspec.adapters.bridge.convention import Convention
from indexspec.adapters.bridge.replies import observed
from indexspec.adapters.spelling import Unsupported, shared_target
from indexspec.model.case import Case, enlarged
from indexspec.model.errors import Crashed, InputError, Unavailable
from indexspec.model.features import Feature
from indexspec.model.outcome import Description, Observed
from indexspec.supervisor import EXIT_SECONDS, Child, piped

# Requests go ahead of their replies in batches of at most this many lines, and about these bytes.
BATCH_LINES = 128
BATCH_BYTES = 2**20
# The few larger cases would take longer to send than all the rest of the standard tier.
DEFAULT_OPERAND_MIB = 2
_TAIL = 2000

_encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class _Turn:
    case: Case
    spelling: str
    request: protocol.Request | Observed  # what cannot be sent has its outcome at once
    size: int


def _operand_mib() -> int | None:
    if not (given := os.environ.get("INDEXSPEC_BRIDGE_MIB", "").strip()):
        return None
    most = protocol.OPERAND_BYTES // 2**20
    if given not in map(str, range(1, most + 1)):
        raise InputError(f"INDEXSPEC_BRIDGE_MIB is {given!r}, not a whole number from 1 to {most}")
    return int(given)


def _receive(channel: Child) -> bytes:
    line: bytes = channel.process.stdout.readline(protocol.LINE_BYTES + 1)
    if len(line) > protocol.LINE_BYTES:
        raise protocol.Malformed(f"an oversized line (past {protocol.LINE_BYTES:,} bytes)")
    if not line.endswith(b"\n"):
        raise EOFError
    return line


def _failure_message(channel: Child, failure: Exception) -> str:
    """Stop a bridge that has failed, and say what it did."""
    ended = isinstance(failure, EOFError)
    channel.stop(EXIT_SECONDS if ended else 0)
    said = channel.last_words[-_TAIL:].strip()
    return f"the bridge {channel.ending if ended else f'wrote {failure}'}\n{said}".rstrip()


class BridgeBackend(Backend):
    profile: str | Path = Path(__file__).with_name("default.toml")
    framework = "bridge"
    features: tuple[Feature, ...] = ("indexers",)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.channel: Child | None = None
        self._offers: dict[str, dict[str, protocol.Offer]] = {}
        self._announced: deque[tuple[Case, str]] = deque()
        self._sent: deque[_Turn] = deque()
        self._sent_bytes = 0
        self._seq = 0

    def launch(self) -> tuple[Sequence[str], Mapping[str, str] | None]:
        """The command, which no shell sees, and its environment if that is not the user's."""
        try:
            words = shlex.split(self.name.partition(":")[2], posix=os.name != "nt")
        except ValueError as error:
            raise InputError(f"cannot read the command in {self.name!r}: {error}") from None
        if not words:
            raise InputError("bridge: needs a command after the colon")
        return [word.strip('"') for word in words] if os.name == "nt" else words, None

    def extension(self, case: Case, spelling: str) -> Any:
        """What a subclass has to tell its own bridge beyond the protocol."""
        return None

    def offers(self, hello: protocol.Hello) -> Sequence[protocol.Offer]:
        return hello.spellings

    def open(self) -> Description:
        mib = _operand_mib()
        self._launch = self.launch()
        hello = self._start()
        self._dtypes, self._features = set(hello.dtypes), set(hello.features)
        self._convention = Convention(hello.axis_order == "column-major", hello.index_base)
        declared_bytes = hello.operand_bytes or DEFAULT_OPERAND_MIB * 2**20
        self._operand_bytes = mib * 2**20 if mib else declared_bytes
        for offer in (offers := self.offers(hello)):
            self._offers.setdefault(offer.op, {})[offer.name] = offer
        choices = {(o.name, c.clause, c.choice, c.source) for o in offers for c in o.choices}
        named = {"framework": hello.framework, "profile": hello.profile, "known": hello.known}
        details = {name: text for name, text in hello.details.items() if name not in named}
        details |= {name: text for name, text in named.items() if text}
        return Description(
            hello.version, hello.device, hello.dtypes, details, tuple(sorted(choices))
        )

    def _start(self) -> protocol.Hello:
        command, environment = self._launch
        try:
            self.channel = channel = Child(piped(command, environment))
        except (OSError, ValueError) as error:
            raise Unavailable(
                f"cannot start the bridge {command[0]!r}: {error}. Give a program that is on PATH, "
                "or its path; the command is not run by a shell."
            ) from None
        channel.send(_encode(protocol.Greeting(protocol.VERSION, protocol.LINE_BYTES)) + b"\n")
        try:
            return protocol.read_hello(_receive(channel))
        except (EOFError, protocol.Malformed) as failure:
            self.channel = None
            raise Unavailable(f"no handshake: {_failure_message(channel, failure)}") from None

    def close(self) -> None:
        channel = self.channel
        self._forget_channel()
        if channel and (channel.stop() or 0) < 0:
            raise Crashed(_failure_message(channel, EOFError()))

    def spellings(self, case: Case) -> Sequence[str]:
        offers = self._offers.get(case.op, {}).values()
        return [offer.name for offer in offers if offer.functional or not shared_target(case)]

    def prepare(self, cases: Sequence[Case]) -> None:
        self._recall()
        self._announced = deque(
            (each, spelling)
            for case in cases
            for spelling in self.spellings(case)
            if case.spelling in (None, spelling)
            for _ in range(case.runs)
            for each in self._sizes(case)
        )

    def _sizes(self, case: Case) -> list[Case]:
        return (
            [case, enlarged(case)] if case.host_reads and "host-reads" in self._features else [case]
        )

    def observe(self, case: Case, spelling: str) -> Observed:
        first, *larger = [self._exchange(each, spelling) for each in self._sizes(case)]
        if not (larger and first.host_reads):
            return first
        if counts := larger[0].host_reads:
            return replace(first, host_reads=(first.host_reads[0], counts[1]))
        if larger[0].status == "crash":
            return larger[0]
        lack = f"counting host reads on larger operands: {larger[0].message}"
        return Observed(spelling, "unsupported", message=lack, clause="device.bulk")

    def _exchange(self, case: Case, spelling: str) -> Observed:
        self._make_next(case, spelling)
        if self.channel is None:
            self._start()
        assert self.channel is not None
        if len(self._sent) <= BATCH_LINES // 2:
            self._send_ahead(self.channel)
        turn = self._sent.popleft()
        self._sent_bytes -= turn.size
        if isinstance(turn.request, Observed):
            return turn.request
        try:
            reply = protocol.read_reply(_receive(self.channel), turn.request)
        except (EOFError, protocol.Malformed) as failure:
            message = _failure_message(self.channel, failure)
            self._forget_channel()
            return Observed(spelling, "crash", message=message)
        reply = self._convention.inward(reply, turn.request.case)
        return observed(case, self._offers[case.op][spelling], reply)

    def _make_next(self, case: Case, spelling: str) -> None:
        if self._sent and (self._sent[0].case, self._sent[0].spelling) == (case, spelling):
            return
        self._recall()
        if (case, spelling) in self._announced:
            while self._announced.popleft() != (case, spelling):
                pass
        self._announced.appendleft((case, spelling))

    def _recall(self) -> None:
        """Take back what was sent ahead: a hang in it must not be blamed on another case."""
        if self.channel and self._sent:
            self.channel.stop(patience=0)
            self._forget_channel()

    def _forget_channel(self) -> None:
        self._announced.extendleft((turn.case, turn.spelling) for turn in reversed(self._sent))
        self._sent.clear()
        self.channel, self._sent_bytes = None, 0

    def _send_ahead(self, channel: Child) -> None:
        lines = []
        while self._announced and len(self._sent) < BATCH_LINES and self._sent_bytes < BATCH_BYTES:
            case, spelling = self._announced.popleft()
            request = self._request(case, spelling)
            if isinstance(request, Observed):
                self._sent.append(_Turn(case, spelling, request, 0))
                continue
            lines.append(_encode(request) + b"\n")
            self._sent.append(_Turn(case, spelling, request, len(lines[-1])))
            self._sent_bytes += len(lines[-1])
        if lines:
            channel.send(b"".join(lines))

    def _request(self, case: Case, spelling: str) -> protocol.Request | Observed:
        if wire.size(case) > (most := self._operand_bytes):
            limit = f"{most // 2**20} MiB" if most % 2**20 == 0 else f"{most:,} bytes"
            message = f"operands past {limit} (INDEXSPEC_BRIDGE_MIB)"
            return Observed(spelling, "unsupported", message=message)
        if case.host_reads and "host-reads" not in self._features:
            lack = "counting host reads"
            return Observed(spelling, "unsupported", message=lack, clause="device.bulk")
        try:
            operation = self._convention.outward(wire.operation(replace(case, host_reads=False)))
        except Unsupported as error:
            return Observed(spelling, "unsupported", message=str(error))
        if features := wire.features(operation) - self._features:
            return Observed(spelling, "unsupported", message=", ".join(sorted(features)))
        for operand in operation.operands:
            # The gate asks for such a dtype only when the profile has promised it.
            if not operand.literal and operand.buffer.dtype not in self._dtypes:
                message = f"the bridge's handshake lacks the dtype {operand.buffer.dtype}"
                return Observed(spelling, "transfer", message=message, loud=True)
        self._seq += 1
        extension = self.extension(case, spelling)
        return protocol.Request(self._seq, spelling, operation, extension, case.host_reads)
