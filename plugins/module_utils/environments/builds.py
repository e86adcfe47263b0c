"""A conda environment cannot be moved, so each is built at a path of its own, and a link names the one in use."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ..contract.environments import Environment, Packages, Surveyed
from ..core.folders import any_length
from ..core.paths import builds_folder, link_path
from ..core.records import environment_record, record_path, write_record
from ..core.step import WINDOWS, StepError
from . import windows_builds
from .contents import LEDGER, Build
from .jobs import may_be_in_use
from .keeping import Keeper, remove_empty_parents, retire, take_users_work
from .seeding import deleting_beside, seed
from .switching import leave, point_link
from .taking_out import recover


class Published(NamedTuple):
    changed: bool
    notes: Sequence[str] = ()


def build_path(prefix: Path, environment: Environment) -> Path:
    for part in (environment["name"], environment["digest"]):
        if not re.fullmatch(r"\w[\w.+-]*", part):
            raise StepError("install-failed", f"{part!r} cannot name a folder.")
    if WINDOWS:
        return windows_builds.build_path(prefix, environment)
    return builds_folder(prefix, environment["name"]) / environment["digest"]


def current_build(prefix: Path, name: str) -> Path | None:
    link = link_path(prefix, name)
    if not os.path.lexists(link):
        return None
    if WINDOWS and record_path(prefix, "environments", name).exists():
        return link
    target = Path(os.path.normpath(link.parent / os.readlink(link))) if link.is_symlink() else None
    if target is None or target.parent != builds_folder(prefix, name):
        raise StepError(
            "package-conflict",
            f"{link} is there already, and gpuplay did not make it.",
            "Choose another name with --env, or another --prefix.",
        )
    return target if target.exists() else None


def claim(prefix: Path, name: str) -> None:
    """Recorded before anything is built, so that `gpuplay down` finds even an interrupted first install."""
    if not record_path(prefix, "environments", name).exists():
        write_record(record_path(prefix, "environments", name), {"links": []})


def adopt(prefix: Path, name: str, root: Path) -> Build:
    """The build in use. Its lock is the record's, which covers the git checkouts in one that 0.2.0 made."""
    record = environment_record(prefix, name)
    lock: Packages = {"conda": record.get("conda", []), "wheels": record.get("wheels", [])}
    return Build(root, lock if "digest" in record and not (root / LEDGER).exists() else None)


def prepare(prefix: Path, environment: Surveyed) -> list[str]:
    """Call before looking at what the build holds. Returns notes."""
    name, root = environment["name"], Path(environment["path"])
    claim(prefix, name)
    builds = filter(None, (environment["replaces"], environment["path"]))
    notes = [note for build in builds for note in recover(prefix, name, Path(build))]
    notes += windows_builds.clear_other_build(prefix, environment) if WINDOWS else []
    if environment["replaces"] and root.exists() and not may_be_in_use(prefix, root):
        # An earlier life of this build, or a failed try, must not bring back what the user has removed since.
        keeper = Keeper(prefix, name)
        doubled = take_users_work(Build(root, environment), keeper, Path(environment["replaces"]))
        for path in (Path(any_length(root / each)) for each in doubled):
            (path.rmdir if path.is_dir() and not path.is_symlink() else path.unlink)()
        remove_empty_parents(root, doubled)
        notes += keeper.notes("What you added or changed in an earlier build")
    if environment["replaces"] and not WINDOWS and not root.exists():
        seed(prefix, environment, adopt(prefix, name, Path(environment["replaces"])))
    return notes


def remove_old_builds(prefix: Path, name: str, spared: Collection[Path | None], before: float) -> list[str]:
    """One that is newer than `before` may be another run's."""
    notes = []
    for old in sorted(builds_folder(prefix, name).iterdir()):
        if old not in spared and old.is_dir() and old.stat().st_mtime <= before and not may_be_in_use(prefix, old):
            try:
                with deleting_beside(old.parent, [each for each in spared if each]):
                    notes += retire(Build(old), prefix, name, current_build(prefix, name))
            except OSError as error:  # as with a folder of root's
                notes.append(f"The old build {old} stays: {error}")
    return notes


def publish(prefix: Path, environment: Surveyed, passed: bool, check_mode: bool) -> Published:
    """A build that failed its checks never replaces one that is in use."""
    name, build = environment["name"], Path(environment["path"])
    previous = current_build(prefix, name)
    if not passed and previous not in (None, build):
        return Published(False)
    path = record_path(prefix, "environments", name)
    old = environment_record(prefix, name)
    lock = {key: environment[key] for key in ("digest", "conda", "wheels")}
    new = {**old, **environment["record"], **lock}
    if previous != build:
        new.pop("rolled_back", None)
    if passed:
        new.pop("failed", None)
    elif "digest" not in old:
        new["failed"] = True
    if check_mode or (previous == build and new == old):
        return Published(previous != build or new != old)
    if not build.exists():
        raise StepError("install-failed", f"{build} is gone: another run removed it.", "Run gpuplay up again.")
    if previous and previous != build and not (previous / LEDGER).exists() and Build(previous).is_finished:
        adopt(prefix, name, previous).save()  # while the record still has its lock
    way_back = previous if previous != build and not old.get("failed") else None
    if way_back:
        leave(prefix, name, Build(way_back), old, build)
    if WINDOWS:
        return Published(True, windows_builds.put_in_place(prefix, environment, lambda: write_record(path, new)))
    link = link_path(prefix, name)
    last_switch = link.lstat().st_mtime if link.is_symlink() else 0
    if previous != build:
        point_link(prefix, name, build)
    write_record(path, new)
    # The last one stays, for a job that is just starting and for a rollback.
    return Published(True, remove_old_builds(prefix, name, (build, way_back), last_switch) if previous != build else ())
