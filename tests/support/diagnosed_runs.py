"""Runs given cases through the gate and its diagnosis, without pytest around them."""

import os
import warnings
from unittest import mock

from msgspec.structs import replace

from indexspec.diagnosis import DiagnosisWarning, diagnose
from indexspec.gate.runner import Runner
from indexspec.gate.write_known import Recorder, Recording, write_known
from indexspec.judging.known import KnownFile
from indexspec.model import files
from indexspec.reading import notation
from indexspec.report.schema import Selection
from indexspec.report.tally import Tally
from indexspec.session.session import Session, Settings

ASSORTED = "module:assorted_faults"


def planted(faults):
    return mock.patch.dict(os.environ, FAULTS=faults, FAULT=faults or "none")


def report_of(
    faults, *texts, backend=ASSORTED, seconds=120, in_process=True, write_to=None, **settings
):
    with planted(faults), Session(Settings(backend, in_process=in_process, **settings)) as session:
        recording = Recording()
        recorder = Recorder(session, write_to, recording) if write_to else None
        runner, tally = Runner(session, recorder=recorder), Tally()
        runner.run("given", map(notation.parse, texts), tally)
        with warnings.catch_warnings():
            warnings.simplefilter("error", DiagnosisWarning)
            diagnose(tally, session, seconds, runner.history)
        blank = session.blank_report(Selection(None, cases=texts))
        report = tally.fill(replace(blank, complete=True), 0)
        if write_to:
            list(write_known(report, session, write_to, recording))
        return report


def entries_in(path):
    return files.load(path, KnownFile, "toml").deviation


def finding_of(faults, *texts, **settings):
    (finding,) = report_of(faults, *texts, **settings).new_findings
    return finding
