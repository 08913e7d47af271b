"""Defines the error that a user can fix, the exit codes, and the signals that end goaltui."""

import signal

SUCCESS, INTERNAL_ERROR, WRONG_USAGE, PAUSED, HERMES_BLOCKED = range(5)
AFTER_SIGNAL = 128  # plus the signal's number
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class UserError(Exception):
    """Reports bad input or set-up. The user sees only the message, with no traceback."""


class ToolError(Exception):
    """A failure that the model can act on. Its message becomes the tool's result."""
