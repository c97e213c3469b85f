"""A finding as a program that fails while the bug is there, and passes once it is fixed.

The program is made afresh from the finding's Case. No text of a report ever becomes code.
"""

from indexspec.adapters import registry
from indexspec.adapters.adapter import Adapter
from indexspec.adapters.spelling import Unsupported
from indexspec.model.case import Case
from indexspec.model.errors import InputError
from indexspec.model.own_dimensions import at_levels
from indexspec.reading import notation
from indexspec.reference.cases import permitted
from indexspec.report.issue_text import Script
from indexspec.report.reproducer.program import Unscriptable, program
from indexspec.report.schema import Finding, Report

__all__ = ["Script", "script"]


def script(report: Report, finding: Finding) -> Script | None:
    """None if the backend cannot print the case, or no short program can see the fault."""
    example = finding.shown
    for case in (*example.before, example.case):
        _check(case, finding)
    try:
        backend = registry.recorded(report.backend)
    except InputError:  # another package's backend, which is not installed here
        return None
    backend.as_recorded(report.environment.details)
    for case in (*example.before, example.case):
        at_levels(case, {}, backend.own_dimensions)  # refuses a level that the adapter has dropped
    answer = permitted(example.case, report.choices_of(example.case.spelling))
    if answer.undefined:
        return None
    try:
        if isinstance(backend, Adapter):
            text: str | None = program(backend, finding, answer)
        else:
            viewing = answer.shares if finding.clause.startswith("view.") else None
            expected = answer.results[0] if answer.results else None
            shares = viewing[1] if viewing else None
            text = backend.reproducer_of(finding.clause, example.case, expected, shares)
    except (Unscriptable, Unsupported):
        return None
    except TypeError as error:
        raise InputError(f"the adapter cannot print a reproducer: {error}") from None
    except KeyError:
        spelling = (example.case.spelling or "")[:80]
        raise InputError(f"the backend has no spelling {spelling!r} of {example.case.op}") from None
    return Script(text, *backend.language) if text else None


def _check(case: Case, finding: Finding) -> None:
    """A report may have been edited. What the notation reads back has all that its op needs."""
    try:
        notation.parse(notation.text(case))
    except InputError as error:
        if "past the limit" not in str(error):
            raise InputError(f"{finding.clause}: the report holds a malformed case") from None
