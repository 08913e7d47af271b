"""The specification's state updates (section 4), compression (5) and formats (7)."""

import json
import re
from dataclasses import replace

import pytest

from goaltui.goal.state import CheckResult, Task
from goaltui.hermes import project
from goaltui.hermes.facts import Fact
from tests.hermes.studio import GOAL, PHASE, SAMPLE, TEMPLATE, plan, review


def test_init(studio):
    project.blank_progress(studio.folder).save(studio.folder)
    assert studio.fields("STATUS", "Phase", "Initialized at") == [
        "INITIALIZED",
        "NONE",
        "2026-05-01T00:00:00Z",
    ]
    assert studio.data["gaps"] == []
    assert "*" in studio.read(".gitignore").splitlines()
    assert json.loads(studio.read("config.json"))["project"] == "shop"
    assert project.sensors(studio.folder) == ()


def test_spec_created(studio):
    studio.tell(Fact.GOAL_SET)
    assert studio.fields("STATUS", "Spec", "Plan", "Phase") == [
        "SPECCED",
        "DONE",
        "N/A",
        "01-add-up",
    ]
    assert "> Add up\n\n## Subgoals\n1. Handle zero\n" in studio.read(f"{PHASE}/SPEC.md")


def test_spec_rewritten(studio):
    studio.tell(Fact.GOAL_SET)
    studio.restart()
    studio.tell(Fact.SPEC_CHANGED, text="Add all", subgoals=("Be quick",), checks=())
    spec = studio.read(f"{PHASE}/SPEC.md")
    assert spec.endswith("## Goal\n> Add all\n\n## Subgoals\n1. Be quick\n\n## Checks\n")


def test_criteria_gained_between_sessions_reach_the_spec(studio):
    studio.tell(Fact.GOAL_SET)
    studio.restart()
    studio.tell(Fact.RESUMED, checks=("pytest -q", "ruff"))
    assert studio.read(f"{PHASE}/SPEC.md").endswith("## Checks\n- `pytest -q`\n- `ruff`\n")


def test_plan_created(studio):
    studio.begin("TODO", "TODO")
    assert studio.fields("Total tasks", "Next pending task") == ["2", "T-01 — Step 1"]
    assert "| T-02 | Step 2 | TODO |" in studio.read(f"{PHASE}/PLAN.md")
    assert "PLAN.md created: PLANNED" in studio.log


def test_plan_approved(studio):
    studio.begin("TODO")
    assert studio.fields("STATUS", "Plan", "Contract") == ["AUDITED", "APPROVED", "N/A"]


def test_contract_signed_and_left_as_signed(studio):
    studio.tell(Fact.GOAL_SET, signed=True, plan=plan("TODO"))
    assert studio.fields("STATUS", "Plan", "Contract") == ["SIGNED", "APPROVED", "SIGNED"]
    studio.tell(Fact.SPEC_CHANGED, checks=())
    assert "- `pytest -q`" in studio.read(f"{PHASE}/CONTRACT.md")


def test_task_started(studio):
    studio.begin("IN_PROGRESS", "TODO")
    assert studio.fields("STATUS", "Current task") == ["IN_PROGRESS", "T-01 — Step 1"]


def test_task_completed(studio):
    studio.begin("IN_PROGRESS")
    assert studio.fields("Last commit") == ["N/A"]
    studio.tell(Fact.PLAN_CHANGED, plan=(Task("T-01", "Step 1", "DONE", commit="aaa1111"),))
    assert studio.fields("Completed tasks", "Current task", "Last commit") == [
        "1",
        "NONE",
        "`aaa1111`",
    ]


def test_task_escalated(studio):
    studio.begin("IN_PROGRESS")
    studio.tell(Fact.PLAN_CHANGED, plan=(Task("T-01", "Step 1", "ESCALATED", "No key"),))
    assert studio.data["status"] == studio.data["tasks"][0]["status"] == "ESCALATED"
    assert studio.data["handoff"]["blockers"][0].startswith("T-01 is escalated: No key")


@pytest.mark.parametrize("reason", ["blocked", "stalled", "needs_review"])
def test_a_pause_that_needs_the_user_escalates_until_the_goal_resumes(studio, reason):
    studio.begin("IN_PROGRESS")
    studio.pause(reason, "Why")
    assert studio.data["status"] == studio.data["tasks"][0]["status"] == "ESCALATED"
    assert "- [ ] Why — requires developer action: " in studio.read("HANDOFF.md")
    studio.tell(Fact.RESUMED, status="active", reason=None)
    assert studio.data["status"] == studio.data["tasks"][0]["status"] == "IN_PROGRESS"
    assert studio.data["handoff"]["blockers"] == []


