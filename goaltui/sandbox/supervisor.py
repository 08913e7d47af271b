"""A program that starts commands and makes sure that none outlives goaltui.

It runs in an interpreter of its own, with the standard library only. For each command it forks a
keeper, which adopts the command's orphans, so that even a detached child stays in a tree that can
be found. Both watch a socket: however goaltui ends, the kernel closes it and the tree is killed.

goaltui sends the supervisor one byte with descriptors, the first of which is a channel for replies:

`R` runs a command. The second descriptor is the output pipe; a third and a fourth, if given, are
standard input and output. On the channel goaltui sends the keeper a marshalled (folder, arguments,
environment), and gets lines back: `started`, then `exited CODE` or `failed REASON`. The channel
closes when the whole tree is gone.

`4` and `6` ask for a TCP socket for that version of IP. It belongs to the sandbox's network, so
goaltui can listen and connect there.
"""

import ctypes
import marshal
import os
import select
import signal
import socket
import sys
import time

GRACE_SECONDS = 0.5  # between SIGTERM and SIGKILL: enough for git to remove its lock files
LINUX = sys.platform == "linux" and os.path.isdir("/proc/self")
PR_SET_DUMPABLE, PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 4, 15, 36
IGNORED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
RESTORED = (*IGNORED, signal.SIGPIPE, signal.SIGXFSZ)
LIBC = ctypes.CDLL(None)


def supervise(control: socket.socket) -> None:
    for number in IGNORED:
        signal.signal(number, signal.SIG_IGN)
    prctl(PR_SET_NAME, b"shell-keeper")  # so that a command's `killall python` misses it
    prctl(PR_SET_DUMPABLE, 0)  # so that a command cannot reach a channel through /proc
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    child_ended = watch_children()
    keepers: set[int] = set()
    while True:
        ready = select.select([control.fileno(), child_ended], [], [])[0]
        if child_ended in ready:
            os.read(child_ended, 4096)
            reap_keepers(keepers)
        if control.fileno() not in ready:
            continue
        request, descriptors, _, _ = socket.recv_fds(control, 1, 4)
        if not descriptors:
            break
        if request != b"R":
            send_socket(descriptors[0], socket.AF_INET6 if request == b"6" else socket.AF_INET)
        elif keeper := os.fork():
            keepers.add(keeper)
        else:
            control.close()
            keep(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    deadline = time.monotonic() + 2 * GRACE_SECONDS  # each keeper is ending its own tree
    while reap()[1] and time.monotonic() < deadline:
        time.sleep(0.005)
    send(descendants(), signal.SIGKILL)


def send_socket(channel: int, family: socket.AddressFamily) -> None:
    try:
        with socket.socket(fileno=os.dup(channel)) as replies, socket.socket(family) as new:
            socket.send_fds(replies, [b"S"], [new.fileno()])
    except OSError:
        return  # the closed channel tells goaltui


def reap_keepers(keepers: set[int]) -> None:
    """Kills what a keeper left behind, if it was itself killed."""
    ended, _ = reap()
    orphaned = any(status or pid not in keepers for pid, status in ended.items())
    keepers.difference_update(ended)
    send(list(keepers), signal.SIGCONT)  # one that was suspended could not end its tree
    if orphaned:
        send(descendants(spared=keepers), signal.SIGKILL)


def keep(channel: int, output: int, *streams: int) -> None:
    """Runs one command, and stays until its last descendant is gone. Never returns."""
    status = 1
    try:
        # posix_spawn could start the session, but conda-forge's and uv's Pythons lack that option.
        os.setsid()
        prctl(PR_SET_CHILD_SUBREAPER, 1)
        child_ended = watch_children()
        if shell := start(channel, output, streams):
            try:
                follow(shell, channel, child_ended)
            finally:
                end_tree(shell)
        status = 0
    finally:
        os._exit(status)


def start(channel: int, output: int, streams: tuple[int, ...]) -> int | None:
    stdin, stdout = streams or (os.open(os.devnull, os.O_RDONLY), output)
    for descriptor in (channel, output, stdin, stdout):
        os.set_inheritable(descriptor, False)
    os.set_blocking(channel, True)
    with open(channel, "rb", closefd=False) as request:
        folder, arguments, environment = marshal.load(request)
    os.write(channel, b"started\n")
    actions = [(os.POSIX_SPAWN_DUP2, old, new) for new, old in enumerate((stdin, stdout, output))]
    try:
        os.chdir(folder)
        return os.posix_spawn(
            arguments[0],
            arguments,
            environment,
            file_actions=actions,
            setpgroup=0,
            setsigdef=RESTORED,
            setsigmask=(),
        )
    except (OSError, ValueError) as error:
        os.write(channel, os.fsencode(f"failed {error}\n"))
        return None
    finally:
        for descriptor in {stdin, stdout, output}:
            os.close(descriptor)
        os.chdir("/")


def follow(shell: int, channel: int, child_ended: int) -> None:
    """Returns when the tree is gone, or goaltui has closed its end of the channel."""
    while True:
        ready = select.select([channel, child_ended], [], [], None if LINUX else 1)[0]
        if channel in ready:
            return
        if ready:
            os.read(child_ended, 4096)
        ended, has_children = reap()
        if shell in ended:
            code = os.waitstatus_to_exitcode(ended[shell])
            os.write(channel, b"exited %d\n" % (code if code >= 0 else 128 - code))
        if not has_children and not tree(shell):
            return


def end_tree(shell: int) -> None:
    members = tree(shell)
    send(members, signal.SIGTERM)
    send(members, signal.SIGCONT)
    deadline = time.monotonic() + GRACE_SECONDS
    while members:
        time.sleep(0.005)
        members = tree(shell)
        # Children of sudo cannot be signalled; waiting for them would be for ever.
        if time.monotonic() > deadline and not send(members, signal.SIGKILL):
            return


def tree(shell: int) -> list[int]:
    """Returns the processes that are left of a command or, without /proc, its process group."""
    _, has_children = reap()
    if LINUX:
        return descendants() if has_children else []
    return [-shell] if send([-shell], 0) else []


def descendants(spared: set[int] | None = None) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if LINUX else ()):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as file:
                parent = int(file.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        if not spared or int(name) not in spared:
            children.setdefault(parent, []).append(int(name))
    found = children.pop(os.getpid(), [])
    for pid in found:
        found.extend(children.pop(pid, ()))
    return found


def send(pids: list[int], number: int) -> bool:
    """Sends the signal, and returns whether it reached any of the processes."""
    reached = False
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            continue
        reached = True
    return reached


def reap() -> tuple[dict[int, int], bool]:
    """Returns the wait statuses of the children that have ended, and whether others remain."""
    ended: dict[int, int] = {}
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return ended, False
        if not pid:
            return ended, True
        ended[pid] = status


def watch_children() -> int:
    """Returns a descriptor that becomes readable whenever a child ends."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return readable


def prctl(option: int, value: int | bytes) -> None:
    if LINUX:
        LIBC.prctl(option, value if isinstance(value, bytes) else ctypes.c_ulong(value), 0, 0, 0)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    supervise(socket.socket(fileno=int(sys.argv[1])))
