"""Runs the checks on environments that are there already."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.variables import Verifying
from ansible_collections.gpuplay.stack.plugins.module_utils.contract.verification import EnvironmentToVerify
from ansible_collections.gpuplay.stack.plugins.module_utils.core.paths import builds_folder, link_path
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.recorded_checks import to_verify

from gpuplay.ansible.variables import verify_variables, with_command
from gpuplay.facts.model import Facts
from gpuplay.facts.records import Record
from gpuplay.meant import of_the_folder, working_folder
from gpuplay.problems import Problem, ProblemError
from gpuplay.report.log import Log
from gpuplay.report.model import HostResult
from gpuplay.wants.memory import Said
from gpuplay.wants.merge import host_wants
from gpuplay.wants.model import HostWants
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import Host, ready, results
from gpuplay.workflows.recalling import projects_of
from gpuplay.workflows.request import Request
from gpuplay.workflows.running import run_on_hosts, take_verdict


def _recorded(facts: Facts, name: str | None) -> list[Record]:
    records = [
        record
        for key, record in facts.records.items()
        if key.startswith("environments/") and "checks" in record and name in (None, record["checks"]["name"])
    ]
    if not records:
        message = f"gpuplay has made no environment{f' named {name}' if name else ''} under {facts.prefix}."
        raise ProblemError(Problem("check-failed", message, "Run gpuplay up, or name another with --python PATH."))
    return records


def recorded_checks(record: Record, facts: Facts) -> EnvironmentToVerify:
    name = record["checks"]["name"]
    prefix = facts.prefix_path
    path = str(link_path(prefix, name) if facts.os == "windows" else builds_folder(prefix, name) / record["digest"])
    return to_verify(record, path)


def given_python(interpreter: str | None, is_remote: bool, facts: Facts) -> str | None:
    """The path that --python names. It is never resolved: a virtual environment's python is a link to another one."""
    if not interpreter:
        return None
    python = re.sub(r"^~(?=[/\\])", lambda _: facts.home, interpreter)
    if facts.os == "windows":
        return python.replace("/", "\\")
    if is_remote:
        return python
    if os.path.isdir(python):
        return os.path.abspath(f"{python}/bin/python")
    return os.path.abspath(python if "/" in python else shutil.which(python) or python)


def _goal(facts: Facts, wants: HostWants, records: list[Record]) -> str:
    cpu_builds = {all(each["cuda"] is None for each in record["frameworks"]) for record in records}
    if len(cpu_builds) > 1 or len({tuple(record["only_gpus"]) for record in records}) > 1:
        message = "The host's environments were made for different devices, and one run gives one verdict."
        raise ProblemError(Problem("check-failed", message, "Verify them one by one, with --env NAME."))
    if wants.cpu or cpu_builds == {True} or (wants.allow_cpu and not (facts.gpus or facts.faults)):
        return "cpu"
    if facts.faults:
        raise ProblemError(*facts.faults)
    if not facts.gpus:
        fix = "Name the GPU to check for with --gpu, or check on the CPU with --allow-cpu."
        raise ProblemError(Problem("no-gpu", "This host has no NVIDIA GPU, so nothing can be proven.", fix))
    return "staged" if facts.staged else "proven"


def variables_to_verify(host: Host, name: str | None, interpreter: str | None, is_remote: bool = True) -> Verifying:
    assert host.facts and host.wants
    facts, python = host.facts, given_python(interpreter, is_remote, host.facts)
    records = [] if python else _recorded(facts, name)
    only_gpus = host.wants.only_gpus or (records[0]["only_gpus"] if records else ())
    checks = [recorded_checks(record, facts) for record in records] or [{"name": python or "", "python": python or ""}]
    is_windows = facts.os == "windows"
    return {
        **verify_variables(_goal(facts, host.wants, records), facts, only_gpus, facts.max_cuda),
        "verify_environments": [with_command(each, host.wants.check) for each in checks],
        "gpuplay_run_stamp_prefix": facts.prefix if facts.has_tools and facts.python else "",
        "gpuplay_run_unchecked_prefix": facts.prefix if records else "",
        "ansible_python_interpreter": python if python and is_windows else facts.python or python,
    }


def _name_meant(request: Request, facts: Facts) -> str | None:
    near = of_the_folder(projects_of(facts), working_folder())
    return request.command_line.get("env") or (near[0] if len(near) == 1 else None)


def _for_what_is_built(request: Request, said: Said, facts: Facts) -> HostWants:
    """The jobs for CPU builds need no GPU, and their partition may have none."""
    wants = host_wants(said.files, [said.inventory, said.typed], facts)
    if wants.slurm:
        with suppress(ProblemError):  # that there is no environment is told later
            records = _recorded(facts, _name_meant(request, facts))
            if all(each["cuda"] is None for record in records for each in record["frameworks"]):
                return replace(wants, cpu=True)
    return wants


def verify(request: Request, interpreter: str | None, stress: int | None = None) -> tuple[list[HostResult], str]:
    """Also gives the path of the log."""
    hosts = find_hosts(request, recall=None if interpreter else partial(_for_what_is_built, request))
    due, log = ready(hosts), Log("verify")

    def variables_of(host: Host) -> Mapping[str, object]:
        assert host.facts
        variables = variables_to_verify(host, _name_meant(request, host.facts), interpreter, request.is_remote)
        for each in variables["verify_environments"] if stress else ():
            each["stress"] = stress
        prefix = host.facts.prefix if host.facts and host.facts.python and not interpreter else ""
        return {**variables, "verify_strict": False, "gpuplay_run_verdict_prefix": prefix}

    outcomes = run_on_hosts("verify", due, variables_of, request.connection(), log)
    for host in due:
        if host.name in outcomes:
            take_verdict(host, outcomes[host.name], log)
        host.verdict = host.verdict or ("failed" if host.status == "failed" else None)
    return results(hosts), log.path
