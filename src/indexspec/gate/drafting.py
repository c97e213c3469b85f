"""The modules, features and choices that a run observed, as a profile that lacks its sources."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import tomlkit

from indexspec.judging.declarations import shipped
from indexspec.judging.judge import judge
from indexspec.judging.profile import Profile
from indexspec.judging.trial import Trial
from indexspec.model import files
from indexspec.model.clauses import CHOICES, clause
from indexspec.model.keys import indices
from indexspec.model.modules import CORE, MODULES, module_of
from indexspec.reference.cases import permitted
from indexspec.report.environment import scrub
from indexspec.report.wording import counted, plain

# So many small trials of each clause and spelling are judged again under its other choices.
_KEPT = 200
_SMALL_ELEMENTS = 2000
_FEWEST = 3
_HEADER = """\
# A draft, from what one run observed. Fill in each `source` from the library's documentation, tests
# or explicit error, and delete what has none: that is a deviation. Give the file to --spec-profile,
# and then write the known deviations afresh, since it explains some of them."""


@dataclass(frozen=True)
class _Entry:
    table: str
    fields: dict[str, object]
    comment: str


class Draft:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        # Valid calls, by their clauses and whether they were refused.
        self._valid: Counter[tuple[tuple[str, ...], bool]] = Counter()
        self._errors: dict[str, str] = {}
        self._kept: dict[tuple[str, str], list[Trial]] = {}

    def record(self, trial: Trial) -> None:
        answer, observed = trial.answer, trial.observed
        if observed.status not in ("returned", "raised") or not trial.case.is_one_call:
            return
        shared = answer.shares[:1] if answer.shares else ()
        if answer.results and not answer.refusal:
            self._valid[answer.clauses, observed.status == "raised"] += 1
            for id in answer.clauses if observed.status == "raised" else ():
                self._errors.setdefault(id, observed.message)
        paired = ("array.zip",) if trial.case.operation.brackets and indices(trial.case) else ()
        for id in CHOICES.keys() & {*answer.clauses, *shared, *paired}:
            kept = self._kept.setdefault((id, observed.spelling), [])
            if len(kept) < _KEPT and answer.elements(trial.case) <= _SMALL_ELEMENTS:
                kept.append(trial)

    def text(self, dtypes: tuple[str, ...]) -> str | None:
        """None if the run bore out the profile that it had."""
        lacking = set(self._profile.unsupported)
        left = dict(self._unclaimed(lacking))
        entries = [*self._unsupported(lacking), *self._choices(lacking)]
        refuses = any("refused" in why for why in left.values())
        if not (entries or refuses or self._profile.promised_dtypes - set(dtypes)):
            return None
        head: dict[str, object] = {"format": files.FORMAT}
        if self._profile.name in shipped("profiles"):
            head["extends"] = self._profile.name
        head["dtypes"] = list(dtypes)
        claimed = [name for name in self._profile.modules if name not in left]
        blocks = [
            f"{_HEADER}\n{tomlkit.dumps(head)}",
            "".join(f"# Not {name}: {why}.\n" for name, why in left.items())
            + tomlkit.dumps({"modules": claimed}),
            *(
                f"# {entry.comment}\n[[{entry.table}]]\n"
                + tomlkit.dumps({**entry.fields, "source": ""})
                for entry in entries
            ),
        ]
        return "\n".join(blocks)

    def _refused(self, among: set[str], lacking: set[str]) -> tuple[int, int]:
        """Of the valid calls that fall under any of these, and need nothing that is lacking."""
        counts = [0, 0]
        for (applied, refused), count in self._valid.items():
            if not among.isdisjoint(applied) and lacking.isdisjoint(applied):
                counts[refused] += count
        return counts[True], sum(counts)

    def _unclaimed(self, lacking: set[str]) -> Iterator[tuple[str, str]]:
        seen = {id for applied, _ in self._valid for id in applied}
        for module in (name for name in MODULES if name in self._profile.modules and name != CORE):
            ids = {id for id in seen if module_of(id) == module}
            refused, tried = self._refused(ids, lacking)
            if not tried:
                yield module, "no call that needs it was made"
            elif refused * 2 > tried:
                lacking |= ids
                yield module, f"it refused {refused:,} of {counted(tried, 'valid call')}"

    def _unsupported(self, lacking: set[str]) -> Iterator[_Entry]:
        optional = [id for id in self._errors if clause(id).optional]
        for id in sorted(optional, key=lambda id: (-self._refused({id}, set())[1], id)):
            refused, tried = self._refused({id}, lacking)
            if refused >= _FEWEST and refused * 2 > tried:
                lacking.add(id)
                error = plain(scrub(self._errors[id]), 200)
                told = f"It refused {refused:,} of {counted(tried, 'valid call')}, as with: {error}"
                yield _Entry("unsupported", {"clause": id}, told)

    def _choices(self, lacking: set[str]) -> Iterator[_Entry]:
        for id in CHOICES:
            found = {
                spelling: self._better(id, usable)
                for (at, spelling), trials in self._kept.items()
                if at == id
                if (usable := [t for t in trials if lacking.isdisjoint(t.answer.clauses)])
            }
            for choice in dict.fromkeys(best[0] for best in found.values() if best):
                mended = {s: best[1] for s, best in found.items() if best and best[0] == choice}
                fields: dict[str, object] = {"clause": id, "choice": choice}
                fields |= {"spellings": sorted(mended)} if len(mended) < len(found) else {}
                told = f"It explains {counted(sum(mended.values()), 'sampled failure')}."
                yield _Entry("choice", fields, told)

    def _better(self, id: str, trials: list[Trial]) -> tuple[str, int] | None:
        """The choice that mends the most failures, if it breaks next to no pass."""
        if sum(trial.failed for trial in trials) < _FEWEST:
            return None
        best = None
        for choice in (name for name in CHOICES[id] if name != "undefined"):
            after = [(trial.failed, self._fails(trial, id, choice)) for trial in trials]
            mended, broken = after.count((True, False)), after.count((False, True))
            if mended >= max(_FEWEST, 5 * broken, best[1] + 1 if best else 0):
                best = choice, mended
        return best

    def _fails(self, trial: Trial, id: str, choice: str) -> bool:
        profile = self._profile.of(trial.observed.spelling)
        answer = permitted(trial.case, {**profile.choices, id: choice})
        if answer.undefined:
            return trial.failed
        judgement = judge(trial.case, answer, trial.observed, profile)
        return Trial(trial.case, answer, trial.observed, judgement).failed
