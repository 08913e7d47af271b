"""What differs between Linux and macOS. The programs that the sandbox starts keep their own."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

IS_MAC = sys.platform == "darwin"
HAS_PROC = os.path.isdir("/proc/self")
# On macOS, a child that goes on without `exec` can crash in the system's TLS and DNS libraries.
FORK_IS_SAFE = not IS_MAC
ONLY_HOLD = getattr(os, "O_PATH", os.O_RDONLY | os.O_NONBLOCK)  # opens a file, but not to read it
SHORT_TEMP = Path(os.path.realpath("/tmp"))  # $TMPDIR can be too long for a socket's path
LONGEST_SOCKET_PATH = 100  # both systems allow a few bytes more


def is_running(process_id: int) -> bool:
    try:
        os.kill(process_id, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """Gives a name for the socket that is short enough, however long its folder's path is."""
    if len(os.fsencode(path)) <= LONGEST_SOCKET_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix="goaltui", dir=SHORT_TEMP) as folder:
        os.symlink(path.parent, link := f"{folder}/to")
        yield f"{link}/{path.name}"


def exec_if_needed(function: Callable[..., None], arguments: Sequence[object], *kept: int) -> None:
    """In a forked child that may not go on, becomes a new Python that calls the function.

    The `kept` descriptors stay open, and follow the arguments.
    """
    if FORK_IS_SAFE:
        return
    import pickle

    with tempfile.TemporaryFile() as file:
        pickle.dump((function, (*arguments, *kept)), file)
        file.seek(0)
        for descriptor in (file.fileno(), *kept):
            os.set_inheritable(descriptor, True)
        call = f"import pickle\nwith open({file.fileno()}, 'rb') as f: goaltui, a = pickle.load(f)"
        os.execv(sys.executable, [sys.executable, "-P", "-c", f"{call}\ngoaltui(*a)"])


def copy_file(source: str, target: str) -> None:
    """Makes a new file with the same bytes. The two share their blocks if the file system can."""
    if IS_MAC:
        import ctypes

        if ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0:
            return
    elif hasattr(os, "copy_file_range"):
        with open(source, "rb", buffering=0) as old, open(target, "wb", buffering=0) as new:
            try:
                while os.copy_file_range(old.fileno(), new.fileno(), 2**30):
                    pass
            except OSError:  # as between file systems. A full disk fails again below.
                pass
            else:
                return
    shutil.copyfile(source, target)


def install_command(package: str) -> str:
    """Returns the command that installs a package on this system."""
    if IS_MAC:
        return f"brew install {package}"
    verbs = {"apt-get": "install", "dnf": "install", "zypper": "install", "pacman": "-S"}
    verbs["apk"] = "add"
    program = next(filter(shutil.which, verbs), "apt-get")
    return f"{'sudo ' if os.geteuid() else ''}{program} {verbs[program]} {package}"
