"""A publicly reported bug in a pinned release, and how to tell it in a finding."""

from collections.abc import Callable
from dataclasses import dataclass, field

from indexspec.model.case import Case
from indexspec.model.outcome import Verdict

Reproducer = Callable[[], None]


@dataclass(frozen=True)
class Bug:
    name: str
    link: str
    summary: str
    backend: str
    # The verdicts that this bug can earn.
    verdicts: tuple[Verdict, ...]
    # Uses the framework alone. It raises or crashes on the pinned release, and returns if fixed.
    reproduce: Reproducer
    # A failing case in the notation. None if no case can say what the bug needs.
    case: str | None
    # Whether a case has what the report says the bug needs, at any size and with any dtype.
    triggers: Callable[[Case], bool] | None
    # For a refusal or a crash: a pattern that the framework's message holds.
    message: str
    # Chosen without sight of the corpus, and not known to whoever wrote it.
    held_out: bool


@dataclass
class Release:
    name: str
    packages: tuple[str, ...]
    bugs: list[Bug] = field(default_factory=list)

    def bug(
        self,
        link: str,
        summary: str,
        backend: str,
        *verdicts: Verdict,
        case: str | None = None,
        triggers: Callable[[Case], bool] | None = None,
        message: str = "",
        held_out: bool = False,
    ) -> Callable[[Reproducer], Reproducer]:
        """Decorates a reproducer, whose name becomes the bug's."""

        def add(reproduce: Reproducer) -> Reproducer:
            name = reproduce.__name__.replace("_", "-")
            recognised = case, triggers, message, held_out
            self.bugs.append(Bug(name, link, summary, backend, verdicts, reproduce, *recognised))
            return reproduce

        return add
