"""Imposes another platform on the tests: `pytest --set-up NAME`.

Each set-up gives end-to-end tests the default permissions, and so a sandbox.
"""

import os
import shutil
import sys
from pathlib import Path

SET_UPS = ("bubblewrap", "refused", "macos")

# Every Python that starts gets macOS's limit on a socket's path, and its crash after a fork.
LIKE_MACOS = """
import os, sys
forked = []
os.register_at_fork(after_in_child=lambda: forked.append("anthropic" in sys.modules))

def refuse(event, arguments):
    if event in ("socket.bind", "socket.connect"):
        if isinstance(arguments[1], str) and len(os.fsencode(arguments[1])) > 103:
            raise OSError("AF_UNIX path too long")
        if any(forked):
            os.abort()

sys.addaudithook(refuse)
try:
    from goaltui.util import system
    system.FORK_IS_SAFE = False
except ImportError:
    pass
"""


def refuse_bubblewrap(folder):
    """Returns a PATH on which bubblewrap fails as on Ubuntu 24.04."""
    (program := Path(folder, "bwrap")).parent.mkdir(exist_ok=True)
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    program.chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def impose(space, name):
    del space.env["GOALTUI_PERMISSIONS"]
    if name != "bubblewrap":
        space.env["PATH"] = refuse_bubblewrap(space.root / "refused")
    if name != "macos" or sys.platform == "darwin":
        return
    folder = str(space.home / "Library/Application Support")
    space.env |= {"XDG_STATE_HOME": folder, "XDG_CONFIG_HOME": folder}
    (space.root / "refused/sitecustomize.py").write_text(LIKE_MACOS)
    space.env["PYTHONPATH"] = str(space.root / "refused")
    unshare = [shutil.which("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    hide_proc = ["/bin/sh", "-c", '/bin/mount -t tmpfs none /proc && exec "$@"', "sh"]
    space.program = [*unshare, *hide_proc, *space.program]
