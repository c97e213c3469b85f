"""A case as format 1 stores it, which is also what its id is made from."""

from hashlib import blake2b
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import asdict, astuple, replace

from indexspec.model.case import (
    Array,
    BasicEntry,
    Case,
    Cotangent,
    FlatView,
    Given,
    Grad,
    Jvp,
    Length,
    Level,
    Program,
    Record,
    Ref,
    Scalars,
    Step,
    Transform,
    ViewOf,
    Vmap,
    case_of,
    cotangent_of,
)
from indexspec.model.dtypes import DTYPES
from indexspec.model.errors import InputError, unknown
from indexspec.model.operations import OPERATIONS, REQUIRED, Combine, Mode, Op, Settings

# A program that reads vectors of format 1 knows these operations and no others.
VECTOR_OPS = frozenset(
    """getitem setitem take put take_along_axis put_along_axis gather_nd scatter_nd nonzero
    masked_select masked_fill masked_scatter tile repeat one_hot one_hot_select
    one_hot_map""".split()
)


class StoredArray(Array, frozen=True, tag="array"):
    # A number, where only the innermost vmap maps it.
    batch: Length | tuple[Length | None, ...] | None = None  # type: ignore[assignment]


class StoredCase(Record, frozen=True):
    """The flat view. In `steps` and `outputs`, x is -1, `value` is -2, and `key` counts from 0."""

    op: Op
    x: StoredArray
    key: tuple[BasicEntry | StoredArray | ViewOf, ...] = ()
    value: StoredArray | ViewOf | None = None
    axis: int | None = None
    sizes: tuple[int, ...] = ()
    mode: Mode | None = None
    combine: Combine = "replace"
    tupled: bool = False
    grad: Literal["x", "value"] | None = None
    host_reads: bool = False
    runs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    spelling: str | None = None
    name: str | None = None
    levels: tuple[Level, ...] = ()
    include_self: bool = True
    forward: bool = False
    cotangent: Cotangent = "dense"
    vmap: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 0
    vmap_outside: bool = False
    beside_eager: bool = False
    steps: tuple[Step, ...] = ()
    outputs: tuple[Ref, ...] = ()
    transforms: tuple[Transform, ...] = ()  # where the fields above cannot say them
    settings: Settings = ()
    scalars: Scalars = ()

    def __post_init__(self) -> None:
        if self.op not in OPERATIONS:
            raise ValueError(unknown("operation", self.op, OPERATIONS))


def stored(case: Case) -> StoredCase:
    record = _record(case)
    return replace(record, **_operands(record, _stored_operand))


def _record(case: Case) -> StoredCase:
    """An operand that no vmap maps is left an Array, which is encoded alike."""
    flat: Any = case.flat
    record = StoredCase(
        flat.op,
        flat.x,
        flat.key,
        flat.value,
        flat.axis,
        flat.sizes,
        flat.mode,
        flat.combine,
        flat.tupled,
        host_reads=case.host_reads,
        runs=case.runs,
        spelling=case.spelling,
        name=case.name,
        levels=case.levels,
        include_self=flat.include_self,
        beside_eager=case.beside_eager,
        settings=flat.settings,
        scalars=flat.scalars,
    )
    if not case.is_one_call:
        slots = {Given(number): Given(slot) for number, slot in enumerate(_slots(record))}
        steps, outputs = _renamed(case.program.steps, case.program.outputs, slots)
        record = replace(record, steps=steps, outputs=outputs)
    return _with_transforms(record, case) if case.transforms else record


def _with_transforms(record: StoredCase, case: Case) -> StoredCase:
    record = replace(record, **_operands(record, _stored_operand))
    vmaps, derivative = case.vmaps, case.derivative
    flagged = replace(
        record,
        grad=case.grad,
        forward=isinstance(derivative, Jvp),
        cotangent=cotangent_of(case),
        vmap=vmaps[0].members if vmaps else 0,
        vmap_outside=bool(vmaps and derivative) and case.transforms[0] is derivative,
    )
    if _transforms(flagged) == case.transforms:
        return flagged
    return replace(record, transforms=case.transforms)


