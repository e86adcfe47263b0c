"""Which environment a command means. `run` imports this, so it imports next to nothing."""

from __future__ import annotations

import os

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Mapping

_PROJECT_FILES = ("requirements.txt", "environment.yml", "environment.yaml", "pyproject.toml", "setup.py", "Pipfile")


def working_folder() -> str:
    """Empty where it has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return ""


def of_the_folder(projects: Mapping[str, str | None], folder: str) -> list[str]:
    """The environments of the nearest project that holds the folder. `projects` has each one's project, by name."""
    around = {name: top for name, top in projects.items() if top and f"{folder}/".startswith(f"{top.rstrip('/')}/")}
    return sorted(name for name, top in around.items() if top == max(around.values(), key=len))


def project_around(folder: str) -> str:
    """The top of the nearest one below home, whether or not it has an environment."""
    outside = ("", "/", os.path.realpath(os.path.expanduser("~")), "/tmp")
    while folder not in outside:
        if any(os.path.exists(f"{folder}/{name}") for name in (*_PROJECT_FILES, ".git")):
            return folder
        folder = os.path.dirname(folder)
    return ""


def is_anothers(project: str | None, folder: str) -> bool:
    """Whether that project's environment would be a surprise in this folder, which is of a different one."""
    here = project_around(folder) if project and not of_the_folder({"": project}, folder) else ""
    return bool(here and not of_the_folder({"": here}, project or ""))


def meant(projects: Mapping[str, str | None], named: str | None, folder: str) -> str:
    """The one that --env names, or that of the folder's project, or the only one. Raises InputError otherwise."""
    found = [name for name in projects if name == named] if named else of_the_folder(projects, folder) or [*projects]
    if len(found) == 1 and (named or not is_anothers(projects[found[0]], folder)):
        return found[0]
    from gpuplay.problems import InputError

    if found and all(is_anothers(projects[name], folder) for name in found):
        others = "; for ".join(f"that of {projects[name]}, add --env {name}" for name in sorted(found))
        raise InputError(
            f"The project in {project_around(folder)} has no environment: `gpuplay up .` there makes one. For {others}."
        )
    if found:
        raise InputError(f"Name the environment with --env. These could be meant: {', '.join(sorted(found))}.")
    way_on = f"There are: {', '.join(sorted(projects))}." if projects else "`gpuplay up` makes one."
    raise InputError(f"There is no environment{f' named {named}' if named else ''}. {way_on}")
