"""What the choices of other libraries do to cases that were written for NumPy's."""

import numpy as np
import pytest

from indexspec import reference
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted


def test_a_program_whose_later_step_no_longer_fits_is_refused():
    case = parse("x = count((3, 3, 2)); y = x[[0, 1], [1, 2]]; y.transpose(1, 0)")
    assert permitted(case).results[0].shape == (2, 2)
    assert permitted(case, {"array.zip": "outer"}).refusal.clause == "axes.order"


@pytest.mark.parametrize("choice", ["reject", "linear"])
def test_x_itself_is_an_operand_whatever_a_short_key_means(choice):
    answer = permitted(parse("x = [True, False]; x[x] = False"), {"key.trailing": choice})
    assert answer.results[0].tolist() == [False, False]


def test_the_indexers_agree_with_numpys_ways_to_say_them():
    x, i, j = np.arange(60).reshape(3, 4, 5), [2, 0], [4, 1]
    np.testing.assert_array_equal(reference.oindex(x, np.s_[i, :, j]), x[np.ix_(i, range(4), j)])
    np.testing.assert_array_equal(reference.vindex(x, np.s_[:, i, j]), x[:, i, j].T)


def test_an_augmented_write_reads_first():
    answer = permitted(parse("x = count((3,)); x[[3]] += 1"), {"bounds.write": "wrap"})
    assert (answer.results, answer.refusal.clause) == ((), "bounds.read")


def test_each_number_of_a_list_converts_on_its_own():
    wide = permitted(parse("x = count((2,)); x[:] = list([1.5, 2**53 + 1])"))
    assert wide.results[0].tolist() == [1, 2**53 + 1]
    narrow = permitted(parse("x = count((2,), int8); x[:] = list([1.5, 300])"))
    assert narrow.refusal.clause == "write.scalar-range"


def test_an_augmented_write_rounds_once():
    text = "x = array([16777216], float32); x[[0]] += array([1.00000001], float64)"
    assert [16777218] in [own.tolist() for own in permitted(parse(text)).results]


@pytest.mark.parametrize(
    ("key", "applies"), [("[1, 0]", False), (":, [True, False]", False), ("0, [1, 0]", True)]
)
def test_outer_brackets_are_not_blamed_where_they_are_numpys(key, applies):
    answer = permitted(parse(f"x = count((2, 2)); x[{key}]"), {"array.zip": "outer"})
    assert ("array.zip" in answer.clauses) == applies
