from collections import Counter
from itertools import combinations
from math import prod

import pytest

from indexspec.corpus.design import coverage, covering
from indexspec.model.case import Array, one_call


@pytest.mark.parametrize("prime", [3, 5, 7])
def test_every_triple_of_levels_occurs(prime):
    factors = [range(2 + place % (prime - 1)) for place in range(prime + 1)]
    made = covering.columns(factors, prime, seed=1)
    for chosen in combinations(range(len(factors)), 3):
        seen = set(zip(*(made[place] for place in chosen), strict=True))
        assert len(seen) == prod(len(factors[place]) for place in chosen)


def test_a_level_listed_more_often_is_commoner():
    (column,) = covering.columns([("a", "a", "a", "b")], 17, seed=0)
    assert Counter(column)["a"] / len(column) == pytest.approx(0.75, abs=0.03)


def test_a_factor_wider_than_the_prime_still_shows_every_level():
    (column,) = covering.columns([range(15)], 7, seed=0)
    assert set(column) == set(range(15))


def test_coverage_names_the_triple_that_no_case_has():
    def case(dtype, layout, rank):
        return one_call("nonzero", Array(dtype, (2, 3)[:rank], layout=layout))

    cases = [case("int8", "offset", 2), case("int8", "stepped", 1), case("bool", "offset", 1)]
    reach = coverage.measure(cases, [3])[3]["nonzero"]
    assert reach.reached == 3
    assert [set(triple) for triple in reach.missed] == [
        {("dtype", "int8"), ("layout", "offset"), ("rank", 1)}
    ]
