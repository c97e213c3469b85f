"""The table of a case's properties: each one's name, its values, and the words for them.

Known deviations match on these, a diagnosis is written in them, and coverage is counted in them.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeAlias, get_args

import numpy as np

from indexspec.model import phrases
from indexspec.model.batches import whole
from indexspec.model.case import (
    CONTAINERS,
    COTANGENTS,
    LAYOUTS,
    PLACES,
    SOURCE,
    Array,
    Case,
    Entry,
    Grad,
    Jvp,
    Made,
    Nans,
    Ref,
    Slice,
    Step,
    ViewOf,
    Vmap,
    cotangent_of,
)
from indexspec.model.clauses import clauses
from indexspec.model.contents import contents
from indexspec.model.dtypes import BITS, DTYPES, KINDS, negative_zero, subnormal
from indexspec.model.errors import InputError, unknown
from indexspec.model.keys import ENTRY_KINDS, entry_kind, indices, is_mask, spans, width
from indexspec.model.operations import OPS, Combine, Mode
from indexspec.model.outcome import Permitted
from indexspec.model.own_dimensions import DEFAULT
from indexspec.model.programs import STEP_JOINT

Value: TypeAlias = str | int
Values: TypeAlias = Callable[[Case, Permitted], Collection[Value]]
_RARE_INDICES = [dtype for dtype in DTYPES if dtype not in ("int32", "int64")]
VALUE_KINDS = ("none", "scalar", "list", "array", "alias")
_ROLES = ("x", "index", "value")
_TRANSFORMS = ("none", "grad", "jvp", "vmap", "grad-vmap", "jvp-vmap", "vmap-grad", "vmap-jvp")


def _transform(case: Case) -> str:
    """The outermost first, and each kind once."""
    names = {Grad: "grad", Jvp: "jvp", Vmap: "vmap"}
    outermost_first = (names[type(transform)] for transform in reversed(case.transforms))
    return "-".join(dict.fromkeys(outermost_first)) or "none"


def _listed_steps(case: Case) -> tuple[Step, ...]:
    """A condition on steps never meets a single call, which has conditions of its own."""
    return () if case.is_one_call else case.program.steps


def _key_kinds(case: Case) -> str:
    kinds = ",".join(map(entry_kind, case.key))
    return f"{kinds}," if case.tupled else kinds


def _step_kind(step: Step) -> str:
    return f"{step.op}_" if step.in_place else step.op


def _step_pairs(case: Case) -> list[str]:
    """Each step, after the one that made its x or last wrote to it."""
    pairs, last = [], dict[Ref, str]()
    for number, step in enumerate(_listed_steps(case)):
        if step.x in last:
            pairs.append(f"{last[step.x]},{_step_kind(step)}")
        last[step.x if step.in_place else Made(number)] = _step_kind(step)
    return pairs


def _from_x(case: Case, used: Callable[[Step], Collection[object]]) -> list[str]:
    """For each such operand of a write in place that comes from x, the steps that it comes by."""
    chains = []
    for ref in (source for step in _listed_steps(case) if step.in_place for source in used(step)):
        chain = list[str]()
        while isinstance(ref, Made):
            chain.insert(0, case.program.steps[ref.step].op)
            ref = case.program.steps[ref.step].x
        if ref == SOURCE:
            chains.append(",".join(chain))
    return chains


def _value_kind(value: Array | ViewOf | None) -> str:
    if not isinstance(value, Array):
        return "none" if value is None else "alias"
    return "array" if value.place != "python" else "list" if value.shape else "scalar"


def _axes(case: Case) -> list[int]:
    """A function's axis, or the axes that a key indexes with an integer or an array."""
    if not case.operation.brackets:
        return [] if case.axis is None else [case.axis % max(len(case.x.shape), 1)]
    pairs = zip(case.key, spans(case), strict=True)
    return [span.start for entry, span in pairs if width(entry) and not isinstance(entry, Slice)]


def _after_wide_mask(case: Case) -> list[str]:
    """The entries after a mask of several axes, but for whole slices. A 0-d array is an int."""
    wide = [n for n, e in enumerate(case.key) if entry_kind(e) == "mask" and _rank(e) > 1]
    later = case.key[wide[0] + 1 :] if wide else ()
    return ["int" if _rank(e) == 0 else entry_kind(e) for e in later if e != Slice()]


