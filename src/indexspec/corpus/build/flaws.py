"""Small changes that make a valid case one to refuse."""

from collections.abc import Callable
from typing import TypeVar, cast

from msgspec.structs import replace

from indexspec.corpus.build.traits import Dice
from indexspec.model.case import Array, Case, Count, Entry, Slice
from indexspec.model.contents import python
from indexspec.model.keys import width

E = TypeVar("E", Array, Slice)


def flawed(case: Case, flaw: str, dice: Dice) -> Case:
    rank = len(case.x.shape)
    match flaw:
        case "too-many":
            extra = dice.pick((0, Slice(), Array("int64", (1,), (0,))))
            spare = rank - sum(map(width, case.key))
            return case.changed(key=case.key + (extra,) * (spare + 1), tupled=False)
        case "two-ellipses":
            key = tuple(entry for entry in case.key if entry != "...")
            return case.changed(key=("...", *key, "..."), tupled=False)
        case "zero-step":
            return _changing(case, Slice, lambda s: replace(s, step=0), dice)
        case "float-bound":
            bound = dice.pick((Slice(1.0), Slice(None, 1.5), Slice(None, None, 1.0)))
            return _changing(case, Slice, lambda _: bound, dice)
        case "python-float":
            given = python(dice.pick((0.0, 0.5, [0.0], [0.0, 0.5])))
            return _changing(case, Array, lambda _: given, dice)
        case "float32" | "float64" | "float16" | "complex64" | "bool" | "uint8" | "int64":
            return _changing(case, Array, lambda a: replace(a, dtype=flaw, values=(0, 1, 0)), dice)
        case "longer" | "shorter" | "one-long" | "swapped" | "flattened" | "deeper":
            return _changing(case, Array, lambda a: _reshaped(a, flaw, dice), dice)
        case "value" if isinstance(case.value, Array):
            how = dice.pick(("longer", "shorter", "swapped", "flattened", "deeper", "doubled"))
            return case.changed(value=_reshaped(case.value, how, dice))
        case "axis":
            return case.changed(axis=dice.pick((rank, -rank - 1, rank + 1, -100)))
        case "negative" if case.sizes:
            kept = case.sizes[: -1 - dice.below(2)]
            return case.changed(sizes=kept + (-1 - dice.below(2),) * (len(case.sizes) - len(kept)))
        case "negative":
            counts = _changing(
                case, Array, lambda a: replace(a, dtype="int64", values=(-1, 2)), dice
            )
            return counts if counts != case else case.changed(key=(-1,))
    return case


def _changing(case: Case, kind: type[E], change: Callable[[E], Entry], dice: Dice) -> Case:
    places = [place for place, entry in enumerate(case.key) if isinstance(entry, kind)]
    if not places:
        return case
    at: int = places[dice.below(len(places))]
    return case.changed(key=(*case.key[:at], change(cast(E, case.key[at])), *case.key[at + 1 :]))


def _reshaped(array: Array, how: str, dice: Dice) -> Array:
    shape = list(array.shape or (1,))
    axis = dice.below(len(shape))
    match how:
        case "longer":
            shape[axis] += 1
        case "shorter":
            shape[axis] += -1 if shape[axis] > 2 else 2
        case "doubled":
            shape[axis] *= 2
        case "one-long":
            shape[axis] = 1 if shape[axis] != 1 else 2
        case "swapped" if shape != shape[::-1]:
            shape.reverse()
        case "flattened" if len(shape) > 1:
            shape = [array.size]
        case _:
            shape.insert(0, 2)
    values = (
        array.values
        if isinstance(array.values, tuple)
        else Count(0)
        if array.dtype == "bool"
        else (0,)
    )
    return replace(array, shape=tuple(shape), values=values or (0,))
