"""`indexspec.check` of a function: one call of it, on copies of its arrays, under a watch."""

from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import dataclass
from io import StringIO
from typing import Any

from indexspec.filing import drafts
from indexspec.live.frameworks import framework_of
from indexspec.live.verdicts import Verdict
from indexspec.model.errors import InputError
from indexspec.report import citation, write_ups
from indexspec.report.issue_text import Draft
from indexspec.watch import Watch, watching
from indexspec.watch.calls import TRACED
from indexspec.watch.watcher import FRAMEWORKS


@dataclass(repr=False)
class CheckedFunction(Verdict):
    """It has the attributes of `Checked`, and is true if all of the call was checked and right."""

    backend: str
    _watch: Watch

    @property
    def reason(self) -> str | None:
        """What a compiler traces is then compared as a whole."""
        watch = self._watch
        reasons = [why for why in watch.unchecked if not (why == TRACED and watch.compared)]
        if not (watch.checked or watch.compared):
            reasons.append("it made no call that could be checked")
        return None if watch.wrong else "; ".join(reasons) or None

    @property
    def conforms(self) -> bool | None:
        return None if self.reason else not self._watch.wrong

    @property
    def verdict(self) -> str:
        return {True: "pass", False: "wrong", None: "unsupported"}[self.conforms]

    @property
    def clause(self) -> str | None:
        reports = self._watch.reports if self._watch.wrong else []
        clauses = [each.clause for report in reports for each in report.write_ups]
        return next(iter([*clauses, *(f.clause for r in reports for f in r.findings)]), None)

    def _write_draft(self) -> Draft | None:
        for report in self._watch.reports if self._watch.wrong else ():
            for write_up in report.write_ups:
                return write_ups.draft(write_up)
            for _, _, draft in drafts(report, report.findings, citation.configured_base_url(None)):
                return draft
        return None

    def __repr__(self) -> str:
        return self._watch.summary.partition("\n")[2]


def checked_function(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> CheckedFunction:
    given = [*args, *kwargs.values()]
    found = (each for each in map(framework_of, given) if each and each.name in FRAMEWORKS)
    if (framework := next(found, None)) is None:
        raise InputError("a function is checked on arrays of torch or jax, given as its arguments")
    places = [n for n, each in enumerate(given) if isinstance(each, framework.array_type)]
    for place, copy in zip(
        places, framework.scratch_copies([given[n] for n in places]), strict=True
    ):
        given[place] = copy
    # A watch sees only what is compiled while it lasts.
    framework.forget(function)
    try:
        with redirect_stderr(StringIO()), watching(check_all=True, raising=False) as watch:
            function(*given[: len(args)], **dict(zip(kwargs, given[len(args) :], strict=True)))
    finally:
        framework.forget(function)
    return CheckedFunction(framework.backend(given[places[0]]), watch)
