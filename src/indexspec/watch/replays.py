"""Calls that are made again once the program has ended, in a process of their own.

That is how a call is judged under a transform, how compiled code gets a case, and how a line is
set beside another backend. Each waits in a file, so that it outlasts a crash.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from indexspec.model.case import Array, Case, Record
from indexspec.model.contents import contents, written_out
from indexspec.model.outcome import Observed
from indexspec.watch.calls import Unchecked

ELEMENTS = 2**18
# How the reason starts, for a call that could not be made again.
UNDER_TRANSFORM = "a derivative or a batch: "
NOT_AGAIN = "not made again on {}: "

# A "derivative" is of a call that has been checked, and is counted, without it.
Purpose = Literal["transform", "derivative", "graph", "against"]


class Replay(Record, frozen=True):
    purpose: Purpose
    backend: str  # on which the program made the call
    place: str
    source: str
    encoded: bytes  # the cases, as JSON, which takes integers of any size
    observed: Observed | None = None  # in which `shares` says that it wrote through a view

    @property
    def cases(self) -> list[Case]:
        return msgspec.json.decode(self.encoded, type=list[Case])

    def save(self, folder: Path) -> None:
        draft = folder / f"{os.getpid()}-{os.urandom(6).hex()}.part"
        draft.write_bytes(msgspec.msgpack.encode(self))
        os.replace(draft, draft.with_suffix(".replay"))


def encoded(cases: Sequence[Case]) -> bytes:
    def written(array: Array) -> Array:
        if not isinstance(array.values, np.ndarray):
            return array
        return msgspec.structs.replace(
            array, values=written_out(contents(array), array.layout).values
        )

    sizes = (np.size(contents(array)) for case in cases[:1] for _, array in case.arrays())
    if sum(sizes) > ELEMENTS:
        raise Unchecked(f"too large to make again: more than {ELEMENTS:,} elements")
    return msgspec.json.encode([case.map_arrays(written) for case in cases])


def waiting(folder: Path) -> list[Replay]:
    paths = sorted(folder.glob("*.replay"), key=lambda path: path.stat().st_mtime_ns)
    return [msgspec.msgpack.decode(path.read_bytes(), type=Replay) for path in paths]
