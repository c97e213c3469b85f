"""Of the reported bugs that give a wrong result on torch or jax: which does `watch` flag?

Each reproducer of `recall.py` runs unchanged under `indexspec watch`, on its pinned release.
"""

import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from real_bugs import RELEASES
from real_bugs.bug import Bug, Release
from real_bugs.environments import BENCHMARKS, REPRODUCER_SECONDS, python_of

KINDS = {"wrong": "give a wrong result", "accepted": "take a call that should be refused"}


def last_line(release: Release, bug: Bug) -> str:
    """Of the summary."""
    module, name = bug.reproduce.__module__, bug.reproduce.__name__
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "reproducer.py")).write_text(f"import {module}\n{module}.{name}()")
        done = subprocess.run(
            [python_of(release), "-m", "indexspec", "watch", "--shrink-seconds=0", script],
            env={**os.environ, "PYTHONPATH": str(BENCHMARKS)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=REPRODUCER_SECONDS,
        )
    return done.stderr.strip().rpartition("\n")[2]


def main() -> None:
    tried, flagged = Counter[str](), Counter[str]()
    for release in RELEASES:
        for bug in (bug for bug in release.bugs if bug.backend.startswith(("torch", "jax"))):
            for kind in [kind for kind in KINDS if kind in bug.verdicts][:1]:
                said = last_line(release, bug)
                tried[kind] += 1
                flagged[kind] += said.startswith("FAILED")
                print(f"{release.name:<13} {kind:<9} {bug.name:<36} {said[:90]}", flush=True)
    for kind, words in KINDS.items():
        print(f"{flagged[kind]} of the {tried[kind]} that {words} are flagged")


if __name__ == "__main__":
    main()
