"""The arguments with which `explain` and `check` are told their line."""

import argparse

from indexspec.reading.dialects import dialect_for
from indexspec.reading.given import Given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "expression", metavar="EXPR", help="a line such as 'logits[:, -1]' or 'x[x > 0] = 1'"
    )
    parser.add_argument(
        "--shape", help="of the indexed array, which counts from 0: 2,3,4 or B,T,C, or '' for 0-d"
    )
    parser.add_argument("--dtype", help="of the indexed array (default: int64)")
    parser.add_argument(
        "--let",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="give a name its value: T=4, m='[True, False]', h='float32[2, 3]' or i=ids.npy",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def given(arguments: argparse.Namespace, framework: str) -> Given:
    """The options that describe the line, for a backend or a profile of this name."""
    return Given(arguments.shape, arguments.dtype, arguments.let, dialect_for(framework))
