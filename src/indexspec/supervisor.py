"""Child processes: a worker, a bridge, or a watched program. None outlives what started it."""

import ctypes
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

import psutil

# A child that is slow to start says so in lines of standard error that begin like this.
PROGRESS_PREFIX = "indexspec: "
EXIT_SECONDS = 5.0
_LINE_BYTES, _KEPT_LINES = 2000, 200


def progress(text: str) -> None:
    print(PROGRESS_PREFIX + text, file=sys.stderr, flush=True)


def piped(command: Sequence[str], environment: Mapping[str, str] | None) -> Any:
    pipe = subprocess.PIPE
    return subprocess.Popen(command, 2**16, None, pipe, pipe, pipe, env=environment)


class Child:
    """Threads serve standard input and error, so that a full pipe can never block a read."""

    def __init__(self, process: Any, on_line: Callable[[str], object] = len) -> None:
        """`process` is a `Popen` with three pipes, or like one."""
        self.process = process
        self._on_line = on_line
        self._tail: deque[str] = deque(maxlen=_KEPT_LINES)
        self._descendants: set[psutil.Process] = set()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, args=[process.stderr], daemon=True)
        self._listener.start()
        threading.Thread(target=self._write, args=[process.stdin], daemon=True).start()

    def send(self, data: bytes) -> None:
        self._outbox.put(data)

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:  # a child that stops reading is noticed by the reader
            while (data := self._outbox.get()) is not None:
                stream.write(data)
                stream.flush()

    def _listen(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LINE_BYTES).decode(errors="replace"):
                self._tail.append(line)
                self._on_line(line)

    def family(self) -> list[psutil.Process]:
        """It and its descendants, which are remembered, since they cannot be found once it dies."""
        with suppress(psutil.Error):
            if self.process.poll() is None:
                parent = psutil.Process(self.process.pid)
                self._descendants.update(descendants := parent.children(recursive=True))
                return [parent, *descendants]
        return []

    def memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self.process.pid).memory_info().rss)
        return 0

    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return sum(sum(process.cpu_times()[:4]) for process in self.family())
        return 0.0

    def stop(self, patience: float = EXIT_SECONDS) -> int | None:
        """Close standard input, then kill what is left. None: it had not ended by itself."""
        self.family()
        self._outbox.put(None)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        status: int | None = self.process.returncode
        for process in (self.process, *self._descendants):
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self._listener.join(1)
        return status

    @property
    def ending(self) -> str:
        """Of a child that has been stopped."""
        if -(status := self.process.returncode) in set(signal.Signals):
            return f"died of {signal.Signals(-status).name}"
        return f"exited with status {status}"

    @property
    def last_words(self) -> str:
        return "".join(self._tail.copy())


def parent_death_signal() -> Callable[[], object] | None:
    """What a child calls to be killed with its parent, where the system offers that."""
    if sys.platform != "linux":
        return None
    set_parent_death_signal, prctl = 1, ctypes.CDLL(None).prctl
    return lambda: prctl(set_parent_death_signal, signal.SIGKILL)


def die_with(gate_pid: int) -> None:
    """Ctrl-C is the gate's to handle, but a gate that is killed must not leave a hung worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if ask := parent_death_signal():
        ask()
        return
    # On Windows the parent can be a launcher, and an orphan keeps its parent's id.
    gate, parent = psutil.Process(gate_pid), os.getppid()

    def watch() -> None:
        while gate.is_running() and os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def leave_no_core() -> None:
    """Dumping a framework's core takes seconds."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
