"""The rows that move an array's elements about, or ask for its shape."""

import math
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from indexspec.model import limits
from indexspec.model.case import SOURCE, Step
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS, Op
from indexspec.reading import lengths
from indexspec.reading.indexing import evaluated, lowered, read
from indexspec.reading.operands import python_list
from indexspec.reading.promotion import promoted
from indexspec.reading.table import dtype_of, row
from indexspec.reading.values import (
    Call,
    Tensor,
    Work,
    axis_of,
    described,
    integer,
    integers,
    lengths_in,
    require_shape,
    varies,
)

row("cpu cuda numpy block_until_ready stop_gradient")(lambda work, x: work.viewed(None, x))
row("requires_grad_")(lambda work, x, on=True: work.viewed(None, x))


@row("detach")
def _detach(work: Work, x: Any) -> Tensor:
    if work.tensor(x).is_new or work.has_derivative:
        return work.viewed(None, x)
    return read(work, x, ...)


@row("contiguous")
def _contiguous(work: Work, x: Any) -> Tensor:
    return _reshape(work, x, work.tensor(x).shape)


@row("tolist")
def _tolist(work: Work, x: Any) -> Any:
    work.spend_items(math.prod(n or 1 for n in work.tensor(x).shape))
    work.has_rules &= not varies(x)
    return work.tensor(x).values.tolist()


def _moved(
    work: Work, move: Op, x: Any, function: Callable[[Values], Values], **fields: Any
) -> Tensor:
    """A step that moves all the elements, as `function` does."""
    source = work.tensor(x)

    def evaluate(call: Call) -> Tensor:
        try:
            moved = work.rearranged(function, source)
        except ValueError:  # the reference says under which clause
            return evaluated(work, call)
        call.moves = function
        return moved.with_shape(lengths.of_result(call, tuple(map(int, moved.shape))))

    result = work.step(Step(move, SOURCE, **fields), [source], evaluate)
    if move != "copy":
        result.share(source)
    return result


row("copy clone")(lambda work, x: _moved(work, "copy", x, lambda values: values))
row("numel numpy:size jax:size")(lambda work, x: work.tensor(x).array.size)
row("dim ndim ndimension")(lambda work, x: work.tensor(x).ndim)
row("shape")(lambda work, x: work.tensor(x).shape)


@row("size")
def _size(work: Work, x: Any, axis: Any = None) -> Any:
    array = work.tensor(x)
    return array.shape if axis is None else array.shape[axis_of(array, axis)]


@row("python:len")
def _len(work: Work, x: Any) -> int:
    return len(x) if isinstance(x, list | tuple | range) else _size(work, x, 0)


def items(work: Work, value: object) -> list[Any]:
    """What iterating gives."""
    if isinstance(value, Tensor) and value.ndim:
        work.spend_items(value.shape[0] * 32)  # an array costs that much more than a number
        work.has_rules &= not varies(value.shape[0])
        rows = [work.viewed(itemgetter((n, ...)), value) for n in range(value.shape[0])]
        return [each.with_shape(value.shape[1:]) for each in rows]
    if not isinstance(value, list | tuple | range):
        raise InputError(f"expected a list or a tuple here, not {described(value)}")
    work.spend_items(len(value))
    return list(value)


@row("python:list")
def _list(work: Work, x: Any) -> Any:
    """Around a list of numbers, it is the notation's way to say that the list is no array."""
    first = x
    while isinstance(first, list) and first:
        first = first[0]
    is_written = isinstance(x, list) and isinstance(first, list | int | float | complex)
    return python_list(work, x) if is_written else items(work, x)


row("python:tuple")(lambda work, x: tuple(items(work, x)))
row("python:slice")(lambda work, *bounds: slice(*bounds))
row("python:print")(lambda work, *shown: shown[0] if len(shown) == 1 else shown)


@row("view")
def _view(work: Work, x: Any, *given: Any, shape: Any = None, dtype: Any = None) -> Tensor:
    if given and isinstance(given[0], np.dtype | str):
        dtype = given[0]
    if dtype is None and work.library != "torch":
        raise InputError("only torch's view takes a shape")
    if dtype is not None:
        settings = OPERATIONS["bitcast"].settings(dtype=dtype_name(dtype_of(dtype)))
        return lowered(work, "bitcast", x, settings=settings)
    if work.tensor(x).is_new and work.tensor(x).array.layout == "contiguous":
        return _reshape(work, x, *given, shape=shape)
    return lowered(work, "reshape_view", x, sizes=lengths_in(given, shape))


@row("reshape")
def _reshape(work: Work, x: Any, *given: Any, shape: Any = None) -> Tensor:
    array, sizes = work.tensor(x), lengths_in(given, shape)
    if not given and shape is None and work.dialect in ("numpy", "torch"):
        raise InputError("this needs a shape")
    written = array.array if array.is_new and not array.worked_out else None
    is_recipe = (
        written and written.layout == "contiguous" and not isinstance(written.values, np.ndarray)
    )
    if is_recipe and not varies([array, sizes]):
        # As in arange(6).reshape(2, 3), it only finishes writing an operand down.
        return Tensor(array.array, array.known).with_shape(array.outline.reshape(sizes).shape)
    return _moved(work, "reshape", array, lambda values: values.reshape(sizes), sizes=sizes)


row("view_as")(lambda work, x, value: _view(work, x, work.tensor(value).shape))
row("reshape_as")(lambda work, x, value: _reshape(work, x, work.tensor(value).shape))


row("ravel jax:flatten")(lambda work, x: _reshape(work, x, -1))


@row("flat")
def _flat(work: Work, x: Any) -> Tensor:
    """It is written through as a view is, but a read of it copies."""
    work.work_out()
    return _reshape(work, x, -1)


