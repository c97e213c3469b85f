"""Calls that the gate's own adapters make must get the gate's verdict from a watch."""

import warnings
from itertools import islice

import pytest
import torch

from indexspec import corpus
from indexspec.adapters.pytorch import spellings
from indexspec.model import strides
from indexspec.reference.cases import typed
from indexspec.session.session import Session, Settings


def test_no_corpus_case_that_the_gate_accepts_raises_an_alarm(watched):
    names = {spelling.name for spelling in spellings.TABLE}
    with Session(Settings("torch-cpu", in_process=True)) as session, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        calls = [
            (typed(case), trial.observed.spelling)
            for family in corpus.all_families()
            for case in islice(family.cases("quick"), 12)
            if case.elements < 2000 and not (case.host_reads or case.grad)
            for trial in session.check(case)
            if trial.observed.spelling in names and (trial.deviation or not trial.failed)
        ]
        with watched() as watch:
            for case, spelling in calls:
                session.backend.observe(case, spelling)
    assert not watch.findings, watch.summary
    assert watch.checked > 0.7 * len(calls) > 300


@pytest.mark.parametrize("key", [1, (slice(None), 2), (slice(1, 3), slice(0, 5, 2)), (2, 1), ...])
@pytest.mark.parametrize("whole", [torch.arange(20).view(4, 5), torch.arange(24).view(6, 4).t()])
def test_the_key_between_two_views_makes_the_second(whole, key):
    def view(tensor):
        return strides.Strided(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())

    found = strides.view_between(view(whole), view(whole[key])).key
    remade = whole[tuple(e if isinstance(e, int) else e.python() for e in found)]
    assert remade.tolist() == whole[key].tolist()
    assert strides.view_between(view(whole), view(whole.t())).axes == (1, 0)
    assert strides.view_between(view(whole), view(whole.diagonal())) is None
