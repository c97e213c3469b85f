"""A program as a spelling: each step is one of the framework's own spellings of a single call."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters import numpy_spellings
from indexspec.adapters.spelling import Call, Spelling, Unsupported
from indexspec.adapters.transforms import plain
from indexspec.model.case import Array, Case, Given, Made, Ref, Step, basic_entry, digest
from indexspec.model.code import let, result_name
from indexspec.model.contents import as_python, contents, written_out
from indexspec.model.dtypes import Values
from indexspec.model.keys import operands
from indexspec.model.operations import ELEMENTWISE, MOVES
from indexspec.model.programs import call_of, is_indexing, targets
from indexspec.model.properties import STEP_JOINT

# For each of `MOVES`: from the library, the array, and its new shape, order of axes or axis.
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


@dataclass(frozen=True)
class Language:
    """What a framework has to write programs in."""

    spellings: Callable[[Case], Sequence[Spelling]]
    moves: Moves
    immutable: bool  # a write in place is then a new array under the old name
    visible: Callable[[Case], Any]  # what a spelling gets as its case

    def names(self, case: Case) -> list[str]:
        """A few ways to spell it, in which each step takes its spellings in turn."""
        calls = _calls(case)
        if calls is None or any(s.op in MOVES and s.op not in self.moves for s in case.steps):
            return []
        pairs = [(s, call) for s, call in zip(case.steps, calls, strict=True) if is_indexing(s)]
        asked = (case.spelling or "").split(STEP_JOINT)
        if case.spelling and len(asked) == len(pairs):
            found = (self._named(*pair, name) for pair, name in zip(pairs, asked, strict=True))
            if all(found):
                return [case.spelling]
        listed, first = [list(self._options(*pair)) for pair in pairs], int(digest(case), 16)
        if not all(listed):
            return []
        turns = range(first, first + min(max(map(len, listed), default=1), _VARIANTS))
        named = (STEP_JOINT.join(names[turn % len(names)] for names in listed) for turn in turns)
        return [name or "[]" for name in dict.fromkeys(named)]

    def _options(self, step: Step, call: Case) -> dict[str, Spelling]:
        usable = [spelling for spelling in self.spellings(call) if not spelling.variant]
        if step.in_place:
            return {s.name: s for s in usable if s.in_place or self.immutable}
        return {s.name: s for s in usable if "copy" in self.moves or not s.in_place}

    def _named(self, step: Step, call: Case, name: str) -> Spelling | None:
        """One that only a sample of cases get is there for any that asks."""
        return self._options(step, replace(call, spelling=name)).get(name)

    def spelling(self, case: Case, name: str) -> Spelling:
        names = iter(name.split(STEP_JOINT))
        plan: list[Any] = []
        for step, call in zip(case.steps, _calls(case) or (), strict=True):
            chosen = self._named(step, call, next(names)) if is_indexing(step) else None
            rebinds = step.in_place and chosen is not None and not chosen.in_place
            target = _place(step.x, case) if rebinds else None
            results = sum(not earlier.in_place for earlier in case.steps[: len(plan)])
            label = None if step.in_place else result_name(results)
            action = self.action(case, step, call, chosen)
            if step.op in ELEMENTWISE and not call.x.shape:
                action = _keeping_dtype(action, _place(step.x, case))
            plan.append((action, label, target))
        outputs = [_place(ref, case) for ref in case.outputs]

        def run(given: Call) -> Any:
            arrays = [given.value, given.x, *given.entries]
            for action, label, target in plan:
                result = action(given.lib, arrays)
                if target is not None:
                    arrays[target] = let(f"written{target}", result)
                arrays.append(let(label, result) if label else None)
            return tuple([arrays[place] for place in outputs])

        return Spelling("program", name, run)

    def action(self, case: Case, step: Step, call: Case, chosen: Spelling | None) -> Action:
        x = _place(step.x, case)
        value = _place(step.value, case) if isinstance(step.value, Given | Made) else None
        number = step.value if value is None else None
        if step.op in ELEMENTWISE:
            apply = ELEMENTWISE[step.op]
            return lambda _, arrays: apply(arrays[x], number if value is None else arrays[value])
        if chosen is None:
            move, backwards = self.moves[step.op], tuple(reversed(range(len(call.x.shape))))
            argument = step.axis if step.op == "flip" else step.sizes
            argument = backwards if step.op == "transpose" and not step.sizes else argument
            return lambda lib, arrays: move(lib, arrays[x], argument)
        key = [
            (_place(e, case), None) if isinstance(e, Given | Made) else (None, basic_entry(e))
            for e in step.key
        ]
        perform, seen = plain(chosen.fitted(call)), self.visible(call)
        copy = self.moves["copy"] if chosen.in_place and not step.in_place else None

        def index(lib: Any, arrays: list[Any]) -> Any:
            target = arrays[x] if copy is None else let("copied", copy(lib, arrays[x], None))
            entries = tuple([entry if place is None else arrays[place] for place, entry in key])
            return perform(
                Call(lib, seen, target, entries, number if value is None else arrays[value])
            )

        return index


def _keeping_dtype(action: Action, place: int) -> Action:
    """NumPy 1 widens a 0-d array that meets a Python number. That is no matter of indexing."""

    def checked(lib: Any, arrays: list[Any]) -> Any:
        x, result = arrays[place], action(lib, arrays)
        if isinstance(x, _NUMPY_TYPES) and result.dtype not in (x.dtype, bool):
            raise Unsupported("arithmetic that keeps the dtype of a 0-d array")
        return result

    return checked


def _place(ref: Ref, case: Case) -> int:
    return 2 + (ref.slot if isinstance(ref, Given) else len(case.key) + ref.step)


def described(values: Values) -> Array:
    """As much of an array as a spelling's domain looks at."""
    array = written_out(values if values.dtype.kind in "biu" else np.zeros((), values.dtype))
    return Array(array.dtype, values.shape, array.values)


def _numpy_spellings(case: Case) -> list[Spelling]:
    return [s for s in numpy_spellings.TABLE if s.op == case.op and s.takes(case)]


@lru_cache(maxsize=256)
def _calls(case: Case) -> list[Case] | None:
    """Each step as a single call. Only a run, here on NumPy, tells what kind its operands are."""
    given, calls = operands(case), []
    numpy = Language(_numpy_spellings, NUMPY_MOVES, False, lambda call: call)
    arrays: list[Any] = [None] * (2 + len(case.key))
    for slot, array in given.items():
        arrays[2 + slot] = as_python(array) if array.place == "python" else contents(array).copy()

    def operand(ref: Ref) -> Array:
        if isinstance(ref, Given) and ref not in targets(case):
            return given[ref.slot]
        return described(np.asarray(arrays[_place(ref, case)]))

    with suppress(Exception), np.errstate(all="ignore"):
        for step in case.steps:
            calls.append(
                call_of(step, operand) if is_indexing(step) else Case("getitem", operand(step.x))
            )
            chosen = _numpy_spellings(calls[-1])[0] if is_indexing(step) else None
            arrays.append(numpy.action(case, step, calls[-1], chosen)(np, arrays))
        return calls
    return None