def restored(record: StoredCase) -> Case:
    for field, needed in (("forward", "grad"), ("vmap_outside", "grad"), ("vmap_outside", "vmap")):
        if getattr(record, field) and not getattr(record, needed):
            raise InputError(f"`{field}` does not go with this {record.op} case")
    if record.cotangent != "dense" and (record.forward or not record.grad):
        raise InputError(f"`cotangent` does not go with this {record.op} case")
    fields = asdict(record) | _operands(record, _restored_operand)
    flat = FlatView(**{name: fields[name] for name in FlatView.__struct_fields__})
    options = {name: fields[name] for name in Case.__struct_fields__ if name in fields}
    options["transforms"] = record.transforms or _transforms(record)
    if record.op != "program":
        _require_arguments(flat)
        return case_of(flat, **options)
    for name in ("mode", "combine", "include_self"):
        if fields[name] != getattr(FlatView(flat.op, flat.x), name):
            raise InputError(f"`{name}` does not go with this program case")
    for step in record.steps:
        require_settings(step)
    numbers = {Given(slot): Given(number) for number, slot in enumerate(_slots(record))}
    return Case(Program(flat.inputs, *_renamed(record.steps, record.outputs, numbers)), **options)


def _require_arguments(call: FlatView) -> None:
    operation = OPERATIONS[call.op]
    lacks_index = operation.index not in (None, "key", "starts", "arrays") and not call.key
    if lacks_index or (operation.has_one_size and not call.sizes):
        raise InputError(f"a malformed {call.op} case lacks its index or its sizes")
    require_settings(call)


def require_settings(call: FlatView | Step) -> None:
    parameters, given = OPERATIONS[call.op].parameters, dict(call.settings)
    if list(given) != [parameter.name for parameter in parameters]:
        raise InputError(f"a malformed {call.op} case has other settings than its operation")
    for parameter in parameters:
        words = DTYPES if parameter.kind == "dtype" else parameter.words
        kind = tuple if parameter.is_several else str if words else int
        value = given[parameter.name]
        if value is REQUIRED:
            raise InputError(f"a malformed {call.op} case lacks {parameter.name}")
        if value is None and parameter.default is None:
            continue
        if not isinstance(value, kind) or (words and value not in words):
            raise InputError(f"a malformed {call.op} case has no such {parameter.name}")


def _slots(record: StoredCase) -> list[int]:
    """Of each input, in order."""
    parts = {-1: record.x, **dict(enumerate(record.key)), -2: record.value}
    return [slot for slot, part in parts.items() if isinstance(part, Array | ViewOf)]


def _renamed(
    steps: tuple[Step, ...], outputs: tuple[Ref, ...], names: dict[Given, Given]
) -> tuple[tuple[Step, ...], tuple[Ref, ...]]:
    def renamed(ref: Ref) -> Ref:
        if isinstance(ref, Given) and ref not in names:
            raise InputError(f"the program has no operand in slot {ref.number}")
        return names[ref] if isinstance(ref, Given) else ref

    return tuple([step.map_refs(renamed) for step in steps]), tuple(map(renamed, outputs))


def _transforms(record: StoredCase) -> tuple[Transform, ...]:
    found: list[Transform] = [Vmap(record.vmap)] if record.vmap else []
    if record.grad:
        wrt = 0 if record.grad == "x" else len(_slots(replace(record, value=None)))
        derivative = Jvp(wrt) if record.forward else Grad(wrt, record.cotangent)
        found.insert(0 if record.vmap_outside else 1, derivative)
    return tuple(found)


def _operands(record: StoredCase, change: Any) -> dict[str, Any]:
    key = tuple(map(change, record.key))
    return {"x": change(record.x), "key": key, "value": change(record.value)}


def _stored_operand(part: object) -> object:
    if type(part) is not Array:
        return part
    batch = part.batch[0] if len(part.batch) == 1 else part.batch or None
    return StoredArray(*astuple(part)[:-1], batch=batch)  # type: ignore[misc]


def _restored_operand(part: object) -> object:
    if not isinstance(part, StoredArray):
        return part
    batch = (part.batch,) if isinstance(part.batch, int) else part.batch or ()
    return Array(*astuple(part)[:-1], batch=batch)  # type: ignore[misc]


_ENCODER = msgspec.json.Encoder()


def encode(case: Case) -> bytes:
    return _ENCODER.encode(_record(case))


def digest(case: Case) -> str:
    """A fingerprint of the whole case, the same on every machine."""
    return blake2b(encode(case), digest_size=5).hexdigest()


def form(case: Case) -> str:
    """A fingerprint of what a compiler sees: everything but the contents of the arrays."""
    return digest(case.map_arrays(lambda a: a if a.place == "python" else replace(a, values=())))


def case_id(family: str, case: Case) -> str:
    """The id depends on the case alone, so adding cases never renames others."""
    if case.name:
        return f"{family}/{case.name}"
    shape = "x".join(map(str, case.x.shape)) or "0d"
    return f"{family}/{case.op}-{case.x.dtype}-{shape}-{digest(case)}"
