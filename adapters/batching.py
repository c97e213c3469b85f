"""An adapter that can compile several independent cases as one graph."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from indexspec.adapters.adapter import Adapter
from indexspec.adapters.listing import Listing
from indexspec.adapters.observing import Attempt
from indexspec.adapters.operands import written
from indexspec.adapters.spelling import Call, Spelling
from indexspec.model.case import Case
from indexspec.model.code import source
from indexspec.model.outcome import Observed


class BatchingAdapter(Adapter):
    @abstractmethod
    def rehearse(self, spelling: Spelling, call: Call, traced: bool) -> None:
        """Raise if the call would spoil a batch, run or traced. What it gives is not judged."""

    @abstractmethod
    def perform_together(self, spellings: Sequence[Spelling], calls: Sequence[Call]) -> Any:
        """The result of each. Like a transform, this also runs on stand-ins."""

    def observe_together(self, cases: Sequence[Case]) -> list[Observed]:
        """Each case's outcome, from running them all as one call.

        Tracing each case by itself costs a third of the batch, so that waits for a failure.
        """
        kept = {place: case for place, case in enumerate(cases) if self._fits(case, traced=False)}
        seen = self._attempt(kept)
        if any(observed.status == "raised" and not observed.poisoned for observed in seen.values()):
            traceable = {
                place: case for place, case in kept.items() if self._fits(case, traced=True)
            }
            seen = self._attempt(traceable) if traceable != kept else seen
        return [
            seen.get(n) or Observed(c.spelling or "", "unsupported") for n, c in enumerate(cases)
        ]

    def _attempt(self, kept: dict[int, Case]) -> dict[int, Observed]:
        spellings = [self._spelling(case) for case in kept.values()]
        attempts = [Attempt(self, *pair) for pair in zip(kept.values(), spellings, strict=True)]
        try:
            calls = [attempt.call() for attempt in attempts]
            results = self.perform_together(spellings, calls) if kept else ()
            self.synchronise(results)
            # Asking what a result shares may change it, so all are read first.
            blobs = list(map(Attempt.downloaded, attempts, results))
            outcomes = list(map(Attempt.returned, attempts, results, blobs))
        except Exception as error:
            outcomes = [self._raised(spelling, error) for spelling in spellings]
        return dict(zip(kept, outcomes, strict=True))

    def _fits(self, case: Case, traced: bool) -> bool:
        with suppress(Exception):
            attempt = Attempt(self, case, self._spelling(case))
            self.rehearse(attempt.spelling, attempt.call(), traced)
            return not attempt.lost
        return False

    def listing_together(self, others: Sequence[Case], case: Case) -> Listing:
        printer = self._printer()
        calls = [written(printer, other, f"_{n}")[0] for n, other in enumerate(others, 1)]
        call, named = written(printer, case)
        lines = printer.lib._lines
        operands = list(lines)
        results = printer.perform_together([*map(self._spelling, (*others, case))], [*calls, call])
        names = "got, result" if self.gives_result(case) else "got"
        statements = [*lines[len(operands) :], f"{names} = {source(results[-1])}"]
        return Listing(printer, case, operands, statements, named)
