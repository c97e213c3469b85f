"""The words of a diagnosis."""

from collections.abc import Sequence

from indexspec.model.case import Case
from indexspec.model.dtypes import KINDS
from indexspec.model.keys import VALUE, WHOLE, Slot, X, entry_kind, is_mask, operands

# What it means, of a case, that it applies the clause.
FEATURES = {
    "int.negative": "a negative integer",
    "array.negative": "a negative index",
    "select.negative": "a negative index",
    "select.axis": "a negative axis",
    "slice.step": "a step above 1",
    "slice.negative-step": "a negative step",
    "slice.negative-bound": "a negative bound",
    "slice.clamp": "a bound past the end of the axis",
    "slice.empty": "an empty slice",
    "newaxis.insert": "a new axis",
    "ellipsis.expand": "an ellipsis",
    "key.tuple": "a tuple of one entry",
    "array.shape": "an index array of rank 2 or more",
    "take.shape": "an index that is not of rank 1",
    "array.repeat": "a repeated index",
    "array.zip": "two index arrays",
    "array.broadcast": "index arrays that broadcast",
    "along.broadcast": "indices that broadcast",
    "masked.broadcast": "a mask that broadcasts",
    "mask.partial": "a mask over only some axes",
    "mask.none": "a mask with nothing true",
    "mixed.integer": "an integer beside an index array",
    "mixed.separated": "index arrays that are separated",
    "mixed.empty-ellipsis": "an ellipsis that stands for no axis",
    "coerce.zero-d": "a 0-d index array",
    "coerce.float": "a float index",
    "bounds.integer": "an integer out of range",
    "bounds.read": "an index out of range",
    "bounds.write": "an index out of range",
    "bounds.take": "an index out of range",
    "write.duplicates": "a position that is written twice",
    "write.leading-ones": "a value with extra leading axes of length 1",
    "write.cast": "a value of another dtype",
    "write.accumulate": "accumulation",
    "write.augmented": "+=",
    "write.overlap": "a value that shares memory with x",
    "write.index-overlap": "an index that shares memory with x",
    "reduce.without-self": "include_self=False",
    "reduce.nan": "a NaN",
    "reduce.overflow": "a result that overflows",
    "grad.forward": "forward mode",
    "vmap.members": "vmap",
    "diagonal.outside": "a diagonal outside the matrix",
    "dynamic.negative": "a negative start",
    "dynamic.unsigned": "an unsigned start",
    "dynamic.range": "a start out of range",
    "general.range": "a start out of range",
    "general.batch": "a batch axis",
    "join.empty": "an empty array",
    "pad.negative": "a negative width",
    "pad.far": "a width past the other end",
    "tile.rank": "a number of repetitions unlike the rank",
}

_INDEXERS = {"int": "an integer", "slice": "a slice", "mask": "a mask"}


def indexer(case: Case) -> str:
    """What goes before the name of the indexed axis."""
    if not case.operation.brackets:
        return ""
    kinds = [entry_kind(entry) for entry in case.key if entry not in (WHOLE, None, "...")]
    return _INDEXERS.get(kinds[0] if kinds else "", "an index array") + " on "


def operand(case: Case, slot: Slot) -> str:
    if slot in (X, VALUE):
        return "x" if slot == X else "the value"
    if case.operation.index == "arrays":
        return "another array"
    if case.operation.index is None and KINDS[operands(case)[slot].dtype] in "fc":
        return "another input"
    return "the mask" if is_mask(case.key[slot]) else "the index"


def without_echoes(needs: Sequence[str]) -> tuple[str, ...]:
    """Leave out a need that another one implies."""
    implied = {
        "a step above 1": "a step such as",
        "a negative step": "a step such as",
        "an array as the value": "the value ",
        "this value": "a NaN",
        "these values in x": "a NaN",
    }
    mapped = any(" mapped" in need for need in needs)
    return tuple(
        need
        for need in needs
        if not (mapped and need == FEATURES["vmap.members"])
        if need not in implied or not any(other.startswith(implied[need]) for other in needs)
    )


def number(value: int) -> str:
    """The number as text, with a large power of two written as `2**n`."""
    size = abs(value)
    if size < 1000 or size.bit_count() != 1:
        return str(value)
    return f"{'-' if value < 0 else ''}2**{size.bit_length() - 1}"
