"""A set of tools for a model. Whatever the model sends, it gets a result that it can use."""

from collections.abc import Iterable

from goaltui.sandbox.consent import Caller
from goaltui.sandbox.output import RESULT_CHARACTERS
from goaltui.tools.schema import fit
from goaltui.tools.tool import Json, Tool, ToolResult
from goaltui.util.codec import to_json
from goaltui.util.errors import ToolError
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import clip, encodable, one_line, printable

SUMMARY_CHARACTERS = 2_000


class ToolRegistry:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    def add(self, tools: Iterable[Tool]) -> None:
        """Adds tools, or replaces those with the same names. It may be called at any time."""
        self._tools |= {tool.name: tool for tool in tools}

    def remove(self, prefix: str) -> None:
        self._tools = {name: t for name, t in self._tools.items() if not name.startswith(prefix)}

    def definitions(self) -> list[Json]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.schema,
                "eager_input_streaming": True,  # or a long call is silent until it times out
            }
            for tool in self._tools.values()
        ]

    def summary(self, name: str, arguments: Json) -> str:
        """Returns the input that best names the call, such as its command or its path."""
        if name not in self._tools or not isinstance(arguments, dict):
            return ""
        key = self._tools[name].summary_key
        match arguments.get(key) if key else to_json(arguments).decode():
            case None:
                return ""
            case list(items):
                return f"{len(items)} {key.removesuffix('s') if len(items) == 1 else key}"
            case value:
                return clip(redact(printable(str(value))), SUMMARY_CHARACTERS)

    async def run(self, name: str, arguments: Json, caller: Caller) -> ToolResult:
        """Runs a tool. A failure becomes the result, so only cancellation is raised."""
        try:
            result = await self._run(name, arguments, caller)
        except Exception as error:
            result = ToolResult(f"Error: {_explain(error)}", ok=False)
        # Redacting comes first, since clipping could cut a secret in two.
        text = clip(redact(encodable(result.text)), RESULT_CHARACTERS)
        text = text if text.strip() else "(no output)"
        return replace(result, text=text, diff=redact(encodable(result.diff)))

    async def _run(self, name: str, arguments: Json, caller: Caller) -> ToolResult:
        if (tool := self._tools.get(name)) is None:
            known = ", ".join(self._tools)
            raise ToolError(f"There is no tool named {one_line(name, 60)!r}. Use one of: {known}.")
        try:
            fitted = fit(arguments, tool.schema) if tool.check_input else arguments
        except ToolError as error:
            raise ToolError(f"{error} Nothing was run. Call it as {_signature(tool)}.") from None
        result = await tool.run(fitted, caller)
        given = arguments if isinstance(arguments, dict) else {}
        if unknown := [key for key in given if key not in fitted and given[key] is not None]:
            note = f"[Ignored {one_line(', '.join(unknown), 100)}: the tool is {_signature(tool)}.]"
            return replace(result, text=f"{result.text}\n{note}")
        return result


def _signature(tool: Tool) -> str:
    required = tool.schema.get("required", ())
    keys = (key if key in required else f"{key}?" for key in tool.schema.get("properties", ()))
    return f"{tool.name}({', '.join(keys)})"


def _explain(error: Exception) -> str:
    match error:
        case ToolError():
            return str(error)
        case OSError(strerror=str(reason)):
            subject = f": {error.filename}" if error.filename else ""
            return f"{reason}{subject}. Fix the cause or try another way; repeating won't help."
    return f"The tool failed unexpectedly ({type(error).__name__}: {error}). Try another way."
