"""Puts fetched packages into an environment: conda's with a conda, wheels with uv."""

from __future__ import annotations

import base64
import contextlib
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, urlsplit

from ..contract.environments import Surveyed
from ..contract.files import Addresses, LockedFile
from ..core.folders import delete_tree
from ..core.paths import (
    CONDA_CACHE,
    cached,
    conda_root,
    program_folders,
    python_in,
    site_packages,
    tool_environment,
    uv_program,
)
from ..core.step import WINDOWS, StepError, attempt, run
from ..transfer.addresses import revealed
from .contents import Build, conda_stem, key_of
from .keeping import Keeper, retire
from .sparing import sparing
from .vouching import end_trials, proved_elsewhere, take_as_seen

_SET_ASIDE = "What was damaged or in the way"


def _still_missing(files: list[LockedFile], environment: Surveyed) -> StepError:
    names = ", ".join(file["name"] for file in files)
    return StepError("install-failed", f"After installing into {environment['path']}, these are not whole: {names}.")


@contextlib.contextmanager
def explicit_list(prefix: Path, files: list[LockedFile]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=tool_environment(prefix)["TMPDIR"]) as scratch:
        listing = Path(scratch, "packages.txt")
        listing.write_text("@EXPLICIT\n" + "".join(cached(prefix, file).as_uri() + "\n" for file in files))
        yield listing


def _run_conda(prefix: Path, conda: str, path: Path, files: list[LockedFile]) -> None:
    variables = {**tool_environment(prefix), "MAMBA_COMPILE_PYC": "false"}  # Python compiles what it uses
    if WINDOWS:  # an older Anaconda finds its own DLLs only through PATH
        own = program_folders(Path(conda).parent.parent)
        variables["PATH"] = os.pathsep.join([*map(str, own), variables.get("PATH", "")])
    exists = (path / "conda-meta" / "history").exists()
    with explicit_list(prefix, files) as listing:
        # With --quiet, micromamba fails in silence.
        command = [conda, "install" if exists else "create", "--yes", "--prefix", str(path)]
        run([*command, "--file", listing], "install conda packages", variables)
    for file in files:  # conda's second copy of the download
        Path(variables["CONDA_PKGS_DIRS"], file["name"]).unlink(missing_ok=True)


def _discard(build: Build, file: LockedFile, spoilt: Iterable[str] = ()) -> None:
    """So that installing it again mends it: micromamba leaves a file that is there as it is."""
    for name in (key_of(file), *spoilt):
        Path(build.path(name)).unlink(missing_ok=True)


def _faults(build: Build, file: LockedFile) -> list[str]:
    """Of a package that was just installed. Files are linked from the cache, which shares any damage to them."""
    package = build.installed(file)
    return [*build.absent(package), *build.differing([package], just_linked=True)] if package else [key_of(file)]


def _install_into(path: Path, prefix: Path, conda: str, environment: Surveyed, files: list[LockedFile]) -> None:
    _run_conda(prefix, conda, path, files)
    build = Build(Path(environment["path"]), environment)
    if faulty := [file for file in files if _faults(build, file)]:
        for file in faulty:
            for unpacked in list((prefix / CONDA_CACHE).rglob(conda_stem(file))):
                delete_tree(unpacked)
            _discard(build, file, _faults(build, file))
        build.save()
        _run_conda(prefix, conda, path, faulty)
        build = Build(build.root, environment)
        names = [name for file in faulty for name in _faults(build, file)]
        if not all(os.path.lexists(build.path(name)) for name in names):
            raise _still_missing(faulty, environment)
        build.accept(names)  # fresh from a download with the right hash
    build.save()


def install_conda_packages(prefix: Path, conda: str, environment: Surveyed, files: list[LockedFile]) -> list[str]:
    """Returns notes."""
    build, notes = Build(Path(environment["path"]), environment), []
    if files and build.root.exists() and not (build.root / "conda-meta/history").exists() and not build.is_finished:
        notes += retire(build, prefix, environment["name"], None)  # an interrupted first step
        build = Build(build.root, environment)
    keeper, packages = Keeper(prefix, environment["name"]), filter(None, map(build.installed, files))
    with sparing(build, keeper, (name for package in packages for name in package.files)):
        for file in files:
            _discard(build, file)
        for root in dict.fromkeys(conda_root(environment, file) for file in files):
            if root.exists():  # conda makes no environment in a folder that holds anything
                (root / "conda-meta").mkdir(exist_ok=True)
                (root / "conda-meta/history").touch()
            _install_into(root, prefix, conda, environment, [f for f in files if conda_root(environment, f) == root])
    return notes + keeper.notes(_SET_ASIDE)


def _with_login(server: str, authorization: str | None) -> str:
    return f"{quote(base64.b64decode(authorization.split()[-1]), safe=':')}@{server}" if authorization else server


