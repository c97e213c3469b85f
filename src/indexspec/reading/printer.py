"""Writing a case as text that `parse` reads back."""

from collections.abc import Mapping
from typing import Any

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
from indexspec.model.operations import APPLY, METHODS, OPERATIONS, OPERATORS, Operation
from indexspec.model.programs import judged_refs

Names = Mapping[Ref, str]

_INLINE_ELEMENTS = 12
_STATEMENTS = {"replace": "=", "augment": "+="}
_DEFAULT_DTYPES = ("bool", "int64", "float64", "complex128")


def text(case: Case) -> str:
    """The whole case on one line: its operands, then the operation."""
    names, inputs, lines = _names(case), case.program.inputs, []
    in_place = _written_in_place(case)
    for number, given in enumerate(inputs):
        if number in in_place:
            continue
        if isinstance(given, ViewOf):
            written = f"view({_view(given, names[Given(given.of)])})"
        else:
            written = array_text(whole(given, case))
        lines.append(f"{names[Given(number)]} = {written}")
    lines += [f"{name} = {source(level)}" for name, level in case.levels]
    if case.runs > 1:
        lines.append(f"runs = {case.runs}")
    if case.spelling is not None:
        lines.append(f"spelling = {source(case.spelling)}")
    return "; ".join([*lines, expression(case)])


def expression(case: Case) -> str:
    """The operation alone, such as `x[0, :, i]`."""
    names, program = _names(case), case.program
    is_wrapped = bool(case.transforms or case.host_reads or case.beside_eager)
    if case.is_one_call:
        steps, last = [], _step(program.steps[0], names, as_statement=not is_wrapped)
    else:
        steps = [_statement(step, number, names) for number, step in enumerate(program.steps)]
        last = ", ".join(names[ref] for ref in program.outputs)
    if is_wrapped:
        last = _wrapped(f"({last})" if program.outputs[1:] else last, case, names)
    return "; ".join([*steps, last])


def step_text(case: Case, number: int) -> str:
    """One step, as it stands in the text of a program."""
    return _statement(case.program.steps[number], number, _names(case))


def ref_name(case: Case, ref: Ref) -> str:
    """What a program's text calls an operand or a result."""
    return _names(case)[ref]


def output_name(case: Case, place: int) -> str:
    """What a message calls one of the things that a run of the case is judged by."""
    if case.derivative:
        return ("the derivative", "the result")[place]
    name = ref_name(case, judged_refs(case)[place])
    return name if place < len(case.program.outputs) else f"{name} afterwards"


def key_text(key: tuple[Entry, ...]) -> str:
    """A key as an index string, with its arrays written in place."""
    return ", ".join(_entry(entry, {}) for entry in key) or "()"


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


def _names(case: Case) -> dict[Ref, str]:
    """What stands for each input and result: a name, or in one call perhaps the operand itself."""
    names: dict[Ref, str] = {SOURCE: "x"}
    inputs, in_place = case.program.inputs, _written_in_place(case)
    for number, given in list(enumerate(inputs))[1:]:
        if number in in_place:
            names[Given(number)] = in_place[number]
        elif isinstance(given, ViewOf):
            names[Given(number)] = f"view{number}"
        elif case.value is not None and number == len(inputs) - 1:
            names[Given(number)] = "v"
        else:
            names[Given(number)] = index_name(given.dtype, names.values())
    results = [number for number, step in enumerate(case.program.steps) if not step.in_place]
    return names | {Made(number): result_name(count) for count, number in enumerate(results)}


def _written_in_place(case: Case) -> dict[int, str]:
    """The operands of one call that need no name, by their numbers."""
    found = {}
    for number, given in list(enumerate(case.program.inputs))[1:] if case.is_one_call else ():
        is_value = Given(number) == case.program.steps[0].value
        if isinstance(given, ViewOf):
            if is_value or case.operation.brackets:
                found[number] = _view(given, "x")
        elif short := _short(given, bare_list=not (is_value or case.operation.index == "arrays")):
            found[number] = short
    return found


def _short(array: Array, bare_list: bool) -> str | None:
    """The operand as a Python literal, where that loses nothing."""
    small = array.size <= _INLINE_ELEMENTS and (array.size > 0 or array.shape == (0,))
    typed = array.dtype in _DEFAULT_DTYPES and (array.size > 0 or array.dtype == "int64")
    plain = array.layout == "contiguous" and array.container == "list" and not array.batch
    if not (small and typed and plain):
        return None
    written = source(to_python(contents(array)))
    if array.place == "python":
        return f"list({written})" if array.shape else written
    return written if bare_list and array.place == "device" and array.shape else None


def _view(view: ViewOf, base: str) -> str:
    viewed = f"{base}[{key_text(view.key)}]" if view.key else base
    return f"{viewed}.transpose({_order(view.axes)})" if view.axes else viewed


def _order(axes: tuple[int, ...]) -> str:
    """To torch, two bare axes are a swap. Only for (1, 0) is that the same."""
    return str(axes) if len(axes) == 2 and axes != (1, 0) else ", ".join(map(str, axes))


