"""Finds the processes that use a build, and tells where some may be out of sight."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..core.paths import BUILDS, ENVS, STAMPS
from ..core.step import WINDOWS, StepError
from ..windows.processes import programs_under

PROC = Path("/proc")
AFTER_JOBS = "When that has ended, run the same command again. If a shell's current folder is in there, cd out of it."
_NETWORK_DISK = re.compile(r"nfs4?|cifs|smb3|lustre|gpfs|ceph|beegfs|wekafs|panfs|afs|gfs2|ocfs2|fuse\.(?!.*overlay).*")


def _ancestors() -> Iterator[str]:
    process = str(os.getpid())
    with suppress(OSError):
        while process != "0":
            yield process
            process = (PROC / process / "stat").read_text(errors="replace").rpartition(")")[2].split()[1]


def _pipes(process: Path, *descriptors: str) -> set[str]:
    targets = set()
    for descriptor in descriptors:
        with suppress(OSError):
            targets.add(os.readlink(process / "fd" / descriptor))
    return {target for target in targets if target.startswith("pipe:")}


def _our_command_line() -> set[str]:
    """With the rest of its pipeline, as in `yes | gpuplay up | tee log`, but no job that only shares its output."""
    ends = {process.name: (_pipes(process, "0"), _pipes(process, "1", "2")) for process in PROC.glob("[0-9]*")}
    found = ancestors = ends.keys() & _ancestors()
    for near, far in ((0, 1), (1, 0)):  # the writers before it, then the readers after it
        reached = ancestors
        while reached:
            pipes = {pipe for process in reached for pipe in ends[process][near]}
            reached = {process for process in ends.keys() - found if ends[process][far] & pipes}
            found = found | reached
    return found


def _traces(process: Path, with_variables: bool) -> Iterator[bytes]:
    for link in (process / "exe", process / "cwd", *(process / "fd").iterdir()):
        with suppress(FileNotFoundError):
            yield os.fsencode(os.readlink(link))
    yield (process / "maps").read_bytes()
    if with_variables:  # a job script between two of its programs
        yield (process / "environ").read_bytes()


def _is_open_to_others(build: Path) -> bool:
    return all(folder.stat().st_mode & 0o011 for folder in (build, *build.parents))


def _may_use(words: list[bytes], build: Path) -> bool:
    """Another user's process shows only its command line, and `python train.py` may be any Python."""
    named = any(f"/{folder}/{build.parent.name}/" in os.fsdecode(word) for word in words for folder in (ENVS, BUILDS))
    if not (words[0] and _is_open_to_others(build)):
        return False
    return named or (not words[0].startswith(b"/") and (build / "bin" / os.fsdecode(words[0])).is_file())


def jobs_in(build: Path) -> list[str]:
    """Each as "PID (program)"."""
    if WINDOWS:
        return programs_under(build)
    spellings = b"|".join(re.escape(os.fsencode(path)) for path in (build, build.resolve()))
    inside = re.compile(rb"(%s)([/:\0\n]|$)" % spellings)
    jobs, ours = [], _our_command_line()  # gpuplay may well have been started from the activated environment
    for process in PROC.glob("[0-9]*"):
        with suppress(OSError):  # it has ended meanwhile
            words = (process / "cmdline").read_bytes().split(b"\0")
            try:
                uses = any(map(inside.search, _traces(process, process.name not in ours)))
            except PermissionError:
                uses = _may_use(words, build)
            if uses:
                jobs.append(f"{process.name} ({os.path.basename(os.fsdecode(words[0]))})")
    return jobs


def hides_jobs(prefix: Path) -> bool:
    """Other machines may mount the prefix. Windows takes only a local one."""
    if WINDOWS:
        return False
    if any(folder.name != socket.gethostname() for folder in (prefix / STAMPS).glob("*")):
        return True
    mounts = (line.split() for line in (PROC / "mounts").read_text(errors="replace").splitlines())
    kinds = {Path(point): kind for _, point, kind, *_ in mounts}
    place = prefix.resolve()
    return bool(_NETWORK_DISK.fullmatch(next((kinds[top] for top in (place, *place.parents) if top in kinds), "")))


def may_be_in_use(prefix: Path, build: Path) -> bool:
    return hides_jobs(prefix) or bool(jobs_in(build))


def require_no_jobs(build: Path) -> None:
    if jobs := jobs_in(build):
        message = f"{build} is in use, by process {', '.join(jobs[:5])}. It was left as it is."
        raise StepError("action-required", message, AFTER_JOBS, pending=True)
