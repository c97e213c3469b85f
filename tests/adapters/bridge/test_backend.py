import json
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from indexspec.adapters.bridge import protocol, wire
from indexspec.adapters.bridge.convention import Convention
from indexspec.adapters.registry import resolve
from indexspec.model.errors import InputError, Unavailable
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings
from indexspec.session.worker import Job

EXAMPLE = Path(__file__).parents[3] / "examples" / "bridge_numpy.py"
FAULTY = Path(__file__).with_name("faulty_bridge.py")
READS = [f"x = count(({n},)); x[[1, 2]]" for n in (11, 12, 13, 14, 15)]


def bridge(*words):
    return "bridge:" + shlex.join([sys.executable, *map(str, words)])


def trials(name, texts, **settings):
    """One trial a case, from a run that sends them ahead, after which no bridge is left."""
    with Session(Settings(name, **settings)) as session:
        cases = map(parse, texts)
        jobs = [Job(case, session.permitted(case)) for case in cases]
        found = [session.judged(j.case, j.answer, j.seen[0]) for j in session.worker.run(jobs)]
    command = shlex.split(name.partition(":")[2])
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == command]
    return found


def test_the_example_passes_the_gate(tmp_path):
    report = tmp_path / "report.json"
    options = [f"--backend={bridge(EXAMPLE)}", "--spec-tier=quick", f"--spec-report={report}"]
    command = [sys.executable, "-m", "pytest", "--pyargs", "indexspec", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(report.read_text())["totals"]["cases"] > 500


@pytest.mark.parametrize(
    ("fault", "verdict", "said"),
    [
        ("abort", "crash", "last words"),
        ("exit", "crash", "exited with status 0\nlast words"),
        ("half-line", "crash", "exited with status 5"),
        ("chatter", "crash", "INFO loading"),
        ("oversized", "crash", "an oversized line"),
        ("out-of-order", "crash", "seq 4, where 3 was due"),
        ("short-data", "crash", "do not fill"),
        ("no-readback", "crash", "must each hold 2"),
        ("hang", "timeout", ""),
        ("wrong", "wrong", ""),
        ("noisy", "pass", ""),
    ],
)
def test_a_fault_costs_its_own_case_only(fault, verdict, said):
    found = trials(bridge(FAULTY, fault), READS, timeout=4 if fault == "hang" else 60)
    assert [t.judgement.verdict for t in found] == ["pass", "pass", verdict, "pass", "pass"]
    assert said in found[2].observed.message


@pytest.mark.parametrize(
    ("fault", "text", "clause"),
    [
        ("lossy", READS[2], "transfer.round-trip"),
        ("changes-index", READS[2], "result.operands"),
        ("changes-x", READS[2], "result.operands"),
        ("changes-x", 'x = count((13,), layout="stepped"); x[:2] = count((2,))', "write.untouched"),
    ],
)
def test_operands_are_checked(fault, text, clause):
    (trial,) = trials(bridge(FAULTY, fault), [text])
    assert (trial.judgement.verdict, trial.judgement.clause) == ("wrong", clause)


@pytest.mark.parametrize(
    ("text", "lack"),
    [
        ("x = count((4,)); x[1:] = x[:-1]", "aliases"),
        ("x = count((4,)); x[0] = 1", "scalars"),
        ('x = count((4,), "float32"); grad(x[0], x)', "gradients"),
        (f"x = count((4,)); x[:{2**70}]", "not a 64-bit integer"),
        ('x = count((300000,), "int64"); x[0]', "past 2 MiB"),
    ],
)
def test_what_a_bridge_has_not_offered_is_not_sent(text, lack):
    (trial,) = trials(bridge(EXAMPLE), [text], in_process=True)
    assert trial.judgement.verdict == "unsupported"
    assert lack in trial.observed.message


def test_the_size_limit_can_be_raised(monkeypatch):
    monkeypatch.setenv("INDEXSPEC_BRIDGE_MIB", "3")
    (trial,) = trials(bridge(EXAMPLE), ['x = count((300000,), "int64"); x[0]'], in_process=True)
    assert trial.judgement.verdict == "pass"
    monkeypatch.setenv("INDEXSPEC_BRIDGE_MIB", "31")
    with pytest.raises(InputError, match="from 1 to 30"):
        resolve(bridge(EXAMPLE)).open()


def test_lines_far_larger_than_a_pipe_do_not_deadlock():
    found = trials(bridge(EXAMPLE), [f"x = count((50000,)); x[{n}:]" for n in range(8)])
    assert {trial.judgement.verdict for trial in found} == {"pass"}


def test_cases_may_be_skipped_repeated_or_unannounced():
    backend = resolve(bridge(FAULTY, "hang"))
    backend.open()
    cases = [parse(f"x = count(({n},)); x[-1]") for n in (11, 12, 13, 14, 15, 16)]
    backend.prepare(cases[:5])
    got = [backend.observe(cases[n], "getitem").result.values() for n in (0, 3, 3, 5, 4)]
    backend.close()
    assert got == [10, 13, 13, 15, 14]


def test_the_handshake_names_the_profile_and_known_deviations(tmp_path):
    profile, known = tmp_path / "my profile.toml", tmp_path / "known.toml"
    profile.write_text('dtypes = ["float16"]')
    known.write_text(
        '[[deviation]]\nid = "thirteen"\nclause = "int.select"\nsummary = "Wrong."\n'
        'behaviour = "wrong"\nwhen = { size = 13 }'
    )
    name = bridge(FAULTY, "wrong", json.dumps({"profile": str(profile), "known": str(known)}))
    wrong, promised = trials(name, [READS[2], 'x = count((2,), "float16"); x[0]'])
    assert wrong.deviation.id == "thirteen"
    assert promised.judgement.clause == "transfer.round-trip"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("bridge:no-such-program --flag", "cannot start the bridge 'no-such-program'"),
        (bridge("-c", "import sys; sys.exit('no device')"), "status 1\nno device"),
        (bridge("-c", "print('Welcome')"), "Welcome"),
        (bridge(FAULTY, "none", '{"protocol": 2, "new": 1}'), "protocol 2, where this gate"),
        (bridge(FAULTY, "none", '{"dtypes": ["Float32"]}'), "Float32"),
        (bridge(FAULTY, "none", '{"feature": []}'), "unknown field `feature`"),
    ],
)
def test_a_bridge_that_cannot_start_is_unavailable(name, said):
    with pytest.raises(Unavailable, match=said):
        resolve(name).open()


