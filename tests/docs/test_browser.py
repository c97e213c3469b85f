import re

import pytest
from playwright.sync_api import expect
from queries import QUERIES
from site_reports import MARKUP, UPSTREAM
from specsite.bugs import shipped_records

from indexspec.model import search
from indexspec.model.clauses import clauses
from indexspec.report.citation import citation

pytestmark = pytest.mark.needs("Chromium")

PHONE = {"width": 375, "height": 700}
VIEWPORTS = pytest.mark.parametrize("viewport", [{"width": 1280, "height": 800}, PHONE], ids=str)


def shown_clauses(page):
    return page.locator(".clause-row:visible").evaluate_all("r => r.map(e => e.dataset.clause)")


def cell(page, clause, backend):
    heads = page.locator("thead [data-backend]").evaluate_all("h => h.map(e => e.dataset.backend)")
    return page.locator(f'[data-clause="{clause}"] td > .cell').nth(heads.index(backend))


def test_a_clause_link_leads_to_the_clause_and_on_to_its_code(visit):
    page = visit("spec/mixed.html")
    page.get_by_role("link", name="array.broadcast").first.click()
    expect(page).to_have_url(re.compile(r"/spec/arrays\.html#array\.broadcast$"))
    clause = page.locator("section:target")
    expect(clause.get_by_role("heading")).to_be_in_viewport()
    expect(clause).to_contain_text("Array API: same")
    clause.locator("a.applied").click()
    expect(page.locator(".source :target")).to_contain_text('"array.broadcast"')
    page.locator(".source :target").get_by_role("link", name="array.broadcast").click()
    expect(page).to_have_url(re.compile(r"/spec/arrays\.html#array\.broadcast$"))


@pytest.mark.parametrize("address", ["clause/mask.order.html", "spec/basic.html#mask.order"])
def test_an_id_is_found_whichever_chapter_holds_it(visit, address):
    expect(visit(address)).to_have_url(re.compile(r"/spec/masks\.html#mask\.order$"))


def test_one_click_copies_a_citation(visit):
    page = visit("spec/masks.html")
    button = page.locator('[id="mask.order"] .cite')
    button.click()
    expect(button).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == citation("mask.order")


def test_a_citation_from_a_published_site_links_to_it(visit, site):
    """The browser's requests are answered from the built files, and never reach a network."""
    base = "http://indexspec.localhost/docs/"
    page = visit("index.html")

    def serve(route):
        route.fulfill(path=site / route.request.url.removeprefix(base).partition("?")[0])

    page.route(f"{base}**", serve)
    page.goto(f"{base}spec/masks.html")
    page.locator('[id="mask.order"] .cite').click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == citation("mask.order", base)


@pytest.mark.parametrize(
    ("query", "id"),
    [("mixed.separated", "mixed.separated"), ("float meanings", "coerce.float")],
)
@VIEWPORTS
def test_search_finds_a_clause(visit, query, id, viewport):
    page = visit("index.html", viewport=viewport)
    page.keyboard.press("/")
    expect(page.locator(".sidebar-search")).to_be_in_viewport()
    page.keyboard.insert_text(query)
    expect(page.locator(".sidebar-sticky .found code").first).to_have_text(id)
    page.keyboard.press("Enter")
    page.locator("article .found a").first.click()
    expect(page.locator("section:target")).to_have_id(id)


@VIEWPORTS
def test_the_table_opens_and_filters(visit, viewport):
    page = visit("conformance.html", viewport=viewport)
    assert shown_clauses(page) == []
    page.get_by_role("button", name="Masks").click()
    assert shown_clauses(page) == [c.id for c in clauses().values() if c.chapter == "masks"]
    page.get_by_label("Filter by").fill("mask.")
    page.get_by_label("Only differences").check()
    assert shown_clauses(page) == ["mask.order", "mask.none"]
    page.reload()
    assert shown_clauses(page) == ["mask.order", "mask.none"]
    page.get_by_label("Filter by").fill("no such clause")
    expect(page.locator("output")).to_have_text(f"0 of {len(clauses())} clauses")


@VIEWPORTS
def test_the_chosen_backends_and_open_chapters_are_in_the_address(visit, viewport):
    page = visit("conformance.html", viewport=viewport)
    page.get_by_role("button", name="none", exact=True).click()
    for backend in ("numpy", "torch-cpu"):
        page.get_by_label(backend, exact=True).check()
    page.get_by_role("button", name="Masks").click()
    shared = visit(f"conformance.html?{page.url.partition('?')[2]}", viewport=viewport)
    expect(shared.locator("thead [data-backend]:visible > a")).to_have_text(["numpy", "torch-cpu"])
    assert shown_clauses(shared) == [c.id for c in clauses().values() if c.chapter == "masks"]


