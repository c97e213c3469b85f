"""How far a run is, and the time left: a bar on a terminal, and otherwise a line a minute."""

import os
import threading
from collections.abc import Generator, Sequence
from typing import Any

import pytest
from tqdm import tqdm

from indexspec.gate.items import family_of
from indexspec.gate.selection import Selected
from indexspec.supervisor import PROGRESS_PREFIX

LINE_SECONDS = 60.0
_LINE = PROGRESS_PREFIX + "{percentage:.0f}% after {elapsed}, about {remaining} to go"


class Progress:
    """A pytest plugin. A family counts by its cost, once it is done, and a search by its time."""

    def __init__(
        self, config: pytest.Config, parts: Sequence[Selected], search_seconds: float | None = None
    ) -> None:
        self._costs = {part.name: part.cost for part in parts}
        self._search_seconds = search_seconds
        # While a family runs, pytest holds standard error itself.
        self._stream = os.fdopen(os.dup(2), "w")
        self._on_terminal = self._stream.isatty() and config.option.verbose <= 0
        self._done = threading.Event()
        self._bar: Any = None
        config.add_cleanup(self._stream.close)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._start([item.name for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._start(list(map(family_of, ids)))

    def _start(self, names: Sequence[str]) -> None:
        if self._bar is None and (len(names) > 1 or self._search_seconds):
            self._bar = tqdm(
                total=self._search_seconds or sum(self._costs.get(name, 0) for name in names),
                file=self._stream,
                bar_format=_LINE + " {bar}" if self._on_terminal else _LINE,
                delay=1 if self._on_terminal else float("inf"),
                leave=False,
                smoothing=0,
            )
            threading.Thread(target=self._tick, args=[self._bar], daemon=True).start()

    def _tick(self, bar: Any) -> None:
        while not self._done.wait(1 if self._on_terminal else LINE_SECONDS):
            if self._search_seconds:
                bar.n = min(bar.format_dict["elapsed"], bar.total)
            if self._on_terminal:
                bar.refresh()
            else:
                print(f"\n{bar}", file=self._stream, flush=True)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._bar is not None and report.when == "teardown" and not self._search_seconds:
            self._bar.update(self._costs.get(family_of(report.nodeid), 0))

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, Any]:
        """The bar takes the place of pytest's letters."""
        category, letter, word = yield
        return category, "" if self._on_terminal and self._bar is not None else letter, word

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._done.set()
        if self._bar is not None:
            self._bar.close()
