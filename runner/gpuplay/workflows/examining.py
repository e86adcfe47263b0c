"""Doctor's visit to hosts: the probe with more evidence, the rules, and the verify role on each environment."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.verification import VerifiedEnvironment

from gpuplay.ansible.variables import verify_variables
from gpuplay.doctor import host_system, telling
from gpuplay.doctor.environments import Run, Subject, frameworks_of, problems_of, runs
from gpuplay.doctor.evidence import Evidence, scripts
from gpuplay.doctor.host_driver import driver_problems
from gpuplay.doctor.host_health import health_problems
from gpuplay.doctor.versions import CudaVersions, Nvcc
from gpuplay.problems import Problem, only_busy
from gpuplay.report.log import Log
from gpuplay.report.model import Diagnosis, HostResult
from gpuplay.signs.order import root_cause_first
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import Host, ready, results
from gpuplay.workflows.request import Request
from gpuplay.workflows.running import run_on_hosts
from gpuplay.workflows.verify import given_python, recorded_checks

_NO_GPU = Problem(
    "no-gpu",
    "This host has no NVIDIA GPU.",
    "A container needs `--gpus all`, and a virtual machine a GPU passed through. To examine environments for a GPU "
    "that will come, add --gpu NAME; for the CPU, add --allow-cpu.",
    evidence=("no NVIDIA display device is on the PCI bus, and no driver reports one",),
)
_NO_ENVIRONMENT = "No environment with a framework is active, and gpuplay has made none here. Name one with --python."


class _NoLog(Log):
    """This machine may be the host, and doctor leaves nothing there."""

    def __init__(self) -> None:
        pass

    def __call__(self, text: str) -> None:
        pass


@dataclass
class _Visit:
    host: Host
    evidence: Evidence
    problems: list[Problem]
    runs: list[Run]
    results: list[VerifiedEnvironment] = field(default_factory=list)


def _subjects(host: Host, evidence: Evidence, name: str | None, python: str | None) -> list[Subject]:
    assert host.wants
    facts, only_gpus = evidence.facts, host.wants.only_gpus
    own = [
        Subject(
            {**recorded_checks(record, facts), "command": None},  # the user's test may change things
            all(each["cuda"] is None for each in record["frameworks"]),
            only_gpus or tuple(record["only_gpus"]),
        )
        for key, record in facts.records.items()
        if key.startswith("environments/") and "checks" in record and name in (None, record["checks"]["name"])
    ]
    if not (python or name) and evidence.active_python:
        folder, path = evidence.active_python
        is_own = own and any(folder.replace("\\", "/").endswith(_tail(each)) for each in own)
        python = None if is_own else path
    return [Subject({"name": python, "python": python}, only_gpus=only_gpus), *own] if python else own


def _tail(subject: Subject) -> str:
    """The last folders of an environment's path, which stay the same if the prefix is reached through a link."""
    parts = subject.checks["python"].replace("\\", "/").removesuffix("/bin/python").split("/")
    return "/".join(parts[-3:-1] if parts[-1].endswith(".exe") else parts[-3:])


def _begin(host: Host, request: Request, interpreter: str | None) -> _Visit:
    assert host.facts and host.wants
    facts, evidence = host.facts, Evidence(host.facts, host.evidence)
    name = request.command_line.get("env")
    subjects = _subjects(host, evidence, name, given_python(interpreter, request.is_remote, facts))
    has_no_device = not (facts.gpus or facts.faults or facts.jetson or facts.wsl == 1)
    allows_cpu = host.wants.allow_cpu or (subjects and all(subject.is_for_cpu for subject in subjects))
    for_cpu = host.wants.cpu or (has_no_device and allows_cpu)
    # A login node's own evidence says nothing of its cluster's drivers.
    faults = list(facts.faults) if facts.slurm and facts.slurm.kinds else driver_problems(evidence)
    problems = [] if for_cpu or facts.staged else faults or [_NO_GPU] * has_no_device
    # With no working GPU, the checks that need none still find what is wrong inside an environment.
    goal = "cpu" if for_cpu else "staged" if problems or facts.staged else "proven"
    problems += [] if for_cpu or facts.staged else health_problems(facts, problems)
    problems += host_system.system_problems(evidence)
    if name and not any(subject.checks["name"] == name for subject in subjects):
        message = f"gpuplay has made no environment named {name} under {facts.prefix}."
        problems.append(Problem("check-failed", message, "Name another with --python PATH."))
    return _Visit(host, evidence, problems, runs(subjects, goal, facts.python is not None))


