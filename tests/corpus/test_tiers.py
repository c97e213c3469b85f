import os
import subprocess
import sys
from collections import Counter
from itertools import islice, pairwise
from types import SimpleNamespace

import msgspec
import numpy as np
import psutil
import pytest

from indexspec.corpus import all_families, fuzz
from indexspec.corpus.design import coverage
from indexspec.corpus.families import others
from indexspec.model.contents import contents
from indexspec.model.dtypes import same_bits
from indexspec.model.features import needed
from indexspec.model.operations import OPS
from indexspec.model.stored import StoredCase, case_id, digest, encode, form, restored
from indexspec.reading.notation import text
from indexspec.reference import sums
from indexspec.reference.cases import permitted

FAMILIES = {family.name: family for family in all_families()}
NOT_ALL_VALID = (
    "founding",
    "examples",
    "every",
    "cast",
    "bounds",
    "invalid",
    "one-hot",
    "size.feature",
    "mingled",
    "modes",
)
# Each of these holds its own invalid cases.
WITH_REFUSALS = {family.name for family in others.families()} - {"roll"}


@pytest.fixture(scope="module")
def standard():
    return {name: list(family.cases("standard")) for name, family in FAMILIES.items()}


@pytest.fixture(scope="module")
def quick():
    return {name: list(family.cases("quick")) for name, family in FAMILIES.items()}


def test_names_are_distinct_and_fit_an_id():
    assert len(FAMILIES) == len(all_families())
    assert not [name for name in FAMILIES if "/" in name or " " in name]


def test_no_case_occurs_twice_and_no_id_is_shared(standard):
    total = sum(map(len, standard.values()))
    assert len({encode(case) for cases in standard.values() for case in cases}) == total
    assert len({case_id(name, c) for name, cases in standard.items() for c in cases}) == total


def test_each_tier_starts_with_the_one_below(quick, standard):
    for name, family in FAMILIES.items():
        assert quick[name] == standard[name][: len(quick[name])], name
        start = list(islice(family.cases("full"), len(standard[name])))
        assert list(map(encode, start)) == list(map(encode, standard[name])), name


def test_the_full_tier_has_all_of_a_family_that_ends(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**36))
    for name, family in FAMILIES.items():
        if family.size and not family.designs:
            assert len(list(family.rows())) <= family.length("full"), name


def test_the_full_tier_has_every_action_that_a_design_enumerates():
    for name, family in FAMILIES.items():
        if wanted := {action for design in family.designs for action in design.each}:
            rows = islice(family.rows(), family.length("full"))
            assert {row.traits.action for row in rows} == wanted, name


def test_quick_is_small_and_has_every_operation(quick):
    cases = [case for cases in quick.values() for case in cases]
    assert len(cases) < 8000
    assert max(case.elements for case in cases) < 200_000
    assert {step.op for case in cases for step in case.program.steps} == set(OPS) - {"program"}


