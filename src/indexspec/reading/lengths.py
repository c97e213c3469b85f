"""Shapes with names in them, such as B,T,C: lengths that stand in, and the answer in those names.

The line is read at several sets of lengths, on an array that counts from another number each time.
A length of the answer is the first formula that holds at all of them, and `?` if none does.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations, permutations
from math import prod

from indexspec.model.case import Shape
from indexspec.model.errors import InputError
from indexspec.reading import given as givens
from indexspec.reading.given import Given
from indexspec.reading.values import Work

Lengths = Mapping[str, int]
Formula = tuple[str, Callable[[Lengths], int]]

_MOST_NAMES = 8
_MOST_LITERAL = 10**5
# Added to the lengths, times each name's place. Some keep a length divisible, and some do not.
_STRIDES = (1, 2, 3, 5, 12, 24)


def fixed(given: Given) -> dict[str, int]:
    """The names in the shape that `--let` gives a length."""
    lets, lengths = dict(map(givens.split, given.lets)), dict[str, int]()
    for name in (n for n in lets if n in (given.lengths or ())):
        value = givens.value_of(lets[name], lengths, Work({}))
        if type(value) is not int or value < 0:
            raise InputError(f"{name} is a length in --shape, so --let must give it a whole number")
        lengths[name] = value
    return lengths


def standing_in(text: str, given: Given) -> dict[str, int]:
    """A length for each name: unequal, and above the line's numbers so that no bound is cut."""
    names = list(dict.fromkeys(n for n in given.lengths or () if isinstance(n, str)))
    if not names:
        return {}
    if len(names) > _MOST_NAMES:
        raise InputError(f"--shape takes up to {_MOST_NAMES} names")
    written = re.findall(r"(?<![\w.])\d{1,9}(?![\w.])", " ".join([text, *given.lets]))
    least = max([2, *(n for n in map(int, written) if n <= _MOST_LITERAL)])
    chosen = fixed(given)
    first = least // 2 + 1
    return {name: chosen.get(name, 4 * (first + place)) for place, name in enumerate(names)}


def named(
    shapes: Sequence[Shape],
    lengths: Lengths,
    given: Given,
    shapes_at: Callable[[Lengths, int], Sequence[Shape]],
) -> list[tuple[str, ...]]:
    def others(varied: Sequence[str]) -> Iterator[tuple[Lengths, Sequence[Shape]]]:
        for turn, stride in enumerate(_STRIDES if varied else ()):
            steps = {n: stride * (1 + (at + turn) ** 2 % 7) for at, n in enumerate(varied)}
            changed = {name: length + steps.get(name, 0) for name, length in lengths.items()}
            with suppress(InputError):
                if list(map(len, found := shapes_at(changed, stride))) == list(map(len, shapes)):
                    yield changed, found

    # An operand that is written out fits only the lengths that were given.
    for varied in (list(lengths), [name for name in lengths if name not in fixed(given)]):
        if len(trials := [(lengths, shapes), *others(varied)]) > 2 or not varied:
            return [
                tuple(
                    _fitted([(at, found[which][axis]) for at, found in trials], varied)
                    for axis in range(len(shape))
                )
                for which, shape in enumerate(shapes)
            ]
    return [("?",) * len(shape) for shape in shapes]


def _formulas(names: Sequence[str]) -> Iterator[Formula]:
    def formula(text: str, terms: Sequence[tuple[int, Sequence[str]]]) -> Formula:
        return text, lambda at: sum(times * prod(at[n] for n in term) for times, term in terms)

    for count in range(1, len(names) + 1):
        for factors in combinations(names, count):
            for times in (1, 2, 3, 4) if count < 3 else (1,):
                product = "*".join(factors)
                yield formula(f"{times}*{product}" if times > 1 else product, [(times, factors)])
    for a, b in permutations(names, 2):
        yield formula(f"{a}+{b}", [(1, [a]), (1, [b])])
        yield formula(f"{a}-{b}", [(1, [a]), (-1, [b])])
        yield formula(f"{a}*({b}-1)", [(1, [a, b]), (-1, [a])])


def _fitted(seen: Sequence[tuple[Lengths, int]], names: Sequence[str]) -> str:
    if len({length for _, length in seen}) == 1:
        return str(seen[0][1])
    for text, value in _formulas(names):
        if len(offsets := {length - value(at) for at, length in seen}) == 1:
            return _plus(text, offsets.pop())
    for divisor in range(2, 9):
        for name in names:
            for offset in sorted(range(-divisor, divisor), key=abs):
                if all((at[name] + offset) // divisor == length for at, length in seen):
                    return f"({_plus(name, offset)})//{divisor}" if offset else f"{name}//{divisor}"
    for name in names:
        if all(length and not length % at[name] for at, length in seen if at[name]):
            quotients = [(at, length // at[name]) for at, length in seen if at[name]]
            if (factor := _fitted(quotients, [other for other in names if other != name])) != "?":
                return f"{name}*({factor})"
    return "?"


def _plus(text: str, offset: int) -> str:
    return f"{text}{offset:+}" if offset else text
