"""The settings of a watch."""

from dataclasses import dataclass

from indexspec.model.errors import InputError

MAX_ELEMENTS = 2**24


@dataclass(frozen=True)
class Options:
    check_all: bool = False
    max_elements: int = MAX_ELEMENTS
    shrink_seconds: float = 30.0
    against: str | None = None  # a backend on which each checked call is made again

    def __post_init__(self) -> None:
        if not self.max_elements >= 1:
            raise InputError(f"the element limit must be at least 1, not {self.max_elements}")
        if not 0 <= self.shrink_seconds < float("inf"):
            raise InputError(f"the time to shrink must be 0 or more, not {self.shrink_seconds}")


def require_backend(name: str) -> str:
    """Its proper name. One that cannot run is refused before the program has run."""
    from indexspec.session.session import Session, Settings

    with Session(Settings(name)) as session:
        return session.backend.name
