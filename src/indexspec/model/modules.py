"""The modules that the clauses are divided into, read from the table in spec/levels.md."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache

from indexspec.model.clauses import SPEC, clauses
from indexspec.model.errors import InputError

CORE = "core"
_ROW = re.compile(r"^\| `([a-z-]+)` \|.*\| (`.*`) \|$", re.MULTILINE)
_PATTERNS: dict[str, list[str]] = {
    name: listed.replace("`", "").split()
    for name, listed in _ROW.findall((SPEC / "levels.md").read_text("utf-8"))
}
MODULES = tuple(_PATTERNS)


@cache
def module_of(clause: str) -> str:
    named = [name for name, ids in _PATTERNS.items() if clause in ids]
    matched = [name for name, ids in _PATTERNS.items() if any(fnmatchcase(clause, p) for p in ids)]
    if len(named or matched) != 1:
        raise InputError(f"levels.md must put {clause} in exactly one module")
    return (named or matched)[0]


@cache
def members() -> Mapping[str, tuple[str, ...]]:
    return {name: tuple(id for id in clauses() if module_of(id) == name) for name in MODULES}


def needed_by(applied: Iterable[str]) -> set[str]:
    """The modules that an operation needs beside the core, or else the core."""
    return set(map(module_of, applied)) - {CORE} or {CORE}


def at_fault(broken: str, applied: Iterable[str]) -> str:
    """The module that one failure counts against."""
    if module_of(broken) != CORE:
        return module_of(broken)
    return min(needed_by(applied), key=MODULES.index)
