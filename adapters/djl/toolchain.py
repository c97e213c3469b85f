"""The programs that set DJL up. Every one of them is started with `environment()`."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from indexspec.model.errors import Unavailable
from indexspec.supervisor import progress

JAVA_RELEASE = 17
# Without these, DJL downloads libraries and calls a cloud metadata address as soon as it loads.
SWITCHES = {"DJL_OFFLINE": "true", "OPT_OUT_TRACKING": "true"}
HEARTBEAT_SECONDS = 15
STEP_SECONDS = 1800


class StepFailed(Exception):
    """A set-up program failed. The message is the gist of its output."""


def cache() -> Path:
    if chosen := os.environ.get("INDEXSPEC_CACHE"):
        return Path(chosen).expanduser().absolute() / "djl"
    variable, default = {
        "darwin": ("XDG_CACHE_HOME", "Library/Caches"),
        "win32": ("LOCALAPPDATA", "AppData/Local"),
    }.get(sys.platform, ("XDG_CACHE_HOME", ".cache"))
    return Path(os.environ.get(variable) or Path.home() / default).absolute() / "indexspec" / "djl"


def environment() -> dict[str, str]:
    return {**os.environ, **SWITCHES, "DJL_CACHE_DIR": str(cache() / "engines")}


def java() -> str:
    """The same choice as Maven's: JAVA_HOME, then PATH."""
    home = os.environ.get("JAVA_HOME")
    found = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    remedy = (
        f"Install a JDK {JAVA_RELEASE} or later (apt install default-jdk, brew install openjdk), "
        "and put it on PATH or in JAVA_HOME."
    )
    if not found:
        raise Unavailable(
            f"DJL needs Java, and {'JAVA_HOME' if home else 'PATH'} has none. {remedy}"
        )
    try:
        said = run("asking Java its version", [found, "-version"])
    except StepFailed as failure:
        raise Unavailable(f"{found} does not run: {failure}\n{remedy}") from None
    release = re.search(r'version "(?:1\.)?(\d+)', said)
    if release and int(release[1]) < JAVA_RELEASE:
        raise Unavailable(f"{found} is Java {release[1]}, too old for the DJL bridge. {remedy}")
    return found


def maven(doing: str, project: Path, *arguments: str) -> None:
    found = shutil.which("mvn")
    if not found:
        raise Unavailable(
            "the DJL bridge is built with Maven on first use, and mvn is not on PATH. "
            "Install it (apt install maven, brew install maven)."
        )
    run(doing, [found, "--batch-mode", "--quiet", "-Dstyle.color=never", *arguments], project)


def run(doing: str, command: Sequence[str], folder: Path | None = None) -> str:
    """The program's output. While it runs, progress lines keep the gate waiting."""
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise StepFailed(str(error)) from None
    try:
        for waited in range(HEARTBEAT_SECONDS, STEP_SECONDS + 1, HEARTBEAT_SECONDS):
            try:
                output: str = process.communicate(timeout=HEARTBEAT_SECONDS)[0]
            except subprocess.TimeoutExpired:
                progress(f"still {doing} ({waited} s)")
                continue
            if process.returncode:
                raise StepFailed(_gist(output) or f"exit status {process.returncode}")
            return output
        raise StepFailed(f"no end after {STEP_SECONDS} s")
    finally:
        process.kill()
        process.wait()


def _gist(output: str) -> str:
    """Maven's error message, without its colours or its advice on how to ask for help."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", output).partition("-> [Help 1]")[0]
    return plain.strip()[-1500:]
