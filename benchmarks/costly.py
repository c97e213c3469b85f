"""The default runs of the costly backends and of torch-cpu, beside those of the first release.

A backend meets a planted fault if a case that it answers, as it receives it, catches that fault
in the module of `detection_faults`. Nothing is compiled for that. The times are of real runs,
with cold caches.
"""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from io import BytesIO
from pathlib import Path

import msgspec
from detection import screen
from detection_faults import FAULTS, SETS
from msgspec.structs import replace
from throughput import MEMORY_LIMIT, gate

from indexspec.corpus import all_families
from indexspec.gate import selection
from indexspec.model.stored import StoredCase, restored
from indexspec.reference.cases import typed
from indexspec.report.schema import Selection
from indexspec.session.session import Session, Settings

RELEASE = "507584c"
COSTLY = ("torch-cpu-compile", "jax-cpu", "jax-cpu-jit", "dask")
TARGET = 0.9
# Four times the standard tier stands for all that a backend could show.
POOL_FORMS = 2000
RELEASED_CASES = """
import sys, msgspec
from indexspec.adapters import registry
from indexspec.gate.selection import Selection, parts
chosen = parts(Selection("standard"), registry.resolve(sys.argv[1]).forms["standard"], None)
sys.stdout.buffer.write(msgspec.json.encode([case for part in chosen for case in part.cases()]))
"""


def exported(folder):
    """The variables under which Python imports the release."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parent.parent)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": str(Path(folder, "src"))}


def is_answered(session, case):
    answer, spellings = session.permitted(case), session.backend.spellings(typed(case))
    lacking = not spellings or not session.profile.unsupported.isdisjoint(answer.clauses)
    return not (
        lacking
        or session.reason_not_to_run(case, answer)
        or session.expects_no_answer(replace(case, spelling=spellings[0]), answer)
    )


def faults_met(name, release):
    """By the release's default run, by today's, and by a far longer one."""
    warnings.simplefilter("ignore")
    script = [sys.executable, "-c", RELEASED_CASES, name]
    printed = subprocess.check_output(script, env=os.environ | release)
    with Session(Settings(name)) as session:
        backend = session.backend

        def met(cases, faults):
            received = ((case, backend.as_received(case)) for case in cases)
            bare = ((case, replace(own, spelling=None, levels=())) for case, own in received)
            return set(screen(faults, bare, 1, partial(is_answered, session))[0])

        parts = selection.parts(Selection("standard"), backend)
        before = met(
            map(restored, msgspec.json.decode(printed, type=list[StoredCase])), FAULTS.values()
        )
        now = met((case for part in parts for case in part.cases()), FAULTS.values())
        pool = (case for family in all_families() for case in family.cases("full", POOL_FORMS))
        others = [fault for fault in FAULTS.values() if fault.name not in before | now]
        return before, now, before | now | met(pool, others)


def report_faults(release):
    unseen, enough = {fault.name for fault in SETS["fourth"]}, True
    with ProcessPoolExecutor() as pool:
        found = pool.map(partial(faults_met, release=release), COSTLY)
        for name, sets in zip(COSTLY, found, strict=True):
            for label, among in ("all faults", set(FAULTS)), ("fourth set", unseen):
                before, now, possible = (len(own & among) for own in sets)
                print(
                    f"{name}, {label}: {now} of {possible} ({now / possible:.0%}, target"
                    f" {TARGET:.0%}); at {RELEASE} {before} ({before / possible:.0%})",
                    flush=True,
                )
                enough &= now / possible >= TARGET
    return enough


def cold_run(name, variables):
    with tempfile.TemporaryDirectory() as cache:
        run = gate(name, **variables, TORCHINDUCTOR_CACHE_DIR=cache)
    print(
        f"{name}{f' at {RELEASE}' * bool(variables)}: {run.cases:,} cases in {run.seconds:.0f} s,"
        f" {run.largest_bytes / 2**20:,.0f} MiB in the largest process",
        flush=True,
    )
    return run


def report_times(release, old, names, target):
    limit, enough = cold_run(old, release).seconds, True
    for name in names:
        run = cold_run(name, {})
        print(f"  ratio {run.seconds / limit:.2f} (target {target} at most)")
        enough &= run.seconds / limit <= target and run.largest_bytes < MEMORY_LIMIT
    return enough


def main():
    parts = {
        "faults": report_faults,
        "eager": partial(report_times, old="torch-cpu", names=["torch-cpu"], target=0.5),
        "costly": partial(report_times, old="jax-cpu", names=COSTLY, target=1),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        release = exported(folder)
        met = [part(release) for name, part in parts.items() if only in (None, name)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
