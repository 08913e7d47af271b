"""Mounts folders so that commands can read and write them, while the user's files stay the same."""

import filecmp
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from goaltui.sandbox import bubblewrap
from goaltui.sandbox.bubblewrap import NOT_ISOLATED, Mounts
from goaltui.sandbox.process import interpreter
from goaltui.sandbox.scratch import Scratch
from goaltui.util import debug_log, paths

_CODE = (".py", ".pth", ".js", ".cjs", ".mjs", ".ts", ".go", ".rs", ".rb", ".gradle", ".kts")


class Overlay(Struct, frozen=True):
    place: Path  # where commands see it
    layers: tuple[Path, ...]  # the first takes the writes, and the last is the user's own

    @property
    def folders(self) -> tuple[Path, ...]:
        """The layers to mount. A single file is taken from an overlay of its folder."""
        is_file = self.layers[-1].is_file()
        return tuple(layer.parent if is_file else layer for layer in self.layers)

    def changed_code(self, *, added: bool, folder: str = "") -> Iterator[Path]:
        """Yields the code files that commands have changed and, if wanted, those they `added`."""
        with suppress(OSError), os.scandir(self.layers[0] / folder) as entries:
            for entry in entries:
                name = os.path.join(folder, entry.name)
                is_folder = entry.is_dir(follow_symlinks=False)
                if not (is_folder or name.endswith(_CODE) or folder.endswith("bin")):
                    continue
                if not os.path.lexists(users := self.layers[-1] / name) and not added:
                    continue
                if is_folder:
                    yield from self.changed_code(added=added, folder=name)
                elif not (entry.is_file() and users.is_file() and filecmp.cmp(entry, users)):
                    yield self.place / name


class MountedOverlays(Struct, frozen=True):
    prefix: Sequence[str]  # goes before the bubblewrap command
    mounts: Mounts


Method = Callable[[Sequence[Overlay], str, Scratch], MountedOverlays]


@cache
def overlay_method(bwrap: str, state: Path) -> Method | None:
    """Finds out how this machine mounts an overlay whose upper layer is in the state folder."""
    scratch = Scratch(state)
    try:
        trial = [Overlay(state, (scratch.new_folder(), scratch.new_folder()))]
        methods = (_by_helper, _by_bubblewrap)
        return next((m for m in methods if _works(m, trial, [bwrap, *NOT_ISOLATED], scratch)), None)
    finally:
        scratch.remove()


def mount_overlays(
    overlays: Sequence[Overlay], command: Sequence[str], scratch: Scratch, *, careful: bool
) -> MountedOverlays:
    """Returns how the bubblewrap `command` can mount the overlays, but for those that it can't."""
    overlays = [overlay for overlay in overlays if overlay.layers[-1].exists()]
    if not overlays or not (method := overlay_method(command[0], paths.state_folder())):
        return MountedOverlays((), {})
    for layer in (layer for overlay in overlays for layer in overlay.folders[:-1]):
        paths.make_private(layer)
    if careful and not _works(method, overlays, command, scratch):
        overlays = [each for each in overlays if _works(method, [each], command, scratch)]
    return method(overlays, command[0], scratch) if overlays else MountedOverlays((), {})


def _works(
    method: Method, overlays: Sequence[Overlay], command: Sequence[str], scratch: Scratch
) -> bool:
    mounted = method(overlays, command[0], scratch)
    # Each is tried at a place that exists, since its own may appear only inside a copy.
    trial = {
        scratch.new_file(b"") if os.path.isfile(each.layers[-1]) else scratch.new_folder(): mount
        for each in overlays
        if (mount := mounted.mounts.get(each.place))
    }
    if reason := bubblewrap.why_it_fails([*mounted.prefix, *command, *bubblewrap.arguments(trial)]):
        debug_log.write("overlay failed", reason=reason)
    return not reason


def _by_helper(overlays: Sequence[Overlay], bwrap: str, scratch: Scratch) -> MountedOverlays:
    """Works with any version of bubblewrap, unless AppArmor denies its children capabilities."""
    listed, mounts = [], {}
    for overlay in overlays:
        target, users = scratch.new_folder(), overlay.layers[-1]
        listed += [*map(str, (target, scratch.new_folder(), *overlay.folders)), ";"]
        mounts[overlay.place] = bubblewrap.writable(target / users.relative_to(overlay.folders[-1]))
    helper = [*interpreter(), str(Path(__file__).with_name("overlay_mounter.py"))]
    namespace = [bwrap, *NOT_ISOLATED, "--unshare-user", "--cap-add", "ALL", "--die-with-parent"]
    return MountedOverlays([*namespace, *helper, *listed], mounts)


def _by_bubblewrap(overlays: Sequence[Overlay], _: str, scratch: Scratch) -> MountedOverlays:
    mounts: Mounts = {}
    for overlay in (each for each in overlays if each.layers[-1].is_dir()):
        upper, *lower = map(str, overlay.layers)
        sources = [word for layer in reversed(lower) for word in ("--overlay-src", layer)]
        mounts[overlay.place] = (*sources, "--overlay", upper, str(scratch.new_folder()))
    return MountedOverlays((), mounts)
