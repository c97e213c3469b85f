"""What becomes of a wrong call."""

import inspect
import json
import threading

import pytest
import torch
from torch_faults import first_masked_element_is_the_last as fault

from indexspec.model.case import Count
from indexspec.model.errors import InputError
from indexspec.report import schema
from indexspec.watch import WrongResult, checking, watching
from indexspec.watch.ledger import OWN_FAULT, SAMPLED_OUT
from indexspec.watch.monitor import FIRST_CALLS

LABELS = [[4711, 0, 2, 0, -100, -100, -100]] * 2


def next_line():
    return f"test_findings.py:{inspect.currentframe().f_back.f_lineno + 1}"


@pytest.mark.parametrize("planted", ["before", "after"])
@pytest.mark.parametrize(
    ("owner", "name", "select"),
    [
        (torch.Tensor, "__getitem__", lambda x, m: x[m]),
        (torch.Tensor, "masked_select", lambda x, m: x.masked_select(m)),
        (torch, "masked_select", lambda x, m: torch.masked_select(x, m)),
    ],
)
def test_the_very_first_call_through_a_wrapper_is_judged(
    watched, plant, planted, owner, name, select
):
    labels = torch.tensor(LABELS)
    if planted == "before":
        plant(owner, name, fault)
    with watched() as watch:
        if planted == "after":
            plant(owner, name, fault)
        got = select(labels, labels != -100)
    assert got.tolist() == [-100, 0, 2, 0, 4711, 0, 2, 0]
    (finding,) = watch.findings
    assert (finding.verdict, finding.count, watch.checked) == ("wrong", 1, 1)
    assert select(labels, labels != -100).tolist() == got.tolist()  # the wrapper is still there


def test_a_wrapper_that_never_calls_the_hook_is_judged(watched, plant):
    with watched() as watch:
        plant(torch.Tensor, "__setitem__", lambda real: lambda x, key, value: None)
        torch.zeros(3)[1] = 5
    assert [finding.verdict for finding in watch.findings] == ["wrong"]


def test_a_wrapper_that_mends_a_fault_leaves_nothing_to_find(watched, plant):
    labels, right = torch.tensor(LABELS), torch.Tensor.__getitem__
    plant(torch.Tensor, "__getitem__", fault)
    with watched() as watch:
        plant(torch.Tensor, "__getitem__", lambda real: lambda x, k: (real(x, k), right(x, k))[1])
        labels[labels != -100]
    assert (watch.checked, watch.findings) == (1, [])


def test_the_summary_has_the_programs_values_and_the_report_does_not(watched, plant, tmp_path):
    labels = torch.tensor(LABELS)
    plant(torch.Tensor, "__getitem__", fault)
    with watched(report=tmp_path / "report.json") as watch:
        line = next_line()
        labels[labels != -100]
    assert f"{line}: mask.order: wrong result" in watch.summary
    assert "expected  int64 (8,) [4711, 0, 2, 0, 4711, 0, 2, 0]" in watch.summary
    assert "got       int64 (8,) [-100, 0, 2, 0, 4711, 0, 2, 0]" in watch.summary
    (finding,) = schema.load(tmp_path / "report.json").new_findings
    assert finding.example.case.x.values == Count()
    assert finding.example.called_at[0].endswith(line)
    assert "none of the program's data" in finding.example.remarks[0]
    assert "4711" not in json.dumps(json.loads((tmp_path / "report.json").read_text())["findings"])


def test_data_that_the_failure_needs_is_kept_and_declared(watched, plant):
    plant(torch.Tensor, "__getitem__", lambda real: lambda x, k: real(x, k).clamp(min=-5))
    with watched() as watch:
        torch.tensor([3, -100, 4])[torch.tensor([1, 2, 0])]
    (finding,) = watch.findings
    assert finding.example.case.x.values == (3, -100, 4)
    assert "the program's own values in its source:" in finding.example.remarks[0]


