"""Greedy shrinking. Its path depends on the case alone, so paths that meet share their probes."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from indexspec.diagnosis.causes import Causes
from indexspec.diagnosis.operands import scalar
from indexspec.diagnosis.probes import Probe, Prober
from indexspec.diagnosis.simpler import PASSES, complexity, simpler_cases
from indexspec.model.case import Array, Case
from indexspec.model.keys import indexed_length
from indexspec.model.stored import encode

_LEAPS = 200
_LEAP_ELEMENTS = 1000


def _leaps(case: Case) -> list[Case]:
    """Each entry alone on a vector, and what is simpler still, with the simplest first."""
    if not case.operation.brackets or case.elements > _LEAP_ELEMENTS:
        return []
    level = []
    for slot, entry in enumerate(case.key):
        if length := indexed_length(case, slot):
            value = scalar(case.x.dtype) if case.writes else None
            level.append(case.changed(x=Array(case.x.dtype, (length,)), key=(entry,), value=value))
    found: dict[bytes, Case] = {}
    while level and len(found) < _LEAPS:
        fresh = {key: c for c in level if (key := encode(c)) not in found}
        found.update(fresh)
        lower = (s for c in fresh.values() for change in PASSES for s in simpler_cases(c, change))
        level = list(islice(lower, 2 * _LEAPS))
    measure = complexity(case)
    return sorted((c for c in found.values() if complexity(c) < measure), key=complexity)[:_LEAPS]


def shrink(start: Probe, prober: Prober, causes: Causes) -> Iterator[Probe]:
    """Ever simpler cases that fail as `start` does. The last is minimal.

    No step goes onto a case that a cause or a known deviation breaks, unless it breaks the case
    before it too: the failure could be that other bug's, and would outlast the fix of this one.
    """

    def step(cases: Iterable[Case]) -> Probe | None:
        failing = prober.failing(cases, symptom)
        return next((p for p in failing if causes.breaking(p) <= causes.breaking(best)), None)

    assert start.symptom is not None
    symptom, best, previous = start.symptom, start, None
    # Where each failure costs a process and a pass is cheap, one long step beats many short ones.
    if found := step(_leaps(start.case) if symptom.costly else ()):
        yield (best := found)
    while best is not previous:
        previous = best
        for change in PASSES:
            while found := step(simpler_cases(best.case, change)):
                yield (best := found)
    # The first spelling of a step is its usual one. Several steps have no such order.
    if len(best.case.program.steps) == 1 and not symptom.costly:
        yield step([replace(best.case, spelling=None)]) or best
