"""Notes on calls that are no new failure here, and mean something else on another backend."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from indexspec.judging import known, profile
from indexspec.judging.declarations import shipped
from indexspec.judging.judge import judge
from indexspec.judging.rules import answers, is_general
from indexspec.judging.trial import Trial
from indexspec.model.clauses import CHOICES
from indexspec.model.outcome import FAILURES, Permitted
from indexspec.model.phrases import listed
from indexspec.session.session import Session
from indexspec.watch.ledger import KNOWN

_OTHERS = ("numpy", "torch", "jax", "mlx")
# Other frameworks are taken to be at their latest release.
_LATEST = "9999"
# These are about memory and rounding, and leave what a line selects as it is.
_BESIDE_THE_POINT = ("view.basic", "view.element", "result.subnormal", "bounds.refused-write")
_CHOSEN = {
    "clamp": "an index out of range is clamped",
    "fill": "an index out of range gives a fill value",
    "drop": "a write out of range is dropped",
    "zeros": "a label out of range gives a row of zeros",
    "wrap": "a number outside the dtype's range wraps around",
    "mask": "the index is a mask",
    "positions": "the index holds positions",
}
_AMBIGUOUS = "Different values go to one position. NumPy keeps the last; others may keep any."


@dataclass(frozen=True)
class _Other:
    name: str
    choices: dict[str, str]
    rules: list[known.Deviation]  # those of its known deviations that select by another rule


class Portability:
    def __init__(self, session: Session) -> None:
        self._session = session
        elsewhere = replace(session.environment, version=_LATEST, numpy=_LATEST, details={})
        self._others = []
        for name in _OTHERS:
            if name != session.backend.framework and name in shipped("profiles"):
                where = f"{name}-cpu", elsewhere
                deviations = known.load({name} & shipped("known").keys(), *where)
                rules = [d for d in deviations if d.record.rule and is_general(d.record.rule)]
                self._others.append(_Other(name, profile.load(name, *where).choices, rules))

    def notes(self, trial: Trial) -> Iterator[tuple[str, str]]:
        """Each as a clause and a sentence or two."""
        if entry := trial.deviation:
            yield entry.clause, " ".join(filter(None, [self._known(trial), entry.upstream]))
            return
        if trial.observed.status != "returned":
            return
        outcomes: dict[str, dict[str, list[str]]] = {}
        for other in self._others:
            if difference := self._difference(trial, other):
                clause, outcome = difference
                outcomes.setdefault(clause, {}).setdefault(outcome, []).append(other.name)
        for clause, by_outcome in outcomes.items():
            theirs = "; ".join(f"on {listed(names, 'and')} {o}" for o, names in by_outcome.items())
            yield clause, f"Here {_outcome(trial.answer, clause, self._choices)}; {theirs}."
        if trial.answer.first.ambiguous:
            yield "write.duplicates", _AMBIGUOUS

    @property
    def _choices(self) -> dict[str, str]:
        return self._session.profile.choices

    def _known(self, trial: Trial) -> str:
        assert trial.deviation
        text = f"{KNOWN} {self._session.backend.framework}. {trial.deviation.summary}"
        blob, results = trial.observed.result, trial.answer.results
        if blob and results and blob.shape != results[0].shape:
            text += f" The shape is {blob.shape} here, and {results[0].shape} by the specification."
        return text

    def _difference(self, trial: Trial, other: _Other) -> tuple[str, str] | None:
        """The reference runs again only if the case touches on something that `other` changes."""
        case, ours = trial.case, trial.answer
        entries = [d.record for d in other.rules if d.covers(case, ours)]
        rules = [entry.rule or "" for entry in entries]
        choices = {**other.choices, **dict(rule.split("=") for rule in rules if "=" in rule)}
        changed = [
            clause
            for clause in ours.clauses
            if clause in CHOICES and _choice(clause, choices) != _choice(clause, self._choices)
        ]
        changed += [entry.clause for entry in entries]
        if not (changed := [clause for clause in changed if clause not in _BESIDE_THE_POINT]):
            return None
        # An integer out of range that is not refused goes the way of an array's entries.
        changed.sort(key=lambda clause: clause == "bounds.integer")
        theirs = next(answers(rules, case, None, choices))
        theirs.shares = None
        verdict = judge(case, theirs, trial.observed, self._session.profile).verdict
        if verdict not in FAILURES:
            return None
        alike = [r.shape for r in theirs.results[:1]] == [r.shape for r in ours.results[:1]]
        if alike and changed[0] not in CHOICES:
            return changed[0], "it has the same shape and other values"
        return changed[0], _outcome(theirs, changed[0], choices)


def _choice(clause: str, choices: dict[str, str]) -> str:
    return choices.get(clause, CHOICES[clause][0])


def _outcome(answer: Permitted, clause: str, choices: dict[str, str]) -> str:
    if not answer.results:
        return "it raises" if answer.refusal else "it is undefined"
    if clause not in CHOICES:
        return f"the result has shape {answer.results[0].shape}"
    choice = _choice(clause, choices)
    return _CHOSEN.get(choice, f'the rule is "{choice}"')
