"""Real DJL in a real JVM."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import psutil
import pytest

from indexspec.adapters.bridge import protocol, wire
from indexspec.adapters.djl import install, toolchain
from indexspec.adapters.registry import resolve
from indexspec.corpus.families.named import FOUNDING
from indexspec.model.errors import Unavailable
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

pytestmark = pytest.mark.needs("a JDK", "Maven")

READ = parse('x = count((3,)); spelling = "get(String)"; x[1]')


def jvm():
    children = psutil.Process().children(recursive=True)
    (found,) = [child for child in children if "indexspec.djl.Bridge" in child.cmdline()]
    return found


def verdict(session):
    (trial,) = session.check(READ)
    return trial.judgement.verdict


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_a_float_index_means_positions():
    with Session(Settings("djl")) as session:
        trials = session.check(parse(FOUNDING["djl-1799"]))
        environment = jvm().environ()
    assert {t.observed.spelling for t in trials} == {"get(String)", "get(NDArray)"}
    assert {(t.judgement.verdict, t.observed.result.shape) for t in trials} == {("pass", (5, 5, 5))}
    assert (environment["DJL_OFFLINE"], environment["OPT_OUT_TRACKING"]) == ("true", "true")


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_jvm_that_aborts_or_hangs_costs_one_case_and_none_outlives_the_run():
    seen = []
    with Session(Settings("djl")) as session:
        seen.append(jvm())
        seen[-1].send_signal(signal.SIGABRT)
        assert [verdict(session), verdict(session)] == ["crash", "pass"]
        seen.append(jvm())
    with Session(Settings("djl", timeout=3)) as session:
        seen.append(jvm())
        seen[-1].suspend()
        assert [verdict(session), verdict(session)] == ["timeout", "pass"]
        seen.append(jvm())
    assert all(map(is_gone, seen))


def test_a_stuck_jvm_ends_when_its_input_closes():
    """Nobody reads its reply, so the main thread blocks in a native write."""
    backend, case = resolve("djl"), parse("x = count((200000,)); x[:]")
    script = backend.extension(case, "get(String)")
    greeting = protocol.Greeting(protocol.VERSION, protocol.LINE_BYTES)
    request = protocol.Request(1, "get(String)", wire.operation(case), script)
    command, environment = backend.launch()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe) as process:
        process.stdin.write(msgspec.json.Encoder().encode_lines([greeting, request]))
        process.stdin.flush()
        assert protocol.read_hello(process.stdout.readline()).framework == "djl"
        process.stdin.close()
        try:
            assert process.wait(60) == 1
        finally:
            process.kill()


@pytest.mark.needs("strace")
def test_a_run_opens_no_network_connection(tmp_path):
    install.runtime()
    log = tmp_path / "calls"
    trace = ["strace", "-f", "-qq", "-o", log, "-e", "trace=execve,connect,sendto,sendmsg,sendmmsg"]
    run = [sys.executable, "-m", "indexspec", "run", "--backend=djl", "--spec-case=djl-1799"]
    done = subprocess.run([*trace, *run], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "--enable-native-access" in log.read_text()
    assert "AF_INET" not in log.read_text()


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac may have the device")
def test_a_missing_device_stops_the_run():
    with pytest.raises(Unavailable, match=r"(?i)mps"):
        resolve("djl-mps").open()


def test_java_has_exactly_the_methods_that_python_names():
    methods = next(install.PROJECT.rglob("Methods.java")).read_text()
    arms = dict(re.findall(r'case "(.+?)" ->\s+(.+);', methods))
    for label, call in arms.items():
        assert re.search(rf"{label.partition('(')[0]}\b", call), label
    python = "".join(path.read_text() for path in Path(install.__file__).parent.glob("*.py"))
    named = set(re.findall(r'(?:call|Invoke)\(\s*f?"(.+?)"', python))
    named = {name.replace("{kind}", kind) for name in named for kind in ("Number", "NDArray")}
    assert named == set(arms)


def test_the_java_passes_lint(tmp_path):
    install.copy_project(tmp_path)
    toolchain.maven("linting", tmp_path, "-Plint", "compile")
    assert list(tmp_path.glob("target/checkstyle-result.xml"))
