"""Writing a case as text that `parse` reads back."""

import msgspec
import numpy as np
from msgspec.structs import replace

from indexspec.model.batches import batch_axis, whole
from indexspec.model.case import (
    SOURCE,
    Array,
    Case,
    Entry,
    Given,
    Jvp,
    Made,
    Ref,
    Slice,
    Step,
    ViewOf,
    Vmap,
)
from indexspec.model.code import Code, index_name, result_name, source, subscript
from indexspec.model.contents import contents, from_number, slab_shape, to_python, written_out
from indexspec.model.dtypes import Values
from indexspec.model.notation.syntax import METHODS
from indexspec.model.operations import ELEMENTWISE
from indexspec.model.programs import call_of, is_indexing, judged_refs

_INLINE_ELEMENTS = 12
_STATEMENTS = {"replace": "=", "augment": "+="}
_DEFAULT_DTYPES = ("bool", "int64", "float64", "complex128")


def text(case: Case) -> str:
    """The whole case on one line: its operands, then the operation."""
    writer = _Writer()
    operation = writer.operation(case)
    named = {"x": case.x, **writer.names}
    lines = [f"{name} = {array_text(whole(array, case))}" for name, array in named.items()]
    lines += writer.views
    lines += [f"{name} = {source(level)}" for name, level in case.levels]
    if case.runs > 1:
        lines.append(f"runs = {case.runs}")
    if case.spelling is not None:
        lines.append(f"spelling = {source(case.spelling)}")
    return "; ".join([*lines, operation])


def expression(case: Case) -> str:
    """The operation alone, such as `x[0, :, i]`."""
    return _Writer().operation(case)


def ref_name(case: Case, ref: Ref) -> str:
    """What a program's text calls an operand or a result."""
    return _Writer().named_refs(case)[ref]


def output_name(case: Case, place: int) -> str:
    """What a message calls one of the things that a run of the case is judged by."""
    if case.derivative:
        return ("the derivative", "the result")[place]
    name = ref_name(case, judged_refs(case)[place])
    return name if place < len(case.program.outputs) else f"{name} afterwards"


def key_text(key: tuple[Entry, ...]) -> str:
    """A key as an index string, with its arrays written in place."""
    return _Writer(inline=True).key(key, tupled=False)


def show(values: Values, limit: int = 48) -> str:
    """Values for a person to read, on one line, with the middle of a large array left out."""
    if values.size <= limit and max(values.shape, default=0) <= limit:
        return str(to_python(values))
    flat = values.flat
    head, tail = (str(to_python(np.asarray(part)))[1:-1] for part in (flat[:8], flat[-3:]))
    return f"[{head}, ..., {tail}] (flattened)" if values.size else "[]"


def described(values: Values) -> str:
    if values.dtype == object:
        return f"an object of another type, of shape {values.shape}"
    return f"{values.dtype} {values.shape} {show(values)}"


def array_text(array: Array) -> str:
    traits: dict[str, object] = {}
    if array.layout != "contiguous":
        traits["layout"] = array.layout
    if array.place != "device":
        traits["place"] = array.place
    if array.container != "list":
        traits["container"] = array.container
    if not isinstance(array.values, tuple) and array.container != "list":
        array = replace(array, values=written_out(contents(array)).values)
    if not isinstance(array.values, tuple):
        settings = msgspec.to_builtins(array.values)
        return str(Code(settings.pop("kind"))(array.shape, array.dtype, **traits, **settings))
    numbers = [from_number(number) for number in array.values]
    if len(numbers) == array.size > 0 and slab_shape(array.shape, array.layout) == array.shape:
        nested = np.array(numbers, object).reshape(array.shape).tolist()
        return str(Code("array")(nested, array.dtype, **traits))
    return str(Code("array")(numbers, array.dtype, **traits, shape=array.shape))


def _excluding(case: Case) -> list[str]:
    return [] if case.include_self else ["include_self=False"]


def _plain_step(step: Step, names: dict[Ref, str]) -> str:
    x, other = names[step.x], step.value
    if step.op in ELEMENTWISE:
        return f"{x} {step.op} {names[other] if isinstance(other, Given | Made) else source(other)}"
    return f"{x}.{step.op}({', '.join(map(str, [step.axis] if step.op == 'flip' else step.sizes))})"


