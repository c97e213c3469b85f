"""`indexspec.explain` and `indexspec.check` on each framework's own arrays."""

import re
import subprocess
import sys

import numpy as np
import pytest

import indexspec
from indexspec.model.errors import InputError
from indexspec.watch import slots

VALUES = np.arange(24, dtype="float32").reshape(2, 3, 4)


@pytest.fixture(params=["numpy", "torch", "jax.numpy", "mlx.core"])
def array(request):
    module = pytest.importorskip(request.param)
    return getattr(module, "tensor" if request.param == "torch" else "array")


def test_importing_loads_neither_numpy_nor_a_framework():
    program = "import sys, indexspec; indexspec.explain; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_explain_answers_of_a_live_array(array):
    told = indexspec.explain(array(VALUES))[0, :, array([0, 1])]
    assert (told.shape, told.dtype) == ((2, 3), "float32")
    assert told.values.tolist() == VALUES[0, :, [0, 1]].tolist()
    assert "mixed.separated" in told.clauses
    assert "0: length 2, from the index arrays" in repr(told)


def test_reads_and_writes_conform_and_change_nothing(array):
    x, i = array(VALUES).swapaxes(0, 2), array([1, 1, 0])
    asked = indexspec.check(x)
    verdicts = [asked[i, 1:], asked[0, 0, 0], asked.at[1:, 0].set(7.0), asked.at[i].add(x[:3] + 0)]
    assert [own.conforms for own in verdicts] == [True] * 4, verdicts
    assert verdicts[0].issue is None
    assert indexspec.explain(x).at[i].add(1.0).values[1, 0, 0] == 3
    assert np.asarray(x).tolist() == VALUES.swapaxes(0, 2).tolist()
    assert np.asarray(i).tolist() == [1, 1, 0]


def test_an_assignment_prints_its_answer(capsys):
    x = np.arange(3)
    indexspec.explain(x)[1:] = 9
    assert "x after  [0, 9, 9]" in capsys.readouterr().out
    assert x.tolist() == [0, 1, 2]


def test_a_known_deviation_gives_its_link_and_no_new_issue():
    x = pytest.importorskip("torch").tensor(VALUES, requires_grad=True)
    checked = indexspec.check(x)[0, :, [0, 1]]
    assert (checked.conforms, checked.clause, checked.link) == (False, "mixed.separated", None)
    assert "https://github.com/pytorch/pytorch/" in checked.issue
    assert "Known to differ in torch" in repr(indexspec.explain(x)[0, :, [0, 1]])


def test_a_write_keeps_the_strides_and_the_overlap_of_its_operands():
    x = np.arange(10)[::2]
    checked = indexspec.check(x).at[::2].set(x[:3])
    assert (checked.conforms, checked.clause) == (False, "write.overlap")
    assert x.tolist() == [0, 2, 4, 6, 8]


def test_a_fault_of_one_layout_is_found_and_shrunk_without_the_users_values(monkeypatch):
    torch = pytest.importorskip("torch")
    honest = torch.Tensor.__setitem__

    def faulty(self, key, value):
        if self.is_contiguous() or not isinstance(key, torch.Tensor):
            honest(self, key, value)

    monkeypatch.setattr(torch.Tensor, "__setitem__", faulty)
    monkeypatch.setattr("indexspec.filing._probe", lambda report: None)
    x = torch.full((5, 7), 31337.0)
    assert indexspec.check(x).at[torch.tensor([3, 1])].set(0.0).conforms
    checked = indexspec.check(x.T).at[torch.tensor([3, 1])].set(0.0)
    assert checked.conforms is False
    assert "transposed" in repr(checked)
    assert checked.issue.startswith("# `Tensor.__setitem__` on CPU silently writes wrong values")
    assert "31337" not in checked.issue
    assert checked.link.startswith("https://github.com/pytorch/pytorch/issues/new?")


def test_a_call_that_would_end_the_process_runs_in_another():
    x = pytest.importorskip("mlx.core").arange(3)
    checked = indexspec.check(x)[::0]
    assert checked.conforms is False
    assert "a process of its own" in repr(checked)
    assert indexspec.check(x)[x + 9].conforms is None  # undefined in MLX, and so never run


def test_what_cannot_be_judged_is_not_called_conforming():
    checked = indexspec.check(np.ma.array([1, 2]))[0]
    assert (checked.conforms, bool(checked)) == (None, False)
    assert "subclass" in checked.reason
    with pytest.raises(InputError, match="not list"):
        indexspec.check([1, 2])
    with pytest.raises(TypeError):
        list(indexspec.explain([1, 2]))


def test_a_refusal_is_an_answer():
    assert indexspec.explain([1, 2])[5].refusal.clause == "bounds.integer"
    assert indexspec.explain([1, 2], choices={"bounds.read": "clamp"})[[5]].values.tolist() == [2]
    assert indexspec.check(np.arange(2))[5].conforms


