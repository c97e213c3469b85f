"""Lines drawn from every row of the reader's table, each run by its framework and explained."""

import ast
import math
import random
import re
import warnings
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from indexspec.explaining import data
from indexspec.explaining.account import account
from indexspec.model.errors import InputError
from indexspec.reading.given import Given

# In a form, X stands for the module, or for nothing where the method is meant; a, b and u for
# arrays of one shape, of which u has no ties; m for a mask and j for an index of that shape; v for
# a vector and i for positions on the first axis; g for a square matrix; A for an axis; K for a
# truth value; N for a number; D for a dtype. A choice stands between < and >, split by |.
EVERY = """
a[<0|-1|1:|::2|None|...|i|m|:, None|..., -1|i[:, None]|..., :n|-n:>]
a[<:1|i|m|..., 0>][<...|None|:1>]
a[a > N]
a[(a >= N) & ~(b < N) <&|^> m]
a[1:] <+|-|*|/|//|%|**> <b[1:]|N|v[0]|2>
N <+|-|*|/> a[i]
a[i] <&|^|\\or> <b[i]|3|m[i]>
a[i] <\\shl|\\shr> 1
a[i] <\\lt|\\lt=|\\gt|\\gt=|==|!=> <N|b[i]>
<-|~|+>a[i]
g[:2] @ <g|g[0]|g.T>
X.matmul(g[:2], g)
X.dot(v[:2], v[1:3])
X.<add|subtract|multiply|divide|true_divide|floor_divide|remainder>(a[i], <b[i]|N>)
X.<less|less_equal|greater|greater_equal|not_equal>(a[i], <b[i]|N>)
X.<maximum|minimum|logical_and|logical_or|bitwise_and|bitwise_or|bitwise_xor>(a[i], b[i])
X.<abs|absolute|negative|square|sign|floor|ceil|round|conj>(a[i])
X.<isnan|isinf|isfinite|logical_not>(a[i])
X.<exp|log|log1p|sqrt|sin|cos|tanh>(a[i])
abs(a)[i]
X.clip(a[i], <N|0>, 5)
X.isin(a[i], v)
X.where(m, <a|N>, <b|N>)[0]
a[X.where(m)]
X.<sum|prod|mean|any|all|argmax|argmin|amax|amin>(a[i]<|, axis=A|, axis=A, keepdims=K>)
a[i].<sum|prod|mean|any|all|argmax|argmin|max|min>(<|A>)
X.count_nonzero(a[i])
X.sum(a[i], A, dtype=D)
X.cumsum(a[i], A)
X.argsort(<u|a>[:2], A)
a[..., :<len(v)|a.shape[-1] // 2|a.ndim|max(n, 1)|min(n, 1)|sum([n, -1])|int(n / 2)|round(n * .7)>]
a[..., :<math.floor(n / 2)|math.ceil(n / 3)|math.prod((n, 1))|int(math.sqrt(n))|bool(n) + 1>]
a[..., :<i[0]|i[0].item()|int(i[1])|int(float(n))>]
a[tuple(slice(k) for k in list(range(1, 3)))]
v[X.asarray(i.tolist())]
v[:2] * complex(n, 1)
a[i] * X.<finfo(X.float16).eps|iinfo(X.int8).max>
a.<T|mT>[0]
a[i].reshape(<-1|1, -1|(-1, 1)>)
a.<ravel|flatten>()[1:]
X.<swapaxes|moveaxis>(a, A, A)[0]
X.squeeze(a[:1]<|, 0>)
X.broadcast_to(v[:3], (2, 3))
X.<flipud|fliplr>(a)[0]
X.flip(a, (A,))[0]
X.<atleast_1d|atleast_2d>(v[0])
X.<concatenate|concat|stack>([a[i], b[i]]<|, A>)
X.<hstack|vstack|column_stack>([<v[:2], v[2:4]|g[:2], g[1:]>])
X.diagonal(g[:2]<|, 1|, -1>)
X.<tril|triu>(g[:2]<|, 1|, -1>)
X.diag(<g[:2]|v[:2]>)
X.roll(a[i], <1|-2><|, A>)
X.tile(a[:1], (<2,|2, 1|1, 1, 1, 2>))
X.take(a, i)
X.argwhere(m)
v[X.arange(<n|1, 3|0, 4, 2|3, 0, -1>)]
X.arange(<4|0.5, 2.5, 0.5|4, dtype=D>)[1:]
X.<zeros|ones>((2, n)<|, dtype=D>)[0]
X.full((2, n), N<|, dtype=D>)[0]
X.<zeros_like|ones_like>(a<|, dtype=D>)[0]
X.full_like(a, N)[0]
X.eye(3<|, 4|, dtype=D>)[1:]
X.asarray(<[1, 2]|[0.5, 2]|[True, False]|a><|, dtype=D>)[1:]
"""
LIKE_NUMPY = """
X.<power|mod|equal>(a[i], <b[i]|2>)
X.<max|min>(a[i]<|, axis=A|, axis=(0, -1)|, axis=A, keepdims=K>)
a[i].cumsum()
X.sort(a[i]<|, axis=A>)
a[i].astype(D)
X.<int8|int16|int32|uint8|uint16|uint32|float16|float32|complex64|bool_>(a[i])
X.array(<a|[1, 2]><|, dtype=D>)[1:]
a[..., :X.<size(v)|ndim(a)|shape(a)[0]> - 1]
a.<copy|transpose>()[0]
X.permute_dims(g, (1, 0))[0]
X.expand_dims(a[0], <0|-1|(0, 1)>)
a[i].view(X.<int8|uint8>)
X.repeat(a[i], 2<|, axis=A>)
a[:1].repeat(2<|, 0>)
X.take(a, i, axis=0<|, mode="clip"|, mode="wrap">)
X.take_along_axis(a, j, axis=A)
X.compress(m[:, 0].ravel()[:2], a, axis=0)
X.delete(v, i)
X.choose(i % 2, g[:2, :2])
X.pad(v[1:], <1|(1, 2)><|, mode="edge"|, mode="reflect"|, constant_values=3>)
X.<split|array_split>(v, 2)[1]
X.<vsplit|hsplit>(g, [1])[1]
X.dsplit(g[None], [1])[1]
X.unstack(a<|, axis=A>)[0]
<X.nonzero(m)|m.nonzero()>[0]
X.flatnonzero(m)
g[X.ix_(i, i)]
g[X.<triu_indices|tril_indices>(3<|, 1|, k=-1>)]
g[X.<diag_indices(3)|diag_indices_from(g)>]
"""
WRITES = """
a[<0|1:|i|m|..., -1>] <=|+=|-=|*=|//=|%=|**=|/=> <2|N>
a[1:] = <b[1:]|a[:-1] + 1>
a[0][<...|:1|i>] = 3
a[0] = a[1] = 5
y = a[1:]; y <+|-|*>= 2; a
"""
FORMS = {
    "numpy": EVERY + LIKE_NUMPY + WRITES + """
a[<[1, 0]|range(2)|X.s_[1:, ::-1]|X.r_[0:2, 0]|::-1|X.int64(1)|X.intp(0)>]
a[1:] <=|+=|-=> a[:-1]
a[0], a[1] = a[1], a[0]
X.<add|multiply|minimum|maximum|subtract>.at(a, i, 2); a
X.put(a, i, <3|[3, 4]>); a
X.put_along_axis(a, j[:1], 3, 0); a
X.fill_diagonal(g, 3); g
X.<unique|diff|bincount>(i)[:1]
g[X.unravel_index(i, g.shape)]
X.<int64|uint64|float64|complex128|double|half|short|asanyarray|ascontiguousarray>(a[i])
v[:X.random.permutation(3).size]
X.empty((2, 3))[0].shape[0] + v[0] + X.empty_like(v).shape[0]
X.lib.stride_tricks.sliding_window_view(v, 2)[1]
X.lib.stride_tricks.as_strided(v, (2,), (0,))[1:]
a.<flat[i]|flat[1:3]>
""",
    "torch": EVERY + WRITES + """
a[i].<add|sub|mul|div|pow|lt|le|gt|ge|eq|ne>(<b[i]|N|2>)
a[i].<add|sub|mul|div|remainder>_(<b[i]|2>)
a[i].<abs|neg|square|floor>_()
y = a[1:]; y.<add_(2)|mul_(3)|zero_()|fill_(3)|copy_(b[1:])|cumsum_(0)>; a
a[i].<neg|relu|sigmoid|rsqrt>()
a[i].clamp(<min=1|max=N|1, 4>)
a[i].<softmax|log_softmax>(<dim=A|A>)
a[i].<sum|mean|any|amax|argmax>(<dim=A|A, K|dim=A, keepdim=K>)
a[i].<max|min>(<A|dim=A, keepdim=K>)<[0]|[1]|.values|.indices>
X.<max|min>(a[i]<|, b[i]>)
<u|a>[:2].sort(<|A|dim=A, descending=K>)<[0]|[1]>
u[:2].argsort(dim=A, descending=K)
<u|a>.topk(2<|, A|, dim=A, largest=K>)<.values|.indices>[0]
<g[:2].mm(g)|g[None].bmm(g[None])>
a[i].<float|double|half|bfloat16|long|int|short|byte|bool>()
a[i].<to(D)|to(dtype=D)|to(b)|type(D)|type_as(b)|to("cpu")|to(X.device("cpu"), D)>
a.<clone|contiguous|detach|cpu>()[0]
a.transpose(A, A)<|.contiguous()|.reshape(-1)>[0]
a.<data|requires_grad_(False)|numpy()>[0]
a[i].<view|reshape>(<-1|2, -1>)
a[i].<view_as|reshape_as|expand_as>(b[i])
a[i].view(X.uint8)
a.flatten(<1|0, 1|start_dim=-2>)[0]
v.unflatten(0, <(2, -1)|(2, 2)>)[0]
v[:, None].expand(<-1, 2|2, 4, 3>)
g[:2].<t()|permute(1, 0)|swapdims(0, 1)|movedim(0, 1)|t_()|transpose_(0, 1)>
a[:1].<unsqueeze(A)|squeeze(A)|squeeze()|squeeze((0, 1))|unsqueeze_(0)|squeeze_()>
a[..., :a.<size(-1)|dim()|ndimension()|numel()|size()[0]> - 1]
a.flip(<A|0, 1>)[0]
X.cat([a[i], b[i]]<|, dim=A>)
a.<select(A, 1)|narrow(A, 1, 1)|narrow(0, i[0], 1)|unbind(A)[0]|unfold(A, 2, 1)>
a.<split(1, A)|chunk(2, A)|tensor_split(2, A)>[1]
v.split_with_sizes([1, 3])[1]
v.<as_strided((2, 2), (1, 1))|as_strided_((2,), (2,))|as_strided_scatter(v[:2], (2,), (2,))>
g.<diagonal_scatter(g[0])|fill_diagonal_(3)|tril_()|triu_(1)>
F.pad(a[i], <(1, 0)|(0, 1, 1, 0)><|, value=2>)
a[:1].repeat(<1, 2, 1, 2|2, 1, 1>)
a[i].repeat_interleave(2<|, dim=A>)
a.gather(A, <j|j[:1]|j[..., :1]>)
X.take_along_dim(a, j<|, A>)
a.index_select(<0|dim=0>, index=i)
a.masked_select(m)
a.masked_fill<|_>(m, <N|3>)
a.masked_scatter<|_>(m, b.to(a))
a.scatter<|_>(0, j[:1], <3|b.to(a)|b[:1].to(a)>)
a.scatter_add<|_>(A, <j|j[:1]>, b.to(a))
a.scatter_reduce<|_>(A, j, b.to(a), <"sum"|"amax"|reduce="amin"><|, include_self=K>)
a.index_<add|add_|copy|copy_>(0, i, b[:2].to(a))
a.index_add(0, i, b[:2].to(a), alpha=2)
a.index_reduce<|_>(0, i, b[:2].to(a), "amax"<|, include_self=K>)
a.index_fill<|_>(0, i, 3)
a.index_put<|_>((i,), b[0].to(a)<|, accumulate=K>)
a.put<|_>(i, v[:2].to(a)<|, accumulate=K>)
a.<select_scatter(b[0].to(a), 0, 1)|slice_scatter(b[:1].to(a), 0, 1, 2)>
X.fill(a[i], 3)
F.one_hot(i<|, 4|, num_classes=3>)
F.embedding(i, g)
m.nonzero(<|as_tuple=True>)[0]
X.nonzero_static(m, size=3)
g[tuple(X.<triu_indices|tril_indices>(3, 3<|, 1|, offset=-1>))]
a.new_<zeros(2, 3)|ones((2, 3))|full((2, 3), 4)>[0]
X.<tensor|as_tensor|LongTensor|FloatTensor|BoolTensor|Tensor>([1, 0])[1:]
X.from_numpy(np.<arange(3)|ones(3)>)[1:]
a[np.array([1, 0])]
v[:X.Size([2, 3])[0]]
v[:X.<rand(3)|randn(2)|empty(3)|rand_like(v.float())|randn_like(v.float())>.shape[0]]
v[:<X.randperm(3)|X.randint(3, (2,))|v.new_empty(2)>.numel()]
a[<0, :, i|[[0, 1], [1, 0]]>]
""",
    "jax": EVERY + LIKE_NUMPY + """
a.at[<0|1:|i|m>].<set|add|multiply|mul|min|max|subtract>(<2|b[0].astype(a.dtype)>)
a.at[i + 1].<get(|set(1, |add(1, >mode=<"clip"|"fill"|"drop">)
v.at[i + 3].get(mode="fill", fill_value=1)
a.at[i].add(1, unique_indices=True)
v.at[i].apply(X.<negative|square>)
X.put(v, i, 3, inplace=False)
X.put_along_axis(a, j[:1], 3, 0, inplace=False)
X.fill_diagonal(g, 3, inplace=False)
X.<nonzero|argwhere|flatnonzero>(m, size=3)[0]
jax.nn.one_hot(i, 3<|, dtype=D>)
jax.nn.<relu|sigmoid|softmax|log_softmax>(a[i])
lax.top_k(<u|a>, 2)<[0]|[1]>[0]
lax.stop_gradient(a)[0].block_until_ready()
jax.device_put(np.arange(3, dtype="int32"))[1:]
lax.dynamic_slice(v, (<1|5|-1|i[0]>,), (2,))
lax.dynamic_slice_in_dim(a, <1|i[0]>, 1, A)
lax.dynamic_index_in_dim(a, i[0], A, keepdims=K)
lax.dynamic_update_slice(v, v[:2], (<1|5|i[0]>,))
lax.dynamic_update_slice_in_dim(a, a[:1], i[0], 0)
lax.slice_in_dim(a, 1, None, axis=A)
lax.gather(v, i[:, None], lax.GatherDimensionNumbers((), (0,), (0,)), (1,))
lax.scatter<|_add|_mul|_min|_max>(v, i[:, None], v[:2], lax.ScatterDimensionNumbers((), (0,), (0,)))
a[<::-1|7|i + 5>]
""",
}  # fmt: skip
MODULES = {"numpy": "np", "torch": "torch", "jax": "jnp"}
_SYMBOLS = {"\\or": "|", "\\shl": "<<", "\\shr": ">>", "\\lt": "<", "\\gt": ">"}
_DTYPES = "bool int8 uint8 int32 int32 int64 int64 float16 float32 float32 float32 float64".split()


