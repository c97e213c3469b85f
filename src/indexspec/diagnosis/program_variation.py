"""Changing one thing at a time about a minimal program."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from indexspec.diagnosis import operands as op
from indexspec.diagnosis.rewriting import rewritten
from indexspec.diagnosis.study import LONG_AXIS, Study
from indexspec.model import phrases
from indexspec.model.case import Case, Count
from indexspec.model.keys import X
from indexspec.model.outcome import Permitted
from indexspec.model.properties import PROPERTIES
from indexspec.reference.cases import typed
from indexspec.report.parts import parts, spelled, step_spellings

_OTHER_SPELLINGS = 4


class ProgramStudy(Study):
    def run(self) -> None:
        self._steps()
        self._levels()
        self._dtype()
        self._layout(X, self.case.x)
        self._size()
        self._features()
        self._spellings()

    def _steps(self) -> None:
        """Shrinking has tried to do without each of them."""
        count = len(self.case.program.steps)
        kinds = tuple(map(str, PROPERTIES["steps"].values(self.case, Permitted(()))))
        self.conditions["steps"] = kinds[0]
        self.factors.add("steps", kinds)
        if count > 1:
            alone = [self.prober.run(part.call) for part in parts(self.case) if part.call]
            passes = alone and all(probes and all(p.passed for p in probes) for probes in alone)
            self._note(f"these {count} steps together", "each call alone" if passes else "")

    def _size(self) -> None:
        case, x = self.case, self.case.x
        if (
            x.values != Count()
            and self._fails([case.changed(x=replace(x, values=Count()))]) is False
        ):
            self._note("these values in x", "x counting from 0", "contents")
        if (length := max(x.shape, default=0)) >= LONG_AXIS:
            less = rewritten(case, op.resized(x, x.shape.index(length), length - 1))
            if less and self._fails([less]) is False:
                self._note(f"an axis of length {length:,} in x", f"length {length - 1:,}")
                self.conditions["size"] = f">={x.size}"

    def _spellings(self) -> None:
        """A condition can name those of one step: the one that has the most that pass."""
        most = 0
        for number, part in enumerate(parts(self.case)):
            if not (part.call and (current := part.call.spelling)):
                continue
            others = [name for name in self._spellings_of(number, part.call) if name != current]
            failing, passing = self._sort(
                current,
                [current, *others[:_OTHER_SPELLINGS]],
                partial(self._respelled, number),
            )
            if passing:
                self._note(
                    *(f"{t} in step {number + 1}" for t in phrases.spellings(failing, passing, ""))
                )
            if len(passing) > most:
                most, self.conditions["step_spelling"] = len(passing), tuple(failing)
        if most:
            self.factors.add("step_spelling", map(str, self.conditions["step_spelling"]))  # type: ignore[arg-type]

    def _spellings_of(self, number: int, call: Case) -> Iterator[str]:
        """Those of the call that the backend also takes as this step of the program."""
        backend = self.prober.session.backend
        for name in backend.spellings(replace(call, spelling=None)):
            [program] = self._respelled(number, name)
            if program.spelling in backend.spellings(typed(program)):
                yield name

    def _respelled(self, number: int, name: str) -> list[Case]:
        names = list(step_spellings(self.case))
        names[number] = name
        return [spelled(self.case, names)]
