"""Write an issue and a reproducer for each finding of a report. Nothing is sent anywhere."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from indexspec.cli import shared_options
from indexspec.diagnosis import resuming
from indexspec.model import files
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.outcome import VERDICTS
from indexspec.report import citation, schema
from indexspec.report.issue_text import issue
from indexspec.report.reproducer import script
from indexspec.report.schema import Finding, Report
from indexspec.report.wording import counted, plain
from indexspec.session.process import HarnessError

_FILE_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,119}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path, help="from --spec-report")
    parser.add_argument("--known", action="store_true", help="include known deviations")
    parser.add_argument(
        "--as-recorded", action="store_true", help="do not finish diagnoses on the backend"
    )
    add_output_arguments(parser)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="write NAME.md and a script for each finding here"
    )
    shared_options.add_base_url(parser)


def run(arguments: argparse.Namespace) -> int:
    base_url = citation.configured_base_url(arguments.base_url)
    report = schema.load(arguments.report)
    if arguments.out:
        _check_names(report.findings if arguments.known else report.new_findings)
    if not arguments.as_recorded:
        report = _finished(report)
    findings = list(report.findings) if arguments.known else report.new_findings
    if not findings:
        known = counted(len(report.findings), "known finding")
        hint = f"; --known includes its {known}" if report.findings else ""
        print(f"The report has no new finding{hint}.", file=sys.stderr)
    publish(report, findings, arguments.out, base_url)
    return 0


def _finished(report: Report) -> Report:
    count = sum(any(map(resuming.is_unfinished, finding.groups)) for finding in report.findings)
    if not count:
        return report
    print(f"Finishing the diagnosis of {counted(count, 'finding')}...", file=sys.stderr)
    try:
        return resuming.finished(report)
    except (InputError, Unavailable, HarnessError) as error:
        print(plain(f"Left as recorded: {error}"), file=sys.stderr)
        return report


def _check_names(findings: Sequence[Finding]) -> None:
    names = [finding.name for finding in findings]
    for name in names:
        if not _FILE_NAME.fullmatch(name) or names.count(name) > 1:
            raise InputError(f"a finding's name, {name[:80]!r}, cannot be the name of its file")


def publish(
    report: Report, findings: Sequence[Finding], folder: Path | None, base_url: str | None
) -> None:
    """To files in `folder`, or else to standard output."""
    if folder:
        _check_names(findings)
    silent_first = sorted(findings, key=lambda f: (f.known, VERDICTS.index(f.verdict)))
    for number, finding in enumerate(silent_first):
        program = script(report, finding)
        text = issue(report, finding, program, base_url)
        if folder is None:
            print("\n---\n\n" * bool(number) + text, end="")
            continue
        contents = {".md": text, **({program.suffix: program.text} if program else {})}
        for suffix, content in contents.items():
            files.write(folder / f"{finding.name}{suffix}", content)
            print(folder / f"{finding.name}{suffix}")