def test_verification_passed(studio):
    studio.begin("DONE")
    studio.tell(Fact.REVIEWED, review=review("done"), status="achieved")
    assert studio.fields("STATUS", "Verification") == ["VERIFIED", "PASS"]


def test_verification_failed(studio):
    studio.tell(Fact.GOAL_SET)
    failed = review("continue", "Zero fails", checks=(CheckResult("pytest -q", 1, "E boom"),))
    studio.tell(Fact.REVIEWED, review=failed)
    assert studio.fields("STATUS", "Verification") == ["IN_PROGRESS", "FAIL"]
    assert "Check failed: pytest -q (exit 1)\n  > E boom" in studio.log


def test_phase_completed_is_compressed_with_true_counts(studio):
    first = Task("T-01", "Parse", "DONE", commit="aaa1111")
    second = Task("T-02", "Sum", "DONE", "Used floats", "bbb2222")
    studio.tell(Fact.GOAL_SET)
    studio.tell(Fact.PLAN_CHANGED, plan=(first,))
    studio.tell(Fact.PLAN_CHANGED, plan=(second, Task("T-03", "Polish")))
    studio.tell(Fact.REVIEWED, review=review("continue", "A retry detail"))
    studio.head = "ccc3333"
    studio.achieve()
    assert (studio.data["status"], studio.data["tasks"], studio.data["gaps"]) == (
        "COMPLETE",
        [],
        [],
    )
    assert studio.history.endswith(
        "### Phase 1 — Add up (COMPLETE)\n"
        "- ID: 01-add-up\n"
        "- Started: 2026-05-01T00:01:00Z\n"
        "- Completed: 2026-05-01T00:06:00Z\n"
        "- Tasks: 1/2 done\n"
        "- Commits: `aaa1111`, `bbb2222`, `ccc3333`\n"
        "- Notes: T-02 — Sum (DONE): Used floats · T-03 — Polish (TODO)\n"
    )
    assert "A retry detail" in studio.log and "A retry detail" not in studio.read()


def test_goal_done_is_not_verification(studio):
    studio.begin("TODO")
    studio.tell(Fact.ACHIEVED, status="achieved", marked_done=True)
    assert studio.fields("STATUS", "Verification") == ["COMPLETE", "N/A"]
    assert "The user marked it done" in studio.history and "0/1 done" in studio.history


def test_a_dropped_goal_goes_into_the_history_as_it_stood(studio):
    studio.begin("DONE", "IN_PROGRESS")
    studio.tell(Fact.DROPPED)
    assert (studio.data["phase"], studio.data["status"]) == (None, "INITIALIZED")
    studio.another_goal("Next")
    assert studio.data["phase"] == "02-next"
    assert re.findall("### .*", studio.history) == ["### Phase 1 — Add up (IN_PROGRESS)"]


def test_the_files_follow_the_formats(studio):
    def outline(text):
        return re.findall(r"(?m)^##? .*|(?<=^- \*\*)[^:]+|^\| Task ID.*", text)

    studio.begin("DONE", "TODO")
    studio.tell(Fact.EXITED)
    added = ("Initialized at", "Started", "Goal ID")
    assert [name for name in outline(studio.read()) if name not in added] == outline(SAMPLE)
    assert outline(studio.read("HANDOFF.md")) == [
        *("# HANDOFF", "Created by", "Date", "Phase", "STATUS at handoff", "## Context Summary"),
        *("## Last Completed Task", "Task", "Commit", "Result"),
        *("## Next Action", "Command to run", "Reason"),
        *("## Open Blockers", "## Architectural Notes"),
    ]


@pytest.mark.parametrize("text", [SAMPLE, TEMPLATE])
def test_a_new_goal_archives_an_unfinished_phase_of_either_shape(studio, text):
    studio.write("PROGRESS.md", text)
    studio.begin("TODO")
    assert studio.read().startswith("# PROGRESS\n") and "Phase Status" not in studio.read()
    expected = {"project": "Crème shop", "phase": "04-add-up", "last_commit": None, "gaps": []}
    assert expected.items() <= studio.data.items()
    for kept in ("03-refunds (IN_PROGRESS)", "1/3 done", "`abc1234`", "Mail the receipt", "Orders"):
        assert kept in studio.history


