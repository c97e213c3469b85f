"""Running what an issue needs beyond its report: other modes, NumPy and the tracker's probe."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.model.case import Case
from indexspec.model.dtypes import same_bits
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.outcome import VERDICTS, Description
from indexspec.reference.cases import permitted
from indexspec.report import environment, issue_text
from indexspec.report.issue_text import Draft, Gathered, Script
from indexspec.report.reproducer import script
from indexspec.report.schema import Finding, Report
from indexspec.report.trackers import tracker_of
from indexspec.session.process import HarnessError
from indexspec.session.session import Session, Settings

_SECONDS = 180
_TRACEBACK_LINES = 60


def drafts(
    report: Report, findings: Sequence[Finding], base_url: str | None, running: bool = True
) -> Iterator[tuple[Finding, Script | None, Draft]]:
    """New findings first, and among them silent ones."""
    # An older report holds these as they were typed.
    options = tuple(map(environment.scrub, report.options))
    report = replace(report, backend=environment.scrub(report.backend), options=options)
    to_file = [found for found in findings if running and not issue_text.dissuasion(report, found)]
    with ExitStack() as stack:
        sessions = dict(_others(report, stack)) if to_file else {}
        probed = _probe(report) if to_file else None
        for finding in sorted(findings, key=lambda f: (f.known, VERDICTS.index(f.verdict))):
            program, gathered = script(report, finding), Gathered()
            if finding in to_file:
                raises = probed is not None and finding.verdict == "refused"
                trace = _traceback(program) if raises and program else None
                gathered = Gathered(dict(_compared(report, finding, sessions)), trace, probed)
            yield finding, program, issue_text.draft(report, finding, program, base_url, gathered)


def _others(report: Report, stack: ExitStack) -> Iterator[tuple[str, Session]]:
    """The same version in eager mode and on the CPU, where it is installed, and then NumPy."""
    if tracker_of(report.backend).mirrored:
        return
    wanted = {}
    backend = registry.without_compiler(report.backend)
    if parts := re.fullmatch(r"(torch|jax|mlx)-([a-z]+(?::\d+)?)(-compile|-jit)?", backend):
        framework, device, mode = parts.groups()
        if mode:
            wanted["Eager mode"] = f"{framework}-{device}"
        if backend != report.backend:
            wanted['`torch.compile` with "aot_eager"'] = f"{backend}:aot_eager"
        if device != "cpu":
            wanted["The CPU, in eager mode," if mode else "The CPU"] = f"{framework}-cpu"
    for who, name in {**wanted, "NumPy": "numpy"}.items():
        with suppress(InputError, Unavailable, HarnessError):
            if name != report.backend:
                session = stack.enter_context(Session(Settings(name, shipped_known=False)))
                if name == "numpy":
                    yield f"NumPy {session.description.version}", session
                elif session.description.version == report.environment.version:
                    yield who, session


def _compared(
    report: Report, finding: Finding, sessions: dict[str, Session]
) -> Iterator[tuple[str, tuple[bool, str]]]:
    case = replace(finding.shown.case, levels=(), beside_eager=False, host_reads=False)
    for who, session in sessions.items():
        is_numpy = session.backend.name == "numpy"
        if is_numpy and _chosen_otherwise(case, report):
            continue
        trials = session.check(replace(case, spelling=None) if is_numpy else case)
        for trial in [tried for tried in trials if tried.judgement.verdict != "unsupported"][:1]:
            yield who, (not trial.failed, environment.scrub(trial.got()))


def _chosen_otherwise(case: Case, report: Report) -> bool:
    """Where the framework has chosen another answer than NumPy's, NumPy's shows nothing."""
    choices = report.choices_of(case.spelling)
    ours, theirs = permitted(case).results[:1], permitted(case, choices).results[:1]
    return len(ours) != len(theirs) or not all(map(same_bits, ours, theirs))


def _probe(report: Report) -> str | None:
    """What the template asks for, if this is the machine and the version that failed."""
    tracker, used = tracker_of(report.backend), report.environment
    here = environment.describe(registry.resolve("numpy"), Description("", "", ()))
    alike = ("python", "os", "os_version", "chip", "machine")
    if not tracker.module or any(getattr(here, field) != getattr(used, field) for field in alike):
        return None
    done = _run(f"import {tracker.module} as m; print(m.__version__)\n{tracker.environment or ''}")
    version, _, told = done.stdout.partition("\n") if done and not done.returncode else ("", "", "")
    return environment.impersonal(told) if version and version == used.version else None


def _traceback(program: Script) -> str | None:
    done = _run(program.text) if program.suffix == ".py" else None
    _, start, rest = (done.stderr if done else "").partition("Traceback (most recent call last):")
    lines = environment.scrub(start + rest).strip().splitlines()
    if len(lines) > _TRACEBACK_LINES:
        lines[_TRACEBACK_LINES // 2 : -_TRACEBACK_LINES // 2] = ["  ..."]
    return "\n".join(lines) or None


def _run(python: str) -> "subprocess.CompletedProcess[str] | None":
    with TemporaryDirectory() as folder, suppress(subprocess.TimeoutExpired):
        (path := Path(folder, "reproducer.py")).write_text(python, "utf-8")
        return subprocess.run(
            [sys.executable, path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    return None
