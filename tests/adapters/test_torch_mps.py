"""The branches that only a Mac takes, against a stubbed torch.mps. No report comes of these."""

import platform
import warnings
from types import SimpleNamespace

import pytest
import torch

from indexspec.adapters import registry
from indexspec.adapters.spelling import Spelling
from indexspec.judging import profile
from indexspec.model.errors import Unavailable
from indexspec.model.outcome import Description
from indexspec.reading.notation import parse
from indexspec.report import environment

CASE = parse("x = count((3,)); x[[1]]")


class OnMps(torch.Tensor):
    device = torch.device("mps", 0)


@pytest.fixture
def mac(monkeypatch):
    state = SimpleNamespace(available=True, built=True, broken=False, pending=None, waits=0)
    moved = torch.Tensor.to

    def to(tensor, target, *rest, **keywords):
        if not str(target).startswith("mps"):
            return moved(tensor, target, *rest, **keywords)
        if state.broken:
            raise RuntimeError("MPS backend out of memory")
        if tensor.dtype is torch.float64:  # complex128 moves, and fails only when it is used
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return tensor.clone().as_subclass(OnMps)

    def synchronize():
        state.waits += 1
        error, state.pending = state.pending, None
        if error:
            raise error

    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(torch.Tensor, "to", to)
    monkeypatch.setattr(torch.mps, "synchronize", synchronize)
    monkeypatch.setattr(torch.mps, "set_per_process_memory_fraction", lambda fraction: None)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: state.available)
    monkeypatch.setattr(torch.backends.mps, "is_built", lambda: state.built)
    monkeypatch.setattr(torch.backends.mps, "get_name", lambda: "Apple Stub", raising=False)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_: True, raising=False)
    monkeypatch.setattr(torch, "set_warn_always", lambda always: None)
    with warnings.catch_warnings():
        yield state


def opened(call=None, spelling="[]"):
    adapter = registry.resolve("torch-mps")
    description = adapter.open()
    if call:
        name, _, how = spelling.partition(" ")
        plain = Spelling("getitem", name, call)
        adapter.table = [plain.varied(how) if how else plain]
    return adapter, description


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"available": False, "built": False}, "built without it"),
        ({"available": False}, "newer macOS"),
        ({"broken": True}, "fails a first computation: MPS backend out of memory"),
    ],
)
def test_the_probe_names_the_cause(mac, state, said):
    vars(mac).update(state)
    with pytest.raises(Unavailable, match=said):
        opened()


def test_dtypes_that_the_device_lacks_are_left_out(mac):
    _, description = opened()
    assert {"float32", "int64", "bool", "bfloat16", "complex64"} <= set(description.dtypes)
    assert {"float64", "complex128"}.isdisjoint(description.dtypes)


@pytest.mark.parametrize("query", [None, lambda *_: False], ids=["old torch", "old macOS"])
def test_an_old_stack_lacks_more_dtypes(mac, monkeypatch, query):
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", query)
    assert {"bfloat16", "complex64", "complex128"}.isdisjoint(opened()[1].dtypes)


@pytest.mark.parametrize(
    ("spelling", "operator", "status"),
    [
        ("take", "take", "unsupported"),
        ("take with out", "take.out", "unsupported"),
        ("put", "put_", "unsupported"),
        ("index_copy_", "index_copy.out", "unsupported"),
        ("[]", "index.Tensor_out", "raised"),
        ("take_along_dim", "gather.out", "raised"),
    ],
)
def test_a_function_with_no_kernel_is_unsupported(mac, spelling, operator, status):
    def lacks(call):
        raise NotImplementedError(
            f"The operator 'aten::{operator}' is not currently implemented for the MPS device."
        )

    assert opened(lacks, spelling)[0].observe(CASE, spelling).status == status


def test_an_error_at_synchronise_belongs_to_its_case(mac):
    def stray(call):
        mac.pending = IndexError("index 9 is out of bounds")
        return call.x

    adapter, _ = opened(stray)
    observed = adapter.observe(CASE, "[]")
    assert (observed.status, observed.poisoned) == ("raised", False)
    assert "index 9" in observed.message


def test_a_late_error_behind_an_early_one_does_not_cost_the_worker(mac):
    def twice(call):
        mac.pending = IndexError("index 9 is out of bounds")
        raise RuntimeError("shape mismatch")

    observed = opened(twice)[0].observe(CASE, "[]")
    assert (observed.status, observed.poisoned, mac.pending) == ("raised", False, None)


def test_a_device_that_stays_broken_is_poisoned(mac):
    def ruin(call):
        mac.broken = True
        raise RuntimeError("command buffer failed")

    assert opened(ruin)[0].observe(CASE, "[]").poisoned


def test_fallback_is_off_and_one_that_happens_is_reported(mac):
    def falls_back(call):
        warnings.warn(
            "MPS: nonzero op is supported natively starting from macOS 14.0. Falling back on CPU. "
            "This may have performance implications.",
            stacklevel=1,
        )
        return call.x[call.key]

    adapter, _ = opened(falls_back)
    assert adapter.variables["PYTORCH_ENABLE_MPS_FALLBACK"] == "0"
    warnings.simplefilter("ignore")  # as --spec-in-process does, once the backend is open
    assert all("Falling back" in adapter.observe(CASE, "[]").fallback for _ in range(2))
    assert opened()[0].observe(CASE, "[]").fallback == ""


def test_rosetta_is_recorded(mac, monkeypatch):
    answers = {
        "sysctl.proc_translated": b"\x01",
        "kern.osproductversion": b"14.4",
        "machdep.cpu.brand_string": b"Apple M2",
    }
    monkeypatch.setattr(environment, "_sysctl", answers.get)
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    seen = environment.describe(registry.resolve("torch-mps"), Description("2.2.2", "mps", ()))
    assert (seen.rosetta, seen.machine, seen.interpreter) == (True, "arm64", "x86_64")
    assert (seen.os, seen.os_version, seen.chip) == ("macos", "14.4", "Apple M2")


def declared(name, version="1.0"):
    backend = registry.resolve(name)
    machine = environment.describe(backend, Description(version, "any", ()))
    return profile.load(backend.profile, name, machine)


@pytest.mark.parametrize("name", ["torch-mps", "torch-cuda", "jax-metal", "jax-cuda-jit"])
def test_only_a_device_may_refuse_a_value_on_the_host(name):
    assert "device.host-value" in declared(name).unsupported
    assert "device.host-value" not in declared(f"{name.partition('-')[0]}-cpu").unsupported


def test_only_mps_may_flush_subnormals():
    assert declared("torch-mps").choices["result.subnormal"] == "flush"
    assert "result.subnormal" not in declared("torch-cuda").choices


def test_profiles_lack_what_only_some_plugins_and_releases_lack():
    assert (
        "complex64" in declared("jax-cuda").promised_dtypes - declared("jax-metal").promised_dtypes
    )
    assert (
        "repeat.counts"
        in declared("cupy", "13.6").unsupported - declared("cupy", "14.1").unsupported
    )
    assert "bfloat16" not in declared("jax-metal").promised_dtypes
