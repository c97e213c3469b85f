"""Text from a report or a framework, quoted so that it stays text in Markdown."""

import re

from indexspec.report.wording import plain

_HARMLESS = re.compile(r"(?!\d+[.)] )[A-Za-z0-9][A-Za-z0-9 ,;:'()=+-]*(\.[a-z0-9 ,;:'()=+-]*)*")


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str, limit: int = 400) -> str:
    line = plain(text, limit) or " "
    ticks, pad = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def prose(text: str, limit: int = 400) -> str:
    """The text as it is, or as code if anything in it could be markup, a link or a mention."""
    line = plain(text, limit)
    return line if _HARMLESS.fullmatch(line) and "www." not in line.lower() else code(line, limit)


def block(text: str, language: str = "text") -> str:
    lines = ["".join(c if c.isprintable() else " " for c in line) for line in text.splitlines()]
    ticks = _ticks(text, 3)
    return "\n".join([ticks + language, *lines, ticks])


def quotation(markdown: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in markdown.splitlines())
