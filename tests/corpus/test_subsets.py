"""What each costly backend gets of a tier."""

from itertools import islice

import pytest
from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.corpus import all_families
from indexspec.gate import selection
from indexspec.model.case import TIERS
from indexspec.model.operations import OPERATIONS
from indexspec.model.programs import STEP_JOINT
from indexspec.model.stored import case_id, form
from indexspec.reference.cases import typed
from indexspec.report.schema import Selection

COSTLY = ["torch-cpu-compile", "jax-cpu", "jax-cpu-jit", "dask", "torch-lazy", "tinygrad"]
FAMILIES = {family.name: family for family in all_families()}


def cases_of(backend, tier="standard"):
    return [case for part in selection.parts(Selection(tier), backend) for case in part.cases()]


@pytest.mark.parametrize("name", COSTLY)
def test_each_tier_of_a_subset_is_a_longer_prefix_of_that_tier(name):
    forms = registry.resolve(name).forms
    for family in (FAMILIES[name] for name in ("mask.read", "every.slice", "program.index")):
        lengths = []
        for tier in TIERS:
            subset = list(family.cases(tier, forms[tier]))
            assert subset == list(islice(family.cases(tier), len(subset)))
            lengths.append(len(subset))
        assert 0 < lengths[0] < lengths[1] < lengths[2]


@pytest.mark.parametrize("forms", [12, 100])
def test_forms_is_about_the_number_that_a_family_runs(forms):
    lengths = [f.length("standard", forms) for f in all_families() if f.size]
    assert sum(lengths) / len(lengths) == pytest.approx(forms, rel=0.25)


def test_a_subset_never_outgrows_its_tier():
    family = FAMILIES["take"]
    assert family.length("quick", 10**6) == family.length("quick")


@pytest.mark.parametrize("name", ["torch-cpu-compile", "jax-cpu", "dask", "torch-lazy"])
def test_the_standard_subset_has_every_spelling(name):
    backend = registry.resolve(name)
    cases = map(typed, cases_of(backend))
    run = {s for case in cases for s in backend.spellings(case) if case.spelling in (None, s)}
    run = {step for name in run for step in name.split(STEP_JOINT)}
    assert run >= {spelling.name for spelling in backend.table if not OPERATIONS[spelling.op].form}


def test_torch_compile_gets_every_kind_of_graph():
    backend = registry.resolve("torch-cpu-compile")
    levels = {backend.own_level(case, "graph") for case in cases_of(backend) if case.spelling}
    assert levels == {"static", "dynamic", "resized", "exported"}


def test_jax_gets_each_form_with_several_contents():
    parts = selection.parts(Selection("quick"), registry.resolve("jax-cpu"))
    cases = [case for part in parts if FAMILIES[part.name].size for case in part.cases()]
    assert len(cases) > 2 * len(set(map(form, cases)))


def test_a_case_with_other_contents_is_found_by_its_id():
    backend, family = registry.resolve("jax-cpu"), FAMILIES["array.read"]
    plain = set(family.cases("quick"))
    case = next(c for c in family.cases("quick", refills=backend.refills) if c not in plain)
    (part,) = selection.parts(Selection(None, cases=(case_id(family.name, case),)), backend)
    assert [replace(found, levels=()) for found in part.cases()] == [case]
