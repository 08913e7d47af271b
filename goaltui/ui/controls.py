"""What the keys do, and the commands that the screen carries out itself.

No widget ever has Textual's focus. Every key and paste passes through `Controls.take` and has had
its whole effect before the next is looked at, so no burst can be reordered.
"""

import asyncio
import time
from typing import TYPE_CHECKING

from textual.events import Key, Paste

from goaltui import protocol
from goaltui.session import slash
from goaltui.ui import theme
from goaltui.ui.painted import PAGE_KEYS
from goaltui.ui.terminal import clipboard
from goaltui.util.text import count, printable

if TYPE_CHECKING:
    from goaltui.ui.app import GoalApp

QUIT_SECONDS = 2.0  # for the second Ctrl+C


class Controls:
    def __init__(self, app: "GoalApp") -> None:
        self._app = app
        self._link = app.link
        self._quit_until = 0.0

    def take(self, event: Key | Paste) -> None:
        app, key = self._app, event.key if isinstance(event, Key) else "paste"
        if self._control(key) or app.stage.take(event) or self._navigate(key):
            return
        app.prompt.take(event)
        app.stage.note_typing()
        self._quit_until = 0.0

    def send(self, command: protocol.Submit | protocol.Recall) -> None:
        words = slash.split(command.text) if isinstance(command, protocol.Submit) else None
        one_line = isinstance(command, protocol.Submit) and "\n" not in command.text
        if words and one_line and (known := slash.find(words[0])) and known.on_screen:
            self._carry_out(known.name, words[1].lower())
        else:
            self._link.send(command)
            self._show_newest()

    def complain(self, text: str) -> None:
        self._app.transcript.show(protocol.Noticed(text, "error"))
        self._show_newest()

    def copy_selection(self) -> bool:
        """False if nothing is selected."""
        if selection := self._app.screen.get_selected_text():
            self._copy(selection)
        return bool(selection)

    def _show_newest(self) -> None:
        if self._app.sidebar.covering:
            self._app.sidebar.toggle()
        self._app.transcript.follow()

    def _control(self, key: str) -> bool:
        """The keys that work whatever is open."""
        app = self._app
        match key:
            case "ctrl+c":
                if not self._interrupt() and not app.stage.cancel():
                    self._copy_clear_or_quit()
            case "escape":
                if not (app.stage.cancel() or app.prompt.close_menu() or self._interrupt()):
                    app.screen.clear_selection()
            case "ctrl+p":
                self._link.send(protocol.Pause())
            case "ctrl+r":
                self._link.send(protocol.Resume())
            case "ctrl+t":
                app.sidebar.toggle()
            case "ctrl+o":
                app.transcript.toggle_details()
            case "ctrl+l":
                app.screen.refresh()
            case "ctrl+q":
                app.leave()
            case _:
                return False
        return True

    def _navigate(self, key: str) -> bool:
        app = self._app
        match key:
            case "pageup" | "pagedown":
                pane = app.sidebar if app.sidebar.covering else app.transcript
                pane.page(PAGE_KEYS[key])
            case "alt+up" | "alt+down":
                app.sidebar.page(-1 if key == "alt+up" else 1)
            case "ctrl+end":
                app.transcript.follow()
            case "f1":
                app.stage.open_help()
            case _:
                return False
        return True

    def _interrupt(self) -> bool:
        """False if nothing is known to be at work, so that the key keeps its idle meaning."""
        if self._link.working or self._link.may_be_starting:
            self._link.send(protocol.Interrupt())
        return self._link.working

    def _copy_clear_or_quit(self) -> None:
        app = self._app
        if self.copy_selection():
            app.screen.clear_selection()
        elif not (app.prompt.empty or app.prompt.draft.selected):
            app.prompt.clear()
            app.footer.flash("Draft cleared. Up or Ctrl+Z brings it back.")
        elif time.monotonic() < self._quit_until:
            app.leave()
        else:
            app.prompt.clear()  # of text that was only given back
            self._quit_until = time.monotonic() + QUIT_SECONDS
            app.footer.flash("Press Ctrl+C again to quit.", QUIT_SECONDS)

    def _carry_out(self, name: str, argument: str) -> None:
        app = self._app
        match name:
            case "help":
                app.stage.open_help()
            case "quit" | "copy" if argument:  # "/exit codes are wrong" must not end the work
                self.complain(f"/{name} takes no argument.")
            case "quit":
                app.leave()
            case "copy" if reply := app.transcript.last_reply():
                self._copy(reply)
            case "copy":
                app.footer.flash("There is no reply to copy yet.")
            case "theme" if argument in ("", *theme.NAMES):
                app.theme = argument or ("light" if app.current_theme.dark else "dark")
                asyncio.get_running_loop().run_in_executor(None, theme.remember, app.theme)
            case "theme":
                self.complain(f"There is no theme {argument!r}. Choose dark or light.")

    def _copy(self, text: str) -> None:
        async def copy() -> None:
            size = count(len(text), "character")
            if await asyncio.to_thread(clipboard.copy, printable(text)):
                self._app.footer.flash(f"Copied {size}.")
            else:
                self._app.footer.flash(f"Asked the terminal to copy {size}.")

        self._app.copy_to_clipboard(printable(text))
        self._app.run_worker(copy())
