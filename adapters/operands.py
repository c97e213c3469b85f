"""A case's operands as a framework's own arrays, and as the source that makes the same ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.listing import buffer_code
from indexspec.adapters.spelling import Call
from indexspec.model.batches import whole
from indexspec.model.case import SOURCE, Array, Case, Entry, ViewOf, basic_entry, basic_key
from indexspec.model.code import Code, index_name, let
from indexspec.model.contents import as_python
from indexspec.model.dtypes import Values
from indexspec.model.layout import view_of
from indexspec.model.programs import targets

if TYPE_CHECKING:
    from indexspec.adapters.adapter import Adapter


@dataclass(slots=True)
class Built:
    """An operand, and the buffer that it is a view of: as sent, and in the framework."""

    role: str
    array: Array
    values: Values
    before: Values
    buffer: Any
    native: Any

    @property
    def uploaded(self) -> bool:
        """Whether the framework holds it, so that `to_host` can read it back."""
        stayed = self.role != "x" and type(self.native) is type(self.buffer) is np.ndarray
        return self.array.place in ("device", "host") and not stayed


def call(adapter: "Adapter", case: Case, make: Callable[[str, Array], Any]) -> Call:
    """The case's call, on the operands that `make` builds from each role and array."""
    inputs: list[Any] = []

    def operand(role: str, entry: Entry) -> Any:
        if isinstance(entry, Array):
            inputs.append(make(role, whole(entry, case)))
        elif isinstance(entry, ViewOf):
            inputs.append(_view_of_input(adapter, case, entry, inputs))
        else:
            return basic_entry(entry, case.scalars.get("key") if case.flat.scalars else None)
        return inputs[-1]

    x = operand("x", case.x)
    entries = tuple([operand("index", entry) for entry in case.key])
    return Call(adapter.lib, case, x, entries, operand("value", case.value))


def _view_of_input(adapter: "Adapter", case: Case, view: ViewOf, inputs: list[Any]) -> Any:
    base = inputs[view.of]
    if case.is_one_call:  # which may take x itself twice, as in x[::-1] = x
        return base[basic_key(view.key)] if view.key else base
    viewed = base[basic_key(view.key) if view.key else ...]
    if view.axes:
        viewed = adapter.moves["transpose"](adapter.lib, viewed, view.axes)
    return let(f"view{len(inputs)}", viewed)


def on_host(case: Case) -> Case:
    return case.map_arrays(lambda a: replace(a, place="host") if a.place == "device" else a)


def build(
    adapter: "Adapter", case: Case, role: str, array: Array, values: Values, before: Values
) -> Built:
    if array.place == "python":
        return Built(role, array, values, before, None, as_python(array))
    buffer = before.copy()
    if array.place == "numpy":
        native = _numpy_view(buffer, array, np)
    elif not adapter.strided:
        sent = np.asarray(_numpy_view(buffer, array, np))
        if (native := adapter.upload_operand(sent, array, role, case)) is not sent:
            dense = replace(array, layout="contiguous")
            return Built(role, dense, values, np.array(values, order="C"), native, native)
    else:
        sent = buffer
        native = buffer = adapter.upload_operand(sent, array, role, case)
        if array.layout != "contiguous":
            native = _viewed(adapter, buffer, array, np if buffer is sent else None)
    return Built(role, array, values, before, buffer, native)


def written(printer: "Adapter", case: Case, suffix: str = "") -> tuple[Call, dict[str, Array]]:
    """Have a printing adapter write down what `build` does. Gives the call, and arrays by name."""
    numpy, arrays = Code("np", printer.lib._lines), dict[str, Array]()
    is_target = SOURCE in targets(case.program)

    def write(role: str, array: Array) -> Any:
        if array.place == "python" and (array.size <= 64 or array.container != "list"):
            return as_python(array)
        name = index_name(array.dtype, arrays) if role == "index" else role[0]
        arrays[name] = array
        host = buffer_code(array, name := name + suffix, numpy)
        if array.place == "python":
            return let(name, host.tolist())
        if array.place == "numpy":
            return let(name, _numpy_view(host, array, numpy))
        if not printer.strided:
            view = _numpy_view(host, array, numpy) if array.layout != "contiguous" else host
            return let(name, printer.upload_operand(view, array, role, case))
        native = printer.upload_operand(host, array, role, case)
        if view_of(array.shape, array.layout).key is not None and role == "x" and is_target:
            native = let(f"base{suffix}", native)
        return let(name, _viewed(printer, native, array, numpy if native is host else None))

    made = call(printer, case, write)
    return made, {name: array for name, array in arrays.items() if array.place != "python"}


def _viewed(adapter: "Adapter", buffer: Any, array: Array, numpy: Any) -> Any:
    """The operand's view of its buffer, taken in NumPy if the buffer stayed there."""
    if numpy is not None and array.place == "host" and array.shape:
        return _numpy_view(buffer, array, numpy)
    return adapter.view(buffer, view_of(array.shape, array.layout))


def _numpy_view(buffer: Any, array: Array, numpy: Any) -> Any:
    view = view_of(array.shape, array.layout)
    viewed = view.own(buffer)
    if view.broadcast is not None:
        return numpy.broadcast_to(viewed, view.broadcast)
    return viewed if array.shape else viewed[()]
