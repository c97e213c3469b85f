"""xarray by position: indexspec run --backend=adapter:examples/adapters/xarray_adapter.py:Xarray"""

from pathlib import Path

from indexspec.adapters import BRACKETS, ModuleAdapter


def unlabelled(case):
    """An index with no names for its axes has at most one."""
    return all(len(array.shape) < 2 for role, array in case.arrays() if role == "index")


class Xarray(ModuleAdapter):
    module = "xarray"
    lib_name = "xr"
    profile = Path(__file__).with_name("xarray.toml")
    table = tuple(spelling.within(unlabelled) for spelling in BRACKETS)
    features = ()
    strided = False  # a DataArray wraps whatever view NumPy makes

    def upload(self, values, array):
        return self.lib.DataArray(values)

    def upload_operand(self, values, array, role, case):
        return self.upload(values, array) if role == "x" else values
