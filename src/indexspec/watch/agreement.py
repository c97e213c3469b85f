"""A compiled graph beside the same graph run eagerly, on copies of its inputs.

The program's function is never called again, so whatever it does in Python happens once. The two
runs may round differently, so each result is compared with a tolerance of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import ml_dtypes
import numpy as np

from indexspec.model.dtypes import Values, kind
from indexspec.reading.notation import described
from indexspec.watch.calls import Framework, Unchecked
from indexspec.watch.places import Place

if TYPE_CHECKING:
    from indexspec.watch.graph_programs import Source

NOT_COMPARED = "compiled, and not compared with eager mode: "
EFFECTS = NOT_COMPARED + "it calls something that may have effects"
TOO_LARGE = NOT_COMPARED + "it is too large"
OTHER_INPUT = NOT_COMPARED + "an input is no plain array or number"
RACED = NOT_COMPARED + "another thread or process may write to an input"
BACKWARD = NOT_COMPARED + "the backward pass"
PARTLY = (
    "compiled, and compared with eager mode only in part: a result rests on rounding, a tie, "
    "a repeated index or memory that was never set"
)
# A wrong result must lie so many times further off than rounding is seen to move it.
_MARGIN = 100
_NOISE_EPSILONS = 4
_MOST_TOLERANCE = 0.25


class Tolerance(IntEnum):
    """How far two right runs may differ in a result."""

    EXACT = 0  # only moved, or worked out in integers
    ROUNDING = 1  # float arithmetic, in which a small change stays small
    ANY = 2  # as after a tie, or a repeated index


def result_tolerance(
    given: Iterable[Tolerance], dtype_kind: str, moves: bool, jumps: bool
) -> Tolerance:
    """The tolerance of an operation's result, from those of its operands.

    The operation `moves` if it does no arithmetic, and `jumps` if a small change can make a large
    one, as in floor.
    """
    worst = max(given, default=Tolerance.EXACT)
    if jumps or dtype_kind not in "fc":
        return Tolerance.EXACT if worst is Tolerance.EXACT else Tolerance.ANY
    return worst if moves else max(worst, Tolerance.ROUNDING)


class Result(NamedTuple):
    name: str
    values: Values | None  # None for what is no array of the specification's
    tolerance: Tolerance = Tolerance.EXACT


@dataclass
class Run:
    """The outputs, and then each input as it is afterwards."""

    results: list[Result] = field(default_factory=list)
    shared: set[tuple[int, int]] = field(default_factory=set)  # places among the results
    epsilon: float = 0.0  # of the coarsest float that it used
    refusal: str = ""  # eager mode's error, if its operands are at fault

    def note_dtype(self, dtype: np.dtype[Any]) -> None:
        if kind(dtype) in "fc":
            self.epsilon = max(self.epsilon, float(ml_dtypes.finfo(dtype).eps))


class Noise:
    """Noise of the size of a rounding error, from a generator that the program does not have."""

    def __init__(self, epsilon: float) -> None:
        self._size, self._random = _NOISE_EPSILONS * epsilon, np.random.default_rng(0)

    def factors(self, shape: Sequence[int]) -> Values:
        return np.asarray(1 + self._size * self._random.uniform(-1, 1, tuple(shape)))


class Disagreement(NamedTuple):
    clause: str
    eager: str
    compiled: str


class Shrunk(NamedTuple):
    """What is left of a graph that is compiled wrongly; see `WriteUp`."""

    text: str
    language: Literal["python", "text"]
    stage: str
    shown: Disagreement | None  # on neutral values
    is_private: bool
    sources: Sequence["Source"]  # that a Program may be read from


class Graph(ABC):
    """What a compiler was given."""

    framework: Framework
    backend = ""  # the gate's name for it, once `snapshot` has seen the inputs
    version: str  # of the framework
    elements = 0  # of the inputs, likewise

    @property
    def identity(self) -> int:
        """The same for each call of one graph."""
        return id(self)

    @abstractmethod
    def snapshot(self, inputs: Sequence[Any], limit: int) -> Any:
        """The inputs as they are before the call, or `Unchecked`."""

    @abstractmethod
    def run_eagerly(self, snapshot: Any, limit: int, noise: Noise | None = None) -> Run:
        """Eager mode's run, on copies. `noise` is put on the operands of steps that round."""

    @abstractmethod
    def observed(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Run:
        """What the compiled call did."""

    def raced(self, snapshot: Any, inputs: Sequence[Any], eager: Run) -> bool:
        return False

    def has_backward_pass(self, outputs: Sequence[Any]) -> bool:
        return False

    def call_by_call(self, snapshot: Any) -> Iterator[Place | None]:
        """Make its calls as a program would. Before each, yield the line that it stands for."""
        return iter(())


def compare(
    graph: Graph,
    snapshot: Any,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    limit: int,
    may_race: bool = True,
) -> Disagreement | None:
    """None if they agree in everything. `Unchecked` if they do in all that can be compared."""
    eager = graph.run_eagerly(snapshot, limit)
    if eager.refusal:
        return Disagreement("mode.agreement", eager.refusal, "no error")
    compiled = graph.observed(inputs, outputs)
    if found := _value_disagreement(graph, snapshot, eager, compiled, limit):
        if may_race and graph.raced(snapshot, inputs, eager):
            raise Unchecked(RACED)
        return found
    for pair in sorted(compiled.shared - eager.shared):
        names = " and ".join(eager.results[n].name.removesuffix(" afterwards") for n in pair)
        return Disagreement(
            "program.sharing", f"{names} do not share memory", f"{names} share memory"
        )
    if any(result.tolerance is Tolerance.ANY for result in eager.results):
        raise Unchecked(PARTLY)
    return None


def _value_disagreement(
    graph: Graph, snapshot: Any, eager: Run, compiled: Run, limit: int
) -> Disagreement | None:
    perturbed = None
    for place, (wanted, actual) in enumerate(zip(eager.results, compiled.results, strict=True)):
        expected, got = wanted.values, actual.values
        if expected is None or got is None or wanted.tolerance is Tolerance.ANY:
            continue
        expected_text = f"{wanted.name}: {described(expected)}"
        got_text = f"{wanted.name}: {described(got)}"
        if (got.shape, got.dtype) != (expected.shape, expected.dtype):
            return Disagreement("program.order", expected_text, got_text)
        wrong = (got != expected) & ((got == got) | (expected == expected))
        if wanted.tolerance is Tolerance.ROUNDING and wrong.any():
            allowed = min(8 * eager.epsilon**0.5, _MOST_TOLERANCE) * _largest(expected)
            distance = _distance(got, expected)
            if distance.max() > allowed:
                perturbed = perturbed or graph.run_eagerly(snapshot, limit, Noise(eager.epsilon))
                moved = None if perturbed.refusal else perturbed.results[place].values
                allowed += np.inf if moved is None else _MARGIN * _distance(moved, expected).max()
            wrong = distance > allowed
        if wrong.any():
            first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            if got.size > 12:
                got_text += f"; {np.count_nonzero(wrong):,} differ, first at {first}"
            return Disagreement("program.order", expected_text, got_text)
    return None


def _largest(values: Values) -> float:
    sizes = np.abs(values.astype("complex128" if kind(values.dtype) == "c" else "float64"))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def _distance(got: Values, expected: Values) -> Values:
    """Each element's error: 0 where eager mode gives no finite number, and infinite for a NaN."""
    wide = "complex128" if kind(expected.dtype) == "c" else "float64"
    first, second = got.astype(wide), expected.astype(wide)
    distance = np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf)
    return np.where(np.isfinite(second), distance, 0)
