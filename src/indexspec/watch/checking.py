"""Putting a captured call before the gate's judge, and entering the verdict in the ledger."""

import linecache
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.judging import rules
from indexspec.judging.known import DeviationRecord
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.outcome import SILENT, Observed
from indexspec.model.stored import case_id
from indexspec.report.schema import Example, Selection, WriteUp
from indexspec.report.tally import Tally
from indexspec.report.wording import MEANINGS, plain
from indexspec.session.session import Session
from indexspec.watch import (
    agreement,
    graph_programs,
    jax_shrinking,
    neutral,
    replays,
    shrinking,
    torch_shrinking,
)
from indexspec.watch.agreement import Disagreement, Graph
from indexspec.watch.calls import RAISED, Unchecked
from indexspec.watch.capture import Capture
from indexspec.watch.jax_graphs import JaxGraph
from indexspec.watch.ledger import DISAGREES, Ledger, Note, WrongLine
from indexspec.watch.local import LocalSession
from indexspec.watch.places import Place
from indexspec.watch.replays import Replay
from indexspec.watch.torch_graphs import TorchGraph

_RACED = "another thread or process may have written to an operand during the call"

_SHRINKERS: dict[type[Graph], Callable[..., agreement.Shrunk]] = {
    JaxGraph: jax_shrinking.shrunk,
    TorchGraph: torch_shrinking.shrunk,
}


class Checker:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._sessions: dict[str, LocalSession] = {}
        self._wrong_graphs: list[tuple[Graph, Any, Disagreement, WrongLine]] = []

    def check(self, captured: Capture, observed: Observed, place: Place) -> bool:
        """Whether the call showed something new. `Unchecked` says why it has no verdict."""
        if captured.backend not in self._sessions:
            self._sessions[captured.backend] = LocalSession(captured.backend, captured.framework)
        session = self._sessions[captured.backend]
        with np.errstate(all="ignore"):  # the program may have asked NumPy to raise
            trial = _trial(session, captured, observed)
            if trial.failed and captured.request.doubt:
                raise Unchecked(captured.request.doubt)
            is_new = trial.failed and not trial.deviation
            if is_new and captured.may_have_raced() and not neutral.recurs(session, trial):
                raise Unchecked(_RACED)
            return self.enter(session, trial, str(place), place.source)

    def enter(self, session: Session, trial: Trial, place: str, source: str) -> bool:
        """Whether it is the first of its kind at that place."""
        self._count(session, trial)
        if not trial.failed:
            return False
        entry, verdict = trial.deviation, trial.judgement.verdict
        if entry and (verdict not in SILENT or _is_intended(entry)):
            return self.ledger.add_note(Note(place, entry.clause, _known(session, trial)))
        told = _operands(trial.case), trial.expected(), trial.got()
        line = WrongLine(session.backend.name, trial.group_key, place, source, *told)
        if is_new := self.ledger.add_wrong(line):
            _announce(place, trial.clause, MEANINGS[verdict])
        return is_new

    def compare(
        self,
        graph: Graph,
        snapshot: Any,
        call: tuple[Sequence[Any], Sequence[Any]],
        place: Place,
        limit: int,
    ) -> bool | None:
        """Like `check`, for a compiled call with these inputs and outputs. None if it agrees."""
        with np.errstate(all="ignore"):
            found = agreement.compare(graph, snapshot, *call, limit)
        self.ledger.compared += 1
        if found is None:
            return None
        # torch names the first line of a compiled function, which may be a decorator.
        lines = linecache.getlines(place.file)[place.line - 1 :]
        source = next((text for text in lines if not text.lstrip().startswith("@")), "")
        line = WrongLine(
            graph.backend, found.clause, str(place), source, "", found.eager, found.compiled
        )
        if is_new := self.ledger.add_disagreement(line):
            _announce(line.place, found.clause, DISAGREES)
            self._wrong_graphs.append((graph, snapshot, found, line))
        return is_new

    def explain_disagreement(self, session: Session, trial: Trial, place: str) -> None:
        """The trial is of the Program that the compiled code at that place was read as."""
        self._count(session, trial)
        for line in self.ledger.disagreements.values():
            if (line.backend, line.place) == (session.backend.name, place) and not line.case_group:
                line.case_group, line.write_up = trial.group_key, None
                return

    def shrink(self, seconds: float, limit: int, folder: Path) -> None:
        for name, tally in self.ledger.tallies.items():
            shrinking.shrink(name, tally, seconds, self._sessions[name])
        end = time.monotonic() + seconds
        while self._wrong_graphs:
            deadline = time.monotonic() + (end - time.monotonic()) / len(self._wrong_graphs)
            graph, snapshot, found, line = self._wrong_graphs.pop(0)
            with graph.framework.quietly(), np.errstate(all="ignore"):
                shrunk = _SHRINKERS[type(graph)](graph, snapshot, found, limit, deadline)
            line.stage, shown = shrunk.stage, shrunk.shown
            line.write_up = WriteUp(
                *(line.group, line.backend, graph.version, line.place, shrunk.stage),
                *(shrunk.language, shrunk.text, shrunk.is_private),
                *((shown.eager, shown.compiled) if shown else ()),
            )
            with suppress(Unchecked):
                is_refused = found.clause == "mode.agreement"
                cases = graph_programs.cases(shrunk.sources, line.backend, is_refused)
                if seconds and cases:
                    Replay("graph", line.backend, line.place, "", replays.encoded(cases)).save(
                        folder
                    )

    def _count(self, session: Session, trial: Trial) -> None:
        name = session.backend.name
        is_counted = trial.group_key in self.ledger.tallies.get(name, Tally()).groups
        group = trial.group(_example(session, trial)) if trial.failed and not is_counted else None
        if name not in self.ledger.tallies:
            self.ledger.blanks[name] = session.blank_report(Selection(tier=None))
            self.ledger.tallies[name] = Tally()
        tally = self.ledger.tallies[name]
        tally.cases += 1
        if session.is_blind(trial):
            tally.blind += 1
        tally.count_verdict(trial.judgement.verdict)
        if group:
            tally.add_group(group)
        elif trial.failed:
            tally.count_again(trial.group_key)
        elif trial.judgement.verdict == "pass":
            for clause in trial.upheld:
                tally.count(clause, "pass")


