"""Devices that lack the 64-bit dtypes, hold memory out of sight, or are slow to start again."""

import numpy as np
import pytest
from msgspec.structs import replace

from indexspec import corpus
from indexspec.adapters.numpy_like import NumpyAdapter
from indexspec.gate.runner import Runner
from indexspec.model.contents import contents
from indexspec.model.outcome import Observed
from indexspec.model.stored import case_id
from indexspec.reading.notation import parse
from indexspec.report.tally import Tally
from indexspec.session import narrowing
from indexspec.session.device_memory import DeviceMemory
from indexspec.session.session import Session, Settings

WIDE = ("int64", "uint64", "float64", "complex128")
HALVES = narrowing.stand_ins(WIDE)


class Device(NumpyAdapter):
    """NumPy, posing as a device with no 64-bit dtypes."""

    known = ()
    opened = 0

    def open(self):
        self.opened += 1
        found = super().open()
        return replace(found, device="gpu", dtypes=tuple(set(found.dtypes) - set(WIDE)))


def run(tmp_path, backend, family, cases, known=""):
    (profile := tmp_path / "profile.toml").write_text("format = 1\n")
    (listed := tmp_path / "known.toml").write_text(f"format = 1\n{known}")
    settings, tally = Settings("numpy", profile, [listed], in_process=True), Tally()
    with Session(settings, backend) as session:
        Runner(session).run(family, cases, tally)
    return tally


def test_a_twin_keeps_ends_signs_and_distinct_neighbours():
    wide = parse(f"x = array([{2**63 - 1}, {-(2**63)}, {2**53 + 1}, {2**53 + 2}, -5], int64); x[0]")
    most, least, first, second, small = contents(narrowing.narrowed(wide, HALVES).x).tolist()
    assert (most, least, small, second - first) == (2**31 - 1, -(2**31), -5, 1)
    floats = narrowing.narrowed(parse("x = array([1e300, -0.0, nan], float64); x[0]"), HALVES)
    assert str(contents(floats.x).tolist()) == "[inf, -0.0, nan]"


def test_a_written_number_shrinks_with_its_target():
    twin = narrowing.narrowed(parse(f"x = count((2,), int64); x[0] = {2**63 - 1}"), HALVES)
    assert (twin.value.place, contents(twin.value).item()) == ("python", 2**31 - 1)


def test_no_twin_is_drawn_into_a_dtype_that_is_lacking_too():
    assert narrowing.stand_ins({"uint64", "uint32", "float64"}) == {"float64": "float32"}


def test_every_twin_of_the_quick_tier_can_be_built():
    built = 0
    for case in (case for family in corpus.all_families() for case in family.cases("quick")):
        if (twin := narrowing.narrowed(case, HALVES)) != case and case.elements < 2**12:
            held = [own for _, own in twin.arrays() if own.place != "python"]
            with np.errstate(all="raise"):
                assert {contents(own).dtype.name for own in held}.isdisjoint(WIDE)
            built += 1
    assert built > 1000


def test_a_failing_twin_goes_by_the_id_of_its_case(tmp_path):
    class Faulty(Device):
        def download(self, native):
            return np.zeros_like(native) if np.shape(native) == (2,) else np.array(native)

    case = parse("x = count((5,), int64, start=3); x[1:3]")
    (group,) = run(tmp_path, Faulty("numpy"), "family", [case]).groups.values()
    assert (group.example.id, group.example.case.x.dtype) == (case_id("family", case), "int32")


def test_a_case_that_the_user_wrote_is_not_narrowed(tmp_path):
    tally = run(tmp_path, Device("numpy"), "given", [parse("x = count((5,), int64); x[1]")])
    assert (tally.cases, dict(tally.unchecked)) == (0, {"unsupported: the dtype int64": 1})


def test_a_cache_is_emptied_once_for_each_growth():
    class Caching(Device):
        cached, kept, emptied = 0, 2**30, 0

        def device_bytes(self):
            return self.cached + self.kept

        def empty_cache(self):
            self.cached, self.emptied = 0, self.emptied + 1

    memory = DeviceMemory(backend := Caching("numpy"))
    assert [memory.trimmed() for _ in range(3)] == [2**30] * 3
    backend.cached = 2**29
    assert (memory.trimmed(), backend.emptied) == (2**30, 2)


@pytest.mark.parametrize(("held", "opened"), [(2**20, 1), (2**32, 2)])
def test_a_worker_is_replaced_for_what_its_device_holds(tmp_path, held, opened):
    backend = Device("numpy")
    backend.device_bytes = lambda: held if backend.opened == 1 else 0
    run(tmp_path, backend, "family", [parse("x = count((5,), int32); x[1]")] * 3)
    assert backend.opened == opened


RUINOUS = """
[[deviation]]
id = "ruinous"
clause = "slice.select"
summary = "It is refused from inside a kernel."
behaviour = "refused"
when = { op = "getitem" }
"""


def test_a_refusal_that_ruins_the_process_has_a_cap(tmp_path):
    class Ruined(Device):
        def perform(self, spelling, call):
            raise ValueError("[Slice::eval_gpu] Does not support this")

        def poisoned(self):
            return True

    dtypes = ("int8", "int16", "int32", "uint8", "uint16", "float16", "float32", "complex64")
    cases = [
        parse(f"x = count({(2,) * rank + (3**power,)}, {dtype}); x[..., :{power}:{step}]")
        for dtype in dtypes
        for rank in range(5)
        for power in range(1, 6)
        for step in range(1, 8)
    ]
    tally = run(tmp_path, backend := Ruined("numpy"), "family", cases, RUINOUS)
    assert 24 <= backend.opened < 60
    assert tally.cases + sum(tally.unchecked.values()) == len(cases)


def test_a_cause_that_is_often_wrong_has_a_cap_on_invalid_cases(tmp_path):
    class Aborting(Device):
        def observe(self, case, spelling):
            if case.key[0] % 2:
                return Observed(spelling, "crash", message="SIGABRT", poisoned=True)
            return super().observe(case, spelling)

    known = RUINOUS.replace('"refused"', '"crash"')
    strays = [parse(f"x = count((3,), int32); x[{n}]") for n in range(3, 400)]
    valid = [parse("x = count((3,), int32); x[2]")] * 5
    tally = run(tmp_path, backend := Aborting("numpy"), "family", strays + valid, known)
    assert 40 <= backend.opened < 50
    assert sum(tally.unchecked.values()) == len(strays + valid) - tally.cases > 300
    assert tally.verdicts["pass"] >= 39 + len(valid)
