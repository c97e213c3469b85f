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
