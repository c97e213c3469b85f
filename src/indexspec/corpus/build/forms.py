"""The same operands as other Python objects, or with the target on the host."""

from contextlib import suppress

from msgspec.structs import replace

from indexspec.corpus.build.traits import Traits
from indexspec.model.case import Array, Case, Entry, Slice
from indexspec.model.errors import InputError


def reformed(case: Case, traits: Traits) -> Case:
    def entry(own: Entry) -> Entry:
        if isinstance(own, Slice) and traits.bound_dtype and own != Slice():
            with suppress(InputError):
                (typed := replace(own, dtype=traits.bound_dtype)).python()
                return typed
        if _is_list(own) and (traits.container == "tuple" or own.dtype == "int64"):  # type: ignore[union-attr]
            return replace(own, container=traits.container)  # type: ignore[type-var]
        return own

    key, value = tuple(map(entry, case.key)), case.value
    if isinstance(value, Array) and _is_list(value) and traits.container == "tuple":
        value = replace(value, container="tuple")
    # Alone between the brackets, a tuple is a whole key.
    lone = case.operation.brackets and len(key) == 1 and getattr(key[0], "container", "") == "tuple"
    x = replace(case.x, place=traits.target_place)
    return replace(case, x=x, key=key, value=value, tupled=case.tupled or lone)


def _is_list(operand: object) -> bool:
    return isinstance(operand, Array) and operand.place == "python" and bool(operand.shape)
