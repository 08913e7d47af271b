"""Runs the shell steps of the GitHub Actions workflow that the manual shows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

WORKFLOW = Path(__file__).parents[2] / "docs/examples/backlog.yml"


def run_job(user, name, **variables):
    """Runs the job in a shallow clone and a new home, as a new machine would. Returns the home."""
    workflow = yaml.safe_load(WORKFLOW.read_text())
    machine = user.space.root / name
    user.space.git("clone", "-q", "--depth=1", user.space.path.as_uri(), str(machine / "checkout"))
    variables |= {
        "HOME": str(machine),
        "RUNNER_TEMP": str(machine),
        "GITHUB_OUTPUT": str(machine / "output"),
        "ANTHROPIC_BASE_URL": user.api.url,
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
    }
    for step in workflow["jobs"][name]["steps"]:
        if "run" in step and step.get("name") != "Install":
            command = ["bash", "-e", "-c", step["run"]]
            subprocess.run(
                command, cwd=machine / "checkout", env=user.space.env | variables, check=True
            )
    return machine


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_a_job_runs_one_goal_and_keeps_its_branch_and_receipt(user):
    user.commit("backlog.md", "- [x] Old\n- «touch a»\n- «touch b»\n  - check: `test -e b`\n")
    ids = json.loads((run_job(user, "list") / "output").read_text().removeprefix("ids="))
    assert ids == [1, 2]
    result = run_job(user, "goal", ID="2") / "result"
    assert "✓ test -e b" in (result / "receipt.txt").read_text()
    user.space.git("fetch", "-q", str(result / "branch.bundle"), "refs/heads/*:refs/heads/*")
    assert user.space.git("diff", "--name-only", "main", "goaltui/2-touch-b") == "b"
