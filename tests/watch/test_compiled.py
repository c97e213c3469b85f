"""Compiled code beside eager mode: faults are found, rounding is none, nothing happens twice."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from indexspec.cli import main
from indexspec.watch import WrongResult, agreement, watching

pytestmark = pytest.mark.filterwarnings("ignore")
I = torch.tensor([2, 0, 1])  # noqa: E741


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch._dynamo.reset()


def compiled(function, spoil=lambda outputs, inputs: outputs, before=lambda inputs: inputs):
    """By a backend that runs the graph as it is, but for the fault."""

    def backend(graph, _):
        return lambda *inputs: spoil(list(graph(*before(inputs))), inputs)

    return torch.compile(function, backend=backend)


def flipped(outputs, inputs):
    return [own.flip(0) for own in outputs]


def rounded_otherwise(inputs):
    return [own * (1 + 2e-7) if own.is_floating_point() else own for own in inputs]


def written_back(x, v):
    y = x.slice_scatter(v, 0, 0, 1)
    x.copy_(y)
    return y


def writes_its_input(x, i):
    x[i[:1]] = 9.0
    return i + 1


def copies(inputs):
    return [own.clone() for own in inputs]


def wrapped(inputs):
    return [own if own.is_floating_point() else own % 3 for own in inputs]


def returns_its_input(outputs, inputs):
    return list(inputs[:1])


@pytest.mark.parametrize(
    ("function", "second", "fault", "clause"),
    [
        (lambda x, i: x[i], I, {"spoil": flipped}, "program.order"),
        (lambda x, i: (x * 3).softmax(0)[i], I, {"spoil": flipped}, "program.order"),
        (writes_its_input, I, {"before": copies}, "program.order"),
        (written_back, torch.ones(1), {"spoil": returns_its_input}, "program.sharing"),
        (lambda x, i: x.index_select(0, i), -I, {"before": wrapped}, "mode.agreement"),
    ],
)
def test_a_compilers_fault_is_found(watched, function, second, fault, clause):
    with watched() as watch:
        compiled(function, **fault)(torch.tensor([0.1, 0.5, 0.9]), second)
    (told,) = watch.disagreements
    assert "test_compiled.py:" in told
    assert f"{clause}: compiled code differs from eager mode on torch-cpu-compile" in told
    assert watch.summary.splitlines()[-1].startswith("FAILED")
    assert told in watch.reports[0].notes


def test_a_long_graph_is_shrunk_to_a_known_deviation(watched, tmp_path, capsys):
    def long(x, w):
        y = (x @ w).tanh() + 1
        y.erf().unfold(0, 2, 3)[0] = 9
        x.view(-1).unfold(0, 2, 3)[0] = y.erf().sum()
        return y * 2

    secret = torch.full((3, 3), 0.625)
    with watched(shrink_seconds=60, report=tmp_path / "report.json") as watch:
        torch.compile(long, backend="aot_eager")(secret.clone(), secret)
    assert "first in  the backend aot_eager" in watch.summary
    assert [f.deviation for f in watch.reports[0].findings] == ["gapped-windows-write"]
    assert main(["issue", str(tmp_path / "report.json"), "--known", "--as-recorded"]) == 0
    said = capsys.readouterr().out
    assert ("tanh" in said, "0.625" in said) == (False, False)


def test_a_write_up_has_a_script_that_fails_only_with_the_compiler(watched, tmp_path):
    def backend(graph, _):
        spoiled = any(node.target == "erf" for node in graph.graph.nodes)
        return lambda *inputs: [each + spoiled for each in graph(*inputs)]

    torch._dynamo.register_backend(backend, "spoils_erf")
    with watched(shrink_seconds=60, report=tmp_path / "report.json"):
        torch.compile(lambda x: x[I].cos().erf().sin(), backend="spoils_erf")(torch.ones(3))
    assert main(["issue", str(tmp_path / "report.json"), f"--out={tmp_path}"]) == 0
    assert "The first backend that shows it is" in (tmp_path / "compiled-1.md").read_text()
    script = (tmp_path / "compiled-1.py").read_text()
    assert (".erf()" in script, ".cos()" in script, ".sin()" in script) == (True, False, False)
    named = re.search(r"backend='(\w+)'", script)[1]
    exec(script.replace(f"'{named}'", "'eager'"), {})  # noqa: S102
    with pytest.raises(AssertionError, match="not close"):
        exec(script.replace(f"'{named}'", "'spoils_erf'"), {})  # noqa: S102


def test_code_that_does_not_index_is_compared_and_a_backward_pass_is_listed(watched):
    def added(x, y):
        torch._foreach_add_([x], [y])
        return y + 1

    with watched() as watch:
        compiled(added, before=copies)(torch.ones(2), torch.ones(2))
        torch.compile(lambda x: x[1:] * 2, backend="aot_eager")(torch.ones(3, requires_grad=True))
    assert (len(watch.disagreements), watch.unchecked) == (1, {agreement.BACKWARD: 1})


def test_compiled_code_that_is_as_wrong_as_eager_mode_is_found_at_its_line(watched):
    def summed(out, i, v):
        index = i[:, None].expand(-1, 16)
        return out.scatter_add(0, index, v)

    with watched() as watch:
        compiled(summed)(torch.zeros(3, 32), I, torch.ones(3, 16))
    assert watch.wrong[0].endswith(f"test_compiled.py:{summed.__code__.co_firstlineno + 2}")
    assert [f.deviation for f in watch.reports[0].findings] == ["scatter-add-expanded"]


def test_a_disagreement_ends_a_block():
    with pytest.raises(WrongResult, match=r"eager +output 0: int64 \(3,\) \[2, 0, 1\]"), watching():
        compiled(lambda x: x[I], flipped)(torch.arange(3))


@pytest.mark.parametrize(
    ("function", "whole"),
    [
        (lambda x: (x.exp() @ x.T).softmax(1)[I], True),
        (lambda x: ((x * 3 - x * 2 - x) * 1e9)[I], True),  # nothing but rounding error
        (lambda x: (x - x.mean()).sum()[None], True),
        (lambda x: (x * 1e7).floor()[I], False),
        (lambda x: x[(x * 3 - x * 2 - x) > 0], False),
    ],
)
def test_another_rounding_is_no_fault(watched, function, whole):
    x = torch.rand(3, 50, generator=torch.Generator().manual_seed(0))
    with watched() as watch, torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        result = compiled(function, before=rounded_otherwise)(x)
    assert not torch.equal(result, function(x))
    assert not watch.disagreements
    assert (watch.compared, agreement.PARTLY in watch.unchecked) == (whole, not whole)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.index_put((I * 0,), x),
        lambda x: x.scatter(0, I // 2, x),
        lambda x: x[(x * 0).argsort()],
        lambda x: torch.empty_like(x)[I],
    ],
)
def test_what_may_come_out_either_way_is_not_compared(watched, function):
    with watched() as watch:
        compiled(function, flipped)(torch.arange(3))
    assert not watch.disagreements
    assert watch.unchecked[agreement.PARTLY] == 1


class Model(torch.nn.Module):
    def __init__(self, dropping):
        super().__init__()
        self.rows, self.norm = torch.nn.Embedding(3, 4), torch.nn.BatchNorm1d(4)
        self.drop, self.log = torch.nn.Dropout(dropping), []

    def forward(self, i, count):
        self.log.append("called")
        count[0] += 1
        return self.drop(self.norm(self.rows(i)))[1:]


def trained(dropping):
    torch._dynamo.reset()
    torch.manual_seed(0)
    model, count = Model(dropping), torch.zeros(1)
    step = torch.compile(model, backend="aot_eager")
    for _ in range(2):
        step(I, count).square().sum().backward()
    tensors = [count, *model.state_dict().values(), *(p.grad for p in model.parameters())]
    state = [(own.tolist(), own._version) for own in tensors]
    return state, model.log, torch.get_rng_state().tolist(), torch.is_grad_enabled()


@pytest.mark.parametrize("dropping", [0.0, 0.5])
def test_the_program_cannot_tell(watched, dropping):
    with watched() as watch:
        seen = trained(dropping)
    assert seen == trained(dropping)
    assert not watch.disagreements
    random = sum(n for reason, n in watch.unchecked.items() if "random" in reason)
    assert (watch.compared, random) == ((0, 2) if dropping else (2, 0))


def test_a_custom_operator_runs_once(watched):
    calls = []

    @torch.library.custom_op("indexspec_tests::noted", mutates_args=())
    def noted(x: torch.Tensor) -> torch.Tensor:
        calls.append(1)
        return x.clone()

    noted.register_fake(torch.empty_like)
    with watched() as watch:
        compiled(lambda x: noted(x)[I])(torch.arange(3))
    assert (calls, watch.unchecked[agreement.EFFECTS]) == ([1], 1)


def test_a_function_compiled_under_a_watch_outlives_it(watched):
    function = compiled(lambda x: x[I])
    with watched() as watch:
        function(torch.arange(3))
    assert (function(torch.arange(3)).tolist(), watch.compared) == ([2, 0, 1], 1)


def test_jit_traces_once_and_may_take_its_inputs(watched):
    traces = []

    def function(x, i, key):
        traces.append(1)
        return jax.nn.relu(x.at[i].set(3.0) * 0.1)[::-1] + jax.random.normal(key, (4,)), 1.0

    jitted = jax.jit(function, donate_argnums=0)
    with watched() as watch:
        for _ in range(3):
            jitted(x := jnp.arange(4.0), jnp.array([1, 0]), jax.random.key(0))
    assert (traces, x.is_deleted(), watch.compared, watch.disagreements) == ([1], True, 3, [])


def test_a_callback_runs_once(watched):
    calls = []

    def noted(x):
        calls.append(1)
        return x

    with watched() as watch:
        jax.jit(lambda x: jax.pure_callback(noted, x, x)[1:])(jnp.arange(3)).block_until_ready()
    assert (calls, watch.unchecked[agreement.EFFECTS]) == ([1], 1)


@pytest.mark.parametrize(("index", "found"), [([1, 0], True), ([1, 1], False)])
def test_a_fault_of_jit_is_found_unless_the_index_repeats(watched, monkeypatch, index, found):
    real = jax._src.pjit._pjit_call_impl_python

    def faulty(*inputs, **params):
        outputs, *rest = real(*inputs, **params)
        spoiled = params["name"] == "<lambda>"
        return [
            jax.device_put(np.array(own)[::-1]) for own in outputs
        ] if spoiled else outputs, *rest

    monkeypatch.setattr(jax._src.pjit, "_pjit_call_impl_python", faulty)
    with watched() as watch:
        jax.jit(lambda x, i: x.at[i].set(x[1:] + 5) * 2)(jnp.arange(3.0), jnp.array(index))
    assert ["on jax-cpu-jit" in told for told in watch.disagreements] == [True] * found
