"""A line's indexing as steps: brackets, and the calls that the adapters' rows have bound."""

import ast
import dataclasses
import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import SOURCE, Array, BasicEntry, Given, Slice, Step
from indexspec.model.contents import as_dtype, contents, held, python
from indexspec.model.dtypes import KINDS, DType, dtype_name, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import COMPARISONS, GETITEM, KEYED, OPERATIONS, SETITEM, Combine, Op
from indexspec.model.programs import call_of
from indexspec.reading import lengths
from indexspec.reading.casts import cast
from indexspec.reading.elementwise import binary, chosen, operate
from indexspec.reading.explanation import BUILT, explain
from indexspec.reading.formulas import Length
from indexspec.reading.operands import listed_value
from indexspec.reading.promotion import as_float, default_int, rank_of
from indexspec.reading.table import dtype_of, framework_functions, row
from indexspec.reading.values import (
    ELEMENTS,
    Call,
    OnlyIndex,
    Stopped,
    Tensor,
    Work,
    holding,
    integer,
    number,
    scalar_type,
    standing_in,
    varies,
)

if TYPE_CHECKING:
    from indexspec.adapters.rows import Bound

CALLS = 32
PARTS = 256
_IN_JAX: dict[DType, DType] = {"int64": "int32", "float64": "float32", "complex128": "complex64"}


@dataclass(frozen=True)
class Indexer:
    x: Tensor
    name: str


def _scalar(value: object, place: str) -> Array | None:
    """The operand, if it is an integer in this place."""
    match getattr(value, "content", None):
        case Array(dtype, ()) as array if array.place == place and KINDS[dtype] in "iu":
            return array
    return None


def bound_of(value: object) -> Any:
    if scalar := _scalar(value, "numpy"):
        return int(contents(scalar))
    bound = None if value is None else number(value)
    if isinstance(bound, complex) or not abs(bound or 0) < float("inf"):
        raise InputError("a slice bound is a finite number or None")
    return integer(bound) if isinstance(bound, int) else bound


def _slice(given: slice) -> Slice:
    """If one of its numbers is a NumPy scalar, as in np.int8(2), all are."""
    parts = given.start, given.stop, given.step
    dtypes = [scalar.dtype for part in parts if (scalar := _scalar(part, "numpy"))]
    start, stop, step = map(bound_of, parts)
    entry = Slice(start, stop, step, dtypes[-1] if dtypes else None)
    entry.python()  # which refuses numbers that the dtype cannot hold
    return entry


def _entry(work: Work, given: object) -> BasicEntry | Tensor:
    if given is None or type(given) is int:
        return given
    if isinstance(given, OnlyIndex | Length):
        return int(given)
    if given is Ellipsis:
        return "..."
    if isinstance(given, slice):
        return _slice(given)
    if isinstance(given, str):
        raise InputError("a string indexes a dict or a table, and not an array")
    if isinstance(given, list) and any(item is None or isinstance(item, slice) for item in given):
        raise InputError("a list of slices is no key; write tuple(...) around it")
    scalar = _scalar(given, "python")
    return int(contents(scalar)) if scalar else work.tensor(given)


def _is_tuple(index: Tensor) -> bool:
    return isinstance(index.content, Array) and index.content.container == "tuple"


def _dtype(target: Tensor) -> DType:
    """That of a write's target, even where no step has been evaluated."""
    while isinstance(target.content, Exception) and (target.call or target.view):
        if target.call and target.call.step.op in COMPARISONS:
            return "bool"
        if target.call and (dtype := dict(target.call.step.settings).get("dtype")):
            return as_dtype(str(dtype))
        target = target.call.source if target.call else target.view[0]  # type: ignore[index]
    return target.array.dtype


