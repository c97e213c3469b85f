"""The rows that work along an axis: reductions, running sums and sorts.

As in `elementwise`, torch's and jax's have values only where no rounding and no tie decides them.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from indexspec.model.case import SOURCE, Step
from indexspec.model.dtypes import NUMPY, Values, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS, Op
from indexspec.reading import formulas
from indexspec.reading.elementwise import (
    MAXIMUM,
    MINIMUM,
    are_small_and_whole,
    bounded,
    elementwise,
    truth,
)
from indexspec.reading.promotion import Dtype, as_float, default_int, require_kind
from indexspec.reading.table import dtype_of, row
from indexspec.reading.values import Tensor, Work, axis_of, described, integer, integers, number

_STEPS = {"sum": "sum", "max": "amax", "amax": "amax", "argmax": "argmax", "cumsum": "cumsum"}


class Found(tuple[Tensor, ...]):
    """The pair of `values` and `indices`."""


def _on_axis(
    work: Work, op: Op | None, x: Tensor, axis: Any, compute: Callable[[], Tensor], **settings: int
) -> Tensor:
    """By a step, if a program has one for it."""
    if op is None or not isinstance(axis, int | None):
        return compute()
    step = Step(op, SOURCE, axis=axis, settings=OPERATIONS[op].settings(**settings))
    return work.supported(step, [x], compute)


def _result_dtype(work: Work, name: str, x: Tensor, dtype: Dtype | None) -> Dtype:
    """In torch or jax."""
    own, is_torch = kind(x.dtype), work.library == "torch"
    require_kind(work, x.dtype, "iuf" if name.startswith("arg") and is_torch else "biuf")
    if is_torch and name == "mean":
        require_kind(work, dtype or x.dtype, "f")
    match name:
        case _ if dtype is not None:
            return dtype
        case "any" | "all":
            return x.dtype if is_torch and own == "u" else NUMPY["bool"]
        case "mean":
            return as_float(work, x.dtype)
        case "argmax" | "argmin" | "argsort" | "count_nonzero":
            return default_int(work, x)
        case "sum" | "prod" if own == "u" and not is_torch:
            return NUMPY[f"u{default_int(work, x)}"]
        case "sum" | "prod" if own != "f":
            return default_int(work, x)
        case "cumsum" if own == "b" or (is_torch and own != "f"):
            return default_int(work, x)
    return x.dtype


def _applied(
    work: Work, name: str, x: Tensor, shape: tuple[int, ...], dtype: Any = None, **options: Any
) -> Tensor:
    """NumPy's function of this name."""
    function, asked = partial(getattr(np, name), **options), dtype and dtype_of(dtype)
    if work.follows_numpy:
        function = function if asked is None else partial(function, dtype=asked)
        return work.computed(function, [x], shape)
    resolved = _result_dtype(work, name, x, asked)
    adds = name in ("sum", "cumsum", "prod", "mean")

    def compute(values: Values) -> Values:
        return np.asarray(function(values.astype(resolved) if adds else values)).astype(resolved)

    def is_exact(values: Values) -> bool:
        if not adds:
            return bool((values == values).all())
        if name in ("prod", "mean") and kind(resolved) == "f":
            return False
        return (values.astype(resolved) == values).all() and are_small_and_whole(
            values.astype(resolved)
        )

    return work.computed(compute, [x], shape, is_exact)


def _reduced(
    work: Work, name: str, x: Any, axis: Any, keepdims: Any = False, dtype: Any = None
) -> Tensor:
    array, keeps = work.tensor(x), truth(work, keepdims)

    def compute() -> Tensor:
        axes = range(array.ndim) if axis is None else [axis_of(array, a) for a in integers(axis)]
        if axis is not None and not axes:
            raise InputError("libraries differ over an empty list of axes")
        lengths = enumerate(array.shape)
        shape = tuple(1 if a in axes else n for a, n in lengths if keeps or a not in axes)
        given = None if axis is None else axes[0] if len(axes) == 1 else tuple(axes)
        return _applied(work, name, array, shape, dtype, axis=given, keepdims=keeps)

    return _on_axis(work, None if keeps or dtype else _STEPS.get(name), array, axis, compute)


def _reduction(name: str, takes_dtype: bool) -> Callable[..., Tensor]:
    """After the axis comes `keepdim` in torch, and in the others a dtype or `out`."""

    def function(
        work: Work, x: Any, axis: Any = None, *kept: Any, keepdims: Any = False, dtype: Any = None
    ) -> Tensor:
        if kept and (kept[1:] or work.library != "torch"):
            raise InputError("give what follows the axis by keyword")
        if dtype is not None and not takes_dtype:
            raise InputError(f"{name} takes no keyword argument 'dtype'")
        return _reduced(work, name, x, axis, kept[0] if kept else keepdims, dtype)

    return function


def _torch_extreme(name: str) -> Callable[..., Any]:
    def extreme(work: Work, x: Any, axis: Any = None, keepdims: Any = False) -> Any:
        if isinstance(axis, Tensor):
            return elementwise(work, MAXIMUM if name == "max" else MINIMUM, x, axis)
        if axis is None:
            return _reduced(work, name, x, None)
        return Found(_reduced(work, f, x, integer(axis), keepdims) for f in (name, f"arg{name}"))

    return extreme


for _name in ("sum", "prod", "mean"):
    row(_name)(_reduction(_name, takes_dtype=True))
