"""What the study of a minimal call and that of a minimal program share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from indexspec.diagnosis import operands as op
from indexspec.diagnosis import phrases
from indexspec.diagnosis.causes import Causes
from indexspec.diagnosis.factors import Factors
from indexspec.diagnosis.probes import Probe, Prober
from indexspec.diagnosis.shrinking import PASSES, simpler_cases
from indexspec.diagnosis.simpler import made
from indexspec.judging.blame import most_specific
from indexspec.model.batches import whole
from indexspec.model.case import LAYOUTS, Array, Case, Layout
from indexspec.model.conditions import Wanted
from indexspec.model.dtypes import DTYPES
from indexspec.model.keys import (
    VALUE,
    Slot,
    X,
    indices,
    is_mask,
    with_operand,
)
from indexspec.model.layout import view_of
from indexspec.model.own_dimensions import at_levels, canonical, level_of
from indexspec.model.properties import LEVEL_PREFIX, property_named
from indexspec.reading import notation

T = TypeVar("T", bound=str)

# These are tried first, and the rest only if one of them passes.
_FIRST: tuple[str, ...] = ("float32", "int32", "int8", "int64", "contiguous", "stepped", "numpy")
LONG_AXIS = 5


@dataclass
class Study(ABC):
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
        """The clauses that every failing variation applied."""
        return tuple(c for c in self.minimal.clauses if all(c in p.clauses for p in self.failing))

    @abstractmethod
    def run(self) -> None: ...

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
        """Whether it has the minimal case's symptom, and no further cause explains it."""
        same = probe.symptom == self.minimal.symptom
        return same and self.causes.explaining(probe) <= self.causes.explaining(self.minimal)

    def _choice(
        self, name: str, failing: Sequence[str], passing: Sequence[str], owner: str
    ) -> None:
        """The failure needs one of these values of a property."""
        if phrase := property_named(name).phrase:
            self._note(*phrase(failing, passing, owner))
        if name.startswith(LEVEL_PREFIX):
            failing = [canonical(owner, level, self.prober.session.dimensions) for level in failing]
        self.conditions[name] = tuple(failing)
        # A 0-d index on the host is often taken for an integer, so its place says little.
        if name != "index_place" or all(a.shape for a in indices(self.case).values()):
            self.factors.add(name, failing)

    def _note(self, need: str, passing: str, trait: str = "") -> None:
        if trait:
            self.factors.add(trait)
        if need not in self.needs:
            self.needs.append(need)
        if passing not in self.passes:
            self.passes.append(passing)

    def _sort(
        self, current: T, names: Sequence[T], cases: Callable[[T], Iterable[Case]]
    ) -> tuple[list[T], list[T]]:
        """Those of `names` that fail, and those that pass."""
        others = [name for name in names if name != current]
        first = [name for name in others if name in _FIRST] or others
        costly = self.minimal.symptom is not None and self.minimal.symptom.costly
        outcomes = {name: self._fails(cases(name)) for name in first[: 1 if costly else None]}
        if False in outcomes.values() or current not in (*_FIRST, "device"):
            outcomes = {name: self._fails(cases(name)) for name in others}
        failing = [name for name in names if name == current or outcomes.get(name)]
        return failing, [name for name in others if outcomes.get(name) is False]

    def _levels(self) -> None:
        for name in self.prober.session.dimensions:
            self._level(name)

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

    def _changed(self, slot: Slot, array: Array, **fields: object) -> Iterator[Case]:
        """The case with this operand changed. Indices change as one, as conditions see them."""
        result = self.case
        for other_slot, other in (indices(result) if slot >= 0 else {slot: array}).items():
            if is_mask(other) == is_mask(array):
                result = with_operand(result, other_slot, replace(other, **fields))
        yield result

    def _layout(self, slot: Slot, array: Array) -> None:
        if array.place == "python":
            return
        shape = whole(array, self.case).shape
        plain = view_of(shape, "contiguous")
        layouts: list[Layout] = [
            name
            for name in LAYOUTS
            if name in ("contiguous", array.layout) or view_of(shape, name) != plain
        ]
        failing, passing = self._sort(
            array.layout, layouts, lambda name: self._changed(slot, array, layout=name)
        )
        if "contiguous" not in failing or (passing and failing == ["contiguous"]):
            owner = phrases.operand(self.case, slot)
            self._choice(f"{prefix(slot)}layout", failing, passing, owner)

    def _features(self) -> None:
        """Shrinking has already run each simpler case, so this costs nothing."""
        applied = set(self.clauses) & phrases.FEATURES.keys()
        if not self.case.tupled:  # a view of x has a key of its own
            applied.discard("key.tuple")
        nearest: dict[frozenset[str], Probe] = {}
        for change in PASSES:
            for case in simpler_cases(self.case, change):
                for probe in self.prober.run(case):
                    if probe.passed and (lost := frozenset(applied.difference(probe.clauses))):
                        nearest[lost] = min(nearest.get(lost, probe), probe, key=self._distance)
        for lost, probe in nearest.items():
            if not any(fewer < lost for fewer in nearest):
                shown = notation.expression(probe.case)
                if shown == notation.expression(self.case) or len(shown) >= 60:
                    shown = ""
                self._note(phrases.FEATURES[most_specific(sorted(lost))], shown)
                self.factors.add_clauses(lost)

    def _distance(self, probe: Probe) -> int:
        return len(set(self.minimal.clauses) ^ set(probe.clauses))


def prefix(slot: Slot) -> str:
    return "" if slot == X else "value_" if slot == VALUE else "index_"
