"""The pane that shows the conversation.

Events become entries, an entry is a list of small parts, and a part is laid out in rows only when
it comes into view. So a long session costs no more to draw than a short one.
"""
