"""Putting a captured call before the gate's judge, and entering the verdict in the ledger."""

import linecache
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.outcome import SILENT, Observed
from indexspec.model.stored import case_id
from indexspec.report.schema import Selection
from indexspec.report.tally import Tally
from indexspec.report.wording import MEANINGS, plain
from indexspec.watch import agreement, neutral, rounding, shrinking
from indexspec.watch.agreement import Graph
from indexspec.watch.calls import RAISED, Unchecked
from indexspec.watch.capture import Capture
from indexspec.watch.ledger import DISAGREES, Ledger, Note, WrongLine
from indexspec.watch.local import LocalSession
from indexspec.watch.places import Place
from indexspec.watch.portability import Portability

_RACED = "another thread or process may have written to an operand during the call"


class Checker:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self._sessions: dict[str, tuple[LocalSession, Portability]] = {}

    def check(self, captured: Capture, observed: Observed, place: Place) -> bool:
        """Whether the call showed something new. `Unchecked` says why it has no verdict."""
        if captured.backend not in self._sessions:
            opened = LocalSession(captured.backend, captured.framework)
            self._sessions[captured.backend] = opened, Portability(opened)
        session, portability = self._sessions[captured.backend]
        with np.errstate(all="ignore"):  # the program may have asked NumPy to raise
            trial = _trial(session, captured, observed)
            if trial.failed and captured.request.doubt:
                raise Unchecked(captured.request.doubt)
            if trial.failed and not trial.deviation:
                return self._wrong(session, captured, trial, place)
            notes = [Note(str(place), *note) for note in portability.notes(trial)]
            tally = self._count(session, trial)
            if captured.has_derivative:
                self.ledger.derivatives += 1
            if trial.deviation:
                _count_known(tally, trial)
            if trial.deviation and trial.judgement.verdict in SILENT:
                self.ledger.add_wrong(_line(captured, trial, place), known=True)
        added = [self.ledger.add_note(note) for note in notes]
        return any(added)

    def compare(
        self,
        graph: Graph,
        snapshot: Any,
        call: tuple[Sequence[Any], Sequence[Any]],
        place: Place,
        limit: int,
    ) -> bool:
        """Like `check`, for a compiled call with these inputs and outputs."""
        with np.errstate(all="ignore"):
            found = agreement.compare(graph, snapshot, *call, limit)
        self.ledger.compared += 1
        if found is None:
            return False
        # torch names the first line of a compiled function, which may be a decorator.
        lines = linecache.getlines(place.file)[place.line - 1 :]
        source = next((text for text in lines if not text.lstrip().startswith("@")), "")
        line = WrongLine(
            graph.backend, found.clause, str(place), source, "", found.eager, found.compiled
        )
        if is_new := self.ledger.add_disagreement(line):
            notice = f"indexspec watch: {place}: {found.clause}: {DISAGREES}"
            print(plain(notice), file=sys.stderr, flush=True)
        return is_new

    def shrink(self, seconds: float) -> None:
        for name, tally in self.ledger.tallies.items():
            shrinking.shrink(name, tally, seconds, self._sessions[name][0])

    def _count(self, session: LocalSession, trial: Trial) -> Tally:
        name = session.backend.name
        if name not in self.ledger.tallies:
            self.ledger.blanks[name] = session.blank_report(Selection(tier=None))
            self.ledger.tallies[name] = Tally()
        tally, verdict = self.ledger.tallies[name], trial.judgement.verdict
        tally.cases += 1
        if session.is_blind(trial):
            tally.blind += 1
        tally.count_verdict(verdict)
        if verdict == "pass":
            for clause in trial.upheld:
                tally.count(clause, "pass")
        return tally

    def _wrong(self, session: LocalSession, captured: Capture, trial: Trial, place: Place) -> bool:
        if captured.may_have_raced() and not neutral.recurs(session, trial):
            raise Unchecked(_RACED)
        verdict = trial.judgement.verdict
        if trial.group_key in self.ledger.tallies.get(captured.backend, Tally()).groups:
            self._count(session, trial).count_again(trial.group_key)
        else:
            group = trial.group(neutral.example(session, trial))
            self._count(session, trial).add_group(group)
        if is_new := self.ledger.add_wrong(_line(captured, trial, place)):
            notice = f"indexspec watch: {place}: {trial.clause}: {MEANINGS[verdict]}"
            print(plain(notice), file=sys.stderr, flush=True)
        return is_new


def _line(captured: Capture, trial: Trial, place: Place) -> WrongLine:
    source = linecache.getline(place.library_file or place.file, place.library_line or place.line)
    operands, expected, got = _operands(trial.case), trial.expected(), trial.got()
    return WrongLine(captured.backend, trial.group_key, str(place), source, operands, expected, got)


def _trial(session: LocalSession, captured: Capture, observed: Observed) -> Trial:
    case = captured.case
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
    elif trial.failed and not trial.deviation:
        trial = rounding.reconsider(session, trial)
    return trial


def _count_known(tally: Tally, trial: Trial) -> None:
    """A known deviation needs no values to show it, so the program's stay out of the report."""
    if trial.group_key in tally.groups:
        tally.count_again(trial.group_key)
        return
    case = neutral.replaced(trial.case)
    tally.add_group(trial.group(neutral.outline(case_id(neutral.FAMILY, case), case, trial)))


def _operands(case: Case) -> str:
    return ", ".join(f"{role} {array.dtype} {array.shape}" for role, array in case.arrays())
