"""Spares an install hashing gigabytes of libraries that are proved already, and that are the same files.

They were proved by another build in the prefix, or in a trial install of their wheel while other files downloaded.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..contract.files import LockedFile
from ..core.folders import delete_tree
from ..core.paths import BUILDS, CACHE, cached
from ..core.step import WINDOWS
from .contents import LEDGER, Build, signature

LEAST_BYTES = 1 << 20
TRIAL_SITE = "lib/python/site-packages"
_LEDGERS_TO_ASK = 4  # each new link outdates what earlier builds have seen, so only the latest know anything
Proved = dict[str, set[tuple[int, int, int, int]]]  # by name in site-packages


def _identity(status: os.stat_result) -> tuple[int, int, int, int]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def trial_folder(prefix: Path, wheel: LockedFile) -> Path:
    return prefix / CACHE / "tmp" / f"trial-{cached(prefix, wheel).parent.name}"


def prove_trial(root: Path) -> None:
    """It stays until its wheel is installed, if it holds only links to uv's cache, which take no room."""
    trial = Build(root)

    def is_large_and_linked(name: str) -> bool:
        return bool((status := trial.status(name)) and status.st_size >= LEAST_BYTES and status.st_nlink > 1)

    large = [
        replace(package, files={name: each for name, each in package.files.items() if is_large_and_linked(name)})
        for package in trial.packages
    ]
    trial.differing(large)
    if trial.ledger["seen"]:
        trial.save()
    else:
        delete_tree(root)


def end_trials(prefix: Path, wheels: Iterable[LockedFile]) -> None:
    for wheel in wheels:
        delete_tree(trial_folder(prefix, wheel))


def proved_elsewhere(prefix: Path, wheels: Iterable[LockedFile]) -> Proved:
    """Ask just before linking, which changes the ctime. Only that shows a write whose mtime was put back."""
    proved: Proved = {}
    ledgers = [trial_folder(prefix, wheel) / LEDGER for wheel in wheels]
    with suppress(OSError):
        ledgers += sorted((prefix / BUILDS).glob(f"*/*/{LEDGER}"), key=os.path.getmtime)[-_LEDGERS_TO_ASK:]
    for file in () if WINDOWS else ledgers:
        with suppress(OSError, ValueError):
            root, ledger = str(file).removesuffix(LEDGER), json.loads(file.read_text(encoding="utf-8"))
            for name, seen in ledger["seen"].items():
                inner = name.partition("/site-packages/")[2]
                if inner and int(seen.partition("/")[0]) >= LEAST_BYTES and name not in ledger["written"]:
                    with suppress(OSError):
                        if signature(status := os.lstat(root + name)) == seen:
                            proved.setdefault(inner, set()).add(_identity(status))
    return proved


def take_as_seen(build: Build, site: str, proved: Proved) -> None:
    for inner, identities in proved.items():
        if (status := build.status(name := f"{site}/{inner}")) and _identity(status) in identities:
            build.ledger["seen"][name] = signature(status)
