"""Locks one planned environment."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, product

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.files import LockedFile, Part

from gpuplay.lock import background, conda, unbuilt, wheels
from gpuplay.lock.addresses import Addresses, is_index, vendor_key
from gpuplay.lock.indexes import SourceError
from gpuplay.lock.model import NVCC_FOLDER, Lock, Platform
from gpuplay.lock.project_options import require_hashes, resolve_off_pypi
from gpuplay.lock.vendors import DISTRIBUTIONS, FLAT, is_flat, located, sources_of
from gpuplay.matrix.dated import constraints_of_day
from gpuplay.problems import Problem, ProblemError
from gpuplay.resolve.environments.packages import OF_CONDAS_PIP, stand_ins
from gpuplay.resolve.environments.specifiers import admits, split
from gpuplay.resolve.model import EnvironmentPlan
from gpuplay.text import project_name
from gpuplay.wants.conda_specs import CondaSpec, read_spec
from gpuplay.wants.markers import NEWEST_PATCH, without_marker
from gpuplay.wants.model import PipOptions

# Conda's name for a Python project, where PyPI's differs. On PyPI the conda name may be a stranger's.
_ON_PYPI = {
    "opencv": "opencv-python",
    "py-opencv": "opencv-python",
    "matplotlib-base": "matplotlib",
    "pytables": "tables",
    "msgpack-python": "msgpack",
    "pyqt": "pyqt5",
    "python-graphviz": "graphviz",
    "brotli-python": "brotli",
    "ruamel-yaml": "ruamel.yaml",
    "pyg": "torch-geometric",
}
_NO_LIMITS = wheels.Limits()
_MOST_CHOICES = 16  # among the alternatives of conda's versions


def _conda_files(records: Sequence[conda.Record], specs: Sequence[str]) -> list[LockedFile]:
    """Each role installs its own part."""
    names = [conda.name_in(spec) for spec in specs]
    base = conda.needed_by([name for name in names if not name.startswith(("cuda", "cudnn"))], records)
    cuda = conda.needed_by([name for name in names if name.startswith("cuda")], records)

    def part(name: str) -> Part:
        return "conda" if name in base else "cuda" if name in cuda else "cudnn"

    return [conda.file_of(record, part(record.name.normalized)) for record in records]


def _for_uv(requirement: str, plan: EnvironmentPlan, addresses: Addresses) -> str:
    name = split(requirement)[0]
    for build in plan.builds:
        if requirement == build.requirement and build.index.endswith(".whl"):
            return f"{name} @ {addresses.vendors[vendor_key(build)][0]}"
        if build.origin == "pypi" and name in DISTRIBUTIONS["torch"] and build.framework == "torch":
            # torch==2.6.0 also admits a 2.6.0+cpu from any other index; === does not.
            return re.sub(r"(?<!=)==(?=\d+\.\d+\.\d+$)", "===", requirement)
    return requirement


def _request(plan: EnvironmentPlan, platform: Platform, addresses: Addresses) -> wheels.Request:
    own = {split(build.requirement)[0] for build in plan.builds if build.origin != "conda-forge"}
    own |= {"torchvision", "torchaudio"} if "torch" in own else set()
    vendors = [addresses.vendors[vendor_key(build)][0] for build in plan.builds if build.index]
    twins = (name for build in plan.builds for name in DISTRIBUTIONS[build.framework] if name not in own)
    return wheels.Request(
        requirements=tuple(_for_uv(line, plan, addresses) for line in plan.requirements),
        constraints=plan.constraints,
        excluded=(*twins, *stand_ins(plan.requirements), *(each.name for each in plan.wanted.local)),
        python=plan.python,
        platform=platform,
        indexes=addresses.indexes,
        vendor_indexes=tuple(page for page in vendors if not is_flat(page) and is_index(page)),
        more_indexes=(*plan.indexes, *addresses.extra_indexes),
        find_links=(*(page.removesuffix(FLAT) for page in vendors if is_flat(page)), *plan.find_links),
        trusted_hosts=(*addresses.trusted_hosts, *plan.pip.trusted_hosts),
        last_patch=plan.last_patch,
        options=plan.pip,
        preferred=plan.preferred,
    )


def _resolve(request: wheels.Request, addresses: Addresses) -> list[LockedFile]:
    try:
        return unbuilt.resolve(request, wheels.resolve)
    except wheels.BuildError:
        python = conda.controller_python(request.python, addresses.channels)
        return unbuilt.resolve(request, partial(wheels.resolve, interpreter=python))


def _resolve_dated(plan: EnvironmentPlan, request: wheels.Request, addresses: Addresses) -> list[LockedFile]:
    """An old stack gets the packages of its day, unless the user's own packages are of a later one."""
    resolve = partial(_resolve, addresses=addresses)
    if request.day:
        return request.day.resolve(request, lambda capped: resolve_off_pypi(capped, plan.indexes, resolve))
    decided = {name for name, specifier in map(split, (*plan.extras, *request.constraints)) if specifier}
    caps = [cap for cap in constraints_of_day(plan.dated) if split(cap)[0] not in decided]
    try:
        return resolve_off_pypi(replace(request, constraints=(*request.constraints, *caps)), plan.indexes, resolve)
    except ProblemError as error:
        if isinstance(error, SourceError) or not (caps and plan.extras):
            raise
    return resolve_off_pypi(request, plan.indexes, resolve)