def test_a_failure_that_does_not_recur_is_still_a_failure(watched, plant, monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    errors = iter([1])
    plant(torch.Tensor, "take", lambda real: lambda x, i: real(x, i) + next(errors, 0))
    with watched() as watch:
        torch.arange(3).take(torch.tensor([1]))
    assert "right when it was repeated" in watch.findings[0].example.remarks[0]


def test_a_read_that_goes_wrong_once_is_not_put_down_to_an_idle_thread(watched, plant, monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    errors = iter([1])
    plant(torch.Tensor, "take", lambda real: lambda x, i: real(x, i) + next(errors, 0))
    with watched() as watch:
        torch.arange(3).take(torch.tensor([1]))
    assert len(watch.findings) == 1


def test_an_invalid_call_that_is_accepted_is_a_failure(watched, plant):
    plant(torch.Tensor, "__getitem__", lambda real: lambda x, i: real(x, i % len(x)))
    with watched() as watch:
        torch.arange(3)[torch.tensor([7])]
    assert [(f.verdict, f.clause) for f in watch.findings] == [("accepted", "bounds.read")]


def test_a_sum_that_loses_a_term_is_not_put_down_to_rounding(watched, plant):
    plant(torch.Tensor, "index_add", lambda real: torch.Tensor.index_copy)
    with watched() as watch:
        torch.zeros(2).index_add(0, torch.tensor([0, 0, 1]), torch.tensor([0.1, 0.2, 0.3]))
    assert [finding.verdict for finding in watch.findings] == ["wrong"]


def test_a_call_in_a_library_names_both_lines(watched, plant):
    plant(torch.Tensor, "index_select", lambda real: lambda *args: real(*args) + 1)
    with watched() as watch:
        line = next_line()
        torch.nn.utils.rnn.pack_padded_sequence(torch.ones(3, 2), [2, 3], enforce_sorted=False)
    assert f"{line}, in torch/nn/utils/rnn.py:" in watch.findings[0].example.called_at[0]


def test_the_block_raises_unless_it_has_an_exception_of_its_own(plant, capsys):
    labels = torch.tensor(LABELS)
    plant(torch.Tensor, "__getitem__", fault)
    with pytest.raises(WrongResult, match=r"mask\.order"), watching(shrink_seconds=0):
        labels[labels != -100]
    capsys.readouterr()
    with pytest.raises(KeyError), watching(shrink_seconds=0):
        {}[len(labels[labels != -100])]
    assert "FAILED: wrong results at 1 line" in capsys.readouterr().err


def test_an_enclosing_watch_hears_of_the_inner_one(watched):
    x = torch.arange(3)
    with watched() as outer:
        x[0]
        with watched() as inner:
            x[1]
        x[2]
    assert (outer.checked, inner.checked) == (3, 1)


def test_sampling_checks_the_first_calls_of_each_site_and_signature(watched):
    x = torch.arange(6)
    with watched(check_all=False) as watch:
        for key in [0] * 1000 + [slice(2)] * FIRST_CALLS:
            x[key]
        x[0]
    # Calls 1, 2, 3, 6, 12, ... 768 of the first signature; then the second; then another line.
    assert watch.checked == 11 + FIRST_CALLS + 1
    assert watch.unchecked == {SAMPLED_OUT: 1000 - 11}


def test_a_known_bug_is_a_failure_and_a_rule_by_design_is_a_note():
    x, i = torch.arange(24).reshape(2, 3, 4), torch.tensor([0, 1])
    with watching() as watch:
        x[0, :, i]
    assert "The shape is (3, 2) here, and (2, 3) by the specification" in watch.notes[0]

    def program():
        torch.zeros(3, 32).scatter_add_(0, i[:, None].expand(-1, 16), torch.ones(2, 16))
        square = torch.arange(16).view(4, 4)
        square[1:3, 1:3] = square.T[:2, :2]

    with pytest.raises(WrongResult) as raised, watching() as watch:
        program()
    assert str(raised.value).splitlines()[1] == "2 lines gave wrong results."
    known = {finding.deviation for finding in watch.reports[0].findings}
    assert (known, watch.findings) == ({"scatter-add-expanded", "overlapping-value"}, [])


def test_lines_are_made_again_on_another_backend(watched):
    x, i = torch.arange(24).reshape(2, 3, 4).clone(), torch.tensor([0, 1])
    with watched(against="jax-cpu") as watch:
        x[:, i]
        x[0, :, i]
        x[0][1:] = 7
        x[[0, 1]]
        with pytest.raises(IndexError):
            x[i + 5]
        x[i * 0] = i.reshape(2, 1, 1)
        x.gather(0, i.reshape(2, 1, 1))
    said = "\n".join(watch.notes)
    assert len(watch.notes) == 6  # with the note on torch's own rule for x[0, :, i]
    assert "On jax-cpu it gives int64 (2, 3), and here int64 (3, 2)." in said
    assert "It writes through a view. On jax-cpu the array behind that would not change." in said
    assert "On jax-cpu it raises." in said
    assert "It raises here, and on jax-cpu it gives a result." in said
    assert "Different values go to one position" in said
    assert ["not made again on jax-cpu" in reason for reason in watch.unchecked] == [True]


def test_a_fault_in_watching_is_counted_and_spares_the_program(monkeypatch):
    monkeypatch.setattr(checking, "_trial", lambda *_: 1 / 0)
    with watching() as watch:
        assert torch.arange(3)[1] == 1
    assert watch.unchecked == {f"{OWN_FAULT}: ZeroDivisionError: division by zero": 1}
    assert "NOTHING CHECKED" in watch.summary


@pytest.mark.parametrize(
    "options", [{"against": "jaxx"}, {"max_elements": 0}, {"shrink_seconds": -1}, {"report": "."}]
)
def test_bad_options_are_refused_before_the_block(options):
    with pytest.raises(InputError), watching(**options):
        pytest.fail("the block ran")
