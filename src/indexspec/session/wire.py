"""Messages between the gate and its worker: length-prefixed, typed, and never pickled."""

import math
import sys
from contextlib import suppress
from typing import IO

import msgspec

from indexspec.model.case import Case
from indexspec.model.dtypes import NUMPY
from indexspec.model.outcome import Description, Observed

# Start-up code can print before the worker takes over its standard output; frames follow this.
MARKER = b"\0indexspec worker\0\n"
# How the message starts when our code fails in a worker after it has run there.
DAMAGED = "the worker was left damaged by an earlier call"


class Hello(msgspec.Struct):
    backend: str
    path: list[str]


class Ready(msgspec.Struct, tag=0, array_like=True):
    description: Description


class Plan(msgspec.Struct, tag=1, array_like=True):
    """The next case will run under these spellings, so that a crash has a name."""

    spellings: list[str]
    device_bytes: int = 0  # what the framework holds before it, beside the resident size


class Seen(msgspec.Struct, tag=2, array_like=True):
    """One spelling's outcome; more than one if repeated runs differed."""

    runs: list[Observed]
    # The first run's result is left out, since that of the spelling before has the same bytes.
    again: bool = False

    def __post_init__(self) -> None:
        """A damaged worker's reply must fail as it is decoded, and not later in the judge."""
        if not self.runs:
            raise ValueError("the reply holds no outcome")
        for run in self.runs:
            for blob in run.outputs:
                if blob.dtype not in NUMPY:
                    continue
                if not 0 <= math.prod(blob.shape) * NUMPY[blob.dtype].itemsize <= blob.data.nbytes:
                    raise ValueError(f"a result lacks the bytes for its shape, {blob.shape}")


class Stopped(msgspec.Struct, tag=3, array_like=True):
    message: str
    unavailable: bool  # otherwise a fault of the harness


Reply = Ready | Plan | Seen | Stopped
# Each case with the number of its spellings that an earlier worker has dealt with, and the
# cases to run as one with it. Those are answered by one `Seen`, with a run for each.
Request = list[tuple[Case, int, tuple[Case, ...]]]


def widen(pipe: IO[bytes]) -> None:
    """Let the writer run further ahead of the reader, where the system allows."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


def skip_to_marker(stream: IO[bytes]) -> bool:
    return any(line.endswith(MARKER) for line in stream)


def frame(payload: bytes) -> bytes:
    return len(payload).to_bytes(8, "little") + payload


def receive(stream: IO[bytes]) -> bytes | None:
    """The next frame, or None when the other side is gone."""
    header = stream.read(8)
    length = int.from_bytes(header, "little")
    payload = stream.read(length)
    return payload if len(header) == 8 and len(payload) == length else None
