"""A third party's adapter with dimensions of its own, and a fault at one level."""

import numpy as np

from indexspec.adapters import BRACKETS, Adapter, Description


class Packed(np.ndarray):
    def __getitem__(self, key):
        """Forgets the direction of a backward slice."""
        if isinstance(key, slice) and key.step is not None and key.step < 0:
            return np.asarray(self)[key][::-1]
        return np.asarray(self)[key]

    def __setitem__(self, key, value):
        np.asarray(self)[key] = value


asarray, transpose, broadcast_to = np.asarray, np.transpose, np.broadcast_to


def store(values, storage):
    return values.view(Packed) if storage == "packed" else values


class StoredAdapter(Adapter):
    known = ("numpy",)
    table = BRACKETS
    lib_name = "stored"
    preamble = ("import stored_faults as stored",)
    own_dimensions = {"storage": ("plain", "packed", "padded"), "cache": ("cold", "warm")}  # noqa: RUF012

    def open(self):
        import stored_faults

        self.lib = stored_faults
        return Description(np.__version__, "cpu", ("int32", "int64", "float32"))

    def upload(self, values, array):
        return self.lib.asarray(values)

    def upload_operand(self, values, array, role, case):
        storage = self.own_level(case, "storage") if role == "x" else "plain"
        return self.lib.store(values, storage)

    def to_host(self, native):
        return native
