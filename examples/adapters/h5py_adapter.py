"""h5py's datasets: indexspec run --backend=adapter:examples/adapters/h5py_adapter.py:H5py"""

from pathlib import Path

from indexspec.adapters import BRACKETS, ModuleAdapter


def documented(case):
    """A key may hold one vector, or be one mask of the dataset's whole shape."""
    arrays = [(own.shape, own.dtype) for role, own in case.arrays() if role == "index"]
    whole_mask = len(case.key) == 1 and arrays == [(case.x.shape, "bool")]
    return whole_mask or [len(shape) for shape, _ in arrays] in ([], [1])


class H5py(ModuleAdapter):
    module = lib_name = "h5py"
    profile = Path(__file__).with_name("h5py.toml")
    table = tuple(spelling.within(documented) for spelling in BRACKETS)
    features = ()  # no programs, and no operands on a host apart
    strided = False  # a dataset is never a view

    def upload(self, values, array):
        return self.lib.File.in_memory().create_dataset("x", data=values)

    def upload_operand(self, values, array, role, case):
        return self.upload(values, array) if role == "x" else values

    def to_host(self, native):
        return native[()]

    def shares(self, result, x):
        return None  # every result is NumPy's own array
