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
        sides = (evidence.get(id, {}).values() for id in mandatory or members()[module])
        if not any(counts.get("judged") for own in sides for counts in own):
            return "not judged"
        return "conforms" if gaps.isdisjoint(mandatory) else "in part"

    return {module: standing(module) for module in MODULES}


def line(report: Report) -> str:
    """Empty unless the run was whole."""
    if not (report.complete and report.selection.whole and report.totals.cases):
        return ""
    own, used = standings(report), report.environment
    words = {"conforms": "conforms to", "in part": "in part to", "deviates": "deviates in"}
    parts = [
        f"{verb} {listed(names, 'and')}"
        for standing, verb in words.items()
        if (names := [name for name in MODULES if own[name] == standing])
    ]
    said = "; ".join(parts)
    if own[CORE] == "deviates":
        count = len(against(report, CORE))
        said = f"does not conform to core: {count} deviation{'s' * (count > 1)}"
    elif "conforms" not in own.values():
        said = f"conforms {said}" if "in part" in own.values() else "was not judged on core"
    version = ".".join(used.indexspec.split(".")[:2])
    tier = f"{'a subset of the ' * bool(report.selection.subset)}{report.selection.tier} tier"
    return f"indexspec {version}: {report.backend} {used.version} on {used.device} {said} ({tier})"
