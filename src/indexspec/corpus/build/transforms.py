"""A plain case under `vmap`, in forward mode, or with another kind of cotangent."""

import numpy as np
from msgspec.structs import replace

from indexspec.corpus.build.traits import Traits
from indexspec.model.case import Array, Case, Count, Entry, Grad, Jvp, Transform, Vmap
from indexspec.model.contents import contents
from indexspec.model.keys import indexed_length, is_mask

_WRITTEN_OUT = 600


def transformed(case: Case, traits: Traits) -> Case:
    names = traits.transform.split("-")
    transforms: list[Transform] = []
    if "vmap" in names:
        case = _mapped(case, traits)
        transforms.append(Vmap(traits.members))
    if case.derivative:
        is_inside = names[0] == "vmap" and len(names) > 1
        cotangent = "dense" if is_inside else traits.cotangent
        wrt = case.derivative.wrt
        transforms.insert(
            0 if is_inside else 1, Jvp(wrt) if "jvp" in names else Grad(wrt, cotangent)
        )
    return replace(case, transforms=tuple(transforms))


def _mapped(case: Case, traits: Traits) -> Case:
    """Each operand that is asked for and can be mapped, or else x."""
    key, value = list(case.key), case.value
    # Operands have their batch axes in different places, and of two indices one may have none.
    axes = traits.batch_axis, (traits.batch_axis + traits.salt) % 3, traits.salt // 3 % 3
    slots = [slot for slot, entry in enumerate(key) if _can_vary(case, entry)]
    for slot in slots[: 1 + traits.salt % 2 * len(slots)] if "i" in traits.mapped else ():
        key[slot] = _index(case, slot, traits.members, axes[1 if "x" in traits.mapped else 0])
    if "v" in traits.mapped and isinstance(value, Array) and value.place == "device":
        alike = case.combine == "replace" and value.size == 1 and value.dtype != "bool"
        value = replace(value, values=Count(-40) if alike else value.values)
        value = _batched(value, axes[0 if traits.mapped == "v" else 2])
    maps_x = "x" in traits.mapped or (tuple(key), value) == (case.key, case.value)
    x = _batched(case.x, axes[0]) if maps_x else case.x
    return case.changed(x=x, key=tuple(key), value=value)


def _batched(array: Array, axis: int) -> Array:
    return replace(array, batch=(min(axis, len(array.shape)),))


def _can_vary(case: Case, entry: Entry) -> bool:
    """Whether it can differ between members, and leave the result's shape the same."""
    if not isinstance(entry, Array) or entry.place != "device" or case.op in ("repeat", "delete"):
        return False
    takes_any_mask = case.op == "masked_fill" or case.operation.role == "rearranges"
    return entry.size <= _WRITTEN_OUT and (takes_any_mask or not is_mask(entry))


def _index(case: Case, slot: int, members: int, axis: int) -> Array:
    """Each member's positions lie one further on, so those that differ still do."""
    index = case.key[slot]
    assert isinstance(index, Array)
    if case.operation.index == "arrays":
        return _batched(index, axis)
    first, length = contents(index), indexed_length(case, slot)
    if is_mask(index) or not length or case.operation.index == "coordinates":
        rolls = first.ndim > (case.operation.index in ("coordinates", "vectors"))
        along = 0 if case.operation.index == "vectors" else -1
        each = [np.roll(first, n, along) if rolls else first for n in range(members)]
    elif case.operation.index == "starts":
        each = [np.asarray(int(first) - n if first >= n else first) for n in range(members)]
    else:
        inside = (-length <= first) & (first < length)
        from_end = np.where(first < 0, length, 0)
        moved = ((first + n) % length - from_end for n in range(members))
        each = [np.where(inside, member, first) for member in moved]
    index = _batched(index, axis)
    layout = "contiguous" if index.layout.startswith("broadcast") else index.layout
    values = tuple(np.stack(each, index.batch[0] or 0).reshape(-1).tolist())
    return replace(index, values=values or (0,), layout=layout)
