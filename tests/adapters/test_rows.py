"""A row binds what it calls, and needs no framework."""

import operator
import subprocess
import sys
from types import SimpleNamespace

import pytest

from indexspec import corpus
from indexspec.adapters import Call, numpy_spellings
from indexspec.adapters.jax_arrays import spellings as jax_spellings
from indexspec.adapters.pytorch import spellings as torch_spellings
from indexspec.adapters.rows import Parameter, Row
from indexspec.adapters.spelling import always
from indexspec.model.code import Code
from indexspec.model.errors import InputError
from indexspec.reading import notation

CASES = [case for family in corpus.all_families() for case in family.cases("quick")]
DERIVED = [
    pytest.param(row, id=f"{name}.{row.name}")
    for name, table in {
        "np": numpy_spellings,
        "torch": torch_spellings,
        "jax": jax_spellings,
    }.items()
    for row in table.ROWS
    if row.domain and not row.adjust
]


def integers(given):
    return tuple(map(operator.index, given if isinstance(given, tuple | list) else [given]))


class Recorder:
    """Each attribute of it is itself, and a call gives its arguments."""

    def __getattr__(self, name):
        return self

    def __call__(self, *args, **kwargs):
        return args, kwargs


@pytest.mark.parametrize("row", DERIVED)
def test_a_row_binds_the_call_that_it_makes(row):
    cases = [case for case in CASES if case.op == row.op and row.spelling.takes(case)]
    assert cases
    for case in cases:
        x, value = Recorder(), object() if case.writes else None
        entries = tuple(object() for _ in case.key)
        args, kwargs = row.spelling.call(Call(Recorder(), case, x, entries, value))
        bound = row.bind((x, *args) if row.as_method else args, kwargs, integers)
        assert (bound.x, bound.key, bound.value, bound.others) == (x, entries, value, {})
        assert (bound.spelling, bound.in_place) == (row.spelling.name, row.spelling.in_place)
        for name in ("axis", "sizes", "mode", "combine", "include_self"):
            assert getattr(bound, name) == getattr(case, name), notation.text(case)


_DIMS = Parameter("dims", "axes", None, omit_default=True)
SHIFT = Row("tile", "shift", (Parameter("x", "x"), Parameter("by", "sizes"), _DIMS), always)


@pytest.mark.parametrize(
    ("args", "kwargs", "sizes", "axis"),
    [
        ([1], {}, (1,), None),
        ([-2, 1], {}, (-2,), 1),
        ([], {"by": [3], "dims": (0,)}, (3,), 0),
    ],
)
def test_sizes_and_an_optional_axis_may_be_bare_or_in_a_sequence(args, kwargs, sizes, axis):
    bound = SHIFT.bind(["x", *args], kwargs, integers)
    assert (bound.sizes, bound.axis) == (sizes, axis)


@pytest.mark.parametrize(
    ("axis", "printed"), [(None, "lib.shift(x, (1,))"), (0, "lib.shift(x, (1,), 0)")]
)
def test_a_default_can_be_left_out_of_the_call(axis, printed):
    case = SimpleNamespace(sizes=(1,), axis=axis, scalars={})
    assert str(SHIFT.spelling.call(Call(Code("lib"), case, Code("x"), (), None))) == printed


@pytest.mark.parametrize(
    ("args", "said"), [([], r"write shift\(x, by, dims=None\)"), ([(1, 1), (0, 1)], "one axis")]
)
def test_what_a_row_cannot_say_is_refused(args, said):
    with pytest.raises(InputError, match=said):
        SHIFT.bind(["x", *args], {}, integers)


def test_reading_a_call_imports_no_framework():
    program = (
        "import sys; from indexspec.reading import lines\n"
        "lines.read('torch.gather(w, 0, torch.tensor([1]))', lines.Given('3'))\n"
        "sys.exit(bool({'torch', 'jax'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
