"""The gate as a pytest session: one item for each family, and a report at the end."""

import os
import random
import time
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from indexspec import corpus
from indexspec.diagnosis import diagnose
from indexspec.gate import lanes, options, selection, smallest
from indexspec.gate.items import Families, family_of
from indexspec.gate.progress import Progress
from indexspec.gate.runner import Runner
from indexspec.gate.surroundings import interrupt_when_terminated, undisturbed_arithmetic
from indexspec.gate.write_known import Recorder, Recording, write_known
from indexspec.judging import known
from indexspec.model.case import Case, Tier
from indexspec.model.errors import InputError, Unavailable
from indexspec.report import schema, terminal
from indexspec.report.tally import Tally
from indexspec.report.wording import counted, plain
from indexspec.session.process import HarnessError
from indexspec.session.serving import tune_memory
from indexspec.session.session import Session


class Share(msgspec.Struct):
    """What one pytest process has done. xdist's workers hand theirs to the controller."""

    tally: Tally = msgspec.field(default_factory=Tally)
    collected: list[str] = msgspec.field(default_factory=list)
    finished: list[str] = msgspec.field(default_factory=list)
    history: dict[str, list[Case]] = msgspec.field(default_factory=dict)
    recording: Recording = msgspec.field(default_factory=Recording)
    killings: int = 0
    fault: str | None = None


