"""Tests how each fact changes the files, the history of phases, and the files' formats."""

import json
import re

import pytest

from goaltui.goal.state import CheckResult, Task
from goaltui.hermes import project
from goaltui.hermes.facts import Fact
from goaltui.util.records import replace
from tests.hermes.samples import GOAL, PHASE, SAMPLE, TEMPLATE, plan, review


def test_init(recording):
    project.blank_progress(recording.folder).save(recording.folder)
    assert recording.fields("STATUS", "Phase", "Initialized at") == [
        "INITIALIZED",
        "NONE",
        "2026-05-01T00:00:00Z",
    ]
    assert recording.data["gaps"] == []
    assert "*" in recording.read(".gitignore").splitlines()
    assert json.loads(recording.read("config.json"))["project"] == "shop"
    assert project.sensors(recording.folder) == ()


def test_spec_created(recording):
    recording.record(Fact.GOAL_SET)
    assert recording.fields("STATUS", "Spec", "Plan", "Phase") == [
        "SPECCED",
        "DONE",
        "N/A",
        "01-add-up",
    ]
    assert "> Add up\n\n## Subgoals\n1. Handle zero\n" in recording.read(f"{PHASE}/SPEC.md")


def test_spec_rewritten(recording):
    recording.record(Fact.GOAL_SET)
    recording.restart()
    recording.record(Fact.SPEC_CHANGED, text="Add all", subgoals=("Be quick",), checks=())
    spec = recording.read(f"{PHASE}/SPEC.md")
    assert spec.endswith("## Goal\n> Add all\n\n## Subgoals\n1. Be quick\n\n## Checks\n")


def test_criteria_added_between_sessions_reach_the_spec(recording):
    recording.record(Fact.GOAL_SET)
    recording.restart()
    recording.record(Fact.RESUMED, checks=("pytest -q", "ruff"))
    assert recording.read(f"{PHASE}/SPEC.md").endswith("## Checks\n- `pytest -q`\n- `ruff`\n")


def test_plan_created(recording):
    recording.begin("TODO", "TODO")
    assert recording.fields("Total tasks", "Next pending task") == ["2", "T-01 — Step 1"]
    assert "| T-02 | Step 2 | TODO |" in recording.read(f"{PHASE}/PLAN.md")
    assert "PLAN.md created: PLANNED" in recording.log


def test_plan_approved(recording):
    recording.begin("TODO")
    assert recording.fields("STATUS", "Plan", "Contract") == ["AUDITED", "APPROVED", "N/A"]


def test_contract_signed_and_left_as_signed(recording):
    recording.record(Fact.GOAL_SET, signed=True, plan=plan("TODO"))
    assert recording.fields("STATUS", "Plan", "Contract") == ["SIGNED", "APPROVED", "SIGNED"]
    recording.record(Fact.SPEC_CHANGED, checks=())
    assert "- `pytest -q`" in recording.read(f"{PHASE}/CONTRACT.md")


def test_task_started(recording):
    recording.begin("IN_PROGRESS", "TODO")
    assert recording.fields("STATUS", "Current task") == ["IN_PROGRESS", "T-01 — Step 1"]


def test_task_completed(recording):
    recording.begin("IN_PROGRESS")
    assert recording.fields("Last commit") == ["N/A"]
    recording.record(Fact.PLAN_CHANGED, plan=(Task("T-01", "Step 1", "DONE", commit="aaa1111"),))
    assert recording.fields("Completed tasks", "Current task", "Last commit") == [
        "1",
        "NONE",
        "`aaa1111`",
    ]


def test_task_escalated(recording):
    recording.begin("IN_PROGRESS")
    recording.record(Fact.PLAN_CHANGED, plan=(Task("T-01", "Step 1", "ESCALATED", "No key"),))
    assert recording.data["status"] == recording.data["tasks"][0]["status"] == "ESCALATED"
    assert recording.data["handoff"]["blockers"][0].startswith("T-01 is escalated: No key")


@pytest.mark.parametrize("reason", ["blocked", "stalled", "needs_review"])
def test_a_pause_that_needs_the_user_escalates_until_the_goal_resumes(recording, reason):
    recording.begin("IN_PROGRESS")
    recording.pause(reason, "Why")
    assert recording.data["status"] == recording.data["tasks"][0]["status"] == "ESCALATED"
    assert "- [ ] Why — requires developer action: " in recording.read("HANDOFF.md")
    recording.record(Fact.RESUMED, status="active", reason=None)
    assert recording.data["status"] == recording.data["tasks"][0]["status"] == "IN_PROGRESS"
    assert recording.data["handoff"]["blockers"] == []


def test_verification_passed(recording):
    recording.begin("DONE")
    recording.record(Fact.REVIEWED, review=review("done"), status="achieved")
    assert recording.fields("STATUS", "Verification") == ["VERIFIED", "PASS"]


