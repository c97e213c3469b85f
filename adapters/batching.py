"""An adapter that can compile several independent cases as one graph."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from indexspec.adapters.adapter import Adapter
from indexspec.adapters.listing import Listing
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
        built = [self._operands(case)[0] for case in kept.values()]
        spellings = list(map(self._spelling, kept.values()))
        try:
            calls = list(map(self._call_on, kept.values(), built))
            results = self.perform_together(spellings, calls) if kept else ()
            self.synchronise(results)
            blobs = list(map(self._blobs, kept.values(), results))
            outcomes = list(map(self._returned, kept.values(), spellings, built, results, blobs))
        except Exception as error:
            outcomes = [self._raised(spelling, error) for spelling in spellings]
        return dict(zip(kept, outcomes, strict=True))

    def _fits(self, case: Case, traced: bool) -> bool:
        with suppress(Exception):
            built, lost = self._operands(case)
            self.rehearse(self._spelling(case), self._call_on(case, built), traced)
            return not lost
        return False

    def listing_together(self, others: Sequence[Case], case: Case) -> Listing:
        printer = self._printer()
        calls = [written(printer, other, f"_{n}")[0] for n, other in enumerate(others, 1)]
        call, named = written(printer, case)
        lines = printer.lib._lines
        operands = list(lines)
        results = printer.perform_together([*map(self._spelling, (*others, case))], [*calls, call])
        statements = [*lines[len(operands) :], f"got = {source(results[-1])}"]
        return Listing(printer, case, operands, statements, named)
