"""What a framework is known to make of a line, without running it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import replace

from indexspec.adapters import Adapter, registry
from indexspec.judging import known, profile, rules
from indexspec.judging.declarations import shipped, word
from indexspec.model import files
from indexspec.model.case import Array, Case
from indexspec.model.clauses import clause
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import KINDS, same_bits
from indexspec.model.errors import InputError, Refusal
from indexspec.model.outcome import Description, Permitted
from indexspec.model.programs import with_writes_in_place
from indexspec.reading import as_written, layouts, notation
from indexspec.reading.explanation import BUILT, Explanation, explain
from indexspec.reading.lines import LIBRARIES, Reading
from indexspec.reading.values import Call
from indexspec.reference import devices
from indexspec.reference.cases import typed
from indexspec.report import environment

_NEWEST = "9999"
_SPELLED = 2**16  # elements, up to which a program's spellings are looked for
# Conditions on these can be tested on a case that is too large to build.
_OF_ANY_SIZE = frozenset({"clauses", "op", "spelling", "dtype", "rank", "combine", "mode"})

Subject = tuple[Case, Permitted]


@dataclass(frozen=True)
class Departure:
    clause: str
    summary: str
    limits: str = ""  # the backends, versions and spellings that it is confined to
    upstream: str | None = None
    status: str | None = None
    id: str | None = None


class Unforeseen(Exception):
    """What the framework gives cannot be told without running it. The message says why."""


class Framework:
    """The one with this profile, in its newest release."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._backend = "numpy" if word(name) == "numpy" else f"{word(name)}-cpu"
        self._here = environment.describe(
            registry.resolve("numpy"), Description(_NEWEST, "cpu", ())
        )
        self.profile = profile.load(name, self._backend, self._here)
        adapter = registry.resolve(self._backend) if word(name) in LIBRARIES else None
        self._adapter = adapter if isinstance(adapter, Adapter) else None
        self._entries = [
            (known.compiled(entry), stem.endswith("-compile"))
            for stem, path in sorted(shipped("known").items())
            if stem == word(name) or stem.startswith(f"{word(name)}-")
            for entry in files.load(path, known.KnownFile, "toml").deviation
        ]

    def departures(self, read: Reading) -> list[Departure]:
        """On any device and in any version."""
        subjects = list(self._subjects(read))
        applied = (c for call in read.calls if call.told for c in call.told.answer.clauses)
        found = [
            Departure(clause_id, f"It does not support this: {clause(clause_id).title.lower()}.")
            for clause_id in dict.fromkeys(applied)
            if clause_id in self.profile.unsupported
        ]
        for deviation, is_compiled in self._entries:
            entry = deviation.record
            if spellings := [name for each in subjects for name in _covered(deviation, *each)]:
                plain = None in spellings or "[]" in spellings
                backends = [] if entry.backends == ("torch-*-compile",) else entry.backends
                limits = [
                    "compiled" if is_compiled else "",
                    ", ".join([*backends, *entry.os, *entry.chip]),
                    entry.versions and f"versions {entry.versions}",
                    "" if plain else f"spelled {', '.join(dict.fromkeys(map(str, spellings)))}",
                ]
                told = "; ".join(filter(None, limits)), entry.upstream, entry.status, entry.id
                found.append(Departure(entry.clause, entry.summary, *told))
        return found

    def _subjects(self, read: Reading) -> Iterator[Subject]:
        """The line's case, its parts, and each call on operands that lie as they do in the line."""
        case, answer = read.held_case, read.told.answer
        is_plain_call = case.is_one_call and not (case.transforms or case.beside_eager)
        if not is_plain_call or case.spelling or case.levels:
            for each in self._spelled(read):
                yield each, answer
                if self._adapter and self._adapter.immutable and not each.is_one_call:
                    yield with_writes_in_place(each), answer
                yield from known.all_parts(each, answer.plain or answer)
        for call in read.script.work.calls if not (case.spelling and case.is_one_call) else ():
            if call.told:
                alone, answer = self._met(call, read.choices)
                alone = alone.spelled(
                    call.written if self._has(call) and not call.is_notation else None
                )
                yield alone, answer
                yield replace(alone, beside_eager=True), devices.beside_eager(answer)

    def _spelled(self, read: Reading) -> list[Case]:
        case, answer = read.held_case, read.told.answer
        if self._adapter and case.elements <= _SPELLED and (answer.results or answer.refusal):
            with suppress(as_written.NotAsWritten, InputError):
                return as_written.spelled(typed(read.case), [*read.lowered.steps], self._adapter)
        return [case]

    def _met(self, call: Call, choices: Mapping[str, str]) -> Subject:
        assert call.told is not None
        case = layouts.as_met(call, with_lists=True)
        is_same = all(
            type(each) is Array
            and each.layout == "contiguous"
            and not (each.place == "python" and each.shape)
            for each in case.program.inputs
        )
        return case, (call.told if is_same else explain(case, choices)).answer

    def _has(self, call: Call) -> bool:
        return bool(self._adapter and self._adapter.named(call.step.op, call.written))

    def makes_of(self, call: Call) -> Explanation | None:
        """Eager mode's answer on the CPU, where that is not the specified one."""
        if not self._has(call):
            return None
        case, answer = self._met(call, self.profile.choices)
        case = case.spelled(call.written)
        if _is_built(case, answer) and not call.is_notation and not self._takes(case):
            return self._undocumented(case)
        entries = [
            deviation.record
            for deviation, is_compiled in self._entries
            if not is_compiled and _covered(deviation, case, answer)
            if deviation.record.holds(self._backend, self._here)
        ]
        names = [entry.rule for entry in entries if entry.rule and not rules.is_loose(entry.rule)]
        if names and _is_built(case, answer):
            theirs = next(rules.answers(names, case, None, self.profile.choices))
            if not theirs.results and answer.results and theirs.refusal:
                return Explanation(theirs)
            if theirs.results and not any(map(same_bits, theirs.results[:1], answer.results)):
                return Explanation(theirs, theirs.results[0].shape, theirs.results[0])
        for entry in entries:
            if entry.behaviour == "refused" and entry.clause in answer.clauses and answer.results:
                raise Unforeseen(f"it is known to refuse such calls ({entry.clause})")
            is_foreseen = entry.rule in names and _is_built(case, answer)
            if not (
                is_foreseen or entry.behaviour in ("skip", "refused") or "view." in entry.clause
            ):
                raise Unforeseen("a known deviation below covers this")
        return None

    def _takes(self, case: Case) -> bool:
        assert self._adapter is not None
        return any(each.takes(case) for each in self._adapter.named(case.op, case.spelling or ""))

    def _undocumented(self, case: Case) -> Explanation:
        match case.key:
            case [Array(dtype) as index] if KINDS[dtype] == "i" and self.name == "torch":
                from_start = held(np.maximum(contents(index), 0), place=index.place)
                if self._takes(case.changed(key=(from_start,))):
                    return _refused("select.negative", f"{case.spelling} takes no negative index.")
        raise Unforeseen(f"its manual does not give {case.spelling} for such operands")


