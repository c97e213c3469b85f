"""The lines that end a watch."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from indexspec.model.clauses import clause
from indexspec.reading import notation
from indexspec.report.schema import Finding, Report
from indexspec.report.wording import MEANINGS, counted, diagnosis_rows, plain
from indexspec.watch.ledger import DISAGREES, OWN_FAULT, SAMPLED_OUT, Ledger, Note, WrongLine

_SHOWN_LINES = 5
_SHOWN_NOTES = 20
_MORE = "and {:,} more, which --report lists"


def notes(ledger: Ledger) -> list[str]:
    return list(map(_note, ledger.notes.values()))


def _note(note: Note) -> str:
    return ": ".join(filter(None, [note.place, note.clause, note.text]))


def disagreements(ledger: Ledger) -> list[str]:
    """A line for each disagreement with eager mode, with none of the program's values."""
    lines = ledger.disagreements.values()
    return [f"{line.place}: {line.group}: {DISAGREES} on {line.backend}" for line in lines]


def unchecked(ledger: Ledger) -> list[str]:
    each = ((why, place) for why, places in ledger.unchecked.items() for place in places)
    return [f"{place}: not checked: {why}" for why, place in each if place]


def lines(
    ledger: Ledger, reports: list[Report], saved: list[Path], against: str | None
) -> Iterator[str]:
    yield "---- indexspec watch ----"
    if places := ledger.wrong_places:
        yield from (f"{counted(len(places), 'line')} gave wrong results.", "")
    found = {
        (report.backend, group.key): (report, finding)
        for report in reports
        for finding in report.findings
        for group in finding.groups
    }
    for line in ledger.disagreements.values():
        yield from _disagreement(line)
        if cause := found.get((line.backend, line.case_group)):
            yield from _cause(*cause)
        yield ""
    for report in reports:
        for finding in sorted(report.findings, key=lambda finding: finding.known):
            if calls := list(_calls(ledger.wrong.values(), report, finding)):
                yield from (*calls, f"  rule      {clause(finding.clause).title}")
                yield from (*_cause(report, finding), "")
    if ledger.unchecked:
        yield from ("Not checked:", *_unchecked(ledger), "")
    yield from _notes(
        "Notes, which are not failures:", [n for n in ledger.notes.values() if not n.differs]
    )
    if against:
        differing = [note for note in ledger.notes.values() if note.differs]
        count = counted(len({note.place for note in differing}), "line")
        yield from _notes(f"Other than here, on {plain(against)}:", differing)
        made = counted(ledger.replayed, "call")
        yield f"Made {made} again on {plain(against)}: {count} may differ."
    if ledger.unfinished:
        yield "A process ended abruptly or is still running: its last calls may not be counted."
    for report, path in zip(reports, saved, strict=False):
        name = plain(shlex.quote(_relative(path)))
        is_new = report.new_findings or report.write_ups
        yield f"To write it up: indexspec issue {name}" if is_new else f"Report: {name}"
    if any(report.new_findings or report.write_ups for report in reports) and not saved:
        yield "For a reproducer, add --report FILE and then run: indexspec issue FILE"
    yield _verdict(ledger, reports)


def _notes(heading: str, notes: list[Note]) -> Iterator[str]:
    if notes:
        yield heading
    for note in notes[:_SHOWN_NOTES]:
        yield f"  {plain(_note(note), 600)}"
        yield from (f"    {plain(text, 300)}" for text in (note.source, note.shown) if text.strip())
    if rest := notes[_SHOWN_NOTES:]:
        yield f"  {_MORE.format(len(rest))}"


def _unchecked(ledger: Ledger) -> Iterator[str]:
    for reason, calls in sorted(ledger.unchecked_calls.items(), key=lambda item: -item[1]):
        yield f"  {counted(calls, 'call'):>13}  {plain(reason)}"
        places = list(filter(None, ledger.unchecked[reason]))
        shown = _SHOWN_LINES if reason == SAMPLED_OUT else _SHOWN_NOTES
        yield from (f"  {'':>13}    {plain(place)}" for place in places[:shown])
        if rest := places[shown:]:
            yield f"  {'':>13}    {_MORE.format(len(rest))}"


