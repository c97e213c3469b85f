"""An indexspec backend for NumPy's masked arrays, with nothing masked."""

from indexspec.adapters import BRACKETS, ModuleAdapter, Spelling


def repeat(call):
    return call.lib.repeat(call.x, call.index, axis=call.case.axis)


class MaskedAdapter(ModuleAdapter):
    module = "numpy.ma"
    lib_name = "ma"  # what a reproducer calls it
    profile = "array-api"
    table = (*BRACKETS, Spelling("repeat", "repeat", repeat))

    def upload(self, values, array):
        return self.lib.array(values)

    def to_host(self, native):
        return self.lib.getdata(native)
