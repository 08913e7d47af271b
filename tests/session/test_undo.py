"""Whatever the agent does to the user's files can be undone, after a message or a goal."""

import asyncio
import json
import stat

import pytest

from goaltui.protocol import DiffShown, Noticed
from goaltui.protocol.board import ReviewOpened
from goaltui.session import undo
from goaltui.snapshots import backups, restore
from goaltui.util.paths import workspace_state
from tests.support.shells import needs_bubblewrap
from tests.support.strict_api import call, say, verdict

WRECK = "git reset -q --hard; git clean -fdxq -e .pantheon; git stash clear; git gc -q --prune=now"
RECORDS = "three years of records"


def obedient(request):
    """An agent that runs the command between backticks in the latest message."""
    if request.is_judge:
        return verdict("done")
    if request.results or "``" not in request.latest or "The user put" in request.latest:
        return say("Done.")
    return call("bash", command=request.latest.split("``")[1])


@pytest.fixture
def api(space, serve):
    space.write(".gitignore", ".env\n*.db\ndata/\nnode_modules/\n")
    space.write("notes", "committed\n")
    space.commit_all()
    space.write("notes", "stashed\n")
    space.git("stash", "push", "-qm", "an idea")
    space.write("notes", "staged\n")
    space.git("add", "notes")
    for name in ("notes", "draft", ".env", "data/deep/rows.csv", "data/node_modules/a.js"):
        space.write(name, f"my {name}\n")
    space.write("dev.db", RECORDS)
    (space.path / ".env").chmod(0o600)
    return serve(obedient)


def users_work(space):
    names = ("notes", "draft", ".env", "dev.db", "data/deep/rows.csv")
    files = [space.has(name) and space.read(name) for name in names]
    stash = space.git("stash", "list", "-p")
    return files, stash, space.git("diff", "--cached")


async def run(session, command):
    """Returns the notices that the command gave."""
    before = len(session.of(Noticed))
    session.send(command)
    await session.until(lambda: session.of(Noticed)[before:] and not session.status.busy)
    return "\n".join(f"{each.title} {each.text}" for each in session.of(Noticed)[before:])


@pytest.mark.parametrize("way", ["chat", "reopened", "goal", "rewind"])
async def test_uncommitted_work_ignored_files_and_the_stash_come_back(space, api, drive, way):
    mine, session = users_work(space), drive(api)
    if way in ("goal", "rewind"):
        assert await session.ending(f"/goal ``{WRECK}``") == "achieved"
    else:
        await session.chat(f"``{WRECK}``")
    assert users_work(space) == (["committed\n", False, False, False, False], "", "")
    if way == "reopened":
        await session.close()
        session = drive(api, reopen=True)
    if way == "rewind":
        session.send("/rewind 0")
        assert "restore dev.db" in (await session.answer("yes")).body
        await session.see("/rewind undo reverses")
    else:
        assert "Not put back deleted data/node_modules/a.js" in await run(session, "/undo")
    assert users_work(space) == mine
    assert stat.S_IMODE((space.path / ".env").stat().st_mode) == 0o600
    assert not any(RECORDS in json.dumps(request.body) for request in api.requests)


async def test_undo_goes_further_back_spares_other_files_and_can_be_reversed(space, api, drive):
    session = drive(api)
    for message in ("``echo 1 > a; echo 1 > a.db``", "``echo 2 > a``", "``true``", "Thanks"):
        await session.chat(message)
    space.write("notes", "newer\n")
    await run(session, "/undo")
    assert space.read("a") == "1\n"
    await run(session, "/undo")
    assert not space.has("a") and not space.has("a.db") and space.read("notes") == "newer\n"
    assert "No message of this session" in await run(session, "/undo")
    await run(session, "/redo")
    await run(session, "/redo")
    assert (space.read("a"), space.read("a.db")) == ("2\n", "1\n")
    await session.chat("Well?")
    assert "The user put the files back" in api.requests[-1].latest


async def test_undo_asks_before_it_replaces_a_later_change_and_keeps_it(space, api, drive):
    session = drive(api)
    await session.chat("``echo agent > dev.db``")
    space.write("dev.db", "later")
    session.send("/undo")
    assert (await session.answer("no")).body == "dev.db" and space.read("dev.db") == "later"
    session.send("/undo")
    await session.answer("yes")
    await session.see("Put 1 file back")
    assert space.read("dev.db") == RECORDS
    await run(session, "/redo")
    assert space.read("dev.db") == "later"


async def test_a_message_that_changes_nothing_saves_nothing(space, api, drive):
    await drive(api).chat("What is this project?")
    assert not (workspace_state(space.path) / "snapshots").exists()


async def test_diff_review_and_commit_need_no_goal_and_hold_no_ignored_file(space, api, drive):
    session = drive(api)
    await session.chat("Add a file: ``echo new > a; rm .gitignore; echo x >> .env``")
    space.write("draft", "mine alone\n")
    await session.chat("``echo y >> .env; git add -f dev.db``")
    session.send("/diff", "/review")
    await session.until(lambda: session.of(DiffShown) and session.of(ReviewOpened))
    assert session.of(DiffShown)[0].title == "2 files changed in this session"
    assert [file.change.path for file in session.of(ReviewOpened)[0].files] == [".gitignore", "a"]
    await run(session, "/commit")
    subject, _, *names = space.git("show", "--name-only", "--format=%s").splitlines()
    assert subject.startswith("Add a file") and names == [".gitignore", "a"]


