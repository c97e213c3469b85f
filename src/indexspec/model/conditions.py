"""Conditions on the properties of a case, as known deviations and diagnoses state them."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from indexspec.model.case import Case
from indexspec.model.errors import InputError, unknown
from indexspec.model.outcome import Permitted
from indexspec.model.properties import property_named

# As written in a file: a value, a comparison such as ">=2", or a list of which any one will do.
Wanted: TypeAlias = str | int | tuple[str | int, ...]
Test: TypeAlias = Callable[[Case, Permitted], bool]


def property_name(given: str) -> str:
    return given.strip().lower().replace("-", "_")


def wanted_words(wanted: Wanted) -> list[str]:
    return [str(w).strip().lower() for w in (wanted if isinstance(wanted, tuple) else [wanted])]


_COMPARISON = re.compile(r"(<=|>=|<|>|==|!=|)\s*(-?\d{1,30})")
_OPERATORS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}


def condition(wanted: Mapping[str, Wanted]) -> Test:
    """A test that every named property has a wanted value, and that all `clauses` apply."""
    tests = [_test(property_name(name), value) for name, value in wanted.items()]

    def holds(case: Case, answer: Permitted) -> bool:
        for test in tests:  # noqa: SIM110 - a generator here costs a tenth of the gate's time
            if not test(case, answer):
                return False
        return True

    return holds


def _test(name: str, wanted: Wanted) -> Test:
    accepts, values = accepting(name, wanted), property_named(name).values
    if name == "clauses":
        allowed = frozenset(wanted_words(wanted))
        return lambda _, answer: allowed.issubset(answer.clauses)
    return lambda case, answer: any(map(accepts, values(case, answer)))


def accepting(name: str, wanted: Wanted) -> Callable[[Any], bool]:
    """A test of one value of the property."""
    tested, words = property_named(name), wanted_words(wanted)
    if not words:
        raise InputError(f"{name} lists no value")
    for word in words:
        if tested.names is not None and word not in tested.names:
            raise InputError(unknown("clause" if "clause" in name else name, word, tested.names))
    if not tested.numeric:
        return frozenset(words).__contains__
    ranges = [_range(name, word) for word in words]
    return lambda value: any(inside(value) for inside in ranges)


def _range(name: str, text: str) -> Callable[[int], bool]:
    bounds = []
    for part in text.split(","):
        if not (found := _COMPARISON.fullmatch(part.strip())):
            raise InputError(f'{name} takes a number or a range such as ">=2,<8", not {text!r}')
        bounds.append((_OPERATORS.get(found[1], operator.eq), int(found[2])))
    return lambda value: all(compare(value, bound) for compare, bound in bounds)
