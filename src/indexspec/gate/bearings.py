"""Counting, for each clause, what became of the calls that bear on it."""

from collections import Counter

from indexspec.gate.blame import refusing_clauses
from indexspec.gate.session import Session
from indexspec.gate.trial import Trial
from indexspec.gate.worker import Job
from indexspec.model.outcome import Permitted
from indexspec.report.schema import Fate
from indexspec.report.tally import Tally


class Bearings:
    """Calls are counted by their sets of clauses, which are few, and split up when handed over."""

    def __init__(self, session: Session) -> None:
        self._profile = session.profile
        self._off_host = session.description.device != "cpu"
        # By the clauses applied, those that the judge checked, whether it writes, and its fate.
        self._passes: Counter[tuple[tuple[str, ...], tuple[str, ...], bool, Fate]] = Counter()
        self._others: Counter[tuple[tuple[str, ...], bool, Fate]] = Counter()

    def hear(self, trial: Trial) -> None:
        judgement, writes = trial.judgement, trial.case.writes
        if judgement.verdict == "pass":
            fate: Fate = "unsupported" if self._refuses_the_feature(trial) else "judged"
            self._passes[trial.upheld, judgement.checked, writes, fate] += 1
        elif judgement.verdict == "unsupported":
            self._others[_at_stake(trial.answer), writes, "unsupported"] += 1
        else:
            self._others[(*_at_stake(trial.answer), trial.clause), writes, "judged"] += 1

    def left_out(self, job: Job, fate: Fate) -> None:
        self._others[_at_stake(job.answer), job.case.writes, fate] += 1

    def hand_over(self, tally: Tally) -> None:
        for (applied, checked, writes, fate), count in self._passes.items():
            on_device = self._off_host and "result.operands" in checked
            upheld = (*applied, *checked, *("device.result", "device.fallback") * on_device)
            self._others[upheld, writes, fate] += count
            for clause in set(upheld):
                tally.count(clause, "pass", count)
        for (borne_on, writes, fate), count in self._others.items():
            for clause in set(borne_on):
                tally.count_evidence(clause, "writes" if writes else "reads", fate, count)
        self._passes.clear()
        self._others.clear()

    def _refuses_the_feature(self, trial: Trial) -> bool:
        """Refusing an invalid case shows nothing if the valid ones like it are refused too."""
        if trial.observed.status != "raised":
            return False
        lacking = not self._profile.unsupported.isdisjoint(trial.answer.clauses)
        # One text may both say what is lacking and be the refusal that a choice demands.
        chosen = self._profile.choices.get(trial.upheld[0]) == "reject"
        said = trial.observed.message.startswith(tuple(self._profile.refusals))
        return lacking or (said and not chosen)


def _at_stake(answer: Permitted) -> tuple[str, ...]:
    must_refuse = answer.refusal is not None and not answer.results
    return refusing_clauses(answer) if must_refuse else answer.clauses