def _before_array(case: Case) -> list[str]:
    """The entries before the last index array or mask. A 0-d array is an int."""
    last = max([n for n, entry in enumerate(case.key) if _rank(entry) > 0], default=0)
    return ["int" if _rank(entry) == 0 else entry_kind(entry) for entry in case.key[:last]]


def _before_zero_d_mask(case: Case) -> list[str]:
    last = max([n for n, e in enumerate(case.key) if is_mask(e) and not _rank(e)], default=0)
    return list(map(entry_kind, case.key[:last]))


def _rank(entry: Entry) -> int:
    return len(entry.shape) if isinstance(entry, Array) else -1


def _steps(case: Case) -> list[int]:
    return [e.step for e in case.key if isinstance(e, Slice) and isinstance(e.step, int)]


def _bounds(case: Case) -> list[int]:
    slices = [entry for entry in case.key if isinstance(entry, Slice)]
    return [n for each in slices for n in (each.start, each.stop) if isinstance(n, int)]


def _slice_positions(case: Case) -> list[range]:
    """The positions that each slice selects, on a case that is valid."""
    pairs, shape = zip(case.key, spans(case), strict=True), case.x.shape
    with suppress(TypeError, ValueError, IndexError):
        return [range(shape[span.start])[e.python()] for e, span in pairs if isinstance(e, Slice)]
    return []


def _equal_selected(case: Case) -> int:
    """How many axes that a key selects are as long as another, above 1."""
    taken = [span for entry, span in zip(case.key, spans(case), strict=True) if entry != "..."]
    lengths = [n for axis, n in enumerate(case.x.shape) if not any(axis in span for span in taken)]
    lengths += map(len, _slice_positions(case))
    shapes = [
        (int(contents(index).sum()),) if is_mask(index) else index.shape
        for index in indices(case).values()
    ]
    lengths += map(max, zip_longest(*map(reversed, shapes), fillvalue=1))
    longer = [length for length in lengths if length > 1]
    return len(longer) - len(set(longer))


def _as_long_as_batch(case: Case) -> int:
    batches = {vmap.members for vmap in case.vmaps} - {1}
    return sum(length in batches for index in indices(case).values() for length in index.shape)


def _written_integer(case: Case) -> list[int]:
    if isinstance(case.value, Array) and _value_kind(case.value) == "scalar":
        return [int(contents(case.value))] if KINDS[case.value.dtype] in "iu" else []
    return []


def with_nans(case: Case) -> list[str]:
    return [
        role
        for role, array in case.arrays()
        if isinstance(array.values, Nans)
        or (isinstance(array.values, tuple) and "nan" in str(array.values))
    ]


def _holding(case: Case, odd: Callable[[Any], Any]) -> list[str]:
    """The roles of the operands that hold an `odd` number. No recipe makes one."""
    return [
        role
        for role, array in case.arrays()
        if isinstance(array.values, tuple) and odd(contents(array)).any()
    ]


def _index_extremes(case: Case) -> list[int]:
    arrays = [e for e in case.key if isinstance(e, Array) and e.size and KINDS[e.dtype] in "iu"]
    return [int(end) for values in map(contents, arrays) for end in (values.min(), values.max())]


def _true_entries(case: Case) -> list[str]:
    masks = [contents(index) for index in indices(case).values() if is_mask(index) and index.size]
    return ["all" if mask.all() else "some" if mask.any() else "none" for mask in masks]


def _repeated(case: Case) -> list[int]:
    """How many of each index array's first entries repeat an earlier one."""
    firsts = [contents(index).flat[:64] for index in indices(case).values() if not is_mask(index)]
    return [len(first) - len(set(first.tolist())) for first in firsts]


def _values_in_target(case: Case) -> list[int]:
    if not isinstance(case.value, Array):
        return []
    value, x = (contents(whole(operand, case)) for operand in (case.value, case.x))
    if value.dtype != x.dtype and not BITS.keys().isdisjoint((case.value.dtype, case.x.dtype)):
        with np.errstate(invalid="ignore"):
            value, x = value.astype(complex), x.astype(complex)
    return [int(np.isin(value, x).sum())]


def _first_lengths(case: Case) -> list[int]:
    return [entry.shape[0] for entry in case.key if isinstance(entry, Array) and entry.shape]