@VIEWPORTS
def test_the_list_of_bugs_has_every_entry_and_filters(visit, viewport):
    page = visit("bugs.html", viewport=viewport)
    page.get_by_label("Framework").select_option("numpy")
    records = shipped_records()["numpy"]
    expect(page.locator(".finding:visible")).to_have_count(len(records))
    page.get_by_label("Manner").select_option("silent")
    page.get_by_label("Status").select_option("bug")
    shared = visit(f"bugs.html?{page.url.partition('?')[2]}", viewport=viewport)
    wanted = [own for own in records if own.note.silent and own.note.is_bug]
    assert 0 < len(wanted) < len(records)
    expect(shared.locator(".finding:visible")).to_have_count(len(wanted))


@pytest.mark.parametrize("scripts", [True, False])
def test_a_failing_cell_leads_to_its_reproducer_and_report(visit, scripts):
    page = visit("conformance.html?all", java_script_enabled=scripts)
    cell(page, "mixed.separated", "torch-cpu").click()
    details = page.locator(".details:popover-open")
    expect(details).to_contain_text("[[0, 1], [4, 5], [8, 9]]")
    expect(details.locator("a.upstream")).to_have_attribute("href", UPSTREAM)
    details.get_by_role("link", name="Reproducer").click()
    expect(page.locator(".finding:target pre").first).to_contain_text("import torch")


def test_the_table_reads_without_scripts_or_colour(visit):
    page = visit("conformance.html", java_script_enabled=False)
    assert shown_clauses(page) == list(clauses())
    words = {
        "mask.select": "✓ pass",
        "bounds.write": "✓ pass",
        "bounds.read": "◆ choice clamp",
        "mixed.separated": "✗ deviates silently",
        "mixed.integer": "✗ deviates silently",  # which prints the failing case as an example
        "slice.negative-step": "✗ deviates refuses",
        "mask.none": "✗ deviates crashes",
        "error.class": "✓ pass advisory",
        "coerce.int-dtype": "\N{EN DASH} unsupported",
        "grad.read": "\N{EN DASH} unsupported",
        "device.result": "○ not run",
        "tile.whole": "✓ pass stale",
    }
    for clause, word in words.items():
        expect(cell(page, clause, "torch-cpu")).to_have_text(word)


def test_a_dropped_in_report_fills_its_column_and_the_rest_stay_unmeasured(visit):
    page = visit("conformance.html?all")
    expect(page.locator('[data-backend="mlx-gpu"]')).to_contain_text("9.8.7 9.8.7 quick 700")
    expect(cell(page, "mask.order", "mlx-gpu")).to_contain_text("pass")
    for backend in ("torch-mps", "jax-metal", "torch-cuda", "jax-cuda", "cupy"):
        expect(cell(page, "mask.order", backend)).to_contain_text("not measured")
    head = page.locator('[data-backend="torch-mps"]')
    expect(head.get_by_role("link", name="add a run")).to_have_attribute("href", "submit.html")
    head.get_by_role("link", name="bug report").click()
    expect(page.locator("h1")).to_contain_text("pytorch#125100")


def test_the_front_page_draws_the_recorded_divergence(visit):
    grids = visit("index.html").locator(".exhibit .result .plane")
    assert [grid.locator("span").all_inner_texts() for grid in grids.all()] == [
        ["0", "4", "8", "1", "5", "9"],
        ["0", "1", "4", "5", "8", "9"],
    ]


def test_text_from_a_report_is_shown_as_written(visit):
    page = visit("bugs.html")
    expect(page.locator(".finding", has_text="mask.order").locator(".got")).to_have_text(MARKUP)


@pytest.mark.parametrize(
    "address", ["index.html", "conformance.html?all", "spec/coercion.html", "bugs.html"]
)
def test_a_phone_needs_no_sideways_scrolling(visit, address):
    page = visit(address, viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_site_finds_what_the_command_finds(visit):
    page = visit("index.html")
    for query in QUERIES:
        page.locator(".sidebar-search").fill(query)
        ids = [own.id for own in search.find(query)][:7]
        expect(page.locator(".sidebar-sticky .found code")).to_have_text(ids)
