"""Each silent bug that is recorded for torch and jax, as its user would bring it to us."""

import json
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from indexspec.cli import check_outcome, main
from indexspec.model.outcome import SILENT
from indexspec.reading import lines, notation
from indexspec.reading.given import Given
from indexspec.report import schema
from indexspec.report.reproducer import script

REPORTS = Path(__file__).parents[1] / "docs" / "reports"
BACKENDS = ("torch-cpu", "torch-cpu-compile", "torch-lazy", "jax-cpu", "jax-cpu-jit")
# What a watch cannot see; see "Which are not" in its manual.
UNSEEN = {
    "the bits of a NaN, or the sign of a zero, in a transfer, a move or compiled code": """
        bfloat16-nan-broadcast bfloat16-nan-joined bfloat16-nan-repeated e5m2-nan
        jit-bfloat16-nan-constant compile-bfloat16-nan-padded compile-complex-zero
        lazy-half-nan-bits lazy-half-nan-scalar lazy-half-nan-views""",
    "a view that is no indexing call": """lazy-copied-parts-on-host lazy-copied-parts-unreadable
        lazy-parts-on-host lazy-parts-unreadable lazy-windows-write""",
    "the target of a call that raised": "two-ellipses-partial-write",
}
# One cause that has an entry for a single call, and another for a program.
SAME = {"strided-scatter-gradient-in-program": "strided-scatter-gradient"}
WATCHER = """
import json, sys, warnings
from indexspec.watch import watching
warnings.simplefilter("ignore")
for path in sys.argv[1:]:
    with watching(raising=False, shrink_seconds=10) as watch:
        try:
            exec(compile(open(path).read(), path, "exec"), {})
        except AssertionError:
            pass
    named = [finding.deviation for report in watch.reports for finding in report.findings]
    open(path + ".json", "w").write(json.dumps(named if watch.wrong else []))
"""


def recorded():
    """By backend and name, on the first backend that shows it."""
    found, seen = {backend: {} for backend in BACKENDS}, set()
    for backend in BACKENDS:
        report = schema.load(REPORTS / f"{backend}.json")
        for finding in (each for each in report.findings if each.verdict in SILENT):
            is_bug = report.deviations[finding.deviation].status in ("confirmed", "unreported")
            if is_bug and (key := (backend[:3], finding.deviation)) not in seen:
                seen.add(key)
                found[backend][finding.deviation] = report, finding
    return found


BUGS = recorded()


@pytest.mark.parametrize("backend", BACKENDS)
def test_explain_and_check_name_it(backend, capsys, monkeypatch):
    opened = check_outcome.Session
    with ExitStack() as stack:
        shared = cache(lambda settings: Kept(stack.enter_context(opened(settings))))
        monkeypatch.setattr(check_outcome, "Session", shared)
        for name, (_, finding) in BUGS[backend].items():
            line = notation.text(finding.shown.case)
            main(["explain", line, f"--profile={backend.partition('-')[0]}", "--json"])
            assert name in [
                each["id"] for each in json.loads(capsys.readouterr().out)["deviations"]
            ]
            assert main(["check", line, f"--backend={backend}", "--json"]) == 1, line
            assert json.loads(capsys.readouterr().out)["backends"][backend]["deviation"] == name


class Kept:
    """A session that stays open for the next line."""

    def __init__(self, session):
        self._session = session

    def __getattr__(self, name):
        return getattr(self._session, name)

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        pass


@pytest.mark.parametrize("backend", BACKENDS)
def test_watch_names_it(backend, tmp_path):
    unseen = " ".join(UNSEEN.values()).split()
    paths = {name: tmp_path / f"{name}.py" for name in BUGS[backend] if name not in unseen}
    for name, path in paths.items():
        path.write_text(script(*BUGS[backend][name]).text)
    done = subprocess.run(
        [sys.executable, "-c", WATCHER, *paths.values()], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    named = {name: json.loads(Path(f"{path}.json").read_text()) for name, path in paths.items()}
    assert {name: told for name, told in named.items() if SAME.get(name, name) not in told} == {}


@pytest.mark.parametrize(
    ("backend", "name"),
    [
        ("torch-cpu", "scatter-add-expanded"),
        ("torch-cpu", "two-ellipses"),
        ("torch-cpu", "strided-scatter-gradient"),
        ("torch-cpu", "product-jvp"),
        ("torch-cpu", "vmap-write-axes"),
        ("jax-cpu", "take-narrow-negative"),
        ("jax-cpu-jit", "jit-shift-before-reshape"),
    ],
)
def test_check_runs_its_reproducer(backend, name, capsys):
    text = script(*BUGS[backend][name]).text
    assert not lines.read(text, Given(dialect=backend.partition("-")[0])).unrun
    assert main(["check", text, f"--backend={backend}"]) == 1, capsys.readouterr()
