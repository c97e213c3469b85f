"""A line as people write it, read as a case, with what else the line does kept beside it."""

import ast
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from indexspec.model.case import Case, Ref
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS
from indexspec.model.programs import is_indexing
from indexspec.reading import given as givens
from indexspec.reading import lengths, printer, program, source
from indexspec.reading.explanation import Explanation, explain
from indexspec.reading.given import Given
from indexspec.reading.program import Lowered
from indexspec.reading.statements import Script
from indexspec.reading.values import Call, LacksValues, Stopped, Tensor, Work, standing_in, stored
from indexspec.reading.walk import dialect_of


@dataclass
class Reading:
    line: str
    script: Script
    lowered: Lowered
    main: Call | None  # the indexing that the line is about
    rest: Sequence[Any] = ()  # what the whole line gives, if the case does not

    @property
    def held_case(self) -> Case:
        """Its operands may hold their values; see `contents.held`."""
        return self.lowered.case

    @cached_property
    def case(self) -> Case:
        return self.held_case.map_arrays(stored)

    @property
    def choices(self) -> Mapping[str, str]:
        return self.script.work.choices

    @cached_property
    def told(self) -> Explanation:
        return explain(self.held_case, self.choices)

    @property
    def known(self) -> bool:
        """Whether the case has the line's own values, and none that stand in."""
        return all(tensor.known or tensor.view for tensor in self.lowered.inputs)

    @property
    def notes(self) -> list[str]:
        return list(self.script.work.notes)

    @property
    def calls(self) -> list[Call]:
        """Its indexing, in the order done."""
        return [call for call in self.script.work.calls if is_indexing(call.step)]

    @property
    def operands(self) -> dict[str, Any]:
        """What the line uses and no step of it gives, by name. A view's base comes first."""
        inputs = {tensor.name: tensor for tensor in self.lowered.inputs[:1] if tensor.name}
        return {
            name: value
            for name, value in {**inputs, **self.script.used}.items()
            if not isinstance(value, Tensor)
            or not (value.call or isinstance(value.content, Exception))
        }

    @cached_property
    def worked_out(self) -> list[str]:
        """The parts of the line that the case does not do as they are written."""
        parts = list(self.script.work.worked_out)
        for tensor, given in zip(self.lowered.inputs, self.held_case.program.inputs, strict=False):
            if tensor.call and given is tensor.content:
                parts.append(tensor.call.node)
            elif tensor.worked_out and tensor.node:
                parts.append(tensor.node)
        parts += [item.call.node for item in self.rest if isinstance(item, Tensor) and item.call]
        return list(dict.fromkeys(map(ast.unparse, source.outermost(parts))))

    def name(self, ref: Ref) -> str:
        """What the line calls an input or a result of the case."""
        tensor = self.lowered.tensor(ref)
        written = tensor.node and source.path(tensor.node)
        return tensor.name or written or printer.ref_name(self.held_case, ref)


def read(
    text: str,
    given: Given | None = None,
    choices: Mapping[str, str] | None = None,
    named_lengths: Mapping[str, int] | None = None,
    start: int = 0,
) -> Reading:
    """What the line means. `named_lengths` are of the shape's names, and x counts from `start`."""
    given, work = given or Given(), Work(choices or {})
    if named_lengths is None:
        named_lengths = lengths.standing_in(text, given)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with source.pointing(source.unprompted(text), advises=True) as line:
            body = source.body_of(line)
            names, subject = givens.names_for(body, given, named_lengths, start, work)
            work.dialect = dialect_of(line, body) or given.hinted
            if work.dialect == "jax":  # whose dynamic slices clamp by definition
                work.choices = {"dynamic.range": "clamp", **work.choices}
            script = Script(body, names, work)
            if subject in names and subject in script.inputs:
                givens.require_as_given(script.inputs[subject], names[subject], given)
            return _reading(line, script)


