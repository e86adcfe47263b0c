"""Each build's last verdict on each host. They lie outside the build and its record, which the stamps watch."""

from __future__ import annotations

import hashlib
import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..contract.builds import Judged
from ..contract.verification import Hardware, Verdict
from ..core.disk_use import size_of
from ..core.folders import any_length
from ..core.paths import STAMPS, VERDICTS, link_path
from ..core.records import write_atomically

FORMAT = 1
_READ_BY_CHECKS = ("lib/python3.*", "Lib", "etc/conda/activate.d")


def package_listings(root: Path) -> list[Path]:
    patterns = ("lib/python3.[!1]/site-packages/*-info", "lib/python3.??/site-packages/*-info", "conda-meta/*.json")
    wanted = ("Lib/site-packages/*-info", patterns[-1]) if os.name == "nt" else patterns
    return sorted(path for pattern in wanted for path in root.glob(pattern))


def packages_digest(root: Path) -> str:
    return hashlib.sha256(ascii([path.name for path in package_listings(root)]).encode()).hexdigest()[:16]


def size_now(root: Path, judged: Judged | None) -> tuple[int, str]:
    """With the state that it holds for. Walking a build takes seconds on a network disk."""
    state = f"{packages_digest(root)} {root.stat().st_mtime_ns}"
    return judged["size"] if judged and judged["sized"] == state else size_of(root), state


def _file(prefix: Path, name: str, digest: str) -> Path:
    return prefix / VERDICTS / name / digest / f"{socket.gethostname()}.json"


def _stored(prefix: Path, name: str, digest: str) -> Iterator[Judged]:
    for file in _file(prefix, name, digest).parent.glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            judged = json.loads(file.read_text(encoding="utf-8"))
            if judged["format"] == FORMAT and judged.keys() >= Judged.__annotations__.keys():
                yield cast(Judged, judged)


def _stamped(prefix: Path, name: str) -> Iterator[Judged]:
    """Of the build in use. 0.2.0 left only its stamps."""
    for file in (prefix / STAMPS).glob("*/*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            stamp = json.loads(file.read_text(encoding="utf-8"))
            for each in stamp["verification"]["environments"]:
                if each["name"] == name and stamp["time"] >= int(link_path(prefix, name).lstat().st_mtime):
                    found = {"verdict": each["verdict"], "time": stamp["time"], "host": file.parent.name}
                    unknown = {"hardware": {}, "packages": "", "size": 0, "sized": ""}
                    yield cast(Judged, {"format": FORMAT, **found, **unknown})


def last_verdict(prefix: Path, name: str, digest: str, is_in_use: bool) -> Judged | None:
    """This host's own, or else the latest of those that share its prefix."""
    found = list(_stored(prefix, name, digest)) or list(_stamped(prefix, name) if is_in_use else ())
    return max(found, key=lambda each: (each["host"] == socket.gethostname(), each["time"]), default=None)


def _store(prefix: Path, name: str, digest: str, judged: Judged) -> None:
    with suppress(OSError):  # the prefix may be another user's
        write_atomically(_file(prefix, name, digest).with_name(f"{judged['host']}.json"), json.dumps(judged) + "\n")


def keep_verdict(prefix: Path, name: str, digest: str) -> None:
    """Of the build in use, before another takes its place and its stamp."""
    if judged := last_verdict(prefix, name, digest, is_in_use=True):
        _store(prefix, name, digest, judged)


def _last_edit(root: Path) -> float:
    last = 0.0
    for top in {path.resolve() for pattern in _READ_BY_CHECKS for path in root.glob(pattern)}:
        for folder, inner, files in os.walk(any_length(top)):
            inner[:] = (each for each in inner if each != "__pycache__")
            for file in files:
                with suppress(OSError):
                    last = max(last, os.lstat(os.path.join(folder, file)).st_mtime)
    return last


def outdate_if_edited(prefix: Path, name: str, digest: str, root: Path) -> None:
    """For a build that comes back into use with no check. The walk is too slow for each `list`."""
    edited = _last_edit(root)
    for judged in list(_stored(prefix, name, digest)):
        if judged["time"] < edited:
            _store(prefix, name, digest, {**judged, "packages": "edited"})


def note_verdict(prefix: Path, name: str, digest: str, verdict: Verdict, hardware: Hardware) -> None:
    """Of the build in use."""
    if (root := link_path(prefix, name)).exists():
        size, sized = size_now(root, last_verdict(prefix, name, digest, is_in_use=False))
        judged = Judged(
            format=FORMAT,
            verdict=verdict,
            time=time.time(),
            host=socket.gethostname(),
            hardware=hardware,
            packages=packages_digest(root),
            size=size,
            sized=sized,
        )
        _store(prefix, name, digest, judged)
