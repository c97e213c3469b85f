"""A backend's profile: the choices that it is held to, and the optional features that it lacks."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from indexspec.judging.declarations import Limited, at, locate, package_of, shipped, word
from indexspec.model import files
from indexspec.model.case import Record
from indexspec.model.clauses import clause, clauses
from indexspec.model.dtypes import DType
from indexspec.model.errors import InputError, unknown
from indexspec.model.standard import PARTLY_SHARED
from indexspec.report.schema import Environment


class ChoiceEntry(Limited, frozen=True):
    clause: str
    choice: str
    source: str


class UnsupportedEntry(Limited, frozen=True):
    source: str
    clause: str | None = None
    dtype: DType | None = None


class ProfileFile(Record, frozen=True):
    format: int = files.FORMAT
    extends: str | None = None
    scope: Literal["all", "array-api"] | None = None
    dtypes: tuple[DType, ...] | None = None
    choice: tuple[ChoiceEntry, ...] = ()
    unsupported: tuple[UnsupportedEntry, ...] = ()


@dataclass
class Profile:
    """The entries that hold for one backend on one machine."""

    name: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    unsupported: set[str] = field(default_factory=set)
    refusals: set[str] = field(default_factory=set)  # the sources of those, often an error's text
    promised_dtypes: set[str] = field(default_factory=set)
    out_of_scope: frozenset[str] = frozenset()


def load(given: str | Path, backend: str, environment: Environment) -> Profile:
    path = locate(given, "profiles")
    stored = files.load(path, ProfileFile, "toml")
    profile = Profile()
    if stored.extends is not None:
        with at(path, "extends"):
            if word(stored.extends) not in shipped("profiles"):
                raise InputError(unknown("shipped profile", stored.extends, shipped("profiles")))
            profile = load(stored.extends, backend, environment)
    profile.name = path.stem
    if stored.scope is not None:
        beyond = {c.id for c in clauses().values() if c.array_api != "same"} - PARTLY_SHARED
        profile.out_of_scope = frozenset(beyond if stored.scope == "array-api" else ())
    if stored.dtypes is not None:
        profile.promised_dtypes = set(stored.dtypes)
    for number, choice in enumerate(stored.choice):
        with at(path, f"choice[{number}]"):
            _check_choice(choice)
            if choice.holds(backend, environment, package_of(path)):
                profile.choices[word(choice.clause)] = word(choice.choice)
    for number, lack in enumerate(stored.unsupported):
        with at(path, f"unsupported[{number}]"):
            _check_unsupported(lack)
            if lack.holds(backend, environment, package_of(path)):
                profile.refusals.add(lack.source)
                profile.promised_dtypes -= {lack.dtype}
                profile.unsupported.update([word(lack.clause)] if lack.clause else [])
    return profile


def _check_choice(entry: ChoiceEntry) -> None:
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
    if entry.clause is not None and not clause(word(entry.clause)).optional:
        raise InputError(f"{entry.clause} is mandatory; a violation is a known deviation")


def _check_source(source: str) -> None:
    if not source.strip():
        raise InputError("source must cite the framework's documentation, tests or explicit error")
