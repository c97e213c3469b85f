"""Tests that need a system program, which pip cannot install: `@pytest.mark.needs("Maven")`.

Without the program they are left out, and the run's last lines say so. Under CI they fail.
"""

import os
import shutil
from collections import Counter

import pytest

# The commands to look for, any of which will do, and how to get one.
PROGRAMS = {
    "Chromium": (["chromium"], "apt install chromium, or brew install chromium"),
    "a JDK": (["javac"], "apt install default-jdk-headless, or brew install openjdk"),
    "Maven": (["mvn"], "apt install maven, or brew install maven"),
    "a C++ compiler": (["g++", "clang++"], "apt install g++, or xcode-select --install"),
    "clang": (["clang"], "apt install clang, or xcode-select --install"),
    "Julia": (["julia"], "see julialang.org, or micromamba install -c conda-forge julia"),
    "strace": (["strace"], "apt install strace; it exists only on Linux"),
}
LACKING = "this machine lacks "


def pytest_configure(config):
    config.addinivalue_line("markers", f"needs(*programs): any of {', '.join(PROGRAMS)}")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    wanted = [name for mark in item.iter_markers("needs") for name in mark.args]
    missing = [name for name in wanted if not any(map(shutil.which, PROGRAMS[name][0]))]
    if missing and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        remedies = "; ".join(f"{name} ({PROGRAMS[name][1]})" for name in missing)
        pytest.fail(f"under CI no test is left out, and {LACKING}{remedies}", pytrace=False)
    if missing:
        pytest.skip(LACKING + " and ".join(missing))


def pytest_unconfigure(config):
    """Later than any summary, so that these are the last lines."""
    if not (terminal := config.pluginmanager.get_plugin("terminalreporter")):
        return
    left_out = Counter(
        (name, report.location[0])
        for report in terminal.stats.get("skipped", ())
        for name in report.longrepr[2].partition(LACKING)[2].split(" and ")
    )
    for name, (_, remedy) in PROGRAMS.items():
        if files := [
            f"{n} in {file}" for (own, file), n in sorted(left_out.items()) if own == name
        ]:
            terminal.line(f"Tests left out for want of {name}: {', '.join(files)}", yellow=True)
            terminal.line(f"  To run them: {remedy}")
