"""A call under vmap, grad or jvp, as cases under those transforms."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from indexspec.model.batches import mapped_on
from indexspec.model.case import Array, Case, Grad, Jvp, Transform, Vmap
from indexspec.model.dtypes import KINDS

NESTED = "under a second derivative, or a transform other than vmap, grad and jvp"


class Wrap(NamedTuple):
    """What one transform has made of an array."""

    level: int  # higher for one that is further in; 0 for a derivative that wraps nothing
    kind: Literal["vmap", "grad", "jvp"]
    axis: int = 0  # that a vmap maps
    members: int = 0


def cases(case: Case, wraps: Sequence[Sequence[Wrap]]) -> Iterator[Case]:
    """One for each operand that is varied. `wraps` are those of each of the case's arrays."""
    levels = {wrap.level: wrap for each in wraps for wrap in each}
    order = [levels[level] for level in sorted(levels, reverse=True)]
    vmaps = [wrap.level for wrap in order if wrap.kind == "vmap"]
    pending = iter(wraps)

    def member(array: Array) -> Array:
        for wrap in reversed([wrap for wrap in next(pending) if wrap.kind == "vmap"]):
            shape = array.shape[: wrap.axis] + array.shape[wrap.axis + 1 :]
            array = mapped_on(replace(array, shape=shape), vmaps.index(wrap.level), wrap.axis)
        return array

    mapped = case.map_arrays(member)
    arrays = [n for n, given in enumerate(case.program.inputs) if isinstance(given, Array)]
    varied = [
        number
        for number, each, (_, array) in zip(arrays, wraps, case.arrays(), strict=True)
        if KINDS[array.dtype] == "f" and any(wrap.kind != "vmap" for wrap in each)
    ]
    for wrt in varied:
        yield replace(mapped, transforms=tuple(_transform(wrap, wrt) for wrap in order))
    if vmaps and not varied:
        yield replace(mapped, transforms=tuple(Vmap(levels[level].members) for level in vmaps))


def _transform(wrap: Wrap, wrt: int) -> Transform:
    if wrap.kind == "vmap":
        return Vmap(wrap.members)
    return Grad(wrt) if wrap.kind == "grad" else Jvp(wrt)
