"""A report as the lines that end a run."""

import shlex
from collections.abc import Iterator
from textwrap import wrap

from indexspec.model.clauses import clause
from indexspec.reading import notation
from indexspec.report.evidence import mandatory_gaps
from indexspec.report.schema import PARTIAL, DeviationNote, Finding, Report
from indexspec.report.wording import (
    MEANINGS,
    counted,
    diagnosis_rows,
    operand_texts,
    operation,
    plain,
)

SHOWN_FINDINGS = 6
LISTED_FINDINGS = 40
SHOWN_REASONS = 8
# Where there are many findings, fewer are told in full, to keep to about two screens.
_FINDING_LINES = 84
_RERUN_LENGTH = 300
_RERUN_LIMIT = 4000
_WIDTH = 96
_HEADINGS = (
    "Known bugs, still checked:",
    "Expected (reported, not measured before), and seen in this run:",
    "Known deviations that are documented or by design, still checked:",
    "Known deviations, still checked:",
)

# A line and its style: "red", "yellow", "green", "bold" or "".
Line = tuple[str, str]


def rerun_command(report: Report, finding: Finding) -> str:
    """A short case is written out. A long one from the corpus is named by its id."""
    cases = [*map(notation.text, finding.shown.before), notation.text(finding.shown.case)]
    in_corpus = report.selection.tier is not None and "/" in finding.example.id
    if in_corpus and len(cases) == 1 and len(cases[0]) > _RERUN_LENGTH:
        cases = [finding.example.id]
    words = [
        "indexspec",
        "run",
        *map(shlex.quote, [f"--backend={report.backend}", *report.options]),
    ]
    if finding.known and "--spec-no-known" not in words:
        words.append("--spec-no-known")
    return " ".join([*words, *(f"--spec-case={shlex.quote(case)}" for case in cases)])


def finding_lines(report: Report, finding: Finding) -> Iterator[Line]:
    example = finding.shown
    yield f"{finding.clause}: {MEANINGS[finding.verdict]} ({counted(finding.count, 'case')})", "red"
    rows = [
        ("case", operation(example.case)),
        ("where", "; ".join(operand_texts(example.case))),
        ("expected", example.expected),
        ("got", example.got),
        *diagnosis_rows(finding),
        *(("note", remark) for remark in example.remarks),
        ("rule", clause(finding.clause).title),
    ]
    for label, text in rows:
        yield f"  {label:<12} {plain(text)}", "bold" if label == "case" else ""
    rerun = rerun_command(report, finding)
    if len(rerun) <= _RERUN_LIMIT and rerun.isprintable():
        yield f"  {'rerun':<12} {rerun}", ""
    else:
        yield f"  {'rerun':<12} too long to show; `indexspec issue REPORT` writes a script", ""


def summary(report: Report) -> Iterator[Line]:
    new = report.new_findings
    yield from _left_out(report)
    told = [[*finding_lines(report, finding), ("", "")] for finding in new[:SHOWN_FINDINGS]]
    while sum(map(len, told)) + len(new[len(told) :][:LISTED_FINDINGS]) > _FINDING_LINES:
        told.pop()
    yield from (line for lines in told for line in lines)
    if rest := new[len(told) :]:
        yield f"{counted(len(rest), 'more finding')}, in full with --spec-report:", "red"
        for finding in rest[:LISTED_FINDINGS]:
            case = plain(operation(finding.shown.case), 70)
            yield (
                f"  {finding.count:>7,}  {finding.clause}: {MEANINGS[finding.verdict]}: {case}",
                "",
            )
        if unlisted := rest[LISTED_FINDINGS:]:
            yield f"  {sum(f.count for f in unlisted):>7,}  in {len(unlisted):,} others", ""
        yield "", ""
    if any(f.diagnosis is None or f.diagnosis.state == "unfinished" for f in new):
        yield "`indexspec issue REPORT` finishes the diagnoses that this run did not.", ""
    yield from _known(report)
    yield from _unchecked(report)
    yield from _unjudged(report)
    yield from ((f"Note: {plain(n)}", "") for n in report.notes if not n.startswith(PARTIAL))
    if report.claim:
        yield f"Claim: {plain(report.claim)}", "bold"
    yield _verdict(report)


