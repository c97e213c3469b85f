"""How well the planted faults of the detection benchmark are diagnosed.

For each fault that the tier catches: the number of findings, and whether each finding's script
fails with the fault and passes without. One pass over the tier notes the cases on which each
fault fires, and only those are run again, since the others pass.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import median

import numpy as np
from detection import may_crash
from detection_faults import FAULTS, kernel

from indexspec.corpus import all_families
from indexspec.diagnosis import DiagnosisWarning, diagnose
from indexspec.gate.runner import Runner
from indexspec.model.case import TIERS
from indexspec.reference.cases import typed
from indexspec.report.reproducer import script
from indexspec.report.schema import Selection
from indexspec.report.tally import Tally
from indexspec.report.terminal import finding_lines
from indexspec.session.session import Session, Settings

BACKEND = "module:detection_faults"
MOST_FINDINGS = 3
MOST_LINES = 20


def firing_cases(faults, tier):
    """By fault. A case comes after the one before it, on which a stale cache depends."""
    cases, fired, previous = defaultdict(list), set(), None
    by_operation = defaultdict(list)
    for fault in faults:
        by_operation[fault.op].append(fault)
    kernel.listener = lambda call: fired.update(f for f in by_operation[call.op] if f.fires(call))
    with (
        Session(Settings(BACKEND, in_process=True, skips_crashes=True)) as session,
        np.errstate(all="ignore"),
    ):
        for case in (case for family in all_families() for case in family.cases(tier)):
            if may_crash(session, case):
                continue
            fired.clear()
            runnable = typed(case)
            for spelling in session.backend.spellings(runnable):
                session.backend.observe(runnable, spelling)
            for fault in fired:
                own = cases[fault.name]
                own += [case] if previous is None or own[-1:] == [previous] else [previous, case]
            previous = case
    kernel.listener = None
    return cases


def diagnosed(session, cases):
    """The report, and the seconds that its diagnosis took."""
    runner, tally = Runner(session), Tally()
    runner.run("planted", cases, tally)
    started = time.perf_counter()
    diagnose(tally, session, None, runner.history)
    return tally.fill(session.blank_report(Selection(None)), 0), time.perf_counter() - started


def passes(text, fault):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reproducer.py")
        path.write_text(text)
        variables = {
            **os.environ,
            "PYTHONPATH": str(Path(__file__).parent),
            "INDEXSPEC_FAULT": fault,
        }
        done = subprocess.run(
            [sys.executable, path], env=variables, capture_output=True, check=False
        )
    return done.returncode == 0


def flaws(report, fault, passes=passes):
    if len(report.new_findings) > MOST_FINDINGS:
        yield "too many findings"
    for finding in report.new_findings:
        if (program := script(report, finding)) is None:
            yield f"{finding.name} has no script"
            continue
        if len(program.text.splitlines()) > MOST_LINES:
            yield f"{finding.name}'s script is too long"
        if passes(program.text, fault):
            yield f"{finding.name}'s script passes with the fault"
        if not passes(program.text, ""):
            yield f"{finding.name}'s script fails without the fault"


def main():
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", DiagnosisWarning)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", metavar="GLOB", help="faults by name")
    parser.add_argument("--tier", default="standard", choices=TIERS)
    parser.add_argument("--verbose", action="store_true", help="print each finding")
    given = parser.parse_args()
    faults = [fault for name, fault in FAULTS.items() if fnmatchcase(name, given.only)]
    if not faults:
        parser.error(f"no fault matches {given.only}")

    counts, times, flawed = [], [], 0
    for name, cases in firing_cases(faults, given.tier).items():
        os.environ["INDEXSPEC_FAULT"] = name
        with Session(Settings(BACKEND)) as session:
            report, seconds = diagnosed(session, cases)
        if not (findings := report.new_findings):
            continue
        found = list(flaws(report, name))
        groups = sum(len(finding.groups) for finding in findings)
        print(
            f"{name:36} {groups:3} groups {len(findings)} findings {seconds:5.1f} s",
            *found,
            sep="  ",
        )
        for finding in findings if given.verbose else ():
            print(*(f"    {text}" for text, _ in finding_lines(report, finding)), sep="\n")
        counts.append(len(findings))
        times.append(seconds)
        flawed += bool(found)
    if not counts:
        sys.exit("the tier catches none of these faults")
    print(f"\n{len(counts)} of {len(faults)} faults caught; {counts.count(1)} give one finding")
    print(f"most findings for one fault: {max(counts)}; faults with a flaw: {flawed}")
    print(f"diagnosis took {median(times):.1f} s at the median, and {max(times):.1f} s at most")
    sys.exit(bool(flawed))


if __name__ == "__main__":
    main()
