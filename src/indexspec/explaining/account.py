"""An Account: a line that has been read, with all that is told of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import TYPE_CHECKING

from indexspec.model.case import Case, Grad, Ref, Shape
from indexspec.model.clauses import CHOICES
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.outcome import Permitted
from indexspec.model.programs import finals, judged_refs
from indexspec.reading import lengths, lines, notation
from indexspec.reading.explanation import BUILT
from indexspec.reading.given import Given
from indexspec.reading.lines import Reading
from indexspec.reading.values import Call, Tensor, Work
from indexspec.reference.positions import Selection

if TYPE_CHECKING:
    from indexspec.explaining.deviations import Departure


Naming = Callable[[Ref], str]


@dataclass(frozen=True)
class Result:
    name: str
    shape: Shape
    dtype: str
    values: Values | None  # None: they are not worked out


@dataclass
class Account:
    reading: Reading
    lengths: Mapping[str, int] = field(default_factory=dict)  # of the names in the shape
    named: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # see `_shapes`
    fixed: bool = False  # each of those names was given its length
    framework: str | None = None
    departures: "Sequence[Departure]" = ()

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

    def shape_text(self, key: str, shape: Shape) -> str:
        words = self.named.get(key) or tuple(map(str, shape))
        return f"({words[0]},)" if len(words) == 1 else f"({', '.join(words)})"


def account(text: str, given: Given, choices: Mapping[str, str]) -> Account:
    named_lengths = lengths.standing_in(text, given)
    read = lines.read(text, given, choices, named_lengths)
    if not named_lengths:
        return Account(read)
    shapes = _shapes(read)

    def shapes_at(other: Mapping[str, int], start: int) -> list[Shape]:
        return list(_shapes(lines.read(text, given, choices, other, start)).values())

    named = lengths.named(list(shapes.values()), named_lengths, given, shapes_at)
    return Account(
        read,
        named_lengths,
        dict(zip(shapes, named, strict=True)),
        len(lengths.fixed(given)) == len(named_lengths),
    )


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


def _shapes(read: Reading) -> dict[str, Shape]:
    """Each shape that is printed, under a key for its place."""
    shapes = {f"result {number}": result.shape for number, result in enumerate(_results(read))}
    shapes |= {f"step {n}": shape for n, c in enumerate(read.calls) if (shape := call_shape(c))}
    for name, value in read.operands.items():
        if isinstance(value, Tensor):
            shapes[f"operand {name}"] = value.shape
    return shapes | ({"selection": selected.shape} if (selected := selection(read)) else {})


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
    return results if read.known else [Result(r.name, r.shape, r.dtype, None) for r in results]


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