def _entry(entry: Entry | Ref, names: Names, scalar: str | None = None) -> str:
    match entry:
        case Given() | Made():
            return names[entry]
        case Slice():
            return subscript(_marked(entry.python(), scalar))
        case ViewOf():
            return _view(entry, "x")
        case Array():
            return _short(entry, bare_list=True) or array_text(entry)
    return str(_marked(entry, scalar))


def _statement(step: Step, number: int, names: Names) -> str:
    written = _step(step, names, as_statement=step.in_place)
    return written if step.in_place else f"{names[Made(number)]} = {written}"


def _step(step: Step, names: Names, as_statement: bool) -> str:
    x = names[step.x]
    value = names[step.value] if isinstance(step.value, Given | Made) else source(step.value)
    operation, scalars = OPERATIONS[step.op], dict(step.scalars)
    key = ", ".join(_entry(entry, names, scalars.get("key")) for entry in step.key) or "()"
    if step.op in OPERATORS and step.in_place:
        return f"{x} {step.op}= {value}"
    options = [] if step.include_self else ["include_self=False"]
    if not operation.brackets:
        if operation.form:
            written = _formed(step, x, value)
        else:
            arguments = (
                _argument(name, operation, step, x, key, value) for name in operation.arguments
            )
            written = f"{step.op}({', '.join([*filter(None, arguments), *options])})"
        return f"in_place({written})" if step.in_place and not operation.read else written
    if operation.indexer:
        x += f".{operation.indexer}"
    if step.tupled and len(step.key) == 1:
        key += ","
    if operation is APPLY:
        return f"{x}.at[{key}].apply({step.settings[0][1]})"
    if step.mode:
        options.insert(0, f'mode="{step.mode}"')
    if step.value is None:
        return f"{x}.at[{key}].get({options[0]})" if options else f"{x}[{key}]"
    if step.combine in _STATEMENTS and as_statement and not options:
        return f"{x}[{key}] {_STATEMENTS[step.combine]} {value}"
    return f"{x}.at[{key}].{METHODS[step.combine]}({', '.join([value, *options])})"


def _formed(step: Step, x: str, value: str) -> str:
    sizes = _order(step.sizes) if step.op == "transpose" else ", ".join(map(str, step.sizes))
    settings = {name: source(given) for name, given in step.settings}
    return OPERATIONS[step.op].form.format(
        x=x, value=value, sizes=sizes, axis=step.axis, **settings
    )


def _integers(given: Any, scalar: str | None) -> str:
    return source(_marked(given, scalar))


def _marked(given: Any, scalar: str | None) -> Any:
    """The argument, with each integer as the notation writes one of that type."""
    if isinstance(given, slice):
        return slice(*_marked((given.start, given.stop, given.step), scalar))
    if isinstance(given, tuple):
        return tuple(_marked(item, scalar) for item in given)
    if scalar is None or type(given) is not int:
        return given
    return Code(f"index({given})" if scalar == "index" else f"np.{scalar}({given})")


def _argument(
    name: str, operation: Operation, step: Step, x: str, key: str, value: str
) -> str | None:
    """One of a function's arguments, or None if it is left out."""
    scalars, settings = dict(step.scalars), dict(step.settings)
    match name:
        case _ if name in settings:
            return f"{name}={_integers(settings[name], scalars.get(name))}"
        case "x":
            return x
        case "arrays":
            return f"[{x}, {key}]" if step.key else f"[{x}]"
        case "starts":
            return f"[{key}]" if step.key else "[]"
        case "value":
            return value
        case "axis" | "mode":
            option = getattr(step, name)
            return None if option is None else f"{name}={_integers(option, scalars.get(name))}"
        case "accumulate" if step.combine == "accumulate":
            return "accumulate=True"
        case "accumulate":
            return None if step.combine == "replace" else f'reduce="{step.combine}"'
        case operation.sizes:
            sizes = step.sizes[0] if operation.has_one_size else step.sizes
            return _integers(sizes, scalars.get("sizes"))
    return key


def _wrapped(written: str, case: Case, names: Names) -> str:
    level = 0
    for transform in case.transforms:
        if isinstance(transform, Vmap):
            mapped = [
                f"{names[Given(number)]}={axis}"
                for number, given in enumerate(case.program.inputs)
                if isinstance(given, Array) and (axis := batch_axis(given, level)) is not None
            ]
            written, level = f"vmap({written}, {', '.join(mapped)})", level + 1
        elif isinstance(transform, Jvp):
            written = f"jvp({written}, {names[Given(transform.wrt)]})"
        else:
            dense = transform.cotangent == "dense"
            option = "" if dense else f', cotangent="{transform.cotangent}"'
            written = f"grad({written}, {names[Given(transform.wrt)]}{option})"
    if case.host_reads:
        written = f"host_reads({written})"
    return f"beside_eager({written})" if case.beside_eager else written