def _variables(visit: _Visit, run: Run) -> Mapping[str, object]:
    facts = visit.evidence.facts
    if run.goal == "staged":
        facts = replace(facts, gpus=tuple(gpu for gpu in facts.gpus if gpu.compute_capability))
    only_gpus = [number for number in run.only_gpus if number < len(facts.gpus) or run.goal == "proven"]
    runs_from_prefix = facts.python or any(each["python"].startswith(facts.prefix) for each in run.environments)
    return {
        **verify_variables(run.goal, facts, only_gpus, facts.max_cuda),
        "verify_environments": list(run.environments),
        "verify_strict": False,
        "gpuplay_run_stamp_prefix": "",
        "gpuplay_run_unchecked_prefix": facts.prefix if runs_from_prefix else "",
        "ansible_python_interpreter": facts.python or run.environments[0]["python"],
    }


def _run_checks(visits: list[_Visit], request: Request) -> None:
    """One round serves every host. Few hosts need a second."""
    for number in range(max(len(visit.runs) for visit in visits)):
        due = [visit for visit in visits if number < len(visit.runs) and visit.host.status == "ok"]
        variables = {visit.host.name: _variables(visit, visit.runs[number]) for visit in due}
        hosts = [Host(name) for name in variables]
        outcomes = run_on_hosts("verify", hosts, lambda host: variables[host.name], request.connection(), _NoLog())  # noqa: B023
        for visit, ran in zip(due, hosts, strict=True):
            if verification := outcomes[ran.name].verification:
                visit.results += verification["environments"]
            elif ran.status == "unreachable":
                visit.host.stop(ran.status, ran.problems)
            else:
                visit.problems += ran.problems or [Problem("check-failed", "The run ended without verification.")]


def _conclude(visit: _Visit, logged: Sequence[Problem]) -> None:
    host, evidence, facts = visit.host, visit.evidence, visit.evidence.facts
    inside = (problem for result in visit.results for problem in problems_of(result, evidence))
    found = root_cause_first([*visit.problems, *inside])
    host.problems += tuple(telling.told_apart(logged, evidence, found))
    if host.problems and host.status == "ok":
        host.status = "pending" if only_busy(host.problems) else "failed"
    if visit.results:
        goals = {result["verdict"] for result in visit.results}
        is_broken = host.problems and not only_busy(host.problems)
        host.verdict = "failed" if is_broken else goals.pop() if len(goals) == 1 else None
        host.verification = {"verdict": host.verdict, "environments": visit.results}
    versions = CudaVersions(
        facts.max_cuda,
        _nvccs(visit),
        tuple(framework for result in visit.results for framework in frameworks_of(result)),
    )
    is_a_fault = any(problem.code in ("driver-too-old", "cuda-mismatch") for problem in host.problems)
    host.diagnosis = Diagnosis(versions, tuple(host_system.not_read(evidence)))
    host.remarks = (
        *(() if is_a_fault else versions.remarks()),
        *host_system.remarks(evidence),
        *(() if visit.runs else (_NO_ENVIRONMENT,)),
    )


def _nvccs(visit: _Visit) -> tuple[Nvcc, ...]:
    facts = visit.evidence.facts
    program = "\\bin\\nvcc.exe" if facts.os == "windows" else "/bin/nvcc"
    details = (check["detail"] for result in visit.results for check in result["checks"] if check["name"] == "nvcc")
    found = [
        *filter(None, [visit.evidence.nvcc]),
        *((toolkit.version, toolkit.path + program) for toolkit in facts.toolkits),
        *(pair for detail in details for pair in re.findall(r"nvcc (\d+\.\d+) \((.+?)\)", detail)[:1]),
    ]
    return tuple(Nvcc(*pair) for pair in dict.fromkeys(found))


def examine(request: Request, interpreter: str | None, logged: Sequence[Problem] = ()) -> list[HostResult]:
    """`logged` are the problems of a log from these hosts."""
    more = scripts()
    hosts = find_hosts(request, more=replace(more, sh=more.sh + telling.script(logged)))
    visits = [_begin(host, request, interpreter) for host in ready(hosts)]
    if any(visit.runs for visit in visits):
        _run_checks(visits, request)
    for visit in visits:
        _conclude(visit, logged)
    return results(hosts)
