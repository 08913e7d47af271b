"""Decides what a server's error means: wait, try again, compact, send less or give up."""

import re

from msgspec import Struct

from goaltui.model.api import Fault
from goaltui.util.text import one_line

_SPEND_LIMITS = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
_STATUS_IN_STREAM = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}
# Each server has its own words for an overflow.
_OVERFLOW = re.compile(
    r"(prompt|input|request)( is)? too (long|large)|too many (input )?tokens"
    r"|(exceed|greater than|longer than).{0,40}(context|token limit|max\w*.{0,12} (length|tokens))"
    r"|max\w* (context|prompt) (length|size|window)|context.(length.|window.)?(exceed|overflow)"
    r"|prompt exceeds|range of input length|reduce the length|context the overflows",
    re.IGNORECASE,
)
_STATED_WINDOW = re.compile(
    r"(?:> |(?:context|prompt) (?:length|size|window)(?: is| of(?: only)?|:)? \(?|token limit: "
    r"|tokens allowed \()(\d{1,3}(?:,\d{3})+|\d{3,})"
)
_STALE_THINKING = re.compile(
    r"different conversation|signature.*thinking|thinking.*cannot be modified"
    r"|blocks in the latest assistant message"
)
# llama.cpp answers 500 to these, although waiting does not help.
_BAD_OUTPUT = re.compile(r"failed to parse|tool call", re.IGNORECASE)
_BAD_REQUEST = re.compile(r"requires --jinja|Jinja Exception|image input is not supported")


def is_transient(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


class Rejection(Struct, frozen=True):
    status: int  # 200 for an error event whose cause is not known
    message: str
    label: str
    fault: Fault
    window: int | None  # the context window, if an overflow states it

    def __str__(self) -> str:
        return f"{self.message} ({self.label})" if self.label else self.message

    @property
    def blames_request(self) -> bool:
        """Returns whether a request with other content could succeed."""
        return self.fault == "final" and self.status in (400, 404, 422, 500)


def read_rejection(status: int, body: object, code: str | None, fallback: str) -> Rejection:
    match body:
        case {"error": dict(fields)} | dict(fields):  # in a stream, llama.cpp sends the error bare
            pass
        case _:
            fields = {}
    if status == 200 and fields.get("code") in range(400, 600):
        status = fields["code"]
    kind = str(fields.get("type") or "")
    label = kind if status == 200 else f"HTTP {status}"
    status = _STATUS_IN_STREAM.get(kind, 200) if status == 200 else status
    message = one_line(str(fields.get("message") or fallback), 1000)
    fault = "final" if code in _SPEND_LIMITS else _fault(status, kind, message)
    window = _stated_window(fields.get("n_ctx"), message) if fault == "overflow" else None
    return Rejection(status, message, label, fault, window)


def _fault(status: int, kind: str, message: str) -> Fault:
    if status == 500 and _BAD_OUTPUT.search(message):  # first, since it quotes the model's output
        return "garbled"
    if status == 500 and _BAD_REQUEST.search(message):
        return "final"
    if status == 413 or kind == "exceed_context_size_error":
        return "overflow"
    if status not in (402, 429) and _OVERFLOW.search(message):  # a quota can have the same words
        return "overflow"
    if status == 400 and _STALE_THINKING.search(message):
        return "stale_thinking"
    return "transient" if status == 200 or is_transient(status) else "final"


def _stated_window(n_ctx: object, message: str) -> int | None:
    if isinstance(n_ctx, int) and n_ctx > 0:
        return n_ctx
    stated = _STATED_WINDOW.search(message)
    return int(stated[1].replace(",", "")) if stated else None
