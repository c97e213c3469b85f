"""A Session: an open backend with the profile and known deviations that it is held to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

from indexspec.adapters import Adapter, Backend, registry
from indexspec.adapters.spelling import no_lists
from indexspec.judging import excuses, known, memory, profile
from indexspec.judging.blame import rarest
from indexspec.judging.declarations import at
from indexspec.judging.judge import Judgement
from indexspec.judging.known import Deviation, DeviationRecord
from indexspec.judging.trial import Trial, judged
from indexspec.model import files, limits, own_dimensions
from indexspec.model.case import Case
from indexspec.model.clauses import CHOICES
from indexspec.model.dtypes import DTYPES
from indexspec.model.errors import LimitError
from indexspec.model.features import needed
from indexspec.model.keys import entry_kind, indices
from indexspec.model.memory import free_bytes
from indexspec.model.operations import GETITEM
from indexspec.model.outcome import Observed, Permitted
from indexspec.model.programs import with_writes_in_place
from indexspec.reference import sums
from indexspec.reference.cases import evaluate
from indexspec.reference.trace import Trace
from indexspec.report import environment
from indexspec.report.schema import SKIPPED, Report, Selection, Totals
from indexspec.session import narrowing
from indexspec.session.worker import Job, Worker


@dataclass(frozen=True)
class Settings:
    backend: str
    profile: str | Path | None = None
    known: Sequence[str | Path] = ()  # in addition to the shipped ones
    shipped_known: bool = True
    timeout: float | None = None
    in_process: bool = False
    skips_crashes: bool = False  # those that are known, for a run with no worker to lose

    def options(self) -> list[str]:
        """What a rerun must repeat to get the same verdicts."""
        given = {"profile": self.profile, "timeout": self.timeout}
        options = [f"--spec-{name}={value}" for name, value in given.items() if value]
        return options if self.shipped_known else [*options, "--spec-no-known"]


class Session:
    """Opening one raises `Unavailable` or `InputError` unless the backend can really run."""

    def __init__(self, settings: Settings, backend: Backend | None = None) -> None:
        self.settings = settings
        self.backend = backend = backend or registry.resolve(settings.backend)
        self.dimensions = backend.own_dimensions
        own_dimensions.check_declared(self.dimensions)
        self.worker = Worker(backend, settings.timeout or backend.timeout, settings.in_process)
        self.description = self.worker.start()
        try:
            self.environment = environment.describe(backend, self.description)
            where = backend.name, self.environment
            # A bridge names its own profile and known deviations, in its handshake.
            named = self.description.details
            named_profile = named.get("profile", backend.profile)
            named_known = [named["known"]] if "known" in named else backend.known
            self.profile = profile.load(settings.profile or named_profile, *where)
            for spelling, *chosen in self.description.choices:
                entry = profile.ChoiceEntry(chosen[0], chosen[1], chosen[2], (spelling,))
                with at(Path("the handshake"), f"the spelling {spelling!r}"):
                    profile.check_choice(entry)
                self.profile.choose(entry)
            if isinstance(named_known, str | Path):
                named_known = [named_known]
            shipped = named_known if settings.shipped_known else ()
            self.known = known.load([*shipped, *settings.known], *where, self.dimensions)
        except BaseException:
            self.close()
            raise
        unsafe = ("skip", "crash") if settings.skips_crashes else ("skip",)
        self._skips = [d for d in self.known if d.record.behaviour in unsafe]
        self._silent = [d for d in self.known if d.record.behaviour in ("wrong", "follows")]
        self._taking_any = [d for d in self.known if d.takes_any_values]
        self._lacking = set(DTYPES) - set(self.description.dtypes)
        # NumPy's profile is everyone's default, and its promise is NumPy's alone.
        borrowed = not settings.profile and named_profile == "numpy" and backend.name != "numpy"
        self._promised = set() if borrowed else self.profile.promised_dtypes
        self.halves = narrowing.stand_ins(self._lacking)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def close(self) -> None:
        self.worker.shut_down()

    def permitted(self, case: Case) -> Permitted:
        return _permitted(case, self.profile.of(case.spelling).choices)

    def comparisons(self, case: Case) -> list[Case]:
        """The case beside eager mode on the CPU, if this backend is another mode."""
        plain = not (case.beside_eager or case.grad or case.host_reads)
        wanted = plain and ("comparison with eager mode" in self.backend.features or case.vmaps)
        return [replace(case, beside_eager=True, runs=1, name=None)] if wanted else []

    def narrowed(self, case: Case) -> Case | None:
        """The case's 32-bit twin, if only that can run here."""
        if not (self.halves and self.lacking(case)):
            return None
        twin = narrowing.narrowed(case, self.halves)
        return None if self.lacking(twin) else twin

    @property
    def restarts_slowly(self) -> bool:
        """Whether each new worker must import the framework again, or open a device."""
        return not self.worker.may_fork or self.description.device not in ("cpu", "lazy")

    def lacking(self, case: Case) -> str | None:
        """The reasons not to run a case that need no answer from the reference."""
        for feature in needed(case):
            if feature not in self.backend.features:
                return f"unsupported: {feature}"
        if case.x.dtype in self._promised and _is_plain_read(case):
            return None  # so that a broken promise is one finding, and not one for each call
        for _, array in case.arrays():
            if array.dtype in self._lacking and array.place in ("device", "host"):
                return f"unsupported: the dtype {array.dtype}"
        for step in case.program.steps:
            if step.settings and (dtype := dict(step.settings).get("dtype")) in self._lacking:
                return f"unsupported: the dtype {dtype}"
        return None

    def expects_no_answer(self, case: Case, answer: Permitted) -> bool:
        """Whether a known deviation has the backend refuse the case, or be lost on it."""
        return any(
            d.record.behaviour in ("refused", "crash", "timeout") and d.meets(case, answer)
            for d in self.known
        )

    def reason_not_to_run(self, case: Case, answer: Permitted) -> str | None:
        return self.lacking(case) or self.reason_in_answer(case, answer)

    def reason_in_answer(self, case: Case, answer: Permitted) -> str | None:
        beyond = self.profile.out_of_scope
        if beyond and (not beyond.isdisjoint(answer.clauses) or _is_unstandard(case)):
            return "outside the Array API standard"
        if answer.undefined:
            choices = self.profile.choices
            declared = [c for c in answer.clauses if choices.get(c) == "undefined"]
            return (
                f"undefined: {declared[0]}, by the profile" if declared else "undefined by the spec"
            )
        for skip in self._skips:
            if skip.meets(case, answer):
                return f"{SKIPPED}{skip.record.id}: {skip.record.summary}"
        return None

    def judged(self, case: Case, answer: Permitted, runs: Sequence[Observed]) -> Trial:
        """The worst of one spelling's runs."""
        spelled = self.profile.of(runs[0].spelling).choices
        if spelled != self.profile.of(case.spelling).choices:
            clause = rarest(answer)  # an undefined answer names none
            try:
                answer = _permitted(case, spelled)
                lack = "undefined" if answer.undefined else ""
            except LimitError:
                lack = "too large a result"
            if lack:
                left = Judgement("unsupported", clause, got=f"{lack} for this spelling")
                return Trial(case, answer, runs[0], left)
        if self._lacks_memory(case, answer, runs[-1]):
            left = Judgement("unsupported", rarest(answer), got=memory.OUT_OF_MEMORY)
            return Trial(case, answer, runs[-1], left)
        trials = [judged(case, answer, observed, self.profile, self.known) for observed in runs]
        for trial in trials if getattr(self.backend, "immutable", False) else ():
            if trial.failed and not (trial.deviation or case.is_one_call):
                trial.deviation = self._excuse_in_place(trial)
        if len(trials) == 1:
            return trials[0]
        worst = min(trials, key=lambda trial: trial.severity)
        worst.faults = tuple(fault for trial in trials for fault in trial.faults)
        return worst

    def _excuse_in_place(self, trial: Trial) -> DeviationRecord | None:
        """An entry may have a write in place for what a line has as `x.at[i].set(v)`."""
        twin = with_writes_in_place(trial.case)
        if (
            twin.program.steps == trial.case.program.steps
            or (answer := self.permitted(twin)).undefined
        ):
            return None
        return judged(twin, answer, trial.observed, self.profile, self.known).deviation

    def is_excused(self, trial: Trial, entries: Sequence[Deviation]) -> bool:
        """Whether these entries alone would excuse the failure."""
        again = judged(trial.case, trial.answer, trial.observed, self.profile, entries)
        return again.deviation is not None

    def _lacks_memory(self, case: Case, answer: Permitted, observed: Observed) -> bool:
        if observed.status not in ("raised", "transfer"):
            return False
        elements = answer.elements(case)
        return memory.is_sound_request(observed.message, elements) and self.may_not_fit(elements)

    def may_not_fit(self, elements: int) -> bool:
        """Whether a sound library could run out of memory here on a case of this size."""
        on_host = self.description.device in ("cpu", "lazy") and isinstance(self.backend, Adapter)
        return memory.may_not_fit(elements, free_bytes() if on_host else memory.ASSUMED_FREE_BYTES)

    def is_blind(self, trial: Trial) -> bool:
        """Whether any values in place of the selected ones would have gone by."""
        if not trial.answer.results:
            return False
        if trial.deviation and trial.observed.status == "transfer" and not trial.observed.call:
            return True
        if trial.answer.first.summed and sums.is_blind(trial.answer.first):
            return True
        case = trial.case.spelled(trial.observed.spelling)
        known = self._silent if trial.answer.calls else self._taking_any
        return excuses.is_blind(case, trial.answer, self.profile, known)

    def check(self, case: Case) -> list[Trial]:
        """Run one case under each of its spellings. None run if `reason_not_to_run` has one."""
        case = own_dimensions.at_levels(case, {}, self.dimensions)
        answer = self.permitted(case)
        if self.reason_not_to_run(case, answer):
            return []
        (job,) = self.worker.run([Job(case, answer)])
        return [self.judged(case, answer, runs) for runs in job.seen]

    def blank_report(self, selection: Selection) -> Report:
        """A report on this backend that has counted nothing yet; see `Tally.fill`."""
        return Report(
            format=files.FORMAT,
            complete=False,
            backend=environment.scrub(self.backend.name),
            date=datetime.now(timezone.utc).date().isoformat(),
            environment=self.environment,
            selection=selection,
            totals=Totals(0, 0.0, {}, blind=0),
            profile=self.profile.name,
            choices={c: self.profile.choices.get(c, offered[0]) for c, offered in CHOICES.items()},
            clauses={},
            checksums={},
            findings=(),
            deviations={
                d.record.id: d.record.note for d in self.known if d.record.behaviour != "skip"
            },
            unchecked={},
            options=tuple(map(environment.scrub, self.settings.options())),
            modules=self.profile.modules,
            spelling_choices=self.profile.spelling_choices,
        )


def _is_plain_read(case: Case) -> bool:
    by_integers = all(isinstance(entry, int) for entry in case.key)
    return case.op == GETITEM.name and by_integers and not case.transforms


def _is_unstandard(case: Case) -> bool:
    """What the Array API leaves open in a way that no one clause can say.

    It has no modes and no lists. A write takes no new axis or array, and even a 0-d array stands
    only beside integers and arrays.
    """
    if case.mode or case.operation.indexer or not no_lists(case):
        return True
    kinds = set(map(entry_kind, case.key))
    if case.writes and case.operation.brackets:
        return not kinds.isdisjoint(("newaxis", "array"))
    return "array" in kinds and not kinds <= {"int", "array"}


def _permitted(case: Case, choices: Mapping[str, str]) -> Permitted:
    """Outer brackets multiply lengths that the corpus meant to be paired, into gigabytes."""
    multiplied = choices.get("array.zip") == "outer" and len(indices(case)) > 1
    limit = max(case.elements, limits.OUTER_ELEMENTS) if multiplied else None
    return evaluate(case, Trace(choices, lenient=True, limit=limit))
