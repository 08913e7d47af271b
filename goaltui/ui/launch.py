"""Runs the app in the user's terminal, and leaves that terminal as it was found."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from goaltui.config import Settings
from goaltui.protocol import Core
from goaltui.ui.terminal.modes import quiet_terminal
from goaltui.util.errors import INTERNAL_ERROR, SUCCESS, UserError
from goaltui.util.memory import uncollected
from goaltui.util.text import printable


def run_app(
    core: Core,
    workspace: Path,
    settings: Settings,
    *,
    banner: str = "",
    loop: asyncio.AbstractEventLoop | None = None,
    on_detach: Callable[[], None] | None = None,
    attached: bool = False,
    on_board: bool = False,
) -> int:
    """Returns the exit code. A `UserError` from the core is raised after the screen closes.

    With `on_detach` the user can detach: the app cancels `core.run` and sends no `Close`, and
    `on_detach` is called once the terminal is restored. If `attached`, a signal detaches too.
    """
    if os.environ.get("NO_COLOR") == "":  # Textual would take it as set
        del os.environ["NO_COLOR"]
    with quiet_terminal() as typed_ahead:
        # Imported only now, so that keys typed meanwhile are neither echoed nor translated.
        with uncollected():
            from goaltui.ui.app import Detaching, GoalApp

            detaching = Detaching(offered=on_detach is not None, on_signal=attached)
            app = GoalApp(core, workspace, settings, banner, typed_ahead, detaching, on_board)
        app.run(loop=loop)
    if isinstance(app.failure, UserError):
        raise app.failure
    if app.detached and on_detach:
        on_detach()
    with suppress(OSError):  # the terminal may be gone
        if app.failure:
            _report(app.failure)
        if session := app.resumable_session:
            os.write(1, f"\nResume with: goaltui --resume {session}\n".encode())
    return INTERNAL_ERROR if app.failure else app.return_code or SUCCESS


def _report(failure: Exception) -> None:
    import traceback

    from goaltui.util.secrets import redact

    report = redact(printable("".join(traceback.format_exception(failure))))
    print(f"{report}goaltui stopped because of an internal error.", file=sys.stderr)
