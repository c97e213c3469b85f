"""A short rehearsal of a first run on a Mac. `make rehearsal` runs the whole standard tier."""

import pytest
from gate_runs import cases
from rehearsal import rehearse

LARGE = [f"x = count(({2**24 + n},), float32); x[[5]]" for n in range(6)]
INT64 = [
    'x = array([2, 3]); put(x, [1], array([5]), axis=0, reduce="min")',
    'x = array([2, 3]); put_along_axis(x, [1], array([5]), axis=0, reduce="multiply")',
    'x = array([2, 3], layout="stepped"); put_along_axis(x, [1], array([5]), axis=0, reduce="max")',
]
# Each runs in place and not, and so damages the memory around x, the index, or x itself.
UNCHECKED = [
    'x = count((3,), float32, layout="offset"); put(x, [3], 7.0, axis=0)',
    "x = count((3,), float32); put(x, [5], ones((1,), float32), axis=0)",
    'x = count((3,), float32); put(x, [5], ones((1,), float32), axis=0, reduce="max")',
    "x = count((3,), float32); beside_eager(put(x, [-1], ones((1,), float32), axis=0))",
]
CASES = cases(
    "x = count((3,), float32); x[[0, 7]]",  # raises late
    "x = count((3,), float32); x[[0, 2]]",  # and is not to be blamed for that
    "x = count((3,), float32); take_along_axis(x, [9], axis=0)",  # raises late too
    "x = count((2, 2), float32); take(x, [1, 0])",
    "x = count((3,), float64); x[0]",
    "x = count((2, 2), float32); vmap(grad(x[:], x), x=0)",
    "x = count((2, 2), int32); x[[[True, True], [False, True]]]",
    *INT64,
    *UNCHECKED,
    *LARGE,
)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return rehearse(tmp_path_factory.mktemp("rehearsal"), "-n0", *CASES)


def test_the_planted_fault_is_named_and_no_other(done):
    assert done.shortfalls() == [], done.run.output
    assert not done.inherited
    assert [finding.clause for finding in done.planted] == ["mask.order"]
    assert "the mask on the device" in done.run.output


def test_a_late_error_costs_no_worker(done):
    # Only the diagnosis starts afresh.
    assert done.restarts <= 2


def test_what_mps_refuses_or_leaves_unchecked_is_expected(done):
    met = {finding.get("deviation") or "" for finding in done.run.report["findings"]}
    assert {name for name in met if name.startswith("mps-")} == {
        "mps-int64-index-reduce",
        "mps-int64-product",
        "mps-int64-extreme-strided",
        "mps-index-fill-unchecked",
        "mps-index-copy-unchecked",
        "mps-index-reduce-unchecked",
    }


def test_without_the_declarations_the_rehearsal_is_red(tmp_path):
    bare = rehearse(tmp_path, "-n0", "--spec-no-known", "--spec-shrink=0", *cases(*INT64))
    refused = {finding.shown.case.spelling.split()[0].rstrip("_") for finding in bare.others}
    assert refused == {"index_reduce", "scatter_reduce"}


def test_the_device_is_the_stand_in_and_has_no_float64(done):
    assert done.run.report["environment"]["details"]["gpu"] == "Stand-in, not a real device"
    assert "unsupported: the dtype float64" in done.run.report["unchecked"]


def test_the_cache_is_emptied(done):
    assert done.events["emptied"] >= 1
