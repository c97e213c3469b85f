"""A lost worker is held against the case that causes it, and against no other."""

import sys

import pytest
from gate_runs import LIBRARY, cases, command, gate, library

CULPRIT = "x = count((5,), int32); x[::-2]"
OTHERS = [f"x = count(({n},), int64); x[1:]" for n in range(2, 8)]
DAMAGING = """
    damaged = False

    def read(x, entries, key):
        global damaged
        if damaged and {noticed}:
            os.abort()
        damaged |= x.dtype == "int32"
"""


def shown(run):
    (finding,) = run.new
    return finding["diagnosis"]["minimal"]


def test_damage_is_traced_to_the_case_that_does_it(tmp_path):
    path = library(tmp_path, DAMAGING.format(noticed="True"), getitem="read")
    run = gate(tmp_path, LIBRARY, *cases(*OTHERS[:3], CULPRIT, *OTHERS[3:]), **path)
    assert run.status == 1
    assert run.report["totals"]["verdicts"] == {"crash": 1, "pass": 7}
    assert shown(run)["case"]["x"]["dtype"] == "int32"
    rerun = next(line for line in run.output.splitlines() if line.startswith("  rerun"))
    again = gate(tmp_path, LIBRARY, *cases(rerun.split("'")[1]), "--spec-shrink=0", **path)
    assert again.report["totals"]["verdicts"] == {"crash": 1}


def test_a_crash_that_takes_two_cases_names_both_and_blames_no_clause_of_the_second(tmp_path):
    path = library(tmp_path, DAMAGING.format(noticed="x.size == 6"), getitem="read")
    run = gate(tmp_path, LIBRARY, *cases(*OTHERS[:2], CULPRIT, *OTHERS[2:]), **path)
    assert run.new[0]["clause"] == "result.repeatable"
    assert [case["x"]["dtype"] for case in shown(run)["before"]] == ["int32"]
    assert "This case is not the cause" in run.output


def test_a_worker_that_dies_after_its_last_answer_is_reported(tmp_path):
    source = """
        from indexspec.adapters import Backend

        def read(x, entries, key):
            if x.dtype == "int32":
                Backend.close = lambda self: os.abort()
    """
    path = library(tmp_path, source, getitem="read")
    run = gate(tmp_path, LIBRARY, *cases(CULPRIT, *OTHERS), **path)
    assert run.status == 1
    assert shown(run)["case"]["x"]["dtype"] == "int32"
    assert "SIGABRT" in shown(run)["got"]


def test_a_bridge_that_dies_after_its_last_answer_is_reported(tmp_path, pytestconfig):
    example = (pytestconfig.rootpath / "examples" / "bridge_numpy.py").read_text()
    (tmp_path / "dying.py").write_text(f"{example}\nimport os\nos.abort()\n")
    run = gate(tmp_path, f"--backend=bridge:{sys.executable} dying.py", *cases(OTHERS[0]))
    assert (run.status, run.new[0]["verdict"]) == (1, "crash")


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_worker_that_is_killed_from_outside_is_no_finding(tmp_path, name):
    source = f"""
        def read(x, entries, key):
            if x.dtype == "int32" and not os.path.exists("once"):
                open("once", "w").close()
                os.kill(os.getpid(), signal.{name})
    """
    path = library(tmp_path, source, getitem="read")
    run = gate(tmp_path, LIBRARY, *cases(*OTHERS[:2], CULPRIT), **path)
    assert (run.status, run.report["totals"]["verdicts"]) == (0, {"pass": 3})
    assert "1 worker killed from outside" in run.output