@dataclass(frozen=True)
class Property:
    """A case has one value of a property for each operand or entry that the property is about."""

    values: Values
    names: Collection[str] | None = None  # the closed set, if there is one
    numeric: bool = False
    # What coverage counts a value as. None, or a band of None: it is not counted.
    band: Callable[[Any], object] | None = None
    phrase: phrases.Phrase | None = None  # for a diagnosis that varies it


def _number(values: Values, band: Callable[[int], object] | None = None) -> Property:
    return Property(values, numeric=True, band=band)


def _size_band(size: int) -> str | None:
    return next((f">{limit}" for limit in (65536, 4096, 256) if size > limit), None)


def _step_band(step: int) -> object:
    return "negative" if step < 0 else min(step, 3) if step > 1 else None


def _unless(*usual: str) -> Callable[[str], str | None]:
    return lambda value: None if value in usual else value


def _sign(number: int) -> str | None:
    return "negative" if number < 0 else None


def _operand_properties(role: str, most_rank: int) -> dict[str, Property]:
    def each(read: Callable[[Array], Value]) -> Values:
        return lambda case, _: [read(array) for name, array in case.arrays() if name == role]

    prefix = "" if role == "x" else f"{role}_"
    dtype_band: Callable[[str], object] | None
    dtype_band = None if role == "value" else _unless(*_RARE_INDICES) if prefix else str
    place = Property(each(lambda a: a.place), PLACES, phrase=phrases.places)
    return {
        f"{prefix}dtype": Property(
            each(lambda a: a.dtype), DTYPES, False, dtype_band, phrases.dtypes
        ),
        f"{prefix}rank": _number(each(lambda a: len(a.shape)), lambda n: min(n, most_rank) or None),
        f"{prefix}size": _number(each(lambda a: a.size), None if prefix else _size_band),
        f"{prefix}layout": Property(each(lambda a: a.layout), LAYOUTS, False, str, phrases.layouts),
        **({f"{prefix}place": place} if prefix else {}),
    }


