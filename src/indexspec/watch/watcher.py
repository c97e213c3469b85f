"""Starting and stopping a watch in one process, and passing it on to child processes."""

import multiprocessing
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexspec.watch.imports import ImportListener
from indexspec.watch.options import Options

if TYPE_CHECKING:
    from indexspec.watch.monitor import Monitor

FRAMEWORKS = ("torch", "jax")


class Watcher:
    """Each process keeps a ledger in `folder`. While watches nest, the innermost has the calls."""

    def __init__(self, options: Options, folder: str) -> None:
        self.options = options
        self.folder = folder
        self._monitor: Monitor | None = None
        self._listener = ImportListener(FRAMEWORKS, self._attach)
        self._started = time.monotonic()

    def __reduce__(self) -> tuple[Any, ...]:
        return _join, (self.options, self.folder)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def new_ledger_path(self) -> Path:
        return Path(self.folder, f"{os.getpid()}-{os.urandom(4).hex()}.json")

    def start(self) -> None:
        if _watchers:
            _watchers[-1]._pause()
        _watchers.append(self)
        self._resume()

    def stop(self) -> "Watcher | None":
        """The enclosing watch, if there is one, takes over and is returned."""
        innermost = _watchers[-1] is self
        if innermost:
            self._pause()
        _watchers.remove(self)
        self.finish()
        if innermost and _watchers:
            _watchers[-1]._resume()
        return _watchers[-1] if _watchers else None

    def shrink(self) -> None:
        """Shrink what has failed while the faults of this process, if any, are still in place."""
        if self._monitor:
            self._monitor.shrink()

    def finish(self) -> None:
        if self._monitor:
            self._monitor.finish()

    def _resume(self) -> None:
        # multiprocessing pickles these settings for each process that it spawns; see `_join`.
        _inherited_settings()[__name__] = self
        self._listener.start()

    def _pause(self) -> None:
        _inherited_settings().pop(__name__, None)
        self._listener.stop()
        if self._monitor:
            self._monitor.detach()

    def _attach(self, framework: str) -> None:
        try:
            # It loads NumPy, which the program must have the chance to configure first.
            from indexspec.watch.monitor import Monitor

            self._monitor = self._monitor or Monitor(self.options, self.new_ledger_path)
            self._monitor.attach(framework)
        except Exception as error:
            print(f"indexspec watch: cannot watch {framework}: {error!r}", file=sys.stderr)


_watchers: list[Watcher] = []


def _inherited_settings() -> dict[str, object]:
    return multiprocessing.current_process()._config  # type: ignore[attr-defined,no-any-return]


def _join(options: Options, folder: str) -> Watcher:
    """Runs in a spawned process, such as a DataLoader's worker on macOS, as it starts."""
    watcher = Watcher(options, folder)
    watcher.start()
    return watcher


def _forked() -> None:
    for watcher in _watchers:
        if watcher._monitor:
            watcher._monitor.begin()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked)
