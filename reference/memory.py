"""The arrays of a running program: positions in some memory, which other arrays may share."""

from dataclasses import dataclass, replace

import numpy as np

from indexspec.model.dtypes import Values
from indexspec.model.layout import Packing
from indexspec.reference import gradients
from indexspec.reference.gradients import Jacobian
from indexspec.reference.trace import Loose


@dataclass(eq=False)
class Memory:
    cells: Values
    # Memories of one family may or may not be the same, as after a flip.
    family: list["Memory"]
    writable: bool = True
    settled: bool = True  # no longer, once another of its family has been written
    slopes: Jacobian | None = None  # of the cells, if they depend on a derivative's subject
    saved: bool = False  # a backward pass may need the cells as they are now
    packing: Packing = ""  # of the cells, in their order
    loose: Loose = ""


@dataclass(frozen=True)
class Held:
    memory: Memory
    positions: Values
    cells: Values  # the memory's own, or their bytes as another dtype
    # The views of the chapter on them that it was made by, the latest last.
    made_by: tuple[str, ...] = ()

    @classmethod
    def new(
        cls, values: Values, slopes: Jacobian | None = None, like: "Held | None" = None
    ) -> "Held":
        """An array in memory of its own, which may turn out to be that of `like`."""
        memory = Memory(np.array(values, order="C").reshape(-1), like.memory.family if like else [])
        memory.slopes = slopes
        memory.family.append(memory)
        return cls(memory, np.arange(values.size).reshape(values.shape), memory.cells)

    @property
    def values(self) -> Values:
        return np.asarray(self.cells.take(self.positions))

    @property
    def slopes(self) -> Jacobian | None:
        if self.memory.slopes is None:
            return None
        return gradients.chained(gradients.of_gather(self.positions), self.memory.slopes)

    @property
    def packing(self) -> Packing:
        flat = self.positions.reshape(-1)
        if not self.memory.packing or (flat[1:] - flat[:-1] != 1).any():
            return ""
        is_all = flat.size * self.cells.itemsize == self.memory.cells.nbytes
        return self.memory.packing if is_all else "contiguous"

    def view(self, positions: Values) -> "Held":
        """The elements at these flat positions, in the same memory."""
        return replace(self, positions=np.asarray(self.positions.take(positions)))

    def as_bits_of(self, values: Values) -> "Held | None":
        """The same bytes with the dtype and shape of `values`, if they can be seen so."""
        if values.itemsize == self.cells.itemsize:
            return replace(self, cells=self.cells.view(values.dtype))
        if self.packing != "whole" or not values.size:
            return None
        positions = np.arange(values.size).reshape(values.shape)
        return replace(self, positions=positions, cells=self.cells.view(values.dtype))

    def store(self, values: Values, slopes: Jacobian | None) -> None:
        memory, terms = self.memory, []
        self.cells[self.positions] = values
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
            return bool(np.isin(self._first_bytes, other._first_bytes).any()) or None
        return None if self.memory.family is other.memory.family else False

    def may_overlap(self, other: "Held") -> bool:
        """Whether the stretches of memory that the two span may meet."""
        if self.memory is not other.memory:
            return self.memory.family is other.memory.family
        a, b = self._first_bytes, other._first_bytes
        if not (a.size and b.size):
            return False
        ends = a.max() + self.cells.itemsize, b.max() + other.cells.itemsize
        return bool(a.min() < ends[1] and b.min() < ends[0])

    @property
    def _first_bytes(self) -> Values:
        return np.asarray(self.positions * self.cells.itemsize)
