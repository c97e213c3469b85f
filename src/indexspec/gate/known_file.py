"""Changing the lists in a file of known deviations, and nothing else that it holds."""

import re
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from filelock import SoftFileLock, Timeout
from msgspec.structs import replace
from tomlkit.items import Array, String, StringType, Trivia

from indexspec import corpus
from indexspec.judging import baseline
from indexspec.judging.baseline import SET_ASIDE, Key, Line
from indexspec.judging.declarations import word
from indexspec.judging.known import DeviationRecord, KnownFile
from indexspec.model import files
from indexspec.model.case import TIERS
from indexspec.model.errors import InputError
from indexspec.report.schema import Report
from indexspec.session.session import Session

_LOCK_SECONDS = 300
_HEADER = f"""\
# Known deviations, for --spec-known. Each line of `cases` is a call that fails, and how it does.
# --spec-write-known brings them up to date. Add an `upstream` link to an entry once it is filed.
format = {files.FORMAT}

"""


def update(
    path: Path,
    found: Sequence[DeviationRecord],
    ran: Collection[Key],
    report: Report,
    session: Session,
) -> tuple[int, list[str]]:
    """Put `found` in the place of the lines that `ran`. Other shards may be doing so too.

    Returns how many entries are new, and the ids of those that are gone.
    """
    lock = SoftFileLock(path.with_name(f"{path.name}.lock"), timeout=_LOCK_SECONDS)
    try:
        with lock:
            return _update(path, found, ran, report, session)
    except Timeout:
        raise InputError(
            f"{path} is locked; if no run is writing it, delete {lock.lock_file}"
        ) from None


def _update(
    path: Path,
    found: Sequence[DeviationRecord],
    ran: Collection[Key],
    report: Report,
    session: Session,
) -> tuple[int, list[str]]:
    stored = files.load(path, KnownFile, "toml").deviation if path.exists() else ()
    text = files.read_text(path).strip() if path.exists() else ""
    document = tomlkit.parse(f"{text}\n" if text else _HEADER)
    tables = document.setdefault(_key(document, "deviation"), tomlkit.aot())

    # Each of these is keyed by the entry's place in the file.
    where = report.backend, report.environment
    lists = {n: e for n, e in enumerate(stored) if e.cases.strip() and e.holds(*where)}
    before = {number: baseline.parse(entry.cases) for number, entry in lists.items()}
    after = {
        number: [] if _is_outdated(lists[number], report) else _without(lines, ran)
        for number, lines in before.items()
    }
    taken = {word(e.id) for e in (*stored, *(d.record for d in session.known))}
    for entry in found:
        number = _same_cause(entry, lists, before)
        if number is None:
            tables.append(_table(replace(entry, id=_free_id(entry.id, taken))))
            continue
        after[number] += baseline.parse(entry.cases)
        if entry.example and report.selection.whole:
            tables[number][_key(tables[number], "example")] = _inline(entry.example)
    for number, lines in after.items():
        _relist(tables[number], lists[number], lines, report)

    text = document.as_string()
    gone = [n for n, lines in after.items() if not (_has_failure(lines) or lists[n].when)]
    for number in gone:
        text = _without_table(text, tables[number].as_string())
    files.write(path, text)
    return len(tables) - len(stored), [lists[number].id for number in gone]


def _is_outdated(entry: DeviationRecord, report: Report) -> bool:
    """Whether this run has run all that is left of the cases that the entry was written from."""
    changed = entry.corpus != corpus.fingerprint()
    covered = changed or set(entry.tiers) <= {report.selection.tier}
    return report.selection.whole and entry.corpus is not None and covered


def _without(lines: list[Line], ran: Collection[Key]) -> list[Line]:
    return [line for line in lines if line.key not in ran]


def _has_failure(lines: list[Line]) -> bool:
    return any(line.verdict != SET_ASIDE for line in lines)


def _same_cause(
    entry: DeviationRecord, lists: dict[int, DeviationRecord], lines: dict[int, list[Line]]
) -> int | None:
    """The entry that listed the most of these calls, or that another shard described alike."""
    keys = {line.key for line in baseline.parse(entry.cases)}
    likeness = {
        number: (sum(line.key in keys for line in lines[number]), other.summary == entry.summary)
        for number, other in lists.items()
        if other.behaviour == entry.behaviour and not entry.when
    }
    return max((n for n in likeness if any(likeness[n])), key=likeness.__getitem__, default=None)


def _free_id(name: str, taken: set[str]) -> str:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    taken.add(free := next(name for name in names if name not in taken))
    return free


def _relist(table: Any, entry: DeviationRecord, lines: list[Line], report: Report) -> None:
    table[_key(table, "cases")] = _cases(lines)
    if tier := report.selection.tier:
        earlier = entry.tiers if entry.corpus == corpus.fingerprint() else ()
        table[_key(table, "corpus")] = corpus.fingerprint()
        table[_key(table, "tiers")] = [name for name in TIERS if name in (*earlier, tier)]


def _key(table: Any, name: str) -> str:
    """As the file spells it."""
    return str(next((key for key in table if word(key) == name), name))


def _table(entry: DeviationRecord) -> dict[str, Any]:
    fields = msgspec.to_builtins(replace(entry, cases=""))
    table = {key: _inline(value) for key, value in fields.items()}
    if entry.cases:
        table["cases"] = _cases(baseline.parse(entry.cases))
    return table


def _cases(lines: list[Line]) -> Any:
    distinct = {line.key: line for line in sorted(lines, reverse=True)}
    text = "".join(f"{line}\n" for line in sorted(distinct.values()))
    escaped = tomlkit.string(text, multiline=True).as_string()[3:-3]
    return String(StringType.MLB, text, f"\n{escaped}", Trivia())


def _inline(value: Any) -> Any:
    """Each condition stays on one line, and a case keeps its quotes."""
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return tomlkit.string(value, literal=True)
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, tuple) and value and isinstance(value[0], dict):
        return Array(list(map(_inline, value)), Trivia(), multiline=True)
    return value


def _without_table(text: str, body: str) -> str:
    """Its comments stay, since the last of them are about the next entry."""
    before, _, after = text.partition(body)
    comments = "".join(re.findall(r"(?m)^[ \t]*#.*\n", body))
    return "".join(before.splitlines(keepends=True)[:-1]) + comments + after
