"""The HTML templates. They escape whatever they are given, so a report's text stays text."""

import os
import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from indexspec.model.clauses import clauses
from indexspec.model.modules import MODULES, module_of
from indexspec.report import claim
from indexspec.report.citation import citation
from indexspec.report.wording import counted
from specsite import (
    bugs,
    cells,
    dictionary,
    divergence,
    founding,
    listing,
    pictures,
    porting,
    sources,
)
from specsite.columns import slug
from specsite.site import Site


def _coloured(code: str, language: str = "python") -> Markup:
    html = highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    return Markup(html.rstrip("\n"))


def _ticked(title: str) -> Markup:
    """A clause's title, whose only Markdown is code in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(title)))


def _link_text(address: str) -> str:
    if found := re.fullmatch(
        r"https://github\.com/[\w.-]+/([\w.-]+)/(?:issues|pull)/(\d+)", address
    ):
        return f"{found[1]}#{found[2]}"
    return address


@cache
def _environment(site: Site) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        coloured=_coloured,
        counted=counted,
        link_text=_link_text,
        slug=slug,
        ticked=_ticked,
        web_address=bugs.web_address,
    )
    environment.globals.update(
        MANNERS=cells.MANNERS,
        MODULES=MODULES,
        Status=cells.Status,
        by_framework=bugs.by_framework,
        citation=citation,
        claim=claim,
        clauses=clauses(),
        dictionary=dictionary,
        divergence=divergence.divergence,
        founding_cases=founding.founding_cases,
        lines=listing.lines,
        module_of=module_of,
        move=porting.move,
        pictures=pictures.pictures,
        places=sources.places(),
        sightings=bugs.sightings,
        site=site,
        # Both are set where the site is published; see tools/publish.py.
        repository=bugs.web_address(os.environ.get("INDEXSPEC_REPOSITORY")),
        version_folder=os.environ.get("INDEXSPEC_VERSION_FOLDER", ""),
    )
    return environment


def render(site: Site, template: str, page: str, *arguments: str) -> str:
    """`page` is where the HTML goes, which decides its relative links."""
    root = "../" * page.count("/")
    return (
        _environment(site).get_template(f"{template}.html").render(root=root, arguments=arguments)
    )