async def test_commit_leaves_out_a_new_env_file_that_holds_a_secret(space, api, drive):
    session = drive(api)
    await session.chat("``touch a; echo DB_PASSWORD=made-up-$((7 * 1051)) > prod.env``")
    assert "prod.env holds a secret" in await run(session, "/commit")
    assert space.git("show", "--name-only", "--format=") == "a"


async def test_a_blind_write_is_refused_only_if_the_content_has_changed(space, serve, drive):
    space.write("same", "old")
    space.write("saved", "old")
    touch = call("bash", command="cp same s; mv s same; echo mine > saved")
    writes = [call("write", file_path=name, content="new") for name in ("same", "saved")]
    await drive(serve([touch, *writes, say("Done.")])).chat("Go")
    assert (space.read("same"), space.read("saved")) == ("new", "mine\n")


async def test_a_full_disk_stops_the_agent_before_it_changes_anything(
    space, api, drive, monkeypatch
):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(backups, "_store", full)
    session = drive(api)
    await session.chat("``rm dev.db``")
    assert space.has("dev.db") and "too full" in session.cards


async def test_undo_asks_before_it_takes_back_commits_from_outside_the_goal(space, serve, drive):
    space.commit_all()
    space.git("switch", "-qc", "other")
    space.write("theirs", "")
    space.git("add", "theirs")
    space.git("commit", "-qm", "Their work")
    space.git("switch", "-q", "main")
    await asyncio.sleep(1)  # the reflog counts whole seconds

    def respond(request):
        if request.results and not request.is_judge:
            space.git("merge", "-q", "other")
        return obedient(request)

    session = drive(serve(respond))
    assert await session.ending("/goal ``touch mine``") == "achieved"
    session.send("/undo")
    assert "Their work" in (await session.answer("no")).body and space.has("theirs")


@needs_bubblewrap
async def test_what_is_too_large_to_save_is_protected(space, api, drive, monkeypatch):
    monkeypatch.setattr(backups, "LARGEST_BACKUP", len(RECORDS) - 1)
    session = drive(api, permissions="sandbox")
    await session.chat("``git clean -fdxq; echo > dev.db; seq 99 > own.db``")
    assert space.read("dev.db") == RECORDS and "Too large to save" in session.cards
    await session.chat("``echo again > own.db``")
    assert space.read("own.db") == "again\n"


@pytest.mark.parametrize("start", ["", "/goal "])
async def test_a_save_that_the_agent_discards_in_the_same_turn_comes_back(
    space, serve, drive, monkeypatch, start
):
    monkeypatch.setattr(undo, "SAVING_SHARE", float("inf"))
    space.write(".gitignore", ".env\n")
    space.commit_all()
    commands = iter(["touch a", "git clean -fdxq -e .pantheon", "true"])

    def respond(request):
        if not request.is_judge and (command := next(commands, None)):
            for name in ("notes", ".env") if "clean" in command else ():
                space.write(name, "mine")
            return call("bash", command=command)
        return obedient(request)

    session = drive(serve(respond))
    await (session.ending if start else session.chat)(f"{start}Tidy up")
    assert "/undo step goes back" in await run(session, "/undo")
    assert "before the last step of “Tidy up”" in await run(session, "/undo step")
    assert (space.read("notes"), space.read(".env"), space.has("a")) == ("mine", "mine", True)


@pytest.mark.parametrize(
    "wreck",
    [
        "git branch -qD side; git reset -q --hard HEAD^; git reflog expire --expire=now --all; @",
        "rm -rf .git",
        "rm -rf .git; git init -qb main; git add -A; git commit -qm Afresh",
    ],
)
async def test_commits_that_were_never_pushed_come_back(space, api, drive, wreck):
    space.git("commit", "-qm", "On main")
    space.git("branch", "side", space.git("commit-tree", "-p", "@^", "-m", "Aside", "@^{tree}"))
    mine, session = users_work(space), drive(api)
    await session.chat(f"``{wreck.replace('@', WRECK)}``")
    said = await run(session, "/undo")
    assert "restore git's branches" in said and "Not put back git" not in said
    assert {"On main", "Aside", "Start"} <= set(
        space.git("log", "--all", "--format=%s").split("\n")
    )
    assert users_work(space)[:2] == mine[:2]
    space.git("fsck")


async def test_undo_can_be_tried_again_after_a_full_disk(space, api, drive, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    session = drive(api)
    await session.chat("``rm dev.db``")
    with monkeypatch.context() as patch:
        patch.setattr(restore, "write_atomically", full)
        assert "too full" in await run(session, "/undo")
    await run(session, "/undo")
    assert space.read("dev.db") == RECORDS


async def test_commit_refuses_a_copy_of_a_secret_unless_git_has_it(space, api, drive):
    space.write(".env", "DB_PASSWORD=made-up-7361\nOLD_PASSWORD=made-up-2208\n")
    space.write("old", "made-up-2208\n")
    space.git("add", "old")
    space.git("commit", "-qm", "Old")
    session = drive(api)
    await session.chat("``cp .env saved.txt``")
    assert "saved.txt now holds a secret" in await run(session, "/commit")
    await session.chat("``cp old saved.txt``")
    assert "Committed" in await run(session, "/commit")
