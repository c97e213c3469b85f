"""A pass needs a case: what a run records of each clause, and which cases every backend meets."""

import pytest
from gate_runs import LIBRARY, cases, gate, library
from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.gate import selection
from indexspec.judging import known
from indexspec.judging.declarations import shipped
from indexspec.model import files
from indexspec.model.clauses import clauses
from indexspec.model.stored import encode
from indexspec.reading.examples import examples_of
from indexspec.reading.notation import parse
from indexspec.report.schema import Selection

NO_MASK_READS = """
    from indexspec.adapters import Unsupported

    def read(x, entries, key):
        if any(np.asarray(entry).dtype == bool for entry in entries):
            raise Unsupported("masks")
"""


def test_the_smallest_subset_of_the_standard_tier_holds_every_example():
    parts = selection.parts(Selection("standard"), registry.resolve("torch-cpu-compile"))
    cases = [case for part in parts if "examples" in part.name for case in part.cases()]
    run = {encode(replace(case, levels=())) for case in cases}
    printed = [example.case for clause in clauses().values() for example in examples_of(clause)]
    stored = (files.load(path, known.KnownFile, "toml") for path in shipped("known").values())
    seen = [parse(entry.example) for file in stored for entry in file.deviation]
    bare = [replace(case, spelling=None, levels=()) for case in seen]
    assert run >= set(map(encode, [*printed, *bare]))
    assert {case.levels for case in cases} == {(), (("graph", "dynamic"),)}


def test_reads_and_writes_are_recorded_apart(tmp_path):
    x = "x = count((2,)); "
    given = cases(x + "x[[True, False]]", x + "x[[True, False]] = 1", x + "x[0] = 1e30")
    run = gate(tmp_path, LIBRARY, *given, **library(tmp_path, NO_MASK_READS, getitem="read"))
    evidence = run.report["evidence"]
    assert evidence["mask.select"] == {"reads": {"unsupported": 1}, "writes": {"judged": 1}}
    assert evidence["write.scalar-cast"] == {"writes": {"not_run": 1}}


def test_the_summary_names_each_mandatory_clause_that_nothing_judged(tmp_path):
    path = library(tmp_path, NO_MASK_READS, getitem="read")
    run = gate(tmp_path, LIBRARY, "--spec-tier=quick", "--spec-shrink=0", **path)
    listed = run.output.partition("Mandatory clauses on which nothing was judged:")[2]
    never, reads, wholly = (
        listed.partition(f"  {reason}: ")[2].partition(":")[0]
        for reason in ("never run", "reads unsupported", "unsupported")
    )
    assert "device.result" in never
    assert "mask.order" in reads
    assert "nonzero.truth" in wholly
    assert "slice.select" not in listed


@pytest.mark.parametrize("key", ["[True, False]", "[True, False, True]", "[True, False, True], 0"])
def test_mlx_shows_nothing_of_masks_by_refusing_to_read_under_any(tmp_path, key):
    run = gate(tmp_path, "--backend=mlx-cpu", *cases(f"x = count((2, 2)); x[{key}]"))
    fates = {fate for sides in run.report["evidence"].values() for fate in sides["reads"]}
    assert fates == {"unsupported"}


def test_a_clause_whose_own_example_fails_is_recorded_as_broken(tmp_path):
    run = gate(tmp_path, "--backend=dask", "-k", "examples.mixed")
    groups = [group for finding in run.report["findings"] for group in finding["groups"]]
    broken = {clause for group in groups for clause in group.get("breaks", ())}
    assert {"mixed.separated", "mixed.empty-ellipsis", "mixed.adjacent"} <= broken


def test_a_refused_program_and_a_missing_gradient_count_for_their_clauses(tmp_path):
    options = ["--spec-tier=quick", "-k", "examples.programs or examples.gradients", "-n0"]
    report = gate(tmp_path, "--backend=numpy", *options).report
    assert report["clauses"]["program.refusal"]["pass"] > 0
    assert report["evidence"]["grad.result"]["reads"].keys() == {"unsupported"}
