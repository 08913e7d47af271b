"""A program that mounts overlays and then becomes bubblewrap, which lacks overlays before 0.11.

It runs in a user namespace of its own, with the standard library only. Its first argument is a JSON
list of [target, work folder, upper folder, lower folders...]; the rest is the command to run.
"""

import ctypes
import json
import os
import sys

PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL = 47, 4
LIBC = ctypes.CDLL(None, use_errno=True)


def mount(target: str, *folders: str) -> None:
    # Descriptors avoid having to escape the commas and colons that a name can hold.
    work, upper, *lower = (f"/proc/self/fd/{os.open(name, os.O_PATH)}" for name in folders)
    # With an index, a second sandbox could not use the same upper folder.
    options = f"userxattr,index=off,workdir={work},upperdir={upper},lowerdir={':'.join(lower)}"
    if LIBC.mount(b"overlay", os.fsencode(target), b"overlay", ctypes.c_ulong(0), options.encode()):
        sys.exit(f"an overlay on {folders[-1]} failed: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    for overlay in json.loads(sys.argv[1]):
        mount(*overlay)
    # bubblewrap refuses to start with capabilities.
    LIBC.prctl(PR_CAP_AMBIENT, *map(ctypes.c_ulong, (PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)))
    os.execv(sys.argv[2], sys.argv[2:])
