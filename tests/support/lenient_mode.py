"""A second mode of a NumPy whose eager mode takes no negative index. This mode takes one."""

import numpy as np

from indexspec.adapters import Spelling
from indexspec.adapters.numpy_like import NumpyAdapter


def strict_take(call):
    if call.case.x.place == "host" and np.min(call.index) < 0:
        raise IndexError("negative")
    return call.x.take(call.index)


class LenientAdapter(NumpyAdapter):
    table = (Spelling("take", "take", strict_take),)
    features = ("comparison with eager mode",)
    known = ()
