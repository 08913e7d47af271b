"""Handles /allow."""

from goaltui import config
from goaltui.protocol import Noticed
from goaltui.session.session import Session


async def allow(session: Session, argument: str) -> None:
    hosts = session.hosts
    added = config.parse("allowed_hosts", argument, "What follows /allow") if argument else ()
    for entry in added:
        hosts.allow(entry)
    lines = [", ".join(hosts.entries) or "None. /allow HOST adds one."]
    if added:
        lines.append("This lasts for this session. To keep a host, use the allowed_hosts setting.")
        session.note(f"The user has allowed you to reach: {', '.join(added)}")
    elif hosts.refused:
        lines.append(f"Refused so far: {', '.join(hosts.refused)}")
    session.emit(Noticed("\n".join(lines), title="Allowed hosts"))
