"""Watching changes nothing, and what it cannot check it counts."""

import gc
import pickle
import threading
import traceback
import warnings
import weakref
from contextlib import suppress

import numpy as np
import pytest
import torch
from torch.jit._script import script
from torch.jit._trace import trace

from indexspec.watch import slots


def training_step():
    torch.manual_seed(0)
    weights = torch.randn(5, 4, requires_grad=True)
    rows = torch.randint(5, (9,))
    hidden = weights[rows] * 2
    hidden[hidden < 0] = 0.1
    hidden[1:, 0] += 1
    summed = torch.zeros(5, 4).index_add(0, rows, hidden)
    summed.gather(1, torch.tensor([[0], [2]])).masked_fill(torch.tensor(False), 1).sum().backward()
    return weights.grad.tolist(), hidden._version, torch.get_rng_state().tolist()


def test_results_gradients_versions_and_random_state_are_the_programs(watched):
    plain, numpy_state = training_step(), np.random.get_state()[1].tolist()
    with watched() as watch:
        assert training_step() == plain
    assert np.random.get_state()[1].tolist() == numpy_state
    assert (watch.checked, watch.unchecked, watch.findings) == (7, {}, [])


def test_an_exception_is_the_programs_own(watched):
    with watched() as watch:
        with pytest.raises(IndexError, match="index 5 is out of bounds") as raised:
            torch.arange(3)[5]
        with pytest.raises(RuntimeError, match="leaf Variable"):
            torch.ones(3, requires_grad=True)[0] = 1
    assert raised.value.__context__ is None
    assert traceback.extract_tb(raised.tb)[-1].filename == __file__
    assert (watch.checked, list(watch.unchecked.values()), watch.findings) == (1, [1], [])


def test_a_warning_names_the_programs_line(watched):
    with watched(), warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        torch.arange(2)[torch.tensor([1, 0], dtype=torch.uint8)]
    assert [warning.filename for warning in heard] == [__file__]


def test_tensors_do_not_become_sequences(watched):
    with watched():

        class Later(torch.Tensor):
            pass

        one = torch.tensor(1.0)
        scalars = [one, torch.nn.Parameter(one, requires_grad=False), one.as_subclass(Later)]
        assert torch.tensor(scalars).tolist() == [1, 1, 1]
    assert not any(map(slots.is_sequence, (torch.Tensor, torch.nn.Parameter, Later)))


def test_nothing_is_left_behind(watched):
    def state():
        owners = torch.Tensor, type(torch.Tensor)
        return [dict(vars(owner)) for owner in owners], type(torch), id(torch.gather)

    before = state()
    with watched():
        kept = torch.take
    assert state() == before
    assert kept(torch.arange(3), torch.tensor(2)) == 2


@pytest.mark.parametrize("size", [3, 100_000])
def test_operands_can_still_be_resized_and_written(watched, size):
    x = torch.zeros(size)
    with watched() as watch:
        x[torch.tensor([0])]
    assert watch.checked == 1
    assert len(x.resize_(2 * size).add_(1)) == 2 * size


def test_functions_keep_their_identity_for_subclasses_and_pickle(watched):
    early = {torch.gather, torch.Tensor.__getitem__}
    with watched() as watch:
        late, seen = {torch.gather, torch.Tensor.__getitem__}, []

        class Spy(torch.Tensor):
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                same = func is torch.gather or func is torch.Tensor.__getitem__
                seen.append(same and func in early and func in late)

        spy = torch.ones(2).as_subclass(Spy)
        torch.gather(spy, 0, torch.tensor([0]))
        spy[0]
        saved = pickle.dumps((torch.gather, torch))
    assert seen == [True, True]
    assert pickle.loads(saved) == (torch.gather, torch)  # noqa: S301
    assert watch.unchecked == {"a tensor subclass, Spy, with rules of its own": 2}


