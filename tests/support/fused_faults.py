"""A compiler of NumPy calls, many to a graph, with the fault that the variable FAULT names."""

import os

import numpy as np

from indexspec.adapters import BRACKETS, Description
from indexspec.adapters.batching import BatchingAdapter
from indexspec.model.code import let

FAULT = os.environ.get("FAULT")
asarray, transpose, broadcast_to = np.asarray, np.transpose, np.broadcast_to


def graph(*results):
    with open("graphs.txt", "a") as log:
        print(len(results), file=log)
    dtypes = {own.dtype.name for own in results}
    if FAULT == "refusal" and {"int8", "float32"} <= dtypes:
        raise RuntimeError("cannot fuse")
    spoiled = FAULT == "alone" or (FAULT == "fusion" and "int8" in dtypes)
    return [np.zeros_like(own) if spoiled and own.dtype == "float32" else own for own in results]


class FusedAdapter(BatchingAdapter):
    table = BRACKETS
    lib_name = "fused"
    preamble = ("import fused_faults as fused",)
    batch = 8
    own_dimensions = {"passes": ("few", "all")} if os.environ.get("LEVELS") else {}

    def open(self):
        import fused_faults

        self.lib = fused_faults
        return Description(np.__version__, "cpu", ("int8", "int64", "float32"))

    def upload(self, values, array):
        return self.lib.asarray(values)

    def to_host(self, native):
        return native

    def transforms(self, spelling, case):
        return [lambda step, call: self.lib.graph(step(call))[0]]

    def rehearse(self, spelling, call, traced):
        call.x[call.key]

    def perform_together(self, spellings, calls):
        return let("results", self.lib.graph(*(call.x[call.key] for call in calls)))
