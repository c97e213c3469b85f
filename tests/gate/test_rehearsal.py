"""A short rehearsal of a first run on a Mac. `make rehearsal` runs the whole standard tier."""

import pytest
from gate_runs import cases
from rehearsal import rehearse

LARGE = [f"x = count(({2**24 + n},), float32); x[[5]]" for n in range(6)]
CASES = cases(
    "x = count((3,), float32); x[[0, 7]]",  # raises late
    "x = count((3,), float32); x[[0, 2]]",  # and is not to be blamed for that
    "x = count((3,), float32); take_along_axis(x, [9], axis=0)",  # aborts
    "x = count((2, 2), float32); take(x, [1, 0])",  # has no kernel, with `out` or without
    "x = count((3,), float64); x[0]",
    "x = count((2, 2), float32); vmap(grad(x[:], x), x=0)",
    "x = count((2, 2), int32); x[[[True, True], [False, True]]]",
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


def test_an_abort_costs_a_worker_and_a_late_error_does_not(done):
    (known,) = [own for own in done.run.report["findings"] if own["verdict"] == "crash"]
    assert known["deviation"] == "stand-in-aborts"
    # One more is for the diagnosis, which starts afresh.
    assert known["count"] <= done.restarts <= known["count"] + 2


def test_the_device_is_the_stand_in_and_has_no_float64(done):
    assert done.run.report["environment"]["details"]["gpu"] == "Stand-in, not a real device"
    assert "unsupported: the dtype float64" in done.run.report["unchecked"]


def test_the_cache_is_emptied(done):
    assert done.events["emptied"] >= 1
