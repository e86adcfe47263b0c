"""Resolves wheels for any platform and Python, with uv."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.files import LockedFile
from packaging import tags
from packaging.utils import parse_wheel_filename
from packaging.version import VERSION_PATTERN
from uv import find_uv_bin

from gpuplay.lock.addresses import fallbacks, name_passed_over, public
from gpuplay.lock.background import run_program
from gpuplay.lock.conflicts import abridged
from gpuplay.lock.indexes import Indexes, IndexFailedError, SourceError
from gpuplay.lock.model import Platform, is_source, solver_cache
from gpuplay.problems import Problem, ProblemError
from gpuplay.resolve.environments.locked import listed_for, settings_for
from gpuplay.resolve.environments.specifiers import split
from gpuplay.text import redact
from gpuplay.versions import numbers
from gpuplay.wants.model import PipOptions
from gpuplay.wants.project import COMPANIONS
from gpuplay.wants.values import SPELLINGS

if TYPE_CHECKING:
    from gpuplay.lock.day import Day

if sys.version_info >= (3, 11):
    import tomllib as tomllib
else:
    import tomli as tomllib

NO_INDEX = ""
# The glibc versions that uv can be told to resolve for.
_UV_GLIBC_MINORS = (17, 28, *range(31, 41))
NO_TORCH = "torch==0"  # so that no setup.py has gigabytes fetched only to tell its needs: unbuilt.py reads those
_UNREACHABLE = re.compile(r"Failed to (fetch|download|read)|error sending request|Request failed|not be queried|Git op")
_LACKING = re.compile(r"([\w.-]+)(?:\[\S+\])? was not found in the package registry|are no versions of ([\w.-]+) ")
_ABSENT = re.compile(
    r"([\w.-]+)(?:\[\S*\]|\{.*?\})* was not found in the|there are no versions of ([\w.-]+)[\[{]"
    r"|there is no version of ([\w.-]+)([^\s,]*)"
)
# These come from the tables, so an index that lacks one is at fault, and no name is mistyped.
_KNOWN_TO_EXIST = (*SPELLINGS, *COMPANIONS, "jaxlib", "uv")


class ConflictError(ProblemError):
    """The index answered, and has nothing that meets the request."""

    def __init__(self, problem: Problem, said: str) -> None:
        super().__init__(problem)
        self.said = said

    def names(self, project: str, version: str = "") -> bool:
        """Whether uv's account has a limit on that project, of that version if one is given."""
        limit = rf"[^ ]*?={re.escape(version)}(?!\.?\d)" if version else ""
        return bool(re.search(rf"(?<![\w.-]){re.escape(project)}(\[\S*\]|\{{.*?\}})?(?=[<>=]){limit}", self.said))


class BuildError(ConflictError):
    """A source package would not tell its dependencies under this Python."""


@dataclass(frozen=True)
class Limits:
    only_wheels: tuple[str, ...] = ()
    day: Day | None = None


@dataclass(frozen=True)
class Metadata:
    """What uv is to take a package's needs for, in place of building it."""

    name: str
    version: str | None = None  # for every release
    requires: tuple[str, ...] = ()
    has_cuda: bool = False

    def __str__(self) -> str:
        version = f"version = {json.dumps(self.version)}\n" if self.version else ""
        requires = json.dumps(self.requires, ensure_ascii=False)
        return f"[[dependency-metadata]]\nname = {json.dumps(self.name)}\n{version}requires-dist = {requires}"


