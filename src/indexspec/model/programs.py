"""Putting steps together as a program, and taking it apart again."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import (
    Array,
    Case,
    Given,
    Input,
    Made,
    Program,
    Ref,
    Step,
    ViewOf,
    case_of,
    flat_step,
)
from indexspec.model.contents import contents, python
from indexspec.model.dtypes import KINDS
from indexspec.model.operations import OPERATIONS

# Between the spellings of a program's indexing steps, in the name of its own.
STEP_JOINT = " then "


class Builder:
    """Inputs come in the order of their first use, but the first value comes last, as in a call."""

    def __init__(self, x: Array) -> None:
        self.x = x
        self.steps: list[Step] = []
        self._inputs: list[Input] = [x]
        self._value: int | None = None

    def given(self, operand: Input, is_value: bool = False) -> Given:
        """The reference to an input. One object is one input, however often it is used."""
        for number, known in enumerate(self._inputs):
            if known is operand:
                return Given(number)
        if is_value and self._value is None:
            self._value = len(self._inputs)
        self._inputs.append(operand)
        return Given(len(self._inputs) - 1)

    def add(self, step: Step) -> Made:
        limits.within("the number of steps", len(self.steps) + 1, limits.STEPS)
        self.steps.append(step)
        return Made(len(self.steps) - 1)

    def call(self, case: Case, in_place: bool, ref: Callable[[Input], Ref | None]) -> Made:
        """Add a single call as a step. `ref` knows the operands that are earlier results."""
        value, number = case.value, written_number(case.value)
        flat = case.flat if number is None else replace(case.flat, value=None)
        refs = (ref(given) or self.given(given, given is value) for given in flat.inputs)
        step = flat.step(refs, in_place)
        return self.add(step if number is None else replace(step, value=number))

    def position(self, ref: Given) -> Given:
        """What an input is called in the finished program."""
        order = sorted(range(len(self._inputs)), key=lambda number: number == self._value)
        return Given(order.index(ref.number))

    def case(self, *outputs: Ref) -> Case:
        def final(ref: Ref) -> Ref:
            return self.position(ref) if isinstance(ref, Given) else ref

        inputs = list(self._inputs)
        for number, given in enumerate(self._inputs):
            if isinstance(given, ViewOf):
                given = replace(given, of=self.position(Given(given.of)).number)
            inputs[self.position(Given(number)).number] = given
        steps = tuple([step.map_refs(final) for step in self.steps])
        return Case(Program(tuple(inputs), steps, tuple(map(final, outputs))))


def written_number(value: Input | None) -> bool | int | float | None:
    """The value as a step holds it, if it is a real Python scalar."""
    if isinstance(value, Array) and value.place == "python" and not value.shape:
        return None if KINDS[value.dtype] == "c" else contents(value).item()
    return None


def is_indexing(step: Step) -> bool:
    """Whether it has several spellings, one of which a program's spelling names."""
    return not OPERATIONS[step.op].form


def step_spellings(case: Case) -> list[str | None]:
    """The spelling of each step, or None. A program's names every step, or each that indexes."""
    if case.is_one_call:
        return [case.spelling]
    listed = case.spelling.split(STEP_JOINT) if case.spelling else []
    if len(listed) == len(case.program.steps) and listed != ["[]"]:
        return list(listed)
    names = iter(listed)
    return [next(names, None) if is_indexing(step) else None for step in case.program.steps]


def call_of(step: Step, operands: Sequence[Array]) -> Case:
    """A step as a case of its own, on one operand for each of its references."""
    number = [python(step.value)] if isinstance(step.value, int | float) else []
    return case_of(flat_step(step, iter([*operands, *number])))


def with_writes_in_place(case: Case) -> Case:
    """Where arrays never change, a write whose target is not used again is the same in place."""
    steps, outputs = list(case.program.steps), case.program.outputs
    for number in range(len(steps)):
        step, later = steps[number], steps[number + 1 :]
        used = {*outputs, *(ref for each in later for ref in each.refs)}
        if OPERATIONS[step.op].read and not step.in_place and step.x not in used:
            renamed: dict[Ref, Ref] = {ref: step.x if ref == Made(number) else ref for ref in used}
            steps[number:] = (
                replace(step, in_place=True),
                *(s.map_refs(renamed.__getitem__) for s in later),
            )
            outputs = tuple(renamed[ref] for ref in outputs)
    return replace(case, program=replace(case.program, steps=tuple(steps), outputs=outputs))


def written_inputs(program: Program) -> list[Given]:
    """Those that the target of a write in place is derived from."""
    found = set()
    for ref in (step.x for step in program.steps if step.in_place):
        while isinstance(ref, Made):
            ref = program.steps[ref.step].x
        found.add(ref.number)
    return [Given(number) for number in sorted(found) if _is_native(program, number)]


def targets(program: Program) -> list[Given]:
    """The arrays that a write in place may reach, with each view's base in the place of it."""
    inputs = [(ref, program.inputs[ref.number]) for ref in written_inputs(program)]
    bases = (Given(given.of) if isinstance(given, ViewOf) else ref for ref, given in inputs)
    return list(dict.fromkeys(bases))


def _is_native(program: Program, number: int) -> bool:
    """Whether an input is one of the framework's own arrays, beside x."""
    given = program.inputs[number]
    return not number or isinstance(given, ViewOf) or given.place == "device"


def judged_refs(case: Case) -> list[Ref]:
    """The outputs, and then the other targets. Under a transform the program writes to copies."""
    outputs = case.program.outputs
    written = () if case.transforms else targets(case.program)
    return [*outputs, *(ref for ref in written if ref not in outputs)]


def finals(program: Program) -> list[Ref]:
    """What may share memory in the end: the outputs, then x, then the other arrays."""
    arrays = [n for n, given in enumerate(program.inputs) if isinstance(given, Array)]
    return [*program.outputs, *(Given(n) for n in arrays if _is_native(program, n))]


def needed_refs(steps: Sequence[Step | None], outputs: Sequence[Ref]) -> set[Ref]:
    """All that the outputs and the writes in place depend on."""
    needed: set[Ref] = set(outputs)
    for number, step in reversed(list(enumerate(steps))):
        if step and (step.in_place or Made(number) in needed):
            needed.update([Made(number), *step.refs])
    return needed
