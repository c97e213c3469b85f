"""Lines of our own, each run by its framework and read by `explain`."""

import ast
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

from indexspec.explaining.account import account
from indexspec.reading.given import Given

ARRAYS = {
    "a": np.arange(24).reshape(2, 3, 4),
    "g": np.arange(12, dtype="float32").reshape(3, 4) - 5,
    "v": np.array([30, 10, 20, 40]),
    "i": np.array([2, 0, 1]),
    "j": np.array([[3, 0], [1, 2], [0, 3]]),
    "m": np.array([True, False, True]),
}

EVERYWHERE = """
a[:, -1]
self.w[i]
out = g[g > 0]
g[(g > -2) & ~(g == 3) | (g < -4)]
g[i[:, None], j]
g[(i + 1) % 3, i * -1]
g[: len(v) // 2, g.shape[1] - 1]
a[..., : a.shape[-1] // T]
a[0][1:][:, None]
a[:, T:, ::T]
g[m][:, 1]
g[v.argsort()[:2]]
g.T[1:3]
a[tuple(0 if n == T else slice(None) for n in range(a.ndim))]
a[(slice(None),) * 2 + (0,)]
g[g.sum(1) > 0]
a[1, i[0]]
a[:, : i[0]]
a[:, 0].reshape(-1, T) * 2
v[-T:] if T > 1 else v
"""
NUMPY = """
g[range(3), i]
np.power(m[1:], 2) * 200
np.arange(g.shape[1])[None] < np.arange(T)[:, None]
g[np.ix_(i, [0, 3])]
g[np.where(g > 2)]
np.where(m[:, None], g[:, :1], -1)
g[np.arange(len(g)), g.argmax(axis=1)]
g[:, np.newaxis, np.r_[0:2, 3]]
g[np.s_[1:, ::-1]]
np.take(a, [5, -9], axis=2, mode="clip")
v.take(indices=j, mode="wrap")
np.take_along_axis(g, np.argsort(-g, axis=1), axis=1)
np.compress(m, g, axis=0)
g.repeat(2, axis=0)
v.repeat(2)
np.repeat(i, np.diff(np.sort(v)) // 10)
np.take(a.shape, i)
np.tile(i, (2, 1))
np.flatnonzero(g)[::2]
g[np.triu_indices(3, k=1)]
np.concatenate([g[:, 2:], g[:, :1]], axis=-1)
a.transpose(2, 0, 1)[0]
g[m] = 0
g[i, 1] += 2
g[1:] -= g[:-1]
g[:, 0] *= 0.5
g[m, 1:] /= 4
v[i] //= 7
v[:2] %= 7
v[1] **= 2
v[i] &= 12
v[i] |= 1
v[i] ^= 5
v[i] <<= 1
v[i] >>= 1
a[0][1] = 9
a[[0, 1]][0] = 9
v[1:] = v[:-1]
np.add.at(v, [0, 0], 1)
np.maximum.at(v, i, 25)
np.put(v, i, [7, 8])
np.put_along_axis(g, j, 99, axis=1)
"""
TORCH = """
torch.gather(g, dim=1, index=j)
g.gather(1, j[:2])
g.gather(-1, i.unsqueeze(-1)).squeeze(-1)
g.index_select(0, i)
torch.take_along_dim(g, j, dim=1)
g.masked_fill(~m[:, None], float("-inf"))
g.masked_fill_(g == 0, torch.finfo(g.dtype).min)
g.masked_select(g.gt(0))
g.masked_scatter(g > 3, g * 2)
g.scatter(1, j, 7.0)
g.scatter_(dim=1, index=j[:2], src=g * 2)
g.scatter_add(1, j, g)
g.scatter_reduce(1, j, g, reduce="amax", include_self=False)
g.index_add(0, i, g, alpha=2)
g.index_copy_(0, i, g * 3)
g.index_fill(1, i, -1)
g.index_put((i, i), torch.tensor(1.0), accumulate=True)
F.one_hot(i, num_classes=5)
F.embedding(i, g)
a[:, 0].repeat(1, 2)
v.repeat(2)
g.repeat_interleave(2, dim=1)
g.narrow(1, -3, 2)
a.select(2, 1)
g.slice_scatter(g[:, :2] * 2, dim=1, step=2)
torch.select_scatter(g, g[0], 0, -1)
g.scatter(1, j, 2.0, reduce="multiply")
g.index_select(axis=1, index=i)
v.put(i, g[0, :3].long(), accumulate=True)
v.tile(dims=(2, 1))
(g > 3).nonzero()
g[(g > 3).nonzero(as_tuple=True)]
g[:, None, :].expand(-1, T, -1).to(torch.float16)
a.transpose(1, 2)[:, 0].contiguous().view(a.size(0), -1)
g[torch.arange(g.size(0), device=g.device), g.max(dim=1).indices]
g[:, g[0].topk(2).indices]
torch.cat((-a[..., 2:], a[..., :2]), dim=-1)
"""
JAX = """
v.at[i].set(0)
g.at[i, 0].add(1.0, unique_indices=True)
v.at[i].max(25)
v.at[i].multiply(2)
v.at[i].subtract(2)
v.at[i + 3].get(mode="clip")
v.at[i + 3].get(mode="fill", fill_value=-1)
v.at[i + 3].set(1, mode="drop")
jnp.take(g, i, axis=1)
jnp.take_along_axis(g, j, -1)
jax.nn.one_hot(i, 4)
jnp.nonzero(g > 4, size=3, fill_value=-1)[1]
lax.dynamic_update_slice_in_dim(g, g[:1], 5, axis=0)
lax.dynamic_index_in_dim(g, 7, 1, keepdims=False)
lax.slice_in_dim(g, 1, None, 2, axis=1)
jnp.put(v, i + 3, 0, mode="wrap", inplace=False)
lax.dynamic_slice(g, (2, 1), (2, 2))
lax.dynamic_slice_in_dim(g, 1, 2, axis=1)
lax.dynamic_update_slice(g, g[:1, :2], (2, 3))
"""


