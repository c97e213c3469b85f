"""Faults that must not pass, and sound libraries that must not fail."""

import json

import numpy as np
import pytest
from gate_runs import LIBRARY, SMALL_CORPUS, cases, gate, library

from indexspec.adapters import registry
from indexspec.gate import selection
from indexspec.judging.judge import judge
from indexspec.judging.profile import Profile
from indexspec.model.clauses import clauses
from indexspec.model.outcome import Blob, Observed
from indexspec.model.stored import encode
from indexspec.reading.examples import examples_of
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted
from indexspec.report.schema import Selection
from indexspec.session import session as sessions
from indexspec.session.session import Session, Settings

WIPES = """
    def write(x, entries, value):
        x[...] = 0
        raise ValueError("no writes")
"""
KNOWN_REFUSAL = """
[[deviation]]
id = "no-writes"
clause = "write.select"
summary = "Writes are refused."
behaviour = "refused"
when = { op = "setitem" }
"""


@pytest.mark.parametrize(
    ("option", "text"), [("--spec-known", KNOWN_REFUSAL), ("--spec-profile", "modules = []")]
)
def test_a_refusal_that_wipes_the_target_fails_though_the_refusal_may_pass(tmp_path, option, text):
    (tmp_path / "mine.toml").write_text(text)
    given = *cases("x = count((3,)); x[0] = 7"), f"{option}=mine.toml", "--spec-shrink=0"
    run = gate(tmp_path, LIBRARY, *given, **library(tmp_path, WIPES, setitem="write"))
    assert [finding["clause"] for finding in run.new] == ["bounds.refused-write"]


def test_what_an_upload_lost_is_not_put_down_to_a_refusal():
    case = parse('x = array([complex(0.0, -0.0), 1j], "complex128"); x[::-1] = 50.0')
    with Session(Settings("zarr")) as session:
        assert [trial.judgement.clause for trial in session.check(case)] == ["transfer.round-trip"]


WIPES_AND_LACKS = """
from indexspec.adapters import ModuleAdapter, Spelling, Unsupported

def write(call):
    call.x[...] = 0
    try:
        raise NotImplementedError("no kernel")
    except NotImplementedError as error:
        raise Unsupported(str(error)) from None

class Mine(ModuleAdapter):
    module, table = "numpy", [Spelling("setitem", "[]", write, in_place=True)]
"""


def test_an_error_that_an_adapter_calls_unsupported_must_keep_the_target_too(tmp_path):
    (tmp_path / "mine.py").write_text(WIPES_AND_LACKS)
    run = gate(tmp_path, "--backend=adapter:mine.py:Mine", *cases("x = count((3,)); x[0] = 7"))
    assert [finding["clause"] for finding in run.new] == ["bounds.refused-write"], run.output


@pytest.mark.parametrize("status", ["raised", "transfer"])
@pytest.mark.parametrize(
    ("message", "free", "lacks_memory"),
    [
        ("MemoryError: ", 2**20, True),
        ("MemoryError: Unable to allocate 4.00 MiB for an array", 2**20, True),
        ("RuntimeError: MPS backend out of memory (MPS allocated: 9 GB)", 2**20, True),
        ("MemoryError: Unable to allocate 1.00 EiB for an array", 2**20, False),
        ("MemoryError: ", 2**33, False),
        ("RuntimeError: no", 2**20, False),
    ],
)
def test_out_of_memory_is_held_against_what_is_free(
    monkeypatch, status, message, free, lacks_memory
):
    monkeypatch.setattr(sessions, "free_bytes", lambda: free)
    case = parse("x = zeros((2**17,), int8); x[5]")
    with Session(Settings("numpy", in_process=True)) as session:
        trial = session.judged(case, permitted(case), [Observed("[]", status, message=message)])
    assert trial.failed != lacks_memory


ONES = "x = zeros((1,), float16); x.at[zeros((2100,), int64)].add(1.0)"


@pytest.mark.parametrize(
    ("total", "verdict"),
    [(2100, "pass"), (2048, "pass"), (-1000, "wrong"), (0, "wrong"), (9000, "wrong")],
)
def test_a_sum_of_ones_is_near_their_number(total, verdict):
    case, observed = parse(ONES), Observed("[]", "returned", (Blob.of(np.float16([total])),))
    assert judge(case, permitted(case), observed, Profile()).verdict == verdict


def test_a_sum_whose_bound_permits_anything_is_blind(tmp_path):
    wide = "x = zeros((1,), float16); x.at[zeros((9000,), int64)].add(0.1)"
    assert gate(tmp_path, "--backend=numpy", *cases(wide, ONES)).report["totals"]["blind"] == 1


@pytest.mark.parametrize("backend", ["torch-cpu", "jax-cpu"])
def test_a_float16_gradient_may_round_as_it_is_summed(backend):
    case = parse("x = zeros((2,), float16); grad(x[zeros((3000,), int64)], x)")
    with Session(Settings(backend)) as session:
        assert {trial.judgement.verdict for trial in session.check(case)} == {"pass"}