def test_another_process_makes_the_same_cases(quick):
    script = (
        "from indexspec.corpus import all_families; from indexspec.model.stored import digest;"
        "print(*(digest(c) for f in all_families() for c in f.cases('quick')))"
    )
    variables = {**os.environ, "PYTHONHASHSEED": "12345"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert printed.split() == [digest(case) for cases in quick.values() for case in cases]


def test_cases_survive_json(quick):
    for cases in quick.values():
        assert [restored(msgspec.json.decode(encode(c), type=StoredCase)) for c in cases] == cases


@pytest.mark.parametrize("name", sorted(WITH_REFUSALS))
def test_a_family_with_its_own_refusals_is_mostly_valid(standard, name):
    answers = [permitted(case) for case in standard[name]]
    assert sum(bool(answer.results) for answer in answers) > len(answers) / 2


def test_cases_are_valid_and_nearly_all_effective(quick):
    kinds = Counter()
    for name, cases in quick.items():
        for case in () if name.startswith(NOT_ALL_VALID) or name in WITH_REFUSALS else cases:
            answer = permitted(case)
            # The sized families also cast, and a Python number need not fit its target.
            unfit = getattr(answer.refusal, "clause", "").startswith("write.scalar-")
            assert answer.results or case.grad or unfit or (needed(case) and answer.undefined), (
                text(case)
            )
            if name not in ("empty", "slice.any") and answer.results:
                result = answer.results[0]
                idle = not result.size or (case.writes and same_bits(result, contents(case.x)))
                kinds[idle] += 1
    assert kinds[True] / kinds.total() < 0.04


def test_cases_to_refuse_mostly_are(quick):
    for name in FAMILIES:
        if name.startswith(("invalid", "bounds.read", "bounds.write")):
            refused = [permitted(case).refusal is not None for case in quick[name]]
            assert sum(refused) / len(refused) > 0.5, name


def test_sums_are_exact_in_any_order():
    """Each target cell plus all of its addends' magnitudes is itself a value of the dtype."""
    checked = 0
    for name in ("accumulate.key", "accumulate.function", "size.write", "size.put"):
        for case in islice(FAMILIES[name].cases("full"), 4000):
            if case.combine != "accumulate" or case.x.dtype not in ("float16", "bfloat16", "int8"):
                continue
            wide = case.map_arrays(
                lambda a, own=case: _magnitudes(a) if a in (own.x, own.value) else a
            )
            bound = permitted(wide).results[0]
            assert np.array_equal(bound.astype(contents(case.x).dtype), bound), text(case)
            checked += 1
    assert checked > 500


def test_no_sum_of_the_tier_is_judged_loosely(standard):
    adding = [c for cases in standard.values() for c in cases if c.combine == "accumulate"]
    answers = ((case, permitted(case)) for case in adding if case.elements < 2**18)
    loose = {case: sums.is_inexact(own.first) for case, own in answers if own.first.summed}
    assert len(loose) > 1000
    assert [text(case) for case in loose if loose[case]] == []


def _magnitudes(array):
    values = np.abs(contents(array).astype("float64")).reshape(-1)
    return type(array)("float64", array.shape, tuple(values.tolist()))


def test_some_cases_follow_another_of_the_same_form(standard):
    cases = standard["array.read"]
    assert sum(form(a) == form(b) for a, b in pairwise(cases)) > len(cases) / 25


def test_reads_and_writes_pass_each_size_threshold(standard):
    sizes = {(case.writes, case.x.size) for cases in standard.values() for case in cases}
    for writes in (False, True):
        for power in (7, 8, 10, 12, 15, 16):
            assert {(writes, 2**power + step) for step in (-1, 0, 1)} <= sizes
        assert max(size for own, size in sizes if own == writes) > 2**24


def test_main_operations_reach_most_triples_of_conditions(standard):
    reaches = coverage.measure((c for cases in standard.values() for c in cases), [3])[3]
    for name, reach in reaches.items():
        if name.startswith(("getitem", "setitem", "take")):
            assert reach.share > 0.93, name


@pytest.mark.parametrize(
    ("gibibytes", "largest", "left_out"), [(8, 24, 2), (24, 31, 1), (64, 32, 0)]
)
def test_full_says_what_memory_leaves_out(monkeypatch, gibibytes, largest, left_out):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gibibytes * 2**30))
    family = FAMILIES["huge.read"]
    assert max(case.x.size for case in family.cases("full")).bit_length() - 1 == largest
    assert len(family.omissions("full")) == left_out
    assert family.omissions("standard") == []


def test_the_founding_cases_have_their_reported_answers(quick):
    named = {case.name: permitted(case) for case in quick["founding"]}
    assert named["pytorch-125100"].results[0].tolist() == [1, 0, 2, 0, 1, 0, 2, 0]
    assert named["jax-20675"].results[0].tolist() == [[[True, False]] * 2] * 2
    assert named["djl-1799"].refusal.clause == "coerce.float"
    assert "device.bulk" in named["flux-958"].clauses


def test_fuzzing_follows_its_seed_and_leaves_the_corpus(standard):
    drawn = list(islice(fuzz.cases(7), 3000))
    assert drawn[:200] == list(islice(fuzz.cases(7), 200)) != list(islice(fuzz.cases(8), 200))
    known = {encode(case) for cases in standard.values() for case in cases}
    assert sum(encode(case) in known for case in drawn) < 10
    assert sum(bool(permitted(case).results) for case in drawn) > 0.9 * len(drawn)