def test_a_function_mode_sees_only_the_programs_calls(watched):
    class Log(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(func.__name__)
            return func(*args, **(kwargs or {}))

    seen, x = [], torch.arange(3)
    with watched() as watch, Log():
        x[1]
    assert (seen, watch.checked) == (["__getitem__"], 1)


def select(x, i):
    return torch.gather(x[1:], 0, i).masked_fill(i > 0, 7) + torch.nn.functional.one_hot(i, 2)[0]


def select_with_a_graph_break(x, i):
    return torch.masked_select(x, x > 0)[: len(i.tolist())]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("function", "transform"),
    [
        (select, lambda f, *_: torch.compile(f, backend="aot_eager", fullgraph=True)),
        (select_with_a_graph_break, lambda f, *_: torch.compile(f, backend="eager")),
        (select, lambda f, *_: script(f)),
        (select, lambda f, *example: trace(f, example)),
        (select, lambda f, *_: torch.fx.symbolic_trace(f)),
    ],
    ids=["compile", "graph-break", "script", "trace", "fx"],
)
def test_compilers_work(watched, function, transform):
    x, i = torch.arange(4), torch.tensor([1, 0])
    expected = function(x, i).tolist()
    with watched() as watch:
        compiled = transform(function, x, i)
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert compiled(x, i).tolist() == compiled(x, i).tolist() == expected
    assert not watch.findings


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: torch.func.hessian(lambda x: x[0] ** 3)(torch.ones(2)), "second derivative"),
        (lambda: trace(lambda x: x[0], torch.ones(2), check_trace=False), "traced"),
        (lambda: torch.ones(2, device="meta")[0], "meta"),
        (lambda: torch.eye(2).to_sparse()[0], "sparse"),
        (lambda: torch.ones(2).to(torch.complex32)[0], "complex32"),
        (lambda: torch.ones(2).repeat(600), "too large"),
        (lambda: torch.ones(2000).masked_fill(torch.tensor(True), 0), "too large"),
        (lambda: torch.ones(2).index_add(0, torch.tensor([0]), torch.ones(1), alpha=2), "argument"),
        (lambda: torch.ones(2)[[torch.tensor(0)]], "of a type"),
        (lambda: torch.ones(1).expand(3).__setitem__(0, 2), "share memory"),
    ],
)
def test_what_cannot_be_checked_is_counted_by_reason(watched, call, reason):
    with watched(max_elements=1000) as watch:
        call()
    ((counted, calls),) = watch.unchecked.items()
    assert reason in counted
    assert (calls, watch.checked) == (1, 0)
    assert "NOTHING CHECKED" in watch.summary


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.complex64])
def test_inexact_sums_duplicates_and_nans_raise_no_alarm(watched, dtype):
    torch.manual_seed(0)
    i, v = torch.randint(7, (5000,)), (torch.randn(5000) * 100).to(dtype)
    v[::999] = torch.nan
    i[::999] = 0
    with watched() as watch:
        torch.ones(7, dtype=dtype).index_add_(0, i, v)
        torch.ones(7, dtype=dtype).scatter_add(0, i, v)
        torch.ones(7, dtype=dtype).index_put((i,), v, accumulate=True)
        torch.ones(7, dtype=dtype)[i] = v
        v.gather(0, i)
        v[:2] = 1 + 2**-11 + 2**-40  # rounds one way directly, and the other through float32
        v.masked_fill_(i > 3, -torch.nan)
    assert (watch.checked, watch.findings) == (7, [])


@pytest.mark.parametrize(
    "context", [torch.inference_mode, torch.no_grad, lambda: torch.autocast("cpu")]
)
def test_modes_of_autograd_and_precision_are_checked(watched, context):
    i = torch.tensor([1, 0])
    with watched() as watch, context(), np.errstate(all="raise"):
        x = torch.nn.Parameter(torch.rand(2, 2)) @ torch.rand(2, 2)
        x[i, 0] = x.take(i)
        x.index_copy(0, i, x).t()[:, i]
    assert (watch.checked, watch.findings) == (4, [])


def test_uninitialised_memory_raises_no_alarm(watched):
    noise = torch.arange(256, dtype=torch.uint8).flip(0).repeat(2)
    with watched() as watch:
        for dtype in (torch.bool, torch.float16, torch.bfloat16, torch.float32):
            x = noise.view(dtype)
            x[torch.arange(len(x))]
            x.clone().masked_fill_(torch.arange(len(x)) > 5, 1)
    assert (watch.checked, watch.findings) == (8, [])


def test_threads_that_share_a_tensor_raise_no_alarm(watched):
    shared = torch.zeros(4, 20_000)

    def fill(row):
        for step in range(40):
            shared[row] = step
            shared[:, :100].clone()

    with watched() as watch:
        threads = [threading.Thread(target=fill, args=(row,)) for row in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert not watch.findings
    assert watch.checked + sum(watch.unchecked.values()) == 4 * 40 * 2
    assert watch.checked


def test_no_operand_is_kept_alive(watched):
    """Not even until the next collection: on a GPU that memory is the program's to use."""
    gc.disable()
    try:
        with watched(max_elements=100) as watch:
            kept = []
            for size, index in [(3, 0), (3, 9), (1000, 0)]:
                x, i = torch.zeros(size), torch.tensor([index])
                with suppress(IndexError):
                    x[i] = x[i]
                kept += map(weakref.ref, (x, i))
            del x, i
            assert [reference() for reference in kept] == [None] * 6
    finally:
        gc.enable()
    assert watch.checked == 3
