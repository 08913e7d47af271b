"""How a tool asks the user for permission."""

from typing import Literal, Protocol

from msgspec import Struct

Consent = Literal["once", "session", "always", "deny"]


class PermissionRequest(Struct, frozen=True):
    title: str  # such as "Run this command?"
    subject: str  # the whole command or path
    scope: str  # what "this session" and "always" would cover


class Caller(Protocol):
    """Whoever runs a tool, as the tool sees them."""

    def stream(self, text: str) -> None:
        """Shows live output."""

    async def consent(self, request: PermissionRequest) -> Consent:
        """Asks the user. Where no one can be asked, the answer is `deny`."""
