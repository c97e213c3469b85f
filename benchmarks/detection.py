"""How many planted faults the standard tier catches, and how soon, beside a Hypothesis test.

Each fault is planted in a NumPy-like module, and `indexspec run -x` is run on it. With --screen,
one pass over the corpus tries every fault instead, which is many times quicker and also counts the
cases that catch each. A fault's time is then that at which a run on the sound module finishes the
first family that catches it, as `-x` would. Hypothesis gets as long as that whole run takes.
The faults of `detection_inside.py` come last.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

import detection_hypothesis
import detection_inside
import numpy as np
from detection_faults import SETS, kernel

from indexspec.corpus import all_families
from indexspec.corpus.design import coverage
from indexspec.reference.cases import typed
from indexspec.report import schema
from indexspec.session.session import Session, Settings

BACKEND = "module:detection_faults"
ENOUGH_CATCHES = 5


def standard_tier():
    return (case for family in all_families() for case in family.cases("standard"))


def gate(fault, *selection):
    """Whether the gate goes red, and the seconds that it takes, start-up included."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    variables = {**os.environ, "PYTHONPATH": path, "INDEXSPEC_FAULT": fault.name if fault else ""}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = [f"--backend={BACKEND}", "-x", "--spec-shrink=0", f"--spec-report={report}"]
        options.append("--numprocesses=0")
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "indexspec", "run", *options, *selection],
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - started
        if done.returncode not in ((0, 1) if fault else (0,)):
            sys.exit(f"the gate exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return bool(schema.load(report).new_findings), seconds


def through_the_gate(faults):
    """The seconds to the first catch of each fault, and those of a whole run."""
    _, whole = gate(None)
    runs = {fault.name: gate(fault) for fault in faults}
    return {name: seconds for name, (caught, seconds) in runs.items() if caught}, whole


def family_ends():
    """On the sound module, the seconds until each family is done, and those of the whole run."""
    with tempfile.TemporaryDirectory() as folder:
        junit = Path(folder, "junit.xml")
        _, whole = gate(None, f"--junitxml={junit}")
        spent = {
            item.get("name"): float(item.get("time"))
            for item in ElementTree.parse(junit).iter("testcase")
        }
    start_up = whole - sum(spent.values())
    return dict(
        zip(spent, (start_up + end for end in accumulate(spent.values())), strict=True)
    ), whole


def by_operation(faults):
    grouped = defaultdict(list)
    for fault in faults:
        grouped[fault.op].append(fault)
    return grouped


def may_crash(session, case):
    """NumPy's repeat ends the process on counts that overflow."""
    return case.op == "repeat" and session.reason_not_to_run(case, session.permitted(case))


def screen(faults, cases, enough=ENOUGH_CATCHES, counts=lambda label: True):
    """For each fault, the label of the first of the labelled cases that catches it; how many do.

    `counts` is asked only about the label of a case that meets a trigger, so it may be slow.
    """
    first, catches, waiting, fired = {}, Counter(), by_operation(faults), set()

    def listen(call):
        fired.update(fault for fault in waiting[call.op] if fault.fires(call))

    def fails(case, fault, recent):
        kernel.planted, kernel.listener, kernel.recent = (
            [fault] if fault else [],
            None,
            dict(recent),
        )
        return any(trial.failed and not trial.deviation for trial in session.check(case))

    with (
        Session(Settings(BACKEND, in_process=True, skips_crashes=True)) as session,
        np.errstate(all="ignore"),
    ):
        for label, case in cases:
            if not any(waiting.values()):
                break
            if may_crash(session, case):
                continue
            before = dict(kernel.recent)
            kernel.planted, kernel.listener = (), listen
            fired.clear()
            runnable = typed(case)
            for spelling in session.backend.spellings(runnable):
                session.backend.observe(runnable, spelling)
            after = kernel.recent
            for fault in fired if fired and counts(label) else ():
                if fails(case, fault, before) and not fails(case, None, before):
                    first.setdefault(fault.name, label)
                    catches[fault.name] += 1
                    if catches[fault.name] == enough:
                        waiting[fault.op].remove(fault)
            kernel.recent = after
    kernel.planted, kernel.listener = (), None
    return first, catches


def hypothesis(faults, budget):
    """One run serves every fault, since what Hypothesis draws does not depend on the fault.

    The time spent on trying the faults is not counted against it.
    """
    first, waiting = {}, by_operation(faults)

    def outcome(call, fault, recent):
        kernel.planted, kernel.recent = [fault] if fault else [], dict(recent)
        own = replace(call, x=call.x.copy(), key=deepcopy(call.key))
        try:
            result = kernel.run(own)
        except Exception as error:
            return type(error)
        result = np.asarray(own.x if result is None else result)
        return result.shape, result.dtype, result.tobytes()

    def check(call, now):
        recent = kernel.recent
        right = outcome(call, None, recent)
        after, pause = kernel.recent, time.perf_counter()
        call.earlier = recent.get(call.signature)
        for fault in [fault for fault in waiting[call.op] if fault.fires(call)]:
            if outcome(call, fault, recent) != right:
                first[fault.name] = now
                waiting[call.op].remove(fault)
        kernel.recent = after
        return time.perf_counter() - pause

    count = detection_hypothesis.run(check, budget)
    return first, count


def summary(faults, first):
    found = sorted(first[fault.name] for fault in faults if fault.name in first)
    typical = f", median {median(found):,.0f} s to the first catch" if found else ""
    return f"{len(found)} of {len(faults)} ({len(found) / len(faults):.0%}){typical}"


def print_coverage():
    for strength, reaches in coverage.measure(standard_tier(), (3, 4)).items():
        reached = sum(reach.reached for reach in reaches.values())
        possible = sum(reach.possible for reach in reaches.values())
        print(f"combinations of {strength} conditions: {reached:,} of {possible:,}")
        for name, reach in sorted(reaches.items()):
            print(f"  {name:18} {reach.share:6.1%}")


def main():
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screen", action="store_true", help="one pass for all faults")
    parser.add_argument("--coverage", action="store_true", help="report the coverage instead")
    parser.add_argument("--only", default="*", metavar="GLOB", help="a set's or a fault's name")
    given = parser.parse_args()
    if given.coverage:
        return print_coverage()
    sets = {
        name: [
            f for f in faults if fnmatchcase(name, given.only) or fnmatchcase(f.name, given.only)
        ]
        for name, faults in SETS.items()
    }
    faults = [fault for chosen in sets.values() for fault in chosen]
    if not faults:
        parser.error(f"no set or fault matches {given.only}")

    if given.screen:
        labelled = ((f.name, case) for f in all_families() for case in f.cases("standard"))
        (ends, budget), (catchers, catches) = family_ends(), screen(faults, labelled)
        first = {name: ends[family] for name, family in catchers.items()}
    else:
        (first, budget), catches = through_the_gate(faults), None
    rival, drawn = hypothesis(faults, budget)
    for fault in faults:
        ours = f"{first[fault.name]:,.0f} s" if fault.name in first else "missed"
        theirs = f"{rival[fault.name]:.0f} s" if fault.name in rival else "missed"
        few = (
            f"  only {catches[fault.name]} catch it"
            if catches and 0 < catches[fault.name] < ENOUGH_CATCHES
            else ""
        )
        print(f"{fault.name:36} gate {ours:>6}   Hypothesis {theirs:>6}{few}")
    print(f"\nHypothesis drew {drawn:,} cases in {budget:.0f} s")
    for name, chosen in sets.items():
        if chosen:
            print(f"{name} set, gate: {summary(chosen, first)}")
            print(f"{name} set, Hypothesis: {summary(chosen, rival)}")
    if given.only == "*":
        detection_inside.report()


if __name__ == "__main__":
    main()