def _left_out(report: Report) -> Iterator[Line]:
    said = [plain(note) for note in report.notes if note.startswith(PARTIAL)]
    if subset := report.selection.subset:
        said.append(plain(f"{PARTIAL}this backend runs only a subset of the tier: {subset}"))
    yield from ((text, "yellow") for text in said)
    if said:
        yield "", ""


def _heading(note: DeviationNote) -> str:
    bugs, expected, excused, unaudited = _HEADINGS
    if not note.measured:
        return expected
    return bugs if note.is_bug else excused if note.status else unaudited


def _known(report: Report) -> Iterator[Line]:
    counts: dict[str, int] = {}
    for finding in report.findings:
        if finding.deviation in report.deviations and finding.deviation:
            counts[finding.deviation] = counts.get(finding.deviation, 0) + finding.count
    lists: dict[str, list[Line]] = {heading: [] for heading in _HEADINGS}
    for name, count in counts.items():
        note = report.deviations[name]
        told = " ".join(filter(None, [f"{note.clause}: {note.summary}", note.upstream]))
        lists[_heading(note)].append((f"  {count:>7,}  {plain(told)}", ""))
    for heading, lines in lists.items():
        yield from [(heading, "yellow"), *lines] if lines else ()
    if blind := report.totals.blind:
        share = f"{counted(blind, 'case')} ({blind / max(report.totals.cases, 1):.2%})"
        yield f"Blind on {share}, where a known deviation or rounding excuses any values.", "yellow"
    for name, count in report.mended.items():
        yield f"No longer failing: {counted(count, 'call')} listed under {plain(name)}", "yellow"
    # A small run misses many entries by chance.
    if not report.selection.small and (unseen := report.unseen_deviations):
        for measured, kind in ((True, "Known"), (False, "Expected")):
            if names := [name for name in unseen if report.deviations[name].measured == measured]:
                yield f"{kind} deviations that did not occur: {plain(', '.join(names))}", "yellow"


def _unchecked(report: Report) -> Iterator[Line]:
    reasons = sorted(report.unchecked.items(), key=lambda item: -item[1])
    if reasons:
        yield "Unsupported or not checked:", "yellow"
    for reason, count in reasons[:SHOWN_REASONS]:
        yield f"  {count:>7,}  {plain(reason)}", ""
    if rest := reasons[SHOWN_REASONS:]:
        yield f"  {sum(n for _, n in rest):>7,}  for {counted(len(rest), 'other reason')}", ""


def _unjudged(report: Report) -> Iterator[Line]:
    by_reason: dict[str, list[str]] = {}
    for gap in mandatory_gaps(report):
        reason = "unsupported" if gap.unsupported else "never run"
        by_reason.setdefault(f"{gap.side} {reason}" if gap.side else reason, []).append(gap.clause)
    if by_reason:
        yield "Mandatory clauses on which nothing was judged:", "yellow"
    for reason, ids in sorted(by_reason.items()):
        text = f"{reason}: {', '.join(ids)}"
        lines = wrap(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        yield from ((f"  {line}", "") for line in lines)
    if report.claim and report.not_run:
        yield f"Cases did not run, so these cannot conform: {', '.join(report.not_run)}", "yellow"
    if report.claim and (count := report.unsupported_in_core):
        yield f"Unsupported, though they need only the core: {counted(count, 'case')}", "yellow"


def _verdict(report: Report) -> Line:
    new, totals = report.new_findings, report.totals
    ran = f"{counted(totals.cases, 'case')} on {plain(report.backend)} in {totals.seconds:.1f} s"
    if totals.set_aside:
        ran += f", with {totals.set_aside:,} set aside"
    if new:
        early = "" if report.complete else ", and the run stopped early"
        return f"FAILED: {counted(len(new), 'new finding')}; {ran}{early}", "red"
    if not report.complete:
        return f"INCOMPLETE: the run stopped after {ran}", "yellow"
    if not totals.cases:
        return "NOTHING CHECKED: no selected case could run on this backend", "red"
    return f"PASSED: no new failure; {ran}", "green"