def test_an_array_without_values_is_explained_by_its_shape():
    x = pytest.importorskip("torch").empty(10**5, 10**5, 8, device="meta")
    told = indexspec.explain(x)[:, [1, 2], None]
    assert (told.shape, told.values) == ((10**5, 2, 1, 8), None)


def test_the_picture_colours_each_element_as_its_source():
    page = indexspec.explain(np.arange(6).reshape(2, 3) * 10)[[1, 0], [2, 0]]._repr_html_()
    cells = re.findall(r'hsl\((\d+)[^>]*data-origin="(\d+)">(\d+)<', page)
    assert [(origin, text) for _, origin, text in cells] == [
        *(("0", "0"), ("5", "50")),
        *(("5", "50"), ("0", "0")),
    ]
    assert cells[0][0] == cells[3][0] != cells[1][0] == cells[2][0]
    assert "data-origin" not in indexspec.explain(np.zeros(10**4))[:2]._repr_html_()
    assert "data-origin" in indexspec.check(np.arange(4)).at[1].set(9)._repr_html_()


def test_a_call_that_runs_in_another_process_keeps_the_users_values_out_too(monkeypatch):
    mx = pytest.importorskip("mlx.core")
    monkeypatch.setattr("indexspec.filing._probe", lambda report: None)
    checked = indexspec.check(mx.array([31337, 5, 27182]))[::0]
    assert checked.conforms is False
    assert "31337" not in checked.issue + (checked.link or "")


def test_values_that_a_failure_needs_are_in_the_text_but_not_in_the_link(monkeypatch):
    torch = pytest.importorskip("torch")
    honest = torch.Tensor.__getitem__

    def faulty(self, key):
        result = honest(self, key)
        return result + 1 if isinstance(key, torch.Tensor) and (self == 31337).any() else result

    monkeypatch.setattr("indexspec.filing._probe", lambda report: None)
    with slots.sequences_kept(torch.Tensor), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "__getitem__", faulty)
        checked = indexspec.check(torch.tensor([5, 31337, 6]))[torch.tensor([1, 0])]
    assert "31337" in checked.issue
    assert checked.link == "https://github.com/pytorch/pytorch/issues/new?template=blank.md"
    assert "holds values of yours" in repr(checked)


def test_an_overlap_is_kept():
    torch = pytest.importorskip("torch")
    x = torch.arange(16).view(4, 4)
    checked = indexspec.check(x).at[1:3, 1:3].set(x.T[:2, :2])
    assert (checked.conforms, checked.clause) == (False, "write.overlap")
    assert x.tolist() == np.arange(16).reshape(4, 4).tolist()
    assert indexspec.check(x).at[1:, 1].set(x.diagonal()[:3]).clause == "write.overlap"
    assert indexspec.check(x).at[0, 1:].set(x.diagonal()[1:]).conforms is True
    z = torch.arange(16)[::2]
    assert indexspec.check(z).at[1:].set(z.unfold(0, 7, 1)[0]).conforms is False
    y = np.arange(10)
    assert indexspec.check(y).at[::2].set(y[:8][:5]).conforms is False
    assert indexspec.check(y).at[1:].set(y[:-1]).conforms is True


def test_a_function_of_the_array_is_checked_and_explained():
    torch = pytest.importorskip("torch")
    out, index = torch.zeros(3, 32), torch.tensor([2, 0])[:, None].expand(-1, 16)
    checked = indexspec.check(out).scatter_add_(0, index, torch.ones(2, 16))
    assert (checked.conforms, checked.clause, out.sum()) == (False, "layout.independent", 0)
    assert indexspec.check(out).gather(0, index).conforms
    assert indexspec.check(VALUES).take(np.array([1, 0]), axis=1).conforms
    assert indexspec.explain(out).gather(dim=0, index=index).shape == (2, 16)
    with pytest.raises(InputError, match="did you mean 'gather'"):
        indexspec.check(out).gathr(0, index)


def test_a_compiled_function_is_checked_on_copies():
    torch = pytest.importorskip("torch")

    def windows(x, step):
        x.unfold(0, 2, step)[0] = 9

    x, function = torch.arange(1.0, 7), torch.compile(windows, backend="aot_eager", dynamic=False)
    function(x.clone(), 3)  # what has been compiled already is seen too
    checked = indexspec.check(function)(x, 3)
    assert (checked.conforms, x.tolist()) == (False, [1, 2, 3, 4, 5, 6])
    assert "unfold" in checked.issue
    assert indexspec.check(function)(x, 2).conforms
    jax = pytest.importorskip("jax")
    assert indexspec.check(jax.jit(lambda x: x[::-1] * 2))(jax.numpy.arange(3)).conforms
