"""The table of functions and methods that a line may name, and how arguments reach a row.

A method is the function of its name with the array first. The functions that index are rows of
the adapters, which `frameworks` binds. The rest are here, with one set of names for their
parameters, to which each library's keywords are mapped.
"""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from indexspec.model.dtypes import NUMPY
from indexspec.model.errors import InputError, unknown
from indexspec.model.operations import OPERATIONS
from indexspec.reading.values import BadValue, Dialect, Tensor, Work, described

if TYPE_CHECKING:
    from indexspec.reading.frameworks import Function

Row = Callable[..., Any]
R = TypeVar("R", bound=Row)

# By name, or by "torch:name" where one library means something else by it.
ROWS: dict[str, Row] = {}
IN_PLACE: set[str] = set()
_INDEXING = {"select", "narrow"}

MODULES: dict[str, Dialect | None] = {
    **dict.fromkeys("np numpy onp cp cupy da".split(), "numpy"),
    **dict.fromkeys("torch th F nn".split(), "torch"),
    **dict.fromkeys("jnp jax lax".split(), "jax"),
    **dict.fromkeys("xp mx mlx math ml_dtypes".split()),
}
# What is read of a module within a library. Its other functions only share a name with a row.
_ACTIVATIONS = "one_hot relu sigmoid softmax log_softmax"
_SUBMODULES = {
    "lax": r"dynamic_\w+|slice_in_dim|gather|scatter\w*|top_k|stop_gradient|\w+DimensionNumbers",
    "jax": "device_put|block_until_ready",
    "random": "rand|randn|randint|permutation",
    "stride_tricks": "sliding_window_view|as_strided",
    "math": "floor|ceil|sqrt|prod",
    **dict.fromkeys(("F", "functional", "_nn"), f"{_ACTIVATIONS} pad embedding".replace(" ", "|")),
    "nn": _ACTIVATIONS.replace(" ", "|"),
}
_KEYWORDS = {
    "x": "input a arr array A ary tensor tensors arrays operand self data object condition",
    "axis": "dim dims axes dimension",
    "indices": "index ind idx",
    "value": "src source values v vals fill_value other update",
    "keepdims": "keepdim",
    "shape": "size newshape sizes",
    "start": "start_dim",
    "stop": "end end_dim",
    "low": "min a_min",
    "high": "max a_max",
    "k": "diagonal offset",
    "m": "M",
    "n": "N",
}
# These say where an operand is made, and change nothing else of it.
IGNORED = frozenset("device requires_grad non_blocking pin_memory generator weak_type".split())
# These leave a result's shape, dtype and values as they are, but no step has them.
PASSED_OVER = frozenset("copy memory_format stable kind out_sharding stream".split())

_DTYPES = {
    **dict.fromkeys("int long intp int_ longlong".split(), "int64"),
    **dict.fromkeys("float double float_".split(), "float64"),
    **dict.fromkeys("complex cdouble".split(), "complex128"),
    **{"half": "float16", "single": "float32", "short": "int16", "intc": "int32"},
    **{"bool_": "bool", "boolean": "bool", "byte": "uint8", "cfloat": "complex64"},
}
_TORCH_DTYPES = {"int": "int32", "float": "float32"}
_LETTERS = {"f": "float", "fp": "float", "bf": "bfloat", "i": "int", "u": "uint", "c": "complex"}


def row(names: str, indexing: bool = False, in_place: bool = False) -> Callable[[R], R]:
    """With `in_place`, torch also has each with `_` after its name."""

    def enter(function: R) -> R:
        ROWS.update(dict.fromkeys(names.split(), function))
        _INDEXING.update(names.split() if indexing else ())
        IN_PLACE.update(f"{name.rpartition(':')[2]}_" for name in names.split() if in_place)
        return function

    return enter


def find(name: str, dialect: Dialect | None) -> Row | None:
    name = name.removesuffix("_") if name in IN_PLACE else name
    return ROWS.get(f"{dialect or 'numpy'}:{name}") or ROWS.get(name)


def differs(name: str) -> bool:
    """Whether libraries have different functions of this name."""
    function = framework_functions().get(name)
    has_own = any(f"{library}:{name}" in ROWS for library in ("numpy", "torch", "jax"))
    return has_own or bool(function and len(function.dialects - {"notation"}) > 1)


