"""The stored choice of cases: that it fits today's corpus, and what each costly backend gets."""

from itertools import pairwise

import pytest

from indexspec.adapters import registry
from indexspec.corpus import all_families
from indexspec.corpus.design import subsets
from indexspec.gate import selection
from indexspec.model.case import TIERS
from indexspec.model.properties import STEP_JOINT
from indexspec.model.stored import form
from indexspec.report.schema import Selection

COSTLY = ["torch-cpu-compile", "jax-cpu", "jax-cpu-jit", "dask", "torch-lazy"]


def cases_of(backend, tier="standard"):
    return [case for part in selection.parts(Selection(tier), backend) for case in part.cases()]


def test_the_rows_are_those_that_were_chosen_from():
    own = {f.name: f.digest()[0] for f in all_families() if not f.runs_whole}
    assert own == subsets.stored().digests, "the corpus has changed: run `make subsets`"


@pytest.mark.parametrize("name", COSTLY)
def test_each_tier_of_a_subset_reaches_every_clause_and_spelling_and_more_than_the_last(name):
    backend = registry.resolve(name)
    reaches = [selection.with_subset(Selection(tier), backend).coverage for tier in TIERS]
    for reach in reaches[1:]:
        assert reach.clauses[0] == reach.clauses[1]
        assert reach.spellings[0] == reach.spellings[1]
    for smaller, larger in pairwise(reaches):
        assert smaller.triples[0] < larger.triples[0] <= larger.triples[1]


@pytest.mark.parametrize("subset", ["torch-compile", "jax", "dask"])
def test_each_tier_of_a_subset_holds_the_one_below(subset):
    for family in all_families():
        if family.name in ("mask.read", "array.write", "take"):
            quick, standard, full = (set(family.cases(tier, subset)) for tier in TIERS)
            assert quick < standard <= full


def test_torch_compile_gets_every_spelling_at_every_kind_of_graph():
    backend = registry.resolve("torch-cpu-compile")
    cases = cases_of(backend)
    run = {s for case in cases for s in backend.spellings(case) if case.spelling in (None, s)}
    run = {step for name in run for step in name.split(STEP_JOINT)}
    assert run == {spelling.name for spelling in backend.table}
    assert {"index_fill", "index_copy"} <= run
    levels = {backend.own_level(case, "graph") for case in cases if case.spelling}
    assert levels == {"static", "dynamic", "resized", "exported"}


def test_jax_gets_each_form_with_several_contents():
    chosen_from = [family for family in all_families() if not family.runs_whole]
    cases = [case for family in chosen_from for case in family.cases("quick", "jax")]
    assert len(cases) > 2 * len(set(map(form, cases)))