def _disagreement(line: WrongLine) -> Iterator[str]:
    calls = f"{counted(line.count, 'call')} on {line.backend}"
    yield f"{plain(line.place)}: {line.group}: {DISAGREES} ({calls})"
    if line.source.strip():
        yield f"  line      {plain(line.source)}"
    yield f"  eager     {plain(line.expected)}"
    yield f"  compiled  {plain(line.got)}"
    yield f"  rule      {clause(line.group).title}"
    if line.stage:
        yield f"  first in  the backend {plain(line.stage)}"


def _relative(path: Path) -> str:
    with suppress(ValueError, OSError):
        return str(path.relative_to(os.getcwd()))
    return str(path)


def _calls(lines: Iterable[WrongLine], report: Report, finding: Finding) -> Iterator[str]:
    groups = {group.key for group in finding.groups}
    wrong = [w for w in lines if w.backend == report.backend and w.group in groups]
    for line in wrong[:_SHOWN_LINES]:
        calls = f"{counted(line.count, 'call')} on {report.backend}"
        yield f"{plain(line.place)}: {finding.clause}: {MEANINGS[finding.verdict]} ({calls})"
        if line.source.strip():
            yield f"  line      {plain(line.source)}"
        yield f"  operands  {plain(line.operands)}"
        yield f"  expected  {plain(line.expected)}"
        yield f"  got       {plain(line.got)}"
    if rest := wrong[_SHOWN_LINES:]:
        yield f"  also at   {plain('; '.join(line.place for line in rest))}"


def _cause(report: Report, finding: Finding) -> Iterator[str]:
    if finding.deviation:
        note = report.deviations[finding.deviation]
        yield f"  known     {plain(' '.join(filter(None, [note.summary, note.upstream])), 600)}"
        return
    if diagnosis := finding.diagnosis:
        yield f"  shrunk    {plain(notation.text(diagnosis.minimal.case), 600)}"
    for label, text in diagnosis_rows(finding):
        yield f"  {label:<9} {plain(text)}"
    yield from (f"  {plain(remark)}" for remark in finding.example.remarks)


def _verdict(ledger: Ledger, reports: list[Report]) -> str:
    """The closing line. It says what could not be checked before it says that nothing was wrong."""
    checked, missed = sum(report.totals.cases for report in reports), ledger.unchecked_calls
    seen = counted(checked + sum(missed.values()), "indexing call")
    backends = ", ".join(report.backend for report in reports)
    compared = f"compared {counted(ledger.compared, 'compiled call')} with eager mode"
    parts = []
    if checked:
        parts.append(f"checked {checked:,} of {seen} on {backends}")
    if ledger.compared:
        parts.append(compared)
    done = ", and ".join(parts)
    if faults := sum(n for reason, n in missed.items() if reason.startswith(OWN_FAULT)):
        done += f", and indexspec itself failed on {faults:,}"
    if places := ledger.wrong_places:
        return f"FAILED: wrong results at {counted(len(places), 'line')}; {done}"
    if not checked:
        if not ledger.frameworks:
            return "NOTHING CHECKED: the program did not load torch or jax"
        if ledger.compared:
            return f"NOTHING CHECKED against the reference; {compared}, and found no difference"
        cause = "none could be checked" if missed else "none was seen"
        return f"NOTHING CHECKED: of the program's indexing calls, {cause}"
    if uncheckable := sum(n for reason, n in missed.items() if reason != SAMPLED_OUT):
        lead = f"PARTLY CHECKED: {counted(uncheckable, 'call')} could not be"
        return f"{lead}; nothing wrong in the rest; {done}"
    return f"No wrong result; {done}"
