"""Writing a case as text that `parse` reads back."""

import msgspec
import numpy as np

from indexspec.model.case import Alias, Array, Case, Entry, Slice
from indexspec.model.code import Code, index_name, source, subscript
from indexspec.model.contents import contents, from_number, slab_shape, to_python
from indexspec.model.dtypes import Values
from indexspec.model.notation.syntax import METHODS

_INLINE_ELEMENTS = 12
_STATEMENTS = {"replace": "=", "augment": "+="}
_DEFAULT_DTYPES = ("bool", "int64", "float64", "complex128")


def text(case: Case) -> str:
    """The whole case on one line: its operands, then the operation."""
    writer = _Writer()
    operation = writer.operation(case)
    lines = [f"{name} = {array_text(a)}" for name, a in {"x": case.x, **writer.names}.items()]
    lines += [f"{name} = {source(level)}" for name, level in case.levels]
    if case.runs > 1:
        lines.append(f"runs = {case.runs}")
    if case.spelling is not None:
        lines.append(f"spelling = {source(case.spelling)}")
    return "; ".join([*lines, operation])


def expression(case: Case) -> str:
    """The operation alone, such as `x[0, :, i]`."""
    return _Writer().operation(case)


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


def array_text(array: Array) -> str:
    traits: dict[str, object] = {}
    if array.layout != "contiguous":
        traits["layout"] = array.layout
    if array.place != "device":
        traits["place"] = array.place
    if not isinstance(array.values, tuple):
        settings = msgspec.to_builtins(array.values)
        return str(Code(settings.pop("kind"))(array.shape, array.dtype, **traits, **settings))
    numbers = [from_number(number) for number in array.values]
    if len(numbers) == array.size > 0 and slab_shape(array.shape, array.layout) == array.shape:
        nested = np.array(numbers, object).reshape(array.shape).tolist()
        return str(Code("array")(nested, array.dtype, **traits))
    return str(Code("array")(numbers, array.dtype, **traits, shape=array.shape))


class _Writer:
    def __init__(self, inline: bool = False) -> None:
        self.names: dict[str, Array] = {}
        self.inline = inline

    def operation(self, case: Case) -> str:
        written = self.subscripted(case) if case.operation.brackets else self.call(case)
        if case.grad:
            written = f"grad({written}, {'x' if case.grad == 'x' else 'v'})"
        return f"host_reads({written})" if case.host_reads else written

    def subscripted(self, case: Case) -> str:
        key = self.key(case.key, case.tupled)
        mode = f'mode="{case.mode}"' if case.mode else ""
        if case.value is None:
            return f"x.at[{key}].get({mode})" if mode else f"x[{key}]"
        value = self.value(case.value)
        if case.combine in _STATEMENTS and not (mode or case.grad or case.host_reads):
            return f"x[{key}] {_STATEMENTS[case.combine]} {value}"
        return f"x.at[{key}].{METHODS[case.combine]}({value}{', ' if mode else ''}{mode})"

    def call(self, case: Case) -> str:
        parts = ["x"]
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
                case "accumulate" if case.combine != "replace":
                    parts.append(f"{case.combine}=True")
        return f"{case.op}({', '.join(parts)})"

    def key(self, key: tuple[Entry, ...], tupled: bool) -> str:
        return ", ".join(map(self.entry, key)) + ("," if tupled and len(key) == 1 else "") or "()"

    def entry(self, entry: Entry) -> str:
        match entry:
            case Slice():
                return subscript(entry.python())
            case Alias(key):
                return f"x[{self.key(key, tupled=False)}]" if key else "x"
            case Array():
                return self.short(entry, bare_list=True) or self.name(entry)
        return str(entry)

    def value(self, value: Array | Alias) -> str:
        if isinstance(value, Alias):
            return self.entry(value)
        if short := self.short(value, bare_list=False):
            return short
        self.names["v"] = value
        return "v"

    def short(self, array: Array, bare_list: bool) -> str | None:
        """The operand written in place, where that loses nothing."""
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
