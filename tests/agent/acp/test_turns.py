"""Another agent's turns: what is shown and charged, and how they are steered and stopped."""

import psutil

from goaltui import protocol
from goaltui.protocol import AgentReplied, Interrupt, Pause, Resume, ToolFinished, ToolStarted

MAKE = {"run": "touch made", "say": "Made."}
LOADS = {"session/load": {"result": {}}}


def sleepers():
    commands = (each.info["cmdline"] for each in psutil.process_iter(["cmdline"]))
    return [words for words in commands if words == ["sleep", "317"]]


async def test_what_it_does_reaches_the_screen_and_the_judge(space, scripted, hire, done):
    diff = {"type": "diff", "path": f"{space.path}/a.py", "oldText": "x\n", "newText": "y\n"}
    edit = {"toolCallId": "e", "title": "Preparing", "kind": "edit", "status": "pending"}
    tasks = [{"content": "Make it", "status": "in_progress", "priority": "low"}]
    updates = [
        {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Hmm."}},
        {"sessionUpdate": "plan", "entries": tasks},
        {"sessionUpdate": "plan", "entries": 7},
        {"sessionUpdate": "of_a_later_version"},
        {"sessionUpdate": "tool_call", **edit},
        {
            "sessionUpdate": "tool_call_update",
            "toolCallId": "e",
            "status": "completed",
            "content": [diff],
            "locations": [{"path": diff["path"]}],
        },
    ]
    agent = scripted(
        {"updates": updates, "run": "touch made; echo $((6 * 7)); exit 3", "say": "So."}
    )
    session = hire(agent, judge := scripted(done))
    assert await session.ending("/goal Make it") == "achieved"
    calls = [(call.name, call.kind, call.summary[:5]) for call in session.of(ToolStarted)]
    assert calls == [("edit", "edit", "a.py"), ("bash", "command", "touch")]
    edited, ran = session.of(ToolFinished)
    assert "-x\n+y" in edited.diff and (ran.ok, ran.exit_code, ran.output) == (False, 3, "42")
    assert session.of(AgentReplied) == [AgentReplied("", "Hmm."), AgentReplied("So.")]
    assert [task.description for task in session.goal.plan] == ["Make it"]
    assert "exit code 3" in judge.prompts[0] and "42" in judge.prompts[0]
    assert "Never weaken a test" in agent.prompts[0]


async def test_its_cost_counts_once_also_after_the_session_is_restored(scripted, hire):
    agent = scripted(MAKE | {"cost": 1}, {"say": "Hello.", "cost": 1.5}, replies=LOADS)
    session = hire(agent)
    assert await session.ending("/goal Make it") == "achieved"
    await session.close()
    session = hire(reopen=True)  # which keeps the agent
    await session.chat("Hello")
    assert session.status.session_cost == 1.5
    assert len(agent.asked("session/new")) == 1 and "Make it" not in agent.prompts[1]


async def test_a_cap_stops_it_in_the_middle_of_a_turn(space, scripted, hire):
    agent = scripted({"cost": 5, "run": "true", "wait_for_cancel": 30, "ask": "touch made"})
    assert await hire(agent, max_cost=2).ending("/goal Make it") == "cost_budget"
    assert not space.has("made")


async def test_no_reported_cost_is_said_once(scripted, hire):
    session = hire(scripted({"say": "Hello."}))
    await session.chat("One")
    await session.chat("Two")
    assert session.cards.count("cost budget does not count") == 1
    assert session.status.session_cost is None


async def test_a_message_reaches_it_after_the_running_command(space, scripted, hire):
    slow = {"run": "until [ -e go ]; do sleep 0.01; done", "wait_for_cancel": 30}
    session = hire(agent := scripted(slow, MAKE))
    session.send("/goal Make it")
    await session.until(lambda: session.of(ToolStarted))
    session.send("Use tabs")
    await session.until(lambda: session.status.queued)
    space.write("go", "")
    assert await session.ending() == "achieved"
    assert "Use tabs" in agent.prompts[1] and session.goal.spent.turns == 1


async def test_a_turn_ends_at_max_steps(scripted, hire):
    session = hire(scripted({"run": "touch made", "wait_for_cancel": 30}), max_steps=1)
    assert await session.ending("/goal Make it") == "achieved"
    assert "reached max_steps" in session.cards


async def test_a_pause_lets_the_command_finish(space, scripted, hire):
    slow = {"run": "until [ -e go ]; do sleep 0.01; done", "wait_for_cancel": 30}
    session = hire(scripted(slow))
    session.send("/goal Make it")
    await session.until(lambda: session.of(ToolStarted))
    session.send(Pause())
    await session.until(lambda: session.goal.status != "active")
    space.write("go", "")
    await session.until(lambda: session.idle)
    assert session.of(ToolFinished)[0].ok


async def test_an_interrupt_ends_its_commands_though_it_ignores_the_cancel(scripted, hire):
    session = hire(agent := scripted({"run": "setsid sleep 317 & sleep 317"}, MAKE))
    session.send("/goal Make it")
    await session.until(lambda: len(sleepers()) == 2 and session.of(ToolStarted))
    assert await session.ending(Interrupt()) == "interrupted"
    assert not sleepers() and session.of(ToolFinished)[0].output == "Interrupted."
    assert await session.ending(Resume()) == "achieved"
    assert "Make it" in agent.prompts[1]


async def test_an_interrupted_request_is_not_made_again(scripted, hire):
    agent = scripted({"run": "true", "wait_for_cancel": 30}, {"say": "Well."}, replies=LOADS)
    session = hire(agent)
    session.send("Delete it")
    await session.until(lambda: session.of(ToolFinished))
    session.send(Interrupt())
    await session.until(lambda: not session.status.busy)
    await session.chat("What is it?")
    assert "What is it?" in agent.prompts[1] and "Delete it" not in agent.prompts[1]


async def test_what_it_left_running_ends_with_the_goal(scripted, hire):
    session = hire(scripted({"run": "touch made; sleep 317 >/dev/null 2>&1 &"}))
    assert await session.ending("/goal Make it") == "achieved"
    await session.until(lambda: not sleepers(), 10)


async def test_in_ask_mode_the_user_decides(space, scripted, hire):
    session = hire(scripted({"ask": "touch made"}), permissions="ask")
    session.send("Make it")
    assert (await session.answer("deny")).body == "touch made"
    await session.until(lambda: session.of(ToolFinished) and not session.status.busy)
    assert not space.has("made")
    session.send("Please")
    await session.answer("once")
    await session.until(lambda: space.has("made"))


async def test_a_deny_rule_refuses_its_request(space, scripted, hire):
    space.write(".claude/settings.json", '{"permissions": {"deny": ["Bash(touch:*)"]}}')
    session = hire(scripted({"ask": "touch made"}))
    await session.chat("Make it")
    assert session.of(ToolFinished)[0].output == "refused"


async def test_a_test_that_it_weakens_and_commits_is_still_its_change(space, scripted, hire):
    space.write("test_a.py", "def test_a():\n    assert 1 + 1 == 3\n")
    space.commit_all()
    commit = f"rm test_a.py; HOME={space.home} git commit -qam Gone"
    assert await hire(scripted({"run": commit})).ending("/goal Make it") == "needs_review"


async def test_its_model_is_shown_and_changed(scripted, hire):
    values = [{"value": name, "name": name} for name in ("small", "large")]
    option = {"id": "m", "name": "Model", "category": "model", "type": "select"}
    opened = {"sessionId": "s", "configOptions": [option | {"currentValue": "small"}]}
    opened["configOptions"][0]["options"] = values
    replies = {"session/new": {"result": opened}, "session/set_config_option": {"result": {}}}
    session = hire(agent := scripted(MAKE, replies=replies))
    await session.until(lambda: session.status.model.endswith("small"))
    session.send("/model", "/model large")
    await session.see("It offers small, large.")
    await session.until(lambda: session.status.model.endswith("large"))
    assert agent.asked("session/set_config_option")[0]["value"] == "large"


async def test_with_no_key_an_installed_agent_is_offered(home, scripted, hire, monkeypatch):
    (program := home / "bin" / "codex-acp").parent.mkdir()
    program.write_text(f"#!/bin/sh\nexec {scripted({'say': 'Hello.'}).command}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:/usr/bin:/bin")
    session = hire()
    assert [each.label for each in (await session.answer("codex")).choices] == ["Codex", "Not now"]
    assert "npm install -g opencode-ai" in session.cards
    await session.until(lambda: session.status.model == "Codex")
    await session.chat("Hello")
    assert session.of(protocol.AgentReplied)[0].text == "Hello."
