"""What the gate needs of any backend."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from indexspec.model.case import Case, Tier
from indexspec.model.dtypes import Values
from indexspec.model.features import Feature
from indexspec.model.outcome import Description, Observed
from indexspec.model.own_dimensions import level_of


class Backend(ABC):
    """Constructing one imports no framework: the gate reads its attributes in its own process.

    `open`, `prepare`, `spellings`, `observe`, `device_bytes`, `empty_cache` and `close` run in the
    worker.
    """

    # The shipped profile and known deviations, by name (see `profiles/` and `known/`) or path.
    profile: str | Path = "numpy"
    known: Sequence[str | Path] = ()
    # Known deviations and profile entries are limited by this package's version.
    framework = "numpy"
    # Set in the worker before the framework loads.
    variables: Mapping[str, str] = {}
    # Modules that start no thread and open no device when imported, so that a worker can be
    # forked with them loaded. That makes a crash cheap.
    preloaded: Sequence[str] = ()
    # A costly backend runs about this many forms of each family in each tier; see `Family.length`.
    forms: Mapping[Tier, int] = {}
    # Where a form is compiled once, each runs with up to so many other contents.
    refills = 0
    # So many valid cases may be compiled as one graph; see `observe_together`.
    batch = 0
    # The levels of `own_dimensions` that batches take in turn, since a batch has one.
    batch_levels: Sequence[Mapping[str, str]] = ({},)
    # A fresh worker takes over after this many cases, or once it holds this much memory.
    recycle_cases: int | None = None
    recycle_bytes = 3 * 2**30
    # Whether a stray index ruins the process, as on CUDA. Cases like those that did are set aside.
    fragile = False
    # Seconds that one case may take, unless the user says otherwise.
    timeout = 20.0
    # The later kinds of case that it takes. It is sent no others; see `model.features`.
    features: Collection[Feature] = ()
    # What this backend alone can vary, such as chunk sizes: the levels of each, the default first.
    own_dimensions: Mapping[str, Sequence[str]] = {}

    def __init__(self, name: str) -> None:
        self.name = name

    def own_level(self, case: Case, dimension: str) -> str:
        """The level of one of `own_dimensions` at which the case is to run."""
        return level_of(case, dimension, self.own_dimensions)

    @property
    def costly(self) -> bool:
        return bool(self.forms)

    def as_received(self, case: Case) -> Case:
        """The case without what this framework's arrays cannot have, such as strides."""
        return case

    def as_recorded(self, details: Mapping[str, str]) -> None:  # noqa: B027
        """Take from a report's details what `open` found out, so as to print its cases."""

    def pending_set_up(self) -> str | None:
        """What a first use would download or build, so that listing backends does neither."""
        return None

    @abstractmethod
    def open(self) -> Description:
        """Import the framework and probe the device, or raise `Unavailable`."""

    def prepare(self, cases: Sequence[Case]) -> None:  # noqa: B027
        """Hear of the cases about to be observed, in order, so as to work on them as a batch."""

    @abstractmethod
    def spellings(self, case: Case) -> Sequence[str]:
        """Each way that the framework has to say this case. None at all means unsupported."""

    @abstractmethod
    def observe(self, case: Case, spelling: str) -> Observed:
        """Run the case. The framework's exception is an observation; any other is our fault."""

    def observe_together(self, cases: Sequence[Case]) -> list[Observed]:
        """Run cases, each with its spelling set, as one. Any may be left out as "unsupported"."""
        raise NotImplementedError(f"{self.name} runs no batches")

    def device_bytes(self) -> int:
        """What the framework holds of the host's memory, beyond the process's resident size."""
        return 0

    def empty_cache(self) -> None:  # noqa: B027
        """Give back what can be spared of `device_bytes`."""

    def close(self) -> None:  # noqa: B027
        """Release what would outlive the worker."""

    def translate(self, case: Case) -> list[str]:
        """The statements that `observe` runs for `case.spelling`, leaving the result in `got`."""
        raise NotImplementedError(f"{self.name} cannot print its cases")

    # How reproducers are written: the Markdown name of the language, and the file suffix.
    language = ("python", ".py")

    def reproducer_of(
        self, clause: str, case: Case, expected: Values | None, shares: bool | None
    ) -> str | None:
        """A whole program in another language that fails while `clause` is broken.

        With no `expected` the case must be refused. `shares` says whether the result must be a
        view. Python backends return None, and have theirs built around `translate`.
        """
        return None
