"""The front page's box: its definition against the reference, and the box as a reader uses it."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from site_reports import MARKUP
from specsite import asking
from specsite.bugs import shipped_records

from indexspec import corpus
from indexspec.judging import known
from indexspec.model.case import Array, Slice
from indexspec.model.contents import contents
from indexspec.model.properties import property_named
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted

pytestmark = pytest.mark.needs("Chromium")

WIDTHS = pytest.mark.parametrize("width", [1280, 375])
IN_THE_PAGE = """([cases, deviations]) => cases.map(([text, lengths]) => {
  const shape = KeyReader.shape(lengths), asked = KeyReader.expression(text);
  const answer = Definition.read(asked, shape), own = Definition.properties(asked, shape, answer);
  const size = answer.refusal ? 0 : Number(Definition.product(answer.shape));
  return {
    clauses: answer.clauses,
    refusal: answer.refusal?.clause ?? null,
    may_refuse: Boolean(answer.mayRefuse),
    shape: answer.shape?.map(Number) ?? null,
    sources: Array.from({ length: size }, (_, n) => Number(answer.source(BigInt(n)))),
    properties: Object.fromEntries(Object.entries(own).map(([n, v]) => [n, v.map(String)])),
    covered: deviations.flatMap((d, n) => (Definition.covers(d, own, ASK_DATA.numeric) ? [n] : [])),
  };
})"""


def typed(entry):
    """None for what cannot be typed into the box."""
    if isinstance(entry, Slice):
        bounds = (entry.start, entry.stop, entry.step)
        plain = all(type(own) in (int, type(None)) for own in bounds)
        return ":".join("" if own is None else str(own) for own in bounds) if plain else None
    if isinstance(entry, Array):
        fits = 0 < entry.size <= 40 and entry.shape and entry.dtype in ("int64", "int32", "bool")
        return str(contents(entry).tolist()) if fits else None
    return str(entry) if isinstance(entry, int | str | None) else None


def keyed_reads():
    for family in corpus.all_families():
        for case in family.cases("quick" if family.name.startswith("size") else "standard"):
            if case.op in ("getitem", "oindex", "vindex") and case.key and case.elements < 300:
                entries = list(map(typed, case.key))
                if None not in entries:
                    indexer = f".{case.op}" * (case.op != "getitem")
                    yield f"x{indexer}[{', '.join(entries)}]", str(case.x.shape)


def test_the_box_answers_as_the_reference_does(visit):
    asked = list(dict.fromkeys(keyed_reads()))
    assert len(asked) > 3000
    records = [record for own in shipped_records().values() for record in own]
    # The box leaves out what is fixed for all of its cases, which a spelling is not.
    records = [own for own in records if "spelling" not in str([own.when, own.unless])]
    shown = [{"when": asking.tables(r.when), "unless": asking.tables(r.unless)} for r in records]
    entries = list(map(known.compiled, records))
    answers = visit("index.html").evaluate(IN_THE_PAGE, [asked, shown])
    for number, ((text, shape), got) in enumerate(zip(asked, answers, strict=True)):
        case = parse(f"x = count({shape}); {text}")
        answer, where = permitted(case), (text, shape)
        assert got["clauses"] == list(answer.clauses), where
        if answer.results:
            (result,) = answer.results
            assert (got["shape"], got["sources"]) == (list(result.shape), result.ravel().tolist())
            assert got["may_refuse"] == bool(answer.refusal), where
        else:
            assert got["refusal"] == answer.refusal.clause, where
        for name in asking.COMPUTED:
            wanted = set(map(str, property_named(name).values(case, answer)))
            assert set(got["properties"][name]) == wanted, (name, where)
        if number % 10 == 0:
            covered = [n for n, entry in enumerate(entries) if entry.covers(case, answer)]
            assert got["covered"] == covered, where


def ask(visit, width, expression, shape):
    page = visit("index.html", viewport={"width": width, "height": 700})
    page.get_by_label("Expression").fill(expression)
    page.get_by_label("Shape").fill(shape)
    page.get_by_role("button", name="Explain").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page, page.locator(".ask .answer")


@WIDTHS
def test_a_valid_key_gets_its_shape_picture_clauses_and_an_address(visit, width):
    page, answer = ask(visit, width, "x[0, :, [0, 1]]", "2, 3, 4")
    expect(answer.locator(".verdict b")).to_have_text("(2, 3)")
    expect(answer.locator(".result .plane span")).to_have_text(["0", "4", "8", "1", "5", "9"])
    applied = permitted(parse("x = count((2, 3, 4)); x[0, :, [0, 1]]")).clauses
    expect(answer.locator(".rules a")).to_have_text(list(applied))
    expect(answer.locator(".differences").first).to_contain_text("torch-cpu")
    shared = visit(f"index.html?{page.url.partition('?')[2]}")
    expect(shared.locator(".ask .answer")).to_have_text(answer.text_content())


@WIDTHS
@pytest.mark.parametrize(
    ("expression", "shape", "said"),
    [
        ("x[5]", "3", "Refused.*bounds.integer"),
        ("what is this", "3", "Expected"),
        ("x[::2, [0]]", "10**9, 10**9", r"\(500000000, 1\)"),
        ("x[0]", "10**30, 10**30", "more than"),
        ("x" + "[" * 900, "3", "nest too deeply"),
        (MARKUP, MARKUP, "Expected a shape"),
        ("x.T[0]", "2, 3", "“.T” is not read"),
        ("x = [[1, 2], [3, 4]]; x[0]", "2, 3, 4", "takes no value"),
        ("x[x > 0]", "3", "“>” is not read"),
        ("x[x]", "3", "computed from the array"),
        ("x[mask] = 0", "3", "“=” is not read"),
        ("torch.gather(x, 1, idx)", "3", "“torch.gather” is not read"),
    ],
    ids=lambda value: value[:20],
)
def test_any_other_input_gets_a_plain_answer(visit, width, expression, shape, said):
    page, answer = ask(visit, width, expression, shape)
    expect(answer.locator(".verdict")).to_have_text(re.compile(said))
    expect(page.locator(".planted")).to_have_count(0)


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("x[::2]", set()),
        ("x[:2**70:2**70]", {"mlx", "tensorflow", "sparse", "torch"}),
        ("x[[[0, 1], [1, 0]]]", {"torch"}),
    ],
)
def test_a_framework_is_named_only_for_a_key_that_it_gets_wrong(visit, expression, named):
    shipped = [
        asking._deviation(record)
        | {"backends": [name], "wrong": record.behaviour != "refused", "link": "", "text": ""}
        for name in ("mlx", "tensorflow", "sparse", "torch")
        for record in shipped_records()[name]
    ]
    page = visit("index.html")
    page.evaluate("(all) => { ASK_DATA.differences = all; }", shipped)
    page.get_by_label("Expression").fill(expression)
    page.get_by_label("Shape").fill("2, 3, 4")
    page.get_by_role("button", name="Explain").click()
    assert set(page.locator(".ask .differences b").all_text_contents()) == named


def test_markup_in_a_shared_address_stays_text(visit):
    page = visit(f"index.html?{urlencode({'ask': MARKUP, 'shape': '3'})}")
    expect(page.get_by_label("Expression")).to_have_value(MARKUP)
    expect(page.locator(".planted")).to_have_count(0)


def test_no_other_page_loads_the_box(site):
    loading = [
        path.name for path in site.rglob("*.html") if "ask-data.js" in path.read_text("utf-8")
    ]
    assert loading == ["index.html"]
