"""An Account: a line that has been read, with all that is told of it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from indexspec.model.case import Case, Grad, Ref, Shape
from indexspec.model.clauses import CHOICES
from indexspec.model.contents import contents
from indexspec.model.dtypes import NUMPY, Values, dtype_name
from indexspec.model.errors import InputError
from indexspec.model.outcome import Permitted
from indexspec.model.programs import finals, judged_refs
from indexspec.reading import formulas, lines, notation
from indexspec.reading import given as givens
from indexspec.reading import lengths as lengths_of
from indexspec.reading.explanation import BUILT
from indexspec.reading.given import Given
from indexspec.reading.lines import Reading
from indexspec.reading.values import Call, Tensor, Work
from indexspec.reference.positions import Selection

if TYPE_CHECKING:
    from indexspec.explaining.deviations import Departure, Framework


Naming = Callable[[Ref], str]


@dataclass(frozen=True)
class Result:
    name: str
    shape: Shape
    dtype: str
    values: Values | None  # None: they are not worked out


@dataclass(frozen=True)
class Theirs:
    """What a framework makes of a line, where that is not what the specification does."""

    results: Sequence[Result] = ()
    refusal: str = ""
    doubt: str = ""  # why it cannot be told without running it


@dataclass
class Account:
    reading: Reading
    libraries: list[str] = field(default_factory=list)  # that read it so, if others do not
    others: list["Account"] = field(default_factory=list)  # as those others read it
    lengths: Mapping[str, int] = field(default_factory=dict)  # of the names in the shape
    named: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # see `_shapes`
    fixed: bool = False  # each of those names was given its length
    framework: str | None = None
    departures: "Sequence[Departure]" = ()
    theirs: Theirs | None = None

    @property
    def clauses(self) -> tuple[str, ...]:
        """The clauses of every indexing operation in the line, in the order applied."""
        answers = [answer for _, answer in calls_beside(self.reading)]
        answers.append(self.reading.told.answer)
        return tuple(dict.fromkeys(clause_id for answer in answers for clause_id in answer.clauses))

    @property
    def taken(self) -> dict[str, str]:
        return {c: self.reading.choices.get(c, CHOICES[c][0]) for c in self.clauses if c in CHOICES}

    @property
    def axes(self) -> list[tuple[int, str]]:
        """The length and the origin of each axis that the main call selects."""
        selected = selection(self.reading)
        return list(zip(selected.shape, selected.origins, strict=True)) if selected else []

    @property
    def results(self) -> list[Result]:
        return _results(self.reading)

    @property
    def is_ambiguous(self) -> bool:
        """Whether the readings differ in more than a dtype."""
        return not all(_alike(self.results, other.results) for other in self.others)

    def consult(self, framework: "Framework", again: Callable[[lines.Departs], Reading]) -> None:
        """Add what the framework is known to do. `again` reads the line as that departs."""
        from indexspec.explaining.deviations import Unforeseen

        self.framework, self.departures = framework.name, framework.departures(self.reading)
        try:
            calls = [call for call in self.reading.script.work.calls if call.told]
            if not self.reading.held_case.transforms and any(map(framework.makes_of, calls)):
                self.theirs = _theirs(again(framework.makes_of))
        except Unforeseen as doubt:
            self.theirs = Theirs(doubt=str(doubt))
        except InputError:
            self.theirs = Theirs(doubt="a step has another shape there, which the next may not fit")

    def shape_text(self, key: str, shape: Shape) -> str:
        words = self.named.get(key) or tuple(map(str, shape))
        return f"({words[0]},)" if len(words) == 1 else f"({', '.join(words)})"


def account(
    text: str, given: Given, choices: Mapping[str, str], profile: str | None = None
) -> Account:
    """With no profile, a line that shows itself to be torch's or jax's has that one's."""
    framework = None
    if name := profile or lines.framework_shown(text, given):
        from indexspec.explaining.deviations import framework_named  # which takes a while to load

        framework = framework_named(name)
        choices = {**framework.profile.choices, **choices}
    first, *others = found = _distinct(lines.readings(text, given, choices))
    first.others = others
    for each in found:
        if lengths := givens.lengths_standing_in(text, given):
            each.lengths, each.fixed = lengths, len(givens.fixed_lengths(given)) == len(lengths)
            each.named = _named(each.reading, given)
    if framework:
        first.consult(framework, partial(lines.again, first.reading, given, first.lengths))
    return first


def _distinct(readings: Sequence[Reading]) -> list[Account]:
    found: list[Account] = []
    for read in readings:
        new = Account(read)
        for old in [*found, new]:
            dtypes = [[result.dtype for result in each.results] for each in (old, new)]
            if dtypes[0] == dtypes[1] and _alike(old.results, new.results):
                old.libraries.append(read.dialect)
                found += [new] if old is new else []
                break
    return found


def _alike(first: Sequence[Result], second: Sequence[Result]) -> bool:
    """In all but their dtypes, as far as their values are known."""
    if [result.shape for result in first] != [result.shape for result in second]:
        return False
    with np.errstate(all="ignore"):
        for a, b in zip(first, second, strict=True):
            if a.values is not None and b.values is not None:
                narrow = min(a.values.dtype, b.values.dtype, key=lambda dtype: dtype.itemsize)
                wide = (each.astype(narrow).astype("complex128") for each in (a.values, b.values))
                if not np.allclose(next(wide), next(wide), equal_nan=True):
                    return False
    return True


