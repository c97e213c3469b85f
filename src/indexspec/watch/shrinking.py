"""Shrinking wrong calls: in a fresh process if they fail there, or else in the program's."""

import sys
from contextlib import ExitStack

from msgspec.structs import replace

from indexspec.diagnosis import diagnose
from indexspec.model.errors import InputError, Unavailable
from indexspec.report.schema import Group
from indexspec.report.tally import Tally
from indexspec.session.session import Session, Settings
from indexspec.watch.local import LocalSession, path_kept

_FRESH = "It also fails in a fresh process, with nothing of the program loaded."
_LOCAL = (
    "It fails only in the program's process, so the cause is in what the program loads or sets, "
    "such as a wrapper around the framework. A reproducer needs that too."
)
_NOWHERE = "It does not fail in a fresh process, so it has not been shrunk."
_NO_WORKER = "It could not be tried in a fresh process: {}"


def shrink(backend: str, tally: Tally, seconds: float, local: LocalSession | None = None) -> None:
    """An example comes with one remark, on its data. The second shows that it has been here."""
    waiting = {
        key: group
        for key, group in tally.groups.items()
        if not group.deviation and len(group.example.remarks) < 2
    }
    if not waiting or not seconds:
        return
    print("indexspec watch: shrinking what failed...", file=sys.stderr, flush=True)
    remark = _NOWHERE
    with ExitStack() as stack:
        try:
            fresh = stack.enter_context(Session(Settings(backend)))
        except (Unavailable, InputError) as error:
            remark = _NO_WORKER.format(error)
        else:
            _settle(waiting, tally, fresh, seconds, _FRESH)
    if local and waiting:
        with local, local.framework.quietly(), path_kept():
            _settle(waiting, tally, local, seconds, _LOCAL if remark == _NOWHERE else remark)
    for key, group in waiting.items():
        tally.groups[key] = _remarked(group, remark)


def _settle(
    waiting: dict[str, Group], tally: Tally, session: Session, seconds: float, remark: str
) -> None:
    """Diagnose the groups that fail in this session, and take them out of `waiting`."""
    failing = Tally(
        groups={k: waiting.pop(k) for k in list(waiting) if _fails(waiting[k], session)}
    )
    try:
        diagnose(failing, session, seconds, {})
    finally:
        tally.groups.update({k: _remarked(group, remark) for k, group in failing.groups.items()})


def _fails(group: Group, session: Session) -> bool:
    on_programs_device = isinstance(session, LocalSession) and session.description.device != "cpu"
    if on_programs_device and group.verdict == "accepted":
        return False  # variations would send the device more stray indices
    return any(t.failed and not t.deviation for t in session.check(group.example.case))


def _remarked(group: Group, remark: str) -> Group:
    return replace(group, example=replace(group.example, remarks=(*group.example.remarks, remark)))