@pytest.mark.parametrize("lack", ["raise MemoryError", "os.kill(os.getpid(), signal.SIGKILL)"])
@pytest.mark.parametrize(("length", "status"), [(2**20, 0), (4, 1)])
def test_want_of_memory_is_a_fault_only_on_a_small_case(tmp_path, lack, length, status):
    source = f"def read(x, entries, key):\n    if x.dtype == 'int8':\n        {lack}"
    path = library(tmp_path, source, getitem="read")
    given = cases(f"x = count(({length},), int8); x[[1]]", OTHERS[0])
    (tmp_path / "little_free.py").write_text(
        "from indexspec.session import session\nsession.free_bytes = lambda: 2**24\n"
    )
    run = gate(tmp_path, LIBRARY, *given, "--spec-shrink=0", "-p", "little_free", **path)
    assert run.status == status
    assert ("a case this large: out of memory" in run.output) == (not status)


# After a read of int32, this library has spoiled something that the worker's own code relies on.
SPOILING = """
    from indexspec.adapters.observing import Attempt
    from indexspec.model.outcome import Blob
    from indexspec.session import wire

    def read(x, entries, key):
        if x.dtype == "int32":
            looked_at = Attempt.returned

            def spoil(*arguments):
                observed = looked_at(*arguments)
                Attempt.returned = lambda *given: ({damage}, looked_at(*given))[1]
                return observed

            Attempt.returned = spoil
"""
DAMAGE = {
    "raises": "1 / 0",
    "garbles": "setattr(wire, 'frame', lambda _: (1).to_bytes(8, 'little') + bytes([193]))",
    "cuts short": "setattr(Blob, 'of', lambda v: Blob('int64', v.shape, memoryview(b'')))",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_our_code_failing_in_a_damaged_worker_is_a_finding_and_costs_no_case(tmp_path, damage):
    path = library(tmp_path, SPOILING.format(damage=DAMAGE[damage]), getitem="read")
    run = gate(tmp_path, LIBRARY, *cases(*OTHERS[:3], CULPRIT, *OTHERS[3:]), **path)
    assert (run.status, run.report["complete"]) == (1, True), run.output
    assert run.report["totals"]["verdicts"] == {"crash": 1, "pass": 7}
    rerun = next(line for line in run.output.splitlines() if line.startswith("  rerun"))
    needed = rerun.split("'")[1::2]
    assert "x[::-2]" in needed[0]
    again = gate(tmp_path, LIBRARY, *cases(*needed), "--spec-shrink=0", **path)
    assert (again.status, again.report["totals"]["verdicts"]["crash"]) == (1, 1)


def test_our_code_failing_again_in_a_new_worker_is_our_fault(tmp_path):
    source = """
        from indexspec.adapters import Adapter

        Adapter.misplaced = lambda self, result, x: 1 / 0 if x.dtype == "int32" else ""
    """
    run = gate(tmp_path, LIBRARY, *cases(*OTHERS[:3], CULPRIT), **library(tmp_path, source))
    assert (run.status, run.report["findings"]) == (3, [])
    assert "ZeroDivisionError" in run.output
    assert "damaged" not in run.output


def test_check_tells_of_damage_that_it_does_not_look_into(tmp_path):
    path = library(tmp_path, SPOILING.format(damage="1 / 0"), getitem="read")
    line = "x = count((5,), int32); x[[1]]"  # which runs again with a list as its index
    run = command("indexspec", "check", line, LIBRARY, **path)
    assert "conforms" in run.output
    assert "left damaged by an earlier call: ZeroDivisionError" in run.output


def test_a_native_stack_trace_does_not_crowd_out_the_cause_of_an_abort(tmp_path):
    source = """
        import sys

        def read(x, entries, key):
            if x.dtype != "int32" or x.size != 5:
                return
            print("  what():  device-side assert triggered", file=sys.stderr)
            for depth in range(30):
                print(f"frame #{depth}: <unknown function> + 0x2a1ca (libc.so.6)", file=sys.stderr)
            os.abort()
    """
    run = gate(tmp_path, LIBRARY, *cases(CULPRIT), **library(tmp_path, source, getitem="read"))
    assert "device-side assert triggered" in shown(run)["got"]
    assert "frame #" not in shown(run)["got"]
