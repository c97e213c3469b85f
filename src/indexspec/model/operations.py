"""The table of operations. Notation, properties, diagnosis and `watch` know them only from here."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

# These need only x, a key, a value, an axis and sizes, which is all that a bridge can be sent.
PlainOp = Literal[
    "getitem",
    "setitem",
    "take",
    "put",
    "take_along_axis",
    "put_along_axis",
    "gather_nd",
    "scatter_nd",
    "nonzero",
    "masked_select",
    "masked_fill",
    "masked_scatter",
    "tile",
    "repeat",
    "roll",
    "one_hot",
    "one_hot_select",
    "one_hot_map",
    "oindex",
    "oindex_set",
    "vindex",
    "vindex_set",
]
# A name in `OPERATIONS`.
Op = str

# "accumulate" adds once for each occurrence of a position; "augment" is `x[key] += value`.
PlainCombine = Literal["replace", "accumulate", "augment"]
Combine = Literal[PlainCombine, "multiply", "min", "max", "mean"]
# These join every value that is sent to a position.
REDUCTIONS: tuple[Combine, ...] = ("accumulate", "multiply", "min", "max", "mean")
# The methods of `x.at[key]` that write.
METHODS: dict[Combine, str] = {combine: combine for combine in get_args(Combine)}
METHODS |= {"replace": "set", "accumulate": "add"}

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "@": operator.matmul,
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
LOGIC = ("&", "|", "^")

# What becomes of an index that is out of range.
BoundsMode = Literal["clamp", "fill", "drop", "wrap", "clip"]
# With "first-lanes" nothing broadcasts: of a longer x or value, only what the index covers is used.
Mode = Literal[BoundsMode, "first-lanes"]
FIRST_LANES: Mode = "first-lanes"

# What `Case.key` holds. `model.keys` says what each means against a shape.
Index = Literal[
    "key",  # the entries between square brackets
    "positions",  # on one axis
    "lanes",  # for each lane along an axis, positions of its own
    "coordinates",  # along its first axis, a position on each of the first axes of x
    "mask",  # which broadcasts
    "counts",  # one for each position on an axis
    "rows",  # positions on the first axis
    "kept",  # a truth value for each position on an axis
    "dropped",  # positions on one axis, which the result lacks
    "starts",  # a 0-d array for each axis
    "vectors",  # along its last axis, where a window starts
    "arrays",  # more arrays like x
]
_INDEX_NAMES = {"mask": "mask", "kept": "mask", "counts": "repeats", "starts": "starts"}

Setting = int | str | tuple[int, ...] | None
Settings = tuple[tuple[str, Setting], ...]
REQUIRED: Any = ...


@dataclass(frozen=True)
class Parameter:
    """An argument that is no operand. `Case.settings` holds its value."""

    name: str
    # "each" has a number for each axis of x.
    kind: Literal["number", "numbers", "axis", "axes", "each", "word", "dtype"] = "number"
    default: Setting = REQUIRED
    words: tuple[str, ...] = ()

    @property
    def is_several(self) -> bool:
        return self.kind in ("numbers", "axes", "each")


@dataclass(frozen=True)
class Operation:
    name: Op
    index: Index | None = None
    # What `Case.sizes` holds. A depth and a shift are one number.
    sizes: Literal["reps", "shape", "axes", "depth", "shift"] | None = None
    options: tuple[Literal["axis", "mode", "accumulate"], ...] = ()  # which may be left out
    read: Op | None = None  # for a write: the read that selects what it writes
    moves: bool = True  # whether its result is elements of x, and not computed from them
    indexer: str = ""  # the attribute of x that takes the key, if not x itself
    parameters: tuple[Parameter, ...] = ()
    # A supporting step is not under test, and only gives a program something to work on.
    role: Literal["indexes", "views", "rearranges", "supports"] = "indexes"
    has_value: bool = False
    index_first: bool = False  # whether the index stands before x among its arguments
    # How the notation writes it, if not as a function. Such a step has no name in a spelling.
    form: str = ""

    @property
    def brackets(self) -> bool:
        return self.index == "key"

    @property
    def labels(self) -> bool:
        """Whether x itself holds positions."""
        return self.sizes == "depth"

    @property
    def has_one_size(self) -> bool:
        return self.sizes in ("depth", "shift")

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        """The names of its function's arguments in the notation."""
        index = [_INDEX_NAMES.get(self.index, "indices")] if self.index else []
        operands = [*index, "x"] if self.index_first else ["x", *index]
        if self.index == "arrays":
            operands = ["arrays"]
        numbers = filter(None, ["value" if self.has_value else None, self.sizes])
        return (*operands, *numbers, *(p.name for p in self.parameters), *self.options)

    def settings(self, **given: Setting) -> Settings:
        """With the defaults filled in."""
        return tuple([(p.name, given.get(p.name, p.default)) for p in self.parameters])

    def written(self, name: Op, accumulates: bool = True, **changes: Any) -> "Operation":
        options = (*self.options, "accumulate") if accumulates else self.options
        changes |= {"name": name, "options": options, "has_value": True, "role": "indexes"}
        return replace(self, read=self.name, **changes)


