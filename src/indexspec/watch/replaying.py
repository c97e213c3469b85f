"""Making the calls of `replays` again, and entering what they show in the ledger."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache

from msgspec.structs import replace

from indexspec.judging.judge import wrong_cells
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.outcome import SILENT, Observed, Output
from indexspec.model.own_dimensions import at_every_level
from indexspec.reading.notation import described
from indexspec.session.session import Session, Settings
from indexspec.watch import neutral, rounding
from indexspec.watch.checking import Checker
from indexspec.watch.ledger import Ledger, Note
from indexspec.watch.replays import NOT_AGAIN, UNDER_TRANSFORM, Replay

_PLAIN_SPELLINGS = ("[]", "at.set")
_REPEATED = "Different values go to one position, and a backend may keep any of them."


def run(replays: list[Replay], ledger: Ledger, against: str | None) -> None:
    checker = Checker(ledger)
    with ExitStack() as stack:

        @cache
        def opened(name: str) -> Session | str:
            try:
                return stack.enter_context(Session(Settings(name)))
            except (Unavailable, InputError) as error:
                return f"{name} cannot run here: {error}"

        for replay in replays:
            session = opened(against if against and replay.purpose == "against" else replay.backend)
            try:
                lack = (
                    session
                    if isinstance(session, str)
                    else _WAYS[replay.purpose](replay, session, checker)
                )
            except InputError as error:
                lack = str(error)
            if lack and replay.purpose != "graph":
                lead = NOT_AGAIN.format(against) if replay.purpose == "against" else UNDER_TRANSFORM
                ledger.leave_unchecked(lead + lack, replay.place)


def _trials(case: Case, session: Session) -> list[Trial]:
    every = at_every_level([case, *session.comparisons(case)], session.dimensions)
    found = (trial for each in every for trial in session.check(each))
    judged = (rounding.reconsider(session, t) if t.failed and not t.deviation else t for t in found)
    return sorted(
        (t for t in judged if t.judgement.verdict != "unsupported"), key=lambda t: t.severity
    )


def _under_transform(replay: Replay, session: Session, checker: Checker) -> str | None:
    """An error is no verdict: the program has met none, or has seen it for itself."""
    (case,) = replay.cases
    trials = [t for t in _trials(case, session) if not t.failed or t.judgement.verdict in SILENT]
    for trial in [trial for trial in trials if trial.failed][:1] or trials[:1]:
        if trial.failed or replay.purpose == "transform":
            checker.enter(session, trial, replay.place, replay.source)
        return None
    return _reason(case, session)


def _reason(case: Case, session: Session) -> str:
    return session.reason_not_to_run(case, session.permitted(case)) or "it has no such call"


def _of_graph(replay: Replay, session: Session, checker: Checker) -> None:
    """The graph has been shrunk, and then read as it was. One of them may be a known deviation."""
    new = []
    for case in replay.cases:
        for trial in _silent(neutral.replaced(case), session) or _silent(case, session):
            if trial.deviation:
                return checker.explain_disagreement(session, trial, replay.place)
            new.append(trial)
    for trial in new[:1]:
        checker.explain_disagreement(session, trial, replay.place)


def _silent(case: Case, session: Session) -> list[Trial]:
    return [trial for trial in _trials(case, session) if trial.judgement.verdict in SILENT]


def _against(replay: Replay, session: Session, checker: Checker) -> str | None:
    (case,), here = replay.cases, replay.observed
    assert here is not None
    # The same function, if that backend has it, and else the plainest way to say the call.
    trials = session.check(case) or session.check(replace(case, spelling=None))
    trials = [trial for trial in trials if trial.observed.status != "unsupported"]
    if not trials:
        return _reason(case, session)
    trial = next((t for t in trials if t.observed.spelling in _PLAIN_SPELLINGS), trials[0])
    checker.ledger.replayed += 1
    for text, shown in _differences(here, trial, session.settings.backend):
        clause = trial.clause or next(iter(_choices(trial, session)), "")
        checker.ledger.add_note(
            Note(replay.place, clause, text, replay.source, shown, differs=True)
        )
    return None


def _choices(trial: Trial, session: Session) -> list[str]:
    refused = [trial.answer.refusal.clause] if trial.answer.refusal else []
    return refused or [c for c in reversed(trial.answer.clauses) if c in session.profile.choices]


def _differences(here: Observed, trial: Trial, name: str) -> Iterator[tuple[str, str]]:
    """Each in words that hold none of the program's values, and then with those."""
    there = trial.observed.call or trial.observed
    ours, theirs = (
        seen.result.values() if seen.status == "returned" and seen.result else None
        for seen in (here, there)
    )
    shown = f"here {here.message if ours is None else described(ours)}; there "
    shown += there.message if theirs is None else described(theirs)
    if ours is None or theirs is None:
        if ours is not None:
            yield (
                f"On {name} it {'raises' if there.status == 'raised' else 'does not return'}.",
                shown,
            )
        elif theirs is not None:
            yield f"It raises here, and on {name} it gives a result.", shown
    elif (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        forms = [f"{values.dtype} {values.shape}" for values in (theirs, ours)]
        yield f"On {name} it gives {forms[0]}, and here {forms[1]}.", shown
    elif wrong_cells(
        theirs, ours, Output((ours,), any_nan=True, summed=trial.answer.first.summed)
    ).any():
        yield f"On {name} it gives other values.", shown
    elif here.shares and there.functional:
        yield f"It writes through a view. On {name} the array behind that would not change.", ""
    elif trial.answer.first.ambiguous:
        yield _REPEATED, ""


_WAYS = {
    "transform": _under_transform,
    "derivative": _under_transform,
    "graph": _of_graph,
    "against": _against,
}
