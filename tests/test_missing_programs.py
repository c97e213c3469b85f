import shutil
from pathlib import Path

import pytest
from gate_runs import command

TESTS = """
import pytest
@pytest.fixture(scope="module")
def browser(): raise OSError
@pytest.mark.needs("Chromium")
def test_page(browser): pass
@pytest.mark.needs("a JDK", "Maven")
def test_java(): raise OSError
def test_plain(): pass
"""


@pytest.fixture
def bare_machine(tmp_path):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)
    return lambda *words, CI: command("pytest", *words, cwd=tmp_path, PATH=str(tmp_path), CI=CI)


@pytest.mark.parametrize("processes", ["0", "2"])
def test_the_last_lines_say_what_was_left_out_and_how_to_get_it(bare_machine, processes):
    run = bare_machine("-n", processes, CI="")
    totals, *last = run.output.splitlines()[-7:]
    assert run.status == 0
    assert "1 passed, 2 skipped" in totals
    assert last[0] == "Tests left out for want of Chromium: 1 in test_some.py"
    assert "apt install chromium" in last[1]
    assert "apt install maven" in last[5]


def test_under_ci_a_missing_program_is_a_failure(bare_machine):
    run = bare_machine(CI="true")
    assert run.status == 1
    assert "1 passed, 2 errors" in run.output
    assert "apt install chromium" in run.output
