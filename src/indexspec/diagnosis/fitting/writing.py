"""Entries as TOML that a person would write, added to a file without disturbing what it holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from tomlkit.items import Array, Trivia

from indexspec.judging.known import DeviationRecord, KnownFile
from indexspec.model import files

_HEADER = f"""\
# Known deviations, for --spec-known. Anything else on the cases that they cover is a new failure.
# Add an `upstream` link to each once it is filed, and remove it once it is fixed.
format = {files.FORMAT}
"""


def existing_entries(path: Path) -> tuple[DeviationRecord, ...]:
    return files.load(path, KnownFile, "toml").deviation if path.exists() else ()


def append(path: Path, entries: Sequence[DeviationRecord]) -> None:
    text = files.read_text(path).strip() if path.exists() else ""
    document = tomlkit.parse(f"{text}\n" if text else _HEADER)
    name = next((key for key in document if key.strip().lower() == "deviation"), "deviation")
    tables = document.setdefault(name, tomlkit.aot())
    for entry in entries:
        tables.append({key: _inline(value) for key, value in msgspec.to_builtins(entry).items()})
    files.write(path, document.as_string())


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
