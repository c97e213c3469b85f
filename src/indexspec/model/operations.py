"""The table of operations. Notation, properties, diagnosis and `watch` know them only from here."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

SingleOp = Literal[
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
Op = Literal[SingleOp, "program"]
OPS: tuple[Op, ...] = get_args(Op)

# "accumulate" adds once for each occurrence of a position; "augment" is `x[key] += value`.
PlainCombine = Literal["replace", "accumulate", "augment"]
Combine = Literal[PlainCombine, "multiply", "min", "max", "mean"]
# These join every value that is sent to a position.
REDUCTIONS: tuple[Combine, ...] = ("accumulate", "multiply", "min", "max", "mean")
# The methods of `x.at[key]` that write.
METHODS: dict[Combine, str] = {combine: combine for combine in get_args(Combine)}
METHODS |= {"replace": "set", "accumulate": "add"}
# The steps of a program that are not indexing: an element at a time, or moving them all.
Elementwise = Literal["+", "-", "*", "%", "<", ">", "=="]
Move = Literal["reshape", "transpose", "flip", "broadcast_to", "copy"]
MOVES: tuple[Move, ...] = get_args(Move)
ELEMENTWISE: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": operator.mod,
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
}
Mode = Literal["clamp", "fill", "drop", "wrap", "clip"]

# What `Case.key` holds. `model.keys` says what each means against a shape.
Index = Literal[
    "key",  # the entries between square brackets
    "positions",  # on one axis
    "lanes",  # for each lane along an axis, positions of its own
    "coordinates",  # along its first axis, a position on each of the first axes of x
    "mask",  # which broadcasts
    "counts",  # one for each position on an axis
    "rows",  # positions on the first axis
]


@dataclass(frozen=True)
class Operation:
    name: Op
    index: Index | None = None
    # What `Case.sizes` holds. "reps" has a number for each axis, and the others are one number.
    sizes: Literal["reps", "depth", "shift"] | None = None
    options: tuple[Literal["axis", "mode", "accumulate"], ...] = ()  # which may be left out
    read: Op | None = None  # for a write: the read that selects what it writes
    moves: bool = True  # whether its result is elements of x, and not computed from them
    indexer: str = ""  # the attribute of x that takes the key, if not x itself

    @property
    def brackets(self) -> bool:
        return self.index == "key"

    @property
    def labels(self) -> bool:
        """Whether x itself holds positions."""
        return self.sizes == "depth"

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of its function's arguments in the notation, after x."""
        index = self.index and {"mask": "mask", "counts": "repeats"}.get(self.index, "indices")
        return (*filter(None, [index, self.read and "value", self.sizes]), *self.options)

    def written(self, name: Op, accumulates: bool = True) -> "Operation":
        options = (*self.options, "accumulate") if accumulates else self.options
        return replace(self, name=name, read=self.name, options=options)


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
    Operation("repeat", "counts", options=("axis",)),
    Operation("roll", sizes="shift", options=("axis",)),
    Operation("one_hot", sizes="depth", moves=False),
    Operation("one_hot_select", "rows", moves=False),
    Operation("one_hot_map", sizes="depth", moves=False),
    _outer := Operation("oindex", "key", indexer="oindex"),
    _outer.written("oindex_set"),
    _paired := Operation("vindex", "key", indexer="vindex"),
    _paired.written("vindex_set"),
    Operation("program", moves=False),
)
OPERATIONS: dict[str, Operation] = {operation.name: operation for operation in _TABLE}
# The read and the write by a key, for plain brackets ("") and for each indexer.
KEYED = {op.indexer: (op.read, op.name) for op in _TABLE if op.brackets and op.read}
INDEXERS = tuple(filter(None, KEYED))