def lowered(
    work: Work,
    op: Op,
    x: Any,
    *entries: Any,
    value: Any = None,
    in_place: bool = False,
    **fields: Any,
) -> Tensor:
    """Record the call as a step."""
    if isinstance(x, Indexer) and OPERATIONS[op].brackets:
        op, x = KEYED[x.name][OPERATIONS[op].read is not None], x.x
    operation, source = OPERATIONS[op], work.tensor(x)
    if isinstance(source.content, Array) and source.content.place == "python":
        source.content = replace(source.content, place="device")
        if work.dialect == "jax" and (narrow := _IN_JAX.get(source.content.dtype)):
            source.content = replace(source.content, dtype=narrow)
    limits.within("the number of entries in a key", len(entries), 4 * limits.RANK)
    calls = sum(OPERATIONS[call.step.op].role == "indexes" for call in work.calls)
    limits.within("the number of indexing operations in a line", calls + 1, CALLS)
    operands = [source]

    def ref(part: Any) -> Any:
        if not isinstance(part, Tensor):
            return part
        operands.append(part)
        return Given(len(operands) - 1)

    are_operands = operation.index in ("starts", "arrays")
    key = tuple([ref(work.tensor(e) if are_operands else _entry(work, e)) for e in entries])
    if operation.index == "counts" and isinstance(entries[0], Length):
        key = entries  # which keeps its formula
    if "index" in map(scalar_type, entries):
        fields["scalars"] = (("key", "index"), *fields.get("scalars", ()))
    if not operation.brackets and not all(isinstance(entry, int | Given) for entry in key):
        raise InputError("this function takes an array or an integer as its index")
    value = ref(_value(work, source, value)) if operation.has_value else None
    step = Step(op, SOURCE, key, value, **fields)
    # A tuple by itself would be a key of several entries.
    if operation.brackets and key == (Given(1),) and _is_tuple(operands[1]):
        step = replace(step, tupled=True)
    result = work.step(step, operands, partial(evaluated, work))
    assert result.call is not None
    shares = result.call.told and result.call.told.answer.shares
    may_share = operation.moves or operation.role == "views"
    if may_share and not operation.read and (not shares or shares[1]):
        result.share(source)
    return work.write_in_place(result.call) if in_place else result


def _value(work: Work, target: Tensor, given: object) -> Tensor | bool | int | float:
    if isinstance(given, int | float):
        python(given)  # which refuses an integer past 64 bits
        return given
    value = work.tensor(given)
    if isinstance(given, list):
        value.content = listed_value(value.array, _dtype(target))
    return value


def evaluated(work: Work, call: Call) -> Tensor:
    """Put the call to the reference."""
    limits.within("the number of elements that the line works out", work.elements, ELEMENTS)
    operation, arrays = OPERATIONS[call.step.op], []
    for position, operand in enumerate(call.operands):
        # No values may stand in for those that decide the result's shape.
        is_index = Given(position) in call.step.key
        is_mask = operand.dtype == bool and operation.role == "indexes"
        counts = is_index and (is_mask or operation.index in ("counts", "dropped"))
        if (counts or operation.name == "nonzero") and not operand.has_values:
            operand.require_values()
        array = operand.array
        arrays.append(standing_in(operand.dtype, array.shape).array if array.batch else array)
    case = call_of(call.step, arrays)
    call.case, call.told = case, (told := explain(case, work.choices))
    call.told = told = work.departs(call) or told
    if told.shape is None:
        raise Stopped(call)
    work.elements += min(max(case.elements, math.prod(told.shape)), BUILT)
    shape = lengths.of_result(call, tuple(map(int, told.shape)))
    if told.values is None:
        return Tensor(Array(case.x.dtype, shape), known=False)
    values = told.values
    if operation.name.startswith("nonzero"):
        values = values.astype(default_int(work, call.source))
    elif operation.name == "one_hot" and work.library == "jax":
        values = values.astype(as_float(work, default_int(work, call.source)))
    is_known = all(operand.has_values for operand in call.operands)
    return Tensor(held(values), is_known).with_shape(shape)


def _brackets(work: Work, op: Op, x: Any, key: Any, **fields: Any) -> Tensor:
    entries = key if isinstance(key, tuple) else (key,)
    return lowered(work, op, x, *entries, tupled=entries is key and len(key) == 1, **fields)


def read(work: Work, x: Any, key: Any) -> Tensor:
    return _brackets(work, GETITEM.name, x, key)


def write(
    work: Work, x: Any, key: Any, value: Any, combine: Combine = "replace", in_place: bool = True
) -> Tensor:
    return _brackets(work, SETITEM.name, x, key, value=value, combine=combine, in_place=in_place)