def _resolve_either(plan: EnvironmentPlan, request: wheels.Request, addresses: Addresses) -> list[LockedFile]:
    failures = []
    for chosen in islice(product(*request.either), _MOST_CHOICES):
        requirements = (*request.requirements, *chosen)
        try:
            return _resolve_dated(plan, replace(request, requirements=requirements), addresses) if requirements else []
        except SourceError:
            raise
        except ProblemError as error:
            failures.append(error)
    raise failures[0]


def _require_one_owner(files: Sequence[LockedFile]) -> None:
    """nvidia-cudnn-cu12 and -cu13 own the same paths, and the second to be installed silently wins.

    CUTLASS keeps each CUDA's apart, and asks for both.
    """
    names = [file["project"] for file in files if re.fullmatch(r"nvidia-(?!cutlass).+-cu\d+", file["project"])]
    for library, count in Counter(name.rpartition("-")[0] for name in names).items():
        if count > 1:
            twins = " and ".join(name for name in names if name.startswith(f"{library}-cu"))
            fix = "One of the extra packages is for another CUDA: leave it out, or give it an environment of its own."
            raise ProblemError(Problem("package-conflict", f"{twins} would overwrite each other's files.", fix))


def _solve(
    plan: EnvironmentPlan, native: Sequence[CondaSpec], platform: Platform, addresses: Addresses
) -> list[conda.Record]:
    """A project's pin of a program, or of Python's patch, is often of another channel or day, and then gives way."""
    patch = () if plan.last_patch.endswith(f".{NEWEST_PATCH}") else (f"python <={plan.last_patch}",)
    pinned, names = tuple(spec.for_conda for spec in native), tuple(spec.name for spec in native)
    *stricter, loosest = dict.fromkeys(((*patch, *pinned), pinned, (*patch, *names), names))
    for specs in stricter:
        with suppress(ProblemError):
            return conda.solve([*plan.conda_specs, *specs], platform, addresses.channels)
    return conda.solve([*plan.conda_specs, *loosest], platform, addresses.channels)


def _rules_out(constraint: str, versions: dict[str, str]) -> bool:
    name, specifier = split(without_marker(constraint)[0])
    return name in versions and ("://" in specifier or not admits(specifier.strip("()"), versions[name]))


def _wheels_beside(
    brought: dict[str, str],
    plan: EnvironmentPlan,
    request: wheels.Request,
    addresses: Addresses,
    alone: Callable[[], list[LockedFile]],
) -> list[LockedFile]:
    """The Python packages that conda brought stay where they can, and are replaced where a pin says otherwise."""
    hashed = dict(plan.pip.hashes)
    from_conda = {name: version for name, version in brought.items() if name not in (*OF_CONDAS_PIP, *hashed)}
    held = [f"{name}=={version}" for name, version in from_conda.items() if re.fullmatch(r"[\d.]+", version)]
    # uv sees only what it is asked for, and a constraint holds for conda's packages too.
    broken = [
        line for line in plan.constraints if _rules_out(line, brought) or split(line)[0] in {*brought} & {*hashed}
    ]
    request = replace(request, requirements=(*request.requirements, *broken))
    files = None
    if held:
        with suppress(ProblemError):
            files = _resolve_either(plan, replace(request, constraints=(*request.constraints, *held)), addresses)
    if files is None:
        files = _resolve_either(plan, request, addresses) if broken else alone()
    _require_one_owner(files)
    files = [
        file for file in files if (file["project"], file["version"]) not in brought.items() or file["project"] in hashed
    ]
    whole = replace(request, requirements=(*request.requirements, *(group[0] for group in request.either)))
    new = [file for file in files if file["project"] not in OF_CONDAS_PIP]
    require_hashes(new, whole, lambda rest: _resolve_dated(plan, rest, addresses))
    return [{**file, "sources": sources_of(plan, file)} for file in files]