def _view(name: Op, *parameters: Parameter, **fields: Any) -> Operation:
    return Operation(name, parameters=parameters, role="views", **fields)


def _move(name: Op, *parameters: Parameter, **fields: Any) -> Operation:
    return Operation(name, parameters=parameters, role="rearranges", **fields)


def _support(name: Op, form: str, *parameters: Parameter, **fields: Any) -> Operation:
    return Operation(name, parameters=parameters, role="supports", moves=False, form=form, **fields)


_AXIS: Any = {"options": ("axis",)}
_PART, _SIZE, _DTYPE = Parameter("part"), Parameter("size"), Parameter("dtype", "dtype")
_LENGTHS, _DIAGONAL = Parameter("lengths", "each"), Parameter("k", default=0)
_BORDERS = ("constant", "edge", "reflect", "symmetric", "wrap")
_DIMENSION_NUMBERS = (
    Parameter("window_axes", "numbers"),
    Parameter("collapsed", "axes"),
    Parameter("start_axes", "axes"),
    Parameter("batch_axes", "axes", ()),
    Parameter("index_batch_axes", "numbers", ()),
)

_TABLE = (
    GETITEM := Operation("getitem", "key"),
    SETITEM := GETITEM.written("setitem"),
    _take := Operation("take", "positions", options=("axis", "mode")),
    _take.written("put"),
    _along := Operation("take_along_axis", "lanes", options=("axis", "mode")),
    _along.written("put_along_axis"),
    _gather := Operation("gather_nd", "coordinates"),
    _gather.written("scatter_nd"),
    Operation("nonzero", moves=False),
    _masked := Operation("masked_select", "mask"),
    _masked.written("masked_fill", accumulates=False),
    _masked.written("masked_scatter", accumulates=False),
    Operation("tile", sizes="reps"),
    Operation("repeat", "counts", **_AXIS),
    Operation("roll", sizes="shift", **_AXIS),
    Operation("one_hot", sizes="depth", moves=False),
    Operation("one_hot_select", "rows", moves=False),
    Operation("one_hot_map", sizes="depth", moves=False),
    _outer := Operation("oindex", "key", indexer="oindex"),
    _outer.written("oindex_set"),
    _paired := Operation("vindex", "key", indexer="vindex"),
    _paired.written("vindex_set"),
    # Views
    _view("select", Parameter("index"), **_AXIS),
    _view("narrow", Parameter("start"), Parameter("length"), **_AXIS),
    _view("split", Parameter("lengths", "numbers"), _PART, **_AXIS),
    _view("unbind", _PART, **_AXIS),
    _view("transpose", sizes="axes", form="{x}.transpose({sizes})"),
    _view("swapaxes", Parameter("axis1", "axis"), Parameter("axis2", "axis")),
    _view("moveaxis", Parameter("source", "axis"), Parameter("destination", "axis")),
    _view("squeeze", **_AXIS),
    _view("expand_dims", **_AXIS),
    _view("reshape", sizes="shape", form="{x}.reshape({sizes})"),
    _view("reshape_view", sizes="shape"),
    _view("broadcast_to", sizes="shape", form="{x}.broadcast_to({sizes})"),
    _view("bitcast", _DTYPE, moves=False),
    _diagonal := _view(
        "diagonal",
        Parameter("offset", default=0),
        Parameter("axis1", "axis", 0),
        Parameter("axis2", "axis", 1),
    ),
    _diagonal.written("diagonal_scatter", accumulates=False),
    _view("windows", _SIZE, Parameter("step", default=1), **_AXIS),
    _strided := _view(
        "as_strided",
        Parameter("shape", "numbers"),
        Parameter("strides", "numbers"),
        Parameter("offset", default=None),
    ),
    _strided.written("as_strided_scatter", accumulates=False),
    # Moves and joins
    _move("copy", form="{x}.copy()"),
    _move("flip", form="{x}.flip({axis})", **_AXIS),
    _move("flip_axes", Parameter("axes", "axes")),
    _move("roll_axes", Parameter("shifts", "numbers"), Parameter("axes", "axes")),
    _move("concatenate", index="arrays", **_AXIS),
    _move("stack", index="arrays", **_AXIS),
    _move(
        "pad",
        Parameter("before", "each"),
        Parameter("after", "each"),
        Parameter("border", "word", "constant", _BORDERS),
        Parameter("fill", default=0),
    ),
    _move("where", index="mask", has_value=True, index_first=True),
    Operation("choose", "rows", options=("mode",), index_first=True),
    Operation("compress", "kept", index_first=True, **_AXIS),
    Operation("delete", "dropped", **_AXIS),
    _move("tril", _DIAGONAL),
    _move("triu", _DIAGONAL),
    # Slices at run time, and the general gather and scatter
    _dynamic := Operation("dynamic_slice", "starts", parameters=(_LENGTHS,)),
    _dynamic.written("dynamic_update_slice", accumulates=False, parameters=()),
    _general := Operation(
        "gather_windows", "vectors", options=("mode",), parameters=(_LENGTHS, *_DIMENSION_NUMBERS)
    ),
    _general.written("scatter_windows", parameters=_DIMENSION_NUMBERS),
    Operation("nonzero_sized", moves=False, parameters=(_SIZE, Parameter("fill", default=0))),
    APPLY := Operation(
        "apply_at",
        "key",
        moves=False,
        parameters=(Parameter("function", "word", words=("negative", "square")),),
    ),
    # Supporting steps
    *(_support(symbol, f"{{x}} {symbol} {{value}}", has_value=True) for symbol in OPERATORS),
    _support("invert", "~{x}"),
    _support("astype", "{x}.astype({dtype})", _DTYPE),
    _support("zeros_like", "zeros_like({x})"),
    _support(
        "iota",
        "iota({x}, {start}, {stop}, {step}, {dtype})",
        *map(Parameter, ("start", "stop", "step")),
        replace(_DTYPE, default=None),
    ),
    *(
        _support(name, f"{name}({{x}}, axis={{axis}})", **_AXIS)
        for name in ("sum", "cumsum", "amax", "argmax", "sort", "argsort")
    ),
    _support("topk", "topk({x}, {k}, axis={axis})[0]", Parameter("k"), **_AXIS),
    _support("argtopk", "topk({x}, {k}, axis={axis})[1]", Parameter("k"), **_AXIS),
    Operation("program", moves=False),
)
OPERATIONS: dict[str, Operation] = {operation.name: operation for operation in _TABLE}
OPS: tuple[Op, ...] = tuple(OPERATIONS)
# The read and the write by a key, for plain brackets ("") and for each indexer.
KEYED = {op.indexer: (op.read, op.name) for op in _TABLE if op.brackets and op.read}
INDEXERS = tuple(filter(None, KEYED))
