"""Dimensions that a backend declares: crossed with the corpus, diagnosed, and named in files."""

import json
import os
import shlex
import subprocess
import sys
from collections import Counter

import pytest
from gate_runs import SUPPORT, cases, command, environment, gate
from msgspec.structs import replace
from stored_faults import StoredAdapter

from indexspec import corpus
from indexspec.gate import selection
from indexspec.model import own_dimensions
from indexspec.model.errors import InputError
from indexspec.model.stored import encode
from indexspec.reading import notation
from indexspec.report.schema import Selection

STORED = "--backend=stored"
BACKWARD = "x = count((3,)); x[::-1]"
DIMENSIONS = {"storage": ("plain", "packed", "padded"), "cache": ("cold", "warm")}
ENTRY = """format = 1
[[deviation]]
id = "backward"
clause = "slice.negative-step"
summary = "A backward slice runs forward."
behaviour = "wrong"
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The variables under which the adapter is found by its entry point."""
    record = tmp_path_factory.mktemp("site") / "stored-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: stored\nVersion: 1.0\n")
    entry = "[indexspec.backends]\nstored = stored_faults:StoredAdapter\n"
    (record / "entry_points.txt").write_text(entry)
    return {"PYTHONPATH": os.pathsep.join([str(record.parent), str(SUPPORT)])}


@pytest.fixture(scope="module")
def caught(tmp_path_factory, installed):
    folder = tmp_path_factory.mktemp("caught")
    options = [STORED, "--spec-tier=quick", "-k", "every.slice or examples.slices"]
    return folder, options, gate(folder, *options, "--spec-write-known=known.toml", **installed)


def test_a_fault_at_one_level_is_caught_and_said_to_need_it(caught):
    _, _, run = caught
    assert run.status == 1, run.output
    (finding,) = run.new
    diagnosis = finding["diagnosis"]
    assert 'storage = "packed"' in diagnosis["needs"]
    assert 'storage = "plain" or "padded"' in diagnosis["passes"]
    assert diagnosis["conditions"]["level_storage"] == ["packed"]
    assert diagnosis["factors"]["level_storage"] == ["packed"]
    assert "level_cache" not in diagnosis["conditions"]
    assert diagnosis["minimal"]["case"]["levels"] == [["storage", "packed"]]


def test_the_rerun_command_and_the_id_both_fail_again(caught, installed):
    folder, _, run = caught
    printed = run.output[run.output.index("indexspec run --backend") :].splitlines()[0]
    assert 'storage = "packed"' in printed
    assert command(*shlex.split(printed), "--spec-shrink=0", cwd=folder, **installed).status == 1
    by_id = cases(run.new[0]["example"]["id"])
    assert gate(folder, STORED, *by_id, "--spec-shrink=0", name="id.json", **installed).status == 1


def test_the_reproducer_uploads_at_the_level_that_failed(caught, installed):
    folder, _, _ = caught
    command("indexspec", "issue", "report.json", "--out=issues", cwd=folder, **installed)
    (script,) = (folder / "issues").rglob("*.py")
    assert '"packed"' in script.read_text()
    done = subprocess.run([sys.executable, script], env=environment(), capture_output=True)
    assert b"AssertionError" in done.stderr


def test_written_deviations_name_the_level_and_pass_the_run(caught, installed):
    folder, options, _ = caught
    assert "storage=packed | wrong" in (folder / "known.toml").read_text()
    again = gate(folder, *options, "--spec-known=known.toml", name="again.json", **installed)
    assert again.status == 0, again.output


@pytest.mark.parametrize(
    ("conditions", "status"),
    [
        ('when = { level_storage = "packed" }', 0),
        ('when = { level_storage = ["plain", "padded"] }', 1),
        ('when = { op = "getitem" }\nunless = { Level-Storage = " Plain" }', 0),
        ('when = { level_cache = ["cold", "warm"] }', 0),
        ('when = { level_cache = "default" }', 1),
    ],
)
def test_a_condition_matches_levels_and_the_default(tmp_path, installed, conditions, status):
    (tmp_path / "known.toml").write_text(ENTRY + conditions)
    options = [STORED, "--spec-known=known.toml", "--spec-shrink=0", *cases(BACKWARD)]
    assert gate(tmp_path, *options, **installed).status == status


