"""A case as a Julia program, from the same request that the bridge gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.bridge import protocol, wire
from indexspec.adapters.bridge.convention import Convention
from indexspec.adapters.bridge.protocol import Operand, Operation, Tensor
from indexspec.model.case import Case, enlarged
from indexspec.model.code import index_name
from indexspec.model.dtypes import Values, same_bits

_CONVENTION = Convention(column_major=True, base=1)
_ELTYPES = {"bool": "Bool", "complex64": "ComplexF32", "complex128": "ComplexF64"}
_NEW_AXIS = "[CartesianIndex()]"
_KEPT = ("result.operands", "bounds.refused-write", "write.untouched")


@dataclass(frozen=True)
class Types:
    array: str = ""  # with its package
    one_hot: str = ""
    host_reads: str = ""  # "counted" by the array's package, or "disallowed"

    def on_host(self, name: str) -> str:
        collected = f"Array({name})" if self.array else f"collect({name})"
        return f"GPUArraysCore.@allowscalar({collected})" if self.gpu else collected

    @property
    def gpu(self) -> bool:
        return self.host_reads == "disallowed"


def program(
    clause: str, case: Case, types: Types, expected: Values | None, shares: bool | None
) -> str:
    packages = dict.fromkeys(
        type_name.partition(".")[0] for type_name in (types.array, types.one_hot) if type_name
    )
    if types.gpu:
        lines = [f"using {_listed(['Test', 'GPUArraysCore', *packages])}"]
        lines += ["GPUArraysCore.allowscalar(false)", ""]
    else:
        lines = [f"using {_listed(['Test', *packages])}", ""]
    if clause == "device.bulk" and types.host_reads == "counted":
        return "\n".join([*lines, *_counted(case, types), ""])
    written = _Writer(case, types)
    lines += written.operands
    kept = written.kept(clause) if clause in _KEPT else []
    lines += [f"{name}_before = copy({types.on_host(name)})" for name in kept]
    if expected is None:
        lines.append(f"@test_throws Exception {written.call}")
    else:
        lines.append(written.call if case.writes else f"got = {written.call}")
        lines.append(_comparison(case, types, expected))
    lines += [f"@test isequal({types.on_host(name)}, {name}_before)" for name in kept]
    if shares is not None:
        lines.append("owner(a) = parent(a) === a ? a : owner(parent(a))")
        lines.append(
            f"@test {'' if shares else '!'}(got isa AbstractArray && owner(got) === owner(x))"
        )
    return "\n".join([*lines, ""])


def _counted(case: Case, types: Types) -> Iterator[str]:
    counter = f"{types.array.partition('.')[0]}.host_reads()"
    for name, sized in (("small", case), ("large", enlarged(case))):
        written = _Writer(sized, types)
        body = [*written.operands, f"before = {counter}", written.call, f"{counter} - before"]
        yield from (f"{name} = let", *(f"    {line}" for line in body), "end")
    yield "@test large <= small  # elements read one at a time"


def _comparison(case: Case, types: Types, expected: Values) -> str:
    wanted = _array(_CONVENTION.tensor(Tensor.of(expected), case.op == "nonzero"))
    got = types.on_host("x" if case.writes else "got")
    if not (case.writes or expected.ndim):
        return f"@test isequal(only({got.replace('Array(', 'collect(')}), only({wanted}))"
    return f"@test isequal({got}, {wanted})"


def _array(tensor: Tensor) -> str:
    values = tensor.values().reshape(-1)
    eltype = _ELTYPES.get(tensor.dtype) or tensor.dtype.title().replace("Uint", "UInt")
    if not tensor.shape:
        return f"fill({eltype}({_number(values[0].item())}))"
    if values.size > 4 and values.dtype.kind in "iuf" and _counts_up(values):
        flat = f"collect({eltype}, {int(values[0])}:{int(values[-1])})"
    else:
        flat = f"{eltype}[{', '.join(map(_number, values.tolist()))}]"
    return flat if len(tensor.shape) == 1 else f"reshape({flat}, {_listed(tensor.shape)})"


def _counts_up(values: Values) -> bool:
    if not np.isfinite(values).all() or abs(first := int(values[0])) > 2**31:
        return False
    counted = np.arange(first, first + values.size)
    return bool((values == counted).all()) and same_bits(values, counted.astype(values.dtype))


def _number(number: Any) -> str:
    if isinstance(number, complex):
        return f"complex({_number(number.real)}, {_number(number.imag)})"
    return repr(number).lower().replace("nan", "NaN").replace("inf", "Inf")


def _listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


class _Writer:
    """Its `key` follows `indices` in the bridge's keys.jl, and its `call` spellings.jl."""

    def __init__(self, case: Case, types: Types) -> None:
        self._types, self._case = types, case
        self._sent = sent = _CONVENTION.outward(wire.operation(replace(case, host_reads=False)))
        self._names: list[str] = []
        self._shapes = [array.shape[::-1] for _, array in case.arrays()]
        self.operands: list[str] = []
        for (role, array), operand in zip(case.arrays(), sent.operands, strict=True):
            name = index_name(array.dtype, self._names) if role == "index" else role[0]
            self._names.append(self._defined(name, operand))
        self.call = self._call(sent, case.spelling or "getindex")

    def kept(self, clause: str) -> list[str]:
        """The arrays that the call must leave as they are."""
        named = [
            name for name in self._names if name.isidentifier() and name not in ("true", "false")
        ]
        x_may_change = self._case.writes and clause != "bounds.refused-write"
        return named[1:] if x_may_change else named

    def _defined(self, name: str, operand: Operand) -> str:
        if operand.literal:
            return _number(operand.buffer.values().item())
        made = _array(operand.buffer)
        self.operands.append(
            f"{name} = {self._types.array}({made})" if self._types.array else f"{name} = {made}"
        )
        shape = operand.buffer.shape
        for step in operand.view:
            match step:
                case protocol.Index(key):
                    made = f"@view {name}[{self._key(key, name, len(shape))}]"
                case protocol.Permute(axes):
                    made = f"PermutedDimsArray({name}, {axes})"
                case protocol.Flip(axes):
                    made = f"@view {name}[{_listed(['end:-1:1'] * len(axes))}]"
                case protocol.Broadcast(wide):
                    pairs = zip(shape, wide, strict=True)
                    repeated = [":" if length == n else f"fill(1, {n})" for length, n in pairs]
                    made = f"@view {name}[{_listed(repeated)}]"
            self.operands.append(f"{name} = {made}")
        return name

    def _entries(self, key: Sequence[Any], name: str, rank: int) -> list[str]:
        widths = list(map(self._width, key))
        spare, found, axis = max(0, rank - sum(widths)), list[str](), 1
        widths = [
            spare if type(e) is protocol.Rest else n for e, n in zip(key, widths, strict=True)
        ]
        for entry, width in zip(key, widths, strict=True):
            # `end` goes by its place between the brackets, which a mask or a new axis upsets.
            in_place = len(found) + 1 == axis and (len(key) > 1 or widths == [1])
            last = f"length({name})" if widths == [1] else f"size({name}, {axis})"
            last = "end" if in_place and protocol.NewAxis() not in key else last
            found += [":"] * width if type(entry) is protocol.Rest else [self._entry(entry, last)]
            axis += width
        return found

    def _key(self, key: Sequence[Any], name: str = "x", rank: int | None = None) -> str:
        return _listed(self._entries(key, name, len(self._shapes[0]) if rank is None else rank))

    def _width(self, entry: Any) -> int:
        if isinstance(entry, protocol.Use):
            is_mask = self._sent.operands[entry.position].buffer.dtype == "bool"
            return len(self._shapes[entry.position]) if is_mask else 1
        if isinstance(entry, protocol.Part):  # only a mask can be one
            return len(self._shapes[0]) - sum(type(e) is protocol.Integer for e in entry.key)
        return int(isinstance(entry, protocol.Integer | protocol.Range))

    def _entry(self, entry: Any, last: str) -> str:
        def position(given: int, shift: int = 0) -> str:
            if given >= 0:
                return str(given + shift)
            return f"{last}{given + 1 + shift:+}" if given + 1 + shift else last

        match entry:
            case protocol.Integer(value):
                return position(value)
            case protocol.Range(None, None, None):
                return ":"
            case protocol.Range(start, stop, step):
                forward = step is None or step > 0
                first = ("1" if forward else last) if start is None else position(start)
                if stop is None:
                    end = last if forward else "1"
                else:  # Julia's ranges include their end
                    end = position(stop, -1 if forward else 1)
                return f"{first}:{end}" if step is None else f"{first}:{step}:{end}"
            case protocol.Use(place):
                return self._names[place]
            case protocol.Part(key):
                return f"@view(x[{self._key(key)}])"
        return _NEW_AXIS

    def _call(self, sent: Operation, spelling: str) -> str:
        value = sent.value and self._entry(sent.value, "end")
        assigned = f" {'.+=' if sent.combine == 'augment' else '.='} {value}" if value else ""
        match spelling:
            case "getindex" | ".=" | "logical":
                return f"x[{self._key(sent.key)}]{assigned}"
            case "linear":
                return f"x[{self._index(sent)}]{assigned}"
            case "CartesianIndex" if sent.op.endswith("along_axis"):
                axes = range(1, len(self._shapes[0]) + 1)
                coordinates = [
                    self._index(sent) if d == sent.axis else f"getindex.(P, {d})" for d in axes
                ]
                lanes = _listed(coordinates).replace("P", f"CartesianIndices({self._index(sent)})")
                return f"x[CartesianIndex.({lanes})]{assigned}"
            case "view":
                return f"@view x[{self._key(sent.key)}]"
            case "setindex!":
                entries = self._entries(sent.key, "x", len(self._shapes[0]))
                numbers = all(map(self._is_number, sent.key)) and ":" not in entries
                zero_d = isinstance(sent.value, protocol.Part) or not self._shapes[-1]
                unwrap = numbers and zero_d and not sent.operands[-1].literal
                assignment = f"x[{_listed(entries)}] = {value}"
                return f"{assignment}[]" if unwrap else assignment
            case "CartesianIndex":
                return f"x[{self._paired(sent)}]{assigned}"
            case "selectdim":
                return f"selectdim(x, {sent.axis}, {self._index(sent)}){assigned}"
            case "findall":
                found = "findall(x)" if self._case.x.dtype == "bool" else "findall(!iszero, x)"
                return f"Int[p[d] for d in ndims(x):-1:1, p in Array({found})]"
            case "repeat" if sent.op == "tile":
                return f"repeat(x, {_listed(sent.sizes)})"
            case "repeat":
                axes, count = range(1, len(self._shapes[0]) + 1), getattr(sent.key[0], "value", 1)
                return f"repeat(x; inner={tuple(count if d == sent.axis else 1 for d in axes)})"
            case "circshift":
                axes = range(1, len(self._shapes[0]) + 1)
                shifts = tuple(sent.sizes[0] if d == sent.axis else 0 for d in axes)
                return f"circshift(x, {shifts})"
        encoded = f"(1:{sent.sizes[0]}) .== reshape(x, 1, size(x)...)"
        encoded = f"{self._types.one_hot}(x, {sent.sizes[0]})" if self._types.one_hot else encoded
        mapped = {"map": f"map(v -> 2v + 1, {encoded})", "broadcast": f"(v -> 2v + 1).({encoded})"}
        return mapped.get(spelling, encoded)

    def _index(self, sent: Operation) -> str:
        """Julia source for a function's index argument."""
        entry = sent.key[0]
        return str(entry.value) if isinstance(entry, protocol.Integer) else self._entry(entry, "")

    def _is_number(self, entry: Any) -> bool:
        if isinstance(entry, protocol.Use):
            return self._sent.operands[entry.position].literal
        return isinstance(entry, protocol.Integer | protocol.Rest)

    def _paired(self, sent: Operation) -> str:
        """The key as a `CartesianIndex`. Lengths are spelled out: `end` would be the pair's."""
        texts = self._entries((*sent.key, protocol.NewAxis()), "x", len(self._shapes[0]))[:-1]
        places = [n for n, text in enumerate(texts) if ":" not in text and text != _NEW_AXIS]
        first, last = places[0], places[-1] + 1
        pair = f"CartesianIndex.({_listed(texts[first:last])})"
        return _listed([*texts[:first], pair, *texts[last:]])
