"""Named properties of a case, and conditions on them.

Known deviations match on these, and a diagnosis is written in them.
"""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias, get_args

from indexspec.model.case import (
    LAYOUTS,
    OPS,
    PLACES,
    Alias,
    Array,
    Case,
    Combine,
    Entry,
    Mode,
    Nans,
    Slice,
)
from indexspec.model.contents import contents
from indexspec.model.dtypes import DTYPES, KINDS, subnormal
from indexspec.model.errors import InputError, unknown
from indexspec.model.outcome import Permitted
from indexspec.model.own_dimensions import DEFAULT

Value: TypeAlias = str | int
# As written in a file: a value, a comparison such as ">=2", or a list of which any one will do.
Wanted: TypeAlias = str | int | tuple[str | int, ...]
Test: TypeAlias = Callable[[Case, Permitted], bool]

ENTRY_KINDS = ("int", "slice", "ellipsis", "newaxis", "array", "mask", "alias")
VALUE_KINDS = ("none", "scalar", "list", "array", "alias")


def entry_kind(entry: Entry) -> str:
    match entry:
        case Array():
            return "mask" if entry.dtype == "bool" else "array"
        case Slice():
            return "slice"
        case Alias():
            return "alias"
        case int():
            return "int"
    return "newaxis" if entry is None else "ellipsis"


def _value_kind(value: Array | Alias | None) -> str:
    if not isinstance(value, Array):
        return "none" if value is None else "alias"
    return "array" if value.place != "python" else "list" if value.shape else "scalar"


def _axes(case: Case) -> list[int]:
    """A function's axis, or the axes that a key indexes with an integer or an array."""
    rank = len(case.x.shape)
    if case.op not in ("getitem", "setitem"):
        return [] if case.axis is None else [case.axis % max(rank, 1)]
    widths = [
        len(e.shape) if isinstance(e, Array) and e.dtype == "bool" else int(e not in (None, "..."))
        for e in case.key
    ]
    axes, axis = [], 0
    for entry, width in zip(case.key, widths, strict=True):
        if width and not isinstance(entry, Slice):
            axes.append(axis)
        axis += rank - sum(widths) if entry == "..." else width
    return axes


def _after_wide_mask(case: Case) -> list[str]:
    """The entries after a mask of several axes, but for whole slices. A 0-d array is an int."""
    wide = [n for n, e in enumerate(case.key) if entry_kind(e) == "mask" and _rank(e) > 1]
    later = case.key[wide[0] + 1 :] if wide else ()
    return ["int" if _rank(e) == 0 else entry_kind(e) for e in later if e != Slice()]


def _before_array(case: Case) -> list[str]:
    """The entries before the last index array or mask. A 0-d array is an int."""
    last = max([n for n, entry in enumerate(case.key) if _rank(entry) > 0], default=0)
    return ["int" if _rank(entry) == 0 else entry_kind(entry) for entry in case.key[:last]]


def _rank(entry: Entry) -> int:
    return len(entry.shape) if isinstance(entry, Array) else -1


def _steps(case: Case) -> list[int]:
    return [e.step for e in case.key if isinstance(e, Slice) and isinstance(e.step, int)]


def _written_integer(case: Case) -> list[int]:
    if isinstance(case.value, Array) and _value_kind(case.value) == "scalar":
        return [int(contents(case.value))] if KINDS[case.value.dtype] in "iu" else []
    return []


def _with_nans(case: Case) -> list[str]:
    return [
        role
        for role, array in case.arrays()
        if isinstance(array.values, Nans)
        or (isinstance(array.values, tuple) and "nan" in str(array.values))
    ]


def _with_subnormals(case: Case) -> list[str]:
    """No recipe makes one, so only written-out values are looked at."""
    return [
        role
        for role, array in case.arrays()
        if isinstance(array.values, tuple) and subnormal(contents(array)).any()
    ]


def _index_extremes(case: Case) -> list[int]:
    arrays = [e for e in case.key if isinstance(e, Array) and e.size and KINDS[e.dtype] in "iu"]
    return [int(end) for values in map(contents, arrays) for end in (values.min(), values.max())]


def _first_lengths(case: Case) -> list[int]:
    return [entry.shape[0] for entry in case.key if isinstance(entry, Array) and entry.shape]


@dataclass(frozen=True)
class Property:
    """A case has one value of a property for each operand or entry that the property is about."""

    values: Callable[[Case, Permitted], Collection[Value]]
    names: Collection[str] | None = None  # the closed set, if there is one
    numeric: bool = False


def _operand_properties(role: str) -> dict[str, Property]:
    def each(read: Callable[[Array], Value]) -> Callable[[Case, Permitted], list[Value]]:
        return lambda case, _: [read(array) for own, array in case.arrays() if own == role]

    prefix = "" if role == "x" else f"{role}_"
    return {
        f"{prefix}dtype": Property(each(lambda a: a.dtype), DTYPES),
        f"{prefix}rank": Property(each(lambda a: len(a.shape)), numeric=True),
        f"{prefix}size": Property(each(lambda a: a.size), numeric=True),
        f"{prefix}layout": Property(each(lambda a: a.layout), LAYOUTS),
        **({f"{prefix}place": Property(each(lambda a: a.place), PLACES)} if prefix else {}),
    }


