"""Detaching and attaching, in a real terminal."""

import os
import signal

import psutil
import pytest

from tests.support.harness import Screen, finish, until


def working(user):
    """Opens the app on a goal that waits until `go` exists."""
    command = f"until [ -e '{user.space.root}/go' ]; do sleep 0.05; done"
    screen = Screen(user.space, user.api.url, "--goal", f"Run «{command}»")
    until(lambda: user.space.processes("sleep"), "the command")
    return screen


def detach(screen):
    screen.send("/detach")
    until(lambda: screen.tmux("display", "-p", "#{pane_dead}") == "1\n", "the prompt")


def only_tmux_is_left(space):
    return set(space.processes()) <= set(space.processes("tmux: server"))


def test_a_detached_goal_outlives_its_terminal_and_can_be_attached(user):
    space = user.space
    screen = working(user)
    detach(screen)
    screen.tmux("kill-server")
    screen = Screen(space, user.api.url, "attach")
    screen.see("Pursuing goal", footer=True)
    detach(screen)
    (space.root / "go").touch()
    until(lambda: only_tmux_is_left(space), "the session to end")
    assert len(user.api.agent) == 2 and not user.api.agent[1].results[0]["is_error"]
    assert "achieved" in finish(space.start(user.api.url, "sessions")).stdout
    Screen(space, user.api.url, "attach").see("Nothing is running")


def test_the_terminal_is_told_when_the_work_is_done(user):
    space = user.space
    space.program = ["sh", "-c", '"$@"; echo "prompt $?"; cat', "sh", *space.program]
    screen = working(user)
    screen.send("/detach")
    screen.see("prompt 0")
    screen.tmux("pipe-pane", f"cat > '{space.root}/output'")
    (space.root / "go").touch()
    output = space.root / "output"
    until(lambda: output.exists() and b"]9;goaltui: achieved" in output.read_bytes(), "the notice")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_session_that_has_not_detached(user, number):
    user.space.program = ["sh", "-c", '"$@"; echo "exit $?"', "sh", *user.space.program]
    screen = working(user)
    psutil.Process(screen.pid).children()[0].send_signal(number)
    until(lambda: only_tmux_is_left(user.space), "every process to end")
    assert f"exit {128 + number}" in screen.tmux("capture-pane", "-p", "-S", "-")


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_shell_sees_the_app_stop_and_continue(user, kill):
    space = user.space
    space.program = ["bash", "-mc", '"$@"; echo stopped; read; fg', "bash", *space.program]
    screen = working(user)
    [parent] = psutil.Process(screen.pid).children()
    [app] = parent.children()
    kill(parent.pid, signal.SIGTSTP)
    screen.see("stopped")
    assert app.status() == psutil.STATUS_STOPPED
    screen.press("C-j")
    screen.see("Pursuing goal", footer=True)
    screen.send("/subgoal keys still work")
    screen.see(r"1\. keys still work")


def test_a_queued_goal_can_be_watched_and_steered(user):
    space = user.space
    goal = user.add(f"until [ -e '{space.root}/go' ]; do sleep 0.05; done")
    runner = user.start("run")
    until(lambda: space.processes("sleep"), "the command")
    screen = Screen(space, user.api.url, "attach", goal)
    screen.see("Pursuing goal", footer=True)
    screen.press("Escape")
    screen.see("Paused")
    screen.send("/subgoal use tabs")
    screen.see("use tabs")
    (space.root / "go").touch()
    screen.press("C-r")
    screen.see("Goal achieved", footer=True)
    assert finish(runner).code == 0 and "use tabs" in user.api.judge[0].text
    transcript = user.queue("show", goal, "--transcript").stdout
    assert "Paused: interrupted" in transcript and "Finished." in transcript


def test_attach_names_an_id_that_is_unknown_or_not_running(user):
    user.add("true")
    for wanted, cause in (("7", "'7' is not the id"), ("1", "is queued, not running")):
        outcome = finish(user.space.start(user.api.url, "attach", wanted))
        assert outcome.code == 2 and cause in outcome.stderr


def test_a_question_that_is_open_at_a_detach_gets_its_safe_answer(user):
    space = user.space
    space.env["GOALTUI_PERMISSIONS"] = "ask"
    screen = Screen(space, user.api.url, "--goal", "Run «touch made»")
    screen.see("(?i)waiting for you")
    screen.press("C-q")
    screen.see(r"(?s)Detach:.*Press a letter")
    screen.press("d")
    until(lambda: only_tmux_is_left(space), "the session to end")
    assert "will be refused" in screen.tmux("capture-pane", "-pJ", "-S", "-")
    assert user.api.agent[1].results[0]["is_error"] and not space.has("made")
