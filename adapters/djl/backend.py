"""`djl`, `djl-cpu`, `djl-gpu` and `djl-mps`."""

from collections.abc import Mapping, Sequence
from typing import cast

from indexspec.adapters.bridge import protocol
from indexspec.adapters.bridge.backend import BridgeBackend
from indexspec.adapters.djl import install, reproducers, spellings, translation
from indexspec.adapters.djl.script import Script
from indexspec.model.case import Case
from indexspec.model.dtypes import Values
from indexspec.model.operations import PlainOp


class DjlBackend(BridgeBackend):
    """The spellings live here and not in Java, so that a reproducer needs no JVM to be printed."""

    profile = "djl"
    known = ("djl",)
    framework = "djl"
    language = ("java", ".java")

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.device = name.partition("-")[2] or "cpu"
        self.fragile = self.device == "gpu"

    def pending_set_up(self) -> str | None:
        if install.is_built():
            return None
        return "the first use builds the Java bridge with Maven, and fetches DJL and libtorch"

    def launch(self) -> tuple[Sequence[str], Mapping[str, str]]:
        runtime = install.runtime(self.device)
        return runtime.command("indexspec.djl.Bridge", self.device), runtime.environment

    def offers(self, hello: protocol.Hello) -> Sequence[protocol.Offer]:
        return [
            protocol.Offer(cast("PlainOp", s.op), s.name, not s.in_place) for s in spellings.TABLE
        ]

    def spellings(self, case: Case) -> Sequence[str]:
        if not spellings.sayable(case):
            return []
        table = spellings.BY_OP.get(case.op, {})
        return [name for name in super().spellings(case) if table[name].domain(case)]

    def extension(self, case: Case, spelling: str) -> Script:
        return translation.script(case, spellings.BY_OP[case.op][spelling])

    def reproducer_of(
        self, clause: str, case: Case, expected: Values | None, shares: bool | None
    ) -> str:
        table = spellings.BY_OP[case.op]
        name = case.spelling or next(name for name in table if table[name].domain(case))
        script = self.extension(case, name)
        return reproducers.program(case, script, expected, shares, self.device, clause)
