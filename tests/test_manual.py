"""Every command in the README and on the site is run, in its page's order.

Two things differ from the page: a backend that needs other hardware or the reader's own code is
replaced by one with a planted fault, and a run of a tier is cut down to the founding cases.
"""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from gate_runs import FAULTY, command, gate

from indexspec.gate.selection import CaseFile
from indexspec.judging import known, profile
from indexspec.model import files
from indexspec.session.session import Session, Settings

ROOT = Path(__file__).parents[1]
MANUAL = ROOT / "docs" / "manual"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("docs/[!_]*/*.md"))]
NOT_HERE = re.compile(r"--backend=(torch-mps|torch-cuda|jax-metal|masked|module:my\w+|bridge:.*)")
FAULT = {"FAULT": "jax-20675"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    """Each command's words, with the lines of output shown under it."""
    listings = [block.replace("\\\n", " ") for block in blocks(page, "console")]
    parts = [part for listing in listings for part in re.split(r"(?m)^\$ ", listing)[1:]]
    parts += [line for block in blocks(page, "(?:ba)?sh") for line in block.splitlines()]
    lines = [part.split("\n") for part in parts]
    return [(shlex.split(typed, comments=True), output) for typed, *output in lines if typed]


def timeless(lines):
    return {re.sub(r"\d+\.\d+[\w.+]*", "N", " ".join(line.split())) for line in lines} - {""}


def prepare(folder, words):
    """Make the files that a page takes the reader to have."""
    for word in words:
        if word in ("release.json", "nightly.json", "cpu.json", "gpu.json"):
            gate(folder, "--backend=numpy", "--spec-case=founding/jax-20675", name=word)
    if not (folder / "examples").exists():
        (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "mine.toml").write_text("format = 1\n")
    (folder / "mypackage").mkdir(exist_ok=True)
    for script in ("train.py", "mypackage/train.py"):
        (folder / script).write_text("print('trained')\n")


def run_tool(folder, words, shown):
    prepare(folder, words)
    given = [FAULTY if NOT_HERE.fullmatch(word) else word for word in words]
    runs_the_gate = given[0] == "pytest" or given[1] == "run"
    if runs_the_gate and not any(word.startswith("--spec-case") for word in given):
        given += ["-k", "founding"]
    if given[1] == "vectors":
        given += ["--tier=quick"]
    if given[1] == "check" and not shown:
        given = [re.sub(r"(torch|jax)-(mps|metal|cuda)", "numpy", word) for word in given]
    if given == ["indexspec", "backends"]:
        given += ["numpy"]
    run = command(*given, cwd=folder, JULIA_PROJECT=str(ROOT / "examples" / "julia"), **FAULT)
    unlisted = any(word.startswith(("--backend=adapter:", "--backend=julia:")) for word in given)
    deviates = unlisted or not {FAULTY, "check", "merge", "--spec-no-known"}.isdisjoint(given)
    assert run.status in ((0, 1) if deviates else (0,)), (words, run.output)
    assert timeless(line for line in shown if "..." not in line) <= timeless(
        run.output.splitlines()
    )


def with_needs(page):
    typed = " ".join(word for words, _ in commands(page) for word in words)
    needs = ["a JDK", "Maven"] * ("--backend=djl" in typed) + ["Julia"] * ("=julia" in typed)
    return pytest.param(page, id=page.stem, marks=[pytest.mark.needs(*needs)])


def run_git(folder, words):
    """In a fork of the reader's own, which has a report that is not yet committed."""
    clone, identity = folder / "clone", ["-c", "user.name=reader", "-c", "user.email=r@example.org"]
    if not clone.exists():
        subprocess.run(["git", "init", "-q", "--bare", folder / "fork"], check=True)
        subprocess.run(["git", "clone", "-q", folder / "fork", clone], check=True)
        (clone / "docs" / "reports").mkdir(parents=True)
        (clone / "docs" / "reports" / "torch-mps.json").write_text("{}")
    subprocess.run(["git", *identity, *words[1:]], cwd=clone, check=True)


@pytest.mark.parametrize("page", [with_needs(page) for page in PAGES if commands(page)])
def test_commands(page, tmp_path):
    for words, shown in commands(page):
        match words:
            case ["make", *_]:
                subprocess.run([*words, "-n"], cwd=ROOT, check=True, capture_output=True)
            case ["python" | "pytest", path, *_] if not path.startswith("-"):
                assert (ROOT / path).exists(), words
            case ["pip", "install", source]:
                assert (ROOT / source.partition("[")[0] / "pyproject.toml").exists(), words
            case ["git", *_]:
                run_git(tmp_path, words)
            case ["indexspec" | "pytest", *_]:
                run_tool(tmp_path, words, shown)
            case _:
                pytest.fail(f"no way to try {words}")


def test_the_files_shown_are_valid(tmp_path):
    with Session(Settings("numpy")) as session:
        where = "numpy", session.environment
    path = tmp_path / "shown"
    shown_profile, *shown_known = blocks(MANUAL / "deviations.md", "toml")
    path.write_text(shown_profile)
    assert profile.load(path, *where).choices["bounds.read"] == "clamp"
    for text in shown_known + blocks(MANUAL / "ci.md", "toml"):
        path.write_text(text)
        assert len(known.load([path], *where)) == 1
    path.write_text(*blocks(MANUAL / "formats.md", "json"))
    assert files.load(path, CaseFile, "json").cases[0].x.layout == "transposed"
