"""An issue in its framework's terms, on its tracker's template."""

from urllib.parse import parse_qs, urlsplit

import pytest
from diagnosed_runs import report_of
from msgspec.structs import replace

from indexspec import filing
from indexspec.model.stored import stored
from indexspec.report import environment
from indexspec.report.issue_text import Gathered, Script, draft
from indexspec.report.schema import DeviationNote
from indexspec.report.trackers import tracker_of

SCRIPT = Script("assert False\n", "python", ".py")


@pytest.fixture(scope="module")
def found():
    return report_of("outer", "x = count((3, 4)); x[[0, 2], [1, 3]]")


def as_if(report, backend, device="cpu", **changes):
    (finding,) = report.findings
    example = replace(finding.example, stored_case=stored(finding.example.case.changed(**changes)))
    report = replace(
        report, backend=backend, environment=replace(report.environment, device=device)
    )
    return report, replace(finding, example=example, diagnosis=None)


@pytest.mark.parametrize(
    ("backend", "device", "spelling", "title"),
    [
        (
            "torch-mps",
            "mps",
            "[]",
            "`Tensor.__getitem__` on MPS silently gives the wrong shape for",
        ),
        ("torch-cuda-compile", "cuda", "gather with out", "`torch.gather` on CUDA under `torch.c"),
        ("torch-cpu", "cpu", "scatter_add_", "`torch.Tensor.scatter_add_` on CPU"),
        ("jax-metal", "metal", "at.set", "`Array.at[].set` on Metal"),
        ("mlx-gpu", "gpu", "take", "[BUG] `mlx.core.take` on GPU"),
        ("numpy", "cpu", "add.at", "BUG: `numpy.add.at` on CPU"),
    ],
)
def test_a_title_is_in_the_frameworks_terms(found, backend, device, spelling, title):
    own = draft(*as_if(found, backend, device, spelling=spelling), SCRIPT).title
    assert own.startswith(title)
    assert own.endswith(f" [{found.findings[0].clause}]")


def test_the_evidence_comes_in_the_maintainers_order(found):
    gathered = Gathered({"The CPU": (True, "[1, 11]"), "NumPy 2": (True, "[1, 11]")}, None, "env")
    text = draft(*as_if(found, "torch-mps", "mps"), SCRIPT, None, gathered).text
    marks = ["Describe the bug", "docs.pytorch.org", "The CPU", "NumPy 2", "The rule", "# Versions"]
    assert sorted(marks, key=text.index) == marks


def test_the_link_holds_the_issue_and_stays_within_the_limit(found):
    own = draft(*as_if(found, "torch-mps", "mps"), SCRIPT)
    query = parse_qs(urlsplit(own.link).query)
    assert f"# {query['title'][0]}\n\n{query['body'][0]}\n" == own.text
    long = draft(*as_if(found, "cupy"), SCRIPT, None, Gathered(environment="a b\n" * 9000)).link
    assert len(long) <= 8000
    assert "assert False" in parse_qs(urlsplit(long).query)["reproducer"][0]
    assert draft(found, found.findings[0], SCRIPT).link is None  # a module of one's own


def query_of(report, backend):
    return parse_qs(urlsplit(draft(*as_if(report, backend), SCRIPT).link).query)


@pytest.mark.parametrize(
    ("backend", "template", "script_field"),
    [
        ("torch-mps", "blank.md", "body"),
        ("torch-cpu-compile", "blank.md", "body"),
        ("zarr", "bug_report.yml", "reproduce"),
        ("tensorflow", "tensorflow_issue_template.yaml", "code-to-reproduce"),
    ],
)
def test_the_link_names_a_template_that_it_can_fill(found, backend, template, script_field):
    query = query_of(found, backend)
    assert query["template"] == [template]
    assert SCRIPT.text in query[script_field][0]
    filled = "".join(text for (text,) in query.values())
    assert all(part in filled for part in ("expected:", "The rule", "python: ", "found with"))


def test_jax_allows_no_blank_issue_so_its_form_is_opened_to_paste_into(found):
    assert query_of(found, "jax-cpu")["template"] == ["bug-report.yml"]
    assert "Paste" in tracker_of("jax-cpu").caution


def test_numpy_is_told_how_the_bug_was_found_under_its_heading(found):
    heading = "### How does this issue affect you or how did you find it:"
    assert f"{heading}\n\nThis was found with" in query_of(found, "numpy")["body"][0]


@pytest.mark.parametrize(
    ("backend", "said"),
    [
        ("torch-mps", "policy on generated text"),
        ("torch-cpu-compile", "policy on generated text"),
        ("torch-cpu-compile", "which backend"),
        ("numpy", "policy on generated text"),
    ],
)
def test_whoever_files_is_told_what_the_tracker_asks(found, backend, said):
    assert said in draft(*as_if(found, backend), SCRIPT).tracker.caution


@pytest.mark.parametrize(
    ("status", "said"),
    [
        ("confirmed", "already reported"),
        ("documented", "not a bug to report.** The framework documents it"),
        ("by-design", "not a bug to report.** Its maintainers"),
        ("unreported", None),
    ],
)
def test_only_what_is_unreported_is_offered_as_a_bug(found, status, said):
    report, finding = as_if(found, "torch-cpu")
    link = None if status == "unreported" else "https://example.org/7"
    notes = {"known": DeviationNote(finding.clause, "It differs.", link, status)}
    own = draft(replace(report, deviations=notes), replace(finding, deviation="known"), SCRIPT)
    assert (own.link is None, "Why this is a bug" in own.text) == (bool(said), not said)
    assert not said or (said in own.text and link in own.text)


def test_a_finding_without_a_script_says_so(found):
    assert "no standalone script" in draft(found, found.findings[0], None).text


def test_the_other_modes_are_run_and_the_trackers_own_probe(found):
    jax = pytest.importorskip("jax")
    report, finding = as_if(found, "jax-cpu-jit")
    report = replace(report, environment=replace(report.environment, version=jax.__version__))
    ((_, _, own),) = filing.drafts(report, [finding], None)
    assert "**Eager mode** does as expected: `int64 (2,) [1, 11]`" in own.text
    assert own.text.index("**Eager mode**") < own.text.index("**NumPy")
    assert "jaxlib:" in own.text
    assert "node=" not in own.text


def test_another_version_is_no_evidence(found):
    report, finding = as_if(found, "mlx-gpu", "gpu")
    report = replace(report, environment=replace(report.environment, version="0.0.1"))
    ((_, _, own),) = filing.drafts(report, [finding], None)
    assert "The CPU" not in own.text
    assert "mlx-gpu 0.0.1 on gpu" in own.text


def test_a_frameworks_account_of_the_machine_loses_what_is_personal(monkeypatch):
    monkeypatch.setenv("USER", "wren")
    monkeypatch.setattr("platform.node", lambda: "lab-box.example.org")
    told = environment.impersonal(
        "platform: uname_result(system='Linux', node='other', release='6.1-lab-box')\n"
        "JAX_PLATFORMS=cpu\nJAX_API_TOKEN=hunter2\nXLA_FLAGS=--dump=/data/plan\n"
        "[pip3] torch @ file:///scratch/plan/torch.whl\ncuDNN: /opt/plan/lib.so, built by wren\n"
        "Vulnerability: Mitigation; usercopy/swapgs barriers\n"
        "+----+\n| Processes:  |\n| 0 python train_plan.py |"
    )
    assert not [word for word in ("other", "lab-box", "hunter2", "plan", "wren") if word in told]
    assert "JAX_PLATFORMS=cpu" in told
    assert "usercopy/swapgs" in told
