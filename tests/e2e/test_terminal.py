"""The whole program in a real terminal: tmux for what is seen, a bare pty for what is sent."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests.support.harness import Screen, until
from tests.support.strict_api import call, say

ACTIVE, PAUSED, ACHIEVED = "● Pursuing goal", "⏸.{1,2}Goal paused", "✓ Goal achieved"
ENDLESS = say("Working on it. " * 2000, delay=0.05)
FAULTY_CORE = """
import os, pathlib, sys
from goaltui.config import Settings
from goaltui.ui.launch import run_app

class Core:
    def send(self, command): pass
    async def run(self, emit):
        key = "-".join(("made", "up", "secret"))
        raise RuntimeError("it broke on " + os.environ["ANTHROPIC_API_KEY"])

sys.exit(run_app(Core(), pathlib.Path.cwd(), Settings()))
"""


class Pty:
    def __init__(self, space, url, *arguments, typed=b""):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
        self.modes = termios.tcgetattr(self.slave)
        self.output = b""
        os.write(self.master, typed)
        self.process = subprocess.Popen(
            [*space.program, *arguments],
            cwd=space.path,
            env=space.env | {"ANTHROPIC_BASE_URL": url},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
        )

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536)
        return self.output.decode(errors="replace")

    def see(self, text):
        until(lambda: text in self.read(), repr(text))

    def ending(self):
        until(lambda: (self.read(), self.process.poll())[1] is not None, "the exit")
        return self.process.returncode

    def assert_restored(self):
        output = self.read()
        assert termios.tcgetattr(self.slave) == self.modes
        for mode in ("1049", "2004", "1003"):  # other screen, marked pastes, mouse
            assert output.rindex(f"\x1b[?{mode}l") > output.rindex(f"\x1b[?{mode}h")
        assert output.rindex("\x1b[?25h") > output.rindex("\x1b[?25l")
        assert output.rindex("\x1b[23;0t") > output.rindex("\x1b]2;")


@pytest.fixture
def in_pty(space):
    opened = []

    def start(url, *arguments, **options):
        opened.append(Pty(space, url, *arguments, **options))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.process.kill()
        terminal.process.wait()
        for descriptor in (terminal.master, terminal.slave):
            with suppress(TypeError):  # None, once the test has closed it
                os.close(descriptor)


@pytest.mark.parametrize(
    ("size", "key"), [("120x40", "C-c"), ("80x24", "Escape"), ("40x10", "C-c")]
)
def test_pursue_interrupt_resume_achieve(space, serve, size, key):
    api = serve([ENDLESS, say("Finished.")])
    screen = Screen(space, api.url, size=size)
    screen.see("Ready", footer=True)
    screen.press("-l", "/goal stop [/x] failing\r")
    screen.see(ACTIVE, footer=True)
    screen.see("Working on it")
    screen.press(key)
    screen.see(PAUSED, footer=True)
    until(lambda: api.agent[0].hung_up, "the stream to close")
    screen.press("C-r")
    screen.see(ACHIEVED, footer=True)
    assert screen.tmux("display", "-p", "#{pane_title}") == f"{ACHIEVED} · stop [/x] failing\n"


def test_a_burst_with_a_paste_is_one_message_in_order(space, serve):
    api = serve([say("Noted.")])
    screen = Screen(space, api.url)
    screen.see("Ready", footer=True)
    lines = "\n".join(f"line {number}" for number in range(40))
    screen.press("-l", "abc\x7f\x7f\x7fXYZ-")
    screen.tmux("set-buffer", lines, ";", "paste-buffer", "-p", ";", "send-keys", "!", "Enter")
    screen.see("Noted")
    assert len(api.agent) == 1
    assert f"XYZ-{lines}!" in api.agent[0].latest


def test_a_paste_without_brackets_is_one_draft(space, serve):
    api = serve([say("Noted.")])
    screen = Screen(space, api.url)
    screen.see("Ready", footer=True)
    lines = "\n".join(f"line {number}" for number in range(40))
    screen.tmux("set-buffer", lines + "\n", ";", "paste-buffer")
    screen.see(r"\[Paste #1: 40 lines\]")
    screen.press("Enter")
    screen.see("Noted")
    assert [lines in request.latest for request in api.agent] == [True]


def test_a_permission_is_asked_for_and_given(space, serve):
    api = serve([call("bash", command="touch made"), say("Made it.")])
    screen = Screen(space, api.url, "--permissions", "ask", size="80x24")
    screen.see("Ready", footer=True)
    screen.press("-l", "make it\r")
    screen.see("Press a letter")
    screen.see("touch made  needs permission")
    screen.press("-l", "actually, wait\r")
    screen.see("queued: actually, wait")
    screen.see("Press a letter")
    assert not space.has("made")
    screen.press("y")
    screen.see("Made it")
    assert space.has("made")


def test_copying_works_under_default_tmux(space, serve):
    screen = Screen(space, serve([say("Voilà.")]).url)
    screen.see("Ready", footer=True)
    screen.press("-l", "hello\r")
    screen.see(r"(?s)Voilà.*Ready")
    screen.press("-l", "/copy\r")
    screen.see("Copied 6 characters")
    assert screen.tmux("show-buffer") == "Voilà."


def test_a_queued_goal_is_watched_reviewed_and_merged(space, serve):
    space.commit_all()
    wait = f"until [ -e '{space.root}/go' ]; do sleep 0.1; done; echo hello > made.txt"
    screen = Screen(space, serve([call("bash", command=wait), say("Made it.")]).url, size="80x24")
    screen.see("Ready", footer=True)
    screen.press("-l", "/queue Make a file\r/queue\r")
    screen.see(r"● 1 +Make a file +Bash until")
    screen.press("Enter")
    screen.see(r"(?s)○ bash until.*running….*" + ACTIVE)
    screen.press("Escape")
    (space.root / "go").touch()
    screen.see("Not proved: no check")
    screen.press("Enter")
    screen.see("Review goal 1")
    screen.press("End")
    screen.see(r"1 \+ hello")
    screen.press("m")
    screen.see("Merged goal 1")
    assert space.read("made.txt") == "hello\n"


def test_keys_typed_before_the_first_frame_count(serve, in_pty):
    api = serve([say("Noted.")])
    in_pty(api.url, typed=b"typed early\r").see("Noted.")
    assert "typed early" in api.agent[0].latest


@pytest.mark.parametrize(
    ("ending", "code"),
    [(None, 0), (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)],
)
def test_every_ending_restores_the_terminal(space, serve, in_pty, ending, code):
    terminal = in_pty(serve([call("bash", command="sleep 300")]).url, "--goal", "Wait")
    until(lambda: terminal.read() and space.processes("sleep"), "the command to start")
    if ending:
        terminal.process.send_signal(ending)
    else:
        os.write(terminal.master, b"\x11\x11")  # the first Ctrl+Q offers to detach
    assert terminal.ending() == code
    terminal.assert_restored()
    assert re.search(r"goaltui --resume \S+\s*\Z", terminal.read())
    until(lambda: not space.processes(), "every process to end")


def test_it_ends_when_its_terminal_does(space, serve, in_pty):
    terminal = in_pty(serve([ENDLESS]).url, "--goal", "Talk")
    terminal.see("Working on it")
    os.close(terminal.master)
    terminal.master = None
    assert terminal.process.wait(30) == 129


@pytest.mark.slow
def test_the_goal_goes_on_while_the_terminal_takes_no_output(serve, in_pty):
    steps = [call("bash", command=f"seq {n}00 {n}50; sleep 0.05") for n in range(1, 60)]
    api = serve([*steps, say("Finished.")])
    terminal = in_pty(api.url, "--goal", "Count")
    until(lambda: api.judge, "the judge", 90)
    terminal.see(f"m{ACHIEVED}")


def test_an_internal_error_is_reported_without_locals(space, serve, in_pty):
    space.program = [sys.executable, "-c", FAULTY_CORE]
    terminal = in_pty(serve([say("Unused.")]).url)
    assert terminal.ending() == 1
    assert "RuntimeError: it broke" in terminal.read()
    assert "made-up-secret" not in terminal.read()
    assert space.env["ANTHROPIC_API_KEY"] not in terminal.read()
    assert termios.tcgetattr(terminal.slave) == terminal.modes


def test_no_color_sends_no_colour(space, serve, in_pty):
    space.env["NO_COLOR"] = "1"
    terminal = in_pty(serve([say("```python\nx = 1\n```")]).url, "--goal", "Show")
    terminal.see(f"m{ACHIEVED}")
    assert not re.search(r"\x1b\[(\d+;)*[34]8;[25];", terminal.read())


def test_without_a_terminal_it_says_what_to_use(space, serve):
    process = space.start(serve([say("Unused.")]).url)
    _, error = process.communicate(timeout=60)
    assert process.returncode == 2
    assert "goaltui run" in error
