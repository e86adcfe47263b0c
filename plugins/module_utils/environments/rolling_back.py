"""Puts the previous build in use again, with what the user has added since. It needs no network."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import cast

from ..contract.builds import RollbackArguments, RolledBack
from ..contract.environments import EnvironmentRecord, Surveyed
from ..core.records import environment_record, record_path, write_record
from ..core.step import WINDOWS, StepError
from . import windows_builds
from .builds import current_build
from .carrying import carry
from .contents import LEDGER, Build
from .history import Earlier, earlier_builds, is_of_0_2
from .jobs import jobs_in, require_no_jobs
from .keeping import Keeper, is_in_both, remove_empty_parents
from .listing import builds_of
from .recovered_record import recovered
from .switching import Glance, keep_record, leave, point_link
from .taking_out import recover
from .verdicts import outdate_if_edited

_OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}


def _restored(saved: EnvironmentRecord, now: EnvironmentRecord) -> EnvironmentRecord:
    """The project and the links are the name's, and not one build's."""
    lasting: dict[str, object] = {key: now.get(key) for key in ("project", "usual_name", "links") if key in now}
    record: dict[str, object] = {**saved, **lasting, "rolled_back": time.strftime("%Y-%m-%d")}
    record.pop("building", None)
    return cast(EnvironmentRecord, record)


def _follow_removals(prefix: Path, name: str, current: Build, target: Earlier) -> list[str]:
    """What the user has deleted or uninstalled since does not come back."""
    gone = {each for each in (target.left["shared"] if target.left else ()) if not os.path.lexists(current.path(each))}
    if not gone or jobs_in(target.root):
        return []
    build, keeper = Build(target.root), Keeper(prefix, name)
    present = {project for package in current.packages for project in package.releases}
    uninstalled = (each for each in build.theirs if each.listing in gone and not each.releases.keys() & present)
    owned = {file for package in build.ours for file in package.files}
    names = {*gone.intersection(build.own_files), *(file for each in uninstalled for file in build.files_of(each))}
    keeper.take(build.root, sorted(names - owned))
    remove_empty_parents(build.root, names)
    return keeper.notes("What you have removed")


def _carry_additions(prefix: Path, name: str, current: Build, root: Path, record: EnvironmentRecord) -> list[str]:
    def is_new(file: str) -> bool:
        return not is_in_both(file, current.root, root)

    current.changed = list(filter(is_new, current.changed))
    current.theirs = [package for package in current.theirs if any(map(is_new, current.files_of(package)))]
    if not (current.edits or current.theirs or any(map(is_new, current.own_files))):
        return []
    environment = cast(Surveyed, {**record, "name": name, "path": str(root), "record": record})
    return carry(prefix, environment, current, _OFFLINE, keep_lock=True)


def _with_ledger(root: Path, record: EnvironmentRecord | None) -> Glance:
    """One of 0.2.0's gets it now, while its lock is known."""
    lacks_it = not (root / LEDGER).exists()
    build = Glance(root, {"conda": record["conda"], "wheels": record["wheels"]} if record and lacks_it else None)
    if lacks_it:
        build.save()
    return build


def roll_back(parameters: RollbackArguments, check_mode: bool) -> RolledBack:
    """Whatever step it is cut at, a whole build is in use, and doing it again finishes it."""
    prefix, name = Path(parameters["prefix"]), parameters["name"]
    now, root = environment_record(prefix, name), current_build(prefix, name)
    target = next((each for each in earlier_builds(prefix, name) if parameters["to"] in (None, each.digest)), None)
    if target is None or "digest" not in now:
        raise StepError("no-earlier-build", f"{name} has no such earlier build any more.", "See gpuplay list.")
    record = _restored(target.left["record"] if target.left else recovered(prefix, target.root, now), now)
    described: EnvironmentRecord = {**record, "conda": [], "wheels": []}
    if check_mode:
        return {"changed": True, "record": described, "builds": builds_of(prefix, name)}
    notes = [note for build in (root, target.root) if build for note in recover(prefix, name, build)]
    if root:
        if WINDOWS:
            require_no_jobs(root)
        current = _with_ledger(root, now)
        if not target.left:  # first, since with a ledger it is no longer known for 0.2.0's previous build
            keep_record(Build(target.root), record, root)
        if is_of_0_2(target.root):
            _with_ledger(target.root, record)
        notes += _follow_removals(prefix, name, current, target)
        added = current.theirs
        notes += _carry_additions(prefix, name, current, target.root, record)
        current.theirs = added
        leave(prefix, name, current, now, target.root)
    outdate_if_edited(prefix, name, target.digest, target.root)
    path = record_path(prefix, "environments", name)
    write_record(path, record)
    try:
        if WINDOWS:
            notes += windows_builds.swap(prefix, name, target.root)
        else:
            point_link(prefix, name, target.root)
    except (StepError, OSError):
        write_record(path, now)
        raise
    return {"changed": True, "record": described, "builds": builds_of(prefix, name), "notes": notes}