@row("flatten")
def _copied_flat(work: Work, x: Any) -> Tensor:
    """No one step is NumPy's, which always copies."""
    work.work_out()
    return _moved(work, "copy", _reshape(work, x, -1), lambda values: values)


@row("torch:flatten")
def _flatten(work: Work, x: Any, start: Any = 0, stop: Any = -1) -> Tensor:
    if (start, stop) == (0, -1):
        return _reshape(work, x, -1)
    array = work.tensor(x)
    first, last, shape = axis_of(array, start), axis_of(array, stop) + 1, array.shape
    return _reshape(work, array, (*shape[:first], math.prod(shape[first:last]), *shape[last:]))


@row("unflatten")
def _unflatten(work: Work, x: Any, axis: Any, shape: Any) -> Tensor:
    array = work.tensor(x)
    at = axis_of(array, axis)
    return _reshape(work, array, (*array.shape[:at], *integers(shape), *array.shape[at + 1 :]))


@row("expand broadcast_to")
def _expand(work: Work, x: Any, *given: Any, shape: Any = None) -> Tensor:
    sizes, array = lengths_in(given, shape), work.tensor(x)
    if -1 in sizes and work.library == "torch":
        have = (*[-1] * len(sizes), *array.shape)[-len(sizes) :]
        sizes = tuple(old if new == -1 else new for old, new in zip(have, sizes, strict=True))
    require_shape(sizes)
    return _moved(work, "broadcast_to", array, partial(np.broadcast_to, shape=sizes), sizes=sizes)


row("expand_as")(lambda work, x, value: _expand(work, x, work.tensor(value).shape))


@row("expand_dims")
def _expand_dims(work: Work, x: Any, axis: Any) -> Tensor:
    return work.viewed(lambda values: np.expand_dims(values, integers(axis)), x)


@row("torch:squeeze")
def _squeeze(work: Work, x: Any, axis: Any) -> Tensor:
    """torch leaves a longer axis as it is, where the others refuse."""
    array = work.tensor(x)
    axes = [axis_of(array, each) for each in integers(axis)]
    return work.viewed(lambda v: v.squeeze(tuple(a for a in axes if v.shape[a] == 1)), x)


@row("t")
def _t(work: Work, x: Any) -> Tensor:
    if work.evaluates and work.tensor(x).ndim > 2:
        raise InputError("torch's t takes an array of at most two axes")
    return _permute(work, x)


@row("permute permute_dims transpose T")
def _permute(work: Work, x: Any, *order: Any, axis: Any = None) -> Tensor:
    axes = lengths_in(order, axis)
    return _moved(work, "transpose", x, lambda values: values.transpose(axes or None), sizes=axes)


@row("torch:transpose")
def _swapaxes(work: Work, x: Any, dim0: Any, dim1: Any = None) -> Tensor:
    if isinstance(dim0, tuple) and dim1 is None:  # as the notation has it
        return _permute(work, x, dim0)
    settings = OPERATIONS["swapaxes"].settings(axis1=integer(dim0), axis2=integer(dim1))
    return lowered(work, "swapaxes", x, settings=settings)


row("mT")(lambda work, x: _swapaxes(work, x, -2, -1))


@row("flip")
def _flip(work: Work, x: Any, *axes: Any, axis: Any = None) -> Tensor:
    flipped = lengths_in(axes, axis)
    if len(flipped) == 1:
        return lowered(work, "flip", x, axis=flipped[0])
    if not axes and axis is None:
        flipped = tuple(range(work.tensor(x).ndim))
    return lowered(work, "flip_axes", x, settings=OPERATIONS["flip_axes"].settings(axes=flipped))


row("flipud")(lambda work, x: _flip(work, x, 0))
row("fliplr")(lambda work, x: _flip(work, x, 1))
row("atleast_1d")(lambda work, x: work.viewed(np.atleast_1d, x))
row("atleast_2d")(lambda work, x: work.viewed(np.atleast_2d, x))


@row("concatenate concat cat")
def concatenate(work: Work, x: Any, axis: Any = 0) -> Tensor:
    parts = [work.tensor(part) for part in _parts(work, x)]
    along = axis_of(parts[0], axis)
    outlines = {(*part.shape[:along], None, *part.shape[along + 1 :], part.ndim) for part in parts}
    if len(outlines) > 1:
        raise InputError(f"the shapes {', '.join(str(p.shape) for p in parts[:4])} do not join")
    shape, dtype = list(parts[0].shape), promoted(work, parts)
    shape[along] = sum(part.shape[along] for part in parts)

    def joined(*each: Values) -> Values:
        return np.concatenate([values.astype(dtype) for values in each], along)

    return work.computed(joined, parts, tuple(shape))


def _parts(work: Work, x: Any) -> list[Any]:
    limits.within("the number of arrays to join", len(parts := items(work, x)), 256)
    if not parts:
        raise InputError("there is nothing to join")
    return parts


@row("stack")
def _stack(work: Work, x: Any, axis: Any = 0) -> Tensor:
    return concatenate(work, [_expand_dims(work, part, axis) for part in _parts(work, x)], axis)


@row("hstack")
def hstack(work: Work, x: Any) -> Tensor:
    parts = [work.viewed(np.atleast_1d, part) for part in _parts(work, x)]
    return concatenate(work, parts, int(parts[0].ndim > 1))


@row("vstack")
def _vstack(work: Work, x: Any) -> Tensor:
    return concatenate(work, [work.viewed(np.atleast_2d, part) for part in _parts(work, x)])


@row("column_stack")
def column_stack(work: Work, x: Any) -> Tensor:
    parts = map(work.tensor, _parts(work, x))
    columns = [p if p.ndim > 1 else work.viewed(lambda v: v.reshape(-1, 1), p) for p in parts]
    return concatenate(work, columns, 1)
