"""The end of a watch: from the processes' ledgers to reports and a summary."""

import sys
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from indexspec.model.errors import InputError
from indexspec.report import schema
from indexspec.report.schema import Group, Report, Selection
from indexspec.report.tally import Tally
from indexspec.session.session import Session, Settings
from indexspec.watch import replaying, replays, summary
from indexspec.watch.ledger import OWN_FAULT, Ledger, collect
from indexspec.watch.local import path_kept
from indexspec.watch.options import Options
from indexspec.watch.shrinking import shrink

NO_BACKEND = "none"


@dataclass(frozen=True)
class Conclusion:
    ledger: Ledger
    reports: list[Report]
    notes: list[str]
    summary: str

    @property
    def wrong(self) -> bool:
        return bool(self.ledger.wrong_places)

    @property
    def blind(self) -> bool:
        """Whether the program made indexing calls, and not one could be held to the reference."""
        made = self.ledger.unchecked or self.ledger.compared
        return bool(made) and not any(r.totals.cases for r in self.reports)


def conclude(
    folder: Path, options: Options, seconds: float, complete: bool, path: Path | None
) -> Conclusion:
    ledger = collect(folder)
    try:
        with path_kept():
            replaying.run(replays.waiting(folder), ledger, options.against)
    except Exception as error:
        ledger.leave_unchecked(f"{OWN_FAULT}: {error!r}", "")
    for backend, tally in ledger.tallies.items():
        try:  # what failed in a worker, or in a process that then died
            shrink(backend, tally, options.shrink_seconds)
        except Exception as error:
            print(f"indexspec watch: a fault in indexspec: {error!r}", file=sys.stderr)
    notes = summary.notes(ledger)
    listed = [*summary.disagreements(ledger), *notes, *summary.unchecked(ledger)]
    reports = _reports(ledger, seconds, complete, listed)
    saved = _save(reports, path) if path else []
    told = "\n".join(summary.lines(ledger, reports, saved, options.against))
    return Conclusion(ledger, reports, notes, told)


def _reports(ledger: Ledger, seconds: float, complete: bool, notes: list[str]) -> list[Report]:
    """The first report takes the notes, the write-ups and the calls that were not checked."""
    reports = []
    for backend, tally in ledger.tallies.items():
        located = Tally()
        located.add(tally)
        located.groups = {k: _located(g, backend, ledger) for k, g in tally.groups.items()}
        reports.append(located.fill(replace(ledger.blanks[backend], complete=complete), seconds))
    reports.sort(key=lambda report: (not report.new_findings, -report.totals.cases))
    first, *others = reports or [Tally().fill(_empty_report(), seconds)]
    unchecked = dict(sorted(ledger.unchecked_calls.items()))
    write_ups = tuple(line.write_up for line in ledger.disagreements.values() if line.write_up)
    return [replace(first, unchecked=unchecked, notes=tuple(notes), write_ups=write_ups), *others]


def _empty_report() -> Report:
    with path_kept(), Session(Settings("numpy", shipped_known=False, in_process=True)) as session:
        return replace(session.blank_report(Selection(tier=None)), backend=NO_BACKEND)


def _located(group: Group, backend: str, ledger: Ledger) -> Group:
    wanted = backend, group.key
    places = tuple(w.place for w in ledger.wrong.values() if (w.backend, w.group) == wanted)
    graphs = [w for w in ledger.disagreements.values() if (w.backend, w.case_group) == wanted]
    places += tuple(line.place for line in graphs)
    stages = [f"The first backend that shows it is {w.stage}." for w in graphs if w.stage][:1]
    example = replace(group.example, called_at=places, remarks=(*group.example.remarks, *stages))
    group = replace(group, example=example)
    if not group.diagnosis:
        return group
    remarks = (*group.example.remarks, *group.diagnosis.minimal.remarks)
    minimal = replace(group.diagnosis.minimal, called_at=places, remarks=remarks)
    return replace(group, diagnosis=replace(group.diagnosis, minimal=minimal))


def _save(reports: list[Report], path: Path) -> list[Path]:
    """Save the reports and return their paths. Any after the first is named for its backend."""
    names = [f"{path.stem}-{r.backend.replace(':', '')}{path.suffix}" for r in reports[1:]]
    paths = [path, *map(path.with_name, names)]
    try:
        for report, destination in zip(reports, paths, strict=True):
            schema.save(report, destination)
    except InputError as error:
        print(f"indexspec watch: {error}", file=sys.stderr)
        return []
    return paths
