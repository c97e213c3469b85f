"""Every example in the text, against the reference."""

from itertools import product

import numpy as np
import pytest
from tool_modules import tool

from indexspec.model.clauses import clauses
from indexspec.model.contents import contents
from indexspec.model.dtypes import dtype_name
from indexspec.reading.examples import examples_of
from indexspec.reading.notation import parse_array
from indexspec.reference.cases import permitted


def every_result(answer):
    """The permitted results, with each contested position's values spelt out."""
    if answer.first.candidates is None:
        return list(answer.results)
    rivals = {}
    for position, value in zip(*answer.first.candidates, strict=True):
        rivals.setdefault(position, []).append(value)
    results = [answer.results[0].copy() for _ in product(*rivals.values())]
    for result, winners in zip(results, product(*rivals.values()), strict=True):
        result.put(list(rivals), winners)
    return results


def printed(arrays):
    """Text tells 1 from 1.0 and True, and -0.0 from 0.0, and lets NaN equal itself."""
    return {repr(array.tolist()) for array in arrays}


@pytest.mark.parametrize("clause", clauses().values(), ids=lambda clause: clause.id)
def test_an_example_applies_its_clause(clause):
    exercised = tool("lint_spec").exercised
    assert any(
        clause.id in exercised(e.case, permitted(e.case, e.choices)) for e in examples_of(clause)
    )


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(example, id=f"{clause.id}: {example.operation}")
        for clause in clauses().values()
        for example in examples_of(clause)
    ],
)
def test_example(example):
    expected, answer = example.expected, permitted(example.case, example.choices)
    results = every_result(answer)

    assert set(answer.clauses) <= clauses().keys()
    assert expected.undefined == (not results and answer.refusal is None)
    assert bool(results) == bool(expected.results or expected.shape is not None)
    if expected.results:
        assert printed(results) == printed(contents(parse_array(r)) for r in expected.results)
    if expected.shape is not None:
        assert {result.shape for result in results} == {expected.shape}
    if expected.dtype is not None:
        assert {dtype_name(result.dtype) for result in results} == {expected.dtype}
    if expected.view is not None:
        assert answer.shares[1] == expected.view
    if expected.error is None:
        assert answer.refusal is None
    else:
        assert answer.refusal.clause == expected.refused_by
        assert expected.error in [base.__name__ for base in type(answer.refusal).__mro__]
        assert isinstance(answer.refusal, np.exceptions.AxisError) == (
            expected.error == "AxisError"
        )
