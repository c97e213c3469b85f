"""The calls that known deviations list: each is excused if it fails just as its line says."""

from collections.abc import Sequence

from indexspec.judging import baseline
from indexspec.judging.baseline import ANY_CALL, Key, Line
from indexspec.judging.known import Deviation, DeviationRecord
from indexspec.judging.trial import Trial
from indexspec.report.tally import Tally
from indexspec.session.session import Session

# Once so many listed calls have given other values twice, the rest are not tried again.
_CONFIRMED = 8


class Listed:
    def __init__(self, known: Sequence[Deviation], session: Session) -> None:
        self._session = session
        self._confirmed = 0
        self._lines: dict[Key, list[tuple[Line, DeviationRecord]]] = {}
        for deviation in known:
            for line in deviation.listed:
                self._lines.setdefault(line.key, []).append((line, deviation.record))

    def __bool__(self) -> bool:
        return bool(self._lines)

    def setting_aside(self, name: str) -> DeviationRecord | None:
        """The entry which lists this case as one that is not to run."""
        lines = self._lines.get(baseline.key(name, ANY_CALL), ())
        return next((entry for line, entry in lines if line.verdict == baseline.SET_ASIDE), None)

    def excusing(self, name: str, trial: Trial) -> list[tuple[Line, DeviationRecord]]:
        if not trial.failed or not (lines := self._of(name, trial)):
            return []
        failure = line_of(name, trial)
        return [(line, entry) for line, entry in lines if line.excuses(failure)]

    def applied(self, name: str, trial: Trial) -> Trial:
        """The trial that stands, with the entry that lists it if there is one."""
        if not trial.failed or trial.deviation:
            return trial
        lines = self._of(name, trial)
        listed_alike = any(line.verdict == trial.judgement.verdict == "wrong" for line, _ in lines)
        if listed_alike and not self.excusing(name, trial):
            trial = self._tried_alone(name, trial)
        for _, entry in self.excusing(name, trial)[:1]:
            trial.deviation = entry
        return trial

    def _tried_alone(self, name: str, trial: Trial) -> Trial:
        """A call that reads stray memory gives its listed values nearly always, but not always."""
        if self._confirmed >= _CONFIRMED:
            return trial
        self._session.worker.close()  # the cases on their way to it are sent again to the next
        again = next(iter(self._session.check(trial.case)), trial)
        self._session.worker.close()
        if self.excusing(name, again):
            return again
        self._confirmed += 1
        return trial

    def count(self, name: str, trial: Trial, tally: Tally) -> None:
        """Note the entries that this call bears out, and those that it shows to be out of date."""
        tally.also_seen.update(entry.id for _, entry in self.excusing(name, trial))
        for _, entry in () if trial.failed else self._of(name, trial):
            if not entry.intermittent:
                tally.mended[entry.id] = tally.mended.get(entry.id, 0) + 1

    def is_blind(self, name: str, trial: Trial) -> bool:
        return any(line.verdict == "wrong" and not line.detail for line, _ in self._of(name, trial))

    def _of(self, name: str, trial: Trial) -> list[tuple[Line, DeviationRecord]]:
        call = baseline.call_of(trial.case, trial.observed.spelling)
        return self._lines.get(baseline.key(name, call), [])


def line_of(name: str, trial: Trial) -> Line:
    return baseline.line_of(name, trial.case, trial.observed, trial.judgement.verdict)
