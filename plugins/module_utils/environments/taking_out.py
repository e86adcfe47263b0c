"""Takes the user's changes out of a build for a repair, so that the next run can put them back if it is killed."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..contract.environments import Repairing, TakenOut
from ..core.folders import any_length, delete_tree
from ..core.paths import kept_folder
from ..core.records import read_record, write_record
from ..core.step import StepError
from .contents import Build
from .grafting import Change, Grafts
from .jobs import AFTER_JOBS, jobs_in
from .keeping import Keeper, is_in_both, remove_empty_parents
from .packages import Package

REPAIRING = "etc/gpuplay/repair.json"


def _entry(change: Change) -> TakenOut:
    package = change.package or Package("", {}, {})
    return TakenOut(title=change.title, files=change.files, listing=package.listing, releases=package.releases)


def _write_through(file: Path) -> None:
    """The renames that follow must not outlast a power cut that the record does not."""
    for path, flags in ((file, os.O_RDWR), (file.parent, os.O_RDONLY)):
        with suppress(OSError):  # Windows opens no folder
            descriptor = os.open(path, flags)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def take_out(root: Path, keeper: Keeper, changes: list[Change]) -> None:
    write_record(root / REPAIRING, Repairing(kept=keeper.folder.name, changes=list(map(_entry, changes))))
    _write_through(root / REPAIRING)
    names = {name for change in changes for name in change.files}
    keeper.take(root, names)
    remove_empty_parents(root, names)


def keeper_of_locked(prefix: Path, name: str, keeper: Keeper) -> Keeper:
    """For the locked files that a trial displaces."""
    return Keeper(prefix, name, keeper.folder.with_name(f"{keeper.folder.name}-locked"))


def _is_superseded(change: Change, build: Build, kept: Path, taken: set[str]) -> bool:
    """By what the user has installed or edited since."""
    if package := change.package:
        others = (each for each in build.theirs if each.is_whole and each.listing not in taken)
        return any(each.releases.keys() & package.releases.keys() for each in others)
    return any(name in build.edits and not is_in_both(name, kept, build.root) for name in change.files)


def put_back(prefix: Path, name: str, root: Path) -> list[str]:
    """Leaves the build as a repair that did not end found it. It can be cut short itself. Returns notes."""
    if not (record := cast("Repairing | None", read_record(root / REPAIRING))):
        return []
    keeper = Keeper(prefix, name, kept_folder(prefix, name) / record["kept"])
    delete_tree(keeper_of_locked(prefix, name, keeper).folder)
    # An empty .dist-info would pass for a damaged package.
    remove_empty_parents(root, (f"{each.listing}/RECORD" for each in Build(root).packages if not each.files))
    build, displaced = Build(root), Keeper(prefix, name)
    grafts, left = Grafts(keeper.folder, build, displaced), []
    listings = {entry["listing"] for entry in record["changes"]}
    for entry in record["changes"]:
        # What the keeper lacks was never taken, or is back.
        held = [file for file in entry["files"] if os.path.lexists(any_length(keeper.folder / file))]
        package = Package(entry["listing"], entry["releases"], {}) if entry["listing"] else None
        change = Change(entry["title"], held, package)
        if held and _is_superseded(change, build, keeper.folder, listings):
            left.append(change)
        elif held:
            keeper.copy(root, (file for file in entry["files"] if os.path.lexists(build.path(file))))
            change.files = [file for file in entry["files"] if os.path.lexists(any_length(keeper.folder / file))]
            grafts.add(change)
    grafts.finish()
    back = {file for change in grafts.done for file in change.files}
    keeper.forget(sorted(back.difference(*(change.files for change in left))))
    (root / REPAIRING).unlink()
    titles = ", ".join(change.title for change in left)
    return [
        f"A repair of {name} was cut short. What it had taken out is back.",
        *(keeper.notes(f"What you have replaced since ({titles})") if left else ()),
        *displaced.notes("What was in the way"),
    ]


def recover(prefix: Path, name: str, root: Path) -> list[str]:
    """Call before looking at the user's work in a build."""
    if (root / REPAIRING).exists() and (jobs := jobs_in(root)):
        message = (
            f"A repair of {name} was cut short, and left changes of yours in {kept_folder(prefix, name)}. "
            f"They cannot go back while process {', '.join(jobs[:5])} uses {root}."
        )
        raise StepError("action-required", message, AFTER_JOBS, pending=True)
    return put_back(prefix, name, root)
