"""The chat pane.

Events become entries, an entry is a list of small parts, and a part is laid out in rows only when
it comes into view. So no cost grows with the length of the session.
"""

from goaltui.ui.transcript.widget import Transcript

__all__ = ["Transcript"]
