"""Generated lines through NumPy and through `explain`, and a fuzz of the reader."""

import random
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from indexspec.explaining.account import account
from indexspec.lines import Given

NUMBER = st.sampled_from(["0", "1", "-1", "2", "n", "-n", "n - 1", "len(i) // 2", "h.shape[0] - 1"])
BOUND = NUMBER | st.just("")
ENTRY = st.one_of(
    NUMBER,
    st.builds("{}:{}".format, BOUND, BOUND),
    st.builds("{}::{}".format, BOUND, st.sampled_from(["2", "-1", "n"])),
    st.sampled_from(
        [
            *("None", "np.newaxis", "...", ":", "i", "i[:, None]", "i[::-1]", "(i + 1) % 2"),
            *("-i", "[0, 1]", "range(2)", "np.arange(n)", "i > 0", "~(i == 0) & (i < 9)"),
            *("np.where(i)[0]", "h.sum(-1) > 3", "i[i > 0]", "i[0]"),
        ]
    ),
)
KEY = st.lists(ENTRY, min_size=1, max_size=3).map(", ".join)
FORMS = ["out = h[{}]", ">>> out = h[{}][{}]", "out = h[{}] * 2", "h[{}] = -1", "h[{}][{}] = -1"]
FORMS += [f"h[{{}}] {symbol}= 3" for symbol in "+ - * // % | **".split()]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(2, 4), min_size=1, max_size=4), st.sampled_from(FORMS), KEY, KEY)
def test_a_generated_line_gives_what_numpy_gives(shape, form, key, other):
    line = form.format(key, other)
    h = np.arange(np.prod(shape)).reshape(shape)
    scope = {"np": np, "h": h, "i": np.array([1, 0]), "n": 2}
    told = account(line, Given(str(shape), lets=["i=[1, 0]", "n=2"]), {})
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            exec(line.removeprefix(">>> "), scope)  # noqa: S102
    except TypeError:  # a write into a NumPy scalar, which the specification takes for 0-d
        assert "][" in line
    except (IndexError, ValueError, DeprecationWarning):
        assert told.reading.told.answer.refusal
    else:
        expected, (result,) = np.asarray(scope.get("out", h)), told.results
        assert result.shape == expected.shape
        if result.values is None:  # a write through an element, which may be a view or a copy
            assert "][" in line
        else:
            assert result.values.tolist() == expected.tolist()


def fuzzed(rng):
    from indexspec.lines.frameworks import BY_NAME
    from indexspec.lines.table import ROWS

    names = [name.rpartition(":")[2] for name in (*ROWS, *BY_NAME)]
    atoms = "x x x i m 0 1 -1 2 7 None ... 0.5 1j True 'a' [] () [0,1] (2,3) np.float32 inf nan"
    atoms += " 10**6 10**9 2**63 -2**200 range(10**9) x.shape x.T slice(2) zeros((10**5,10**5))"
    forms = "{}[{}] {}[{},{}] {}[{}:{}] ({}+{}) ({}*{}) ({}**{}) ({}<<{}) ({}>{}) (~{}) [{},{}]"
    forms += " [{}for(i)in{}]"
    forms += " ({},{}) ({}@{}) [*{}] {}.NAME() {}.NAME({}) {}.NAME({},{}) {}.NAME({},{},{})"
    forms += " np.NAME({}) np.NAME({},{}) torch.NAME({},dim={}) NAME({}) {}.at[{}].set({})"

    def part(depth):
        if not depth or rng.random() < 0.3:
            return f"({rng.choice(atoms.split())})"
        form = rng.choice(forms.split()).replace("NAME", rng.choice(names))
        return form.format(*(part(depth - 1) for _ in range(4)))

    line = rng.choice(["{}", "x[{}]", "x[{}] = {}", "x[{}] *= {}", "y = {}; y[{}]"])
    line = line.format(part(rng.randint(1, 3)), part(2))
    if rng.random() < 0.1:
        at = rng.randrange(len(line))
        line = line[:at] + rng.choice("[](),:'\n\0é*;") + line[at + 1 :]
    return line


HOSTILE = [
    "x[" + "(" * 90 + "0" + ")" * 90 + "]",
    "x" + "[None]" * 70,
    "x[" + "+".join(["i"] * 20_000) + "]",
    "x[9**9**9**9]",
    "x[[[a for a in range(500)] for b in range(500)]]",
    "x[[[0] * 100000] * 100000]",
    "a = (0, 0); " + "a = (a, a); " * 2000 + "x[a]",
    "x[" + ", ".join(["np.sort(np.arange(4_000_000))[0]"] * 500) + "]",
    "np.tile(x, (10**9, 10**9))[0]",
    "x[np.eye(10**6)]",
    "(np.ones((2000, 2000)) @ np.ones((2000, 2000)))[0]",
]


def survive(seed, count):
    """Run in a process of its own, under the caps."""
    from indexspec.explaining import data, text
    from indexspec.model.errors import InputError

    rng, answered = random.Random(seed), 0
    for line in [*HOSTILE, *(fuzzed(rng) for _ in range(count))]:
        print(repr(line[:300]), flush=True)
        try:
            told = account(line, Given("3,4", lets=["i=[2, 0]", "m=[True, False, True]"]), {})
            answered += bool(list(text.lines(told)) and data.as_json(told))
        except InputError:
            pass
    assert answered > count // 20


def test_the_reader_survives_a_fuzz_within_its_caps():
    program = (
        "import resource, sys, test_generated\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (60, 60))\n"
        "if sys.platform == 'linux': resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))\n"
        "test_generated.survive(1, 1500)"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{done.stdout.splitlines()[-1:]}\n{done.stderr[-3000:]}"
