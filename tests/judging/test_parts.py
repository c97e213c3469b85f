"""A known deviation of one step or member excuses what it explains of the whole, and no more."""

import numpy as np
import pytest

from indexspec.judging import excuses, known
from indexspec.judging.profile import Profile
from indexspec.judging.trial import judged
from indexspec.model.outcome import Blob, Observed
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted
from indexspec.session.session import Session, Settings

PROGRAM = "x = count((4,)); y = x[[-1, 1]]; y * 2"
BATCH = "x = count((4,)); i = [[-1], [2]]; vmap(x[i], i=0)"


def entry(behaviour, when=None, clause="array.select", **fields):
    when = when or {"index_value": "<0", "transform": "none"}
    return known.compiled(known.DeviationRecord("it", clause, "It.", behaviour, when, **fields))


def is_excused(text, deviation, result=None, message=""):
    case = parse(text)
    blobs = () if result is None else (Blob.of(np.asarray(result)),)
    observed = Observed("[]", "returned" if blobs else "raised", blobs, message)
    trial = judged(case, permitted(case), observed, Profile(), [deviation])
    assert trial.failed
    return trial.deviation is not None


def is_blind(text, deviation):
    case = parse(text)
    return excuses.is_blind(case, permitted(case), Profile(), [deviation])


@pytest.mark.parametrize(("text", "wrong"), [(PROGRAM, [0, 0]), (BATCH, [[0], [0]])])
def test_an_entry_for_an_error_excuses_that_error_alone(text, wrong):
    refusing = entry("refused", error=("no negatives",))
    assert is_excused(text, refusing, message="ValueError: no negatives")
    assert not is_excused(text, refusing, message="ValueError: another matter")
    assert not is_excused(text, refusing, wrong)
    assert not is_blind(text, refusing)


@pytest.mark.parametrize(
    ("text", "by_the_rule", "other"), [(PROGRAM, [0, 2], [0, 4]), (BATCH, [[0], [2]], [[0], [1]])]
)
def test_a_rule_is_applied_at_the_part_that_it_covers(text, by_the_rule, other):
    clipping = entry("follows", rule="indices-clipped")
    assert is_excused(text, clipping, by_the_rule)
    assert not is_excused(text, clipping, other)
    assert not is_excused(text, clipping, message="ValueError: no")
    assert not is_blind(text, clipping)


def test_any_values_of_one_member_excuse_none_of_another():
    assert is_excused(BATCH, entry("wrong"), [[9], [2]])
    assert not is_excused(BATCH, entry("wrong"), [[9], [9]])


def test_any_values_of_a_step_are_counted_blind_and_keep_their_shape():
    loose = entry("wrong", differs=("selected",))
    assert is_blind(PROGRAM, loose)
    assert is_excused(PROGRAM, loose, [9, 9])
    assert not is_excused(PROGRAM, loose, [9, 9, 9])


def test_an_entry_for_a_whole_program_says_what_differs_in_any_output():
    case = parse("x = count((2,)); y = x[[1, 0]]; z = x.flip(0); y, z")
    short = entry("wrong", {"any_step": "flip"}, "program.order", differs=("shape",))
    answer = permitted(case)

    def is_known(*outputs):
        observed = Observed("[]", "returned", tuple(map(Blob.of, outputs)))
        return judged(case, answer, observed, Profile(), [short]).deviation is not None

    right = answer.results[0]
    assert is_known(right, right[:0])
    assert not is_known(right, right[:0].astype("int8"))
    assert not is_known(right[:0], right + 1)


def test_another_dtype_of_a_step_explains_that_of_the_program():
    widening = entry("wrong", clause="result.dtype", differs=("dtype",))
    assert is_excused(PROGRAM, widening, [6.0, 2.0])
    assert not is_excused(PROGRAM, widening, [6.0, 2.0, 0.0])
    assert is_blind(PROGRAM, widening)


@pytest.mark.parametrize("text", [PROGRAM, BATCH])
def test_the_whole_runs_though_a_part_has_an_entry(tmp_path, text):
    (path := tmp_path / "known.toml").write_text(
        '[[deviation]]\nid = "never"\nclause = "array.select"\nsummary = "So."\n'
        'behaviour = "refused"\nerror = "never"\nwhen = { op = "getitem" }\n'
    )
    with Session(Settings("torch-cpu", known=[path])) as session:
        assert {trial.judgement.verdict for trial in session.check(parse(text))} == {"pass"}
