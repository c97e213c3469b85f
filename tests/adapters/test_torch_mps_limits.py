"""What is declared of MPS, held to the lists in the installed torch and to each release's facts."""

import json
import subprocess
import sys
from importlib.metadata import version

import pytest
from gate_runs import SUPPORT
from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.adapters.pytorch.spellings import REDUCE, TABLE
from indexspec.judging import known, profile
from indexspec.model.outcome import Description
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted
from indexspec.report import environment

CALLS = {
    "getitem": "x[[0]]",
    "setitem": "x[[0]] = v",
    "take": "take(x, [0], axis=0)",
    "put": "put(x, [0], v, axis=0)",
    "take_along_axis": "take_along_axis(x, [0], axis=0)",
    "put_along_axis": "put_along_axis(x, [0], v, axis=0)",
    "gather_nd": "gather_nd(x, [[0]])",
    "scatter_nd": "scatter_nd(x, [[0]], v)",
    "nonzero": "nonzero(x)",
    "masked_select": "masked_select(x, [True])",
    "masked_fill": "masked_fill(x, [True], True)",
    "masked_scatter": "masked_scatter(x, [True], v)",
    "tile": "tile(x, (2,))",
    "repeat": "repeat(x, 2)",
    "roll": "roll(x, 1)",
    "one_hot": "one_hot(x, 2)",
    "one_hot_select": "one_hot_select(x, [0])",
    "one_hot_map": "one_hot_map(x, 2)",
}
# Where torch's tests know an operator by another name than its spelling.
RENAMED = {
    "[]": "__getitem__",
    "aten.index_put": "index_put",
    "embedding": "nn.functional.embedding",
    "one_hot": "nn.functional.one_hot",
}
UNLISTED = {"copy_", "slice_copy"}
# torch's lists go by dtype alone. This limit is on the layout, and excuses only its own message.
BY_LAYOUT = "mps-int64-extreme-strided"


def mac(torch, chip="Apple M2", macos="15.5"):
    here = environment.describe(registry.resolve("torch-mps"), Description(torch, "mps", ()))
    return replace(here, os="macos", os_version=macos, chip=chip)


def in_force(machine, backend="torch-mps"):
    return {entry.record.id: entry for entry in known.load(["torch"], backend, machine)}


def spelled_operators():
    """Each spelling, once for each reduction that it takes, with torch's name for the operator."""
    for spelling in TABLE:
        function = spelling.name.split()[0]
        if function in UNLISTED:
            continue
        name = RENAMED.get(function, function.removesuffix("_"))
        if name.endswith("_reduce"):
            yield from ((spelling, way, f"{name}.{REDUCE[way]}") for way in spelling.combines)
        else:
            yield spelling, "accumulate" if name.endswith("_add") else "replace", name


@pytest.mark.parametrize(
    ("chip", "macos"), [("Apple M2", "15.5"), ("Apple M1 Pro", "15.5"), ("Apple M3", "14.7")]
)
def test_mps_is_declared_to_lack_just_what_torchs_own_lists_say(chip, macos):
    command = [sys.executable, SUPPORT / "torch_mps_lists.py", chip, macos]
    lists = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    machine = mac(version("torch"), chip, macos)
    on_cpu = profile.load("torch", "torch-cpu", machine).promised_dtypes
    on_mps = profile.load("torch", "torch-mps", machine).promised_dtypes
    others = {BY_LAYOUT, *in_force(machine, "torch-cpu")}
    refusals = [
        entry
        for name, entry in in_force(machine).items()
        if name not in others and entry.record.behaviour == "refused"
    ]
    ours, theirs = set(), set()
    for spelling, combine, operator in spelled_operators():
        for dtype in on_cpu.intersection(lists[operator]["cpu"]):
            case = parse(f"x = ones((1,), {dtype}); v = ones((1,), {dtype}); {CALLS[spelling.op]}")
            case = case.changed(spelling=spelling.name, combine=combine)
            answer = permitted(case)
            if dtype not in on_mps or any(entry.covers(case, answer) for entry in refusals):
                ours.add((spelling.name, operator, dtype))
            if dtype not in lists[operator]["mps"]:
                theirs.add((spelling.name, operator, dtype))
    assert ("[]", "__getitem__", "float64") in theirs, "torch's lists were not read"
    assert ours == theirs


@pytest.mark.parametrize(
    ("name", "last_with", "first_without"),
    [
        ("mps-index-add-complex", "2.8.0", "2.9.0"),
        ("mps-one-hot-zeros", "2.12.1", "2.13.0"),
        ("mps-stray-read-is-zero", "2.13.0", "2.14.0"),
        ("mps-index-add-transposed", "2.13.0", "2.14.0"),
    ],
)
def test_a_reported_bug_is_not_excused_after_its_fix(name, last_with, first_without):
    assert name in in_force(mac(last_with, macos="14.7"))
    assert name not in in_force(mac(first_without, macos="14.7"))


def test_take_along_dim_is_not_excused_before_it_began_to_wrap():
    assert "take-along-wraps" in in_force(mac("2.10.0"), "torch-cpu")
    assert "take-along-wraps" not in in_force(mac("2.9.1"), "torch-cpu")