def test_verification_failed(recording):
    recording.record(Fact.GOAL_SET)
    failed = review("continue", "Zero fails", checks=(CheckResult("pytest -q", 1, "E boom"),))
    recording.record(Fact.REVIEWED, review=failed)
    assert recording.fields("STATUS", "Verification") == ["IN_PROGRESS", "FAIL"]
    assert "Check failed: pytest -q (exit 1)\n  > E boom" in recording.log


def test_phase_completed_goes_into_the_history_with_exact_counts(recording):
    first = Task("T-01", "Parse", "DONE", commit="aaa1111")
    second = Task("T-02", "Sum", "DONE", "Used floats", "bbb2222")
    recording.record(Fact.GOAL_SET)
    recording.record(Fact.PLAN_CHANGED, plan=(first,))
    recording.record(Fact.PLAN_CHANGED, plan=(second, Task("T-03", "Polish")))
    recording.record(Fact.REVIEWED, review=review("continue", "A retry detail"))
    recording.head = "ccc3333"
    recording.achieve()
    assert (recording.data["status"], recording.data["tasks"], recording.data["gaps"]) == (
        "COMPLETE",
        [],
        [],
    )
    assert recording.history.endswith(
        "### Phase 1 — Add up (COMPLETE)\n"
        "- ID: 01-add-up\n"
        "- Started: 2026-05-01T00:01:00Z\n"
        "- Completed: 2026-05-01T00:06:00Z\n"
        "- Tasks: 1/2 done\n"
        "- Commits: `aaa1111`, `bbb2222`, `ccc3333`\n"
        "- Notes: T-02 — Sum (DONE): Used floats · T-03 — Polish (TODO)\n"
    )
    assert "A retry detail" in recording.log and "A retry detail" not in recording.read()


def test_goal_done_is_not_verification(recording):
    recording.begin("TODO")
    recording.record(Fact.ACHIEVED, status="achieved", marked_done=True)
    assert recording.fields("STATUS", "Verification") == ["COMPLETE", "N/A"]
    assert "The user marked it done" in recording.history and "0/1 done" in recording.history


def test_a_dropped_goal_goes_into_the_history_unchanged(recording):
    recording.begin("DONE", "IN_PROGRESS")
    recording.record(Fact.DROPPED)
    assert (recording.data["phase"], recording.data["status"]) == (None, "INITIALIZED")
    recording.another_goal("Next")
    assert recording.data["phase"] == "02-next"
    assert re.findall("### .*", recording.history) == ["### Phase 1 — Add up (IN_PROGRESS)"]


def test_the_files_follow_the_formats(recording):
    def outline(text):
        return re.findall(r"(?m)^##? .*|(?<=^- \*\*)[^:]+|^\| Task ID.*", text)

    recording.begin("DONE", "TODO")
    recording.record(Fact.EXITED)
    added = ("Initialized at", "Started", "Goal ID")
    assert [name for name in outline(recording.read()) if name not in added] == outline(SAMPLE)
    assert outline(recording.read("HANDOFF.md")) == [
        *("# HANDOFF", "Created by", "Date", "Phase", "STATUS at handoff", "## Context Summary"),
        *("## Last Completed Task", "Task", "Commit", "Result"),
        *("## Next Action", "Command to run", "Reason"),
        *("## Open Blockers", "## Architectural Notes"),
    ]


@pytest.mark.parametrize("text", [SAMPLE, TEMPLATE])
def test_a_new_goal_archives_an_unfinished_phase_of_either_shape(recording, text):
    recording.write("PROGRESS.md", text)
    recording.begin("TODO")
    assert recording.read().startswith("# PROGRESS\n") and "Phase Status" not in recording.read()
    expected = {"project": "Crème shop", "phase": "04-add-up", "last_commit": None, "gaps": []}
    assert expected.items() <= recording.data.items()
    for kept in ("03-refunds (IN_PROGRESS)", "1/3 done", "`abc1234`", "Mail the receipt", "Orders"):
        assert kept in recording.history


