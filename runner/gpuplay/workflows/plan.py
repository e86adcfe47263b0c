"""Plans hosts without touching them, and exports such plans."""

from __future__ import annotations

from pathlib import Path

from gpuplay.problems import InputError, Problem, ProblemError
from gpuplay.report.model import Exported, HostResult
from gpuplay.resolve.model import Plan
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import Host, ready, results
from gpuplay.workflows.recalling import Recall
from gpuplay.workflows.request import Pins, Request
from gpuplay.workflows.supply import Supply


def plan(request: Request, pins: Pins) -> list[HostResult]:
    hosts = find_hosts(request, recall=None if pins else Recall())
    Supply(pins, request.upgrade, hosts)
    return results(hosts)


def refuse_local(plan: Plan) -> None:
    if names := [each.name for environment in plan.environments for each in environment.wanted.local]:
        message = f"An export cannot hold the project's own files, and it needs them for {', '.join(names)}."
        fix = "Use `gpuplay up`, or name the project by its git address."
        raise ProblemError(Problem("source-unavailable", message, fix))


def _write(folder: Path, hosts: list[Host], variables_of: Supply, is_here: bool) -> Exported | None:
    from gpuplay.ansible.export import GROUP, Export, exportable

    export, private = Export(folder, [host.name for host in hosts]), set()
    for host in hosts:
        try:
            if host.status == "ok" and host.plan:
                refuse_local(host.plan)
                planned = variables_of(host)
                for remembered in (each["record"].get("wants", {}) for each in planned["conda_environments"]):
                    for origin in remembered.get("origins", {}).values():
                        origin.pop("path", None)  # an export stands without the files that it was made from
                variables, servers = exportable(planned)
                export.write(host.name, {**variables, **({"ansible_connection": "local"} if is_here else {})})
                private.update(servers)
        except ProblemError as error:
            host.stop("failed", error.problems)
        if host.status != "ok":
            export.drop(host.name)
    export.close()
    return Exported(folder, GROUP, is_here, tuple(sorted(private))) if ready(hosts) else None


def export(request: Request, pins: Pins, folder: Path) -> tuple[list[HostResult], Exported | None]:
    if pins.bundle:
        raise InputError("An export fetches its own files, and takes no --bundle. It does take --locked.")
    hosts = find_hosts(request, recall=None if pins else Recall())
    supply = Supply(pins, request.upgrade, hosts, whole=True)
    try:
        exported = _write(folder, hosts, supply, request.hosts is None and not request.is_described)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or folder}: {error.strerror}.") from None
    return results(hosts), exported
