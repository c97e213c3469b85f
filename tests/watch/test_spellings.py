"""Each further spelling is checked, and a wrong result from it is found."""

import inspect

import jax
import jax.numpy as jnp
import pytest
import torch
from jax._src.numpy.array_methods import _IndexUpdateRef

pytestmark = pytest.mark.filterwarnings("ignore")
X, V = torch.arange(12.0).reshape(3, 4) + 1, torch.tensor([[5.0, 1, 3, 1], [3, 1, 5, 3]])
ROWS, LANES = torch.tensor([2, 2]), torch.tensor([[0, 1, 2, 0], [0, 1, 2, 0]])


def off_by_one(real):
    """But for `ref[...]`, which is how a watch learns what a Ref holds."""
    return lambda *args, **kwargs: real(*args, **kwargs) + int(args[-1] is not ...)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        *(
            (
                "scatter_reduce",
                lambda r=r: torch.scatter_reduce(X, 0, LANES, V, r, include_self=False),
            )
            for r in ("sum", "prod", "mean", "amin", "amax")
        ),
        ("index_reduce", lambda: torch.index_reduce(X, 0, ROWS, V, "amax")),
        ("embedding", lambda: torch.nn.Embedding(3, 2, max_norm=0.1, padding_idx=0)(LANES)),
        ("slice_scatter", lambda: torch.slice_scatter(X, X[:, :2].t().t(), dim=-1, step=2)),
        ("select_scatter", lambda: torch.select_scatter(X, torch.ones(3), 1, -1)),
        ("index_select", lambda: torch.index_select(X, 0, ROWS, out=torch.empty(4, 2).t())),
        ("index_add", lambda: torch.index_add(X, 0, ROWS, V, out=torch.empty(3, 4))),
        ("repeat_interleave", lambda: torch.repeat_interleave(V, ROWS, 0, output_size=4)),
    ],
)
def test_torch(watched, plant, name, call):
    with watched() as watch:
        call()
    assert (watch.unchecked, watch.findings) == ({}, [])
    plant(torch, name, off_by_one)
    with watched() as watch:
        call()
    (finding,) = watch.findings
    assert finding.example.case.spelling.startswith(name)


@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        *(
            (_IndexUpdateRef, name, lambda x, name=name: getattr(x.at[jnp.array([0, 0])], name)(2))
            for name in ("multiply", "min", "max")
        ),
        (jax.lax, "dynamic_slice", lambda x: jax.lax.dynamic_slice(x, (jnp.array(9), -3), (2, 2))),
        (jax.lax, "dynamic_slice_in_dim", lambda x: jax.lax.dynamic_slice_in_dim(x, -1, 2, 1)),
        (jax.lax, "dynamic_index_in_dim", lambda x: jax.lax.dynamic_index_in_dim(x, 7, 1, False)),
        (jax.lax, "dynamic_index_in_dim", lambda x: jax.lax.dynamic_index_in_dim(x, -1, 1)),
        (jax.lax, "dynamic_update_slice", lambda x: jax.lax.dynamic_update_slice(x, x.T.T, [1, 1])),
        (jnp, "put", lambda x: jnp.put(x, jnp.array([13]), 5, mode="wrap", inplace=False)),
        (jax.Ref, "__getitem__", lambda x: jax.new_ref(x)[1:, 0]),
    ],
)
def test_jax(watched, monkeypatch, owner, name, call):
    x = jnp.arange(12).reshape(3, 4)
    with watched() as watch:
        call(x)
    assert (watch.checked, watch.unchecked, watch.findings) == (1, {}, [])
    monkeypatch.setattr(owner, name, off_by_one(getattr(owner, name)))
    with watched() as watch:
        call(x)
    assert [finding.verdict for finding in watch.findings] == ["wrong"]


def test_a_write_through_a_ref_is_checked(watched):
    ref = jax.new_ref(jnp.arange(3))
    with watched() as watch:
        ref[1:] = jnp.array([7, 8])
    assert (watch.checked, watch.findings, ref[...].tolist()) == (1, [], [0, 7, 8])


def test_what_was_not_checked_is_listed_by_line(watched):
    with watched() as watch:
        torch.ones(3)[1:]
        torch.eye(2).to_sparse()[0]
        line = inspect.currentframe().f_lineno - 1
    lines = watch.summary.splitlines()
    assert lines[1] == "Not checked:"
    assert "sparse" in lines[2]
    assert lines[3].endswith(f"test_spellings.py:{line}")
    assert lines[-1].startswith("PARTLY CHECKED: 1 call could not be;")
    assert f"test_spellings.py:{line}: not checked: a sparse" in watch.reports[0].notes[0]


def test_calls_under_transforms_are_made_again_and_judged(watched):
    with watched() as watch:
        torch.vmap(lambda row: row[1:], in_dims=1)(torch.ones(3, 2))
        torch.func.grad(lambda x: x[torch.tensor([0, 0])].sum())(torch.ones(3))
        jax.vmap(jax.grad(lambda x: x[1]))(jnp.ones((2, 3)))
    assert (watch.checked, watch.unchecked, watch.wrong) == (3, {}, [])
