"""Converts an MCP server's tools and results to what the model's API accepts."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

import jsonschema
from mcp import types

from goaltui.model.content import Image
from goaltui.tools.images import to_images
from goaltui.tools.mcp.listing import ListedTool, Listing
from goaltui.tools.tool import Json, ToolResult
from goaltui.util.codec import to_json
from goaltui.util.errors import ToolError
from goaltui.util.text import clip
from goaltui.workspace.setup_files import Skipped, Unusable

TOOLS = 200  # of one server
DESCRIPTION_CHARACTERS = 4_000
SCHEMA_BYTES = 50_000
IMAGES = 8  # in one result

_PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_COMBINERS = ("anyOf", "oneOf", "allOf")
_SCHEMAS = (*_COMBINERS, "items", "additionalItems", "additionalProperties", "not", "then", "else")
_NAMED_SCHEMAS = ("properties", "patternProperties", "definitions", "$defs")
_ANY_FORMAT = jsonschema.FormatChecker(formats=())  # a valid pattern may not be valid in Python


def to_listing(tools: list[types.Tool], instructions: str) -> Listing:
    """Leaves out each tool that would make the API refuse every request."""
    listed, skipped = {}, []
    for tool in tools[:TOOLS]:
        try:
            description = clip(tool.description or tool.title or tool.name, DESCRIPTION_CHARACTERS)
            listed[tool.name] = ListedTool(tool.name, description, _schema(tool.input_schema))
        except Unusable as error:
            skipped.append(Skipped(f"its tool {tool.name[:64]!r}", str(error)))
    if len(tools) > TOOLS:
        skipped.append(Skipped(f"{len(tools) - TOOLS} of its tools", f"the limit is {TOOLS}"))
    return Listing(
        tuple(listed.values()), tuple(skipped), clip(instructions, DESCRIPTION_CHARACTERS)
    )


def _schema(given: Json) -> Json:
    if len(to_json(given)) > SCHEMA_BYTES:
        raise Unusable(f"its input schema is over {SCHEMA_BYTES:,} bytes")
    given = _modernised(given)
    try:
        jsonschema.Draft202012Validator.check_schema(given, format_checker=_ANY_FORMAT)
    except jsonschema.SchemaError as error:
        raise Unusable(f"its input schema is not valid at {error.json_path}") from None
    # The API refuses alternatives at the top, so their parameters are offered together.
    parts = [part for key in _COMBINERS for part in given.get(key, ()) if isinstance(part, dict)]
    properties = {k: v for part in (*parts, given) for k, v in part.get("properties", {}).items()}
    if not all(map(_PARAMETER_NAME.fullmatch, properties)):
        raise Unusable("the API refuses the name of one of its parameters")
    kept = {key: value for key, value in given.items() if key not in (*_COMBINERS, "$schema")}
    return kept | {"type": "object", "properties": properties}


def _modernised(schema: Any) -> Any:
    """Rewrites what older drafts of JSON Schema spell differently. The API takes only 2020-12."""
    if not isinstance(schema, dict):
        return list(map(_modernised, schema)) if isinstance(schema, list) else schema
    new = dict(schema)
    for key, value in schema.items():
        if key in _NAMED_SCHEMAS and isinstance(value, dict):
            new[key] = {name: _modernised(each) for name, each in value.items()}
        elif key in _SCHEMAS:
            new[key] = _modernised(value)
    if isinstance(new.get("items"), list):
        first, new["items"] = new["items"], new.pop("additionalItems", True)
        new |= {"prefixItems": first} if first else {}
    for key, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(new.get(key), bool) and new.pop(key) and bound in new:
            new[key] = new.pop(bound)
    return new


def to_result(result: types.CallToolResult) -> ToolResult:
    texts: list[str] = []
    images: list[Image] = []
    for block in result.content:
        match block:
            case types.TextContent():
                texts.append(block.text)
            case types.ImageContent() if len(images) < IMAGES:
                try:
                    slices = to_images(base64.b64decode(block.data), "The image")
                    texts += (f"[Image {len(images) + n + 1}]" for n in range(len(slices)))
                    images += slices
                except (ToolError, ValueError) as error:
                    texts.append(f"[An image was left out: {error}]")
            case types.ImageContent():
                texts.append(f"[An image was left out: a result may hold {IMAGES}.]")
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                texts.append(f"{resource.uri}:\n{resource.text}")
            case types.EmbeddedResource(resource=resource_with_bytes):
                texts.append(f"[The binary content of {resource_with_bytes.uri} was left out.]")
            case types.ResourceLink():
                texts.append(f"[Resource {block.name}: {block.uri}]")
            case _:
                texts.append(f"[Content of type {block.type} was left out.]")
    if (data := result.structured_content) is not None and not _is_repeated(data, texts):
        texts.append(to_json(data).decode())
    text = "\n".join(texts)
    return ToolResult(
        f"Error: {text}" if result.is_error else text, ok=not result.is_error, images=tuple(images)
    )


def _is_repeated(data: object, texts: list[str]) -> bool:
    """Many servers send their data as text too, and some wrap a plain value as `result`."""
    for text in texts:
        with suppress(ValueError, RecursionError):
            if data == {"result": text} or data in (value := json.loads(text), {"result": value}):
                return True
    return False