def test_a_condition_on_an_unknown_level_is_refused(tmp_path, installed):
    (tmp_path / "known.toml").write_text(ENTRY + 'when = { level_storage = "packd" }')
    run = gate(tmp_path, STORED, "--spec-known=known.toml", *cases(BACKWARD), **installed)
    assert "deviation[0] ('backward'): unknown level of storage 'packd'; did you mean" in run.output


@pytest.mark.parametrize(
    ("backend", "named", "message"),
    [
        ("stored", 'storage = "pakced"', "level of storage 'pakced'; did you mean 'packed'?"),
        ("stored", 'storge = "packed"', "unknown dimension 'storge'; did you mean 'storage'?"),
        ("numpy", 'storage = "packed"', "unknown dimension 'storage'; this backend has none"),
    ],
)
def test_an_unknown_dimension_or_level_is_named(tmp_path, installed, backend, named, message):
    text = f"{named}; {BACKWARD}"
    run = gate(tmp_path, f"--backend={backend}", *cases(text), **installed)
    checked = command("indexspec", "check", text, "--backend", backend, **installed)
    assert (run.status, checked.status) == (4, 2)
    assert message in run.output
    assert message in checked.output


def test_check_says_at_which_levels_a_result_differs(installed):
    run = command("indexspec", "check", BACKWARD, STORED, "--issue", **installed)
    assert run.status == 1
    table = [" ".join(line.split()) for line in run.output.splitlines()]
    assert (
        table[table.index("stored DEVIATES int64 (3,) [0, 1, 2]") + 1] == 'with storage = "packed"'
    )
    assert 'with storage = "plain" or "padded"' in table
    assert "with cache" not in run.output


def test_check_keeps_a_level_from_the_backends_that_lack_it(installed):
    text = f'storage = "plain"; {BACKWARD}'
    run = command("indexspec", "check", text, STORED, "--backend=numpy", "--json", **installed)
    assert run.status == 0, run.output
    backends = json.loads(run.output)["backends"]
    assert [own["at"] for own in backends["stored"]["levels"]] == [
        {"storage": "plain", "cache": cache} for cache in DIMENSIONS["cache"]
    ]
    assert backends["numpy"]["levels"] == []


def selected(dimensions, **options):
    backend = StoredAdapter("stored")
    backend.forms, backend.own_dimensions = {"quick": 8}, dimensions
    parts = selection.parts(Selection("quick", **options), backend)
    return {part.name: list(part.cases()) for part in parts if part.name[0] in "fm"}


def test_levels_change_no_case_and_are_spread_evenly():
    plain, crossed = selected({}), selected(DIMENSIONS)
    founding = crossed.pop("founding")
    assert len(set(founding)) == 6 * len(plain.pop("founding"))
    assert {name: [replace(c, levels=()) for c in own] for name, own in crossed.items()} == plain
    counts = Counter(case.levels for own in crossed.values() for case in own)
    assert len(counts) == 6
    assert max(counts.values()) < 3 * min(counts.values())


def test_shards_run_each_case_at_the_level_that_a_whole_run_does():
    shards = [selected(DIMENSIONS, shard=(number, 2)) for number in (1, 2)]
    for name, own in selected(DIMENSIONS).items():
        assert Counter(own) == Counter(shards[0][name] + shards[1][name])


def test_given_cases_first_run_in_order_as_they_are_written():
    first, second = map(
        notation.parse, [f'storage = "packed"; cache = "cold"; {BACKWARD}', BACKWARD]
    )
    run = list(own_dimensions.at_every_level([first, second], DIMENSIONS))
    assert [case.levels for case in run[:2]] == [(("storage", "packed"),), ()]
    assert len(run) == 1 + 6


def test_a_case_at_its_default_levels_is_stored_as_it_always_was():
    case = next(corpus.all_families()[0].cases("quick"))
    assert own_dimensions.at_levels(case, {"storage": "plain"}, DIMENSIONS) == case
    assert b"levels" not in encode(case)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"Chunks": ("a",)}, "lower-case identifier"),
        ({"runs": ("a",)}, "other than x, runs, spelling"),
        ({"chunks": "ones"}, "a list of distinct levels"),
        ({"chunks": ()}, "a list of distinct levels"),
        ({"chunks": ("a", "a")}, "a list of distinct levels"),
        ({"chunks": (1, 2)}, "must be a string"),
        ({"chunks": ("a", "default")}, "only the first level"),
    ],
)
def test_a_bad_declaration_is_refused(declared, message):
    with pytest.raises(InputError, match=message):
        own_dimensions.check_declared(declared)