def test_an_unreadable_command_is_an_input_error():
    with pytest.raises(InputError, match="No closing quotation"):
        resolve("bridge:python 'unclosed").open()


def declaring(**hello):
    return bridge(FAULTY, "none", json.dumps(hello))


def test_a_case_past_the_largest_operand_is_not_sent():
    texts = ["x = count((8,)); x[0]", "x = count((9,)); x[0]"]
    found = trials(declaring(operand_bytes=64), texts)
    assert [trial.judgement.verdict for trial in found] == ["pass", "unsupported"]


def test_a_spelling_is_held_to_its_own_choice():
    choice = {"clause": "bounds.read", "choice": "clamp", "source": "its manual"}
    name = declaring(spellings=[{"op": "getitem", "name": "get", "choices": [choice]}])
    (trial,) = trials(name, ['x = count((3,)); spelling = "get"; x[[7]]'])
    assert trial.judgement.verdict == "refused"


def test_a_choice_that_the_clause_does_not_offer_is_refused():
    choice = {"clause": "bounds.read", "choice": "guess", "source": "its manual"}
    with pytest.raises((InputError, Unavailable), match="guess"):
        trials(declaring(spellings=[{"op": "getitem", "name": "get", "choices": [choice]}]), [])


def test_a_bridge_that_counts_no_host_reads_does_not_pass_their_clause():
    (trial,) = trials(declaring(), ["x = count((3,)); host_reads(x[[0, 1]])"])
    assert (trial.judgement.verdict, trial.judgement.clause) == ("unsupported", "device.bulk")


def test_a_convention_renames_and_repairs_nothing():
    sent = wire.operation(parse("x = count((2, 3, 4)); x[1, 1:9, [-1, 0, 7]]"))
    own = Convention(column_major=True, base=1).outward(sent)
    assert own.key == (protocol.Use(1), protocol.Range(2, 10, None), protocol.Integer(2))
    x, index = (operand.buffer for operand in own.operands)
    assert (x.shape, x.data) == ((4, 3, 2), sent.operands[0].buffer.data)
    assert index.values().tolist() == [-1, 1, 8]
