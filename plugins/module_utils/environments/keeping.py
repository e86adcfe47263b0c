"""Takes the user's work out of a build that is about to go, to a place where it stays."""

from __future__ import annotations

import filecmp
import itertools
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..core.folders import any_length, delete_tree
from ..core.paths import kept_folder
from ..core.step import WINDOWS
from .contents import Build

_MOST_REWRITTEN_BYTES = 1 << 28


def make_parents(source: Path, target: Path, name: str) -> None:
    """With the source's modes, so that a private folder stays private."""
    target.mkdir(parents=True, exist_ok=True)
    for parent in reversed(Path(name).parents):
        if not os.path.lexists(folder := any_length(target / parent)):
            os.mkdir(folder)
            with suppress(FileNotFoundError):
                os.chmod(folder, os.stat(any_length(source / parent)).st_mode | 0o700)


def duplicate(source: str, target: str) -> None:
    """A hard link takes no room, and goes on showing what a running job writes."""
    if os.path.islink(source):
        os.symlink(os.readlink(source), target)
    elif os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    else:
        try:
            os.link(source, target)
        except OSError:  # another user's file, or a file system with no links
            shutil.copy2(source, target)


def rewritten(path: str, old: Path, new: Path) -> bytes | None:
    """The file as it must read in another build, if it names this one. All builds' paths are equally long."""
    if WINDOWS or os.path.islink(path) or not os.path.isfile(path) or os.path.getsize(path) > _MOST_REWRITTEN_BYTES:
        return None
    data = Path(path).read_bytes()
    return data.replace(os.fsencode(old), os.fsencode(new)) if old != new and os.fsencode(old) in data else None


def is_in_both(name: str, old: Path, new: Path) -> bool:
    here, there = any_length(old / name), any_length(new / name)
    if os.path.islink(here) or os.path.islink(there):
        both = os.path.islink(here) and os.path.islink(there)
        return both and os.readlink(here).replace(str(old), str(new)) == os.readlink(there)
    if not (os.path.isfile(here) and os.path.isfile(there)):
        return os.path.isdir(here) and os.path.isdir(there)
    if os.path.getsize(here) != os.path.getsize(there):
        return False
    if os.path.samefile(here, there) or filecmp.cmp(here, there, shallow=False):
        return True
    return (text := rewritten(here, old, new)) is not None and text == Path(there).read_bytes()


def remove_empty_parents(root: Path, names: Iterable[str]) -> None:
    """Python would import a folder that is left with nothing but its compiled files."""
    for folder in sorted({parent for name in names for parent in Path(name).parents if parent.name}, reverse=True):
        with suppress(OSError):
            if os.listdir(any_length(root / folder)) == ["__pycache__"]:
                for compiled in (root / folder / "__pycache__").glob("*.pyc"):
                    compiled.unlink()
                (root / folder / "__pycache__").rmdir()
            os.rmdir(any_length(root / folder))


class Keeper:
    """One new folder under kept/NAME, laid out as the build was. It is there only while it holds something."""

    def __init__(self, prefix: Path, name: str, folder: Path | None = None) -> None:
        self._prefix, self._name = prefix, name
        now = time.strftime("%Y%m%d-%H%M%S")
        folders = (kept_folder(prefix, name) / f"{now}-{number}" for number in itertools.count(1))
        self.folder = folder or next(each for each in folders if not each.exists())

    def take(self, root: Path, names: Iterable[str]) -> None:
        """By renaming alone: what is on another disk, mounted inside the build, stops the removal."""
        for name in names:
            make_parents(root, self.folder, name)
            os.replace(any_length(root / name), any_length(self.folder / name))

    def copy(self, root: Path, names: Iterable[str]) -> None:
        for name in names:
            make_parents(root, self.folder, name)
            if not os.path.lexists(any_length(self.folder / name)):
                duplicate(any_length(root / name), any_length(self.folder / name))

    def forget(self, names: list[str]) -> None:
        """For what is back in the build."""
        for name in names:
            Path(any_length(self.folder / name)).unlink(missing_ok=True)
        inside = self.folder.relative_to(self._prefix)
        remove_empty_parents(self._prefix, (f"{inside}/{name}" for name in names))

    def notes(self, what: str = "What you added or changed") -> list[str]:
        return [f"{what} in {self._name} is kept in {self.folder}."] if self.folder.exists() else []


def take_users_work(build: Build, keeper: Keeper, successor: Path | None) -> list[str]:
    """Returns the rest of it, which the build in use has as well. An edit is kept in any case."""
    work, edits = build.users_work(), set(build.changed)
    doubled = {name for name in work if successor and name not in edits and is_in_both(name, build.root, successor)}
    keeper.take(build.root, (name for name in work if name not in doubled))
    remove_empty_parents(build.root, set(work) - doubled)
    return sorted(doubled)


def retire(build: Build, prefix: Path, name: str, successor: Path | None) -> list[str]:
    """Deletes the build, and returns notes."""
    if not build.root.exists():
        return []
    keeper = Keeper(prefix, name)
    take_users_work(build, keeper, successor)
    delete_tree(build.root)
    return keeper.notes()
