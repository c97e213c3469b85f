"""A library that is not NumPy, from its first run to its claim."""

import os
import re
from textwrap import dedent

import pytest
import tomlkit
from gate_runs import SMALL_CORPUS, SUPPORT, cases, command, gate

from indexspec.judging import profile
from indexspec.model.errors import InputError
from indexspec.session.session import Session, Settings

# Immutable, with orthogonal brackets and no new axis. FAULT makes reversal silently wrong.
LIBRARY = """
import os
import numpy as np
from indexspec import reference

class Grid:
    def __init__(self, values):
        self._values = np.array(values)
    def __array__(self, dtype=None, copy=None):
        return self._values
    def __getitem__(self, key):
        key = key if isinstance(key, tuple) else (key,)
        key = tuple(np.asarray(own) if isinstance(own, Grid) else own for own in key)
        if any(own is None for own in key):
            raise TypeError("a grid has no new axes")
        if repr(key) == repr((slice(None, None, -1),)):
            return Grid(self._values[:: 1 if os.environ.get("FAULT") else -1])
        return Grid(reference.oindex(self._values, key))

def tensor(values):
    return Grid(values)
"""
ADAPTER = """
from indexspec.adapters import BRACKETS, ModuleAdapter

class Grids(ModuleAdapter):
    module, table, features, strided = "grids", BRACKETS, (), False

    def upload(self, values, array):
        if values.size == 13:
            raise MemoryError("no room")
        return self.lib.Grid(values)
"""
PROFILE = """
format = 1
modules = ["index-arrays"]
[[choice]]
clause = "array.zip"
choice = "outer"
source = "its manual"
"""
GRIDS = "--backend=adapter:mine.py:Grids"


@pytest.fixture
def folder(tmp_path):
    for name, text in {"grids.py": LIBRARY, "mine.py": ADAPTER, "mine.toml": PROFILE}.items():
        (tmp_path / name).write_text(dedent(text))
    return tmp_path


def run(folder, *options, **variables):
    return gate(folder, *options, PYTHONPATH=f"{folder}{os.pathsep}{SUPPORT}", **variables)


def test_module_takes_a_library_with_few_of_numpys_functions_and_says_what_it_lacks(folder):
    done = run(folder, "--backend=module:grids", *cases("x = count((3,)); x[1]"))
    assert done.status == 0, done.output
    assert "take_along_axis" in done.report["environment"]["details"]["lacks"]
    assert "take_along_axis" in done.output


@pytest.mark.parametrize(
    ("text", "fault", "verdicts"),
    [
        ("x = count((3,)); x[None]", "", {"unsupported"}),
        ("x = count((3,)); x[0] = 1", "", {"unsupported"}),
        ("x = count((3,)); x[::-1]", "", {"pass"}),
        ("x = count((3,)); x[::-1]", "on", {"wrong"}),
        ("x = count((3, 3)); x[[0, 1], [1, 2]]", "", {"pass"}),
        ("x = count((13,)); x[0]", "", {"refused"}),
    ],
)
def test_what_is_unclaimed_may_be_refused_but_never_wrong(folder, text, fault, verdicts):
    done = run(
        folder, GRIDS, "--spec-profile=mine.toml", "--spec-shrink=0", *cases(text), FAULT=fault
    )
    assert set(done.report["totals"]["verdicts"]) == verdicts, done.output


def test_to_host_is_not_handed_an_index_that_stayed_numpys(folder):
    members = """
    def upload_operand(self, values, array, role, case):
        return self.upload(values, array) if role == "x" else values

    def to_host(self, native):
        return native._values
"""
    (folder / "mine.py").write_text(ADAPTER + members)
    done = run(folder, GRIDS, "--spec-profile=mine.toml", *cases("x = count((3,)); x[[1, 0]]"))
    assert set(done.report["totals"]["verdicts"]) == {"pass"}, done.output


def test_a_choice_can_hold_for_one_spelling(folder):
    text = 'format = 1\n[[choice]]\nclause = "bounds.take"\nchoice = "wrap"\nsource = "a test"\n'
    (folder / "one.toml").write_text(f'{text}spellings = ["take"]\n')
    given = cases(
        "x = count((3,)); take(x, [4], axis=0)", "x = count((3,)); take_along_axis(x, [4], 0)"
    )
    done = run(folder, "--backend=numpy", "--spec-profile=one.toml", "--spec-shrink=0", *given)
    held = {group["spelling"] for found in done.new for group in found["groups"]}
    assert held == {"take", "take into a strided out"}


def test_a_case_can_be_undefined_for_one_spelling(folder):
    text = (
        'format = 1\n[[choice]]\nclause = "bounds.take"\nchoice = "undefined"\nsource = "a test"\n'
    )
    (folder / "one.toml").write_text(f'{text}spellings = ["take"]\n')
    given = cases("x = count((3,)); take(x, [4], axis=0)")
    done = run(folder, "--backend=numpy", "--spec-profile=one.toml", *given)
    assert done.report["clauses"]["bounds.take"]["unsupported"] == 1


def test_the_first_run_drafts_the_profile_and_a_file_that_is_strictly_right(folder):
    options = GRIDS, "--spec-tier=quick", "-n0"
    first = run(folder, *options, "--spec-write-known=known.toml", "--spec-shrink=10")
    assert first.status == 1, first.output
    strict = run(folder, *options, "--spec-known=known.toml", "--spec-strict-known")
    assert strict.status == 0, strict.output
    entries = tomlkit.parse((folder / "known.toml").read_text())["deviation"]
    assert not [own["summary"] for own in entries if re.search(r"\w(…|\.\.\.)$", own["summary"])]

    draft = folder / "known.profile.toml"
    drafted = tomlkit.parse(draft.read_text())
    assert "writes" not in drafted["modules"]
    assert ("array.zip", "outer") in [(own["clause"], own["choice"]) for own in drafted["choice"]]
    unsourced = run(folder, *options, f"--spec-profile={draft}")
    assert (unsourced.status, "source" in unsourced.output) == (4, True)
    draft.write_text(draft.read_text().replace('source = ""', 'source = "its manual"'))
    sourced = run(folder, GRIDS, *SMALL_CORPUS, f"--spec-profile={draft}", "--spec-shrink=0")
    assert re.search("conforms (in part )?to core|in part to core", sourced.report["claim"])
    assert sourced.report["claim"] in " ".join(sourced.output.split())


def test_a_result_too_large_under_the_choices_is_left_unchecked(folder):
    options = "--spec-profile=mine.toml", "-k", "large.write", "--spec-clause=write.accumulate"
    done = run(folder, GRIDS, *options, "-n0")
    assert "too large a result under the profile's choices" in done.report["unchecked"], done.output


@pytest.mark.parametrize(
    ("name", "said"),
    [("mine.py", "MODULE:CLASS"), ("mine.py:Grid", "'Grid'"), ("absent:Grids", "absent")],
)
def test_an_adapter_that_cannot_be_found_is_named(folder, name, said):
    done = command("indexspec", "run", f"--backend=adapter:{name}", cwd=folder)
    assert (done.status, said in done.output) == (4, True), done.output


def test_modules_are_read_as_people_write_them(folder):
    with Session(Settings("numpy")) as session:
        where = "numpy", session.environment
    (path := folder / "own.toml").write_text(
        'format = 1\nmodules = ["Index Arrays ", "mixed_keys"]'
    )
    assert profile.load(path, *where).modules == ("core", "index-arrays", "mixed-keys")
    path.write_text('format = 1\nmodules = ["mask"]')
    with pytest.raises(InputError, match="did you mean 'masks'"):
        profile.load(path, *where)
