"""Small cases a second through a bridge, and its process's memory as the run goes on.

The time covers the worker, the bridge and the judge, but not making the cases. The target is for
calls that return: on each refusal libtorch spends milliseconds on a backtrace, which no bridge can
avoid, so those are timed apart. Resident memory covers the Java heap and what libtorch allocates.
Exit 1 if a target is missed.
"""

import argparse
import sys
import time
from itertools import islice

import psutil

from indexspec import corpus
from indexspec.session.session import Session, Settings
from indexspec.session.worker import Job

SMALL = 1024
TARGET = 1000
SAMPLES = 10
# From a fifth of the way in, when the JVM has touched its heap and compiled its code, to the end.
FLAT = 1.15


def small_jobs(session: Session, every: int) -> list[Job]:
    cases = (case for family in corpus.all_families() for case in family.cases("standard"))
    small = (case for case in cases if case.elements <= SMALL and case.runs == 1)
    jobs = (Job(c, session.permitted(c)) for c in islice(small, 0, None, every))
    return [
        job
        for job in jobs
        if all(result.size <= SMALL for result in job.answer.results)
        and not session.reason_not_to_run(job.case, job.answer)
    ]


def timed(session: Session, name: str, jobs: list[Job]) -> tuple[float, list[Job], list[float]]:
    """Cases a second, the cases that were never refused, and the bridge's MiB after each tenth."""
    (worker,) = psutil.Process().children()
    (bridge,) = worker.children()
    cases, calls, returning, memory = 0, 0, [], []
    start = time.perf_counter()
    for done, job in enumerate(session.worker.run(jobs), 1):
        trials = [session.judged(job.case, job.answer, runs) for runs in job.seen]
        ran = [t.observed.status for t in trials if t.observed.status != "unsupported"]
        cases, calls = cases + bool(ran), calls + len(ran)
        if set(ran) == {"returned"}:
            returning.append(job)
        job.seen.clear()
        if done * SAMPLES // len(jobs) > len(memory):
            memory.append(bridge.memory_info().rss / 2**20)
    rate = cases / (time.perf_counter() - start)
    print(f"{name}: {cases:,} cases in {calls:,} calls, {rate:,.0f} cases a second")
    return rate, returning, memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="djl")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one case in N")
    arguments = parser.parse_args()
    with Session(Settings(arguments.backend)) as session:
        jobs = small_jobs(session, arguments.every)
        _, returning, memory = timed(session, "every small case", jobs)
        rate, _, _ = timed(session, f"those not refused (target {TARGET:,})", returning)
    growth = memory[-1] / memory[1]
    print("resident MiB after each tenth:", " ".join(f"{mib:.0f}" for mib in memory))
    print(f"end / second tenth: {growth:.2f} (target: at most {FLAT})")
    return int(rate < TARGET or growth > FLAT)


if __name__ == "__main__":
    sys.exit(main())