def augment(work: Work, x: Any, key: Any, operator: ast.operator, value: Any) -> Tensor:
    """x after `x[key] op= value`: a read, the operator in place, and a write."""
    if isinstance(operator, ast.Add):  # which has a clause of its own
        return write(work, x, key, value, "augment")
    old = read(work, x, key)
    new = in_place(work, old, operate(work, operator, old, value))
    return write(work, x, key, new)


def in_place(work: Work, old: Tensor, new: Tensor) -> Tensor:
    """What an operator or a method in place leaves in `old`, where otherwise it gives `new`."""
    if isinstance(new.content, Array) and isinstance(old.content, Array):
        if rank_of(new.dtype) > rank_of(old.dtype) or (kind(old.dtype), kind(new.dtype)) == (
            "u",
            "i",
        ):
            raise InputError(
                f"this gives {new.dtype}, which cannot be put back into {old.dtype} in place; "
                "give the array another dtype, as in --dtype float32"
            )
        if new.shape != old.shape:
            raise InputError(f"this gives shape {new.shape}, which does not fit {old.shape}")
        if new.dtype != old.dtype:
            return cast(work, new, old.dtype)
    if not (new.call and new.call.source is old):
        return new
    if any(other.memory is old.memory and other is not old for other in new.call.operands):
        new.known &= work.follows_numpy  # which alone is sure to read what overlaps first
    return work.write_in_place(new.call)


def call(work: Work, bound: "Bound") -> Any:
    """What a framework's call gives, with what it asks for beyond its operation worked out."""
    if bound.parts is not None:
        limits.within("the number of parts", bound.parts, PARTS)
        each = ({**bound.settings, "part": part} for part in range(bound.parts))
        return tuple(call(work, dataclasses.replace(bound, settings=s, parts=None)) for s in each)
    if "dtype" in bound.settings:
        bound.settings["dtype"] = dtype_name(dtype_of(bound.settings["dtype"]))
    others = dict(bound.others)
    if work.written and bound.spelling != "[]":
        work.written = bound.spelling
    if others.pop("output_size", None) is not None:
        work.written = f"{work.written} with output_size"
    for promise in [name for name in others if name in ("unique_indices", "indices_are_sorted")]:
        del others[promise]
        work.work_out()
    if "alpha" in others:
        bound.value = binary(work, ast.Mult(), work.tensor(bound.value), others.pop("alpha"))
    fill, dtype = others.pop("fill_value", None), others.pop("dtype", None)
    if others:
        raise InputError(f"the argument {next(iter(others))} is not read")
    if bound.leniency == "vector" and _is_lone_position(work, bound):
        work.undocumented = bound.spelling
    elif bound.leniency:
        bound = _fitted(work, bound)
    types = ((name, scalar_type(given)) for name, given in bound.integers.items())
    scalars = tuple(sorted(pair for pair in types if pair[1]))
    fields = {**bound.fields, "value": bound.value, "in_place": bound.in_place, "scalars": scalars}
    result = lowered(work, bound.op, bound.x, *bound.key, **fields)
    result = result if fill is None else _filled(work, result, fill)
    return result if dtype is None else cast(work, result, dtype_of(dtype))


def _is_lone_position(work: Work, bound: "Bound") -> bool:
    """Whether a 0-d index stands for a vector, in a line that sets another mode beside eager's."""
    index = work.tensor(bound.key[0])
    return isinstance(index.content, Array) and not index.ndim and work.is_wrapped


def _filled(work: Work, result: Tensor, fill: object) -> Tensor:
    """The specification fixes what a stray position is filled with; jax lets a caller choose."""
    assert result.call is not None
    selected = result.array and result.call.told and result.call.told.selection
    if not selected or (stray := selected.stray) is None:
        return result
    filled = chosen(work, holding(np.broadcast_to(stray, result.shape)), fill, result)
    return cast(work, filled, result.dtype)


