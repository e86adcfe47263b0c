"""Locks an environment whose list of packages has changed, moving as little else as possible."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.files import LockedFile

from gpuplay.lock import conda, wheels
from gpuplay.lock.addresses import Addresses
from gpuplay.lock.environment import lock_wheels
from gpuplay.lock.model import Lock, Platform
from gpuplay.problems import Problem, ProblemError
from gpuplay.resolve.environments.locked import all_meet, listed_for
from gpuplay.resolve.environments.specifiers import split
from gpuplay.resolve.model import EnvironmentPlan
from gpuplay.text import project_name
from gpuplay.wants.remembered import HIDDEN
from gpuplay.wants.values import SPELLINGS


def _is_among(file: LockedFile, lines: Sequence[str]) -> bool:
    keys = (line if re.match(r"[\w+]+://", line) else split(line)[0] for line in lines)
    return listed_for(file, [(key, ()) for key in keys]) is not None


def _python_packages(files: Sequence[LockedFile]) -> dict[str, str]:
    """conda-forge writes "py" into the build string of each."""
    found = (file for file in files if not file.get("folder") and "py" in file["name"].rpartition("-")[2])
    return {project_name(file["package"]): file["version"] or "" for file in found if file["package"] != "python"}


def changes(plan: EnvironmentPlan, lock: Lock) -> Iterator[str]:
    assert plan.amends
    old, new = (
        {file["project"]: file["version"] or "" for file in each.wheels}
        for each in (Lock([], plan.amends.wheels), lock)
    )
    there = {*new, *({project_name(file["package"]) for file in lock.conda} - old.keys())}  # each has a tzdata
    lists = {
        "Adds": [f"{name} {version}".strip() for name, version in new.items() if name not in old],
        "Moves": [f"{name} from {old[name]} to {new[name]}" for name in new if old.get(name, new[name]) != new[name]],
        "Removes": [name for name in old if name not in new],
        "Keeps, since other packages need it:": [name for name in plan.amends.unasked if name in there],
    }
    return (f"{verb} {', '.join(items)}." for verb, items in lists.items() if items)


def require_secrets(plan: EnvironmentPlan) -> None:
    if lines := [line for line in (*plan.requirements, *plan.indexes, *plan.find_links) if HIDDEN in line]:
        message = f"No secret is recorded, and locking anew needs that of {lines[0]}."
        raise ProblemError(Problem("source-unavailable", message, "Give it again, with --with or the project's file."))


def amended(plan: EnvironmentPlan, platform: Platform, addresses: Addresses, limits: wheels.Limits) -> Lock | None:
    """With the same conda packages. None where it takes others, or another framework."""
    assert plan.amends
    had, old = plan.amends.conda, {file["project"]: file for file in plan.amends.wheels}
    if not set(map(conda.name_in, (*plan.conda_specs, *plan.nvcc_specs))) <= {file["package"] for file in had}:
        return None
    # An address whose secret was not recorded cannot be asked, so its package and all that it may need stay.
    hidden = [line for line in plan.requirements if HIDDEN in line]
    plan = replace(plan, requirements=tuple(line for line in plan.requirements if line not in hidden))
    require_secrets(plan)
    files = lock_wheels(plan, platform, addresses, limits, _python_packages(had))
    frameworks = {SPELLINGS[file["project"]] for file in files if file["project"] in SPELLINGS.keys() - old.keys()}
    if not frameworks <= {build.framework for build in plan.builds}:
        return None

    def as_it_was(file: LockedFile) -> LockedFile:
        """A branch may have moved, and a release may have got another file."""
        before = old.get(file["project"])
        if not before or _is_among(file, plan.amends.new_addresses if plan.amends else ()):
            return file
        is_same = "vcs" in file if "vcs" in before else "vcs" not in file and before["version"] == file["version"]
        return before if is_same and all_meet([before], plan.pip) else file

    solved = {file["project"] for file in files}
    return Lock(had, [*map(as_it_was, files), *(file for name, file in old.items() if hidden and name not in solved)])
