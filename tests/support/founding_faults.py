"""A NumPy-like module with the fault that the variable FAULT names: module:founding_faults."""

import os
import signal
import sys
import time

import numpy as np
from planted import plant


def bool_write_is_dropped(x, entries, value):
    """jax#20675: only for bool, and only with an integer past axis 0."""
    basic = all(isinstance(entry, int | slice) for entry in entries)
    return x.dtype == bool and basic and any(type(entry) is int for entry in entries[1:])


def first_masked_element_is_the_last(x, entries, key):
    """pytorch#125100: only from rank 2, and only with the mask on the device."""
    if isinstance(key, Array) and key.dtype == bool and key.ndim >= 2 and key.shape == x.shape:  # noqa: F821
        picked = x[entries]
        picked[:1] = x.reshape(-1)[-1:]
        return picked


def floats_are_positions(x, entries, key):
    floats = [isinstance(entry, np.ndarray) and entry.dtype.kind == "f" for entry in entries]
    if any(floats):
        return x[tuple(e.astype(int) if f else e for e, f in zip(entries, floats, strict=True))]


def on_negative_step(action):
    def hook(x, entries, key):
        if x.dtype == np.int32 and any(isinstance(e, slice) and e.step == -2 for e in entries):
            return action(x, entries)

    return hook


def segfault(x, entries):
    print("the kernel is about to fall over", file=sys.stderr, flush=True)
    os.kill(os.getpid(), signal.SIGSEGV)


def hang(x, entries):
    if marker := os.environ.get("HANG_MARKER"):
        with open(marker, "w") as file:
            file.write(str(os.getpid()))
    time.sleep(600)


def hoard(x, entries):
    held = []
    for _ in range(40):
        held.append(np.ones(2**27, "uint8"))
        time.sleep(0.02)


def chatter(x, entries, key):
    print("noise", flush=True)
    os.write(1, b"\0\1raw noise\n")


def refuse(x, entries):
    raise NotImplementedError("no such step")


FAULTS = {
    "none": {},
    "jax-20675": {"setitem": bool_write_is_dropped},
    "pytorch-125100": {"getitem": first_masked_element_is_the_last},
    "float-index": {"getitem": floats_are_positions},
    "segfault": {"getitem": on_negative_step(segfault)},
    "hoard": {"getitem": on_negative_step(hoard)},
    "hang": {"getitem": on_negative_step(hang)},
    "refuses-step": {"getitem": on_negative_step(refuse)},
    "wrong-step": {"getitem": on_negative_step(lambda x, entries: x[entries] + 1)},
    "chatter": {"getitem": chatter},
    "everything": {
        "getitem": lambda x, entries, key: np.zeros((7, 1), x.dtype),
        "setitem": lambda x, entries, value: True,
    },
}

plant(globals(), **FAULTS[os.environ.get("FAULT", "none")])
