"""Tests the status report on files that were edited by hand, are incomplete or are corrupt."""

import re
import sys

import pytest

from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import Blocked
from goaltui.hermes.status_report import StatusReport
from tests.hermes.samples import CONFLICT, SAMPLE, TEMPLATE, plan

HEADER = "| Task ID | Description | Status | Commit |\n|-|-|-|-|\n"


def reordered(text):
    return re.sub(r"(?m)^\|(.*?)\|(.*)\|$", r"|\2|\1|", text)


FORMS = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "stars": lambda text: re.sub(r"(?m)^- ", "*   ", text),
    "no bold": lambda text: text.replace("**", ""),
    "no bullets": lambda text: text.replace("- **", "**"),
    "colon outside": lambda text: text.replace(":**", "**:"),
    "underscores": lambda text: text.replace("**", "__"),
    "case": lambda text: re.sub(
        r"\*\*.*\*\*|#.*|IN_PROGRESS|DONE", lambda m: m[0].swapcase(), text
    ),
    "decorated": lambda text: text.replace("IN_PROGRESS", "🔄 **In progress** (since May)"),
    "padded": lambda text: text.replace(" | ", "    |\t").replace("\n", "  \n"),
    "indented": lambda text: re.sub("(?m)^", "  ", text),
    "reordered": reordered,
    "no outer pipes": lambda text: re.sub(r"(?m)^\||\|$", "", text),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "note above": lambda text: "# Progress notes\n- Status: COMPLETE\n\n" + text,
    "front matter": lambda text: "---\nstatus: draft\n---\n" + text,
    "extra section": lambda text: text.replace("## Task", "## Old\n- STATUS: COMPLETE\n## Task"),
    "a list of other tasks": lambda text: text.replace("## Cur", "## Tasks\n- Buy milk\n## Cur"),
    "subheadings": lambda text: re.sub(r"(Current State|Task List)\n", r"\1\n### Shop\n", text),
    "grouped tasks": lambda text: text.replace("| T-03", f"### Later\n{HEADER}| T-03"),
    "heading above the fields": lambda text: text.replace("\n", "\nOurs.\n## Overview\n", 1),
    "remarks in headings": lambda text: re.sub(r"(?m)^## .*", r"\g<0> (as of May)", text),
    "bold headings": lambda text: re.sub(r"(?m)^## (.*)", r"**\1**", text),
    "bold caption": lambda text: text.replace("| Task ID", "**Task List**\n| Task ID"),
    "short column names": lambda text: text.replace("Task ID | Description", "ID | Task"),
    "remark on a commit": lambda text: text.replace("`abc1234`", "abc1234 (pushed)"),
    "underlined": lambda text: re.sub(r"(?m)^## (.*)", r"\1\n---", text),
    "fenced": lambda text: f"```markdown\n{text}```\n",
    "example": lambda text: text.replace("\n\n", "\n```\n# x\n- STATUS: COMPLETE\n```\n", 1),
    "comment": lambda text: text.replace("\n\n", "\n<!--\n- STATUS: COMPLETE\n-->\n", 1),
    "colours": lambda text: re.sub(r"(?m)^.+$", "\x1b[32m\\g<0>\x1b[0m", text),
    "second table": lambda text: text.replace(
        "## Phase H", "| A | B |\n|--|--|\n| 1 | 2 |\n## Phase H"
    ),
}


def test_the_sample(recording):
    recording.write("PROGRESS.md", SAMPLE)
    assert recording.data == {
        "project": "Crème shop",
        "phase": "03-refunds",
        "status": "IN_PROGRESS",
        "last_commit": "abc1234",
        "tasks": [
            {"id": "T-01", "description": "Model cash|card", "status": "DONE", "commit": "abc1234"},
            {
                "id": "T-02",
                "description": "Refund by card",
                "status": "IN_PROGRESS",
                "commit": None,
            },
            {"id": "T-03", "description": "Mail the receipt", "status": "TODO", "commit": None},
        ],
        "last_completed_task": "T-01",
        "current_task": "T-02",
        "next_task": "T-03",
        "handoff": None,
        "gaps": [],
    }
    assert "HANDOFF.md not found" in StatusReport.read(recording.folder).as_text()


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_as_the_clean_file_and_can_be_written_to(recording, form):
    recording.write("PROGRESS.md", SAMPLE)
    clean = recording.data
    recording.write("PROGRESS.md", FORMS[form](SAMPLE))
    assert recording.data == clean
    recording.record(Fact.GOAL_SET, plan=plan("DONE"))
    task = {"id": "T-01", "description": "Step 1", "status": "DONE", "commit": None}
    assert (recording.data["tasks"], recording.data["gaps"]) == ([task], [])
    assert [past.tasks for past in StatusReport.read(recording.folder).as_view().history] == [
        "2/2 done",
        "1/3 done",
    ]


@pytest.mark.parametrize("form", ["bom and crlf", "utf-16", "stars", "no bold", "blank lines"])
def test_a_saved_handoff_reads_as_the_clean_one(recording, form):
    recording.record(Fact.GOAL_SET, notes=("Prices are in €",))
    recording.pause("blocked", "No key")
    clean = recording.data["handoff"]
    recording.write("HANDOFF.md", FORMS[form](recording.read("HANDOFF.md")))
    assert recording.data["handoff"] == clean and clean["notes"] == ["Prices are in €"]


