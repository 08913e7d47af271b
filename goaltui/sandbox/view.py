"""Maps the paths that commands see to where the files really are."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from goaltui.sandbox.caches import cache_folders, drop_outdated
from goaltui.sandbox.choice import abilities
from goaltui.sandbox.original import Original, redirect
from goaltui.sandbox.overlays import Overlay
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.scratch import Scratch
from goaltui.util import paths, system
from goaltui.util.errors import ToolError
from goaltui.workspace.repository import Repository, find_repository, is_within, resolved
from goaltui.workspace.rules import rules_for

RUN = Path("/run")
PRIVATE_TEMP = RUN / "goaltui/tmp"
SHARED_TEMP = (Path("/tmp"), Path("/var/tmp"))
_OWN_TEMP = ".goaltui"
MOST_LINKS = 40  # in one path, as in Linux

# In a repository's subfolder, tools write to these folders of the levels above it.
_BUILT_ABOVE = ("node_modules", "target", ".venv")


class View:
    """The file system as one shell's commands see it. Its properties block when first read.

    `original` makes the workspace a git worktree of that one, or, with `parent`, a throw-away copy
    of what the parent's commands see.
    """

    def __init__(
        self,
        workspace: Path,
        sandbox: Sandbox | None,
        original: Original | None = None,
        parent: "View | None" = None,
    ) -> None:
        self.workspace = workspace
        self.sandbox = sandbox
        self.original = original
        self.parent = parent
        self.owner: Path = parent.owner if parent else workspace  # the session's workspace
        self.scratch = Scratch(self.owner)

    @cached_property
    def mounts(self) -> bool:
        """Whether bubblewrap makes the view. If not, commands see each file where it really is."""
        return bool(self.sandbox or self.original) and abilities(self.owner).mounts

    @property
    def moved(self) -> bool:
        """Whether the workspace is mounted at its original's path."""
        return bool(self.original) and self.mounts

    @cached_property
    def own_tree(self) -> tuple[Path, Path]:
        """The folder that a copy or a whole worktree stands in for, and its own real path."""
        if self.parent:
            return resolved(self.parent.place), resolved(self.workspace)
        depth = len(resolved(self.workspace).relative_to(self._top).parts)
        users = resolved(self.originals[-1] if self.original else self.workspace)
        return (users, *users.parents)[min(depth, len(users.parents))], self._top

    @cached_property
    def redirects(self) -> dict[Path, Path]:
        """The folders that it stands in for, each with the real folder that takes its place."""
        if not self.original:
            return {}
        above = self.parent.redirects if self.parent else dict([self.own_tree])
        names = [name for each in self.originals for name in (each, resolved(each))]
        return above | dict.fromkeys(names, resolved(self.workspace))

    @cached_property
    def place(self) -> Path:
        """Where commands see the workspace."""
        if not (self.original and self.moved):
            return self.workspace
        return self.parent.place if self.parent else resolved(self.original.workspace)

    @cached_property
    def trees(self) -> dict[Path, Path]:
        """The places that show another folder, and those folders: a whole worktree, or a copy."""
        if not self.moved:
            return {}
        workspace = resolved(self.workspace)
        if self.parent:
            return self.parent.trees | {resolved(self.place): workspace}
        return {self.top_place: self._top}

    @cached_property
    def top_place(self) -> Path:
        """Where commands see the top folder of the repository."""
        if self.parent:
            return self.parent.top_place
        return self.own_tree[0] if self.moved else self._top

    def repository(self) -> Repository | None:
        return find_repository(resolved(self.owner))

    def writable(self) -> list[Path]:
        chosen = self.sandbox.writable if self.sandbox else ()
        return [resolved(folder) for folder in (self.workspace, *chosen)]

    @property
    def hides_files(self) -> bool:
        """Whether files in the workspace can be kept from commands. Landlock cannot do that."""
        return bool(self.sandbox) and (self.mounts or system.IS_MAC)

    def restricted(self) -> tuple[list[Path], list[Path]]:
        """Returns the paths to hide and to keep read-only, with their counterparts in a copy."""
        rules = rules_for(self.owner).denied_paths()
        origins = [resolved(each) for each in self.originals]

        def here(named: Iterable[Path]) -> list[Path]:
            found = list(map(resolved, named))
            inside = [p.relative_to(o) for p in found for o in origins if p.is_relative_to(o)]
            return [*found, *(resolved(self.workspace) / path for path in inside)]

        unsaved = self.sandbox.unsaved() if self.sandbox and not self.parent else []
        return here(rules.hidden), here([*rules.read_only, *unsaved])

    @cached_property
    def originals(self) -> list[Path]:
        """The workspaces that this one stands in for: a copy's worktree, and the user's own."""
        own = [self.original.workspace] if self.original else []
        return own + (self.parent.originals if self.parent else [])

    @cached_property
    def temp(self) -> dict[Path, Path]:
        """The sandbox's temporary folders, by their places."""
        if not self.sandbox:
            return {}
        if not self.mounts:
            return {self.scratch.make_short(): self.scratch.short}
        places = [PRIVATE_TEMP, *shared_temp()]
        return {place: self.scratch.folder / _file_name(place) for place in places}

    @property
    def own_temp(self) -> Path:
        """The place that $TMPDIR names."""
        return next(iter(self.temp))

    @cached_property
    def still_visible(self) -> set[Path]:
        """What commands need from the host's /tmp and /run, which the sandbox replaces."""
        found, replaced = set(), shared_temp()
        for path in filter(os.path.exists, self._needed()):
            found |= {path} if RUN in path.parents else set()
            # The whole top folder, since no command can then swap a part of the path for a link.
            found |= {top for top in (path, *path.parents) if top.parent in replaced}
        return found

    @cached_property
    def caches(self) -> list[Overlay]:
        if self.parent:
            return [self._on_top_of(overlay) for overlay in self.parent.caches]
        folders = cache_folders() if self.sandbox and self.mounts else []
        overlays = [
            self._overlay(folder, self.scratch.lasting, folder)
            for folder in folders
            if not is_within(folder, self.writable())
        ]
        for overlay in overlays:
            drop_outdated(*overlay.layers)
        return overlays

    @cached_property
    def shared(self) -> list[Overlay]:
        """The installed dependencies that belong to the original, or to the folders above."""
        found = {each.place: self._on_top_of(each) for each in self._inherited()}
        if self.original and self.moved:
            home = self.scratch.folder if self.parent else self.scratch.lasting
            for name in self.original.shared:
                place = Path(os.path.normpath(resolved(self.place) / name))
                source = resolved(self.original.workspace / name)
                found.setdefault(place, self._overlay(place, home, source))
        return [overlay for overlay in found.values() if overlay.layers[-1].exists()]

    def locate(self, path: Path, *, write: bool) -> Path:
        """Returns the real, resolved path of what commands see at the absolute `path`."""
        if not self.mounts:
            real = resolved(path)
            own = resolved(Path(redirect(str(real), self.redirects))) if self.original else real
            return own if write or os.path.lexists(own) else real  # as a skill that git ignores
        seen, pending, links = Path("/"), list(reversed(self.as_seen(path).parts)), 0
        while pending:
            name = pending.pop()
            step = seen.parent if name == ".." else seen / name
            real = self._real(step, write=False)
            if links < MOST_LINKS and os.path.islink(real):
                links += 1
                pending += reversed(real.readlink().parts)
            else:
                seen = step
        return resolved(self._real(seen, write=write))

    def as_seen(self, real: Path) -> Path:
        """Returns the path by which commands know a real path."""
        for place, layers in self._sources.items():
            for layer in layers:
                if layer != place and real.is_relative_to(layer):
                    return place / real.relative_to(layer)
        return real

    def is_private(self, real: Path) -> bool:
        """Returns whether the path is in a temporary folder or a layer of the commands' own."""
        layers = [layer for each in (*self.caches, *self.shared) for layer in each.layers[:-1]]
        return is_within(real, map(resolved, [*self.temp.values(), *layers]))

    def shows(self, real: Path) -> bool:
        """Returns whether the sandbox or a shared folder shows this file, credentials aside."""
        if not self.sandbox:
            return is_within(real, [overlay.layers[-1] for overlay in self.shared])
        replaced = (RUN, Path("/proc"), Path("/dev"), *shared_temp())
        return not is_within(real, replaced) or is_within(real, self.still_visible)

    def new_temp_folder(self) -> Path:
        """Makes a folder of goaltui's own among the sandbox's temporary files."""
        return paths.make_private(self.temp[self.own_temp] / _OWN_TEMP / os.urandom(6).hex())

    def temp_files(self) -> frozenset[str]:
        """Returns what commands have left at the top of their temporary folders."""
        found = {place / file.name for place, real in self.temp.items() for file in real.glob("*")}
        own = {place / _OWN_TEMP for place in self.temp}
        return frozenset(map(str, found - self.still_visible - own))

    def changed_dependencies(self) -> list[Path]:
        """Returns the code in caches and shared folders that differs from the user's."""
        found = [path for each in self.caches for path in each.changed_code(added=False)]
        return found + [path for each in self.shared for path in each.changed_code(added=True)]

    @cached_property
    def _top(self) -> Path:
        repository = self.repository()
        return repository.top if repository else resolved(self.workspace)

    @cached_property
    def _sources(self) -> dict[Path, tuple[Path, ...]]:
        """The real folders behind each place, longest place first."""
        found: dict[Path, tuple[Path, ...]] = {place: (place,) for place in self.still_visible}
        for place, real in (self.temp | self.trees).items():
            found[place] = (resolved(real),)
        for overlay in (*self.caches, *self.shared):
            found[overlay.place] = tuple(map(resolved, overlay.layers))
        for folder in self.writable():
            found.setdefault(folder, (folder,))
        return dict(sorted(found.items(), key=lambda pair: -len(pair[0].parts)))

    def _real(self, seen: Path, *, write: bool) -> Path:
        place = next((place for place in self._sources if seen.is_relative_to(place)), None)
        if place is None:
            return seen
        options = [layer / seen.relative_to(place) for layer in self._sources[place]]
        if write and len(options) > 1:
            raise ToolError(
                f"{seen} is in {place}, which is shared with the user, so the file tools can't "
                "change it. A command can, but only this workspace's commands will see the change."
            )
        if place in self.temp and write:
            paths.make_private(self.temp[place])
        elif place in self.temp:
            options.append(seen)  # the user may name a file in the host's /tmp
        return next(filter(os.path.lexists, options), options[0])

    def _needed(self) -> Iterator[Path]:
        if not self.sandbox:
            return
        names = [sys.executable, sys.prefix, sys.base_prefix, str(Path.home())]
        names += map(str, (self.workspace, self.owner, self.place, *self.sandbox.writable))
        names += [str(overlay.place) for overlay in self.caches]
        names += [str(found.folder)] if (found := self.repository()) and found.genuine else []
        names += ["/etc/resolv.conf"] if self.sandbox.allow_network else []
        # A command could turn a folder of the workspace into a link to something that is hidden.
        own = (self.owner, self.place)
        names += [name for name in os.get_exec_path() if not is_within(Path(name), own)]
        for name in filter(os.path.isabs, names):
            yield from (Path(os.path.normpath(name)), resolved(Path(name)))

    def _inherited(self) -> list[Overlay]:
        """Returns the parent's shared folders, or the dependencies above a subfolder."""
        if self.parent and self.parent.shared:
            return self.parent.shared
        above = resolved(self.place).parents if self.mounts else ()
        return [
            Overlay(folder / name, (folder / name,))
            for folder in above
            for name in _BUILT_ABOVE
            if folder.is_relative_to(self.top_place) and not is_within(folder, self.writable())
            if not os.path.islink(folder / name)
        ]

    def _on_top_of(self, overlay: Overlay) -> Overlay:
        return self._overlay(overlay.place, self.scratch.folder, *overlay.layers)

    @staticmethod
    def _overlay(place: Path, home: Path, *lower: Path) -> Overlay:
        own = home / "layers" / _file_name(place)
        return Overlay(place, (own / lower[-1].name if lower[-1].is_file() else own, *lower))


def shared_temp() -> list[Path]:
    return [resolved(folder) for folder in SHARED_TEMP if folder.is_dir()]


def _file_name(place: Path) -> str:
    return quote(os.fsencode(place), safe="")[-200:]
