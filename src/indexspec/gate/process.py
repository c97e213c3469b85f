"""One worker process, seen from the gate: frames in and out, a time limit, and a clean end."""

import contextlib
import io
import math
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from typing import IO, Any, Literal

import msgspec
import psutil

from indexspec.adapters import Backend
from indexspec.gate import child, wire
from indexspec.gate.nursery import Nursery
from indexspec.gate.symptoms import RUNAWAY
from indexspec.model.errors import Crashed, Unavailable
from indexspec.model.outcome import Description

START_SECONDS = 300
PROGRESS_PREFIX = "indexspec: "
_POLL_SECONDS = 0.25
_WATCH_SECONDS = 0.05
# A worker can fill memory about so fast, and is looked at before it has filled its room.
_BYTES_A_SECOND = 2**32
_PATIENCE = 10
_EXIT_SECONDS = 5


class HarnessError(Exception):
    """A fault of ours. It is never a verdict on the backend."""


class Lost(Exception):
    """The worker ended or fell silent."""

    def __init__(self, status: Literal["crash", "timeout"], message: str) -> None:
        super().__init__(message)
        self.status = status


class _Unhurried(io.RawIOBase):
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
    def __init__(self, backend: Backend, nursery: Nursery | None = None) -> None:
        self._backend = backend
        # A pipe could fill up and block the worker. Appending lets both ends use one file.
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._log_read = 0
        self.grown = 0  # bytes, at most, while the last reply was awaited
        self._child = nursery.fork(self._log) if nursery else self._launch()
        self._descendants: list[psutil.Process] = []
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._decode = msgspec.msgpack.Decoder(wire.Reply).decode
        # Threads, because a pipe cannot be read or written with a time limit on every system.
        threading.Thread(target=self._write, args=[self._child.stdin], daemon=True).start()
        self._pipe = _Unhurried(self._child.stdout)
        replies = io.BufferedReader(self._pipe, 2**18)
        threading.Thread(target=self._read, args=[replies], daemon=True).start()
        self._requests.put(msgspec.json.encode(wire.Hello(backend.name, list(map(str, sys.path)))))

    def _launch(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-m", child.__name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **self._backend.variables},
        )

    def _write(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stream:
            while (frame := self._requests.get()) is not None:
                wire.send(stream, frame)
                stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError, MemoryError, OverflowError), stream:
            wire.skip_to_marker(stream)
            while (frame := wire.receive(stream)) is not None:
                self._replies.put(frame)
        self._replies.put(None)

    def open(self) -> Description:
        """Wait for the backend, passing on its progress lines, each of which buys more time."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                ready = self.receive(_POLL_SECONDS)
            except Lost as lost:
                if lost.status == "crash" or time.monotonic() > deadline:
                    cause = "ended" if lost.status == "crash" else "hung"
                    raise Unavailable(
                        f"{self._backend.name} {cause} while starting: {self._last_words()}"
                    ) from None
                for line in self._new_progress():
                    print(line, file=sys.stderr, flush=True)
                    deadline = time.monotonic() + 3 * START_SECONDS
                continue
            assert isinstance(ready, wire.Ready)
            self._log_read = self._log.seek(0, os.SEEK_END)
            self._find_descendants()
            return ready.description

    def _new_progress(self) -> list[str]:
        self._log.seek(self._log_read)
        whole_lines = self._log.read().rpartition(b"\n")[0]
        self._log_read += len(whole_lines)
        lines = whole_lines.decode(errors="replace").splitlines()
        return [line for line in lines if line.startswith(PROGRESS_PREFIX)]

    def send(self, request: wire.Request) -> None:
        self._pipe.streaming = len(request) > 8
        self._requests.put(msgspec.json.encode(request))

    def receive(self, seconds: float, room: float = math.inf) -> wire.Reply:
        """`room` is the number of bytes by which the worker may grow meanwhile."""
        self.grown, pause = 0, min(_WATCH_SECONDS, room / _BYTES_A_SECOND)
        try:
            frame = self._replies.get(timeout=min(seconds, pause))
        except queue.Empty:
            frame = self._await(seconds, room, pause)
        if frame is None:
            raise Lost("crash", self._obituary())
        reply: wire.Reply = self._decode(frame)
        if isinstance(reply, wire.Stopped):
            raise Unavailable(reply.message) if reply.unavailable else HarnessError(reply.message)
        return reply

    def _await(self, seconds: float, room: float, pause: float) -> bytes | None:
        """A busy machine must not look like a hang: a worker that is starved of CPU gets longer."""
        started, first = time.monotonic() - pause, self._cpu_seconds()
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
            if (now := self._cpu_seconds()) > used + 0.02:
                used, last_progress = now, time.monotonic()
        raise Lost("timeout", f"no answer in {seconds:.3g} s")

    def _cpu_seconds(self) -> float:
        """Of the worker, and of a bridge or compiler that it runs."""
        with contextlib.suppress(psutil.Error):
            worker = psutil.Process(self._child.pid)
            return sum(sum(p.cpu_times()[:4]) for p in [worker, *worker.children(recursive=True)])
        return 0.0

    def finish(self) -> str:
        """Let an idle worker end by itself. If it dies instead, say how."""
        self._find_descendants()
        self._requests.put(None)
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self._child.wait(_EXIT_SECONDS):
                return self._obituary()
        return ""

    def _obituary(self) -> str:
        return f"{self._ending()}: {self._last_words()}".rstrip(": ")

    def _ending(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        status = self._child.returncode
        if status is not None and -status in set(signal.Signals):
            return f"the worker died of {signal.Signals(-status).name}"
        return f"the worker exited with status {status}"

    def _last_words(self) -> str:
        """The end of the worker's output, without the stack frames of the harness."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 16384))
        lines = self._log.read().decode(errors="replace").splitlines()
        noise = ("  File ", "Stack (most", "Extension modules", "Current thread", "  Binary file")
        return "\n".join(line for line in lines if line and not line.startswith(noise))[-600:]

    def memory(self) -> int:
        try:
            return int(psutil.Process(self._child.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def _find_descendants(self) -> None:
        with contextlib.suppress(psutil.Error):
            if self._child.poll() is None:
                self._descendants += psutil.Process(self._child.pid).children(recursive=True)

    def close(self) -> None:
        self._find_descendants()
        self._requests.put(None)
        self._child.kill()
        for process in self._descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._child.wait()
        self._log.close()


class InProcess:
    """The same conversation with no process, for a debugger. Nothing limits or isolates a case."""

    grown = 0

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._replies: Iterator[wire.Reply] = iter(())
        self._requests: list[wire.Request] = []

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
                    self._replies = child.serve(self._backend, self._requests.pop(0))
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
