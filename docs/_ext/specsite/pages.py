"""Pages that have no file under docs/: the chapters, the backends, the code and the redirects."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.application import Sphinx
from sphinx.project import Project
from sphinx.util._pathlib import _StrPath

from indexspec.model import search
from indexspec.model.clauses import CHAPTERS, ID, clauses
from indexspec.model.errors import InputError
from specsite import asking, sources
from specsite.bugs import sightings
from specsite.directives import site_of
from specsite.render import render
from specsite.site import ROOT, SPEC, Site

_QUOTED = re.compile(rf"(?<![\w.-]){ID}(?![\w.-])")


class WiderProject(Project):
    """The documents under docs/, and others that are read where they lie, with no copy or link."""

    def __init__(self, inner: Project, outside: Mapping[str, Path]) -> None:
        super().__init__(inner.srcdir, inner.source_suffix)
        self.outside = outside

    def discover(
        self, exclude_paths: Iterable[str] = (), include_paths: Iterable[str] = ("**",)
    ) -> set[str]:
        super().discover(exclude_paths, include_paths)
        self.docnames.update(self.outside)
        return self.docnames

    def path2doc(self, filename: str | os.PathLike[str]) -> str | None:
        path = Path(os.path.normpath(self.srcdir / filename))
        named = [name for name, file in self.outside.items() if file == path]
        return named[0] if named else super().path2doc(filename)

    def doc2path(self, docname: str, absolute: bool) -> _StrPath:
        if docname not in self.outside:
            return super().doc2path(docname, absolute)
        path = self.outside[docname]
        # On Windows no relative path leads to another drive.
        if absolute or path.anchor != self.srcdir.anchor:
            return _StrPath(path)
        return _StrPath(os.path.relpath(path, self.srcdir))


def _view(*words: str) -> str:
    return f"```{{view}} {' '.join(words)}\n```"


def _outlines(site: Site) -> Iterator[tuple[str, list[str]]]:
    """Each generated page's Markdown. Of a report it holds only slugs; views show the rest."""
    for column in site.columns:
        name = column.slug
        blocks = [f"# {name}", _view("backend", name)]
        if sightings(column):
            blocks += ["## Deviations", _view("backend_findings", name)]
        if column.report:
            blocks += ["## Choices", _view("backend_choices", name)]
            blocks += ["## Not checked", _view("backend_unchecked", name)]
            blocks += ["## Environment", _view("backend_environment", name)]
        yield f"backends/{name}", blocks
    for source in site.portable:
        blocks = ["---\norphan: true\n---", f"# Porting from {source.slug}", _view("move_intro")]
        for target in site.portable:
            if target is not source:
                blocks += [f"## To {target.slug}", _view("move", source.slug, target.slug)]
        yield f"porting/{source.slug}", blocks
    yield "bugs", ["---\nhide-toc: true\n---", "# Bugs found", _view("bugs")]


def add_documents(app: Sphinx) -> None:
    try:
        site = site_of(app.env)
    except InputError as error:
        # Sphinx would report any other exception as a crash, under a traceback.
        raise SystemExit(f"The site cannot be built from these reports:\n{error}") from None
    outside = {f"spec/{chapter}": SPEC / f"{chapter}.md" for chapter in CHAPTERS}
    for name, blocks in _outlines(site):
        path = outside[name] = Path(app.doctreedir, "outlines", f"{name}.md")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(blocks) + "\n", "utf-8")
    app.project = app.env.project = WiderProject(app.project, outside)


def _linked(found: re.Match[str]) -> str:
    """On a page of code, a clause's id leads back to its text."""
    own = clauses().get(found[0])
    return f'<a href="../../spec/{own.chapter}.html#{own.id}">{own.id}</a>' if own else found[0]


def source_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    for file in sources.files():
        title = file.relative_to(ROOT).as_posix()
        formatter = HtmlFormatter(linespans="L", linenos="inline")
        code = highlight(file.read_text("utf-8"), PythonLexer(), formatter)
        code = _QUOTED.sub(_linked, code)
        body = Markup('<h1>{}</h1><div class="source wide">{}</div>').format(title, Markup(code))
        yield sources.page(file), {"title": title, "body": body}, "page.html"


def write_clause_files(app: Sphinx, error: Exception | None) -> None:
    """Each id's permanent address, and what the search box and the front page's box read."""
    if error or app.builder.format != "html":
        return
    site, out = site_of(app.env), Path(app.outdir)
    (out / "clause").mkdir(exist_ok=True)
    for id in clauses():
        redirect = render(site, "redirect", f"clause/{id}", id)
        (out / "clause" / f"{id}.html").write_text(redirect, "utf-8")
    # A script rather than JSON, since a page opened from a file cannot fetch.
    (out / "_static" / "clause-index.js").write_text(
        f"CLAUSES = {json.dumps(search.index())};\n", "utf-8"
    )
    known = json.dumps(asking.data(site))
    (out / "_static" / "ask-data.js").write_text(f"ASK_DATA = {known};\n", "utf-8")
