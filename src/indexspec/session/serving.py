"""The worker process: runs cases on a backend and says what happened. It never sees an answer."""

import ctypes
import faulthandler
import gc
import hashlib
import os
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import IO, NoReturn

import msgspec
import numpy as np
from msgspec.structs import replace

from indexspec.adapters import Backend, registry
from indexspec.model.case import Case
from indexspec.model.errors import Crashed, InputError, Unavailable
from indexspec.model.outcome import Blob, Observed, encodable, error_text
from indexspec.session import wire
from indexspec.session.device_memory import DeviceMemory
from indexspec.supervisor import die_with, leave_no_core

_KEPT_RUNS = 4
# The gate holds the results of all of a case's spellings at once.
_GIANT_BYTES = 2**28


def serve(
    backend: Backend, request: wire.Request, memory: DeviceMemory
) -> Iterator[wire.Plan | wire.Seen]:
    backend.prepare([case for case, _, _ in request])
    for case, done, others in request:
        if others:
            yield wire.Plan([case.spelling or ""], memory.trimmed())
            with np.errstate(all="ignore"):
                yield wire.Seen(list(map(_encodable, backend.observe_together([case, *others]))))
            continue
        spellings = [name for name in backend.spellings(case) if case.spelling in (None, name)]
        yield wire.Plan(spellings[done:], memory.trimmed())
        before = None
        for spelling in spellings[done:]:
            # A library may ask NumPy to raise at an overflow, which the cases have on purpose.
            with np.errstate(all="ignore"):
                runs = _runs(backend, case, spelling)
            digest = _giant_digest(runs[0].result) if len(runs[0].outputs) == 1 else None
            if again := digest is not None and digest == before:
                runs[0] = replace(runs[0], outputs=())
            before = digest
            yield wire.Seen(runs, again)


def _giant_digest(result: Blob | None) -> tuple[object, ...] | None:
    """A huge result's digest, else None. A backend that reuses a buffer overwrites the bytes."""
    if result is None or result.data.nbytes < _GIANT_BYTES:
        return None
    return result.dtype, result.shape, hashlib.sha256(result.data).digest()


def _observe(backend: Backend, case: Case, spelling: str) -> Observed:
    try:
        observed = backend.observe(case, spelling)
    except MemoryError as error:  # in making the operands, or in comparing them afterwards
        return Observed(spelling, "transfer", message=f"MemoryError: {error}")
    return _encodable(observed)


def _encodable(observed: Observed) -> Observed:
    if not (observed.message or observed.misplaced or observed.fallback):
        return observed
    fields = ("message", "misplaced", "fallback")
    texts = {field: encodable(getattr(observed, field)) for field in fields}
    return replace(observed, call=observed.call and _encodable(observed.call), **texts)


def _runs(backend: Backend, case: Case, spelling: str) -> list[Observed]:
    runs = [_observe(backend, case, spelling)]
    for _ in range(case.runs - 1):
        if runs[-1].poisoned or len(runs) == _KEPT_RUNS:
            break
        try:
            again = _observe(backend, case, spelling)
        except (Unavailable, InputError):
            raise
        except Exception as error:  # the same code has just run, so the fault is not ours
            message = encodable(f"{wire.DAMAGED}: {error_text(error)}")
            again = Observed(spelling, "crash", message=message, poisoned=True)
        if again not in runs:
            runs.append(again)
    return runs


def tune_memory() -> None:
    """A run makes millions of short-lived objects and thousands of arrays of a megabyte or so."""
    # Each full collection would walk all that the framework has loaded.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    # glibc would hand each such array back to the system, and fault its pages in again.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 96 * 2**20)
        mallopt(mmap_threshold, 24 * 2**20)


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keep the pipes for frames; what a framework prints goes to standard error instead."""
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    wire.widen(replies)
    replies.write(wire.MARKER)
    return requests, replies


def extend_path(entries: list[str]) -> None:
    """What the gate can import, as through a conftest's changes to the path, a worker can too."""
    sys.path += [entry for entry in entries if entry not in sys.path]


def main(gate_pid: int) -> NoReturn:
    requests, replies = _take_standard_streams()
    die_with(gate_pid)
    leave_no_core()
    faulthandler.enable(all_threads=False)
    warnings.simplefilter("ignore")
    encode, decode = msgspec.msgpack.Encoder().encode, msgspec.json.Decoder(wire.Request).decode
    try:
        hello = msgspec.json.decode(wire.receive(requests) or b"", type=wire.Hello)
        extend_path(hello.path)
        backend = registry.resolve(hello.backend)
        replies.write(wire.frame(encode(wire.Ready(backend.open()))))
        warnings.simplefilter("ignore")  # again, since an import may have made them errors
        tune_memory()
        memory = DeviceMemory(backend)
        replies.flush()
        while (frame := wire.receive(requests)) is not None:
            left = 0
            for reply in serve(backend, decode(frame), memory):
                replies.write(wire.frame(encode(reply)))
                left = len(reply.spellings) if isinstance(reply, wire.Plan) else left - 1
                if left:  # the framework runs next, and may never come back
                    replies.flush()
            replies.flush()
        backend.close()
    except Crashed as crash:
        print(crash, file=sys.stderr, flush=True)
        os._exit(1)
    except (Unavailable, InputError) as error:
        replies.write(wire.frame(encode(wire.Stopped(encodable(str(error)), unavailable=True))))
    except Exception:
        replies.write(wire.frame(encode(wire.Stopped(encodable(traceback.format_exc()), False))))
    replies.flush()
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
