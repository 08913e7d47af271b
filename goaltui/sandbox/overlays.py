"""Mounts folders so that commands can read and write them, while the user's files stay the same."""

import filecmp
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from goaltui.sandbox import bubblewrap
from goaltui.sandbox.bubblewrap import NOT_ISOLATED, Mounts
from goaltui.sandbox.process import interpreter
from goaltui.sandbox.scratch import Scratch
from goaltui.util import debug_log, paths

_CODE = (".py", ".pth", ".js", ".cjs", ".mjs", ".ts", ".go", ".rs", ".rb", ".gradle", ".kts")


@dataclass(frozen=True, slots=True)
class Overlay:
    place: Path  # where commands see it
    layers: tuple[Path, ...]  # the first takes the writes, and the last is the user's own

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


@dataclass(frozen=True, slots=True)
class MountedOverlays:
    prefix: Sequence[str]  # goes before the bubblewrap command
    mounts: Mounts


def mount_overlays(
    overlays: Sequence[Overlay], command: Sequence[str], scratch: Scratch
) -> MountedOverlays:
    """Returns how the bubblewrap `command` can mount the overlays, but for those that it can't."""
    bwrap = command[0]
    overlays = [overlay for overlay in overlays if overlay.layers[-1].is_dir()]
    for layer in (layer for overlay in overlays for layer in overlay.layers[:-1]):
        paths.make_private(layer)

    def works(mounted: MountedOverlays) -> bool:
        # Each is tried at a place that exists, since its own may appear only inside a copy.
        trial = {scratch.new_folder(): mount for mount in mounted.mounts.values()}
        wrapper = [*mounted.prefix, *command, *bubblewrap.arguments(trial)]
        if reason := bubblewrap.why_it_fails(wrapper):
            debug_log.write("overlay failed", reason=reason)
        return not reason

    for method in (_by_helper, _by_bubblewrap) if overlays else ():
        if works(method(overlays, bwrap, scratch)):
            return method(overlays, bwrap, scratch)
        others = overlays if len(overlays) > 1 else ()
        if usable := [each for each in others if works(method([each], bwrap, scratch))]:
            return method(usable, bwrap, scratch)
    return MountedOverlays((), {})


def _by_helper(overlays: Sequence[Overlay], bwrap: str, scratch: Scratch) -> MountedOverlays:
    """Works with any version of bubblewrap, unless AppArmor denies its children capabilities."""
    targets = {overlay: scratch.new_folder() for overlay in overlays}
    listed = [
        [str(path) for path in (target, scratch.new_folder(), *overlay.layers)]
        for overlay, target in targets.items()
    ]
    helper = [*interpreter(), str(Path(__file__).with_name("overlay_mounter.py"))]
    namespace = [bwrap, *NOT_ISOLATED, "--unshare-user", "--cap-add", "ALL", "--die-with-parent"]
    return MountedOverlays(
        [*namespace, *helper, json.dumps(listed)],
        {overlay.place: bubblewrap.writable(target) for overlay, target in targets.items()},
    )


def _by_bubblewrap(overlays: Sequence[Overlay], _: str, scratch: Scratch) -> MountedOverlays:
    mounts: Mounts = {}
    for overlay in overlays:
        upper, *lower = map(str, overlay.layers)
        sources = [word for layer in reversed(lower) for word in ("--overlay-src", layer)]
        mounts[overlay.place] = (*sources, "--overlay", upper, str(scratch.new_folder()))
    return MountedOverlays((), mounts)