def framework_named(name: str) -> Framework:
    """What is shipped is read once, and a file of the user's each time."""
    return _shipped(name) if name in LIBRARIES else Framework(name)


_shipped = cache(Framework)


def _refused(clause_id: str, reason: str) -> Explanation:
    return Explanation(Permitted((), refusal=Refusal(clause_id, reason)))


def _covered(deviation: known.Deviation, case: Case, answer: Permitted) -> list[str | None]:
    """The spellings under which it covers the case, with None for any."""
    entry = deviation.record
    names = [case.spelling] if case.spelling else deviation.spellings(case.op, answer.clauses)
    any_size = all(t.keys() <= _OF_ANY_SIZE for t in (*_tables(entry.when), *_tables(entry.unless)))
    if not (any_size or _is_built(case, answer)) or (
        entry.error and entry.clause not in answer.clauses
    ):
        return []
    covered = [name for name in names if deviation.covers(case.spelled(name), answer)]
    # An entry may leave it to its spelling to tell one operation from another.
    if not case.spelling and {*covered} - {None, "[]"} and entry.example:
        return covered if notation.parse(entry.example).op == case.op else []
    return covered


def _tables(conditions: known.Conditions) -> tuple[Mapping[str, object], ...]:
    return (conditions,) if isinstance(conditions, dict) else conditions


def _is_built(case: Case, answer: Permitted) -> bool:
    return case.elements <= BUILT and bool(answer.results or answer.refusal)
