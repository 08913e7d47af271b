"""Validates a model's tool input against a JSON schema, and converts values such as "3" to 3."""

import json
import math
from contextlib import suppress
from typing import Any

from goaltui.tools.tool import Json
from goaltui.util.errors import ToolError
from goaltui.util.text import one_line

_KINDS = {
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}


def fit(value: Any, schema: Json, place: str = "") -> Any:
    """Converts the value to match the schema and drops unknown keys, or raises `ToolError`."""
    kind = schema.get("type")
    if isinstance(kind, str) and kind in _KINDS:
        converted = _convert(value, kind)
        if converted is None:
            raise _mismatch(place, _KINDS[kind], value)
        value = converted
    if "enum" in schema:
        return _choice(value, schema["enum"], place)
    match kind:
        case "object" if "properties" in schema:
            return _fit_object(value, schema, f"{place}." if place else "")
        case "array":
            items = schema.get("items", {})
            return [fit(item, items, f"{place}[{index}]") for index, item in enumerate(value)]
        case "integer" | "number" if value < schema.get("minimum", -math.inf):
            raise _mismatch(place, f"at least {schema['minimum']}", value)
        case "integer" | "number" if value > schema.get("maximum", math.inf):
            raise _mismatch(place, f"at most {schema['maximum']}", value)
    return value


def _fit_object(value: Json, schema: Json, prefix: str) -> Json:
    required = schema.get("required", ())
    if missing := [f"`{prefix}{key}`" for key in required if value.get(key) is None]:
        raise ToolError(f"{' and '.join(missing)} must be given.")
    return {
        key: fit(value[key], part, prefix + key)
        for key, part in schema["properties"].items()
        if value.get(key) is not None
    }


def _convert(value: Any, kind: str) -> Any:
    """Converts the value to that JSON type. Returns None if there is no obvious conversion."""
    if isinstance(value, str) and kind != "string":
        with suppress(ValueError, RecursionError):
            value = json.loads(value.lower() if kind == "boolean" else value)
    match kind, value:
        case "boolean", 0 | 1:
            return bool(value)
        case _, bool():
            return None
        case "string", str() | int():
            return str(value)
        case "integer", float() if value.is_integer():
            return int(value)
        case "number", float() if math.isfinite(value):
            return value
        case ("integer" | "number", int()) | ("array", list()) | ("object", dict()):
            return value
    return None


def _choice(value: Any, choices: list[Any], place: str) -> Any:
    for choice in choices:
        if _normalised(choice) == _normalised(value):
            return choice
    raise _mismatch(place, f"one of {', '.join(map(str, choices))}", value)


def _normalised(value: Any) -> str:
    return str(value).strip().casefold().replace(" ", "_").replace("-", "_")


def _mismatch(place: str, wanted: str, value: Any) -> ToolError:
    given = one_line(json.dumps(value, ensure_ascii=False, default=str)[:200], 60)
    return ToolError(f"{f'`{place}`' if place else 'The input'} must be {wanted}, not {given}.")
