"""Record the reports that the site is built from, one for each backend that runs here."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.model import files
from indexspec.model.case import TIERS, Case
from indexspec.model.clauses import clause
from indexspec.model.errors import InputError, Unavailable
from indexspec.reading import notation
from indexspec.reading.examples import examples_of
from indexspec.report import schema
from indexspec.report.schema import Finding, Report
from indexspec.report.wording import counted, plain
from indexspec.session.process import HarnessError
from indexspec.session.session import Session, Settings

REPORTS = Path(__file__).resolve().parent.parent / "docs" / "reports"


def _readable_cases(session: Session, finding: Finding) -> Iterator[Case]:
    for known in session.known:
        if known.record.id == finding.deviation and known.record.example:
            yield notation.parse(known.record.example)
    yield from (example.case for example in examples_of(clause(finding.clause)))


def with_readable_example(session: Session, finding: Finding) -> Finding:
    """A known finding is not shrunk, so show it by a written case that fails in the same way."""
    if not finding.known or finding.verdict == "timeout":
        return finding
    for case in _readable_cases(session, finding):
        for trial in session.check(case):
            same_cause = trial.deviation and trial.deviation.id == finding.deviation
            if same_cause and trial.judgement.verdict == finding.verdict:
                return replace(finding, example=trial.example("example"))
    return finding


def run_gate(name: str, tier: str, processes: int | None) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        options = [f"--backend={name}", f"--spec-tier={tier}", f"--spec-report={path}"]
        if processes:
            options += [f"--numprocesses={processes}", "--dist=worksteal"]
        ran = subprocess.run(
            [sys.executable, "-m", "indexspec", "run", *options],
            capture_output=True,
            text=True,
            errors="replace",
        )
        if ran.returncode in (0, 1) and path.exists():
            report = schema.load(path)
            if report.complete and report.totals.cases:
                return report
    lines = (ran.stdout + ran.stderr).splitlines()
    last_lines = [line for line in lines if line and not line.endswith(" to go")][-8:]
    raise HarnessError("\n".join(["the gate did not finish:", *last_lines]))


def record(name: str, tier: str, folder: Path, processes: int | None) -> Report:
    """An earlier report stays in place unless this run is complete."""
    path = folder / f"{''.join(c if c.isalnum() else '-' for c in name)[:80]}.json"
    files.check_writable(path)
    # Opening the backend first tells one that cannot run here from a run that broke.
    Session(Settings(name)).close()
    report = run_gate(name, tier, processes)
    with Session(Settings(name)) as session:
        findings = tuple(with_readable_example(session, found) for found in report.findings)
    report = replace(report, findings=findings)
    schema.save(report, path)
    return report


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help="default: all that run here")
    parser.add_argument("--tier", choices=TIERS, default="standard")
    parser.add_argument("--out", type=Path, default=REPORTS, metavar="DIR")
    parser.add_argument(
        "-n", type=int, dest="processes", metavar="N", help="default: as the gate chooses"
    )
    options = parser.parse_args(arguments)
    recorded, failed = 0, 0
    for name in options.names or registry.names():
        try:
            backend = registry.resolve(name).name
            report = record(backend, options.tier, options.out, options.processes)
        except Unavailable as error:
            failed += bool(options.names)
            outcome = f"unavailable: {plain(str(error))}"
        except (HarnessError, InputError) as error:
            failed += 1
            outcome = f"NOT RECORDED: {error}"
        else:
            recorded += 1
            outcome = (
                f"{counted(report.totals.cases, 'case')} in {report.totals.seconds:.0f} s, "
                f"{counted(len(report.findings), 'finding')} ({len(report.new_findings)} new)"
            )
        print(f"{name:<19} {outcome}", flush=True)
    return 0 if recorded and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