def test_what_others_added_is_kept(recording):
    recording.begin("IN_PROGRESS", "TODO")
    recording.pause()
    additions = {
        "PROGRESS.md": [
            ("# PROGRESS", "Status: on holiday\n\n# PROGRESS"),
            ("- **Phase:**", "- **Owner:** Ana\n- Status: ask Ana\n- **Phase:**"),
            (
                "## Phase History",
                "| X-1 | By hand | TODO | — | Bo |\n\n## Risks\nRain\n\n## Phase History",
            ),
            ("| Commit |", "| Commit | Who |"),
            ("| IN_PROGRESS | — |", "| IN_PROGRESS | — | Cy |"),
        ],
        "HANDOFF.md": [
            ("## Open Blockers", "## Open Blockers\n- [ ] Legal sign-off"),
            ("## Architectural Notes", "## Architectural Notes\n- Never round"),
        ],
        f"{PHASE}/SPEC.md": [("## Checks", "2. By hand too\n\n## Links\nWiki\n\n## Checks")],
    }
    for name, edits in additions.items():
        for old, new in edits:
            recording.edit(name, old, new)
    recording.record(Fact.PLAN_CHANGED, status="active", plan=plan("DONE"), notes=("Old",))
    recording.record(Fact.PLAN_CHANGED, notes=("New",))
    recording.record(Fact.SPEC_CHANGED, subgoals=())
    for kept in (
        "Status: on holiday",
        "**Owner:** Ana",
        "ask Ana",
        "## Risks\nRain",
        "DONE | — | Cy",
    ):
        assert kept in recording.read()
    assert [task["id"] for task in recording.data["tasks"]] == ["T-01", "X-1"]
    assert recording.data["handoff"]["blockers"] == ["Legal sign-off"]
    assert recording.data["handoff"]["notes"] == ["Never round", "New"]
    assert "## Subgoals\n\n2. By hand too\n\n## Links\nWiki" in recording.read(f"{PHASE}/SPEC.md")
    recording.achieve()
    assert "X-1 — By hand (TODO): Who: Bo" in recording.history


def test_a_row_added_by_hand_survives_the_agent_taking_its_id(recording):
    recording.begin("TODO")
    recording.edit(
        "PROGRESS.md", "\n## Phase History", "| T-02 | Mine | TODO | |\n\n## Phase History"
    )
    recording.record(Fact.PLAN_CHANGED, plan=plan("TODO", "TODO"))
    assert [task["description"] for task in recording.data["tasks"]] == ["Step 1", "Step 2", "Mine"]


def test_an_old_goal_replaces_a_newer_phase_only_when_it_runs(recording):
    recording.begin("IN_PROGRESS")
    old = replace(recording.goal, status="paused", reason="user")
    recording.another_goal("Newer")
    recording.record(Fact.PLAN_CHANGED, plan=(Task("T-01", "Other", "DONE"),))
    progress, newer_plan = recording.read(), recording.read("phases/02-newer/PLAN.md")
    recording.restart()
    recording.goal = old
    for fact in (Fact.PAUSED, Fact.SPEC_CHANGED, Fact.EXITED):
        recording.record(fact)
    assert recording.read() == progress
    recording.record(Fact.RESUMED, status="active")
    assert recording.data["phase"] == "01-add-up"
    assert [task["description"] for task in recording.data["tasks"]] == ["Step 1"]
    assert recording.read("phases/02-newer/PLAN.md") == newer_plan
    recording.achieve()
    assert re.findall("### (.*)", recording.history) == [
        "Phase 1 — Add up (COMPLETE)",
        "Phase 2 — Newer (IN_PROGRESS)",
    ]


def test_reopening_an_achieved_goal_changes_nothing(recording):
    recording.begin("DONE")
    recording.achieve()
    achieved = recording.goal
    recording.another_goal("Newer")
    before = recording.files()
    recording.goal = achieved
    recording.record(Fact.EXITED)
    recording.record(Fact.DROPPED)
    assert recording.files() == before


def test_only_opening_a_session_keeps_the_handoffs_blockers(recording):
    recording.begin("IN_PROGRESS")
    recording.pause("blocked", "No key")
    before = recording.files()
    recording.restart()
    recording.record(Fact.EXITED, reason=None, detail="")
    assert recording.files() == before


def test_the_notes_of_one_phase_do_not_pile_up_in_the_next(recording):
    recording.record(Fact.GOAL_SET, notes=("Use UTC",))
    recording.achieve()
    recording.another_goal("Next")
    assert recording.data["handoff"]["notes"] == [] and "Use UTC" in recording.history


def test_hermes_writes_nothing_outside_its_folder(recording):
    recording.goal = replace(GOAL, text="../../up /etc")
    recording.begin("DONE")
    recording.achieve()
    assert [path.name for path in recording.folder.workspace.parent.iterdir()] == ["shop"]
    assert [path.name for path in recording.folder.workspace.iterdir()] == [".pantheon"]


def test_a_completed_phase_whose_work_is_rewound_is_open_again(recording):
    recording.begin("DONE")
    recording.achieve()
    recording.record(Fact.PAUSED, status="paused", reason="user", review=None)
    assert recording.fields("STATUS", "Verification") == ["IN_PROGRESS", "PENDING"]
    assert recording.data["handoff"]["next_action"] == "/goal resume"
    assert "(REOPENED)" in recording.history and "(COMPLETE)" not in recording.history
    recording.record(Fact.RESUMED, status="active", reason=None)
    recording.achieve()
    assert recording.history.count("### ") == recording.history.count("(COMPLETE)") == 1
