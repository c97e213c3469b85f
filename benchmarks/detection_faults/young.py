"""Twenty faults such as a young back end has all at once: broad, and overlapping."""

import os
import signal

import numpy as np

from detection_faults import wrongs as w
from detection_faults.calls import Fault, backward, offset, transposed
from detection_faults.wrongs import changing, entries, result


def dying(number):
    return lambda call: os.kill(os.getpid(), number)


def refusing(message):
    def wrong(call):
        raise NotImplementedError(message)

    return wrong


def _bounded_below(call):
    """A slice that starts before its axis does."""
    first = call.key[0]
    return isinstance(first, slice) and first.start < -call.x.shape[0]


# fmt: off
FAULTS = (
    Fault("young-slices-copy", "get",
          lambda c: set(c.pattern) == {"s"} and c.rank,
          result(np.copy)),
    Fault("young-start-wraps-twice", "get",
          _bounded_below,
          lambda c: c.right(key=(slice(c.key[0].start % max(len(c.x), 1), c.key[0].stop,
                                       c.key[0].step), *c.key[1:]))),
    Fault("young-negative-index-clamps", "get",
          lambda c: c.negative,
          changing("index", w.clamped)),
    Fault("young-gather-ignores-strides", "get",
          lambda c: c.arrays and transposed(c.x),
          changing("x", w.as_dense)),
    Fault("young-index-loses-offset", "get",
          lambda c: c.arrays and offset(c.index),
          changing("index", w.without_offset)),
    Fault("young-complex-gather-is-real", "get",
          lambda c: c.arrays and c.x.dtype.kind == "c",
          result(w.real_part)),
    Fault("young-mask-in-memory-order", "get",
          lambda c: c.pattern == "m" and c.mask.ndim == c.rank > 1,
          w.in_memory_order),
    Fault("young-long-gather-stops", "get",
          lambda c: c.index.size > 1024,
          result(w.only_first(1024))),
    Fault("young-newaxis-beside-mask", "get",
          lambda c: "n" in c.pattern and "m" in c.pattern,
          refusing("a mask cannot stand beside a new axis")),
    Fault("young-bool-write-dropped", "set",
          lambda c: c.dtype == "bool" and "i" in c.pattern[1:],
          w.into_a_copy),
    Fault("young-write-forgets-step-sign", "set",
          lambda c: any(step < 0 for step in c.steps),
          entries(slice, lambda s: slice(None) if s == slice(None, None, -1) else s)),
    Fault("young-value-ignores-strides", "set",
          lambda c: transposed(c.given),
          changing("value", w.as_dense)),
    Fault("young-scatter-unchecked", "set",
          lambda c: c.pattern == "a" and (c.index >= c.length).any(),
          w.wrapping),
    Fault("young-accumulate-overwrites", "add.at",
          lambda c: c.repeats,
          w.overwriting),
    Fault("young-take-forgets-sign", "take",
          lambda c: backward(c.x),
          changing("x", w.forwards)),
    Fault("young-along-has-no-int16", "take_along_axis",
          lambda c: c.index.dtype == "int16",
          refusing("no kernel for this index type")),
    Fault("young-tile-pads-on-the-right", "tile",
          lambda c: len(c.key) < c.rank,
          lambda c: c.right(key=c.key + (1,) * (c.rank - len(c.key)))),
    Fault("young-empty-index-crashes", "get",
          lambda c: c.arrays and c.index.size == 0,
          dying(signal.SIGFPE)),
    Fault("young-half-scatter-crashes", "set",
          lambda c: c.arrays and c.dtype == "float16",
          dying(signal.SIGSEGV)),
    Fault("young-rank-4-mask-crashes", "set",
          lambda c: "m" in c.pattern and c.rank >= 4,
          dying(signal.SIGSEGV)),
)
# fmt: on
