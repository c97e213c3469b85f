"""The same operands as other Python objects, or with the target on the host."""

from contextlib import suppress

from msgspec.structs import replace

from indexspec.corpus.build.traits import Traits
from indexspec.model.case import Array, Case, Entry, Slice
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


def _is_list(operand: object) -> bool:
    return isinstance(operand, Array) and operand.place == "python" and bool(operand.shape)
