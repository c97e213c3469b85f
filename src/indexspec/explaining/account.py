"""An Account: a line that has been read, with all that is told of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING

from indexspec.lines import Given, Reading, lengths, reading
from indexspec.lines.explanation import BUILT
from indexspec.lines.values import Tensor, Work
from indexspec.model import notation
from indexspec.model.case import Case, Shape
from indexspec.model.clauses import CHOICES
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.outcome import Permitted
from indexspec.model.programs import finals, judged_refs

if TYPE_CHECKING:
    from indexspec.explaining.deviations import Departure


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
        answers = [*(call.told.answer for call in self.reading.calls), self.reading.told.answer]
        return tuple(dict.fromkeys(clause_id for answer in answers for clause_id in answer.clauses))

    @property
    def taken(self) -> dict[str, str]:
        return {c: self.reading.choices.get(c, CHOICES[c][0]) for c in self.clauses if c in CHOICES}

    @property
    def axes(self) -> list[tuple[int, str]]:
        """The length and the origin of each axis that the case selects."""
        selected = self.reading.told.selection
        return list(zip(selected.shape, selected.origins, strict=True)) if selected else []

    @property
    def results(self) -> list[Result]:
        return _results(self.reading)

    def shape_text(self, key: str, shape: Shape) -> str:
        words = self.named.get(key) or tuple(map(str, shape))
        return f"({words[0]},)" if len(words) == 1 else f"({', '.join(words)})"


def account(text: str, given: Given, choices: Mapping[str, str]) -> Account:
    named_lengths = lengths.standing_in(text, given)
    read = reading.read(text, given, choices, named_lengths)
    if not named_lengths:
        return Account(read)
    shapes = _shapes(read)

    def shapes_at(other: Mapping[str, int], start: int) -> list[Shape]:
        return list(_shapes(reading.read(text, given, choices, other, start)).values())

    named = lengths.named(list(shapes.values()), named_lengths, given, shapes_at)
    return Account(
        read,
        named_lengths,
        dict(zip(shapes, named, strict=True)),
        len(lengths.fixed(given)) == len(named_lengths),
    )


def _shapes(read: Reading) -> dict[str, Shape]:
    """Each shape that is printed, under a key for its place."""
    shapes = {f"result {number}": result.shape for number, result in enumerate(_results(read))}
    shapes |= {f"step {n}": c.told.shape for n, c in enumerate(read.calls) if c.told.shape}
    shapes |= {f"operand {n}": v.shape for n, v in read.operands.items() if isinstance(v, Tensor)}
    shapes["x"] = read.held_case.x.shape
    return shapes | ({"selection": read.told.selection.shape} if read.told.selection else {})


def _results(read: Reading) -> list[Result]:
    """What the whole line gives. None of a line that is refused, or undefined."""
    case, told = read.held_case, read.told
    if told.shape is None:
        return []
    if rest := [item for item in read.rest if isinstance(item, Tensor | int | float | complex)]:
        return [_of_tensor(f"item {n}", Work({}).tensor(item)) for n, item in enumerate(rest)]
    dtype = case.x.dtype if told.values is None else dtype_name(told.values.dtype)
    first = Result("", told.shape, dtype, told.values if read.known else None)
    return (
        [first]
        if read.line or case.is_one_call or case.derivative
        else list(outputs(case, told.answer))
    )


def _of_tensor(name: str, tensor: Tensor) -> Result:
    small = tensor.known and prod(tensor.shape) <= BUILT
    return Result(name, tensor.shape, tensor.array.dtype, tensor.values if small else None)


def outputs(case: Case, answer: Permitted) -> Iterator[Result]:
    """A program's outputs, and then x as it is afterwards, if that is none of them."""
    for ref, values in dict(zip(judged_refs(case), answer.expected, strict=False)).items():
        yield Result(notation.ref_name(case, ref), values.shape, dtype_name(values.dtype), values)


def sharing(case: Case, pairs: Sequence[tuple[int, int, bool]]) -> list[tuple[str, str, bool]]:
    """Whether each output of a program shares memory with another, or with x."""
    names, count = (
        [notation.ref_name(case, ref) for ref in finals(case.program)],
        len(case.program.outputs),
    )
    by_pair = {
        frozenset((names[a], names[b])): (names[a], names[b], shares)
        for a, b, shares in reversed(pairs)
        if a < count and (b <= count or shares) and names[a] != names[b]
    }
    return list(by_pair.values())[::-1]
