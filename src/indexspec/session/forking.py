"""A process that has done a worker's imports, and forks one whenever the last has been lost.

It opens no device and runs no case, so each of its children starts as clean as a new interpreter.
Only Linux has one: on macOS the system's libraries do not survive a fork.
"""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

from indexspec.adapters import Backend, registry
from indexspec.session import serving
from indexspec.supervisor import die_with


class Forked:
    """As much of a `Popen` as the gate uses. The server says the worker's id, then its status."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        (requests, stdin), (stdout, replies), (stderr, log) = os.pipe(), os.pipe(), os.pipe()
        self.stdin = os.fdopen(stdin, "wb")
        self.stdout, self.stderr = os.fdopen(stdout, "rb"), os.fdopen(stderr, "rb")
        try:
            socket.send_fds(line, [b"f"], [requests, replies, log])
        finally:
            for theirs in (requests, replies, log):
                os.close(theirs)
        self.returncode: int | None = None
        self.pid = int.from_bytes(line.recv(4, socket.MSG_WAITALL), "little")
        if not self.pid:
            raise ConnectionError("the process that forks workers has ended")

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            if not select.select([self._line], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("the worker", timeout or 0)
            said = self._line.recv(4, socket.MSG_WAITALL)
            # A worker does not outlive its fork server.
            status = int.from_bytes(said, "little", signed=True)
            self.returncode = status if said else -signal.SIGKILL
        return self.returncode

    def kill(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class ForkServer:
    def __init__(self, backend: Backend) -> None:
        self._line, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(os.getpid()), backend.name, *sys.path],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, **backend.variables},
            )

    def fork(self) -> Forked:
        return Forked(self._line)

    def close(self) -> None:
        self._line.close()
        self._process.kill()
        self._process.wait()


def main(gate_pid: int, name: str, path: list[str]) -> None:
    die_with(gate_pid)
    serving.extend_path(path)
    with suppress(Exception):  # each worker meets the same fault, and can report it
        for module in registry.resolve(name).preloaded:
            import_module(module)
    line = socket.socket(fileno=os.dup(0))
    while streams := socket.recv_fds(line, 1, 3)[1]:
        pid = os.fork()
        for number, stream in enumerate(streams):
            if not pid:
                os.dup2(stream, number)
            os.close(stream)
        if not pid:
            line.close()
            serving.main(gate_pid)
        line.sendall(pid.to_bytes(4, "little"))
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        line.sendall(status.to_bytes(4, "little", signed=True))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
