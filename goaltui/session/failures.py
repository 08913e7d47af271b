"""Turns an exception into words for the user."""

from goaltui.model.api import ModelError
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact


def explain(error: BaseException) -> str:
    if isinstance(error, ModelError | UserError | OSError):
        return redact(str(error))
    # Local variables stay out of it, since one may hold a key.
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    where = f" in {frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno}" if frame else ""
    return redact(f"goaltui hit an internal error: {type(error).__name__}: {error}{where}")