def read_on(line: str, names: Mapping[str, Any], choices: Mapping[str, str]) -> Reading:
    """What a line means whose names have their values already."""
    with np.errstate(all="ignore"), source.pointing(line, advises=True):
        return _reading(line, Script(source.body_of(line), names, Work(choices)))


def runnable(reading: Reading) -> Case:
    if not reading.known:
        raise InputError(
            "an operand is computed from arrays that are too large to work out here, or that "
            "have been written to; give smaller shapes, or the operand itself"
        )
    return reading.case


def _reading(line: str, script: Script) -> Reading:
    """As much of the line as the specification defines as a program, or else its main call."""
    main = _main(script)
    if script.wrappers.calls and not script.outputs:
        raise source.Unread(script.last, "a transform takes only what steps of a program give")
    if script.is_program and (outputs := script.outputs or (main and [main.result])):
        lowered = script.lowered(outputs)
        _require_shapes(script, lowered)
        return Reading(line, script, lowered, main, () if script.outputs else script.results)
    for outputs, calls in _parts(script, main):
        with suppress(InputError, Stopped):
            lowered = script.lowered(outputs, calls)
            rest = () if calls is None else _rest(script, lowered)
            if _is_settled(reading := Reading(line, script, lowered, main, rest)):
                return reading
    if main is None:
        raise source.Unread(script.last, "this line indexes no array", "Try one such as x[0, 1:].")
    try:
        with script.at(main.node):
            lowered = script.finished(program.one_call(main))
            _require_shapes(script, lowered)
            return Reading(line, script, lowered, main, _rest(script, lowered))
    except Stopped as stop:
        script.work.worked_out.append(script.last)
        return Reading(line, script, script.finished(program.one_call(stop.call)), stop.call)


def _require_shapes(script: Script, lowered: Lowered) -> None:
    """Values that stand in for a mask would give a result of the wrong shape."""
    if not all(tensor.known or tensor.view for tensor in lowered.inputs):
        for call in lowered.steps:
            if isinstance(call.result.content, LacksValues):
                raise source.Unread(call.node, str(call.result.content))


def _parts(
    script: Script, main: Call | None
) -> Iterator[tuple[Sequence[Tensor], list[Call] | None]]:
    """Outputs, each with the calls that may give them: ever less of the line."""
    if script.outputs:
        yield script.outputs, None
    if main is not None:
        if list(script.outputs) != [main.result]:
            yield [main.result], program.needed(script.work.calls, [main.result])
        chain = [call for call in program.sources(main.result) if is_indexing(call.step)]
        yield [main.result], chain[::-1]


def _is_settled(reading: Reading) -> bool:
    """Whether the case has the line's values, and is one call or a program that is defined."""
    if not reading.known or reading.held_case.is_one_call:
        return reading.known
    return reading.told.shape is not None or reading.told.answer.refusal is not None


def _main(script: Script) -> Call | None:
    """The indexing that gives the result, or else the first outermost one, or else the last."""
    calls = [call for call in script.work.calls if is_indexing(call.step)]
    calls = [call for call in calls if OPERATIONS[call.step.op].role == "indexes"] or calls
    if script.stopped or not calls:
        return script.stopped
    if script.results and isinstance(result := script.results[0], Tensor):
        for call in (call for call in program.sources(result) if call in calls):
            return call
    in_last = {*ast.walk(script.last)}
    nodes = source.outermost([call.node for call in calls if call.node in in_last])
    return next((call for call in calls if call.node in nodes), calls[-1])


def _rest(script: Script, lowered: Lowered) -> Sequence[Any]:
    """What the line gives, where the case ends with its main call and does not give that."""
    main = lowered.steps[-1]
    if list(script.results) != [main.result]:
        for item in script.results:
            if isinstance(item, Tensor) and isinstance(item.content, Exception):
                raise item.content
        return script.results
    base = program.root(main.result, script.work.calls)
    if not isinstance(main.node, ast.stmt) or base is lowered.inputs[0]:
        return ()
    return [base if base.has_values else standing_in(base.dtype, base.shape)]
