"""The reference's time as a multiple of NumPy's own, and its cost on small cases.

A basic key is compared with NumPy's view plus a copy, and a write with a copy plus the write,
since the reference always returns a new array.
"""

import argparse
import sys
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from math import isqrt
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from indexspec import reference
from indexspec.model.clauses import clauses
from indexspec.reading.examples import examples_of
from indexspec.reference.cases import permitted

TARGET = 10

Action = Callable[[], object]


def seconds(action: Action) -> float:
    return min(timeit.repeat(action, number=1, repeat=3))


def _written(x: Any, key: Any) -> None:
    x.copy()[key] = 1


def pairs(size: int, dtype: str) -> Iterator[tuple[str, Action, Action]]:
    random, n = np.random.default_rng(0), isqrt(size)
    vector = np.arange(n * n).astype(dtype)
    matrix = vector.reshape(n, n)
    picks, rows = random.integers(-n * n, n * n, n * n), random.integers(0, n, n)
    lanes, mask = random.integers(0, n, (n, n)), random.random((n, n)) < 0.5
    keyed = {
        "v[::-1]": (vector, np.s_[::-1]),
        "m[1:, ::2]": (matrix, np.s_[1:, ::2]),
        "v[i]": (vector, picks),
        "m[rows]": (matrix, rows),
        "m[:, columns]": (matrix, np.s_[:, rows]),
        "m[i, j]": (matrix, (lanes, rows)),
        "m[mask]": (matrix, mask),
        "m.T[mask]": (matrix.T, mask),
    }
    for name, (x, key) in keyed.items():
        own = partial(lambda x, key: np.require(x[key], requirements="O"), x, key)
        yield name, partial(reference.getitem, x, key), own
        yield f"{name} = 1", partial(reference.setitem, x, key, 1), partial(_written, x, key)
    functions = {
        "take": (vector, picks),
        "take_along_axis": (matrix, lanes, 1),
        "tile": (vector[:n], (n, 1)),
    }
    for name, given in functions.items():
        yield name, partial(getattr(reference, name), *given), partial(getattr(np, name), *given)
    yield from rearranged(matrix, mask, rows)


def rearranged(m: Any, mask: Any, rows: Any) -> Iterator[tuple[str, Action, Action]]:
    n, half, keep = len(m), len(m) // 2, mask[0]
    tall, wide = {"before": (3, 3), "after": (3, 3)}, (n * n // 4, 4)
    start, choices = np.array(1), m[: n // 4 * 4].reshape(4, -1)
    picks = np.resize(rows % 4, choices.shape[1])
    calls: dict[str, tuple[tuple[Any, ...], dict[str, Any], Action]] = {
        "narrow": (
            (m,),
            {"start": 1, "length": half, "axis": 1},
            lambda: m[:, 1 : half + 1].copy(),
        ),
        "swapaxes": ((m,), {"axis1": 0, "axis2": 1}, lambda: m.T.copy()),
        "reshape": ((m,), {"sizes": (-1,)}, m.flatten),
        "broadcast_to": (
            (m[0],),
            {"sizes": m.shape},
            lambda: np.broadcast_to(m[0], m.shape).copy(),
        ),
        "windows": (
            (m[: n // 4],),
            {"size": 4, "axis": 1},
            lambda: sliding_window_view(m[: n // 4], 4, 1).copy(),
        ),
        "as_strided": (
            (m,),
            {"shape": wide, "strides": (1, 2)},
            lambda: as_strided(m, wide, (m.itemsize, 2 * m.itemsize)).copy(),
        ),
        "diagonal_scatter": ((m, m[0]), {}, lambda: np.fill_diagonal(m.copy(), m[0])),
        "flip": ((m,), {"axis": 1}, lambda: np.flip(m, 1).copy()),
        "roll_axes": ((m,), {"shifts": (1, 2), "axes": (0, 1)}, lambda: np.roll(m, (1, 2), (0, 1))),
        "concatenate": ((m[:half], m[half:]), {"axis": 0}, lambda: np.vstack([m[:half], m[half:]])),
        "stack": ((m[:half], m[:half]), {"axis": 2}, lambda: np.stack([m[:half], m[:half]], 2)),
        "pad": ((m,), tall, lambda: np.pad(m, 3)),
        "where": ((m, mask, m[0]), {}, lambda: np.where(mask, m, m[0])),
        "choose": ((choices, picks), {}, lambda: np.choose(picks, choices)),
        "compress": ((m, keep), {"axis": 1}, lambda: np.compress(keep, m, 1)),
        "delete": ((m, rows[:9]), {"axis": 0}, lambda: np.delete(m, rows[:9], 0)),
        "tril": ((m,), {}, lambda: np.tril(m)),
        "dynamic_slice": ((m, start, start), {"lengths": (n - 1, n - 1)}, lambda: m[1:, 1:].copy()),
    }
    for op, (arrays, settings, theirs) in calls.items():
        yield op, partial(reference.apply, op, *arrays, **settings), theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=10_000_000)
    parser.add_argument("--dtype", default="float64")
    options = parser.parse_args()

    print(f"{options.elements:,} elements of {options.dtype}, NumPy {np.__version__}")
    print(f"{'':18}{'reference':>12}{'NumPy':>12}{'ratio':>8}")
    worst = 0.0
    for name, ours, theirs in pairs(options.elements, options.dtype):
        own, numpy = seconds(ours), seconds(theirs)
        worst = max(worst, own / numpy)
        print(f"{name:18}{own * 1e3:9.1f} ms{numpy * 1e3:9.1f} ms{own / numpy:8.1f}")
    print(f"worst ratio {worst:.1f}; the target is {TARGET}")

    huge = np.broadcast_to(np.arange(1000.0), (1_250_000, 1000))
    pick = partial(reference.getitem, huge, (np.arange(10) * 1000, np.arange(10)))
    elapsed = seconds(pick)
    tracemalloc.start()
    pick()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"10 elements of a 10 GB broadcast view: {elapsed * 1e6:.0f} us, {peak:,} bytes")

    cases = [example.case for clause in clauses().values() for example in examples_of(clause)]
    each = seconds(lambda: [permitted(case) for case in cases]) / len(cases)
    print(f"permitted(case), mean over the {len(cases)} examples: {each * 1e6:.0f} us")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
