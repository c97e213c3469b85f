"""Join the reports of a run's shards into one, and exit as the whole run would have."""

import argparse
from pathlib import Path

from indexspec.model import files
from indexspec.model.errors import InputError
from indexspec.report import schema, terminal
from indexspec.report.merge import merge

_NOTHING_CHECKED = 5  # as pytest exits when it has no test


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", metavar="REPORT", nargs="+", type=Path, help="every shard")
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="the whole report")


def run(arguments: argparse.Namespace) -> int:
    files.check_writable(arguments.out)
    shards = {str(path): schema.load(path) for path in arguments.reports}
    if len(shards) < len(arguments.reports):
        raise InputError("one report is given twice")
    if arguments.out.exists() and any(map(arguments.out.samefile, arguments.reports)):
        raise InputError(f"--out would overwrite {arguments.out}, which is one of the shards")
    report = merge(shards)
    schema.save(report, arguments.out)
    for text, _ in terminal.summary(report):
        print(text)
    if report.new_findings:
        return 1
    return 0 if report.totals.cases else _NOTHING_CHECKED