PROPERTIES: dict[str, Property] = {
    "op": Property(lambda case, _: [case.op], OPS),
    "spelling": Property(lambda case, _: [(case.spelling or "").lower()]),
    "combine": Property(lambda case, _: [case.combine], get_args(Combine)),
    "mode": Property(lambda case, _: [case.mode or "none"], ("none", *get_args(Mode))),
    "grad": Property(lambda case, _: [case.grad or "none"], ("none", "x", "value")),
    **_operand_properties("x"),
    "length": Property(lambda case, _: case.x.shape, numeric=True),
    "axis": Property(lambda case, _: _axes(case), numeric=True),
    "entry": Property(lambda case, _: [entry_kind(e) for e in case.key], ENTRY_KINDS),
    "entries": Property(lambda case, _: [len(case.key)], numeric=True),
    "key": Property(lambda case, _: [",".join(map(entry_kind, case.key)) + "," * case.tupled]),
    "after_wide_mask": Property(lambda case, _: _after_wide_mask(case), ENTRY_KINDS),
    "before_array": Property(lambda case, _: _before_array(case), ENTRY_KINDS),
    "integer": Property(lambda case, _: [e for e in case.key if isinstance(e, int)], numeric=True),
    "step": Property(lambda case, _: _steps(case), numeric=True),
    "depth": Property(lambda case, _: case.sizes if case.op != "tile" else (), numeric=True),
    "arrays": Property(lambda case, _: [sum(isinstance(e, Array) for e in case.key)], numeric=True),
    **_operand_properties("index"),
    "index_value": Property(lambda case, _: _index_extremes(case), numeric=True),
    "index_length": Property(lambda case, _: _first_lengths(case), numeric=True),
    "value": Property(lambda case, _: [_value_kind(case.value)], VALUE_KINDS),
    **_operand_properties("value"),
    "nans": Property(lambda case, _: _with_nans(case), ("x", "index", "value")),
    "subnormals": Property(lambda case, _: _with_subnormals(case), ("x", "index", "value")),
    "scalar": Property(lambda case, _: _written_integer(case), numeric=True),
    "result_size": Property(lambda _, answer: [r.size for r in answer.results[:1]], numeric=True),
    "selected_rank": Property(lambda _, answer: [len(answer.origins)], numeric=True),
    "any_clause": Property(lambda _, answer: answer.clauses),
}

# Each dimension of a backend's own is a property too, as in level_chunks.
LEVEL_PREFIX = "level_"


def _property(name: str) -> Property:
    if name in PROPERTIES:
        return PROPERTIES[name]
    if not name.startswith(LEVEL_PREFIX):
        raise InputError(unknown("property", name, [*PROPERTIES, "clauses"]))
    dimension = name.removeprefix(LEVEL_PREFIX)
    return Property(lambda case, _: [dict(case.levels).get(dimension, DEFAULT)])


def level_traits(case: Case) -> list[tuple[str, str]]:
    """Each (property, value) of the levels that are not the default."""
    return [(LEVEL_PREFIX + name, level) for name, level in case.levels]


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


def condition(wanted: Mapping[str, Wanted], clause_ids: Collection[str]) -> Test:
    """A test that every named property has a wanted value, and that all `clauses` apply."""
    tests = [_test(property_name(name), value, clause_ids) for name, value in wanted.items()]

    def holds(case: Case, answer: Permitted) -> bool:
        for test in tests:  # noqa: SIM110 - a generator here costs a tenth of the gate's time
            if not test(case, answer):
                return False
        return True

    return holds


def _test(name: str, wanted: Wanted, clause_ids: Collection[str]) -> Test:
    tested = _property("any_clause" if name == "clauses" else name)
    words = wanted_words(wanted)
    if not words:
        raise InputError(f"{name} lists no value")
    names = clause_ids if name in ("clauses", "any_clause") else tested.names
    for word in words:
        if names is not None and word not in names:
            raise InputError(unknown("clause" if "clause" in name else name, word, names))
    allowed = frozenset(words)
    if name == "clauses":
        return lambda _, answer: allowed.issubset(answer.clauses)
    values = tested.values
    if not tested.numeric:
        return lambda case, answer: not allowed.isdisjoint(values(case, answer))
    ranges = [_range(name, word) for word in words]
    return lambda case, answer: any(
        inside(int(value)) for value in values(case, answer) for inside in ranges
    )


def _range(name: str, text: str) -> Callable[[int], bool]:
    bounds = []
    for part in text.split(","):
        if not (found := _COMPARISON.fullmatch(part.strip())):
            raise InputError(f'{name} takes a number or a range such as ">=2,<8", not {text!r}')
        bounds.append((_OPERATORS.get(found[1], operator.eq), int(found[2])))
    return lambda value: all(compare(value, bound) for compare, bound in bounds)


def traits(case: Case, answer: Permitted) -> frozenset[tuple[str, Value]]:
    """Every (property, value) that a case has."""
    return frozenset(
        (name, value) for name, p in PROPERTIES.items() for value in p.values(case, answer)
    ).union(level_traits(case))
