"""How a tool asks the user for permission."""

from dataclasses import dataclass
from typing import Literal, Protocol

Consent = Literal["once", "session", "always", "deny"]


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
