"""The arrays of a running program: positions in some memory, which other arrays may share."""

from dataclasses import dataclass

import numpy as np

from indexspec.model.dtypes import Values
from indexspec.reference import gradients
from indexspec.reference.gradients import Jacobian


@dataclass(eq=False)
class Memory:
    cells: Values
    # Memories of one family may or may not be the same, as after a reshape.
    family: list["Memory"]
    writable: bool = True
    settled: bool = True  # no longer, once another of its family has been written
    slopes: Jacobian | None = None  # of the cells, if they depend on a derivative's subject
    saved: bool = False  # a backward pass may need the cells as they are now


@dataclass(frozen=True)
class Held:
    memory: Memory
    positions: Values

    @classmethod
    def new(
        cls, values: Values, slopes: Jacobian | None = None, like: "Held | None" = None
    ) -> "Held":
        """An array in memory of its own, which may turn out to be that of `like`."""
        memory = Memory(np.array(values).reshape(-1), like.memory.family if like else [])
        memory.slopes = slopes
        memory.family.append(memory)
        return cls(memory, np.arange(values.size).reshape(values.shape))

    @property
    def values(self) -> Values:
        return np.asarray(self.memory.cells.take(self.positions))

    @property
    def slopes(self) -> Jacobian | None:
        if self.memory.slopes is None:
            return None
        return gradients.chained(gradients.of_gather(self.positions), self.memory.slopes)

    def view(self, positions: Values) -> "Held":
        """The elements at these flat positions, in the same memory."""
        return Held(self.memory, np.asarray(self.positions.take(positions)))

    def store(self, values: Values, slopes: Jacobian | None) -> None:
        memory, terms = self.memory, []
        memory.cells[self.positions] = values
        for other in memory.family:
            other.settled = other is memory
        if (old := memory.slopes) is not None:
            kept = ~np.isin(old.results, self.positions)
            terms.append(Jacobian(old.results[kept], old.sources[kept], old.each_factor[kept], ()))
        if slopes is not None:
            terms.append(slopes._replace(results=self.positions.take(slopes.results)))
        memory.slopes = gradients.added(terms, memory.cells.shape) if terms else None

    def shares(self, other: "Held") -> bool | None:
        """None: either will do."""
        if not (self.positions.size and other.positions.size):
            return None
        if self.memory is other.memory:
            return bool(np.isin(self.positions, other.positions).any()) or None
        return None if self.memory.family is other.memory.family else False

    def may_overlap(self, other: "Held") -> bool:
        """Whether the stretches of memory that the two span may meet."""
        a, b = self.positions, other.positions
        if self.memory is not other.memory:
            return self.memory.family is other.memory.family
        return bool(a.size and b.size and a.min() <= b.max() and b.min() <= a.max())