class Gate:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.started = time.monotonic()
        self.share = Share()
        self.lines: list[terminal.Line] = []
        self.inherited: dict[str, Any] | None = getattr(config, "workerinput", None)
        seed = self.inherited["indexspec_seed"] if self.inherited else random.randrange(10**6)
        os.environ.update(self.inherited["indexspec_variables"] if self.inherited else {})
        try:
            self.options = options.read(config.option, seed)
            clauses = selection.matching_clauses(self.options.selection.clauses)
            self.session = Session(self.options.settings)
            config.add_cleanup(self.session.close)
            wanted = self.options.selection
            self.parts = selection.parts(wanted, self.session.backend, self.options.fuzz_seconds)
            where = self.session.backend.name, self.session.environment
            # Only the user's own entries can the user be asked to remove or to write again.
            self.users_entries = [d.record for d in known.load(self.options.settings.known, *where)]
            path = self.options.write_known
            recorder = Recorder(self.session, path, self.share.recording) if path else None
        except (InputError, Unavailable) as error:
            raise pytest.UsageError(str(error)) from None
        except HarnessError as error:
            pytest.exit(_own_fault(str(error)), pytest.ExitCode.INTERNAL_ERROR)
        blank = self.session.blank_report(selection.with_subset(wanted, self.session.backend))
        self.blank = replace(blank, evidence={})
        self.skipped: set[str] = set()
        self.lost_lanes = 0
        config.add_cleanup(interrupt_when_terminated())
        self.runner = Runner(self.session, clauses, recorder=recorder)
        tune_memory()
        config.args = []
        if self.inherited is None:
            self.gpus = lanes.spread(config, self.session, self.options)
            config.pluginmanager.register(Progress(config, self.parts, self.options.fuzz_seconds))
        # The summary says all that pytest's own list of failures would, once.
        if config.option.tbstyle == "auto":
            config.option.tbstyle = "no"
        if config.option.reportchars == "fE":
            config.option.reportchars = "E"

    def pytest_report_header(self) -> str:
        used, wanted = self.blank.environment, self.blank.selection
        scope = f"the {wanted.tier} tier" if wanted.tier else "the given cases"
        if wanted.seed is not None:
            scope = f"random search with --spec-seed={wanted.seed}"
        rosetta = ", under Rosetta: this Python is x86_64 on Apple silicon" if used.rosetta else ""
        subset = f" ({wanted.subset})" if wanted.subset else ""
        backend = f"{self.blank.backend} {used.version} on {used.device}{rosetta}"
        return plain(f"indexspec: {backend}; {scope}{subset}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.Session):
            return None
        root = Families.from_parent(
            collector, name="indexspec", nodeid="indexspec", parts=self.parts, run=self.run
        )
        return pytest.CollectReport(collector.nodeid, "passed", None, [root])

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.share.collected = [item.name for item in session.items]

    def run(self, part: selection.Selected, session: pytest.Session) -> None:
        tally = Tally()
        try:
            with undisturbed_arithmetic():
                self.runner.run(part.name, part.cases(), tally)
        except Exception as error:
            self.share.fault = _explain(error)
            session.shouldstop = "the gate could not go on"
            pytest.skip("the gate could not go on")
        finally:
            self.share.tally.add(tally)
        self.share.finished.append(part.name)
        if any(group.deviation is None for group in tally.groups.values()):
            report = tally.fill(self.blank, 0)
            shown = report.new_findings[: terminal.SHOWN_FINDINGS]
            lines = [text for f in shown for text, _ in terminal.finding_lines(report, f)]
            pytest.fail("\n".join(lines), pytrace=False)
        if not tally.cases:
            pytest.skip("; ".join(tally.unchecked) or "no case of this family is selected")

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self) -> bool:
        """A project's limit for one test is none for a family. Each case has its own."""
        return True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.skipped:  # by a mark that the project added
            self.skipped.add(family_of(report.nodeid))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["indexspec_seed"] = self.options.selection.seed
        node.workerinput["indexspec_variables"] = self.gpus.pop(0) if self.gpus else {}
        self.session.close()

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: Any) -> None:
        report.outcome = "rerun"  # by `_wind_up`

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if handed := getattr(node, "workeroutput", {}).pop("indexspec", None):
            other = msgspec.json.decode(handed, type=Share)
            self.share.tally.add(other.tally)
            self.share.finished += other.finished
            self.share.history.update(other.history)
            self.share.killings += other.killings
            self.share.recording.add(other.recording)
            self.share.fault = self.share.fault or other.fault
        elif not hasattr(node, "workeroutput"):
            self.lost_lanes += 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.share.collected = list(map(family_of, ids))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        stopped_at_failure = bool(self.config.option.maxfail and session.testsfailed)
        interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED and not stopped_at_failure
        interrupted = self._wind_up(interrupted, stopped_at_failure)
        if self.inherited is not None:
            self.config.workeroutput["indexspec"] = msgspec.json.encode(self.share)  # type: ignore[attr-defined]
        elif not self.config.option.collectonly:
            session.exitstatus = self._conclude(interrupted)
        self.session.close()

    def _wind_up(self, interrupted: bool, stopped_at_failure: bool) -> bool:
        """What is left once the cases have run. Returns whether the run was interrupted."""
        share = self.share
        try:
            if not (interrupted or share.fault):
                with undisturbed_arithmetic():
                    if self.lost_lanes and not stopped_at_failure:
                        self._run_lost_families()
                    self.runner.finish(share.tally)
                    share.history.update(self.runner.history)
                    if self.inherited is None:
                        self._diagnose()
        except KeyboardInterrupt:
            interrupted = True
        except Exception as error:
            share.fault = _explain(error)
        share.killings += self.runner.crashes.killings
        return interrupted

    def _run_lost_families(self) -> None:
        """A lane that is killed takes with it all that it had counted."""
        share = self.share
        lost = set(share.collected) - {*share.finished, *self.skipped}
        for part in self.parts:
            if part.name in lost:
                self.runner.run(part.name, part.cases(), share.tally)
                share.finished.append(part.name)

    def _diagnose(self) -> None:
        tally, seconds = self.share.tally, self.options.shrink_seconds
        diagnose(tally, self.session, seconds, self.share.history)
        if not self.blank.selection.small:
            smallest.count_against_modules(tally, self.session, self.users_entries, seconds)

    def _conclude(self, interrupted: bool) -> int:
        share = self.share
        report = self._report(not (interrupted or share.fault))
        self.lines = list(terminal.summary(report))
        try:
            self._write(report)
        except InputError as error:
            share.fault = str(error)
        except KeyboardInterrupt:
            interrupted = True
        if share.fault:
            self.lines.append((f"ERROR: {share.fault}", "red"))
            return pytest.ExitCode.INTERNAL_ERROR
        if interrupted:
            return pytest.ExitCode.INTERRUPTED
        if report.new_findings:
            return pytest.ExitCode.TESTS_FAILED
        if not report.complete:
            return pytest.ExitCode.INTERRUPTED
        if not report.totals.cases:
            return pytest.ExitCode.NO_TESTS_COLLECTED
        if self.options.strict_known and (stale := self._stale_entries(report)):
            told = f"FAILED: entries that no longer hold: {', '.join(stale)}; remove them"
            if any(entry.cases for entry in self.users_entries if entry.id in stale):
                told += ", or write the file again with --spec-write-known"
            self.lines[-1] = (told, "red")
            return pytest.ExitCode.TESTS_FAILED
        return pytest.ExitCode.OK

    def _stale_entries(self, report: schema.Report) -> list[str]:
        """Those that did not occur, and those with a listed call that no longer fails."""
        tier = report.selection.tier
        due = (e for e in self.users_entries if not e.intermittent and tier in (e.tiers or [tier]))
        return sorted({entry.id for entry in due} & {*report.unseen_deviations} | {*report.mended})

    def _report(self, undisturbed: bool) -> schema.Report:
        share, wanted = self.share, self.blank.selection
        due = [name for name in share.collected if name not in self.skipped]
        if len(due) < len(self.parts):
            wanted = replace(wanted, families=tuple(due) or ("none",))
        complete = undisturbed and set(share.finished) == set(due)
        report = replace(self.blank, complete=complete, selection=wanted)
        notes = (*_omissions(wanted, due), *self.options.notes, *self._notes(report))
        return share.tally.fill(replace(report, notes=notes), time.monotonic() - self.started)

    def _notes(self, report: schema.Report) -> Iterator[str]:
        if self.session.halves and report.selection.tier:
            pairs = ", ".join(f"{wide} as {half}" for wide, half in self.session.halves.items())
            yield f"cases of a dtype that this backend lacks ran at half the width: {pairs}"
        lacks = report.environment.details.get("lacks")
        if lacks and report.backend.startswith(("module:", "adapter:")):
            yield f"the module lacks these spellings, which did not run: {lacks}"
        if self.skipped:
            yield f"a mark of the project's skipped {', '.join(sorted(self.skipped))}"
        if killings := self.share.killings:
            yield f"{counted(killings, 'worker')} killed from outside; no case was lost"
        if self.lost_lanes:
            yield f"{counted(self.lost_lanes, 'pytest worker')} died; the cases ran again"
        if report.selection.tier and not self.options.write_known:
            yield from self._list_notes(report.selection.tier)
        if self.options.strict_known and not (report.complete and report.selection.whole):
            yield "--spec-strict-known has no effect, since only a part of the tier ran"
        if self.options.write_known and not report.complete:
            yield "--spec-write-known has no effect, since the run stopped early"

    def _list_notes(self, tier: Tier) -> Iterator[str]:
        """Why a case may fail that the lists of known deviations do not have."""
        lists = [entry for entry in self.users_entries if entry.corpus]
        if any(entry.corpus != corpus.fingerprint() for entry in lists):
            yield (
                "the corpus has changed since the known cases were listed, so an old fault may "
                "show on new cases; run --spec-write-known on a version of the library that "
                "passed, and read the diff"
            )
        elif lists and not any(tier in entry.tiers for entry in lists):
            yield f"no known case is listed from the {tier} tier; --spec-write-known adds them"

    def _write(self, report: schema.Report) -> None:
        if self.options.report:
            schema.save(report, self.options.report)
            self.lines.insert(-1, (f"Report: {self.config.option.spec_report}", ""))
        if self.options.write_known and report.complete:
            with undisturbed_arithmetic():
                path, recording = self.options.write_known, self.share.recording
                said = write_known(report, self.session, path, recording)
                self.lines[-1:-1] = [(line, "") for line in said]

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.lines:
            terminalreporter.section("indexspec")
        for text, style in self.lines:
            terminalreporter.line(text, **({style: True} if style else {}))


def _omissions(wanted: schema.Selection, collected: Sequence[str]) -> list[str]:
    if wanted.tier is None:
        return []
    families = [family for family in corpus.all_families() if family.name in collected]
    return sorted({note for family in families for note in family.omissions(wanted.tier)})


def _explain(error: Exception) -> str:
    if isinstance(error, InputError | Unavailable):
        return str(error)
    return _own_fault(str(error) if isinstance(error, HarnessError) else traceback.format_exc())


def _own_fault(details: str) -> str:
    return f"a fault in indexspec or the adapter, not a verdict on the backend:\n{details}"
