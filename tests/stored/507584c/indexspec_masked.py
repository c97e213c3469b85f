"""An indexspec backend for NumPy's masked arrays, with nothing masked."""

import numpy as np

from indexspec.adapters import BRACKETS, Adapter, Description, Spelling, Unsupported
from indexspec.model.dtypes import DTYPES


def repeat(call):
    return call.lib.repeat(call.x, call.index, axis=call.case.axis)


class MaskedAdapter(Adapter):
    profile = "array-api"
    known = ("numpy",)
    table = (*BRACKETS, Spelling("repeat", "repeat", repeat))
    # How a reproducer gets hold of `lib`.
    lib_name = "ma"
    preamble = ("import numpy.ma as ma",)

    def open(self):
        import numpy.ma  # here, so that only the worker process loads the framework

        self.lib = numpy.ma
        return Description(np.__version__, "cpu", tuple(d for d in DTYPES if d != "bfloat16"))

    def upload(self, values, array):
        return self.lib.array(values)

    def to_host(self, native):
        return self.lib.getdata(native)

    def view(self, buffer, view):
        if view.broadcast is not None:
            raise Unsupported("broadcast operands: numpy.ma has no broadcast_to")
        return super().view(buffer, view)
