"""Asks a server what it knows about a model. Each kind of server answers in another place."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import anthropic

from goaltui.model.traits import OLLAMA, stated_window
from goaltui.util.codec import Json

LOOKUP_SECONDS = 5


async def find_listing(client: anthropic.AsyncAnthropic, model: str) -> Json | None:
    """Returns the server's entry for the model, or None if the server does not say."""
    listing = None
    with suppress(anthropic.AnthropicError, TimeoutError, ValueError):
        async with asyncio.timeout(LOOKUP_SECONDS) as deadline:
            listing = await _get(client, f"/v1/models/{quote(model, safe='')}")
            if not stated_window(listing):
                listing = _entry_for(model, await _get(client, "/v1/models")) or listing
            if not stated_window(listing) and "models" in await _get(client, "/api/ps"):
                deadline.reschedule(None)  # loading a model can take minutes
                listing = await _ollama_listing(client, model)
    return listing


async def _get(client: anthropic.AsyncAnthropic, path: str) -> Json:
    try:
        return _object(await client.get(path, cast_to=object))
    except anthropic.APIStatusError:
        return {}


def _entry_for(model: str, answer: Json) -> Json | None:
    entries = _objects(answer.get("data"))
    if len(entries) == 1:  # llama.cpp serves its one model under any name
        return entries[0]
    return next((entry for entry in entries if entry.get("id") == model), None)


async def _ollama_listing(client: anthropic.AsyncAnthropic, model: str) -> Json:
    """Loads the model, because Ollama chooses the window only then."""
    named = {"model": model}
    details = _object(await client.post("/api/show", body=named, cast_to=object))
    sees = "vision" in (details.get("capabilities") or ())
    listing: Json = {"capabilities": {"image_input": {"supported": sees}}}
    if details.get("remote_host"):  # Ollama only passes the request on
        facts = _object(details.get("model_info")).items()
        windows = (value for key, value in facts if key.endswith(".context_length"))
        return listing | {"context_length": next(windows, None)}
    await client.post("/api/generate", body=named | {"stream": False}, cast_to=object)
    names = (model.lower(), f"{model.lower()}:latest")
    loaded = _objects((await _get(client, "/api/ps")).get("models"))
    found = next((each for each in loaded if str(each.get("name")).lower() in names), {})
    return listing | {"owned_by": OLLAMA, "context_length": found.get("context_length")}


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [_object(item) for item in value] if isinstance(value, list) else []
