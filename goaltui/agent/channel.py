"""How a worker reports to the session while it handles a request."""

from contextlib import AbstractContextManager
from typing import Protocol

from goaltui.model.api import Usage
from goaltui.protocol import Answer, Event, Question


class Channel(Protocol):
    """The only way in which a worker affects the session."""

    def show(self, event: Event) -> None: ...

    def busy(self, activity: str, seconds: float | None = None) -> None:
        """Names the activity in the footer. With `seconds`, the footer counts them down."""

    def charge(self, model: str, usage: Usage) -> None: ...

    def check_budgets(self) -> None:
        """Cancels the job if a budget is spent or the job was told to stop."""

    async def ask_user(self, question: Question) -> Answer: ...

    def running_tool(self) -> AbstractContextManager[None]:
        """Marks a tool call, which a pause by the user lets finish."""
