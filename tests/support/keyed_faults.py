"""module:keyed_faults: NumPy with the faults that FAULTS lists, as in `read:mask:raises`.

A key has one kind, that of its first entry, so that no fault hides another.
"""

import os
import signal

import numpy as np
from planted import plant

SIDES = ("read", "write")
KINDS = ("negative", "positive", "slice", "ellipsis", "newaxis", "array", "mask")
EFFECTS = ("shifts", "raises", "widens", "garbles", "crashes")
_PLANTED = dict(fault.rsplit(":", 1) for fault in os.environ.get("FAULTS", "").split())


def kind_of(entry):
    if type(entry) is int:
        return "negative" if entry < 0 else "positive"
    if isinstance(entry, np.ndarray):
        return "mask" if entry.dtype == bool else "array"
    return {slice: "slice", type(...): "ellipsis", type(None): "newaxis"}.get(type(entry))


def effect_on(side, x, entries):
    if not (entries and x.dtype == "float32" and x.ndim == 3):
        return None
    effect = _PLANTED.get(f"{side}:{kind_of(entries[0])}")
    if effect == "crashes":
        os.kill(os.getpid(), signal.SIGSEGV)
    if effect == "raises":
        raise ValueError("not today")
    return effect


def noise(effect):
    return 1 + int.from_bytes(os.urandom(2), "big") if effect == "garbles" else 1


def read(x, entries, key):
    if effect := effect_on("read", x, entries):
        return x[entries].astype("float64") if effect == "widens" else x[entries] + noise(effect)


def write(x, entries, value):
    if effect := effect_on("write", x, entries):
        x[entries] = value
        x[... if effect == "widens" else entries] += noise(effect)
        return True


plant(globals(), getitem=read, setitem=write)
