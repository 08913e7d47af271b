"""A program that mounts overlays and then becomes bubblewrap, which lacks overlays before 0.11.

It runs in a user namespace of its own, with the standard library only. For each overlay, its
arguments give the target, the work folder, the upper and the lower folders, and then ";". The rest
is the command to run.
"""

import ctypes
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
    words = sys.argv[1:]
    while ";" in words:
        mount(*words[: words.index(";")])
        words = words[words.index(";") + 1 :]
    # bubblewrap refuses to start with capabilities.
    LIBC.prctl(PR_CAP_AMBIENT, *map(ctypes.c_ulong, (PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)))
    os.execv(words[0], words)
