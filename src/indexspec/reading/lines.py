"""A line as people write it, read as a case, with what else the line does kept beside it."""

import ast
import dataclasses
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from indexspec.model.case import Array, Case, Ref
from indexspec.model.errors import InputError, LimitError
from indexspec.model.operations import OPERATIONS
from indexspec.model.programs import is_indexing, judged_refs
from indexspec.reading import given as givens
from indexspec.reading import printer, program, scripts, source
from indexspec.reading.dialects import dialect_of
from indexspec.reading.explanation import Explanation, explain
from indexspec.reading.given import Given
from indexspec.reading.program import Lowered
from indexspec.reading.statements import Script
from indexspec.reading.values import (
    Call,
    Dialect,
    LacksValues,
    Stopped,
    Tensor,
    Work,
    standing_in,
    stored,
)

BY_WATCHING = "To check the line where it stands, run its program under `indexspec watch`."
LIBRARIES: tuple[Dialect, ...] = ("numpy", "torch", "jax")
Departs = Callable[[Call], Explanation | None]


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

    @property
    def dialect(self) -> Dialect:
        return self.script.work.dialect or "numpy"

    @property
    def ends(self) -> list[Tensor]:
        """What the case is judged by."""
        if self.held_case.is_one_call:
            return [self.lowered.steps[-1].result]
        return list(map(self.lowered.tensor, judged_refs(self.held_case)))

    @cached_property
    def unrun(self) -> list[ast.AST]:
        """The parts of the line that the case does not do as they are written."""
        work, case, lowered = self.script.work, self.held_case, self.lowered
        parts, done = list(work.worked_out), {call.node for call in lowered.steps}
        for tensor, given in zip(lowered.inputs, case.program.inputs, strict=False):
            if tensor.call and not isinstance(given, Array):
                done.add(tensor.call.node)
            elif tensor.worked_out or not (tensor.known or tensor.view):
                parts.append(tensor.node or self.script.last)
        parts += [call.node for call in work.calls if call.node not in done]
        if work.compiled is not None:
            parts += [call.node for call in work.calls if call not in work.compiled]
        if self.rest and not parts:
            parts.append(self.script.last)
        return source.outermost(parts)

    @property
    def worked_out(self) -> list[str]:
        return list(dict.fromkeys(map(ast.unparse, self.unrun)))

    def pointed(self, node: ast.AST, cause: str) -> InputError:
        """With a caret under the node, if that is in the line and not in a `--let`."""
        if not any(node in ast.walk(statement) for statement in self.script.body):
            return InputError(f"{cause}\n  {ast.unparse(node)[:100]}")
        return source.located(source.Unread(node, cause), self.line)

    def name(self, ref: Ref) -> str:
        """What the line calls an input or a result of the case."""
        tensor = self.lowered.tensor(ref)
        written = tensor.node and source.path(tensor.node)
        return tensor.name or written or printer.ref_name(self.held_case, ref)


def readings(text: str, given: Given, choices: Mapping[str, str]) -> list[Reading]:
    """What the line means. If nothing says whose it is, what it means to each that can run it."""
    found: list[Reading] = []
    errors = []
    for library in LIBRARIES:
        work = Work(choices, library, is_guess=True)
        try:
            read = _read(text, given, work, givens.lengths_standing_in(text, given))
            is_invalid = (
                work.is_guess and library == "jax" and any(c.step.in_place for c in work.calls)
            )
            found += [] if is_invalid and found else [read]
        except LimitError:
            raise
        except InputError as error:
            errors.append(error)
        if not work.rests_on_guess:
            break
    if not found:
        raise errors[0]
    return [each for each in found if each.told.shape is not None] or found[:1]


def framework_shown(text: str, given: Given) -> Dialect | None:
    """torch or jax, if the line or what is given beside it can only be theirs."""
    with source.pointing(source.unprompted(text), advises=True) as line:
        shown = dialect_of(scripts.body_of(line))
    return next((each for each in (shown, given.hinted) if each in ("torch", "jax")), None)


def read(
    text: str, given: Given | None = None, choices: Mapping[str, str] | None = None
) -> Reading:
    """The first of its readings."""
    return readings(text, given or Given(), choices or {})[0]


def again(
    read: Reading, given: Given, lengths: Mapping[str, int], departs: Departs | None = None
) -> Reading:
    """In the same dialect, at other lengths or as a framework departs from the specification."""
    work = Work(read.choices, read.dialect)
    work.departs = departs or work.departs
    return _read(read.line, dataclasses.replace(given, dialect=read.dialect), work, lengths)


def read_on(line: str, names: Mapping[str, Any], work: Work) -> Reading:
    """What a line means whose names have their values already."""
    with np.errstate(all="ignore"), source.pointing(line, advises=True) as cleaned:
        return _reading(cleaned, Script(scripts.body_of(cleaned), names, work))


def runnable(reading: Reading) -> Case:
    """The case, if it is all of the line."""
    for part in reading.unrun:
        cause = "the specification has no step, or no exact result, for this part as it is written"
        raise InputError(f"{reading.pointed(part, cause)}\n{BY_WATCHING}")
    return reading.case


def _read(text: str, given: Given, work: Work, lengths: Mapping[str, int]) -> Reading:
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with source.pointing(source.unprompted(text), advises=True) as line:
            try:
                return _read_line(line, given, work, lengths)
            except source.Unknown as fault:
                fault.advice = _advice(fault, line, given, work, lengths)
                raise


def _read_line(line: str, given: Given, work: Work, lengths: Mapping[str, int]) -> Reading:
    body = scripts.body_of(line)
    shown = dialect_of(body)
    if decided := (shown if shown != "numpy" else None) or given.hinted or shown:
        work.dialect, work.is_guess = decided, False
    if shown == "jax":  # whose dynamic slices clamp by definition
        work.choices = {"dynamic.range": "clamp", **work.choices}
    names, subject = givens.names_for(body, given, lengths, work)
    script = Script(body, names, work)
    if subject in names and subject in script.inputs:
        givens.require_as_given(script.inputs[subject], names[subject], given)
    return _reading(line, script)


def _advice(
    fault: source.Unread, line: str, given: Given, work: Work, lengths: Mapping[str, int]
) -> str:
    """Values for what is unknown, each of which has been tried."""
    if (name := source.path(fault.node)) is None or name in dict(map(givens.split, given.lets)):
        return ""
    shape = ", ".join(map(str, given.lengths or (2, 3)))
    values = ["2", "[0, 1]", "1", f"zeros(({shape},), int64)", f"float32[{shape}]", "[0]", "0"]
    values += [f"bool[{shape}]", "[[0]]", "float32"]
    answered, passing = [], []
    for let in (f"{name}={value}" for value in values if value != "float32" or "type" in name):
        trial = Work(work.choices, work.dialect, elements=work.elements)
        try:
            told = _read_line(
                line, dataclasses.replace(given, lets=[*given.lets, let]), trial, lengths
            ).told
            answered += [let] if told.shape is not None else []
        except source.Unknown as other:
            passing += [] if name in ast.unparse(other.node) else [let]
        except (InputError, source.Unread):
            pass
    if not (lets := (answered or passing)[:2]):
        return f"Give it a value, with --let {shlex.quote(f'{name}=VALUE')}."
    return f"Give it a value, as in {' or '.join(f'--let {shlex.quote(let)}' for let in lets)}."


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
