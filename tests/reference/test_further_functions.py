"""Each public function gives what the gate expects of the specification's own examples."""

from typing import get_args

import numpy as np
import pytest

from indexspec import reference
from indexspec.model.case import ViewOf
from indexspec.model.clauses import clauses
from indexspec.model.contents import contents
from indexspec.model.dtypes import same_bits
from indexspec.model.operations import PlainOp
from indexspec.reading.examples import examples_of
from indexspec.reference import cases


def called(case, choices):
    key = [cases._operand(entry, "index", case, None) for entry in case.key]
    if case.operation.brackets:
        key = [key[0] if len(key) == 1 and not case.tupled else tuple(key)]
    value = [cases._operand(case.value, "value", case, None)] * case.writes
    sizes = [case.sizes] if case.operation.sizes == "reps" else case.sizes
    options = {"axis": case.axis} if "axis" in case.operation.options else {}
    options |= {"mode": case.mode} if case.mode else {}
    if case.combine != "replace":
        reduce = case.combine.replace("accumulate", "add")
        options |= {"reduce": reduce, "include_self": case.include_self}
    function = getattr(reference, case.op)
    return function(contents(case.x), *key, *value, *sizes, **options, choices=choices)


def test_the_functions_give_the_examples_outcomes():
    seen = set()
    for example in (example for rule in clauses().values() for example in examples_of(rule)):
        case = example.case
        special = (
            case.op not in get_args(PlainOp)
            or case.transforms
            or case.beside_eager
            or case.combine == "augment"
        )
        if special or ViewOf in map(type, (*case.key, case.value)):
            continue
        answer = cases.permitted(case, example.choices)
        if answer.results and not answer.refusal:
            assert same_bits(called(case, example.choices), answer.results[0]), example
            seen.add(case.op)
        elif answer.refusal and not answer.results:
            with pytest.raises(reference.Refusal):
                called(case, example.choices)
    assert seen == set(get_args(PlainOp))


def test_a_choice_of_undefined_gives_no_answer_to_expect():
    with pytest.raises(reference.Undefined, match=r"bounds\.read"):
        reference.getitem(np.arange(3), [7], choices={"bounds.read": "undefined"})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"choices": {"bounds.wirte": "drop"}}, "did you mean 'bounds.write'"),
        ({"choices": {"bounds.write": "dorp"}}, "did you mean 'drop'"),
        ({"mode": "fill"}, "unknown mode"),
        ({"reduce": "amax"}, "did you mean 'max'"),
    ],
)
def test_a_mistaken_option_is_named(options, said):
    with pytest.raises(ValueError, match=said):
        reference.setitem([1, 2], [0], 5, **options)
