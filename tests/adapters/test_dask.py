import pytest
from adapter_checks import check_reproducers, passes

from indexspec.adapters import dask_chunks
from indexspec.gate.session import Session, Settings

SPELLED = [
    ('x = count((5, 4), layout="tangled"); x[::-1, [2, 0]]', "[]"),
    ('x = count((2, 2, 2), bool, layout="cropped"); x[:, :, 0] = True', "[]"),
    ("x = count((5,)); x[[True, False, True, True, False]]", "[]"),
    ("x = count((5, 2)); take(x, [4, 0], axis=0)", "take"),
    ("x = count((5, 2)); nonzero(x)", "argwhere"),
]


@pytest.fixture(scope="module")
def session():
    with Session(Settings("dask")) as session:
        yield session


@pytest.mark.parametrize(("text", "spelling"), SPELLED)
def test_spellings_pass(session, text, spelling):
    assert spelling in passes(session, text)


def test_reproducers_run(tmp_path):
    check_reproducers("dask", SPELLED, tmp_path)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((), ()),
        ((0, 1), ((0,), (1,))),
        ((2,), ((1, 1),)),
        ((5, 9), ((3, 2), (3, 1, 5))),
        ((3, 3, 3, 3), ((1, 1, 1), (1, 2), (1, 2), (3,))),
    ],
)
def test_chunks_are_uneven_and_few(shape, expected):
    assert dask_chunks.uneven(shape) == expected