def test_ticked_blockers_are_closed_and_wrapped_ones_are_joined(recording):
    recording.write("PROGRESS.md", SAMPLE)
    blockers = "- [x] Old\n- [ ] Needs a\n  key\n## Architectural Notes\n- None"
    recording.write("HANDOFF.md", f"# HANDOFF\nCreated by: Hermes\n## Open Blockers\n{blockers}")
    assert recording.data["handoff"] == {
        "next_action": None,
        "blockers": ["Needs a key"],
        "notes": [],
    }
    assert recording.data["gaps"] == ["HANDOFF.md: Command to run"]


def test_pantheons_template(recording):
    recording.write("PROGRESS.md", TEMPLATE)
    expected = {
        "project": "Crème shop",
        "phase": "03-refunds",
        "last_commit": "abc1234",
        "gaps": [],
    }
    expected |= {"last_completed_task": "T1", "current_task": "T2", "next_task": "T3"}
    assert expected.items() <= recording.data.items()
    assert [task["status"] for task in recording.data["tasks"]] == ["DONE", "IN_PROGRESS", "TODO"]


@pytest.mark.parametrize(
    ("field", "key"),
    [
        ("Project", "project"),
        ("Phase", "phase"),
        ("Current task", "current_task"),
        ("Next pending task", "next_task"),
        ("Last commit", "last_commit"),
    ],
)
def test_a_missing_field_is_a_gap_even_where_the_table_suggests_it(recording, field, key):
    recording.write("PROGRESS.md", re.sub(rf"- \*\*{field}:.*\n", "", SAMPLE))
    assert (recording.data[key], recording.data["gaps"]) == (None, [field])


def test_an_unknown_task_status_and_fields_that_disagree_are_gaps(recording):
    text = SAMPLE.replace("| TODO", "| MAYBE").replace("- **Spec", "- Phase: 9\n- **Spec")
    recording.write("PROGRESS.md", text)
    assert recording.data["phase"] is recording.data["tasks"][2]["status"] is None
    assert recording.data["gaps"] == ["Phase (lines 3 and 8 disagree)", "Status of T-03 (line 24)"]


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (CONFLICT, "marker on line 1"),
        ("", "no STATUS line"),
        (b"\x89PNG\x00\xff", "no STATUS line"),
        ("# Our diary\nStatus: complete\n", "on line 2: Status: complete"),
        (SAMPLE.replace(":** IN_PROGRESS", ":** NEARLY"), "on line 4: - **STATUS:** NEARLY"),
        (SAMPLE.replace("- **Spec", "- STATUS: COMPLETE\n- **Spec"), "on line 8"),
    ],
    ids=["conflict", "empty", "binary", "foreign", "unknown status", "two statuses"],
)
def test_corruption_is_reported_and_never_touched(recording, content, found):
    recording.write("PROGRESS.md", content)
    before = recording.files()
    with pytest.raises(Blocked) as report:
        recording.record(Fact.GOAL_SET)
    for part in ("[HERMES-BLOCKED: PROGRESS.md corrupted]", found, "Expected:", ".pantheon/"):
        assert part in str(report.value)
    assert recording.files() == before


def test_a_foreign_handoff_is_left_alone_while_progress_is_kept(recording):
    recording.write("HANDOFF.md", "# Handoff\nFrom another tool\n")
    recording.record(Fact.GOAL_SET)
    assert "HANDOFF.md not recognised" in recording.pause()[0]
    assert recording.read("HANDOFF.md") == "# Handoff\nFrom another tool\n"
    assert (recording.data["status"], recording.data["handoff"]) == ("SPECCED", None)


def test_the_work_of_reading_grows_linearly_with_the_history(recording):
    def calls(phases):
        entry = SAMPLE[SAMPLE.index("### Phase 2") :]
        recording.write("PROGRESS.md", SAMPLE + entry * (phases - 1))
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            view = StatusReport.read(recording.folder).as_view()
        finally:
            sys.setprofile(None)
        assert len(view.history) == phases
        return len(events)

    assert calls(1000) < 11 * calls(100)


def test_a_task_stays_in_the_group_that_it_was_moved_to(recording):
    recording.begin("TODO", "TODO")
    recording.edit("PROGRESS.md", "| T-02", f"### Later\n{HEADER}| T-02")
    recording.record(Fact.PLAN_CHANGED, plan=plan("DONE", "IN_PROGRESS", "TODO"))
    first, _, later = recording.read().partition("### Later")
    assert re.findall(r"\| (T-..) ", first) == ["T-01", "T-03"]
    assert re.findall(r"\| (T-..) .*\| (\w+) ", later) == [("T-02", "IN_PROGRESS")]
    assert recording.fields("Total tasks", "Completed tasks") == ["3", "1"]


def test_the_template_is_written_in_the_specifications_order(recording):
    recording.write("PROGRESS.md", TEMPLATE)
    recording.record(Fact.GOAL_SET)
    assert "- **Project:** Crème shop\n- **Phase:**" in recording.read()
    titles = re.findall(r"(?m)^## (.*)", recording.read())
    assert titles == ["Current State", "Task List", "Phase History"]
