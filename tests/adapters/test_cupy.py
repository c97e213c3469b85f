"""CuPy's device branches, against a stand-in. These test the adapter, and say nothing of CuPy."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from indexspec.adapters import registry
from indexspec.model.errors import Unavailable
from indexspec.reading.notation import parse


class Device:
    def __init__(self):
        self.broken = False
        self.fails_next_wait = False
        self.waits = 0

    def asarray(self, values):
        if self.broken:
            raise RuntimeError("cudaErrorIllegalAddress: an illegal memory access")
        return np.asarray(values)

    def wait(self):
        self.waits += 1
        self.broken |= self.fails_next_wait
        self.asarray(0)


@pytest.fixture
def device(monkeypatch):
    device = Device()
    runtime = SimpleNamespace(
        deviceSynchronize=device.wait,
        getDevice=lambda: 0,
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda number: {"name": b"Stand-in"},
        runtimeGetVersion=lambda: 12040,
    )
    borrowed = {name: getattr(np, name) for name in ("ndarray", "take", "add", "may_share_memory")}
    cupy = SimpleNamespace(
        __version__="0",
        asarray=device.asarray,
        asnumpy=np.asarray,
        cuda=SimpleNamespace(runtime=runtime),
        **borrowed,
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return device


@pytest.fixture
def backend(device):
    backend = registry.resolve("cupy")
    description = backend.open()
    assert (description.device, description.details["gpu"]) == ("cuda", "Stand-in")
    return backend


def test_a_missing_cupy_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(Unavailable, match="pip install 'cupy"):
        registry.resolve("cupy").open()


def test_a_device_that_cannot_compute_stops_the_run(device):
    device.broken = True
    with pytest.raises(Unavailable, match=r"no working GPU.*cudaErrorIllegalAddress"):
        registry.resolve("cupy").open()


def test_a_late_error_belongs_to_its_case_and_ends_the_worker(device, backend):
    device.fails_next_wait = True
    observed = backend.observe(parse("x = count((3,)); x[[0, 1]] = 7"), "[]")
    assert (observed.status, observed.poisoned, device.waits) == ("raised", True, 1)


def test_an_ordinary_refusal_keeps_the_worker(backend):
    observed = backend.observe(parse("x = count((3,)); x[0, 0]"), "[]")
    assert (observed.status, observed.poisoned) == ("raised", False)


@pytest.mark.parametrize(
    ("text", "spellings"),
    [
        ("x = count((3,)); take(x, [0])", ["take"]),
        ('x = count((3,)); take(x, [0], mode="clip")', []),
        ("x = count((3,), float32); x.at[[0]].add(1.0)", ["add.at"]),
        ("x = count((3,), int8); x.at[[0]].add(1)", []),
    ],
)
def test_only_what_cupy_documents_is_asked_of_it(backend, text, spellings):
    assert backend.spellings(parse(text)) == spellings


def test_a_reproducer_uploads_its_operands():
    lines = registry.resolve("cupy").translate(parse("x = [1, 2, 3]; x[[2]]"))
    assert lines[0] == "import cupy as cp"
    assert lines[1].startswith("x = cp.asarray(")
    assert lines[-1] == "got = x[i]"


def test_an_index_on_the_host_is_broadcast_there(backend):
    """CuPy's `broadcast_to` refuses a NumPy array, and the stand-in has none."""
    case = parse(
        'x = count((2,)); i = array([1], layout="broadcast", place="host", shape=(2,)); x[i]'
    )
    assert backend.observe(case, "[]").result.values().tolist() == [1, 1]
    assert backend.translate(case)[-2].startswith("i = np.broadcast_to(")
