"""Packs all that a lock needs into one file."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.files import LockedFile

from gpuplay.ansible import controller_files
from gpuplay.ansible.built_variables import built_before
from gpuplay.lock.bundle_file import is_bundle, write_bundle
from gpuplay.lock.installers import installers_of
from gpuplay.lock.kinds import example_of
from gpuplay.lock.lock_file import Kind, lock_text, merged
from gpuplay.lock.matching import locked_installer, locked_wants, posed_plan
from gpuplay.lock.model import lacks_build_tools
from gpuplay.problems import InputError, Problem, ProblemError
from gpuplay.report.model import HostResult, Written
from gpuplay.report.progress import Progress
from gpuplay.resolve.model import Plan
from gpuplay.wants.merge import NAMING, host_wants
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import Host, ready, results
from gpuplay.workflows.lock import require_writable
from gpuplay.workflows.pinning import Pinner, on_controller
from gpuplay.workflows.request import LOCK_FILE, Pins, Request
from gpuplay.workflows.supply import read_lock, refuse_apt

Packed = list[tuple[LockedFile, Path]]


def _check_plan(plan: Plan) -> None:
    refuse_apt(plan, with_compiler=False)  # the real host may have its g++ already


def _whole_lock(request: Request, kinds: list[Kind]) -> tuple[list[Host], dict[str, Kind]]:
    """One made-up host for each kind, whose plan says where the files are."""
    hosts, layers = [], (request.files, [request.command_line])
    locked_names = {name for kind in kinds for name in kind.packages.environments}
    for number, kind in enumerate(kinds, 1):
        facts = example_of(kind)
        hosts.append(host := Host(f"kind {number}", facts=facts))
        asked = replace(host_wants(*layers, facts), cpu=not kind.gpus, accept_conda_terms=True)  # nothing is installed
        if {each.name for each in asked.environments} <= locked_names:
            # The wants may be those of only some kinds; the others need no address from them.
            own = tuple(each for each in asked.environments if each.name in kind.packages.environments)
            asked = replace(asked, environments=own) if own else replace(asked, given=asked.given - {*NAMING, "env"})
        try:
            host.wants = locked_wants(kind, asked)
            _check_plan(plan := posed_plan(kind, facts, host.wants))
            host.plan = plan
        except ProblemError as error:
            host.stop("refused", error.problems)
    return hosts, {host.name: kind for host, kind in zip(hosts, kinds, strict=True) if host.status == "ok"}


def _built(host: Host, kind: Kind) -> list[tuple[str, str, Path]]:
    assert host.plan
    locks = kind.packages.environments
    return [found for each in host.plan.environments for found in built_before(each, locks[each.lock_name])]


def _remarks(host: Host, kind: Kind, built: set[str]) -> Iterator[str]:
    assert host.plan
    local = [each.name for environment in host.plan.environments for each in environment.wanted.local]
    if local:
        yield "The bundle lacks the project's own files. Carry them too, and run `gpuplay up DIR --bundle FILE`."
    if built:
        yield f"The bundle has the wheels that were built of {', '.join(sorted(built))}."
    if left := sorted({file["project"] for file in kind.packages.files if "compiled" in file} - built):
        yield f"Each kind of host will compile {', '.join(left)}. After an `up` from here, a bundle has the wheels."


def _unpackable(kind: Kind, built: set[str]) -> list[Problem]:
    fix = (
        "Build a wheel of it, and name that by its address or on an index. For an add-on, an `up` before this will do."
    )
    files = [file for file in kind.packages.files if file.get("project") not in built]
    messages = [
        *(f"{file['name']} is a git checkout, which no bundle holds." for file in files if "vcs" in file),
        *(
            f"{file['name']} is a source package, and its build tools could not be locked as wheels."
            for file in files
            if lacks_build_tools(file)
        ),
    ]
    return [Problem("source-unavailable", message, fix) for message in messages]


def _fetched(host: Host, kind: Kind, pinner: Pinner, on_progress: Callable[[int, int], None]) -> Packed:
    assert host.plan
    given: Packed = []
    urls: dict[str, tuple[str, ...]] = {}
    for file in installers_of(host.plan):
        locked = locked_installer(file, kind)
        urls[locked["name"]] = file.urls
        if file.path:
            given.append((locked, controller_files.checked(on_controller(file), locked)))
    remote: list[LockedFile] = [
        {**each, "urls": list(urls.get(each["name"], ()))}
        for each in kind.installers
        if each not in [f for f, _ in given]
    ]
    files = [*(file for file in kind.packages.files if "vcs" not in file), *remote]
    host.remarks += tuple(controller_files.fetch(files, pinner.sources(host, kind.packages), on_progress))
    return [*given, *((file, controller_files.cached(file)) for file in files)]


def _gather(hosts: list[Host], kinds: dict[str, Kind], pinner: Pinner) -> Packed:
    packed: dict[str, Packed] = {}
    sizes: list[tuple[int, int]] = []
    progress = Progress(lambda name: sizes[-1] if sizes else None)
    with progress.shown():
        for host in (host for host in hosts if host.name in kinds):
            progress.step("gpuplay", f"Download the files of {host.name}")
            try:
                built = {project for project, _, _ in _built(host, kinds[host.name])}
                host.remarks += tuple(_remarks(host, kinds[host.name], built))
                if problems := _unpackable(kinds[host.name], built):
                    host.stop("refused", problems)
                elif (key := repr(kinds[host.name].files)) not in packed:
                    packed[key] = _fetched(
                        host, kinds[host.name], pinner, lambda done, total: sizes.append((done, total))
                    )
            except ProblemError as error:
                host.stop("failed", error.problems)
    return [pair for pairs in packed.values() for pair in pairs]


def _write(path: Path, kinds: list[Kind], packed: Packed, wheels: dict[str, Path]) -> Problem | None:
    built = {key: LockedFile(name=each.name, sha256=controller_files.sha256_of(each)) for key, each in wheels.items()}
    packed = [*packed, *((built[key], wheels[key]) for key in wheels)]
    needed = sum(source.stat().st_size for source in {source for _, source in packed})
    if needed > (free := shutil.disk_usage(path.resolve().parent).free):
        message = f"{path} takes {needed / 1e9:.1f} GB, and its disk has {free / 1e9:.1f} GB free."
        return Problem("disk-full", message, "Name a file on another disk with -o.")
    try:
        write_bundle(path.resolve(), lock_text(kinds), packed, built)
    except OSError as error:
        return Problem("install-failed", f"Cannot write {path}: {error.strerror}.")
    return None


def pack(request: Request, pins: Pins, path: Path) -> tuple[list[HostResult], Written | None]:
    require_writable(path)
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_bundle(path))):
        raise InputError(f"{path} is there already, and is no bundle. Name another file with -o.")
    lock, exact = pins.lock_file or LOCK_FILE, bool(pins.locked or pins.lock_file)
    if exact and request.upgrade:
        raise InputError("--upgrade cannot change what is locked. Run `gpuplay lock --upgrade` first.")
    earlier = read_lock(lock) if exact or lock.exists() else []
    pinner = Pinner(request, earlier, exact)
    names_hosts = request.hosts or request.is_described or any(map(request.command_line.get, ("gpu", "cpu")))
    if earlier and not (names_hosts or request.upgrade):
        hosts, kinds = _whole_lock(request, earlier)
    else:
        hosts = find_hosts(request)
        kinds = pinner.pin(hosts, _check_plan)
    packed = _gather(hosts, kinds, pinner)
    inside = merged(kinds[host.name] for host in ready(hosts))
    wheels = {key: wheel for host in ready(hosts) for _, key, wheel in _built(host, kinds[host.name])}
    if inside and (problem := _write(path, inside, packed, wheels)):
        for host in ready(hosts):
            host.stop("failed", [problem])
    return results(hosts), Written(path, inside, size=path.stat().st_size) if ready(hosts) else None