def _from_pypi(spec: CondaSpec) -> tuple[str, ...]:
    return tuple(_ON_PYPI.get(project_name(spec.name), spec.name) + specifier for specifier in spec.for_pip())


def python_request(
    plan: EnvironmentPlan, platform: Platform, addresses: Addresses, limits: wheels.Limits = _NO_LIMITS
) -> tuple[wheels.Request, list[CondaSpec]]:
    """And what is left for conda. A project's Python packages come from PyPI: conda's would bring its own torch."""
    extras = list(map(read_spec, plan.conda_extras))
    names = [spec.name for spec in extras]
    conda.refuse_private_packages(names, platform, (*plan.channels, *addresses.other_channels), addresses.channels)
    native = conda.native_packages(names, platform, addresses.channels) if extras else set()
    moved = tuple(_from_pypi(spec) for spec in extras if spec.name not in native)
    request = replace(_request(plan, platform, addresses), either=moved, only_wheels=limits.only_wheels, day=limits.day)
    return request, [spec for spec in extras if spec.name in native]


def resolve_wheels(
    plan: EnvironmentPlan, platform: Platform, addresses: Addresses, limits: wheels.Limits
) -> list[LockedFile]:
    return _resolve_either(plan, python_request(plan, platform, addresses, limits)[0], addresses)


def _lock(plan: EnvironmentPlan, platform: Platform, addresses: Addresses, limits: wheels.Limits) -> Lock:
    apart = background.start(
        lambda: conda.solve(plan.nvcc_specs, platform, addresses.channels) if plan.nvcc_specs else []
    )
    request, native = python_request(plan, platform, addresses, limits)
    # Started at once, since conda seldom brings a Python package that would change it.
    alone = background.start(lambda: _resolve_either(plan, request, addresses))
    records = _solve(plan, native, platform, addresses)
    brought = {project_name(r.name.normalized): str(r.version) for r in records if conda.is_python_package(r)}
    wheel_files = _wheels_beside(brought, plan, request, addresses, partial(background.result, alone))
    nvcc_files = [conda.file_of(record, "cuda") | {"folder": NVCC_FOLDER} for record in background.result(apart)]
    return Lock(
        [*_conda_files(records, [*plan.conda_specs, *(spec.name for spec in native)]), *nvcc_files], wheel_files
    )


def lock_environment(
    plan: EnvironmentPlan, platform: Platform, addresses: Addresses, limits: wheels.Limits = _NO_LIMITS
) -> Lock:
    if platform.windows:  # the frameworks load it, and a bare Windows has none
        plan = replace(plan, conda_specs=(*plan.conda_specs, "vc14_runtime"))
    addresses = located(plan, addresses)
    # uv takes one address for each vendor's index, so the next ones get a try of their own.
    while True:
        try:
            return _lock(plan, platform, addresses, limits)
        except ProblemError as error:
            vendors = {key: each[1:] or each for key, each in addresses.vendors.items()}
            if error.problems[0].code != "source-unavailable" or vendors == addresses.vendors:
                raise
            try:
                addresses = located(plan, replace(addresses, vendors=vendors))
            except SourceError:
                raise error from None


def lock_wheels(
    plan: EnvironmentPlan, platform: Platform, addresses: Addresses, limits: wheels.Limits, brought: dict[str, str]
) -> list[LockedFile]:
    """Beside conda packages that are settled already, which have `brought` these Python packages."""
    addresses = located(plan, addresses)
    request = python_request(plan, platform, addresses, limits)[0]
    return _wheels_beside(brought, plan, request, addresses, partial(_resolve_either, plan, request, addresses))


def lock_build_tools(
    requirements: tuple[str, ...], plan: EnvironmentPlan, platform: Platform, addresses: Addresses
) -> list[LockedFile]:
    """Wheels alone, or each would need tools of its own."""
    whole = _request(plan, platform, located(plan, addresses))
    request = replace(whole, requirements=requirements, constraints=(), excluded=(), only_wheels=(":all:",))
    return [
        {**file, "sources": sources_of(plan, file)} for file in wheels.resolve(replace(request, options=PipOptions()))
    ]
