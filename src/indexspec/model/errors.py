"""Errors that are the user's to mend, as opposed to verdicts on a backend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """An expression, option or file cannot be used. The message names the cause."""


class LimitError(InputError):
    """The input is past a stated limit."""


class LacksMemory(LimitError):
    """The input is within the limits, and too large for this machine."""


class Crashed(Exception):
    """A process that a backend had started died as the backend was closed."""


class Unavailable(Exception):
    """A backend cannot run here. The message gives the cause and the remedy."""


class Refusal(Exception):
    """The specification refuses the operation, under `clause`."""

    def __init__(self, clause: str, reason: str) -> None:
        Exception.__init__(self, clause, reason)
        self.clause = clause
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} [{self.clause}]"


def unknown(what: str, given: str, known: Iterable[str]) -> str:
    """Say that `given` is not among `known`, and offer the nearest name."""
    names = sorted(known)
    if nearest := get_close_matches(given.strip().lower()[:100], names, n=1, cutoff=0.5):
        return f"unknown {what} {given[:100]!r}; did you mean {nearest[0]!r}?"
    choices = f"; choose from {', '.join(names)}" if 0 < len(names) <= 24 else ""
    return f"unknown {what} {given[:100]!r}{choices}"
