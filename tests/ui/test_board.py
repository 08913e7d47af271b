import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from goaltui import protocol
from goaltui.protocol.board import (
    ActionFinished,
    ActOnGoal,
    BoardOpened,
    BoardUpdated,
    EditGoal,
    EditorOpened,
    GoalPreviewed,
    MergeAll,
    QueueGoal,
    ReviewGoal,
    SaveEdit,
    WatchBoard,
)
from goaltui.protocol.remote import SharedCore
from goaltui.ui.backlog import view
from goaltui.ui.backlog.table import BoardTable
from goaltui.util.records import replace
from tests.ui.samples import ROWS, many_files, many_rows, review
from tests.ui.user import (
    DOWN,
    END,
    ENTER,
    ESCAPE,
    GOAL,
    LEFT,
    RIGHT,
    TAB,
    UP,
    FakeCore,
    ctrl,
    eventually,
    pasted,
)


@pytest.fixture
def open_board(open_app, monkeypatch):
    monkeypatch.setattr(view, "READING_SECONDS", 0)

    @asynccontextmanager
    async def opened(rows=ROWS, size=(120, 40)):
        async with open_app(size) as user:
            user.emit(BoardOpened(), BoardUpdated(rows))
            await user.see("Backlog")
            assert user.sent[0] == WatchBoard()
            user.sent.clear()
            user.selections = []

            def send(command):
                selects = isinstance(command, WatchBoard) and command.selected
                user.selections.append(selects) if selects else FakeCore.send(user.core, command)

            user.core.send = send
            yield user

    return opened


def row_of(user, text):
    return " ".join(next(row for row in user.rows if text in row).split())


def listed(user):
    return [row.id for row in user.app.query_one(BoardTable).goals]


@pytest.mark.parametrize(("size", "figures"), [((120, 40), "3 $0.42 2"), ((80, 24), "$0.42")])
async def test_each_goal_has_one_live_row(open_board, size, figures):
    async with open_board(size=size) as user:
        await user.see("✓ 2 achieved · ⏸ 2 paused · ● 1 running · ○ 1 queued", "$1.12")
        assert row_of(user, "parser") == f"✓ 1 Fix the [/x] parser Ready to merge {figures}"
        assert row_of(user, "CSV").startswith("● 2 Add CSV export Running pytest")
        assert row_of(user, "Tidy").startswith("! 5 Tidy Merge failed")
        await user.type(DOWN, UP)
        await user.see("Needs your answer", "Which key?", "goaltui/3-use")
        assert user.selections == ["4", "3"]
        user.emit(
            GoalPreviewed("3", replace(GOAL, status="paused", reason="blocked", detail="Ask me"))
        )
        await user.see("▎ Ask me")
        user.emit(BoardUpdated((replace(ROWS[1], detail="judging\x1b[2J"), *ROWS[2:])))
        await user.see("Judging")
        assert row_of(user, "new API").startswith("▸")


async def test_what_needs_the_user_comes_first_and_no_row_moves_while_they_look(open_board):
    async with open_board() as user:
        assert listed(user) == [*"345126"]
        rows = (replace(ROWS[0], status="merged"), *ROWS[1:], replace(ROWS[0], id="7"))
        user.emit(BoardUpdated(rows))
        assert listed(user) == [*"3451726"]
        user.emit(BoardOpened(), BoardUpdated(rows))
        assert listed(user) == [*"3457261"]


@pytest.mark.parametrize(
    ("row", "keys", "expected"),
    [
        (0, "m", [ActOnGoal("1", "merge")]),
        (0, "pracf", []),
        (0, "M", [MergeAll()]),
        (0, "sparser" + ENTER + "M", []),
        (0, "Pn", []),
        (0, "Py", [ActOnGoal("1", "pull_request")]),
        (0, "?m", []),
        (0, "sanswer" + ENTER + "bheron" + ENTER, [ActOnGoal("3", "send_back", "heron")]),
        (2, "e", [EditGoal("3")]),
        (0, "dn", []),
        (0, "dy", [ActOnGoal("1", "drop")]),
        (
            0,
            "b" + ENTER + "more, " + pasted("m\r\nd") + ENTER,
            [ActOnGoal("1", "send_back", "more, m\nd")],
        ),
        (0, "bkept" + ESCAPE + "b" + ENTER, [ActOnGoal("1", "send_back", "kept")]),
        (0, pasted("m"), []),
        (0, "nA new goal" + ENTER, [QueueGoal("A new goal")]),
        (1, "mp", [ActOnGoal("2", "pause")]),
        (1, "v", [ReviewGoal("2")]),
        (2, "r", [ActOnGoal("3", "resume")]),
        (2, ENTER, [ReviewGoal("3")]),
        (3, "a", [ActOnGoal("4", "accept")]),
        (4, "f", [ActOnGoal("5", "send_back")]),
    ],
)
async def test_a_key_acts_only_where_it_applies(open_board, row, keys, expected):
    async with open_board() as user:
        await user.type(DOWN * listed(user).index(ROWS[row].id), keys)
        assert user.sent == expected


