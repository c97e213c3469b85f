"""A compiled graph beside the same graph run eagerly, on copies of its inputs.

The program's function is never called again, so whatever it does in Python happens once. The two
runs may round differently, so each result is compared only as closely as it is firm.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from indexspec.model.dtypes import Values, kind
from indexspec.model.notation import described
from indexspec.watch.calls import Framework, Unchecked

NOT_COMPARED = "compiled, and not compared with eager mode: "
EFFECTS = NOT_COMPARED + "it calls something that may have effects"
TOO_LARGE = NOT_COMPARED + "it is too large"
OTHER_INPUT = NOT_COMPARED + "an input is no plain array or number"
RACED = NOT_COMPARED + "another thread or process may write to an input"
PARTLY = (
    "compiled, and compared with eager mode only in part: a result rests on rounding, a tie, "
    "a repeated index or memory that was never set"
)
# A wrong result must lie so many times further off than rounding is seen to move it.
_MARGIN = 100
_SHAKE = 4
_MOST_TOLERANCE = 0.25


class Firmness(IntEnum):
    EXACT = 0  # only moved, or worked out in integers
    ROUNDED = 1  # float arithmetic, in which a small change stays small
    OPEN = 2  # two right runs may differ by any amount


def firmness(given: Iterable[Firmness], dtype_kind: str, moves: bool, jumps: bool) -> Firmness:
    """Of an operation's result. It `jumps` if a small change can make a large one, as in floor."""
    worst = max(given, default=Firmness.EXACT)
    if jumps or dtype_kind not in "fc":
        return Firmness.OPEN if worst else worst
    return worst if moves else max(worst, Firmness.ROUNDED)


class Result(NamedTuple):
    name: str
    values: Values | None  # None for what is no array of the specification's
    firmness: Firmness = Firmness.EXACT


@dataclass
class Run:
    """The outputs, and then each input as it is afterwards."""

    results: list[Result] = field(default_factory=list)
    shared: set[tuple[int, int]] = field(default_factory=set)  # places among the results
    epsilon: float = 0.0  # of the coarsest float that it used
    refusal: str = ""  # eager mode's error, if an indexing call raised it

    def note_dtype(self, dtype: np.dtype[Any]) -> None:
        if kind(dtype) in "fc":
            self.epsilon = max(self.epsilon, float(ml_dtypes.finfo(dtype).eps))


class Shaker:
    """Noise of the size of a rounding error, from a generator that the program does not have."""

    def __init__(self, epsilon: float) -> None:
        self._size, self._random = _SHAKE * epsilon, np.random.default_rng(0)

    def factors(self, shape: Sequence[int]) -> Values:
        return np.asarray(1 + self._size * self._random.uniform(-1, 1, tuple(shape)))


class Graph(ABC):
    """What a compiler was given."""

    framework: Framework
    backend = ""  # the gate's name for it, once `kept` has seen the inputs
    elements = 0  # of the inputs, likewise

    @property
    def identity(self) -> int:
        """The same for each call of one graph."""
        return id(self)

    @abstractmethod
    def kept(self, inputs: Sequence[Any], limit: int) -> Any:
        """The inputs as they are before the call, or `Unchecked`."""

    @abstractmethod
    def eagerly(self, kept: Any, limit: int, shaker: Shaker | None = None) -> Run:
        """Leaves `kept` as it is. `shaker` is for the operands of each step that rounds."""

    @abstractmethod
    def seen(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Run:
        """What the compiled call did."""

    def raced(self, kept: Any, inputs: Sequence[Any], eager: Run) -> bool:
        return False


class Disagreement(NamedTuple):
    clause: str
    eager: str
    compiled: str


def compare(
    graph: Graph, kept: Any, inputs: Sequence[Any], outputs: Sequence[Any], limit: int
) -> Disagreement | None:
    """None if they agree in everything. `Unchecked` if they do in all that can be compared."""
    eager = graph.eagerly(kept, limit)
    if eager.refusal:
        return Disagreement("mode.agreement", eager.refusal, "no error")
    compiled = graph.seen(inputs, outputs)
    if found := _in_values(graph, kept, eager, compiled, limit):
        if graph.raced(kept, inputs, eager):
            raise Unchecked(RACED)
        return found
    for pair in sorted(compiled.shared - eager.shared):
        names = " and ".join(eager.results[n].name.removesuffix(" afterwards") for n in pair)
        told = (f"{names} {how} memory" for how in ("do not share", "share"))
        return Disagreement("program.sharing", *told)
    if any(own.firmness is Firmness.OPEN for own in eager.results):
        raise Unchecked(PARTLY)
    return None


def _in_values(
    graph: Graph, kept: Any, eager: Run, compiled: Run, limit: int
) -> Disagreement | None:
    shaken = None
    for place, (right, own) in enumerate(zip(eager.results, compiled.results, strict=True)):
        expected, got = right.values, own.values
        if expected is None or got is None or right.firmness is Firmness.OPEN:
            continue
        told = [f"{right.name}: {described(values)}" for values in (expected, got)]
        if (got.shape, got.dtype) != (expected.shape, expected.dtype):
            return Disagreement("program.order", *told)
        wrong = (got != expected) & ((got == got) | (expected == expected))
        if right.firmness is Firmness.ROUNDED and wrong.any():
            tolerance = min(8 * eager.epsilon**0.5, _MOST_TOLERANCE) * _largest(expected)
            off = _apart(got, expected)
            if off.max() > tolerance:
                shaken = shaken or graph.eagerly(kept, limit, Shaker(eager.epsilon))
                moved = None if shaken.refusal else shaken.results[place].values
                tolerance += np.inf if moved is None else _MARGIN * _apart(moved, expected).max()
            wrong = off > tolerance
        if wrong.any():
            first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            count = f"; {np.count_nonzero(wrong):,} differ, first at {first}" * (got.size > 12)
            return Disagreement("program.order", told[0], told[1] + count)
    return None


def _largest(values: Values) -> float:
    sizes = np.abs(values.astype("complex128" if kind(values.dtype) == "c" else "float64"))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def _apart(got: Values, expected: Values) -> Values:
    """Nothing is asked where eager mode gives no number, and a NaN is far from any."""
    wide = "complex128" if kind(expected.dtype) == "c" else "float64"
    first, second = got.astype(wide), expected.astype(wide)
    distance = np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf)
    return np.where(np.isfinite(second), distance, 0)