class _Writer:
    def __init__(self, inline: bool = False) -> None:
        self.names: dict[str, Array] = {}
        self.inline = inline
        self.views: list[str] = []  # the definitions of a program's inputs that are views
        self.stand_ins: dict[int, str] = {}  # by their ids, in a program

    def operation(self, case: Case) -> str:
        wrapped = case.transforms or case.host_reads or case.beside_eager
        if case.is_one_call:
            steps, written = [], self.single(case, "x", statement=not wrapped)
            inputs = {0: "x", len(case.program.inputs) - 1: "v"} if case.value else {0: "x"}
        else:
            *steps, written = self.program(case)
            inputs = {r.number: n for r, n in self.named_refs(case).items() if isinstance(r, Given)}
            written = f"({written})" if wrapped and len(case.program.outputs) > 1 else written
        level = 0
        for transform in case.transforms:
            if isinstance(transform, Vmap):
                written, level = self.vmap(written, case, level), level + 1
            elif isinstance(transform, Jvp):
                written = f"jvp({written}, {inputs[transform.wrt]})"
            else:
                dense = transform.cotangent == "dense"
                option = "" if dense else f', cotangent="{transform.cotangent}"'
                written = f"grad({written}, {inputs[transform.wrt]}{option})"
        written = f"host_reads({written})" if case.host_reads else written
        return "; ".join([*steps, f"beside_eager({written})" if case.beside_eager else written])

    def vmap(self, written: str, case: Case, level: int) -> str:
        axes = {name: batch_axis(a, level) for name, a in {"x": case.x, **self.names}.items()}
        mapped = ", ".join(f"{name}={axis}" for name, axis in axes.items() if axis is not None)
        return f"vmap({written}, {mapped})"

    def named_refs(self, case: Case) -> dict[Ref, str]:
        names: dict[Ref, str] = {SOURCE: "x"}
        inputs, self.views = case.program.inputs, []
        for number, given in list(enumerate(inputs))[1:]:
            if isinstance(given, ViewOf):
                name = f"view{number}"
                self.views.append(f"{name} = {self.view(given, names[Given(given.of)])}")
            else:
                is_value = case.value is not None and number == len(inputs) - 1
                name = "v" if is_value else index_name(given.dtype, names.values())
                self.names[name] = given
            names[Given(number)] = name
        results = [number for number, step in enumerate(case.program.steps) if not step.in_place]
        return names | {Made(number): result_name(count) for count, number in enumerate(results)}

    def view(self, view: ViewOf, base: str) -> str:
        viewed = f"{base}[{self.key(view.key, tupled=False)}]" if view.key else base
        return f"view({viewed}.transpose{view.axes})" if view.axes else f"view({viewed})"

    def program(self, case: Case) -> list[str]:
        """Its steps, and then its outputs."""
        names = self.named_refs(case)
        arrays = {ref: Array("int64", (1,)) for ref in names}
        self.stand_ins = {id(arrays[ref]): name for ref, name in names.items()}
        lines = []
        for number, step in enumerate(case.program.steps):
            if is_indexing(step):
                call = call_of(step, [arrays[ref] for ref in step.refs])
                written = self.single(call, names[step.x], step.in_place)
            else:
                written = _plain_step(step, names)
            lines.append(written if step.in_place else f"{names[Made(number)]} = {written}")
        return [*lines, ", ".join(names[ref] for ref in case.program.outputs)]

    def single(self, case: Case, x: str, statement: bool) -> str:
        if not case.operation.brackets:
            return self.call(case, x)
        x = ".".join(filter(None, [x, case.operation.indexer]))
        key = self.key(case.key, case.tupled)
        options = [f'mode="{case.mode}"'] if case.mode else []
        options += _excluding(case)
        if case.value is None:
            return f"{x}.at[{key}].get({options[0]})" if options else f"{x}[{key}]"
        value = self.value(case.value)
        if case.combine in _STATEMENTS and statement and not options:
            return f"{x}[{key}] {_STATEMENTS[case.combine]} {value}"
        return f"{x}.at[{key}].{METHODS[case.combine]}({', '.join([value, *options])})"

    def call(self, case: Case, x: str) -> str:
        parts = [x]
        for name in case.operation.arguments:
            match name:
                case "indices" | "mask" | "repeats":
                    parts.append(self.entry(case.key[0]))
                case "value" if case.value is not None:
                    parts.append(self.value(case.value))
                case "reps":
                    parts.append(source(case.sizes))
                case "depth":
                    parts.append(source(case.sizes[0]))
                case "axis" | "mode" if getattr(case, name) is not None:
                    parts.append(f"{name}={source(getattr(case, name))}")
                case "accumulate" if case.combine == "accumulate":
                    parts.append("accumulate=True")
                case "accumulate" if case.combine != "replace":
                    parts.append(f'reduce="{case.combine}"')
        return f"{case.op}({', '.join([*parts, *_excluding(case)])})"

    def key(self, key: tuple[Entry, ...], tupled: bool) -> str:
        return ", ".join(map(self.entry, key)) + ("," if tupled and len(key) == 1 else "") or "()"

    def entry(self, entry: Entry) -> str:
        match entry:
            case Slice():
                return subscript(entry.python())
            case ViewOf(key):
                return f"x[{self.key(key, tupled=False)}]" if key else "x"
            case Array():
                return self.short(entry, bare_list=True) or self.name(entry)
        return str(entry)

    def value(self, value: Array | ViewOf) -> str:
        if isinstance(value, ViewOf):
            return self.entry(value)
        if short := self.short(value, bare_list=False):
            return short
        self.names["v"] = value
        return "v"

    def short(self, array: Array, bare_list: bool) -> str | None:
        """The operand written in place, where that loses nothing."""
        if id(array) in self.stand_ins or array.batch or array.container != "list":
            return self.stand_ins.get(id(array))
        small = array.size <= _INLINE_ELEMENTS and (array.size > 0 or array.shape == (0,))
        typed = array.dtype in _DEFAULT_DTYPES and (array.size > 0 or array.dtype == "int64")
        if not (small and typed and array.layout == "contiguous"):
            return None
        written = source(to_python(contents(array)))
        if array.place == "python":
            return f"list({written})" if array.shape else written
        return written if bare_list and array.place == "device" and array.shape else None

    def name(self, array: Array) -> str:
        if self.inline:
            return array_text(array)
        name = index_name(array.dtype, self.names)
        self.names[name] = array
        return name
