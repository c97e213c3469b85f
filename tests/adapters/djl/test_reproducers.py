"""Reproducers, compiled by javac and run on DJL with none of the bridge's Java."""

import os
import subprocess
from pathlib import Path

import msgspec
import pytest

from indexspec.adapters.djl import install, spellings
from indexspec.adapters.registry import resolve
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

pytestmark = pytest.mark.needs("a JDK", "Maven")

KNOWN = Path(install.__file__).parents[1] / "known" / "djl.toml"
DEVIATIONS = {entry["id"]: entry for entry in msgspec.toml.decode(KNOWN.read_bytes())["deviation"]}
CONFORMING = [
    'x = count((3, 4), "float16", layout="tangled"); x[1, -2]',
    'x = count((2, 3), "uint8", layout="broadcast"); x[..., 0:3:2]',
    "x = count((2, 3)); x[:, [True, False, True]]",
    'x = nans((3,), "float32"); x[[2, 0]]',
    'x = drawn((90, 200), "int64", low=-99999999999, high=0, seed=1); x[None, 1::40]',
    'x = array([-0.0, inf, -inf, nan, 1e-07], "float32"); x[()]',
    "x = count((0, 3)); x[:, 0:1]",
    "x = count((3,)); x[7]",
    'x = count((2, 3), "int8", layout="cropped"); x[1, 2] = -5',
    'x = count((3,), "float32"); x[[0, 2]] = 0.5',
    'x = count((3,), "bool"); x[:] = True',
    "x = count((3,)); x[0:2] += 5000000000",
    "x = count((4,)); x[0:2] += [3, 4]",
    "x = count((2, 3)); take(x, [5, -6])",
    "x = count((3,)); put(x, [2], [9])",
    "x = count((2, 3)); take_along_axis(x, [[2], [0]], axis=1)",
    "x = count((2, 3)); put_along_axis(x, [[2], [0]], [[7], [8]], axis=-1)",
    "x = count((2, 3)); gather_nd(x, [[1, 0]])",
    "x = count((2, 3)); nonzero(x)",
    "x = count((2,)); masked_select(x, [False, True])",
    "x = count((2, 3)); tile(x, (2, 2))",
    "x = count((3,)); repeat(x, 2, axis=0)",
    "x = count((3,)); one_hot(x, 4)",
    "x = count((3,)); one_hot_map(x, 4)",
    'x = count((3, 2), "float64"); one_hot_select(x, [2, 0])',
    'x = count((3, 4), "float32"); grad(x[[0, 0, 2]], x)',
    'x = count((3,), "float32"); v = count((2,), "float32"); grad(x.at[1:].set(v), v)',
]
DRIVER = """
class Driver {
  public static void main(String[] args) throws Exception {
    for (int n = 0; n < Integer.parseInt(args[0]); n++) {
      var main = Class.forName("p" + n + ".Reproducer").getMethod("main", String[].class);
      main.setAccessible(true);
      String outcome = "passed";
      try {
        main.invoke(null, (Object) new String[0]);
      } catch (java.lang.reflect.InvocationTargetException failure) {
        outcome = failure.getCause().toString().replaceAll("\\\\s+", " ");
      }
      System.out.println("outcome: " + outcome);
    }
  }
}
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each text, its trials on the bridge, each with what its Java program did."""
    with Session(Settings("djl")) as session:
        texts = [*CONFORMING, *(entry["example"] for entry in DEVIATIONS.values())]
        trials = [(text, trial) for text in texts for trial in session.check(parse(text))]
    folder = tmp_path_factory.mktemp("reproducers")
    (folder / "Driver.java").write_text(DRIVER)
    for number, (_, trial) in enumerate(trials):
        case = msgspec.structs.replace(trial.case, spelling=trial.observed.spelling)
        expected, shares = next(iter(trial.answer.results), None), trial.answer.shares
        # With this clause, the program checks the operands as well as the result.
        program = resolve("djl").reproducer_of(
            "result.operands", case, expected, shares and shares[1]
        )
        (folder / f"R{number}.java").write_text(f"package p{number};\n{program}")

    runtime = install.runtime()

    def java(*arguments):
        done = subprocess.run(
            arguments, cwd=folder, env=runtime.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    sources = [path.name for path in folder.glob("*.java")]
    compiler = runtime.java, "-m", "jdk.compiler/com.sun.tools.javac.Main"
    java(*compiler, "-proc:none", "-cp", runtime.class_path, "-d", ".", *sources)
    said = java(
        runtime.java, "-cp", f"{runtime.class_path}{os.pathsep}.", "Driver", str(len(trials))
    )
    lines = [line[9:] for line in said.splitlines() if line.startswith("outcome: ")]
    by_text = {text: [] for text in texts}
    for (text, trial), line in zip(trials, lines, strict=True):
        by_text[text].append((trial, line))
    return by_text


@pytest.mark.parametrize("text", CONFORMING)
def test_what_passes_on_the_bridge_passes_in_plain_java(outcomes, text):
    assert {(t.judgement.verdict, line) for t, line in outcomes[text]} == {("pass", "passed")}


def test_every_spelling_is_among_them(outcomes):
    seen = {(t.case.op, t.observed.spelling) for text in CONFORMING for t, _ in outcomes[text]}
    assert seen == {(spelling.op, spelling.name) for spelling in spellings.TABLE}


@pytest.mark.parametrize("name", DEVIATIONS)
def test_each_known_deviation_shows_in_plain_java(outcomes, name):
    found = [pair for pair in outcomes[DEVIATIONS[name]["example"]] if pair[0].failed]
    assert {trial.deviation and trial.deviation.id for trial, _ in found} == {name}
    for trial, line in found:
        if trial.judgement.verdict == "refused":
            assert " ".join(trial.observed.message.split()) in line
        else:
            assert line.startswith("java.lang.AssertionError")
