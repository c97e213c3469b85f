"""Cases a second beside a Hypothesis test, with peak memory and the harness's share.

The gate's time includes its start-up. The Hypothesis test reads and writes through square brackets
and compares with NumPy; its own start-up is not counted.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import detection_hypothesis
import numpy as np
import psutil

from indexspec.corpus import all_families
from indexspec.reference.cases import typed
from indexspec.report import schema
from indexspec.session.session import Session, Settings

TARGETS = {"numpy": 15, "torch-cpu": 10}
MEMORY_LIMIT = 2 * 2**30
SAMPLE_EVERY = 11
SERIAL = "--numprocesses=0"  # as the Hypothesis test is


@dataclass(frozen=True)
class Run:
    cases: int
    seconds: float
    peak_bytes: int  # of all its processes together
    largest_bytes: int


def gate(backend, *options, **variables):
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "indexspec", "run", f"--backend={backend}", *options]
        started, peak, largest = time.perf_counter(), 0, 0
        process = psutil.Popen(
            [*command, "--spec-shrink=0", f"--spec-report={report}"],
            env=os.environ | variables,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                held = [member.memory_info().rss for member in tree]
                peak, largest = max(peak, sum(held)), max(largest, *held)
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        if not report.exists():
            log.seek(0)
            sys.exit(f"the gate could not run:\n{log.read()}")
        return Run(schema.load(report).totals.cases, seconds, peak, largest)


def hypothesis_rate(backend, seconds):
    upload = np.array
    if backend == "torch-cpu":
        from torch import tensor as upload

    def native(operand):
        return upload(operand) if isinstance(operand, np.ndarray) else operand

    def check(call, elapsed):
        twin = replace(call, x=upload(call.x), key=tuple(map(native, call.key)))
        # Only the time matters here, so a refusal or a difference does not end the test.
        with suppress(Exception):
            got, expected = twin.right(value=native(call.value)), call.right()
            got, expected = (twin.x, call.x) if call.op == "set" else (got, expected)
            np.testing.assert_array_equal(np.asarray(got), expected)

    return detection_hypothesis.run(check, seconds, detection_hypothesis.BRACKETS) / seconds


def shares(backend):
    """Where the processor's time goes, from a sample of the tier run in this process."""
    spent = Counter()

    def timed(part, action, *arguments):
        started = time.process_time()
        try:
            return action(*arguments)
        finally:
            spent[part] += time.process_time() - started

    with (
        Session(Settings(backend, in_process=True, skips_crashes=True)) as session,
        np.errstate(all="ignore"),
    ):
        adapter, perform = session.backend, session.backend.perform
        adapter.perform = lambda *given: timed("the operation itself", perform, *given)
        for family in all_families():
            cases = islice(family.cases("standard"), 0, None, SAMPLE_EVERY)
            while case := timed("corpus", next, cases, None):
                answer = timed("reference", session.permitted, case)
                if session.reason_not_to_run(case, answer):
                    continue
                for spelling in adapter.spellings(typed(case)):
                    seen = timed("building and checking operands", adapter.observe, case, spelling)
                    timed("judging", session.judged, case, answer, [seen])
    spent["corpus"] /= SAMPLE_EVERY
    spent["building and checking operands"] -= spent["the operation itself"]
    return {part: seconds / spent.total() for part, seconds in spent.items()}


def main():
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="*", default=list(TARGETS), metavar="BACKEND")
    parser.add_argument("--seconds", type=float, default=10, help="for the Hypothesis test")
    parser.add_argument("--tier", default="standard")
    given = parser.parse_args()
    if unknown := set(given.backends) - set(TARGETS):
        parser.error(f"no target for {', '.join(unknown)}; choose from {', '.join(TARGETS)}")

    met = True
    for backend in given.backends:
        # Hypothesis runs on both sides of the gate, since a shared machine's speed drifts.
        before = hypothesis_rate(backend, given.seconds)
        run = gate(backend, f"--spec-tier={given.tier}", SERIAL)
        rival = (before + hypothesis_rate(backend, given.seconds)) / 2
        rate = run.cases / run.seconds
        print(f"{backend}: {run.cases:,} cases in {run.seconds:.0f} s, {rate:,.0f} a second")
        print(f"  Hypothesis: {rival:,.0f} a second")
        print(f"  ratio {rate / rival:.1f} (target {TARGETS[backend]})")
        print(f"  peak memory of the gate and its worker: {run.peak_bytes / 2**20:,.0f} MiB")
        print("  " + ", ".join(f"{part} {share:.0%}" for part, share in shares(backend).items()))
        met &= rate / rival >= TARGETS[backend] and run.peak_bytes < MEMORY_LIMIT

    for tier in ("standard", "full"):
        run = gate("numpy", f"--spec-tier={tier}", SERIAL, "-k", "array.write")
        print(f"array.write, {tier}: {run.cases:,} cases, {run.peak_bytes / 2**20:,.0f} MiB")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
