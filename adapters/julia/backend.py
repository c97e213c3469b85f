"""`julia`, and `julia:PACKAGE.TYPE` for an array type from the user's own project."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from indexspec.adapters.bridge import protocol
from indexspec.adapters.bridge.backend import BridgeBackend
from indexspec.adapters.julia import reproducers
from indexspec.adapters.julia.domains import DOMAINS, work
from indexspec.model.case import Case
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.outcome import Observed

# Each key has a type of its own, and compiling for one costs as much as interpreting this many.
_INTERPRETED_WORK = 300
_TYPE = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", re.ASCII)
_LOAD = "push!(LOAD_PATH, popfirst!(ARGS)); import IndexSpecBridge; "
_REMEDY = "install Julia 1.10 or later from julialang.org or conda-forge, and put it on the PATH"


class JuliaBackend(BridgeBackend):
    framework = profile = "julia"
    known = ("julia",)
    language = ("julia", ".jl")
    timeout = 120.0

    def __init__(self, name: str) -> None:
        super().__init__(name)
        given = name.partition(":")[2]
        self._types = [type_name.strip() for type_name in given.split(",")] if given else []
        if len(self._types) > 2 or not all(map(_TYPE.fullmatch, self._types)):
            raise InputError(
                "name an array type, a one-hot type or both, each with its package, "
                "as in julia:JLArrays.JLArray,OneHotArrays.OneHotArray"
            )
        self._details: Mapping[str, str] = {}

    def launch(self) -> tuple[Sequence[str], None]:
        if not (julia := shutil.which("julia")):
            raise Unavailable(f"there is no `julia` on the PATH; {_REMEDY}")
        project = [] if os.environ.get("JULIA_PROJECT") else ["--project=@."]
        start, given = [julia, "--startup-file=no", *project], [str(Path(__file__).parent)]
        # Packages are compiled ahead only by a Julia that compiles.
        loading = f"{_LOAD}foreach(IndexSpecBridge.load, ARGS)"
        loaded = subprocess.run(
            [*start, "-e", loading, *given, *self._types],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if loaded.returncode:
            said = re.search(r"ERROR: (.*)", loaded.stderr)
            remedy = "set JULIA_PROJECT to a project that has it" if self._types else _REMEDY
            what = ", ".join(self._types) or "the bridge"
            cause = said[1] if said else loaded.stderr.strip()[-300:]
            raise Unavailable(f"Julia cannot load {what} ({cause}); {remedy}")
        serving = f"{_LOAD}IndexSpecBridge.main(ARGS)"
        self._interpreted = not os.environ.get("INDEXSPEC_BRIDGE_MIB", "").strip()
        if self._interpreted:
            start += ["--compile=min", "-O0"]
        return [*start, "-e", serving, *given, *self._types], None

    def spellings(self, case: Case) -> Sequence[str]:
        offered = super().spellings(case)
        return [name for name in offered if name not in DOMAINS or DOMAINS[name](case)]

    def _request(self, case: Case, spelling: str) -> protocol.Request | Observed:
        # What counts host reads is sent at two sizes.
        if self._interpreted and work(case) > _INTERPRETED_WORK * (16 if case.host_reads else 1):
            lack = "too many elements to interpret; with INDEXSPEC_BRIDGE_MIB set, Julia compiles"
            return Observed(spelling, "unsupported", message=lack)
        return super()._request(case, spelling)

    def as_recorded(self, details: Mapping[str, str]) -> None:
        self._details = details

    def reproducer_of(
        self, clause: str, case: Case, expected: Values | None, shares: bool | None
    ) -> str | None:
        encodings = [
            type_name for type_name in self._types if type_name == self._details.get("one_hot")
        ]
        arrays = [type_name for type_name in self._types if type_name not in encodings]
        types = reproducers.Types(
            next(iter(arrays), ""), next(iter(encodings), ""), self._details.get("host_reads", "")
        )
        return reproducers.program(clause, case, types, expected, shares)
