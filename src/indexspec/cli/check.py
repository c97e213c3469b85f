"""Run one expression on backends, side by side with the specification."""

import argparse
import json
import sys

from indexspec.adapters import registry
from indexspec.cli import expression, issue
from indexspec.cli.check_outcome import Outcome, run_on_backend
from indexspec.cli.check_output import as_json, preface, table
from indexspec.model.errors import InputError
from indexspec.model.own_dimensions import canonical
from indexspec.model.phrases import listed
from indexspec.reading import lines
from indexspec.reference.cases import permitted
from indexspec.report import citation
from indexspec.report.wording import plain
from indexspec.session.session import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    expression.add_arguments(parser)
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
    read = lines.read(arguments.expression, expression.given(arguments, arguments.backend))
    case = lines.runnable(read)
    base_url = citation.configured_base_url(arguments.base_url)
    filing = arguments.issue or arguments.out is not None
    if filing and arguments.json:
        raise InputError("--json goes with neither --issue nor --out")
    if arguments.timeout is not None and not 0 < arguments.timeout < 1e6:
        raise InputError("--timeout takes a positive number of seconds")
    names = {b.name: b.own_dimensions for b in map(registry.resolve, arguments.backend)}
    for name, level in case.levels:
        # A level is for those of the backends that have its dimension.
        having = [dimensions for dimensions in names.values() if name in dimensions]
        for dimensions in having or [max(names.values(), key=len)]:
            canonical(name, level, dimensions)
    answer = permitted(case)
    known, timeout = not arguments.no_known, arguments.timeout
    outcomes = [
        run_on_backend(case, Settings(name, arguments.profile, (), known, timeout), filing)
        for name in names
    ]
    if arguments.json:
        print(json.dumps({**as_json(case, answer, outcomes), "worked_out": read.worked_out}))
    else:
        print("\n".join([*preface(read), *table(case, answer, outcomes)]))
    for number, report in enumerate([o.report for o in outcomes if o.report], 1):
        print()
        several = arguments.out and len(outcomes) > 1
        folder = arguments.out / _folder_name(report.backend, number) if several else arguments.out
        issue.publish(report, report.findings, folder, base_url)
    return _status(outcomes, hint=not (filing or arguments.json))


def _folder_name(backend: str, number: int) -> str:
    return backend if backend.replace("-", "").isalnum() else f"backend-{number}"


def _status(outcomes: list[Outcome], hint: bool) -> int:
    failed = [trial for outcome in outcomes for trial in outcome.trials if trial.failed]
    if hint and any(trial.deviation is None for trial in failed):
        print("\nThis deviation is not a known one. Add --issue for a diagnosis and issue text.")
    if hint and any((outcome.reason or "").startswith("skipped: ") for outcome in outcomes):
        print("\nA known deviation skips this case. Add --no-known to run it.")
    if absent := [outcome.name for outcome in outcomes if not outcome.available]:
        print(f"indexspec: {plain(listed(absent, 'and'))} cannot run here", file=sys.stderr)
        return 2
    if all(outcome.verdict == "unsupported" for outcome in outcomes):
        print("indexspec: nothing was checked", file=sys.stderr)
        return 2
    return 1 if failed else 0
