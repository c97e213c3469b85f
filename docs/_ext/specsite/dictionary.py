"""Each operation under each framework's names for it, from the adapters, and what is left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from indexspec.adapters import registry
from indexspec.adapters.adapter import Adapter
from indexspec.model.clauses import clauses
from indexspec.model.operations import OPERATIONS, Op
from indexspec.reading.examples import examples_of
from indexspec.reference.cases import permitted

_FUNCTIONS = Path(__file__).parents[2] / "functions.toml"
# Every example applies these chapters, so they name no operation's own rule.
_GENERAL = ("results", "coercion", "bounds")


class Framework(msgspec.Struct, forbid_unknown_fields=True):
    backend: str
    pages: list[str]
    functions: str
    left_out: dict[str, str]  # by the reason

    def names(self, op: Op) -> list[str]:
        """Its functions for the operation. A variant adds words to a name, and is no other."""
        adapter = registry.resolve(self.backend)
        assert isinstance(adapter, Adapter)
        spellings = adapter.spellings_of(op)
        return sorted({spelling.name.partition(" ")[0] for spelling in spellings}, key=str.lower)

    def unaccounted(self) -> set[str]:
        """The functions of its pages that are neither spelled nor left out, or are both."""
        spelled = {
            word.removeprefix("lax.")
            for op in OPERATIONS
            for name in self.names(op)
            for word in name.split("+")
        }
        left_out = set(" ".join(self.left_out.values()).split())
        return (set(self.functions.split()) - spelled) ^ left_out


@dataclass(frozen=True)
class Entry:
    op: Op
    clause: str
    names: list[list[str]]  # for each framework


@cache
def frameworks() -> dict[str, Framework]:
    return msgspec.toml.decode(_FUNCTIONS.read_bytes(), type=dict[str, Framework])


def _clauses_of(op: Op) -> Iterator[str]:
    """Those with an example that is one call of it, and that applies them."""
    for id, clause in clauses().items():
        for example in examples_of(clause) if clause.chapter not in _GENERAL else ():
            if example.case.op == op and id in permitted(example.case).clauses:
                yield id


def entries() -> Iterator[Entry]:
    for op, operation in OPERATIONS.items():
        names = [framework.names(op) for framework in frameworks().values()]
        if operation.role != "supports" and any(names):
            yield Entry(op, next(_clauses_of(op)), names)
