"""A bridge's process: lines in, lines out, and an end that leaves nothing behind."""

import contextlib
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import IO

import psutil

from indexspec.adapters.bridge import protocol

TAIL_BYTES = 2000
EXIT_SECONDS = 3.0


class Ended(Exception):
    """The bridge closed its standard output."""


class Channel:
    """Threads serve standard input and error, so that a full pipe can never block a read."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, bufsize=2**16, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
        )
        assert self.process.stdout is not None
        self._replies = self.process.stdout
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._tail = b""
        threading.Thread(target=self._write, args=[self.process.stdin], daemon=True).start()
        self._listener = threading.Thread(
            target=self._listen, args=[self.process.stderr], daemon=True
        )
        self._listener.start()

    def send(self, lines: bytes) -> None:
        self._outbox.put(lines)

    def receive(self) -> bytes:
        line = self._replies.readline(protocol.LINE_BYTES + 1)
        if len(line) > protocol.LINE_BYTES:
            raise protocol.Malformed(f"an oversized line (past {protocol.LINE_BYTES:,} bytes)")
        if not line.endswith(b"\n"):
            raise Ended
        return line

    def stop(self, patience: float = EXIT_SECONDS) -> int | None:
        """Close standard input, then kill whatever is left after `patience` seconds.

        The status is the bridge's own, and None if it had to be killed.
        """
        descendants: list[psutil.Process] = []
        with contextlib.suppress(psutil.Error):
            descendants = psutil.Process(self.process.pid).children(recursive=True)
        self._outbox.put(None)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        status = self.process.returncode
        self.process.kill()
        for descendant in descendants:
            with contextlib.suppress(psutil.Error):
                descendant.kill()
        self.process.wait()
        self._listener.join(1)
        self._replies.close()
        return status

    def post_mortem(self, failure: Ended | protocol.Malformed) -> str:
        """Stop a bridge that has failed, and say what it did."""
        ended = isinstance(failure, Ended)
        self.stop(EXIT_SECONDS if ended else 0)
        status = self.process.returncode
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        tail = self._tail.decode(errors="replace").strip()
        return f"the bridge {how if ended else f'wrote {failure}'}\n{tail}".rstrip()

    def _write(self, stream: IO[bytes]) -> None:
        # A bridge that stops reading is noticed by the reader.
        with contextlib.suppress(OSError), stream:
            while (lines := self._outbox.get()) is not None:
                stream.write(lines)
                stream.flush()

    def _listen(self, stream: IO[bytes]) -> None:
        with stream:
            while text := stream.readline(TAIL_BYTES):
                self._tail = (self._tail + text)[-TAIL_BYTES:]
