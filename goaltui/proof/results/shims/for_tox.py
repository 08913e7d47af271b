"""Carries the shims into tox's environments, which drop every variable that they do not list."""

from __future__ import annotations

import os
from typing import Any

from .record import FOLDER


def join(_: Any) -> None:
    request = __import__("tox.execute.request", fromlist=["ExecuteRequest"]).ExecuteRequest
    create = request.__init__

    def with_shims(self: Any, *arguments: Any, **options: Any) -> None:
        create(self, *arguments, **options)
        if self.run_id.startswith("commands"):
            paths = filter(None, [os.path.join(FOLDER, "shims"), self.env.get("PYTHONPATH")])
            self.env = {**self.env, "PYTHONPATH": os.pathsep.join(paths)}

    request.__init__ = with_shims
