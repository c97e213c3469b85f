"""A program in the making: its main call, and the steps that can stand before and after that."""

from math import prod
from typing import Any

from msgspec.structs import replace

from indexspec.corpus.build import data
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import (
    SOURCE,
    Array,
    Case,
    Count,
    Distinct,
    Drawn,
    Made,
    Ref,
    Shape,
    Slice,
    Step,
)
from indexspec.model.dtypes import KINDS
from indexspec.model.keys import WHOLE
from indexspec.model.programs import Builder

MOST_STEPS = 4
# Below this, the numbers that count through an array soon pass what arithmetic is defined on.
_ROOMY_BITS = 24


class Draft:
    def __init__(self, call: Case, selected: Shape, traits: Traits, dice: Dice) -> None:
        self.traits, self.dice = traits, dice
        self.computes = KINDS[call.x.dtype] in "iuf"
        self._narrow = data.exact_bits(call.x.dtype) < _ROOMY_BITS
        if self.computes and call.combine in ("replace", "augment"):
            call = self._with_small_numbers(call)
        self.call, self.selected = call, selected
        self.result = call.x.shape if call.writes else selected
        self.builder = Builder(call.x)

    def _with_small_numbers(self, call: Case) -> Case:
        seed, value = self.traits.seed, call.value
        x = replace(call.x, values=Distinct(1, 31, seed) if self._narrow else Count(1 + seed % 9))
        if isinstance(value, Array):
            recipe = Distinct(31, 45, seed) if self._narrow else Count(1000 + seed % 9)
            value = replace(value, values=(31 + seed % 9,) if value.place == "python" else recipe)
        return call.changed(x=x, value=value)

    @property
    def room(self) -> int:
        return MOST_STEPS - len(self.builder.steps)

    def step(self, op: Any, x: Ref, **fields: Any) -> Made:
        return self.builder.add(Step(op, x, **fields))

    def read(self, x: Ref, *key: Any) -> Made:
        entries = tuple(self.builder.given(e) if isinstance(e, Array) else e for e in key)
        return self.step("getitem", x, key=entries)

    def main(self, x: Ref = SOURCE, in_place: bool = False, **made: Ref) -> Ref:
        """The main call, perhaps with an earlier `index` or `value`. In place, it gives x."""
        stands = {id(self.call.x): x, id(self.call.value): made.get("value")}
        stands[id(self.index)] = made.get("index")
        in_place = in_place and self.call.writes and bool(self.call.x.shape)
        result = self.builder.call(self.call, in_place, lambda array: stands.get(id(array)))
        return x if in_place else result

    @property
    def index(self) -> Array | None:
        return next((entry for entry in self.call.key if isinstance(entry, Array)), None)

    def overwrite(self, target: Ref, shape: Shape) -> None:
        """Change all of an array, or its first or last row."""
        exact = (self.call.writes or target == SOURCE) and self.call.x.dtype != "bool"
        key = self.dice.pick([("...",), ("...",), (WHOLE,), (0,), (Slice(-1),)]) if shape else ()
        value: Ref | int = True if self.call.x.dtype == "bool" else 7
        if exact and key in (("...",), (WHOLE,)) and self.dice.below(2):
            others = Array(self.call.x.dtype, shape, Distinct(2, 15, self.traits.seed))
            value = self.builder.given(others, is_value=True)
        combine = "augment" if self.computes and not self.dice.below(3) else "replace"
        self.step("setitem", target, key=key, value=value, combine=combine, in_place=True)

    def alike(self, kind: str, x: Ref, shape: Shape) -> Ref:
        """Add a step of this kind that keeps the shape, and return its result."""
        if kind in ("scale", "sum") and self.computes:
            scales = not self._narrow and self.dice.below(3)
            return self.step("*", x, value=3) if scales else self.step("+", x, value=1)
        if kind != "copy" and shape:
            return self.step("flip", x, axis=self.dice.below(len(shape)))
        return self.step("copy", x)

    def after(self, x: Ref, shape: Shape, kind: str | None = None) -> Ref:
        """Add a step on x if one is asked for and there is room. Returns its result, or x."""
        kind = self.traits.after if kind is None else kind
        if not (kind and self.room):
            return x
        axis = self.dice.below(len(shape))
        skipped = (WHOLE,) * axis
        match kind if shape and 0 not in shape else "newaxis":
            case "reshape":
                return self.step("reshape", x, sizes=self.dice.pick(((-1,), (shape[-1], -1))))
            case "transpose" if len(shape) > 1:
                return self.step("transpose", x, sizes=self._order(len(shape)))
            case "slice" | "transpose":
                parts = Slice(1), Slice(None, -1), Slice(None, None, 2), Slice(1, None, 2)
                return self.read(x, *skipped, self.dice.pick(parts))
            case "row":
                return self.read(x, *skipped, self.dice.pick((0, -1, shape[axis] // 2)))
            case "gather":
                return self.read(x, *skipped, self._positions(3, shape[axis]))
            case "newaxis":
                return self.read(x, *self.dice.pick(((None,), ("...", None), (*skipped, None))))
            case "broadcast":
                return self.step("broadcast_to", x, sizes=(2, *(n if n > 1 else 3 for n in shape)))
            case "sum" if self.computes and not self._narrow:
                return self.step("+", x, value=x)
        return self.alike(kind, x, shape)

    def before(self, kinds: list[str]) -> Ref:
        """Start the program, with an x that these steps turn into the main call's."""
        shape, steps = self.call.x.shape, []
        for kind in reversed(kinds):
            shape, make = self._undone(kind, shape)
            steps.append(make)
        self.builder = Builder(replace(self.call.x, shape=shape))
        made: Ref = SOURCE
        for make in reversed(steps):
            made = make(made)
        return made

    def _undone(self, kind: str, shape: Shape) -> tuple[Shape, Any]:
        """The shape from which a step of this kind gives `shape`, and that step."""
        axis = self.dice.below(len(shape))
        left, right, skipped = shape[:axis], shape[axis + 1 :], (WHOLE,) * axis
        match kind if shape and 0 not in shape else "copy":
            case "reshape":
                sizes = self.dice.pick((shape, (*left, -1, *right)))
                return self._regrouped(shape), lambda x: self.step("reshape", x, sizes=sizes)
            case "transpose" if len(shape) > 1:
                order = self._order(len(shape))
                stored = tuple(shape[order.index(n)] for n in range(len(shape)))
                return stored, lambda x: self.step("transpose", x, sizes=order)
            case "slice" | "transpose":
                part, length = self.dice.pick(
                    [
                        (Slice(1), shape[axis] + 1),
                        (Slice(2, -1), shape[axis] + 3),
                        (Slice(None, -2), shape[axis] + 2),
                        (Slice(1, None, 2), 2 * shape[axis] + 1),
                    ]
                )
                return (*left, length, *right), lambda x: self.read(x, *skipped, part)
            case "broadcast":
                stored = (*left, 1, *right) if axis or self.dice.below(2) else right
                return stored, lambda x: self.step("broadcast_to", x, sizes=shape)
            case "newaxis" if 1 in shape:
                at = shape.index(1)
                return shape[:at] + shape[at + 1 :], lambda x: self.read(x, *[WHOLE] * at, None)
            case "row" | "newaxis":
                row = self.dice.pick((0, 1, -1))
                return (*left, 3, *shape[axis:]), lambda x: self.read(x, *skipped, row)
            case "gather":
                index = self._positions(shape[axis], shape[axis] + 1)
                return (*left, shape[axis] + 1, *right), lambda x: self.read(x, *skipped, index)
        return shape, lambda x: self.alike(kind, x, shape)

    def _regrouped(self, shape: Shape) -> Shape:
        size = prod(shape)
        if len(shape) > 1:
            return self.dice.pick(((size,), shape[::-1], (shape[0] * shape[1], *shape[2:])))
        rows = next((n for n in (4, 3, 2) if size > n and not size % n), 1)
        return rows, size // rows

    def _order(self, rank: int) -> tuple[int, ...]:
        order = list(range(rank))
        first = self.dice.below(rank - 1)
        order.append(order.pop(first))
        return tuple(order)

    def _positions(self, count: int, length: int) -> Array:
        return Array("int64", (count,), Drawn(-length, length, self.dice.below(99)))
