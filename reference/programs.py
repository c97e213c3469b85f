"""Programs: each step in turn, on arrays that are positions in some memory."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import SOURCE, Array, Case, Given, Made, Ref, Step, ViewOf, basic_key
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import NUMPY, Values, kind
from indexspec.model.errors import InputError, LimitError, Refusal
from indexspec.model.layout import view_of
from indexspec.model.operations import ELEMENTWISE, REDUCTIONS
from indexspec.model.outcome import Output, Permitted
from indexspec.model.programs import (
    call_of,
    finals,
    is_indexing,
    judged_refs,
    needed_refs,
    targets,
)
from indexspec.reference import gradients, sums, supporting, writes
from indexspec.reference.gradients import Jacobian
from indexspec.reference.memory import Held
from indexspec.reference.trace import Trace, ValueRefusal

Evaluate = Callable[[Case, Trace], Permitted]
# Under these, a step that is refused for an index out of range still has a shape.
_FORGIVING = {"bounds.integer": "as-array", "bounds.read": "clamp", "bounds.take": "clamp"}


def run(
    case: Case, evaluate: Evaluate, trace: Trace, answer: Permitted, at_step: Evaluate | None = None
) -> dict[Ref, Values]:
    """Fill in the answer. Returns each result as it was when it was made.

    `at_step` gives each indexing step's answer in the place of `evaluate`.
    """
    limits.within("a program's elements", case.elements, limits.PROGRAM_ELEMENTS)
    machine = _Machine(case, evaluate, at_step or evaluate, trace, answer)
    try:
        made = machine.run()
    except _Misfit as misfit:
        if not trace.choices:
            raise InputError(str(misfit)) from None
        # If the steps fit NumPy's shapes, it is a choice that gave one of them another.
        answer.operands = evaluate(case, Trace({}, True, trace.limit)).operands
        trace.undefined("program.order")
        return {}
    if machine.refusal:
        trace.apply("program.refusal")
        raise machine.refusal
    refs = case.program.outputs if trace.functional else judged_refs(case)
    ends = list(map(machine.read, refs))
    if trace.wrt is not None:
        trace.jacobian = ends[0].slopes
        trace.apply("grad.program")
        if trace.jacobian is None:
            trace.undefined("grad.program")
    if trace.defined:
        trace.apply("program.order")
        answer.outputs = tuple(Output((end.values,), clause="program.order") for end in ends)
    if trace.defined and not trace.functional:
        _describe_sharing([machine.arrays[ref] for ref in finals(case.program)], case, answer)
        trace.apply("program.sharing")
    return made


def _describe_sharing(ends: list[Held], case: Case, answer: Permitted) -> None:
    pairs = [(a, b, ends[a].shares(ends[b])) for a, b in combinations(range(len(ends)), 2)]
    answer.sharing = tuple((a, b, shared) for a, b, shared in pairs if shared is not None)
    if (with_x := ends[0].shares(ends[len(case.program.outputs)])) is not None:
        answer.shares = "program.sharing", with_x


class _Misfit(Exception):
    """A step cannot be applied to operands of these shapes."""


class _Machine:
    """After a step that is refused or undefined it goes on, only to find each operand's type."""

    def __init__(
        self, case: Case, evaluate: Evaluate, at_step: Evaluate, trace: Trace, answer: Permitted
    ) -> None:
        self._program, self._trace, self._answer = case.program, trace, answer
        self._evaluate, self._at_step = evaluate, at_step
        self.refusal: Refusal | None = None
        self.arrays: dict[Ref, Held] = {}
        for number, given in enumerate(case.program.inputs):
            array = self._view(given) if isinstance(given, ViewOf) else self._input(number, given)
            self.arrays[Given(number)] = array

    @property
    def _is_judged(self) -> bool:
        return self._trace.defined and self.refusal is None

    def _undefined(self, clause: str = "program.order") -> None:
        if self._is_judged:
            self._trace.undefined(clause)

    def _input(self, number: int, array: Array) -> Held:
        given = Held.new(contents(array))
        if number == self._trace.wrt:
            given.memory.slopes = gradients.of_gather(given.positions)
        # Elements of a broadcast array share their memory.
        has_own = view_of(array.shape, array.layout).broadcast is None
        given.memory.writable = has_own and (not number or array.place == "device")
        return given

    def _view(self, view: ViewOf) -> Held:
        try:
            base = self.arrays[Given(view.of)]
            positions = np.asarray(base.positions[basic_key(view.key)])  # type: ignore[index]
            viewed = Held(base.memory, positions.transpose(view.axes) if view.axes else positions)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"an input is no view of an earlier one: {error}") from None
        if self._trace.functional:
            return Held.new(viewed.values)
        if self._trace.peek("view.basic") == "view" and positions.ndim:
            return viewed
        return Held.new(viewed.values, like=base)

    def read(self, ref: Ref) -> Held:
        if ref not in self.arrays:
            raise InputError("the program uses a result that no earlier step has")
        if not self.arrays[ref].memory.settled:
            self._undefined()
        return self.arrays[ref]

    def run(self) -> dict[Ref, Values]:
        made: dict[Ref, Values] = {}
        met, written = [], targets(self._program)
        for number, step in enumerate(self._program.steps):
            arrays = list(map(self.read, step.refs))
            met.append(tuple([self._operand(ref, ref in written) for ref in step.refs]))
            result = self._step(number, step, arrays, met[-1])
            if not step.in_place:
                self.arrays[Made(number)] = result
                made |= {Made(number): result.values} if self._is_judged else {}
            elif (x := self.arrays[SOURCE]).memory.settled:
                self._answer.states += (x.values,)
        self._answer.operands = (tuple(met),)
        return made

    def _operand(self, ref: Ref, is_written: bool) -> Array:
        given = self._program.inputs[ref.number] if isinstance(ref, Given) else None
        if isinstance(given, Array) and not is_written:
            return given
        array = held(self.arrays[ref].values)
        return replace(given, values=array.values) if isinstance(given, Array) else array

    def _step(
        self, number: int, step: Step, arrays: list[Held], operands: tuple[Array, ...]
    ) -> Held:
        try:
            if is_indexing(step):
                return self._indexing(number, step, arrays, call_of(step, operands))
            if step.op in ELEMENTWISE:
                return self._elementwise(step, arrays)
            return self._moved(step, arrays[0])
        except InputError as error:
            if not self._is_judged:
                return Held.new(arrays[0].values)
            if isinstance(error, LimitError):
                raise
            raise _Misfit(error) from None

    def _elementwise(self, step: Step, arrays: list[Held]) -> Held:
        x, other = arrays[0].values, arrays[1].values if arrays[1:] else step.value
        assert not isinstance(other, Given | Made)
        result, is_exact = supporting.elementwise(step.op, x, other)
        if not is_exact:
            self._undefined()
        if not self._varies(result, arrays):
            return Held.new(result)
        if (factors := supporting.slopes(step.op, x, other)) is None:
            self._undefined("grad.program")
            return Held.new(result)
        terms = []
        for array, factor in zip(arrays, factors, strict=False):
            array.memory.saved |= step.op == "*"
            if array.memory.slopes is not None:
                each = gradients.of_gather(np.broadcast_to(array.positions, result.shape), factor)
                terms.append(gradients.chained(each, array.memory.slopes))
        return Held.new(result, gradients.added(terms, result.shape))

    def _moved(self, step: Step, x: Held) -> Held:
        viewed = Held(x.memory, supporting.moved(step, x.positions))
        if step.op == "transpose" and self._trace.peek("view.basic") == "view":
            return viewed
        result = Held.new(viewed.values, viewed.slopes, like=None if step.op == "copy" else x)
        result.memory.writable = step.op != "broadcast_to"
        return result

    def _indexing(self, number: int, step: Step, arrays: list[Held], call: Case) -> Held:
        x, trace = arrays[0], Trace(self._trace.choices, True, limits.PROGRAM_ELEMENTS)
        for ref, array in list(zip(step.refs, arrays, strict=True))[1:] if step.in_place else ():
            if x.may_overlap(array):
                writes.overlap("value" if ref == step.value else "index", trace)
        if self._is_judged:
            answer = self._at_step(call, trace)
            self._take_up(number, x, call, answer)
        else:
            answer = self._evaluate(call, trace)
        if not answer.results:
            forgiven = self._evaluate(call, Trace(_FORGIVING, True, limits.PROGRAM_ELEMENTS))
            return Held.new(forgiven.results[0] if forgiven.results else x.values)
        result = answer.results[0]
        is_view = answer.shares and answer.shares[1] and not call.writes
        if is_view and trace.selection:
            return x.view(trace.selection.positions)
        slopes = self._slopes(call, arrays, result)
        if step.in_place:
            self._store(x, result, slopes)
        is_copy = call.writes or (answer.shares and not answer.shares[1])
        made = x if step.in_place else Held.new(result, slopes, like=None if is_copy else x)
        made.memory.saved |= call.combine in REDUCTIONS
        return made

    def _take_up(self, number: int, x: Held, call: Case, answer: Permitted) -> None:
        """Let a step's answer decide whether the program is refused, or undefined."""
        self._answer.calls += ((call, answer),)
        self._trace.clauses.update(dict.fromkeys(answer.clauses))
        if answer.undefined or (answer.results and not _is_settled(answer.first)):
            self._undefined()
        elif answer.results:
            self._trace.optional_refusal = self._trace.optional_refusal or answer.refusal
        elif Made(number) not in needed_refs(self._program.steps, self._program.outputs):
            self._undefined("program.refusal")
        else:
            self.refusal = answer.refusal
            if answer.touched is not None and x.memory is self.arrays[SOURCE].memory:
                self._answer.touched = x.positions.take(answer.touched)

    def _store(self, target: Held, values: Values, slopes: Jacobian | None) -> None:
        family = target.memory.family
        if not values.ndim or not all(memory.writable for memory in family):
            self._undefined()
        if self._trace.wrt is not None and any(memory.saved for memory in family):
            reason = "a write changes an array that the backward pass may need"
            self._trace.may_refuse(ValueRefusal("grad.program", reason))
        target.store(values, slopes)

    def _varies(self, result: Values, operands: list[Held]) -> bool:
        """Whether a result depends on the subject of a derivative."""
        if not self._is_judged or all(array.memory.slopes is None for array in operands):
            return False
        subject = self._program.inputs[self._trace.wrt or 0]
        assert isinstance(subject, Array)
        if kind(result.dtype) in "fc" and result.dtype != NUMPY[subject.dtype]:
            self._undefined("grad.program")
        return kind(result.dtype) == "f"

    def _slopes(self, call: Case, arrays: list[Held], result: Values) -> Jacobian | None:
        if not self._varies(result, arrays):
            return None
        terms = []
        for number, array in enumerate(arrays):
            if (inner := array.slopes) is None:
                continue
            trace = Trace(self._trace.choices, True, limits.PROGRAM_ELEMENTS, wrt=number)
            self._trace.clauses.update(dict.fromkeys(self._evaluate(call, trace).clauses))
            if not (trace.defined and trace.jacobian):
                self._undefined("grad.program")
                return None
            terms.append(gradients.chained(trace.jacobian, inner))
        # A key of integers and slices is all that its backward pass needs of a call.
        is_basic = call.operation.brackets and not any(isinstance(e, Array) for e in call.key)
        for array in arrays:
            array.memory.saved |= not is_basic or call.combine in REDUCTIONS
        return gradients.added(terms, result.shape)


def _is_settled(output: Output) -> bool:
    """Whether one result is permitted, bit for bit."""
    if len(output.results) != 1 or output.ambiguous or output.any_dtype:
        return False
    if output.summed and sums.is_inexact(output):
        return False
    if output.made is None or kind(output.results[0].dtype) not in "fc":
        return True
    made = output.results[0].take(output.made)
    return not ((made != made).any() or (output.any_zero and (made == 0).any()))