for _name in "any all max min amax amin argmax argmin count_nonzero".split():
    row(_name)(_reduction(_name, takes_dtype=False))
for _name in ("max", "min"):
    row(f"torch:{_name}")(_torch_extreme(_name))


def _python_reduction(name: str, join: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def function(work: Work, *given: Any) -> Any:
        match given:
            case [Tensor(ndim=1) as x] if name != "sum" or kind(x.dtype) == "i":
                return _reduced(work, name, x, 0, dtype=x.dtype if name == "sum" else None)
            case [list() | tuple() | range() as items]:
                work.spend_items(len(items))
                given = (0, *items) if name == "sum" else tuple(items)
            case [other, *_] if len(given) == 1 or name == "sum":
                raise InputError(f"expected a list of numbers here, not {described(other)}")
        if any(isinstance(each, Tensor) for each in given):
            raise InputError(f"Python's {name} is read for numbers; write int(...) around an array")
        return reduce(join, map(number, given))

    return function


def _either(of_lengths: Callable[[int, int], int], plain: Any) -> Callable[[Any, Any], Any]:
    return lambda a, b: (of_lengths if isinstance(a + b, int) else plain)(a, b)


row("python:max")(_python_reduction("max", _either(formulas.greatest, max)))
row("python:min")(_python_reduction("min", _either(formulas.least, min)))
row("python:sum")(_python_reduction("sum", lambda a, b: a + b))
row("math:prod")(lambda work, x: bounded(math.prod(integers(x))))


@row("cumsum", in_place=True)
def _cumsum(work: Work, x: Any, axis: Any = None, *, dtype: Any = None) -> Tensor:
    array = work.tensor(x)

    def compute() -> Tensor:
        if axis is None and work.library == "torch":
            raise InputError("torch's cumsum needs a dim")
        shape = (math.prod(array.shape),) if axis is None else array.shape
        along = None if axis is None else axis_of(array, axis)
        return _applied(work, "cumsum", array, shape, dtype, axis=along)

    return _on_axis(work, None if axis is None or dtype else "cumsum", array, axis, compute)


@row("softmax log_softmax")
def _softmax(work: Work, x: Any, axis: Any = -1, dtype: Any = None) -> Tensor:
    array = work.tensor(x)
    axis_of(array, axis)
    require_kind(work, resolved := dtype_of(dtype, array.dtype), "f")
    return work.computed(lambda v: v.astype(resolved), [array], array.shape, lambda _: False)


def _in_order(
    work: Work, x: Tensor, axis: Any, down: bool, count: int | None, dtype: Dtype | None
) -> Tensor:
    """The first elements in order, or with a dtype their positions. A tie leaves those open."""
    at = axis_of(x, axis)
    kept = x.shape[at] if count is None else count
    if not 0 <= kept <= x.shape[at]:
        raise InputError(f"an array of shape {x.shape} has no {kept} elements on that axis")
    if not work.follows_numpy:
        require_kind(work, x.dtype, "iuf")

    def first(values: Values, length: int) -> Values:
        turned = np.flip(values, at) if down else values
        return turned[(*[slice(None)] * at, slice(length))]

    def compute(values: Values) -> Values:
        if dtype is None:
            return first(np.sort(values, at), kept)
        return first(np.argsort(values, at, kind="stable"), kept).astype(dtype)

    def is_exact(values: Values) -> bool:
        nearest = np.moveaxis(first(np.sort(values, at), kept + 1), at, 0)
        has_ties = dtype is not None and (nearest[1:] == nearest[:-1]).any()
        return bool((values == values).all() and not has_ties)

    return work.computed(compute, [x], (*x.shape[:at], kept, *x.shape[at + 1 :]), is_exact)


def _sorted(work: Work, op: Op, x: Any, axis: Any, descending: Any) -> Tensor:
    array, down = work.tensor(x), truth(work, descending)

    def compute() -> Tensor:
        dtype = default_int(work, array) if op == "argsort" else None
        return _in_order(work, array, axis, down, None, dtype)

    return _on_axis(work, None if down else op, array, integer(axis), compute)


@row("argsort")
def _argsort(work: Work, x: Any, axis: Any = -1, descending: Any = False) -> Tensor:
    return _sorted(work, "argsort", x, axis, descending)


@row("sort")
def _sort(work: Work, x: Any, axis: Any = -1, *, descending: Any = False) -> Tensor:
    if work.is_method and work.library == "numpy":
        raise InputError("NumPy's method sorts in place and gives nothing; write np.sort(x)")
    return _sorted(work, "sort", x, axis, descending)


@row("torch:sort")
def _torch_sort(work: Work, x: Any, axis: Any = -1, descending: Any = False) -> Found:
    return Found(_sorted(work, op, x, axis, descending) for op in ("sort", "argsort"))


@row("topk top_k")
def _topk(work: Work, x: Any, k: Any, axis: Any = -1, largest: Any = True) -> Found:
    array, count, down = work.tensor(x), integer(k), truth(work, largest)
    positions = NUMPY["int32" if work.library == "jax" else "int64"]

    def found(op: Op, dtype: Dtype | None) -> Tensor:
        compute = partial(_in_order, work, array, axis, down, count, dtype)
        return _on_axis(work, op if down else None, array, integer(axis), compute, k=count)

    return Found([found("topk", None), found("argtopk", positions)])