async def test_the_agents_words_are_shown_and_its_question_is_answered_in_place(open_board):
    asking = replace(ROWS[2], report="I looked around. " * 60 + "Heron or [b]egret[/]?")
    unproved = replace(
        ROWS[0], proved=False, report="I **fixed** it.", pull_request="http://x/pull/8"
    )
    async with open_board((unproved, asking), (80, 24)) as user:
        await user.type(DOWN)
        await user.see("Agent: I fixed it.", "http://x/pull/8", "1 achieved (1 not proved)")
        assert row_of(user, "parser").startswith("▸ ? 1 Fix the [/x] parser Not proved")
        await user.type(UP, "b")
        await user.see("[b]egret[/]?", "Your answer to goal 3")
        await user.type(ESCAPE, ENTER)
        user.emit(review("3", status="paused", reason="blocked"))
        await user.see("The agent asks", "[b]egret[/]?")


async def test_a_search_narrows_the_board_and_finds_dropped_goals(open_board):
    async with open_board((*ROWS, replace(ROWS[0], id="7", text="Gone", status="dropped"))) as user:
        await user.see("1 dropped")
        assert "Gone" not in user.text
        await user.type("sDROP")
        await user.see("Gone", "1 of 7 match")
        assert "CSV" not in user.text
        await user.type(ENTER, ESCAPE, "?")
        await user.see("CSV", "merge one, merge all")
        assert user.sent == []


async def test_no_key_acts_on_another_goal_when_the_reviewed_one_leaves_the_board(open_board):
    async with open_board((ROWS[0], replace(ROWS[0], id="2"))) as user:
        await user.type(ENTER)
        user.emit(review("1"))
        user.emit(BoardUpdated((replace(ROWS[0], status="dropped"), replace(ROWS[0], id="2"))))
        await user.type("m")
        assert user.sent == [ReviewGoal("1")]


async def test_a_goal_is_edited_on_the_board(open_board):
    async with open_board() as user:
        user.emit(EditorOpened("3", "goal", "Goal:\n- Use it", "Line 1 is wrong."))
        await user.see("Edit goal 3", "- Use it", "Line 1 is wrong.")
        await user.type(DOWN, ctrl("e"), " now", ENTER)
        assert user.sent == [SaveEdit("3", "goal", "Goal:\n- Use it now")]


async def test_one_key_accepts_what_is_flagged_in_the_session(open_app):
    async with open_app() as user:
        await user.type("\x1bOQ")
        assert user.sent == [protocol.Submit("/accept")]


async def test_refused_text_is_offered_again(open_board):
    async with open_board(()) as user:
        await user.see("No goals yet")
        user.emit(ActionFinished("This is not a git repository.", ok=False, comment="My goal"))
        await user.see("not a git repository")
        await user.type("n", ENTER)
        assert user.sent == [QueueGoal("My goal")]


@pytest.mark.parametrize(("keys", "typed"), [(ESCAPE, ""), ("/model", "/model")])
async def test_leaving_stops_the_updates_and_the_session_has_missed_nothing(
    open_board, keys, typed
):
    async with open_board() as user:
        user.emit(protocol.AgentReplied("Said meanwhile"))
        await user.type(keys)
        await user.see("Said meanwhile")
        assert (user.sent, user.typed) == ([WatchBoard(False)], typed)


async def test_only_the_rows_in_view_are_drawn(open_board, monkeypatch):
    async with open_board(many_rows(200), (80, 24)) as user:
        drawn, draw = [], BoardTable._row
        monkeypatch.setattr(BoardTable, "_row", lambda *a: drawn.append(a) or draw(*a))
        await user.type(END)
        await user.see("200 of 200", "Goal 198")
        assert len(drawn) < 24


async def test_quitting_warns_of_a_running_merge(open_board):
    async with open_board((replace(ROWS[0], status="merging"),)) as user:
        await user.type(ctrl("q"))
        await user.see("A merge is still running")
        await user.type(ctrl("q"))
        assert user.sent == [protocol.Close()]


@pytest.fixture
async def remote(tmp_path):
    """The core of a running goal, which listens on the socket `s`."""
    core = FakeCore()
    shared = SharedCore(core)
    running = asyncio.create_task(shared.run(lambda _: None))
    await eventually(lambda: core.emit)
    async with shared.listening(tmp_path / "s"):
        yield core
    running.cancel()


async def test_a_running_goal_can_be_watched_steered_and_left_running(open_board, remote, tmp_path):
    remote.emit(protocol.AgentReplied("Hard at work"))
    remote.emit(protocol.StatusChanged(GOAL, busy=True))
    async with open_board((replace(ROWS[1], socket=str(tmp_path / "s")),)) as user:
        await user.type(ENTER)
        await user.see("Hard at work", "Pursuing goal", "Esc goes back", "Ctrl+C interrupt")
        remote.sent.clear()
        await user.type("use tabs", ENTER, ESCAPE)
        await user.see("Backlog")
        await eventually(lambda: protocol.SetAttended(False) in remote.sent)
        assert remote.sent == [protocol.Submit("use tabs"), protocol.SetAttended(False)]
        await user.type(ENTER, "/review", ENTER)
        assert user.sent == [ReviewGoal("2")]


