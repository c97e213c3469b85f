"""Watching a block of code, in a notebook or a test."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from indexspec.watch.options import MAX_ELEMENTS, Options, require_backend
from indexspec.watch.watcher import Watcher

if TYPE_CHECKING:
    from indexspec.report.schema import Finding, Report


class WrongResult(AssertionError):
    """An indexing call in a watched block gave a wrong result. The message is the summary."""


@dataclass
class Watch:
    """What a watched block did. It is filled in when the block ends."""

    reports: list["Report"] = field(default_factory=list)  # one for each backend, worst first
    wrong: list[str] = field(default_factory=list)  # the places that gave wrong results
    notes: list[str] = field(default_factory=list)  # on lines that mean something else elsewhere
    summary: str = ""
    compared: int = 0  # calls of compiled code, with eager mode
    disagreements: list[str] = field(default_factory=list)  # where those two differed

    @property
    def checked(self) -> int:
        return sum(report.totals.cases for report in self.reports)

    @property
    def unchecked(self) -> dict[str, int]:
        """The number of other calls, by reason."""
        return {why: n for report in self.reports for why, n in report.unchecked.items()}

    @property
    def findings(self) -> list["Finding"]:
        """Failures beyond the known deviations."""
        return [finding for report in self.reports for finding in report.new_findings]


@contextmanager
def watching(
    *,
    check_all: bool = False,
    max_elements: int = MAX_ELEMENTS,
    report: str | os.PathLike[str] | None = None,
    shrink_seconds: float = Options.shrink_seconds,
    raising: bool = True,
    against: str | None = None,
) -> Iterator[Watch]:
    """Check the torch and jax indexing calls that any thread makes during the block.

    The summary goes to standard error. After a wrong result the block ends with `WrongResult`,
    unless `raising` is false or the block has an exception of its own.
    """
    from indexspec.model.files import check_writable
    from indexspec.watch.conclusion import conclude
    from indexspec.watch.summary import disagreements

    options = Options(check_all, max_elements, shrink_seconds, against and require_backend(against))
    path = None if report is None else Path(report).absolute()
    if path:
        check_writable(path)
    watch = Watch()
    with tempfile.TemporaryDirectory(prefix="indexspec-", ignore_cleanup_errors=True) as folder:
        watcher = Watcher(options, folder)
        watcher.start()
        complete = False
        try:
            yield watch
            complete = True
        finally:
            watcher.shrink()
            outer = watcher.stop()
            ended = conclude(Path(folder), options, watcher.seconds, complete, path)
            if outer:
                ended.ledger.save(outer.new_ledger_path())
            watch.reports, watch.notes, watch.summary = ended.reports, ended.notes, ended.summary
            watch.compared, watch.disagreements = ended.ledger.compared, disagreements(ended.ledger)
            watch.wrong = ended.ledger.wrong_places
            print(watch.summary, file=sys.stderr)
    if raising and watch.wrong:
        raise WrongResult(watch.summary)
