"""Citing a clause. The site has no fixed address, so a link needs a base URL."""

import os
import re

from indexspec import __version__
from indexspec.model.clauses import clause
from indexspec.model.errors import InputError

VARIABLE = "INDEXSPEC_BASE_URL"
WEB_ADDRESS = re.compile(r"https?://[\w.~:/?#@!$&*+,;=%-]+", re.ASCII)


def configured_base_url(given: str | None) -> str | None:
    """The option's value, or else the environment's."""
    base = (os.environ.get(VARIABLE, "") if given is None else given).strip()
    if base and (not WEB_ADDRESS.fullmatch(base) or re.search("[?#]", base)):
        raise InputError(f"a base URL looks like https://example.org/indexspec, not {base[:100]!r}")
    return base or None


def url(clause_id: str, base_url: str | None) -> str | None:
    rule = clause(clause_id)
    return f"{base_url.rstrip('/')}/spec/{rule.chapter}.html#{rule.id}" if base_url else None


def citation(clause_id: str, base_url: str | None = None) -> str:
    """One line of Markdown that cites the clause."""
    rule, link = clause(clause_id), url(clause_id, base_url)
    name = f"[`{rule.id}`]({link})" if link else f"`{rule.id}`"
    return f'indexspec {__version__}, clause {name}: "{rule.title}" ({rule.level})'


def portable(markdown: str) -> str:
    """A clause's text without the markup that only the site understands."""
    return re.sub(r"\[([^\]]*)\]\((?!https?:)[^)]*\)", r"\1", markdown.replace("{clause}`", "`"))