@dataclass
class Drawn:
    framework: str
    line: str
    operands: dict


def forms(framework):
    return [form for form in FORMS[framework].splitlines() if form]


def drawn(framework, form, rng):
    dtypes = [d for d in _DTYPES if not (framework == "jax" and d.endswith("64"))]
    shape = tuple(rng.randint(2, 4) for _ in range(rng.randint(2, 3)))
    form = form.replace(" > ", " \\gt ").replace(" >= ", " \\gt= ").replace(" < ", " \\lt ")
    while (choice := re.search(r"<([^<>]*)>", form)) is not None:
        form = form.replace(choice[0], rng.choice(choice[1].split("|")), 1)
    for name, symbol in _SYMBOLS.items():
        form = form.replace(name, symbol)
    words = {
        "X": lambda: MODULES[framework],
        "A": lambda: str(rng.randrange(-len(shape), len(shape))),
        "K": lambda: rng.choice(["True", "False"]),
        "N": lambda: rng.choice(["2", "3", "0", "-1", "0.5", "2.5", "0.3", "True"]),
        "D": lambda: f"{MODULES[framework]}.{rng.choice(dtypes)}",
    }
    line = re.sub(r"\b[XAKND]\b", lambda word: words[word[0]](), form)
    numbers = np.random.default_rng(rng.randrange(2**32))

    def array(shape, dtype):
        values = numbers.integers(0 if dtype in ("bool", "uint8") else -4, 9, shape)
        if dtype == "bool":
            return values % 2 == 0
        return (values / rng.choice([1, 1, 2, 10]) if "float" in dtype else values).astype(dtype)

    own, index = rng.choice(dtypes), "int32" if framework == "jax" else "int64"
    operands = {
        "a": array(shape, own),
        "b": array(shape, rng.choice([own, own, rng.choice(dtypes)])),
        "u": numbers.permutation(math.prod(shape)).reshape(shape).astype(rng.choice(dtypes[1:])),
        "v": array(4, own),
        "g": array((3, 3), own),
        "m": array(shape, "bool"),
        "j": numbers.integers(0, 2, shape).astype(index),
        "i": numbers.permutation(2).astype(index),
        "n": rng.randint(1, 3),
    }
    used = {node.id for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Name)}
    return Drawn(framework, line, {name: operands[name] for name in operands if name in used})


