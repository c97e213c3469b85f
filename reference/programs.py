"""Programs: each step in turn, on arrays that are positions in some memory."""

import dataclasses
from collections.abc import Callable
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import SOURCE, Array, Case, Given, Made, Ref, Step, ViewOf, basic_key
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import NUMPY, Values, kind
from indexspec.model.errors import InputError, LimitError, Refusal
from indexspec.model.layout import packing_of, view_of
from indexspec.model.operations import OPERATIONS, OPERATORS, REDUCTIONS
from indexspec.model.outcome import Output, Permitted
from indexspec.model.programs import (
    call_of,
    finals,
    judged_refs,
    needed_refs,
    targets,
)
from indexspec.reference import gradients, sums, views, writes
from indexspec.reference.gradients import Jacobian
from indexspec.reference.memory import Held
from indexspec.reference.positions import repeats
from indexspec.reference.trace import Loose, Trace, ValueRefusal

Evaluate = Callable[[Case, Trace], Permitted]
# Under these, a step that is refused for an index out of range still has a shape.
_FORGIVING = {"bounds.integer": "as-array", "bounds.read": "clamp", "bounds.take": "clamp"}
_FORGIVING |= {"dynamic.range": "clamp"}
# What these give depends on how x lies in memory.
_BY_PACKING = ("reshape", "reshape_view", "bitcast", "as_strided", "as_strided_scatter")
# On contiguous operands, these give a contiguous result.
_KEEPING_ORDER = frozenset(OPERATORS) - {"@"} | {"copy", "invert", "astype", "zeros_like"}
# In what these give, two positions can be one element of x.
_REPEATING = ("broadcast_to", "windows", "as_strided")
# A backward pass through these needs none of their operands, as through a basic key or a view.
_SAVING_NOTHING = ("+", "-", "copy", "flip")


