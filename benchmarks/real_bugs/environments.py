"""A virtual environment for each pinned release, and a bug's reproducer run inside it."""

import os
import subprocess
import venv
from pathlib import Path

from real_bugs.bug import Bug, Release

BENCHMARKS = Path(__file__).resolve().parents[1]
ROOT = BENCHMARKS.parent
ENVIRONMENTS = ROOT / ".venv-recall"
REPRODUCER_SECONDS = 600

# A reproducer may end its process in any way, so the child says when one has begun. A failure
# before that, or a failed import, is the environment's and must not pass for the bug.
BEGUN = "the reproducer has begun"
NOT_IMPORTED = "the reproducer could not import a module"
CHILD = f"""
import importlib, sys
reproduce = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
print({BEGUN!r}, flush=True)
try:
    reproduce()
except ImportError:
    print({NOT_IMPORTED!r}, flush=True)
    raise
"""


class BrokenEnvironment(Exception):
    """A release could not be installed or started, which says nothing about its bugs."""


def python_of(release: Release) -> Path:
    """The release's interpreter. Builds its environment if that is missing or has other pins."""
    home = ENVIRONMENTS / release.name
    python = home / "bin" / "python"
    # Written last, so that an interrupted installation starts again.
    stamp = home / "pins.txt"
    pins = "".join(f"{package}\n" for package in sorted(release.packages))
    if python.exists() and stamp.exists() and stamp.read_text() == pins:
        return python
    venv.create(home, clear=True, symlinks=True, with_pip=True)
    install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    pip = subprocess.run([*install, *release.packages, "-e", ROOT], capture_output=True, text=True)
    if pip.returncode:
        raise BrokenEnvironment(
            f"pip could not install {' '.join(release.packages)} into {home}. "
            f"An old release may have no wheel for this platform or this Python.\n"
            f"{pip.stderr.strip()}"
        )
    stamp.write_text(pins)
    return python


def reproduces(release: Release, bug: Bug) -> bool:
    """Whether the bug's reproducer raises or crashes in the release's environment."""
    command = [python_of(release), "-c", CHILD, bug.reproduce.__module__, bug.reproduce.__name__]
    # Reproducers assert, and PYTHONOPTIMIZE would strip that.
    variables = {**os.environ, "PYTHONPATH": str(BENCHMARKS), "PYTHONOPTIMIZE": ""}
    try:
        child = subprocess.run(
            command,
            env=variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=REPRODUCER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        if "timeout" in bug.verdicts:
            return True
        raise BrokenEnvironment(
            f"{bug.name} did not end within {REPRODUCER_SECONDS} s on {release.name}."
        ) from None
    if BEGUN not in child.stdout or NOT_IMPORTED in child.stdout:
        raise BrokenEnvironment(
            f"{bug.name} could not start on {release.name}.\n{child.stderr.strip()}"
        )
    return child.returncode != 0
