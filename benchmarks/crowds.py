"""Twenty planted faults at once, three of them crashes: does each get a finding of its own?

The default gate runs on each crowd. A finding is a fault's own if its example passes once that
fault, and no other, is taken out.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from detection_faults import CRASHING, SETS, young

from indexspec.report import schema
from indexspec.report.terminal import finding_lines
from indexspec.session.session import Session, Settings

BACKEND = "module:detection_faults"
CRASHES, FAULTS = 3, 20
LEAST_OWN, MOST_FINDINGS = 18, 30


def crowd(name):
    """The broad faults of a young back end, or narrow ones drawn with this seed."""
    if name == "young":
        return [fault.name for fault in young.FAULTS]
    drawn = random.Random(int(name)).sample([f.name for s in SETS.values() for f in s], FAULTS)
    return [CRASHING + own for own in drawn[:CRASHES]] + drawn[CRASHES:]


def run_gate(faults, options):
    os.environ["INDEXSPEC_FAULT"] = ",".join(faults)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        words = [sys.executable, "-m", "indexspec", "run", f"--backend={BACKEND}", *options]
        variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
        done = subprocess.run(
            [*words, f"--spec-report={path}"], env=variables, capture_output=True, text=True
        )
        if done.returncode != 1:
            sys.exit(f"the gate exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return schema.load(path)


def cured(findings, faults):
    """The findings whose examples pass with these faults planted."""
    os.environ["INDEXSPEC_FAULT"] = ",".join(faults)
    with Session(Settings(BACKEND)) as session:
        for finding in findings:
            session.worker.start()
            *_, trials = map(session.check, (*finding.shown.before, finding.shown.case))
            if not any(trial.failed and not trial.deviation for trial in trials):
                yield finding.name


def measure(name, options, verbose):
    faults = crowd(name)
    report = run_gate(faults, options)
    findings = report.new_findings
    unsteady = set(cured(findings, faults))
    steady = [finding for finding in findings if finding.name not in unsteady]
    own = {f: list(cured(steady, [other for other in faults if other != f])) for f in faults}
    missed = [fault for fault in faults if not own[fault]]
    totals = report.totals
    print(
        f"{name:6} {FAULTS - len(missed)} of {FAULTS} have their own finding; "
        f"{len(findings)} findings; {totals.set_aside:,} cases set aside; {totals.seconds:.0f} s",
        *(f"\n         missed: {fault}" for fault in missed),
        flush=True,
    )
    for finding in findings if verbose else ():
        print(f"\n  {[fault for fault in faults if finding.name in own[fault]]}")
        print(*(f"  {text}" for text, _ in finding_lines(report, finding)), sep="\n")
    return FAULTS - len(missed) >= LEAST_OWN and len(findings) <= MOST_FINDINGS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crowds", nargs="*", default=["young", "1", "2"], help="young, or a seed")
    parser.add_argument("--verbose", action="store_true", help="print each finding")
    given, options = parser.parse_known_args()
    met = [measure(name, options, given.verbose) for name in given.crowds]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
