"""Functions that do what a spelling does, under another name.

The gate's corpus leaves them out. One runs only where a line calls it, so that `check` makes the
very call that was written.
"""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

from indexspec.adapters.programs import order_of
from indexspec.adapters.spelling import Call, Spelling, attribute, fitting
from indexspec.model.case import Case, Shape
from indexspec.model.keys import is_number
from indexspec.model.operations import Op

# For each operator, its functions in NumPy and in torch.
OPERATOR_FUNCTIONS: dict[Op, tuple[str, ...]] = {
    "+": ("add",),
    "-": ("subtract", "sub"),
    "*": ("multiply", "mul"),
    "//": ("floor_divide",),
    "%": ("remainder", "mod"),
    "<": ("less", "lt"),
    "<=": ("less_equal", "le"),
    ">": ("greater", "gt"),
    ">=": ("greater_equal", "ge"),
    "==": ("eq",),
    "!=": ("not_equal", "ne"),
    "&": ("bitwise_and",),
    "|": ("bitwise_or",),
    "^": ("bitwise_xor",),
    "@": ("matmul",),
}
# torch's methods that cast, with the dtype of each.
CASTS = {"double": "float64", "float": "float32", "half": "float16", "bfloat16": "bfloat16"}
CASTS |= {"long": "int64", "int": "int32", "short": "int16", "byte": "uint8", "bool": "bool"}


def _method(op: Op, name: str, arguments: Callable[[Call], Any] = lambda _: ()) -> Spelling:
    return Spelling(
        op, name, lambda c: getattr(c.x, name)(*arguments(c)), in_place=name.endswith("_")
    )


def _function(op: Op, path: str, arguments: Callable[[Call], Any] = lambda _: ()) -> Spelling:
    name = path.rpartition(".")[2]
    return Spelling(op, name, lambda c: attribute(c.lib, path)(c.x, *arguments(c)))


def _value(call: Call) -> tuple[Any]:
    return (call.value,)


def _dtype(call: Call) -> Any:
    return getattr(call.lib, call.case.settings["dtype"])


def _is_reversal(case: Case) -> bool:
    return order_of(case) == tuple(range(len(case.x.shape)))[::-1]


def _is_flat(case: Case) -> bool:
    return case.sizes == (-1,)


def _keeps_shape(case: Case) -> bool:
    return case.sizes == case.x.shape


def _merged_axes(long: Shape, short: Shape) -> tuple[int, int] | None:
    """The first and the last of the axes that make one, if that turns `long` into `short`."""
    count = len(long) - len(short) + 1
    for first in range(len(short) if count > 0 else 0):
        if short == (*long[:first], prod(long[first : first + count]), *long[first + count :]):
            return first, first + count - 1
    return None


def _flatten(case: Case) -> Callable[[Call], Any]:
    axes = _merged_axes(case.x.shape, case.sizes) or ()
    return lambda c: c.x.flatten(*axes)


def _unflatten(case: Case) -> Callable[[Call], Any]:
    first, last = _merged_axes(case.sizes, case.x.shape) or (0, 0)
    sizes = case.sizes[first : last + 1]
    return lambda c: c.x.unflatten(first, sizes)


def _filling(path: str) -> Spelling:
    def call(c: Call) -> Any:
        return attribute(c.lib, path)(c.index, c.value, c.x)

    return Spelling("masked_fill", "where", call, lambda case: is_number(case.value))


def _casting(name: str, dtype: str) -> Spelling:
    return _method("astype", name).within(lambda case: case.settings["dtype"] == dtype)


def _torch_operators() -> Iterator[Spelling]:
    for op, names in OPERATOR_FUNCTIONS.items():
        for name in (name for name in names if name != "mod"):
            yield _method(op, name, _value)
            if op in ("+", "-", "*", "//", "%", "&", "|", "^"):
                yield _method(op, f"{name}_", _value)


def of_numpy(module: str = "") -> tuple[Spelling, ...]:
    """`module` is the path, with its dot, to the functions that are like NumPy's."""
    names = ((op, name) for op, names in OPERATOR_FUNCTIONS.items() for name in names[:1])
    return (
        *(_function(op, module + name, _value) for op, name in names if name != "eq"),
        _function("==", f"{module}equal", _value),
        _function("%", f"{module}mod", _value),
        _function("amax", f"{module}amax", lambda c: (c.case.axis,)),
        _function("flip", f"{module}flipud").within(lambda case: case.axis == 0),
        _function("flip", f"{module}fliplr").within(lambda case: case.axis == 1),
        _method("reshape", "ravel").within(_is_flat),
        _method("reshape", "flatten").within(_is_flat),
        _filling(f"{module}where"),
        Spelling("transpose", "T", lambda c: c.x.T, _is_reversal),
    )


TORCH = (
    *_torch_operators(),
    *map(_casting, CASTS, CASTS.values()),
    _method("astype", "type", lambda c: (_dtype(c),)),
    _method("astype", "type_as", lambda c: (c.x.new_empty(0, dtype=_dtype(c)),)),
    _method("@", "mm", _value),
    _filling("where"),
    _method("reshape", "ravel").within(_is_flat),
    _method("reshape", "contiguous").within(_keeps_shape),
    fitting("reshape", "flatten", _flatten, lambda c: bool(_merged_axes(c.x.shape, c.sizes))),
    fitting("reshape", "unflatten", _unflatten, lambda c: bool(_merged_axes(c.sizes, c.x.shape))),
    Spelling("transpose", "T", lambda c: c.x.T, _is_reversal),
    _method("transpose", "t").within(lambda case: len(case.x.shape) < 3 and _is_reversal(case)),
    _method("getitem", "detach").within(lambda case: case.key == ("...",)),
    _method("setitem", "zero_").within(lambda case: case.key == ("...",)),
    Spelling(
        "amax", "max", lambda c: c.x.max() if c.case.axis is None else c.x.max(c.case.axis)[0]
    ),
    Spelling("argmax", "max", lambda c: c.x.max(c.case.axis)[1], lambda c: c.axis is not None),
    Spelling("argsort", "sort", lambda c: c.x.sort(c.case.axis)[1]),
)
