"""Removes environments, the shell's set-up, conda and the tools."""

from __future__ import annotations

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from ..core.folders import delete_tree
from ..core.journal import Journal, as_owner
from ..core.paths import (
    BUILDS,
    CACHE,
    ENVS,
    MARKER,
    RECORDS,
    STAMPS,
    TOOLKITS,
    TOOLS,
    TRASH,
    VERDICTS,
    builds_folder,
    link_path,
)
from ..core.records import environment_record, shell_record, write_atomically
from ..core.step import WINDOWS, StepError
from ..environments.builds import adopt
from ..environments.contents import Build
from ..environments.jobs import hides_jobs, require_no_jobs
from ..environments.keeping import retire
from ..environments.kernels import unregister
from ..environments.shell_block import remove_block
from ..environments.taking_out import recover
from ..environments.windows_builds import remove_folders
from ..windows.shell_init import undo_windows_shell


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _builds_of(prefix: Path, name: str) -> list[Path]:
    return [path for path in sorted(builds_folder(prefix, name).glob("*")) if path.is_dir() and not path.is_symlink()]


def require_unused(prefix: Path, names: list[str]) -> None:
    """Where jobs may be out of sight, only the user knows: asking a second time on one host is their word."""
    builds = [build for name in names for build in _builds_of(prefix, name)]
    for build in builds:
        require_no_jobs(build)
    if not (builds and hides_jobs(prefix)):
        return
    asked = prefix / STAMPS / socket.gethostname() / "down"
    before = asked.read_text().split() if asked.exists() and time.time() - asked.stat().st_mtime < 3600 else []
    if not set(names) <= set(before):
        write_atomically(asked, " ".join(names))
        message = (
            f"Other machines may share {prefix}, and their jobs cannot be seen from here. Nothing in it was removed."
        )
        fix = f"If no job uses {', '.join(names)}, run the same command again within an hour."
        raise StepError("action-required", message, fix, pending=True)


def remove_environment(journal: Journal, name: str) -> list[str]:
    for folder in (journal.prefix / VERDICTS / name, journal.prefix / BUILDS / TRASH, journal.prefix / TRASH):
        delete_tree(folder)
    notes = recover(journal.prefix, name, link_path(journal.prefix, name))
    if WINDOWS:
        notes += remove_folders(journal.prefix, name)
        unregister(journal.prefix, name)
        return notes
    unregister(journal.prefix, name)
    link, builds = link_path(journal.prefix, name), builds_folder(journal.prefix, name)
    in_use = next((build for build in _builds_of(journal.prefix, name) if build.resolve() == link.resolve()), None)
    for build in (build for build in _builds_of(journal.prefix, name) if build != in_use):
        notes += retire(Build(build), journal.prefix, name, in_use)
    if in_use:
        notes += retire(adopt(journal.prefix, name, in_use), journal.prefix, name, None)
    for outside in map(Path, environment_record(journal.prefix, name).get("links", [])):
        if outside.is_symlink() and Path(os.readlink(outside)) == link:
            outside.unlink()
            _remove_if_empty(outside.parent, outside.parent.parent)
    if link.is_symlink() and link.resolve().parent == builds.resolve():
        link.unlink()
    _remove_if_empty(builds, link.parent, builds.parent)
    return notes


def remove_shell_block(journal: Journal) -> None:
    record = shell_record(journal.prefix)
    if WINDOWS:
        undo_windows_shell(journal.prefix, record)
    for file in map(Path, record.get("files", [])):
        remove_block(file)
        if str(file) in record.get("created", []) and file.exists() and not file.read_bytes():
            file.unlink()


def remove_tree(journal: Journal) -> list[str]:
    tree = Path(journal.record["tree"])
    if journal.prefix not in tree.parents:
        raise StepError("install-failed", f"The record {journal.path} names {tree}, which is outside the prefix.")
    with as_owner(journal.prefix):
        if theirs := sorted(path.parent.name for path in tree.glob("envs/*/conda-meta")):
            return [f"{tree} stays, since it holds environments that gpuplay did not make: {', '.join(theirs)}."]
        delete_tree(tree)
        _remove_if_empty(tree.parent)
    return []


def clear_prefix(prefix: Path, keep_tools: bool) -> list[str]:
    """Only a folder with the marker is gpuplay's."""
    if not (prefix / MARKER).exists():
        return []
    for name in (CACHE, *([] if keep_tools or WINDOWS else [TOOLS])):
        delete_tree(prefix / name)
    _remove_if_empty(*(prefix / RECORDS).glob("*"), *(prefix / name for name in (RECORDS, ENVS, BUILDS, TOOLKITS)))
    # Windows deletes no running program: the action plugin takes the tools, and then the rest.
    if (prefix / RECORDS).exists() or (WINDOWS and not keep_tools):
        return []
    (prefix / MARKER).unlink()
    _remove_if_empty(prefix)
    return [f"{prefix} stays, since it holds files that are not gpuplay's."] if prefix.exists() else []
