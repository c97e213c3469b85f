"""Programs under transforms, with refused steps, and on inputs that share memory."""

import pytest
from drawn_programs import WRAPPERS, drawn

from indexspec.model.errors import InputError
from indexspec.model.notation import parse
from indexspec.model.stored import restored, stored
from indexspec.reference.cases import permitted, typed
from indexspec.session.session import Session, Settings

X = "x = [10, 11, 12]; "
F = "x = [2.0, 3.0, 4.0]; "


def outputs(text, **choices):
    answer = permitted(parse(text), {c.replace("_", "."): v for c, v in choices.items()})
    return [values.tolist() for values in answer.expected]


@pytest.mark.parametrize("backend", ["torch-cpu", "mlx-cpu"])
def test_drawn_programs_give_what_a_framework_does(backend):
    returned = set()
    with Session(Settings(backend)) as session:
        for seed in range(20 * len(WRAPPERS)):
            for trial in session.check(parse(text := drawn(seed))):
                assert trial.deviation or not trial.failed, (text, trial.expected(), trial.got())
                if trial.observed.status == "returned" and not trial.failed:
                    returned.add(seed % len(WRAPPERS))
    assert len(returned) == len(WRAPPERS)


def test_every_drawn_program_is_stored_whole():
    for seed in range(10 * len(WRAPPERS)):
        case = parse(drawn(seed))
        assert restored(stored(case)) == case


def test_any_input_may_be_written_and_is_judged_afterwards():
    text = X + "v = [1, 2, 3]; x[0:] = v[0:]; v[...] += 1; x"
    assert outputs(text) == [[1, 2, 3], [2, 3, 4]]


def test_a_write_to_an_input_that_is_a_view_reaches_its_base():
    text = "x = count((3, 2)); y = view(x.transpose(1, 0)); y[0] = 9; x"
    assert outputs(text) == [[[9, 1], [9, 3], [9, 5]]]
    assert permitted(parse(text), {"view.basic": "copy"}).undefined


def test_a_derivative_comes_with_its_result():
    assert outputs(F + "y = x * x; grad(y[1:], x)") == [[0, 6, 16], [9, 16]]
    assert outputs(F + "i = [2, 0]; vmap(jvp(x[i], x), i=0)") == [[3, 1], [4, 2]]


def test_under_a_transform_a_program_writes_to_a_copy():
    assert outputs(F + "x[0] = 9.0; y = x * 2; grad(y, x)") == [[0, 4, 6], [18, 6, 8]]


def test_batches_nest():
    text = "x = count((2, 3, 2)); i = [1, 0, 1]; vmap(vmap(x[i], x=0, i=0), x=0)"
    assert outputs(text) == [[[1, 2, 5], [7, 8, 11]]]


def test_a_write_to_what_a_backward_pass_needs_may_be_refused():
    answer = permitted(parse(F + "y = x + 1; z = y * y; y[0] = 9.0; grad(z, x)"))
    assert (answer.results[0].tolist(), answer.refusal.clause) == ([6, 16, 30], "grad.program")
    assert permitted(parse(F + "y = x + 1; z = y + y; y[0] = 9.0; grad(z, x)")).refusal is None


def test_a_refused_step_refuses_the_program_whose_later_steps_keep_their_types():
    case = parse(X + "y = x[[0, 3]]; z = y[None]; z[0, 1:]")
    answer = permitted(case)
    assert (answer.results, answer.refusal.clause) == ((), "bounds.read")
    [member] = typed(case, answer).operand_types
    assert [operands[0].shape for operands in member] == [(3,), (2,), (1, 2)]


def test_a_backend_is_told_no_value_that_a_step_works_out_but_for_positions():
    [member] = typed(parse(X + "y = x + 1; i = x % 3; y[i]")).operand_types
    assert [operand.values for operand in member[2]] == [(0,), (1, 2, 0)]


def test_a_step_takes_a_mode_and_an_indexer():
    assert outputs(X + 'y = x.at[[0, 5]].get(mode="clamp"); y + 1') == [[11, 13]]
    assert outputs("x = count((2, 2)); y = x.oindex[[1], [0, 1]]; y * 2") == [[[4, 6]]]


@pytest.mark.parametrize(
    "text", ["y = x + 1; grad(grad(y, x), x)", "y = x + 1; grad((y, x), x)", "grad(x[0] + 1, w)"]
)
def test_a_derivative_that_is_not_specified_is_an_error(text):
    with pytest.raises(InputError, match=r"derivative|gradient"):
        permitted(parse(F + text))