async def test_a_goal_that_has_just_stopped_cannot_be_opened(open_board, tmp_path):
    async with open_board((replace(ROWS[1], socket=str(tmp_path / "gone")),)) as user:
        await user.type(ENTER)
        await user.see("Backlog", "Goal 2 cannot be opened")


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
async def test_a_review_starts_with_the_receipt_and_can_reach_every_file(open_app, size):
    async with open_app(size) as user:
        user.emit(review(None, many_files(200)))
        await user.see("✓ Achieved", "Evidence for None.", "200 files +4,000 -4,000")
        await user.type(RIGHT, RIGHT, RIGHT, LEFT)
        await user.see("file 2 of 200", "new = f(0)  # in src/part_1/module.py")
        await user.type("   ")
        await user.lose("file 2 of 200")
        await user.type(END, "   ")
        await user.see("file 200 of 200", "new = f(19)  # in src/part_199/module.py")


async def test_on_a_narrow_screen_the_list_of_files_opens_with_a_key(open_app):
    async with open_app((80, 24)) as user:
        user.emit(review(None, many_files(200)))
        await user.see("l list")
        await user.type("l", DOWN * 10)
        await user.see("Tests (9)", "Files (191)")
        await user.type(ENTER)
        await user.see("new = f(0)  # in src/part_9/module.py")


@pytest.mark.parametrize(
    ("changes", "keys", "action"),
    [
        ({}, "mdc", ActOnGoal(None, "commit")),
        ({}, "bAdd a test" + ENTER, ActOnGoal(None, "send_back", "Add a test")),
        ({"status": "paused", "reason": "needs_review"}, "ca", ActOnGoal(None, "accept")),
    ],
)
async def test_an_action_on_the_own_goal_goes_back_to_the_session(open_app, changes, keys, action):
    async with open_app() as user:
        user.emit(review(None, **changes))
        await user.type(keys)
        await user.see("Set a /goal")
        assert user.sent[0] == action


async def test_one_key_for_each_goal_goes_through_the_backlog(open_board):
    async with open_board() as user:
        await user.type(ENTER)
        for goal_id, key in (("3", TAB), ("4", "a"), ("5", "f"), ("1", "m")):
            assert user.sent.pop() == ReviewGoal(goal_id)
            user.emit(review(goal_id))
            await user.see(f"Review goal {goal_id}", f"Evidence for {goal_id}.")
            await user.type(key, key if goal_id == "4" else "")  # a repeat must not act twice
        await user.see("Backlog")
        assert user.sent == [
            ActOnGoal("4", "accept"),
            ActOnGoal("5", "send_back"),
            ActOnGoal("1", "merge"),
        ]


async def test_a_review_that_opens_by_itself_is_not_merged_unseen(open_board, monkeypatch):
    async with open_board((ROWS[0], replace(ROWS[0], id="2"))) as user:
        monkeypatch.setattr(view, "READING_SECONDS", 3600)
        await user.type(ENTER)
        user.emit(review("1"))
        await user.type("m")
        user.emit(review("2"))
        await user.type("m")
        assert user.sent == [ReviewGoal("1"), ActOnGoal("1", "merge"), ReviewGoal("2")]


async def test_an_action_goes_to_the_goal_whose_review_is_shown(open_board):
    async with open_board((ROWS[0], replace(ROWS[0], id="2"), replace(ROWS[0], id="3"))) as user:
        await user.type(ENTER, DOWN, DOWN)
        user.emit(review("1"))
        await user.type("m")
        user.emit(ActionFinished("It conflicts.", False, "1"))
        await user.type("m")
        user.emit(review("2"))
        await user.see("Evidence for 2.")
        assert user.sent == [ReviewGoal("1"), ActOnGoal("1", "merge"), ReviewGoal("2")]


async def test_a_review_is_read_again_when_its_goal_stops(open_board):
    async with open_board((ROWS[1],)) as user:
        await user.type("v")
        user.emit(
            review("2", status="active"), BoardUpdated((replace(ROWS[1], status="achieved"),))
        )
        await user.type("m")
        assert user.sent == [ReviewGoal("2"), ReviewGoal("2")]


@pytest.mark.parametrize("keys", ["", "b" + "日本語 " * 40, "d", ENTER])
async def test_both_screens_survive_any_size(open_board, keys):
    async with open_board() as user:
        await user.type(DOWN * 3, keys)
        user.emit(review("1"))
        for size in ((40, 10), (12, 5), (3, 3), (1, 1), (300, 2), (120, 40)):
            await user.pilot.resize_terminal(*size)
            await user.pilot.pause()
        await user.see("Fix the [/x] parser")


def test_the_app_starts_without_importing_the_board():
    code = "import sys, goaltui.ui.app; print([m for m in sys.modules if 'backlog' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


async def test_an_app_that_opens_on_the_board_takes_no_key_for_a_message(open_app):
    async with open_app(on_board=True) as user:
        await user.pilot.press("j", "enter")
        assert user.core.sent == [WatchBoard()]
