"""Encodes commands and events as JSON, each tagged with the name of its class."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

import msgspec

from goaltui.protocol import Command, Event, SessionOpened, TranscriptEvent
from goaltui.util.codec import to_json

T = TypeVar("T")

COMMANDS: dict[str, type[Command]] = {kind.__name__: kind for kind in get_args(Command)}
EVENTS: dict[str, type[Event]] = {kind.__name__: kind for kind in get_args(Event)}
_TRANSCRIPT_EVENTS: dict[str, type[TranscriptEvent]] = {
    kind.__name__: kind for kind in get_args(TranscriptEvent)
}


class _Tagged(msgspec.Struct):
    type: str
    data: Any


def encode(message: Command | Event) -> bytes:
    return to_json(_tagged(message))


def decode_command(data: bytes) -> Command:
    """Raises ValueError if the data is not a command."""
    return _untagged(msgspec.json.decode(data, type=_Tagged), COMMANDS)


def decode_event(data: bytes) -> Event:
    """Raises ValueError if the data is not an event."""
    tagged = msgspec.json.decode(data, type=_Tagged)
    if tagged.type != SessionOpened.__name__:
        return _untagged(tagged, EVENTS)
    session, events = msgspec.convert(tagged.data, tuple[str, list[_Tagged]])
    return SessionOpened(session, tuple(_untagged(each, _TRANSCRIPT_EVENTS) for each in events))


def _tagged(message: Command | Event) -> _Tagged:
    name = type(message).__name__
    if isinstance(message, SessionOpened):  # the events inside it need their own tags
        return _Tagged(name, (message.session, [_tagged(each) for each in message.transcript]))
    return _Tagged(name, message)


def _untagged(tagged: _Tagged, kinds: Mapping[str, type[T]]) -> T:
    if tagged.type not in kinds:
        raise ValueError(f"unknown message type {tagged.type!r}")
    return msgspec.convert(tagged.data, kinds[tagged.type])
