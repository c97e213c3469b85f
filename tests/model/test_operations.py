"""Operations are known through their table, and a new reduction is never taken for another."""

import ast
from pathlib import Path
from typing import get_args

import pytest

import indexspec
from indexspec.adapters import registry
from indexspec.corpus import all_families
from indexspec.model.errors import InputError
from indexspec.model.features import needed
from indexspec.model.keys import as_read, equal_key, with_key
from indexspec.model.operations import OPERATIONS, OPS, Combine
from indexspec.reading import notation
from indexspec.reference.cases import MEANINGS, permitted, typed

CASES = [case for family in all_families() for case in family.cases("quick") if case.elements < 99]
PLAIN = [case for case in CASES if case.writes and not needed(case) and permitted(case).results]
WRITES = list({case.op: case for case in PLAIN}.values())
MAY_NAME = ("model", "reference", "corpus", "adapters")
MAY_NAME += ("watch/torch_operators", "watch/jax_graphs")
MAY_NAME += (
    "reading/elementwise",
    "reading/reducing",
    "reading/makers",
    "reading/lengths",
    "reading/indexing",
    "reading/program",
    "reading/subject",
    "reading/table",
    "reading/frameworks",
    "reading/shaping",
    "reading/walk",
)  # which know the libraries' own names
MAY_NAME += ("judging/named_rules",)  # each of which says what it does to some of them
# Without the steps that the notation writes as operators or methods, and two ordinary words.
NAMED = {op for op in OPS if not OPERATIONS[op].form} - {"where", "windows"}


def test_the_table_has_each_operation():
    assert tuple(OPERATIONS) == OPS


@pytest.mark.parametrize("op", [op for op in OPS if op != "program"])
def test_an_operation_has_a_meaning_is_drawn_and_runs_somewhere(op):
    assert op in MEANINGS, "it has no meaning in reference/"
    drawn = [typed(case) for case in CASES if op in {step.op for step in case.program.steps}]
    assert drawn, "no family of the corpus draws it"
    backends = [registry.resolve(name) for name in ("numpy", "torch-cpu", "jax-cpu", "zarr")]
    assert any(b.spellings(case) for b in backends for case in drawn), "no adapter has a row for it"


def test_no_other_package_names_an_operation():
    root = Path(indexspec.__file__).parent
    named = [
        (path.name, node.value)
        for path in root.rglob("*.py")
        if not path.relative_to(root).as_posix().startswith(MAY_NAME)
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and node.value in NAMED
    ]
    assert named == []


def test_a_function_selects_what_its_key_does():
    compared = set()
    for case in (as_read(case) for case in CASES if not (needed(case) or case.grad or case.mode)):
        key, answer = equal_key(case), permitted(case)
        if (
            key
            and answer.results
            and not answer.refusal
            and "coerce.take-bool" not in answer.clauses
        ):
            (result,) = permitted(with_key(case, key)).results
            assert result.tobytes() == answer.results[0].tobytes(), notation.text(case)
            compared.add(case.operation.index)
    assert compared == {"positions", "lanes", "coordinates", "mask"}


@pytest.mark.parametrize("case", WRITES, ids=lambda case: case.op)
def test_a_reduction_that_nothing_has_been_taught_runs_nowhere(case):
    assert "median" not in get_args(Combine)
    case = case.changed(combine="median")
    for name in ("numpy", "torch-cpu", "torch-cpu-compile", "jax-cpu", "mlx-cpu", "dask", "cupy"):
        assert not registry.resolve(name).spellings(case), name
    with pytest.raises(KeyError):
        permitted(case)
    if "accumulate" in case.operation.options:
        with pytest.raises((KeyError, InputError)):
            notation.parse(notation.text(case))
