"""Works out what a model allows: from the server's listing if it says, else from the name."""

from typing import Any

from msgspec import Struct

from goaltui.model.features import Feature
from goaltui.model.names import claude_in
from goaltui.util.codec import Json

SMALL_WINDOW = 16_000  # below this, the agent's conversation is compacted every few steps
OLLAMA = "ollama"
_LOCAL_SERVERS = ("llamacpp", "vllm", OLLAMA)  # as each names itself in `owned_by`
# Where Anthropic, llama.cpp, vLLM, and OpenRouter or Ollama state the window.
_WINDOW_KEYS = ("max_input_tokens", "meta.n_ctx", "max_model_len", "context_length")
_CAPABILITIES = {
    Feature.IMAGES: "image_input",
    Feature.THINKING: "thinking.types.adaptive",
    Feature.EFFORT: "effort",
    Feature.SCHEMA: "structured_outputs",
}


class Traits(Struct, frozen=True):
    window: int
    window_is_assumed: bool
    max_output: int
    unsupported: frozenset[Feature]
    server: str = ""  # one of the local servers, or empty

    @property
    def window_warning(self) -> str | None:
        size = f"{self.window:,} tokens"
        if self.window_is_assumed:
            return (
                f"The server does not state its context window, so {size} are assumed. "
                "If that is wrong, set `context_window`."
            )
        if self.window >= SMALL_WINDOW:
            return None
        fix = " Start Ollama with OLLAMA_CONTEXT_LENGTH=32768." if self.server == OLLAMA else ""
        return f"The context window has only {size}, so the agent will often lose details.{fix}"


def traits_of(model: str, listing: Json | None, context_window: int | None) -> Traits:
    """Combines the name, the server's entry for the model and the `context_window` setting."""
    claude = claude_in(model)
    is_current = claude is not None and claude.version >= 4.6
    supported = {
        Feature.THINKING: is_current,
        Feature.EFFORT: claude not in (("haiku", 4.5), ("sonnet", 4.5)),
    }
    for feature, key in _CAPABILITIES.items():
        if isinstance(stated := _value(listing, f"capabilities.{key}.supported"), bool):
            supported[feature] = stated
    windows = _positive(context_window, stated_window(listing))
    outputs = _positive(_value(listing, "max_tokens"))
    owner = _value(listing, "owned_by")
    return Traits(
        window=min(windows, default=1_000_000 if is_current else 200_000),
        window_is_assumed=not windows,
        max_output=min(outputs, default=128_000 if is_current else 32_000),
        unsupported=frozenset(feature for feature, allowed in supported.items() if not allowed),
        server=owner if owner in _LOCAL_SERVERS else "",
    )


def stated_window(listing: Json | None) -> int | None:
    return min(_positive(*(_value(listing, key) for key in _WINDOW_KEYS)), default=None)


def _value(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _positive(*values: object) -> list[int]:
    return [value for value in values if isinstance(value, int) and value > 0]