def test_what_others_added_is_kept(studio):
    studio.begin("IN_PROGRESS", "TODO")
    studio.pause()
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
            studio.edit(name, old, new)
    studio.tell(Fact.PLAN_CHANGED, status="active", plan=plan("DONE"), notes=("Old",))
    studio.tell(Fact.PLAN_CHANGED, notes=("New",))
    studio.tell(Fact.SPEC_CHANGED, subgoals=())
    for kept in (
        "Status: on holiday",
        "**Owner:** Ana",
        "ask Ana",
        "## Risks\nRain",
        "DONE | — | Cy",
    ):
        assert kept in studio.read()
    assert [task["id"] for task in studio.data["tasks"]] == ["T-01", "X-1"]
    assert studio.data["handoff"]["blockers"] == ["Legal sign-off"]
    assert studio.data["handoff"]["notes"] == ["Never round", "New"]
    assert "## Subgoals\n\n2. By hand too\n\n## Links\nWiki" in studio.read(f"{PHASE}/SPEC.md")
    studio.achieve()
    assert "X-1 — By hand (TODO): Who: Bo" in studio.history


def test_a_row_added_by_hand_survives_the_agent_taking_its_id(studio):
    studio.begin("TODO")
    studio.edit("PROGRESS.md", "\n## Phase History", "| T-02 | Mine | TODO | |\n\n## Phase History")
    studio.tell(Fact.PLAN_CHANGED, plan=plan("TODO", "TODO"))
    assert [task["description"] for task in studio.data["tasks"]] == ["Step 1", "Step 2", "Mine"]


def test_an_old_goal_displaces_a_newer_phase_only_when_it_runs(studio):
    studio.begin("IN_PROGRESS")
    old = replace(studio.goal, status="paused", reason="user")
    studio.another_goal("Newer")
    studio.tell(Fact.PLAN_CHANGED, plan=(Task("T-01", "Other", "DONE"),))
    progress, newer_plan = studio.read(), studio.read("phases/02-newer/PLAN.md")
    studio.restart()
    studio.goal = old
    for fact in (Fact.PAUSED, Fact.SPEC_CHANGED, Fact.EXITED):
        studio.tell(fact)
    assert studio.read() == progress
    studio.tell(Fact.RESUMED, status="active")
    assert studio.data["phase"] == "01-add-up"
    assert [task["description"] for task in studio.data["tasks"]] == ["Step 1"]
    assert studio.read("phases/02-newer/PLAN.md") == newer_plan
    studio.achieve()
    assert re.findall("### (.*)", studio.history) == [
        "Phase 1 — Add up (COMPLETE)",
        "Phase 2 — Newer (IN_PROGRESS)",
    ]


def test_reopening_an_achieved_goal_changes_nothing(studio):
    studio.begin("DONE")
    studio.achieve()
    achieved = studio.goal
    studio.another_goal("Newer")
    before = studio.files()
    studio.goal = achieved
    studio.tell(Fact.EXITED)
    studio.tell(Fact.DROPPED)
    assert studio.files() == before


def test_looking_at_a_handoff_leaves_its_blockers(studio):
    studio.begin("IN_PROGRESS")
    studio.pause("blocked", "No key")
    before = studio.files()
    studio.restart()
    studio.tell(Fact.EXITED, reason=None, detail="")
    assert studio.files() == before


def test_the_notes_of_one_phase_do_not_pile_up_in_the_next(studio):
    studio.tell(Fact.GOAL_SET, notes=("Use UTC",))
    studio.achieve()
    studio.another_goal("Next")
    assert studio.data["handoff"]["notes"] == [] and "Use UTC" in studio.history


def test_hermes_writes_nothing_outside_its_folder(studio):
    studio.goal = replace(GOAL, text="../../up /etc")
    studio.begin("DONE")
    studio.achieve()
    assert [path.name for path in studio.folder.workspace.parent.iterdir()] == ["shop"]
    assert [path.name for path in studio.folder.workspace.iterdir()] == [".pantheon"]


def test_a_completed_phase_whose_work_is_rewound_is_open_again(studio):
    studio.begin("DONE")
    studio.achieve()
    studio.tell(Fact.PAUSED, status="paused", reason="user", review=None)
    assert studio.fields("STATUS", "Verification") == ["IN_PROGRESS", "PENDING"]
    assert studio.data["handoff"]["next_action"] == "/goal resume"
    assert "(REOPENED)" in studio.history and "(COMPLETE)" not in studio.history
    studio.tell(Fact.RESUMED, status="active", reason=None)
    studio.achieve()
    assert studio.history.count("### ") == studio.history.count("(COMPLETE)") == 1
