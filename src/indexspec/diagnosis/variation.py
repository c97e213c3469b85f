"""Changing one thing at a time about a minimal case, to learn what its failure needs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from indexspec.diagnosis import geometry, phrases
from indexspec.diagnosis import operands as op
from indexspec.diagnosis.probes import Probe
from indexspec.diagnosis.simpler import PASSES, made, simpler_cases
from indexspec.diagnosis.sites import CallSite, call_sites
from indexspec.diagnosis.study import Study
from indexspec.judging.blame import most_specific
from indexspec.model.batches import whole
from indexspec.model.case import (
    CONTAINERS,
    COTANGENTS,
    LAYOUTS,
    PLACES,
    Array,
    Case,
    Count,
    Grad,
    Jvp,
    Layout,
    Place,
    Slice,
    ViewOf,
)
from indexspec.model.dtypes import DTYPES, KINDS, DType
from indexspec.model.keys import (
    VALUE,
    WHOLE,
    Slot,
    X,
    indexed_axis,
    indexed_length,
    indices,
    is_mask,
    operands,
    with_operand,
)
from indexspec.model.layout import view_of
from indexspec.model.operations import REDUCTIONS
from indexspec.model.outcome import Permitted
from indexspec.model.own_dimensions import at_levels, level_of
from indexspec.model.phrases import spellings
from indexspec.model.properties import LEVEL_PREFIX, PROPERTIES
from indexspec.reading import notation

_LONG_AXIS = 5
_FAR = 100


def vary(study: Study) -> None:
    _steps(study)
    for name in study.prober.session.dimensions:
        _level(study, name)
    _dtype(study)
    _rank_and_axis(study)
    _lengths(study)
    for slot, array in operands(study.case).items():
        _operand(study, slot, array)
    _contents(study)
    _value(study)
    _roomier(study)
    _options(study)
    _mapping(study)
    _features(study)
    _numbers(study)
    _spellings(study)


def _property(study: Study, name: str) -> str:
    (value,) = PROPERTIES[name].values(study.case, Permitted(()))
    return str(value)


def _steps(study: Study) -> None:
    """Shrinking has tried to do without each step and each view. A single call lists no steps."""
    case, kinds = study.case, _property(study, "steps")
    if not kinds:
        return
    study.conditions["steps"] = kinds
    study.factors.add("steps", [kinds])
    if (count := len(case.program.steps)) > 1:
        alone = [study.prober.run(site.call) for site in call_sites(case) if site.step is not None]
        passes = alone and all(probes and all(p.passed for p in probes) for probes in alone)
        study.note(f"these {count} steps together", "each call alone" if passes else "")
    if any(isinstance(given, ViewOf) for given in case.program.inputs):
        study.note("an input that is a view of another", "", "view")
        study.conditions["value" if isinstance(case.value, ViewOf) else "entry"] = "alias"


def _level(study: Study, name: str) -> None:
    case, dimensions = study.case, study.prober.session.dimensions
    failing, passing = study.sort(
        level_of(case, name, dimensions),
        dimensions[name],
        lambda level: [at_levels(case, {name: level}, dimensions)],
    )
    if passing:
        study.choice(LEVEL_PREFIX + name, failing, passing, name)


def _dtype(study: Study) -> None:
    case, held = study.on_x.call, study.prober.session.description.dtypes
    names = [dtype for dtype in DTYPES if dtype in held or dtype == case.x.dtype]
    failing, passing = study.sort(
        case.x.dtype, names, lambda dtype: study.on_x.cases(op.retyped(case, dtype))
    )
    # Two wrong answers coincide too easily in bool for its passing alone to mean much.
    if passing and passing != ["bool"]:
        study.choice("dtype", failing, passing, "x")


def _changed(study: Study, slot: Slot, array: Array, **fields: object) -> Iterator[Case]:
    """The case with this operand changed. Indices change as one, as conditions see them."""
    result = study.case
    for other_slot, other in (
        indices(result) if slot in indices(result) else {slot: array}
    ).items():
        if is_mask(other) == is_mask(array):
            result = with_operand(result, other_slot, replace(other, **fields))
    yield result


def _layout(study: Study, slot: Slot, array: Array) -> None:
    if array.place == "python":
        return
    shape = whole(array, study.case).shape
    plain = view_of(shape, "contiguous")
    layouts: list[Layout] = [
        name
        for name in LAYOUTS
        if name in ("contiguous", array.layout) or view_of(shape, name) != plain
    ]
    failing, passing = study.sort(
        array.layout, layouts, lambda name: _changed(study, slot, array, layout=name)
    )
    if "contiguous" not in failing or (passing and failing == ["contiguous"]):
        owner = phrases.operand(study.case, slot)
        study.choice(f"{_prefix(slot)}layout", failing, passing, owner)


def _features(study: Study) -> None:
    """Shrinking has already run each simpler case, so this costs nothing."""
    applied = set(study.clauses) & phrases.FEATURES.keys()
    if not study.case.tupled:  # a view of x has a key of its own
        applied.discard("key.tuple")
    nearest: dict[frozenset[str], Probe] = {}
    for change in PASSES:
        for case in simpler_cases(study.case, change):
            for probe in study.prober.run(case):
                if probe.passed and (lost := frozenset(applied.difference(probe.clauses))):
                    nearest[lost] = min(
                        nearest.get(lost, probe), probe, key=partial(_distance, study)
                    )
    for lost, probe in nearest.items():
        if not any(fewer < lost for fewer in nearest):
            shown = notation.expression(probe.case)
            if shown == notation.expression(study.case) or len(shown) >= 60:
                shown = ""
            study.note(phrases.FEATURES[most_specific(sorted(lost))], shown)
            study.factors.add_clauses(lost)


def _distance(study: Study, probe: Probe) -> int:
    return len(set(study.minimal.clauses) ^ set(probe.clauses))


def _rank_and_axis(study: Study) -> None:
    case, rank = study.on_x.call, len(study.on_x.call.x.shape)
    leading = study.fails_on_x(geometry.with_axis(case, at_end=False))
    trailing = study.fails_on_x(geometry.with_axis(case, at_end=True))
    axis, what = indexed_axis(case), phrases.indexer(case)
    if axis is not None and leading and trailing is False:
        study.note(f"{what}the last axis", "a further axis after it")
    elif axis and study.fails_on_x(geometry.on_first_axis(case)) is False:
        place = f"an axis past {axis - 1}" if leading else f"axis {axis}"
        study.note(f"{what}{place}", f"{what}axis 0")
        if not what.startswith("a slice"):
            study.conditions["axis"] = f">={axis}" if leading else axis
        if rank == axis + 1 and (leading or trailing):
            return
    elif axis == 0 and leading is False and trailing:
        study.note(f"{what}axis 0", f"{what}axis 1")
    lower = (c for a in range(rank) for c in geometry.without_axis(case, a))
    places = [n for n, e in enumerate(case.key) if e not in (WHOLE, None, "...")]
    entries = places[-1] - places[0] + 1 if places else 0
    if (leading, trailing) == (False, False):
        study.conditions["rank"] = rank
        study.note(f"rank {rank}", f"rank {rank + 1}")
    elif rank > max(entries, 1) and study.fails_on_x(lower) is False:
        study.conditions["rank"] = f">={rank}"
        study.note(f"rank {rank} or more", f"rank {rank - 1}")
        if rank > 2:
            study.factors.rank["rank"] = (str(rank),)


def _lengths(study: Study) -> None:
    case, arrays = study.on_x.call, operands(study.on_x.call)
    seen: set[tuple[Slot, int]] = set()
    for dimension in geometry.dimensions(case):
        length, slot = geometry.length_of(case, dimension), min(dimension, key=_x_first)[0]
        if 2 <= length < _LONG_AXIS or dimension <= seen or (slot != X and length == 1):
            continue
        other = 2 if length < 2 else length - 1
        if study.fails_on_x(geometry.with_length(case, dimension, other)) is not False:
            continue
        seen |= dimension
        longer = (geometry.with_length(case, dimension, n) for n in (length + 1, 2 * length))
        onward = length > 2 and all(study.fails_on_x(cases) for cases in longer)
        owner = phrases.operand(case, slot)
        need = f"an axis of length {length:,}{' or more' if onward else ''} in {owner}"
        trait = "" if length == 1 else f"{_prefix(slot)}length {'large' if length else 0}"
        study.note(need, f"length {other:,}", trait)
        if length > 2:
            study.conditions[f"{_prefix(slot)}size"] = f">={arrays[slot].size}"
        else:
            study.conditions["length" if slot == X else f"{_prefix(slot)}size"] = length


def _operand(study: Study, slot: Slot, array: Array) -> None:
    case, role, owner = study.case, _prefix(slot), phrases.operand(study.case, slot)

    changed = partial(_changed, study, slot, array)
    _layout(study, slot, array)
    if slot == X:
        if array.place != "device" and study.fails(changed(place="device")) is False:
            study.choice("place", [array.place], ["device"], owner)
        return
    if array.container != "list":
        others = [c for c in CONTAINERS if c != "as-written" or c == array.container]
        kinds_of_list = study.sort(array.container, others, lambda n: changed(container=n))
        study.choice("container", *kinds_of_list, owner)
    elif not array.batch and (array.shape or array.place != "python"):
        places: Sequence[Place] = PLACES
        if KINDS[array.dtype] not in "bi" and array.place != "python":
            places = PLACES[:3]  # a list has no such dtype
        on, off = study.sort(array.place, places, lambda place: changed(place=place))
        if off and (array.place != "device" or off != ["python"]):
            study.choice(f"{role}place", on, off, owner)
    own_dtype = array.dtype != ("bool" if slot in indices(case) else case.x.dtype)
    if own_dtype and array.place != "python":
        kinds = "iu" if slot >= 0 and KINDS[array.dtype] in "iu" else KINDS[array.dtype]
        names: list[DType] = [d for d in DTYPES if slot == VALUE or KINDS[d] in kinds]
        bad, good = study.sort(array.dtype, names, lambda dtype: changed(dtype=dtype))
        if good:
            study.choice(f"{role}dtype", bad, good, owner)


def _contents(study: Study) -> None:
    case, value = study.on_x.call, study.on_x.call.value
    special = case.x.values != Count() and case.x.dtype != "bool"
    counting = case.changed(x=replace(case.x, values=Count()))
    if special and not case.operation.labels and study.fails_on_x([counting]) is False:
        study.note("these values in x", "x counting from 0", "contents")
    if isinstance(value, Array) and value.dtype != "bool":
        usual = op.plain_value(case, value.shape) if value.shape else op.scalar(value.dtype)
        if study.fails_on_x([case.changed(value=replace(value, values=usual.values))]) is False:
            study.note("this value", "an ordinary value", "value contents")
    for slot in indices(case):
        plain = geometry.with_plain_indices(case, [slot])
        alike = any(set(p.clauses) == set(study.minimal.clauses) for p in study.prober.run(plain))
        if alike and study.fails_on_x([plain]) is False:
            study.note(f"these entries in {phrases.operand(case, slot)}", "")


def _value(study: Study) -> None:
    case, value = study.on_x.call, study.on_x.call.value
    shape = geometry.selection_shape(case) if case.writes else None
    if not isinstance(value, Array) or shape is None:
        return
    as_array = [case.changed(value=op.plain_value(case, sizes)) for sizes in (shape, ())]
    as_scalar = case.changed(value=op.scalar(case.x.dtype))
    if value.place == "python" and not value.shape:
        as_array.append(case.changed(value=replace(value, dtype=case.x.dtype, place="device")))
        if study.fails_on_x(as_array) is False:
            study.conditions["value"] = "scalar"
            study.note("a Python scalar as the value", "an array as the value", "scalar")
    elif "this value" not in study.needs and study.fails_on_x([as_scalar]) is False:
        study.conditions["value"] = ("array", "list")
        study.note("an array as the value", "a Python scalar as the value")


def _options(study: Study) -> None:
    case = study.case
    if case.combine in REDUCTIONS and (case.combine != "accumulate" or not case.include_self):
        # A spelling seldom takes every reduction, and then says nothing of the others.
        failing, passing = study.sort(
            case.combine, REDUCTIONS, lambda name: [case.changed(combine=name)]
        )
        study.choice("combine", failing, passing, "")
    if isinstance(grad := case.derivative, Grad) and grad.cotangent != "dense":
        failing_layouts, passing_layouts = study.sort(
            grad.cotangent,
            COTANGENTS,
            lambda name: [geometry.with_derivative(case, Grad(grad.wrt, name))],
        )
        study.choice("cotangent", failing_layouts, passing_layouts, "")
    for dtype in {e.dtype for e in case.key if isinstance(e, Slice) and e.dtype}:
        integers = [name for name in DTYPES if KINDS[name] in "iu"]
        bad, good = study.sort(dtype, integers, lambda name: [geometry.with_bounds(case, name)])
        study.choice("bound_dtype", bad, good, "")
    for argument, scalar in case.flat.scalars[:1]:
        types = ["index", *(name for name in DTYPES if KINDS[name] in "iu" and argument != "key")]
        outcomes = study.sort(str(scalar), types, partial(_with_scalar, case, argument))
        study.choice("scalar_type", *outcomes, "")
    if len(case.vmaps) > 1:  # shrinking has tried to do without each
        study.note("one vmap inside another", "a single vmap", "nested")
        study.conditions["vmaps"] = f">={len(case.vmaps)}"
    if case.derivative and case.vmaps:
        study.conditions["transform"] = _property(study, "transform")
    elif (
        isinstance(grad, Grad)
        and study.fails([geometry.with_derivative(case, Jvp(grad.wrt))]) is False
    ):
        study.conditions["transform"] = ("grad", "grad-vmap", "vmap-grad")
        study.passes.append("forward mode")


def _with_scalar(case: Case, argument: str, scalar: str) -> Iterator[Case]:
    """Not if the type cannot hold the argument."""
    given = {"axis": case.axis, "sizes": case.sizes, **case.settings}.get(argument)
    numbers, ends = np.ravel(given or 0), np.iinfo("int64" if scalar == "index" else scalar)
    if ends.min <= min(numbers) <= max(numbers) <= ends.max:
        yield case.changed(scalars=((argument, scalar),))


def _mapping(study: Study) -> None:
    """Shrinking has left only the operands that must be mapped, or else any one of them."""
    case, arrays = study.case, operands(study.case)
    mapped = {slot: array for slot, array in arrays.items() if array.batch}
    alone = case.map_arrays(lambda array: replace(array, batch=()))
    for slot, array in mapped.items():
        owner, spare = phrases.operand(case, slot), arrays.keys() - mapped.keys()
        if len(mapped) > 1:
            others = [with_operand(case, slot, operands(alone)[slot])]
        else:
            others = [
                with_operand(alone, other, replace(arrays[other], batch=(0,) * len(case.vmaps)))
                for other in sorted(spare)
                if arrays[other].place == "device"
            ]
        if study.fails(others) is False:
            study.note(f"{owner} mapped", f"{owner} not mapped", f"{_prefix(slot)}mapped")
            study.conditions["mapped"] = _prefix(slot).rstrip("_") or "x"
        on_first = with_operand(case, slot, op.mapped_first(array))
        if any(array.batch) and study.fails([on_first]) is False:
            study.note(f"{owner} mapped on an axis past 0", "axis 0 mapped", "batch axis")
            study.conditions["batch_axis"] = ">=1"


def _numbers(study: Study) -> None:
    """Shrinking has made each number as plain as it can be, so an odd one is needed."""
    case = study.on_x.call
    if (most := max(case.sizes, default=0)) >= _LONG_AXIS:
        what = f"a {case.operation.sizes}" if case.operation.has_one_size else "a count"
        study.note(f"{what} such as {most:,}", "", "count")
    for slot, entry in enumerate(case.key):
        far = 2 * (indexed_length(case, slot) or 0) + _FAR
        if isinstance(entry, Slice):
            if isinstance(entry.step, int) and entry.step not in (0, 1, 2, -1):
                study.note(f"a step such as {phrases.number(entry.step)}", "", "step")
                study.conditions["step"] = f"{'<' if entry.step < 0 else '>'}={entry.step}"
            for bound in (entry.start, entry.stop):
                if isinstance(bound, int) and abs(bound) > far:
                    study.note(f"a bound such as {phrases.number(bound)}", "", "bound")
        elif isinstance(entry, int) and abs(entry) > far:
            study.note(f"an integer such as {phrases.number(entry)}", "", "integer")


def _roomier(study: Study) -> None:
    """On longer axes indices need not repeat, and fewer wrong rules give the same answer."""
    case = study.on_x.call
    for axis, length in enumerate(case.x.shape):
        if 2 <= length < _LONG_AXIS and case.elements < 100:
            dimension = geometry.dimensions(case)[axis]
            longer = made(geometry.with_length(case, dimension, length + 2 + axis))
            case = next(longer, case)
    study.fails_on_x([case])


def _spellings(study: Study) -> None:
    """A condition can name the spellings of one step: that with the most that pass."""
    case, most = study.case, 0
    study.conditions["op"] = case.op
    for name, default in (("combine", "replace"), ("mode", None), ("grad", None)):
        if (value := getattr(study.on_x.call, name)) != default:
            study.conditions.setdefault(name, value)
    for site in call_sites(case):
        if site.step is None:
            continue
        failing, passing = _sorted_spellings(study, site)
        if failing and passing and site.call is case:
            study.choice("spelling", failing, passing, "")
        elif failing and passing:
            need, avoided = spellings(failing, passing, "")
            study.note(f"{need} in step {site.step + 1}", f"{avoided} in step {site.step + 1}")
            if len(passing) > most:
                most, study.conditions["step_spelling"] = len(passing), tuple(failing)
                study.factors.traits["step_spelling"] = tuple(failing)
    for bracketed in made(geometry.in_brackets(case)):
        if case.spelling != "[]" and any(p.passed for p in study.prober.run(bracketed)):
            study.passes.append("the same indices between square brackets")


def _sorted_spellings(study: Study, site: CallSite) -> tuple[list[str], list[str]]:
    """Of the spellings that the call has alone, those with which the case fails, and passes."""
    failing, passing = [], []
    for alone in study.prober.run(replace(site.call, spelling=None)):
        for probe in (p for case in site.cases([alone.case]) for p in study.prober.run(case)):
            if probe.passed:
                passing.append(alone.case.spelling or "")
            elif probe.symptom == study.minimal.symptom:
                failing.append(alone.case.spelling or "")
    return failing, passing


def _prefix(slot: Slot) -> str:
    return "" if slot == X else "value_" if slot == VALUE else "index_"


def _x_first(place: tuple[Slot, int]) -> tuple[bool, Slot]:
    return place[0] != X, -place[0]
