"""The error that a user can mend, and the exit codes."""

SUCCESS, INTERNAL_ERROR, WRONG_USAGE, PAUSED, HERMES_BLOCKED = range(5)
AFTER_SIGNAL = 128  # plus the signal's number


class UserError(Exception):
    """Bad input or set-up. Its message is shown as it stands, with no traceback."""
