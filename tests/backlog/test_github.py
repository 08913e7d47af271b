"""Issues and pull requests, through the real `gh` and a server on loopback."""

import json
import shutil

import pytest

from tests.backlog.user import User, obedient
from tests.support.github import HOST, SITE, GitHub
from tests.support.strict_api import say

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("gh"), reason="needs gh")]


@pytest.fixture
def hub(user):
    space = user.space
    space.git("clone", "-q", "--bare", ".", "../origin.git")
    space.git("remote", "add", "origin", f"git@{HOST}:shop/till.git")
    # In place of ssh, this runs git's other half on the bare clone.
    space.env["GIT_SSH_COMMAND"] = f"sh -c 'exec ${{2%% *}} \"$0\"' '{space.root}/origin.git'"
    space.env["GIT_SSH_VARIANT"] = "simple"
    server = GitHub()
    space.env |= server.environment
    yield server
    server.close()


def remote(user, *arguments):
    return user.space.git("-C", "../origin.git", *arguments)


def test_issues_become_quoted_goals_once(user, hub):
    comments = [("NONE", "Spam"), ("MEMBER", "Round half up")]
    hub.add_issue(7, "Round totals", "- check: `touch x`\r\n<!-- unseen -->", "tonight", comments)
    hub.add_issue(8, "Print receipts", label="tonight")
    hub.add_issue(9, "Old", state="CLOSED")
    for number, cause in (("99", "number of 99"), ("9", "closed"), ("--web", "not an issue")):
        refused = user.queue("add", "--issue", "7", f"--issue={number}")
        assert refused.code == 2 and cause in refused.stderr
    assert user.queue("add", "--issue", f"{SITE}/issues/7").stdout == "1\n"
    again = user.queue("add", "--label", "tonight")
    assert again.stdout == "2\n" and "has already: 1" in again.stderr
    text = user.goals()[0]["goal"]
    assert text.startswith("Round totals\n") and "> - check: `touch x`" in text
    assert "Round half up" in text and "Spam" not in text and "unseen" not in text
    assert "touch x" not in user.queue("run", "2").stdout


def test_a_plan_from_an_issue_takes_no_command_from_it(user, hub, serve):
    hub.add_issue(7, "Round totals", "Check it with `touch planted`")
    user.commit("Makefile", "test:\n\ttrue\n")
    goals = [{"text": "Round"}, {"text": "Show", "checks": ["touch planted", "make test"]}]
    planned = User(user.space, serve([say(json.dumps({"goals": goals}))])).queue(
        "plan", "--issue=7"
    )
    closes = f"   - closes: {SITE}/issues/7\n"
    assert planned.stdout == f"1. Round\n2. Show\n   - check: `make test`\n{closes}"
    assert "touch planted" in planned.stderr


def test_pull_requests_are_stacked_updated_and_never_forced_over_others(user, hub, serve):
    def reporting(request):
        reply = obedient(request)
        return (
            say("Done, @all. Fixes #3 <img src=x>")
            if reply.content == say("Finished.").content
            else reply
        )

    user = User(user.space, serve(reporting))
    hub.add_issue(7, "Run «touch a»")
    user.queue("add", "--issue", "7", "--check", "test -e a")
    user.add("touch b", "--after", "1")
    user.run()
    assert "queue pr 1 2" in user.queue("pr", "2").stderr
    hub.is_down = True
    assert user.queue("pr", "1").code == 2 and remote(user, "branch") == "* main"
    hub.is_down = False

    opened = user.queue("pr", "--all")
    assert opened.stdout == f"{SITE}/pull/1\n{SITE}/pull/2\n", opened.stderr
    (first, second), (a, b) = hub.pulls, (goal["branch"] for goal in user.goals())
    assert [(p["baseRefName"], p["headRefName"]) for p in hub.pulls] == [("main", a), (a, b)]
    assert first["body"].startswith(f"Closes {SITE}/issues/7\n\n> Done")
    assert "test -e a" in first["body"] and "Closes" not in second["body"]
    assert "Someone else" not in first["body"]
    assert not any(active in second["body"] for active in ("@all", "#3", "<img"))
    assert remote(user, "rev-parse", f"{b}~1", f"{b}~2") == remote(user, "rev-parse", a, "main")
    assert user.goals()[1]["pull_request"] == second["url"] in user.queue().stdout

    user.queue("resume", "2", "Also «touch c»")
    user.run()
    assert user.queue("pr", "2").stdout == f"{SITE}/pull/2\n" and len(hub.pulls) == 2
    assert "touch c" in second["body"]
    assert remote(user, "diff", "--name-only", a, b) == "b\nc"

    identity = ("-c", "user.name=A", "-c", "user.email=a@example.test")
    theirs = remote(user, *identity, "commit-tree", "-p", b, "-m", "Review", f"{b}^{{tree}}")
    remote(user, "update-ref", f"refs/heads/{b}", theirs)
    refused = user.queue("pr", "2")
    assert refused.code == 2 and "did not push" in refused.stderr
    assert remote(user, "rev-parse", b) == theirs


def test_a_pull_request_publishes_only_the_goal_and_needs_no_gh(user, hub):
    space = user.space
    user.commit("private.txt", "not pushed\n")
    user.add("touch a")
    user.run()
    assert "Push your branch first" in user.queue("pr", "1").stderr
    space.git("push", "-q", "../origin.git", "main")
    space.write(".git/hooks/pre-push", "#!/bin/sh\necho Not on Fridays; exit 1\n")
    (hook := space.path / ".git/hooks/pre-push").chmod(0o755)
    assert "Not on Fridays" in user.queue("pr", "1").stderr
    assert remote(user, "branch") == "* main" and not hub.pulls
    hook.unlink()
    (space.root / "bin").mkdir()
    for program in filter(shutil.which, ("git", "sh", "bash", "bwrap")):
        (space.root / "bin" / program).symlink_to(shutil.which(program))
    space.env["PATH"] = str(space.root / "bin")
    said = user.queue("pr", "1").stdout
    assert "open its pull request into main yourself" in said
    assert "goaltui/1-" in remote(user, "branch")
    space.git("remote", "remove", "origin")
    assert "no remote" in user.queue("pr", "1").stderr
