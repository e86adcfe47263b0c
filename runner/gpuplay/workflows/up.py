"""Probes, plans, asks, installs and verifies."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from gpuplay.ansible.playbook import Connection
from gpuplay.ansible.stamps import stamp_evidence
from gpuplay.problems import Problem
from gpuplay.report.log import Log
from gpuplay.report.model import HostResult
from gpuplay.report.text import plan_text
from gpuplay.workflows.borrowing import find_borrowers, tell_of_the_copy
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import Host, ready, results
from gpuplay.workflows.preflight import with_work
from gpuplay.workflows.recalling import Edit, Recall
from gpuplay.workflows.request import Confirm, Pins, Request
from gpuplay.workflows.rounds import apply_in_rounds
from gpuplay.workflows.running import run_on_hosts, take_verdict
from gpuplay.workflows.supply import Supply
from gpuplay.workflows.under_way import installing_on

Supplies = dict[str, Supply]  # by host name


def _planned(
    request: Request, pins: Pins, supplies: Supplies, only: list[str] | None = None, edit: Edit | None = None
) -> list[Host]:
    if pins.origin:
        hosts = find_borrowers(request, pins.origin, only, stamp_evidence())
    else:
        hosts = find_hosts(request, only, stamp_evidence(), None if pins else Recall(edit))
    supply = Supply(pins, request.upgrade, hosts)
    supplies.update(dict.fromkeys((host.name for host in hosts), supply))
    supply.settle()
    for host in hosts:
        if host.plan and host.origin:
            tell_of_the_copy(host)
        if host.plan and host.plan.system.needs_root:
            host.require_sudo(request.asks_for_sudo)
    return hosts


def _apply(hosts: list[Host], supplies: Supplies, request: Request, connection: Connection, log: Log) -> list[str]:
    """Returns the hosts that have to be probed again, as after a reboot."""
    planned = {}

    def work_for(host: Host) -> Mapping[str, object] | None:
        variables = supplies[host.name](host)
        planned[host.name] = variables["conda_environments"]
        host.facts = host.own_facts or host.facts
        work = with_work(host, variables, log)
        return work and {**work, "conda_origin": host.origin}

    with installing_on([replace(host, facts=host.own_facts or host.facts) for host in ready(hosts)], request):
        outcomes = run_on_hosts("up", ready(hosts), work_for, connection, log, "Lock the packages")
    for host in (host for host in hosts if host.name in outcomes):
        take_verdict(host, outcomes[host.name], log)
        host.remarks += outcomes[host.name].notes
    if failed := [host for host in hosts if host.name in outcomes and host.status == "failed"]:
        from gpuplay.workflows.clean import discard_failed

        discard_failed(failed, planned, request, log)
    return [name for name, outcome in outcomes.items() if outcome.status == "ok" and outcome.reprobe]


def up(
    request: Request,
    pins: Pins,
    confirm: Confirm,
    edit: Edit | None = None,
    check: Callable[[Host], None] = lambda host: None,
) -> tuple[list[HostResult], str | None]:
    """Also gives the path of the log, unless nothing was begun. `check` may stop a host for its settled plan."""
    supplies: Supplies = {}
    hosts = _planned(request, pins, supplies, edit=edit)
    for host in ready(hosts):
        check(host)
    if not confirm(results(hosts), len(ready(hosts))):
        for host in ready(hosts):
            host.stop("pending", [Problem("action-required", "The plan was not confirmed. Nothing was changed.")])
        return results(hosts), None
    connection, log = request.sudo_connection(), Log("up")
    log.begin(plan_text(results(hosts)))
    again = replace(request, command_line={**request.command_line, "install_driver": False, "reboot": False})
    hosts = apply_in_rounds(
        hosts,
        lambda some: _apply(some, supplies, request, connection, log),
        lambda names: _planned(again, pins, supplies, names),
    )
    return results(hosts), log.path
