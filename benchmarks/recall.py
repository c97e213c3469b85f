"""Reported bugs in pinned releases: which of them does the default gate show?

Each release gets an environment and a default run, without known deviations. A backend that runs
only a subset of its tier gets a second run, with the failing cases of the bugs that it missed.
A finding counts for one bug at most. Bugs that are held out also get a total of their own.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from real_bugs import RELEASES
from real_bugs.bug import Bug, Release
from real_bugs.environments import ENVIRONMENTS, BrokenEnvironment, python_of, reproduces

from indexspec.reading import notation
from indexspec.report import schema
from indexspec.report.schema import Finding, Report

TARGET = 0.8
SILENT = ("wrong", "accepted")
DOZEN_OR_SO = 16
NOTHING_CHECKED = 5


@dataclass
class Outcome:
    bug: Bug
    by_default: Finding | None
    when_given: Finding | None


def shows(finding: Finding, bug: Bug) -> bool:
    """Whether the example that the user is shown is an instance of the bug."""
    example = finding.shown
    said = finding.verdict not in ("refused", "crash") or re.search(bug.message, example.got)
    return bool(
        finding.verdict in bug.verdicts and said and bug.triggers and bug.triggers(example.case)
    )


def matched(bugs: Sequence[Bug], findings: Sequence[Finding]) -> dict[str, Finding]:
    """By bug, a finding of its own, for as many as can have one."""
    owners: dict[int, Bug] = {}

    def place(bug: Bug, tried: set[int]) -> bool:
        for number, finding in enumerate(findings):
            if number not in tried and shows(finding, bug):
                tried.add(number)
                if number not in owners or place(owners[number], tried):
                    owners[number] = bug
                    return True
        return False

    for bug in bugs:
        place(bug, set())
    return {bug.name: findings[number] for number, bug in owners.items()}


def gate(release: Release, backend: str, cases: Sequence[str], folder: Path, reuse: bool) -> Report:
    path = folder / f"{release.name}.{backend}{'.given' * bool(cases)}.json"
    if not (reuse and path.exists()):
        path.unlink(missing_ok=True)
        words = [python_of(release), "-m", "indexspec", "run", f"--backend={backend}"]
        words += ["--spec-no-known", f"--spec-report={path}", *(f"--spec-case={c}" for c in cases)]
        with path.with_suffix(".log").open("w") as log:
            status = subprocess.run(words, stdout=log, stderr=log).returncode
        # Given cases may all be beyond the backend's spellings, and their bugs are then missed.
        if status not in (0, 1, *[NOTHING_CHECKED] * bool(cases)):
            path.unlink(missing_ok=True)
            raise BrokenEnvironment(f"the gate exited with {status}; see {log.name}")
    report = schema.load(path)
    totals = report.totals
    print(
        f"{release.name}, {backend}, {'cases given' if cases else 'default run'}: "
        f"{totals.cases:,} cases, {totals.set_aside:,} set aside, "
        f"{len(report.findings)} findings, {totals.seconds:.0f} s",
        *(f"\n  large silent example: {text}" for text in large_silent_examples(report)),
        flush=True,
    )
    return report


def large_silent_examples(report: Report) -> Iterator[str]:
    """Those whose diagnosis does not say that they need their size."""
    for finding in report.findings:
        case = finding.shown.case
        sized = finding.diagnosis and any("size" in name for name in finding.diagnosis.conditions)
        largest = max(array.size for _, array in case.arrays())
        if finding.verdict in SILENT and largest > DOZEN_OR_SO and not sized:
            yield f"{finding.name}, {largest:,} elements: {notation.text(case)[:120]}"


def measure(release: Release, folder: Path, reuse: bool) -> Iterator[Outcome]:
    if not reuse and (gone := [bug.name for bug in release.bugs if not reproduces(release, bug)]):
        raise BrokenEnvironment(f"{release.name} does not have these bugs here: {', '.join(gone)}")
    for backend in dict.fromkeys(bug.backend for bug in release.bugs):
        bugs = [bug for bug in release.bugs if bug.backend == backend]
        report = gate(release, backend, (), folder, reuse)
        by_default, when_given = matched(bugs, report.findings), {}
        left = [bug for bug in bugs if bug.name not in by_default]
        if report.selection.subset and (cases := [bug.case for bug in left if bug.case]):
            when_given = matched(left, gate(release, backend, cases, folder, reuse).findings)
        for bug in bugs:
            outcome = Outcome(bug, by_default.get(bug.name), when_given.get(bug.name))
            name = bug.name + " (held out)" * bug.held_out
            print(f"  {state(outcome):<14} {name:<46} {bug.link}", flush=True)
            yield outcome


def state(outcome: Outcome) -> str:
    if outcome.by_default or outcome.when_given:
        return "found" if outcome.by_default else "found if given"
    return "MISSED" if outcome.bug.case else "no case"


def tally(outcomes: Sequence[Outcome]) -> str:
    states = Counter(map(state, outcomes))
    return (
        f"the default runs show {states['found']} of {len(outcomes)} "
        f"({states['found'] / len(outcomes):.0%}). Of the others, {states['found if given']} show "
        f"when their case is given, {states['MISSED']} are missed, and {states['no case']} need "
        "more than a case can say."
    )


def conclude(outcomes: Sequence[Outcome]) -> int:
    """Prints the totals, and gives the exit status. Every listed bug counts against the target."""
    groups = {
        "All bugs": outcomes,
        "Compiled": [o for o in outcomes if o.bug.backend.endswith(("-compile", "-jit"))],
        "Held out": [o for o in outcomes if o.bug.held_out],
    }
    print("", *(f"{name}: {tally(own)}" for name, own in groups.items() if own), sep="\n")
    met = sum(o.by_default is not None for o in outcomes) / len(outcomes) >= TARGET
    print(f"The target of {TARGET:.0%} of all bugs is {'met' if met else 'not met'}.")
    return int(not met)


def main() -> int:
    names = [release.name for release in RELEASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", metavar="RELEASE", help=", ".join(names))
    parser.add_argument("--out", type=Path, default=ENVIRONMENTS / "reports", metavar="DIR")
    parser.add_argument("--reuse", action="store_true", help="score the reports that DIR has")
    given = parser.parse_args()
    if unknown := set(given.releases) - set(names):
        parser.error(f"no release is named {', '.join(unknown)}; there are {', '.join(names)}")
    given.out.mkdir(parents=True, exist_ok=True)
    chosen = [release for release in RELEASES if release.name in (given.releases or names)]
    try:
        outcomes = [o for own in chosen for o in measure(own, given.out, given.reuse)]
    except BrokenEnvironment as error:
        print(error, file=sys.stderr)
        return 2
    return conclude(outcomes)


if __name__ == "__main__":
    sys.exit(main())
