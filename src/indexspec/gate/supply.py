"""A process that builds the corpus ahead of the gate, whose own core is busy with the reference."""

import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec

from indexspec import corpus
from indexspec.gate import child, wire
from indexspec.gate.process import HarnessError
from indexspec.model.case import Case, Tier

_BATCH_CASES = 64


class Supply:
    """Gives the named families in that order, once each."""

    def __init__(self, names: Sequence[str], tier: Tier) -> None:
        self._names = deque(names)
        self._child = subprocess.Popen(
            [sys.executable, "-m", __name__, tier, *names],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._started = False

    def cases(self, family: corpus.Family, tier: Tier) -> Iterator[Case]:
        """A family that is asked for out of turn is built here instead."""
        if not self._names or self._names[0] != family.name:
            self.close()
            yield from family.cases(tier)
            return
        stream, decode = self._child.stdout, msgspec.json.Decoder(list[Case]).decode
        assert stream is not None
        if not self._started:
            self._started = wire.skip_to_marker(stream)
        # Until this family is read to its end, the stream is of no use to any other.
        later, self._names = self._names, deque()
        while frame := wire.receive(stream):
            yield from decode(frame)
        if frame is None:
            raise HarnessError(f"the process that builds the cases ended in {family.name}")
        later.popleft()
        self._names = later

    def close(self) -> None:
        self._names.clear()
        with self._child:
            self._child.kill()


def main(tier: Tier, names: Sequence[str]) -> None:
    # Ctrl-C is the gate's to handle. Once the gate is gone, the next write fails.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    families = {family.name: family for family in corpus.families()}
    child.tune_memory()
    stream = sys.stdout.buffer
    wire.widen(stream)
    try:
        stream.write(wire.MARKER)
        for name in names:
            cases = families[name].encoded(tier)
            while batch := [text for _, text in islice(cases, _BATCH_CASES)]:
                wire.send(stream, b"[%b]" % b",".join(batch))
            wire.send(stream, b"")
            stream.flush()
    except OSError:
        os._exit(1)


if __name__ == "__main__":
    main(msgspec.convert(sys.argv[1], Tier), sys.argv[2:])
