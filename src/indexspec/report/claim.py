"""The level of conformance that a run supports; see spec/levels.md."""

from typing import Literal

from indexspec.model.clauses import clause
from indexspec.model.modules import CORE, MODULES, members
from indexspec.model.phrases import listed
from indexspec.report.evidence import mandatory_gaps
from indexspec.report.schema import Finding, Report

Standing = Literal["conforms", "in part", "deviates", "not claimed", "not judged"]


def against(report: Report, module: str) -> list[Finding]:
    """One finding for each deviation, which may show under several verdicts."""
    found = {f.deviation or f.name: f for f in reversed(report.findings) if module in f.modules}
    return list(found.values())[::-1]


def standings(report: Report) -> dict[str, Standing]:
    # A write that is not judged is a lack of the module of writes, whatever its key.
    gaps = {gap.clause for gap in mandatory_gaps(report) if gap.side != "writes"}
    evidence = report.evidence or {}

    def standing(module: str) -> Standing:
        if against(report, module):
            return "deviates"
        if module not in report.modules:
            return "not claimed"
        mandatory = [id for id in members()[module] if not clause(id).optional]
        sides = [
            side for id in mandatory or members()[module] for side in evidence.get(id, {}).values()
        ]
        if report.selection.small or report.not_run.get(module):
            return "not judged"
        if not any(counts.get("judged") for counts in sides):
            return "not judged"
        lacking = module == CORE and report.unsupported_in_core
        return "in part" if lacking or not gaps.isdisjoint(mandatory) else "conforms"

    return {module: standing(module) for module in MODULES}


def line(report: Report) -> str:
    """Empty unless all of the standard or the full tier was run."""
    selection, used = report.selection, report.environment
    if selection.small or not (report.complete and selection.whole and report.totals.cases):
        return ""
    version = ".".join(used.indexspec.split(".")[:2])
    subject = f"{report.backend} {used.version} on {used.device}"
    return f"indexspec {version}: {subject} {_said(standings(report))} ({selection.tier} tier)"


def _said(found: dict[str, Standing]) -> str:
    if found[CORE] == "deviates":
        return "does not conform to core"
    if found[CORE] == "not judged":
        return "was not judged on all of core"
    words = {"conforms": "conforms to", "in part": "in part to", "deviates": "deviates in"}
    said = "; ".join(
        f"{verb} {listed(names, 'and')}"
        for standing, verb in words.items()
        if (names := [name for name in MODULES if found[name] == standing])
    )
    return said if "conforms" in found.values() else f"conforms {said}"
