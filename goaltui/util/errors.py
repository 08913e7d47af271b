"""The error that a user can mend, the exit codes, and the signals that end goaltui."""

import signal

SUCCESS, INTERNAL_ERROR, WRONG_USAGE, PAUSED, HERMES_BLOCKED = range(5)
AFTER_SIGNAL = 128  # plus the signal's number
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class UserError(Exception):
    """Bad input or set-up. Its message is shown as it stands, with no traceback."""
