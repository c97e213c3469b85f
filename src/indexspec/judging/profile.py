"""A backend's profile: the modules that it claims, its choices, and the features that it lacks."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from indexspec.judging.declarations import Limited, at, locate, package_of, shipped, word
from indexspec.model import files
from indexspec.model.case import Record
from indexspec.model.clauses import clause, clauses
from indexspec.model.dtypes import DType
from indexspec.model.errors import InputError, unknown
from indexspec.model.modules import CORE, MODULES, members, module_of
from indexspec.model.standard import PARTLY_SHARED
from indexspec.report.schema import Environment, for_spelling


class ChoiceEntry(Limited, frozen=True):
    clause: str
    choice: str
    source: str
    spellings: tuple[str, ...] = ()


class UnsupportedEntry(Limited, frozen=True):
    source: str
    clause: str | None = None
    dtype: DType | None = None
    spellings: tuple[str, ...] = ()


class ProfileFile(Record, frozen=True):
    format: int = files.FORMAT
    extends: str | None = None
    scope: Literal["all", "array-api"] | None = None
    modules: tuple[str, ...] | None = None
    dtypes: tuple[DType, ...] | None = None
    choice: tuple[ChoiceEntry, ...] = ()
    unsupported: tuple[UnsupportedEntry, ...] = ()


@dataclass
class Profile:
    """The entries that hold for one backend on one machine."""

    name: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    unsupported: set[str] = field(default_factory=set)  # with the clauses of unclaimed modules
    refusals: set[str] = field(default_factory=set)  # the sources of those, often an error's text
    promised_dtypes: set[str] = field(default_factory=set)
    out_of_scope: frozenset[str] = frozenset()
    modules: tuple[str, ...] = MODULES
    # By a spelling's name in lower case, what holds for it in addition.
    spelling_choices: dict[str, dict[str, str]] = field(default_factory=dict)
    spelling_lacks: dict[str, set[str]] = field(default_factory=dict)

    def of(self, spelling: str | None) -> "Profile":
        """As it holds for one spelling."""
        if not (spelling and (self.spelling_choices or self.spelling_lacks)):
            return self
        choices = for_spelling(self.spelling_choices, spelling) or {}
        lacks = for_spelling(self.spelling_lacks, spelling) or set()
        if not (choices or lacks):
            return self
        return replace(
            self,
            choices={**self.choices, **choices} if choices else self.choices,
            unsupported=self.unsupported | lacks if lacks else self.unsupported,
        )

    def lack(self, applied: tuple[str, ...]) -> tuple[str, str] | None:
        """The clause for which an operation that falls under these may be refused, and why."""
        lacked = [id for id in applied if id in self.unsupported]
        for id in lacked:
            if (module := module_of(id)) not in self.modules:
                return id, f"the module {module}, which is not claimed"
        return (lacked[0], f"{lacked[0]}, an optional feature") if lacked else None

    def choose(self, entry: ChoiceEntry) -> None:
        tables = [self.spelling_choices.setdefault(word(s), {}) for s in entry.spellings]
        for table in tables or [self.choices]:
            table[word(entry.clause)] = word(entry.choice)


def load(given: str | Path, backend: str, environment: Environment) -> Profile:
    profile = _declared(given, backend, environment)
    for name in set(MODULES).difference(profile.modules):
        profile.unsupported.update(members()[name])
    return profile


def _declared(given: str | Path, backend: str, environment: Environment) -> Profile:
    path = locate(given, "profiles")
    stored = files.load(path, ProfileFile, "toml")
    profile = Profile()
    if stored.extends is not None:
        with at(path, "extends"):
            if word(stored.extends) not in shipped("profiles"):
                raise InputError(unknown("shipped profile", stored.extends, shipped("profiles")))
            profile = _declared(stored.extends, backend, environment)
    profile.name = path.stem
    if stored.scope is not None:
        beyond = {c.id for c in clauses().values() if c.array_api != "same"} - PARTLY_SHARED
        profile.out_of_scope = frozenset(beyond if stored.scope == "array-api" else ())
    if stored.modules is not None:
        with at(path, "modules"):
            profile.modules = _modules(stored.modules)
    if stored.dtypes is not None:
        profile.promised_dtypes = set(stored.dtypes)
    for number, choice in enumerate(stored.choice):
        with at(path, f"choice[{number}]"):
            check_choice(choice)
            if choice.holds(backend, environment, package_of(path)):
                profile.choose(choice)
    for number, lack in enumerate(stored.unsupported):
        with at(path, f"unsupported[{number}]"):
            _check_unsupported(lack)
            if lack.holds(backend, environment, package_of(path)):
                profile.refusals.add(lack.source)
                profile.promised_dtypes -= {lack.dtype}
                sets = [profile.spelling_lacks.setdefault(word(s), set()) for s in lack.spellings]
                for lacks in sets or [profile.unsupported]:
                    lacks.update([word(lack.clause)] if lack.clause else [])
    return profile


def _modules(given: tuple[str, ...]) -> tuple[str, ...]:
    named = {"-".join(word(name).replace("_", " ").split()): name for name in given}
    for name in named.keys() - set(MODULES):
        raise InputError(unknown("module", named[name], MODULES))
    return tuple(name for name in MODULES if name == CORE or name in named)


def check_choice(entry: ChoiceEntry) -> None:
    _check_source(entry.source)
    offered = clause(word(entry.clause)).choices
    if not offered:
        raise InputError(f"{entry.clause} offers no choice; a violation is a known deviation")
    if word(entry.choice) not in offered:
        raise InputError(unknown(f"choice of {entry.clause}", entry.choice, offered))


def _check_unsupported(entry: UnsupportedEntry) -> None:
    _check_source(entry.source)
    if (entry.clause is None) == (entry.dtype is None):
        raise InputError("give either a clause or a dtype")
    if entry.dtype and entry.spellings:
        raise InputError("a dtype is lacked by the whole backend, and not by some spellings")
    if entry.clause is not None and not clause(word(entry.clause)).optional:
        module = module_of(word(entry.clause))
        way = "" if module == CORE else f", unless `modules` leaves out {module}"
        raise InputError(f"{entry.clause} is mandatory; a violation is a known deviation{way}")


def _check_source(source: str) -> None:
    if not source.strip():
        raise InputError("source must cite the framework's documentation, tests or explicit error")
