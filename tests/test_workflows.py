"""The workflows for GitHub's runners, which cannot be run here."""

import pytest
import yaml
from tool_modules import ROOT

WORKFLOWS = {
    path.stem: yaml.load(path.read_text(), yaml.BaseLoader)  # which leaves the key `on` a word
    for path in (ROOT / ".github" / "workflows").glob("*.yml")
}
# The first major version of each action that runs on Node 24, from its action.yml.
ON_NODE_24 = {
    "actions/checkout": 5,
    "actions/setup-python": 6,
    "actions/upload-artifact": 6,
    "actions/download-artifact": 7,
    "actions/upload-pages-artifact": 5,
    "actions/deploy-pages": 5,
}


def test_macos_jobs_start_only_on_request():
    for workflow in WORKFLOWS.values():
        if any("macos" in job["runs-on"] for job in workflow["jobs"].values()):
            assert list(workflow["on"]) == ["workflow_dispatch"]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_no_action_runs_on_node_20(name):
    for job in WORKFLOWS[name]["jobs"].values():
        for step in job["steps"]:
            if "uses" in step:
                action, _, major = step["uses"].partition("@v")
                assert int(major) >= ON_NODE_24[action], step["uses"]


def test_a_report_with_new_findings_is_still_joined_and_uploaded():
    gate, merge = (WORKFLOWS["macos"]["jobs"][name] for name in ("gate", "merge"))
    uploads = [gate["steps"][-1], merge["steps"][-1]]
    assert all(step["uses"].startswith("actions/upload-artifact") for step in uploads)
    for after_a_failure in (merge, *uploads):
        assert after_a_failure["if"] in ("${{ always() }}", "${{ !cancelled() }}")
