"""Failures that come and go: by chance, or by what ran before them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from indexspec.diagnosis.probes import Probe, Prober, Symptom
from indexspec.model.case import Case

T = TypeVar("T")

_ATTEMPTS = 200
_ELEMENTS = 2**22
_ENOUGH_FAILURES = 10


def failure(probes: Sequence[Probe], symptom: Symptom) -> Probe | None:
    return next((probe for probe in probes if probe.symptom == symptom), None)


def measure(
    case: Case, symptom: Symptom, prober: Prober, patient: bool = True
) -> tuple[Probe | None, int, int]:
    """Run a case over and over: one of its failures, their number, and the number of attempts."""
    most = max(2, min(max(_ATTEMPTS, case.runs), _ELEMENTS // max(case.elements, 1)))
    # Each crash costs a process.
    enough = 1 if symptom.costly else _ENOUGH_FAILURES
    found, failures, attempts = None, 0, 0
    while attempts < most and failures < enough and (patient or found or attempts < 2):
        attempts += 1
        if probe := failure(prober.run_again(replace(case, runs=1)), symptom):
            found, failures = found or probe, failures + 1
    return found, failures, attempts


def runs_to_be_sure(failures: int, attempts: int) -> int:
    """Enough runs for one to fail, 999 times in 1,000."""
    if failures == attempts:
        return 1
    return min(max(math.ceil(math.log(0.001, 1 - failures / attempts)), 4), 10_000)


def fewer(
    before: Sequence[Case], case: Case, fails: Callable[[tuple[Case, ...]], T | None]
) -> Iterator[tuple[T, tuple[Case, ...]]]:
    """These other cases if the case `fails` with them, and then ever fewer that it fails with."""
    parts = [tuple(before)]
    while found := next(((f, part) for part in parts if part and (f := fails(part))), None):
        yield found
        kept, half = found[1], len(found[1]) // 2
        if not half:
            return
        alike = tuple(c for c in kept if c.x.shape == case.x.shape)
        parts = list(dict.fromkeys([alike[-1:], kept[-1:], kept[half:], kept[:half]]))
