"""Where the program starts. `run` stands before every job, so it goes from here with next to nothing imported."""

from __future__ import annotations

import gc
import os
import sys

_ACTIVATED = '. "$1/bin/activate" </dev/null >&2 || exit; shift; exec -- "$@"'


def _projects(prefix: str) -> dict[str, str | None]:
    import json

    projects, folder = {}, f"{prefix}/records/environments"
    for file in os.listdir(folder) if os.path.isdir(folder) else ():
        if file.endswith(".json") and not file.startswith("."):
            with open(f"{folder}/{file}", "rb") as stream:
                if "digest" in (record := json.load(stream)):
                    projects[file.removesuffix(".json")] = record.get("project")
    return projects


def environment_here(prefix: str | None, name: str | None) -> str:
    from gpuplay.meant import meant, project_around, working_folder

    prefix = os.path.abspath(os.path.expanduser(prefix or "~/.gpuplay"))
    names = os.listdir(f"{prefix}/envs") if not name and os.path.isdir(f"{prefix}/envs") else []
    if len(names) == 1 and not project_around(working_folder()):
        name = names[0]  # which spares reading the records
    if not (name and "/" not in name and os.path.exists(f"{prefix}/envs/{name}/bin/activate")):
        name = meant(_projects(prefix), name, working_folder())
    return f"{prefix}/envs/{name}"


def enter(environment: str, command: list[str]) -> None:
    """The command takes this process's place, and so has its terminal, its signals and its exit status."""
    import _signal  # type: ignore[import-not-found]  # `signal` imports enum
    import time

    script = f"{environment}/bin/activate"
    modified = os.stat(script).st_mtime_ns
    try:  # noqa: SIM105  # contextlib is slow to import
        os.utime(script, ns=(time.time_ns(), modified))  # its last use, on a disk that notes none
    except OSError:
        pass
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
        _signal.signal(number, _signal.SIG_DFL)
    os.execv("/bin/bash", ["bash", "--norc", "-c", _ACTIVATED, "gpuplay", environment, *command])


def _run_at_once(words: list[str]) -> None:
    """Returns where the line has more to it, or a fault: the full command then reads it, and explains."""
    given = {}
    while words and words[0].partition("=")[0] in ("--env", "--prefix"):
        name, equals, value = words.pop(0).partition("=")
        given[name] = value if equals or not words else words.pop(0)
    command = words[1:] if words[:1] == ["--"] else words
    if command and not command[0].startswith("-") and all(given.values()):
        try:
            enter(environment_here(given.get("--prefix"), given.get("--env")), command)
        except Exception:
            return


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        _run_at_once(sys.argv[2:])
    gc.set_threshold(50_000)  # at the default, a tenth of the start goes into collecting nothing
    from gpuplay.cli.main import main as in_full

    try:
        in_full()
    finally:
        gc.freeze()  # or Python's last act is to look through every module for garbage
