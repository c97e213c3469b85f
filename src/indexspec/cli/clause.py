"""Show a clause with its citation, or find clauses by words."""

import argparse
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from textwrap import indent

from indexspec.cli import shared_options
from indexspec.model import search
from indexspec.model.clauses import Clause, clauses
from indexspec.model.errors import InputError, unknown
from indexspec.report import citation

_SHOWN_MATCHES = 15
_RELATIONS = {
    "same": "the same as the Array API standard",
    "stricter": "stricter than the Array API standard",
    "silent": "the Array API standard is silent",
    "contrary": "contrary to the Array API standard",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        metavar="ID",
        nargs="*",
        help="an id, a glob, words, a function, an error message or an expression; none lists all",
    )
    shared_options.add_base_url(parser)


def run(arguments: argparse.Namespace) -> int:
    base_url = citation.configured_base_url(arguments.base_url)
    query = " ".join(arguments.words).strip().lower()[: search.QUERY_LENGTH]
    found = _find(query)
    if not found:
        raise InputError(unknown("clause", query, clauses()))
    if len(found) == 1:
        print("\n\n".join(_paragraphs(found[0], base_url)))
        return 0
    for rule in found:
        print(f"{rule.id:<24} {rule.title}")
    return 0


def _find(query: str) -> list[Clause]:
    every = list(clauses().values())
    named = [c for c in every if fnmatchcase(c.id, query or "*") or c.id.startswith(f"{query}.")]
    family = query.partition(".")[0]
    is_id = re.fullmatch(r"[a-z-]+\.[a-z0-9*-]+", query) and any(
        c.id.startswith(f"{family}.") for c in every
    )
    if named or is_id:
        return named
    return search.find(query)[:_SHOWN_MATCHES]


def _paragraphs(rule: Clause, base_url: str | None) -> Iterator[str]:
    facts: list[str] = [rule.level]
    if rule.optional:
        facts.append("optional feature")
    facts.append(_RELATIONS[rule.array_api])
    yield f"{rule.id}: {rule.title}\n{'; '.join(facts)}"
    yield citation.portable(rule.text)
    if rule.choices:
        yield f"Choices: {', '.join([f'{rule.choices[0]} (the default)', *rule.choices[1:]])}"
    yield f"Reason: {citation.portable(rule.reason)}"
    if rule.array_api_section:
        yield f"Section of the Array API standard: {rule.array_api_section}"
    if rule.listing:
        yield indent(rule.listing, "    ")
    link = citation.url(rule.id, base_url)
    where = f"URL: {link}" if link else f"Page: spec/{rule.chapter}.html#{rule.id}"
    yield f"{where}\nCite: {citation.citation(rule.id, base_url)}"
