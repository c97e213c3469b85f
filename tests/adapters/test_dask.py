from math import prod

import pytest
from adapter_checks import check_reproducers, passes

from indexspec.adapters import dask_chunks, registry
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

SPELLED = [
    ('x = count((5, 4), layout="tangled"); x[::-1, [2, 0]]', "[]"),
    ('x = count((2, 2, 2), bool, layout="cropped"); x[:, :, 0] = True', "[]"),
    ("x = count((5,)); x[[True, False, True, True, False]]", "[]"),
    ("x = count((5, 2)); take(x, [4, 0], axis=0)", "take"),
    ("x = count((5, 2)); nonzero(x)", "argwhere"),
    *(
        (f'chunks = "{level}"; x = count((5, 3)); x[[4, 0, 2]] = count((3, 3), start=20)', "[]")
        for level in dask_chunks.LEVELS
    ),
]


@pytest.fixture(scope="module")
def session():
    with Session(Settings("dask")) as session:
        yield session


@pytest.mark.parametrize(("text", "spelling"), SPELLED)
def test_spellings_pass(session, text, spelling):
    assert spelling in passes(session, text)


@pytest.mark.parametrize("read", ["x[1:]", "tile(x, (2, 1))"])
def test_a_program_passes_unless_a_step_returns_x_itself(session, read):
    assert passes(session, f"x = count((4, 3)); y = {read}; x[0] = 5; y")
    (trial,) = session.check(parse("x = count((4, 3)); y = x[:]; x[0] = 5; y"))
    assert (trial.deviation.id, session.is_blind(trial)) == ("same-array", True)


def test_with_no_write_a_step_that_returns_x_itself_excuses_only_the_sharing(session):
    (trial,) = session.check(parse("x = count((4, 3)); y = x[:]; z = y[1:]; y, z"))
    assert (trial.judgement.clause, trial.deviation.id) == ("program.sharing", "same-array")
    assert not session.is_blind(trial)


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


@pytest.mark.parametrize(
    ("cut", "shape", "expected"),
    [
        (dask_chunks.whole, (5, 0), ((5,), (0,))),
        (dask_chunks.ones, (2, 3), ((1, 1), (1, 1, 1))),
        (dask_chunks.ones, (100, 6), ((1, 1, 1, 97), (1,) * 6)),
        (dask_chunks.even, (5, 2), ((2, 2, 1), (2,))),
        (dask_chunks.even, (600,), ((255, 255, 90),)),
        (dask_chunks.even, (2**16 + 1,), ((2**16 - 1, 2),)),
        (dask_chunks.empty, (1, 5), ((1,), (2, 0, 3))),
    ],
)
def test_the_other_cuts(cut, shape, expected):
    assert cut(shape) == expected


@pytest.mark.parametrize("shape", [(), (0, 3), (2,) * 8, (7, 300, 9), (8160, 8160), (2**24 + 1,)])
def test_every_cut_covers_the_array_in_few_chunks(shape):
    for cut in {cut for cuts in dask_chunks.LEVELS.values() for cut in cuts.values()}:
        assert tuple(map(sum, cut(shape))) == shape
        assert prod(map(len, cut(shape))) <= 32


def test_a_reproducer_prints_the_chunks_of_each_operand():
    case = parse('chunks = "unlike"; x = count((5,)); x[[4, 0, 2]] = [7, 8, 9]')
    lines = registry.resolve("dask").translate(case)
    printed = [line.partition("chunks=")[2] for line in lines if "chunks=" in line]
    assert printed == ["((2, 2, 1),))", "((3,),))", "((1, 1, 1),))"]
