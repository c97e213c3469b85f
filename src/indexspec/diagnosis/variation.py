"""Changing one thing at a time about a minimal case, to learn what its failure needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from indexspec.diagnosis import geometry, phrases
from indexspec.diagnosis import operands as op
from indexspec.diagnosis.causes import Causes
from indexspec.diagnosis.factors import Factors
from indexspec.diagnosis.geometry import in_brackets
from indexspec.diagnosis.probes import Probe, Prober
from indexspec.diagnosis.shrinking import made, simpler_cases
from indexspec.diagnosis.simpler import PASSES
from indexspec.judging.blame import most_specific
from indexspec.model import notation
from indexspec.model.case import LAYOUTS, PLACES, Array, Case, Count, Layout, Place, Slice
from indexspec.model.conditions import Wanted
from indexspec.model.dtypes import DTYPES, KINDS, DType
from indexspec.model.keys import (
    VALUE,
    WHOLE,
    Slot,
    X,
    indexed_axis,
    indexed_length,
    indices,
    is_mask,
    operands,
    with_operand,
)
from indexspec.model.layout import view_of
from indexspec.model.own_dimensions import at_levels, canonical, level_of
from indexspec.model.properties import LEVEL_PREFIX, property_named

T = TypeVar("T", bound=str)

# These are tried first, and the rest only if one of them passes.
_FIRST: tuple[str, ...] = ("float32", "int32", "int8", "int64", "contiguous", "stepped", "numpy")
_LONG_AXIS = 5
_FAR = 100


@dataclass
class Study:
    """Fills in as it goes, so that what it has learnt outlasts the deadline."""

    minimal: Probe
    prober: Prober
    causes: Causes
    needs: list[str] = field(default_factory=list)
    passes: list[str] = field(default_factory=list)
    conditions: dict[str, Wanted] = field(default_factory=dict)
    factors: Factors = field(default_factory=Factors)
    failing: list[Probe] = field(default_factory=list)

    @property
    def case(self) -> Case:
        return self.minimal.case

    @property
    def clauses(self) -> tuple[str, ...]:
        """Those that every failing variation applied."""
        return tuple(c for c in self.minimal.clauses if all(c in p.clauses for p in self.failing))

    def run(self) -> None:
        for name in self.prober.session.dimensions:
            self._level(name)
        self._dtype()
        self._rank_and_axis()
        self._lengths()
        for slot, array in operands(self.case).items():
            self._operand(slot, array)
        self._contents()
        self._value()
        self._roomier()
        self._features()
        self._numbers()
        self._spelling()

    def _fails(self, cases: Iterable[Case]) -> bool | None:
        """Whether any of these fails alike. None: none does, and none passes either."""
        passed = False
        for case in made(iter(cases)):
            for probe in self.prober.run(case):
                if self._alike(probe):
                    self.failing.append(probe)
                    return True
                passed |= probe.passed
        return False if passed else None

    def _alike(self, probe: Probe) -> bool:
        """A failure that another cause accounts for says nothing of this one."""
        same = probe.symptom == self.minimal.symptom
        return same and self.causes.explaining(probe) <= self.causes.explaining(self.minimal)

    def _choice(
        self, name: str, failing: Sequence[str], passing: Sequence[str], owner: str
    ) -> None:
        """The failure needs one of these values of a property."""
        if phrase := property_named(name).phrase:
            self._note(*phrase(failing, passing, owner))
        if name.startswith(LEVEL_PREFIX):
            failing = [canonical(owner, own, self.prober.session.dimensions) for own in failing]
        self.conditions[name] = tuple(failing)
        # A 0-d index on the host is often taken for an integer, so its place says little.
        if name != "index_place" or all(a.shape for a in indices(self.case).values()):
            self.factors.add(name, failing)

    def _note(self, need: str, passing: str, trait: str = "") -> None:
        if trait:
            self.factors.add(trait)
        self.needs += [need] * (need not in self.needs)
        self.passes += [passing] * (passing not in self.passes)

    def _sort(
        self, own: T, names: Sequence[T], cases: Callable[[T], Iterable[Case]]
    ) -> tuple[list[T], list[T]]:
        """Those of `names` that fail, and those that pass."""
        others = [name for name in names if name != own]
        first = [name for name in others if name in _FIRST] or others
        costly = self.minimal.symptom is not None and self.minimal.symptom.costly
        outcomes = {name: self._fails(cases(name)) for name in first[: 1 if costly else None]}
        if False in outcomes.values() or own not in (*_FIRST, "device"):
            outcomes = {name: self._fails(cases(name)) for name in others}
        failing = [name for name in names if name == own or outcomes.get(name)]
        return failing, [name for name in others if outcomes.get(name) is False]

    def _level(self, name: str) -> None:
        case, dimensions = self.case, self.prober.session.dimensions
        failing, passing = self._sort(
            level_of(case, name, dimensions),
            dimensions[name],
            lambda level: [at_levels(case, {name: level}, dimensions)],
        )
        if passing:
            self._choice(LEVEL_PREFIX + name, failing, passing, name)

    def _dtype(self) -> None:
        case, held = self.case, self.prober.session.description.dtypes
        names = [dtype for dtype in DTYPES if dtype in held or dtype == case.x.dtype]
        failing, passing = self._sort(case.x.dtype, names, lambda dtype: op.retyped(case, dtype))
        # Two wrong answers coincide too easily in bool for its passing alone to mean much.
        if passing and passing != ["bool"]:
            self._choice("dtype", failing, passing, "x")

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
            if 2 <= length < _LONG_AXIS or dimension <= seen or (slot != X and length == 1):
                continue
            other = 2 if length < 2 else length - 1
            if self._fails(geometry.with_length(case, dimension, other)) is not False:
                continue
            seen |= dimension
            longer = (geometry.with_length(case, dimension, n) for n in (length + 1, 2 * length))
            onward = length > 2 and all(self._fails(cases) for cases in longer)
            owner = phrases.operand(case, slot)
            need = f"an axis of length {length:,}{' or more' * onward} in {owner}"
            trait = "" if length == 1 else f"{_prefix(slot)}length {'large' if length else 0}"
            self._note(need, f"length {other:,}", trait)
            if length > 2:
                self.conditions[f"{_prefix(slot)}size"] = f">={arrays[slot].size}"
            else:
                self.conditions["length" if slot == X else f"{_prefix(slot)}size"] = length

    def _operand(self, slot: Slot, array: Array) -> None:
        case, prefix, owner = self.case, _prefix(slot), phrases.operand(self.case, slot)

        def changed(**fields: object) -> Iterator[Case]:
            # All index arrays change together: a condition cannot tell them apart.
            result = case
            for own, other in (indices(case) if slot >= 0 else {slot: array}).items():
                if is_mask(other) == is_mask(array):
                    result = with_operand(result, own, replace(other, **fields))
            yield result

        if array.place != "python":
            plain = view_of(array.shape, "contiguous")
            layouts: list[Layout] = [
                name
                for name in LAYOUTS
                if name in ("contiguous", array.layout) or view_of(array.shape, name) != plain
            ]
            failing, passing = self._sort(array.layout, layouts, lambda n: changed(layout=n))
            if "contiguous" not in failing or (passing and failing == ["contiguous"]):
                self._choice(f"{prefix}layout", failing, passing, owner)
        if slot == X:
            return
        if array.shape or array.place != "python":
            places: Sequence[Place] = PLACES
            if KINDS[array.dtype] not in "bi" and array.place != "python":
                places = PLACES[:3]  # a list has no such dtype
            on, off = self._sort(array.place, places, lambda place: changed(place=place))
            if off and (array.place != "device" or off != ["python"]):
                self._choice(f"{prefix}place", on, off, owner)
        own_dtype = array.dtype != case.x.dtype if slot == VALUE else array.dtype != "bool"
        if own_dtype and array.place != "python":
            kinds = "iu" if slot >= 0 and KINDS[array.dtype] in "iu" else KINDS[array.dtype]
            names: list[DType] = [d for d in DTYPES if slot == VALUE or KINDS[d] in kinds]
            bad, good = self._sort(array.dtype, names, lambda dtype: changed(dtype=dtype))
            if good:
                self._choice(f"{prefix}dtype", bad, good, owner)

    def _contents(self) -> None:
        case, value = self.case, self.case.value
        special = case.x.values != Count() and case.x.dtype != "bool"
        counting = replace(case, x=replace(case.x, values=Count()))
        if special and not case.operation.labels and self._fails([counting]) is False:
            self._note("these values in x", "x counting from 0", "contents")
        if isinstance(value, Array) and value.dtype != "bool":
            usual = op.plain_value(case, value.shape) if value.shape else op.scalar(value.dtype)
            if self._fails([replace(case, value=replace(value, values=usual.values))]) is False:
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
        as_array = [replace(case, value=op.plain_value(case, own)) for own in (shape, ())]
        as_scalar = replace(case, value=op.scalar(case.x.dtype))
        if value.place == "python" and not value.shape:
            as_array.append(replace(case, value=replace(value, dtype=case.x.dtype, place="device")))
            if self._fails(as_array) is False:
                self.conditions["value"] = "scalar"
                self._note("a Python scalar as the value", "an array as the value", "scalar")
        elif "this value" not in self.needs and self._fails([as_scalar]) is False:
            self.conditions["value"] = ("array", "list")
            self._note("an array as the value", "a Python scalar as the value")

    def _numbers(self) -> None:
        """Shrinking has made each number as plain as it can be, so an odd one is needed."""
        if (most := max(self.case.sizes, default=0)) >= _LONG_AXIS:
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
            if 2 <= length < _LONG_AXIS and case.elements < 100:
                dimension = geometry.dimensions(case)[axis]
                longer = made(geometry.with_length(case, dimension, length + 2 + axis))
                case = next(longer, case)
        self._fails([case])

    def _features(self) -> None:
        """Shrinking has already run each simpler case, so this costs nothing."""
        own = set(self.clauses) & phrases.FEATURES.keys()
        if not self.case.tupled:  # a view of x has a key of its own
            own.discard("key.tuple")
        nearest: dict[frozenset[str], Probe] = {}
        for change in PASSES:
            for case in simpler_cases(self.case, change):
                for probe in self.prober.run(case):
                    if probe.passed and (lost := frozenset(own.difference(probe.clauses))):
                        nearest[lost] = min(nearest.get(lost, probe), probe, key=self._distance)
        for lost, probe in nearest.items():
            if not any(fewer < lost for fewer in nearest):
                shown = notation.expression(probe.case)
                differs = shown != notation.expression(self.case) and len(shown) < 60
                self._note(phrases.FEATURES[most_specific(sorted(lost))], shown * differs)
                self.factors.add_clauses(lost)

    def _distance(self, probe: Probe) -> int:
        return len(set(self.minimal.clauses) ^ set(probe.clauses))

    def _spelling(self) -> None:
        case = self.case
        self.conditions["op"] = case.op
        for name, default in (("combine", "replace"), ("mode", None), ("grad", None)):
            if getattr(case, name) != default:
                self.conditions[name] = getattr(case, name)
        probes = self.prober.run(replace(case, spelling=None))
        passing = [p.case.spelling or "" for p in probes if p.passed]
        failing = [p.case.spelling or "" for p in probes if p.symptom == self.minimal.symptom]
        if passing and failing:
            self._choice("spelling", failing, passing, "")
        for bracketed in made(in_brackets(case)):
            if case.spelling != "[]" and any(p.passed for p in self.prober.run(bracketed)):
                self.passes.append("the same indices between square brackets")


def _prefix(slot: Slot) -> str:
    return "" if slot == X else "value_" if slot == VALUE else "index_"


def _x_first(place: tuple[Slot, int]) -> tuple[bool, Slot]:
    return place[0] != X, -place[0]
