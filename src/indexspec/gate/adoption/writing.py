"""Entries as TOML that a person would write, added to a file without disturbing what it holds."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgspec

from indexspec.gate.known import Entry, KnownFile
from indexspec.model import files

_HEADER = f"""\
# Known deviations, for --spec-known. Anything else on the cases that they cover is a new failure.
# Add an `upstream` link to each once it is filed, and remove it once it is fixed.
format = {files.FORMAT}
"""
_ORDER = (
    "id",
    "clause",
    "summary",
    "behaviour",
    "rule",
    "differs",
    "error",
    "intermittent",
    "when",
)
_WIDTH = 100


def _toml(value: object) -> str:
    match value:
        case dict():
            return f"{{ {', '.join(f'{key} = {_toml(own)}' for key, own in value.items())} }}"
        case list() | tuple():
            return f"[{', '.join(map(_toml, value))}]"
        case str() if '"' in value and "'" not in value and value.isprintable():
            return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _entry_text(entry: Entry) -> str:
    fields = msgspec.to_builtins(entry)
    lines = ["", "[[deviation]]"]
    for name in dict.fromkeys([*(name for name in _ORDER if name in fields), *fields]):
        value = fields[name]
        line = f"{name} = {_toml(value)}"
        if isinstance(value, list | tuple) and len(value) > 1 and len(line) > _WIDTH:
            line = "\n".join([f"{name} = [", *(f"  {_toml(item)}," for item in value), "]"])
        lines.append(line)
    return "\n".join(lines) + "\n"


def existing_entries(path: Path) -> tuple[Entry, ...]:
    return files.load(path, KnownFile, "toml").deviation if path.exists() else ()


def append(path: Path, entries: Sequence[Entry]) -> None:
    earlier = existing_entries(path)
    raw = path.read_bytes() if path.exists() else b""
    text = raw.decode(json.detect_encoding(raw)).replace("\r\n", "\n").replace("\r", "\n")
    added = "".join(map(_entry_text, entries))
    whole = (text.rstrip("\n") + "\n" if text.strip() else _HEADER) + added
    try:
        tables = msgspec.toml.decode(whole).get("deviation", ())
    except msgspec.DecodeError:
        tables = ()
    if len(tables) != len(earlier) + len(entries):  # written as `deviation = [...]`, say
        whole = _HEADER + "".join(map(_entry_text, earlier)) + added
    files.write(path, whole)