PROPERTIES: dict[str, Property] = {
    "op": Property(lambda case, _: [case.op], OPS),
    "spelling": Property(lambda case, _: [(case.spelling or "").lower()], phrase=phrases.spellings),
    "combine": Property(
        lambda case, _: [case.combine],
        get_args(Combine),
        band=_unless("replace"),
        phrase=phrases.reductions,
    ),
    "mode": Property(lambda case, _: [case.mode or "none"], ("none", *get_args(Mode))),
    "grad": Property(lambda case, _: [case.grad or "none"], ("none", "x", "value")),
    "include_self": Property(lambda case, _: [str(case.include_self).lower()], ("true", "false")),
    "transform": Property(lambda case, _: [_transform(case)], _TRANSFORMS),
    "cotangent": Property(
        lambda case, _: [cotangent_of(case)], COTANGENTS, phrase=phrases.cotangents
    ),
    "mapped": Property(
        lambda case, _: [role for role, array in case.arrays() if array.batch], _ROLES
    ),
    "vmaps": _number(lambda case, _: [len(case.vmaps)]),
    "batch_axis": _number(
        lambda case, _: [n for _, a in case.arrays() for n in a.batch if n is not None]
    ),
    "steps": Property(lambda case, _: [",".join(map(_step_kind, _listed_steps(case)))]),
    "any_step": Property(lambda case, _: list(map(_step_kind, _listed_steps(case)))),
    "step_pair": Property(lambda case, _: _step_pairs(case)),
    "written_from": Property(lambda case, _: _from_x(case, lambda write: [write.value])),
    "indexed_from": Property(lambda case, _: _from_x(case, lambda write: write.key)),
    "step_spelling": Property(lambda case, _: (case.spelling or "").lower().split(STEP_JOINT)),
    "container": Property(
        lambda case, _: [array.container for _, array in case.arrays()],
        CONTAINERS,
        phrase=phrases.containers,
    ),
    "setting": Property(
        lambda case, _: [f"{n}={v}".replace(" ", "") for n, v in case.flat.settings]
    ),
    "scalar_type": Property(
        lambda case, _: list(case.scalars.values()), (*DTYPES, "index"), phrase=phrases.scalars
    ),
    "bound_dtype": Property(
        lambda case, _: [e.dtype for e in case.key if isinstance(e, Slice) and e.dtype],
        DTYPES,
        phrase=phrases.bounds,
    ),
    "place": Property(lambda case, _: [case.x.place], PLACES, phrase=phrases.places),
    **_operand_properties("x", 5),
    "length": _number(lambda case, _: case.x.shape, {1: 1}.get),
    "equal_lengths": _number(
        lambda c, _: [len(c.x.shape) - len(set(c.x.shape))], lambda n: n > 0 or None
    ),
    "axis": _number(lambda case, _: _axes(case), lambda axis: min(axis, 2)),
    "entry": Property(
        lambda case, _: list(map(entry_kind, case.key)),
        ENTRY_KINDS,
        band=_unless("slice", "array", "mask", "alias"),
    ),
    "entries": _number(lambda case, _: [len(case.key)]),
    "key": Property(lambda case, _: [_key_kinds(case)]),
    "after_wide_mask": Property(lambda case, _: _after_wide_mask(case), ENTRY_KINDS),
    "before_array": Property(lambda case, _: _before_array(case), ENTRY_KINDS),
    "before_zero_d_mask": Property(lambda case, _: _before_zero_d_mask(case), ENTRY_KINDS),
    "integer": _number(lambda case, _: [e for e in case.key if isinstance(e, int)], _sign),
    "step": _number(lambda case, _: _steps(case), _step_band),
    "bound": _number(lambda case, _: _bounds(case)),
    "backward_start": _number(
        lambda case, _: [chosen.start for chosen in _slice_positions(case) if chosen.step < 0]
    ),
    "index_like_batch": _number(lambda case, _: [_as_long_as_batch(case)]),
    "equal_selected": _number(lambda case, _: [_equal_selected(case)]),
    "depth": _number(lambda case, _: case.sizes if case.operation.labels else ()),
    "arrays": _number(lambda case, _: [sum(isinstance(e, Array) for e in case.key)]),
    **_operand_properties("index", 3),
    "index_value": _number(lambda case, _: _index_extremes(case), _sign),
    "true_entries": Property(
        lambda case, _: _true_entries(case), ("none", "some", "all"), band=str
    ),
    "repeated": _number(lambda case, _: _repeated(case), lambda count: count > 0 or None),
    "index_length": _number(lambda case, _: _first_lengths(case)),
    "value": Property(
        lambda case, _: [_value_kind(case.value)], VALUE_KINDS, band={"scalar": "scalar"}.get
    ),
    **_operand_properties("value", 2),
    "values_in_target": _number(lambda case, _: _values_in_target(case)),
    "nans": Property(lambda case, _: with_nans(case), _ROLES),
    "subnormals": Property(lambda case, _: _holding(case, subnormal), _ROLES),
    "negative_zeros": Property(lambda case, _: _holding(case, negative_zero), _ROLES),
    "scalar": _number(lambda case, _: _written_integer(case)),
    "result_size": _number(lambda _, answer: [r.size for r in answer.results[:1]]),
    "growth": _number(lambda case, answer: [r.size - case.x.size for r in answer.results[:1]]),
    "selected_rank": _number(lambda _, answer: [len(answer.origins)]),
    "any_clause": Property(lambda _, answer: answer.clauses, clauses()),
}

# Each dimension of a backend's own is a property too, as in level_chunks.
LEVEL_PREFIX = "level_"


def property_named(name: str) -> Property:
    if found := PROPERTIES.get("any_clause" if name == "clauses" else name):
        return found
    if not name.startswith(LEVEL_PREFIX):
        raise InputError(unknown("property", name, [*PROPERTIES, "clauses"]))
    dimension = name.removeprefix(LEVEL_PREFIX)
    return Property(
        lambda case, _: [dict(case.levels).get(dimension, DEFAULT)], phrase=phrases.levels
    )


def level_traits(case: Case) -> list[tuple[str, str]]:
    """Each (property, value) of the levels that are not the default."""
    return [(LEVEL_PREFIX + name, level) for name, level in case.levels]


def traits(case: Case, answer: Permitted) -> frozenset[tuple[str, Value]]:
    """Every (property, value) that a case has."""
    return frozenset(
        (name, value) for name, p in PROPERTIES.items() for value in p.values(case, answer)
    ).union(level_traits(case))
