"""Uses the app as a user would, on a core that only records what it is sent."""

import asyncio
import time

from goaltui import protocol
from goaltui.goal.state import Goal, Spend
from goaltui.session.commands.table import TABLE
from goaltui.ui.input_box.widget import InputBox
from goaltui.ui.terminal.decoder import InputDecoder

ENTER, NEW_LINE, TAB, BACKSPACE, ESCAPE = "\r", "\n", "\t", "\x7f", "\x1b[27u"
UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
PAGE_UP, PAGE_DOWN, ALT_DOWN, F1, END = "\x1b[5~", "\x1b[6~", "\x1b[1;3B", "\x1bOP", "\x1b[F"

GOAL = Goal("g1", "Fix the parser", spent=Spend(3, 0.42, 75), total=Spend(3, 0.42, 75))
COMMANDS = tuple(row.help for row in TABLE)


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def decoded(keys):
    decoder = InputDecoder()
    return [*decoder.feed(keys.encode()), *decoder.flush()]


async def eventually(condition, describe=str):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, f"it never happened:\n{describe()}"
        await asyncio.sleep(0.01)


class FakeCore:
    def __init__(self):
        self.sent = []
        self.emit = None
        self.left = False
        self.closed = asyncio.Event()

    def send(self, command):
        self.sent.append(command)
        if command == protocol.Close():
            self.closed.set()

    async def run(self, emit):
        self.emit = emit
        emit(protocol.SessionOpened("s1", ()))
        emit(protocol.CommandsListed(COMMANDS))
        try:
            await self.closed.wait()
        finally:
            self.left = True


class User:
    def __init__(self, pilot, core):
        self.pilot, self.app, self.core, self.sent = pilot, pilot.app, core, core.sent
        self.written = []  # escape sequences other than frames
        self.app._driver.write = self.written.append

    @property
    def rows(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.rows)

    @property
    def footer(self):
        return "\n".join(self.rows[-3:])

    @property
    def typed(self):
        return self.app.query_one(InputBox).text

    def emit(self, *events):
        with self.app._context():
            for event in events:
                self.core.emit(event)

    def status(self, **fields):
        self.emit(protocol.StatusChanged(**fields))

    async def type(self, *keys):
        """All in one burst, as a terminal would deliver them."""
        for event in decoded("".join(keys)):
            self.app.post_message(event)
        handled = asyncio.Event()
        if self.app.call_later(handled.set):
            await handled.wait()

    async def see(self, *texts):
        await eventually(lambda: all(text in self.text for text in texts), lambda: self.text)

    async def lose(self, text):
        await eventually(lambda: text not in self.text, lambda: self.text)