def _scope(framework):
    scope = {"np": np, "math": math}
    if framework == "torch":
        import torch

        return scope | {"torch": torch, "F": torch.nn.functional}, torch.tensor
    if framework == "jax":
        import jax

        return scope | {"jax": jax, "jnp": jax.numpy, "lax": jax.lax}, jax.numpy.array
    return scope, np.array


def run(case):
    """The framework's result, and the operands that it shares memory with; None if it raises."""
    scope, convert = _scope(case.framework)
    arrays = {name: convert(a) for name, a in case.operands.items() if isinstance(a, np.ndarray)}
    scope |= case.operands | arrays
    *first, last = ast.parse(case.line).body
    is_write = not isinstance(last, ast.Expr)
    code = [*map(ast.unparse, first), f"{'' if is_write else 'result = '}{ast.unparse(last)}"]
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            exec("\n".join(code), scope)  # noqa: S102
    except Exception:
        return None
    return seen(case.framework, scope["a" if is_write else "result"], arrays)


def seen(framework, result, arrays):
    result = result[0] if isinstance(result, tuple | list) else result
    if "complex32" in str(getattr(result, "dtype", "")):  # which the specification does not have
        return None
    if framework == "torch" and hasattr(result, "untyped_storage"):
        address = result.untyped_storage().data_ptr()
        shared = {n for n, a in arrays.items() if a.untyped_storage().data_ptr() == address}
        if str(result.dtype) == "torch.bfloat16":
            return result.float().numpy().astype(ml_dtypes.bfloat16), shared
        return result.detach().resolve_conj().numpy(), shared
    views = arrays.items() if framework == "numpy" else ()
    return np.asarray(result), {name for name, a in views if np.shares_memory(result, a)}


