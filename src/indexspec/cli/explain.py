"""Show what a line gives, where each axis comes from, and the clauses that say so."""

import argparse
import json

from indexspec.cli import expression, shared_options
from indexspec.explaining import data, text
from indexspec.explaining.account import account
from indexspec.model.clauses import CHOICES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    expression.add_arguments(parser)
    parser.add_argument(
        "--float-index", choices=CHOICES["coerce.float"], help="what a float index array means"
    )
    shared_options.add_choice(parser)
    parser.add_argument(
        "--profile", metavar="NAME", help="take a framework's choices, and say where it deviates"
    )


def run(arguments: argparse.Namespace) -> int:
    name, choices = arguments.profile, shared_options.read_choices(arguments.choice)
    if arguments.float_index:
        choices["coerce.float"] = arguments.float_index
    given = expression.given(arguments, name or "")
    explained = account(arguments.expression, given, choices, name)
    print(
        json.dumps(data.as_json(explained)) if arguments.json else "\n".join(text.lines(explained))
    )
    return 0