def own_answer(line, framework):
    if framework == "torch":
        torch = pytest.importorskip("torch")
        convert, scope = torch.tensor, {"torch": torch, "F": torch.nn.functional}
    elif framework == "jax":
        jax = pytest.importorskip("jax")
        convert, scope = jax.numpy.array, {"jax": jax, "jnp": jax.numpy, "lax": jax.lax}
    else:
        convert, scope = np.array, {"np": np}
    scope |= {name: convert(values) for name, values in ARRAYS.items()}
    scope |= {"T": 2, "self": SimpleNamespace(w=scope["g"])}
    (statement,) = ast.parse(line).body
    returns = isinstance(statement, ast.Expr)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(f"out = {line}" if returns else line, scope)  # noqa: S102
    if scope.get("out") is not None:
        return np.asarray(scope["out"])
    return np.asarray(scope[statement.value.args[0].id if returns else line[0]])


@pytest.mark.parametrize(
    ("framework", "line"),
    [
        (framework, line)
        for framework, text in [
            ("numpy", EVERYWHERE + NUMPY),
            ("torch", EVERYWHERE + TORCH),
            ("jax", JAX),
        ]
        for line in text.splitlines()
        if line
    ],
)
def test_a_line_gives_what_its_framework_gives(framework, line):
    arrays = {**ARRAYS, "self.w": ARRAYS["g"]}
    lets = [f"{name}=array({own.tolist()}, {own.dtype})" for name, own in arrays.items()]
    (result,) = account(line, Given(lets=[*lets, "T=2"], dialect=framework), {}).results
    expected = own_answer(line, framework)
    assert result.shape == expected.shape
    assert result.values.tolist() == expected.tolist()
