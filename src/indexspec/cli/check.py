"""Run one expression on backends, side by side with the specification."""

import argparse
import json
import sys
from collections.abc import Mapping
from functools import partial

from indexspec.adapters import registry
from indexspec.cli import expression, issue
from indexspec.cli.check_outcome import Outcome, run_on_backend
from indexspec.cli.check_output import as_json, as_text
from indexspec.model.errors import InputError
from indexspec.model.own_dimensions import canonical
from indexspec.model.phrases import listed
from indexspec.reading import lines
from indexspec.report import citation
from indexspec.report.wording import plain
from indexspec.session.session import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    expression.add_arguments(parser)
    parser.epilog = (
        "Exit 0 if all of the line ran as it is written on each backend, and conformed; 1 if it "
        "deviated; and otherwise 2."
    )
    parser.add_argument(
        "--backend", metavar="NAME", nargs="+", action="extend", required=True, help="one or more"
    )
    parser.add_argument("--profile", metavar="NAME", help="hold them to this profile, or file")
    parser.add_argument("--timeout", metavar="SECONDS", type=float, help="when a call has hung")
    parser.add_argument(
        "--no-known", action="store_true", help="leave out known deviations, and so their skips"
    )
    parser.add_argument(
        "--issue", action="store_true", help="diagnose each deviation, and print its issue text"
    )
    issue.add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    base_url = citation.configured_base_url(arguments.base_url)
    filing = arguments.issue or arguments.out is not None
    if filing and arguments.json:
        raise InputError("--json goes with neither --issue nor --out")
    if arguments.timeout is not None and not 0 < arguments.timeout < 1e6:
        raise InputError("--timeout takes a positive number of seconds")
    names = {b.name: b.own_dimensions for b in map(registry.resolve, arguments.backend)}

    def read(name: str, choices: Mapping[str, str]) -> lines.Reading:
        return lines.read(arguments.expression, expression.given(arguments, name), choices)

    readings = {name: read(name, {}) for name in names}
    for reading in readings.values():
        if not reading.script.stopped:  # where a backend's own choice may let the line go on
            lines.runnable(reading)
        for name, level in reading.case.levels:
            # A level is for those of the backends that have its dimension.
            having = [dimensions for dimensions in names.values() if name in dimensions]
            for dimensions in having or [max(names.values(), key=len)]:
                canonical(name, level, dimensions)
    options = arguments.profile, (), not arguments.no_known, arguments.timeout
    outcomes = [
        run_on_backend(reading, partial(read, name), Settings(name, *options), filing)
        for name, reading in readings.items()
    ]
    print(json.dumps(as_json(outcomes)) if arguments.json else "\n".join(as_text(outcomes)))
    for number, report in enumerate([o.report for o in outcomes if o.report], 1):
        print()
        several = arguments.out and len(outcomes) > 1
        folder = arguments.out / _folder_name(report.backend, number) if several else arguments.out
        issue.publish(report, report.findings, folder, base_url)
    return _status(outcomes, hint=not (filing or arguments.json))


def _folder_name(backend: str, number: int) -> str:
    return backend if backend.replace("-", "").isalnum() else f"backend-{number}"


def _status(outcomes: list[Outcome], hint: bool) -> int:
    failed = [trial for outcome in outcomes for trial in outcome.failures]
    if hint and any(trial.deviation is None for trial in failed):
        print("\nThis deviation is not a known one. Add --issue for a diagnosis and issue text.")
    if hint and any((outcome.reason or "").startswith("skipped: ") for outcome in outcomes):
        print("\nA known deviation skips this case. Add --no-known to run it.")
    if absent := [outcome.name for outcome in outcomes if not outcome.available]:
        print(f"indexspec: {plain(listed(absent, 'and'))} cannot run here", file=sys.stderr)
        return 2
    unchecked = [outcome for outcome in outcomes if not outcome.trials]
    for outcome in unchecked:
        print(
            f"indexspec: {outcome.unrun or f'{plain(outcome.name)} is not checked'}",
            file=sys.stderr,
        )
    if unchecked:
        print(lines.BY_WATCHING, file=sys.stderr)
    return 1 if failed else 2 if unchecked else 0
