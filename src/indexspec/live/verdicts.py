"""What every result of `indexspec.check` offers."""

from abc import ABC, abstractmethod
from functools import cached_property

from indexspec.report.issue_text import Draft


class Verdict(ABC):
    @property
    @abstractmethod
    def conforms(self) -> bool | None:
        """Whether the call conforms; None if it could not be judged."""

    @abstractmethod
    def _write_draft(self) -> Draft | None: ...

    @cached_property
    def _draft(self) -> Draft | None:
        return self._write_draft()

    @property
    def issue(self) -> str | None:
        """The text for the framework's tracker, if it deviates."""
        return self._draft.text if self._draft else None

    @property
    def link(self) -> str | None:
        """Opens the tracker's form with that text, or empty if the text holds the user's values."""
        return self._draft.link if self._draft else None

    def __bool__(self) -> bool:
        return bool(self.conforms)
