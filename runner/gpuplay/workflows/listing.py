"""Reads which environments the hosts have, and whether their verdicts still hold."""

from __future__ import annotations

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.builds import ListedBuild, Listing
from ansible_collections.gpuplay.stack.plugins.module_utils.contract.environments import EnvironmentRecord
from ansible_collections.gpuplay.stack.plugins.module_utils.core.paths import link_path
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.listing import list_builds

from gpuplay.facts.hardware import changes_since
from gpuplay.facts.model import Facts
from gpuplay.facts.probe import MoreEvidence
from gpuplay.report.environments import Listed, Shelf
from gpuplay.report.model import HostResult
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import Host, ready, results
from gpuplay.workflows.request import Request
from gpuplay.workflows.steps import Step, Steps

BRIEFLY = MoreEvidence(with_system=False)


def _outdated(build: ListedBuild, facts: Facts) -> tuple[str, ...]:
    if not (verdict := build["verdict"]):
        return ()
    has_cuda = any(each["cuda"] for each in build["frameworks"])
    is_for_gpus = has_cuda if verdict["verdict"] == "failed" else verdict["verdict"] != "cpu"
    changes = changes_since(verdict["hardware"], verdict["verdict"], facts) if is_for_gpus else ()
    packages = ["packages were installed, removed or edited"] * verdict["packages_changed"]
    return (*(() if verdict["other_host"] else changes), *packages)


def listed(name: str, record: EnvironmentRecord, builds: list[ListedBuild], facts: Facts) -> Listed:
    path = str(link_path(facts.prefix_path, name))
    return Listed(name, path, record, builds, [_outdated(each, facts) for each in builds])


def listed_on(hosts: list[Host], steps: Steps) -> Shelf:
    due = [
        host
        for host in ready(hosts)
        if host.facts and any(key.startswith("environments/") for key in host.facts.records)
    ]
    step = Step("environment_list", list_builds, Listing)
    answers = steps.run(step, due, lambda host: {"prefix": host.facts and host.facts.prefix}, check_mode=True)
    return {
        host.name: [
            listed(name, record, builds, facts)
            for name, builds in (answers[host.name]["builds"].items() if host.name in answers else ())
            if builds and "digest" in (record := facts.records.get(f"environments/{name}", {}))
        ]
        for host in ready(hosts)
        if (facts := host.facts)
    }


def list_environments(request: Request) -> tuple[list[HostResult], Shelf]:
    hosts = find_hosts(request, more=BRIEFLY)
    shelf = listed_on(hosts, Steps(request, "list"))
    return results(hosts), shelf
