"""The families of programs, reductions and transforms hold what they are there for."""

from collections import Counter
from itertools import islice

import pytest

from indexspec.corpus.build import build, levels
from indexspec.corpus.families import composed
from indexspec.model.batches import members
from indexspec.model.case import Given, Made
from indexspec.model.contents import written_out
from indexspec.model.properties import PROPERTIES
from indexspec.reading.notation import parse, text
from indexspec.reference.cases import permitted


def first_rows(family, count):
    return [row.traits for row in islice(family.rows(), count)]


def sample(families, share):
    rows = (row for family in families for row in first_rows(family, family.size // share))
    return [(row, case, permitted(case)) for row in rows if (case := build(row)).elements < 5000]


@pytest.fixture(scope="module")
def programs():
    return sample(composed.programs(), 3)


@pytest.fixture(scope="module")
def transformed():
    return sample(composed.transforms(), 4)


def values(name, drawn):
    return {own for _, case, answer in drawn for own in PROPERTIES[name].values(case, answer)}


def test_programs_have_two_to_four_steps_and_nearly_all_a_meaning(programs):
    assert {len(case.program.steps) for _, case, _ in programs} == {2, 3, 4}
    undefined = Counter(row.template for row, _, answer in programs if not answer.results)
    templates = Counter(row.template for row, _, _ in programs)
    listed = {*levels.READ_TEMPLATES, *levels.WRITE_TEMPLATES, *levels.INDEX_TEMPLATES}
    assert set(templates) == listed | {"shifted", "value-written"}
    assert all(undefined[template] < count / 10 for template, count in templates.items()), undefined


def test_programs_have_each_kind_of_step_and_of_sharing(programs):
    assert values("any_step", programs) >= {
        *"reshape transpose flip broadcast_to copy".split(),
        "*",
        "%",
        ">",
    }
    assert {shares for *_, answer in programs for *_, shares in answer.sharing} == {True, False}
    steps = [step for _, case, _ in programs for step in case.program.steps]
    assert any(step.in_place and isinstance(step.x, Made) for step in steps)
    assert any(step.in_place and isinstance(step.value, Made) for step in steps)
    assert any(isinstance(entry, Made) for step in steps for entry in step.key)
    arrays = ([entry for entry in step.key if isinstance(entry, Given)] for step in steps)
    assert any(len(set(given)) < len(given) for given in arrays)


def test_what_a_mask_selects_is_broadcast_at_its_real_length():
    (family,) = (own for own in composed.programs() if own.name == "program.broadcast")
    rows = [r for r in first_rows(family, 4000) if (r.action.key, r.after) == ("F", "broadcast")]
    reads = [permitted(build(row)) for row in rows if row.action.op == "getitem"]
    assert len({answer.results[0].size for answer in reads}) > 3


def test_a_printed_case_means_the_same(programs, transformed):
    for _, case, answer in [*programs[::4], *transformed[::4]]:
        again = permitted(parse(text(case)))
        assert [own.tobytes() for own in again.results] == [own.tobytes() for own in answer.results]


def test_transforms_come_in_every_order_on_every_operand(transformed):
    assert values("transform", transformed) == set(PROPERTIES["transform"].names) - {"none"}
    mapped = {frozenset(PROPERTIES["mapped"].values(case, None)) for _, case, _ in transformed}
    assert len(mapped) == 8
    assert values("batch_axis", transformed) >= {0, 1, 2}
    assert values("cotangent", transformed) == {"dense", "expanded", "strided"}


def test_the_members_of_a_batch_mostly_differ_in_their_index(transformed):
    batches = [
        members(case, written_out)
        for _, case, answer in transformed
        if case.vmaps
        and case.vmaps[0].members > 1
        and "index" in PROPERTIES["mapped"].values(case, answer)
    ]
    differing = [own for own in batches if own[0].key != own[1].key]
    assert len(differing) > 0.7 * len(batches) > 50


def test_reductions_meet_nans_and_overflow():
    drawn = sample(composed.reductions(), 2)
    clauses = Counter(clause for *_, answer in drawn for clause in answer.clauses)
    for name in ("multiply", "extreme", "mean", "without-self", "overflow", "nan"):
        assert clauses[f"reduce.{name}"] > 10, name
    assert sum(not answer.results for *_, answer in drawn) < len(drawn) / 50
