from collections import Counter
from itertools import combinations, islice
from math import prod

import pytest

from indexspec.corpus.design import coverage, covering
from indexspec.model.case import Array, one_call


def first(count, factors, seed=0):
    return list(islice(covering.rows(factors, seed), count))


@pytest.mark.parametrize("strength", [1, 2, 3])
def test_the_first_rows_have_every_level_then_every_pair_then_every_triple(strength):
    factors = [range(2 + place % 15) for place in range(covering.SYMBOLS)]
    columns = list(zip(*first(covering.SYMBOLS**strength, factors), strict=True))
    for chosen in combinations(range(len(factors)), strength):
        seen = set(zip(*(columns[place] for place in chosen), strict=True))
        assert len(seen) == prod(len(factors[place]) for place in chosen)


def test_a_factor_past_the_last_column_still_has_every_level_first():
    rows = first(covering.SYMBOLS, [range(15)] * 25)
    assert {row[-1] for row in rows} == set(range(15))


def test_other_rows_follow_the_triples():
    rows = first(2 * covering.SYMBOLS**3, [range(16)] * 10)
    assert len(set(rows)) == len(rows)


@pytest.mark.parametrize("levels", ["aaab", "a" * 45 + "bcdefghijklmnop"])
def test_a_level_listed_more_often_is_commoner(levels):
    rows = first(5000, [levels])
    assert Counter(rows)[("a",)] / len(rows) == pytest.approx(0.75, abs=0.03)


def test_a_factor_with_more_levels_than_symbols_still_shows_every_level():
    assert set(first(300, [range(30)])) == {(level,) for level in range(30)}


def test_coverage_names_the_triple_that_no_case_has():
    def case(dtype, layout, rank):
        return one_call("nonzero", Array(dtype, (2, 3)[:rank], layout=layout))

    cases = [case("int8", "offset", 2), case("int8", "stepped", 1), case("bool", "offset", 1)]
    reach = coverage.measure(cases, [3])[3]["nonzero"]
    assert reach.reached == 3
    assert [set(triple) for triple in reach.missed] == [
        {("dtype", "int8"), ("layout", "offset"), ("rank", 1)}
    ]
