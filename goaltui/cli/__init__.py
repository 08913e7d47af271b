"""The `goaltui` command. Each subcommand imports only what it needs, to keep start-up quick."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goaltui.cli import arguments
from goaltui.util.errors import (
    AFTER_SIGNAL,
    ENDING_SIGNALS,
    INTERNAL_ERROR,
    SUCCESS,
    WRONG_USAGE,
    UserError,
)
from goaltui.util.text import decode, printable

if TYPE_CHECKING:
    from goaltui.session.launch import Launch

Options = dict[str, Any]


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    options = vars(arguments.parse(words))
    try:
        return _dispatch(options)
    except UserError as error:
        _complain(f"goaltui: {error}")
        return WRONG_USAGE
    except KeyboardInterrupt:
        return AFTER_SIGNAL + signal.SIGINT
    except BrokenPipeError:  # as with `goaltui sessions | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SUCCESS
    except OSError as error:  # as on a full disk
        _complain(f"goaltui: {error}")
        return WRONG_USAGE
    except Exception:
        import traceback

        _complain(traceback.format_exc())
        return INTERNAL_ERROR


def _dispatch(options: Options) -> int:
    as_json = options.get("json", False)
    match options.get("command"):
        case "run":
            return _run(options)
        case "verify":
            return _verify(options)
        case "queue":
            from goaltui.cli import queue

            return queue.main(_workspace(options), _flags(options), options)
        case "attach":
            from goaltui.cli.attach import attach, find_socket

            socket = find_socket(_workspace(options), options.get("id"))
            _require_terminal("goaltui queue")
            return attach(_launch(options, None, None), socket)
        case "status":
            from goaltui.cli import status

            return status.show(_workspace(options), as_json)
        case "sessions":
            from goaltui.cli import sessions

            return sessions.show(_workspace(options), as_json)
        case "doctor":
            from goaltui.cli import doctor

            return doctor.examine(_workspace(options), _flags(options), options.get("live", False))
        case "demo":
            from goaltui.cli import demo

            if not as_json:
                _require_terminal("goaltui demo --json")
            return demo.run(as_json)
    return _app(options)


def _app(options: Options) -> int:
    from goaltui.cli.detach_process import fork_at_launch

    foreground = fork_at_launch()  # first, so that the parent stays small and holds no lock
    from goaltui.cli.detach import run_detachable
    from goaltui.protocol import StartGoal, Submit
    from goaltui.session.host import Host

    launch = _launch(options, options.get("goal"), options.get("resume"))
    _require_terminal("goaltui run")
    host = Host(launch)
    if "goal" in options:
        host.send(StartGoal(options["goal"]))
    elif options.get("resume") == "":
        host.send(Submit("/resume"))
    return run_detachable(host, launch, foreground)


def _run(options: Options) -> int:
    text = options.get("text", options.get("goal"))
    if text is None and "latest" not in options and "resume" not in options:
        raise UserError('Give a goal, as in: goaltui run "make the tests pass". Or use --continue.')
    if text == "-":
        text = _read_goal()
    # Signals are blocked until `run` is ready to answer one with a result.
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    from goaltui.cli.run import run

    if options.get("resume") == "":
        options["latest"] = True
    launch = _launch(options, text, options.get("resume"))
    return run(launch, text, options.get("json", False))


def _verify(options: Options) -> int:
    from goaltui import config, limits
    from goaltui.cli.verify import verify

    if (goal := options.get("goal")) is not None:
        goal = limits.require_text(goal, "goal", limits.GOAL_CHARACTERS)
    given = options.get("checks", []) + options.get("more_checks", [])
    _, checks = limits.require_criteria("", (), given)
    workspace, settings = _workspace(options), config.load(_flags(options))
    if "json" in options and "markdown" in options:
        raise UserError("Choose one of --json and --markdown.")
    return verify(
        workspace,
        settings,
        base=options.get("base"),
        branch=options.get("branch"),
        checks=checks,
        goal=goal,
        form="json" if "json" in options else "markdown" if "markdown" in options else "text",
    )


def _launch(options: Options, goal: str | None, session: str | None) -> "Launch":
    from goaltui import config, limits
    from goaltui.session.launch import Launch

    workspace, flags = _workspace(options), _flags(options)
    settings = config.load(flags)
    subgoals, checks = limits.require_criteria(
        "" if goal is None else limits.require_text(goal, "goal", limits.GOAL_CHARACTERS),
        options.get("subgoals", []) + options.get("more_subgoals", []),
        options.get("checks", []) + options.get("more_checks", []),
    )
    state = None
    if session or "latest" in options:
        from goaltui.protocol import Noticed
        from goaltui.session import catalog
        from goaltui.session.state import SessionState

        journal = catalog.find(workspace, session) if session else catalog.latest(workspace)
        state = SessionState.locked(journal) if journal else SessionState.new(workspace)
        if journal is None and options.get("command") != "run":
            state.remark = Noticed("This folder has no session to continue, so this is a new one.")
    return Launch(workspace, settings, flags, state, subgoals, checks, amends_goal=goal is None)


def _flags(options: Options) -> Options:
    from goaltui import config

    given = (name for name in arguments.SETTING_FLAGS if name in options)
    return {name: config.parse(name, options[name], arguments.flag(name)) for name in given}


def _workspace(options: Options) -> Path:
    folder = options.get("folder", ".")
    if not os.path.isdir(folder := os.path.expanduser(folder)):
        raise UserError(f"{folder} is not a folder.")
    try:
        return Path(folder).resolve()
    except FileNotFoundError:
        raise UserError("The current folder no longer exists.") from None


def _read_goal() -> str:
    from goaltui import limits

    most = 4 * limits.GOAL_CHARACTERS + 4  # no encoding needs more bytes than this
    data = sys.stdin.buffer.read(most + 1) if sys.stdin else b""
    if len(data) > most:
        raise UserError(f"The goal is over the limit of {limits.GOAL_CHARACTERS:,} characters.")
    if "\0" in (text := decode(data)):
        raise UserError("The goal on standard input is not text. Save it as UTF-8.")
    return text


def _require_terminal(instead: str) -> None:
    if not (os.isatty(0) and os.isatty(1)):
        raise UserError(f"The app needs a terminal. In a script or a pipe, use `{instead}`.")


def _complain(text: str) -> None:
    from goaltui.util.secrets import redact

    print(redact(printable(text)), file=sys.stderr)
