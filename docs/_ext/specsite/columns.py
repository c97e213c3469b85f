"""The columns of every table: the recorded reports, and the devices that have none yet."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from indexspec.adapters.registry import NAMES
from indexspec.model.clauses import clause
from indexspec.model.errors import InputError
from indexspec.model.modules import MODULES
from indexspec.model.outcome import FAILURES, VERDICTS
from indexspec.reading import notation
from indexspec.report import schema
from indexspec.report.schema import Report

# Devices that always have a column, each with the case study of a bug that was reported on it.
AWAITED = {
    "torch-mps": "pytorch-125100",
    "jax-metal": "jax-20675",
    "torch-cuda": None,
    "jax-cuda": None,
    "mlx-gpu": None,
    "cupy": None,
}


@dataclass(frozen=True, eq=False)
class Column:
    slug: str  # safe in a path, an id and Markdown, which the name may not be
    name: str
    report: Report | None = None

    @property
    def study(self) -> str | None:
        return AWAITED.get(self.name)

    @property
    def is_partial(self) -> bool:
        """Whether it ran less than the whole of the standard tier."""
        run = self.report and self.report.selection
        return bool(run and (run.subset or run.tier == "quick"))


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:80].strip("-") or "unnamed"


def read_columns(folder: Path) -> list[Column]:
    """Measured columns first. Every report that cannot be shown is named in one error."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of reports")
    reports: dict[Path, Report] = {}
    faults = []
    for path in sorted(folder.glob("[!.]*")):
        try:
            reports[path] = _whole_run(path)
        except InputError as error:
            faults.append(str(error))
    runs = Counter(report.backend for report in reports.values())
    measured: dict[str, Column] = {}
    for path, report in reports.items():
        # Runs of one backend on several machines are told apart by the names of their files.
        name = slug(report.backend if runs[report.backend] == 1 else path.stem)
        if name in measured or (name in AWAITED and name != report.backend):
            faults.append(f"{path}: another column is already called {name}")
        measured[name] = Column(name, report.backend, report)
    if faults:
        raise InputError("\n".join(faults))
    awaited = [Column(name, name) for name in AWAITED if name not in runs]
    return [*sorted(measured.values(), key=_place), *awaited]


def _place(column: Column) -> tuple[int, str]:
    return NAMES.index(column.name) if column.name in NAMES else len(NAMES), column.slug


def _whole_run(path: Path) -> Report:
    report = schema.load(path)
    try:
        if fault := _partial(report) or _inconsistent(report):
            raise InputError(fault)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return report


def _partial(report: Report) -> str | None:
    if not report.complete:
        return "the run is incomplete; run it again to the end"
    if report.selection.shard:
        return "this is one shard, not a whole run; join the shards with `indexspec merge`"
    if not report.selection.whole:
        return "this is not a whole run; record a tier without -k, a clause, a case or fuzzing"
    if report.totals.cases <= 0 or not report.clauses:
        return "the run checked nothing"
    return None


def _inconsistent(report: Report) -> str | None:
    """What would make a cell wrong, or leave a failing one with nothing to lead to."""
    for id, counts in report.clauses.items():
        if counts.keys() - {*VERDICTS, "advisory"} or min(counts.values(), default=0) < 0:
            return f"the counts of {id} are not counts of verdicts"
        if id not in report.checksums:
            return f"{id} is counted and has no checksum"
    for id, choice in report.choices.items():
        if choice not in clause(id).choices:
            return f"{choice!r} is not a choice of {id}"
    if unknown := {*report.modules} - {*MODULES}:
        return f"{min(unknown)!r} is not a module"
    for answer in report.answers.values():
        if answer.clause or answer.verdict in FAILURES:
            clause(answer.clause)
    for finding in report.findings:
        try:
            for case in (*finding.shown.before, finding.shown.case):
                notation.text(case)
        except IndexError:
            return f"a case of the finding {finding.name!r} lacks an operand"
        if finding.deviation is not None and finding.deviation not in report.deviations:
            return f"the finding {finding.name!r} names a deviation that the report lacks"
        if finding.verdict not in FAILURES:
            return f"the finding {finding.name!r} is not of a failure"
    found = {finding.clause for finding in report.findings}
    counted = {id for id, counts in report.clauses.items() if any(map(counts.get, FAILURES))}
    if found != counted:
        return f"the counts and the findings disagree on whether {min(found ^ counted)} fails"
    return None
