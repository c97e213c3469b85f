"""One build of the site, from made-up reports, and a Chromium that opens it as files."""

import shutil
import subprocess
import sys

import pytest
import site_reports
from playwright.sync_api import expect, sync_playwright
from tool_modules import ROOT, tool

sys.path.insert(0, str(ROOT / "docs" / "_ext"))
# A busy machine can take longer than the default five seconds to load a page.
expect.set_options(timeout=60_000)

# Sphinx, in an interpreter where importing a framework fails as if none were installed.
WITHOUT_FRAMEWORKS = """
import sys
absent = "torch jax mlx dask cupy array_api_strict tensorflow tinygrad sparse zarr".split()
sys.modules.update(dict.fromkeys(absent))
from sphinx.cmd.build import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(scope="session")
def build():
    def run(reports, out):
        options = ["-q", "-W", "--keep-going", "-b", "html", f"-Dindexspec_reports={reports}"]
        words = [sys.executable, "-c", WITHOUT_FRAMEWORKS, *options, ROOT / "docs", out]
        return subprocess.run(words, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def built(build, tmp_path_factory):
    reports = site_reports.save(
        tmp_path_factory.mktemp("reports"),
        numpy=site_reports.report("numpy"),
        torch=site_reports.deviating(),
        markup=site_reports.marked_up(),
        from_a_mac=site_reports.report("mlx-gpu", text="9.8.7"),
    )
    out = tmp_path_factory.mktemp("site")
    return out, build(reports, out)


@pytest.fixture(scope="session")
def site(built):
    out, ran = built
    assert (out / "clause").is_dir(), ran.stderr
    return out


@pytest.fixture(scope="module")
def browser():
    offline = tool("table_picture").OFFLINE
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture
def visit(browser, site):
    """Opens a page. The test fails if a script does, or if anything loads from outside the site."""
    contexts, faults = [], []

    def outside(address):
        return not address.startswith((site.as_uri(), "data:"))

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(address, **options):
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        contexts.append(context)
        context.route(outside, refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.goto(f"{site.as_uri()}/{address}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
