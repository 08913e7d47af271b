"""Loads configuration files as nested dictionaries. One that cannot be read is empty."""

import configparser
import json
import tomllib
from typing import Any

Document = dict[str, Any]


def load(path: str, text: str) -> Document:
    try:
        match path.rpartition(".")[2]:
            case "json":
                document = json.loads(text)
            case "toml":
                document = tomllib.loads(text)
            case _:
                parser = configparser.ConfigParser(interpolation=None, strict=False)
                parser.read_string(text)
                document = {name: dict(parser[name]) for name in parser.sections()}
    except (ValueError, configparser.Error, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def section(document: Document, *keys: str) -> Document:
    for key in keys:
        inner = document.get(key)
        document = inner if isinstance(inner, dict) else {}
    return document
