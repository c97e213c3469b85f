"""The report: one JSON object that records a run."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar, get_args

import msgspec
from msgspec.structs import replace

from indexspec.model import files
from indexspec.model.case import Case, Record, Tier
from indexspec.model.clauses import CHOICES, clause
from indexspec.model.conditions import Wanted
from indexspec.model.errors import InputError
from indexspec.model.modules import MODULES, module_of
from indexspec.model.outcome import VERDICTS, Verdict
from indexspec.model.stored import StoredCase, digest, restored, stored

T = TypeVar("T")

# How every reason in `Report.unchecked` starts that `Totals.set_aside` counts.
SET_ASIDE = "set aside: "
# How the reason starts for cases that a `skip` entry leaves out.
SKIPPED = "skipped: "
# How the note starts that says that much of a run was set aside.
PARTIAL = "PARTIAL: "

# What a framework's own tracker and documentation make of a deviation.
Status = Literal["confirmed", "unreported", "documented", "by-design"]

Side = Literal["reads", "writes"]
SIDES: tuple[Side, ...] = get_args(Side)
Fate = Literal["judged", "unsupported", "not_run"]
# By clause id, the number of calls that bore on it, by what became of them.
Evidence = dict[str, dict[Side, dict[Fate, int]]]


class Example(Record, frozen=True, dict=True):
    """One failing case, with its spelling set."""

    id: str
    stored_case: StoredCase = msgspec.field(name="case")
    expected: str
    got: str
    stored_before: tuple[StoredCase, ...] = msgspec.field(name="before", default=())
    together: bool = (
        False  # the earlier calls are compiled into one graph with it, and not run before it
    )
    clauses: tuple[str, ...] = ()  # that the case applies; set for a new failure
    called_at: tuple[str, ...] = ()  # a watched program's lines
    remarks: tuple[str, ...] = ()  # whole sentences, such as whose data the case holds

    @cached_property
    def case(self) -> Case:
        return restored(self.stored_case)

    @property
    def before(self) -> tuple[Case, ...]:
        """Earlier calls that the failure depends on."""
        return tuple(map(restored, self.stored_before))

    def after(self, earlier: Iterable[Case]) -> "Example":
        return replace(self, stored_before=tuple(map(stored, earlier)))

    @property
    def order(self) -> tuple[int, int, str]:
        """The smallest example stands for its group, whichever shard ran it."""
        return self.case.elements, len(self.case.key), self.id


class Diagnosis(Record, frozen=True):
    """What shrinking one example, and then varying it, has shown."""

    minimal: Example
    clause: str
    # "unfinished": time ran out. "unreproduced": the example passed whenever it was run again.
    state: Literal["complete", "unfinished", "unreproduced"] = "complete"
    needs: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()  # single changes that make the minimal case pass
    # The cases that should fail alike, as a known deviation's `when`; wider if unfinished.
    conditions: dict[str, Wanted] = msgspec.field(default_factory=dict)
    resembles: str | None = None  # another rule that gives just this answer, in words
    rule: str | None = None  # that rule's name, if a known deviation can follow it
    rate: tuple[int, int] | None = None  # failures and attempts, unless every attempt failed
    # The needs that tell it from other causes, each with the values that fail if it has several.
    factors: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    calls: tuple[str, ...] = ()  # the kinds of call that showed it, such as "getitem mask"
    root: str | None = None  # the id of the case that it shrinks to if nothing is kept out of it

    @property
    def erratic(self) -> bool:
        """Whether the failure comes and goes: by chance, or by what ran before it."""
        return bool(self.rate) or not self.standalone

    @property
    def standalone(self) -> bool:
        """Whether the minimal case fails with nothing run before it."""
        return self.state != "unreproduced" and not self.minimal.before


class Group(Record, frozen=True):
    """Failures that look alike, and have one diagnosis or none. Shards merge group by group."""

    verdict: Verdict
    clause: str
    op: str
    spelling: str
    count: int
    example: Example
    deviation: str | None = None
    diagnosis: Diagnosis | None = None
    symptom: str = ""  # of a new failure: a wrong shape or wrong values, a message, a signal
    breaks: tuple[str, ...] = ()  # the clauses whose own printed examples are among the failures
    modules: tuple[str, ...] = ()  # that they count against

    @property
    def shown(self) -> Example:
        return self.diagnosis.minimal if self.diagnosis else self.example

    @property
    def key(self) -> str:
        """All that is known of it before a diagnosis, which can split it."""
        likeness = self.verdict, self.clause, self.op, self.spelling
        return group_key(*likeness, self.deviation, self.symptom)


def group_key(
    verdict: Verdict, clause: str, op: str, spelling: str, deviation: str | None, symptom: str
) -> str:
    return f"{verdict} {deviation or f'{clause} {op} {spelling}: {symptom}'}"


class Finding(Record, frozen=True):
    """Failures with one cause."""

    name: str
    clause: str
    verdict: Verdict
    known: bool
    count: int
    example: Example
    groups: tuple[Group, ...]
    deviation: str | None = None  # its key in `Report.deviations`
    diagnosis: Diagnosis | None = None

    @property
    def shown(self) -> Example:
        """The smallest case known to fail."""
        return self.diagnosis.minimal if self.diagnosis else self.example

    @property
    def erratic(self) -> bool:
        return self.diagnosis is not None and self.diagnosis.erratic

    @property
    def modules(self) -> set[str]:
        """Those that it counts against."""
        return {name for g in self.groups for name in g.modules} or {module_of(self.clause)}


class Answer(Record, frozen=True, array_like=True):
    """What the backend did on one of the examples, under the spelling that did worst."""

    verdict: Verdict
    raised: bool
    got: str
    spelling: str
    clause: str = ""  # that a failure is filed under, or that is unsupported
    deviation: str | None = None

    @property
    def order(self) -> tuple[int, bool, str, str]:
        return VERDICTS.index(self.verdict), self.spelling != "[]", self.spelling, self.got


def example_key(case: Case) -> str:
    """The same for every backend, whatever its spelling and its levels."""
    return digest(replace(case, spelling=None, name=None, levels=()))


class DeviationNote(Record, frozen=True):
    """A known deviation that was in force."""

    clause: str
    summary: str
    upstream: str | None = None
    status: Status | None = None  # None: its file, or an older report, does not say
    silent: bool = False  # nothing is raised, so the wrong answer can go unnoticed
    measured: bool = True  # False: expected from the framework's tracker, and never run before
    example: str | None = None  # its key in `Report.answers`

    @property
    def is_bug(self) -> bool:
        """Whether it was checked against the framework's documentation, and has no excuse."""
        return self.status in ("confirmed", "unreported")

    @property
    def standing(self) -> str:
        """Its status in words, such as "silent bug, unreported". Empty if it has none."""
        bug = "silent bug" if self.silent else "bug"
        words = {
            "confirmed": f"{bug}, confirmed upstream",
            "unreported": f"{bug}, unreported",
            "documented": "documented",
            "by-design": "by design",
        }
        return words[self.status] if self.status else ""


