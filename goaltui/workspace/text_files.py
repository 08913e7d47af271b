"""The former place of `goaltui.util.encoding`."""

from goaltui.util.encoding import detect, is_binary

__all__ = ["detect", "is_binary"]
