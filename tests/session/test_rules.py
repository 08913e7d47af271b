"""What the user has denied reaches no model, whichever way the agent goes."""

import json

import pytest

from tests.support.shells import NO_SANDBOX
from tests.support.strict_api import call, say, verdict

DONE = say("Done.")
SETTINGS = ".claude/settings.json"
needs_sandbox = pytest.mark.skipif(bool(NO_SANDBOX), reason="needs bubblewrap")


def deny(space, *rules, **more):
    space.write(SETTINGS, json.dumps({"permissions": {"deny": rules}, **more}))


def bash(command):
    return call("bash", command=command)


@needs_sandbox
async def test_commands_neither_see_nor_change_nor_commit_what_is_denied(space, serve, drive):
    deny(space, "Read(./private/**)", "Read(*.key)", "Edit(/docs/**)")
    for name in ("private/pay roll.csv", "docs/a.md", "b.txt"):
        space.write(name, "clerk,51000\n" if "pay" in name else "old\n")
    space.commit_all()
    space.write("a/new.key", "51000")
    looks = "grep -r clerk .; git diff; git log -p; git grep clerk; find . -name '*.key' | xargs od"
    changes = f"for f in docs/a.md {SETTINGS} b.txt; do echo new > $f; done; mv .claude gone"
    commit = "git -c user.name=A -c user.email=a@b commit -qam Work"
    api = serve([bash(looks), bash(changes), bash(commit), DONE])
    await drive(api, permissions="sandbox").chat("Go")
    assert "51000" not in api.agent[-1].text and "+old" in api.agent[-1].text
    assert space.git("show", "--format=", "--name-only") == "b.txt"
    assert space.read("docs/a.md") == "old\n" and "private" in space.read(SETTINGS)


@needs_sandbox
async def test_a_denied_file_that_appears_later_is_hidden_too(space, serve, drive):
    deny(space, "Read(*.key)")
    api = serve([bash("true"), DONE, bash("grep -r 510 ."), DONE])
    session = drive(api, permissions="sandbox")
    await session.chat("Go")
    space.write("a.key", "51000")
    await session.chat("Again")
    assert "51000" not in api.agent[-1].text


async def test_the_judge_sees_no_denied_file(space, serve, drive):
    deny(space, "Read(pay.csv)")
    space.write("pay.csv", "clerk,51000\n")
    space.commit_all()
    judge = [call("read", file_path="pay.csv", **more) for more in ({}, {"original": True})]
    api = serve([bash("f=pay; echo x >> $f.csv"), DONE], [*judge, verdict("done")])
    await drive(api).ending("/goal Extend pay.csv")
    assert space.read("pay.csv").endswith("x\n") and len(api.judge) == 3
    assert not any("51000" in request.text for request in api.requests)


async def test_rules_hold_with_full_permissions_and_after_their_file_is_gone(space, serve, drive):
    deny(space, "Bash(touch:*)", "WebFetch(domain:localhost)")
    fetch = call("web_fetch", url="http://localhost:1/")
    api = serve([bash("d=.claude; rm -r $d"), bash("touch a"), fetch, DONE])
    await drive(api, allowed_hosts=("localhost",)).chat("Go")
    assert not space.has(".claude") and not space.has("a")
    assert "Bash(touch:*)" in api.agent[2].latest and "domain:localhost" in api.agent[3].latest


async def test_the_start_screen_names_what_is_not_applied(space, serve, drive):
    deny(space, "Read(.env)", hooks={"Stop": [{"hooks": [{"command": "lint.sh"}]}]})
    session = drive(serve([]))
    for text in ("Deny rules: Read(.env)", "hook Stop: lint.sh", "no sandbox here hides"):
        await session.see(text)


async def test_no_request_is_made_while_the_rules_cannot_be_read(space, serve, drive):
    space.write(SETTINGS, '{"permissions": {"deny": ["Read(.env)"')
    api = serve([DONE])
    session = drive(api)
    assert await session.ending("/goal Answer") == "agent_error"
    assert SETTINGS in session.goal.detail and not api.requests
