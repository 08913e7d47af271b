"""What every tool has in common."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from goaltui.model.content import Image
from goaltui.util.codec import Json as Json

Consent = Literal["once", "session", "always", "deny"]

RESULT_CHARACTERS = 30_000  # the most that one result adds to the model's context


class ToolError(Exception):
    """A failure that the model can act on. Its message becomes the tool's result."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str  # never empty; it states a failure in words, since some servers ignore `is_error`
    ok: bool = True
    exit_code: int | None = None
    diff: str = ""  # unified, for the screen only
    seconds: float = 0.0  # filled in by whoever ran the tool
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, slots=True)
class PermissionRequest:
    title: str  # such as "Run this command?"
    subject: str  # the whole command or path
    scope: str  # what "this session" and "always" would cover


class Caller(Protocol):
    """Whoever runs a tool, as the tool sees them."""

    def stream(self, text: str) -> None:
        """Shows live output."""

    async def consent(self, request: PermissionRequest) -> Consent:
        """Asks the user. Where no one can be asked, the answer is `deny`."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    schema: Json
    run: Callable[[Json, Caller], Awaitable[ToolResult]]  # gets input that fits `schema`
    summary_key: str  # the input that best names a call on the screen; empty for the whole input
    check_input: bool = True  # False: the tool gets the input as the model sent it
