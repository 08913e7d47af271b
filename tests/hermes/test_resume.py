"""Tests that a goal is rebuilt from the files word for word."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from goaltui.goal.state import CheckResult, Goal, Task
from goaltui.hermes import checkpoints, lessons
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import Blocked
from goaltui.hermes.resume import rebuild
from goaltui.hermes.status_report import StatusReport
from goaltui.util.records import replace
from tests.hermes.samples import PHASE, SAMPLE, Recording, review

FIXTURE = Path(__file__).parents[1] / "fixtures" / "pantheon-1"
PIECES = (
    *(
        "|",
        "\\",
        "`",
        "```",
        "\n",
        "\r\n",
        " ",
        "\t",
        "*",
        "**",
        "_",
        "—",
        " — ",
        "-",
        "> ",
        "a",
        ":",
    ),
    *("\n## Phase History\n", "\n- **STATUS:** COMPLETE\n", "\n<<<<<<< HEAD\n", "\n=======\n"),
    *("<br>", "<!--", "-->", "<b>", "&#10;", "&amp;", "\x1b[31m", "\u2028", "\ud800", "\xa0"),
    *("None", "N/A", "[x] ", "1. ", "#"),
)
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map("".join)
texts = texts.filter(str.strip)
hashes = st.none() | st.text("0123456789abcdef", min_size=7, max_size=7)
statuses = st.sampled_from(["TODO", "IN_PROGRESS", "DONE", "ESCALATED"])
tasks = st.builds(Task, texts, texts, statuses, st.just("") | texts, hashes, hashes)
some_texts = st.lists(texts, max_size=3).map(tuple)
goals = st.builds(
    Goal,
    id=st.just("g1"),
    text=texts,
    subgoals=some_texts,
    checks=some_texts,
    plan=st.lists(tasks, max_size=3, unique_by=lambda task: task.id).map(tuple),
    notes=some_texts,
    signed=st.booleans(),
)


@settings(max_examples=100, phases=[Phase.generate])  # shrinking takes minutes on real files
@given(goals, goals, texts)
def test_what_is_written_is_read_back(first, goal, detail):
    goal = replace(goal, signed=first.signed)
    with tempfile.TemporaryDirectory() as workspace:
        recording = Recording(Path(workspace))
        recording.goal = first
        assert recording.record(Fact.GOAL_SET) == []
        recording.goal = goal
        failed = review("blocked", detail, checks=(CheckResult(detail, 1, detail),))
        assert (
            recording.record(Fact.REVIEWED, review=failed)
            == recording.pause("blocked", detail)
            == []
        )
        assert rebuild(recording.folder).goal == replace(goal, status="paused")
        data = recording.data
        assert (data["status"], data["gaps"]) == ("ESCALATED", [])
        assert data["next_task"] == next((t.id for t in goal.plan if t.status == "TODO"), None)
        assert data["handoff"]["notes"] == list(goal.notes)
        assert data["handoff"]["blockers"][0].startswith(detail)
        recording.achieve()
        recording.record(Fact.ACHIEVED)
        view = StatusReport.read(recording.folder).as_view()
        assert (view.status, view.problem, len(view.history)) == ("COMPLETE", None, 1)


def test_there_is_nothing_to_resume_without_an_unfinished_phase(recording):
    assert rebuild(recording.folder) is None
    recording.begin("DONE")
    recording.achieve()
    assert rebuild(recording.folder) is None


def test_a_goal_with_no_spec_is_not_guessed(recording):
    recording.write("PROGRESS.md", SAMPLE)
    with pytest.raises(Blocked, match=r"SPEC\.md not found"):
        rebuild(recording.folder)


def test_an_unreadable_task_is_not_guessed(recording):
    recording.begin("TODO")
    recording.edit("PROGRESS.md", "| TODO |", "| SOON |")
    with pytest.raises(Blocked, match="unreadable task on line"):
        rebuild(recording.folder)


def test_a_phase_written_by_hand_is_resumed_in_its_own_folder(recording):
    recording.write("PROGRESS.md", SAMPLE)
    spec = "# Spec\n## Goal\nRefund orders.\n\nAll of them.\n## Checks\n* `make test`\n* ruff\n"
    recording.write("phases/03-refunds/SPEC.md", spec)
    recording.goal = rebuild(recording.folder).goal
    assert recording.goal.text == "Refund orders.\n\nAll of them."
    assert recording.goal.checks == ("make test", "ruff")
    assert recording.record(Fact.RESUMED, status="active") == []
    assert (recording.data["phase"], len(recording.data["tasks"])) == ("03-refunds", 3)
    assert recording.read("phases/03-refunds/SPEC.md") == spec


def test_edits_by_hand_reach_the_rebuilt_goal(recording):
    recording.begin("TODO")
    recording.edit("PROGRESS.md", "| TODO |", "| done |")
    recording.edit(f"{PHASE}/SPEC.md", "1. Handle zero", "1. Handle zero\n2. Handle\n   NaN")
    goal = rebuild(recording.folder).goal
    assert (goal.plan[0].status, goal.subgoals) == ("DONE", ("Handle zero", "Handle NaN"))


def test_a_folder_of_the_first_format_opens(recording):
    shutil.copytree(FIXTURE, recording.folder.root)
    handoff = rebuild(recording.folder)
    assert handoff.goal == Goal(
        "fixture-2",
        "Export to CSV\n  as <name>|<total>",
        ("Quote commas",),
        ("pytest -q",),
        "paused",
        plan=(
            Task("T-01", "Choose a|b columns", "DONE", "Left out tax", "aaa1111", "0000000"),
            Task("T-02", "Write the rows", "IN_PROGRESS"),
        ),
        notes=("Dates are in UTC",),
        signed=True,
    )
    assert "Needs a sample file" in handoff.brief
    assert recording.data["gaps"] == []
    assert "Run the linter" in lessons.for_agent(recording.folder)
    assert [saved.name for saved in checkpoints.listing(recording.folder)] == ["imported"]


def test_the_brief_has_what_people_wrote_into_the_handoff(recording):
    recording.begin("IN_PROGRESS")
    recording.pause("blocked", "No key")
    assert "Added by hand" not in rebuild(recording.folder).brief
    recording.edit("HANDOFF.md", "## Open Blockers", "Start with the parser.\n\n## Open Blockers")
    recording.write(
        "HANDOFF.md", recording.read("HANDOFF.md") + "\n## From Ana\n- Keep v1 working\n"
    )
    added = rebuild(recording.folder).brief.partition("Added by hand\n")[2]
    assert added == "  Next Action: Start with the parser.\n  From Ana: - Keep v1 working"
