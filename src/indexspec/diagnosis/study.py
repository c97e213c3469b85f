"""What has been learnt of a minimal case, and the ways to ask more."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from indexspec.diagnosis.causes import Causes
from indexspec.diagnosis.factors import Factors
from indexspec.diagnosis.probes import Probe, Prober
from indexspec.diagnosis.simpler import made
from indexspec.diagnosis.sites import CallSite, call_sites
from indexspec.model.case import Case
from indexspec.model.conditions import Wanted
from indexspec.model.keys import (
    indices,
)
from indexspec.model.own_dimensions import canonical
from indexspec.model.properties import LEVEL_PREFIX, property_named

T = TypeVar("T", bound=str)

# These are tried first, and the rest only if one of them passes.
_FIRST: tuple[str, ...] = ("float32", "int32", "int8", "int64", "contiguous", "stepped", "numpy")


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

    @cached_property
    def on_x(self) -> CallSite:
        """Conditions on shapes are about x, so this is the call whose geometry is varied."""
        return call_sites(self.case)[0]

    @property
    def clauses(self) -> tuple[str, ...]:
        """The clauses that every failing variation applied."""
        return tuple(c for c in self.minimal.clauses if all(c in p.clauses for p in self.failing))

    def fails(self, cases: Iterable[Case]) -> bool | None:
        """Whether any of these fails alike. None: none does, and none passes either."""
        passed = False
        for case in made(iter(cases)):
            for probe in self.prober.run(case):
                if self._alike(probe):
                    self.failing.append(probe)
                    return True
                passed |= probe.passed
        return False if passed else None

    def fails_on_x(self, calls: Iterable[Case]) -> bool | None:
        return self.fails(self.on_x.cases(calls))

    def _alike(self, probe: Probe) -> bool:
        """Whether it has the minimal case's symptom, and no further cause explains it."""
        same = probe.symptom == self.minimal.symptom
        return same and self.causes.explaining(probe) <= self.causes.explaining(self.minimal)

    def choice(self, name: str, failing: Sequence[str], passing: Sequence[str], owner: str) -> None:
        """The failure needs one of these values of a property."""
        if phrase := property_named(name).phrase:
            self.note(*phrase(failing, passing, owner))
        if name.startswith(LEVEL_PREFIX):
            failing = [canonical(owner, level, self.prober.session.dimensions) for level in failing]
        self.conditions[name] = tuple(failing)
        # A 0-d index on the host is often taken for an integer, so its place says little.
        if name != "index_place" or all(a.shape for a in indices(self.case).values()):
            self.factors.add(name, failing)

    def note(self, need: str, passing: str, trait: str = "") -> None:
        if trait:
            self.factors.add(trait)
        if need not in self.needs:
            self.needs.append(need)
        if passing not in self.passes:
            self.passes.append(passing)

    def sort(
        self, current: T, names: Sequence[T], cases: Callable[[T], Iterable[Case]]
    ) -> tuple[list[T], list[T]]:
        """Those of `names` that fail, and those that pass."""
        others = [name for name in names if name != current]
        first = [name for name in others if name in _FIRST] or others
        costly = self.minimal.symptom is not None and self.minimal.symptom.costly
        outcomes = {name: self.fails(cases(name)) for name in first[: 1 if costly else None]}
        if False in outcomes.values() or current not in (*_FIRST, "device"):
            outcomes = {name: self.fails(cases(name)) for name in others}
        failing = [name for name in names if name == current or outcomes.get(name)]
        return failing, [name for name in others if outcomes.get(name) is False]