@dataclass(frozen=True)
class Request:
    requirements: tuple[str, ...]
    constraints: tuple[str, ...]
    excluded: tuple[str, ...]  # projects that the environment has under another name, or from conda
    python: str
    platform: Platform
    indexes: tuple[str, ...]  # mirrors of PyPI: the first that answers is used
    vendor_indexes: tuple[str, ...] = ()
    more_indexes: tuple[str, ...] = ()  # the user's own
    find_links: tuple[str, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    only_wheels: tuple[str, ...] = ()  # projects whose source packages are passed over
    either: tuple[tuple[str, ...], ...] = ()  # more requirements: of each group, the first that can be met
    last_patch: str = ""  # of the Python; uv would take X.Y for X.Y.0
    options: PipOptions = field(default_factory=PipOptions)
    metadata: tuple[Metadata, ...] = ()
    day: Day | None = None
    preferred: tuple[tuple[str, str], ...] = ()  # by project, the version to keep where it can be


def _uv_platform(platform: Platform) -> str:
    if platform.windows:
        return f"{platform.arch}-pc-windows-msvc"
    # Ubuntu 18.04's 2.27 is the tag of many wheels, which 2.17 would miss. `_resolve` steps back from newer ones.
    minor = max(known for known in _UV_GLIBC_MINORS if known <= numbers(platform.glibc)[1] + (known == 28))
    return f"{platform.arch}-manylinux_2_{minor}"


def _preferred(request: Request) -> list[tuple[str, str]]:
    """A host also lists conda's packages, whose versions need not be Python's."""
    is_version = re.compile(VERSION_PATTERN, re.VERBOSE | re.IGNORECASE).fullmatch
    return [
        pair for pair in request.preferred if re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", pair[0]) and is_version(pair[1])
    ]


def _compile(request: Request, index: str, interpreter: Path | None) -> subprocess.CompletedProcess[str]:
    lists = {
        "wanted.txt": request.requirements,
        "constraints.txt": request.constraints,
        "excludes.txt": request.excluded,
        "overrides.txt": request.options.overrides,
        "build-constraints.txt": (NO_TORCH,),
        "pylock.toml": (
            'lock-version = "1.0"\ncreated-by = "gpuplay"',
            *(f"[[packages]]\nname = {json.dumps(n)}\nversion = {json.dumps(v)}" for n, v in _preferred(request)),
        ),
        "uv.toml": tuple(map(str, request.metadata)),
    }
    others, options = (*request.vendor_indexes, *request.more_indexes), request.options
    settings = (f"{name}:{each}" for name, listed in options.config_settings if "/" not in name for each in listed)
    # Addresses can hold passwords, which a command line would show to every user of the machine.
    variables = {
        **{name: value for name, value in os.environ.items() if not name.startswith("UV_") or "TIMEOUT" in name},
        "UV_CACHE_DIR": str(solver_cache("uv")),
        "UV_NO_GITHUB_FAST_PATH": "1",  # which asks GitHub's own servers, whatever mirror git is set to
        **({"UV_DEFAULT_INDEX": index} if index else {}),
        **({"UV_INDEX": " ".join(others)} if others else {}),
        **({"UV_FIND_LINKS": ",".join(request.find_links)} if request.find_links else {}),
    }
    command = [
        *(find_uv_bin(), "pip", "compile", "wanted.txt", "--config-file=uv.toml", "--no-header"),
        *("--color", "never", "--system-certs"),
        *("--format", "pylock.toml", "--constraints", "constraints.txt", "--excludes", "excludes.txt"),
        *(["--output-file=pylock.toml"] if _preferred(request) else []),  # uv keeps to what it finds there
        "--build-constraints=build-constraints.txt",
        *(["--overrides=overrides.txt"] if options.overrides else []),
        *("--index-strategy", "unsafe-best-match"),  # pip's way, which projects' index lines count on
        *("--python", str(interpreter or sys.executable), "--python-version", request.last_patch or request.python),
        *("--python-platform", _uv_platform(request.platform)),
        *(f"--only-binary={project}" for project in (*request.only_wheels, *options.only_binary)),
        *(f"--no-binary={project}" for project in options.no_binary),
        *(f"--config-settings-package={setting}" for setting in settings),
        *(["--prerelease=allow"] if options.pre else []),
        *(["--no-index"] if index == NO_INDEX else []),
        *(f"--allow-insecure-host={host}" for host in request.trusted_hosts),
    ]
    with tempfile.TemporaryDirectory(prefix="gpuplay-") as scratch:
        for name, lines in lists.items():
            Path(scratch, name).write_text("\n".join(lines), encoding="utf-8")
        return run_program(command, env=variables, cwd=Path(scratch))


def _file_name(entry: dict[str, Any]) -> str:
    return str(entry.get("name") or unquote(urlsplit(entry.get("url") or entry["path"]).path.rpartition("/")[2]))


def _platform_tags(platform: Platform) -> list[str]:
    if platform.windows:
        return ["win_amd64"]
    by_glibc = [f"manylinux_2_{minor}" for minor in range(numbers(platform.glibc)[1], 4, -1)]
    return [f"{name}_{platform.arch}" for name in (*by_glibc, "manylinux2014", "manylinux2010", "manylinux1", "linux")]


def ranks_of(request: Request) -> dict[tags.Tag, int]:
    version, platforms = numbers(request.python), _platform_tags(request.platform)
    abi = f"cp{version[0]}{version[1]}"
    ordered = [
        *tags.cpython_tags(version, [abi + ("m" if version < (3, 8) else "")], platforms),
        *tags.compatible_tags(version, abi, platforms),
    ]
    return {tag: rank for rank, tag in reversed(list(enumerate(ordered)))}


def _fitting(package: dict[str, Any], ranks: dict[tags.Tag, int]) -> list[tuple[int, int]]:
    """The rank and the position of each of its wheels that the host can use."""
    return [
        (ranks[tag], position)
        for position, wheel in enumerate(package.get("wheels", ()))
        for tag in parse_wheel_filename(_file_name(wheel))[3]
        if tag in ranks
    ]


def _entries(package: dict[str, Any], ranks: dict[tags.Tag, int], options: PipOptions) -> list[dict[str, Any]]:
    """The files that the host can use, the best first. One whose hash the project lists beats any other."""
    fitting = [] if package["name"] in options.no_binary else sorted(_fitting(package, ranks))
    entries = [*(package["wheels"][at] for _, at in fitting), *filter(None, map(package.get, ("sdist", "archive")))]
    listed = dict(options.hashes).get(package["name"], ())
    return sorted(entries, key=lambda entry: {*map(":".join, entry.get("hashes", {}).items())}.isdisjoint(listed))


def _file(package: dict[str, Any], ranks: dict[tags.Tag, int], options: PipOptions) -> LockedFile:
    common: LockedFile = {"name": package["name"], "project": package["name"], "version": package.get("version")}
    if vcs := package.get("vcs"):
        # The user of an ssh address is no secret, and git needs it.
        address = (
            re.sub(r"(?<=://)([^/:@]*):[^/]*@", r"\1@", vcs["url"])
            if vcs["url"].startswith("ssh:")
            else re.sub(r"(?<=://)[^/]*@|\?.*", "", vcs["url"])
        )
        folder = f"#subdirectory={vcs['subdirectory']}" if vcs.get("subdirectory") else ""
        return {**common, "vcs": f"git+{address}@{vcs['commit-id']}{folder}"}
    entry = next(iter(_entries(package, ranks, options)), None)
    if entry is None:
        raise ProblemError(Problem("package-conflict", f"{package['name']} has no file for this platform."))
    hashes = entry.get("hashes", {})
    md5 = None if "sha256" in hashes else hashes.get("md5")
    file: LockedFile = {
        **common,
        "name": _file_name(entry),
        "sha256": hashes.get("sha256"),
        "md5": md5,
        "size": entry.get("size"),
    }
    # uv hashes a file that has no hash, but not one whose hash is of another kind. The address is for taking one.
    is_known = (file["sha256"] or md5) and file["name"].endswith(".whl")  # a source package is still to be read
    return file if is_known else {**file, "urls": [entry.get("url") or Path(entry["path"]).as_uri()]}


def _is_meant(file: LockedFile, options: PipOptions) -> bool:
    return file["project"] in options.no_binary or listed_for(file, options.hashes) is not None


def resolve(request: Request, interpreter: Path | None = None) -> list[LockedFile]:
    files = _resolve(request, interpreter)
    if request.platform.windows or request.options.prefer_binary:
        # Windows has no compiler, so an older release with a wheel beats a newer one without.
        for project in [file["project"] for file in files if is_source(file) and not _is_meant(file, request.options)]:
            narrower = replace(request, only_wheels=(*request.only_wheels, project))
            with contextlib.suppress(ProblemError):
                files, request = _resolve(narrower, interpreter), narrower
    settings = [settings_for(file, request.options) for file in files]
    return [{**file, "config_settings": own} if own else file for file, own in zip(files, settings, strict=True)]


def _resolve(request: Request, interpreter: Path | None) -> list[LockedFile]:
    ranks = ranks_of(request)
    while True:
        packages = _solution(request, interpreter)
        too_new = [each for each in packages if each.get("wheels") and not _fitting(each, ranks)]
        if not (too_new and request.platform.glibc == "2.27"):
            return [_file(package, ranks, request.options) for package in packages]
        caps = (f"{each['name']}<{each['version']}" for each in too_new)
        request = replace(request, constraints=(*request.constraints, *caps))


def _require_answers(request: Request, index: str, projects: list[str], asked: Indexes, is_all: bool) -> None:
    for address in request.find_links:
        asked.require_links(address)
    for other in request.more_indexes:
        asked.require_answers(other, projects, is_all)
    if index and (request.more_indexes or request.find_links):  # else nothing could stand in for it
        asked.require_answers(index, projects, is_all)


def _checked_solution(request: Request, index: str, interpreter: Path | None) -> list[dict[str, Any]] | str:
    """Or what uv said. The indexes are asked before it as well, since it runs a source package's own code."""
    asked, before = Indexes(request.trusted_hosts), None
    named = [split(line)[0] for line in request.requirements if "://" not in line]
    _require_answers(request, index, named, asked, is_all=False)
    while (done := _compile(request, index, interpreter)).returncode == 0:
        packages = list(tomllib.loads(done.stdout).get("packages", []))
        listed = {each["name"]: each["version"] for each in packages if {"wheels", "sdist"} & set(each)}
        _require_answers(request, index, list(listed), asked, is_all=True)
        # An index that answers now may have refused uv a moment ago.
        if packages == before or not any(asked.has_others(project, version) for project, version in listed.items()):
            return packages
        before = packages
    errors = re.sub(r"^(warning:| *Updat(ing|ed) ).*\n|[×╰├│─▶]", "", done.stderr, flags=re.MULTILINE)
    said = redact(" ".join(errors.split()).removeprefix("error: "))
    lacking = ["".join(names) for names in _LACKING.findall(said)]
    _require_answers(request, index, lacking, asked, is_all=False)
    if index and not _UNREACHABLE.search(said):
        asked.require_answers(index, [*lacking, *named[:1]], is_all=False)
    return said


def _absent(said: str, found: re.Match[str], addresses: list[str]) -> ConflictError:
    name, pin = found[1] or found[2] or found[3], found[4]
    places = ", ".join(dict.fromkeys(map(public, filter(None, addresses))))
    if name in _KNOWN_TO_EXIST:
        fix = "Check the index's address, or name another: a mirror may lag."
        return ConflictError(Problem("source-unavailable", f"At {places}: {said[:900]}", fix), said)
    what = f"No release {name}{pin}" if pin else f"No package named {name}"
    message = f"{what} exists on the indexes asked: {places or 'none'}."
    if re.search(" depends? on ", said):  # it tells which package needs this one
        message += f" {abridged(said)}"
    fix = "Check the version, or loosen the pin." if pin else "Check its spelling, or name the index that has it."
    return ConflictError(Problem("source-unavailable", message, fix), said)


def _solution(request: Request, interpreter: Path | None) -> list[dict[str, Any]]:
    failures: list[ProblemError] = []
    lacking, waiting, answered = None, list(request.indexes), []
    while waiting:
        index = waiting.pop(0)
        try:
            said = _checked_solution(request, index, interpreter)
        except IndexFailedError as error:
            failures.append(error)
            waiting = fallbacks(index, error.was_refusal, waiting) if error.address == index else []
            continue
        if not isinstance(said, str):
            name_passed_over(request.indexes, index)
            return said
        if re.search(r"Failed to (download and )?build", said) and (
            "build backend" in said.lower() or NO_TORCH in said
        ):
            raise BuildError(Problem("package-conflict", f"{said[:300]} ... {said[300:][-400:]}"), said)
        fix = "Check the name and version of the package that it names, or loosen its pin."
        if _UNREACHABLE.search(said):
            fix = "Check the network and proxy settings, or name a mirror. --sources pypi,conda-forge needs no other."
            failures.append(SourceError(Problem("source-unavailable", said[:400], fix)))
        elif found := _ABSENT.search(said):  # a mirror may lag, so the next is asked too
            answered.append(index)
            others = (*request.vendor_indexes, *request.more_indexes, *request.find_links)
            lacking = _absent(said, found, [*answered, *others])
        else:
            raise ConflictError(Problem("package-conflict", abridged(said), fix), said)
        waiting = fallbacks(index, False, waiting)
    if not failures and lacking:
        raise lacking
    raise SourceError(
        *dict.fromkeys(failure.problems[0] for failure in failures), *(lacking.problems if lacking else ())
    )
