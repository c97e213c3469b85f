import pytest
from gate_runs import cases, gate

WRAPPER = """
import numpy as np

class Wrapped:
    def __init__(self, data):
        self.data = np.asarray(data)
    def __array__(self, dtype=None, copy=None):
        return self.data
    def __getitem__(self, key):
        return Wrapped(self.data[key]{then})
    def __setitem__(self, key, value):
        self.data[key] = np.asarray(value)

asarray = Wrapped
"""
VIEWS = cases("x = count((5,)); x[1:]", "x = count((9000,)); x[1:]")


def test_asking_a_wrapper_whether_it_shares_spoils_no_result(tmp_path):
    (tmp_path / "wrapper.py").write_text(WRAPPER.format(then=""))
    run = gate(tmp_path, "--backend=module:wrapper", *VIEWS)
    assert run.status == 0, run.output
    assert run.report["clauses"]["view.basic"] == {"pass": 2}


def test_a_wrapper_that_copies_a_slice_is_seen(tmp_path):
    (tmp_path / "wrapper.py").write_text(WRAPPER.format(then=".copy()"))
    run = gate(tmp_path, "--backend=module:wrapper", *VIEWS, "--spec-shrink=0")
    assert [finding["clause"] for finding in run.new] == ["view.basic"]


REEXPORTING = "from numpy import *\n" + WRAPPER.replace("asarray = Wrapped", "")


def test_a_module_is_tested_on_its_own_arrays_though_it_has_numpys_asarray(tmp_path):
    (tmp_path / "wrapper.py").write_text(REEXPORTING.format(then="[::-1]") + "tensor = Wrapped")
    run = gate(tmp_path, "--backend=module:wrapper", *cases("x = count((5,)); x[[0, 2]]"))
    assert run.report["totals"]["verdicts"] == {"wrong": 1}
    assert run.report["environment"]["details"]["constructor"] == "tensor"


def test_a_module_that_makes_only_numpys_arrays_is_refused(tmp_path):
    (tmp_path / "wrapper.py").write_text(REEXPORTING.format(then=""))
    run = gate(tmp_path, "--backend=module:wrapper", *VIEWS)
    assert (run.status, run.report) == (4, None)
    assert "NumPy would be tested in its place" in run.output
    assert gate(tmp_path, "--backend=module:numpy", *VIEWS).status == 0


@pytest.mark.parametrize(
    "text",
    [
        'x = count((2, 3), layout="transposed"); x[0]',
        'x = count((2, 3), layout="broadcast"); x[0]',
        'x = count((2, 3), place="host"); x[0]',
        "x = count((2, 3)); take(x, [1], axis=0)",
        "x = count((2, 3)); y = reshape(x, (6,)); y[1]",
    ],
)
def test_what_numpy_would_do_in_a_librarys_place_is_no_pass(tmp_path, text):
    (tmp_path / "wrapper.py").write_text(REEXPORTING.format(then="") + "asarray = Wrapped")
    run = gate(tmp_path, "--backend=module:wrapper", *cases(text))
    assert (run.status, run.report["totals"]["cases"]) == (5, 0), run.output


def test_a_module_without_arange_is_not_blamed_for_a_spelling_that_needs_it(tmp_path):
    adding = (
        "class add:\n"
        "    def at(x, key, value):\n"
        "        np.add.at(x.data, key, np.asarray(value))\n"
    )
    (tmp_path / "wrapper.py").write_text(WRAPPER.format(then="") + adding)
    text = "x = count((2, 3)); put_along_axis(x, [[2, 2], [0, 1]], 10, axis=1, accumulate=True)"
    run = gate(tmp_path, "--backend=module:wrapper", *cases(text, "x = count((5,)); x[1:]"))
    assert (run.status, run.new) == (0, []), run.output
