"""Run a program, and check its torch and jax indexing calls against the reference."""

import argparse
from pathlib import Path

from indexspec.model import files
from indexspec.model.errors import InputError
from indexspec.watch.command import supervise
from indexspec.watch.options import Options, require_backend


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] (SCRIPT | -m MODULE) [ARGS ...]"
    parser.epilog = (
        "Exit 1 if a call gave a wrong result, and 5 if the program succeeded but none of its "
        "indexing calls could be checked; otherwise the program's own status."
    )
    parser.add_argument(
        "--all", action="store_true", help="check every call, not the first few and then samples"
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="write a report, for `indexspec issue`"
    )
    parser.add_argument(
        "--against",
        metavar="BACKEND",
        help="make each checked call there too, and say which differ",
    )
    parser.add_argument(
        "--max-elements",
        type=int,
        default=Options.max_elements,
        metavar="N",
        help="leave out calls that need a copy of a larger array (default: %(default)s)",
    )
    parser.add_argument(
        "--shrink-seconds",
        type=float,
        default=Options.shrink_seconds,
        metavar="S",
        help="time for shrinking wrong calls at the end; 0 for none (default: %(default)g)",
    )
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as `python -m` does"
    )
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="SCRIPT", help="all that follows is its own"
    )


def run(arguments: argparse.Namespace) -> int:
    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    if not words:
        raise InputError("watch needs a program: `indexspec watch train.py`, or `-m MODULE`")
    if not arguments.is_module and not Path(words[0]).exists():
        raise InputError(f"no such script: {words[0]}")
    against = arguments.against and require_backend(arguments.against)
    options = Options(arguments.all, arguments.max_elements, arguments.shrink_seconds, against)
    report = arguments.report and arguments.report.absolute()
    if report:
        if report.exists() and Path(words[0]).exists() and report.samefile(words[0]):
            raise InputError(f"--report would overwrite the script, {words[0]}")
        files.check_writable(report)
    return supervise(options, arguments.is_module, words, report)
