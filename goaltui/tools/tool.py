"""What every tool has in common."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from goaltui.model.content import Image
from goaltui.sandbox.consent import Caller
from goaltui.util.codec import Json as Json


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str  # never empty; it states a failure in words, since some servers ignore `is_error`
    ok: bool = True
    exit_code: int | None = None
    diff: str = ""  # unified, for the screen only
    seconds: float = 0.0  # filled in by whoever ran the tool
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    schema: Json
    run: Callable[[Json, Caller], Awaitable[ToolResult]]  # gets input that fits `schema`
    summary_key: str  # the input that best names a call on the screen; empty for the whole input
    check_input: bool = True  # False: the tool gets the input as the model sent it
