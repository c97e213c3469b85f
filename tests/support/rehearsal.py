"""Rehearse a first run on a Mac: the gate's own `torch-mps`, against a stand-in for the device.

It is a test of the harness and never a result, so the report is not kept.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gate_runs import SUPPORT, Run, gate

from indexspec.report import schema
from indexspec.report.schema import Finding
from indexspec.session.session import Session, Settings

STAND_IN = SUPPORT / "stand_in_mps"
MOST_RESTARTS = 99


@dataclass
class Rehearsal:
    run: Run
    events: Counter
    planted: list[Finding]
    others: list[Finding]  # but for those that torch-cpu has too, whose kernels the stand-in runs
    inherited: list[Finding]

    @property
    def restarts(self):
        return sum(event.startswith("opened") for event in self.events) - 1

    def shortfalls(self):
        if not (self.run.report and self.run.report["complete"]):
            return ["the report is not whole"]
        said = [f"{finding.name} was not planted" for finding in self.others]
        if not self.planted:
            said.append("the planted fault was not named")
        if self.events["out of memory"]:
            said.append("the device ran out of memory")
        if self.restarts > MOST_RESTARTS:
            said.append(f"{self.restarts} restarts")
        return said


def _is_planted(finding):
    """It gets wrong values under a mask of the shape of x, which has several axes."""
    case = finding.shown.case
    masks = [array for _, array in case.arrays() if array.dtype == "bool" and array is not case.x]
    whole = len(case.x.shape) >= 2 and any(mask.shape == case.x.shape for mask in masks)
    reads = case.op in ("getitem", "masked_select") or case.combine == "augment"
    return whole and reads and finding.verdict == "wrong"


def _failing_on_the_cpu(findings):
    if not findings:
        return []
    with Session(Settings("torch-cpu")) as cpu:
        return [f for f in findings if any(trial.failed for trial in cpu.check(f.shown.case))]


def rehearse(folder, *options):
    log = folder / "events.log"
    log.touch()
    path = os.pathsep.join(filter(None, [str(STAND_IN), os.environ.get("PYTHONPATH")]))
    run = gate(folder, "--backend=torch-mps", *options, PYTHONPATH=path, STAND_IN_LOG=str(log))
    new = schema.load(folder / "report.json").new_findings if run.report else []
    planted, rest = [f for f in new if _is_planted(f)], [f for f in new if not _is_planted(f)]
    inherited = _failing_on_the_cpu(rest)
    others = [f for f in rest if f not in inherited]
    return Rehearsal(run, Counter(log.read_text().splitlines()), planted, others, inherited)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the gate.")
    with tempfile.TemporaryDirectory() as folder:
        done = rehearse(Path(folder), *parser.parse_known_args()[1])
    print(done.run.output)
    print("That was a stand-in, and says nothing of MPS.")
    print(f"{done.restarts} restarts; the cache was emptied {done.events['emptied']} times.")
    print(f"Planted: {', '.join(finding.name for finding in done.planted)}")
    if done.inherited:
        print(f"Also on torch-cpu: {', '.join(finding.name for finding in done.inherited)}")
    shortfalls = done.shortfalls()
    print(f"REHEARSAL FAILED: {'; '.join(shortfalls)}" if shortfalls else "REHEARSAL PASSED")
    return bool(shortfalls)


if __name__ == "__main__":
    sys.exit(main())
