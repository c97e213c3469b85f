"""The lines that end a watch."""

import os
import shlex
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from indexspec.model.clauses import clause
from indexspec.reading import notation
from indexspec.report.schema import Finding, Report
from indexspec.report.wording import MEANINGS, counted, diagnosis_rows, plain
from indexspec.watch.ledger import DISAGREES, KNOWN, OWN_FAULT, SAMPLED_OUT, Ledger, WrongLine

_SHOWN_LINES = 5
_SHOWN_NOTES = 20
_DERIVATIVES = "the derivative, of a call whose result was checked"


def notes(ledger: Ledger, beside: Container[str] = ()) -> list[str]:
    """A line for each note, except known deviations already shown at the places in `beside`."""
    return [
        f"{note.place}: {note.clause}: {note.text}"
        for note in ledger.notes.values()
        if not (note.place in beside and note.text.startswith(KNOWN))
    ]


def disagreements(ledger: Ledger) -> list[str]:
    """A line for each disagreement with eager mode, with none of the program's values."""
    lines = ledger.disagreements.values()
    return [f"{line.place}: {line.group}: {DISAGREES} on {line.backend}" for line in lines]


def lines(ledger: Ledger, reports: list[Report], saved: list[Path]) -> Iterator[str]:
    yield "---- indexspec watch ----"
    if unchecked := list(_unchecked(ledger)):
        yield from ("Not checked:", *unchecked, "")
    for line in ledger.disagreements.values():
        yield from (*_disagreement(line), "")
    for report in reports:
        for finding in report.new_findings:
            yield from _finding(ledger, report, finding)
            yield ""
        yield from _known(ledger, report)
    if noted := notes(ledger, beside={line.place for line in ledger.known.values()}):
        yield "Portability notes, which are not failures:"
        yield from (f"  {plain(note, 600)}" for note in noted[:_SHOWN_NOTES])
        if rest := noted[_SHOWN_NOTES:]:
            yield f"  and {len(rest):,} more, which --report lists"
    if ledger.unfinished:
        yield "A process ended abruptly or is still running: its last calls may not be counted."
    for report, path in zip(reports, saved, strict=False):
        name = plain(shlex.quote(_relative(path)))
        yield (
            f"To write it up: indexspec issue {name}" if report.new_findings else f"Report: {name}"
        )
    if ledger.wrong and not saved:
        yield "For a reproducer, add --report FILE and then run: indexspec issue FILE"
    yield _verdict(ledger, reports)


def _unchecked(ledger: Ledger) -> Iterator[str]:
    counts = {**ledger.unchecked, _DERIVATIVES: ledger.derivatives}
    for reason, calls in sorted(counts.items(), key=lambda item: -item[1]):
        if calls:
            yield f"  {counted(calls, 'call'):>13}  {plain(reason)}"


def _disagreement(line: WrongLine) -> Iterator[str]:
    calls = f"{counted(line.count, 'call')} on {line.backend}"
    yield f"{plain(line.place)}: {line.group}: {DISAGREES} ({calls})"
    if line.source.strip():
        yield f"  line      {plain(line.source)}"
    yield f"  eager     {plain(line.expected)}"
    yield f"  compiled  {plain(line.got)}"
    yield f"  rule      {clause(line.group).title}"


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


def _known(ledger: Ledger, report: Report) -> Iterator[str]:
    """The calls that hit each known deviation: their results are wrong all the same."""
    for finding in report.findings:
        if finding.deviation and (calls := list(_calls(ledger.known.values(), report, finding))):
            note = report.deviations[finding.deviation]
            description = " ".join(filter(None, [note.summary, note.upstream]))
            yield from (*calls, f"  known     {plain(description)}", "")


def _finding(ledger: Ledger, report: Report, finding: Finding) -> Iterator[str]:
    yield from _calls(ledger.wrong.values(), report, finding)
    yield f"  rule      {clause(finding.clause).title}"
    if diagnosis := finding.diagnosis:
        yield f"  shrunk    {plain(notation.text(diagnosis.minimal.case), 600)}"
    for label, text in diagnosis_rows(finding):
        yield f"  {label:<9} {plain(text)}"
    yield from (f"  {plain(remark)}" for remark in finding.example.remarks)


def _verdict(ledger: Ledger, reports: list[Report]) -> str:
    """The closing line. It says what could not be checked before it says that nothing was wrong."""
    checked = sum(report.totals.cases for report in reports)
    seen = counted(checked + sum(ledger.unchecked.values()), "indexing call")
    backends = ", ".join(report.backend for report in reports)
    compared = f"compared {counted(ledger.compared, 'compiled call')} with eager mode"
    parts = []
    if checked:
        parts.append(f"checked {checked:,} of {seen} on {backends}")
    if ledger.compared:
        parts.append(compared)
    done = ", and ".join(parts)
    if faults := sum(n for reason, n in ledger.unchecked.items() if reason.startswith(OWN_FAULT)):
        done += f", and indexspec itself failed on {faults:,}"
    if places := {line.place for line in (*ledger.wrong.values(), *ledger.disagreements.values())}:
        return f"FAILED: wrong results at {counted(len(places), 'line')}; {done}"
    if not checked:
        if not ledger.frameworks:
            return "NOTHING CHECKED: the program did not load torch or jax"
        if ledger.compared:
            return f"NOTHING CHECKED against the reference; {compared}, and found no difference"
        cause = "none could be checked" if ledger.unchecked else "none was seen"
        return f"NOTHING CHECKED: of the program's indexing calls, {cause}"
    if places := {line.place for line in ledger.known.values()}:
        done = f"those are at {counted(len(places), 'line')}; {done}"
    beyond = " beyond known deviations" if any(report.findings for report in reports) else ""
    uncheckable = sum(n for reason, n in ledger.unchecked.items() if reason != SAMPLED_OUT)
    missed = []
    if uncheckable:
        missed.append(counted(uncheckable, "call"))
    if ledger.derivatives:
        missed.append(counted(ledger.derivatives, "derivative"))
    if missed:
        lead = f"PARTLY CHECKED: {' and '.join(missed)} could not be"
        return f"{lead}; nothing wrong in the rest{beyond}; {done}"
    return f"No wrong result{beyond}; {done}"
