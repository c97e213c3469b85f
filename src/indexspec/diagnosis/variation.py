"""Changing one thing at a time about a minimal case, to learn what its failure needs."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from indexspec.diagnosis import geometry, phrases
from indexspec.diagnosis import operands as op
from indexspec.diagnosis.geometry import in_brackets
from indexspec.diagnosis.simpler import made
from indexspec.diagnosis.study import LONG_AXIS, Study, prefix
from indexspec.model.case import (
    CONTAINERS,
    COTANGENTS,
    PLACES,
    Array,
    Count,
    Grad,
    Jvp,
    Place,
    Slice,
)
from indexspec.model.dtypes import DTYPES, KINDS, DType
from indexspec.model.keys import (
    VALUE,
    WHOLE,
    Slot,
    X,
    indexed_axis,
    indexed_length,
    indices,
    operands,
    with_operand,
)
from indexspec.model.operations import REDUCTIONS
from indexspec.model.outcome import Permitted
from indexspec.model.properties import PROPERTIES

_FAR = 100


class CallStudy(Study):
    def run(self) -> None:
        self._levels()
        self._dtype()
        self._rank_and_axis()
        self._lengths()
        for slot, array in operands(self.case).items():
            self._operand(slot, array)
        self._contents()
        self._value()
        self._roomier()
        self._options()
        self._mapping()
        self._features()
        self._numbers()
        self._spelling()

    def _rank_and_axis(self) -> None:
        case, rank = self.case, len(self.case.x.shape)
        leading = self._fails(geometry.with_axis(case, at_end=False))
        trailing = self._fails(geometry.with_axis(case, at_end=True))
        axis, what = indexed_axis(case), phrases.indexer(case)
        if axis is not None and leading and trailing is False:
            self._note(f"{what}the last axis", "a further axis after it")
        elif axis and self._fails(geometry.on_first_axis(case)) is False:
            place = f"an axis past {axis - 1}" if leading else f"axis {axis}"
            self._note(f"{what}{place}", f"{what}axis 0")
            if not what.startswith("a slice"):
                self.conditions["axis"] = f">={axis}" if leading else axis
            if rank == axis + 1 and (leading or trailing):
                return
        elif axis == 0 and leading is False and trailing:
            self._note(f"{what}axis 0", f"{what}axis 1")
        lower = (c for a in range(rank) for c in geometry.without_axis(case, a))
        places = [n for n, e in enumerate(case.key) if e not in (WHOLE, None, "...")]
        entries = places[-1] - places[0] + 1 if places else 0
        if (leading, trailing) == (False, False):
            self.conditions["rank"] = rank
            self._note(f"rank {rank}", f"rank {rank + 1}")
        elif rank > max(entries, 1) and self._fails(lower) is False:
            self.conditions["rank"] = f">={rank}"
            self._note(f"rank {rank} or more", f"rank {rank - 1}")
            if rank > 2:
                self.factors.rank["rank"] = (str(rank),)

    def _lengths(self) -> None:
        case, arrays = self.case, operands(self.case)
        seen: set[tuple[Slot, int]] = set()
        for dimension in geometry.dimensions(case):
            length, slot = geometry.length_of(case, dimension), min(dimension, key=_x_first)[0]
            if 2 <= length < LONG_AXIS or dimension <= seen or (slot != X and length == 1):
                continue
            other = 2 if length < 2 else length - 1
            if self._fails(geometry.with_length(case, dimension, other)) is not False:
                continue
            seen |= dimension
            longer = (geometry.with_length(case, dimension, n) for n in (length + 1, 2 * length))
            onward = length > 2 and all(self._fails(cases) for cases in longer)
            owner = phrases.operand(case, slot)
            need = f"an axis of length {length:,}{' or more' if onward else ''} in {owner}"
            trait = "" if length == 1 else f"{prefix(slot)}length {'large' if length else 0}"
            self._note(need, f"length {other:,}", trait)
            if length > 2:
                self.conditions[f"{prefix(slot)}size"] = f">={arrays[slot].size}"
            else:
                self.conditions["length" if slot == X else f"{prefix(slot)}size"] = length

    def _operand(self, slot: Slot, array: Array) -> None:
        case, role, owner = self.case, prefix(slot), phrases.operand(self.case, slot)

        changed = partial(self._changed, slot, array)
        self._layout(slot, array)
        if slot == X:
            if array.place != "device" and self._fails(changed(place="device")) is False:
                self._choice("place", [array.place], ["device"], owner)
            return
        if array.container != "list":
            others = [c for c in CONTAINERS if c != "as-written" or c == array.container]
            kinds_of_list = self._sort(array.container, others, lambda n: changed(container=n))
            self._choice("container", *kinds_of_list, owner)
        elif not array.batch and (array.shape or array.place != "python"):
            places: Sequence[Place] = PLACES
            if KINDS[array.dtype] not in "bi" and array.place != "python":
                places = PLACES[:3]  # a list has no such dtype
            on, off = self._sort(array.place, places, lambda place: changed(place=place))
            if off and (array.place != "device" or off != ["python"]):
                self._choice(f"{role}place", on, off, owner)
        own_dtype = array.dtype != case.x.dtype if slot == VALUE else array.dtype != "bool"
        if own_dtype and array.place != "python":
            kinds = "iu" if slot >= 0 and KINDS[array.dtype] in "iu" else KINDS[array.dtype]
            names: list[DType] = [d for d in DTYPES if slot == VALUE or KINDS[d] in kinds]
            bad, good = self._sort(array.dtype, names, lambda dtype: changed(dtype=dtype))
            if good:
                self._choice(f"{role}dtype", bad, good, owner)

    def _contents(self) -> None:
        case, value = self.case, self.case.value
        special = case.x.values != Count() and case.x.dtype != "bool"
        counting = case.changed(x=replace(case.x, values=Count()))
        if special and not case.operation.labels and self._fails([counting]) is False:
            self._note("these values in x", "x counting from 0", "contents")
        if isinstance(value, Array) and value.dtype != "bool":
            usual = op.plain_value(case, value.shape) if value.shape else op.scalar(value.dtype)
            if self._fails([case.changed(value=replace(value, values=usual.values))]) is False:
                self._note("this value", "an ordinary value", "value contents")
        for slot in indices(case):
            plain = geometry.with_plain_indices(case, [slot])
            alike = any(set(p.clauses) == set(self.minimal.clauses) for p in self.prober.run(plain))
            if alike and self._fails([plain]) is False:
                self._note(f"these entries in {phrases.operand(case, slot)}", "")

    def _value(self) -> None:
        case, value = self.case, self.case.value
        if not isinstance(value, Array) or (shape := geometry.selection_shape(case)) is None:
            return
        as_array = [case.changed(value=op.plain_value(case, sizes)) for sizes in (shape, ())]
        as_scalar = case.changed(value=op.scalar(case.x.dtype))
        if value.place == "python" and not value.shape:
            as_array.append(case.changed(value=replace(value, dtype=case.x.dtype, place="device")))
            if self._fails(as_array) is False:
                self.conditions["value"] = "scalar"
                self._note("a Python scalar as the value", "an array as the value", "scalar")
        elif "this value" not in self.needs and self._fails([as_scalar]) is False:
            self.conditions["value"] = ("array", "list")
            self._note("an array as the value", "a Python scalar as the value")

    def _options(self) -> None:
        case = self.case
        if case.combine in REDUCTIONS and (case.combine != "accumulate" or not case.include_self):
            # A spelling seldom takes every reduction, and then says nothing of the others.
            failing, passing = self._sort(
                case.combine, REDUCTIONS, lambda name: [case.changed(combine=name)]
            )
            self._choice("combine", failing, passing, "")
        if isinstance(grad := case.derivative, Grad) and grad.cotangent != "dense":
            failing_layouts, passing_layouts = self._sort(
                grad.cotangent,
                COTANGENTS,
                lambda name: [geometry.with_derivative(case, Grad(grad.wrt, name))],
            )
            self._choice("cotangent", failing_layouts, passing_layouts, "")
        for dtype in {e.dtype for e in case.key if isinstance(e, Slice) and e.dtype}:
            integers = [name for name in DTYPES if KINDS[name] in "iu"]
            bad, good = self._sort(dtype, integers, lambda name: [geometry.with_bounds(case, name)])
            self._choice("bound_dtype", bad, good, "")
        if case.grad and case.vmaps:
            (self.conditions["transform"],) = PROPERTIES["transform"].values(case, Permitted(()))
        elif (
            case.backward
            and self._fails([replace(case, transforms=(Jvp(case.backward.wrt),))]) is False
        ):
            self.conditions["transform"] = ("grad", "grad-vmap", "vmap-grad")
            self.passes.append("forward mode")

    def _mapping(self) -> None:
        """Shrinking has left only the operands that must be mapped, or else any one of them."""
        case, arrays = self.case, operands(self.case)
        mapped = {slot: array for slot, array in arrays.items() if array.batch}
        alone = case.map_arrays(lambda array: replace(array, batch=()))
        for slot, array in mapped.items():
            owner, spare = phrases.operand(case, slot), arrays.keys() - mapped.keys()
            if len(mapped) > 1:
                others = [with_operand(case, slot, operands(alone)[slot])]
            else:
                others = [
                    with_operand(alone, other, replace(arrays[other], batch=(0,) * len(case.vmaps)))
                    for other in sorted(spare)
                    if arrays[other].place == "device"
                ]
            if self._fails(others) is False:
                self._note(f"{owner} mapped", f"{owner} not mapped", f"{prefix(slot)}mapped")
                self.conditions["mapped"] = prefix(slot).rstrip("_") or "x"
            on_first = with_operand(case, slot, op.mapped_first(array))
            if any(array.batch) and self._fails([on_first]) is False:
                self._note(f"{owner} mapped on an axis past 0", "axis 0 mapped", "batch axis")
                self.conditions["batch_axis"] = ">=1"

    def _numbers(self) -> None:
        """Shrinking has made each number as plain as it can be, so an odd one is needed."""
        if (most := max(self.case.sizes, default=0)) >= LONG_AXIS:
            what = "a depth" if self.case.operation.labels else "a count"
            self._note(f"{what} such as {most:,}", "", "count")
        for slot, entry in enumerate(self.case.key):
            far = 2 * (indexed_length(self.case, slot) or 0) + _FAR
            if isinstance(entry, Slice):
                if isinstance(entry.step, int) and entry.step not in (0, 1, 2, -1):
                    self._note(f"a step such as {phrases.number(entry.step)}", "", "step")
                    self.conditions["step"] = f"{'<' if entry.step < 0 else '>'}={entry.step}"
                for bound in (entry.start, entry.stop):
                    if isinstance(bound, int) and abs(bound) > far:
                        self._note(f"a bound such as {phrases.number(bound)}", "", "bound")
            elif isinstance(entry, int) and abs(entry) > far:
                self._note(f"an integer such as {phrases.number(entry)}", "", "integer")

    def _roomier(self) -> None:
        """On longer axes indices need not repeat, and fewer wrong rules give the same answer."""
        case = self.case
        for axis, length in enumerate(case.x.shape):
            if 2 <= length < LONG_AXIS and case.elements < 100:
                dimension = geometry.dimensions(case)[axis]
                longer = made(geometry.with_length(case, dimension, length + 2 + axis))
                case = next(longer, case)
        self._fails([case])

    def _spelling(self) -> None:
        case = self.case
        self.conditions["op"] = case.op
        for name, default in (("combine", "replace"), ("mode", None), ("grad", None)):
            if getattr(case, name) != default:
                self.conditions.setdefault(name, getattr(case, name))
        probes = self.prober.run(replace(case, spelling=None))
        passing = [p.case.spelling or "" for p in probes if p.passed]
        failing = [p.case.spelling or "" for p in probes if p.symptom == self.minimal.symptom]
        if passing and failing:
            self._choice("spelling", failing, passing, "")
        for bracketed in made(in_brackets(case)):
            if case.spelling != "[]" and any(p.passed for p in self.prober.run(bracketed)):
                self.passes.append("the same indices between square brackets")


def _x_first(place: tuple[Slot, int]) -> tuple[bool, Slot]:
    return place[0] != X, -place[0]
