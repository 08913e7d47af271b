"""A server's list of tools, which is remembered between launches."""

from contextlib import suppress
from pathlib import Path

import msgspec

from goaltui.util import paths
from goaltui.util.atomic import write_atomically
from goaltui.util.codec import Json, to_json
from goaltui.workspace.setup_files import Skipped


class ListedTool(msgspec.Struct, frozen=True):
    name: str
    description: str
    schema: Json


class Listing(msgspec.Struct, frozen=True):
    tools: tuple[ListedTool, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    instructions: str = ""


def recall(file: Path) -> Listing | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Listing)
    except (OSError, msgspec.DecodeError):
        return None


def remember(file: Path, listing: Listing) -> None:
    with suppress(OSError):  # the next launch then waits for the server's own list
        paths.make_private(file.parent)
        write_atomically(file, to_json(listing), 0o600)