class Environment(Record, frozen=True):
    indexspec: str
    framework: str
    version: str
    device: str
    dtypes: tuple[str, ...]
    details: dict[str, str]
    python: str
    numpy: str
    os: str
    os_version: str
    chip: str
    machine: str  # the hardware's architecture
    interpreter: str  # the architecture that Python was built for
    rosetta: bool
    variables: dict[str, str]


class Coverage(Record, frozen=True):
    """Each pair is what a subset reached, and what all the cases that the backend supports did."""

    cases: tuple[int, int]
    clauses: tuple[int, int]
    spellings: tuple[int, int]
    pairs: tuple[int, int]  # of conditions
    triples: tuple[int, int]


class Selection(Record, frozen=True):
    """Which cases a run was asked for."""

    tier: Tier | None  # None: given cases, random search, or a watched program
    clauses: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    families: tuple[str, ...] = ()  # set when -k left some out
    shard: tuple[int, int] | None = None
    subset: str | None = None  # what part of the tier a compiling backend runs
    seed: int | None = None
    coverage: Coverage | None = None  # of the subset, in reports of earlier releases

    @property
    def whole(self) -> bool:
        return self.tier is not None and not (self.clauses or self.families or self.shard)

    @property
    def small(self) -> bool:
        """Whether it has too few cases to show that a fault is absent."""
        return self.tier in (None, "quick") or bool(self.subset)