def framework_functions() -> Mapping[str, "Function"]:
    """Imported here, so that a line of brackets alone loads no adapter."""
    from indexspec.reading.frameworks import BY_NAME

    return BY_NAME


def indexes(name: str) -> bool:
    function = framework_functions().get(name)
    roles = {OPERATIONS[row.op].role for _, row in function.rows} if function else ()
    return name in _INDEXING or "indexes" in roles


def module_of(node: ast.expr) -> str | None:
    """The library that a dotted name such as `torch.nn.functional` starts with."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) and node.id in MODULES else None


def is_in(module: ast.expr, name: str) -> bool:
    """Whether the row of this name is the function that the module has."""
    *outer, last = ast.unparse(module).split(".")
    if last in _SUBMODULES and not (last == "random" and outer == ["jax"]):
        return bool(re.fullmatch(_SUBMODULES[last], name))
    return not outer or last == "numpy"


def declared(name: str, dialect: Dialect | None) -> "Function | None":
    """The rows that bind the call. A library's function is not the notation's namesake."""
    function = framework_functions().get(name)
    if function and function.dialects == {"notation"} and dialect != "notation":
        return None if find(name, dialect) else function
    return function


def has(name: str, dialect: Dialect | None) -> bool:
    return find(name, dialect) is not None or name in framework_functions()


def takes_array(name: str) -> bool:
    """Whether the function's first argument is one."""
    if name in framework_functions():
        return True
    function = find(name, None) or find(name, "torch") or find(name, "numpy")
    return function is not None and list(signature(function).parameters)[1] == "x"


def nearest(name: str) -> tuple[str, str] | None:
    """A name and its parameters, if this name is a slip for it."""
    known = [*framework_functions(), *(other.removeprefix("notation:") for other in ROWS)]
    for close in get_close_matches(name[:100], [k for k in known if ":" not in k], 1, 0.8):
        if close in framework_functions():
            return close, str(framework_functions()[close].likeliest(None).signature)
        return close, usage(ROWS.get(close) or ROWS[f"notation:{close}"])
    return None


def usage(function: Row) -> str:
    parameters = list(signature(function).parameters.values())[1:]
    bare = (parameter.replace(annotation=Parameter.empty) for parameter in parameters)
    return f"({', '.join(map(str, bare))})"


_signature = cache(signature)


def apply(
    name: str, function: Row, work: Work, given: Sequence[object], keywords: Mapping[str, object]
) -> Any:
    declared = _signature(function)

    def parameter(word: str) -> str:
        meant = (p for p in declared.parameters if word in _KEYWORDS.get(p, "").split())
        return word if word in declared.parameters else next(meant, word)

    try:
        bound = declared.bind(work, *given, **{parameter(word): v for word, v in keywords.items()})
    except TypeError as error:
        raise InputError(f"{error}; write {name}{usage(function)}") from None
    return function(*bound.args, **bound.kwargs)


def dtype_named(text: str, dialect: Dialect | None = None) -> np.dtype[Any] | None:
    """The dtype that is written or printed so: `torch.float32`, `bf16`, `dtype('int8')`."""
    said = re.sub(r"^dtype[(=]['\"]?|['\"]?\)$|^<class '|'>$", "", text.strip()[:100].lower())
    module, _, name = said.rpartition(".")
    if not re.fullmatch(r"[\w.]*", module):
        return None
    if module == "torch" or dialect == "torch":
        name = _TORCH_DTYPES.get(name, name)
    if (short := re.fullmatch(r"([a-z]+)(\d+)", name)) and short[1] in _LETTERS:
        name = _LETTERS[short[1]] + short[2]
    return NUMPY.get(_DTYPES.get(name, name))


def dtype_of(value: object, default: str | np.dtype[Any] | None = None) -> np.dtype[Any]:
    match default if value is None else value:
        case Tensor(dtype=dtype) | (np.dtype() as dtype):
            return dtype
        case str(text):
            if (named := NUMPY[text] if text in NUMPY else dtype_named(text)) is None:
                raise BadValue(unknown("dtype", text.rpartition(".")[2], NUMPY), text)
            return named
    raise InputError(f"expected a dtype here, such as float32, not {described(value)}")
