"""Runs the gate as a user does, in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

SUPPORT = Path(__file__).parent
FAULTY = "--backend=module:founding_faults"


@dataclass
class Run:
    status: int
    output: str
    report: dict | None

    @property
    def new(self):
        return [finding for finding in self.report["findings"] if not finding["known"]]


def environment(**variables):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return {**clean, "PYTHONPATH": str(SUPPORT), **variables}


def command(*words, cwd=None, **variables):
    done = subprocess.run(
        [sys.executable, "-m", *map(str, words)],
        env=environment(**variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        errors="replace",
    )
    return Run(done.returncode, done.stdout + done.stderr, None)


def gate(folder, *options, name="report.json", **variables):
    path = folder / name
    run = command("indexspec", "run", f"--spec-report={path}", *options, cwd=folder, **variables)
    run.report = json.loads(path.read_text()) if path.exists() else None
    return run


def cases(*texts):
    return [f"--spec-case={text}" for text in texts]


# The whole standard tier of a small corpus.
SMALL_CORPUS = "-p", "small_corpus", "-n0"
KEYED = "--backend=module:keyed_faults", *SMALL_CORPUS
LIBRARY = "--backend=module:library"


def library(folder, source, **hooks):
    """Write a NumPy-like module for `LIBRARY`. Each hook of `planted.plant` names a function."""
    planted = "".join(f", {kind}={name}" for kind, name in hooks.items())
    imports = "import os, signal\nimport numpy as np\nfrom planted import plant\n"
    (folder / "library.py").write_text(f"{imports}{dedent(source)}\nplant(globals(){planted})\n")
    return {"PYTHONPATH": f"{folder}{os.pathsep}{SUPPORT}"}