class Totals(Record, frozen=True):
    cases: int  # distinct cases that the backend ran
    seconds: float
    verdicts: dict[str, int]  # one for each spelling of each case
    set_aside: int = 0  # selected cases that were not run, since each would cost a process
    # Cases on which a known deviation takes any values. None: from before they were counted.
    blind: int | None = None


class WriteUp(Record, frozen=True):
    """Compiled code that differs from eager mode, and that no case can say."""

    clause: str
    backend: str
    version: str
    called_at: str
    stage: str  # the first backend of torch.compile that shows it
    language: Literal["python", "text"]  # a script, or the compiler's own listing
    text: str  # which is shown and saved, and never run
    is_private: bool  # whether that holds the program's values
    eager: str = ""  # with neutral values, if it fails with them
    compiled: str = ""


class Report(Record, frozen=True):
    format: int
    complete: bool
    backend: str
    date: str
    environment: Environment
    selection: Selection
    totals: Totals
    profile: str
    choices: dict[str, str]
    # By clause id, then by verdict. A pass counts for every clause that it applied, a failure for
    # the one that it is filed under. "advisory" counts departures from a SHOULD.
    clauses: dict[str, dict[str, int]]
    checksums: dict[str, str]  # of each counted clause's text, when the run was made
    findings: tuple[Finding, ...]
    deviations: dict[str, DeviationNote]
    unchecked: dict[str, int]  # cases that got no verdict on their result, by reason
    notes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # those that a rerun must repeat, such as --spec-profile=FILE
    evidence: Evidence | None = None  # None: from before it was recorded, or of a watch
    modules: tuple[str, ...] = MODULES  # that the profile claims
    # By a spelling's name in lower case, where it differs from `choices`.
    spelling_choices: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    claim: str = ""  # of a whole run
    # On the examples of the specification and of every known deviation, by `example_key`.
    answers: dict[str, Answer] = msgspec.field(default_factory=dict)
    # By module, the cases that could have counted against it and got no verdict.
    not_run: dict[str, int] = msgspec.field(default_factory=dict)
    unsupported_in_core: int = 0  # cases that need only the core, and that the backend cannot say
    # By entry, the calls that it lists and that no longer fail.
    mended: dict[str, int] = msgspec.field(default_factory=dict)
    also_seen: tuple[str, ...] = ()  # entries that explain a failure which another was given
    write_ups: tuple[WriteUp, ...] = ()  # of a watch

    def choices_of(self, spelling: str | None) -> dict[str, str]:
        """Those that this version knows."""
        chosen = {**self.choices, **(for_spelling(self.spelling_choices, spelling or "") or {})}
        return {id: name for id, name in chosen.items() if name in CHOICES.get(id, ())}

    @property
    def new_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.known]

    @property
    def unseen_deviations(self) -> list[str]:
        """Entries in force that did not occur, which only a whole and complete run can tell."""
        if not (self.complete and self.selection.whole):
            return []
        seen = {*self.also_seen, *(finding.deviation for finding in self.findings)}
        return sorted(self.deviations.keys() - seen)


def for_spelling(table: Mapping[str, T], spelling: str) -> T | None:
    """A name that adds words to another's is that same call."""
    name = spelling.lower()
    return table.get(name) or table.get(name.partition(" ")[0])


def load(path: Path) -> Report:
    report = files.load(path, Report, "json")
    try:
        for clause_id in {*report.clauses, *(finding.clause for finding in report.findings)}:
            clause(clause_id)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return report


def save(report: Report, path: Path) -> None:
    """One line for each field and each finding: small, and still readable in a diff."""
    fields = []
    for name, value in msgspec.to_builtins(report).items():
        written = msgspec.json.encode(value)
        if name == "findings" and value:
            written = b"[\n  " + b",\n  ".join(map(msgspec.json.encode, value)) + b"\n ]"
        fields.append(b' "' + name.encode() + b'": ' + written)
    files.write(path, b"{\n" + b",\n".join(fields) + b"\n}\n")