def run(
    case: Case, evaluate: Evaluate, trace: Trace, answer: Permitted, at_step: Evaluate | None = None
) -> dict[Ref, Values]:
    """Fill in the answer. Returns each result as it was when it was made.

    `at_step` gives each step's answer in the place of `evaluate`.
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
        answer.outputs = tuple(
            Output((end.values,), any_dtype=bool(end.memory.loose), clause="program.order")
            for end in ends
        )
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
        given.memory.packing = packing_of(array) if self._trace.packing is None else ""
        return given

    def _view(self, view: ViewOf) -> Held:
        try:
            base = self.arrays[Given(view.of)]
            positions = np.asarray(base.positions[basic_key(view.key)])  # type: ignore[index]
            viewed = Held(
                base.memory, positions.transpose(view.axes) if view.axes else positions, base.cells
            )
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
            result = self._step(number, step, arrays, call_of(step, met[-1]))
            if not step.in_place:
                self.arrays[Made(number)] = result
                made |= {Made(number): result.values} if self._is_judged else {}
                continue
            if OPERATIONS[step.op].role == "views":
                self._reshape_in_place(step.x, result)
            if (x := self.arrays[SOURCE]).memory.settled:
                self._answer.states += (x.values,)
        self._answer.operands = (tuple(met),)
        return made

    def _operand(self, ref: Ref, is_written: bool) -> Array:
        given = self._program.inputs[ref.number] if isinstance(ref, Given) else None
        if isinstance(given, Array) and not is_written:
            return given
        array = held(self.arrays[ref].values)
        return (
            replace(given, shape=array.shape, values=array.values)
            if isinstance(given, Array)
            else array
        )

    def _step(self, number: int, step: Step, arrays: list[Held], call: Case) -> Held:
        try:
            return self._called(number, step, arrays, call)
        except InputError as error:
            if not self._is_judged:
                return Held.new(arrays[0].values)
            if isinstance(error, LimitError):
                raise
            raise _Misfit(error) from None

    def _fresh_trace(self, call: Case, x: Held, wrt: int | None = None) -> Trace:
        trace = Trace(self._trace.choices, True, limits.PROGRAM_ELEMENTS, wrt=wrt)
        trace.packing = x.packing if call.op in _BY_PACKING else ""
        return trace

    def _called(self, number: int, step: Step, arrays: list[Held], call: Case) -> Held:
        x, trace = arrays[0], self._fresh_trace(call, arrays[0])
        if step.in_place:
            self._note_overlaps(step, arrays, trace)
        if self._is_judged:
            answer = self._at_step(call, trace)
            self._take_up(number, x, call, answer)
        else:
            answer = self._evaluate(call, trace)
        if not answer.results:
            forgiven = self._evaluate(call, Trace(_FORGIVING, True, limits.PROGRAM_ELEMENTS))
            found = next(iter(forgiven.results), forgiven.as_numpy)
            return Held.new(x.values if found is None else found)
        result, role = answer.results[0], call.operation.role
        loose = self._looseness(step, arrays, result, trace)
        if answer.shares and answer.shares[1] and role in ("indexes", "views"):
            viewed = x.view(trace.selection.positions) if trace.selection else x.as_bits_of(result)
            if viewed and (trace.selection or role == "views"):
                return self._viewed(viewed, call)
        slopes = self._slopes(call, arrays, result)
        if step.in_place and role != "views":
            self._store(x, call, answer, slopes)
            made = x
        else:
            made = self._new(call, arrays, answer, slopes)
            made.memory.loose = loose
        made.memory.saved |= call.combine in REDUCTIONS or call.op == "amax"
        return made

    def _note_overlaps(self, step: Step, arrays: list[Held], trace: Trace) -> None:
        x = arrays[0]
        for ref, array in list(zip(step.refs, arrays, strict=True))[1:]:
            if not x.may_overlap(array):
                continue
            if OPERATIONS[step.op].read:
                writes.overlap("value" if ref == step.value else "index", trace)
            elif array is not x:
                self._undefined()

    def _looseness(self, step: Step, arrays: list[Held], result: Values, trace: Trace) -> Loose:
        """Integers of the framework's own dtype can be an index, be read, or be worked on."""
        operation = OPERATIONS[step.op]
        pairs = zip(step.refs, arrays, strict=True)
        data = [a for ref, a in pairs if ref not in step.key or operation.index == "arrays"]
        found = [array.memory.loose for array in data if array.memory.loose]
        if found and (step.in_place or (data[1:] and operation.role != "supports")):
            self._undefined()
        if step.op in ("astype", "iota") or kind(result.dtype) != "i":
            found = []
        loose: Loose = trace.loose or ("any" if "any" in found else "signed" if found else "")
        least = 0 if loose == "any" else -(2**31)
        if loose and (step.op == "bitcast" or ((result < least) | (result >= 2**31)).any()):
            self._undefined()
        return loose

    def _viewed(self, viewed: Held, call: Case) -> Held:
        if call.operation.role != "views":
            return viewed
        if call.op == "bitcast" and viewed.memory.slopes is not None:
            self._undefined("grad.program")
        # PyTorch takes no derivative through a write to one of several views that one call made.
        viewed.memory.saved |= call.op in ("split", "unbind")
        return dataclasses.replace(viewed, made_by=(*viewed.made_by, call.op))

    def _new(
        self, call: Case, arrays: list[Held], answer: Permitted, slopes: Jacobian | None
    ) -> Held:
        """A result that is not sure to be a view."""
        x, result = arrays[0], answer.results[0]
        is_copy = bool(answer.shares and not answer.shares[1]) or call.writes
        if call.operation.role == "supports" or not call.operation.moves:
            is_copy = call.op != "bitcast" and call.settings.get("dtype") != call.x.dtype
        made = Held.new(result, slopes, like=None if is_copy else x)
        made.memory.writable = is_copy or call.op not in _REPEATING
        keeps_order = call.op in _KEEPING_ORDER and all(array.packing for array in arrays)
        if is_copy and self._trace.packing is None and (keeps_order or call.op == "iota"):
            made.memory.packing = "whole"
        return made

    def _reshape_in_place(self, ref: Ref, result: Held) -> None:
        """A step that may have given back its very operand would change that too."""
        views.reshaped_in_place(self._trace)
        others = [m for m in self.arrays[ref].memory.family if m is not result.memory]
        if self._trace.functional or any(m is not self.arrays[ref].memory for m in others):
            self._undefined("view.in-place")
        self.arrays[ref] = result

    def _take_up(self, number: int, x: Held, call: Case, answer: Permitted) -> None:
        """Let a step's answer decide whether the program is refused, or undefined."""
        self._answer.calls += ((call, answer),)
        self._trace.clauses.update(dict.fromkeys(answer.clauses))
        if (
            answer.undefined
            or (answer.results and not _is_settled(answer.first))
            or call.operation.labels
        ):
            self._undefined()
        elif answer.results:
            self._trace.optional_refusal = self._trace.optional_refusal or answer.refusal
        elif Made(number) not in needed_refs(self._program.steps, self._program.outputs):
            self._undefined("program.refusal")
        else:
            self.refusal = answer.refusal
            if answer.touched is not None and x.memory is self.arrays[SOURCE].memory:
                self._answer.touched = x.positions.take(answer.touched)

    def _store(self, target: Held, call: Case, answer: Permitted, slopes: Jacobian | None) -> None:
        family, values = target.memory.family, answer.results[0]
        if (values.shape, values.dtype) != (target.positions.shape, target.cells.dtype):
            self._undefined()
            return
        if not values.ndim or not all(memory.writable for memory in family):
            self._undefined()
        if self._trace.wrt is not None and any(memory.saved for memory in family):
            reason = "a write changes an array that the backward pass may need"
            self._trace.may_refuse(ValueRefusal("grad.program", reason))
        if target.made_by and self._is_judged:
            views.write_through(not {*target.made_by}.isdisjoint(views.GUARDED), self._trace)
        if not {*target.made_by}.isdisjoint(_REPEATING) and repeats(target.positions):
            touched = answer.touched if _is_basic(call) and self._trace.wrt is None else None
            if touched is None or repeats((target := target.view(touched)).positions):
                self._undefined("view.write")
                return
            values = values.take(touched)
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
        if call.op in ("zeros_like", "iota") or not self._varies(result, arrays):
            return None
        terms = []
        for number, array in enumerate(arrays):
            if (inner := array.slopes) is None:
                continue
            trace = self._fresh_trace(call, arrays[0], wrt=number)
            self._trace.clauses.update(dict.fromkeys(self._evaluate(call, trace).clauses))
            if not (trace.defined and trace.jacobian):
                self._undefined("grad.program")
                return None
            terms.append(gradients.chained(trace.jacobian, inner))
        is_light = _is_basic(call) or call.op in _SAVING_NOTHING or call.operation.role == "views"
        for array in arrays:
            array.memory.saved |= not is_light or call.combine in REDUCTIONS
        return gradients.added(terms, result.shape)


def _is_basic(call: Case) -> bool:
    return call.operation.brackets and not any(isinstance(entry, Array) for entry in call.key)


def _is_settled(output: Output) -> bool:
    """Whether one result is permitted, bit for bit."""
    if len(output.results) != 1 or output.ambiguous:
        return False
    if output.summed and sums.is_inexact(output):
        return False
    if output.made is None or kind(output.results[0].dtype) not in "fc":
        return True
    made = output.results[0].take(output.made)
    return not ((made != made).any() or (output.any_zero and (made == 0).any()))
