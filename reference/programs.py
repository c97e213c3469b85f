"""Programs: each step in turn, on arrays that are positions in some memory."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import Array, Case, Given, Made, Ref, Step
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import Values, kind
from indexspec.model.errors import InputError
from indexspec.model.keys import Slot, X, operands
from indexspec.model.layout import view_of
from indexspec.model.operations import ELEMENTWISE
from indexspec.model.outcome import Permitted
from indexspec.model.programs import SOURCE, call_of, finals, is_indexing, refs, targets
from indexspec.reference import reductions, sums, writes
from indexspec.reference.trace import Trace

Evaluate = Callable[[Case, Trace], Permitted]


class _Undefined(Exception):
    pass


@dataclass(eq=False)
class Memory:
    cells: Values
    # Memories of one family may or may not be the same, as after a reshape.
    family: list["Memory"]
    writable: bool = True
    settled: bool = True  # no longer, once another of its family has been written


@dataclass(frozen=True)
class Held:
    memory: Memory
    positions: Values

    @classmethod
    def new(cls, values: Values, like: "Held | None" = None, writable: bool = True) -> "Held":
        memory = Memory(np.array(values).reshape(-1), like.memory.family if like else [], writable)
        memory.family.append(memory)
        return cls(memory, np.arange(values.size).reshape(values.shape))

    @property
    def values(self) -> Values:
        if not self.memory.settled:
            raise _Undefined
        return np.asarray(self.memory.cells.take(self.positions))

    def shares(self, other: "Held") -> bool | None:
        """None: either will do."""
        if not (self.positions.size and other.positions.size):
            return None
        if self.memory is other.memory:
            return bool(np.isin(self.positions, other.positions).any()) or None
        return None if self.memory.family is other.memory.family else False


def run(case: Case, evaluate: Evaluate, trace: Trace, answer: Permitted) -> dict[Ref, Values]:
    """Fill in the answer. Returns each result as it was when it was made."""
    limits.within("a program's elements", case.elements, limits.PROGRAM_ELEMENTS)
    machine, made = _Machine(case, evaluate, trace), dict[Ref, Values]()
    try:
        for number, step in enumerate(case.steps):
            if not set(refs(step)) <= machine.arrays.keys():
                raise InputError(f"step {number + 1} uses a result that no earlier step has")
            if result := machine.step(step):
                machine.arrays[Made(number)], made[Made(number)] = result, result.values
            elif (x := machine.arrays[SOURCE]).memory.settled:
                answer.states += (x.values,)
        ends = [machine.arrays[ref] for ref in finals(case)]
        first, *more = (end.values for end in ends[: len(case.outputs) + 1])
    except _Undefined:
        trace.undefined("program.order")
        return made
    except InputError:
        if not trace.choices:
            raise
        # If the steps fit NumPy's shapes, it is a choice that gave one of them another.
        evaluate(case, Trace({}, True, trace.limit))
        trace.undefined("program.order")
        return made
    finally:
        answer.calls = tuple(machine.calls)
    trace.apply("program.order")
    trace.apply("program.sharing")
    answer.results, answer.more = (first,), tuple(more)
    pairs = [(a, b, ends[a].shares(ends[b])) for a, b in combinations(range(len(ends)), 2)]
    answer.sharing = tuple((a, b, shared) for a, b, shared in pairs if shared is not None)
    if (with_x := ends[0].shares(ends[len(case.outputs)])) is not None:
        answer.shares = "program.sharing", with_x
    return made


class _Machine:
    def __init__(self, case: Case, evaluate: Evaluate, trace: Trace) -> None:
        self._evaluate, self._trace, self._given = evaluate, trace, operands(case)
        self.calls: list[tuple[Case, Permitted]] = []
        self._targets = targets(case)
        self.arrays: dict[Ref, Held] = {
            Given(slot): Held.new(contents(array), writable=self._is_writable(slot, array))
            for slot, array in self._given.items()
        }

    def _is_writable(self, slot: Slot, array: Array) -> bool:
        """Elements of a broadcast array share their memory."""
        has_own = view_of(array.shape, array.layout).broadcast is None
        return has_own and Given(slot) in self._targets and (slot == X or array.place == "device")

    def step(self, step: Step) -> Held | None:
        x = self.arrays[step.x]
        if is_indexing(step):
            return self._indexing(step, x)
        if step.op in ELEMENTWISE:
            other = step.value
            given = self.arrays[other].values if isinstance(other, Given | Made) else other
            return Held.new(_elementwise(step.op, x.values, given))
        try:
            return self._moved(step, x)
        except ValueError as error:
            raise InputError(
                f"cannot {step.op} an array of shape {x.positions.shape}: {error}"
            ) from None

    def _moved(self, step: Step, x: Held) -> Held:
        match step.op:
            case "reshape":
                return Held.new(x.values.reshape(step.sizes), like=x)
            case "flip":
                return Held.new(np.flip(x.values, step.axis), like=x)
            case "broadcast_to":
                limits.within("a program's elements", prod(step.sizes), limits.PROGRAM_ELEMENTS)
                return Held.new(np.broadcast_to(x.values, step.sizes), like=x, writable=False)
            case "transpose" if self._trace.peek("view.basic") == "view":
                return Held(x.memory, x.positions.transpose(step.sizes or None))
            case "transpose":
                return Held.new(x.values.transpose(step.sizes or None), like=x)
        return Held.new(x.values)

    def _operand(self, ref: Ref) -> Array:
        array = held(self.arrays[ref].values)
        if isinstance(ref, Made):
            return array
        given = self._given[ref.slot]
        return replace(given, values=array.values) if ref in self._targets else given

    def _indexing(self, step: Step, x: Held) -> Held | None:
        trace = Trace(self._trace.choices, True, limits.PROGRAM_ELEMENTS)
        if step.in_place:
            for ref in list(refs(step))[1:]:
                if _reach_alike(x, self.arrays[ref]):
                    writes.overlap("value" if ref == step.value else "index", trace)
        call = call_of(step, self._operand)
        answer = self._evaluate(call, trace)
        self.calls.append((call, answer))
        self._trace.clauses.update(dict.fromkeys(answer.clauses))
        if answer.refusal or len(answer.results) != 1 or answer.ambiguous or answer.any_dtype:
            raise _Undefined
        (result,) = answer.results
        if answer.made is not None and _is_loose(result.take(answer.made), answer):
            raise _Undefined
        if answer.summed and sums.is_inexact(answer):
            raise _Undefined
        if step.in_place:
            _store(x, result)
            return None
        if call.writes or (answer.shares and not answer.shares[1]):
            return Held.new(result)
        if answer.shares and trace.selection:
            return Held(x.memory, np.asarray(x.positions.take(trace.selection.positions)))
        return Held.new(result, like=x)


def _store(target: Held, values: Values) -> None:
    memory = target.memory
    if not values.ndim or not all(other.writable for other in memory.family):
        raise _Undefined
    memory.cells[target.positions] = values
    for other in memory.family:
        other.settled = other is memory


def _reach_alike(first: Held, second: Held) -> bool:
    """Whether the stretches of memory that two arrays span may meet."""
    a, b = first.positions, second.positions
    if first.memory is not second.memory:
        return first.memory.family is second.memory.family
    return bool(a.size and b.size and a.min() <= b.max() and b.min() <= a.max())


def _is_loose(made: Values, answer: Permitted) -> bool:
    """Whether the bits of these elements are left open."""
    floats = kind(made.dtype) in "fc"
    return floats and bool((made != made).any() or (answer.any_zero and (made == 0).any()))


def _elementwise(symbol: str, x: Values, other: Values | float | None) -> Values:
    """Only where every framework and every order of evaluation must agree."""
    y = np.asarray(other)
    alike = y.dtype == x.dtype if isinstance(other, np.ndarray) else type(other) is int
    if kind(x.dtype) not in "iuf" or not (alike or (kind(x.dtype), type(other)) == ("f", float)):
        raise _Undefined
    try:
        a, b = np.broadcast_arrays(x.astype(np.float64), y.astype(np.float64))
    except ValueError:
        raise InputError(f"arrays of shapes {x.shape} and {y.shape} do not broadcast") from None
    with np.errstate(all="ignore"):
        result = np.asarray(ELEMENTWISE[symbol](a, b))
    numbers = np.stack([a, b, result])
    most = reductions.whole_numbers(x.dtype) / 2
    unsigned = kind(x.dtype) == "u" or symbol == "%"
    if not (abs(numbers) <= most).all() or (numbers % (1 if kind(x.dtype) != "f" else 0.5)).any():
        raise _Undefined
    if (np.signbit(numbers) & (unsigned | (numbers == 0))).any():
        raise _Undefined
    return result if result.dtype == bool else result.astype(x.dtype)