def verdict(case, theirs):
    """Whether `explain` is right, gives a shape only, refuses, or else how it is wrong."""
    lets = [
        f"{name}=array({a.tolist()}, '{a.dtype}')" if isinstance(a, np.ndarray) else f"{name}={a!r}"
        for name, a in case.operands.items()
    ]
    try:
        told = account(case.line, Given(lets=lets, dialect=case.framework), {}, case.framework)
    except InputError:
        return "refused"
    results = told.theirs.results if told.theirs else told.results
    if not results:
        return "refused"
    (expected, shared), result, answer = theirs, results[0], told.reading.told.answer
    if (result.shape, result.dtype) != (expected.shape, expected.dtype.name):
        return f"{result.dtype} {result.shape} for {expected.dtype} {expected.shape}"
    if result.values is None:
        return "shape only"
    is_free = answer.first.ambiguous or answer.first.summed
    same = np.allclose if answer.first.summed else np.array_equal
    wide = [np.asarray(values).astype("complex128") for values in (result.values, expected)]
    if not same(*wide, equal_nan=True) and not is_free:
        return f"{result.values.tolist()} for {expected.tolist()}"
    source = told.reading.lowered.inputs[0].name
    says_sharing = answer.shares and not (told.reading.unrun or told.theirs) and source
    if says_sharing and expected.size and answer.shares[1] != (source in shared):
        return f"shares memory: {answer.shares[1]} for {source in shared}"
    assert data.as_json(told)
    return "right"


def verdicts(framework, count, seed):
    """For lines that the framework runs, taken from each form in turn."""
    rng, every = random.Random(f"{framework} {seed}"), forms(framework)
    for number in range(count):
        tries = (drawn(framework, every[number % len(every)], rng) for _ in range(30))
        case, theirs = next((case, theirs) for case in tries if (theirs := run(case)))
        yield case, verdict(case, theirs)
