"""The error that a user can mend."""


class UserError(Exception):
    """Bad input or set-up. Its message is shown as it stands, with no traceback."""
