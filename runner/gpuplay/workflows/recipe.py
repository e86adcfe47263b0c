"""Writes a recipe for an image that holds one host's locked environments."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from gpuplay.ansible import controller_files
from gpuplay.ansible.export import exportable
from gpuplay.ansible.recipe import PREFIX, TOOLS, Image, Recipe
from gpuplay.ansible.source_variables import source_variables
from gpuplay.facts.described import describe_os
from gpuplay.facts.model import Facts
from gpuplay.facts.system import System
from gpuplay.lock.addresses import addresses_for
from gpuplay.lock.installers import installers_of
from gpuplay.lock.mirrors import controller_mirrors, host_mirrors
from gpuplay.lock.model import Platform
from gpuplay.lock.tools import lock_programs
from gpuplay.problems import InputError, Problem, ProblemError
from gpuplay.report.model import HostResult
from gpuplay.report.written import WrittenRecipe
from gpuplay.versions import numbers
from gpuplay.wants.model import HostWants
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import Host, results
from gpuplay.workflows.plan import refuse_local
from gpuplay.workflows.recalling import Recall
from gpuplay.workflows.request import Pins, Request
from gpuplay.workflows.supply import Supply

_UBUNTUS = ("22.04", "24.04", "26.04")
# What belongs to a machine, and not to its environments.
_OF_THE_HOST = (
    *("containers", "install_driver", "hold_driver", "driver_only", "reboot", "start_sshd", "windows_host"),
    *("shell_init", "jupyter", "check", "conda", "relay", "slurm"),
)


def base_image(facts: Facts) -> str:
    """The host's own release, or else the first Ubuntu whose glibc is as new as the lock may ask for."""
    if facts.os in ("ubuntu", "debian") and re.fullmatch(r"[\d.]+", facts.os_version):
        return f"docker.io/library/{facts.os}:{facts.os_version}"
    glibcs = {release: describe_os(f"ubuntu{release}").glibc or "" for release in _UBUNTUS}
    fitting = (release for release in _UBUNTUS if numbers(glibcs[release]) >= numbers(facts.glibc or ""))
    return f"docker.io/library/ubuntu:{next(fitting, _UBUNTUS[-1])}"


def _as_image(facts: Facts, wants: HostWants) -> tuple[Facts, HostWants]:
    """A bare system for the host's GPUs. An environment that the host has keeps its lock."""
    if facts.os == "windows":
        fix = "Describe it, as with --os wsl --gpu NAME --driver VERSION."
        raise ProblemError(Problem("unsupported-platform", "An image runs Linux, and this host is Windows.", fix))
    if wants.toolkit in ("apt", "dnf", "distro") or wants.toolkit_scope == "system":
        fix = "Use --toolkit conda, or --toolkit runfile with --toolkit-scope prefix."
        raise ProblemError(Problem("unsupported-platform", "A recipe holds no system-wide toolkit.", fix))
    bare = replace(
        facts,
        prefix=PREFIX,
        home="/root",
        python=None,
        gcc=None,
        has_tools=False,
        staged=bool(facts.gpus),
        toolkits=(),
        condas=(),
        system=System(user="root", sudo="no", has_libxml2=False),  # so that all goes under the prefix
        records={name: record for name, record in facts.records.items() if name.startswith("environments/")},
    )
    return bare, replace(wants, **{name: getattr(HostWants(), name) for name in _OF_THE_HOST})


def _tools(host: Host) -> list[Path]:
    assert host.plan and host.facts and host.wants
    addresses = addresses_for(host.wants, [controller_mirrors(), host_mirrors(host.settings)], ())
    files = lock_programs(TOOLS, Platform(host.facts.platform, host.facts.glibc or ""), addresses)
    controller_files.fetch(files, source_variables(host.plan, addresses, {}))
    return [controller_files.cached(file) for file in files]


def _write(recipe: Recipe, host: Host, supply: Supply) -> tuple[Image, list[str]]:
    assert host.plan and host.facts
    refuse_local(host.plan)
    whole = supply(host)
    for environment in whole["conda_environments"]:
        environment["record"].pop("wants", None)  # they name the user's files, and no gpuplay in the image reads them
    # A proxy or a certificate of the host's is no part of the image. Builders pass their own on.
    variables, servers = exportable({**whole, "conda_network": {}, "frameworks_network": {}})
    if own := [file.path for file in installers_of(host.plan) if file.path]:
        message = f"A recipe cannot hold a file of this machine, and it needs {own[0]}."
        raise ProblemError(Problem("source-unavailable", message, "Name it by an address."))
    name = host.plan.environments[0].name
    tag = "-".join(re.findall(r"[a-z0-9]+", name.lower())) or "gpuplay"
    image = Image(base_image(host.facts), tag, name, bool(host.plan.gpus), bool(servers))
    recipe.write(image, {**variables, "gpuplay_run_relay": "never"}, _tools(host))
    return image, servers


def export_recipe(
    request: Request, pins: Pins, folder: Path, form: str
) -> tuple[list[HostResult], WrittenRecipe | None]:
    if pins.bundle:
        raise InputError("A recipe fetches its own files, and takes no --bundle. It does take --locked.")
    try:
        recipe, hosts = Recipe(folder, form), find_hosts(request, recall=None if pins else Recall())
        if len(hosts) > 1:
            raise InputError(f"A recipe is for one host, and there are {len(hosts)}. Choose one with --limit.")
        (host,) = hosts
        try:
            if host.facts and host.wants:
                host.facts, host.wants = _as_image(host.facts, host.wants)
            supply = Supply(pins, request.upgrade, hosts, whole=True)
            if host.status == "ok":
                image, servers = _write(recipe, host, supply)
                return results(hosts), WrittenRecipe(folder, form, image.tag, image.base, tuple(servers))
        except ProblemError as error:
            host.stop("refused" if error.problems[0].code == "unsupported-platform" else "failed", error.problems)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or folder}: {error.strerror}.") from None
    return results(hosts), None
