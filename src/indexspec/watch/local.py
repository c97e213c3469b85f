"""A Session on the program's own framework, in the program's own process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from indexspec.adapters import Adapter, registry
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.reference.cases import typed
from indexspec.session.session import Session, Settings
from indexspec.watch import rounding
from indexspec.watch.calls import Framework, ProgramCall


@contextmanager
def path_kept() -> Iterator[None]:
    """An in-process worker adds the current folder to the import path."""
    had_it = "" in sys.path
    try:
        yield
    finally:
        if not had_it and "" in sys.path:
            sys.path.remove("")


class LocalSession(Session):
    """Unlike any other, it opens without probing the device or configuring the framework."""

    def __init__(self, name: str, framework: Framework) -> None:
        adapter = registry.resolve(name)
        assert isinstance(adapter, Adapter)
        description = framework.describe(adapter)
        adapter.variables = {}
        adapter.open = lambda: description  # type: ignore[method-assign]
        with path_kept():
            super().__init__(Settings(name, in_process=True), adapter)
        self.framework = framework
        self._adapter = adapter

    def spells(self, case: Case, spelling: str) -> bool:
        """Whether the case is within what the framework documents for the spelling."""
        if not case.is_one_call:  # brackets, with an operand that is a turned view of x
            return True
        return any(
            each.takes(case.spelled(spelling)) for each in self._adapter.named(case.op, spelling)
        )

    def reconsidered(self, trial: Trial, request: ProgramCall) -> Trial:
        """A new failure, with what real data permits and what its case cannot show."""
        if trial.failed and not trial.deviation:
            trial = rounding.reconsider(self, trial)
        if trial.failed and not trial.deviation and request.overlaps:
            entries = (known.record for known in self.known if known.record.rule)
            trial.deviation = next((e for e in entries if e.clause == "write.overlap"), None)
        return trial

    def replay(self, case: Case) -> Trial | None:
        """Run the case's spelling on operands of its own."""
        answer = self.permitted(case)
        if self.reason_not_to_run(case, answer):
            return None
        observed = self.backend.observe(typed(case, answer), case.spelling or "[]")
        return self.judged(case, answer, [observed])
