"""Views, moves and joins. Each is drawn for a given x, so that a program can use it too."""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

from indexspec.corpus.build import data
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Array, Case, Coins, Drawn, Entry, Layout, Shape, one_call
from indexspec.model.contents import python
from indexspec.model.dtypes import KINDS, NUMPY, DType
from indexspec.model.operations import OPERATIONS, Op


class Drawing(NamedTuple):
    """What a call is drawn for. With a `stray` trait, it is drawn to leave its bounds."""

    op: Op
    x: Array
    axis: int  # counted from the first, and 0 if x has none
    traits: Traits
    dice: Dice

    @property
    def rank(self) -> int:
        return len(self.x.shape)

    @property
    def length(self) -> int:
        return self.x.shape[self.axis] if self.rank else 1

    def named(self, axis: int, rank: int | None = None) -> int:
        """The axis, at times counted from the end."""
        return axis - ((rank or self.rank) or 1) if self.dice.below(3) == 0 else axis

    def other_axis(self) -> int:
        return (self.axis + 1 + self.dice.below(max(self.rank - 1, 1))) % max(self.rank, 1)

    def within(self, most: int) -> int:
        """From 0 to `most`, with the ends likelier."""
        return self.dice.pick((0, most, *[self.dice.below(most + 1)] * 3))

    def like_x(self, shape: Shape, number: int = 0) -> Array:
        """Another array of the dtype of x, with other values."""
        level = "negative" if self.traits.data == "count" else self.traits.data
        values = data.held(self.x.dtype, level, self.traits.seed + 17 * number + 5)
        layout: Layout = self.traits.value_layout if number % 2 == 0 else "contiguous"
        return Array(self.x.dtype, shape, values, layout)

    def call(self, *key: Entry, **fields: Any) -> Case:
        operation = OPERATIONS[self.op]
        names = [parameter.name for parameter in operation.parameters if parameter.name in fields]
        settings = operation.settings(**{name: fields.pop(name) for name in names})
        return one_call(self.op, self.x, key, settings=settings, **fields)

    def on_axis(self, *key: Entry, **fields: Any) -> Case:
        return self.call(*key, axis=self.named(self.axis), **fields)


def _select(d: Drawing) -> Case:
    index = d.within(max(d.length - 1, 0)) - d.dice.pick((0, 0, d.length))
    return d.on_axis(index=d.dice.pick((d.length, -d.length - 1)) if d.traits.stray else index)


def _narrow(d: Drawing) -> Case:
    length = d.dice.pick((d.within(d.length), 1 + d.dice.below(d.length) if d.length else 0))
    start = d.within(d.length - length)
    if d.traits.stray:
        start = d.dice.pick((d.length - length + 1, -d.length - 1))
    elif start < d.length and d.dice.below(4) == 0:
        start -= d.length
    return d.on_axis(start=start, length=length)


