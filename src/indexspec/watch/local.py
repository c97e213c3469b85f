"""A Session on the program's own framework, in the program's own process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from indexspec.adapters import Adapter, registry
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.session.session import Session, Settings
from indexspec.watch.calls import Framework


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
        self._domains = {(s.op, s.name): s.takes for s in adapter.table}

    def spells(self, case: Case, spelling: str) -> bool:
        """Whether the case is within what the framework documents for the spelling."""
        domain = self._domains.get((case.op, spelling))
        return domain is not None and domain(replace(case, spelling=spelling))

    def replay(self, case: Case) -> Trial | None:
        """Run the case's spelling on operands of its own."""
        answer = self.permitted(case)
        if self.reason_not_to_run(case, answer):
            return None
        observed = self.backend.observe(case, case.spelling or "[]")
        return self.judged(case, answer, [observed])