def _named(read: Reading, given: Given) -> dict[str, tuple[str, ...]]:
    """A formula comes from the steps' rules. It stands if it is the same at other lengths."""
    shapes = _shapes(read)
    named = {key: [formulas.UNKNOWN] * len(shape) for key, shape in shapes.items()}
    for turn, times in enumerate((4, 12)):
        lengths = givens.with_formulas(givens.lengths_standing_in(read.line, given, times))
        with suppress(InputError):
            ruled = lines.again(read, given, lengths)
            for key, shape in _shapes(ruled, with_formulas=True).items():
                words = list(map(formulas.text, shape))
                if not (
                    ruled.script.work.has_rules and key in named and len(words) == len(named[key])
                ):
                    continue
                pairs = zip(words, named[key], strict=True)
                named[key] = [
                    new if new == old or not turn else formulas.UNKNOWN for new, old in pairs
                ]
    return {key: tuple(words) for key, words in named.items()}


def _theirs(read: Reading) -> Theirs:
    for told in (call.told for call in read.script.work.calls):
        if told and told.shape is None and told.answer.refusal:
            return Theirs(refusal=told.answer.refusal.reason)
    ends = [item for item in read.script.results if isinstance(item, Tensor)]
    is_through_view = any(call.step.in_place and call.source.call for call in read.calls)
    if is_through_view or not ends or any(isinstance(end.content, Exception) for end in ends):
        return Theirs(doubt="a known deviation below covers a step of this")
    return Theirs([_of_tensor(f"item {number}", end) for number, end in enumerate(ends)])


def calls_beside(read: Reading) -> list[tuple[Case, Permitted]]:
    """The line's indexing that is no part of its case, with what the specification says of it."""
    beside = (call for call in read.calls if call not in read.lowered.steps)
    return [(call.case, call.told.answer) for call in beside if call.case and call.told]


def selection(read: Reading) -> Selection | None:
    """What the main call selects. Under a transform, that is not what the line gives."""
    told = read.main and read.main.told
    return told.selection if told and not read.held_case.transforms else None


def call_shape(call: Call) -> Shape | None:
    return call.told.shape if call.told else None


def _shapes(read: Reading, with_formulas: bool = False) -> dict[str, Shape]:
    """Each shape that is printed, under a key for its place."""
    shapes = {f"result {number}": result.shape for number, result in enumerate(_results(read))}
    if with_formulas and not read.rest and shapes:
        ends = [] if read.held_case.transforms else read.ends
        shapes = {f"result {number}": end.shape for number, end in enumerate(ends)}
    for number, call in enumerate(read.calls):
        if call_shape(call) is not None:
            shapes[f"step {number}"] = call.result.shape
    for name, value in read.operands.items():
        if isinstance(value, Tensor):
            shapes[f"operand {name}"] = value.shape
    if read.main and (selected := selection(read)):
        shapes["selection"] = lengths_of.selection(read.main, selected.shape)
    return shapes


def _results(read: Reading) -> list[Result]:
    """What the whole line gives. None of a line that is refused, or undefined."""
    case, told = read.held_case, read.told
    if told.shape is None:
        return []
    if rest := [item for item in read.rest if isinstance(item, Tensor | int | float | complex)]:
        return [_of_tensor(f"item {n}", Work({}).tensor(item)) for n, item in enumerate(rest)]
    results = outputs(case, told.answer, read.name)
    if not results:  # which are too large to build
        dtype = case.x.dtype if told.values is None else dtype_name(told.values.dtype)
        results = [Result(read.name(case.program.outputs[0]), told.shape, dtype, told.values)]
    if not case.transforms:
        results = list(map(_in_own_dtype, results, read.ends))
    return results if read.known else [dataclasses.replace(r, values=None) for r in results]


def _in_own_dtype(result: Result, end: Tensor) -> Result:
    """Where the specification leaves a dtype to the framework, the line's dialect has chosen it."""
    if isinstance(end.content, Exception) or (dtype := end.array.dtype) == result.dtype:
        return result
    values = None if result.values is None else result.values.astype(NUMPY[dtype])
    return Result(result.name, result.shape, dtype, values)


def _of_tensor(name: str, tensor: Tensor) -> Result:
    small = tensor.has_values and prod(tensor.shape) <= BUILT
    return Result(name, tensor.shape, tensor.array.dtype, contents(tensor.array) if small else None)


def outputs(case: Case, answer: Permitted, name: Naming | None = None) -> list[Result]:
    """The case's outputs, and then each other array that it writes to, as that is afterwards."""
    names = list(map(name or partial(notation.ref_name, case), judged_refs(case)))
    if case.derivative:
        names = ["gradient" if isinstance(case.derivative, Grad) else "tangent", "result"]
    named = zip(names, answer.expected, strict=False)
    return [Result(n, values.shape, dtype_name(values.dtype), values) for n, values in named]


def refused_step(case: Case, answer: Permitted) -> int | None:
    """The number of the step that the refusal is of, if the case has several."""
    for _ in case.vmaps:
        answer = next((member for _, member in answer.calls if member.refusal), answer)
    refusals = [str(step.refusal) if step.refusal else None for _, step in answer.calls]
    # With no refusal of its own, a program may be undefined for that of its last step.
    wanted = str(answer.refusal) if answer.refusal else next(reversed(refusals), None)
    if wanted and wanted in refusals and len(case.program.steps) > 1:
        return refusals.index(wanted)
    return None


def sharing(
    case: Case, pairs: Sequence[tuple[int, int, bool]], name: Naming | None = None
) -> list[tuple[str, str, bool]]:
    """Whether each output of a program shares memory with another, or with x."""
    names = list(map(name or partial(notation.ref_name, case), finals(case.program)))
    count = len(case.program.outputs)
    by_pair = {
        frozenset((names[a], names[b])): (names[a], names[b], shares)
        for a, b, shares in reversed(pairs)
        if a < count and (b <= count or shares) and names[a] != names[b]
    }
    return list(by_pair.values())[::-1]
