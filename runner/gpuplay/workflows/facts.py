"""Reads what the hosts have."""

from __future__ import annotations

from gpuplay.report.model import HostResult
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import results
from gpuplay.workflows.request import Request


def read_facts(request: Request) -> list[HostResult]:
    hosts = find_hosts(request)
    for host in hosts:
        if host.facts and host.facts.faults:
            # A machine that has no driver yet is not broken, and its facts were read.
            is_bare = all(fault.code == "driver-missing" for fault in host.facts.faults)
            host.stop("ok" if is_bare else "failed", host.facts.faults)
    return results(hosts)
