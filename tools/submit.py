"""Run the gate on one backend, leave a report that is ready to submit, and say what to do next."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from msgspec.structs import replace
from record import REPORTS, with_readable_example

from indexspec.model.case import TIERS
from indexspec.report import schema
from indexspec.report.schema import Report
from indexspec.report.wording import counted
from indexspec.session.session import Session, Settings

ROOT = Path(__file__).resolve().parent.parent


def free_path(folder: Path, name: str) -> Path:
    """An earlier report may be of another machine, and is never replaced."""
    stem = "".join(c if c.isalnum() else "-" for c in name)[:80]
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.json" for n in count(1))
    return next(path for path in paths if not path.exists())


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def next_steps(report: Report, path: Path) -> Iterator[str]:
    yield f"Read {path}. It names this machine's chip, system and package versions."
    yield "Commit it and open a pull request. Findings are no obstacle: the tables are for them."
    if new := report.new_findings:
        command = f"{_shown(Path(sys.executable))} -m indexspec issue {path}"
        yield (
            f"Search {report.environment.framework}'s tracker for the "
            f"{counted(len(new), 'new finding')} above. This writes the text to file:\n"
            f"     {command}"
        )


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--tier", choices=TIERS, default="standard")
    parser.add_argument("--out", type=Path, default=REPORTS, metavar="DIR")
    parser.add_argument("--drafts", type=Path, default=ROOT / "build", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    for folder in (options.drafts, options.out):
        folder.mkdir(parents=True, exist_ok=True)
    draft = free_path(options.drafts, options.backend)
    given = [f"--backend={options.backend}", f"--spec-tier={options.tier}"]
    gate = subprocess.Popen(
        [sys.executable, "-m", "indexspec", "run", *given, f"--spec-report={draft}"]
    )
    try:
        gate.wait()
    except KeyboardInterrupt:  # the gate has it too, and writes what it saw
        gate.wait()
    if not draft.exists():
        print("\nThere is no report, since the gate could not start. The cause is above.")
        return 1
    report = schema.load(draft)
    if not (report.complete and report.totals.cases):
        print(f"\nThe run did not finish, so there is nothing to submit. It left {_shown(draft)}.")
        print("If you did not stop it, open an issue of indexspec with that file and this output.")
        return 1
    with Session(Settings(options.backend)) as session:
        findings = tuple(with_readable_example(session, found) for found in report.findings)
    path = free_path(options.out, report.backend)
    schema.save(replace(report, findings=findings), path)
    draft.unlink()
    print("\nThe report is ready. Next:")
    for number, step in enumerate(next_steps(report, _shown(path)), 1):
        print(f"  {number}. {step}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
