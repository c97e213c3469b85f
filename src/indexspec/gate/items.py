"""The gate's families as pytest items."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pytest

from indexspec.gate.selection import Selected

Run = Callable[[Selected, pytest.Session], None]


class Family(pytest.Item):
    # A project's hooks see these items too, and take each for a test function.
    cls = instance = module = None

    def __init__(self, *, part: Selected, run: Run, **rest: Any) -> None:
        super().__init__(**rest)
        self._part, self._run = part, run
        self.originalname = self.name
        self.function = self.obj = self.runtest
        self.fixturenames: list[str] = []
        self.funcargs: dict[str, object] = {}
        if part.giant and self.config.pluginmanager.hasplugin("xdist"):  # one after another
            self.add_marker(pytest.mark.xdist_group("giants"))

    def runtest(self) -> None:
        self._run(self._part, self.session)

    def reportinfo(self) -> tuple[str, int, str]:
        return "indexspec", 0, self.name


class Families(pytest.Collector):
    def __init__(self, *, parts: Sequence[Selected], run: Run, **rest: Any) -> None:
        super().__init__(**rest)
        self._parts, self._run = parts, run

    def collect(self) -> Iterator[Family]:
        for part in self._parts:
            yield Family.from_parent(self, name=part.name, part=part, run=self._run)


def family_of(node_id: str) -> str:
    return node_id.rpartition("::")[2].partition("@")[0]
