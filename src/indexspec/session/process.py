"""One worker process, seen from the gate: frames in and out, a time limit, and a clean end."""

import contextlib
import io
import math
import os
import queue
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from typing import IO, Any, Literal

import msgspec

from indexspec.adapters import Backend
from indexspec.judging.symptoms import RUNAWAY
from indexspec.model.errors import Crashed, Unavailable
from indexspec.model.outcome import Description
from indexspec.session import serving, wire
from indexspec.session.device_memory import DeviceMemory
from indexspec.session.forking import ForkServer
from indexspec.supervisor import PROGRESS_PREFIX, Child, piped

START_SECONDS = 300
_POLL_SECONDS = 0.25
_WATCH_SECONDS = 0.05
# A worker can fill memory about so fast, and is looked at before it has filled its room.
_BYTES_A_SECOND = 2**32
_PATIENCE = 10
# How the lines of a stack trace start, in Python's fault handler and in torch's C++ errors.
_FRAMES = (
    "  File ",
    "Stack (most",
    "Extension modules",
    "Current thread",
    "  Binary file",
    "frame #",
    "<omitting python frames>",
)


class HarnessError(Exception):
    """A fault of ours. It is never a verdict on the backend."""


class Lost(Exception):
    """The worker ended or fell silent."""

    def __init__(self, status: Literal["crash", "timeout"], message: str) -> None:
        super().__init__(message)
        self.status = status


class _GatheringReader(io.RawIOBase):
    """Lets small replies gather in the pipe. Waking a thread for each costs both processes more."""

    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe
        self._trickling = self.streaming = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.streaming and self._trickling:
            time.sleep(0.002)
        count: int = self._pipe.raw.readinto(buffer)
        self._trickling = count < min(len(buffer), 2**14)
        return count

    def close(self) -> None:
        self._pipe.close()


class Process:
    def __init__(self, backend: Backend, fork_server: ForkServer | None = None) -> None:
        self._backend = backend
        self.grown = 0  # bytes, at most, while the last reply was awaited
        self._start_by: float | None = time.monotonic() + START_SECONDS
        command = [sys.executable, "-m", serving.__name__, str(os.getpid())]
        process = (
            fork_server.fork()
            if fork_server
            else piped(command, {**os.environ, **backend.variables})
        )
        self._child = Child(process, self._pass_on_progress)
        self.memory = self._child.memory
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._decode = msgspec.msgpack.Decoder(wire.Reply).decode
        # A thread, because a pipe cannot be read with a time limit on every system.
        self._pipe = _GatheringReader(process.stdout)
        replies = io.BufferedReader(self._pipe, 2**18)
        threading.Thread(target=self._read, args=[replies], daemon=True).start()
        self._child.send(
            wire.frame(msgspec.json.encode(wire.Hello(backend.name, list(map(str, sys.path)))))
        )

    def _read(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError, MemoryError, OverflowError), stream:
            wire.skip_to_marker(stream)
            while (frame := wire.receive(stream)) is not None:
                self._replies.put(frame)
        self._replies.put(None)

    def _pass_on_progress(self, line: str) -> None:
        """Each line buys a backend that is starting more time."""
        if self._start_by and line.startswith(PROGRESS_PREFIX):
            print(line, end="", file=sys.stderr, flush=True)
            self._start_by = time.monotonic() + 3 * START_SECONDS

    def open(self) -> Description:
        while self._start_by and time.monotonic() < self._start_by:
            try:
                ready = self.receive(_POLL_SECONDS)
            except Lost as lost:
                if lost.status == "crash":
                    break
            else:
                assert isinstance(ready, wire.Ready)
                self._start_by = None
                self._child.family()
                return ready.description
        cause = "hung" if self._child.stop(0) is None else "ended"
        raise Unavailable(f"{self._backend.name} {cause} while starting: {self._output_tail()}")

    def send(self, request: wire.Request) -> None:
        self._pipe.streaming = len(request) > 8
        self._child.send(wire.frame(msgspec.json.encode(request)))

    def receive(self, seconds: float, room: float = math.inf) -> wire.Reply:
        """The next reply. `room` is the number of bytes by which the worker may grow first."""
        self.grown, pause = 0, min(_WATCH_SECONDS, room / _BYTES_A_SECOND)
        try:
            frame = self._replies.get(timeout=min(seconds, pause))
        except queue.Empty:
            frame = self._await(seconds, room, pause)
        if frame is None:
            self._child.stop()
            raise Lost("crash", self._exit_message())
        try:
            reply: wire.Reply = self._decode(frame)
        except (msgspec.DecodeError, ValueError) as error:
            raise HarnessError(f"the worker's reply cannot be decoded: {error}") from None
        if isinstance(reply, wire.Stopped):
            raise Unavailable(reply.message) if reply.unavailable else HarnessError(reply.message)
        return reply

    def _await(self, seconds: float, room: float, pause: float) -> bytes | None:
        """The next frame, or None at the end. A worker starved of CPU gets longer to answer."""
        started, first = time.monotonic() - pause, self._child.cpu_seconds()
        used, last_progress, held = first, started, self.memory()
        while (waited := time.monotonic() - started) < seconds * _PATIENCE:
            starved = time.monotonic() - last_progress < 2 and used - first < seconds * 0.7
            if waited >= seconds and (seconds <= _POLL_SECONDS or not starved):
                break
            with contextlib.suppress(queue.Empty):
                return self._replies.get(timeout=pause)
            self.grown = max(self.grown, self.memory() - held)
            if self.grown > room:
                raise Lost("crash", f"{RUNAWAY}: over {room // 2**20:,} MiB for this one case")
            if (now := self._child.cpu_seconds()) > used + 0.02:
                used, last_progress = now, time.monotonic()
        raise Lost("timeout", f"no answer in {seconds:.3g} s")

    def finish(self) -> str:
        """Let an idle worker end by itself. If it dies instead, say how."""
        return self._exit_message() if self._child.stop() else ""

    def _exit_message(self) -> str:
        return f"the worker {self._child.ending}: {self._output_tail()}".rstrip(": ")

    def _output_tail(self) -> str:
        """The end of the worker's output, without the stack frames that crowd out a cause."""
        lines = self._child.last_words.splitlines()
        return "\n".join(line for line in lines if line and not line.startswith(_FRAMES))[-600:]

    def close(self) -> None:
        self._child.stop(0)


class InProcess:
    """The same conversation with no process, for a debugger. Nothing limits or isolates a case."""

    grown = 0

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._replies: Iterator[wire.Reply] = iter(())
        self._requests: list[wire.Request] = []
        self._memory = DeviceMemory(backend)

    def open(self) -> Description:
        os.environ.update(self._backend.variables)
        if "" not in sys.path:
            sys.path.append("")
        return self._backend.open()

    def send(self, request: wire.Request) -> None:
        self._requests.append(request)

    def receive(self, seconds: float, room: float = math.inf) -> wire.Reply:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                while (reply := next(self._replies, None)) is None:
                    request = self._requests.pop(0)
                    self._replies = serving.serve(self._backend, request, self._memory)
                return reply
        except Exception:
            raise HarnessError(traceback.format_exc()) from None

    def memory(self) -> int:
        return 0

    def finish(self) -> str:
        return ""

    def close(self) -> None:
        with contextlib.suppress(Crashed):
            self._backend.close()