def _fitted(work: Work, bound: "Bound") -> "Bound":
    """The call with its operands as its operation takes them; see `rows.Leniency`."""
    if bound.leniency == "inferred depth":
        if bound.sizes == (-1,):
            labels = work.tensor(bound.x)
            depth = int(labels.values.max()) + 1
            bound.sizes = (Length(depth) if varies(labels) else depth,)
        return bound
    index = work.tensor(bound.key[0])
    match bound.leniency:
        case "vector" if index.ndim > 1:
            raise InputError(f"torch takes a vector as this index, not shape {index.shape}")
        case "vector" if not index.ndim:
            index = work.viewed(np.atleast_1d, index)
        case "flat" if bound.value is not None:
            if work.tensor(bound.value).shape != index.shape:
                bound.value = work.viewed(lambda values: values.reshape(index.shape), bound.value)
        case "flat" if bound.axis is None and index.ndim != 1:
            index = work.viewed(lambda values: values.reshape(-1), index)
        case "cycled":
            value = work.tensor(bound.value)
            if value.array.size > 1 and value.shape != index.shape:
                bound.value = holding(np.resize(value.values, index.values.shape))
        case "first lanes":
            from indexspec.adapters.rows import lanes_mode

            sent = () if bound.value is None else work.tensor(bound.value).shape
            bound.mode = lanes_mode(work.tensor(bound.x).shape, index.shape, sent, bound.axis)
    bound.key = (index,)
    return bound


@row("at.subtract subtract.at", indexing=True)
def _subtract(work: Work, x: Any, key: Any, value: Any, *, mode: Any = None) -> Any:
    work.work_out()
    negated = -value if isinstance(value, int | float) else binary(work, ast.Sub(), 0, value)
    bound = framework_functions()["at.add"].bind(None, (x, key, negated), {"mode": mode})
    return call(work, dataclasses.replace(bound, in_place=work.written == "subtract.at"))


@row("GatherDimensionNumbers")
def _gather_numbers(
    work: Work,
    offset_dims: Any,
    collapsed_slice_dims: Any,
    start_index_map: Any,
    operand_batching_dims: Any = (),
    start_indices_batching_dims: Any = (),
) -> tuple[Any, ...]:
    batching = operand_batching_dims, start_indices_batching_dims
    return offset_dims, collapsed_slice_dims, start_index_map, *batching


@row("ScatterDimensionNumbers")
def _scatter_numbers(
    work: Work,
    update_window_dims: Any,
    inserted_window_dims: Any,
    scatter_dims_to_operand_dims: Any,
    operand_batching_dims: Any = (),
    scatter_indices_batching_dims: Any = (),
) -> tuple[Any, ...]:
    batching = operand_batching_dims, scatter_indices_batching_dims
    return update_window_dims, inserted_window_dims, scatter_dims_to_operand_dims, *batching


row("index")(lambda work, number: OnlyIndex(integer(number)))


@row("argwhere", indexing=True)
def _argwhere(work: Work, x: Any, *, size: Any = None, fill_value: Any = None) -> Tensor:
    """The coordinates of nonzero elements, cut or padded to `size` of them as in jax."""
    if size is None:
        return lowered(work, "nonzero", x)
    fill = 0 if fill_value is None else integer(fill_value)
    settings = OPERATIONS["nonzero_sized"].settings(size=integer(size), fill=fill)
    return lowered(work, "nonzero_sized", x, settings=settings)


@row("nonzero", indexing=True)
def _nonzero(
    work: Work, x: Any, *, as_tuple: Any = None, size: Any = None, fill_value: Any = None
) -> Tensor | tuple[Tensor, ...]:
    found = _argwhere(work, x, size=size, fill_value=fill_value)
    if not number(work.library != "torch" if as_tuple is None else as_tuple):
        return found
    if not found.shape[1]:
        raise InputError("libraries differ over the coordinates of a 0-d array")
    columns = (
        work.viewed(partial(np.take, indices=n, axis=1), found) for n in range(found.shape[1])
    )
    return tuple(column.with_shape(found.shape[:1]) for column in columns)


@row("flatnonzero", indexing=True)
def _flatnonzero(work: Work, x: Any, *, size: Any = None, fill_value: Any = None) -> Any:
    flat = work.viewed(lambda values: values.reshape(-1), x)
    return _nonzero(work, flat, as_tuple=True, size=size, fill_value=fill_value)[0]  # type: ignore[index]


@row("where")
def _where(work: Work, condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return _nonzero(work, condition, as_tuple=True)
    return chosen(work, condition, x, y)
