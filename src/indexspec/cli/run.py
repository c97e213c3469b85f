"""Run the gate on a backend."""

import argparse
import os

import pytest

from indexspec.plugin import add_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", metavar="NAME", help="see `indexspec backends`")
    parser.epilog = "pytest's own options work too: -x, -k, -n, -v, --junitxml and the rest."
    add_options(parser.add_argument)


def run(arguments: argparse.Namespace) -> int:
    """pytest runs apart from any project in the current folder: no ini file, conftest or cache."""
    words = ["-p", "indexspec", "-p", "no:cacheprovider", "--noconftest", "-c", os.devnull]
    words += ["--assert=plain"]  # or each process would rewrite every installed plugin
    words += [f"--rootdir={os.getcwd()}", "--pyargs", "indexspec", *arguments.rest]
    arguments.spec_backend = arguments.spec_backend or arguments.backend
    for name, value in vars(arguments).items():
        if name.startswith("spec_") and value is not None and value is not False:
            flag = f"--{name.replace('_', '-')}"
            values = value if isinstance(value, list) else [value]
            words += [flag if each is True else f"{flag}={each}" for each in values]
    return int(pytest.main(words))
