"""A queue that the last release stored, with its worktree, opens and goes on."""

import subprocess
from pathlib import Path

import pytest

from goaltui.backlog.api import Backlog
from goaltui.util.paths import workspace_state
from tests.backlog.user import User, obedient

ARCHIVE = Path(__file__).parents[1] / "fixtures/queue-format-1.tar.gz"
MADE_IN = Path("/tmp/gt-release")


def unpack(root):
    """Moves it from where it was made: the folders of state are named after paths."""

    def names(top):
        project = workspace_state(top / "my project").name
        worktrees = top / "home/.local/share/goaltui/worktrees" / project
        return [project, *(workspace_state(worktrees / n / "my project").name for n in "1234")]

    subprocess.run(["tar", "-xzf", ARCHIVE, "-C", root], check=True)
    renamed = dict(zip(names(MADE_IN), names(root), strict=True))
    for old, new in renamed.items():
        for folder in list(root.rglob(old)):
            folder.rename(folder.with_name(new))
    for file in (file for file in root.rglob("*") if file.is_file()):
        if bytes(MADE_IN) in (data := file.read_bytes()):
            for old, new in {str(MADE_IN): str(root), **renamed}.items():
                data = data.replace(old.encode(), new.encode())
            file.write_bytes(data)


@pytest.mark.slow
def test_a_stored_queue_goes_on(space, serve, monkeypatch):
    unpack(space.root)
    user = User(space, serve(obedient))
    statuses = ["merged", "achieved", "achieved", "paused", "queued"]
    assert [status for status, _ in user.states()] == statuses
    monkeypatch.setenv("HOME", str(space.home))
    assert [row.proved for row in Backlog(space.path).rows()] == [False, False, True, False, False]
    sessions = [goal["session"] for goal in user.goals()]

    user.queue("resume", "2", "«echo both > shared.txt»")
    user.queue("resume", "4", "UNSTUCK «echo more >> half; git add -f .env»")
    user.run()
    assert user.queue("merge", "--all").code == 0
    assert [goal["session"] for goal in user.goals()][:4] == sessions[:4]
    assert space.git("ls-files").split() == ["b", "c", "e", "half", "shared.txt"]
    assert (space.read("shared.txt"), space.read("half")) == ("both\n", "STUCK\nmore\n")
    # The move changed the paths in the stored prompts, to which their thinking was bound.
    assert all("bound to a different conversation" in each for each in user.api.violations)
    user.api.violations.clear()
