"""The rows that change an array's dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import SOURCE, Spots, Step
from indexspec.model.contents import as_dtype
from indexspec.model.dtypes import DTYPES, Values, dtype_name, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS
from indexspec.reading.operands import SMALL, converted, made
from indexspec.reading.promotion import Dtype
from indexspec.reading.table import dtype_named, dtype_of, row
from indexspec.reading.values import Tensor, Work


def cast(work: Work, x: Any, dtype: Dtype) -> Tensor:
    tensor = work.tensor(x)
    if tensor.dtype == dtype and tensor.array.place != "python":
        return work.viewed(None, tensor)

    def is_exact(values: Values) -> bool:
        """What a float out of an integer's range becomes is up to the hardware."""
        if kind(dtype) in "iu" and kind(values.dtype) in "fc":
            return bool((np.trunc(values.real.astype("float64")) == values.astype(dtype)).all())
        return not (values.itemsize == 8 and dtype.itemsize < 4 and kind(dtype) == "f") or bool(
            (values.astype("float32").astype(dtype) == values.astype(dtype)).all()
        )

    return work.computed(lambda values: values.astype(dtype), [tensor], tensor.shape, is_exact)


@row("astype type type_as to")
def _to(work: Work, x: Any, *like: Any, dtype: Any = None) -> Tensor:
    """x in the dtype among the arguments. A string that is no dtype names a device."""
    wanted = [arg for arg in like if not isinstance(arg, str) or dtype_named(arg) is not None]
    tensor = work.tensor(x)
    if len(wanted) > 1 or (work.written == "type" and len(wanted) != len(like) + (not like)):
        raise InputError("this takes one dtype, such as float32")
    if (wanted or dtype is not None) and not tensor.is_new:
        return _cast_by_step(work, tensor, dtype_of(wanted[0] if wanted else dtype))
    resolved, values = dtype_of(wanted[0] if wanted else dtype, tensor.dtype), tensor.array.values
    is_short = tensor.array.size <= SMALL or isinstance(values, Spots)
    if is_short and tensor.is_new and tensor.has_values and not isinstance(values, np.ndarray):
        # An operand that is written down keeps its layout and its place.
        return Tensor(converted(tensor.array, as_dtype(dtype_name(resolved))))
    return cast(work, tensor, resolved)


def _cast_by_step(work: Work, x: Tensor, dtype: Dtype) -> Tensor:
    step = Step("astype", SOURCE, settings=OPERATIONS["astype"].settings(dtype=dtype_name(dtype)))

    def compute() -> Tensor:
        is_same = x.dtype == dtype and not x.is_new
        return work.computed(np.asarray, [x], x.shape) if is_same else cast(work, x, dtype)

    result = work.supported(step, [x], compute)
    if not isinstance(x.content, Exception) and x.dtype == dtype:
        result.share(x)
    return result


def _casting(dtype: Dtype) -> Callable[..., Tensor]:
    def to_dtype(work: Work, x: Any) -> Tensor:
        if type(x) is int and kind(dtype) in "iu" and work.dialect in ("numpy", None):
            return Tensor(replace(made(dtype, (), (x,)).array, place="numpy"))
        return _cast_by_step(work, work.tensor(x), dtype)

    return to_dtype


for _name in (*DTYPES, "long", "int", "float", "double", "half", "byte", "short", "intp", "bool_"):
    row(_name)(_casting(dtype_of(f"torch.{_name}")))
