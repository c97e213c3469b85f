"""The same operands as other Python objects, or with the target on the host."""

from contextlib import suppress
from typing import Literal

import numpy as np
from msgspec.structs import replace

from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Array, Case, Entry, Slice
from indexspec.model.dtypes import DType
from indexspec.model.errors import InputError


def reformed(case: Case, traits: Traits) -> Case:
    def entry(given: Entry) -> Entry:
        if isinstance(given, Slice) and traits.bound_dtype and given != Slice():
            with suppress(InputError):
                (typed := replace(given, dtype=traits.bound_dtype)).python()
                return typed
        if _is_list(given) and (traits.container == "tuple" or given.dtype == "int64"):  # type: ignore[union-attr]
            return replace(given, container=traits.container)  # type: ignore[type-var]
        return given

    key, value = tuple(map(entry, case.key)), case.value
    if isinstance(value, Array) and _is_list(value) and traits.container == "tuple":
        value = replace(value, container="tuple")
    # Alone between the brackets, a tuple is a whole key.
    lone = case.operation.brackets and len(key) == 1 and getattr(key[0], "container", "") == "tuple"
    x = replace(case.x, place=traits.target_place)
    return case.changed(x=x, key=key, value=value, tupled=case.tupled or lone)


def with_scalars(case: Case, scalar: DType | Literal["index"], dice: Dice) -> Case:
    """The case with this type for the integers of one argument, if one can have it."""
    if case.operation.brackets:
        has_integers = any(isinstance(e, int | Slice) and e != Slice() for e in case.key)
        return case.changed(scalars=(("key", "index"),)) if has_integers else case
    ends = np.iinfo("int64" if scalar == "index" else scalar)
    arguments = {"axis": case.axis, "sizes": case.sizes, **case.settings}
    numbers = {
        n: np.ravel(a) for n, a in arguments.items() if isinstance(a, int | tuple) and a != ()
    }
    fitting = [n for n, each in numbers.items() if ends.min <= min(each) <= max(each) <= ends.max]
    if case.operation.form or not fitting:
        return case
    return case.changed(scalars=((dice.pick(fitting), scalar),))


def _is_list(operand: object) -> bool:
    return isinstance(operand, Array) and operand.place == "python" and bool(operand.shape)
