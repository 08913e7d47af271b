"""Hands each command from the screen to its handler."""

import difflib
from collections.abc import Awaitable, Callable

from goaltui import protocol
from goaltui.session.commands import conversation, criteria, goal, setup
from goaltui.session.commands.table import TABLE, SlashCommand
from goaltui.session.session import Session
from goaltui.util.errors import UserError


class Router:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._by_name: dict[str, SlashCommand] = {}
        self._board: Callable[[protocol.board.BoardCommand], Awaitable[None]] | None = None
        self._list_commands()
        session.project.on_skills_changed = self._list_commands

    def _list_commands(self) -> None:
        """Lists the built-in commands, and one for each of the user's skills."""
        self._by_name = {name: row for row in TABLE for name in (row.name, *row.aliases)}
        for row in setup.skill_commands(self._session, set(self._by_name)):
            self._by_name[row[0]] = SlashCommand(*row)
        rows = dict.fromkeys(self._by_name.values())
        self._session.emit(protocol.CommandsListed(tuple(row.help for row in rows)))

    async def handle(self, command: protocol.Command) -> None:
        """Raises UserError if the command is refused."""
        session = self._session
        match command:
            case protocol.Submit(text):
                await self._submit(text)
            case protocol.StartGoal(text):
                goal.start(session, text)
            case protocol.Interrupt() | protocol.Close():
                session.interrupt()
            case protocol.Pause():
                goal.pause(session)
            case protocol.Resume(refill):
                await goal.resume(session, refill)
            case protocol.Recall():
                conversation.recall(session)
            case protocol.Answer():
                session.questions.answer(command)
            case protocol.SetAttended(attended):
                session.questions.set_attended(attended)
            case protocol.SendBack(comment, refill):
                goal.send_back(session, comment, refill)
            case protocol.Amend(text, subgoals, checks):
                criteria.store(session, subgoals, checks)
                if session.goal and session.goal.text != text:
                    await goal.amend(session, text)
            case _:
                from goaltui.session.commands.board import BoardCommands  # it loads the queue

                self._board = self._board or BoardCommands(session).handle
                await self._board(command)

    def split_paste(self, command: protocol.Command) -> list[protocol.Command]:
        """Makes one command of each line of a paste that starts with several slash commands.

        Once a line follows that is not a command, the rest belongs to the command before it.
        """
        if not isinstance(command, protocol.Submit):
            return [command]
        lines = command.text.strip().splitlines(keepends=True)
        starts: list[int] = []
        for number, line in enumerate(lines):
            if self._is_command(line):
                starts.append(number)
            elif line.strip():
                break
        if len(starts) < 2:
            return [command]
        ends = [*starts[1:], len(lines)]
        parts = ("".join(lines[start:end]).strip() for start, end in zip(starts, ends, strict=True))
        return list(map(protocol.Submit, parts))

    def _is_command(self, line: str) -> bool:
        name, argument = protocol.split_command(line) or ("", "")
        return name in self._by_name and (bool(self._by_name[name].usage) or not argument)

    async def _submit(self, text: str) -> None:
        if typed := protocol.split_command(text):
            await self._run(*typed)
        elif text.startswith("!"):
            conversation.shell(self._session, text[1:])
        elif text.strip():
            await conversation.say(self._session, text)

    async def _run(self, name: str, argument: str) -> None:
        row = self._by_name.get(name)
        if row is None:
            close = difflib.get_close_matches(name, self._by_name, n=1)
            hint = f"Did you mean /{close[0]}?" if close else "/help lists them."
            raise UserError(f"Unknown command /{name}. {hint}")
        if row.handler is None:
            raise UserError(f"/{name} works only in the app, on a line of its own.")
        if argument and not row.usage:
            raise UserError(f"/{name} takes no argument.")
        await row.handler(self._session, argument)
