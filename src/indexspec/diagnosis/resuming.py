"""Taking up the diagnoses that a stored report left unfinished."""

import sys

from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.diagnosis import diagnose
from indexspec.model.errors import Unavailable
from indexspec.report.schema import Group, Report
from indexspec.report.tally import Tally
from indexspec.session.session import Session, Settings


def is_unfinished(group: Group) -> bool:
    """A watched program's failure is told in its own terms, and is left as it is."""
    done = group.diagnosis is not None and group.diagnosis.state != "unfinished"
    return not (done or group.deviation or group.shown.called_at)


def finished(report: Report) -> Report:
    """Raises `Unavailable` unless the report's own backend, in the same version, can run here."""
    tally, again = Tally.of(report), Tally()
    with Session(_settings(report)) as session:
        here, there = ((e.version, e.device) for e in (session.environment, report.environment))
        if here != there:
            raise Unavailable(f"the report is of {' on '.join(there)}; here is {' on '.join(here)}")
        for key, group in tally.groups.items():
            for trial in session.check(group.shown.case) if is_unfinished(group) else ():
                if trial.judgement.verdict == group.verdict and not trial.deviation:
                    again.groups[key] = trial.group(trial.example(group.shown.id))
        diagnose(again, session, None, {})
    for key, group in again.groups.items():
        if group.diagnosis and group.diagnosis.state != "unreproduced":
            found = {"diagnosis": group.diagnosis, "symptom": group.symptom}
            tally.groups[key] = replace(tally.groups[key], **found)
    return tally.fill(report, report.totals.seconds)


def _settings(report: Report) -> Settings:
    """A report may be a stranger's, so it can name an installed library but no program to run."""
    backend = registry.recorded(report.backend)
    kind, _, module = backend.name.partition(":")
    is_program = module.partition(".")[0] in sys.stdlib_module_names or "__" in module
    if kind == "bridge" or (kind == "module" and is_program):
        raise Unavailable("a program that a report names is never run; use the rerun command")
    if set_up := backend.pending_set_up():
        raise Unavailable(set_up)
    given = {name: value for name, _, value in (word.partition("=") for word in report.options)}
    return Settings(
        backend.name, given.get("--spec-profile"), shipped_known="--spec-no-known" not in given
    )
