"""Turning a wrong call into an example that holds as little of the program's data as it can."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from indexspec.judging.trial import Trial
from indexspec.model.batches import whole
from indexspec.model.case import Array, Case, Coins, Count, Distinct, Drawn
from indexspec.model.contents import contents, held, written_out
from indexspec.model.dtypes import KINDS, Values
from indexspec.model.stored import case_id, stored
from indexspec.report.schema import Example
from indexspec.session.session import Session
from indexspec.watch import rounding
from indexspec.watch.local import LocalSession

FAMILY = "watch"
_WRITTEN_OUT = 2**16
_NEUTRAL = "The case holds neutral values, and none of the program's data."
_NEEDS_DATA = "The case holds the program's own values in its {}: it passes with neutral ones."
_TOO_MANY = (
    "The failure needs the program's own values in its {}, which are too many to write out. "
    "The case has neutral values there, and does not fail."
)
_NOT_AGAIN = (
    "The call was right when it was repeated, so the failure depends on more than its operands. "
    "The case has the call's shapes and neutral values, and is not known to fail."
)
_NOT_TRIED = (
    "The call was not repeated, since an index out of range can damage a device's memory. "
    "The case has the call's shapes, the range of its indices and neutral values."
)


def _stand_ins(role: str, array: Array, case: Case) -> Iterator[Array]:
    """Recipes that may take an operand's place, the likeliest first."""
    values = contents(whole(array, case))
    if not values.size:
        yield replace(array, values=Count())
    elif array.dtype == "bool":
        if role != "x":
            yield replace(array, values=Coins(round(100 * float(values.mean()))))
            yield replace(array, values=(True,))
        yield from (replace(array, values=Count(start)) for start in range(3))
    elif KINDS[array.dtype] in "iu" and (role == "index" or case.operation.labels):
        low, high = int(values.min()), min(int(values.max()) + 1, 2**63 - 1)
        yield replace(array, values=Distinct(min(low, high - 1), high))
        yield replace(array, values=Drawn(min(low, high - 1), high))
    elif array.place == "python":
        yield replace(array, values=(7, 8, 9)[: array.size])
    else:
        yield replace(array, values=Count(0 if role == "x" else 100))


def _with(case: Case, arrays: list[Array]) -> Case:
    others = iter(arrays)
    return case.map_arrays(lambda _: next(others))


def replaced(case: Case) -> Case:
    """The case with a recipe for every operand, whatever then becomes of its failure."""
    return _with(case, [next(_stand_ins(role, array, case)) for role, array in case.arrays()])


def outline(name: str, case: Case, trial: Trial, *remarks: str) -> Example:
    """An example that tells the dtypes and shapes of a trial, and none of its values."""
    results, blob = trial.answer.results, trial.observed.result
    expected = f"{results[0].dtype} {results[0].shape}" if results else "a refusal"
    got = f"{blob.dtype} {blob.shape}" if blob else "a refusal"
    if got == expected:
        got += " with other values"
    judged = trial.judgement
    return Example(
        name, stored(case), judged.expected or expected, judged.got or got, remarks=remarks
    )


def again(session: Session, case: Case) -> Trial | None:
    if isinstance(session, LocalSession):
        return session.replay(case)
    return next(iter(session.check(case)), None)


def _failing_alike(session: Session, trial: Trial, case: Case) -> Trial | None:
    """The case's own trial, if it fails as `trial` did."""
    with suppress(Exception):
        new = again(session, case)
        if new and new.failed:
            new = rounding.reconsider(session, new)
        if new and not new.deviation and new.judgement.verdict == trial.judgement.verdict:
            return new
    return None


def _is_held(array: Array) -> bool:
    return isinstance(array.values, np.ndarray)


def _converted(case: Case, convert: Callable[[Values, Array], Array]) -> Case:
    return case.map_arrays(lambda a: convert(contents(a), a) if _is_held(a) else a)


def _runnable(case: Case) -> Case:
    """The case with small operands written out: an adapter's cache cannot key held ones."""
    return _converted(
        case,
        lambda values, a: (written_out if a.size <= _WRITTEN_OUT else held)(
            values, a.layout, a.place
        ),
    )


def _risky(session: Session, trial: Trial) -> bool:
    is_on_device = isinstance(session, LocalSession) and session.description.device != "cpu"
    return is_on_device and not trial.answer.results


def recurs(session: Session, trial: Trial) -> bool:
    """Whether the call also fails on copies that nothing else can write to."""
    if _risky(session, trial):
        return True
    # A large source is only borrowed from the program, and could change between answer and replay.
    private = _runnable(trial.case).map_arrays(
        lambda a: held(contents(a).copy(), a.layout, a.place) if _is_held(a) else a
    )
    return _failing_alike(session, trial, private) is not None


def example(session: Session, trial: Trial) -> Example:
    """Replace one operand after another, for as long as the call still fails."""
    blank = replaced(trial.case)
    if _risky(session, trial):
        return outline(case_id(FAMILY, blank), blank, trial, _NOT_TRIED)
    if failing := _failing_alike(session, trial, blank):
        return replace(failing.example(case_id(FAMILY, blank)), remarks=(_NEUTRAL,))
    case = _runnable(trial.case)
    if not (failing := _failing_alike(session, trial, case)):
        return outline(case_id(FAMILY, blank), blank, trial, _NOT_AGAIN)

    needed: dict[str, None] = {}  # the operands whose values the failure needs, in order
    for number, (role, array) in enumerate(list(case.arrays())):
        arrays = [kept for _, kept in case.arrays()]
        for stand_in in _stand_ins(role, array, case):
            arrays[number] = stand_in
            if new := _failing_alike(session, trial, _with(case, arrays)):
                case, failing = new.case, new
                break
        else:
            needed["source" if role == "x" else role] = None
    roles = " and ".join(needed)
    if any(_is_held(array) for _, array in case.arrays()):
        return outline(case_id(FAMILY, blank), blank, trial, _TOO_MANY.format(roles))
    remark = _NEEDS_DATA.format(roles) if needed else _NEUTRAL
    return replace(failing.example(case_id(FAMILY, case)), remarks=(remark,))
