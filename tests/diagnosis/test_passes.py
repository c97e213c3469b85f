"""The shrinker's passes, with the reference alone."""

from contextlib import suppress

import drawn_programs
import numpy as np
import pytest

from indexspec.diagnosis import geometry
from indexspec.diagnosis.simpler import PASSES, simpler_cases
from indexspec.model.case import Array, one_call
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS, Operation
from indexspec.reading import notation
from indexspec.reference.cases import permitted
from indexspec.report.parts import parts


def smallest(case, fails):
    """Where the passes lead, if just the cases that `fails` accepts are kept."""
    simpler = (candidate for change in PASSES for candidate in simpler_cases(case, change))
    found = next(filter(fails, simpler), None)
    return smallest(found, fails) if found else case


def outputs(case):
    return [values.tolist() for values in permitted(case).expected]


@pytest.mark.parametrize("seed", range(2 * len(drawn_programs.WRAPPERS)))
def test_what_the_passes_make_of_a_drawn_program_reads_back(seed):
    case, valid = notation.parse(drawn_programs.drawn(seed)), []
    for simpler in (c for change in PASSES for c in simpler_cases(case, change)):
        with suppress(InputError):
            valid.append((simpler, outputs(simpler)))
    assert valid
    for simpler, expected in valid:
        assert outputs(notation.parse(notation.text(simpler))) == expected


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("axes", [(0, 0), (0, 1), (1, 0), (1, 2), (0, 2)])
def test_a_member_of_nested_batches_keeps_its_values(axes, level):
    values = (np.arange(24) * 7 % 24).reshape(2, 3, 4).tolist()
    case = notation.parse(f"x = array({values}); vmap(vmap(x[:], x={axes[0]}), x={axes[1]})")
    whole, axis = permitted(case).expected[0], 1 - level
    assert outputs(geometry.with_members(case, level, [1])) == [whole.take(1, axis).tolist()]
    assert outputs(geometry.with_members(case, level, [1, 0])) == [
        whole.take([1, 0], axis).tolist()
    ]


def test_the_last_step_alone_gives_what_the_mapped_program_does():
    inputs = "x = count((2, 3, 4)); i = array([[1, 0], [3, 3], [2, 1]]); "
    case = notation.parse(inputs + "y = x * 2; z = y[i]; vmap(vmap(z, x=0), x=1, i=0)")
    assert outputs(parts(case)[-1].call) == outputs(case)


def test_a_new_operation_shrinks_by_its_signature_alone(monkeypatch):
    monkeypatch.setitem(OPERATIONS, "shift", Operation("shift", sizes="shifts", options=("axis",)))
    case = one_call("shift", Array("int8", (5, 7, 9), layout="stepped"), sizes=(-300,), axis=-2)

    def shifts_back(candidate):
        rank = len(candidate.x.shape)
        return candidate.sizes[0] < 0 and -rank <= candidate.axis < rank

    found = smallest(case, shifts_back)
    assert found == one_call("shift", Array("float32", (2,)), sizes=(-1,), axis=0)
