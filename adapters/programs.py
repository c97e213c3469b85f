"""A program as a spelling: each step is one of the framework's own spellings of a single call."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.spelling import Call, Spelling, Unsupported
from indexspec.adapters.transforms import plain
from indexspec.model.batches import mapping_levels
from indexspec.model.case import Case, Given, Made, Ref, Step, ViewOf, basic_entry
from indexspec.model.code import augmented, let, result_name
from indexspec.model.operations import COMPARISONS, OPERATORS
from indexspec.model.programs import (
    STEP_JOINT,
    call_of,
    is_indexing,
    step_spellings,
    written_inputs,
)
from indexspec.model.stored import digest

# By an operation's name: from the library, the array, and its new shape, order of axes or axis.
Moves = Mapping[str, Callable[[Any, Any, Any], Any]]
# From the library and every array so far, by `_place`.
Action = Callable[[Any, list[Any]], Any]

NUMPY_MOVES: Moves = {
    "reshape": lambda lib, x, shape: lib.reshape(x, shape),
    "transpose": lambda lib, x, axes: lib.transpose(x, axes),
    "flip": lambda lib, x, axis: lib.flip(x, axis),
    "broadcast_to": lambda lib, x, shape: lib.broadcast_to(x, shape),
    "copy": lambda lib, x, _: x.copy(),
}
_VARIANTS = 3
_NUMPY_TYPES = (np.ndarray, np.generic)


def order_of(case: Case) -> tuple[int, ...]:
    """The axes of a transpose."""
    return case.sizes or tuple(range(len(case.x.shape)))[::-1]


def _move(op: str, move: Callable[[Any, Any, Any], Any]) -> Spelling:
    if op == "flip":
        return Spelling(
            op, op, lambda c: move(c.lib, c.x, c.case.axis), lambda case: case.axis is not None
        )
    if op == "transpose":
        return Spelling(op, op, lambda c: move(c.lib, c.x, order_of(c.case)))
    return Spelling(op, op, lambda c: move(c.lib, c.x, c.case.sizes))


def operator_spelling(symbol: str, *needs: str) -> Spelling:
    apply = OPERATORS[symbol]

    def call(given: Call) -> Any:
        result = apply(given.x, given.value)
        # NumPy 1 widens a 0-d array that meets a Python number. That is no matter of indexing.
        is_zero_d = not given.case.x.shape and isinstance(given.x, _NUMPY_TYPES)
        if is_zero_d and result.dtype not in (given.x.dtype, bool):
            raise Unsupported("arithmetic that keeps the dtype of a 0-d array")
        return result

    return Spelling(symbol, symbol, call, needs=needs)


def _in_place(symbol: str) -> Spelling:
    return Spelling(symbol, f"{symbol}=", lambda c: augmented(symbol, c.x, c.value), in_place=True)


IN_PLACE_OPERATORS = tuple(_in_place(s) for s in OPERATORS if s not in (*COMPARISONS, "@"))


def basic_spellings(moves: Moves) -> Iterator[Spelling]:
    """What an adapter that runs programs has, unless its table says otherwise."""
    yield from map(_move, moves.keys(), moves.values())
    yield from map(operator_spelling, ("+", "-", "*", "%", "<", ">", "=="))


@dataclass(frozen=True)
class Language:
    """What a framework has to write programs in."""

    spellings: Callable[[Case], Sequence[Spelling]]
    moves: Moves
    immutable: bool  # a write in place is then a new array under the old name
    visible: Callable[[Case], Any]  # what a spelling gets as its case

    def names(self, case: Case) -> list[str]:
        """A few ways to spell it, in which each step takes its spellings in turn."""
        steps = case.program.steps
        if not case.operand_types:
            raise ValueError("a backend spells a program only once its operands are typed")
        if not self._can_run(case):
            return []
        indexing = [number for number, step in enumerate(steps) if is_indexing(step)]
        asked = {number: name for number, name in enumerate(step_spellings(case)) if name}
        fits = len(asked) == (case.spelling or "").count(STEP_JOINT) + 1 >= len(indexing)
        if (
            case.spelling
            and fits
            and all(n in self.options(case, at, n) for at, n in asked.items())
        ):
            return [case.spelling]
        listed = [list(self.options(case, number)) for number in indexing]
        if not all(listed):
            return []
        first = int(digest(case), 16)
        turns = range(first, first + min(max(map(len, listed), default=1), _VARIANTS))
        named = (STEP_JOINT.join(names[turn % len(names)] for names in listed) for turn in turns)
        return [name or "[]" for name in dict.fromkeys(named)]

    def _can_run(self, case: Case) -> bool:
        turns = any(isinstance(given, ViewOf) and given.axes for given in case.program.inputs)
        if turns and "transpose" not in self.moves:
            return False
        if self._copied(case) and "copy" not in self.moves:
            return False
        steps = enumerate(zip(case.program.steps, step_spellings(case), strict=True))
        return all(
            self.options(case, n, name) for n, (step, name) in steps if not is_indexing(step)
        )

    def _copied(self, case: Case) -> list[Given]:
        """A transform takes a function that leaves its arguments as they are."""
        return written_inputs(case.program) if case.transforms and not self.immutable else []

    def options(self, case: Case, number: int, asked: str | None = None) -> dict[str, Spelling]:
        """The spellings of one step. One that only a sample of cases get is there if `asked`."""
        step, found = case.program.steps[number], None
        for member in case.operand_types:
            call = replace(call_of(step, member[number]), spelling=asked)
            taking = self.spellings(replace(call, transforms=case.transforms))
            found = taking if found is None else [s for s in found if s in taking]
        target, *others = mapping_levels(case)[number] if case.transforms else [set()]
        # One array cannot take a write from each member of a batch.
        is_shared = not all(levels <= target for levels in others)
        usable = [s for s in found or () if not (s.variant or (is_shared and s.in_place))]
        if step.in_place:
            return {s.name: s for s in usable if s.in_place or self.immutable}
        on_copy = call.writes and "copy" in self.moves
        return {s.name: s for s in usable if on_copy or not s.in_place}

    def spelling(self, case: Case, name: str) -> Spelling:
        names, program = step_spellings(replace(case, spelling=name)), case.program
        plan: list[Any] = []
        results = 0
        for number, step in enumerate(program.steps):
            asked = names[number]
            options = self.options(case, number, asked)
            chosen = options[asked] if asked else next(iter(options.values()))
            action = self._action(case, step, call_of(step, case.operand_types[0][number]), chosen)
            target = _place(step.x, case) if step.in_place and not chosen.in_place else None
            plan.append((action, None if step.in_place else result_name(results), target))
            results += not step.in_place
        outputs = [_place(ref, case) for ref in program.outputs]
        copied, copy = [_place(ref, case) for ref in self._copied(case)], self.moves.get("copy")
        inputs = len(program.inputs)

        def run(given: Call) -> Any:
            arrays = given.operands[:inputs]
            for place in copied if copy else ():
                arrays[place] = let(f"written{place}", copy(given.lib, arrays[place], None))  # type: ignore[misc]
            for action, label, target in plan:
                result = action(given.lib, arrays)
                if target is not None:
                    arrays[target] = let(f"written{target}", result)
                arrays.append(let(label, result) if label else None)
            returned = tuple([arrays[place] for place in outputs])
            return returned if len(returned) > 1 else returned[0]

        return Spelling("program", name, run)

    def _action(self, case: Case, step: Step, call: Case, chosen: Spelling) -> Action:
        x, value, scalar = _place(step.x, case), _value(case, step), call.scalars.get("key")
        key = [
            (_place(e, case), None)
            if isinstance(e, Given | Made)
            else (None, basic_entry(e, scalar))
            for e in step.key
        ]
        perform, seen = plain(chosen.fitted(call)), self.visible(call)
        copy = self.moves["copy"] if chosen.in_place and not step.in_place else None

        def act(lib: Any, arrays: list[Any]) -> Any:
            target = arrays[x] if copy is None else let("copied", copy(lib, arrays[x], None))
            entries = tuple([entry if place is None else arrays[place] for place, entry in key])
            return perform(Call(lib, seen, target, entries, value(lib, arrays)))

        return act


def _value(case: Case, step: Step) -> Action:
    if not isinstance(number := step.value, Given | Made):
        return lambda lib, arrays: number
    place = _place(number, case)
    return lambda lib, arrays: arrays[place]


def _place(ref: Ref, case: Case) -> int:
    return ref.number if isinstance(ref, Given) else len(case.program.inputs) + ref.step