def index_variables(addresses: Addresses, credentials: Mapping[str, str]) -> dict[str, str]:
    """A source package fetches its own build tools. git gets its logins apart, so that no file holds them."""
    servers = {key[4:]: _with_login(key[4:], login) for key, login in credentials.items() if key.startswith("git+")}
    rules = [
        f"'url.{scheme}://{whole}/.insteadOf={scheme}://{bare}/'"
        for bare, whole in servers.items()
        for scheme in ("http", "https")
    ]
    variables = {"GIT_CONFIG_PARAMETERS": " ".join(rules)} if rules else {}
    for address in addresses.get("pypi", [])[:1]:
        index = urlsplit(revealed(address, credentials).removesuffix("{project}/"))
        whole = _with_login(index.netloc, credentials.get(index.netloc))
        variables["UV_DEFAULT_INDEX"] = index._replace(netloc=whole).geturl()
    return variables


def _members(prefix: Path, site: str, file: LockedFile) -> dict[str, zipfile.ZipInfo]:
    if not file["name"].endswith(".whl"):
        return {}
    with zipfile.ZipFile(cached(prefix, file)) as wheel:
        return {f"{site}/{member.filename}": member for member in wheel.infolist() if not member.is_dir()}


def _unlike_the_wheel(build: Build, file: LockedFile, members: Mapping[str, zipfile.ZipInfo], is_fresh: bool) -> bool:
    """Some wheels were edited after their RECORD was written, and would look damaged for ever. The zip knows better."""

    def is_right(name: str) -> bool:
        path = Path(build.path(name))
        if name in members:
            return path.exists() and zlib.crc32(path.read_bytes()) == members[name].CRC
        return name != key_of(file) and (is_fresh or not path.exists())

    faults = _faults(build, file)
    if not all(map(is_right, faults)):
        return True
    build.accept(faults)
    return False


def install_wheels(prefix: Path, environment: Surveyed, files: list[LockedFile], index: Mapping[str, str]) -> list[str]:
    """Returns notes."""
    path = Path(environment["path"])
    variables = {**tool_environment(prefix), **index}
    variables["PATH"] = os.pathsep.join([*map(str, program_folders(path)), variables.get("PATH", "")])
    command = [str(uv_program(prefix)), "pip", "install", "--no-config", "--no-deps", "--reinstall"]

    def uv(batch: list[LockedFile], *options: str) -> None:
        if paths := [file.get("vcs") or cached(prefix, file) for file in batch]:
            run([*command, "--python", python_in(path), *options, *paths], "install wheels", variables)

    def build(batch: list[LockedFile], *options: str) -> None:
        """With the locked build tools where there are some, and else with the index's."""
        for file in batch:
            own = [*options, *(f"--config-settings={setting}" for setting in file.get("config_settings", ()))]
            tools = [f"--find-links={cached(prefix, tool).parent}" for tool in file.get("build_with", ())]
            try:
                uv([file], *own, *(["--no-index", *tools] if tools else []))
            except StepError:
                if not (tools and "UV_DEFAULT_INDEX" in index):
                    raise
                uv([file], *own)

    site = site_packages(environment).relative_to(path).as_posix()
    members = {file["name"]: _members(prefix, site, file) for file in files}

    def install(batch: list[LockedFile], *options: str) -> list[LockedFile]:
        """Returns those that are not whole."""
        wheels = [file for file in batch if file["name"].endswith(".whl")]
        proved = proved_elsewhere(prefix, wheels) if wheels else {}
        # Wheels first: a source package may import them as it builds.
        uv(wheels, *options)
        end_trials(prefix, wheels)
        build([file for file in batch if file not in wheels], *options)
        after = Build(path, environment)
        take_as_seen(after, site, proved if batch == wheels else {})  # a build runs foreign code, for minutes
        faulty = [file for file in batch if _unlike_the_wheel(after, file, members[file["name"]], bool(options))]
        after.save()
        return faulty

    before, keeper = Build(path, environment), Keeper(prefix, environment["name"])
    packages = [each for each in before.packages if each.releases.keys() & {file["project"] for file in files}]
    incoming = [name for names in members.values() for name in names]
    incoming += (name for each in packages for name in each.files)
    with sparing(before, keeper, incoming):
        for package in packages:
            if not (package.is_whole or package.is_conda):  # uv would stop at it
                delete_tree(path / package.listing)
        if faulty := install(files):
            attempt([uv_program(prefix), "cache", "clean", *(file["project"] for file in faulty)], variables)
            for store in Path(variables["UV_CACHE_DIR"]).glob("files-v*"):  # by content, and spared while linked
                delete_tree(store)
            if faulty := install(faulty, "--no-cache"):
                raise _still_missing(faulty, environment)
    return keeper.notes(_SET_ASIDE)
