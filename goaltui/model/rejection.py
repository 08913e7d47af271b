"""What a server's error means: whether to wait, to try again, to compact or to give up."""

import re
from dataclasses import dataclass

from goaltui.model.api import Fault
from goaltui.util.text import one_line

_SPEND_LIMITS = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_FINAL_IN_STREAM = (
    "invalid_request_error",
    "authentication_error",
    "billing_error",
    "permission_error",
    "not_found_error",
)
_OVERFLOW = re.compile(r"prompt is too long|exceeds? (the available )?context", re.IGNORECASE)
_STALE_THINKING = re.compile(r"different conversation|signature.*thinking")
# llama.cpp answers 500 to these two, though waiting mends neither.
_BAD_OUTPUT = re.compile(r"failed to parse|tool call", re.IGNORECASE)
_BAD_TEMPLATE = re.compile(r"requires --jinja|Jinja Exception")


@dataclass(frozen=True, slots=True)
class Rejection:
    status: int  # 200: an error event that states no status of its own
    kind: str
    message: str
    code: str | None
    window: int | None  # the context window, if the error states it

    def __str__(self) -> str:
        label = self.kind if self.status == 200 else f"HTTP {self.status}"
        return f"{self.message} ({label})" if label else self.message

    @property
    def fault(self) -> Fault:
        status, message = self.status, self.message
        # First, since this message quotes whatever the model wrote.
        if status == 500 and _BAD_OUTPUT.search(message):
            return "garbled"
        if status == 500 and _BAD_TEMPLATE.search(message):
            return "final"
        if status == 413 or self.kind == "exceed_context_size_error" or _OVERFLOW.search(message):
            return "overflow"
        if self.code in _SPEND_LIMITS:
            return "final"
        if status == 200:
            return "final" if self.kind in _FINAL_IN_STREAM else "passing"
        if status == 400 and _STALE_THINKING.search(message):
            return "stale_thinking"
        return "passing" if status in (408, 409, 429) or status >= 500 else "final"


def read_rejection(status: int, body: object, code: str | None, fallback: str) -> Rejection:
    """Inside a stream llama.cpp sends the error bare, with the status as its `code`."""
    match body:
        case {"error": dict(fields)} | dict(fields):
            pass
        case _:
            fields = {}
    if status == 200 and fields.get("code") in range(400, 600):
        status = fields["code"]
    message = one_line(str(fields.get("message") or fallback), 1000)
    window = _stated_window(fields.get("n_ctx"), message)
    return Rejection(status, str(fields.get("type") or ""), message, code, window)


def _stated_window(n_ctx: object, message: str) -> int | None:
    if isinstance(n_ctx, int) and n_ctx > 0:
        return n_ctx
    stated = re.search(r"> (\d+) maximum", message)
    return int(stated[1]) if stated else None
