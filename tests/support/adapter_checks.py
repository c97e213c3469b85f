"""Checks that the tests of several adapters share."""

import subprocess
import sys

import numpy as np

from indexspec.adapters import registry
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted, typed


def passes(session, text):
    """The spellings that ran a case, each of which must have passed."""
    trials = session.check(parse(text))
    assert [t.judgement.verdict for t in trials] == ["pass"] * len(trials), [
        t.got() for t in trials
    ]
    return [trial.observed.spelling for trial in trials]


def check_reproducers(name, spelled, folder):
    """Run each case's printed statements in one plain process, and compare with the reference."""
    backend = registry.resolve(name)
    cases = [parse(f'spelling = "{spelling}"; {text}') for text, spelling in spelled]
    lines = ["import ml_dtypes", "import numpy as np"]
    for number, case in enumerate(cases):
        lines += [
            *backend.translate(typed(case)),
            f'np.save("{number}.npy", np.asarray(got))',
            "del got, x",
        ]
    assert "indexspec" not in "\n".join(lines)
    subprocess.run([sys.executable, "-c", "\n".join(lines)], cwd=folder, check=True)
    for number, case in enumerate(cases):
        got, expected = np.load(folder / f"{number}.npy"), permitted(case).results[0]
        assert (got.shape, got.tolist()) == (expected.shape, expected.tolist()), spelled[number]