def _split(d: Drawing) -> Case:
    if d.dice.below(2):
        size = max(-(-d.length // (1 + d.dice.below(4))), 1)
        cuts = list(range(size, d.length, size))
    else:
        cuts = sorted(d.within(d.length) for _ in range(d.dice.below(4)))
    end = d.length + d.dice.pick((1, -1)) if d.traits.stray else d.length
    lengths = tuple(stop - start for start, stop in zip([0, *cuts], [*cuts, end], strict=True))
    return d.on_axis(lengths=lengths, part=d.within(len(lengths) - 1))


def _unbind(d: Drawing) -> Case:
    """It makes an array for each position, so a long axis gives way to the shortest."""
    axis = d.axis if d.length < 50 else d.x.shape.index(min(d.x.shape))
    d = d._replace(axis=axis)
    if d.length >= 50:
        return _select(d._replace(op="select"))
    return d.on_axis(part=d.within(max(d.length - 1, 0)))


def _transpose(d: Drawing) -> Case:
    order = d.dice.shuffled(range(d.rank))
    if d.traits.stray and order:
        order[0] = order[-1] if d.rank > 1 else 1
    return d.call(sizes=tuple(map(d.named, order)))


def _two_axes(d: Drawing) -> Case:
    first, second = (parameter.name for parameter in OPERATIONS[d.op].parameters)
    other = d.rank + 1 if d.traits.stray else d.dice.pick((d.axis, *[d.other_axis()] * 6))
    return d.call(**{first: d.named(d.axis), second: d.named(other)})


def _squeeze(d: Drawing) -> Case:
    ones = [axis for axis, length in enumerate(d.x.shape) if length == 1]
    axis = d.dice.pick(ones) if ones and not d.traits.stray else d.axis
    is_named = d.traits.stray or (ones and d.dice.below(3))
    return d.call(axis=d.named(axis) if is_named else None)


def _expand_dims(d: Drawing) -> Case:
    axis = d.rank + 1 if d.traits.stray else d.named(d.within(d.rank), d.rank + 1)
    return d.call(axis=axis)


def _reshape(d: Drawing) -> Case:
    shape, size = d.x.shape, d.x.size
    factor = d.dice.pick([n for n in (1, 2, 3, 4) if not d.length % n])
    before, after = shape[: d.axis], shape[d.axis + 1 :]
    sizes = list(
        d.dice.pick(
            [
                (size,),
                shape[::-1],
                (*before, factor, d.length // factor, *after),
                (*before, d.length * prod(after)),
                (prod(before), *shape[d.axis :]),
            ]
        )
    )
    if sizes and size and d.dice.below(2):
        sizes[d.dice.below(len(sizes))] = -1
    return d.call(sizes=(size + 1, -1) if d.traits.stray else tuple(sizes))


def _broadcast_to(d: Drawing) -> Case:
    most = 3 if d.x.size < 5000 else 1
    shape = [d.dice.pick((1, 2, most)) if length == 1 else length for length in d.x.shape]
    if d.traits.stray and shape:
        shape[d.axis] = d.length + 1
    return d.call(sizes=(*d.dice.pick(((), (2,), (1,), (most, 2))), *shape))


def _bitcast(d: Drawing) -> Case:
    size = NUMPY[d.x.dtype].itemsize
    last = size * d.x.shape[-1] if d.rank else size
    fitting = [
        n for n in _BITS if not last % NUMPY[n].itemsize and (d.rank or last == NUMPY[n].itemsize)
    ]
    same = [name for name in fitting if NUMPY[name].itemsize == size and name != d.x.dtype]
    return d.call(dtype=d.dice.pick([*same * 3, *fitting] or [d.x.dtype]))


def _diagonal(d: Drawing) -> Case:
    other = d.axis if d.traits.stray == "end" else d.other_axis()
    lengths = (d.x.shape[d.axis], d.x.shape[other]) if d.rank else (1, 1)
    offset = d.dice.pick((0, 0, d.within(lengths[1]), -d.within(lengths[0]), 1, -1))
    if d.traits.stray:
        offset = d.dice.pick((lengths[1] + 2, -lengths[0] - 1))
    drawn, default = (d.named(d.axis), d.named(other)), (0, 1)
    axes = d.dice.pick([drawn, drawn] if d.traits.stray else [drawn, drawn, default])
    settings = {"offset": offset, "axis1": axes[0], "axis2": axes[1]}
    if d.op == "diagonal" or d.rank < 2:
        return d.call(**settings, value=None if d.op == "diagonal" else d.like_x(()))
    rows, columns = (d.x.shape[axis] for axis in axes)
    length = max(min(rows - max(-offset, 0), columns - max(offset, 0)), 0)
    others = [n for axis, n in enumerate(d.x.shape) if axis not in [a % d.rank for a in axes]]
    is_number = d.traits.value_form == "scalar" and d.x.dtype not in _NO_NUMBERS
    return d.call(**settings, value=python(1) if is_number else d.like_x((*others, length)))


def _windows(d: Drawing) -> Case:
    size = min(d.dice.pick((1, 2, 2, 3, d.within(min(d.length, 9)))), d.length)
    step = d.dice.pick((1, 1, size, size + 1, size + 2, d.length + 1)) or 1
    if d.traits.stray:
        size, step = d.dice.pick(((d.length + 1, 1), (size, 0), (-1, 1)))
    return d.on_axis(size=size, step=step)


def _as_strided(d: Drawing) -> Case:
    """Each axis takes some of the room that the earlier ones leave. A write's do not overlap."""
    is_write, offset = d.op == "as_strided_scatter", None
    room, span = max(d.x.size - 1, 0), 1
    if d.x.layout == "contiguous" and d.dice.below(2):
        room -= (offset := d.dice.below(room // 3 + 1))
    axes = []
    for _ in range(d.dice.pick((1, 1, 2, 2, 3))):
        stride = (
            span + d.dice.below(3) if is_write else d.dice.pick((0, 1, 1, 2, 3, span, span + 1))
        )
        length = min(room // stride + 1 if stride else 3, d.dice.pick((2, 3, 4, d.x.size // span)))
        length = max(length, 1) if d.x.size else 0
        room, span = room - max(length - 1, 0) * stride, span + max(length - 1, 0) * stride
        axes.append((length, stride))
    shape, strides = zip(*d.dice.shuffled(axes), strict=True)
    value = d.like_x(shape) if is_write else None
    return d.call(shape=shape, strides=strides, offset=offset, value=value)


def _several_axes(d: Drawing) -> Case:
    axes = d.dice.shuffled(range(d.rank))[: d.dice.pick((2, 2, 3, d.rank))]
    if d.traits.stray or not axes:
        axes += axes[:1] or [0]
    named = tuple(map(d.named, axes))
    if d.op == "flip_axes":
        return d.call(axes=named)
    return d.call(shifts=tuple(d.dice.below(15) - 7 for _ in axes), axes=named)


def _join(d: Drawing) -> Case:
    shapes = []
    for _ in range(d.dice.pick((0, 1, 1, 1, 2, 2, 4, 9) if d.x.size < 500 else (1, 2))):
        shape = list(d.x.shape)
        if d.op == "concatenate" and shape:
            shape[d.axis] = d.dice.pick((d.length, d.length, 1, 2, 3, 0))
        shapes.append(tuple(shape))
    if d.traits.stray:
        shapes.append(d.dice.pick((tuple(n + 1 for n in d.x.shape), (1, *d.x.shape))))
    others = [d.like_x(shape, number) for number, shape in enumerate(shapes)]
    if d.op == "stack":
        return d.call(*others, axis=d.named(d.within(d.rank), d.rank + 1))
    return d.on_axis(*others)


def _pad(d: Drawing) -> Case:
    border = d.dice.pick(("constant", "constant", "edge", "reflect", "symmetric", "wrap"))
    first = max(d.dice.pick((0, 1, 1, 2, d.rank - 1)), d.rank - 3)

    def width(axis: int) -> int:
        length = d.x.shape[axis]
        if axis < min(first, d.rank - 1) or (border != "constant" and not length):
            return 0
        if d.traits.stray and axis == d.rank - 1:
            return -d.dice.below(length // 2 + 1) if border == "constant" else length + d.within(5)
        return d.within(min(max(length - 1, 1 if border == "constant" else 0), 4))

    before, after = (tuple(map(width, range(d.rank))) for _ in range(2))
    fill = d.dice.pick((0, 1, 1 if d.x.dtype == "bool" else 7)) if border == "constant" else 0
    return d.call(before=before, after=after, border=border, fill=fill)


def _broadcasting(d: Drawing, shape: Shape) -> Shape:
    """One that broadcasts with this shape."""
    ones = tuple(d.dice.pick((1, length)) for length in shape)
    wider = (2, *shape) if prod(shape) < 5000 else shape
    return d.dice.pick((shape, shape, shape, ones, shape[1:], wider))


def _where(d: Drawing) -> Case:
    shape = (*d.x.shape[:-1], d.x.shape[-1] + 2) if d.traits.stray and d.rank else d.x.shape
    mask = Array("bool", _broadcasting(d, shape), Coins(50, d.traits.seed), d.traits.index_layout)
    if d.traits.value_form == "scalar" and d.x.dtype not in _NO_NUMBERS:
        return d.call(mask, value=python(0))
    return d.call(mask, value=d.like_x(_broadcasting(d, d.x.shape)))


def _positions(d: Drawing, shape: Shape, low: int, high: int) -> Array:
    low = max(low, 0) if KINDS[d.traits.index_dtype] == "u" else low
    values = Drawn(low, max(high, low + 1), d.traits.seed)
    return Array(d.traits.index_dtype, shape, values, d.traits.index_layout)


def _choose(d: Drawing) -> Case:
    count, mode = d.x.shape[0] if d.rank else 1, d.dice.pick((None, "clip", "wrap"))
    beyond = 3 if d.traits.stray or (mode and d.dice.below(2)) else 0
    return d.call(
        _positions(d, _broadcasting(d, d.x.shape[1:]), -beyond, count + beyond), mode=mode
    )


def _compress(d: Drawing) -> Case:
    is_flat = d.dice.below(4) == 0
    length = d.x.size if is_flat else d.length
    length = length + 2 if d.traits.stray else d.dice.pick((length, length, d.within(length)))
    mask = Array("bool", (length,), Coins(60, d.traits.seed), d.traits.index_layout)
    return d.call(mask) if is_flat else d.on_axis(mask)


def _delete(d: Drawing) -> Case:
    is_flat = d.dice.below(4) == 0
    length = d.x.size if is_flat else d.length
    shape = d.dice.pick(((), (1,), (2,), (3,), (min(length, 40),), (0,))) if length else (0,)
    index: Entry = _positions(d, shape, d.dice.pick((0, -length)), length)
    if d.traits.stray:
        index = _positions(d, shape or (2,), *d.dice.pick(((length, 0), (-length - 1, -length))))
    elif not shape and d.dice.below(2):
        index = d.dice.below(2 * length) - length
    return d.call(index) if is_flat else d.on_axis(index)


def _triangle(d: Drawing) -> Case:
    far = max(d.x.shape, default=0) + 1
    return d.call(k=d.dice.pick((far, -far, 2**30) if d.traits.stray else (0, 0, 1, -1, 2, -2)))


_BITS: tuple[DType, ...] = (
    "uint8",
    "int8",
    "int16",
    "float16",
    "int32",
    "float32",
    "int64",
    "float64",
)
# A Python integer is of a higher kind than the first, and would be converted to the others.
_NO_NUMBERS = [name for name in NUMPY if KINDS[name] == "b" or name.startswith("float8")]

Drawer = Callable[[Drawing], Case]
DRAWERS: dict[Op, Drawer] = {
    "select": _select,
    "narrow": _narrow,
    "split": _split,
    "unbind": _unbind,
    "transpose": _transpose,
    "swapaxes": _two_axes,
    "moveaxis": _two_axes,
    "squeeze": _squeeze,
    "expand_dims": _expand_dims,
    "reshape": _reshape,
    "reshape_view": _reshape,
    "broadcast_to": _broadcast_to,
    "bitcast": _bitcast,
    "diagonal": _diagonal,
    "diagonal_scatter": _diagonal,
    "windows": _windows,
    "as_strided": _as_strided,
    "as_strided_scatter": _as_strided,
    "copy": Drawing.call,
    "flip": lambda d: d.call(axis=d.rank + 1) if d.traits.stray else d.on_axis(),
    "flip_axes": _several_axes,
    "roll_axes": _several_axes,
    "concatenate": _join,
    "stack": _join,
    "pad": _pad,
    "where": _where,
    "choose": _choose,
    "compress": _compress,
    "delete": _delete,
    "tril": _triangle,
    "triu": _triangle,
}
