"""Notices any change to what was verified, from file metadata alone.

The probe sends this file to the host and runs it by itself, so it imports nothing of the collection's.
"""

from __future__ import annotations

import errno
import glob
import hashlib
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

FORMAT = 1
# A card can go bad with no file changing.
MOST_AGE_SECONDS = 7 * 24 * 3600
_BOOT = "/proc/sys/kernel/random/boot_id"
VARIABLES = ("LD_", "CUDA_", "NVIDIA_", "JAX_", "XLA_", "PYTHONPATH", "PYTHONHOME")
_LEAST_SHARED_BYTES = 1 << 20  # as in unsharing.py


def _access(path: str, status: os.stat_result) -> str:
    """Who may use it. The kernel is asked too, since an NFS server or a mount can refuse what the mode allows."""
    acl = ""
    try:
        if sys.platform == "linux":
            acl = os.getxattr(path, "system.posix_acl_access").hex()
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.EOPNOTSUPP):
            raise
    needed = os.R_OK | os.X_OK if status.st_mode & 0o111 else os.R_OK
    return f"{status.st_mode}/{status.st_uid}/{status.st_gid}/{acl}/{os.access(path, needed)}"


def _access_in(folder: str, name: str, status: os.stat_result, quickly: bool) -> str:
    """Reading every access list doubles the time, and none has changed while its file's ctime has not."""
    if stat.S_ISLNK(status.st_mode):
        return f"{status.st_mode}/{status.st_uid}/{status.st_gid}"
    # The ctime of a large file moves with each environment that shares it, and Python's whenever uv asks about it.
    if quickly and status.st_size < _LEAST_SHARED_BYTES and not status.st_mode & 0o111:
        return f"{status.st_mode}/{status.st_ctime_ns}"
    return _access(f"{folder}/{name}", status)


def _describe(path: str, name: str, parent: int | None, found: list[str], quickly: bool) -> None:
    """By descriptors, which spares the kernel a walk down the path for each of some 40,000 files."""
    folder = os.open(name, os.O_RDONLY, dir_fd=parent)
    try:
        for entry in list(os.scandir(folder)):
            if not entry.is_dir(follow_symlinks=False):
                # An activation hook is often a link to a file that its owner edits elsewhere.
                status = entry.stat(follow_symlinks=name == "activate.d" and entry.is_file())
                access = _access_in(path, entry.name, status, quickly)
                found.append(f"{entry.name}/{status.st_size}/{status.st_mtime_ns}/{status.st_ino}/{access}")
            elif entry.name != "__pycache__":  # using an environment writes these
                inner = f"{path}/{entry.name}"
                found += (entry.name, _access(inner, entry.stat()))
                _describe(inner, entry.name, folder, found, quickly)
                found.append("..")
    finally:
        os.close(folder)


@cache
def _state(path: str, quickly: bool) -> bytes:
    found: list[str] = []
    try:
        status = os.stat(path)
        real = os.path.realpath(path)
        found += (real, _access(real, status))
        if os.path.isdir(path):
            _describe(real, path, None, found, quickly)
        else:
            found.append(f"{status.st_size}/{status.st_mtime_ns}")
    except FileNotFoundError:
        found.append("absent")
    return hashlib.sha256(os.fsencode("\0".join(found))).digest()


def fingerprint(paths: Iterable[str], quickly: bool = False) -> str:
    """It covers the boot too, since a driver can come up otherwise. Raises OSError where it cannot see all.

    One that is taken `quickly` misses nothing either, but may differ for no more than a new hard link.
    """
    state = hashlib.sha256(b"".join(_state(path, quickly) for path in paths))
    state.update(ascii(sorted(pair for pair in os.environ.items() if pair[0].startswith(VARIABLES))).encode())
    state.update(ascii([os.geteuid(), sorted({os.getegid(), *os.getgroups()})]).encode())
    # A run on the GPUs or MIG instances that one cgroup allows does not stand for another's.
    nodes = sorted(glob.glob("/dev/nvidia[0-9]*") + glob.glob("/dev/nvidia-caps/*"))
    state.update(ascii([node for node in nodes if not os.access(node, os.R_OK)]).encode())
    if os.path.exists(_BOOT):
        with open(_BOOT, "rb") as boot:
            state.update(boot.read())
    return state.hexdigest()


def stamp_folder(prefix: str) -> str:
    """One for each host, since a lab may share its home folders."""
    host = os.environ.get("COMPUTERNAME", "windows") if os.name == "nt" else os.uname().nodename
    return os.path.join(prefix, "cache", "verified", host)


def _is_unchanged_quickly(stamp: dict[str, Any]) -> bool:
    return "quick" in stamp and bool(stamp["quick"] == fingerprint(stamp["watched"], quickly=True))


def standing_stamps(prefix: str, take: Callable[[list[str]], str] = fingerprint) -> list[dict[str, Any]]:
    """A stamp that cannot be read costs only a second verification."""
    standing = []
    for path in glob.glob(glob.escape(stamp_folder(prefix)) + "/*.json"):
        try:
            with open(path, encoding="utf-8") as stream:
                stamp = json.load(stream)
            fresh = stamp["format"] == FORMAT and 0 <= time.time() - stamp["time"] < MOST_AGE_SECONDS
            if fresh and (_is_unchanged_quickly(stamp) or stamp["fingerprint"] == take(stamp["watched"])):
                standing.append(stamp)
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return standing


if __name__ == "__main__":
    print(json.dumps(standing_stamps(sys.argv[1])))
