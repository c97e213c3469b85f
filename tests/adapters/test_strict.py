import pytest
from adapter_checks import check_reproducers, passes
from gate_runs import FAULTY, cases, gate

from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

SPELLED = [
    ('x = count((3, 4), layout="tangled"); x[[2, 0], [1, 1]]', "[]"),
    ('x = count((2, 2, 2), bool, layout="cropped"); x[:, :, 0] = True', "[]"),
    ("x = count((3, 4)); take(x, [2, 0], axis=1)", "take"),
    ("x = count((3, 4)); nonzero(x)", "nonzero+stack"),
]


@pytest.fixture(scope="module")
def session():
    with Session(Settings("array-api-strict")) as session:
        yield session


@pytest.mark.parametrize(("text", "spelling"), SPELLED)
def test_spellings_pass(session, text, spelling):
    assert spelling in passes(session, text)


def test_reproducers_run(tmp_path):
    check_reproducers("array-api-strict", SPELLED, tmp_path)


@pytest.mark.parametrize(
    "expression",
    ["x[0]", "x[:9, :]", "x[:, [0]]", "x[[0], [0]] = 1", "x[None, ...] = 1", "x[5, 0]"],
)
def test_what_the_standard_leaves_open_is_not_demanded(session, expression):
    case = parse(f"x = count((3, 4)); {expression}")
    reason = session.reason_not_to_run(case, session.permitted(case))
    assert reason == "outside the Array API standard"


def test_a_module_can_choose_the_profile_and_still_fail(tmp_path):
    case = cases("x = zeros((2, 2, 2), bool); x[:, :, 0] = True")
    options = FAULTY, "--spec-profile=array-api", "--spec-shrink=0", *case
    assert gate(tmp_path, *options, FAULT="jax-20675").status == 1