@pytest.mark.parametrize("name", ["numpy", "torch-cpu-compile", "jax-cpu", "dask", "tinygrad"])
def test_every_backend_runs_the_examples_and_the_commonest_keys_in_the_quick_tier(name):
    backend = registry.resolve(name)
    parts = selection.parts(Selection("quick"), backend)
    chosen = [p for p in parts if p.name == "common" or p.name.startswith("examples.")]
    run = {(c.op, c.x, c.key, c.value) for part in chosen for c in part.cases()}
    wanted = [example.case for clause in clauses().values() for example in examples_of(clause)]
    wanted += [parse(f"x = count((3, 4, 5), float32); x[{key}]") for key in ("..., -1", "[-1, 1]")]
    assert [case for case in wanted if (case.op, case.x, case.key, case.value) not in run] == []


def test_the_last_column_is_not_the_first(tmp_path):
    fault = """
        def read(x, entries, key):
            if len(entries) == 2 and entries[0] is ... and type(entries[1]) is int:
                return x[..., 0] if entries[1] == -1 else None
    """
    variables = library(tmp_path, fault, getitem="read")
    assert gate(tmp_path, LIBRARY, "--spec-tier=quick", "-k", "common", **variables).status == 1


@pytest.mark.parametrize(
    ("text", "change", "said"),
    [
        ("x = count((3,), float32); y = x[1:]; y[0]", {"forward": True}, "`forward` does not go"),
        ("x = count((3,)); take(x, [0])", {"key": []}, "lacks its index"),
        ("x = count((3,)); roll(x, 1)", {"sizes": []}, "lacks its index or its sizes"),
        ("x = count((3,), float32); y = x[1:]; y[0]", {"vmap": 2}, "cases[0]"),
        (
            "x = count((3,)); x[0]",
            {"x": {"dtype": "int64", "shape": [1], "values": ["abc"]}},
            "abc",
        ),
    ],
)
def test_a_stored_case_runs_as_it_is_or_not_at_all(tmp_path, text, change, said):
    stored = {"format": 1, "cases": [json.loads(encode(parse(text))) | change]}
    (tmp_path / "cases.json").write_text(json.dumps(stored))
    run = gate(tmp_path, "--backend=numpy", "--spec-case=cases.json")
    assert (run.status, said in run.output) == (4, True), run.output


ADAPTER = """
from dataclasses import replace
from indexspec.adapters import BRACKETS, ModuleAdapter

class Mine(ModuleAdapter):
    module, known = "numpy", "numpy"
    table = [replace(spelling, name="[] my way") for spelling in BRACKETS]
"""


def test_an_adapter_may_name_one_file_and_put_spaces_in_a_spelling(tmp_path):
    (tmp_path / "mine.py").write_text(ADAPTER)
    run = gate(tmp_path, "--backend=adapter:mine.py:Mine", *cases("x = count((3,)); x[1:][0]"))
    assert run.report["totals"]["verdicts"] == {"pass": 1}, run.output
    assert run.report["deviations"]


LACKS_FLOAT64 = """
plain = asarray
def asarray(values):
    if values.dtype == "float64":
        raise TypeError("no float64")
    return plain(values)
"""


@pytest.mark.parametrize(("options", "findings"), [((), 0), (("--spec-profile=mine.toml",), 1)])
def test_a_lacking_dtype_is_a_finding_only_if_promised_and_then_one(tmp_path, options, findings):
    variables = library(tmp_path, "")
    with (tmp_path / "library.py").open("a") as file:
        file.write(LACKS_FLOAT64)
    (tmp_path / "mine.toml").write_text('extends = "numpy"\ndtypes = ["float64"]')
    run = gate(tmp_path, LIBRARY, *SMALL_CORPUS, *options, **variables)
    assert len(run.new) == findings, run.output


WIDENS = """
def multiply(self, other):
    plain = np.asarray(self)
    return asarray((plain if plain.ndim else plain.astype("int64")) * other)
Array.__mul__ = multiply
"""


def test_arithmetic_that_widens_a_0d_array_as_numpy_1_does_is_no_finding(tmp_path):
    variables = library(tmp_path, "")
    with (tmp_path / "library.py").open("a") as file:
        file.write(WIDENS)
    given = cases("x = count((3,), int8); x[1, ...] * 2", "x = count((3,), int8); x[1:] * 2")
    run = gate(tmp_path, LIBRARY, *given, **variables)
    assert run.report["totals"]["verdicts"] == {"pass": 1, "unsupported": 1}, run.output


def test_the_families_of_a_killed_lane_run_again(tmp_path):
    (tmp_path / "killer.py").write_text(
        "import os, pathlib\n"
        "def pytest_runtest_call(item):\n"
        "    if item.name == 'examples.masks' and not (mark := pathlib.Path('killed')).exists():\n"
        "        mark.touch()\n"
        "        os.kill(os.getpid(), 9)\n"
    )
    variables = library(tmp_path, "")
    options = LIBRARY, "-p", "small_corpus"
    whole = gate(tmp_path, *options, "-n0", **variables)
    killed = gate(tmp_path, *options, "-p", "killer", "-n2", **variables)
    assert (killed.status, "1 pytest worker died" in killed.output) == (0, True), killed.output
    assert killed.report["totals"]["cases"] == whole.report["totals"]["cases"]