def _announce(place: str, clause: str, meaning: str) -> None:
    print(plain(f"indexspec watch: {place}: {clause}: {meaning}"), file=sys.stderr, flush=True)


def _example(session: Session, trial: Trial) -> Example:
    """A known deviation needs no values to show it, so the program's stay out of the report."""
    if not trial.deviation:
        return neutral.example(session, trial)
    case = neutral.replaced(trial.case)
    return neutral.outline(case_id(neutral.FAMILY, case), case, trial)


def _is_intended(entry: DeviationRecord) -> bool:
    """Whether the framework means to define indexing so, and its users may rely on that."""
    if entry.status not in ("by-design", "documented") or entry.behaviour == "wrong":
        return False
    return not entry.rule or (rules.is_general(entry.rule) and not rules.is_loose(entry.rule))


def _known(session: Session, trial: Trial) -> str:
    assert trial.deviation
    words = [f"A known deviation of {session.backend.framework}.", trial.deviation.summary]
    blob, results = trial.observed.result, trial.answer.results
    if blob and results and blob.shape != results[0].shape:
        words.append(
            f"The shape is {blob.shape} here, and {results[0].shape} by the specification."
        )
    return " ".join([*words, trial.deviation.upstream or ""]).strip()


def _trial(session: LocalSession, captured: Capture, observed: Observed) -> Trial:
    case, variant = captured.case, f"{observed.spelling} {captured.request.variant}"
    if captured.request.variant and case.is_one_call and session.spells(case, variant):
        observed = replace(observed, spelling=variant)
    if not session.spells(case, observed.spelling):
        raise Unchecked(f"a use of {observed.spelling} that the specification does not cover")
    answer = session.permitted(case)
    if answer.undefined:
        raise Unchecked("the specification leaves the result undefined")
    trial = session.judged(case, answer, [observed])
    if observed.status == "raised":
        # Autograd, devices and memory all have errors that are no fault of indexing.
        if trial.judgement.verdict != "pass" and not trial.deviation:
            raise Unchecked(RAISED)
        return trial
    return session.reconsidered(trial, captured.request)


def _operands(case: Case) -> str:
    return ", ".join(f"{role} {array.dtype} {array.shape}" for role, array in case.arrays())
