"""An integer that also knows its formula in the names of a shape. Each name is 1 or more."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from itertools import product
from math import ceil, prod
from operator import and_
from typing import Any, TypeAlias

UNKNOWN = "?"
_MOST_TERMS = 16
_LONGEST = 200


@dataclass(frozen=True, order=True)
class _Factor:
    """A name, or a quotient, minimum or maximum, with what is known to bound it."""

    place: int  # among the names, in whose order factors are written
    text: str
    low: "Terms | None" = field(compare=False)
    high: "Terms | None" = field(default=None, compare=False)


# Each product of factors, with its coefficient. Only bounds have fractions.
Terms: TypeAlias = Mapping[tuple[_Factor, ...], int | Fraction]


class Length(int):
    terms: Terms | None  # None: no formula is known, as where it depends on the data

    def __new__(cls, value: int, terms: Terms | None = None) -> "Length":
        length = super().__new__(cls, value)
        length.terms = terms
        return length

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, int):
            return NotImplemented
        a, b = _terms(self), _terms(other)
        return _length(int(self) + int(other), None if a is None or b is None else _sum(a, b))

    def __mul__(self, other: Any) -> Any:
        if not isinstance(other, int):
            return NotImplemented
        a, b = _terms(self), _terms(other)
        return _length(int(self) * int(other), None if a is None or b is None else _product(a, b))

    def __floordiv__(self, other: Any) -> Any:
        if not isinstance(other, int):
            return NotImplemented
        return _length(int(self) // int(other), _quotient(self, other))

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


def named(name: str, place: int, value: int) -> Length:
    return Length(value, {(_Factor(place, name, {(): 1}),): 1})


def text(length: int) -> str:
    if (terms := _terms(length)) is None:
        return UNKNOWN
    common = reduce(and_, map(Counter, terms)) if len(terms) > 1 else None
    if common:
        rest = {tuple((Counter(factors) - common).elements()): n for factors, n in terms.items()}
        return f"{_times(list(common.elements()))}*({text(Length(0, rest))})"
    written = ""
    for factors in sorted(terms, key=lambda each: (terms[each] < 0, -len(each), each)):
        times = terms[factors]
        parts = [factor.text for factor in factors]
        if abs(times) != 1 or not parts:
            parts.insert(0, str(abs(times)))
        if len(parts) > 1 or (times < 0 and not written):
            parts = [f"({part})" if "//" in part else part for part in parts]
        written += ("-" if times < 0 else "+") + "*".join(parts)
    return written.removeprefix("+") or "0"


def _times(factors: list[_Factor]) -> str:
    return "*".join(f"({each.text})" if "//" in each.text else each.text for each in factors)


def is_at_least(length: int, bound: int) -> bool:
    """Whether that is sure, whatever the names stand for."""
    lowest = _lowest(_terms(length - bound))
    return lowest is not None and lowest >= 0


def least(a: int, b: int) -> int:
    if is_at_least(a, b) or is_at_least(b, a):
        return b if is_at_least(a, b) else a
    lows = [low for each in (a, b) if (low := _lowest(_terms(each))) is not None]
    return _either("min", min(int(a), int(b)), a, b, min(lows) if len(lows) == 2 else None)


def greatest(a: int, b: int) -> int:
    if is_at_least(a, b) or is_at_least(b, a):
        return a if is_at_least(a, b) else b
    lows = [low for each in (a, b) if (low := _lowest(_terms(each))) is not None]
    return _either("max", max(int(a), int(b)), a, b, max(lows, default=None))


def _either(function: str, value: int, a: int, b: int, low: int | None) -> int:
    if UNKNOWN in (text(a), text(b)):
        return Length(value)
    written = f"{function}({text(a)},{text(b)})"
    return _length(value, {(_Factor(_LONGEST, written, None if low is None else {(): low}),): 1})


def _terms(length: int) -> Terms | None:
    if isinstance(length, Length):
        return length.terms
    return {(): length} if length else {}


def _length(value: int, terms: Terms | None) -> int:
    if terms is not None and not any(terms):
        return value
    length = Length(value, terms)
    is_long = terms and (len(terms) > _MOST_TERMS or len(text(length)) > _LONGEST)
    return Length(value) if is_long else length


def _sum(*each: Terms) -> Terms:
    total: Counter[Any] = Counter()
    for terms in each:
        total.update(terms)
    return {factors: times for factors, times in total.items() if times}


def _product(a: Terms, b: Terms) -> Terms:
    return _sum(*({tuple(sorted(f + g)): a[f] * b[g]} for f, g in product(a, b)))


def _quotient(length: Length, divisor: int) -> Terms | None:
    above, below = length.terms, _terms(divisor)
    if above is None or below is None:
        return None
    if len(below) == 1:
        ((common, times),) = below.items()
        if all(Counter(common) <= Counter(factors) for factors in above):
            above = {tuple((Counter(f) - Counter(common)).elements()): n for f, n in above.items()}
            if all(n % times == 0 for n in above.values()):
                return {factors: n // times for factors, n in above.items()}
            length, divisor = Length(0, above), int(times)
    if not is_at_least(divisor, 1):
        return None
    top, bottom = (text(n) if text(n).isalnum() else f"({text(n)})" for n in (length, divisor))
    low: Terms | None = {(): 0} if is_at_least(length, 0) else None
    high = None
    if not isinstance(divisor, Length):
        high = _product(above, {(): Fraction(1, divisor)})
        low = _sum(high, {(): Fraction(1 - divisor, divisor)})
    return {(_Factor(_LONGEST, f"{top}//{bottom}", low, high),): 1}


def _lowest(terms: Terms | None) -> int | None:
    """A number that the formula is never below, if one can be told."""
    if terms is None:
        return None
    for factors, times in terms.items():
        if len(factors) == 1 and factors[0].place == _LONGEST:
            if (bound := factors[0].low if times > 0 else factors[0].high) is None:
                return None
            return _lowest(_sum(terms, {factors: -times}, _product(bound, {(): times})))
    total: int | Fraction = 0
    for factors, times in terms.items():
        lows = [_lowest(factor.low) for factor in factors]
        if factors and (times < 0 or any(low is None or low < 0 for low in lows)):
            return None
        total += times * prod(low or 0 for low in lows)
    return ceil(total)
