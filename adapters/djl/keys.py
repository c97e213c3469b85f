"""A key in DJL's two notations: the NDIndex string, and the NDIndex builders."""

from collections.abc import Callable, Iterable, Sequence

from indexspec.adapters.djl.script import Constant, Expression, Invoke, numbers
from indexspec.model.case import Array, Entry, Slice, ViewOf
from indexspec.model.keys import WHOLE

NEW = Invoke("new NDIndex()", ())


def long(number: object) -> Constant:
    return Constant("long", str(number))


def string(key: Iterable[object]) -> Constant:
    """Each array is a `{}`, to be filled by an argument that follows."""
    return Constant("String", ", ".join(map(_item, key)))


def _item(entry: object) -> str:
    if isinstance(entry, Slice | slice):
        start, stop = ("" if part is None else part for part in (entry.start, entry.stop))
        return f"{start}:{stop}" if entry.step is None else f"{start}:{stop}:{entry.step}"
    if isinstance(entry, Array | ViewOf):
        return "{}"
    return "null" if entry is None else "..." if entry is Ellipsis else str(entry)


def read(array: Expression, key: Sequence[object], *arguments: Expression) -> Expression:
    return array.call("get(String, Object...)", string(key), *arguments)


def from_string(key: Sequence[Entry], arguments: Sequence[Expression]) -> Expression:
    return Invoke("new NDIndex(String, Object...)", (string(key), *arguments))


def buildable(key: Sequence[Entry]) -> bool:
    """The builders have no new axis, open slice or integer array, and room for one ellipsis."""
    return key.count("...") < 2 and all(map(_buildable, key))


def _buildable(entry: Entry) -> bool:
    match entry:
        case Slice(start, stop, _):
            return entry == WHOLE or (start is not None and stop is not None)
        case Array(dtype):
            return dtype == "bool"
    return isinstance(entry, int | str)


def built(key: Sequence[Entry], arguments: Sequence[Expression]) -> Expression:
    index = NEW
    mask: Callable[[], Expression] = iter(arguments).__next__
    for entry in key:
        match entry:
            case int():
                index = index.call("addIndices(long...)", numbers("long...", (entry,)))
            case Slice(None, None, None):
                index = index.call("addAllDim()")
            case Slice(start, stop, None):
                index = index.call("addSliceDim(long, long)", long(start), long(stop))
            case Slice(start, stop, step):
                parts = map(long, (start, stop, step))
                index = index.call("addSliceDim(long, long, long)", *parts)
            case Array():
                index = index.call("addBooleanIndex(NDArray)", mask())
            case _:
                index = index.call("addEllipseDim()")
    return index
