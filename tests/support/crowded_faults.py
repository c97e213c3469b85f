"""module:crowded_faults: NumPy with several unrelated faults at once, as a real library has."""

import os
import signal

import numpy as np
from planted import plant


def steps(entries):
    return [e.step for e in entries if isinstance(e, slice)]


def gathers(entries):
    return any(isinstance(e, np.ndarray) and e.dtype.kind == "i" and e.ndim for e in entries)


def read(x, entries, key):
    if x.dtype == "int16" and -2 in steps(entries):
        os.kill(os.getpid(), signal.SIGSEGV)
    if x.dtype == "uint8" and gathers(entries):
        os.kill(os.getpid(), signal.SIGFPE)
    if x.dtype == "float64" and any(entry is None for entry in entries):
        os.kill(os.getpid(), signal.SIGSEGV)
    first = entries[0] if entries else None
    if isinstance(first, slice) and first.step == -1 and (first.start or 0) < -len(x):
        return x[(slice(None, None, -1), *entries[1:])]
    if gathers(entries) and x.ndim > 1 and x.flags.f_contiguous and not x.flags.c_contiguous:
        return x.T.reshape(x.shape)[entries]
    if isinstance(first, np.ndarray) and first.dtype == "bool" and x.dtype == "int8":
        return x[entries] + 1
    if isinstance(first, list) and first[:1] == [2]:
        return x[entries] + 1
    if len(steps(entries)) == len(entries) > 0 and x.dtype == "float32":
        return x[entries].copy()
    if gathers(entries) and x.dtype == "uint16" and 2 in steps(entries):
        return x[entries] + 1


plant(globals(), getitem=read)
