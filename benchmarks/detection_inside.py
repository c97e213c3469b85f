"""Faults planted inside the cases that shipped known deviations cover.

Each real backend runs the examples of the default tier. Wherever an entry excuses its result, a
second fault is laid over that result, and the gate has to call it a new failure. An entry is spared
only the fault that it names as its own: another shape, say, where it says that the shape differs.
"""

import argparse
import sys
from collections import Counter

import numpy as np
from msgspec.structs import replace

from indexspec.corpus.families.named import EXAMPLES
from indexspec.gate import selection
from indexspec.gate.runner import Runner
from indexspec.model.contents import contents
from indexspec.model.outcome import Blob
from indexspec.report.schema import Selection
from indexspec.report.tally import Tally
from indexspec.session.session import Session, Settings

BACKENDS = ("numpy", "torch-cpu", "jax-cpu", "mlx-cpu", "dask")


def garbage(got):
    """Values that no operand of an example holds. A boolean has none."""
    return None if got.dtype == bool or not got.size else np.full(got.shape, 101).astype(got.dtype)


def outside_the_selection(trial, got):
    touched = trial.answer.touched
    if touched is None or got.shape != trial.case.x.shape or garbage(got) is None:
        return None
    faulty = got.copy()
    spared = np.setdiff1d(np.flatnonzero(got == contents(trial.case.x)), touched)
    faulty.flat[spared[:1]] = 101
    return faulty if spared.size else None


def faults(trial):
    """Each that applies, by name, as what the backend would then be seen to do."""
    entry, observed = trial.deviation, trial.observed
    got = observed.result.values()
    other = "int16" if got.dtype != "int16" else "int32"
    results = {
        "another shape": ("shape", got[None, ..., None]),
        "another dtype": (
            "dtype",
            None if trial.answer.first.any_dtype else got.real.astype(other),
        ),
        "a write outside the selection": ("unselected", outside_the_selection(trial, got)),
        "other garbage": ("selected", garbage(got)),
    }
    for name, (aspect, result) in results.items():
        if result is not None and (entry.rule or aspect not in entry.differs):
            yield name, replace(observed, outputs=(Blob.of(result), *observed.outputs[1:]))
    yield "a changed operand", replace(observed, changed=("index",))


def measure(backend):
    """By entry and fault, whether any case that the entry excuses shows the fault."""
    caught = {}
    with Session(Settings(backend)) as session:

        def record(trial):
            entry = trial.deviation
            if entry and entry.behaviour in ("wrong", "follows") and trial.observed.result:
                for name, observed in faults(trial):
                    again = session.judged(trial.case, trial.answer, [observed])
                    shown = again.failed and not again.deviation
                    caught[entry.id, name] = caught.get((entry.id, name), False) or shown

        runner = Runner(session, on_trial=record)
        for part in selection.parts(Selection("standard"), session.backend):
            if part.name.startswith(EXAMPLES):
                with np.errstate(all="ignore"):
                    runner.run(part.name, part.cases(), Tally())
    return caught


def report(backends=BACKENDS):
    """Print the counts, and return how many faults were missed."""
    planted, found = Counter(), Counter()
    for backend in backends:
        for (entry, fault), shown in measure(backend).items():
            planted[fault] += 1
            found[fault] += shown
            if not shown:
                print(f"MISSED on {backend}, inside {entry}: {fault}")
    for fault, count in planted.items():
        print(f"inside known deviations, {fault}: {found[fault]} of {count}")
    print(f"inside known deviations, in all: {found.total()} of {planted.total()}")
    return planted.total() - found.total()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="*", default=BACKENDS, metavar="BACKEND")
    sys.exit(bool(report(parser.parse_args().backends)))
