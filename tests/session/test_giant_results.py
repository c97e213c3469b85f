"""The gate holds a giant result once, however many spellings give it."""

import numpy as np

from indexspec.model.outcome import Blob, Observed
from indexspec.reading.notation import parse
from indexspec.session import serving
from indexspec.session.session import Session, Settings


def test_only_a_result_with_the_same_bytes_is_shared(monkeypatch):
    answers = {"first": [7, 7], "same": [7, 7], "other": [7, 8], "reshaped": [[7, 8]]}

    def observe(case, spelling):
        return Observed(spelling, "returned", (Blob.of(np.array(answers[spelling], "int32")),))

    monkeypatch.setattr(serving, "_GIANT_BYTES", 8)
    with Session(Settings("numpy", in_process=True)) as session:
        monkeypatch.setattr(session.backend, "spellings", lambda case: list(answers))
        monkeypatch.setattr(session.backend, "observe", observe)
        trials = session.check(parse("x = array([7, 7], int32); x[[0, 1]]"))
    first, same, *_ = results = [trial.observed.result for trial in trials]
    assert same is first
    assert [own.values().tolist() for own in results] == list(answers.values())
    assert [trial.judgement.verdict for trial in trials] == ["pass", "pass", "wrong", "wrong"]
