"""Puts a piece of the user's work from one tree into a build, in a way that can be taken back."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..core.folders import any_length
from .contents import Build
from .keeping import Keeper, duplicate, is_in_both, make_parents, remove_empty_parents, rewritten
from .packages import Package

# Where a file of the user's own may spell out the build's path. Their data is never read.
_NAMES_THE_BUILD = re.compile(r"bin/[^/]+|etc/.*|share/jupyter/.*\.json|lib/[^/]+/site-packages/[^/]+|[^/]+\.(sh|conf)")


@dataclass(eq=False)
class Change:
    title: str
    files: list[str]
    package: Package | None = None


@dataclass
class _Done:
    added: list[str] = field(default_factory=list)
    displaced: list[str] = field(default_factory=list)


def _listings_last(name: str) -> tuple[bool, bool]:
    """So that, wherever a graft is cut short, the files that it has left are still known as their package's."""
    return name.endswith("-info/RECORD") or "conda-meta/" in name, "-info/" in name


class Grafts:
    """What a graft displaces waits with a keeper, so that an interruption loses nothing."""

    def __init__(self, source: Path, build: Build, keeper: Keeper, pythons: tuple[str, str] = ("", "")) -> None:
        self._source, self._build, self._keeper = source, build, keeper
        self._folders = [f"/python{version}" for version in pythons]
        self._users = set(build.users_work())
        self.done: dict[Change, _Done] = {}

    def place_of(self, name: str) -> str:
        old, new = self._folders
        return name.replace(f"lib{old}/", f"lib{new}/", 1)

    def _counterparts(self, package: Package) -> Iterable[str]:
        same = [other for other in self._build.packages if other.releases.keys() & package.releases.keys()]
        shared = {name for other in self._build.packages if other not in same for name in other.files}
        shared.update(other.listing for other in same if other.is_conda and not package.is_conda)  # as pip does
        return (name for other in same for name in self._build.files_of(other) if name not in shared)

    def _put(self, name: str, may_name_the_build: bool) -> None:
        old, new = self._source, self._build.root
        source, target = any_length(old / name), any_length(new / self.place_of(name))
        make_parents(old, new, self.place_of(name))
        if os.path.islink(source):
            os.symlink(os.readlink(source).replace(str(old), str(new)), target)
        elif may_name_the_build and (data := rewritten(source, old, new)) is not None:
            before, after = (folder.encode() for folder in self._folders)
            Path(target).write_bytes(data if b"\0" in data else data.replace(before, after))
            shutil.copymode(source, target)
        else:
            duplicate(source, target)

    def add(self, change: Change) -> None:
        root, done = self._build.root, self.done.setdefault(change, _Done())
        lacking = [name for name in change.files if not is_in_both(name, self._source, root)]
        places = set(map(self.place_of, change.files))
        others = set(self._counterparts(change.package)) - places if change.package and lacking else ()
        in_the_way = {*others, *(self.place_of(name) for name in lacking)}
        done.displaced = [name for name in in_the_way if os.path.lexists(self._build.path(name))]
        earlier = {name for other in self.done.values() for name in other.added}
        done.displaced = sorted((name for name in done.displaced if name not in earlier), key=_listings_last)
        self._keeper.take(root, done.displaced)
        remove_empty_parents(root, others)
        for name in (name for name in lacking if self.place_of(name) not in earlier):
            self._put(name, bool(change.package or _NAMES_THE_BUILD.fullmatch(name)))
            done.added.append(self.place_of(name))

    def undo(self, change: Change) -> None:
        root, done = self._build.root, self.done.pop(change)
        for path in map(self._build.path, done.added):
            (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
        remove_empty_parents(root, done.added)
        for name in reversed(done.displaced):
            make_parents(self._keeper.folder, root, name)
            os.replace(any_length(self._keeper.folder / name), self._build.path(name))
        self._keeper.forget(done.displaced)

    def finish(self) -> None:
        """Of what was displaced, only the user's stays with the keeper."""
        self._keeper.forget([name for done in self.done.values() for name in done.displaced if name not in self._users])
