"""Programs: putting steps together as a Case, and the single call that a step amounts to."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import Array, Case, Given, Made, Ref, Step
from indexspec.model.contents import contents, python
from indexspec.model.dtypes import KINDS
from indexspec.model.keys import VALUE, X, operands
from indexspec.model.operations import OPERATIONS, Op

SOURCE = Given(X)


class Builder:
    def __init__(self, x: Array) -> None:
        self.x = x
        self.steps: list[Step] = []
        self._given: dict[int, Array] = {X: x}

    def given(self, array: Array, is_value: bool = False) -> Given:
        """The reference to an input. One object is one input, however often it is used."""
        slot = next((slot for slot, known in self._given.items() if known is array), None)
        if slot is None:
            slot = VALUE if is_value and VALUE not in self._given else max(self._given) + 1
            self._given[slot] = array
        return Given(slot)

    def add(self, step: Step) -> Made:
        limits.within("the number of steps", len(self.steps) + 1, limits.STEPS)
        self.steps.append(step)
        return Made(len(self.steps) - 1)

    def call(self, case: Case, in_place: bool, ref: Callable[[Array], Ref | None]) -> Made:
        """Add a single call as a step. `ref` knows the operands that are earlier results."""

        def ref_to(array: Array, is_value: bool = False) -> Ref:
            return ref(array) or self.given(array, is_value)

        key = tuple(ref_to(entry) if isinstance(entry, Array) else entry for entry in case.key)
        step = Step(case.op, ref_to(case.x), cast(tuple[Ref], key), None, case.axis, case.sizes)
        if isinstance(value := case.value, Array):
            is_number = value.place == "python" and not value.shape and KINDS[value.dtype] != "c"
            step = replace(step, value=contents(value).item() if is_number else ref_to(value, True))
        return self.add(replace(step, combine=case.combine, tupled=case.tupled, in_place=in_place))

    def case(self, *outputs: Ref) -> Case:
        key = tuple(array for slot, array in sorted(self._given.items()) if slot >= 0)
        value, steps = self._given.get(VALUE), tuple(self.steps)
        return Case("program", self.x, key, value, steps=steps, outputs=outputs)


def is_indexing(step: Step) -> bool:
    return step.op in OPERATIONS


def refs(step: Step) -> Iterator[Ref]:
    return (part for part in (step.x, *step.key, step.value) if isinstance(part, Given | Made))


def call_of(step: Step, operand: Callable[[Ref], Array]) -> Case:
    """An indexing step as a case of its own."""
    key = tuple(operand(entry) if isinstance(entry, Given | Made) else entry for entry in step.key)
    value = step.value
    given = operand(value) if isinstance(value, Given | Made) else None
    given = python(value) if isinstance(value, int | float) else given
    op, x = cast(Op, step.op), operand(step.x)
    return Case(op, x, key, given, step.axis, step.sizes, None, step.combine, step.tupled)


def targets(case: Case) -> list[Given]:
    """The operands that a program may write to: x, and any other that it gives back."""
    return [SOURCE, *(ref for ref in case.outputs if isinstance(ref, Given) and ref != SOURCE)]


def finals(case: Case) -> list[Ref]:
    """What is looked at in the end: the outputs, then x, then the other arrays."""
    given = [Given(slot) for slot, array in operands(case).items() if array.place == "device"]
    return [*case.outputs, SOURCE, *(ref for ref in given if ref != SOURCE)]


def _needed(steps: Sequence[Step | Ref | Array | None], outputs: Sequence[Ref]) -> set[Ref]:
    needed: set[Ref] = set(outputs)
    for number, step in reversed(list(enumerate(steps))):
        if isinstance(step, Step) and (step.in_place or Made(number) in needed):
            needed.update([Made(number), *refs(step)])
        elif isinstance(step, Given | Made) and Made(number) in needed:
            needed.add(step)
    return needed


def surviving(steps: Sequence[Step | Ref | Array | None], outputs: Sequence[Ref]) -> list[int]:
    """The numbers of the steps that `rebuilt` keeps."""
    needed = _needed(steps, outputs)
    return [n for n, step in enumerate(steps) if isinstance(step, Step) and Made(n) in needed]


def rebuilt(
    case: Case,
    steps: Sequence[Step | Ref | Array | None],
    outputs: Sequence[Ref],
) -> Case:
    """The program with each step replaced: by another, by a stand-in result, or by nothing.

    Steps and operands that are then of no use are left out.
    """
    needed = _needed(steps, outputs)
    builder, arrays, renamed = Builder(case.x), operands(case), dict[Ref, Ref]()

    def new(ref: Ref, is_value: bool = False) -> Ref:
        if isinstance(ref, Made):
            result = steps[ref.step]
            return builder.given(result, is_value) if isinstance(result, Array) else renamed[ref]
        return builder.given(arrays[ref.slot], is_value)

    for number, step in enumerate(steps):
        if isinstance(step, Step) and Made(number) in needed:
            x, value = new(step.x, True), step.value
            key = tuple(new(part) if isinstance(part, Given | Made) else part for part in step.key)
            value = new(value, True) if isinstance(value, Given | Made) else value
            renamed[Made(number)] = builder.add(replace(step, x=x, key=key, value=value))
        elif isinstance(step, Given | Made) and Made(number) in needed:
            renamed[Made(number)] = new(step)
    whole = builder.case(*dict.fromkeys(map(new, outputs)))
    return replace(whole, levels=case.levels, runs=case.runs)
