"""Counting, for each clause, what became of the calls that bear on it."""

from collections import Counter

from indexspec.judging.blame import refusing_clauses
from indexspec.judging.judge import RESULT_CLAUSE
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.outcome import Permitted
from indexspec.report.schema import Fate
from indexspec.report.tally import Tally
from indexspec.session.session import Session
from indexspec.session.worker import Job

_OF_PROGRAMS: tuple[str, ...] = (
    "program.order",
    "program.refusal",
    "program.sharing",
    "grad.program",
)
_OF_PROGRAMS += ("view.write", "view.guarded", "view.in-place")


class ClauseCounts:
    """Calls are counted by their sets of clauses, which are few, and split up when handed over."""

    def __init__(self, session: Session) -> None:
        self._profile = session.profile
        self._off_host = session.description.device != "cpu"
        # By the clauses applied, those that the judge checked, whether it writes, and its fate.
        self._passes: Counter[tuple[tuple[str, ...], frozenset[str], bool, Fate]] = Counter()
        self._others: Counter[tuple[tuple[str, ...], bool, Fate]] = Counter()

    def record(self, trial: Trial) -> None:
        judgement, case = trial.judgement, trial.case
        at_stake = _evidenced(case, _at_stake(trial.answer))
        if judgement.verdict == "pass":
            fate: Fate = "unsupported" if trial.refuses_the_feature(self._profile) else "judged"
            self._passes[_evidenced(case, trial.upheld), judgement.checked, case.writes, fate] += 1
        elif judgement.verdict == "unsupported":
            self._others[at_stake, case.writes, "unsupported"] += 1
        else:
            self._others[(*at_stake, *sorted(trial.broken)), case.writes, "judged"] += 1

    def left_out(self, job: Job, fate: Fate) -> None:
        at_stake = _at_stake(job.answer)
        if job.case.derivative and job.answer.results:
            at_stake += (RESULT_CLAUSE,)
        self._others[_evidenced(job.case, at_stake), job.case.writes, fate] += 1

    def hand_over(self, tally: Tally) -> None:
        for (applied, checked, writes, fate), count in self._passes.items():
            # On the host no result can be misplaced, and no call can fall back to it.
            upheld = (
                *applied,
                *(c for c in checked if self._off_host or not c.startswith("device.")),
            )
            self._others[upheld, writes, fate] += count
            for clause in set(upheld):
                tally.count(clause, "pass", count)
        for (borne_on, writes, fate), count in self._others.items():
            for clause in set(borne_on):
                tally.count_evidence(clause, "writes" if writes else "reads", fate, count)
        self._passes.clear()
        self._others.clear()


def _at_stake(answer: Permitted) -> tuple[str, ...]:
    must_refuse = answer.refusal is not None and not answer.results
    return refusing_clauses(answer) if must_refuse else answer.clauses


def _evidenced(case: Case, clauses: tuple[str, ...]) -> tuple[str, ...]:
    """A program both reads and writes, so it is no evidence of either for its steps' clauses."""
    return (
        clauses
        if case.is_one_call
        else tuple(c for c in clauses if c in _OF_PROGRAMS or c.startswith("support."))
    )
