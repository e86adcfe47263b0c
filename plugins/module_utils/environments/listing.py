"""What `gpuplay list` has to know beyond the records."""

from __future__ import annotations

import socket
from contextlib import suppress
from pathlib import Path

from ..contract.builds import ListedBuild, ListedVerdict, Listing
from ..contract.environments import EnvironmentRecord
from ..contract.files import InPrefix, LockedFile
from ..contract.verification import FoundFramework
from ..core.paths import RECORDS, WINDOWS
from ..core.records import environment_record
from .history import earlier_builds, linked_build, read_left
from .verdicts import last_verdict, package_listings, packages_digest, size_now

# Read at each activation or start of Python, and by no other environment.
_READ_IN_USE = ("bin/activate", "lib/python*/site-packages/gpuplay.pth", "activate.bat", "activate.ps1", "python.exe")
_DISTRIBUTIONS = {"tensorflow": ("tensorflow_gpu", "tensorflow_cpu"), "paddle": ("paddlepaddle", "paddlepaddle_gpu")}


def _last_used(root: Path) -> float | None:
    times = []
    for path in (path for pattern in _READ_IN_USE for path in root.glob(pattern)):
        with suppress(OSError):
            times.append(path.stat().st_atime)
    return max(times, default=None)


def frameworks_in(root: Path, like: list[FoundFramework]) -> list[FoundFramework]:
    """Of a build with no record. Their CUDA is not known."""
    versions = dict(path.stem.partition("-")[::2] for path in package_listings(root) if path.suffix == ".dist-info")
    return [
        {"name": each["name"], "version": versions[name].partition("+")[0], "cuda": None}
        for each in like
        for name in [*filter(versions.__contains__, (each["name"], *_DISTRIBUTIONS.get(each["name"], ())))][:1]
    ]


def _title(file: LockedFile) -> str:
    """conda's tzdata is not PyPI's, and an inner folder has its own copies."""
    if project := file.get("project"):
        return project
    if folder := file.get("folder"):
        return f"{file['package']} (conda, in {folder})"
    return "python" if file["package"] == "python" else f"{file['package']} (conda)"


def _versions(record: EnvironmentRecord) -> dict[str, str]:
    files = (*record.get("conda", ()), *record.get("wheels", ()))
    return {_title(file): file.get("version") or "" for file in files}


def _listed(
    prefix: Path, name: str, root: Path, digest: str, frameworks: list[FoundFramework], versions: dict[str, str]
) -> ListedBuild:
    judged, verdict = last_verdict(prefix, name, digest, root == linked_build(prefix, name)), None
    if judged:
        verdict = ListedVerdict(
            verdict=judged["verdict"],
            time=judged["time"],
            other_host=judged["host"] if judged["host"] != socket.gethostname() else None,
            hardware=judged["hardware"],
            packages_changed=judged["packages"] not in ("", packages_digest(root)),
        )
    size, used = size_now(root, judged)[0], _last_used(root)
    return ListedBuild(
        digest=digest,
        path=str(root),
        frameworks=frameworks,
        versions=versions,
        size=size,
        verdict=verdict,
        last_used=used,
    )


def builds_of(prefix: Path, name: str) -> list[ListedBuild]:
    """Empty until a first build is in use. One whose build in use is gone has size 0."""
    record, root = environment_record(prefix, name), linked_build(prefix, name)
    if "digest" not in record:
        return []
    left = read_left(root)
    if left and left["record"]["digest"] != record["digest"]:  # a switch was cut short
        record = left["record"]
    digest, frameworks = root.name if not WINDOWS and root.exists() else record["digest"], record["frameworks"]
    versions = _versions(record)
    gone = ListedBuild(
        digest=digest, path=str(root), frameworks=frameworks, versions=versions, size=0, verdict=None, last_used=None
    )
    builds = [_listed(prefix, name, root, digest, frameworks, versions) if root.exists() else gone]
    for each in earlier_builds(prefix, name):
        had = each.left["record"]["frameworks"] if each.left else frameworks_in(each.root, frameworks)
        locked = _versions(each.left["record"]) if each.left else {}
        builds.append(_listed(prefix, name, each.root, each.digest, had, locked))
    return builds


def recorded_names(prefix: Path) -> list[str]:
    return sorted(file.stem for file in (prefix / RECORDS / "environments").glob("*.json"))


def list_builds(parameters: InPrefix, check_mode: bool) -> Listing:
    prefix = Path(parameters["prefix"])
    builds = {name: builds_of(prefix, name) for name in recorded_names(prefix)}
    return {"changed": False, "builds": {name: each for name, each in builds.items() if each}}
