import sys
from types import SimpleNamespace

import pytest
from adapter_checks import check_reproducers, passes

from indexspec.adapters import registry
from indexspec.model.errors import Unavailable
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

X = "x = count((3, 4), float32)"
SPELLED = [
    ('x = count((3, 4), float64, layout="tangled"); x[::-1, [2, 0]]', "[]"),
    ('x = count((2, 2, 2), bool, layout="cropped"); x[:, :, 0] = True', "[]"),
    (f"{X}; x[[0, 0]] += 1.0", "[]"),
    (f"{X}; x.at[[0, 0]].add(1.0)", "at.add"),
    (f"{X}; put_along_axis(x, [[0], [1], [3]], [9.0], axis=1)", "put_along_axis"),
    (f"{X}; repeat(x, 2, axis=1)", "repeat"),
    (f"{X}; grad(x[[0, 0, 2]], x)", "[]"),
    (f"{X}; grad(x.at[1].set(5.0), x)", "[]"),
    (f"{X}; v = count((4,), float32); grad(x.at[1].set(v), v)", "[]"),
]


@pytest.fixture(scope="module")
def session():
    with Session(Settings("mlx-cpu")) as session:
        yield session


@pytest.mark.parametrize(("text", "spelling"), SPELLED)
def test_spellings_pass(session, text, spelling):
    assert spelling in passes(session, text)


def test_reproducers_run(tmp_path):
    check_reproducers("mlx-cpu", SPELLED, tmp_path)


def test_no_dtype_is_narrowed_on_the_way(session):
    assert "complex128" not in session.description.dtypes
    assert passes(session, "x = array([0.1], float64); x[0]")
    assert passes(session, "x = nans((3,), bfloat16); x[::-1]")


def test_a_write_that_fails_only_when_evaluated_is_a_refusal(session):
    (trial,) = session.check(parse("x = [1, 2, 3]; x[[True, True, True]] = [7, 8]"))
    assert trial.observed.status == "raised"
    assert "not have enough elements" in trial.observed.message


def test_a_missing_gpu_stops_the_run(monkeypatch):
    def refuse(device):
        raise ValueError("Cannot set gpu device without gpu backend.")

    monkeypatch.setitem(sys.modules, "mlx.core", SimpleNamespace(gpu=1, set_default_device=refuse))
    with pytest.raises(Unavailable, match=r"no working gpu \(Cannot set"):
        registry.resolve("mlx-gpu").open()


def test_an_error_inside_a_kernel_ends_the_worker(session):
    """Otherwise about one such error in 400 hangs the case after it."""
    (late,) = session.check(parse("x = count((3,)); x[[True, True, True]] = [7, 8]"))
    (early,) = session.check(parse("x = count((3,)); x[0, 0]"))
    assert (late.observed.status, late.observed.poisoned) == ("raised", True)
    assert (early.observed.status, early.observed.poisoned) == ("raised", False)
