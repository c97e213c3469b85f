"""Each shipped entry's example really shows that entry, on the real backend."""

from fnmatch import fnmatch

import pytest

from indexspec.judging import known
from indexspec.judging.declarations import shipped
from indexspec.model import files
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

BACKENDS = ["numpy", "torch-cpu", "torch-lazy", "jax-cpu", "mlx-cpu", "dask", "array-api-strict"]
BACKENDS += ["jax-cpu-jit", "tensorflow", "sparse", "zarr"]
BACKENDS += [pytest.param("tinygrad", marks=pytest.mark.needs("clang"))]
BACKENDS += [pytest.param("julia", marks=pytest.mark.needs("Julia"))]
EAGER = {"torch-lazy": "torch-cpu", "jax-cpu-jit": "jax-cpu"}


@pytest.mark.parametrize("backend", BACKENDS)
def test_examples_show_their_deviations(backend):
    with Session(Settings(backend)) as session:
        assert any(not t.failed for t in session.check(parse("x = count((3,), int32); x[1]")))
        entries = [d.record for d in session.known if d.record.behaviour != "skip"]
        entries = [entry for entry in entries if entry.measured]
        if eager := EAGER.get(backend):  # which shows those that hold there too
            entries = [
                entry
                for entry in entries
                if entry.backends and not any(fnmatch(eager, own) for own in entry.backends)
            ]
            assert entries
        shown = {
            trial.deviation.id
            for entry in entries
            if not entry.intermittent
            for trial in session.check(parse(entry.example))
            if trial.deviation is entry
        }
    assert shown == {entry.id for entry in entries if not entry.intermittent}


@pytest.mark.parametrize("path", shipped("known").values(), ids=lambda path: path.stem)
def test_every_entry_is_well_formed_even_where_it_does_not_hold(path):
    for entry in files.load(path, known.KnownFile, "toml").deviation:
        assert known.compiled(entry).when
        assert parse(entry.example).op


@pytest.mark.parametrize("path", shipped("known").values(), ids=lambda path: path.stem)
def test_every_entry_has_been_read_against_its_frameworks_tracker(path):
    for entry in files.load(path, known.KnownFile, "toml").deviation:
        assert entry.status, entry.id
        if entry.status == "unreported":
            assert entry.searched, entry.id
            assert not entry.upstream, entry.id
        else:
            assert entry.upstream.startswith("https://"), entry.id
        assert entry.seen or not entry.measured, entry.id


@pytest.mark.parametrize("path", shipped("known").values(), ids=lambda path: path.stem)
def test_an_entry_that_was_never_run_holds_only_on_hardware_that_was_not_measured(path):
    apple = {"torch-mps*", "jax-metal*", "mlx-gpu", "arm64"}
    for entry in files.load(path, known.KnownFile, "toml").deviation:
        limits = {*entry.backends, *entry.architecture}
        assert entry.measured or (limits and limits <= apple), entry.id
