"""An adapter's translation of a case, taken apart so that checks can go between its parts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from indexspec.model.case import Array, Case
from indexspec.model.code import Code, let
from indexspec.model.contents import contents, numpy_dtype, slab, to_python, written_out
from indexspec.model.dtypes import BITS, same_bits
from indexspec.model.layout import GUARD, laid_out, view_of

if TYPE_CHECKING:
    from indexspec.adapters.adapter import Adapter


@dataclass(frozen=True)
class Listing:
    adapter: "Adapter"  # a copy whose `lib` prints
    case: Case
    operands: list[str]
    statements: list[str]  # these leave the result in `got`
    named: dict[str, Array]  # each operand that is an array, by its name here

    def on_host(self, name: str, dtype: str, copied: bool = False) -> str:
        """Source for the named array as a NumPy array."""
        convert = "np.asarray({}).copy()" if copied else "np.asarray({})"
        if (array := self.named.get(name)) and array.place == "numpy":
            return convert.format(name)
        if dtype in BITS and self.adapter.lib_name in ("torch", "mx"):
            bits = self.adapter.to_host(Code(name).view(getattr(self.adapter.lib, BITS[dtype])))
            return f"{convert.format(bits)}.view(ml_dtypes.{dtype})"
        return convert.format(self.adapter.to_host(Code(name)))


def buffer_code(array: Array, name: str, numpy: Code) -> Any:
    """NumPy source for an operand's buffer: written out when small, else from its recipe."""
    view, dtype = view_of(array.shape, array.layout), numpy_dtype(array.dtype, numpy)
    if 0 < np.prod(view.buffer) <= 64:
        buffer = laid_out(array).buffer
        counted = np.arange(buffer.size).reshape(buffer.shape).astype(buffer.dtype)
        if buffer.size > 6 and array.dtype != "bool" and same_bits(buffer, counted):
            values = numpy.arange(buffer.size, dtype=dtype)
            return values if buffer.ndim == 1 else values.reshape(buffer.shape)
        if same_bits(contents(written_out(buffer)), buffer):
            return numpy.array(to_python(buffer), dtype)
    if view.key is None and view.axes is None and view.flip is None:
        return slab(array, numpy)
    host = let(name, numpy.full(view.buffer, GUARD, dtype))
    view.own(host)[...] = slab(array, numpy)
    return host
