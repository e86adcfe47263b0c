"""Takes out of a build that fails its checks those of the user's changes that make it fail, and no others."""

from __future__ import annotations

import os
import shutil
import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable

from ..contract.environments import RepairArguments, Repaired, Surveyed
from ..contract.results import Problem
from ..contract.verification import VerifiedEnvironment
from ..core.file_lock import exclusively
from ..core.paths import MARKER, VERDICTS
from ..core.records import write_atomically
from .contents import LEDGER, Build
from .grafting import Change, Grafts
from .history import other_builds, read_left
from .installing import install_conda_packages, install_wheels
from .jobs import AFTER_JOBS, hides_jobs, jobs_in
from .keeping import Keeper
from .settling import clear_executable_stacks, settle
from .survey import missing
from .taking_out import REPAIRING, keeper_of_locked, put_back, recover, take_out
from .verify import verify as verify_all
from .verify import worst

# No package is to blame where these fail.
_NOT_OF_PACKAGES = {"activation", "driver", "gpus", "check"}


def _changes(build: Build) -> list[Change]:
    packages = [Change(package.title, build.files_of(package), package) for package in build.theirs]
    return [*packages, *(Change(f"the edit of {name}", [name]) for name in build.edits)]


def _install_locked(prefix: Path, conda: str, environment: Surveyed) -> None:
    root = Path(environment["path"])
    install_conda_packages(prefix, conda, environment, missing(Build(root, environment), environment["conda"]))
    install_wheels(prefix, environment, missing(Build(root, environment), environment["wheels"]), {})
    clear_executable_stacks(environment, check_mode=False)
    settle(prefix, environment, {})


def _is_asked_again(prefix: Path, name: str) -> bool:
    """Where jobs may be out of sight, only the user knows: as with `down`, asking twice on one host is their word."""
    asked = prefix / VERDICTS / name / f"repair-{socket.gethostname()}"
    if asked.exists() and time.time() - asked.stat().st_mtime < 3600:
        asked.unlink()
        return True
    write_atomically(asked, "")
    return False


def _obstacle(prefix: Path, environment: Surveyed, changes: list[Change]) -> Problem | None:
    """The trials take even harmless changes away for minutes, which a job would not survive."""
    name, root = environment["name"], Path(environment["path"])
    may_have_served = not environment["replaces"] or read_left(root)
    if jobs := jobs_in(root):
        why, fix = f"it is in use, by process {', '.join(jobs[:5])}", AFTER_JOBS
    elif may_have_served and hides_jobs(prefix) and not _is_asked_again(prefix, name):
        why = f"other machines may share {prefix}, and their jobs cannot be seen from here"
        fix = f"If no job uses {name}, run the same command again within an hour."
    else:
        return None
    titles = ", ".join(change.title for change in changes[:10]) + ", ..." * (len(changes) > 10)
    message = f"The cause may be a change of yours ({titles}). {name} was not tried without them: {why}."
    return Problem(code="action-required", message=message, fix=fix)


def _put_back_the_harmless(
    grafts: Grafts, suspects: list[Change], latest: VerifiedEnvironment, verify: Callable[[], VerifiedEnvironment]
) -> VerifiedEnvironment:
    """Together the suspects fail. Returns the last verdict that did not."""
    for half in (suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]) if len(suspects) > 1 else ():
        for change in half:
            grafts.add(change)
        if (result := verify())["verdict"] != "failed":
            latest = result
            continue
        for change in reversed(half):
            grafts.undo(change)
        latest = _put_back_the_harmless(grafts, half, latest, verify)
    return latest


def _undo_in_other_builds(prefix: Path, name: str, root: Path, kept: Path, edits: list[str]) -> None:
    """A build that shares the file had the same one before the edit, and a rollback would bring the edit back."""
    for other in other_builds(prefix, name):
        for file in edits:
            with suppress(OSError):
                if other != root and (other / file).samefile(kept / file):
                    os.replace(shutil.copy2(root / file, other / f"{LEDGER}.copy"), other / file)


def repair(
    prefix: Path, environment: Surveyed, failure: VerifiedEnvironment, verify: Callable[[], VerifiedEnvironment]
) -> tuple[VerifiedEnvironment, list[str]]:
    """The verdict on the build as it is left, and a note if that is not as it was."""
    name, root, conda = environment["name"], Path(environment["path"]), environment["repair_with"]
    failed = {check["name"] for check in failure["checks"] if check["status"] == "failed"}
    if failure["verdict"] != "failed" or failed & _NOT_OF_PACKAGES or not conda:
        return failure, []
    notes = recover(prefix, name, root)  # another run's, killed since this one's survey
    if not (changes := _changes(Build(root, environment))):
        return failure, notes
    if obstacle := _obstacle(prefix, environment, changes):
        return {**failure, "problems": [*failure["problems"], obstacle]}, notes
    keeper = Keeper(prefix, name)
    try:
        take_out(root, keeper, changes)
        _install_locked(prefix, conda, environment)
        latest = verify()
        grafts = Grafts(keeper.folder, Build(root, environment), keeper_of_locked(prefix, name, keeper))
        if latest["verdict"] == "failed":  # the fault is not in these changes
            for change in changes:
                grafts.add(change)
        else:
            latest = _put_back_the_harmless(grafts, changes, latest, verify)
    except BaseException:
        put_back(prefix, name, root)
        raise
    grafts.finish()
    culprits = [change for change in changes if change not in grafts.done]
    back = {file for change in grafts.done for file in change.files}
    keeper.forget(sorted(back.difference(*(change.files for change in culprits))))
    (root / REPAIRING).unlink()
    edits = [file for change in culprits if not change.package for file in change.files]
    _undo_in_other_builds(prefix, name, root, keeper.folder, edits)
    titles = ", ".join(change.title for change in culprits)
    note = f"{name} failed its checks with {titles}. That is undone, and kept in {keeper.folder}."
    return (latest, [*notes, note]) if culprits else (failure, notes)


def verify_and_repair(arguments: RepairArguments, check_mode: bool) -> Repaired:
    def verify_one(name: str) -> VerifiedEnvironment:
        only = arguments.copy()
        only["environments"] = [each for each in arguments["environments"] if each["name"] == name]
        return verify_all(only, check_mode)["verification"]["environments"][0]

    answer: Repaired = {**verify_all(arguments, check_mode), "notes": []}
    verification, builds = answer["verification"], arguments["repair"]
    if check_mode or not builds or verification["verdict"] != "failed":
        return answer
    prefix, results = Path(builds["prefix"]), {each["name"]: each for each in verification["environments"]}
    with exclusively(prefix, marker=MARKER):
        for build in builds["environments"]:
            name = build["name"]
            results[name], notes = repair(prefix, build, results[name], partial(verify_one, name))
            answer["notes"] += notes
    answer["changed"] = bool(answer["notes"])
    answer["verification"] = {"verdict": worst(results.values()), "environments": list(results.values())}
    return answer
