"""/mcp, and a command for each skill and custom command."""

from collections.abc import Awaitable, Callable, Collection, Iterator
from functools import partial

from goaltui.protocol import Noticed
from goaltui.session.commands import conversation
from goaltui.session.session import Session
from goaltui.util.errors import UserError

MCP_USAGE = "[approve | allow SERVER | ask SERVER | restart SERVER]"

_NO_SERVERS = "There are none. List them in .mcp.json, or pass --mcp-config FILE."
_LATER = "This conversation gets new tools at the next compaction or /reload."


async def mcp(session: Session, argument: str) -> None:
    servers = session.project.servers
    match argument.split(maxsplit=1):
        case []:
            session.emit(Noticed("\n".join(servers.describe()) or _NO_SERVERS, title="MCP servers"))
        case ["approve"] if servers.unapproved:
            session.project.ask_for_approval()
            if session.state.message_count:
                session.emit(Noticed(_LATER))
        case ["approve"]:
            raise UserError("No MCP server is waiting for approval. /reload rereads .mcp.json.")
        case ["allow", name]:
            servers.allow(name, True)
            session.emit(Noticed(f"The tools of {name} now run without asking, in this project."))
        case ["ask", name]:
            servers.allow(name, False)
            session.emit(Noticed(f"The tools of {name} need permission again."))
        case ["restart", name]:
            await servers.restart(name)
            session.emit(Noticed(f"{name} is starting again. /mcp shows its state."))
        case _:
            raise UserError(f"Use /mcp {MCP_USAGE}.")


def skill_commands(
    session: Session, built_in: Collection[str]
) -> Iterator[tuple[str, str, str, Callable[[Session, str], Awaitable[None]]]]:
    """Yields each one's name, usage, description and handler."""
    for skill in session.project.skills.by_name.values():
        if skill.for_user:
            name = f"skill:{skill.name}" if skill.name in built_in else skill.name
            handler = partial(_use_skill, skill.name, name)
            yield name, skill.usage or "[TEXT]", skill.description, handler


async def _use_skill(name: str, command: str, session: Session, argument: str) -> None:
    await session.project.reload()  # the user may just have edited the file
    if not (skill := session.project.skills.by_name.get(name)):
        raise UserError(f"The file of /{command} is gone, or it can no longer be read.")
    await conversation.say(session, f"/{command} {argument}".strip(), sent=skill.message(argument))
