import errno
import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from goaltui import protocol
from goaltui.goal.state import Goal
from goaltui.protocol import Resume
from goaltui.session import catalog, entries
from goaltui.session.state import SessionState
from goaltui.util.errors import UserError
from tests.support.strict_api import call, say, verdict

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "journal-format-1.jsonl"


@pytest.fixture
def journal(space):
    """Four lines: the header, a goal and two queued messages."""
    state = SessionState.new(space.path)
    state.write(entries.GoalStored(Goal("id", "Fix it")))
    for text in ("one\u2028line", "two"):
        state.write(entries.Queued(text, from_user=True))
    state.journal.close()
    return state.journal.path


def reopened(path):
    state = SessionState.reopen(path)
    state.journal.close()
    return state


def test_files_are_private(journal):
    assert [stat.S_IMODE(p.stat().st_mode) for p in (journal, journal.parent)] == [0o600, 0o700]


def test_a_session_is_locked_while_it_is_open(journal):
    first = SessionState.reopen(journal)
    with pytest.raises(UserError, match="open in another goaltui"):
        SessionState.reopen(journal)
    first.journal.close()
    assert reopened(journal).queued_messages == ("one\u2028line", "two")


def test_a_torn_last_line_is_dropped_and_writing_goes_on(journal):
    journal.write_bytes(journal.read_bytes()[:-5])
    state = SessionState.reopen(journal)
    assert state.take_fresh() == []
    state.write(entries.Queued("three", from_user=True))
    state.journal.close()
    assert reopened(journal).queued_messages == ("one\u2028line", "three")


@pytest.mark.parametrize(
    "damage",
    [
        b"\0\xff garbage",
        b"[]",
        b'{"type":"novelty"}',
        b'{"type":"queued"}',
        b'{"type":"recalled"}',
        b'{"type":"shown","event":"notice","data":{}}',
        b'{"type":"message","role":"assistant","content":[{}]}',
        b'{"type":"history","messages":[{"role":"user"}]}',
    ],
)
def test_damage_is_reported_with_its_line_and_nothing_is_lost(journal, damage):
    lines = journal.read_bytes().split(b"\n")
    damaged = b"\n".join([*lines[:2], damage, *lines[3:]])
    journal.write_bytes(damaged)
    state = reopened(journal)
    assert (state.goal.text, state.queued_messages) == ("Fix it", ())
    assert "Line 3" in state.remark.text
    assert next(journal.parent.glob("*.damaged-*")).read_bytes() == damaged


@pytest.mark.parametrize(
    ("header", "message"),
    [(b'{"type":"header","format":4}', "upgrade goaltui"), (b"hello", "Line 1")],
)
def test_a_newer_or_foreign_file_is_refused_untouched(space, journal, header, message):
    content = header + b'\n{"type":"future"}\n{"torn'
    journal.write_bytes(content)
    with pytest.raises(UserError, match=message):
        SessionState.reopen(journal)
    assert journal.read_bytes() == content
    assert catalog.summaries(space.path)[0].status == "unreadable"


def test_the_key_and_broken_characters_never_reach_the_file(journal):
    state = SessionState.reopen(journal)
    state.show(protocol.Noticed(f"bad \udc80 name, key {os.environ['ANTHROPIC_API_KEY']}"))
    state.journal.close()
    assert reopened(journal).take_fresh() == [protocol.Noticed("bad \ufffd name, key [redacted]")]


async def test_a_full_disk_pauses_the_goal_and_loses_nothing(space, serve, drive, monkeypatch):
    write, full = os.write, []

    def write_until_full(file, data):
        if not full or not os.readlink(f"/proc/self/fd/{file}").endswith(".jsonl"):
            return write(file, data)
        if full.pop() == "nearly":
            full.append("quite")
            return write(file, data[:7])
        full.append("quite")
        raise OSError(errno.ENOSPC, "No space left on device")

    def respond(request):
        if len(api.requests) == 1:
            full.append("nearly")
            return call("bash", command="touch unrecorded")
        return verdict("done") if request.is_judge else say("Done.")

    monkeypatch.setattr(os, "write", write_until_full)
    api = serve(respond)
    session = drive(api)
    assert await session.ending("/goal Fix it") == "agent_error"
    assert "No space left" in session.goal.detail and not space.has("unrecorded")
    assert await session.ending(Resume()) == "agent_error"
    full.clear()
    assert await session.ending(Resume()) == "achieved"
    await session.close()
    state = reopened(catalog.latest(space.path))
    assert state.goal.status == "achieved"
    assert state.take_fresh() == session.of(protocol.TranscriptEvent)


async def test_a_journal_of_format_1_opens_whole_and_goes_on(space, serve, drive):
    path = catalog.new_path(space.path)
    path.parent.mkdir(parents=True)
    shutil.copy(FORMAT_1, path)
    api = serve([say("Finished.")], [verdict("done", met=[True, True])])
    session = drive(api, reopen=True, allow_test_changes=True)  # its snapshots are not at hand
    goal = await session.until(lambda: session.goal)
    assert (goal.text, goal.subgoals, goal.checks) == ("Fix add", ("Keep it small",), ("true",))
    assert (goal.reason, goal.plan[0].description) == ("reload", "Fix the sign")
    assert session.status.queued == ("use tabs",)
    shown = {type(event) for event in session.of(protocol.SessionOpened)[0].transcript}
    assert shown == set(entries.EVENT_TYPES.values())
    assert await session.ending(Resume()) == "achieved"
    assert "use tabs" in api.agent[0].latest and "may have run" in api.agent[0].latest
    released = FORMAT_1.read_bytes()
    assert path.read_bytes().startswith(released.replace(b'"format":1', b'"format":3', 1))
    setup = next(e for e in map(json.loads, released.splitlines()) if e["type"] == "setup")["setup"]
    sent = api.agent[0].body  # stored thinking is bound to these two
    assert (sent["tools"], sent["system"][0]["text"]) == (setup["tools"], setup["system"])


def test_closing_frees_the_lock_though_a_child_shares_the_file(journal):
    state = SessionState.reopen(journal)
    shared = os.dup(state.journal._file)  # as a child has it between fork and exec
    state.journal.close()
    assert reopened(journal).goal.text == "Fix it"
    os.close(shared)


def test_a_long_session_offers_its_end_before_it_is_loaded(journal):
    state = SessionState.reopen(journal)
    replies = [protocol.AgentReplied(f"{n} " * 500) for n in range(200)]
    for reply in replies:
        state.show(reply)
    state.journal.close()
    state = SessionState.locked(journal)
    preview = state.preview()
    assert state.goal is None and 0 < len(preview) < 200 and preview == replies[-len(preview) :]
    state.load()
    state.journal.close()
    assert (state.preview(), state.take_fresh(), state.goal.text) == ([], replies, "Fix it")
