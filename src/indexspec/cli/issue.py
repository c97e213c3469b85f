"""Write an issue and a reproducer for each finding of a report. Nothing is sent anywhere."""

import argparse
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from msgspec.structs import replace

from indexspec import filing
from indexspec.adapters import registry
from indexspec.cli import shared_options
from indexspec.diagnosis import resuming
from indexspec.model import files
from indexspec.model.errors import InputError, Unavailable
from indexspec.report import citation, environment, schema, write_ups
from indexspec.report.issue_text import Draft, Script
from indexspec.report.schema import Finding, Report
from indexspec.report.wording import counted, plain
from indexspec.session.process import HarnessError

_FILE_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,119}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", metavar="REPORT", type=Path, help="from --spec-report")
    parser.add_argument("--known", action="store_true", help="include known deviations")
    parser.add_argument(
        "--as-recorded", action="store_true", help="run nothing: use only what the report holds"
    )
    parser.add_argument(
        "--backend", metavar="NAME", help="repeat the report's backend, to let its module load"
    )
    parser.add_argument(
        "--profile", metavar="FILE", help="where the run's profile is, to finish a diagnosis"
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
    if arguments.backend and not _same_backend(registry.resolve(arguments.backend).name, report):
        raise InputError(f"the report is of {plain(report.backend)}, and not of that backend")
    try:
        registry.recorded(report.backend)
    except registry.NotVouchedFor as error:
        print(plain(str(error)), file=sys.stderr)
    except InputError:
        pass  # another package's backend, of which the text is written all the same
    if arguments.out:
        _check_names(report.findings if arguments.known else report.new_findings)
    if not arguments.as_recorded:
        report = _finished(report, arguments.profile)
    findings = list(report.findings) if arguments.known else report.new_findings
    if not (findings or report.write_ups):
        known = counted(len(report.findings), "known finding")
        hint = f"; --known includes its {known}" if report.findings else ""
        print(f"The report has no new finding{hint}.", file=sys.stderr)
    publish(report, findings, arguments.out, base_url, not arguments.as_recorded)
    return 0


def _same_backend(name: str, report: Report) -> bool:
    given, recorded = (environment.scrub(each) for each in (name, report.backend))
    return registry.without_folder(given) == registry.without_folder(recorded)


def _finished(report: Report, profile: str | None) -> Report:
    left = sum(any(map(resuming.is_unfinished, finding.groups)) for finding in report.findings)
    if not left:
        return report
    print(f"Finishing the diagnosis of {counted(left, 'finding')}...", file=sys.stderr)
    options = (*report.options, f"--spec-profile={profile}") if profile else report.options
    try:
        return replace(resuming.finished(replace(report, options=options)), options=report.options)
    except (InputError, Unavailable, HarnessError) as error:
        print(plain(f"Left as recorded: {error}"), file=sys.stderr)
        if not profile and any(option.startswith("--spec-profile=") for option in options):
            print("If the run's profile is in another folder, add --profile=FILE.", file=sys.stderr)
        return report


def _check_names(findings: Sequence[Finding]) -> None:
    names = [finding.name for finding in findings]
    for name in names:
        if not _FILE_NAME.fullmatch(name) or names.count(name) > 1:
            raise InputError(f"a finding's name, {name[:80]!r}, cannot be the name of its file")


def publish(
    report: Report,
    findings: Sequence[Finding],
    folder: Path | None,
    base_url: str | None,
    running: bool = True,
) -> None:
    """To files in `folder`, or else to standard output. Advice goes to standard error."""
    if folder:
        _check_names(findings)
    of_findings = (
        (finding.name, finding.known, program, draft)
        for finding, program, draft in filing.drafts(report, findings, base_url, running)
    )
    of_graphs = (
        (f"compiled-{number}", False, write_ups.script(each), write_ups.draft(each))
        for number, each in enumerate(report.write_ups, 1)
    )
    for number, (name, is_known, program, draft) in enumerate(chain(of_findings, of_graphs)):
        if folder is None:
            if number:
                print("\n---\n")
            print(draft.text, end="", flush=True)
        else:
            contents = {".md": draft.text, **({program.suffix: program.text} if program else {})}
            _write_beside(folder, name, contents)
        for advice in _advice(is_known, program, draft):
            print(f"{plain(name)}: {advice}", file=sys.stderr)


def _write_beside(folder: Path, name: str, contents: Mapping[str, str]) -> None:
    """A file with other text may have been edited, so it stays and the new ones get a number."""
    for number in count(1):
        stem = name if number == 1 else f"{name}.{number}"
        texts = {folder / f"{stem}{suffix}": text for suffix, text in contents.items()}
        if not any(_holds_other_text(path, text) for path, text in texts.items()):
            break
    if stem != name:
        print(f"{name}: its files hold other text, and are kept as they are.", file=sys.stderr)
    for path, text in texts.items():
        files.write(path, text)
        print(path, flush=True)


def _holds_other_text(path: Path, text: str) -> bool:
    try:
        return path.is_file() and path.read_bytes() != text.encode(errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _advice(is_known: bool, program: Script | None, draft: Draft) -> Iterator[str]:
    if program is None:
        yield "this has no script; its text says how else to see it."
    if draft.dissuasion:
        yield plain(draft.dissuasion.partition("\n")[0].replace("**", ""))
    elif draft.link:
        if is_known:
            yield "a known deviation is not shrunk; `indexspec check --no-known --issue` does that."
        yield from filter(None, [draft.tracker.caution])
        state = "filled in"
        if draft.private:
            state = "empty, since the text holds values of your program"
        yield f"nothing was sent. This opens {draft.tracker.name}'s form, {state}:\n{draft.link}"
